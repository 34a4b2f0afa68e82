//! The operations, each with its meaning.
//!
//! An instruction has one *controlling type* `T`. Its [`Shape`] says how operands and result relate
//! to `T`. Arithmetic wraps, works lane by lane on vectors, and otherwise means what LLVM's
//! operation of that name means. `P` stands for the module's pointer-sized integer.

/// Which controlling types an operation takes, as scalars or as lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Int,
    Float,
    Any,
    /// The controlling type is `void`.
    None,
    /// The target's description decides.
    Described,
}

/// What the three words of an instruction hold. Value operands always come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Lives in no block; see each operation for its words.
    Constant,
    /// `(index) -> T`: defined by the block or call before it.
    Projection,
    /// `(immediate) -> T`, or no result if `T` is void.
    Nullary,
    /// `(T) -> T`
    Unary,
    /// `(T, T) -> T`
    Binary,
    /// `(T, T, T) -> T`
    Ternary,
    /// `(T, i32 lanes) -> T`
    Scale,
    /// `(T, T) -> bool`
    Overflow,
    /// `(T, T, predicate) -> bool`
    Compare,
    /// `(T, mask) -> bool`
    Classify,
    /// `(bool, T, T) -> T`. The condition of a vector may also be one `i1`.
    Select,
    /// `(source, source type) -> T`
    Convert,
    /// `(P, flags) -> T`
    Load,
    /// `(T, P, flags)`
    Store,
    /// `(T, P, flags) -> T`, giving the old contents.
    Update,
    /// `(P, T, T) -> T`
    CompareSwap,
    /// `(P, P or i8, P)`. Both addresses are aligned to the size of `T`.
    Bulk,
    /// `(P, immediate)`, where `T` is `P`.
    Effect,
    /// `(P, alignment) -> P`
    Allocate,
    /// `(T, P) -> element`
    ExtractLane,
    /// `(T, element, P) -> T`
    InsertLane,
    /// `(vector, vector, mask constant) -> T`
    Shuffle,
    /// `(T) -> element`
    Reduce,
    /// `(callee, start of the argument list, call index)`
    Call,
    /// `(start of the list, length, index in the target's table) -> T`
    Native,
    /// `(start of the list, length)`
    Return,
    /// A terminator without operands.
    Exit,
    /// `(T, …)`: a terminator that chooses an edge by its operand.
    Choose,
}

impl Shape {
    /// How many of the words are values.
    pub const fn arity(self) -> usize {
        use Shape::*;
        match self {
            Constant | Projection | Nullary | Native | Return | Exit => 0,
            Unary | Classify | Convert | Load | Effect | Allocate | Reduce | Call | Choose => 1,
            Binary | Scale | Overflow | Compare | Store | Update | ExtractLane => 2,
            Ternary | Select | CompareSwap | Bulk | InsertLane | Shuffle => 3,
        }
    }

    const fn gives_its_own_type(self) -> bool {
        use Shape::*;
        !matches!(self, Overflow | Compare | Classify | ExtractLane | Reduce)
            && !matches!(self, Store | Bulk | Effect | Choose)
    }
}

const PURE: u8 = 0;
const COMMUTES: u8 = 1;
/// Must run, in order, even if nothing uses the result.
const EFFECT: u8 = 2;
/// The result has the controlling type. This follows from the shape.
const OWN_TYPE: u8 = 4;

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $shape:ident $domain:ident $flags:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $variant,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$variant),*];
            pub const COUNT: usize = Op::ALL.len();
        }

        const NAMES: [&str; Op::COUNT] = [$($name),*];
        static SHAPES: [Shape; Op::COUNT] = [$(Shape::$shape),*];
        static ARITIES: [u8; Op::COUNT] = [$(Shape::$shape.arity() as u8),*];
        static DOMAINS: [Domain; Op::COUNT] = [$(Domain::$domain),*];
        static FLAGS: [u8; Op::COUNT] =
            [$($flags | if Shape::$shape.gives_its_own_type() { OWN_TYPE } else { 0 }),*];
    };
}

operations! {
    /// A scalar of up to 64 bits, in the last two words. Integers are sign-extended, floats are not.
    Const "const" Constant Any PURE;
    /// Any other number or vector: little-endian bytes in the function's pool, as a store writes them.
    Bytes "bytes" Constant Any PURE;
    /// Any bits, possibly different at each use.
    Undef "undef" Constant Any PURE;
    /// A symbol's address plus an offset.
    SymbolAddr "symbol" Constant Int PURE;
    /// A stack slot's address plus an offset.
    SlotAddr "slot" Constant Int PURE;
    /// The address of a block of this function, for `indirect_jump`.
    BlockAddr "block" Constant Int PURE;
    /// Only a callee: one of the function's pieces of inline assembly.
    Asm "asm" Constant Int PURE;
    /// Only a callee: an operation that one of the function's imports names.
    Intrinsic "intrinsic" Constant Int PURE;
    /// Stands for a value that the builder has not seen yet.
    Placeholder "placeholder" Constant Any PURE;

    /// A parameter of its block. The entry block's are the function's arguments.
    Param "param" Projection Any PURE;
    /// One result of the call that it follows.
    Result "result" Projection Any PURE;

    /// May promise [not to wrap](crate::Inst::NO_WRAP).
    Add "add" Binary Int COMMUTES;
    Sub "sub" Binary Int PURE;
    Mul "mul" Binary Int COMMUTES;
    /// The high half of the unsigned product.
    UMulHigh "umulh" Binary Int COMMUTES;
    /// The high half of the signed product.
    SMulHigh "smulh" Binary Int COMMUTES;
    /// Division by zero, and signed overflow, are undefined behaviour in all four.
    UDiv "udiv" Binary Int PURE;
    SDiv "sdiv" Binary Int PURE;
    URem "urem" Binary Int PURE;
    SRem "srem" Binary Int PURE;
    And "and" Binary Int COMMUTES;
    Or "or" Binary Int COMMUTES;
    Xor "xor" Binary Int COMMUTES;
    /// A shift by the width or more gives an unspecified value.
    Shl "shl" Binary Int PURE;
    LShr "lshr" Binary Int PURE;
    AShr "ashr" Binary Int PURE;
    /// Rotations and funnel shifts take their amount modulo the width.
    RotL "rotl" Binary Int PURE;
    RotR "rotr" Binary Int PURE;
    FShl "fshl" Ternary Int PURE;
    FShr "fshr" Ternary Int PURE;
    SMin "smin" Binary Int COMMUTES;
    SMax "smax" Binary Int COMMUTES;
    UMin "umin" Binary Int COMMUTES;
    UMax "umax" Binary Int COMMUTES;
    UAddSat "uadd_sat" Binary Int COMMUTES;
    SAddSat "sadd_sat" Binary Int COMMUTES;
    USubSat "usub_sat" Binary Int PURE;
    SSubSat "ssub_sat" Binary Int PURE;
    UShlSat "ushl_sat" Binary Int PURE;
    SShlSat "sshl_sat" Binary Int PURE;
    /// Whether the operation would wrap. The wrapped result is a separate `add`, `sub` or `mul`.
    UAddOverflow "uadd_overflow" Overflow Int COMMUTES;
    SAddOverflow "sadd_overflow" Overflow Int COMMUTES;
    USubOverflow "usub_overflow" Overflow Int PURE;
    SSubOverflow "ssub_overflow" Overflow Int PURE;
    UMulOverflow "umul_overflow" Overflow Int COMMUTES;
    SMulOverflow "smul_overflow" Overflow Int COMMUTES;
    Abs "abs" Unary Int PURE;
    /// Both counts give the width for zero.
    Ctlz "ctlz" Unary Int PURE;
    Cttz "cttz" Unary Int PURE;
    Ctpop "ctpop" Unary Int PURE;
    Bswap "bswap" Unary Int PURE;
    BitReverse "bitreverse" Unary Int PURE;
    ICmp "icmp" Compare Int PURE;

    FAdd "fadd" Binary Float COMMUTES;
    FSub "fsub" Binary Float PURE;
    FMul "fmul" Binary Float COMMUTES;
    FDiv "fdiv" Binary Float PURE;
    FRem "frem" Binary Float PURE;
    /// `a * b + c`, rounded once.
    Fma "fma" Ternary Float PURE;
    /// `a * b + c`, rounded once or twice as the target prefers.
    FMulAdd "fmuladd" Ternary Float PURE;
    FNeg "fneg" Unary Float PURE;
    FAbs "fabs" Unary Float PURE;
    CopySign "copysign" Binary Float PURE;
    /// These two ignore a NaN operand and may take either zero.
    MinNum "minnum" Binary Float PURE;
    MaxNum "maxnum" Binary Float PURE;
    /// These two pass a NaN on and order the zeros.
    Minimum "minimum" Binary Float PURE;
    Maximum "maximum" Binary Float PURE;
    /// These two ignore a NaN operand and order the zeros.
    MinimumNum "minimumnum" Binary Float PURE;
    MaximumNum "maximumnum" Binary Float PURE;
    Sqrt "sqrt" Unary Float PURE;
    Floor "floor" Unary Float PURE;
    Ceil "ceil" Unary Float PURE;
    /// Rounds toward zero.
    FTrunc "ftrunc" Unary Float PURE;
    Rint "rint" Unary Float PURE;
    NearbyInt "nearbyint" Unary Float PURE;
    Round "round" Unary Float PURE;
    RoundEven "roundeven" Unary Float PURE;
    Sin "sin" Unary Float PURE;
    Cos "cos" Unary Float PURE;
    Tan "tan" Unary Float PURE;
    Asin "asin" Unary Float PURE;
    Acos "acos" Unary Float PURE;
    Atan "atan" Unary Float PURE;
    Sinh "sinh" Unary Float PURE;
    Cosh "cosh" Unary Float PURE;
    Tanh "tanh" Unary Float PURE;
    Exp "exp" Unary Float PURE;
    Exp2 "exp2" Unary Float PURE;
    Exp10 "exp10" Unary Float PURE;
    Log "log" Unary Float PURE;
    Log2 "log2" Unary Float PURE;
    Log10 "log10" Unary Float PURE;
    Atan2 "atan2" Binary Float PURE;
    Pow "pow" Binary Float PURE;
    Powi "powi" Scale Float PURE;
    Ldexp "ldexp" Scale Float PURE;
    FCmp "fcmp" Compare Float PURE;
    /// The mask has the bits of `llvm.is.fpclass`.
    IsClass "is_class" Classify Float PURE;

    Select "select" Select Any PURE;
    /// Fixes the bits of an undefined value.
    Freeze "freeze" Unary Any PURE;

    Trunc "trunc" Convert Int PURE;
    ZExt "zext" Convert Int PURE;
    SExt "sext" Convert Int PURE;
    FpTrunc "fptrunc" Convert Float PURE;
    FpExt "fpext" Convert Float PURE;
    /// Out of range, these two give an unspecified value.
    FpToSi "fptosi" Convert Int PURE;
    FpToUi "fptoui" Convert Int PURE;
    FpToSiSat "fptosi_sat" Convert Int PURE;
    FpToUiSat "fptoui_sat" Convert Int PURE;
    SiToFp "sitofp" Convert Float PURE;
    UiToFp "uitofp" Convert Float PURE;
    Bitcast "bitcast" Convert Any PURE;

    /// Has an effect only if its flags say that it is volatile.
    Load "load" Load Any PURE;
    Store "store" Store Any EFFECT;
    /// Every atomic access is aligned to its size.
    AtomicLoad "atomic_load" Load Any EFFECT;
    AtomicStore "atomic_store" Store Any EFFECT;
    AtomicSwap "atomic_swap" Update Any EFFECT;
    AtomicAdd "atomic_add" Update Int EFFECT;
    AtomicSub "atomic_sub" Update Int EFFECT;
    AtomicAnd "atomic_and" Update Int EFFECT;
    AtomicNand "atomic_nand" Update Int EFFECT;
    AtomicOr "atomic_or" Update Int EFFECT;
    AtomicXor "atomic_xor" Update Int EFFECT;
    AtomicSMin "atomic_smin" Update Int EFFECT;
    AtomicSMax "atomic_smax" Update Int EFFECT;
    AtomicUMin "atomic_umin" Update Int EFFECT;
    AtomicUMax "atomic_umax" Update Int EFFECT;
    AtomicFAdd "atomic_fadd" Update Float EFFECT;
    AtomicFSub "atomic_fsub" Update Float EFFECT;
    AtomicFMin "atomic_fmin" Update Float EFFECT;
    AtomicFMax "atomic_fmax" Update Float EFFECT;
    AtomicFMinimum "atomic_fminimum" Update Float EFFECT;
    AtomicFMaximum "atomic_fmaximum" Update Float EFFECT;
    /// These two count up and down from 0 to the operand, and wrap around.
    AtomicUIncWrap "atomic_uinc_wrap" Update Int EFFECT;
    AtomicUDecWrap "atomic_udec_wrap" Update Int EFFECT;
    /// Subtracts only if that does not wrap.
    AtomicUSubCond "atomic_usub_cond" Update Int EFFECT;
    AtomicUSubSat "atomic_usub_sat" Update Int EFFECT;
    /// `(four words, address)`: a `cmpxchg` of two words, for targets' rules. The first two words
    /// are expected and get the old contents; the others are new.
    CompareSwapPair "cmpxchg_pair" Store Int EFFECT;
    /// `(address, expected, new)`: strong and sequentially consistent. Gives the old contents.
    CompareSwap "cmpxchg" CompareSwap Int EFFECT;
    /// The immediate is an [`Ordering`](crate::Ordering). `Relaxed` only restrains the compiler.
    /// On a GPU, the next word is a [`Scope`](crate::gpu::Scope).
    Fence "fence" Nullary None EFFECT;
    /// `(to, from, length)`
    MemCopy "memcpy" Bulk Int EFFECT;
    MemMove "memmove" Bulk Int EFFECT;
    /// `(to, byte, length)`
    MemSet "memset" Bulk Int EFFECT;
    /// The immediate is the locality, 0 to 3, plus 4 for a write.
    Prefetch "prefetch" Effect Int EFFECT;

    /// Takes that many bytes from the stack, until the function returns or `stack_restore` runs.
    Alloca "alloca" Allocate Int EFFECT;
    StackSave "stack_save" Nullary Int EFFECT;
    StackRestore "stack_restore" Effect Int EFFECT;
    /// The frame pointer of this function, or of the caller as many levels up as the immediate says.
    FrameAddress "frame_address" Nullary Int PURE;
    ReturnAddress "return_address" Nullary Int PURE;
    /// This thread's address of the symbol in the immediate.
    TlsAddress "tls_address" Nullary Int PURE;
    ThreadPointer "thread_pointer" Nullary Int PURE;
    CycleCounter "cycle_counter" Nullary Int EFFECT;
    /// Numbered as by C's `FLT_ROUNDS`.
    RoundingMode "rounding_mode" Nullary Int EFFECT;
    /// Makes the function keep every callee-saved register in its frame, where a collector finds it.
    SaveRegisters "save_registers" Nullary None EFFECT;
    VaStart "va_start" Effect Int EFFECT;
    /// Takes the next argument from the list at the address.
    VaArg "va_arg" Load Any EFFECT;
    /// `(to, from, unused)`: copies a list, whose size the target knows.
    VaCopy "va_copy" Bulk Int EFFECT;
    /// `__builtin_setjmp`: writes the place to go on at into the second of the words at the address,
    /// between the frame pointer and the stack pointer. Gives 0, and 1 after a `long_jump`.
    SetJump "set_jump" Load Int EFFECT;
    LongJump "long_jump" Effect Int EFFECT;
    Trap "trap" Nullary None EFFECT;
    DebugTrap "debug_trap" Nullary None EFFECT;

    /// A lane out of range gives an unspecified value, in both.
    ExtractLane "extract_lane" ExtractLane Any PURE;
    InsertLane "insert_lane" InsertLane Any PURE;
    /// The mask is `bytes` of `i32` lanes, which count through both inputs; -1 takes any value.
    Shuffle "shuffle" Shuffle Any PURE;
    ReduceAdd "reduce_add" Reduce Int PURE;
    ReduceMul "reduce_mul" Reduce Int PURE;
    ReduceAnd "reduce_and" Reduce Int PURE;
    ReduceOr "reduce_or" Reduce Int PURE;
    ReduceXor "reduce_xor" Reduce Int PURE;
    ReduceSMin "reduce_smin" Reduce Int PURE;
    ReduceSMax "reduce_smax" Reduce Int PURE;
    ReduceUMin "reduce_umin" Reduce Int PURE;
    ReduceUMax "reduce_umax" Reduce Int PURE;

    /// One of the target's own operations, which only the legalizer emits. A vector operand is
    /// just the bits of a register, and so may have any type of that register's class.
    Native "native" Native Described PURE;
    /// The same with an effect, or with several results: then a `result` follows for each.
    NativeEffect "native_effect" Native Described EFFECT;

    /// One `result` per result of its signature follows it directly.
    Call "call" Call None EFFECT;
    /// First after the parameters of a block that unwinding enters; the immediate picks its
    /// [`Landing`](crate::Landing). Two `result`s follow: the exception (`P`) and the selector (`i32`).
    LandingPad "landing_pad" Nullary None EFFECT;

    Jump "jump" Exit None EFFECT;
    /// Takes the first edge if its `i1` is set, else the second. See [`probability`](crate::Inst::probability).
    Branch "branch" Choose Int EFFECT;
    /// `(value, start of the case list)`. The first edge is the default; each other has one case.
    Switch "switch" Choose Int EFFECT;
    /// Takes the edge to the block whose address it is given.
    IndirectJump "indirect_jump" Choose Int EFFECT;
    /// Directly follows a call and its results: the first edge if it returns, the second if it unwinds.
    Invoked "invoked" Exit None EFFECT;
    Return "return" Return None EFFECT;
    Unreachable "unreachable" Exit None EFFECT;
}

impl Op {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    #[inline]
    pub fn shape(self) -> Shape {
        SHAPES[self as usize]
    }

    /// How many of an instruction's words are values. Calls, returns and edges also have lists.
    #[inline]
    pub fn arity(self) -> usize {
        ARITIES[self as usize] as usize
    }

    #[inline]
    pub fn domain(self) -> Domain {
        DOMAINS[self as usize]
    }

    pub fn commutes(self) -> bool {
        FLAGS[self as usize] & COMMUTES != 0
    }

    #[inline]
    pub(crate) fn gives_its_own_type(self) -> bool {
        FLAGS[self as usize] & OWN_TYPE != 0
    }

    #[inline]
    pub(crate) fn always_has_effect(self) -> bool {
        FLAGS[self as usize] & EFFECT != 0
    }

    /// Whether the tiers lower this themselves, through a target's ABI and frame code. All other
    /// operations are selected by rules, or expanded into those that are.
    #[inline]
    pub const fn is_handled_by_tiers(self) -> bool {
        use Op::*;
        matches!(self, Param | Result | Freeze | Call | Alloca | StackSave | StackRestore)
            || matches!(self, FrameAddress | ReturnAddress | TlsAddress | VaStart | VaArg)
            || matches!(self, LandingPad | Invoked | SetJump | LongJump | SaveRegisters)
            || matches!(self, Jump | Switch | IndirectJump | Return | Unreachable)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self >= Op::Jump
    }
}
