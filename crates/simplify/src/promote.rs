//! Turns stack slots into values.
//!
//! A slot qualifies if its address is only ever that of plain loads and stores, and those divide it
//! into fields that do not overlap. A field's stores then go, and each load takes the value of the
//! store or the block parameter that reaches it. The work is bounded: what is left stays in memory.

mod sites;
mod split;

use bisel_ir::debug::{self, Binding, Id, Relation};
use bisel_ir::{Block, Op, Slot, Value};
use sites::Sites;

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, reset};

const STEPS_PER_VALUE: usize = 64;
/// In place of a slot's count of escapes.
const PROMOTED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    slot: u32,
    offset: u32,
    /// Those of one block are adjacent, and in their order.
    rank: u32,
    inst: Value,
}

#[derive(Default)]
pub struct Buffers {
    /// By slot: the uses of its address that are no access.
    escapes: Vec<u32>,
    accesses: Vec<Access>,
    /// The variables that live in slots, ordered by slot.
    declared: Vec<(u32, Binding)>,
    field: Field,
    splitting: split::Buffers,
}

#[derive(Default)]
struct Field {
    /// The loads that no store of their block precedes, and the last store of each block.
    reads: Vec<Value>,
    writes: Vec<(Block, Value)>,
    variables: Vec<Binding>,
    sites: Sites,
}

/// Gives whether any slot has gone.
pub fn run(graph: &mut Graph, flow: &mut Flow, buffers: &mut Buffers, env: &Environment) -> bool {
    if graph.function.slots().is_empty() || graph.returns_twice {
        return false;
    }
    flow.find_edges(graph);
    graph.sweep();
    split::run(graph, flow, &mut buffers.splitting);
    find_accesses(graph, flow, buffers);
    let Buffers { accesses, declared, field, .. } = buffers;
    let same_slot = |a: &Access, b: &Access| a.slot == b.slot;
    if !accesses.chunk_by(same_slot).any(|slot| has_distinct_fields(graph, slot)) {
        return false;
    }
    flow.find_dominators(graph);
    if !field.sites.prepare(graph, flow, STEPS_PER_VALUE * graph.instruction_count()) {
        return false;
    }
    let mut count = 0;
    find_variables(graph, declared, env);
    for slot in accesses.chunk_by(same_slot) {
        if !has_distinct_fields(graph, slot) || field.sites.is_exhausted() {
            continue;
        }
        let number = slot[0].slot;
        let start = declared.partition_point(|it| it.0 < number);
        let variables = &declared[start..declared.partition_point(|it| it.0 <= number)];
        for accesses in slot.chunk_by(|a, b| a.offset == b.offset) {
            if !field.sites.is_exhausted() {
                field.describe(graph, variables, accesses[0]);
                field.promote(graph, flow, accesses);
            }
        }
        buffers.escapes[number as usize] = PROMOTED;
        count += 1;
    }
    graph.drop_declarations(|slot| buffers.escapes[slot as usize] == PROMOTED);
    graph.sweep();
    env.note(format_args!("clean-up: {count} slots become values"));
    true
}

fn find_accesses(graph: &Graph, flow: &Flow, Buffers { escapes, accesses, .. }: &mut Buffers) {
    reset(escapes, graph.function.slots().len(), 0);
    for address in graph.constants().filter(|&it| graph.op(it) == Op::SlotAddr) {
        escapes[graph.raw(address).words[0] as usize] += graph.uses(address);
    }
    accesses.clear();
    for inst in flow.order.iter().flat_map(|&block| graph.values(block)) {
        let access = graph.raw(inst);
        if matches!(access.op, Op::Load | Op::Store)
            && let address = graph.raw(graph.address(inst))
            && address.op == Op::SlotAddr
            && !access.mem_flags().is_volatile()
            && let Ok(offset) = u32::try_from(address.bits())
        {
            escapes[address.words[0] as usize] -= 1;
            let (slot, rank) = (address.words[0], accesses.len() as u32);
            accesses.push(Access { slot, offset, rank, inst });
        }
    }
    accesses.retain(|access| escapes[access.slot as usize] == 0);
    accesses.sort_unstable();
}

fn has_distinct_fields(graph: &Graph, accesses: &[Access]) -> bool {
    let ty = |access: &Access| graph.raw(access.inst).ty();
    let end = |access: &Access| u64::from(access.offset) + u64::from(ty(access).bytes());
    let fits = |pair: &[Access]| match pair[0].offset == pair[1].offset {
        true => ty(&pair[0]).bits() == ty(&pair[1]).bits(),
        false => end(&pair[0]) <= pair[1].offset.into(),
    };
    let size = graph.function.slot(Slot(accesses[0].slot)).size;
    accesses.windows(2).all(fits) && end(&accesses[accesses.len() - 1]) <= size
}

/// Those that are simply the contents of a slot.
fn find_variables(graph: &Graph, declared: &mut Vec<(u32, Binding)>, env: &Environment) {
    declared.clear();
    for (slot, binding) in graph.declarations() {
        let nodes = graph.function.debug.nodes.or(&env.module.nodes, binding.expression);
        if graph.raw(graph.resolve(binding.value)).bits() == 0
            && matches!(nodes.expression(binding.expression), [] | [debug::FRAGMENT, _, _])
        {
            declared.push((slot, binding.clone()));
        }
    }
    declared.sort_by_key(|entry| entry.0);
}

impl Field {
    fn describe(&mut self, graph: &Graph, declared: &[(u32, Binding)], access: Access) {
        let (ty, slot) = (graph.raw(access.inst).ty(), graph.function.slot(Slot(access.slot)));
        self.variables.clear();
        self.variables.extend(declared.iter().map(|(_, whole)| {
            let start = whole.bits.start.saturating_add(access.offset.saturating_mul(8));
            let bits = match u64::from(ty.bytes()) == slot.size {
                true => whole.bits.clone(),
                false => start..start.saturating_add(8 * ty.bytes()),
            };
            let (relation, expression, width) = (Relation::Value, Id::NONE, ty.bits());
            Binding { bits, relation, expression, width, ..whole.clone() }
        }));
    }

    fn promote(&mut self, graph: &mut Graph, flow: &Flow, accesses: &[Access]) {
        let ty = graph.raw(accesses[0].inst).ty();
        self.reads.clear();
        self.writes.clear();
        for &Access { inst, .. } in accesses {
            let block = graph.block_of(inst);
            let latest = self.writes.last_mut().filter(|write| write.0 == block);
            if graph.op(inst) == Op::Load {
                match latest {
                    Some(write) => answer(graph, inst, write.1),
                    None => self.reads.push(inst),
                }
                continue;
            }
            let value = graph.convert(inst, Op::Bitcast, ty, graph.arg(inst, 0));
            match latest {
                Some(write) => write.1 = value,
                None => self.writes.push((block, value)),
            }
            bind(graph, &self.variables, graph.next(inst), value);
            graph.remove(inst);
        }
        if self.reads.is_empty() && self.variables.is_empty() {
            return;
        }
        self.sites.find(flow, &self.writes, !self.reads.is_empty());
        for &load in &self.reads {
            let value = self.sites.value_at_start(graph, flow, graph.block_of(load), ty);
            answer(graph, load, value);
        }
        self.sites.pass_arguments(graph, flow, ty);
        for (block, param) in self.sites.merges().filter(|_| !self.variables.is_empty()) {
            bind(graph, &self.variables, graph.first(block), param);
        }
    }
}

fn answer(graph: &mut Graph, load: Value, mut value: Value) {
    value = graph.resolve(value);
    // All users of a load see the same bits, which `undef` would not promise.
    if graph.op(value) == Op::Undef {
        value = graph.bytes(graph.ty(value), &[]);
    }
    let value = graph.convert(load, Op::Bitcast, graph.ty(load), value);
    graph.replace(load, value);
}

fn bind(graph: &mut Graph, variables: &[Binding], before: Value, value: Value) {
    for variable in variables {
        graph.bind_first(before, Binding { value, ..variable.clone() });
    }
}
