//! Makes the machine blocks and their edges, before they have any instructions.
//!
//! An edge gets a block of its own, a *stub*, wherever code for it alone could go nowhere else. An
//! indirect jump goes where the generic block's label is, so there the stub has the block's number.

use bisel_ir::{self as ir, Op as Generic};
use bisel_machine::{Block, Edge, Function, Operand, Value};

use crate::Stop;

const NOBODY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    /// Where its instructions go.
    body: Block,
    /// How many different blocks lead to it, and the last that was seen to.
    sources: u32,
    latest: u32,
    is_indirect_target: bool,
}

#[derive(Default)]
pub struct Skeleton {
    entries: Vec<Entry>,
    /// The generic edge that each successor stands for, block after block.
    edges: Vec<ir::Edge>,
    first_edge: Vec<u32>,
}

/// The edges that can be taken. A jump table never takes its default.
fn live_edges(generic: &ir::Function, block: ir::Block) -> &[ir::Edge] {
    let edges = generic.edges(block);
    let is_table = generic.def(generic.block(block).terminator()).op == Generic::Switch;
    if is_table && edges.len() > 1 { &edges[1..] } else { edges }
}

impl Skeleton {
    pub fn body(&self, block: ir::Block) -> Block {
        self.entries[block.index()].body
    }

    /// The generic edge of one successor of the block's body.
    pub fn edge(&self, block: ir::Block, successor: usize) -> ir::Edge {
        self.edges[self.first_edge[block.index()] as usize + successor]
    }

    /// Also gives the blocks' parameters their `values`.
    pub fn build(
        &mut self,
        generic: &ir::Function,
        out: &mut Function,
        values: &mut [Value],
    ) -> Result<(), Stop> {
        self.entries.clear();
        for number in 0..generic.block_count() as u32 {
            let body = out.new_block();
            out.block_mut(body).address_taken = generic.block(ir::Block(number)).address_taken;
            self.entries.push(Entry {
                body,
                sources: 0,
                latest: NOBODY,
                is_indirect_target: false,
            });
        }
        self.count_sources(generic)?;
        for &block in generic.layout().iter().skip(1) {
            let (entry, data) = (&mut self.entries[block.index()], generic.block(block));
            if entry.is_indirect_target && (entry.sources > 1 || data.params > 0) {
                entry.body = out.new_block();
            }
            // A landing pad's results come from the stub at which each call lands.
            let results =
                generic.landing_pad(block).map_or(0..0, |_| data.params + 1..data.params + 3);
            for index in (0..data.params).chain(results) {
                let param = ir::Value(data.start + index);
                values[param.index()] = out.new_value(generic.type_of(param));
                out.block_mut(entry.body)
                    .params
                    .push(Operand::write(values[param.index()]).anywhere());
            }
        }
        self.entries.iter_mut().for_each(|entry| entry.latest = NOBODY);
        self.edges.clear();
        self.first_edge.resize(generic.block_count(), 0);
        generic.layout().iter().for_each(|&block| self.add_edges(generic, out, block));
        Ok(())
    }

    fn count_sources(&mut self, generic: &ir::Function) -> Result<(), Stop> {
        for &block in generic.layout() {
            let is_indirect =
                generic.def(generic.block(block).terminator()).op == Generic::IndirectJump;
            for edge in live_edges(generic, block) {
                let entry = &mut self.entries[edge.target.index()];
                if std::mem::replace(&mut entry.latest, block.0) == block.0 {
                    continue;
                } else if is_indirect && entry.is_indirect_target {
                    return Err(Stop::Declined("several indirect jumps lead to one block"));
                }
                entry.sources += 1;
                entry.is_indirect_target |= is_indirect;
            }
        }
        Ok(())
    }

    fn add_edges(&mut self, generic: &ir::Function, out: &mut Function, block: ir::Block) {
        let (from, edges) = (self.body(block), live_edges(generic, block));
        let op = generic.def(generic.block(block).terminator()).op;
        let is_jump =
            op == Generic::Jump || (op == Generic::Branch && edges[0].target == edges[1].target);
        self.first_edge[block.index()] = self.edges.len() as u32;
        for &edge in edges {
            let entry = &mut self.entries[edge.target.index()];
            if std::mem::replace(&mut entry.latest, block.0) == block.0 {
                continue;
            }
            let is_shared = entry.sources > 1 || !out.block(entry.body).params.is_empty();
            let target = match op {
                _ if is_jump => entry.body,
                Generic::IndirectJump => Block(edge.target.0),
                _ if is_shared || op == Generic::Invoked => out.new_block(),
                _ => entry.body,
            };
            if target != entry.body {
                out.block_mut(target)
                    .successors
                    .push(Edge { target: entry.body, probability: 1.0 });
            }
            out.block_mut(from).successors.push(Edge { target, probability: 1.0 });
            self.edges.push(edge);
        }
    }
}
