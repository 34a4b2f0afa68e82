//! Accesses to memory, all within their objects, which hold no poison.

use bisel_ir::{Domain, Inst, MemFlags, Op, Ordering, Shape, Type, Value};

use super::{Body, MAX_BYTES, MEMORY_SIZE};

const UNALIGNED: MemFlags = MemFlags(0);

/// What holds a value in memory with no bit to spare.
fn container(ty: Type) -> Type {
    if ty.bits().is_multiple_of(8) { ty } else { Type::int(8 * ty.bytes()) }
}

impl Body<'_> {
    /// A stack object as large as the memory.
    pub fn add_slot(&mut self) {
        let pointer = self.plan.pointer;
        let size = self.out.int(pointer, MEMORY_SIZE.into());
        let align_log2 = self.random.pick(&[4, 4, 4, 6]);
        let slot = match self.random.one_in(4) {
            true => {
                let any = self.operand(pointer);
                let spare = self.below(any, 100);
                let size = self.out.binary(Op::Add, pointer, spare, size);
                self.out.push(Op::Alloca, pointer, [size.0, align_log2.into(), 0])
            }
            false => self.out.stack_slot(MEMORY_SIZE.into(), align_log2),
        };
        self.out.ternary(Op::MemCopy, Type::I64, slot, self.memory, size);
        self.slots.push(slot);
    }

    /// Of `MAX_BYTES`, aligned to `align`, which is at most 16.
    pub fn address(&mut self, align: u32, is_write: bool) -> Value {
        let mut address = match self.random.below(8) {
            0 => self
                .out
                .symbol_addr(self.plan.globals[usize::from(!is_write && self.random.one_in(2))], 0),
            1..4 if !self.slots.is_empty() => self.random.pick(&self.slots),
            _ => self.memory,
        };
        let pointer = self.plan.pointer;
        let indices: Vec<_> =
            self.pool.iter().copied().filter(|&it| self.out.type_of(it) == pointer).collect();
        if !indices.is_empty() && self.random.one_in(3) {
            let (any, shift) =
                (self.random.pick(&indices), self.random.below(5).max(align.ilog2()));
            let (index, shift) = (self.below(any, 8), self.out.int(pointer, shift.into()));
            let scaled = self.out.binary(Op::Shl, pointer, index, shift);
            address = self.step(address, scaled);
        }
        let offset = self.random.below(MEMORY_SIZE - MAX_BYTES - 8 * 16) / align * align;
        self.offset(address, offset)
    }

    /// Goes forwards within an object. With 32 bits it mostly promises so, as the reader does.
    fn step(&mut self, address: Value, distance: Value) -> Value {
        let is_promised = self.plan.pointer == Type::I32 && !self.random.one_in(4);
        let promise = if is_promised { Inst::NO_WRAP } else { 0 };
        self.out.push(Op::Add, self.plan.pointer, [address.0, distance.0, promise])
    }

    fn offset(&mut self, address: Value, offset: u32) -> Value {
        if address.is_constant() || offset == 0 {
            return self.out.offset(address, offset.into());
        }
        let distance = self.out.int(self.plan.pointer, offset.into());
        self.step(address, distance)
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let (whole, address) = (container(ty), self.address(1, false));
        let mut value = self.out.load(whole, address, UNALIGNED.volatile(self.random.one_in(20)));
        if whole != ty {
            value = self.out.resize(Type::int(ty.bits()), whole, value, false);
            value = self.out.convert(Op::Bitcast, ty, Type::int(ty.bits()), value);
        }
        self.without_nans(value)
    }

    /// Adds the value to what is somewhere in memory, so that nothing earlier is lost.
    pub fn record(&mut self, mut value: Value) {
        let (ty, offset) = (self.out.type_of(value), self.random.below(MEMORY_SIZE - MAX_BYTES));
        let whole = match container(ty) {
            whole if whole.element().is_int() => whole,
            _ if ty.is_vector() => ty.with_element(Type::int(ty.element().bits())),
            _ => Type::int(ty.bits()),
        };
        if whole.bits() > ty.bits() {
            value = self.out.convert(Op::Bitcast, Type::int(ty.bits()), ty, value);
            value = self.out.resize(whole, Type::int(ty.bits()), value, self.random.one_in(2));
        } else {
            value = self.out.convert(Op::Bitcast, whole, ty, value);
        }
        let address = self.offset(self.memory, offset);
        let before = self.out.load(whole, address, UNALIGNED);
        let after = self.out.binary(self.random.pick(&[Op::Add, Op::Xor]), whole, before, value);
        self.out.store(whole, after, address, UNALIGNED);
    }

    pub fn write(&mut self) {
        match self.random.below(6) {
            0 => self.bulk(),
            1 => self.atomic(),
            _ => {
                let ty = container(self.any_type());
                let (value, address) = (self.operand(ty), self.address(1, true));
                self.out.store(ty, value, address, UNALIGNED);
            }
        }
    }

    fn bulk(&mut self) {
        let (align, pointer) = (1 << self.random.below(4), self.plan.pointer);
        let (to, any) = (self.address(align, true), self.operand(pointer));
        let size = match self.random.one_in(4) {
            true => self.below(any, MAX_BYTES),
            false => self.out.int(pointer, self.random.below(MAX_BYTES + 1).into()),
        };
        let (op, source) = match self.random.below(3) {
            0 => (Op::MemSet, self.operand(Type::I8)),
            1 => (Op::MemMove, self.address(align, false)),
            _ => (
                Op::MemCopy,
                self.out.symbol_addr(self.plan.globals[1], (align * self.random.below(9)).into()),
            ),
        };
        self.out.ternary(op, Type::int(8 * align), to, source, size);
    }

    fn atomic(&mut self) {
        let ty = Type::int(8 << self.random.below(4));
        let (value, address) = (self.operand(ty), self.address(ty.bytes(), true));
        let flags =
            MemFlags::aligned(ty.bytes().ilog2() as u8).ordered(self.random.pick(&Ordering::ALL));
        let old = if self.random.one_in(4) {
            let expected = if self.random.one_in(2) {
                self.out.load(ty, address, UNALIGNED)
            } else {
                self.operand(ty)
            };
            self.out.ternary(Op::CompareSwap, ty, address, expected, value)
        } else {
            let op =
                self.op_where(|op| op.shape() == Shape::Update && op.domain() != Domain::Float);
            self.out.push(op, ty, [value.0, address.0, flags.0])
        };
        self.pool.push(old);
        self.record(old);
    }
}
