//! The effect form, in which operations read and write registers and have no results.
//!
//! Reading gives each write a result of its own, named after its register. Every use still names the
//! register, until `rebuild_ssa` finds the write that reaches it. Writing goes the other way: values
//! become their registers, and arguments that are not in place yet become a move.

use bisel_mlir::{self as mlir, Attribute, Opaque, Operation, Result, Type};
use rustc_hash::FxHashSet;

use super::{BLOCK, MOVE, UNDEFINED};
use crate::constants::generic_op;
use crate::syntax::OUTS;

const REGISTER: &str = "machine.register";
/// On a function that was in the effect form, and on the operations that declared its registers.
pub const MARK: &str = "effect.form";
/// No name of the text has it.
const SEPARATOR: char = '\'';

/// The name that the text has for a value.
pub fn register_of(name: &str) -> &str {
    name.split(SEPARATOR).next().unwrap_or(name)
}

fn is_constant(operation: &Operation) -> bool {
    generic_op(operation).is_some_and(|op| op.shape() == bisel_ir::Shape::Constant)
}

/// If the function is in the effect form, gives its writes results and puts its declarations first.
pub fn read(function: &mut Operation) -> Result<()> {
    if !function.body().any(|it| it.name == REGISTER || it.attributes.get(OUTS).is_some()) {
        return Ok(());
    } else if let Some(argument) = function.blocks().skip(1).find_map(|it| it.arguments.first()) {
        return Err(argument.span.error("in the effect form, a block has no arguments"));
    }
    let registers: FxHashSet<_> =
        function.definitions().map(|it| (it.name.clone(), it.ty.to_string())).collect();
    let mut writes = 0..;
    for operation in function.body_mut().filter(|it| it.name != REGISTER && !is_constant(it)) {
        if !operation.results.is_empty() || generic_op(operation).is_some() {
            let message =
                "the effect form has only machine operations, with `outs` in place of results";
            return Err(operation.span.error(message));
        }
        let count = operation
            .attributes
            .remove(OUTS)
            .map_or(Some(0), |it| usize::try_from(it.as_integer()?).ok());
        let first = count.and_then(|count| operation.operands.len().checked_sub(count));
        let first = first
            .ok_or_else(|| operation.span.error("there are not so many operands as `outs`"))?;
        operation.results = operation.operands.split_off(first);
        for (result, number) in operation.results.iter_mut().zip(&mut writes) {
            if !registers.contains(&(result.name.clone(), result.ty.to_string())) {
                return Err(result
                    .span
                    .error(format!("no register `%{}` of this type is declared", result.name)));
            }
            result.name = format!("{}{SEPARATOR}{number}", result.name).into();
        }
    }
    let (blocks, mut declarations) = (&mut function.regions[0].blocks, Vec::new());
    for block in blocks.iter_mut() {
        declarations.extend(block.operations.extract_if(.., |it| it.name == REGISTER));
    }
    let entry = &mut blocks[0].operations;
    let at = entry.iter().take_while(|it| it.name == BLOCK || it.name == "machine.receive").count();
    let undefined = |it| Operation { name: UNDEFINED.into(), ..it }.with(MARK, Attribute::Unit);
    entry.splice(at..at, declarations.into_iter().map(undefined));
    function.attributes.push(MARK, Attribute::Unit);
    Ok(())
}

/// Names a value after its register or slot, if it has one.
fn rename(value: &mut mlir::Value) {
    if let Type::Dialect(Opaque { name, body: Some(body) }) = &value.ty {
        value.name =
            if name == super::SLOT { format!("slot{body}") } else { body.to_string() }.into();
    } else if matches!(value.ty, Type::Dialect(_)) {
        // On AArch64, `v0` is a register.
        value.name = value.name.replacen('v', "free", 1).into();
    }
}

/// The function is as the writer gives it. With `is_typed`, uses keep their types.
pub fn write(function: &mut Operation<'static>, is_allocated: bool, is_typed: bool) {
    function.for_each_value(rename);
    let blocks = &mut function.regions[0].blocks;
    let mut parameters = rustc_hash::FxHashMap::default();
    for block in blocks.iter_mut().skip(1) {
        let header = block.operations.first_mut().filter(|it| it.name == BLOCK);
        let [holds, ..] = header.map_or([None, None, None], |it| {
            ["holds", "pins", "merged"].map(|key| it.attributes.remove(key))
        });
        block.operations.retain(|it| it.name != BLOCK || !it.attributes.is_empty());
        parameters.insert(block.label.clone(), (std::mem::take(&mut block.arguments), holds));
    }
    let mut declared: FxHashSet<_> = blocks[0].arguments.iter().map(|it| it.name.clone()).collect();
    let mut declarations = Vec::new();
    for block in blocks.iter_mut() {
        let Some(mut last) = block.operations.pop() else { continue };
        for successor in &mut last.successors {
            let operands = std::mem::take(&mut successor.arguments);
            if let Some((results, holds)) =
                parameters.get(&successor.label).filter(|_| !is_allocated && !operands.is_empty())
            {
                let mut moved =
                    Operation { operands, results: results.clone(), ..Operation::new(MOVE) };
                moved.attributes.0.extend(holds.clone().map(|it| ("holds".into(), it)));
                let is_needed = moved.operands.iter().zip(results).any(|(a, b)| a.name != b.name);
                block.operations.extend(is_needed.then_some(moved));
            }
        }
        block.operations.push(last);
        for operation in block.operations.iter_mut().filter(|it| !is_constant(it)) {
            let new = operation.results.iter().filter(|it| declared.insert(it.name.clone()));
            declarations.extend(
                new.map(|it| Operation { results: vec![it.clone()], ..Operation::new(REGISTER) }),
            );
            if !operation.results.is_empty() {
                operation
                    .attributes
                    .push(OUTS, Attribute::Integer(operation.results.len() as i128));
                operation.operands.append(&mut operation.results);
            }
            operation.operands.iter_mut().filter(|_| !is_typed).for_each(|it| it.ty = Type::None);
        }
    }
    let entry = &mut blocks[0].operations;
    let at = entry.iter().take_while(|it| it.name == BLOCK).count();
    entry.splice(at..at, declarations);
}
