//! The primitive operations on integers whose width is a multiple of 64 bits, limb by limb.

use bisel_ir::{Inst, IntPredicate, Op, Type, Value};

use super::Rewriter;
use super::values::Pieces;

const LIMB: Type = Type::I64;

impl Rewriter<'_> {
    pub(super) fn split(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, source) = (inst.op, inst.ty(), inst.source_type());
        // The few widths just below the limit have no container, and so no operations.
        if [ty, source].iter().any(|ty| ty.is_int() && ty.bits() > 64 && ty.bits() % 64 != 0) {
            return None;
        }
        let count = ty.bits() as usize / 64;
        let arg = |this: &Self, index: usize| this.pieces(inst.arg(index), count);
        let limbs: Pieces = match op {
            Op::And | Op::Or | Op::Xor => arg(self, 0)
                .into_iter()
                .zip(arg(self, 1))
                .map(|(a, b)| self.binary(op, LIMB, a, b))
                .collect(),
            Op::Select => arg(self, 1)
                .into_iter()
                .zip(arg(self, 2))
                .map(|(a, b)| self.select(LIMB, inst.arg(0), a, b))
                .collect(),
            Op::Freeze => arg(self, 0).into_iter().map(|a| self.unary(op, LIMB, a)).collect(),
            Op::Bswap | Op::BitReverse => {
                arg(self, 0).into_iter().rev().map(|a| self.unary(op, LIMB, a)).collect()
            }
            Op::Add | Op::Sub => self.add_limbs(op, &arg(self, 0), &arg(self, 1)),
            Op::Mul => self.multiply_limbs(&arg(self, 0), &arg(self, 1)),
            Op::Shl | Op::LShr | Op::AShr => self.shift_limbs(op, arg(self, 0), arg(self, 1)[0]),
            Op::ICmp => {
                return Some(self.compare_limbs(
                    IntPredicate::ALL[inst.immediate() as usize],
                    &arg(self, 0),
                    &arg(self, 1),
                ));
            }
            Op::Ctpop | Op::Ctlz | Op::Cttz => {
                let total = self.count_in_limbs(op, arg(self, 0));
                return Some(self.resize(ty, LIMB, total, false));
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem if ty.bits() > self.widest_call().bits() => {
                return Some(self.divide_bit_by_bit(inst));
            }
            Op::Trunc if count < 2 => {
                return Some(self.resize(ty, LIMB, self.pieces(inst.arg(0), 1)[0], false));
            }
            Op::Trunc => arg(self, 0),
            Op::ZExt | Op::SExt => {
                let mut limbs = match source.bits() {
                    ..=64 => Pieces::from_slice(&[self.resize(
                        LIMB,
                        source,
                        inst.arg(0),
                        op == Op::SExt,
                    )]),
                    bits => self.pieces(inst.arg(0), bits as usize / 64),
                };
                let fill = self.fill_above(limbs[limbs.len() - 1], op == Op::SExt);
                limbs.resize(count, fill);
                limbs
            }
            Op::Load => (0..count as u32)
                .map(|index| self.load(LIMB, inst.arg(0), index * 8, inst.mem_flags()))
                .collect(),
            Op::Store => {
                (0..).zip(arg(self, 0)).for_each(|(index, limb)| {
                    self.store(LIMB, limb, inst.arg(1), index * 8, inst.mem_flags())
                });
                return Some(Value::NONE);
            }
            _ => return None,
        };
        Some(self.compound(limbs))
    }

    fn fill_above(&mut self, top: Value, signed: bool) -> Value {
        if signed { self.with(Op::AShr, LIMB, top, 63) } else { self.int(LIMB, 0) }
    }

    /// `a op b`, and whether it wrapped.
    fn with_carry(&mut self, op: Op, a: Value, b: Value) -> (Value, Value) {
        let result = self.binary(op, LIMB, a, b);
        let wrapped = if op == Op::Add {
            self.icmp(IntPredicate::Ult, LIMB, result, b)
        } else {
            self.icmp(IntPredicate::Ult, LIMB, a, b)
        };
        (result, self.resize(LIMB, Type::I1, wrapped, false))
    }

    fn add_limbs(&mut self, op: Op, a: &[Value], b: &[Value]) -> Pieces {
        let mut carry = None;
        let step = |(&a, &b)| {
            let (mut sum, mut out) = self.with_carry(op, a, b);
            if let Some(carry) = carry {
                let (total, again) = self.with_carry(op, sum, carry);
                (sum, out) = (total, self.binary(Op::Or, LIMB, out, again));
            }
            carry = Some(out);
            sum
        };
        a.iter().zip(b).map(step).collect()
    }

    /// Long multiplication, without the rows and columns of limbs that are known to be zero.
    fn multiply_limbs(&mut self, a: &[Value], b: &[Value]) -> Pieces {
        let mut product: Vec<Option<Value>> = vec![None; a.len()];
        for (row, &factor) in a.iter().enumerate() {
            let mut carry = None;
            for (column, &other) in b[..a.len() - row].iter().enumerate() {
                let (mut low, mut high) = (None, None);
                if self.known(LIMB, factor) != Some(0) && self.known(LIMB, other) != Some(0) {
                    low = Some(self.binary(Op::Mul, LIMB, factor, other));
                    high = (row + column + 1 < a.len())
                        .then(|| self.binary(Op::UMulHigh, LIMB, factor, other));
                }
                for addend in [product[row + column], carry].into_iter().flatten() {
                    let Some(partial) = low else {
                        low = Some(addend);
                        continue;
                    };
                    let (sum, out) = self.with_carry(Op::Add, partial, addend);
                    (low, high) = (
                        Some(sum),
                        Some(high.map_or(out, |high| self.binary(Op::Add, LIMB, high, out))),
                    );
                }
                (product[row + column], carry) = (low, high);
            }
        }
        product.into_iter().map(|limb| limb.unwrap_or_else(|| self.int(LIMB, 0))).collect()
    }

    /// Moves whole limbs by each bit of the amount from 64 up, and then bits between neighbours.
    fn shift_limbs(&mut self, op: Op, mut limbs: Pieces, amount: Value) -> Pieces {
        let (count, known) = (limbs.len(), self.known(LIMB, amount));
        let fill = self.fill_above(limbs[count - 1], op == Op::AShr);
        // From here on, each limb takes its bits from those after it.
        if op == Op::Shl {
            limbs.reverse();
        }
        for distance in (0..).map(|bit| 1 << bit).take_while(|&distance| distance < count) {
            let moved =
                |limbs: &Pieces, index: usize| limbs.get(index + distance).copied().unwrap_or(fill);
            limbs = match known.map(|amount| amount as usize & distance << 6) {
                Some(0) => continue,
                Some(_) => (0..count).map(|index| moved(&limbs, index)).collect(),
                None => {
                    let bit = self.with(Op::And, LIMB, amount, (distance << 6) as i64);
                    let is_set = self.icmp_with(IntPredicate::Ne, LIMB, bit, 0);
                    (0..count)
                        .map(|index| self.select(LIMB, is_set, moved(&limbs, index), limbs[index]))
                        .collect()
                }
            };
        }
        if known.is_none_or(|amount| amount % 64 != 0) {
            let bits = match known {
                Some(amount) => self.int(LIMB, (amount % 64) as i64),
                None => self.with(Op::And, LIMB, amount, 63),
            };
            for index in 0..count {
                limbs[index] = match (limbs.get(index + 1), op) {
                    _ if limbs[index] == fill => fill,
                    (None, _) => self.binary(op, LIMB, limbs[index], bits),
                    (Some(&lower), Op::Shl) => {
                        self.ternary(Op::FShl, LIMB, limbs[index], lower, bits)
                    }
                    (Some(&higher), _) => self.ternary(Op::FShr, LIMB, higher, limbs[index], bits),
                };
            }
        }
        if op == Op::Shl {
            limbs.reverse();
        }
        limbs
    }

    fn compare_limbs(&mut self, predicate: IntPredicate, a: &[Value], b: &[Value]) -> Value {
        if predicate.is_equality() {
            let mut differences = self.binary(Op::Xor, LIMB, a[0], b[0]);
            for (&a, &b) in a.iter().zip(b).skip(1) {
                let difference = self.binary(Op::Xor, LIMB, a, b);
                differences = self.binary(Op::Or, LIMB, differences, difference);
            }
            return self.icmp_with(predicate, LIMB, differences, 0);
        }
        let mut below = self.icmp(predicate.unsigned(), LIMB, a[0], b[0]);
        for index in 1..a.len() {
            let own = if index + 1 == a.len() { predicate } else { predicate.unsigned() };
            let here = self.icmp(own, LIMB, a[index], b[index]);
            let is_tie = self.icmp(IntPredicate::Eq, LIMB, a[index], b[index]);
            below = self.select(Type::I1, is_tie, below, here);
        }
        below
    }

    fn count_in_limbs(&mut self, op: Op, mut limbs: Pieces) -> Value {
        // The limb where the count starts comes last, to have the last word.
        if op == Op::Cttz {
            limbs.reverse();
        }
        let mut total = self.unary(op, LIMB, limbs[0]);
        for &limb in &limbs[1..] {
            let own = self.unary(op, LIMB, limb);
            total = self.binary(Op::Add, LIMB, total, own);
            if op != Op::Ctpop {
                let is_zero = self.icmp_with(IntPredicate::Eq, LIMB, limb, 0);
                total = self.select(LIMB, is_zero, total, own);
            }
        }
        total
    }

    /// For the widths that the runtime library lacks.
    fn divide_bit_by_bit(&mut self, inst: Inst) -> Value {
        let (op, ty, a, b) = (inst.op, inst.ty(), inst.arg(0), inst.arg(1));
        if matches!(op, Op::SDiv | Op::SRem) {
            let (size_a, size_b) = (self.unary(Op::Abs, ty, a), self.unary(Op::Abs, ty, b));
            let size =
                self.binary(if op == Op::SDiv { Op::UDiv } else { Op::URem }, ty, size_a, size_b);
            let signs = if op == Op::SDiv { self.binary(Op::Xor, ty, a, b) } else { a };
            let sign = self.with(Op::AShr, ty, signs, ty.bits() - 1);
            let flipped = self.binary(Op::Xor, ty, size, sign);
            return self.binary(Op::Sub, ty, flipped, sign);
        }
        let (step, done) = (self.out.create_block(), self.out.create_block());
        let (zero, bits) = (self.int(ty, 0), self.int(LIMB, ty.bits().into()));
        self.pass(step, &[(ty, a), (ty, zero), (LIMB, bits)]);
        self.out.jump(step);
        self.out.start_block(step);
        // The dividend leaves `digits` at the top as the quotient enters at the bottom.
        let (digits, rest, left) = (self.param(ty), self.param(ty), self.param(LIMB));
        let overflows = self.icmp_with(IntPredicate::Slt, ty, rest, 0);
        let (top, doubled) =
            (self.with(Op::LShr, ty, digits, ty.bits() - 1), self.with(Op::Shl, ty, rest, 1));
        let rest = self.binary(Op::Or, ty, doubled, top);
        let fits = self.icmp(IntPredicate::Uge, ty, rest, b);
        let fits = self.binary(Op::Or, Type::I1, fits, overflows);
        let reduced = self.binary(Op::Sub, ty, rest, b);
        let rest = self.select(ty, fits, reduced, rest);
        let (digit, digits) =
            (self.resize(ty, Type::I1, fits, false), self.with(Op::Shl, ty, digits, 1));
        let digits = self.binary(Op::Or, ty, digits, digit);
        let left = self.with(Op::Add, LIMB, left, -1);
        let goes_on = self.icmp_with(IntPredicate::Ne, LIMB, left, 0);
        self.pass(step, &[(ty, digits), (ty, rest), (LIMB, left)]);
        self.out.branch(goes_on, step, done);
        self.out.start_block(done);
        if op == Op::UDiv { digits } else { rest }
    }
}
