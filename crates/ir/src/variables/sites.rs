//! Finds where one variable gets a new value, and which of those values each read sees.

use super::renumber::Renumbering;
use super::{Access, END};
use crate::finish::Incoming;
use crate::{Block, Builder, Dominators, Function, Type, Value};

/// Each block's dominance frontier.
#[derive(Debug, Default)]
pub struct Frontiers {
    /// By block: the head of its list in `links`, and its index among the sites at hand.
    heads: Vec<u32>,
    site_of: Vec<u32>,
    links: Vec<(Block, u32)>,
}

impl Frontiers {
    pub fn compute(&mut self, function: &Function, tree: &Dominators) {
        for table in [&mut self.heads, &mut self.site_of] {
            table.clear();
            table.resize(function.block_count(), END);
        }
        self.links.clear();
        for &join in function.layout().iter().filter(|&&it| function.block(it).predecessors > 1) {
            let above = tree.immediate(join);
            for mut block in tree.predecessors(join) {
                while block != above {
                    let head = &mut self.heads[block.index()];
                    if self.links.get(*head as usize).is_some_and(|link| link.0 == join) {
                        break;
                    }
                    let next = std::mem::replace(head, self.links.len() as u32);
                    self.links.push((join, next));
                    block = tree.immediate(block);
                }
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Site {
    block: Block,
    /// The numbers of the blocks that it dominates.
    enter: u32,
    leave: u32,
    /// The nearest site that dominates it.
    parent: u32,
    is_merge: bool,
    /// The placeholder for the merge, once it is needed, and the block's last write, if it has one.
    merged: Value,
    written: Value,
}

#[derive(Debug, Default)]
pub struct Sites {
    /// In the order of `enter`.
    all: Vec<Site>,
    /// Parameters whose arguments are still to be found: the block and the index.
    unfilled: Vec<(Block, u32)>,
}

impl Sites {
    pub fn find<'a>(
        &mut self,
        writes: impl Iterator<Item = &'a Access>,
        frontiers: &mut Frontiers,
        tree: &Dominators,
    ) {
        let Frontiers { heads, site_of, links } = frontiers;
        let all = &mut self.all;
        let mut site_at = |all: &mut Vec<Site>, block: Block| {
            let index = &mut site_of[block.index()];
            // What other variables left in the table points at other blocks, or at nothing.
            if all.get(*index as usize).is_none_or(|site| site.block != block) {
                let ((enter, leave), merged) = (tree.subtree(block)?, Value::NONE);
                let (parent, is_merge, written) = (END, false, Value::NONE);
                *index = all.len() as u32;
                all.push(Site { block, enter, leave, parent, is_merge, merged, written });
            }
            Some(*index as usize)
        };
        all.clear();
        for write in writes {
            if let Some(index) = site_at(all, write.block) {
                all[index].written = write.value;
            }
        }
        let mut next = 0;
        while let Some(site) = all.get(next) {
            let mut link = heads[site.block.index()];
            while let Some(&(join, rest)) = links.get(link as usize) {
                let index = site_at(all, join).expect("frontiers hold only reachable blocks");
                (all[index].is_merge, link) = (true, rest);
            }
            next += 1;
        }
        all.sort_unstable_by_key(|site| site.enter);
        for index in 1..self.all.len() {
            self.all[index].parent = self.enclosing(index as u32 - 1, self.all[index].enter);
        }
    }

    /// Climbs from a site to the first that dominates the block of this number.
    #[inline]
    fn enclosing(&self, mut index: u32, number: u32) -> u32 {
        while let Some(site) = self.all.get(index as usize).filter(|site| site.leave <= number) {
            index = site.parent;
        }
        index
    }

    #[inline]
    fn nearest(&self, block: Block, tree: &Dominators) -> u32 {
        let Some((number, _)) = tree.subtree(block) else { return END };
        let after = self.all.partition_point(|site| site.enter <= number) as u32;
        self.enclosing(after.wrapping_sub(1), number)
    }

    /// Resolves the placeholders of the reads, and adds the parameters that this takes.
    pub fn answer<'a>(
        &mut self,
        reads: impl Iterator<Item = &'a Access>,
        ty: Type,
        tree: &Dominators,
        function: &mut Function,
        renumbering: &mut Renumbering,
    ) {
        for read in reads {
            let index = self.nearest(read.block, tree);
            let (index, at_end) = match self.all.get(index as usize) {
                Some(site) if site.block == read.block && site.is_merge => (index, false),
                Some(site) if site.block == read.block => (site.parent, true),
                _ => (index, true),
            };
            let value = self.value_at(index, at_end, ty, function, renumbering);
            renumbering.resolve(function, read.value, value);
        }
        while let Some((to, index)) = self.unfilled.pop() {
            for from in tree.predecessors(to) {
                let value =
                    self.value_at(self.nearest(from, tree), true, ty, function, renumbering);
                function.pending.incoming.push(Incoming { from, to, index, value });
            }
        }
    }

    /// The value at the start or the end of a site's block. Above all sites it is zero.
    #[inline(always)]
    fn value_at(
        &mut self,
        index: u32,
        at_end: bool,
        ty: Type,
        function: &mut Function,
        renumbering: &mut Renumbering,
    ) -> Value {
        let Some(site) = self.all.get_mut(index as usize) else {
            return Builder::resume(function).zero(ty);
        };
        if at_end && site.written != Value::NONE {
            return site.written;
        } else if site.merged == Value::NONE {
            let index;
            (site.merged, index) = renumbering.add_param(function, site.block, ty);
            self.unfilled.push((site.block, index));
        }
        site.merged
    }
}
