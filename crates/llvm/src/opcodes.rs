//! LLVM's operators, as both formats name them, and which types each one takes.

use bisel_ir::gpu::Space;
use bisel_ir::{IntPredicate, Op, Ordering, Type};

use crate::error::{Res, fail};
use crate::types::{Class, TypeId, Types};

/// By their codes in bitcode.
pub const INT_BINARY: [Op; 13] = {
    use Op::*;
    [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor]
};
pub const FLOAT_BINARY: [Option<Op>; 7] = {
    use Op::*;
    [Some(FAdd), Some(FSub), Some(FMul), None, Some(FDiv), None, Some(FRem)]
};

/// By their numbers.
pub const FLOAT_PREDICATES: [&[u8]; 16] = [
    b"false", b"oeq", b"ogt", b"oge", b"olt", b"ole", b"one", b"ord", b"uno", b"ueq", b"ugt",
    b"uge", b"ult", b"ule", b"une", b"true",
];

/// From code 32 on.
pub const INT_PREDICATES: [IntPredicate; 10] = {
    use IntPredicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};

/// From code 1 on.
pub const ORDERINGS: [(&str, Ordering); 6] = [
    ("unordered", Ordering::Relaxed),
    ("monotonic", Ordering::Relaxed),
    ("acquire", Ordering::Acquire),
    ("release", Ordering::Release),
    ("acq_rel", Ordering::AcqRel),
    ("seq_cst", Ordering::SeqCst),
];

/// The operations of `atomicrmw`, by their codes.
pub const UPDATES: [(&str, Op); 21] = [
    ("xchg", Op::AtomicSwap),
    ("add", Op::AtomicAdd),
    ("sub", Op::AtomicSub),
    ("and", Op::AtomicAnd),
    ("nand", Op::AtomicNand),
    ("or", Op::AtomicOr),
    ("xor", Op::AtomicXor),
    ("max", Op::AtomicSMax),
    ("min", Op::AtomicSMin),
    ("umax", Op::AtomicUMax),
    ("umin", Op::AtomicUMin),
    ("fadd", Op::AtomicFAdd),
    ("fsub", Op::AtomicFSub),
    ("fmax", Op::AtomicFMax),
    ("fmin", Op::AtomicFMin),
    ("uinc_wrap", Op::AtomicUIncWrap),
    ("udec_wrap", Op::AtomicUDecWrap),
    ("usub_cond", Op::AtomicUSubCond),
    ("usub_sat", Op::AtomicUSubSat),
    ("fmaximum", Op::AtomicFMaximum),
    ("fminimum", Op::AtomicFMinimum),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    FpTrunc,
    FpExt,
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddrSpace,
    PtrToAddr,
}

impl Cast {
    /// By their codes.
    const ALL: [(&str, Cast); 14] = [
        ("trunc", Cast::Trunc),
        ("zext", Cast::ZExt),
        ("sext", Cast::SExt),
        ("fptoui", Cast::FpToUi),
        ("fptosi", Cast::FpToSi),
        ("uitofp", Cast::UiToFp),
        ("sitofp", Cast::SiToFp),
        ("fptrunc", Cast::FpTrunc),
        ("fpext", Cast::FpExt),
        ("ptrtoint", Cast::PtrToInt),
        ("inttoptr", Cast::IntToPtr),
        ("bitcast", Cast::Bitcast),
        ("addrspacecast", Cast::AddrSpace),
        ("ptrtoaddr", Cast::PtrToAddr),
    ];

    #[inline]
    pub fn from_code(code: u64) -> Res<Cast> {
        match Cast::ALL.get(code as usize) {
            Some(entry) => Ok(entry.1),
            None => fail!("unknown cast {code}"),
        }
    }

    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Cast> {
        Cast::ALL.iter().find(|entry| entry.0.as_bytes() == name).map(|entry| entry.1)
    }

    /// The space within which this cast sees or makes an address.
    #[inline]
    pub fn window(self, types: &Types, from: TypeId, to: TypeId) -> Option<Space> {
        match self {
            Cast::PtrToInt | Cast::PtrToAddr => types.window(from),
            Cast::IntToPtr => types.window(to),
            _ => None,
        }
    }

    /// Checks the types, and gives the operation to apply if they differ in the IR.
    #[inline]
    pub fn check(self, types: &Types, from: TypeId, to: TypeId) -> Res<Op> {
        use Class::{Float, Int, Other, Pointer};
        let (source, result) = (&types[from], &types[to]);
        let (old, new) = (source.ir.bits(), result.ir.bits());
        let resize = if new < old { Op::Trunc } else { Op::ZExt };
        let (op, classes, widths_fit) = match self {
            Cast::Trunc => (Op::Trunc, (Int, Int), new < old),
            Cast::ZExt => (Op::ZExt, (Int, Int), new > old),
            Cast::SExt => (Op::SExt, (Int, Int), new > old),
            Cast::FpToUi => (Op::FpToUi, (Float, Int), true),
            Cast::FpToSi => (Op::FpToSi, (Float, Int), true),
            Cast::UiToFp => (Op::UiToFp, (Int, Float), true),
            Cast::SiToFp => (Op::SiToFp, (Int, Float), true),
            Cast::FpTrunc => (Op::FpTrunc, (Float, Float), new < old),
            Cast::FpExt => (Op::FpExt, (Float, Float), new > old),
            Cast::PtrToInt | Cast::PtrToAddr => (resize, (Pointer, Int), true),
            Cast::IntToPtr => (resize, (Int, Pointer), true),
            Cast::AddrSpace => (Op::Bitcast, (Pointer, Pointer), from != to),
            Cast::Bitcast => {
                let pointers_agree = (source.class == Pointer) == (result.class == Pointer);
                if old == new && source.ir != Type::VOID && pointers_agree {
                    return Ok(Op::Bitcast);
                }
                (Op::Bitcast, (Other, Other), false)
            }
        };
        let same_lanes = source.ir.as_bool() == result.ir.as_bool();
        if !(widths_fit && same_lanes && classes == (source.class, result.class)) {
            let name = Cast::ALL[self as usize].0;
            fail!("`{name}` cannot convert `{}` to `{}`", types.show(from), types.show(to));
        }
        Ok(op)
    }
}
