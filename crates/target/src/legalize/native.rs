//! Finds natives in the description's table and emits them: for vector operations, which ask by
//! name and type, and for calls of vendor intrinsics.

use bisel_emit::Features;
use bisel_ir::{Inst, Op, Signature, Type, Value};

use super::Rewriter;
use super::values::Pieces;
use super::vector::{PIECE, register};
use crate::native::{Native, Parameter};

/// The type of the value that stands for an operand or result.
fn in_register(ty: Type) -> Type {
    if ty.is_vector() { register(ty.bytes().max(PIECE)) } else { ty }
}

/// An intrinsic's name, and then that name without each suffix that may spell a type.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        let (stem, suffix) = name.rsplit_once('.')?;
        let kind = &suffix[..suffix.find(|letter: char| letter.is_ascii_digit())?];
        matches!(kind, "v" | "i" | "f" | "bf" | "p").then_some(stem)
    })
}

fn has_types(native: &Native, signature: Signature, pointer: Type) -> bool {
    native
        .params
        .iter()
        .map(|param| param.ty(pointer))
        .eq(signature.params.iter().map(|param| param.ty))
        && native.results.iter().copied().eq(signature.results.iter().map(|result| result.ty))
}

impl Rewriter<'_> {
    fn natives(&self) -> &'static [Native] {
        self.table.architecture.description.natives
    }

    /// The best native of that name for the types of its first operand, if any, and of its result.
    pub(super) fn find(&self, name: &str, first: Type, result: Type) -> Option<u32> {
        let applies = |native: &Native| {
            native.results.first() == Some(&result)
                && native.params.first().is_none_or(|param| param.ty(self.input.pointer) == first)
                && self.table.features.has(native.features)
        };
        self.table
            .architecture
            .description
            .natives_named(name)
            .find(|each| applies(each.1))
            .map(|each| each.0)
    }

    /// An operand for a `const` parameter.
    pub(super) fn immediate(&mut self, number: u32) -> Value {
        self.out.int(Type::I32, number.into())
    }

    /// Of several results this gives the first; the others follow it.
    pub(super) fn native(&mut self, index: u32, args: &[Value]) -> Value {
        let native = &self.natives()[index as usize];
        let args: Pieces = native
            .params
            .iter()
            .zip(args)
            .map(|(param, &arg)| self.without_load(param.ty(self.input.pointer), arg))
            .collect();
        let op = if native.has_effect { Op::NativeEffect } else { Op::Native };
        if let [result] = native.results {
            return self.out.native(op, in_register(*result), index, &args);
        }
        let first = self.out.native(op, Type::VOID, index, &args).plus(1);
        for (index, &result) in (0..).zip(native.results) {
            self.out.push(Op::Result, in_register(result), [index, 0, 0]);
        }
        first
    }

    /// Computes a constant operand, if that is cheaper than loading it.
    fn without_load(&mut self, ty: Type, arg: Value) -> Value {
        let ty = in_register(ty);
        let name = match self.chunk_bytes(arg, ty.bytes()) {
            Some(bytes) if bytes.iter().all(|&byte| byte == 0) => "zeros",
            Some(bytes) if bytes.iter().all(|&byte| byte == 0xff) => "ones",
            _ => return arg,
        };
        self.find(name, Type::VOID, ty).map_or(arg, |index| self.native(index, &[]))
    }

    /// For a native that every target with vectors must have.
    pub(super) fn required(
        &mut self,
        name: &str,
        first: Type,
        result: Type,
        args: &[Value],
    ) -> Value {
        match self.find(name, first, result) {
            Some(index) => self.native(index, args),
            None => self.missing(name, in_register(result)),
        }
    }

    #[cold]
    pub(super) fn missing(&mut self, name: &str, result: Type) -> Value {
        self.refuse(format!(
            "the vector operation `{name}`, which the target's description lacks,"
        ));
        self.undefined(result)
    }

    /// The operands of a value that is the native of that name and first operand's type.
    pub(super) fn native_operands(
        &self,
        name: &str,
        first: Type,
        value: Value,
    ) -> Option<&[Value]> {
        let function = self.out.function();
        let def = Some(function.def(value)).filter(|def| def.op == Op::Native)?;
        let native = &self.natives()[def.words[2] as usize];
        (native.name == name && native.params[0].ty(self.input.pointer) == first)
            .then(|| function.list_of(def))
    }

    /// Replaces a call of the input whose callee is an intrinsic, and maps its results.
    #[cold]
    pub(super) fn intrinsic_call(&mut self, call: Value, inst: &Inst, may_unwind: bool) {
        let input = self.input;
        let signature = input.call_signature(inst);
        let name =
            input.def(inst.arg(0)).symbol().as_import().map_or("", |index| &input.imports[index]);
        let args: Pieces = input.list_of(inst).iter().map(|&arg| self.mapped(arg)).collect();
        let description = self.table.architecture.description;
        let mut fault = format!("the intrinsic `{name}` is not supported");
        if may_unwind {
            return self.refuse(format!("`invoke` of `{name}`"));
        }
        if name == "llvm.wasm.shuffle"
            && let Some(shuffled) = self.shuffle_intrinsic(signature, &args)
        {
            self.buffers.map[call.index() + 1] = shuffled;
            return;
        }
        let candidates = stems(name).flat_map(|stem| description.natives_named(stem));
        for (index, native) in candidates.filter(|each| has_types(each.1, signature, input.pointer))
        {
            if !self.table.features.has(native.features) {
                fault = format!(
                    "the intrinsic `{name}` needs the feature `{}`",
                    self.lacking(native.features)
                );
                continue;
            }
            let operands = native
                .params
                .iter()
                .zip(&args)
                .enumerate()
                .map(|(position, (&param, &arg))| self.operand(param, arg).ok_or(position + 1));
            match operands.collect::<Result<Pieces, _>>() {
                Ok(operands) => {
                    let first = self.native(index, &operands);
                    for (position, &ty) in native.results.iter().enumerate() {
                        let (result, size) = (first.plus(position), in_register(ty).bytes());
                        self.buffers.map[call.index() + 1 + position] = match ty.is_vector() {
                            true => self.packed(ty, Pieces::from_slice(&[result]), size),
                            false => result,
                        };
                    }
                    return;
                }
                Err(position) => {
                    fault = format!(
                        "argument {position} of `{name}` must be a constant that its instruction can encode"
                    );
                }
            }
        }
        self.refusal.get_or_insert(fault);
    }

    /// Two vectors of bytes and a constant index for each byte are more operands than a native has.
    fn shuffle_intrinsic(&mut self, signature: Signature, args: &[Value]) -> Option<Value> {
        let bytes = Type::I8.filling(PIECE);
        let types = signature.results.iter().chain(signature.params).map(|it| it.ty);
        let is_typed =
            signature.results.len() == 1 && types.eq([bytes; 3].into_iter().chain([Type::I32; 16]));
        self.find("pick_bytes", bytes, bytes).filter(|_| is_typed)?;
        let indices: Vec<_> =
            args[2..].iter().map(|&arg| self.known(Type::I32, arg).filter(|&it| it < 32)).collect();
        Some(self.shuffle_chunks(bytes, bytes, [args[0], args[1]], &|lane| {
            Some(indices[lane as usize]? as u32)
        }))
    }

    /// `None` unless a constant is one, and within its bounds.
    fn operand(&mut self, param: Parameter, arg: Value) -> Option<Value> {
        Some(match param {
            Parameter::Constant(ty, low, high) => {
                let number =
                    if ty.is_vector() { self.uniform(ty, arg) } else { self.known(ty, arg) };
                // It is signed only where it may be negative.
                let spare = if low < 0 { 64 - ty.element().bits() } else { 0 };
                let number = i32::try_from((number? << spare) as i64 >> spare).ok();
                self.immediate(number.filter(|number| (low..=high).contains(number))? as u32)
            }
            Parameter::Value(ty) if ty.is_vector() => {
                self.chunks(ty, arg, in_register(ty).bytes())[0]
            }
            _ => arg,
        })
    }

    /// The name of the last of the features that the function lacks.
    fn lacking(&self, needed: Features) -> &'static str {
        let lacked = needed.without(self.table.features);
        let mut features = self.table.architecture.description.features.iter();
        features
            .rfind(|feature| lacked.has(feature.bit))
            .and_then(|feature| feature.name)
            .unwrap_or("?")
    }
}
