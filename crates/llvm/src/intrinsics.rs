//! Recognises an intrinsic by its name, and checks its signature.
//!
//! A signature is a pattern of one letter for the result and one per parameter. `T` below is the
//! type of the last parameter that has a capital letter, else of the result.
//!
//! | letter | type |
//! | --- | --- |
//! | `I` `F` `P` `A` | `T`, which is made of integers, of floats, of pointers, or anything |
//! | `v` `p` `b` `c` `w` | `void`, `ptr`, `i1`, `i8`, `i32` |
//! | `n` | any scalar integer |
//! | `j` `m` | any integers, and `i1`s, with the lanes of `T` |
//! | `e` | the element of the vector `T` |
//! | `o` | `{ T, m }` |
//! | `?` | anything, to be checked later |
//! | `*` | any further parameters |

use bisel_ir::Op;
use bisel_ir::debug::Relation;

use crate::lower::{Lanewise, Masked, Pair, Places};
use crate::types::{Class, Kind, TypeId, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// Does nothing, and any result is zero.
    Ignore,
    /// Gives its first argument.
    Identity,
    /// Gives its first argument, which is likely to equal the second.
    Expect,
    True,
    /// The operation on as many arguments as it takes.
    Plain(Op),
    /// The operation, and the one that tells whether it wrapped.
    Overflow(Op, Op),
    Saturate(Op),
    /// Rounds with the operation, then converts to an integer.
    RoundToInt(Op),
    /// Combines the lanes in order, after the start value if there is one.
    Fold(Op),
    Bulk(Op),
    /// `frameaddress` or `returnaddress`.
    Frame(Op),
    ThreeWay {
        signed: bool,
    },
    /// Binds a variable, and does nothing else.
    Describe(Relation),
    /// Takes a float apart, or gives two functions of it.
    Pair(Pair),
    FixedPoint,
    Lanewise(Lanewise),
    Masked(Masked),
    /// One of the `experimental.constrained` family.
    Strict,
    ReadRegister,
    Canonicalize,
    ClearCache,
    IsClass,
    IsConstant,
    LoadRelative,
    ObjectSize,
    PointerMask,
    Prefetch,
    /// What a landing pad gives when it catches a type.
    Selector,
    SetJump,
    VaCopy,
    VaStart,
    /// Left to the target, as a call.
    Other,
    WrongSignature,
}

impl Intrinsic {
    /// `None` unless the name starts with `llvm.`. `ty` is the function's type.
    pub fn resolve(name: &[u8], ty: TypeId, types: &Types) -> Option<Intrinsic> {
        let name = name.strip_prefix(b"llvm.")?;
        let known = str::from_utf8(name).ok().map(without_overloads).and_then(look_up);
        Some(match known {
            Some((intrinsic, pattern)) if fits(pattern.as_bytes(), ty, types) => intrinsic,
            Some(_) => Intrinsic::WrongSignature,
            None => Intrinsic::Other,
        })
    }
}

/// Drops the suffixes that spell types, such as `.p0`, `.i64` and `.v4f32`.
fn without_overloads(mut name: &str) -> &str {
    while let Some((base, suffix)) = name.rsplit_once('.') {
        let kind = &suffix[..suffix.find(|c: char| c.is_ascii_digit()).unwrap_or(0)];
        if !matches!(kind, "i" | "f" | "bf" | "p" | "v") {
            break;
        }
        name = base;
    }
    name
}

#[rustfmt::skip]
fn look_up(name: &str) -> Option<(Intrinsic, &'static str)> {
    use Intrinsic::*;
    let same_name = |pattern| Some((Plain(Op::from_name(&name.replace('.', "_"))?), pattern));
    Some(match name {
        "assume" | "donothing" | "sideeffect" | "fake.use" | "va_end" | "var.annotation"
        | "lifetime.start" | "lifetime.end" | "invariant.end" | "codeview.annotation"
        | "dbg.label" | "pseudoprobe"
        | "experimental.noalias.scope.decl" => (Ignore, "v*"),
        "dbg.declare" => (Describe(Relation::Address), "v*"),
        "dbg.value" | "dbg.assign" => (Describe(Relation::Value), "v*"),
        "invariant.start" => (Ignore, "p*"),
        "get.dynamic.area.offset" => (Ignore, "n"),
        "allow.runtime.check" | "allow.ubsan.check"
        | "experimental.widenable.condition" => (True, "b*"),
        "expect" | "expect.with.probability" => (Expect, "AA*"),
        "annotation" | "ptr.annotation" | "ssa.copy"
        | "arithmetic.fence" | "launder.invariant.group" | "strip.invariant.group"
        | "threadlocal.address" => (Identity, "AA*"),

        "ctpop" | "bswap" | "bitreverse" => same_name("II")?,
        "abs" | "ctlz" | "cttz" => same_name("IIb")?,
        "smin" | "smax" | "umin" | "umax" | "uadd.sat" | "sadd.sat" | "usub.sat" | "ssub.sat"
        | "ushl.sat" | "sshl.sat" => same_name("III")?,
        "fshl" | "fshr" => same_name("IIII")?,
        "uadd.with.overflow" => (Overflow(Op::Add, Op::UAddOverflow), "oII"),
        "sadd.with.overflow" => (Overflow(Op::Add, Op::SAddOverflow), "oII"),
        "usub.with.overflow" => (Overflow(Op::Sub, Op::USubOverflow), "oII"),
        "ssub.with.overflow" => (Overflow(Op::Sub, Op::SSubOverflow), "oII"),
        "umul.with.overflow" => (Overflow(Op::Mul, Op::UMulOverflow), "oII"),
        "smul.with.overflow" => (Overflow(Op::Mul, Op::SMulOverflow), "oII"),
        "smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix" | "smul.fix.sat" | "umul.fix.sat"
        | "sdiv.fix.sat" | "udiv.fix.sat" => (FixedPoint, "IIIw"),
        "scmp" => (ThreeWay { signed: true }, "jII"),
        "ucmp" => (ThreeWay { signed: false }, "jII"),

        "fabs" | "sqrt" | "floor" | "ceil" | "rint" | "nearbyint" | "round" | "roundeven"
        | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp"
        | "exp2" | "exp10" | "log" | "log2" | "log10" => same_name("FF")?,
        "copysign" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum"
        | "atan2" | "pow" => same_name("FFF")?,
        "fma" | "fmuladd" => same_name("FFFF")?,
        "powi" => same_name("FFn")?,
        "ldexp" => same_name("FFj")?,
        "trunc" => (Plain(Op::FTrunc), "FF"),
        "frexp" => (Pair(self::Pair::Frexp), "?F"),
        "modf" => (Pair(self::Pair::Modf), "?F"),
        "sincos" => (Pair(self::Pair::SinCos), "?F"),
        _ if name.starts_with("experimental.constrained.") => (Strict, "*"),
        "canonicalize" => (Canonicalize, "FF"),
        "is.fpclass" => (IsClass, "mFw"),
        "fptosi.sat" => (Saturate(Op::FpToSiSat), "jF"),
        "fptoui.sat" => (Saturate(Op::FpToUiSat), "jF"),
        "lround" | "llround" => (RoundToInt(Op::Round), "jF"),
        "lrint" | "llrint" => (RoundToInt(Op::Rint), "jF"),

        "vector.reduce.add" => (Plain(Op::ReduceAdd), "eI"),
        "vector.reduce.mul" => (Plain(Op::ReduceMul), "eI"),
        "vector.reduce.and" => (Plain(Op::ReduceAnd), "eI"),
        "vector.reduce.or" => (Plain(Op::ReduceOr), "eI"),
        "vector.reduce.xor" => (Plain(Op::ReduceXor), "eI"),
        "vector.reduce.smin" => (Plain(Op::ReduceSMin), "eI"),
        "vector.reduce.smax" => (Plain(Op::ReduceSMax), "eI"),
        "vector.reduce.umin" => (Plain(Op::ReduceUMin), "eI"),
        "vector.reduce.umax" => (Plain(Op::ReduceUMax), "eI"),
        "vector.reduce.fadd" => (Fold(Op::FAdd), "eeF"),
        "vector.reduce.fmul" => (Fold(Op::FMul), "eeF"),
        "vector.reduce.fmin" => (Fold(Op::MinNum), "eF"),
        "vector.reduce.fmax" => (Fold(Op::MaxNum), "eF"),
        "vector.reduce.fminimum" => (Fold(Op::Minimum), "eF"),
        "vector.reduce.fmaximum" => (Fold(Op::Maximum), "eF"),

        "memcpy" | "memcpy.inline" => (Bulk(Op::MemCopy), "vppnb"),
        "memmove" => (Bulk(Op::MemMove), "vppnb"),
        "memset" | "memset.inline" => (Bulk(Op::MemSet), "vpcnb"),
        "prefetch" => (Prefetch, "vpwww"),
        "ptrmask" => (PointerMask, "PPj"),
        "load.relative" => (LoadRelative, "ppn"),
        "objectsize" => (ObjectSize, "npbbb"),
        "is.constant" => (IsConstant, "bA"),
        "clear_cache" => (ClearCache, "vpp"),

        "va_start" => (VaStart, "vp"),
        "va_copy" => (VaCopy, "vpp"),
        "read_register" | "read_volatile_register" => (ReadRegister, "n?"),
        "thread.pointer" => (Plain(Op::ThreadPointer), "p"),
        "readcyclecounter" => (Plain(Op::CycleCounter), "n"),
        "get.rounding" => (Plain(Op::RoundingMode), "w"),
        "eh.unwind.init" => (Plain(Op::SaveRegisters), "v"),
        "stacksave" | "stackaddress" => (Plain(Op::StackSave), "p"),
        "stackrestore" => (Plain(Op::StackRestore), "vp"),
        "frameaddress" => (Frame(Op::FrameAddress), "pw"),
        "returnaddress" => (Frame(Op::ReturnAddress), "pw"),
        "trap" => (Plain(Op::Trap), "v"),
        "ubsantrap" => (Plain(Op::Trap), "vc"),
        "debugtrap" => (Plain(Op::DebugTrap), "v"),
        "eh.typeid.for" => (Selector, "wp"),
        "eh.sjlj.setjmp" => (SetJump, "wp"),
        "eh.sjlj.longjmp" => (Plain(Op::LongJump), "vp"),
        _ => (for_vectors(name.strip_prefix("experimental.").unwrap_or(name))?, "?*"),
    })
}

/// These check their own types. Several have been `experimental` in some versions of LLVM.
fn for_vectors(name: &str) -> Option<Intrinsic> {
    let lanewise = |kind| Some(Intrinsic::Lanewise(kind));
    let masked = |kind| Some(Intrinsic::Masked(kind));
    match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
        "vector.extract" => lanewise(Lanewise::Extract),
        "vector.insert" => lanewise(Lanewise::Insert),
        "vector.reverse" => lanewise(Lanewise::Reverse),
        "vector.splice" => lanewise(Lanewise::Splice),
        "vector.splice.left" => lanewise(Lanewise::SpliceLeft),
        "vector.splice.right" => lanewise(Lanewise::SpliceRight),
        "vector.interleave" => lanewise(Lanewise::Interleave),
        "vector.deinterleave" => lanewise(Lanewise::Deinterleave),
        "stepvector" => lanewise(Lanewise::Step),
        "get.active.lane.mask" => lanewise(Lanewise::ActiveLanes),
        "cttz.elts" => lanewise(Lanewise::TrailingZeros),
        "vector.extract.last.active" => lanewise(Lanewise::LastActive),
        "vector.match" => lanewise(Lanewise::Match),
        "vector.partial.reduce.add" | "vector.partial.reduce.fadd" => {
            lanewise(Lanewise::PartialSum)
        }
        "masked.load" => masked(Masked::Load(Places::Adjacent)),
        "masked.expandload" => masked(Masked::Load(Places::Compact)),
        "masked.gather" => masked(Masked::Load(Places::Scattered)),
        "masked.store" => masked(Masked::Store(Places::Adjacent)),
        "masked.compressstore" => masked(Masked::Store(Places::Compact)),
        "masked.scatter" => masked(Masked::Store(Places::Scattered)),
        "vector.compress" => masked(Masked::Compress),
        _ => None,
    }
}

fn fits(pattern: &[u8], ty: TypeId, types: &Types) -> bool {
    let Ok((result, variadic)) = types.signature(ty) else { return false };
    let params = types.members(ty);
    let (pattern, open) = pattern.strip_suffix(b"*").map_or((pattern, false), |it| (it, true));
    if params.len() + 1 < pattern.len() || (!open && (variadic || params.len() >= pattern.len())) {
        return false;
    }
    let actual = std::iter::once(result).chain(params.iter().map(|param| param.ty));
    let mut pairs = pattern.iter().copied().zip(actual);
    let overloaded = pairs.clone().filter(|pair| pair.0.is_ascii_uppercase()).last();
    let overload = overloaded.map_or(result, |pair| pair.1);
    pairs.all(|(letter, ty)| letter_fits(letter, ty, overload, types))
}

fn letter_fits(letter: u8, ty: TypeId, overload: TypeId, types: &Types) -> bool {
    let (data, mask) = (&types[ty], types[overload].ir.as_bool());
    match letter {
        b'I' => ty == overload && data.class == Class::Int,
        b'F' => ty == overload && data.class == Class::Float,
        b'P' => ty == overload && data.class == Class::Pointer,
        b'A' => ty == overload && ty != TypeId::METADATA,
        b'?' => true,
        b'v' => ty == TypeId::VOID,
        b'p' => data.kind == Kind::Pointer,
        b'b' => ty == TypeId::I1,
        b'c' => ty == TypeId::I8,
        b'w' => ty == TypeId::I32,
        b'n' => data.class == Class::Int && !data.ir.is_vector(),
        b'j' => data.class == Class::Int && data.ir.as_bool() == mask,
        b'm' => data.ir == mask,
        b'e' => ty != overload && ty == types.element(overload),
        _ => match (data.kind, types.members(ty)) {
            (Kind::Struct { .. }, [value, flag]) => {
                value.ty == overload && types[flag.ty].ir == mask
            }
            _ => false,
        },
    }
}
