//! Breaks signatures into legal parts, and returns through memory what does not fit in registers.

use bisel_ir::{
    AbiParam, CallInfo, Edge, Extension, Inst, MemFlags, Op, Role, Signature, Tail, Type, Value,
};
use smallvec::SmallVec;

use super::Rewriter;
use super::table::Table;
use super::values::Pieces;
use crate::Frame;

type Params = SmallVec<[AbiParam; 6]>;

/// A signature with legal types only.
pub struct Lowered {
    params: Params,
    results: Params,
    info: CallInfo,
    /// The first parameter is then the address for the results.
    returns_in_memory: bool,
}

impl Lowered {
    pub fn new(signature: Signature, table: &Table) -> Result<Lowered, String> {
        let pointer = table.architecture.pointer;
        let mut results = split(signature.results, table)?;
        let returns_in_memory = results.len() > 1
            && !(table.architecture.returns_in_registers)(&results, signature.info.conv);
        let named =
            signature.info.named_params.map_or(signature.params.len(), |named| named as usize);
        let address_if_needed =
            |param: &AbiParam| match table.is_by_reference(param, signature.info.conv) {
                true => AbiParam { original: param.ty, ..AbiParam::new(pointer) },
                false => *param,
            };
        let passed: Params = signature.params.iter().map(address_if_needed).collect();
        let mut params = split(&passed[..named], table)?;
        if returns_in_memory {
            results.clear();
            params.insert(0, AbiParam { role: Role::StructReturn, ..AbiParam::new(pointer) });
        }
        let info = CallInfo {
            named_params: signature.info.named_params.map(|_| params.len() as u32),
            ..signature.info
        };
        params.extend(split(&passed[named..], table)?);
        Ok(Lowered { params, results, info, returns_in_memory })
    }

    pub fn borrow(&self) -> Signature<'_> {
        Signature { params: &self.params, results: &self.results, info: self.info }
    }
}

fn split(params: &[AbiParam], table: &Table) -> Result<Params, String> {
    let mut parts = Params::new();
    for param in params {
        let (ty, count) = table.parts_of(param.ty);
        let count = u16::try_from(count).map_err(|_| {
            format!("passing or returning a value of type `{}` is not supported", param.ty)
        })?;
        let extension = if count == 1 { param.extension } else { Extension::None };
        parts.extend((0..count).map(|part| {
            let array_leaves = if part == 0 { param.array_leaves } else { 0 };
            AbiParam { ty, part, parts: count, extension, array_leaves, ..*param }
        }));
    }
    Ok(parts)
}

/// The leaves of an aggregate may be packed, so nothing is promised about their alignment.
const LEAF: MemFlags = MemFlags(0);

impl Rewriter<'_> {
    /// Maps the function's own parameters.
    pub(super) fn arguments(&mut self, signature: &Lowered) {
        self.result_address = signature.returns_in_memory.then_some(Value(0));
        let mut next = u32::from(signature.returns_in_memory)..;
        for (index, param) in self.input.signature().params.iter().enumerate() {
            let mut part = |_: &mut Self, _| Value(next.next().unwrap_or_default());
            let is_copied =
                self.table.is_by_reference(param, signature.info.conv) && param.role != Role::ByVal;
            self.buffers.map[index] = match is_copied.then(|| part(self, self.input.pointer)) {
                Some(address) if param.ty.is_vector() => self.load_parts(param.ty, address),
                Some(address) => self.load(param.ty, address, 0, LEAF),
                None => self.take_over(param.ty, &mut part),
            };
        }
    }

    fn pass_directly(&mut self, param: &AbiParam, value: Value, parts: &mut Pieces) {
        let value = self.extended(param, value);
        self.hand_over(param.ty, value, parts);
    }

    fn extended(&mut self, param: &AbiParam, value: Value) -> Value {
        if param.extension == Extension::None {
            return value;
        }
        self.resize(self.container(param.ty), param.ty, value, param.extension == Extension::Sign)
    }

    /// The address of a copy of an argument, which the callee may change.
    fn copy_of(&mut self, param: &AbiParam, value: Value) -> Value {
        let pointer = self.out.pointer();
        if param.ty.is_vector() {
            return self.copy_of_parts(param.ty, value);
        } else if param.role != Role::ByVal {
            let copy =
                self.out.stack_slot(param.ty.bytes().next_multiple_of(8).into(), Frame::ALIGN_LOG2);
            let value = self.extended(param, value);
            self.store(
                self.container(param.ty),
                value,
                copy,
                0,
                MemFlags::aligned(Frame::ALIGN_LOG2),
            );
            return copy;
        }
        let (size, align) = (param.size_or_offset, 1i64 << param.align_log2);
        let mut copy = self.out.stack_slot(u64::from(size) + align as u64, Frame::ALIGN_LOG2);
        if param.align_log2 > Frame::ALIGN_LOG2 {
            copy = self.align_up(copy, align);
        }
        let length = self.int(pointer, size.into());
        self.ternary(Op::MemCopy, Type::I8, copy, value, length);
        copy
    }

    pub(super) fn ret(&mut self, inst: &Inst) {
        let (results, mut parts) = (self.input.signature().results, Pieces::new());
        let values: Pieces =
            self.input.list_of(inst).iter().map(|&value| self.mapped(value)).collect();
        match self.result_address {
            None => results
                .iter()
                .zip(values)
                .for_each(|(result, value)| self.pass_directly(result, value, &mut parts)),
            Some(address) => {
                results.iter().zip(values).for_each(|(result, value)| {
                    self.store(result.ty, value, address, result.size_or_offset, LEAF)
                });
            }
        }
        self.out.ret(&parts);
    }

    /// Copies a call of the input, whose callee has been mapped, and maps its results.
    pub(super) fn original_call(&mut self, call: Value, inst: Inst, unwind: Option<Edge>) {
        let signature = self.input.call_signature(&inst);
        let is_copied = |param| self.table.is_by_reference(param, signature.info.conv);
        if signature.info.tail == Tail::Required && signature.params.iter().any(is_copied) {
            return self.refuse("`musttail` with an argument that is passed by reference".into());
        }
        let args: SmallVec<[Value; 8]> =
            self.input.list_of(&inst).iter().map(|&arg| self.mapped(arg)).collect();
        let results = self.call(inst.arg(0), &args, signature, unwind);
        for (index, result) in results.into_iter().enumerate() {
            self.buffers.map[call.index() + 1 + index] = result;
        }
    }

    pub(super) fn call(
        &mut self,
        callee: Value,
        args: &[Value],
        signature: Signature,
        unwind: Option<Edge>,
    ) -> Pieces {
        if self.table.accepts_signature(signature) {
            let first = self.emit_call(callee, args, signature, unwind);
            return (0..signature.results.len()).map(|index| first.plus(index)).collect();
        }
        let lowered = match Lowered::new(signature, self.table) {
            Ok(lowered) => lowered,
            Err(message) => {
                self.refusal.get_or_insert(message);
                return signature.results.iter().map(|result| self.undefined(result.ty)).collect();
            }
        };
        let end = |result: &AbiParam| {
            u64::from(result.size_or_offset) + u64::from(result.ty.bytes().next_power_of_two())
        };
        let size = signature.results.iter().map(end).max().unwrap_or(0);
        let inherited = self.result_address.filter(|_| signature.info.tail == Tail::Required);
        let memory = lowered
            .returns_in_memory
            .then(|| inherited.unwrap_or_else(|| self.memory_for_results(size, signature.results)));
        let mut parts: Pieces = memory.into_iter().collect();
        for (param, &arg) in signature.params.iter().zip(args) {
            if self.table.is_by_reference(param, signature.info.conv) {
                parts.push(self.copy_of(param, arg));
            } else {
                self.pass_directly(param, arg, &mut parts);
            }
        }
        let mut passed = lowered.borrow();
        let is_copied = |param| self.table.is_by_reference(param, signature.info.conv);
        if passed.info.tail == Tail::Allowed
            && (memory.is_some() || signature.params.iter().any(is_copied))
        {
            // The callee now does touch this frame.
            passed.info.tail = Tail::No;
        }
        let mut next = self.emit_call(callee, &parts, passed, unwind).0..;
        let result = |result: &AbiParam| match memory {
            Some(address) => self.load(result.ty, address, result.size_or_offset, LEAF),
            None => self.take_over(result.ty, &mut |_, _| Value(next.next().unwrap_or_default())),
        };
        signature.results.iter().map(result).collect()
    }

    /// What to ask of a routine whose result is of no use.
    pub(super) fn unused_result(&self, ty: Type) -> Type {
        if self.table.architecture.checks_signatures { ty } else { Type::VOID }
    }

    /// Calls a routine of the runtime libraries. Gives [`Value::NONE`] if `result` is `void`.
    pub(super) fn call_runtime(
        &mut self,
        name: impl Into<std::borrow::Cow<'static, str>>,
        result: Type,
        args: &[(Type, Value)],
    ) -> Value {
        if !self.table.architecture.has_calls {
            self.refuse(format!("an operation that needs the library routine `{}`", name.into()));
            return self.undefined(result);
        }
        // Conventions sign-extend 32-bit integers of either signedness; narrower ones are unsigned.
        let param = |ty: Type| {
            AbiParam::new(ty).extended(match ty {
                Type::I32 => Extension::Sign,
                Type::I8 | Type::I16 => Extension::Zero,
                _ => Extension::None,
            })
        };
        let params: Params = args.iter().map(|arg| param(arg.0)).collect();
        let values: Pieces = args.iter().map(|arg| arg.1).collect();
        let results = &[AbiParam::new(result)][..usize::from(result != Type::VOID)];
        let symbol = self.out.import(name);
        let callee = self.out.push_constant(Inst::with_bits(
            Op::SymbolAddr,
            self.out.pointer(),
            symbol.0,
            0,
        ));
        let signature = Signature { params: &params, results, info: CallInfo::default() };
        self.call(callee, &values, signature, None).first().copied().unwrap_or(Value::NONE)
    }
}
