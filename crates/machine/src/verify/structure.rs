//! Checks blocks: their order, their edges, and what ends and starts them.

use super::flaw::{Check, Flaw, Site, check_block, require};
use super::shape;
use crate::{Block, Constraint, Function, Inst, Op, Role, Stage};

#[derive(Clone, Copy)]
struct Seen {
    is_listed: bool,
    predecessors: u32,
    last_predecessor: Block,
}

/// Once this holds, every index in the function names something, and each instruction has its shape.
pub fn check(function: &Function) -> Result<(), Flaw> {
    let unseen = Seen { is_listed: false, predecessors: 0, last_predecessor: Block::NONE };
    let mut seen = vec![unseen; function.block_count()];
    let at = |block| move |problem: String| Site::of(block).flaw(function, problem);
    if function.order.first() != Some(&Function::ENTRY) {
        return Err(at(Function::ENTRY)("is the entry, but not first in the order".into()));
    }
    for &block in &function.order {
        list(&mut seen, block).map_err(at(block))?;
    }
    for &block in &function.order {
        count_edges(function, &mut seen, block).map_err(at(block))?;
    }
    for &block in &function.order {
        check_params(function, block).map_err(at(block))?;
        let mut walk = Walk { function, seen: &seen, block, has_code: false };
        check_block(function, block, |index, inst| walk.step(index, inst))?;
    }
    Ok(())
}

fn list(seen: &mut [Seen], block: Block) -> Check {
    require!(block.index() < seen.len(), "is in the order, but does not exist");
    require!(!seen[block.index()].is_listed, "is in the order twice");
    seen[block.index()].is_listed = true;
    Ok(())
}

fn count_edges(function: &Function, seen: &mut [Seen], block: Block) -> Check {
    require!(!function.block(block).insts.is_empty(), "is empty");
    for target in function.successors(block) {
        let is_listed = seen.get(target.index()).is_some_and(|it| it.is_listed);
        require!(is_listed, "leads to ^bb{}, which is not in the order", target.0);
        require!(target != Function::ENTRY, "leads to the entry");
        let target = &mut seen[target.index()];
        require!(target.last_predecessor != block, "has the same successor twice");
        target.last_predecessor = block;
        target.predecessors += 1;
    }
    Ok(())
}

fn check_params(function: &Function, block: Block) -> Check {
    for param in &function.block(block).params {
        require!(block != Function::ENTRY, "is the entry, but has parameters");
        shape::check_operand(function, param)?;
        let fits = param.role == Role::Def && param.constraint == Constraint::Any;
        require!(fits, "has a parameter that is not a def in any place");
    }
    Ok(())
}

struct Walk<'a> {
    function: &'a Function,
    seen: &'a [Seen],
    block: Block,
    /// Whether anything that could change a register has been met.
    has_code: bool,
}

impl Walk<'_> {
    fn step(&mut self, index: usize, inst: &Inst) -> Check {
        let function = self.function;
        shape::check(function, inst)?;
        if index + 1 == function.block(self.block).insts.len() {
            require!(function.is_terminator(inst), "ends its block, but is no terminator");
            self.check_successors(inst)?;
        } else {
            require!(!function.is_terminator(inst), "is a terminator, but does not end its block");
        }
        if inst.op == Op::Receive {
            require!(!self.has_code, "is not first in its block");
            let from = self.seen[self.block.index()].last_predecessor;
            let is_invoked = || matches!(function.terminator(from).op, Op::Invoke(_));
            require!(
                from == Block::NONE || is_invoked(),
                "follows neither the entry nor an invoke"
            );
        }
        self.has_code |= !is_transparent(inst);
        Ok(())
    }

    fn check_successors(&self, inst: &Inst) -> Check {
        let function = self.function;
        let count = function.block(self.block).successors.len();
        let fits = match inst.op {
            Op::Jump => count == 1,
            Op::Form(_) | Op::Invoke(_) => count == 2,
            Op::Table(table) => {
                let entries = &function.tables[table as usize];
                count > 0 && entries.iter().all(|&entry| (entry as usize) < count)
            }
            Op::IndirectJump => true,
            _ => count == 0,
        };
        require!(fits, "cannot have {count} successors");
        for target in function.successors(self.block) {
            let (data, is_join) =
                (function.block(target), self.seen[target.index()].predecessors > 1);
            let name = target.0;
            require!(
                count == 1 || !is_join || function.stage >= Stage::Allocated,
                "has a critical edge to ^bb{name}"
            );
            if inst.op == Op::Jump {
                self.check_arguments(inst, target)?;
            } else {
                require!(data.params.is_empty(), "leads to ^bb{name}, which has parameters");
            }
            if let Op::Invoke(_) = inst.op {
                let first = data.insts.iter().find(|inst| !is_transparent(inst));
                require!(!is_join, "leads to ^bb{name}, which has another predecessor");
                let receives = first.is_some_and(|inst| inst.op == Op::Receive);
                require!(receives, "leads to ^bb{name}, which does not start by receiving");
            }
        }
        Ok(())
    }

    fn check_arguments(&self, jump: &Inst, target: Block) -> Check {
        let function = self.function;
        let (args, params) = (function.operands(jump), &function.block(target).params);
        let (given, wanted) = (args.len(), params.len());
        require!(given == wanted, "has {given} arguments for {wanted} parameters");
        for (index, (arg, param)) in args.iter().zip(params).enumerate() {
            shape::check_operand(function, param)?;
            let class_of = |value| (function.isa.class_of)(function.type_of(value));
            require!(
                class_of(arg.value) == class_of(param.value),
                "has argument {index} of another class than its parameter"
            );
            require!(
                arg.place == param.place || function.stage < Stage::Allocated,
                "has argument {index} in another place than its parameter"
            );
        }
        Ok(())
    }
}

/// Whether it may come before a `Receive`.
fn is_transparent(inst: &Inst) -> bool {
    matches!(inst.op, Op::Prologue | Op::Bind(_))
}
