//! Calls, and the signatures that calls and definitions keep for the calling convention.

use bisel_ir::{AbiParam, CallInfo, InlineAsm, Role, Signature, Tail, Type, Value};

use super::{Lower, Scratch, Val};
use crate::attributes::{AttributeList, Attributes, Convention};
use crate::constants::{ConstId, Form};
use crate::error::{Res, excerpt, fail, unsupported};
use crate::globals::Target;
use crate::intrinsics::Intrinsic;
use crate::limits::MAX_BYVAL_BYTES;
use crate::types::{Class, Kind, TypeId};

#[derive(Clone, Copy, Debug)]
pub enum Callee<'a> {
    /// With the function's declaration, if the call is direct.
    Address(Value, Option<(TypeId, &'a AttributeList)>),
    Intrinsic(Intrinsic, &'a [u8]),
    Asm(Value),
}

impl Callee<'_> {
    /// What the call says about a variable, if it is one of `llvm.dbg.*`.
    #[inline]
    pub fn relation(&self) -> Option<bisel_ir::debug::Relation> {
        if let Callee::Intrinsic(Intrinsic::Describe(relation), _) = self {
            Some(*relation)
        } else {
            None
        }
    }

    /// Whether operand bundles make no difference, since the call is dropped.
    pub fn is_ignored(&self) -> bool {
        matches!(self, Callee::Intrinsic(Intrinsic::Ignore, _))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub callee: Callee<'a>,
    /// The function type.
    pub ty: TypeId,
    pub args: &'a [Val],
    pub attributes: &'a AttributeList,
    pub convention: Convention,
    pub tail: Tail,
    pub is_invoke: bool,
}

impl Scratch {
    /// Appends a parameter's leaves to the signature that is being made.
    pub(super) fn describe(&mut self, ty: TypeId, attributes: Attributes) -> Res<()> {
        attributes.check_supported()?;
        let (data, first) = (self.types[ty], self.abi.len());
        let is_for_gpu = self.types.is_for_gpu;
        if data.ir == Type::VOID {
            self.types.leaves(ty, &mut self.shape)?;
            self.abi.extend(self.shape.iter().map(|leaf| AbiParam {
                in_aggregate: true,
                is_pointer: leaf.is_pointer,
                size_or_offset: if is_for_gpu { leaf.offset as u32 } else { 0 },
                ..AbiParam::new(leaf.ty)
            }));
        } else {
            self.abi.push(AbiParam {
                is_pointer: data.class == Class::Pointer,
                ..AbiParam::new(data.ir)
            });
        }
        let Some(param) = self.abi.get_mut(first) else { return Ok(()) };
        if matches!(data.kind, Kind::Array { .. }) || (is_for_gpu && data.ir == Type::VOID) {
            param.array_leaves = data.leaves as u16;
        } else if data.class == Class::Int {
            param.extension = attributes.extension;
        }
        param.align_log2 = attributes.stack_align.unwrap_or(0);
        param.role = attributes.role;
        if param.role != Role::Plain && ty != TypeId::PTR {
            fail!("`byval`, `sret` and `nest` need a `ptr`, not `{}`", self.types.show(ty));
        }
        if param.role == Role::ByVal {
            let size = self.types.size(attributes.byval)?;
            if size > MAX_BYVAL_BYTES {
                fail!("a `byval` argument is larger than {MAX_BYVAL_BYTES} bytes");
            }
            let natural = self.types[attributes.byval].alignment.abi;
            param.align_log2 = attributes.stack_align.or(attributes.align).unwrap_or(natural);
            param.size_or_offset = size as u32;
        }
        Ok(())
    }

    pub(super) fn describe_result(&mut self, ty: TypeId, attributes: Attributes) -> Res<()> {
        if ty == TypeId::VOID {
            return Ok(());
        } else if attributes.role != Role::Plain {
            fail!("a result cannot be `byval`, `sret` or `nest`");
        }
        let first = self.abi.len();
        self.describe(ty, attributes)?;
        if self.types[ty].ir == Type::VOID {
            if self.types.size(ty)? > MAX_BYVAL_BYTES {
                fail!("a result is larger than {MAX_BYVAL_BYTES} bytes");
            }
            for (param, leaf) in self.abi[first..].iter_mut().zip(&self.shape) {
                param.size_or_offset = leaf.offset as u32;
            }
        }
        Ok(())
    }
}

impl<'a> Lower<'a> {
    #[inline]
    pub fn indirect_callee(&self, address: Val) -> Res<Callee<'a>> {
        Ok(Callee::Address(self.expect(address, TypeId::PTR)?, None))
    }

    pub fn asm_callee(&mut self, asm: InlineAsm) -> Res<Callee<'a>> {
        self.budget.spend((asm.text.len() + asm.constraints.len()) as u64 / 16)?;
        Ok(Callee::Asm(self.builder.inline_asm(asm)))
    }

    /// A constant as the callee of a call whose function type is `ty`.
    #[inline]
    pub fn constant_callee(&mut self, id: ConstId, ty: TypeId) -> Res<Callee<'a>> {
        match self.folder().get(id, 0)?.form {
            Form::Global(index) => {
                let (tables, global) = (self.tables, self.tables.globals[index as usize]);
                match global.target {
                    Target::Symbol(symbol) => {
                        let declared = (global.ty, &tables.attributes[global.attributes as usize]);
                        let address = self.builder.symbol_addr(symbol, 0);
                        return Ok(Callee::Address(address, Some(declared)));
                    }
                    Target::Intrinsic(intrinsic, name) => {
                        let kind =
                            if global.ty == ty { intrinsic } else { Intrinsic::WrongSignature };
                        return Ok(Callee::Intrinsic(kind, self.module.name(name)));
                    }
                    Target::ThreadLocal(_) | Target::Dropped => {}
                }
            }
            Form::Asm(index) => {
                return self.asm_callee(self.folder().pool(id).asms[index as usize].clone());
            }
            _ => {}
        }
        let address = self.constant(id)?;
        self.indirect_callee(address)
    }

    /// Gives [`Val::VOID`] if there is no result.
    pub fn call(&mut self, call: &Call) -> Res<Val> {
        let (result, variadic) = self.types().signature(call.ty)?;
        let params = self.types().members(call.ty);
        if call.args.len() < params.len() || (!variadic && call.args.len() > params.len()) {
            let ty = self.types().show(call.ty);
            fail!("a function of type `{ty}` cannot take {} arguments", call.args.len());
        }
        for (arg, param) in call.args.iter().zip(params) {
            self.expect(*arg, param.ty)?;
        }
        if self.types().is_for_gpu
            && let Some(result) = self.call_in_registers(call, result)?
        {
            return Ok(result);
        }
        let (address, declared) = match call.callee {
            Callee::Address(address, declared) => (address, declared),
            Callee::Asm(callee) => return self.asm_call(callee, call, result),
            Callee::Intrinsic(Intrinsic::Other, name)
                if call.args.iter().all(|arg| arg.ty != TypeId::METADATA) =>
            {
                (self.builder.intrinsic(excerpt(name)), None)
            }
            Callee::Intrinsic(_, name) if call.is_invoke => {
                return unsupported(format_args!("`invoke` of `{}`", excerpt(name)));
            }
            Callee::Intrinsic(kind, name) => return self.intrinsic(kind, name, call, result),
        };

        let returns_twice = call.attributes.function.returns_twice
            || declared.is_some_and(|(_, attributes)| attributes.function.returns_twice);
        let is_cold = call.attributes.function.is_rarely_called()
            || declared.is_some_and(|(_, attributes)| attributes.function.is_rarely_called());
        let is_opaque = call.attributes.function.no_builtin
            || declared.is_some_and(|(_, attributes)| attributes.function.no_builtin);
        let declared = declared.filter(|(ty, it)| *ty == call.ty && it.changes_abi).map(|it| it.1);
        let is_plain = declared.is_none() && !call.attributes.changes_abi;
        let attributes = |position: usize| {
            let own = call.attributes.at(position);
            declared.map_or(own, |declared| own.or(declared.at(position)))
        };
        self.scratch.values.clear();
        self.scratch.abi.clear();
        for (index, &arg) in call.args.iter().enumerate() {
            let ir = self.ir(arg.ty);
            if is_plain && ir != Type::VOID {
                self.scratch.abi.push(self.plain_param(arg.ty));
                self.scratch.values.push(arg.value);
            } else {
                self.scratch.describe(arg.ty, attributes(index + 1))?;
                self.flatten(arg)?;
            }
        }
        match self.ir(result) {
            ir if is_plain && ir != Type::VOID => self.scratch.abi.push(self.plain_param(result)),
            _ if result == TypeId::VOID => {}
            _ => self.scratch.describe_result(result, attributes(0))?,
        }

        let types = self.types();
        let named = || types.members(call.ty).iter().map(|param| types[param.ty].leaves).sum();
        let (conv, named_params) =
            (super::gpu::convention(call.convention, types)?, variadic.then(named));
        let info =
            CallInfo { conv, named_params, tail: call.tail, returns_twice, is_cold, is_opaque };
        let args = &self.scratch.values;
        let (params, results) = self.scratch.abi.split_at(args.len());
        let first = self.builder.call(address, args, Signature { params, results, info });
        if result == TypeId::VOID {
            return Ok(Val::VOID);
        }
        self.build(result, |_, index, _| first.plus(index))
    }

    #[inline]
    fn plain_param(&self, ty: TypeId) -> AbiParam {
        let data = &self.types()[ty];
        AbiParam { is_pointer: data.class == Class::Pointer, ..AbiParam::new(data.ir) }
    }

    /// Calls a routine that takes pointers and returns nothing.
    pub(super) fn call_runtime(&mut self, name: &'static str, args: &[Value]) {
        let symbol = self.builder.import(name);
        let callee = self.builder.symbol_addr(symbol, 0);
        let params = &[self.plain_param(TypeId::PTR); 2][..args.len()];
        self.builder.call(
            callee,
            args,
            Signature { params, results: &[], info: CallInfo::default() },
        );
    }
}
