//! A region whose blocks may branch to one another.
//!
//! Blocks are read in reverse postorder, so a definition comes before its uses; the verifier then
//! checks that it dominates them. A block that cannot be reached is not read.

use bisel_ir::Type;
use bisel_mlir::{Block, Operation};
use rustc_hash::FxHashMap;

use super::control::{Join, kinds_of};
use super::function::{Importer, Item, last_uses, malformed};
use super::{Out, located};
use crate::attributes::Attributes;

/// The blocks in their order, and by block those that it branches to.
fn order(blocks: &[Block]) -> Out<(Vec<usize>, Vec<Vec<usize>>)> {
    let labels: FxHashMap<&str, usize> =
        blocks.iter().enumerate().skip(1).map(|(index, it)| (&*it.label, index)).collect();
    if labels.len() + 1 != blocks.len() {
        return Err("two blocks have the same label".into());
    }
    let successors = |block: &Block| {
        let named = block.operations.last().into_iter().flat_map(|it| &it.successors);
        let missing = |label| format!("there is no block `^{label}` to branch to").into();
        named
            .map(|it| {
                located(
                    labels.get(&*it.label).copied().ok_or_else(|| missing(it.label.to_string())),
                    it.span,
                )
            })
            .collect()
    };
    let successors = blocks.iter().map(successors).collect::<Out<Vec<Vec<_>>>>()?;
    let (mut order, mut path, mut is_seen) = (Vec::new(), vec![(0, 0)], vec![false; blocks.len()]);
    while let Some((block, edge)) = path.pop() {
        let Some(&next) = successors[block].get(edge) else {
            order.push(block);
            continue;
        };
        path.push((block, edge + 1));
        path.extend((!std::mem::replace(&mut is_seen[next], true)).then_some((next, 0)));
    }
    order.reverse();
    Ok((order, successors))
}

impl<'d> Importer<'d, '_> {
    /// `end` takes what the region yields. A function's own region has none.
    pub fn graph(
        &mut self,
        blocks: &'d [Block],
        mut arguments: Vec<Item>,
        end: Option<&Join>,
    ) -> Out<()> {
        let ((order, successors), uses, start) =
            (order(blocks)?, last_uses(blocks), self.scope.len());
        let mut joins = FxHashMap::default();
        for &index in &order[1..] {
            joins.insert(
                index,
                self.join(located(kinds_of(&blocks[index].arguments), blocks[index].span)?),
            );
        }
        for &index in &order {
            if index > 0 {
                arguments = self.enter(&joins[&index])?;
            }
            let (terminator, operands) =
                self.block(&blocks[index], std::mem::take(&mut arguments), &uses)?;
            let targets: Vec<&Join> =
                successors[index].iter().map(|target| &joins[target]).collect();
            let outcome = match (terminator, terminator.map_or("scf.yield", |it| &it.name), end) {
                (_, "scf.yield", Some(end)) => self.go_to(end, &operands),
                (_, "func.return", None) => self.ret(&operands),
                (Some(branch), ..) => self.branch(branch, &operands, &targets),
                _ => Err("the block does not end with a terminator".into()),
            };
            located(outcome, terminator.map_or(blocks[index].span, |it| it.span))?;
        }
        self.close_scope(start);
        joins.values().for_each(|join| self.close(join));
        Ok(())
    }

    fn branch(&mut self, operation: &Operation, operands: &[Item], targets: &[&Join]) -> Out<()> {
        self.flush()?;
        let (edges, mut rest) = match (&*operation.name, operands, targets.len()) {
            ("cf.br", _, 1) => (vec![None], operands),
            ("cf.cond_br", [condition, rest @ ..], 2) => {
                let edges = [(); 2].map(|()| self.out.create_block());
                self.out.branch(condition.value(Type::I1)?, edges[0], edges[1]);
                (edges.map(Some).into(), rest)
            }
            ("cf.switch", [on, rest @ ..], count) => {
                let mut cases =
                    if count > 1 { operation.integers("case_values")? } else { Vec::new() };
                cases.truncate(count);
                (self.switch(on, &cases, count)?.into_iter().map(Some).collect(), rest)
            }
            _ => return Err(malformed(operation)),
        };
        for ((edge, join), successor) in edges.into_iter().zip(targets).zip(&operation.successors) {
            edge.into_iter().for_each(|edge| self.out.start_block(edge));
            let items = match operation.is_generic {
                true => {
                    rest.split_off(..join.kinds.len()).ok_or_else(|| malformed(operation))?.to_vec()
                }
                false => {
                    successor.arguments.iter().map(|value| self.get(value)).collect::<Out<_>>()?
                }
            };
            self.go_to(join, &items)?;
        }
        Ok(())
    }
}
