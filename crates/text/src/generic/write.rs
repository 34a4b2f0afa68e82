//! Turns a generic function into operations.

use bisel_ir::debug::Binding;
use bisel_ir::{
    Block, FloatPredicate, Function, Inst, IntPredicate, Module, Op, Ordering, Shape, Type, Value,
};
use bisel_mlir::{self as mlir, Operation, Successor};
use bisel_target::Description;

use super::{BIND, FUNCTION, usual_type};
use crate::constants::Constants;
use crate::debug::{self, Sources, Tie};
use crate::field::{Align, Builder, Names, Record, write_type};
use crate::function::{self, Abi};
use crate::syntax::GENERIC;

struct Writer<'a> {
    function: &'a Function,
    description: &'a Description,
    names: &'a Names<'a>,
    sources: Sources<'a>,
    constants: Constants,
    /// Those that are still to be written.
    bindings: &'a [Binding],
}

pub fn write(
    function: &Function,
    module: &Module,
    description: &Description,
    names: &Names,
) -> Operation<'static> {
    let mut writer = Writer {
        function,
        description,
        names,
        sources: Sources(&function.debug.nodes, &module.nodes),
        constants: Constants::new(function, &wanted_constants(function), names),
        bindings: &function.debug.bindings,
    };
    let mut order: Vec<_> = (0..function.block_count() as u32).map(Block).collect();
    let exposed: Vec<_> =
        order.iter().copied().filter(|&it| function.block(it).address_taken).collect();
    order.sort_by_key(|&block| function.block(block).start);
    let mut blocks: Vec<_> = order.into_iter().map(|block| writer.block(block)).collect();
    let nodes = debug::write_nodes(&function.debug.nodes, module.nodes.end(), names);
    blocks[0].operations.splice(..0, nodes.chain(writer.constants.operations));

    let (mut out, signature) = (Builder::new(names), function.signature());
    let [params, results] = [signature.params, signature.results]
        .map(|list| list.iter().map(|param| param.ty).collect::<Vec<_>>());
    Abi::put(signature, [&params, &results], &mut out);
    out.put("slots", &function.slots().to_vec());
    out.put("address_taken", &exposed);
    let results = results.into_iter().map(write_type).collect();
    function::write(FUNCTION.into(), function, results, blocks, out)
}

/// Even an unused constant can decide whether the legalizer rewrites a function, but not a plain one.
fn wanted_constants(function: &Function) -> Vec<bool> {
    let is_plain = |it: &Inst| matches!(it.op, Op::Const | Op::Placeholder);
    let mut wanted: Vec<_> = function.constants().iter().map(|it| !is_plain(it)).collect();
    let edges = (0..function.block_count() as u32).flat_map(|it| function.edges(Block(it)));
    let insts = function.insts().iter();
    let used = (insts.flat_map(|inst| inst.args().chain(function.list_of(inst).iter().copied())))
        .chain(edges.flat_map(|&edge| function.edge_args(edge)).copied())
        .chain(function.debug.bindings.iter().map(|binding| binding.value));
    used.filter(|&it| it.is_constant() && it != Value::NONE)
        .for_each(|it| wanted[it.index()] = true);
    wanted
}

impl Writer<'_> {
    fn name(&self, value: Value) -> String {
        if value.is_constant() { self.constants.name(value) } else { format!("v{}", value.0) }
    }

    fn value(&self, value: Value) -> mlir::Value<'static> {
        mlir::Value::new(self.name(value), write_type(self.function.type_of(value)))
    }

    fn location(&self, value: Value) -> Option<Box<mlir::Location<'static>>> {
        self.sources.write(self.function.debug.location(value))
    }

    fn block(&mut self, block: Block) -> mlir::Block<'static> {
        let data = self.function.block(block);
        let argument = |it| mlir::Value { location: self.location(it), ..self.value(it) };
        let mut out = mlir::Block {
            label: block.to_string().into(),
            arguments: data.param_values().map(argument).collect(),
            ..mlir::Block::default()
        };
        for value in data.values() {
            if !matches!(self.function.def(value).op, Op::Param | Op::Result) {
                self.bind_before(value, &mut out.operations);
                out.operations.push(self.inst(block, value));
            }
        }
        out
    }

    /// One that takes effect at a parameter or a `result` says how much `earlier` that is.
    fn bind_before(&mut self, value: Value, operations: &mut Vec<Operation<'static>>) {
        while let Some((binding, rest)) = self.bindings.split_first().filter(|it| it.0.at <= value)
        {
            let has_name =
                |&it: &Value| it != Value::NONE && self.function.type_of(it) != Type::VOID;
            let name = Some(binding.value).filter(has_name).map(|it| self.name(it));
            let mut out = Builder::new(self.names);
            Tie::new(binding, name).put(&mut out);
            out.put("earlier", &(value.0 - binding.at.0));
            operations.push(out.operation(BIND));
            self.bindings = rest;
        }
    }

    fn inst(&self, block: Block, value: Value) -> Operation<'static> {
        let (function, inst) = (self.function, self.function.def(value));
        let operands: Vec<_> = inst.args().chain(function.list_of(inst).iter().copied()).collect();
        let following = (value.0 + 1..function.block(block).end).map(Value);
        let results: Vec<_> = ((inst.result_type() != Type::VOID).then_some(value).into_iter())
            .chain(following.take_while(|&it| function.def(it).op == Op::Result))
            .collect();
        let [inputs, outputs] = [&operands, &results]
            .map(|values| values.iter().map(|&it| function.type_of(it)).collect::<Vec<_>>());

        let mut out = Builder::new(self.names);
        out.put_unless("type", &inst.ty(), &usual_type(inst.op, &inputs, &outputs));
        match inst.op {
            Op::Call => Abi::put(function.call_signature(inst), [&inputs[1..], &outputs], &mut out),
            _ => self.immediates(inst, &mut out),
        }
        let edges = if inst.op.is_terminator() { function.edges(block) } else { &[] };
        let successors = edges.iter().map(|&edge| Successor {
            label: edge.target.to_string().into(),
            arguments: function.edge_args(edge).iter().map(|&it| self.value(it)).collect(),
            ..Successor::default()
        });
        Operation {
            results: results.into_iter().map(|it| self.value(it)).collect(),
            operands: operands.into_iter().map(|it| self.value(it)).collect(),
            successors: successors.collect(),
            location: self.location(value),
            ..out.operation(format!("{GENERIC}.{}", inst.op.name()))
        }
    }

    fn immediates(&self, inst: &Inst, out: &mut Builder) {
        match (inst.op, inst.op.shape()) {
            (Op::ICmp, _) => out.immediate(&IntPredicate::ALL[inst.immediate() as usize]),
            (Op::FCmp, _) => out.immediate(&FloatPredicate::ALL[inst.immediate() as usize]),
            (Op::Fence, _) => out.immediate(&Ordering::ALL[inst.immediate() as usize]),
            (Op::Alloca, _) => out.put("align", &Align(inst.immediate() as u8)),
            (Op::TlsAddress, _) => out.immediate(&inst.symbol()),
            (Op::LandingPad, _) => out.immediate(&inst.immediate()),
            (Op::Branch, _) => out.put("odds", &inst.probability()),
            (_, Shape::Native) => {
                let name = self.description.natives[inst.words[2] as usize].name;
                let earlier =
                    self.description.natives_named(name).filter(|it| it.0 < inst.words[2]);
                out.immediate(&name.to_string());
                out.put("variant", &(earlier.count() as u32));
            }
            (_, Shape::Load | Shape::Store | Shape::Update) => {
                let flags = inst.mem_flags();
                out.put("align", &Align(flags.align_log2()));
                out.put("ordering", &flags.ordering());
                out.put("volatile", &flags.is_volatile());
            }
            (_, Shape::Nullary | Shape::Effect | Shape::Classify) if inst.immediate() != 0 => {
                out.immediate(&inst.immediate());
            }
            _ => {}
        }
    }
}
