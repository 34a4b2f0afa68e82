//! The 16-byte instruction record, and the immediates that its words can hold.

use crate::gpu::Scope;
use crate::{Op, Shape, Symbol, Type, Value};

/// An operation, its controlling type and three words, whose meaning the operation's shape gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Inst {
    pub op: Op,
    ty: [u8; 3],
    pub words: [u32; 3],
}

const _: () = assert!(size_of::<Inst>() == 16);

impl Inst {
    /// The first word of a `const` that stands for a type in landing pads' selectors.
    pub(crate) const SELECTOR: u32 = 1;
    /// The immediate of an `add` whose sum is poison if it wraps as an unsigned number. WebAssembly
    /// can fold no other into an access, so only 32-bit addresses are marked.
    pub const NO_WRAP: u32 = 1;
    /// The immediate of an `fadd`, `fsub` or `fmul` that may be fused with another one that has it.
    /// Only modules for a GPU have it.
    pub const MAY_FUSE: u32 = 1;

    #[inline]
    pub fn new(op: Op, ty: Type, words: [u32; 3]) -> Inst {
        let [a, b, c, _] = ty.raw().to_le_bytes();
        Inst { op, ty: [a, b, c], words }
    }

    /// A constant whose first word is `subject` and whose other two are `bits`.
    #[inline]
    pub fn with_bits(op: Op, ty: Type, subject: u32, bits: i64) -> Inst {
        Inst::new(op, ty, [subject, bits as u32, (bits >> 32) as u32])
    }

    /// The controlling type.
    #[inline]
    pub fn ty(&self) -> Type {
        let [a, b, c] = self.ty;
        // Taking the opcode along makes this one load and a shift.
        Type::from_raw(u32::from_le_bytes([self.op as u8, a, b, c]) >> 8)
    }

    /// The type of the result, `void` if there is none.
    #[inline]
    pub fn result_type(&self) -> Type {
        if self.op.gives_its_own_type() { self.ty() } else { self.derived_result_type() }
    }

    fn derived_result_type(&self) -> Type {
        match self.op.shape() {
            Shape::Overflow | Shape::Compare | Shape::Classify => self.ty().as_bool(),
            Shape::ExtractLane | Shape::Reduce => self.ty().element(),
            _ => Type::VOID,
        }
    }

    /// What a conversion converts from, `void` for any other instruction.
    #[inline]
    pub fn source_type(&self) -> Type {
        Type::from_raw(if self.op.shape() == Shape::Convert { self.words[1] } else { 0 })
    }

    #[inline]
    pub fn arg(&self, index: usize) -> Value {
        Value(self.words[index])
    }

    /// The value operands in the record itself.
    #[inline]
    pub fn args(&self) -> impl Iterator<Item = Value> + use<> {
        self.words.into_iter().take(self.op.arity()).map(Value)
    }

    /// The word after the value operands.
    #[inline]
    pub fn immediate(&self) -> u32 {
        self.words[self.op.arity()]
    }

    /// The number in a `const`, or the offset in an address constant.
    #[inline]
    pub fn bits(&self) -> i64 {
        (u64::from(self.words[1]) | u64::from(self.words[2]) << 32) as i64
    }

    /// Whether a `const` is the number of one of the function's `selector_types`.
    pub fn is_selector(&self) -> bool {
        self.words[0] == Inst::SELECTOR
    }

    /// How often a `branch` takes its first edge, in 1..=65535 out of 65536; 0 if that is unknown.
    #[inline]
    pub fn probability(&self) -> u32 {
        self.words[1]
    }

    /// The subject of a `symbol`, `intrinsic` or `tls_address`.
    #[inline]
    pub fn symbol(&self) -> Symbol {
        Symbol(self.words[0])
    }

    #[inline]
    pub fn mem_flags(&self) -> MemFlags {
        MemFlags(self.immediate())
    }

    /// Whether this must run, in its place, even if nothing uses its result.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.op.always_has_effect()
            | ((self.op == Op::Load) & MemFlags(self.words[1]).is_volatile())
    }
}

/// The numbering lets a target's description test bits: 1 negates; see `docs/description-language.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ult,
    Uge,
    Ugt,
    Ule,
    Slt,
    Sge,
    Sgt,
    Sle,
}

impl IntPredicate {
    pub const ALL: [IntPredicate; 10] = {
        use IntPredicate::*;
        [Eq, Ne, Ult, Uge, Ugt, Ule, Slt, Sge, Sgt, Sle]
    };

    pub fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Slt as u8
    }

    pub fn is_equality(self) -> bool {
        matches!(self, IntPredicate::Eq | IntPredicate::Ne)
    }

    /// The predicate that gives the other answer.
    pub fn negated(self) -> IntPredicate {
        IntPredicate::ALL[self as usize ^ 1]
    }

    pub fn unsigned(self) -> IntPredicate {
        if self.is_signed() { IntPredicate::ALL[self as usize - 4] } else { self }
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Ule, Ult, Uge, Sgt, Sle, Slt, Sge][self as usize]
    }
}

/// A set of outcomes, numbered as in LLVM: 1 equal, 2 greater, 4 less, 8 unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

impl FloatPredicate {
    pub const ALL: [FloatPredicate; 16] = {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    pub const ALL: [Ordering; 5] = [
        Ordering::Relaxed,
        Ordering::Acquire,
        Ordering::Release,
        Ordering::AcqRel,
        Ordering::SeqCst,
    ];
}

/// Bits 0 to 2: an atomic access's ordering. Bit 3: volatile. Bits 4 and 5: its scope, on a GPU.
/// From bit 8: log2 of the alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemFlags(pub u32);

impl MemFlags {
    const VOLATILE: u32 = 8;

    #[inline]
    pub fn aligned(log2: u8) -> MemFlags {
        MemFlags(u32::from(log2) << 8)
    }

    #[inline]
    pub fn volatile(self, volatile: bool) -> MemFlags {
        MemFlags(self.0 | if volatile { MemFlags::VOLATILE } else { 0 })
    }

    pub fn ordered(self, ordering: Ordering) -> MemFlags {
        MemFlags(self.0 & !7 | ordering as u32)
    }

    pub fn scoped(self, scope: Scope) -> MemFlags {
        MemFlags(self.0 & !0x30 | (scope as u32) << 4)
    }

    pub fn scope(self) -> Scope {
        Scope::from_bits(self.0 >> 4 & 3)
    }

    /// The flags of the part of this access that starts `offset` bytes in.
    pub fn at_offset(self, offset: u64) -> MemFlags {
        let log2 = offset.trailing_zeros().min(self.align_log2().into());
        MemFlags(self.0 & 0xff | log2 << 8)
    }

    #[inline]
    pub fn is_volatile(self) -> bool {
        self.0 & MemFlags::VOLATILE != 0
    }

    pub fn align_log2(self) -> u8 {
        (self.0 >> 8) as u8
    }

    pub fn ordering(self) -> Ordering {
        Ordering::ALL[self.0 as usize & 7]
    }
}
