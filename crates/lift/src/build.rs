//! Makes the machine function for one of the file's.
//!
//! The blocks are walked until their states settle. Then the function is built twice: with every
//! argument that it could have, and with those that it has turned out to use.

use bisel_emit::{Operand as Given, Reg};
use bisel_ir::{self as ir, AbiParam, CallInfo, Signature};
use bisel_machine::authored::{drop_unreachable, rebuild_ssa, settle, split_edges, tidy};
use bisel_machine::{
    Block, Constraint, Edge, Function, Op, Operand, Role, Value, check_structure, verify,
};
use rustc_hash::FxHashMap;

use crate::graph::{self, Exit, Graph};
use crate::signature::{Convention, List, through_last, types, widen};
use crate::state::State;
use crate::step::{Plain, TEMPORARY};
use crate::walk::{Findings, Walker};
use crate::{Program, Res};

/// By the line that starts a block.
type States = FxHashMap<usize, State>;

struct Builder<'a> {
    walker: Walker<'a>,
    graph: &'a Graph,
    blocks: FxHashMap<usize, Block>,
    /// The one block that jumps to the labels' addresses, and the variable that has the address.
    dispatch: Option<(Block, Value)>,
}

pub fn function(program: &Program, index: usize) -> Res<Function> {
    let convention = Convention::new(program);
    let mut results = convention.results_of(program, index);
    let (states, findings) =
        Builder::new(program, &convention, index, [&convention.params, &results])
            .settle_states()?;
    findings.widest.into_iter().for_each(|ty| widen(&mut results, findings.wide_results, ty));
    let trial = Builder::new(program, &convention, index, [&convention.params, &results])
        .build(&states, findings)?;

    let received = trial.operands(&trial.block(Function::ENTRY).insts[0]);
    let mut params: List = convention.params.clone();
    params
        .iter_mut()
        .zip(received)
        .filter(|it| trial.type_of(it.1.value).bits() > it.0.1.ty.bits())
        .for_each(|(param, def)| {
            param.1 = AbiParam::new(trial.type_of(def.value));
        });
    let is_used = |reg: Reg| {
        let mut uses = trial.insts().flat_map(|inst| trial.operands(inst)).filter(|it| it.is_use());
        uses.any(|it| it.value == Value(reg.0.into()))
    };
    Builder::new(program, &convention, index, [&through_last(&params, is_used), &results])
        .build(&states, findings)
}

impl<'a> Builder<'a> {
    /// The entry declares the registers, and jumps to the first line.
    fn new(
        program: &'a Program,
        convention: &'a Convention,
        index: usize,
        [params, results]: [&'a List; 2],
    ) -> Builder<'a> {
        let (backend, graph) = (program.backend, &program.graphs[index]);
        let mut out = Function::new(backend.isa, backend.platform);
        (out.features, out.is_kept) = (program.options.features, true);
        let signature = Signature {
            params: &types(params),
            results: &types(results),
            info: CallInfo::default(),
        };
        ir::Builder::new(
            &mut out.generic,
            program.symbols.functions[index].symbol,
            ir::Type::I64,
            signature,
        );
        let (entry, first) = (out.new_block(), graph.blocks[0].lines[0]);
        let is_reentered =
            graph.blocks.iter().any(|it| graph.successors(&it.exit).contains(&first));
        let number = |block: &graph::Block| {
            (
                block.lines[0],
                if block.lines[0] == first && !is_reentered { entry } else { out.new_block() },
            )
        };
        let blocks: FxHashMap<_, _> = graph.blocks.iter().map(number).collect();
        let mut builder = Builder {
            walker: Walker::new(program, convention, index, results, out),
            graph,
            blocks,
            dispatch: None,
        };

        let walker = &mut builder.walker;
        let declared = |reg: Reg| Operand::write(Value(reg.0.into()));
        walker.line = first;
        walker.push(Op::Receive, &params.iter().map(|it| declared(it.0)).collect::<Vec<_>>(), &[]);
        let others =
            (0..Reg::COUNT as u8).map(Reg).filter(|reg| params.iter().all(|it| it.0 != *reg));
        others.for_each(|reg| walker.push(Op::Undefined, &[declared(reg)], &[]));
        if is_reentered {
            walker.out.order.push(entry);
            builder.jump(builder.blocks[&first]);
        }
        builder
    }

    fn walk(&mut self, block: &graph::Block, state: &State) -> Res<()> {
        let (walker, mut outcome) = (&mut self.walker, Ok(()));
        (walker.block, walker.state) = (self.blocks[&block.lines[0]], state.clone());
        for &index in &block.lines {
            let line = &walker.program.listing.lines[index];
            walker.line = index;
            for step in line.steps.iter().flatten() {
                outcome = outcome
                    .and(walker.step(step, block.exit == Exit::Leave).map_err(|it| line.blame(it)));
            }
        }
        outcome
    }

    /// What a step objects to may be gone once more paths are known, so that is not looked at here.
    fn settle_states(mut self) -> Res<(States, Findings)> {
        let (graph, first) = (self.graph, self.graph.blocks[0].lines[0]);
        let positions: FxHashMap<_, _> =
            graph.blocks.iter().enumerate().map(|(at, it)| (it.lines[0], at)).collect();
        let mut states = States::from_iter([(first, State::at_entry(self.walker.entry_depth()))]);
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(block) = pending.pop_first().map(|position| &graph.blocks[position]) {
            let objection = self.walk(block, &states[&block.lines[0]]).err();
            for target in graph.successors(&block.exit) {
                let line = &self.walker.program.listing.lines[target];
                let has_changed = match states.get_mut(&target) {
                    Some(known) => known
                        .join(&self.walker.state)
                        .map_err(|it| objection.clone().unwrap_or_else(|| line.blame(it)))?,
                    None => states.insert(target, self.walker.state.clone()).is_none(),
                };
                pending.extend(has_changed.then(|| positions[&target]));
            }
        }
        Ok((states, self.walker.findings))
    }

    fn connect(&mut self, targets: &[Block]) {
        let edges =
            targets.iter().map(|&target| Edge { target, probability: 1.0 / targets.len() as f32 });
        self.walker.out.block_mut(self.walker.block).successors = edges.collect();
    }

    fn jump(&mut self, target: Block) {
        self.walker.push(Op::Jump, &[], &[]);
        self.connect(&[target]);
    }

    fn build(mut self, states: &States, findings: Findings) -> Res<Function> {
        self.walker.findings.widest = findings.widest;
        for block in &self.graph.blocks {
            self.walk(block, &states[&block.lines[0]])?;
            let (own, lines) = (self.walker.block, &self.walker.program.listing.lines);
            self.walker.out.order.push(own);
            if own != Function::ENTRY {
                self.walker.out.block_mut(own).align_log2 = lines[block.lines[0]].align_log2;
            }
            match block.exit {
                Exit::Jump(target) => self.jump(self.blocks[&target]),
                Exit::Branch(targets) => self.connect(&targets.map(|it| self.blocks[&it])),
                Exit::Indirect(reg) => self.jump_indirectly(reg)?,
                Exit::Unreachable => self.walker.push(Op::Unreachable, &[], &[]),
                Exit::Leave => {}
            }
        }
        self.add_dispatch();
        finish(self.walker)
    }

    fn jump_indirectly(&mut self, reg: Reg) -> Res<()> {
        let (walker, labels) = (&mut self.walker, &self.graph.labels);
        let (program, entry) = (walker.program, &walker.program.symbols.functions[walker.index]);
        let Some((shift, log2)) =
            program.listing.knowledge.index_shift.filter(|_| entry.labels.is_empty())
        else {
            let (used, def) = (walker.read(reg)?, walker.fresh());
            let (block, variable) =
                *self.dispatch.get_or_insert_with(|| (walker.out.new_block(), def));
            walker.variables[def.index()] = variable;
            walker.push(
                Op::Move,
                &[used, Operand { role: Role::Tied, ..Operand::write(def) }],
                &[],
            );
            self.jump(block);
            return Ok(());
        };
        let operands = vec![Given::Reg(TEMPORARY), Given::Reg(reg), Given::Int(log2.into())];
        walker.step(
            &crate::step::Step::Plain(Plain::named(walker.out.platform.forms, shift, operands)),
            false,
        )?;
        let mut entries = Vec::new();
        for (&label, successor) in labels.iter().zip(0..) {
            let [own, first] = [label, labels[0]].map(|it| program.listing.lines[it].place);
            let distance = own
                .1
                .checked_sub(first.1)
                .filter(|_| own.0 == first.0)
                .ok_or("a table leads to another section")?;
            entries.resize((distance >> log2) as usize + 1, successor);
        }
        walker.out.tables.push(entries);
        let (used, spent) = (
            walker.read(TEMPORARY)?,
            Operand { role: Role::Tied, ..Operand::write(walker.fresh()) },
        );
        walker.push(Op::Table(walker.out.tables.len() as u32 - 1), &[used, spent], &[]);
        self.connect(&labels.iter().map(|it| self.blocks[it]).collect::<Vec<_>>());
        Ok(())
    }

    /// Each label is on a block of its own, which has room for the moves of its edge.
    fn add_dispatch(&mut self) {
        let Some((dispatch, address)) = self.dispatch else { return };
        let (program, mut stubs) = (self.walker.program, Vec::new());
        self.walker.out.order.push(dispatch);
        for &(line, symbol) in &program.symbols.functions[self.walker.index].labels {
            let (out, target) = (&mut self.walker.out, self.blocks[&line]);
            let stub = out.new_block();
            out.block_mut(stub).address_taken = true;
            out.generic.labels.push((symbol, ir::Block(stub.0)));
            out.order.push(stub);
            stubs.push(stub);
            self.walker.block = stub;
            self.jump(target);
        }
        self.walker.block = dispatch;
        self.walker.push(Op::IndirectJump, &[Operand::read(address)], &[]);
        self.connect(&stubs);
    }
}

fn finish(walker: Walker) -> Res<Function> {
    let entry_depth = walker.entry_depth();
    let Walker { program, mut out, variables, rigid, findings, .. } = walker;
    let Findings { deepest, lowest_access, is_exposed, .. } = findings;
    let exposed =
        if is_exposed { deepest.min(entry_depth) - program.listing.knowledge.red_zone } else { 0 };
    out.frame.reserved = lowest_access
        .min(exposed)
        .unsigned_abs()
        .try_into()
        .map_err(|_| "the frame is too large")?;
    drop_unreachable(&mut out);
    split_edges(&mut out);
    rebuild_ssa(&mut out, &variables).map_err(|_| "an indirect jump leads to a join")?;
    if program.options.frees_registers {
        free_registers(&mut out, &rigid);
    }
    let checked = check_structure(&out).and_then(|()| settle(&mut out)).and_then(|()| verify(&out));
    checked.map_err(|flaw| match flaw.site.index {
        Some(_) => program.listing.lines[flaw.site.inst(&out).origin.index()]
            .blame(format!("this {}", flaw.problem)),
        None => flaw.message,
    })?;
    tidy(&mut out);
    Ok(out)
}

fn free_registers(function: &mut Function, rigid: &[ir::Value]) {
    let mut is_fixed = vec![false; function.values.len()];
    for inst in function.insts() {
        let call = inst.op.call().map(|index| &function.calls[index as usize]);
        let fixes_all = call.is_some()
            || matches!(inst.op, Op::Receive | Op::Return)
            || rigid.contains(&inst.origin);
        for operand in
            &function.operands(inst)[usize::from(call.is_some_and(|it| it.symbol.is_none()))..]
        {
            is_fixed[operand.value.index()] |=
                fixes_all || matches!(operand.constraint, Constraint::Fixed(_));
        }
    }
    let steady = function.platform.dialect.steady;
    for (value, is_fixed) in function.values.iter_mut().zip(is_fixed) {
        value.pin = value.pin.filter(|&reg| is_fixed || steady.contains(reg));
    }
}
