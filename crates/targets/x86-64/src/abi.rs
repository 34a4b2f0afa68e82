//! The System V calling convention, as LLVM applies it to the types that front ends leave it.

use bisel_emit::{Code, Features, Mem, Reg};
use bisel_ir::{AbiParam, CallConv, Role, Signature, Type};
use bisel_target::{Assignment, Frame, Location, Registers, VarArgs, VectorPassing};

use crate::description::reg::*;
use crate::description::{feature, form};

pub const INT_ARGUMENTS: &[Reg] = &[RDI, RSI, RDX, RCX, R8, R9];
pub const FLOAT_ARGUMENTS: &[Reg] = &[XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];

/// Stand for st(0) and st(1): results are moved between the two around each call and return.
const X87_RESULTS: &[Reg] = &[XMM13, XMM14];
/// Below the stack pointer, where nothing else is kept.
const RED_ZONE: Mem = Mem::at(RSP, -16);

const INT_SAVE_SIZE: i32 = 8 * INT_ARGUMENTS.len() as i32;

pub fn select(features: Features, abi: Option<&str>) -> Result<Features, String> {
    if !features.has(feature::SSE2) || features.has(feature::SOFT_FLOAT) {
        return Err("x86-64 without SSE2, or with `+soft-float`, is not supported".into());
    }
    abi.map_or(Ok(features), |abi| Err(format!("x86-64 has no ABI named `{abi}`")))
}

/// Short vectors get more lanes, and those of bits or of odd integers wider ones.
pub fn vector_passing(ty: Type, features: Features) -> VectorPassing {
    let widest = match () {
        _ if features.has(feature::AVX512F) => 64,
        _ if features.has(feature::AVX) => 32,
        _ => 16,
    };
    let (lane, count) = (ty.element(), ty.lanes());
    let bytes = count.next_power_of_two() * lane.bytes();
    let promoted = lane.bits().next_power_of_two().max(8).max(128 / count);
    let part = match lane.bits() {
        16 if lane.is_float() && count < 8 => Some(lane.filling(16)),
        _ if count == 1 => None,
        8 | 16 | 32 | 64 if count.is_power_of_two() => Some(lane.filling(bytes.clamp(16, widest))),
        8 | 16 | 32 | 64 => (16..=widest).contains(&bytes).then(|| lane.filling(bytes)),
        1 if count == 64 && !features.has(feature::AVX512BW) => None,
        4 if count == 64 => None,
        ..64 if count.is_power_of_two() && count * promoted <= 8 * widest => {
            Some(ty.with_element(Type::int(promoted)))
        }
        _ => None,
    };
    part.map_or(VectorPassing::Lanes(lane), VectorPassing::Vectors)
}

pub fn returns_in_registers(results: &[AbiParam], conv: CallConv) -> bool {
    result_locations(results, conv).all(|location| location.is_some())
}

#[inline]
fn result_locations(
    results: &[AbiParam],
    conv: CallConv,
) -> impl Iterator<Item = Option<Location>> {
    let mut ints = Registers::new(&[RAX, RDX, RCX]);
    let mut vectors = Registers::new(&[XMM0, XMM1, XMM2, XMM3]);
    let mut x87 = Registers::new(X87_RESULTS);
    results.iter().map(move |result| match result.ty {
        ty if ty.is_int() => ints.take(),
        Type::F80 => x87.take(),
        // Scalars have fewer SSE registers, and two kinds of them overflow into the x87 stack.
        Type::F32 | Type::F64 if vectors.used >= 2 + usize::from(conv == CallConv::Fast) => {
            x87.take()
        }
        Type::F16 | Type::BF16 if vectors.used >= 3 => None,
        Type::F128 if vectors.used >= 2 => None,
        _ => vectors.take(),
    })
}

#[inline]
pub fn assign(signature: Signature, assignment: &mut Assignment) {
    let (mut ints, mut floats) = (Registers::new(INT_ARGUMENTS), Registers::new(FLOAT_ARGUMENTS));
    let mut is_pair_on_stack = false;
    for param in signature.params {
        let register = match (param.role, param.ty) {
            (Role::ByVal, _) | (_, Type::F80) => None,
            (Role::Nest, _) => Some(Location::Reg(R10)),
            // A lone i128 is never divided between registers and the stack, where it is aligned.
            _ if param.original == Type::I128 && !param.in_aggregate => {
                if param.part == 0 && ints.remaining() < 2 {
                    is_pair_on_stack = true;
                    assignment.stack(0, 4);
                }
                if is_pair_on_stack { None } else { ints.take() }
            }
            (_, ty) if ty.is_int() => ints.take(),
            (_, ty) if ty.bits() > 128 && signature.info.named_params.is_some() => None,
            _ => floats.take(),
        };
        let location = register.unwrap_or_else(|| assignment.stack_for(param));
        assignment.params.push(location);
    }
    assignment.used = [ints.used, floats.used];
    assignment.results.extend(result_locations(signature.results, signature.info.conv).flatten());
}

fn x87_results<'a>(
    signature: Signature<'a>,
    assignment: &'a Assignment,
) -> impl DoubleEndedIterator<Item = (Type, Reg)> + 'a {
    signature.results.iter().zip(&assignment.results).filter_map(
        |(result, location)| match location {
            Location::Reg(reg) if X87_RESULTS.contains(reg) => Some((result.ty, *reg)),
            _ => None,
        },
    )
}

#[inline]
pub fn pop_x87_results(code: &mut Code, signature: Signature, assignment: &Assignment) {
    for (ty, reg) in x87_results(signature, assignment) {
        match ty {
            Type::F32 => form::fstp_f32_m(code, RED_ZONE),
            Type::F64 => form::fstp_f64_m(code, RED_ZONE),
            _ => form::fstp_f80_m(code, RED_ZONE),
        }
        form::movups_m(code, reg, RED_ZONE);
    }
}

pub fn push_x87_results(code: &mut Code, signature: Signature, assignment: &Assignment) {
    for (ty, reg) in x87_results(signature, assignment).rev() {
        form::movups_mx(code, RED_ZONE, reg);
        match ty {
            Type::F32 => form::fld_f32_m(code, RED_ZONE),
            Type::F64 => form::fld_f64_m(code, RED_ZONE),
            _ => form::fld_f80_m(code, RED_ZONE),
        }
    }
}

pub fn save_varargs(code: &mut Code, frame: &mut Frame, assignment: &Assignment) -> VarArgs {
    let area = frame.allocate(INT_SAVE_SIZE as u64 + 16 * FLOAT_ARGUMENTS.len() as u64, 4);
    for (&reg, offset) in INT_ARGUMENTS.iter().zip((area..).step_by(8)).skip(assignment.used[0]) {
        form::mov_i64_mg(code, Mem::at(RBP, offset), reg);
    }
    for (&reg, offset) in
        FLOAT_ARGUMENTS.iter().zip((area + INT_SAVE_SIZE..).step_by(16)).skip(assignment.used[1])
    {
        form::movups_mx(code, Mem::at(RBP, offset), reg);
    }
    VarArgs {
        saved_registers: area,
        stack: frame.incoming::<crate::Machine>(assignment.stack_size),
        named: assignment.used,
    }
}

pub fn va_start(code: &mut Code, list: Reg, varargs: &VarArgs) {
    form::mov_i32_mi(code, Mem::at(list, 0), 8 * varargs.named[0] as i64);
    form::mov_i32_mi(
        code,
        Mem::at(list, 4),
        i64::from(INT_SAVE_SIZE) + 16 * varargs.named[1] as i64,
    );
    for (field, offset) in [(8, varargs.stack), (16, varargs.saved_registers)] {
        form::lea_i64_m(code, R11, Mem::at(RBP, offset));
        form::mov_i64_mg(code, Mem::at(list, field), R11);
    }
}
