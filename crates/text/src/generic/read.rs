//! Turns operations into a generic function, which is then verified.
//!
//! A first walk makes the constants and counts the instructions, so that the second knows every
//! value, even one that is defined further down.

use bisel_ir::{
    self as ir, Block, BuildError, FloatPredicate, Function, Inst, IntPredicate, MemFlags, Op,
    Ordering, Shape, SlotData, Symbol, Type, Value,
};
use bisel_mlir::{self as mlir, Operation, Result, Span};
use bisel_target::Description;

use super::{BIND, check, usual_type};
use crate::constants::{self, generic_op};
use crate::debug::{self, Tie};
use crate::field::{Align, At, Fields, Read, Record, read_type, require};
use crate::function::{Abi, Definitions, Source, Tables};

const MAX_SLOT_BYTES: u64 = 1 << 40;

struct Reader<'a> {
    source: &'a Source<'a>,
    description: &'a Description,
    out: ir::Builder<'a>,
    values: Definitions<'a, Value>,
    spans: Vec<Span>,
}

fn types_of(values: &[mlir::Value]) -> Result<Vec<Type>> {
    values.iter().map(|value| read_type(&value.ty).at(value.span)).collect()
}

/// Whether the results are `result`s that follow the instruction, rather than itself.
fn has_projections(op: Op, operation: &Operation) -> bool {
    matches!(op, Op::Call | Op::LandingPad) || operation.results.len() > 1
}

/// Gives the place of each instruction.
pub fn read(
    source: &Source,
    description: &Description,
    function: &mut Function,
) -> Result<Vec<Span>> {
    let (operation, params) = (source.operation, types_of(&source.blocks[0].arguments)?);
    let results: Read<Vec<_>> = source.result_types()?.iter().map(read_type).collect();
    let types = [&params[..], &results.at(operation.span)?];
    let (abi, tables, slots, exposed) = Fields::of(operation, &source.scope, |fields| {
        let slots: Vec<SlotData> = fields.get("slots")?;
        require!(slots.iter().all(|it| it.size <= MAX_SLOT_BYTES), "a slot is too large");
        let abi = Abi::take(types, fields)?.matching(types)?;
        Ok((abi, Tables::take(fields)?, slots, fields.get::<Vec<Block>>("address_taken")?))
    })?;
    tables.start(function, source, &abi)?;
    source.read_nodes(function)?;

    let mut out = ir::Builder::resume(function);
    slots.into_iter().for_each(|slot| _ = out.create_slot(slot));
    source.blocks[1..].iter().for_each(|_| _ = out.create_block());
    exposed.into_iter().for_each(|block| out.expose(block));
    let mut reader =
        Reader { source, description, out, values: Definitions::new(), spans: Vec::new() };
    reader.number_values()?;
    for (block, &number) in source.blocks.iter().zip(&source.numbers) {
        reader.block(block, Block(number))?;
    }
    let Reader { out, spans, .. } = reader;
    out.finish().map_err(|error| describe(error, function, &spans, operation.span))?;
    let verified = ir::verify::all(function).and_then(|()| check::check(function, source.module));
    verified.map_err(|error| spans[error.at.index()].error(error.message))?;
    Ok(spans)
}

fn describe(error: BuildError, function: &Function, spans: &[Span], whole: Span) -> mlir::Error {
    let end_of = |block| spans[function.block(block).terminator().index()];
    match error {
        BuildError::EdgeToEntry { from } => end_of(from).error(error.to_string()),
        BuildError::ConflictingIncoming { from, .. } => {
            end_of(from).error("two edges to one block have different arguments")
        }
        _ => whole.error(error.to_string()),
    }
}

impl<'a> Reader<'a> {
    fn number_values(&mut self) -> Result<()> {
        let mut next = (0..).map(Value);
        for (index, block) in self.source.blocks.iter().enumerate() {
            for (argument, value) in block.arguments.iter().zip(&mut next) {
                self.values.define(argument, value)?;
            }
            for operation in &block.operations {
                let results = &operation.results;
                let is_table =
                    operation.name == BIND || (operation.name == debug::NODE && index == 0);
                match generic_op(operation) {
                    None if is_table && results.is_empty() => {}
                    None | Some(Op::Param | Op::Result) => {
                        let message = format!("`{}` is no generic operation", operation.name);
                        return Err(operation.span.error(message));
                    }
                    Some(op) if op.shape() == Shape::Constant => {
                        let value =
                            constants::read(op, operation, &self.source.scope, &mut self.out)?;
                        self.values.define(&results[0], value)?;
                    }
                    Some(op) => {
                        if has_projections(op, operation) || results.is_empty() {
                            next.next();
                        }
                        for (result, value) in results.iter().zip(&mut next) {
                            self.values.define(result, value)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, text: &mlir::Block, block: Block) -> Result<()> {
        if block != ir::Builder::ENTRY {
            self.out.start_block(block);
            types_of(&text.arguments)?.into_iter().for_each(|ty| _ = self.out.param(ty));
        }
        for argument in &text.arguments {
            self.place(
                Value(self.spans.len() as u32 + 1),
                argument.span,
                argument.location.as_deref(),
            );
        }
        let mut has_ended = false;
        for operation in &text.operations {
            if has_ended {
                return Err(operation.span.error("this follows the end of its block"));
            }
            match generic_op(operation) {
                None if operation.name == BIND => self.bind(operation)?,
                Some(op) if op.shape() != Shape::Constant => {
                    self.inst(op, operation)?;
                    self.place(
                        self.out.next_value(),
                        operation.span,
                        operation.location.as_deref(),
                    );
                    has_ended = op.is_terminator();
                }
                _ => {}
            }
        }
        let last = text.operations.last().map_or(text.span, |operation| operation.span);
        if has_ended { Ok(()) } else { Err(last.error("the block has no terminator")) }
    }

    /// Says where the instructions before `end` come from that have no place yet.
    fn place(&mut self, end: Value, span: Span, location: Option<&mlir::Location>) {
        let start = Value(self.spans.len() as u32);
        self.spans.resize(end.index(), span);
        if let Some(location) =
            debug::read_location(location).filter(|_| self.out.debug().is_present())
        {
            self.out.debug().locate(start..end, location);
        }
    }

    fn bind(&mut self, operation: &Operation) -> Result<()> {
        let binding = Fields::of(operation, &self.source.scope, |fields| {
            let (tie, at) = (Tie::take(fields)?, self.out.next_value().0);
            let latest = self.out.debug().bindings.last().map_or(0, |binding| binding.at.0);
            let at = at.checked_sub(fields.get("earlier")?).filter(|&at| at >= latest);
            require!(self.out.debug().is_present(), "a binding needs a subprogram");
            let value = tie.value.as_ref().and_then(|name| self.values.get(name));
            let at = at.ok_or("the binding comes before an earlier one")?;
            Ok(tie.binding(Value(at), value.unwrap_or(Value::NONE)))
        })?;
        self.out.debug().bindings.push(binding);
        Ok(())
    }

    fn inst(&mut self, op: Op, operation: &Operation) -> Result<()> {
        let source = self.source;
        let (inputs, outputs) = (types_of(&operation.operands)?, types_of(&operation.results)?);
        let args: Result<Vec<_>> =
            operation.operands.iter().map(|it| self.values.resolve(it)).collect();
        let (args, mut targets) = (args?, Vec::new());
        for successor in &operation.successors {
            let (from, target) = (self.out.current_block(), source.target(successor)?);
            for (index, argument) in (0..).zip(&successor.arguments) {
                self.out.incoming(from, target, index, self.values.resolve(argument)?);
            }
            targets.push(target);
        }
        Fields::of(operation, &source.scope, |fields| {
            let has_list = matches!(op.shape(), Shape::Call | Shape::Native | Shape::Return);
            let (arity, has_list) = (op.arity(), has_list || op == Op::Switch);
            let is_counted = args.len() == arity || (has_list && args.len() > arity);
            require!(is_counted, "the number of operands must be {arity}");
            require!(targets.is_empty() || op.is_terminator(), "only a terminator has successors");
            require!(op != Op::Invoked || targets.len() == 2, "this needs two successors");
            let ty = fields.given("type")?.unwrap_or_else(|| usual_type(op, &inputs, &outputs));
            let gives = match op {
                Op::Call => outputs.clone(),
                Op::LandingPad => vec![self.out.pointer(), Type::I32],
                Op::NativeEffect if outputs.len() > 1 && ty == Type::VOID => outputs.clone(),
                _ => Vec::from_iter(
                    Some(Inst::new(op, ty, [0; 3]).result_type()).filter(|&it| it != Type::VOID),
                ),
            };
            require!(gives == outputs, "the results must be {gives:?}");
            match op {
                Op::Call => {
                    let types = [&inputs[1..], &outputs];
                    let abi = Abi::take(types, fields)?.matching(types)?;
                    self.out.call(args[0], &args[1..], abi.signature());
                    return Ok(());
                }
                Op::Native | Op::NativeEffect => {
                    let index = self.native(op, &args, outputs.len(), fields)?;
                    self.out.native(op, ty, index, &args);
                }
                Op::Switch => {
                    require!(args.len() == targets.len(), "each case and the default need a block");
                    self.out.switch(ty, args[0], &args[1..], &targets);
                }
                Op::Return => {
                    require!(targets.is_empty(), "a return has no successors");
                    self.out.ret(&args);
                }
                _ => {
                    let mut words = [0; 3];
                    words.iter_mut().zip(&args).for_each(|(word, arg)| *word = arg.0);
                    if arity < words.len() {
                        words[arity] = self.immediate(op, &inputs, fields)?;
                    }
                    match op.is_terminator() {
                        true => self.out.terminate(op, ty, words, &targets),
                        false => _ = self.out.push(op, ty, words),
                    }
                }
            }
            for (index, &ty) in (0..).zip(&outputs).filter(|_| has_projections(op, operation)) {
                self.out.push(Op::Result, ty, [index, 0, 0]);
            }
            Ok(())
        })
    }

    /// The word after the operands.
    fn immediate(&self, op: Op, inputs: &[Type], fields: &mut Fields) -> Read<u32> {
        let below = |limit: usize, number: u32| {
            require!((number as usize) < limit, "{number} is out of range here");
            Ok(number)
        };
        Ok(match (op, op.shape()) {
            (Op::ICmp, _) => fields.immediate::<IntPredicate>()? as u32,
            (Op::FCmp, _) => match fields.immediate()? {
                FloatPredicate::False | FloatPredicate::True => {
                    return Err("this is a constant".into());
                }
                predicate => predicate as u32,
            },
            (Op::Fence, _) => fields.immediate::<Ordering>()? as u32,
            (Op::Alloca, _) => fields.get::<Align>("align")?.0.into(),
            (Op::TlsAddress, _) => fields.immediate::<Symbol>()?.0,
            (Op::LandingPad, _) => below(self.out.function().landings.len(), fields.immediate()?)?,
            (Op::Branch, _) => fields.get::<u16>("odds")?.into(),
            (Op::IsClass, _) => below(1 << 10, fields.last_immediate()?)?,
            (Op::Prefetch, _) => below(8, fields.last_immediate()?)?,
            (Op::FrameAddress | Op::ReturnAddress, _) => fields.last_immediate::<u16>()?.into(),
            (_, Shape::Convert) => inputs[0].raw(),
            (_, Shape::Load | Shape::Store | Shape::Update) => {
                let flags = MemFlags::aligned(fields.get::<Align>("align")?.0);
                flags.ordered(fields.get("ordering")?).volatile(fields.get("volatile")?).0
            }
            _ => 0,
        })
    }

    fn native(&self, op: Op, args: &[Value], results: usize, fields: &mut Fields) -> Read<u32> {
        let (name, variant) = (fields.immediate::<String>()?, fields.get::<u32>("variant")?);
        let found = self.description.natives_named(&name).nth(variant as usize);
        let (index, native) = found.ok_or_else(|| format!("the target has no native `{name}`"))?;
        let is_counted = args.len() == native.params.len() && results == native.results.len();
        require!(is_counted, "`{name}` has other numbers of operands and results");
        require!(op == Op::NativeEffect || !native.has_effect, "`{name}` has an effect");
        for (&arg, param) in args.iter().zip(native.params) {
            if let bisel_target::native::Parameter::Constant(_, low, high) = *param {
                let number = self.out.function().as_const(arg);
                let fits = number.is_some_and(|it| (low.into()..=high.into()).contains(&it));
                require!(fits, "`{name}` needs a constant from {low} to {high}");
            }
        }
        Ok(index)
    }
}
