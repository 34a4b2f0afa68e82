//! Recovers nested selections and loops in one walk over the layout, and refuses any other graph.
//!
//! Control always goes on to the next block of the layout. A branch may also skip forwards, which opens
//! a selection, or go back, which closes a loop. Each construct gets a header, a merge block and phis of
//! its own, so the IR's blocks may play several parts at once, and need no labels. A block's parameters
//! are simply the ids that arrive at it.

use bisel_ir::{Block, Edge, Function, Op, Value};
use bisel_target::tape::live_arguments;

use super::Lowering;
use crate::words::{Id, op};

pub const NO_CONTROL: u32 = 0;
/// SPIR-V's universal limit.
const MAX_DEPTH: usize = 1023;

enum Construct {
    /// `skipping` are the arguments that the join gets from the block with the label `header`.
    Selection { join: Block, header: Id, merge: Id, skipping: Vec<Id> },
    /// `gaps` are the words in which the phis await their values from the latch.
    Loop { first: Block, header: Id, latch: Id, merge: Id, gaps: Vec<usize> },
}

/// Those that get arguments.
pub fn live_params(function: &Function, block: Block) -> impl Iterator<Item = Value> {
    function.block(block).param_values().filter(|&param| function.use_count(param) > 0)
}

fn unstructured(why: &str) -> String {
    format!("the control flow is not made of nested `if`s and do-while loops: {why}")
}

impl Lowering<'_> {
    /// `arriving` are the arguments of the entry block.
    pub(super) fn blocks(&mut self, mut arriving: Vec<Id>) -> Result<(), String> {
        let (function, mut open) = (self.kernel.function, Vec::new());
        let starts_loop = loop_starts(function)?;
        for (position, &block) in function.layout().iter().enumerate() {
            while let Some(Construct::Selection { header, merge, skipping, .. }) =
                open.pop_if(|it| matches!(it, Construct::Selection { join, .. } if *join == block))
            {
                arriving = self.close_selection(block, merge, (header, &skipping), &arriving);
            }
            if starts_loop[position] {
                open.push(self.open_loop(block, &mut arriving));
            }
            for (param, &id) in live_params(function, block).zip(&arriving) {
                self.map[param.index()] = Value(id);
            }
            self.instructions(block);
            arriving = self.terminator(block, &mut open)?;
            if open.len() >= MAX_DEPTH {
                return Err(format!("the control flow is nested {MAX_DEPTH} deep"));
            }
        }
        if starts_loop.contains(&true) {
            self.watch_loops();
        }
        self.put(op::RETURN, &[]);
        Ok(())
    }

    /// Gives the arguments of the next block.
    fn terminator(&mut self, block: Block, open: &mut Vec<Construct>) -> Result<Vec<Id>, String> {
        let (function, data) = (self.kernel.function, self.kernel.function.block(block));
        let next = function.layout().get(data.position as usize + 1).copied();
        if function.def(data.terminator()).op == Op::Return {
            return match (next, open.is_empty()) {
                (Some(_), _) => Err(unstructured("a return is not at the end")),
                (None, false) => Err(unstructured("two branches cross")),
                (None, true) => Ok(Vec::new()),
            };
        }
        let edges = function.edges(block);
        let Some(onward) = edges.iter().position(|edge| Some(edge.target) == next) else {
            return Err(unstructured("a block does not lead to the one after it"));
        };
        if let Some(&other) = edges.get(1 - onward) {
            if function.block(other.target).position > data.position {
                open.push(self.open_selection(other, onward == 0));
            } else {
                self.close_loop(open.pop(), block, other, onward == 0)?;
            }
        }
        Ok(self.arguments_of(edges[onward]))
    }

    fn arguments_of(&mut self, edge: Edge) -> Vec<Id> {
        live_arguments(self.kernel.function, edge)
            .map(|(_, arg)| self.id(self.mapped(arg)))
            .collect()
    }

    /// Branches on the latest condition, and goes on at `onward`.
    pub(super) fn choose(&mut self, onward: Id, other: Id, is_onward_if_true: bool) {
        let [if_true, if_false] = if is_onward_if_true { [onward, other] } else { [other, onward] };
        self.put(op::BRANCH_CONDITIONAL, &[self.condition, if_true, if_false]);
        self.start_block(onward);
    }

    pub(super) fn go_on_at(&mut self, label: Id) {
        self.put(op::BRANCH, &[label]);
        self.start_block(label);
    }

    /// Each source is a value and the label that it comes from.
    pub(super) fn phi(&mut self, value: Value, sources: [[Id; 2]; 2]) -> Id {
        let ty = self.module.type_of(self.kernel.function.type_of(value));
        self.define(op::PHI, ty, sources.as_flattened())
    }

    /// Starts a block that runs if the latest condition is so, and gives the label of the merge.
    pub(super) fn enter_if(&mut self, condition_is: bool) -> Id {
        let [body, merge] = [(); 2].map(|()| self.module.new_id());
        self.put(op::SELECTION_MERGE, &[merge, NO_CONTROL]);
        self.choose(body, merge, condition_is);
        merge
    }

    fn open_selection(&mut self, skip: Edge, enters_if_true: bool) -> Construct {
        let (header, skipping) = (self.label, self.arguments_of(skip));
        let merge = self.enter_if(enters_if_true);
        Construct::Selection { join: skip.target, header, merge, skipping }
    }

    fn close_selection(
        &mut self,
        join: Block,
        merge: Id,
        (header, skipping): (Id, &[Id]),
        arriving: &[Id],
    ) -> Vec<Id> {
        let last = self.label;
        self.go_on_at(merge);
        live_params(self.kernel.function, join)
            .zip(skipping.iter().zip(arriving))
            .map(|(param, (&old, &new))| self.phi(param, [[old, header], [new, last]]))
            .collect()
    }

    /// Puts its phis in place of the arguments that are `arriving`.
    fn open_loop(&mut self, first: Block, arriving: &mut [Id]) -> Construct {
        self.condition = self.never(first);
        let (before, mut gaps) = (self.label, Vec::new());
        let [header, body, latch, merge] = [(); 4].map(|()| self.module.new_id());
        self.go_on_at(header);
        for (param, id) in live_params(self.kernel.function, first).zip(arriving) {
            *id = self.phi(param, [[*id, before], [0, latch]]);
            gaps.push(self.module.functions.0.len() - 2);
        }
        self.put(op::LOOP_MERGE, &[merge, latch, NO_CONTROL]);
        self.choose(body, merge, false);
        Construct::Loop { first, header, latch, merge, gaps }
    }

    fn close_loop(
        &mut self,
        innermost: Option<Construct>,
        last: Block,
        back: Edge,
        exits_if_true: bool,
    ) -> Result<(), String> {
        match innermost {
            Some(Construct::Loop { first, header, latch, merge, gaps }) if first == back.target => {
                for (gap, id) in gaps.into_iter().zip(self.arguments_of(back)) {
                    self.module.functions.0[gap] = id;
                }
                self.go_on_at(latch);
                self.choose(merge, header, exits_if_true);
                self.pass_on_results([first, last], header, latch);
                Ok(())
            }
            _ => Err(unstructured("a loop has a second entry or exit")),
        }
    }
}

/// By position in the layout: whether an edge leads back there.
fn loop_starts(function: &Function) -> Result<Vec<bool>, String> {
    let mut starts = vec![false; function.layout().len()];
    for (position, &block) in function.layout().iter().enumerate() {
        for edge in function.edges(block) {
            let target = function.block(edge.target).position as usize;
            if target <= position && std::mem::replace(&mut starts[target], true) {
                return Err(unstructured("a loop has two back edges"));
            }
        }
    }
    Ok(starts)
}
