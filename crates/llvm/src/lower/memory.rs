//! Instructions that make addresses or access memory.

use bisel_ir::gpu::Scope;
use bisel_ir::{
    Domain, Inst, IntPredicate, Linkage, MemFlags, Op, Ordering, SymbolKind, Type, Value,
};

use super::{Lower, Val};
use crate::error::{Res, fail, unsupported};
use crate::gpu::Synchronization;
use crate::limits::MAX_OBJECT_BYTES;
use crate::opcodes::UPDATES;
use crate::types::{Class, Step, TypeId};

#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Log2; the type's own if there is none.
    pub align: Option<u8>,
    pub volatile: bool,
}

/// What a `getelementptr` promises of each of its steps.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    /// It stays within one object.
    pub are_in_bounds: bool,
    /// Its offset is not negative, and it does not wrap.
    pub are_unsigned: bool,
}

impl Lower<'_> {
    /// Without a count, there is one element.
    #[inline]
    pub fn alloca(&mut self, ty: TypeId, count: Option<Val>, align: Option<u8>) -> Res<Val> {
        let size = self.types().size(ty)?;
        let align = align.unwrap_or(self.types()[ty].alignment.preferred);
        let (pointer, mut bytes) = (self.builder.pointer(), Ok(size));
        let is_one =
            |count: &Val| count.ty == TypeId::I32 && self.as_number(count.value) == Some(1);
        if let Some(count) = count.filter(|count| !is_one(count)) {
            let count = self.as_size("alloca", count)?;
            bytes = self.as_number(count).map(|it| size.saturating_mul(it as u64)).ok_or(count);
        }
        let bytes = match bytes {
            Ok(bytes) if bytes > MAX_OBJECT_BYTES => {
                fail!("an `alloca` is larger than {MAX_OBJECT_BYTES} bytes")
            }
            // Even empty objects have distinct addresses.
            Ok(bytes) if self.builder.current_block() == self.first_block => {
                let value = self.builder.stack_slot(bytes.max(1), align);
                return Ok(Val { ty: TypeId::PTR, value });
            }
            Ok(bytes) => self.builder.int(pointer, bytes as i64),
            Err(count) => self.scale(pointer, count, size)?,
        };
        let value = self.builder.push(Op::Alloca, pointer, [bytes.0, align.into(), 0]);
        Ok(Val { ty: TypeId::PTR, value })
    }

    #[inline]
    fn scale(&mut self, ty: Type, index: Value, stride: u64) -> Res<Value> {
        let (op, factor) = match stride {
            1 => return Ok(index),
            _ if stride.is_power_of_two() && stride.trailing_zeros() < ty.element().bits() => {
                (Op::Shl, stride.trailing_zeros().into())
            }
            _ => (Op::Mul, stride),
        };
        let factor = match ty.is_vector() {
            true => self.splat_bits(ty, factor.into())?,
            false => self.builder.int(ty, factor as i64),
        };
        Ok(self.builder.binary(op, ty, index, factor))
    }

    /// `operands` is the base, then the indices.
    #[inline]
    pub fn gep(&mut self, source: TypeId, operands: &[Val], steps: Steps) -> Res<Val> {
        let Some((&base, indices)) = operands.split_first() else {
            fail!("`getelementptr` has no base");
        };
        let is_scalar = base.ty == TypeId::PTR || self.types().space(base.ty).is_some();
        if !is_scalar || indices.iter().any(|index| self.ir(index.ty).is_vector()) {
            return self.vector_gep(source, operands);
        }
        let pointer = self.builder.pointer();
        let (mut address, mut offset, mut ty) = (base.value, 0i64, source);
        // The numbers are added last, which only keeps the steps within bounds if they came last.
        let (marks, mut is_in_order) = (pointer == Type::I32, steps.are_in_bounds);
        for (position, &index) in indices.iter().enumerate() {
            let number = self.index_number(index)?;
            match (self.step(&mut ty, position, number)?, number) {
                (Step::Offset(field), _) => offset = offset.wrapping_add(field as i64),
                (Step::Stride(stride), Some(number)) => {
                    offset = offset.wrapping_add(number.wrapping_mul(stride as i64));
                }
                (Step::Stride(0), None) => {}
                (Step::Stride(stride), None) => {
                    let index = self.builder.resize(pointer, self.ir(index.ty), index.value, true);
                    let scaled = self.scale(pointer, index, stride)?;
                    is_in_order &= offset == 0;
                    let ascends = marks
                        && (steps.are_unsigned || (is_in_order && self.starts_variable(address)));
                    let promise = if ascends { Inst::NO_WRAP } else { 0 };
                    address = self.builder.push(Op::Add, pointer, [address.0, scaled.0, promise]);
                }
            }
        }
        let ascends = marks && (steps.are_unsigned || is_in_order);
        if ascends && (1..=i32::MAX.into()).contains(&offset) && !address.is_constant() {
            let words = [address.0, self.builder.int(pointer, offset).0, Inst::NO_WRAP];
            return Ok(Val { ty: base.ty, value: self.builder.push(Op::Add, pointer, words) });
        }
        Ok(Val { ty: base.ty, value: self.builder.offset(address, offset) })
    }

    /// Whether it is the address of a variable's first byte, below which nothing is in bounds.
    fn starts_variable(&self, address: Value) -> bool {
        let def = self.builder.function().def(address);
        let data = (def.op == Op::SymbolAddr && def.bits() == 0)
            .then(|| self.module.symbols.get(def.symbol().index()));
        data.flatten()
            .is_some_and(|it| matches!(it.kind, SymbolKind::Data(_)) && it.linkage != Linkage::Weak)
    }

    #[inline]
    fn index_number(&self, index: Val) -> Res<Option<i64>> {
        if self.types()[index.ty].class != Class::Int {
            return Err(self.wrong_type("getelementptr", index.ty));
        }
        Ok(self.as_number(index.value))
    }

    #[inline]
    fn step(&self, ty: &mut TypeId, position: usize, number: Option<i64>) -> Res<Step> {
        if position == 0 {
            return self.types().size(*ty).map(Step::Stride);
        }
        let (next, step) = self.types().step(*ty, number)?;
        *ty = next;
        Ok(step)
    }

    /// The number in all lanes of a constant vector of `i32`, as an index into a struct is.
    fn uniform_index(&self, index: Value) -> Option<i64> {
        let (function, def) = (self.builder.function(), self.builder.function().def(index));
        let is_candidate = def.op == Op::Bytes && def.ty().element() == Type::I32;
        let (lanes, _) = is_candidate.then(|| function.bytes_of(def))?.as_chunks();
        lanes.iter().all(|lane| *lane == lanes[0]).then(|| i32::from_le_bytes(lanes[0]).into())
    }

    #[cold]
    fn vector_gep(&mut self, source: TypeId, operands: &[Val]) -> Res<Val> {
        let base = operands[0];
        let shape = operands.iter().find(|operand| self.ir(operand.ty).is_vector());
        let (Some(shape), Class::Pointer) = (shape, self.types()[base.ty].class) else {
            return Err(self.wrong_type("getelementptr", base.ty));
        };
        let result =
            self.scratch.types.shaped_like(shape.ty, self.scratch.types.element(base.ty))?;
        let (vector, pointer) = (self.ir(result), self.builder.pointer());
        let widen = |lower: &mut Self, operand: Val| match lower.ir(operand.ty) {
            ir if !ir.is_vector() => {
                let lane = lower.builder.resize(pointer, ir, operand.value, true);
                lower.splat(vector, lane)
            }
            ir if ir.lanes() == vector.lanes() => {
                Ok(lower.builder.resize(vector, ir, operand.value, true))
            }
            _ => fail!("the vectors of a `getelementptr` differ in length"),
        };
        let (mut address, mut offset, mut ty) = (widen(self, base)?, 0i64, source);
        for (position, &index) in operands[1..].iter().enumerate() {
            self.budget.spend(vector.lanes().into())?;
            let number = self.index_number(index)?.or_else(|| self.uniform_index(index.value));
            match (self.step(&mut ty, position, number)?, number) {
                (Step::Offset(field), _) => offset = offset.wrapping_add(field as i64),
                (Step::Stride(stride), Some(number)) => {
                    offset = offset.wrapping_add(number.wrapping_mul(stride as i64));
                }
                (Step::Stride(stride), None) => {
                    let index = widen(self, index)?;
                    let scaled = self.scale(vector, index, stride)?;
                    address = self.builder.binary(Op::Add, vector, address, scaled);
                }
            }
        }
        if offset != 0 {
            let offset = self.splat_bits(vector, offset as u128)?;
            address = self.builder.binary(Op::Add, vector, address, offset);
        }
        Ok(Val { ty: result, value: address })
    }

    #[inline]
    fn flags(&self, ty: TypeId, access: Access) -> MemFlags {
        let align = access.align.unwrap_or_else(|| self.types()[ty].alignment.abi);
        MemFlags::aligned(align).volatile(access.volatile)
    }

    #[inline(always)]
    pub fn load(&mut self, ty: TypeId, address: Val, access: Access) -> Res<Val> {
        let (address, flags) = (self.expect(address, TypeId::PTR)?, self.flags(ty, access));
        match self.ir(ty) {
            Type::VOID => self.load_aggregate(ty, address, flags),
            ir => {
                let value = self.scratch.forwarding.load(&mut self.builder, ir, address, flags);
                // A pointer may have been stored there.
                Ok(Val {
                    ty,
                    value: if self.is_integer_on_gpu(ty) { self.hide(ir, value)? } else { value },
                })
            }
        }
    }

    #[inline(never)]
    fn load_aggregate(&mut self, ty: TypeId, address: Value, flags: MemFlags) -> Res<Val> {
        self.build(ty, |lower, _, leaf| {
            let address = lower.builder.offset(address, leaf.offset as i64);
            let value = lower.builder.load(leaf.ty, address, flags.at_offset(leaf.offset));
            let is_integer = lower.types().is_for_gpu && leaf.ty == Type::I64 && !leaf.is_pointer;
            if is_integer { lower.hide_word(value) } else { value }
        })
    }

    #[inline(always)]
    pub fn store(&mut self, value: Val, address: Val, access: Access) -> Res<()> {
        let (address, flags) = (self.expect(address, TypeId::PTR)?, self.flags(value.ty, access));
        match self.ir(value.ty) {
            Type::VOID => return self.store_aggregate(value, address, flags),
            ir => self.scratch.forwarding.store(&mut self.builder, ir, value.value, address, flags),
        }
        Ok(())
    }

    #[inline(never)]
    fn store_aggregate(&mut self, value: Val, address: Value, flags: MemFlags) -> Res<()> {
        self.scratch.types.leaves(value.ty, &mut self.scratch.shape)?;
        for index in 0..self.leaf_count(value)? {
            let (leaf, part) = (self.scratch.shape[index], self.leaf(value, index));
            let address = self.builder.offset(address, leaf.offset as i64);
            self.builder.store(leaf.ty, part, address, flags.at_offset(leaf.offset));
        }
        Ok(())
    }

    /// Only a GPU has a use for any scope but the whole system, which is the strongest.
    fn scope(&self, scope: Scope) -> Scope {
        if self.types().is_for_gpu { scope } else { Scope::System }
    }

    /// Checks an atomic access, and gives its type, address and flags.
    fn atomic(&self, ty: TypeId, address: Val, access: Access) -> Res<(Type, Value, MemFlags)> {
        let ir = self.ir(ty);
        if ir.is_vector() || ir.bits() < 8 || !ir.bits().is_power_of_two() {
            return unsupported(format_args!("an atomic access to `{}`", self.types().show(ty)));
        }
        let natural = ir.bytes().trailing_zeros() as u8;
        let align = access.align.unwrap_or(natural);
        if align < natural {
            return unsupported("an atomic access that is not aligned to its size");
        }
        let flags = MemFlags::aligned(align).volatile(access.volatile);
        Ok((ir, self.expect(address, TypeId::PTR)?, flags))
    }

    pub fn atomic_load(
        &mut self,
        ty: TypeId,
        at: Val,
        access: Access,
        (order, scope): Synchronization,
    ) -> Res<Val> {
        let (ir, at, flags) = self.atomic(ty, at, access)?;
        if matches!(order, Ordering::Release | Ordering::AcqRel) {
            fail!("an atomic load cannot release");
        }
        let value = self.builder.push(
            Op::AtomicLoad,
            ir,
            [at.0, flags.ordered(order).scoped(self.scope(scope)).0, 0],
        );
        Ok(Val { ty, value })
    }

    pub fn atomic_store(
        &mut self,
        value: Val,
        at: Val,
        access: Access,
        (order, scope): Synchronization,
    ) -> Res<()> {
        let (ir, at, flags) = self.atomic(value.ty, at, access)?;
        if matches!(order, Ordering::Acquire | Ordering::AcqRel) {
            fail!("an atomic store cannot acquire");
        }
        self.builder.push(
            Op::AtomicStore,
            ir,
            [value.value.0, at.0, flags.ordered(order).scoped(self.scope(scope)).0],
        );
        Ok(())
    }

    /// `atomicrmw`, with the operation by its code.
    pub fn atomic_update(
        &mut self,
        code: usize,
        [at, operand]: [Val; 2],
        access: Access,
        (order, scope): Synchronization,
    ) -> Res<Val> {
        let Some(&(name, op)) = UPDATES.get(code) else {
            fail!("unknown operation {code} in `atomicrmw`");
        };
        let (ir, at, flags) = self.atomic(operand.ty, at, access)?;
        match (op.domain(), self.types()[operand.ty].class) {
            (Domain::Any, _) | (Domain::Int, Class::Int) | (Domain::Float, Class::Float) => {}
            _ => return Err(self.wrong_type(name, operand.ty)),
        }
        let value = self.builder.push(
            op,
            ir,
            [operand.value.0, at.0, flags.ordered(order).scoped(self.scope(scope)).0],
        );
        Ok(Val { ty: operand.ty, value })
    }

    pub fn compare_swap(
        &mut self,
        [at, expected, new]: [Val; 3],
        access: Access,
        (success, scope): Synchronization,
        failure: Ordering,
    ) -> Res<Val> {
        let (ir, at, _) = self.atomic(expected.ty, at, access)?;
        self.expect(new, expected.ty)?;
        if !ir.is_int() {
            return Err(self.wrong_type("cmpxchg", new.ty));
        }
        let old = if self.types().is_for_gpu && matches!(ir, Type::I32 | Type::I64) {
            let order = match (success, failure) {
                (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
                _ => Ordering::ALL[(success as usize).max(failure as usize)],
            };
            self.swap_within([at, expected.value, new.value], (order, scope))
        } else {
            self.builder.ternary(Op::CompareSwap, ir, at, expected.value, new.value)
        };
        let swapped = self.builder.icmp(IntPredicate::Eq, ir, old, expected.value);
        let ty = self.scratch.types.structure(&[new.ty, TypeId::I1], false)?;
        self.build(ty, |_, index, _| [old, swapped][index])
    }

    pub fn fence(&mut self, (order, scope): Synchronization, single_thread: bool) -> Res<()> {
        if order == Ordering::Relaxed {
            fail!("a fence must acquire or release");
        }
        let order = if single_thread { Ordering::Relaxed } else { order };
        self.builder.push(Op::Fence, Type::VOID, [order as u32, self.scope(scope) as u32, 0]);
        Ok(())
    }

    pub fn va_arg(&mut self, list: Val, ty: TypeId) -> Res<Val> {
        let list = self.expect(list, TypeId::PTR)?;
        match self.ir(ty) {
            ir @ (Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64) => {
                Ok(Val { ty, value: self.builder.unary(Op::VaArg, ir, list) })
            }
            _ => unsupported(format_args!("`va_arg` of `{}`", self.types().show(ty))),
        }
    }
}
