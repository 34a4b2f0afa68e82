//! Blocks of constants. Each record takes the next value number, which is its id in the pool.

use bisel_ir::{InlineAsm, Type};

use super::stream::{Block, Buffer, Entry, Operands, signed, string};
use super::types::TypeMap;
use crate::constants::{ConstId, Constants, Form};
use crate::error::{Res, error, fail, unsupported};
use crate::opcodes::{Cast, INT_BINARY};
use crate::types::{Kind, Run, TypeId, Types};

const SET_TYPE: u64 = 1;
const NULL: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
const C_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const OLD_GEP: u64 = 12;
const EXTRACT_ELEMENT: u64 = 14;
const INSERT_ELEMENT: u64 = 15;
const SHUFFLE: u64 = 16;
const RESIZING_SHUFFLE: u64 = 19;
const OLD_INBOUNDS_GEP: u64 = 20;
const BLOCK_ADDRESS: u64 = 21;
const DATA: u64 = 22;
const OLD_INRANGE_GEP: u64 = 24;
const POISON: u64 = 26;
const DSO_LOCAL_EQUIVALENT: u64 = 27;
const NO_CFI: u64 = 29;
const INLINE_ASM: u64 = 30;
const INRANGE_GEP: u64 = 31;
const GEP: u64 = 32;
const PTRAUTH: u64 = 33;
const PTRAUTH_WITH_SYMBOL: u64 = 34;

/// A value number. One that is too large stays out of range.
pub fn id(operand: u64) -> ConstId {
    operand.try_into().unwrap_or(ConstId::MAX)
}

/// A constant that cannot be used is only refused if something does use it.
pub fn read(
    mut block: Block,
    buffer: &mut Buffer,
    map: &TypeMap,
    types: &Types,
    pool: &mut Constants,
) -> Res<()> {
    let mut current = Ok(TypeId::I32);
    loop {
        let start = pool.bytes.len();
        let form = if let Some(code) = block.next_string([STRING, C_STRING], &mut pool.bytes)? {
            pool.bytes.extend((code == C_STRING).then_some(0));
            Ok(Form::Bytes(Run::since(start, &pool.bytes)))
        } else {
            match (block.next(buffer)?, &current) {
                (Entry::End, _) => return Ok(()),
                (Entry::Block(_), _) => continue,
                (Entry::Record(SET_TYPE, operands), _) => {
                    current = map.get(Operands(operands).next()?);
                    continue;
                }
                (Entry::Record(INTEGER, &[number]), Ok(ty)) => {
                    Ok(integer(signed(number), types[*ty].kind, pool))
                }
                (Entry::Record(code, operands), Ok(ty)) => {
                    form(code, Operands(operands), *ty, map, types, pool)
                }
                (Entry::Record(..), Err(_)) => Ok(Form::Gap),
            }
        };
        match current.clone().and_then(|ty| Ok((ty, form?))) {
            Ok((ty, form)) => pool.push(ty, form),
            Err(error) => {
                let form = pool.add_refusal(error.message);
                pool.push(TypeId::VOID, form)
            }
        };
    }
}

/// Only Zig writes this record for a type of over 64 bits, and means the word to be unsigned.
#[inline]
fn integer(word: i64, kind: Kind, pool: &mut Constants) -> Form {
    match kind {
        Kind::Number(ty) if word < 0 && ty.is_int() && ty.bits() > 64 => pool.add_bytes(
            word.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(ty.bytes() as usize),
        ),
        _ => Form::Bits(word),
    }
}

fn form(
    code: u64,
    mut operands: Operands,
    ty: TypeId,
    map: &TypeMap,
    types: &Types,
    pool: &mut Constants,
) -> Res<Form> {
    let number_type = |ty| match types[ty].kind {
        Kind::Number(ir) => Ok(ir),
        _ => Err(error!("a number cannot have the type `{}`", types.show(ty))),
    };
    Ok(match code {
        NULL => Form::Zero,
        UNDEF | POISON => Form::Undef,
        WIDE_INTEGER => {
            let bytes = operands.0.iter().flat_map(|&word| signed(word).to_le_bytes());
            match number_type(ty)?.bytes() as usize {
                ..=8 => Form::Bits(signed(operands.next()?)),
                size => pool.add_bytes(bytes.chain(std::iter::repeat(0)).take(size)),
            }
        }
        FLOAT => match number_type(types.element(ty))? {
            Type::F80 => {
                let [high, low] = operands.array()?.map(u128::from);
                pool.add_bytes((high << 16 | low & 0xffff).to_le_bytes().into_iter().take(10))
            }
            Type::F128 => pool.add_bytes(operands.array::<2>()?.map(u64::to_le_bytes).concat()),
            _ => Form::Bits(operands.next()? as i64),
        },
        AGGREGATE => Form::Aggregate(pool.add_operands(operands.0.iter().copied().map(id))),
        STRING | C_STRING => {
            pool.add_bytes(string(operands.0).into_iter().chain((code == C_STRING).then_some(0)))
        }
        DATA => {
            let (Kind::Array { element, .. } | Kind::Vector { element, .. }) = types[ty].kind
            else {
                fail!("a list of numbers cannot have the type `{}`", types.show(ty));
            };
            let size = number_type(element)?.bytes() as usize;
            pool.add_bytes(operands.0.iter().flat_map(|it| it.to_le_bytes().into_iter().take(size)))
        }
        BINARY => {
            let [code, a, b] = operands.array()?;
            let op =
                INT_BINARY.get(code as usize).ok_or_else(|| error!("unknown operator {code}"))?;
            Form::Binary(*op, id(a), id(b))
        }
        CAST => {
            let [code, _, operand] = operands.array()?;
            Form::Cast(Cast::from_code(code)?, id(operand))
        }
        GEP | INRANGE_GEP | OLD_GEP | OLD_INBOUNDS_GEP | OLD_INRANGE_GEP => {
            let source = map.get(operands.next()?)?;
            if !matches!(code, OLD_GEP | OLD_INBOUNDS_GEP) {
                operands.next()?;
            }
            if code == INRANGE_GEP {
                let width = operands.next()?;
                operands.skip_range(width)?;
            }
            let values = operands.0.chunks_exact(2).map(|typed| id(typed[1]));
            Form::Gep(source, pool.add_operands(values))
        }
        BLOCK_ADDRESS => {
            let [_, function, block] = operands.array()?;
            Form::BlockAddress { function: id(function), block: id(block) }
        }
        DSO_LOCAL_EQUIVALENT | NO_CFI => Form::Cast(Cast::Bitcast, id(operands.array::<2>()?[1])),
        INLINE_ASM => {
            let [_, flags] = operands.array()?;
            let mut counted = || operands.next().and_then(|len| operands.take(len)).map(string);
            let (text, constraints) = (counted()?, String::from_utf8_lossy(&counted()?).into());
            let intel_syntax = flags & 4 != 0;
            pool.asms.push(InlineAsm { text, constraints, intel_syntax, ..InlineAsm::default() });
            Form::Asm(pool.asms.len() as u32 - 1)
        }
        EXTRACT_ELEMENT => return unsupported("the constant expression `extractelement`"),
        INSERT_ELEMENT => return unsupported("the constant expression `insertelement`"),
        SHUFFLE | RESIZING_SHUFFLE => {
            return unsupported("the constant expression `shufflevector`");
        }
        PTRAUTH | PTRAUTH_WITH_SYMBOL => return unsupported("the constant expression `ptrauth`"),
        _ => return unsupported(format_args!("the kind of constant with code {code}")),
    })
}
