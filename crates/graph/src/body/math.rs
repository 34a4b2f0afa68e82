//! `exp`, `log`, `erf` and `tanh` without branches or tables, for `f32` and `f64`.
//!
//! `docs/mlir.md` states their errors, and a test measures them. The rational functions minimise the
//! greatest relative error up to their limit, beyond which the result rounds to 1.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E};

use bisel_ir::{FloatPredicate, Op, Type};

use super::{Body, Id};

/// `x * above(x²) / below(x²)`, with the lowest power first.
struct OddRational {
    limit: f64,
    above: &'static [f64],
    below: &'static [f64],
}

#[rustfmt::skip]
const ERF: [OddRational; 2] = [
    OddRational {
        limit: 3.92,
        above: &[FRAC_2_SQRT_PI, 0.18987525211346626, 0.052678736705218006, 0.003742656366890033, 0.0002843352551846681, 2.053918284971753e-6],
        below: &[1.0, 0.5016055040501126, 0.11388961030304984, 0.014923636451035007, 0.001156887970288684, 3.810243087503132e-5],
    },
    OddRational {
        limit: 5.93,
        above: &[
            FRAC_2_SQRT_PI, 0.22298687555852975, 0.06697602112289774, 0.007112665596820751, 0.000890384544812145,
            6.0838515951290795e-5, 4.259724397243512e-6, 1.927195023688129e-7, 8.07878633354382e-9, 2.2190871868146648e-10,
            4.950243114260218e-12, 4.5012308181356424e-14, 7.576143373439903e-17,
        ],
        below: &[
            1.0, 0.5309503064758863, 0.13633938877076027, 0.022464391849206417, 0.0026553188308973906,
            0.0002382322332081112, 1.6717015921525704e-5, 9.29440524956064e-7, 4.086458740121469e-8, 1.3919684887108957e-9,
            3.47808660157821e-11, 5.576571128195752e-13, 2.4044607893771615e-15, 1.0635099655228618e-18,
        ],
    },
];

#[rustfmt::skip]
const TANH: [OddRational; 2] = [
    OddRational {
        limit: 9.02,
        above: &[1.0, 0.13382487136900892, 0.003497222647424101, 2.063208041442149e-5, 1.3379376931328233e-8],
        below: &[1.0, 0.467158083024341, 0.025883459668676532, 0.0003288138168438463, 7.788178804210403e-7],
    },
    OddRational {
        limit: 19.1,
        above: &[
            1.0, 0.15180418417753358, 0.005974536653968995, 9.359621608450873e-5, 6.829403150652701e-7,
            2.4397207508179044e-9, 4.168412086132768e-12, 3.06040692107358e-15, 7.401205269877327e-19, 2.4951717568752753e-23,
        ],
        below: &[
            1.0, 0.4851375175108663, 0.03435370915759261, 0.0008280842354190585, 8.752682842736817e-6,
            4.4622086734179116e-8, 1.1106465520151142e-10, 1.2693705435355277e-13, 5.623995274182196e-17, 6.210387020143503e-21,
        ],
    },
];

/// ln 2 in two parts. The first is so short that its product with an exponent is exact.
const LN_2_PARTS: [f64; 2] = [0.693145751953125, 1.4286068203094173e-6];

/// The bits of the fraction, and the bias of the exponent.
fn format(ty: Type) -> (i64, i64) {
    if ty == Type::F32 { (23, 127) } else { (52, 1023) }
}

impl Body {
    fn mul_add(&mut self, a: Id, factor: f64, c: Id) -> Id {
        let b = self.float(self.ty(a), factor);
        self.apply(Op::FMulAdd, &[a, b, c])
    }

    fn polynomial(&mut self, x: Id, coefficients: &[f64]) -> Id {
        let terms: Vec<Id> = coefficients.iter().map(|&it| self.float(self.ty(x), it)).collect();
        let horner = |sum, term| self.apply(Op::FMulAdd, &[sum, x, term]);
        terms.into_iter().rev().reduce(horner).expect("a polynomial has a term")
    }

    /// It keeps a NaN.
    fn at_most(&mut self, x: Id, limit: f64) -> Id {
        let limit = self.float(self.ty(x), limit);
        let is_over = self.fcmp(FloatPredicate::Ogt, x, limit);
        self.select(is_over, limit, x)
    }

    pub fn exp(&mut self, x: Id) -> Id {
        let ty = self.ty(x);
        let ((fraction, bias), zero) = (format(ty), self.float(ty, 0.0));
        // Lanes that vanish compute something harmless: an underflow is slow on some processors.
        let vanishes = self.fcmp_with(FloatPredicate::Olt, x, -LN_2 * (bias + fraction) as f64);
        let x = self.select(vanishes, zero, x);
        let x = self.at_most(x, LN_2 * (bias + 2) as f64);

        // Adding this leaves the nearest integer in the low bits, with two biases.
        let rounder = 1.5 * 2f64.powi(fraction as i32) + 2.0 * bias as f64;
        let shifted = self.float(ty, rounder);
        let shifted = self.mul_add(x, LOG2_E, shifted);
        let power = self.with_float(Op::FSub, shifted, rounder);
        let rest = LN_2_PARTS.iter().fold(x, |rest, part| self.mul_add(power, -part, rest));
        let degree = if ty == Type::F32 { 7 } else { 13 };
        let mut series = vec![1.0];
        (1..=degree).for_each(|n| series.push(series[n - 1] / n as f64));
        let near_one = self.polynomial(rest, &series);

        // In two steps, the result can become subnormal or infinite.
        let exponents = self.bits_of(shifted);
        let half = self.with_int(Op::LShr, exponents, 1);
        let scaled = [half, self.apply(Op::Sub, &[exponents, half])].into_iter().fold(
            near_one,
            |product, exponent| {
                let scale = self.with_int(Op::Shl, exponent, fraction);
                let scale = self.convert(Op::Bitcast, ty, scale);
                self.apply(Op::FMul, &[product, scale])
            },
        );
        self.select(vanishes, zero, scaled)
    }

    pub fn log(&mut self, x: Id) -> Id {
        let ty = self.ty(x);
        let (fraction, bias) = format(ty);
        let is_tiny = self.fcmp_with(FloatPredicate::Olt, x, 2f64.powi(1 - bias as i32));
        let raised = self.with_float(Op::FMul, x, 2f64.powi(fraction as i32));
        let normal = self.select(is_tiny, raised, x);

        // The number is a power of two times something between the roots of a half and of two.
        let [bits, root, one] =
            [normal, self.float(ty, FRAC_1_SQRT_2), self.float(ty, 1.0)].map(|it| self.bits_of(it));
        let gap = self.apply(Op::Sub, &[one, root]);
        let moved = self.apply(Op::Add, &[bits, gap]);
        let low = self.with_int(Op::And, moved, (1 << fraction) - 1);
        let near_one = self.apply(Op::Add, &[low, root]);
        let near_one = self.convert(Op::Bitcast, ty, near_one);
        let (exponent, whole) =
            (self.with_int(Op::LShr, moved, fraction), 2f64.powi(fraction as i32));
        let whole_bits = self.float(ty, whole);
        let whole_bits = self.bits_of(whole_bits);
        let power = self.apply(Op::Or, &[exponent, whole_bits]);
        let power = self.convert(Op::Bitcast, ty, power);
        let offsets = [bias + fraction, bias].map(|it| self.float(ty, whole + it as f64));
        let offset = self.select(is_tiny, offsets[0], offsets[1]);
        let power = self.apply(Op::FSub, &[power, offset]);

        // With s = f / (2 + f), the logarithm of 1 + f is 2 atanh s, and 2s is f - sf.
        let (f, sum) =
            (self.with_float(Op::FSub, near_one, 1.0), self.with_float(Op::FAdd, near_one, 1.0));
        let s = self.apply(Op::FDiv, &[f, sum]);
        let square = self.apply(Op::FMul, &[s, s]);
        let terms = if ty == Type::F32 { 4 } else { 10 };
        let series: Vec<f64> = (1..=terms).map(|n| 2.0 / f64::from(2 * n + 1)).collect();
        let (series, minus_f) = (self.polynomial(square, &series), self.apply(Op::FNeg, &[f]));
        let factor = self.apply(Op::FMulAdd, &[series, square, minus_f]);
        let small = self.apply(Op::FMulAdd, &[factor, s, f]);
        let mut result =
            LN_2_PARTS.iter().rev().fold(small, |sum, &part| self.mul_add(power, part, sum));

        for (predicate, bound, instead) in [
            (FloatPredicate::Oeq, f64::INFINITY, f64::INFINITY),
            (FloatPredicate::Oeq, 0.0, f64::NEG_INFINITY),
            (FloatPredicate::Ult, 0.0, f64::NAN),
        ] {
            let (applies, instead) = (self.fcmp_with(predicate, x, bound), self.float(ty, instead));
            result = self.select(applies, instead, result);
        }
        result
    }

    pub fn erf(&mut self, x: Id) -> Id {
        self.saturating(x, &ERF)
    }

    pub fn tanh(&mut self, x: Id) -> Id {
        self.saturating(x, &TANH)
    }

    fn saturating(&mut self, x: Id, by_type: &[OddRational; 2]) -> Id {
        let OddRational { limit, above, below } = by_type[usize::from(self.ty(x) == Type::F64)];
        let size = self.apply(Op::FAbs, &[x]);
        let square = self.apply(Op::FMul, &[size, size]);
        let parts = [above, below].map(|coefficients| self.polynomial(square, coefficients));
        let product = self.apply(Op::FMul, &[parts[0], size]);
        let ratio = self.apply(Op::FDiv, &[product, parts[1]]);
        let (ratio, one) = (self.at_most(ratio, 1.0), self.float(self.ty(x), 1.0));
        let is_beyond = self.fcmp_with(FloatPredicate::Ogt, size, limit);
        let size = self.select(is_beyond, one, ratio);
        self.apply(Op::CopySign, &[size, x])
    }
}
