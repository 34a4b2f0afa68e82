//! What each loop does, and a guess at how many registers it keeps busy all the way around.

use bisel_ir::{Op, Type};

use crate::flow::Flow;
use crate::graph::{Graph, reset};
use crate::loops::{Loops, NO_LOOP};

#[derive(Clone, Copy, Default)]
pub struct Demands {
    /// Its parameters and the values from outside that it uses: integers, and others.
    pub held: [u32; 2],
    pub has_stores: bool,
    /// Calls, and any effect other than a plain store.
    pub has_calls: bool,
    /// The edges that leave it from a block of no inner loop.
    pub exits: u32,
}

#[derive(Default)]
pub struct Pressure {
    /// By loop. Inner loops are included.
    pub of: Vec<Demands>,
    /// By value: the last loop that counted it.
    counted: Vec<u32>,
}

pub fn bank(ty: Type) -> usize {
    usize::from(!ty.is_int())
}

impl Pressure {
    pub fn measure(&mut self, graph: &Graph, flow: &Flow, loops: &Loops) {
        reset(&mut self.of, loops.all.len(), Demands::default());
        reset(&mut self.counted, graph.value_count(), NO_LOOP);
        for &block in flow.order.iter().filter(|&&block| loops.of(block) != NO_LOOP) {
            let id = loops.of(block);
            let demands = &mut self.of[id as usize];
            for value in graph.values(block) {
                let inst = graph.raw(value);
                match inst.op {
                    Op::Store if !inst.mem_flags().is_volatile() => demands.has_stores = true,
                    op => demands.has_calls |= inst.has_effect() && !op.is_terminator(),
                }
                graph.for_operands(value, |operand| {
                    if !operand.is_constant()
                        && std::mem::replace(&mut self.counted[operand.index()], id) != id
                        && loops.is_invariant(graph, id, operand)
                    {
                        demands.held[bank(graph.ty(operand))] += 1;
                    }
                });
            }
            let leaves = |&edge: &u32| !loops.contains(id, graph.edge(edge).target);
            demands.exits += graph.edges(block).filter(leaves).count() as u32;
        }
        for (id, each) in loops.all.iter().enumerate() {
            for &param in &graph.block(each.header).params {
                self.of[id].held[bank(graph.ty(param))] += 1;
            }
            let inner = self.of[id];
            if let Some(outer) = self.of.get_mut(each.parent as usize) {
                outer.held = [0, 1].map(|bank| outer.held[bank].max(inner.held[bank]));
                outer.has_stores |= inner.has_stores;
                outer.has_calls |= inner.has_calls;
            }
        }
    }
}
