//! Blocks, and the instructions that end them without leaving the function.

use bisel_ir::{self as ir, Builder, Op};

use super::{Draft, FunctionBuilder};
use crate::{Block, Error, Value};

/// Blocks. Each is started once, in any order, and filled until it ends. Code is laid out in about
/// that order, and a block that nothing reaches is left out.
impl FunctionBuilder<'_> {
    /// Makes a block, which may be jumped to before or after it is filled.
    #[inline]
    pub fn new_block(&mut self) -> Block {
        Block::new(self.draft.owner, self.draft.ir().create_block().0)
    }

    /// Goes on in a block that is still empty. The one before must have ended.
    #[inline]
    #[track_caller]
    pub fn start_block(&mut self, block: Block) {
        self.attempt("start_block", |f| {
            let draft = &mut *f.draft;
            let block = draft.target(block)?;
            if draft.is_open {
                fail!("the block before does not end with a jump or a return");
            } else if draft.function.block(block).is_started() {
                fail!("the block has been started before");
            }
            draft.block_start = draft.ir().next_value().0;
            if draft.block == Builder::ENTRY {
                draft.entry_end = draft.block_start;
            }
            (draft.block, draft.is_open) = (block, true);
            draft.ir().start_block(block);
            Ok(())
        })
    }

    /// Whether the current block has ended, so that nothing can be added until another is started.
    #[inline]
    pub fn has_ended(&self) -> bool {
        !self.draft.is_open
    }

    /// Ends the block by going on in another.
    #[inline]
    #[track_caller]
    pub fn jump(&mut self, target: Block) {
        self.append("jump", |draft| draft.target(target).map(|target| draft.end().jump(target)))
    }

    /// Ends the block by going one of two ways, as an `I1` says.
    #[inline]
    #[track_caller]
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.append("branch", |draft| {
            let condition = draft.operand_of(condition, ir::Type::I1)?;
            let (if_true, if_false) = (draft.target(if_true)?, draft.target(if_false)?);
            draft.end().branch(condition, if_true, if_false);
            Ok(())
        })
    }

    /// Ends the block by going to the case that equals the integer, or else to `default`. The cases'
    /// numbers are read as by [`int`](Self::int), and must differ.
    #[track_caller]
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        self.append("switch", |draft| {
            let (value, ty) = draft.operand(value)?;
            if !ty.is_int() {
                fail!("`{ty}` is no integer");
            }
            draft.values.clear();
            draft.cases.clear();
            draft.targets.clear();
            draft.targets.push(draft.target(default)?);
            for &(number, target) in cases {
                let case = draft.ir().int(ty, number);
                draft.values.push(case);
                draft.cases.push(draft.function.as_const(case).unwrap_or(number));
                draft.targets.push(draft.target(target)?);
            }
            draft.cases.sort_unstable();
            if let Some(pair) = draft.cases.windows(2).find(|pair| pair[0] == pair[1]) {
                fail!("the case {} comes twice", pair[0]);
            }
            draft.is_open = false;
            Builder::resume(&mut draft.function).switch(ty, value, &draft.values, &draft.targets);
            Ok(())
        })
    }

    /// Ends the block by stopping the program with a signal.
    #[track_caller]
    pub fn trap(&mut self) {
        self.append("trap", |draft| {
            draft.ir().push(Op::Trap, ir::Type::VOID, [0; 3]);
            draft.end().unreachable();
            Ok(())
        })
    }

    /// Ends a block whose end is never reached, as after a call of `exit`. To reach it is undefined
    /// behaviour.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.append("unreachable", |draft| {
            draft.end().unreachable();
            Ok(())
        })
    }
}

impl Draft {
    #[inline]
    fn target(&self, block: Block) -> Result<ir::Block, Error> {
        let exists = |&index: &u32| (1..self.function.block_count()).contains(&(index as usize));
        block.look_up(self.owner, |index| Some(index).filter(exists).map(ir::Block))
    }

    /// For the terminator.
    #[inline]
    pub(super) fn end(&mut self) -> Builder<'_> {
        self.is_open = false;
        self.ir()
    }

    /// The IR wants every block filled, even if nothing leads there.
    pub(super) fn close_unstarted_blocks(&mut self) -> Vec<ir::Block> {
        let all = (0..self.function.block_count() as u32).map(ir::Block);
        let unstarted: Vec<_> = all.filter(|&it| !self.function.block(it).is_started()).collect();
        for &block in &unstarted {
            self.ir().start_block(block);
            self.ir().unreachable();
        }
        unstarted
    }
}
