//! Turns our operations into xDSL's, where it has them.

use bisel_mlir::{Attribute, Opaque, Operation, Region, Text, Type};
use rustc_hash::FxHashMap;

use super::read::is_short;
use super::table::{Part, Row, Table};
use super::{
    CALL, COPIED, DIALECT, EXTENDED, GET_REGISTER, LABEL, LOAD_IMMEDIATE, PARALLEL_MOVE, WIDTHS,
    flow,
};
use crate::machine::{MOVE, UNDEFINED};
use crate::syntax::{
    FUNCTION_TYPE, IMMEDIATE, IMMEDIATES, NAME, VISIBILITY, immediates, set_immediates,
};

/// xDSL refuses calls with more arguments or results than these.
const MAX_CALL: [usize; 2] = [8, 2];

pub fn is_register(ty: &Type) -> bool {
    matches!(ty, Type::Dialect(it) if it.name.starts_with(DIALECT))
}

fn is_integer(ty: &Type) -> bool {
    matches!(ty, Type::Dialect(it) if it.name == "riscv.reg")
}

/// Gives a plain declaration of a function as xDSL has it, and any other operation as it is.
pub fn write_declaration(operation: Operation<'static>) -> Operation<'static> {
    let is_plain = operation.name == "bisel.declare" && operation.attributes.0.len() == 2;
    match immediates(&operation) {
        [Attribute::Symbol(path)] if is_plain && operation.attributes.get("function").is_some() => {
            Operation { regions: vec![Region::default()], ..Operation::new("riscv_func.func") }
                .with(NAME, Attribute::String(path[0].clone()))
                .with(VISIBILITY, Attribute::string("private"))
                .with(FUNCTION_TYPE, Attribute::Type(Type::Function(Vec::new(), Vec::new())))
        }
        _ => operation,
    }
}

/// `number` is the function's own in the module. The generic form gives immediates their types and names.
pub fn write(function: &mut Operation<'static>, number: u32, is_generic: bool) {
    let is_by_hand = function.attributes.get("stage").is_none();
    flow::write(function, &number.to_string(), is_by_hand);
    if is_by_hand || function.attributes.get("kept").is_some() {
        load_long_numbers(function);
    }
    for operation in function.body_mut() {
        let has_registers =
            operation.operands.iter().chain(&operation.results).all(|it| is_register(&it.ty));
        let own = immediates(operation).to_vec();
        let found = Table::get()
            .ours(&operation.name)
            .find_map(|row| Some((row, attributes(row, operation, &own)?)));
        if let Some((row, given)) = found.filter(|_| has_registers) {
            operation.attributes.0.retain(|it| it.0 != IMMEDIATE && it.0 != IMMEDIATES);
            operation.name = row.theirs.as_str().into();
            if is_generic {
                operation.attributes.0.extend(given);
            } else {
                set_immediates(operation, given.iter().map(|it| it.1.untyped().clone()).collect());
            }
        } else if operation.name.starts_with(DIALECT)
            && Table::get().theirs(&operation.name).is_some()
        {
            operation.name = operation.name.replacen(DIALECT, EXTENDED, 1).into();
        } else if has_registers {
            pseudo(operation, &own, is_generic);
        }
    }
}

/// What xDSL's operation of this row would have, if ours is one.
fn attributes(
    row: &Row,
    operation: &Operation,
    own: &[Attribute],
) -> Option<Vec<(Text<'static>, Attribute<'static>)>> {
    let from_integer = operation.operands.first().is_some_and(|it| is_integer(&it.ty));
    let is_other_way = row.theirs == if from_integer { "riscv.fmv.x.w" } else { "riscv.fmv.w.x" };
    if [row.operands, row.parts.len()] != [operation.operands.len(), own.len()] || is_other_way {
        return None;
    }
    let mut given = Vec::new();
    for (&part, own) in row.parts.iter().zip(own) {
        match part {
            Part::Name(name) => (own.as_str() == Some(name)).then_some(())?,
            Part::Number(number) => (own.as_integer() == Some(number)).then_some(())?,
            Part::Attribute(name, bits, is_signed) => {
                let (number, half) = (own.as_integer()?, 1i128 << (bits - 1));
                let range =
                    if is_signed == Some(false) || bits == 20 { 0..2 * half } else { -half..half };
                range.contains(&number).then_some(())?;
                let typed = (Attribute::Integer(number), Type::Integer { bits, is_signed });
                given.push((name.into(), Attribute::Typed(Box::new(typed))));
            }
        }
    }
    Some(given)
}

/// For the operations of the `machine` dialect.
fn pseudo(operation: &mut Operation<'static>, own: &[Attribute<'static>], is_generic: bool) {
    let classes: Vec<_> =
        operation.operands.iter().chain(&operation.results).map(|it| is_integer(&it.ty)).collect();
    let is_small =
        operation.operands.len() <= MAX_CALL[0] && operation.results.len() <= MAX_CALL[1];
    let (name, moved) = match (&*operation.name, own, &classes[..]) {
        (LABEL, ..) if is_generic => (LABEL, "label"),
        ("machine.call", [Attribute::Symbol(path)], _) if is_small && path.len() == 1 => {
            (CALL, "callee")
        }
        ("machine.copy", [ty], &[from, to]) if from == to => {
            let (name, whole) = if to { ("riscv.mv", "i64") } else { ("riscv.fmv.d", "f64") };
            (name, if ty.to_string() == whole { "" } else { COPIED })
        }
        (UNDEFINED, _, &[is_integer]) => match &operation.results[0].ty {
            Type::Dialect(Opaque { body: Some(name), .. })
                if !["zero", "gp", "tp"].contains(&&**name) =>
            {
                return;
            }
            _ => (if is_integer { GET_REGISTER } else { "riscv.get_float_register" }, ""),
        },
        (MOVE, ..) => {
            let body = format!("i32: {}", vec!["64"; operation.operands.len()].join(", "));
            operation.attributes.push(
                WIDTHS,
                Attribute::Builtin(Opaque { name: "array".into(), body: Some(body.into()) }),
            );
            (PARALLEL_MOVE, "")
        }
        _ => return,
    };
    operation.name = name.into();
    let immediate = operation.attributes.remove(IMMEDIATE).filter(|_| !moved.is_empty());
    operation.attributes.0.extend(immediate.map(|it| (moved.into(), it)));
}

/// An author's `li` of a long number has become a constant, and becomes an `li` again.
fn load_long_numbers(function: &mut Operation<'static>) {
    let long =
        function.body().filter_map(|it| match (&*it.name, immediates(it), &it.results[..]) {
            ("bisel.const", &[Attribute::Integer(number)], [result])
                if !is_short(number) && result.ty.to_string() == "i64" =>
            {
                Some((result.name.clone(), number))
            }
            _ => None,
        });
    let long: FxHashMap<_, _> =
        long.filter(|_| function.attributes.get("bindings").is_none()).collect();
    for block in &mut function.regions[0].blocks {
        block
            .operations
            .retain(|it| it.results.first().is_none_or(|it| !long.contains_key(&it.name)));
        for operation in &mut block.operations {
            if let Some(&number) = operation.operands.first().and_then(|it| long.get(&it.name)) {
                (operation.name, operation.operands) = (LOAD_IMMEDIATE.into(), Vec::new());
                set_immediates(operation, vec![Attribute::Integer(number)]);
            }
        }
    }
}
