//! The operations that the builder offers, each tied to the IR's.
//!
//! New ones go last: the C header numbers them in this order.

use bisel_ir::{FloatPredicate, IntPredicate, Op};

macro_rules! operations {
    ($into:ty; $($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $variant:ident => $op:expr,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$own])* $variant,)*
        }

        impl $name {
            /// All of them, in the order in which the C header numbers them.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            #[inline]
            pub(crate) fn lower(self) -> $into {
                match self {
                    $($name::$variant => $op,)*
                }
            }
        }
    )*};
}

#[derive(Clone, Copy)]
pub(crate) enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

operations! {
    Op;
    /// An operation on two values of one type, lane by lane on vectors. Those that start with `F` take
    /// floats, and the others integers. `S` and `U` say whether those are signed.
    BinaryOp {
        /// Wraps.
        Add => Op::Add,
        /// Wraps.
        Sub => Op::Sub,
        /// Wraps.
        Mul => Op::Mul,
        /// Rounds toward zero. A zero divisor, and an overflow, are undefined behaviour.
        SDiv => Op::SDiv,
        /// A zero divisor is undefined behaviour.
        UDiv => Op::UDiv,
        /// Has the sign of the dividend. Undefined where `SDiv` is.
        SRem => Op::SRem,
        /// Undefined where `UDiv` is.
        URem => Op::URem,
        /// Bit by bit.
        And => Op::And,
        /// Bit by bit.
        Or => Op::Or,
        /// Bit by bit.
        Xor => Op::Xor,
        /// Shifts left. For all shifts, an amount of the width or more gives an unspecified value.
        Shl => Op::Shl,
        /// Shifts right, and brings in zeros.
        LShr => Op::LShr,
        /// Shifts right, and brings in the sign.
        AShr => Op::AShr,
        /// Rotates left, by the amount modulo the width.
        RotL => Op::RotL,
        /// Rotates right, by the amount modulo the width.
        RotR => Op::RotR,
        /// The lesser.
        SMin => Op::SMin,
        /// The greater.
        SMax => Op::SMax,
        /// The lesser.
        UMin => Op::UMin,
        /// The greater.
        UMax => Op::UMax,
        /// Adds, and stops at the limits.
        SAddSat => Op::SAddSat,
        /// Adds, and stops at the limit.
        UAddSat => Op::UAddSat,
        /// Subtracts, and stops at the limits.
        SSubSat => Op::SSubSat,
        /// Subtracts, and stops at zero.
        USubSat => Op::USubSat,
        /// An `I1`: whether the sum wraps.
        SAddOverflows => Op::SAddOverflow,
        /// An `I1`: whether the sum wraps.
        UAddOverflows => Op::UAddOverflow,
        /// An `I1`: whether the difference wraps.
        SSubOverflows => Op::SSubOverflow,
        /// An `I1`: whether the difference wraps.
        USubOverflows => Op::USubOverflow,
        /// An `I1`: whether the product wraps.
        SMulOverflows => Op::SMulOverflow,
        /// An `I1`: whether the product wraps.
        UMulOverflows => Op::UMulOverflow,
        /// The sum.
        FAdd => Op::FAdd,
        /// The difference.
        FSub => Op::FSub,
        /// The product.
        FMul => Op::FMul,
        /// The quotient.
        FDiv => Op::FDiv,
        /// As C's `fmod`, which it calls.
        FRem => Op::FRem,
        /// As C's `fmin`: it ignores a NaN.
        FMin => Op::MinNum,
        /// As C's `fmax`: it ignores a NaN.
        FMax => Op::MaxNum,
        /// The first with the sign of the second.
        FCopySign => Op::CopySign,
    }

    /// An operation on one value, lane by lane on vectors. Those that start with `F` take floats, and
    /// may call C's mathematics library.
    UnaryOp {
        /// Wraps.
        Neg => Op::Sub,
        /// Flips every bit.
        Not => Op::Xor,
        /// Wraps.
        Abs => Op::Abs,
        /// The width, for zero.
        LeadingZeros => Op::Ctlz,
        /// The width, for zero.
        TrailingZeros => Op::Cttz,
        /// The number of bits that are set.
        CountOnes => Op::Ctpop,
        /// For an even number of bytes.
        SwapBytes => Op::Bswap,
        /// The lowest bit becomes the highest.
        ReverseBits => Op::BitReverse,
        /// Flips the sign.
        FNeg => Op::FNeg,
        /// Clears the sign.
        FAbs => Op::FAbs,
        /// The square root.
        FSqrt => Op::Sqrt,
        /// Rounds down.
        FFloor => Op::Floor,
        /// Rounds up.
        FCeil => Op::Ceil,
        /// Rounds toward zero.
        FTrunc => Op::FTrunc,
        /// Rounds to the nearest, and halves away from zero.
        FRound => Op::Round,
        /// Rounds to the nearest, and halves to even.
        FRoundEven => Op::RoundEven,
    }

    /// A change of type. All but `Bitcast` work lane by lane. One to the same type changes nothing.
    Conversion {
        /// To a narrower integer.
        Trunc => Op::Trunc,
        /// To a wider integer, with zeros.
        ZExt => Op::ZExt,
        /// To a wider integer, with the sign.
        SExt => Op::SExt,
        /// To a narrower float.
        FpTrunc => Op::FpTrunc,
        /// To a wider float.
        FpExt => Op::FpExt,
        /// To a signed integer, toward zero. Out of range, the value is unspecified.
        FpToSi => Op::FpToSi,
        /// To an unsigned integer, toward zero. Out of range, the value is unspecified.
        FpToUi => Op::FpToUi,
        /// To the nearest signed integer toward zero that there is; 0 for a NaN.
        FpToSiSat => Op::FpToSiSat,
        /// To the nearest unsigned integer toward zero that there is; 0 for a NaN.
        FpToUiSat => Op::FpToUiSat,
        /// From a signed integer.
        SiToFp => Op::SiToFp,
        /// From an unsigned integer.
        UiToFp => Op::UiToFp,
        /// The same bits, as another type of that size.
        Bitcast => Op::Bitcast,
    }

    /// How [`atomic_update`](crate::FunctionBuilder::atomic_update) combines the integer in memory with
    /// its operand.
    AtomicOp {
        /// Stores the operand.
        Swap => Op::AtomicSwap,
        /// Wraps.
        Add => Op::AtomicAdd,
        /// Wraps.
        Sub => Op::AtomicSub,
        /// Bit by bit.
        And => Op::AtomicAnd,
        /// Bit by bit.
        Or => Op::AtomicOr,
        /// Bit by bit.
        Xor => Op::AtomicXor,
        /// The lesser, as signed.
        SMin => Op::AtomicSMin,
        /// The greater, as signed.
        SMax => Op::AtomicSMax,
        /// The lesser, as unsigned.
        UMin => Op::AtomicUMin,
        /// The greater, as unsigned.
        UMax => Op::AtomicUMax,
    }
}

operations! {
    Predicate;
    /// A comparison. Those that start with `F` take floats, and a NaN makes them false unless they
    /// say otherwise.
    Condition {
        /// Equal.
        Eq => Predicate::Int(IntPredicate::Eq),
        /// Not equal.
        Ne => Predicate::Int(IntPredicate::Ne),
        /// Less, as signed.
        SLt => Predicate::Int(IntPredicate::Slt),
        /// Less or equal, as signed.
        SLe => Predicate::Int(IntPredicate::Sle),
        /// Greater, as signed.
        SGt => Predicate::Int(IntPredicate::Sgt),
        /// Greater or equal, as signed.
        SGe => Predicate::Int(IntPredicate::Sge),
        /// Less, as unsigned.
        ULt => Predicate::Int(IntPredicate::Ult),
        /// Less or equal, as unsigned.
        ULe => Predicate::Int(IntPredicate::Ule),
        /// Greater, as unsigned.
        UGt => Predicate::Int(IntPredicate::Ugt),
        /// Greater or equal, as unsigned.
        UGe => Predicate::Int(IntPredicate::Uge),
        /// Equal.
        FEq => Predicate::Float(FloatPredicate::Oeq),
        /// Not equal, or either is a NaN.
        FNe => Predicate::Float(FloatPredicate::Une),
        /// Less.
        FLt => Predicate::Float(FloatPredicate::Olt),
        /// Less or equal.
        FLe => Predicate::Float(FloatPredicate::Ole),
        /// Greater.
        FGt => Predicate::Float(FloatPredicate::Ogt),
        /// Greater or equal.
        FGe => Predicate::Float(FloatPredicate::Oge),
        /// Either is a NaN.
        FUnordered => Predicate::Float(FloatPredicate::Uno),
    }
}
