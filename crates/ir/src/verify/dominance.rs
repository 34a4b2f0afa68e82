//! Checks that every use is dominated by its definition.
//!
//! Nearly all operands are constants or come from earlier in their own block; the builder has
//! listed the others. The dominator tree is only built when one of those comes from neither the
//! entry nor the only predecessor.

use super::Error;
use crate::finish::FarUse;
use crate::{Block, Builder, Dominators, Function, Op, Value};

/// `tree` is scratch space.
pub fn dominance(function: &Function, tree: &mut Dominators) -> Result<(), Error> {
    let mut checker = Checker { function, tree, has_tree: false };
    for &FarUse { value, user, block } in &function.pending.far_uses {
        checker.check(value, user, block)?;
    }
    for &block in function.layout().iter().filter(|_| !function.landings.is_empty()) {
        let last = function.block(block).terminator();
        if function.def(last).op == Op::Invoked {
            let unwind_args = function.edge_args(function.edges(block)[1]);
            if unwind_args.iter().any(|&arg| is_invoke_result(function, arg, block)) {
                return Err(not_dominated(last));
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    function: &'a Function,
    tree: &'a mut Dominators,
    has_tree: bool,
}

impl Checker<'_> {
    fn check(&mut self, value: Value, user: Value, block: Block) -> Result<(), Error> {
        let function = self.function;
        if value.is_constant() {
            if function.def(value).op == Op::Placeholder {
                return Err(Error {
                    at: user,
                    message: "a value is used but never defined".into(),
                });
            }
            return Ok(());
        }
        if value.index() >= function.insts().len() {
            return Err(not_dominated(user));
        }
        let in_entry = function.block(Builder::ENTRY).contains(value);
        let home = if in_entry { Builder::ENTRY } else { function.block_of(value) };
        let dominated = if home == block {
            false
        } else if is_invoke_result(function, value, home) {
            self.normal_edge_dominates(home, block)
        } else {
            in_entry || self.is_only_predecessor(home, block) || self.dominates(home, block)
        };
        if dominated { Ok(()) } else { Err(not_dominated(user)) }
    }

    fn is_only_predecessor(&self, a: Block, b: Block) -> bool {
        let leads_there = self.function.edges(a).iter().take(2).any(|edge| edge.target == b);
        leads_there
            && self.function.block(a).is_reachable()
            && self.function.block(b).predecessors == 1
    }

    /// An invoked call has no results where it unwinds to.
    fn normal_edge_dominates(&mut self, invoke: Block, block: Block) -> bool {
        let normal = self.function.edges(invoke)[0].target;
        if self.is_only_predecessor(invoke, normal) {
            return normal == block || self.dominates(normal, block);
        }
        self.dominates(invoke, normal) && self.dominates(normal, block)
    }

    fn dominates(&mut self, a: Block, b: Block) -> bool {
        if !std::mem::replace(&mut self.has_tree, true) {
            self.tree.compute(self.function);
        }
        self.tree.dominates(a, b)
    }
}

fn is_invoke_result(function: &Function, value: Value, block: Block) -> bool {
    let data = function.block(block);
    if !data.contains(value) || function.def(value).op != Op::Result {
        return false;
    }
    let last = data.terminator();
    let last_result = function.def(Value(last.0 - 1));
    function.def(last).op == Op::Invoked
        && last_result.op == Op::Result
        && last.0 - value.0 <= last_result.words[0] + 1
}

fn not_dominated(at: Value) -> Error {
    Error { at, message: "a value is used where its definition does not dominate the use".into() }
}
