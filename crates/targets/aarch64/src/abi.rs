//! The AAPCS64, as LLVM applies it to the types that front ends leave it.

use bisel_emit::{Code, Features, Mem, Reg};
use bisel_ir::{AbiParam, CallConv, Role, Signature, Type};
use bisel_target::{
    Assignment, Frame, Location, Registers, Target, VarArgs, VectorPassing, load_number,
};

use crate::Machine;
use crate::description::reg::*;
use crate::description::{feature, form};

pub const ARGUMENTS: [&[Reg]; 2] =
    [&[X0, X1, X2, X3, X4, X5, X6, X7], &[V0, V1, V2, V3, V4, V5, V6, V7]];

/// By class: the size of a register in a variadic function's save area.
const SAVED_SIZE: [i32; 2] = [8, 16];

pub fn select(features: Features, abi: Option<&str>) -> Result<Features, String> {
    match abi {
        _ if !features.has(feature::NEON) => Err("AArch64 without NEON is not supported".into()),
        None | Some("aapcs") => Ok(features),
        Some(abi) => Err(format!("the ABI `{abi}` is not supported on AArch64")),
    }
}

/// Short vectors of integers get wider lanes, and the other short ones more lanes.
pub fn vector_passing(ty: Type, _: Features) -> VectorPassing {
    let (lane, count) = (ty.element(), ty.lanes());
    let is_usual = matches!(lane.bits(), 8 | 16 | 32 | 64);
    let bytes = count.next_power_of_two() * lane.bytes();
    let promoted = lane.bits().next_power_of_two().max(8).max(64 / count);
    let part = match count {
        1 if is_usual && (lane.is_int() || lane.bits() > 16) => lane.filling(8),
        1 => return VectorPassing::Lanes(lane),
        _ if !count.is_power_of_two() && is_usual && matches!(bytes, 8 | 16) => lane.filling(bytes),
        // Such a lane is a vector itself.
        _ if !count.is_power_of_two() && lane == Type::I64 => {
            return VectorPassing::Lanes(Type::F64);
        }
        _ if !count.is_power_of_two() => return VectorPassing::Lanes(lane),
        _ if lane.is_int() && count * promoted <= 128 => ty.with_element(Type::int(promoted)),
        _ if is_usual => lane.filling(bytes.clamp(8, 16)),
        _ => return VectorPassing::Lanes(lane),
    };
    VectorPassing::Vectors(part)
}

fn class_of(param: &AbiParam) -> usize {
    usize::from(!param.ty.is_int())
}

pub fn returns_in_registers(results: &[AbiParam], _: CallConv) -> bool {
    (0..2).all(|class| {
        results.iter().filter(|result| class_of(result) == class).count() <= ARGUMENTS[class].len()
    })
}

#[inline]
pub fn assign(signature: Signature, assignment: &mut Assignment) {
    let mut registers = ARGUMENTS.map(Registers::new);
    let mut rest = signature.params;
    while let Some(param) = rest.first() {
        let own = &mut registers[class_of(param)];
        let count = if param.array_leaves > 0 { block_length(rest) } else { 0 };
        if count > 0 {
            assign_block(&rest[..count], own, assignment);
            rest = &rest[count..];
            continue;
        }
        // The first part of a value in several words takes an even register, or an aligned place.
        if param.parts > 1 && param.part == 0 && param.ty == Type::I64 {
            own.used = own.used.next_multiple_of(2);
            assignment.stack(0, if own.remaining() == 0 { 4 } else { 0 });
        }
        let register = match param.role {
            Role::ByVal => None,
            Role::StructReturn => Some(Location::Reg(X8)),
            Role::Nest => Some(Location::Reg(X15)),
            Role::Plain => own.take(),
        };
        let location = register.unwrap_or_else(|| assignment.stack_for(param));
        assignment.params.push(location);
        rest = &rest[1..];
    }
    assignment.used = registers.map(|registers| registers.used);
    let mut registers = ARGUMENTS.map(Registers::new);
    assignment
        .results
        .extend(signature.results.iter().filter_map(|result| registers[class_of(result)].take()));
}

/// How many parts an array has, if they must stay together: if all are words, or floats of one type.
fn block_length(params: &[AbiParam]) -> usize {
    let first = &params[0];
    let count = usize::from(first.array_leaves) * usize::from(first.parts);
    let is_uniform = params
        .get(..count)
        .is_some_and(|block| block.iter().all(|each| each.original == first.original));
    if is_uniform && (first.ty == Type::I64 || !first.ty.is_int()) { count } else { 0 }
}

/// All of it goes in registers, or all on the stack, packed, after which no register is used.
fn assign_block(block: &[AbiParam], registers: &mut Registers, assignment: &mut Assignment) {
    if registers.remaining() >= block.len() {
        return assignment.params.extend(block.iter().filter_map(|_| registers.take()));
    }
    registers.exhaust();
    let size = block[0].ty.bytes();
    let align_log2 = (block[0].original.bytes().next_power_of_two().ilog2() as u8)
        .max(block[0].align_log2)
        .clamp(3, 4);
    if let Location::Stack(start) = assignment.stack(size * block.len() as u32, align_log2) {
        assignment
            .params
            .extend((0..block.len() as u32).map(|index| Location::Stack(start + index * size)));
    }
}

pub fn save_varargs(code: &mut Code, frame: &mut Frame, assignment: &Assignment) -> VarArgs {
    let area = frame.allocate(8 * (SAVED_SIZE[0] + SAVED_SIZE[1]) as u64, 4);
    for class in 0..2 {
        let offsets =
            (area + class as i32 * 8 * SAVED_SIZE[0]..).step_by(SAVED_SIZE[class] as usize);
        for (&reg, offset) in ARGUMENTS[class].iter().zip(offsets).skip(assignment.used[class]) {
            Machine::store(code, Mem::at(X29, offset), reg, Machine::WIDEST[class]);
        }
    }
    VarArgs {
        saved_registers: area,
        stack: frame.incoming::<Machine>(assignment.stack_size),
        named: assignment.used,
    }
}

/// The list is the stack, the ends of the two save areas, and the negative offsets into each.
pub fn va_start(code: &mut Code, list: Reg, varargs: &VarArgs) {
    let int_end = varargs.saved_registers + 8 * SAVED_SIZE[0];
    for (field, offset) in [(0, varargs.stack), (8, int_end), (16, int_end + 8 * SAVED_SIZE[1])] {
        Machine::add_offset(code, X16, X29, offset.into());
        form::str_i64_gm(code, X16, Mem::at(list, field));
    }
    for (class, field) in [(0, 24), (1, 28)] {
        load_number::<Machine>(
            code,
            X16,
            (varargs.named[class] as i64 - 8) * i64::from(SAVED_SIZE[class]),
        );
        form::str_i32_gm(code, X16, Mem::at(list, field));
    }
}
