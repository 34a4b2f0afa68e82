//! Turns a machine function into operations.

use bisel_ir::debug::Binding;
use bisel_ir::{self as ir, Module, Type};
use bisel_machine::{Block, Bound, Function, Inst, Op, Operand, Place, Role};
use bisel_mlir::{self as mlir, Operation, Successor};
use bisel_target::Description;

use super::immediates::Item;
use super::names::{Naming, Version};
use super::shape::{Fit, Forms, Shown, usual_constraint, usual_roles};
use super::{BLOCK, Home, operations, write_features};
use crate::constants::Constants;
use crate::debug::{self, Sources, Tie};
use crate::field::{Align, Builder, Hex, Names, write_type};
use crate::function::{self, Abi};
use crate::syntax::{FUNC, MACHINE};

struct Writer<'a> {
    function: &'a Function,
    forms: &'a Forms,
    names: &'a Names<'a>,
    sources: Sources<'a>,
    naming: Naming,
    constants: Constants,
}

pub fn write(
    function: &Function,
    module: &Module,
    description: &Description,
    forms: &Forms,
    names: &Names,
) -> Operation<'static> {
    let (generic, naming) = (&function.generic, Naming::new(function));
    let constants = Constants::new(generic, &wanted_constants(function), names);
    let sources = Sources(&generic.debug.nodes, &module.nodes);
    let writer = Writer { function, forms, names, sources, naming, constants };
    let mut blocks: Vec<_> = function.order.iter().map(|&block| writer.block(block)).collect();

    let mut out = Builder::new(names);
    out.put("stage", &function.stage);
    out.put("features", &Some(write_features(function.features, description)));
    let (results, arguments) =
        (writer.result_homes(), writer.arguments().map_or(&[][..], |it| function.operands(it)));
    let params: Vec<_> = arguments.iter().map(|it| function.type_of(it.value)).collect();
    let usual_results: Vec<_> = results.iter().map(|home| home.usual_type(function)).collect();
    Abi::put(generic.signature(), [&params, &usual_results], &mut out);
    writer.tables(&mut out);

    if let Some(entry) = blocks.first_mut() {
        let at = entry.operations.iter().take_while(|it| it.name == BLOCK).count();
        let nodes = debug::write_nodes(&generic.debug.nodes, module.nodes.end(), names);
        entry.operations.splice(at..at, nodes.chain(writer.constants.operations));
    }
    let results = results.into_iter().map(|home| home.write(names.dialect)).collect();
    function::write(format!("{}{FUNC}.func", names.dialect.name), generic, results, blocks, out)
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

    fn value(&self, version: Version) -> mlir::Value<'static> {
        let (value, place) = self.naming.variable(version);
        let ty = Home::of(self.function, value, place).write(self.names.dialect);
        mlir::Value::new(self.naming.name(version), ty)
    }

    /// The `Receive` that is written as the function's arguments.
    fn arguments(&self) -> Option<&Inst> {
        let first = self.function.block(*self.function.order.first()?).insts.first()?;
        (first.op == Op::Receive && !self.function.operands(first).is_empty()).then_some(first)
    }

    fn result_homes(&self) -> Vec<Home> {
        let returned = self.function.insts().find(|inst| inst.op == Op::Return);
        returned.iter().flat_map(|it| self.function.operands(it)).map(|it| self.home(it)).collect()
    }

    fn tables(&self, out: &mut Builder) {
        let function = self.function;
        out.put("frame", &function.frame.kind);
        out.put("saved", &function.frame.saved.iter().collect::<Vec<_>>());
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
        out.put_unless("frequency", &data.frequency, &1.0);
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
        let usual = |def: &Operand| natural.unwrap_or_else(|| self.home(def).usual_type(function));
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

    fn inst(&self, inst: &Inst, versions: &[Version]) -> Operation<'static> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let (mut uses, defs): (Vec<_>, Vec<_>) =
            operands.iter().zip(versions).partition(|it| it.0.is_use());
        let (mut out, dialect) = (Builder::new(self.names), self.names.dialect.name);
        let (name, usual) = match function.form(inst) {
            Some(form) => {
                let (end, own) = self.forms.moved_uses(form, function.immediates(inst));
                uses.get_mut(..end).into_iter().for_each(|moved| moved.rotate_right(own));
                let [uses, defs] = [&uses, &defs]
                    .map(|list| list.iter().map(|it| self.home(it.0)).collect::<Vec<_>>());
                let items = self.forms.items(form, function.immediates(inst));
                items.iter().for_each(|item| out.immediate(item));
                let shown = Shown {
                    uses: &uses,
                    defs: &defs,
                    items: &items,
                    has_successors: function.is_conditional(inst),
                };
                let mut earlier =
                    self.forms.named(form.name).iter().take_while(|it| it.index != form.index);
                let count = earlier.clone().count() as u32;
                out.put(
                    "form",
                    &earlier.any(|it| self.forms.fit(it, shown).is_some()).then_some(count),
                );
                (
                    format!("{dialect}.{}", form.name),
                    self.forms.fit(form, shown).unwrap_or_default(),
                )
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
                (name, Fit { roles, constraints: constraints.collect(), immediates: Vec::new() })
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
