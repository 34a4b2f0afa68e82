//! The lp64d and lp64 conventions, as LLVM applies them to the types that front ends leave it.

use bisel_emit::{Code, Features, Mem, Reg};
use bisel_ir::{AbiParam, CallConv, Role, Signature, Type};
use bisel_target::{Assignment, Frame, Location, Registers, Target, VarArgs, VectorPassing};

use crate::Machine;
use crate::description::reg::*;
use crate::description::{feature, form};

pub const ARGUMENTS: [&[Reg]; 2] =
    [&[A0, A1, A2, A3, A4, A5, A6, A7], &[FA0, FA1, FA2, FA3, FA4, FA5, FA6, FA7]];

/// `fastcc` also takes the temporaries. Shared code needs the last three, so others stand in.
const FAST_ARGUMENTS: [&[Reg]; 2] = [
    &[A0, A1, A2, A3, A4, A5, A6, A7, T3, T4, T0, T2],
    &[
        FA0, FA1, FA2, FA3, FA4, FA5, FA6, FA7, FT0, FT1, FT2, FT3, FT4, FT5, FT6, FT7, FT8, FT9,
        FT10, RA,
    ],
];

/// Each stand-in, and the register that it is moved to just before a call and from on entry.
const STAND_INS: [(Reg, Reg); 3] = [(T0, T5), (T2, T6), (RA, FT11)];

pub fn select(features: Features, abi: Option<&str>) -> Result<Features, String> {
    match (abi, features.has(feature::D)) {
        _ if features.has(feature::E) => Err("RV64E is not supported".into()),
        (None | Some("lp64d"), true) => Ok(features),
        (None, false) | (Some("lp64"), _) => Ok(features.with(feature::SOFT_ABI)),
        (Some("lp64d"), false) => {
            Err("the ABI `lp64d` needs the D extension: add `+d` to the features".into())
        }
        (Some(abi), _) => {
            Err(format!("the ABI `{abi}` is not supported on RISC-V; `lp64d` and `lp64` are"))
        }
    }
}

pub fn returns_in_registers(results: &[AbiParam], _: CallConv) -> bool {
    results.len() <= 2
}

/// Lanes that no float register holds are integers, and more than two of those go by reference.
pub fn vector_passing(ty: Type, features: Features) -> VectorPassing {
    let lane = ty.element();
    if matches!(lane, Type::F32 | Type::F64) && features.has(feature::D) {
        VectorPassing::Lanes(lane)
    } else if ty.lanes() * lane.bits().div_ceil(64) > 2 {
        VectorPassing::IndirectLanes(Type::int(lane.bits()))
    } else {
        VectorPassing::Lanes(Type::int(lane.bits()))
    }
}

fn usual_registers(features: Features) -> (Registers, Registers) {
    let floats = if features.has(feature::SOFT_ABI) { &[] } else { ARGUMENTS[1] };
    (Registers::new(ARGUMENTS[0]), Registers::new(floats))
}

#[inline]
pub fn assign(signature: Signature, features: Features, assignment: &mut Assignment) {
    match signature.info.conv {
        CallConv::Fast => assign_fast(signature.params, assignment),
        _ => assign_usual(signature, features, assignment),
    }
    let (mut ints, mut floats) = usual_registers(features);
    let place = |result: &AbiParam| {
        result.ty.is_float().then(|| floats.take()).flatten().or_else(|| ints.take())
    };
    assignment.results.extend(signature.results.iter().filter_map(place));
}

/// Floats keep to their own registers whatever the ABI, and the stack is packed.
fn assign_fast(params: &[AbiParam], assignment: &mut Assignment) {
    let mut registers = FAST_ARGUMENTS.map(Registers::new);
    for param in params {
        let location = registers[usize::from(param.ty.is_float())].take().unwrap_or_else(|| {
            let size = if param.ty.is_float() { u64::from(param.ty.bytes().max(4)) } else { 8 };
            assignment.stack_size = assignment.stack_size.next_multiple_of(size) + size;
            Location::Stack((assignment.stack_size - size) as u32)
        });
        assignment.params.push(location);
    }
    assignment.stack_size = assignment.stack_size.next_multiple_of(8);
    assignment.used = [0, 1].map(|class| registers[class].used.min(ARGUMENTS[class].len()));
    assignment.has_stand_ins = registers[0].remaining() < 2 || registers[1].remaining() == 0;
}

#[cold]
pub fn leave_stand_ins(code: &mut Code, signature: Signature, assignment: &Assignment) {
    for (stand_in, real) in STAND_INS {
        if let Some(index) = assignment.params.iter().position(|&at| at == Location::Reg(stand_in))
        {
            Machine::copy(code, real, stand_in, signature.params[index].ty);
        }
    }
}

/// The return address has been saved.
pub fn fill_stand_ins(code: &mut Code) {
    let count = if code.features.has(feature::D) { 3 } else { 2 };
    STAND_INS[..count]
        .iter()
        .for_each(|&(stand_in, real)| Machine::copy(code, stand_in, real, Type::I64));
}

#[inline]
fn assign_usual(signature: Signature, features: Features, assignment: &mut Assignment) {
    let named = signature.info.named_params.map_or(usize::MAX, |named| named as usize);
    let (mut ints, mut floats) = usual_registers(features);
    for (index, param) in signature.params.iter().enumerate() {
        let whole = param.original;
        if param.part == 0 && whole.bits() > 64 {
            // What fills two words is aligned if it is unnamed, and a pair if all of it is on the stack.
            ints.used += usize::from(index >= named && whole.bits() <= 128) & ints.used;
            if param.parts == 2 && param.ty.is_int() && ints.remaining() == 0 {
                assignment.stack(0, 4);
            }
        }
        let register = match param.role {
            Role::Nest => Some(Location::Reg(T2)),
            _ if param.ty.is_float() && index < named => floats.take().or_else(|| ints.take()),
            _ => ints.take(),
        };
        let location = register.unwrap_or_else(|| assignment.stack_for(param));
        assignment.params.push(location);
    }
    assignment.used = [ints.used, floats.used];
}

/// The unnamed registers go just below the stack arguments, so that one pointer walks both.
pub fn save_varargs(code: &mut Code, frame: &mut Frame, assignment: &Assignment) -> VarArgs {
    let unnamed = &ARGUMENTS[0][assignment.used[0]..];
    let size = 8 * unnamed.len() as u32;
    frame.prefix = size.next_multiple_of(16);
    let start = (frame.prefix - size) as i32;
    for (&reg, offset) in unnamed.iter().zip((start..).step_by(8)) {
        form::sd_gm(code, reg, Mem::at(S0, offset));
    }
    VarArgs {
        saved_registers: start,
        stack: frame.incoming::<Machine>(assignment.stack_size),
        named: assignment.used,
    }
}

pub fn va_start(code: &mut Code, list: Reg, varargs: &VarArgs) {
    let first =
        if varargs.named[0] < ARGUMENTS[0].len() { varargs.saved_registers } else { varargs.stack };
    Machine::add_offset(code, T6, S0, first.into());
    form::sd_gm(code, T6, Mem::at(list, 0));
}
