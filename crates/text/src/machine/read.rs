//! Turns operations into a machine function, which is then verified.
//!
//! A function that names no stage is taken to be written by hand: it is `Selected` and kept, a register in a
//! type pins its value, a branch's edges get the blocks that they need, and frequencies are estimated.

mod finish;
mod tables;

use bisel_ir as ir;
use bisel_machine::authored::require_features;
use bisel_machine::{
    Block, Bound, Constraint, Edge, Function, Inst, Op, Operand, Place, Role, Stage, Value,
};
use bisel_mlir::{self as mlir, Operation, Result, Span, Successor};
use bisel_target::Backend;

use super::immediates::Item;
use super::places::Places;
use super::shape::{Fit, Forms, Shown, usual_constraint, usual_roles};
use super::values::{Values, header};
use super::{Home, declared_width, effect, flags, operations};
use crate::constants::generic_op;
use crate::debug::{self, Tie};
use crate::field::{Align, Fields, Read, require};
use crate::function::{Source, number_in};
use crate::syntax::{FUNC, MACHINE};
pub use tables::read_features;

struct Reader<'a, 'f> {
    source: &'a Source<'a>,
    forms: &'a Forms,
    function: &'f mut Function,
    values: Values<'a>,
    places: Places,
    is_by_hand: bool,
    /// By block: how many edges lead there.
    arrivals: Vec<u32>,
    /// The blocks of the edges that branches take, which come last.
    detours: Vec<Block>,
    /// In the effect form, by value: the one that declares its register.
    variables: Option<Vec<Value>>,
    /// By value: whether it only stands for a register that nothing has written yet.
    is_unwritten: Vec<bool>,
    flags: flags::Named,
}

/// The function comes with the features that it is to have unless it names its own.
pub fn read(
    source: &mut Source,
    backend: &Backend,
    forms: &Forms,
    function: &mut Function,
) -> std::result::Result<Places, crate::Error> {
    let (span, stage) = (source.operation.span, source.peek("stage")?);
    function.clear();
    function.stage = stage.unwrap_or(Stage::Selected);
    function.is_kept = stage.is_none() || source.peek("kept")?.unwrap_or(false);
    read_features(source, function)?;
    let counts = [source.peek::<u32>("value_count")?, source.peek("block_count")?];
    let [value_count, block_count] = counts.map(|it| it.unwrap_or(0).min(source.number_limit()));
    source.scope.block_count = source.numbers.iter().map(|it| it + 1).fold(block_count, u32::max);
    (0..source.scope.block_count).for_each(|_| _ = function.new_block());

    let source = &*source;
    let ties = tables::read(source, function)?;
    let values = Values::find(source, function, value_count)?;
    let (is_by_hand, mut arrivals) = (stage.is_none(), vec![0; function.block_count()]);
    for successor in
        source.blocks.iter().flat_map(|it| &it.operations).flat_map(|it| &it.successors)
    {
        arrivals[source.target(successor)?.index()] += 1;
    }
    let (count, places) = (function.values.len(), Places { whole: span, ..Places::default() });
    let variables = source.operation.attributes.get(effect::MARK).map(|_| values.variables(count));
    let (detours, flags, is_unwritten) = (Vec::new(), flags::Named::default(), vec![false; count]);
    let mut reader = Reader {
        source,
        forms,
        function,
        values,
        places,
        is_by_hand,
        arrivals,
        detours,
        variables,
        is_unwritten,
        flags,
    };
    reader.bind(ties);
    for (block, &number) in source.blocks.iter().zip(&source.numbers) {
        reader.block(block, Block(number))?;
    }
    reader.finish(backend)
}

impl Reader<'_, '_> {
    fn bind(&mut self, ties: Vec<Tie>) {
        for tie in ties {
            let name = tie.value.as_deref().unwrap_or_default();
            // The value's def may be gone, and its name with it.
            let numbered = number_in(name, 'v', self.function.values.len() as u32).map(Value);
            let (bound, value) = match (
                self.values.constant_named(name),
                self.values.value_named(name).or(numbered),
            ) {
                (Some(constant), _) => (Bound::Constant, constant),
                (_, Some(value)) => (Bound::Value(value), ir::Value(0)),
                _ => (Bound::Lost, ir::Value::NONE),
            };
            self.function.bound.push(bound);
            self.function.generic.debug.bindings.push(tie.binding(ir::Value(0), value));
        }
    }

    fn block(&mut self, text: &mlir::Block, block: Block) -> Result<()> {
        self.function.order.push(block);
        self.places.blocks.insert(block, (text.label.to_string(), text.span));
        let blank = Operation { span: text.span, ..Operation::default() };
        let about = header(text).unwrap_or(&blank);
        let arguments = self.resolve(&text.arguments[..self.values.param_count(block.0)])?;
        let receives = block == Function::ENTRY && (!arguments.is_empty() || self.is_by_hand);
        Fields::of(about, &self.source.scope, |fields| {
            require!(about.operands.is_empty() && about.results.is_empty(), "this has no values");
            fields.allow(&["merged", "holds", "pins"]);
            if receives {
                let mut inst = self.assemble(Op::Receive, None, [&[], &arguments], fields)?;
                let span = Span { start: self.source.operation.span.start, end: text.span.start };
                self.locate(&mut inst, about, span);
                self.function.block_mut(block).insts.push(inst);
            } else {
                let param = |&(value, home)| self.operand(value, home, Role::Def, Constraint::Any);
                self.function.block_mut(block).params = arguments.iter().map(param).collect();
            }
            let data = self.function.block_mut(block);
            data.frequency = fields.given("frequency")?.unwrap_or(1.0);
            (data.align_log2, data.address_taken) =
                (fields.get::<Align>("align")?.0, fields.get("address_taken")?);
            require!(data.align_log2 <= 12, "a block cannot be aligned beyond a page");
            Ok(())
        })?;
        let operations = &text.operations[usize::from(header(text).is_some())..];
        for (index, operation) in operations.iter().enumerate() {
            let is_constant =
                generic_op(operation).is_some_and(|op| op.shape() == ir::Shape::Constant);
            if is_constant || (operation.name == debug::NODE && block == Function::ENTRY) {
                continue;
            } else if !operation.successors.is_empty() && index + 1 < operations.len() {
                return Err(operation.span.error("only a block's last operation has successors"));
            }
            let mut inst = self.inst(block, operation)?;
            self.locate(&mut inst, operation, operation.span);
            self.flags.add(operation, &inst);
            if operation.attributes.get(effect::MARK).is_none() || self.declares(&inst) {
                self.function.block_mut(block).insts.push(inst);
            }
        }
        Ok(())
    }

    /// Whether the declaration of a register is the first of it.
    fn declares(&mut self, inst: &Inst) -> bool {
        let (Some(variables), [def]) = (&self.variables, self.function.operands(inst)) else {
            return true;
        };
        let reg = def.place.reg().or(self.function.values[def.value.index()].pin);
        self.is_unwritten[def.value.index()] =
            reg.is_none_or(|it| !self.source.scope.dialect.steady.contains(it));
        variables[def.value.index()] == def.value
    }

    /// An origin numbers the instruction's place in the text, and its source location if there are any.
    fn locate(&mut self, inst: &mut Inst, operation: &Operation, span: Span) {
        let debug = &mut self.function.generic.debug;
        if debug.is_present() {
            debug
                .locations
                .push(debug::read_location(operation.location.as_deref()).unwrap_or_default());
        }
        inst.origin = ir::Value(self.places.insts.len() as u32);
        self.places.insts.push(span);
    }

    fn resolve(&self, values: &[mlir::Value]) -> Result<Vec<(Value, Home)>> {
        values.iter().map(|value| self.values.resolve(value)).collect()
    }

    fn operand(&self, value: Value, home: Home, role: Role, constraint: Constraint) -> Operand {
        let place =
            if self.function.stage >= Stage::Allocated { home.place() } else { Place::None };
        Operand::new(value, role, constraint).at(place)
    }

    fn inst(&mut self, block: Block, operation: &Operation) -> Result<Inst> {
        let (source, (dialect, name)) = (self.source, operation.dialect_and_name());
        let constant = match &operation.operands[..] {
            [constant] if (dialect, name) == (MACHINE, "constant") => {
                Some(self.values.constant(constant)?)
            }
            _ => None,
        };
        let mut uses =
            if constant.is_some() { Vec::new() } else { self.resolve(&operation.operands)? };
        let (defs, mut targets) = (self.resolve(&operation.results)?, Vec::new());
        for successor in &operation.successors {
            let target = source.target(successor)?.0;
            let passed = &successor.arguments[..self.values.param_count(target)];
            let needs_block = !passed.is_empty() || self.arrivals[target as usize] > 1;
            if self.is_by_hand && needs_block && (dialect != MACHINE || name == "table") {
                let stub = self.split_edge(successor, Block(target))?;
                let falls = targets.len() == 1 && dialect != MACHINE;
                (if falls { &mut self.function.order } else { &mut self.detours }).push(stub);
                targets.push(stub);
                continue;
            } else if !passed.is_empty() && (dialect, name) != (MACHINE, "jump") {
                return Err(successor
                    .span
                    .error("only `machine.jump` passes arguments to parameters"));
            }
            uses.extend(self.resolve(passed)?);
            targets.push(Block(target));
        }
        Fields::of(operation, &source.scope, |fields| {
            let even = || vec![1.0 / targets.len() as f32; targets.len()];
            let probabilities: Vec<f32> = fields.given("probabilities")?.unwrap_or_else(even);
            require!(probabilities.len() == targets.len(), "each successor needs a probability");
            let edges = targets
                .iter()
                .zip(probabilities)
                .map(|(&target, probability)| Edge { target, probability });
            self.function.block_mut(block).successors = edges.collect();

            fields.allow(&["holds", "pins"]);
            let own = source.scope.dialect.name;
            let (op, fit) = match constant {
                Some(constant) => (self.constant(constant)?, None),
                None if dialect == own => self.form(operation, &mut uses, &defs, fields)?,
                None if name == "return" && dialect.strip_suffix(FUNC) == Some(own) => {
                    (Op::Return, None)
                }
                None if dialect == MACHINE => {
                    let types = [&uses, &defs].map(|list| {
                        list.iter().map(|it| self.function.type_of(it.0)).collect::<Vec<_>>()
                    });
                    (operations::read(name, self.function, [&types[0], &types[1]], fields)?, None)
                }
                None => {
                    return Err(format!(
                        "`{:.40}` is no machine operation of {own}",
                        operation.name
                    ));
                }
            };
            self.assemble(op, fit, [&uses, &defs], fields)
        })
    }

    /// A block that only jumps to the target, with the edge's arguments.
    fn split_edge(&mut self, successor: &Successor, target: Block) -> Result<Block> {
        let arguments = self.resolve(&successor.arguments)?;
        let arguments: Vec<_> = arguments.iter().map(|it| Operand::read(it.0).anywhere()).collect();
        let (block, jump) =
            (self.function.new_block(), self.function.new_inst(Op::Jump, &arguments, &[]));
        self.function.block_mut(block).insts.push(jump);
        self.function.block_mut(block).successors.push(Edge { target, probability: 1.0 });
        self.places.blocks.insert(block, (successor.label.to_string(), successor.span));
        Ok(block)
    }

    fn constant(&self, constant: ir::Value) -> Read<Op> {
        use ir::Op::*;
        let op = self.function.generic.def(constant).op;
        require!(
            !matches!(op, SlotAddr | Asm | Intrinsic | Placeholder),
            "no register holds a `{}`",
            op.name()
        );
        Ok(Op::Constant(constant))
    }

    /// Also puts the uses into the form's order.
    fn form(
        &mut self,
        operation: &Operation,
        uses: &mut [(Value, Home)],
        defs: &[(Value, Home)],
        fields: &mut Fields,
    ) -> Read<(Op, Option<Fit>)> {
        let items: Read<Vec<Item>> =
            (0..fields.immediates.len()).map(|_| fields.immediate()).collect();
        let homes = [&*uses, defs].map(|list| list.iter().map(|it| it.1).collect::<Vec<_>>());
        let bits = |it: &mlir::Value| {
            declared_width(&it.ty, self.source.scope.dialect).map_or(0, |it| it.holds.bits())
        };
        let widths = [&operation.operands, &operation.results]
            .map(|it| it.iter().map(bits).collect::<Vec<_>>());
        let shown = Shown {
            uses: &homes[0],
            defs: &homes[1],
            items: &items?,
            has_successors: !operation.successors.is_empty(),
            keeps: fields.get("keeps")?,
            widths: [&widths[0], &widths[1]],
        };
        let (form, fit) =
            self.forms.resolve(operation.dialect_and_name().1, fields.given("form")?, shown)?;
        if self.is_by_hand {
            require_features(self.function, form.features);
        }
        let (end, own) = self.forms.moved_uses(form, &fit.immediates);
        uses[..end].rotate_left(own);
        Ok((Op::Form(form.index), Some(fit)))
    }

    /// A form comes with its `fit`.
    fn assemble(
        &mut self,
        op: Op,
        fit: Option<Fit>,
        [uses, defs]: [&[(Value, Home)]; 2],
        fields: &mut Fields,
    ) -> Read<Inst> {
        let Fit { roles, constraints, mut immediates, .. } = fit.unwrap_or_else(|| Fit {
            roles: usual_roles(op, uses.len(), defs.len()),
            ..Fit::default()
        });
        let roles: Vec<Role> = fields.given("roles")?.unwrap_or(roles);
        let constraints: Vec<Constraint> = fields.given("constraints")?.unwrap_or(constraints);
        let use_count = roles.iter().filter(|&&role| role == Role::Use).count();
        require!(
            [use_count, roles.len() - use_count] == [uses.len(), defs.len()],
            "the roles do not match the values"
        );
        require!(
            constraints.is_empty() || constraints.len() == roles.len(),
            "each value needs a constraint"
        );
        let (mut uses, mut defs, mut operands) = (uses.iter(), defs.iter(), Vec::new());
        for (index, role) in roles.into_iter().enumerate() {
            for &(value, home) in (if role == Role::Use { &mut uses } else { &mut defs }).take(1) {
                let usual = || usual_constraint(op, self.function.stage, home);
                operands.push(self.operand(
                    value,
                    home,
                    role,
                    constraints.get(index).copied().unwrap_or_else(usual),
                ));
            }
        }
        if !fields.immediates.is_empty() {
            let Item::Known(immediate) = fields.immediate()? else {
                return Err("this takes no name".into());
            };
            immediates.push(immediate);
        }
        let mut inst = self.function.new_inst(op, &operands, &immediates);
        inst.is_volatile = fields.get("volatile")?;
        inst.vector_align_log2 = fields.given::<Align>("vector_align")?.map(|it| it.0);
        inst.is_selected = fields.get("selected")?;
        Ok(inst)
    }
}
