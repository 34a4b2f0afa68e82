//! Makes the generic function that stands for a mixed one.
//!
//! In it, a machine value is an `i64` or a vector. It reaches a generic operation only through a move,
//! so that selection, which may read an operand later than its operation stands, strains no pin.

use bisel_emit::Class;
use bisel_ir::{Op, Type};
use bisel_machine::Function;
use bisel_mlir::{self as mlir, Attribute, Block, Operation, Region, Result, Successor};

use super::{LATER, Marker, Mixed, PREFIX, is_machine, variant_of};
use crate::constants::generic_op;
use crate::field::{At, write_type};
use crate::machine::{BLOCK, Home, JUMP, MOVE, declared_width};
use crate::syntax::{FUNC, FUNCTION_TYPE, GENERIC, IMMEDIATE, MACHINE};

struct Outliner<'a, 'f> {
    function: &'f Function,
    /// What stands for a machine value that is no integer.
    vector: Type,
    markers: Vec<Marker<'a>>,
    /// How many moves have been added.
    moves: usize,
    operations: Vec<Operation<'a>>,
    /// The blocks of the edges of machine branches.
    edges: Vec<Block<'a>>,
}

/// `function` has the features, and is otherwise not looked at.
pub fn outline<'a>(
    original: &'a Operation<'a>,
    function: &Function,
) -> Result<(Mixed<'a>, Operation<'a>)> {
    let Some(Attribute::Type(mlir::Type::Function(inputs, results))) =
        original.attributes.get(FUNCTION_TYPE)
    else {
        return Err(original.span.error("the function has no type"));
    };
    let declared = inputs
        .iter()
        .chain(results)
        .filter_map(|it| declared_width(it, &function.platform.dialect));
    let usual = Home::Class(Class(1)).usual_type(function);
    let vector = declared.map(|wide| wide.holds).max_by_key(|it| it.bits()).unwrap_or(usual);
    let (markers, moves, operations, edges) = Default::default();
    let mut outliner = Outliner { function, vector, markers, moves, operations, edges };
    let blocks = original.blocks().enumerate().map(|(index, block)| outliner.block(index, block));
    let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
    blocks.append(&mut outliner.edges);

    let types = |list: &[mlir::Type<'a>]| {
        list.iter().map(|it| outliner.stand_in(it, original.span)).collect::<Result<_>>()
    };
    let (ty, mut attributes) =
        (mlir::Type::Function(types(inputs)?, types(results)?), original.attributes.clone());
    let mut imports = attributes
        .remove("imports")
        .and_then(|it| it.as_array().map(Vec::from))
        .unwrap_or_default();
    imports.extend(
        (0..outliner.markers.len()).map(|index| Attribute::string(format!("{PREFIX}{index}"))),
    );
    attributes.0.retain(|it| it.0 != FUNCTION_TYPE && !LATER.contains(&&*it.0));
    let generic = Operation {
        attributes,
        regions: vec![Region { blocks }],
        span: original.span,
        ..Operation::new("bisel.func")
    };
    let generic =
        generic.with(FUNCTION_TYPE, Attribute::Type(ty)).with("imports", Attribute::Array(imports));
    Ok((Mixed { original, markers: outliner.markers }, generic))
}

impl<'a> Outliner<'a, '_> {
    fn class(&self, ty: &mlir::Type, span: mlir::Span) -> Result<Option<Class>> {
        Ok(Home::read(ty, &self.function.platform.dialect).at(span)?.class())
    }

    fn stand_in(&self, ty: &mlir::Type<'a>, span: mlir::Span) -> Result<mlir::Type<'a>> {
        if !is_machine(ty) {
            return Ok(ty.clone());
        }
        Ok(write_type(if self.class(ty, span)? == Some(Class::INT) {
            Type::I64
        } else {
            self.vector
        }))
    }

    fn generic_values(&self, values: &[mlir::Value<'a>]) -> Result<Vec<mlir::Value<'a>>> {
        values
            .iter()
            .map(|it| Ok(mlir::Value { ty: self.stand_in(&it.ty, it.span)?, ..it.clone() }))
            .collect()
    }

    fn block(&mut self, index: usize, block: &Block<'a>) -> Result<Block<'a>> {
        let header = block.operations.first().filter(|it| it.name == BLOCK);
        if let Some(header) = header.filter(|it| it.attributes.get("holds").is_some()) {
            return Err(header
                .span
                .error("beside generic operations, give the argument a generic type"));
        }
        let operands = block.arguments.iter().filter(|it| is_machine(&it.ty)).cloned().collect();
        self.mark(Marker {
            operands,
            operation: header.cloned(),
            starts: Some(index),
            span: block.span,
            result: None,
        })?;
        for operation in &block.operations[usize::from(header.is_some())..] {
            self.operation(operation.clone())?;
        }
        let operations = std::mem::take(&mut self.operations);
        Ok(Block {
            label: block.label.clone(),
            arguments: self.generic_values(&block.arguments)?,
            operations,
            span: block.span,
        })
    }

    fn mark(&mut self, marker: Marker<'a>) -> Result<()> {
        let (index, span) = (self.markers.len(), marker.span);
        let callee =
            mlir::Value { span, ..mlir::Value::new(variant_of("", index), write_type(Type::I64)) };
        let import = Attribute::Symbol(vec![
            b"import"[..].into(),
            format!("{PREFIX}{index}").into_bytes().into(),
        ]);
        let symbol =
            Operation { results: vec![callee.clone()], span, ..Operation::new("bisel.symbol") };
        let call = Operation {
            operands: [callee].into_iter().chain(self.generic_values(&marker.operands)?).collect(),
            results: self.generic_values(marker.result.as_slice())?,
            location: marker.operation.as_ref().and_then(|it| it.location.clone()),
            span,
            ..Operation::new("bisel.call")
        };
        self.operations.extend([symbol.with(IMMEDIATE, import), call]);
        self.markers.push(marker);
        Ok(())
    }

    fn operation(&mut self, mut operation: Operation<'a>) -> Result<()> {
        let renamed = match operation.dialect_and_name() {
            (dialect, "return") if dialect.ends_with(FUNC) => "bisel.return",
            _ if operation.name == JUMP => "bisel.jump",
            (MACHINE, "unreachable") => "bisel.unreachable",
            (MACHINE, "constant") => MOVE,
            (MACHINE, "table" | "indirect_jump" | "invoke" | "tail_call" | "receive" | "asm") => {
                return Err(operation
                    .span
                    .error("beside generic operations, this must be a generic one too"));
            }
            _ => "",
        };
        if !renamed.is_empty() {
            operation.name = renamed.into();
        }
        if operation.dialect_and_name().0 == GENERIC {
            self.generic(operation)
        } else if operation.successors.is_empty() {
            self.machine(operation)
        } else {
            self.branch(operation)
        }
    }

    fn machine(&mut self, operation: Operation<'a>) -> Result<()> {
        let (span, mut results) = (operation.span, operation.results.clone().into_iter());
        let operands = operation.operands.clone();
        self.mark(Marker {
            operands,
            result: results.next(),
            operation: Some(operation),
            starts: None,
            span,
        })?;
        results.try_for_each(|result| {
            self.mark(Marker { result: Some(result), span, ..Marker::default() })
        })
    }

    /// Its marker gives a condition, and each edge has a block, so that both stay even if they meet.
    fn branch(&mut self, mut operation: Operation<'a>) -> Result<()> {
        let (span, number) = (operation.span, self.markers.len());
        if operation.successors.len() != 2 || !operation.results.is_empty() {
            return Err(span.error("a branch has two successors, and no results"));
        }
        let condition = mlir::Value {
            span,
            ..mlir::Value::new(variant_of("the condition", number), write_type(Type::I1))
        };
        let mut branch =
            Operation { operands: vec![condition.clone()], span, ..Operation::new("bisel.branch") };
        for (side, successor) in ["taken", "fallen"].into_iter().zip(&mut operation.successors) {
            let further = Successor {
                arguments: self.generic_values(&successor.arguments)?,
                ..successor.clone()
            };
            let jump =
                Operation { successors: vec![further], span, ..Operation::new("bisel.jump") };
            self.edges.push(Block {
                label: variant_of(side, number),
                arguments: Vec::new(),
                operations: vec![jump],
                span,
            });
            branch.successors.push(Successor {
                label: variant_of(side, number),
                arguments: Vec::new(),
                span,
            });
        }
        let operands = operation.operands.clone();
        self.mark(Marker {
            operands,
            result: Some(condition),
            operation: Some(operation),
            starts: None,
            span,
        })?;
        self.operations.push(branch);
        Ok(())
    }

    fn generic(&mut self, mut operation: Operation<'a>) -> Result<()> {
        let (op, span, mut after) = (generic_op(&operation), operation.span, Vec::new());
        for successor in &mut operation.successors {
            successor.arguments = self.generic_values(&successor.arguments)?;
        }
        if op == Some(Op::Return) {
            operation.operands = self.generic_values(&operation.operands)?;
        }
        let uses = operation.operands.iter_mut().map(|it| (it, true));
        for (value, is_use) in uses
            .chain(operation.results.iter_mut().map(|it| (it, false)))
            .filter(|it| is_machine(&it.0.ty))
        {
            if self.class(&value.ty, value.span)? != Some(Class::INT) {
                return Err(value
                    .span
                    .error("a generic operation needs a generic type; `machine.move` gives one"));
            }
            let name = variant_of(&value.name, self.moves);
            self.moves += 1;
            let own =
                mlir::Value { span: value.span, ..mlir::Value::new(name, write_type(Type::I64)) };
            let mut ends = [vec![std::mem::replace(value, own.clone())], vec![own]];
            ends.rotate_left(usize::from(!is_use));
            let [operands, results] = ends;
            let moved = Operation { operands, results, span, ..Operation::new(MOVE) };
            if is_use { self.machine(moved)? } else { after.push(moved) }
        }
        // This only tells errors where the terminator is. Nothing may come before an `invoked`.
        if op.is_some_and(|op| op.is_terminator() && op != Op::Invoked) {
            self.mark(Marker { span, ..Marker::default() })?;
        }
        self.operations.push(operation);
        after.into_iter().try_for_each(|moved| self.machine(moved))
    }
}
