//! Values of any type as lists of leaves, and the instructions that only rearrange those.
//!
//! The list of leaves only grows while a function is decoded, so values can share parts of it.

use bisel_ir::{Builder, Op, Type, Value};

use super::{Lower, Val};
use crate::error::{Res, fail};
use crate::types::{Leaf, TypeId};

impl Lower<'_> {
    /// Makes a value of any type, leaf by leaf. `make` is also given the leaf's index.
    #[inline]
    pub(super) fn build(
        &mut self,
        ty: TypeId,
        mut make: impl FnMut(&mut Self, usize, Leaf) -> Value,
    ) -> Res<Val> {
        match self.ir(ty) {
            Type::VOID => self.build_aggregate(ty, &mut make),
            ir => {
                Ok(Val { ty, value: make(self, 0, Leaf { ty: ir, is_pointer: false, offset: 0 }) })
            }
        }
    }

    #[inline(never)]
    fn build_aggregate(
        &mut self,
        ty: TypeId,
        make: &mut impl FnMut(&mut Self, usize, Leaf) -> Value,
    ) -> Res<Val> {
        self.scratch.types.leaves(ty, &mut self.scratch.shape)?;
        self.budget.spend(self.scratch.shape.len() as u64)?;
        let first = Value(self.scratch.leaves.len() as u32);
        for index in 0..self.scratch.shape.len() {
            let leaf = make(self, index, self.scratch.shape[index]);
            self.scratch.leaves.push(leaf);
        }
        Ok(Val { ty, value: first })
    }

    /// A value whose leaves are all made alike.
    #[inline]
    pub(super) fn fill(
        &mut self,
        ty: TypeId,
        make: impl Fn(&mut Builder, Type) -> Value,
    ) -> Res<Val> {
        self.build(ty, |lower, _, leaf| make(&mut lower.builder, leaf.ty))
    }

    #[inline]
    pub(super) fn leaf(&self, of: Val, index: usize) -> Value {
        match self.ir(of.ty) {
            Type::VOID => self.scratch.leaves[of.value.index() + index],
            _ => of.value,
        }
    }

    /// How many leaves the value has; handling them is paid for.
    #[inline]
    pub(super) fn leaf_count(&self, of: Val) -> Res<usize> {
        let count = self.types()[of.ty].leaves;
        self.budget.spend(count.saturating_sub(1).into())?;
        Ok(count as usize)
    }

    /// Appends the leaves to the scratch list of values.
    #[inline]
    pub(super) fn flatten(&mut self, of: Val) -> Res<()> {
        if self.ir(of.ty) != Type::VOID {
            self.scratch.values.push(of.value);
            return Ok(());
        }
        for index in 0..self.leaf_count(of)? {
            self.scratch.values.push(self.scratch.leaves[of.value.index() + index]);
        }
        Ok(())
    }

    /// Stands for a value that is defined further on.
    pub fn placeholder(&mut self, ty: TypeId) -> Res<Val> {
        self.fill(ty, |builder, ty| builder.placeholder(ty))
    }

    pub fn resolve(&mut self, placeholder: Val, value: Val) -> Res<()> {
        self.expect(value, placeholder.ty)?;
        for index in 0..self.leaf_count(value)? {
            self.builder.resolve(self.leaf(placeholder, index), self.leaf(value, index));
        }
        Ok(())
    }

    /// The type of the member that the indices lead to, and the index of its first leaf.
    fn locate_member(&self, mut ty: TypeId, indices: &[u64]) -> Res<(TypeId, usize)> {
        if indices.is_empty() {
            fail!("`extractvalue` and `insertvalue` need an index");
        }
        let mut first = 0;
        for &index in indices {
            let member = self.types().member(ty, index)?;
            (ty, first) = (member.ty, first + member.first_leaf as usize);
        }
        Ok((ty, first))
    }

    pub fn extract_value(&mut self, aggregate: Val, indices: &[u64]) -> Res<Val> {
        let (ty, first) = self.locate_member(aggregate.ty, indices)?;
        let is_leaf = self.ir(ty) != Type::VOID;
        let value = if is_leaf { self.leaf(aggregate, first) } else { aggregate.value.plus(first) };
        Ok(Val { ty, value })
    }

    pub fn insert_value(&mut self, aggregate: Val, member: Val, indices: &[u64]) -> Res<Val> {
        let (ty, first) = self.locate_member(aggregate.ty, indices)?;
        self.expect(member, ty)?;
        let (old, start) = (aggregate.value.index(), self.scratch.leaves.len());
        let count = self.leaf_count(aggregate)?;
        self.scratch.leaves.extend_from_within(old..old + count);
        for index in 0..self.leaf_count(member)? {
            self.scratch.leaves[start + first + index] = self.leaf(member, index);
        }
        Ok(Val { ty: aggregate.ty, value: Value(start as u32) })
    }

    pub fn freeze(&mut self, operand: Val) -> Res<Val> {
        self.build(operand.ty, |lower, index, leaf| {
            lower.builder.unary(Op::Freeze, leaf.ty, lower.leaf(operand, index))
        })
    }

    pub fn select(&mut self, condition: Val, a: Val, b: Val) -> Res<Val> {
        self.expect(b, a.ty)?;
        if self.ir(condition.ty) != self.ir(a.ty).as_bool() {
            self.expect(condition, TypeId::I1)?;
        }
        self.build(a.ty, |lower, index, leaf| {
            let (a, b) = (lower.leaf(a, index), lower.leaf(b, index));
            lower.builder.select(leaf.ty, condition.value, a, b)
        })
    }
}
