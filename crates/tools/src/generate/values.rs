//! Computations, each with the guards that keep it defined. No value is ever a NaN.

use bisel_interp::approximate;
use bisel_ir::verify::converts;
use bisel_ir::{FloatPredicate, IntPredicate, Op, Shape, Type, Value};

use super::Body;
use crate::sample;

impl Body<'_> {
    pub fn any_type(&mut self) -> Type {
        self.random.pick(&self.plan.types)
    }

    pub fn number(&mut self, ty: Type, number: i64) -> Value {
        sample::number(&mut self.out, ty, number)
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        let bits = sample::any(ty, self.random);
        let is_nan =
            |index| approximate(ty.element(), &bits.lane(ty, index)).is_none_or(f64::is_nan);
        if ty.element().is_float() && (0..ty.lanes()).any(is_nan) {
            return self.number(ty, 3);
        }
        sample::constant(&mut self.out, ty, &bits)
    }

    /// One that is at hand, if there is one. Recent ones are likelier, so that trees form.
    pub fn operand(&mut self, ty: Type) -> Value {
        let fitting: Vec<_> =
            self.pool.iter().copied().filter(|&it| self.out.type_of(it) == ty).collect();
        let variables: Vec<_> =
            (0..).zip(&self.variable_types).filter(|it| *it.1 == ty).map(|it| it.0).collect();
        match (self.random.below(10), fitting.last()) {
            (0, _) => self.constant(ty),
            (1..4, Some(&latest)) => latest,
            (4..6, Some(_)) => self.random.pick(&fitting),
            (..9, _) if !variables.is_empty() => {
                self.variables.read(&mut self.out, self.random.pick(&variables))
            }
            _ => self.load(ty),
        }
    }

    fn operand_or_constant(&mut self, ty: Type) -> Value {
        if self.random.one_in(3) { self.constant(ty) } else { self.operand(ty) }
    }

    /// `otherwise` where the test holds.
    fn unless(&mut self, holds: Value, otherwise: i64, value: Value) -> Value {
        let (ty, otherwise) =
            (self.out.type_of(value), self.number(self.out.type_of(value), otherwise));
        self.out.select(ty, holds, otherwise, value)
    }

    pub fn without_nans(&mut self, value: Value) -> Value {
        let ty = self.out.type_of(value);
        if !ty.element().is_float() {
            return value;
        }
        let is_nan = self.out.fcmp(FloatPredicate::Uno, ty, value, value);
        self.unless(is_nan, 5, value)
    }

    pub fn below(&mut self, value: Value, limit: u32) -> Value {
        let (ty, is_mask) = (self.out.type_of(value), limit.is_power_of_two());
        let limit = self.number(ty, i64::from(limit) - i64::from(is_mask));
        self.out.binary(if is_mask { Op::And } else { Op::URem }, ty, value, limit)
    }

    /// Of `i1`, with the lanes of `ty`.
    pub fn comparison(&mut self, ty: Type) -> Value {
        let (a, b) = (self.operand(ty), self.operand_or_constant(ty));
        match (ty.element().is_int(), self.random.below(8)) {
            (true, 0) if ty.element() != Type::I1 => {
                let op = self.op_where(|op| op.shape() == Shape::Overflow);
                self.out.binary(op, ty, a, b)
            }
            (true, _) => self.out.icmp(self.random.pick(&IntPredicate::ALL), ty, a, b),
            (false, 0) => self.out.push(Op::IsClass, ty, [a.0, self.random.below(1024), 0]),
            (false, _) => self.out.fcmp(self.random.pick(&FloatPredicate::ALL), ty, a, b),
        }
    }

    pub fn condition(&mut self) -> Value {
        let ty = self.any_type().element();
        self.comparison(ty)
    }

    pub fn op_where(&mut self, is_wanted: impl Fn(Op) -> bool) -> Op {
        self.random.pick(&Op::ALL.iter().copied().filter(|&op| is_wanted(op)).collect::<Vec<_>>())
    }

    /// A new value, which joins the pool.
    pub fn compute(&mut self, ty: Type) -> Value {
        let value = match self.random.below(12) {
            0 => {
                let condition =
                    if self.random.one_in(2) { self.comparison(ty) } else { self.condition() };
                let (a, b) = (self.operand(ty), self.operand_or_constant(ty));
                self.out.select(ty, condition, a, b)
            }
            1 | 2 => self.conversion(ty),
            3 | 4 if ty.is_vector() => self.rearrangement(ty),
            3 => self.part_of_vector(ty),
            _ if ty.element().is_int() => self.integer(ty),
            _ => self.float(ty),
        };
        self.pool.push(value);
        value
    }

    fn integer(&mut self, ty: Type) -> Value {
        use Op::*;
        let width = ty.element().bits();
        let exists = |op: Op| match op {
            Bswap => width.is_multiple_of(16),
            UMulHigh | SMulHigh => width <= 64,
            _ => (Add..=BitReverse).contains(&op) && op.shape() != Shape::Overflow,
        };
        let is_common = width == 1 || self.random.one_in(2);
        let op = if is_common {
            self.random.pick(&[Add, Sub, Mul, And, Or, Xor])
        } else {
            self.op_where(exists)
        };
        let (a, mut b) = (self.operand(ty), self.operand_or_constant(ty));
        match op {
            Shl | LShr | AShr | UShlSat | SShlSat if self.random.one_in(2) => {
                b = self.below(b, width)
            }
            Shl | LShr | AShr | UShlSat | SShlSat => {
                let count = self.random.below(width);
                b = self.number(ty, count.into());
            }
            UDiv | URem | SDiv | SRem if self.random.one_in(2) && width > 12 => {
                let divisor = if self.random.one_in(2) {
                    1 << self.random.below(11)
                } else {
                    1 + self.random.below(2000)
                };
                b = self.number(ty, divisor.into());
            }
            UDiv | URem | SDiv | SRem => {
                let one = self.number(ty, 1);
                let next = self.out.binary(Add, ty, b, one);
                let is_risky = self.out.icmp(IntPredicate::Ule, ty, next, one);
                b = self.unless(is_risky, 1, b);
            }
            _ => {}
        }
        self.apply(op, ty, a, b)
    }

    fn apply(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        match op.arity() {
            1 => self.out.unary(op, ty, a),
            2 => self.out.binary(op, ty, a, b),
            _ => {
                let c = self.operand_or_constant(ty);
                self.out.ternary(op, ty, a, b, c)
            }
        }
    }

    fn float(&mut self, ty: Type) -> Value {
        use Op::*;
        let is_common = self.random.one_in(2);
        // The rule checker has libm's routines for `fp128`, which are slow under an emulator.
        let exists = |op: Op| {
            (FRem..=RoundEven).contains(&op)
                && op != FMulAdd
                && (ty.element() != Type::F128 || matches!(op, FNeg | FAbs | CopySign))
        };
        let op = if is_common {
            self.random.pick(&[FAdd, FSub, FMul, FDiv])
        } else {
            self.op_where(exists)
        };
        let (mut a, b) = (self.operand(ty), self.operand_or_constant(ty));
        if matches!(op, MinNum | MaxNum) {
            let zero = self.number(ty, 0);
            let is_zero = self.out.fcmp(FloatPredicate::Oeq, ty, a, zero);
            a = self.unless(is_zero, 1, a);
        }
        let result = self.apply(op, ty, a, b);
        self.without_nans(result)
    }

    fn conversion(&mut self, to: Type) -> Value {
        let other = self.any_type();
        let same_shape = if to.is_vector() {
            Type::vector(other.element(), to.lanes())
        } else {
            Some(other.element())
        };
        let from = same_shape.filter(|it| it.bytes() <= super::MAX_BYTES).unwrap_or(to.as_bool());
        if to.element().is_int() && self.random.one_in(5) {
            let (holds, is_signed) = (self.comparison(from), self.random.one_in(2));
            return self.out.resize(to, to.as_bool(), holds, is_signed);
        }
        let is_fit = |op: Op| {
            op.shape() == Shape::Convert
                && converts(op, from, to)
                && bisel_ir::verify::in_domain(op.domain(), to)
        };
        if !Op::ALL.iter().any(|&op| is_fit(op)) {
            return self.operand(to);
        }
        let (mut op, mut value) = (self.op_where(is_fit), self.operand(from));
        if matches!(op, Op::FpToSi | Op::FpToUi) && to.element().bits() < 8 {
            op = Op::FpToSiSat;
        } else if matches!(op, Op::FpToSi | Op::FpToUi) {
            let (size, limit) = (
                self.out.unary(Op::FAbs, from, value),
                self.number(from, 1 << (to.element().bits() - 1).min(62)),
            );
            let is_large = self.out.fcmp(FloatPredicate::Oge, from, size, limit);
            value = self.unless(is_large, 9, if op == Op::FpToUi { size } else { value });
        }
        let result = self.out.convert(op, to, from, value);
        if op == Op::Bitcast { self.without_nans(result) } else { result }
    }

    fn lane_index(&mut self, ty: Type) -> Value {
        if self.random.one_in(4) {
            let any = self.operand(self.plan.pointer);
            return self.below(any, ty.lanes());
        }
        self.out.int(self.plan.pointer, self.random.below(ty.lanes()).into())
    }

    fn vector_of(&mut self, element: Type) -> Option<Type> {
        let fitting: Vec<_> = self
            .plan
            .types
            .iter()
            .copied()
            .filter(|it| it.is_vector() && it.element() == element)
            .collect();
        (!fitting.is_empty()).then(|| self.random.pick(&fitting))
    }

    fn part_of_vector(&mut self, ty: Type) -> Value {
        let Some(source) = self.vector_of(ty) else { return self.conversion(ty) };
        let vector = self.operand(source);
        if ty.is_int() && self.random.one_in(2) {
            let op = self.op_where(|op| op.shape() == Shape::Reduce);
            return self.out.unary(op, source, vector);
        }
        let index = self.lane_index(source);
        self.out.binary(Op::ExtractLane, source, vector, index)
    }

    fn rearrangement(&mut self, ty: Type) -> Value {
        if self.random.one_in(3) {
            let (vector, lane, index) =
                (self.operand(ty), self.operand(ty.element()), self.lane_index(ty));
            return self.out.ternary(Op::InsertLane, ty, vector, lane, index);
        }
        let source = self.vector_of(ty.element()).unwrap_or(ty);
        let (a, b) = (self.operand(source), self.operand(source));
        let mask = sample::shuffle_mask(source.lanes(), ty.lanes(), self.random);
        let mask = self.out.constant(ty.with_element(Type::I32), &mask);
        self.out.ternary(Op::Shuffle, ty, a, b, mask)
    }
}
