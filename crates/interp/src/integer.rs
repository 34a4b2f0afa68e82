//! Integer operations on one lane, written once for `u128`, which serves up to 64 bits, and for
//! numbers of any size.
//!
//! Poison spreads only as far as it must where real programs rely on that, as for bit-fields: through
//! masks, shifts, extensions, carries and comparisons. Elsewhere it takes the whole result.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};

use bisel_ir::{IntPredicate, Op, Shape};
use num_bigint::BigUint;

use crate::{Bits, Outcome, undefined};

trait Number:
    Clone
    + Ord
    + From<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The value, and its poison.
    fn open(bits: &Bits) -> [Self; 2];
    /// Truncates.
    fn close(width: u32, value: Self, poison: Self) -> Bits;
    fn low(&self) -> u32;

    fn is_zero(&self) -> bool {
        *self == 0.into()
    }

    fn bit(&self, index: u32) -> bool {
        (self.clone() >> index).low() & 1 == 1
    }
}

impl Number for u128 {
    fn open(bits: &Bits) -> [u128; 2] {
        bits.halves()
    }

    fn close(width: u32, value: u128, poison: u128) -> Bits {
        Bits::from_halves(width, value, poison)
    }

    fn low(&self) -> u32 {
        *self as u32
    }
}

impl Number for BigUint {
    fn open(bits: &Bits) -> [BigUint; 2] {
        bits.big()
    }

    fn close(width: u32, value: BigUint, poison: BigUint) -> Bits {
        Bits::from_big(width, &value, &poison)
    }

    fn low(&self) -> u32 {
        self.iter_u32_digits().next().unwrap_or(0)
    }
}

/// `width` is that of the operands.
pub fn apply(op: Op, width: u32, immediate: u32, operands: &[Bits]) -> Outcome<Bits> {
    match width {
        ..=64 => Ring::<u128>::new(width).apply(op, immediate, operands),
        _ => Ring::<BigUint>::new(width).apply(op, immediate, operands),
    }
}

pub fn sign_extend(bits: &Bits, from: u32, to: u32) -> Bits {
    let sign = bits.field(from - 1, 1).known();
    let above = sign.map_or(Bits::poison(to - from), |sign| Bits::int(to - from, -(sign as i64)));
    Bits::join([(bits.clone(), from), (above, to - from)])
}

/// An exact result, which may not fit the width: whether it is negative, and its size.
type Exact<N> = (bool, N);

/// The numbers of one width.
struct Ring<N> {
    width: u32,
    ones: N,
    sign: N,
}

impl<N: Number> Ring<N> {
    fn new(width: u32) -> Ring<N> {
        Ring { width, ones: (N::from(1) << width) - 1.into(), sign: N::from(1) << (width - 1) }
    }

    fn negated(&self, number: N) -> N {
        ((number & self.ones.clone() ^ self.ones.clone()) + 1.into()) & self.ones.clone()
    }

    fn exact(&self, number: N, is_signed: bool) -> Exact<N> {
        if is_signed && number >= self.sign {
            (true, self.negated(number))
        } else {
            (false, number)
        }
    }

    fn wrapped(&self, (is_negative, size): Exact<N>) -> N {
        if is_negative { self.negated(size) } else { size & self.ones.clone() }
    }

    fn saturated(&self, (is_negative, size): Exact<N>, is_signed: bool) -> N {
        let limit = match (is_signed, is_negative) {
            (true, true) => self.sign.clone(),
            (true, false) => self.sign.clone() - 1.into(),
            (false, true) => 0.into(),
            (false, false) => self.ones.clone(),
        };
        self.wrapped((is_negative, size.min(limit)))
    }

    fn apply(&self, op: Op, immediate: u32, operands: &[Bits]) -> Outcome<Bits> {
        use Op::*;
        let [[a, pa], [b, pb], [c, pc]] =
            [0, 1, 2].map(|index| N::open(operands.get(index).unwrap_or(&Bits::ZERO)));
        let (width, any) = (self.width, pa.clone() | pb.clone());
        let (value, poison) = match op {
            And => (a.clone() & b.clone(), any & (a | pa) & (b | pb)),
            Or => (a.clone() | b.clone(), any & (self.ones.clone() ^ (a | b))),
            Xor => (a ^ b, any),
            Add | Sub | Mul => {
                let value = match op {
                    Add => a + b,
                    Sub => a + self.negated(b),
                    _ => a * b,
                };
                (value, any.clone() | self.negated(any))
            }
            Shl | LShr | AShr | UShlSat | SShlSat
                if !pb.is_zero() || b >= u64::from(width).into() =>
            {
                return Ok(Bits::poison(width));
            }
            Shl | LShr | AShr | Bswap | BitReverse => {
                (self.moved(op, a, b.low()), self.moved(op, pa, b.low()))
            }
            RotL | RotR if pb.is_zero() => (
                self.funnel(op == RotL, a.clone(), a, b.clone()),
                self.funnel(op == RotL, pa.clone(), pa, b),
            ),
            FShl | FShr if pc.is_zero() => {
                (self.funnel(op == FShl, a, b, c.clone()), self.funnel(op == FShl, pa, pb, c))
            }
            ICmp => {
                return Ok(self.compare(IntPredicate::ALL[immediate as usize], [a, pa], [b, pb]));
            }
            UDiv | SDiv | URem | SRem if !pb.is_zero() => {
                return undefined("the divisor is poison");
            }
            UDiv | SDiv | URem | SRem if b.is_zero() => return undefined("division by zero"),
            SDiv | SRem if a == self.sign && b == self.ones => {
                return undefined("signed division overflows");
            }
            _ if !(any | pc).is_zero() => {
                return Ok(Bits::poison(if op.shape() == Shape::Overflow { 1 } else { width }));
            }
            _ => (self.known(op, a, b), 0.into()),
        };
        Ok(N::close(if op.shape() == Shape::Overflow { 1 } else { width }, value, poison))
    }

    fn moved(&self, op: Op, number: N, count: u32) -> N {
        let reversed = |step: u32| {
            let part =
                |index: u32| (number.clone() >> (index * step)) & ((1u64 << step) - 1).into();
            (0..self.width / step).fold(N::from(0), |all, index| all << step | part(index))
        };
        match op {
            Op::Shl => number << count,
            Op::AShr if number >= self.sign => {
                ((number ^ self.ones.clone()) >> count) ^ self.ones.clone()
            }
            Op::Bswap => reversed(8),
            Op::BitReverse => reversed(1),
            _ => number >> count,
        }
    }

    fn funnel(&self, is_left: bool, high: N, low: N, count: N) -> N {
        let count = (count % u64::from(self.width).into()).low();
        (high << self.width | low) >> if is_left { self.width - count } else { count }
    }

    /// The answer is known if it is the same for the least and the most that each operand could be.
    fn compare(&self, predicate: IntPredicate, [a, pa]: [N; 2], [b, pb]: [N; 2]) -> Bits {
        use IntPredicate::*;
        if predicate.is_equality() {
            let any = pa | pb;
            let differs = (a | any.clone()) != (b | any.clone());
            return if differs || any.is_zero() {
                Bits::word((differs == (predicate == Ne)).into())
            } else {
                Bits::poison(1)
            };
        }
        let bounds = |value: N, poison: N| {
            let most = if predicate.is_signed() { value ^ self.sign.clone() } else { value }
                | poison.clone();
            [most.clone() ^ poison, most]
        };
        let ([least_a, most_a], [least_b, most_b]) = (bounds(a, pa), bounds(b, pb));
        let [one, other] =
            [(least_a, most_b), (most_a, least_b)].map(|(a, b)| match predicate.unsigned() {
                Ult => a < b,
                Ule => a <= b,
                Ugt => a > b,
                _ => a >= b,
            });
        if one == other { Bits::word(one.into()) } else { Bits::poison(1) }
    }

    /// The operands have no poison.
    fn known(&self, op: Op, a: N, b: N) -> N {
        use Op::*;
        let is_signed =
            matches!(op, SDiv | SRem | SMulHigh | SMin | SMax | Abs | SAddSat | SSubSat | SShlSat)
                || matches!(op, SAddOverflow | SSubOverflow | SMulOverflow);
        let ((sa, x), (sb, y)) =
            (self.exact(a.clone(), is_signed), self.exact(b.clone(), is_signed));
        let sum = |sb: bool| match (sa == sb, x >= y) {
            (true, _) => (sa, x.clone() + y.clone()),
            (false, true) => (sa, x.clone() - y.clone()),
            (false, false) => (sb, y.clone() - x.clone()),
        };
        let overflows = |exact: Exact<N>| {
            let (is_negative, size) = self.exact(self.wrapped(exact.clone()), is_signed);
            N::from((size != exact.1 || (is_negative != exact.0 && !size.is_zero())).into())
        };
        let count = |bits: &mut dyn Iterator<Item = u32>| N::from(bits.count() as u64);
        let a_is_less = || sum(!sb).0;
        match op {
            UDiv | SDiv => self.wrapped((sa != sb, x / y)),
            URem | SRem => self.wrapped((sa, x % y)),
            UMulHigh | SMulHigh if sa == sb => (x * y) >> self.width,
            SMulHigh => self.negated((x * y + self.ones.clone()) >> self.width),
            SMin | UMin => {
                if a_is_less() {
                    a
                } else {
                    b
                }
            }
            SMax | UMax => {
                if a_is_less() {
                    b
                } else {
                    a
                }
            }
            UAddSat | SAddSat => self.saturated(sum(sb), is_signed),
            USubSat | SSubSat => self.saturated(sum(!sb), is_signed),
            UShlSat | SShlSat => self.saturated((sa, x << b.low()), is_signed),
            UAddOverflow | SAddOverflow => overflows(sum(sb)),
            USubOverflow | SSubOverflow => overflows(sum(!sb)),
            UMulOverflow | SMulOverflow => overflows((sa != sb, x * y)),
            Abs => x,
            Ctlz => count(&mut (0..self.width).rev().take_while(|&index| !a.bit(index))),
            Cttz => count(&mut (0..self.width).take_while(|&index| !a.bit(index))),
            Ctpop => count(&mut (0..self.width).filter(|&index| a.bit(index))),
            _ => unreachable!("`{}` is no integer operation", op.name()),
        }
    }
}
