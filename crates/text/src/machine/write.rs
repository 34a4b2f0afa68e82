//! Turns a machine function into operations. One that is kept, and only selected, is written as its
//! author would: without a stage, and without what reading works out again.

use bisel_emit::{Form, OperandRole, Wide};
use bisel_ir::debug::Binding;
use bisel_ir::{self as ir, Module, Type};
use bisel_machine::{
    Block, Bound, Constraint, Function, Inst, Naming, Op, Operand, Place, Role, Stage, Version,
};
use bisel_mlir::{self as mlir, Operation, Successor};
use bisel_target::Location;

use super::immediates::Item;
use super::shape::{Fit, Forms, Shown, usual_constraint, usual_roles};
use super::{BLOCK, Home, by_hand, edges, effect, operations, write_features};
use crate::constants::Constants;
use crate::debug::{self, Sources, Tie};
use crate::field::{Align, Builder, Hex, Names, write_type};
use crate::function::{self, Abi};
use crate::syntax::{FUNC, MACHINE};

/// The two ways to write a machine function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// Operations have results, whose types name the registers.
    #[default]
    Ssa,
    /// Operations write to registers that they take as operands.
    Effect,
}

struct Writer<'a> {
    function: &'a Function,
    forms: &'a Forms,
    names: &'a Names<'a>,
    sources: Sources<'a>,
    naming: Naming,
    constants: Constants,
    is_by_hand: bool,
    /// Whether types say which values are wide. In the effect form a register has just one.
    spells_widths: bool,
}

pub fn write(
    function: &Function,
    module: &Module,
    forms: &Forms,
    names: &Names,
    (encoding, is_generic): (Encoding, bool),
) -> Operation<'static> {
    let (generic, naming) = (&function.generic, Naming::new(function, &|value| value));
    let constants = Constants::new(generic, &wanted_constants(function), names);
    let sources = Sources(&generic.debug.nodes, &module.nodes);
    let is_by_hand = function.is_kept && function.stage == Stage::Selected;
    let spells_widths = function.is_kept && encoding == Encoding::Ssa;
    let writer =
        Writer { function, forms, names, sources, naming, constants, is_by_hand, spells_widths };
    let mut blocks: Vec<_> = function.order.iter().map(|&block| writer.block(block)).collect();

    let mut out = Builder::new(names);
    if !is_by_hand {
        out.put("stage", &function.stage);
        out.put("kept", &function.is_kept);
    }
    let has_wide = || {
        function
            .values
            .iter()
            .any(|it| names.dialect.wide.iter().any(|wide| wide.holds.bits() == it.ty.bits()))
    };
    if !is_by_hand || (!spells_widths && has_wide()) {
        out.put("features", &Some(write_features(function.features, function.isa.description)));
    }
    let (results, arguments) =
        (writer.result_homes(), writer.arguments().map_or(&[][..], |it| function.operands(it)));
    let params: Vec<_> = arguments.iter().map(|it| function.type_of(it.value)).collect();
    let usual_results: Vec<_> =
        results.iter().map(|&(home, ty)| writer.usual_type(home, ty)).collect();
    Abi::put(generic.signature(), [&params, &usual_results], &mut out);
    writer.tables(&mut out);
    let results = results.into_iter().map(|(home, ty)| writer.type_for(home, ty)).collect();

    if let Some(entry) = blocks.first_mut() {
        let at = entry.operations.iter().take_while(|it| it.name == BLOCK).count();
        let nodes = debug::write_nodes(&generic.debug.nodes, module.nodes.end(), names);
        entry.operations.splice(at..at, nodes.chain(writer.constants.operations));
    }
    let name = format!("{}{FUNC}.func", names.dialect.name);
    let mut operation = function::write(name, generic, results, blocks, out);
    if encoding == Encoding::Effect {
        effect::write(&mut operation, function.stage >= Stage::Allocated, is_generic);
    }
    if is_by_hand {
        edges::fold(&mut operation);
    }
    operation
}

fn wanted_constants(function: &Function) -> Vec<bool> {
    let mut wanted = vec![false; function.generic.constants().len()];
    let loaded = function
        .insts()
        .filter_map(|it| if let Op::Constant(it) = it.op { Some(it) } else { None });
    let bindings = function.generic.debug.bindings.iter().zip(&function.bound);
    let bound = bindings.filter(|it| *it.1 == Bound::Constant).map(|it| it.0.value);
    loaded.chain(bound).for_each(|constant| wanted[constant.index()] = true);
    wanted
}

impl Writer<'_> {
    fn home(&self, operand: &Operand) -> Home {
        Home::of(self.function, operand.value, operand.place)
    }

    fn width(&self, home: Home, holds: Type) -> Option<&'static Wide> {
        let wide = self.names.dialect.wide.iter().find(|wide| wide.holds.bits() == holds.bits());
        wide.filter(|_| self.spells_widths && home.class().is_some())
    }

    fn type_for(&self, home: Home, holds: Type) -> mlir::Type<'static> {
        home.write(self.names.dialect, self.width(home, holds))
    }

    /// What a reader takes that type to hold.
    fn usual_type(&self, home: Home, holds: Type) -> Type {
        self.width(home, holds).map_or_else(|| home.usual_type(self.function), |wide| wide.holds)
    }

    fn value(&self, version: Version) -> mlir::Value<'static> {
        let (value, place) = self.naming.variable(version);
        let ty = self.type_for(Home::of(self.function, value, place), self.function.type_of(value));
        mlir::Value::new(self.naming.name(version), ty)
    }

    /// The `Receive` that is written as the function's arguments.
    fn arguments(&self) -> Option<&Inst> {
        let first = self.function.block(*self.function.order.first()?).insts.first()?;
        let is_implied = self.is_by_hand || !self.function.operands(first).is_empty();
        (first.op == Op::Receive && is_implied).then_some(first)
    }

    /// Each with what it holds.
    fn result_homes(&self) -> Vec<(Home, Type)> {
        let (function, signature) = (self.function, self.function.generic.signature());
        let returned = function.insts().find(|inst| inst.op == Op::Return);
        let homes = returned.iter().flat_map(|it| function.operands(it)).map(|it| self.home(it));
        let types = signature.results.iter().map(|it| it.ty).chain([Type::I64]);
        if !self.is_by_hand {
            return homes.zip(types).collect();
        }
        // There, the type says where the convention has the result.
        let fixed = |(home, location)| match home {
            Home::Reg(reg) if location != Location::Reg(reg) => Home::Class(reg.class()),
            home => home,
        };
        homes.zip(by_hand::assign(function, signature).results).map(fixed).zip(types).collect()
    }

    fn tables(&self, out: &mut Builder) {
        let function = self.function;
        out.put("frame", &function.frame.kind);
        out.put("saved", &function.frame.saved.iter().collect::<Vec<_>>());
        out.put("reserved", &function.frame.reserved);
        out.put("slots", &function.slots);
        out.put("tables", &function.tables);
        out.put("pool", &function.pool.iter().map(|it| Hex(it.to_vec())).collect::<Vec<_>>());
        let tie = |(binding, bound): (&Binding, &Bound)| {
            let name = match bound {
                Bound::Lost => None,
                Bound::Value(value) => Some(format!("v{}", value.0)),
                Bound::Constant => Some(self.constants.name(binding.value)),
            };
            Tie::new(binding, name)
        };
        let bindings = function.generic.debug.bindings.iter().zip(&function.bound);
        out.put("bindings", &bindings.map(tie).collect::<Vec<_>>());

        let mut is_placed = vec![false; function.block_count()];
        function.order.iter().for_each(|block| is_placed[block.index()] = true);
        let is_lost =
            |&it: &u32| !is_placed[it as usize] && function.block(Block(it)).address_taken;
        let lost = (0..function.block_count() as u32).filter(is_lost).map(ir::Block);
        out.put("unreachable_addresses", &lost.collect::<Vec<_>>());

        if self.is_by_hand {
            return;
        }
        let params = function.order.iter().flat_map(|&block| &function.block(block).params);
        let operands = params.chain(function.insts().flat_map(|inst| function.operands(inst)));
        let values = operands.filter(|it| !it.is_use()).map(|it| it.value.0 + 1).max().unwrap_or(0);
        let blocks = function.order.iter().map(|block| block.0 + 1).max().unwrap_or(0);
        out.put_unless("value_count", &(function.values.len() as u32), &values);
        out.put_unless("block_count", &(function.block_count() as u32), &blocks);
    }

    fn block(&self, block: Block) -> mlir::Block<'static> {
        let (data, merges) = (self.function.block(block), self.naming.merges(block));
        let (params, mut versions) = self.naming.versions(block).split_at(data.params.len());
        let mut arguments: Vec<_> = params.iter().chain(merges).map(|&it| self.value(it)).collect();
        let mut out = Builder::new(self.names);
        if !self.is_by_hand {
            out.put_unless("frequency", &data.frequency, &1.0);
        }
        out.put("align", &Align(data.align_log2));
        out.put("address_taken", &data.address_taken);
        out.put("merged", &(merges.len() as u32));
        self.describe_defs(data.params.iter(), None, &mut out);
        let mut header = out.operation(BLOCK);

        let mut operations = Vec::new();
        for (index, inst) in data.insts.iter().enumerate() {
            let own;
            (own, versions) = versions.split_at(self.function.operands(inst).len());
            let mut operation = self.inst(inst, own);
            if index + 1 == data.insts.len() {
                self.add_successors(block, inst, &mut operation);
            }
            if self.arguments().is_some_and(|receive| std::ptr::eq(receive, inst)) {
                (arguments, header.location) = (operation.results, operation.location);
                header.attributes.0.extend(operation.attributes.0);
            } else {
                operations.push(operation);
            }
        }
        if !header.attributes.is_empty() || header.location.is_some() {
            operations.insert(0, header);
        }
        mlir::Block {
            label: format!("b{}", block.0).into(),
            arguments,
            operations,
            ..Default::default()
        }
    }

    fn add_successors(&self, block: Block, inst: &Inst, operation: &mut Operation<'static>) {
        let (edges, mut out) = (&self.function.block(block).successors, Builder::new(self.names));
        let probabilities: Vec<_> = edges.iter().map(|edge| edge.probability).collect();
        out.put_unless(
            "probabilities",
            &probabilities,
            &vec![1.0 / edges.len() as f32; edges.len()],
        );
        operation.attributes.0.extend(out.attributes.0);
        for edge in edges {
            let mut arguments = Vec::new();
            if inst.op == Op::Jump {
                arguments.append(&mut operation.operands);
            }
            let merges = self.naming.merges(edge.target).iter();
            arguments.extend(merges.map(|&merge| self.value(self.naming.passed(block, merge))));
            let label = format!("b{}", edge.target.0).into();
            operation.successors.push(Successor { label, arguments, ..Successor::default() });
        }
    }

    /// Says what the types of the defs do not.
    fn describe_defs<'o>(
        &self,
        defs: impl Iterator<Item = &'o Operand> + Clone,
        natural: Option<Type>,
        out: &mut Builder,
    ) {
        let function = self.function;
        let usual = |def: &Operand| {
            natural.unwrap_or_else(|| self.usual_type(self.home(def), function.type_of(def.value)))
        };
        let types: Vec<_> = defs.clone().map(|def| function.type_of(def.value)).collect();
        match types[..] {
            _ if defs.clone().map(usual).eq(types.iter().copied()) => {}
            [only] => out.put("holds", &only),
            _ => out.put("holds", &types),
        }
        let pin = |def: &Operand| {
            function.values[def.value.index()].pin.filter(|_| def.place != Place::None)
        };
        let pins: Vec<_> = defs.map(pin).collect();
        out.put_unless("pins", &pins, &vec![None; pins.len()]);
    }

    /// Gives its name. The uses and the defs are in the order of the text.
    fn form(
        &self,
        form: &Form,
        inst: &Inst,
        values: [Vec<&Operand>; 2],
        out: &mut Builder,
    ) -> (String, Fit) {
        let (function, immediates) = (self.function, self.function.immediates(inst));
        let homes =
            values.each_ref().map(|list| list.iter().map(|it| self.home(it)).collect::<Vec<_>>());
        let bits = |it: &&Operand| {
            self.width(self.home(it), function.type_of(it.value)).map_or(0, |it| it.holds.bits())
        };
        let widths = values.each_ref().map(|list| list.iter().map(bits).collect::<Vec<_>>());
        let ties = values[1].iter().filter(|it| it.role == Role::Tied).count();
        let shown = Shown {
            uses: &homes[0],
            defs: &homes[1],
            items: &self.forms.items(form, immediates),
            has_successors: function.is_conditional(inst),
            keeps: ties > form.operands.iter().filter(|it| it.role == OperandRole::InOut).count(),
            widths: [&widths[0], &widths[1]],
        };
        let mut earlier =
            self.forms.named(form.name).iter().take_while(|it| it.index != form.index);
        let count = earlier.clone().count() as u32;
        let index = earlier.any(|it| self.forms.fit(it, &[], shown).is_some()).then_some(count);
        let is_obscure = function.is_kept
            && !crate::xdsl::has_instruction(self.names.dialect.name, form.name)
            && (index.is_some() || form.is_for_assembly() || form.features != Default::default());
        let (name, items) = is_obscure
            .then(|| self.forms.as_mnemonic(form, immediates, shown))
            .flatten()
            .unwrap_or_else(|| {
                out.put("form", &index);
                (form.name.into(), shown.items.to_vec())
            });
        items.iter().for_each(|item| out.immediate(item));
        out.put("keeps", &shown.keeps);
        let mut fit = self.forms.fit(form, &[], shown).unwrap_or_default();
        if self.is_by_hand {
            fit.constraints = self.settled(inst, fit.constraints);
        }
        (name, fit)
    }

    /// Reading fixes a tie in the register to which its use is pinned.
    fn settled(&self, inst: &Inst, mut constraints: Vec<Constraint>) -> Vec<Constraint> {
        for (at, pair) in self.function.operands(inst).windows(2).enumerate() {
            let pin = self.function.values[pair[0].value.index()].pin;
            if let Some(pin) = pin.filter(|_| {
                pair[1].role == Role::Tied && constraints.get(at) == Some(&Constraint::Reg)
            }) {
                constraints[at..at + 2].fill(Constraint::Fixed(pin));
            }
        }
        constraints
    }

    fn inst(&self, inst: &Inst, versions: &[Version]) -> Operation<'static> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let (mut uses, defs): (Vec<_>, Vec<_>) =
            operands.iter().zip(versions).partition(|it| it.0.is_use());
        let (mut out, dialect) = (Builder::new(self.names), self.names.dialect.name);
        let (name, usual) = match function.form(inst) {
            Some(form) => {
                let (end, own) = self.forms.moved_uses(form, function.immediates(inst));
                uses.get_mut(..end).into_iter().for_each(|moved| moved.rotate_right(own));
                let values = [&uses, &defs].map(|list| list.iter().map(|it| it.0).collect());
                let (name, fit) = self.form(form, inst, values, &mut out);
                (format!("{dialect}.{name}"), fit)
            }
            None => {
                let types = [&uses, &defs].map(|list| {
                    list.iter().map(|it| function.type_of(it.0.value)).collect::<Vec<_>>()
                });
                let name = operations::write(inst.op, function, [&types[0], &types[1]], &mut out);
                function.immediates(inst).iter().for_each(|&it| out.immediate(&Item::Known(it)));
                let constraints = operands
                    .iter()
                    .map(|it| usual_constraint(inst.op, function.stage, self.home(it)));
                let roles = usual_roles(inst.op, uses.len(), defs.len());
                let name = if inst.op == Op::Return {
                    format!("{dialect}{FUNC}.{name}")
                } else {
                    format!("{MACHINE}.{name}")
                };
                (name, Fit { roles, constraints: constraints.collect(), ..Fit::default() })
            }
        };
        self.describe_defs(
            defs.iter().map(|it| it.0),
            operations::natural_type(inst.op, function),
            &mut out,
        );
        out.put_unless(
            "roles",
            &operands.iter().map(|it| it.role).collect::<Vec<Role>>(),
            &usual.roles,
        );
        out.put_unless(
            "constraints",
            &operands.iter().map(|it| it.constraint).collect(),
            &usual.constraints,
        );
        out.put("volatile", &inst.is_volatile);
        out.put("selected", &inst.is_selected);
        out.put("vector_align", &inst.vector_align_log2.map(Align));

        let [mut operands, results] =
            [uses, defs].map(|list| list.iter().map(|it| self.value(*it.1)).collect::<Vec<_>>());
        if let Op::Constant(constant) = inst.op {
            operands.push(mlir::Value::new(
                self.constants.name(constant),
                write_type(function.generic.type_of(constant)),
            ));
        }
        let origin = Some(inst.origin).filter(|&origin| origin != ir::Value::NONE);
        let location =
            self.sources.write(origin.and_then(|it| function.generic.debug.location(it)));
        Operation { operands, results, location, ..out.operation(name) }
    }
}
