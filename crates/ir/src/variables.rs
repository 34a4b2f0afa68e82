//! Mutable variables, turned into SSA when the function is finished.
//!
//! A read sees the last write of its own block, or else gives a placeholder. At the end each variable
//! with placeholders gets its *sites*: the blocks that write it, and their iterated dominance
//! frontier, where values merge (Cytron and others). The value at any place is then that of the
//! nearest site above it in the dominator tree, which a binary search finds. A merge becomes a block
//! parameter only once something asks for it, so none is dead, and no block needs sealing.
//!
//! Only the entry block may have parameters of its own. A variable is zero until it is written.

mod renumber;
mod sites;

use crate::{Block, BuildError, Builder, Dominators, Function, Inst, Op, Type, Value};
use renumber::Renumbering;
use sites::{Frontiers, Sites};

/// Ends a linked list.
const END: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Variable {
    ty: Type,
    /// The last block to touch it, and its value there.
    block: Block,
    value: Value,
    /// The heads of its lists in `accesses`.
    reads: u32,
    writes: u32,
}

/// A block's first read, with its placeholder, or its last write.
#[derive(Clone, Copy, Debug)]
struct Access {
    block: Block,
    value: Value,
    next: u32,
}

#[derive(Debug, Default)]
pub struct Variables {
    variables: Vec<Variable>,
    accesses: Vec<Access>,
    /// Values that are used outside their blocks, and where.
    far_uses: Vec<(Value, Block)>,
    tree: Dominators,
    frontiers: Frontiers,
    sites: Sites,
    renumbering: Renumbering,
}

fn list(accesses: &[Access], first: u32) -> impl Iterator<Item = &Access> {
    std::iter::successors(accesses.get(first as usize), |it| accesses.get(it.next as usize))
}

impl Variables {
    pub fn clear(&mut self) {
        self.variables.clear();
        self.accesses.clear();
        self.far_uses.clear();
    }

    #[inline]
    pub fn declare(&mut self, ty: Type) -> u32 {
        let (block, value) = (Block(END), Value::NONE);
        self.variables.push(Variable { ty, block, value, reads: END, writes: END });
        self.variables.len() as u32 - 1
    }

    #[inline]
    pub fn type_of(&self, variable: u32) -> Option<Type> {
        self.variables.get(variable as usize).map(|variable| variable.ty)
    }

    #[inline]
    pub fn read(&mut self, builder: &mut Builder, variable: u32) -> Value {
        let (variable, block) = (&mut self.variables[variable as usize], builder.current_block());
        if variable.block != block {
            let words = [Value::NONE.0, block.0, 0];
            let value = builder.push_constant(Inst::new(Op::Placeholder, variable.ty, words));
            let next = std::mem::replace(&mut variable.reads, self.accesses.len() as u32);
            self.accesses.push(Access { block, value, next });
            (variable.block, variable.value) = (block, value);
        }
        variable.value
    }

    #[inline]
    pub fn write(&mut self, block: Block, variable: u32, value: Value) {
        let variable = &mut self.variables[variable as usize];
        (variable.block, variable.value) = (block, value);
        match self.accesses.get_mut(variable.writes as usize) {
            Some(latest) if latest.block == block => latest.value = value,
            _ => {
                let next = std::mem::replace(&mut variable.writes, self.accesses.len() as u32);
                self.accesses.push(Access { block, value, next });
            }
        }
    }

    /// Has [`finish`](Variables::finish) check that the instruction or placeholder, which belongs to
    /// another block, dominates `block`. It returns this use's number if it does not.
    #[inline]
    pub fn note_far_use(&mut self, value: Value, block: Block) {
        self.far_uses.push((value, block));
    }

    /// Takes the place of [`Builder::finish`], and renumbers the values.
    pub fn finish(&mut self, function: &mut Function) -> Result<(), BuildError> {
        function.check_blocks()?;
        function.order_blocks();
        let has_reads = self.variables.iter().any(|variable| variable.reads != END);
        if has_reads || !self.far_uses.is_empty() {
            self.tree.compute(function);
            self.check_far_uses(function)?;
        }
        if has_reads {
            self.frontiers.compute(function, &self.tree);
            self.renumbering.clear();
            for variable in self.variables.iter().filter(|variable| variable.reads != END) {
                let writes = list(&self.accesses, variable.writes);
                self.sites.find(writes, &mut self.frontiers, &self.tree);
                let reads = list(&self.accesses, variable.reads);
                self.sites.answer(reads, variable.ty, &self.tree, function, &mut self.renumbering);
            }
            self.renumbering.run(function)?;
        }
        function.count_uses::<{ cfg!(debug_assertions) }>();
        Ok(())
    }

    fn check_far_uses(&self, function: &Function) -> Result<(), BuildError> {
        let is_misplaced = |&(value, block): &(Value, Block)| {
            let home = match value.is_constant() {
                true => Block(function.def(value).words[1]),
                false => function.block_of(value),
            };
            function.block(block).is_reachable() && !self.tree.dominates(home, block)
        };
        self.far_uses
            .iter()
            .position(is_misplaced)
            .map_or(Ok(()), |far_use| Err(BuildError::NotDominated { far_use }))
    }
}
