//! What only an optimising tier has a use for: the weights of branches, `disjoint` and `exact`.

use bisel_ir::{IntPredicate, Op, Type, Value};

use super::{Lower, Val};
use crate::error::Res;

/// LLVM's weights for `llvm.expect`.
const LIKELY: [u32; 2] = [2000, 1];

/// From a call of `llvm.expect`, for the next branch.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    value: Value,
    number: i64,
    /// For being that number, and for not being it.
    weights: [u32; 2],
}

impl Lower<'_> {
    #[inline]
    pub fn latest_value(&self) -> Value {
        Value(self.builder.next_value().0 - 1)
    }

    pub fn weigh(&mut self, terminator: Value, weights: [u32; 2]) {
        self.builder.weigh(terminator, weights);
    }

    /// An `or` that is `disjoint`, or a division that is `exact`. With a constant, the first is an
    /// addition, which an address can absorb, and the second a multiplication by the inverse.
    pub fn flagged_binary(&mut self, op: Op, a: Val, b: Val) -> Res<Val> {
        let ty = self.ir(b.ty);
        let is_known = self.scratch.reads_hints && ty.is_int() && a.ty == b.ty;
        match (op, is_known.then(|| self.builder.function().as_const(b.value)).flatten()) {
            (Op::Or, Some(_)) => self.binary(Op::Add, a, b),
            (Op::SDiv | Op::UDiv, Some(divisor @ 2..)) => {
                let (twos, odd) = (divisor.trailing_zeros(), divisor >> divisor.trailing_zeros());
                // Each of Newton's steps doubles the number of bits that are right, from three.
                let improve = |it: i64, _| it.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(it)));
                let [count, inverse] = [twos.into(), (0..5).fold(odd, improve)]
                    .map(|number| Val { value: self.builder.int(ty, number), ..b });
                let shifted =
                    self.binary(if op == Op::SDiv { Op::AShr } else { Op::LShr }, a, count)?;
                self.binary(Op::Mul, shifted, inverse)
            }
            _ => self.binary(op, a, b),
        }
    }

    pub(super) fn note_expectation(&mut self, args: &[Val]) {
        let function = self.builder.function();
        let constant = |index: usize| {
            let arg = args.get(index).filter(|arg| self.ir(arg.ty) != Type::VOID)?;
            function.as_const(arg.value)
        };
        let weights = constant(2).map_or(LIKELY, |bits| {
            let chance = f64::from_bits(bits as u64);
            [chance, 1.0 - chance].map(|share| (share * 65536.0) as u32)
        });
        let number = constant(1).filter(|_| self.scratch.reads_hints);
        self.expectation =
            number.map(|number| Expectation { value: args[0].value, number, weights });
    }

    /// Weighs the latest branch, if it tests the expected value or compares it with a number.
    #[cold]
    pub(super) fn weigh_as_expected(&mut self, condition: Value, expected: Expectation) {
        let (function, Expectation { value, number, weights }) =
            (self.builder.function(), expected);
        let test = function.def(condition);
        let holds = if condition == value {
            number != 0
        } else if test.op == Op::ICmp
            && test.arg(0) == value
            && let Some(other) = function.as_const(test.arg(1))
            && IntPredicate::ALL[test.immediate() as usize].is_equality()
        {
            (number == other) == (test.immediate() == IntPredicate::Eq as u32)
        } else {
            return;
        };
        self.weigh(self.latest_value(), if holds { weights } else { [weights[1], weights[0]] });
    }
}
