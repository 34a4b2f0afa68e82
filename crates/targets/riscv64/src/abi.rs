//! The lp64d and lp64 conventions, as LLVM applies them to the types that front ends leave it.

use bisel_emit::{Code, Features, Mem, Reg};
use bisel_ir::{AbiParam, Role, Signature};
use bisel_target::{Assignment, Frame, Location, Registers, Target, VarArgs};

use crate::Machine;
use crate::description::reg::*;
use crate::description::{feature, form};

pub const ARGUMENTS: [&[Reg]; 2] =
    [&[A0, A1, A2, A3, A4, A5, A6, A7], &[FA0, FA1, FA2, FA3, FA4, FA5, FA6, FA7]];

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

pub fn returns_in_registers(results: &[AbiParam]) -> bool {
    results.len() <= 2
}

#[inline]
pub fn assign(signature: Signature, features: Features, assignment: &mut Assignment) {
    let floats = if features.has(feature::SOFT_ABI) { &[] } else { ARGUMENTS[1] };
    let fresh = || (Registers::new(ARGUMENTS[0]), Registers::new(floats));
    let named = signature.info.named_params.map_or(usize::MAX, |named| named as usize);
    let (mut ints, mut floats) = fresh();
    for (index, param) in signature.params.iter().enumerate() {
        // A pair of words is aligned if it is unnamed, or if all of it is on the stack.
        if param.parts == 2 && param.part == 0 {
            ints.used += usize::from(index >= named) & ints.used;
            assignment.stack(0, if ints.remaining() == 0 { 4 } else { 0 });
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
    let (mut ints, mut floats) = fresh();
    let place = |result: &AbiParam| {
        result.ty.is_float().then(|| floats.take()).flatten().or_else(|| ints.take())
    };
    assignment.results.extend(signature.results.iter().filter_map(place));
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
