//! Expressions in the shapes that rules look for, with numbers near the edges. All are defined.

use bisel_ir::{IntPredicate, MemFlags, Op, Type, Value};

use crate::statements::{Body, MEMORY_SIZE};

pub const TYPES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I32, Type::I64];

impl Body<'_> {
    pub fn number(&mut self, ty: Type) -> i64 {
        let power = 1i64 << self.random.below(ty.bits());
        let number = match self.random.below(8) {
            0 | 1 => self.random.below(12).into(),
            2 => power,
            3 => power.wrapping_sub(1),
            4 => power.wrapping_add(1),
            5 => self.random.pick(&[0xff, 0xffff, 0xffff_ffff, 10, 100, 24, 1_000_000_007]),
            _ => (self.random.word() >> self.random.below(64)) as i64,
        };
        let number = if self.random.one_in(4) { number.wrapping_neg() } else { number };
        number << (64 - ty.bits()) >> (64 - ty.bits())
    }

    pub fn with(&mut self, op: Op, a: Value, number: i64) -> Value {
        let ty = self.out.type_of(a);
        let b = self.out.int(ty, number);
        self.out.binary(op, ty, a, b)
    }

    pub fn resized(&mut self, ty: Type, value: Value) -> Value {
        let is_signed = self.random.one_in(2);
        self.out.resize(ty, self.out.type_of(value), value, is_signed)
    }

    /// At least 64 bytes follow it.
    pub fn address(&mut self) -> Value {
        let base = if self.random.one_in(4) { self.array } else { self.memory };
        let mut index = match self.counters.last() {
            Some(&counter) if !self.random.one_in(3) => {
                self.out.load(Type::I64, counter, MemFlags::aligned(3))
            }
            _ if self.random.one_in(3) => {
                let index = self.expression(Type::I64, 1);
                self.with(Op::And, index, 7)
            }
            _ => return self.out.offset(base, self.random.below(24).into()),
        };
        if self.random.one_in(2) {
            let step = self.random.below(3);
            index = self.with(Op::Add, index, step.into());
        }
        let stride = self.random.pick(&[1, 2, 4, 8, 12, 16, 24, 22]);
        let scaled = self.with(Op::Mul, index, stride);
        let sum = self.out.binary(Op::Add, Type::I64, base, scaled);
        self.out.offset(sum, self.random.below(MEMORY_SIZE as u32 / 32).into())
    }

    pub fn condition(&mut self, depth: u32) -> Value {
        if depth > 0 && self.random.one_in(3) {
            let [a, b] = [(); 2].map(|()| self.condition(depth - 1));
            let constant = self.out.int(Type::I1, self.random.below(2).into());
            return match self.random.below(5) {
                0 => self.with(Op::Xor, a, 1),
                1 => self.out.select(Type::I1, a, b, constant),
                2 => self.out.select(Type::I1, a, constant, b),
                _ => self.out.binary(self.random.pick(&[Op::And, Op::Or]), Type::I1, a, b),
            };
        }
        let ty = self.random.pick(&TYPES);
        let (a, b) = (self.expression(ty, depth), self.operand(ty, depth));
        match self.random.below(12) {
            0 => self.out.convert(Op::Trunc, Type::I1, ty, a),
            1 => {
                let (count, few) = (self.out.unary(Op::Ctpop, ty, a), self.random.below(3));
                let few = self.out.int(ty, few.into());
                self.out.icmp(self.random.pick(&IntPredicate::ALL[..6]), ty, count, few)
            }
            2 => {
                let low = self.with(Op::And, a, 0xffff_ffff);
                self.out.icmp(self.random.pick(&IntPredicate::ALL), ty, low, b)
            }
            _ => self.out.icmp(self.random.pick(&IntPredicate::ALL), ty, a, b),
        }
    }

    /// Most often a constant.
    fn operand(&mut self, ty: Type, depth: u32) -> Value {
        let number = self.number(ty);
        if self.random.one_in(3) { self.expression(ty, depth) } else { self.out.int(ty, number) }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let value = match self.random.below(6) {
            0 | 1 if !self.recent.is_empty() => self.random.pick(&self.recent),
            2 => {
                let address = self.address();
                self.out.load(self.random.pick(&TYPES), address, MemFlags::aligned(0))
            }
            3 if self.random.one_in(4) => self.out.load(ty, self.table, MemFlags::aligned(0)),
            _ => {
                let (own, slot) = self.random.pick(&self.variables);
                self.out.load(own, slot, MemFlags::aligned(0))
            }
        };
        self.resized(ty, value)
    }

    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let value = if depth == 0 { self.leaf(ty) } else { self.compound(ty, depth - 1) };
        self.recent.push(value);
        self.recent.drain(..self.recent.len().saturating_sub(4));
        value
    }

    fn compound(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let own = if self.random.one_in(5) { self.random.pick(&TYPES) } else { ty };
        let (a, width) = (self.expression(own, depth), i64::from(own.bits()));
        let count = self.random.pick(&[1, 3, 8, 16, 24, 32, width - 1, width - 8]) % width;
        let value = match self.random.below(16) {
            0..5 => {
                let (op, b) =
                    (self.random.pick(&[Add, Sub, Mul, And, Or, Xor]), self.operand(own, depth));
                if self.random.one_in(5) {
                    self.out.binary(op, own, b, a)
                } else {
                    self.out.binary(op, own, a, b)
                }
            }
            5 | 6 => {
                let op = self.random.pick(&[Shl, LShr, AShr]);
                self.with(op, a, count)
            }
            7 => {
                let [first, second] = [(); 2].map(|()| self.random.pick(&[Shl, LShr, AShr]));
                let shifted = self.with(first, a, count);
                self.with(second, shifted, count)
            }
            8 | 9 => self.division(own, a),
            10 => {
                let (test, b) = (self.condition(depth), self.operand(own, 0));
                let a = if self.random.one_in(2) { a } else { self.operand(own, 0) };
                self.out.select(own, test, a, b)
            }
            11 => self.condition(depth),
            12 if count != 0 => {
                let (left, right) = (self.with(Shl, a, count), self.with(LShr, a, width - count));
                self.out.binary(Or, own, left, right)
            }
            13 if self.random.one_in(2) => self.assembled(),
            13 => {
                let (shifted, kept) = (self.with(LShr, a, count), self.number(own));
                let field = self.with(And, shifted, kept);
                let (wide, scale) = (self.resized(Type::I64, field), self.random.below(9));
                self.with(Shl, wide, scale.into())
            }
            14 => {
                let op =
                    self.random.pick(&[SMin, SMax, UMin, UMax, RotL, RotR, UMulHigh, SMulHigh]);
                let b = self.operand(own, 0);
                self.out.binary(op, own, a, b)
            }
            _ => self.out.unary(
                self.random.pick(&[Abs, Ctlz, Cttz, Ctpop, BitReverse, Freeze]),
                own,
                a,
            ),
        };
        self.resized(ty, value)
    }

    fn division(&mut self, ty: Type, a: Value) -> Value {
        let divisor = match self.number(ty) {
            0 | -1 => {
                let any = self.expression(ty, 0);
                let small = self.with(Op::And, any, 62);
                self.with(Op::Or, small, 1)
            }
            number => self.out.int(ty, number),
        };
        let ops = self.random.pick(&[[Op::UDiv, Op::URem], [Op::SDiv, Op::SRem]]);
        let [x, y] = [(); 2].map(|()| self.out.binary(self.random.pick(&ops), ty, a, divisor));
        if self.random.one_in(2) { x } else { self.out.binary(Op::Add, ty, x, y) }
    }

    /// The position of each byte of a number in memory, now and then with a flaw.
    pub fn byte_order(&mut self) -> Vec<(i64, i64)> {
        let (size, is_reversed) = (self.random.pick(&[2, 4, 8, 3]), self.random.one_in(2));
        let mut order: Vec<_> =
            (0..size).map(|it| (it, 8 * if is_reversed { size - 1 - it } else { it })).collect();
        order[0].0 += i64::from(self.random.one_in(8));
        if self.random.one_in(2) {
            order.reverse();
        }
        order
    }

    fn assembled(&mut self) -> Value {
        let (address, mut whole) = (self.address(), self.out.int(Type::I64, 0));
        for (offset, shift) in self.byte_order() {
            let place = self.out.offset(address, offset);
            let byte = self.out.load(Type::I8, place, MemFlags::aligned(0));
            let wide = self.out.resize(Type::I64, Type::I8, byte, false);
            let shifted = self.with(Op::Shl, wide, shift);
            whole = self.out.binary(Op::Or, Type::I64, whole, shifted);
            if self.random.one_in(20) {
                self.out.store(Type::I64, whole, address, MemFlags::aligned(0));
            }
        }
        whole
    }
}
