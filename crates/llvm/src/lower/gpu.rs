//! What instructions mean on a GPU alone. Some become the target's natives, whose names start with `gpu.`.

use bisel_ir::gpu::Space;
use bisel_ir::{AbiParam, CallConv, CallInfo, Inst, Op, Signature, Type, Value};

use super::{Call, Callee, Lower, Val};
use crate::attributes::Convention;
use crate::error::{Res, unsupported};
use crate::gpu::Synchronization;
use crate::intrinsics::Intrinsic;
use crate::opcodes::Cast;
use crate::types::{Class, TypeId, Types};

impl Lower<'_> {
    fn native(&mut self, name: String, args: &[Value], result: Type) -> Value {
        let params: Vec<_> =
            args.iter().map(|&it| AbiParam::new(self.builder.type_of(it))).collect();
        let (callee, results) = (self.builder.intrinsic(name), &[AbiParam::new(result)]);
        let signature = Signature { params: &params, results, info: CallInfo::default() };
        self.builder.call(callee, args, signature)
    }

    fn within(&mut self, space: Space, address: Value) -> Value {
        self.native(format!("gpu.to_{}", space.name()), &[address], Type::I64)
    }

    #[inline]
    pub(super) fn is_integer_on_gpu(&self, ty: TypeId) -> bool {
        self.types().is_for_gpu && self.types()[ty].class == Class::Int
    }

    /// The target traces addresses through additions to find their spaces. It must not trace an
    /// integer, with which a program can get from any space to any other.
    #[cold]
    pub(super) fn hide(&mut self, ty: Type, bits: Value) -> Res<Value> {
        if ty.element() != Type::I64 {
            return Ok(bits);
        } else if !ty.is_vector() {
            return Ok(self.hide_word(bits));
        }
        let zero = self.builder.int(Type::I64, 0);
        let zero = self.hide_word(zero);
        let zeros = self.splat(ty, zero)?;
        Ok(self.builder.binary(Op::Or, ty, bits, zeros))
    }

    pub(super) fn hide_word(&mut self, bits: Value) -> Value {
        self.native("gpu.bits".into(), &[bits], Type::I64)
    }

    /// A checked cast, if it is between a pointer and an integer and needs code.
    #[cold]
    pub(super) fn cast_on_gpu(&mut self, cast: Cast, operand: Val, to: TypeId) -> Res<Option<Val>> {
        let Some(space) = cast.window(self.types(), operand.ty, to) else {
            if !matches!(cast, Cast::PtrToInt | Cast::PtrToAddr) {
                return Ok(None);
            }
            let bits = self.hide(self.ir(operand.ty), operand.value)?;
            let value = self.builder.resize(self.ir(to), self.ir(operand.ty), bits, false);
            return Ok(Some(Val { ty: to, value }));
        };
        let value = if cast == Cast::IntToPtr {
            let number = self.builder.resize(Type::I64, self.ir(operand.ty), operand.value, false);
            self.native(format!("gpu.from_{}", space.name()), &[number], Type::I64)
        } else {
            let number = self.within(space, operand.value);
            self.builder.resize(self.ir(to), Type::I64, number, false)
        };
        Ok(Some(Val { ty: to, value }))
    }

    /// Makes a call of assembly or of a vendor intrinsic, if one of its arguments must change first:
    /// a short vector goes in one register, and assembly wants an address within its space.
    #[cold]
    pub(super) fn call_in_registers(&mut self, call: &Call, result: TypeId) -> Res<Option<Val>> {
        let is_asm = match call.callee {
            Callee::Asm(_) => true,
            Callee::Intrinsic(Intrinsic::Other, _) => false,
            _ => return Ok(None),
        };
        if is_asm && self.types().window(result).is_some() {
            let ty = self.types().show(result);
            return unsupported(format_args!("inline assembly that gives a `{ty}`"));
        }
        let mut args = call.args.to_vec();
        for arg in &mut args {
            let ir = self.ir(arg.ty);
            if let Some(space) = self.types().window(arg.ty).filter(|_| is_asm) {
                *arg = Val { ty: TypeId::I64, value: self.within(space, arg.value) };
            } else if ir.is_vector() && ir.bits() == 32 {
                *arg = self.cast(Cast::Bitcast, *arg, TypeId::I32)?;
            }
        }
        let params: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        if call.args.iter().map(|arg| &arg.ty).eq(&params) {
            return Ok(None);
        }
        let ty = self.scratch.types.function(result, &params, false)?;
        self.call(&Call { ty, args: &args, ..*call }).map(Some)
    }

    /// `operands` are those of a `cmpxchg`, whose own operation is always as strong as can be.
    #[cold]
    pub(super) fn swap_within(&mut self, operands: [Value; 3], how: Synchronization) -> Value {
        let how = [how.0 as i64, how.1 as i64].map(|it| self.builder.int(Type::I32, it));
        let ty = self.builder.type_of(operands[1]);
        self.native("gpu.compare_swap".into(), &[&operands[..], &how].concat(), ty)
    }

    /// A sum, difference or product with the flag `contract`, which only a GPU's assembler acts on.
    pub fn fusable(&mut self, op: Op, a: Val, b: Val) -> Res<Val> {
        let ty = self.ir(a.ty);
        if a.ty != b.ty || !ty.is_float() || !matches!(op, Op::FAdd | Op::FSub | Op::FMul) {
            return self.binary(op, a, b);
        }
        Ok(Val { value: self.builder.push(op, ty, [a.value.0, b.value.0, Inst::MAY_FUSE]), ..a })
    }
}

/// The module, and not the signature, says which functions are kernels.
#[inline]
pub fn convention(convention: Convention, types: &Types) -> Res<CallConv> {
    match convention {
        Convention::KERNEL | Convention::DEVICE if types.is_for_gpu => Ok(CallConv::C),
        other => other.lower(),
    }
}
