//! Integer operations in terms of the primitive ones, at any width.

use bisel_ir::IntPredicate::*;
use bisel_ir::{Inst, Op, Type, Value};

use super::Rewriter;

impl Rewriter<'_> {
    pub(super) fn integer(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, a, b) = (inst.op, inst.ty(), inst.arg(0), inst.arg(1));
        if !ty.is_int() || inst.source_type() != Type::VOID {
            return None;
        }
        let top = ty.bits() - 1;
        Some(match op {
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let predicate = match op {
                    Op::SMin => Slt,
                    Op::SMax => Sgt,
                    Op::UMin => Ult,
                    _ => Ugt,
                };
                let is_first = self.icmp(predicate, ty, a, b);
                self.select(ty, is_first, a, b)
            }
            Op::Abs => {
                let sign = self.with(Op::AShr, ty, a, top);
                let flipped = self.binary(Op::Xor, ty, a, sign);
                self.binary(Op::Sub, ty, flipped, sign)
            }
            Op::RotL => self.funnel(Op::FShl, ty, a, a, b),
            Op::RotR => self.funnel(Op::FShr, ty, a, a, b),
            Op::FShl | Op::FShr => self.funnel(op, ty, a, b, inst.arg(2)),
            Op::UMulHigh | Op::SMulHigh => self.multiply_high(op, ty, a, b)?,
            Op::UAddOverflow => {
                let sum = self.binary(Op::Add, ty, a, b);
                self.icmp(Ult, ty, sum, a)
            }
            Op::USubOverflow => self.icmp(Ult, ty, a, b),
            Op::SAddOverflow | Op::SSubOverflow => {
                // Without overflow, the sign of `b` says which way the result moves from `a`.
                let (plain, downwards) =
                    if op == Op::SAddOverflow { (Op::Add, Slt) } else { (Op::Sub, Sgt) };
                let result = self.binary(plain, ty, a, b);
                let (fell, should_fall) =
                    (self.icmp(Slt, ty, result, a), self.icmp_with(downwards, ty, b, 0));
                self.binary(Op::Xor, Type::I1, fell, should_fall)
            }
            Op::UMulOverflow => {
                let high = self.binary(Op::UMulHigh, ty, a, b);
                self.icmp_with(Ne, ty, high, 0)
            }
            Op::SMulOverflow => {
                let (low, high) =
                    (self.binary(Op::Mul, ty, a, b), self.binary(Op::SMulHigh, ty, a, b));
                let sign = self.with(Op::AShr, ty, low, top);
                self.icmp(Ne, ty, high, sign)
            }
            Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat | Op::UShlSat | Op::SShlSat => {
                self.saturating(op, ty, a, b)
            }
            Op::Ctpop | Op::Ctlz | Op::Cttz | Op::Bswap | Op::BitReverse if ty == Type::I64 => {
                self.word_bits(op, a)
            }
            Op::Select if ty == Type::I64 => {
                let (mask, other) = (self.resize(ty, Type::I1, a, true), inst.arg(2));
                let difference = self.binary(Op::Xor, ty, b, other);
                let chosen = self.binary(Op::And, ty, difference, mask);
                self.binary(Op::Xor, ty, other, chosen)
            }
            Op::Load | Op::Store if ty != Type::I1 => return None,
            _ if ty.bits() < 64 => self.promote(inst, Type::I64, Type::VOID)?,
            _ => return None,
        })
    }

    fn funnel(&mut self, op: Op, ty: Type, high: Value, low: Value, amount: Value) -> Value {
        let (bits, is_left) = (ty.bits(), op == Op::FShl);
        let (kept, toward, other, away) =
            if is_left { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
        let known = self.known(ty, amount).filter(|_| bits <= 64 || bits.is_power_of_two());
        let (main, spill) = match known.map(|amount| (amount % u64::from(bits)) as u32) {
            _ if bits == 1 => return kept,
            Some(0) => return kept,
            Some(amount) => {
                (self.with(toward, ty, kept, amount), self.with(away, ty, other, bits - amount))
            }
            None => {
                let amount = if bits.is_power_of_two() {
                    self.with(Op::And, ty, amount, bits - 1)
                } else {
                    self.with(Op::URem, ty, amount, bits)
                };
                // In two steps, since a shift by the whole width is not defined.
                let (top, once) = (self.int(ty, (bits - 1).into()), self.with(away, ty, other, 1));
                let rest = self.binary(Op::Sub, ty, top, amount);
                (self.binary(toward, ty, kept, amount), self.binary(away, ty, once, rest))
            }
        };
        self.binary(Op::Or, ty, main, spill)
    }

    fn multiply_high(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let signed = op == Op::SMulHigh;
        if ty != Type::I64 {
            let double = Type::try_int(ty.bits() * 2)?;
            let (a, b) = (self.resize(double, ty, a, signed), self.resize(double, ty, b, signed));
            let product = self.binary(Op::Mul, double, a, b);
            let high = self.with(Op::LShr, double, product, ty.bits());
            return Some(self.resize(ty, double, high, false));
        }
        if signed {
            // A negative operand counts 2^64 too much as an unsigned one.
            let unsigned = self.binary(Op::UMulHigh, ty, a, b);
            return Some([(a, b), (b, a)].into_iter().fold(unsigned, |high, (one, other)| {
                let sign = self.with(Op::AShr, ty, one, 63);
                let excess = self.binary(Op::And, ty, sign, other);
                self.binary(Op::Sub, ty, high, excess)
            }));
        }
        let halves = |this: &mut Self, value| {
            (this.with(Op::And, ty, value, u32::MAX), this.with(Op::LShr, ty, value, 32))
        };
        let multiply_add = |this: &mut Self, a, b, c| {
            let product = this.binary(Op::Mul, ty, a, b);
            this.binary(Op::Add, ty, product, c)
        };
        let ((a_low, a_high), (b_low, b_high)) = (halves(self, a), halves(self, b));
        let lowest = self.binary(Op::Mul, ty, a_low, b_low);
        let carry = halves(self, lowest).1;
        let first = multiply_add(self, a_high, b_low, carry);
        let (first_low, first_high) = halves(self, first);
        let second = multiply_add(self, a_low, b_high, first_low);
        let (high, carry) =
            (multiply_add(self, a_high, b_high, first_high), halves(self, second).1);
        Some(self.binary(Op::Add, ty, high, carry))
    }

    fn saturating(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        let (plain, check) = match op {
            Op::UAddSat => (Op::Add, Op::UAddOverflow),
            Op::USubSat => (Op::Sub, Op::USubOverflow),
            Op::SAddSat => (Op::Add, Op::SAddOverflow),
            Op::SSubSat => (Op::Sub, Op::SSubOverflow),
            Op::UShlSat => (Op::Shl, Op::LShr),
            _ => (Op::Shl, Op::AShr),
        };
        let result = self.binary(plain, ty, a, b);
        let limit = match op {
            Op::UAddSat | Op::UShlSat => self.int(ty, -1),
            Op::USubSat => self.int(ty, 0),
            // A signed result can only overflow on the side that `a` is on.
            _ => {
                let (sign, largest) =
                    (self.with(Op::AShr, ty, a, ty.bits() - 1), self.mask(ty, 0..ty.bits() - 1));
                self.binary(Op::Xor, ty, sign, largest)
            }
        };
        let overflows = if plain == Op::Shl {
            let back = self.binary(check, ty, result, b);
            self.icmp(Ne, ty, back, a)
        } else {
            self.binary(check, ty, a, b)
        };
        self.select(ty, overflows, limit, result)
    }

    /// Counts or permutes the bits of a 64-bit word.
    fn word_bits(&mut self, op: Op, mut value: Value) -> Value {
        let ty = Type::I64;
        // The lower half of each group of `2 * width` bits.
        let lower_halves = |width: u32| (u64::MAX / ((1 << width) + 1)) as i64;
        let halves = |this: &mut Self, value, width: u32| {
            let upper = this.with(Op::LShr, ty, value, width);
            (
                this.with(Op::And, ty, value, lower_halves(width)),
                this.with(Op::And, ty, upper, lower_halves(width)),
            )
        };
        match op {
            // A product adds up the counts of all the bytes in its highest one.
            Op::Ctpop if self.table.allows(Op::Mul, ty, Type::VOID) => {
                let upper = halves(self, value, 1).1;
                let pairs = self.binary(Op::Sub, ty, value, upper);
                let (lower, upper) = halves(self, pairs, 2);
                let nibbles = self.binary(Op::Add, ty, lower, upper);
                let upper = self.with(Op::LShr, ty, nibbles, 4);
                let sums = self.binary(Op::Add, ty, nibbles, upper);
                let bytes = self.with(Op::And, ty, sums, lower_halves(4));
                let total = self.with(Op::Mul, ty, bytes, 0x0101_0101_0101_0101i64);
                self.with(Op::LShr, ty, total, 56)
            }
            Op::Ctpop => [1, 2, 4, 8, 16, 32].into_iter().fold(value, |value, width| {
                let (lower, upper) = halves(self, value, width);
                self.binary(Op::Add, ty, lower, upper)
            }),
            Op::Ctlz => {
                for width in [1, 2, 4, 8, 16, 32] {
                    let smeared = self.with(Op::LShr, ty, value, width);
                    value = self.binary(Op::Or, ty, value, smeared);
                }
                let leading = self.with(Op::Xor, ty, value, -1);
                self.unary(Op::Ctpop, ty, leading)
            }
            Op::Cttz => {
                let (inverse, less) =
                    (self.with(Op::Xor, ty, value, -1), self.with(Op::Add, ty, value, -1));
                let trailing = self.binary(Op::And, ty, inverse, less);
                self.unary(Op::Ctpop, ty, trailing)
            }
            _ => {
                let (widths, start) = if op == Op::Bswap {
                    ([8, 16, 32], value)
                } else {
                    ([1, 2, 4], self.unary(Op::Bswap, ty, value))
                };
                widths.into_iter().fold(start, |value, width| {
                    let (lower, upper) = halves(self, value, width);
                    let raised = self.with(Op::Shl, ty, lower, width);
                    self.binary(Op::Or, ty, raised, upper)
                })
            }
        }
    }
}
