//! Calling conventions: MLIR's, its C interface, and the inner one of a function's body.
//!
//! The body takes a workspace, and for each buffer just two addresses: what was allocated, and its
//! first element. Each entry point provides the workspace and calls the body. A tensor that is
//! returned is new, and the caller frees it.

use bisel_ir::{
    AbiParam, Builder, CallInfo, Extension, Function, MemFlags, Op, Signature, Symbol, Tail, Type,
    Value,
};
use bisel_mlir::Operation;

use super::function::{Held, Importer, Item, View};
use super::{Callee, Out};
use crate::attributes::Attributes;
use crate::kind::held;
use crate::lower::{self, POINTER, as_results, with_lanes};
use crate::{Form, Kind, Origin, PADDING};

/// What an entry point calls.
pub struct Inner {
    pub symbol: Symbol,
    pub workspace: u64,
    /// Which of the body's parameters it takes.
    pub picks: Vec<usize>,
}

/// Those of a vector's rows; 0 for a scalar.
pub fn lanes(kind: &Kind) -> u32 {
    if kind.form == Form::Vector { kind.shape.last().map_or(1, |&lanes| lanes as u32) } else { 0 }
}

fn rows(kind: &Kind, element: Type) -> Vec<Type> {
    vec![with_lanes(element, lanes(kind)); (kind.count() / u64::from(lanes(kind).max(1))) as usize]
}

pub fn inner_types(kind: &Kind) -> Vec<Type> {
    if kind.is_buffer() { vec![POINTER; 2] } else { rows(kind, held(kind.element)) }
}

pub fn outer_types(kind: &Kind) -> Vec<Type> {
    if kind.is_buffer() {
        vec![POINTER; 3 + 2 * kind.shape.len()]
    } else {
        rows(kind, kind.element)
    }
}

/// LLVM has a vector of several dimensions as an array of rows.
fn as_array(kind: &Kind, mut params: Vec<AbiParam>) -> Vec<AbiParam> {
    if kind.form == Form::Vector && kind.shape.len() > 1 {
        params.iter_mut().for_each(|param| param.in_aggregate = true);
        params[0].array_leaves = params.len() as u16;
    }
    params
}

/// C counts on narrow integers being extended. MLIR's own code does not extend them, so only what we pass on is.
fn extend(params: &mut [AbiParam]) {
    for param in params.iter_mut().filter(|it| !it.in_aggregate) {
        param.extension = match param.ty {
            Type::I1 => Extension::Zero,
            Type::I8 | Type::I16 | Type::I32 => Extension::Sign,
            _ => Extension::None,
        };
    }
}

pub struct Convention {
    pub params: Vec<AbiParam>,
    pub results: Vec<AbiParam>,
    /// The results, if the first parameter points to them instead.
    pub stored: Option<Vec<AbiParam>>,
}

impl Convention {
    pub fn of(callee: &Callee, is_c: bool) -> Convention {
        let param = |kind: &Kind| match is_c && kind.is_buffer() {
            true => lower::plain([POINTER]),
            false => as_array(kind, lower::plain(outer_types(kind))),
        };
        let params = callee.params.iter().flat_map(param);
        let results = as_results(callee.results.iter().flat_map(outer_types));
        match &callee.results[..] {
            [only] if !only.is_buffer() => Convention {
                params: params.collect(),
                results: as_array(only, results),
                stored: None,
            },
            [_, ..] if is_c => {
                let params = lower::plain([POINTER]).into_iter().chain(params).collect();
                Convention { params, results: Vec::new(), stored: Some(results) }
            }
            _ => Convention { params: params.collect(), results, stored: None },
        }
    }

    fn for_callee(callee: &Callee, is_c: bool) -> Convention {
        let mut convention = Convention::of(callee, is_c);
        extend(&mut convention.results);
        convention
    }

    fn for_caller(callee: &Callee, is_c: bool) -> Convention {
        let mut convention = Convention::of(callee, is_c);
        extend(&mut convention.params);
        convention
    }

    pub fn signature(&self) -> Signature<'_> {
        Signature { params: &self.params, results: &self.results, info: CallInfo::default() }
    }
}

fn retyped(
    out: &mut Builder,
    types: Vec<Type>,
    values: &mut impl Iterator<Item = Value>,
) -> Vec<Value> {
    types
        .into_iter()
        .zip(values)
        .map(|(ty, value)| out.convert(Op::Bitcast, ty, out.type_of(value), value))
        .collect()
}

/// Takes one item's outer values.
fn to_inner(
    out: &mut Builder,
    kind: &Kind,
    values: &mut impl Iterator<Item = Value>,
) -> Vec<Value> {
    if !kind.is_buffer() {
        return retyped(out, inner_types(kind), values);
    }
    let (fields, size): (Vec<Value>, _) =
        (values.take(outer_types(kind).len()).collect(), out.int(POINTER, kind.size()));
    let data = match kind.offset {
        Some(offset) => out.offset(fields[1], offset * kind.size()),
        None => {
            let bytes = out.binary(Op::Mul, POINTER, fields[2], size);
            out.binary(Op::Add, POINTER, fields[1], bytes)
        }
    };
    vec![fields[0], data]
}

fn to_outer(
    out: &mut Builder,
    kind: &Kind,
    values: &mut impl Iterator<Item = Value>,
) -> Vec<Value> {
    if !kind.is_buffer() {
        return retyped(out, outer_types(kind), values);
    }
    let (mut fields, offset): (Vec<Value>, _) =
        (values.take(2).collect(), kind.offset.unwrap_or(0));
    fields[1] = out.offset(fields[1], -offset * kind.size());
    let layout = kind
        .shape
        .iter()
        .map(|&extent| extent as i64)
        .chain(kind.strides.iter().map(|it| it.unwrap_or(0)));
    fields.extend([offset].into_iter().chain(layout).map(|number| out.int(POINTER, number)));
    fields
}

fn load_fields(out: &mut Builder, address: Value, fields: &[AbiParam]) -> Vec<Value> {
    let load = |field: &AbiParam| {
        let at = out.offset(address, field.size_or_offset.into());
        out.load(field.ty, at, lower::flags_for(field.ty))
    };
    fields.iter().map(load).collect()
}

pub fn store_fields(out: &mut Builder, address: Value, fields: &[AbiParam], values: &[Value]) {
    for (field, &value) in fields.iter().zip(values) {
        let at = out.offset(address, field.size_or_offset.into());
        out.store(field.ty, value, at, MemFlags::aligned(0));
    }
}

fn slot_for(out: &mut Builder, fields: &[AbiParam]) -> Value {
    let end = fields.last().map_or(0, |last| last.size_or_offset + last.ty.bytes());
    out.stack_slot(u64::from(end).next_multiple_of(PADDING), 4)
}

pub fn call(
    out: &mut Builder,
    symbol: Symbol,
    args: &[Value],
    signature: Signature,
) -> impl Iterator<Item = Value> + use<> {
    let callee = out.symbol_addr(symbol, 0);
    let (first, count) = (out.call(callee, args, signature), signature.results.len());
    (0..count).map(move |index| first.plus(index))
}

pub fn build(
    symbol: Symbol,
    convention: &Convention,
    body: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Function {
    let mut function = Function::default();
    let mut out = Builder::new(&mut function, symbol, POINTER, convention.signature());
    let results = body(&mut out);
    out.ret(&results);
    out.finish().expect("it has no joins");
    function
}

pub fn entry(symbol: Symbol, callee: &Callee, inner: &Inner, is_c: bool) -> Function {
    let convention = Convention::for_callee(callee, is_c);
    build(symbol, &convention, |out| {
        let mut params = (u32::from(convention.stored.is_some())..).map(Value);
        let (workspace, allocated) = lower::temporary(out, inner.workspace);
        let mut all = vec![workspace];
        for kind in &callee.params {
            all.extend(match is_c && kind.is_buffer() {
                true => {
                    let fields = load_fields(
                        out,
                        params.next().expect("they have no end"),
                        &as_results([POINTER; 3]),
                    );
                    to_inner(out, kind, &mut fields.into_iter())
                }
                false => to_inner(out, kind, &mut params),
            });
        }
        let args: Vec<Value> = inner.picks.iter().map(|&index| all[index]).collect();
        let (params, results) = (
            lower::plain(args.iter().map(|&arg| out.type_of(arg))),
            as_results(callee.results.iter().flat_map(inner_types)),
        );
        let tail =
            if inner.workspace == 0 && results.is_empty() { Tail::Allowed } else { Tail::No };
        let info = CallInfo { tail, ..CallInfo::default() };
        let mut values =
            call(out, inner.symbol, &args, Signature { params: &params, results: &results, info });
        allocated.into_iter().for_each(|it| _ = lower::call_library(out, "free", &[it], None));
        let results: Vec<Value> =
            callee.results.iter().flat_map(|kind| to_outer(out, kind, &mut values)).collect();
        let Some(fields) = &convention.stored else { return results };
        store_fields(out, Value(0), fields, &results);
        Vec::new()
    })
}

/// For a function that is declared with a C interface: what calls that.
pub fn exit(callee: &Callee, wrapper: Symbol) -> Function {
    let theirs = Convention::for_caller(callee, true);
    build(callee.symbol, &Convention::for_callee(callee, false), |out| {
        let (mut params, mut args) =
            ((0..).map(Value), Vec::from_iter(theirs.stored.as_ref().map(|it| slot_for(out, it))));
        for kind in &callee.params {
            let fields = as_results(outer_types(kind));
            let values: Vec<Value> = params.by_ref().take(fields.len()).collect();
            let slot = kind.is_buffer().then(|| slot_for(out, &fields));
            slot.iter().for_each(|&slot| store_fields(out, slot, &fields, &values));
            args.extend(slot.map_or(values, |slot| vec![slot]));
        }
        let results = call(out, wrapper, &args, theirs.signature()).collect();
        theirs.stored.as_ref().map_or(results, |fields| load_fields(out, args[0], fields))
    })
}

impl Importer<'_, '_> {
    /// Takes one item's inner values.
    pub fn receive(&mut self, kind: &Kind, values: &mut impl Iterator<Item = Value>) -> Out<Item> {
        let (own, kind): (Vec<Value>, _) =
            (values.take(inner_types(kind).len()).collect(), kind.clone());
        let held = match kind.form {
            Form::Tensor => return Ok(self.tensor_at(kind, own[1])),
            Form::MemRef => Held::View(View {
                allocated: own[0],
                data: own[1],
                strides: kind.static_strides()?,
            }),
            _ => Held::Values(own),
        };
        Ok(Item { kind, held })
    }

    /// The inverse, which lends a tensor.
    pub fn send(&mut self, item: &Item, kind: &Kind) -> Out<Vec<Value>> {
        let Held::View(view) = self.in_memory(item.expect(kind)?)?.held else {
            return Ok(item.values()?.to_vec());
        };
        let mut strides = kind.static_strides()?.into_iter().zip(view.strides).zip(&kind.shape);
        match strides.all(|((wanted, own), &extent)| wanted == own || extent <= 1) {
            true => Ok(vec![view.allocated, view.data]),
            false => {
                Err(format!("the strides of this `{kind}` are not those that it is passed with")
                    .into())
            }
        }
    }

    pub fn ret(&mut self, items: &[Item]) -> Out<()> {
        if items.len() != self.results.len() {
            return Err(format!(
                "this returns {} values, but the function has {} results",
                items.len(),
                self.results.len()
            )
            .into());
        }
        let (mut values, mut copies) = (Vec::new(), Vec::new());
        for (index, (item, kind)) in items.iter().zip(self.results).enumerate() {
            if kind.form != Form::Tensor {
                values.extend(self.send(item, kind)?);
                continue;
            }
            let [allocated, data] =
                lower::allocate(&mut self.out, item.expect(kind)?.kind.bytes(), PADDING);
            self.buffers.origins.insert(data, Origin::Result(index));
            if !self.direct(item, data) {
                let copy = self.tensor_at(kind.clone(), data);
                self.copy(item, &copy)?;
                self.hold(&copy);
                copies.push(copy);
            }
            values.extend([allocated, data]);
        }
        self.flush()?;
        copies.iter().for_each(|copy| self.release(copy));
        self.out.ret(&values);
        Ok(())
    }

    pub fn call(&mut self, operation: &Operation, items: &[Item]) -> Out<Vec<Item>> {
        let name = operation.symbol("callee")?;
        let callee =
            self.unit.callees.get(name).filter(|it| it.params.len() == items.len()).cloned();
        let callee = callee.ok_or_else(|| {
            format!(
                "there is no function `{}` with {} parameters",
                String::from_utf8_lossy(name),
                items.len()
            )
        })?;
        let mut args = Vec::new();
        for (item, kind) in items.iter().zip(&callee.params) {
            let inner = self.send(item, kind)?;
            args.extend(to_outer(&mut self.out, kind, &mut inner.into_iter()));
        }
        let mut values = call(
            &mut self.out,
            callee.symbol,
            &args,
            Convention::for_caller(&callee, false).signature(),
        );
        let (mut results, mut allocations) = (Vec::new(), Vec::new());
        for kind in &callee.results {
            let inner = to_inner(&mut self.out, kind, &mut values);
            let mut item = self.receive(kind, &mut inner.iter().copied())?;
            if kind.form == Form::Tensor {
                let theirs = std::mem::replace(&mut item, self.new_tensor(kind.clone()));
                self.copy(&theirs, &item)?;
                allocations.push(inner[0]);
            }
            self.hold(&item);
            results.push(item);
        }
        if !allocations.is_empty() {
            self.flush()?;
        }
        allocations
            .into_iter()
            .for_each(|it| _ = lower::call_library(&mut self.out, "free", &[it], None));
        results.iter().for_each(|item| self.release(item));
        Ok(results)
    }
}
