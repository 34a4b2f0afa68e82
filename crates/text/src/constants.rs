//! Constants, which are operations at the start of a function.
//!
//! Their names tell what they are, as in `%k3_42`, since they stand far from their uses.

use bisel_ir::{self as ir, Block, Function, Inst, Op, Symbol, Type, Value};
use bisel_mlir::{self as mlir, Attribute, Operation};

use crate::field::{
    Builder, Fields, Hex, Names, Read, Scope, read_type, require, shortest, write_type,
};
use crate::syntax::GENERIC;

/// The most bytes of a symbol's name that go into a constant's.
const HINT_LENGTH: usize = 24;

/// The constants that are written, and their names.
pub struct Constants {
    names: Vec<String>,
    pub operations: Vec<Operation<'static>>,
}

impl Constants {
    /// They keep their order, so that no pass can tell that the others are gone.
    pub fn new(function: &Function, is_wanted: &[bool], names: &Names) -> Constants {
        let (mut all, mut operations) = (vec![String::new(); is_wanted.len()], Vec::new());
        for (index, constant) in function.constants().iter().enumerate() {
            if is_wanted[index] {
                let mut operation = write(function, constant, names);
                all[index] = format!("k{}_{}", operations.len(), hint(function, constant, names));
                operation
                    .results
                    .push(mlir::Value::new(all[index].clone(), write_type(constant.ty())));
                operations.push(operation);
            }
        }
        Constants { names: all, operations }
    }

    pub fn name(&self, constant: Value) -> String {
        self.names[constant.index()].clone()
    }
}

fn hint(function: &Function, constant: &Inst, names: &Names) -> String {
    match constant.op {
        Op::Const if constant.ty().is_int() => constant.bits().to_string(),
        Op::Const | Op::Bytes => constant.ty().to_string(),
        Op::SlotAddr => format!("slot{}", constant.words[0]),
        Op::SymbolAddr | Op::Intrinsic => {
            let name = match constant.symbol().as_import() {
                Some(index) => function.imports[index].as_bytes(),
                None => &names.symbols[constant.symbol().index()],
            };
            let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' };
            name.iter().take(HINT_LENGTH).map(plain).collect()
        }
        op => op.name().into(),
    }
}

fn write(function: &Function, constant: &Inst, names: &Names) -> Operation<'static> {
    let (mut out, subject, bits) = (Builder::new(names), constant.words[0], constant.bits());
    match constant.op {
        Op::Const => {
            let float = match constant.ty() {
                Type::F32 => Some(shortest(f32::from_bits(bits as u32))),
                Type::F64 => Some(f64::from_bits(bits as u64)),
                _ => None,
            };
            match float.filter(|float| float.is_finite()) {
                Some(float) => out.immediates.push(Attribute::Float(float)),
                None if constant.ty().is_int() => out.immediate(&bits),
                None => out.immediate(&(bits as u64)),
            }
            out.put("selector", &constant.is_selector());
        }
        Op::Bytes => out.immediate(&Hex(function.bytes_of(constant).into())),
        Op::SymbolAddr | Op::Intrinsic => out.immediate(&constant.symbol()),
        Op::SlotAddr | Op::Asm => out.immediate(&subject),
        Op::BlockAddr => out.immediate(&Block(subject)),
        _ => {}
    }
    if matches!(constant.op, Op::SymbolAddr | Op::SlotAddr) && bits != 0 {
        out.immediate(&bits);
    }
    out.operation(format!("{GENERIC}.{}", constant.op.name()))
}

/// The generic operation of this name, if there is one.
pub fn generic_op(operation: &Operation) -> Option<Op> {
    Op::from_name(operation.name.strip_prefix(GENERIC)?.strip_prefix('.')?)
}

/// Adds the constant that `operation` defines. The builder's function has its slots and assembly.
pub fn read(
    op: Op,
    operation: &Operation,
    scope: &Scope,
    out: &mut ir::Builder,
) -> mlir::Result<Value> {
    Fields::of(operation, scope, |fields| {
        let ([result], [], []) =
            (&operation.results[..], &operation.operands[..], &operation.successors[..])
        else {
            return Err("a constant has one result, and no operands or successors".into());
        };
        let ty = read_type(&result.ty)?;
        match op {
            Op::Const => read_number(ty, fields, out),
            Op::Bytes => {
                let Hex(bytes) = fields.immediate()?;
                require!(bytes.len() == ty.bytes() as usize, "the type has {} bytes", ty.bytes());
                Ok(out.constant(ty, &bytes))
            }
            Op::Undef => Ok(out.undef(ty)),
            Op::Placeholder => Ok(out.placeholder(ty)),
            _ if ty != out.pointer() => Err(format!("an address is an `{}`", out.pointer())),
            _ => read_address(op, fields, out),
        }
    })
}

fn read_number(ty: Type, fields: &mut Fields, out: &mut ir::Builder) -> Read<Value> {
    require!(!ty.is_vector() && ty.bits() <= 64, "a constant of this type needs `bisel.bytes`");
    let number = fields.immediates.split_off_first().ok_or("the number is missing")?;
    let bits = match (number.untyped(), ty) {
        (&Attribute::Float(float), Type::F32) => (float as f32).to_bits().into(),
        (&Attribute::Float(float), Type::F64) => float.to_bits().into(),
        // MLIR's own printer gives the bits of a float that has no short decimal.
        (&Attribute::Integer(bits), Type::F32) if is_double(number) => {
            (f64::from_bits(bits as u64) as f32).to_bits().into()
        }
        (&Attribute::Integer(bits), _) => bits,
        _ => return Err(crate::field::wanted("a number of this type", number)),
    };
    let range = -(1 << (ty.bits() - 1))..1i128 << ty.bits();
    require!(range.contains(&bits), "the number does not fit in `{ty}`");
    if !fields.get::<bool>("selector")? {
        return Ok(out.constant(ty, &bits.to_le_bytes()));
    }
    let types = &out.function().selector_types;
    let descriptor = usize::try_from(bits - 1).ok().and_then(|index| types.get(index).copied());
    let descriptor = descriptor.filter(|_| ty == Type::I32).ok_or("there is no such selector")?;
    Ok(out.selector_for(descriptor))
}

fn is_double(number: &Attribute) -> bool {
    matches!(number, Attribute::Typed(typed) if typed.1 == write_type(Type::F64))
}

fn read_address(op: Op, fields: &mut Fields, out: &mut ir::Builder) -> Read<Value> {
    let subject = match op {
        Op::SymbolAddr | Op::Intrinsic => {
            let symbol: Symbol = fields.immediate()?;
            require!(op == Op::SymbolAddr || symbol.as_import().is_some(), "this needs an import");
            symbol.0
        }
        Op::BlockAddr => return Ok(out.push_constant(block_address(fields.immediate()?, out))),
        _ => {
            let (index, function) = (fields.immediate::<u32>()?, out.function());
            let count = if op == Op::Asm { function.asms.len() } else { function.slots().len() };
            require!((index as usize) < count, "the function has no {} {index}", op.name());
            index
        }
    };
    let has_offset = matches!(op, Op::SymbolAddr | Op::SlotAddr);
    let offset = if has_offset { fields.last_immediate()? } else { 0 };
    Ok(out.push_constant(Inst::with_bits(op, out.pointer(), subject, offset)))
}

fn block_address(block: Block, out: &ir::Builder) -> Inst {
    Inst::new(Op::BlockAddr, out.pointer(), [block.0, 0, 0])
}
