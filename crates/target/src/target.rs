//! What a target writes in Rust: its calling convention, and the instructions that shared code
//! needs when it already has registers.
//!
//! Every method may change the registers in [`Target::SCRATCH`] unless it says otherwise, but must
//! work when its one source or destination is one of them.

use bisel_emit::{Class, Code, Features, Label, Mem, Reg, RegSet, SymbolRef};
use bisel_ir::{Extension, Function, IntPredicate, Signature, Symbol, TlsModel, Type};

use crate::{Assignment, Frame, Rules};

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// Directly, or through the PLT.
    Symbol(SymbolRef),
    /// Through the GOT.
    Got(Symbol),
    Reg(Reg),
}

/// Where a variadic function's unnamed arguments are, relative to the frame pointer.
#[derive(Clone, Copy, Debug, Default)]
pub struct VarArgs {
    pub saved_registers: i32,
    pub stack: i32,
    /// By class: how many argument registers the named parameters take.
    pub named: [usize; Class::MAX_COUNT],
}

pub trait Target: Rules + 'static {
    const STACK_POINTER: Reg;
    const FRAME_POINTER: Reg;
    /// By class: a register that is never allocated.
    const SCRATCH: [Reg; Class::MAX_COUNT];
    /// By class: a type that fills a register.
    const WIDEST: [Type; Class::MAX_COUNT];
    const ALLOCATABLE: RegSet;
    const CALLEE_SAVED: RegSet;
    /// Those that a value may keep for itself across blocks. None is fixed by an instruction, and
    /// the rest suffice for any rule.
    const PINNABLE: RegSet;
    /// Those to take first, because they cost nothing to save or have the shortest encodings.
    const PREFERRED: RegSet = Self::ALLOCATABLE.without(Self::CALLEE_SAVED);
    /// By class: where arguments usually go.
    const ARGUMENTS: [&'static [Reg]; Class::MAX_COUNT];
    /// Holds the target of an indirect call. No argument is passed in it.
    const CALLEE: Reg;
    /// What an `i1` gets when it is handed over, if its signature asks for nothing.
    const BOOL_EXTENSION: Extension = Extension::None;
    /// What a variadic function may be given, and so must hand on in a tail call.
    const FORWARDED: RegSet;
    /// Where a landing pad finds the exception and the selector. Neither is pinnable.
    const EXCEPTION: [Reg; 2];
    /// Where a function with an `sret` parameter returns it, if it does.
    const STRUCT_RETURN: Option<Reg>;
    /// Where [`tls_address`](Target::tls_address) leaves its result.
    const TLS_RESULT: Reg;
    /// How much of the return address and the saved frame pointer lies above and below the frame
    /// pointer, and where the former is. The latter is just below it.
    const RECORD_ABOVE: u32;
    const RECORD_BELOW: u32;
    const RETURN_ADDRESS_OFFSET: i32;

    /// A function with more instructions than this starts with a longer reach, to save a retry.
    const NEAR_INSTS: usize = usize::MAX;

    /// Adds the features that only the compiler sets, and that follow from the function itself.
    #[inline]
    fn specialize(_function: &Function, features: Features) -> Features {
        features
    }

    /// [`WIDEST`](Target::WIDEST), for a target whose registers grow with its features.
    #[inline]
    fn widest(class: Class, _features: Features) -> Type {
        Self::WIDEST[class.index()]
    }

    /// Fills in an empty assignment. The results are known to fit in registers.
    fn assign(signature: Signature, features: Features, assignment: &mut Assignment);

    /// The features that make references to labels reach further, if any still can.
    fn with_longer_reach(features: Features) -> Option<Features>;

    // These four change no flags. Only `copy` takes registers of different classes, and only
    // `add_offset` may change the scratch register, if the offset needs more than 32 bits.
    fn copy(code: &mut Code, to: Reg, from: Reg, ty: Type);
    /// For integers, the memory is at least a word long.
    fn load(code: &mut Code, to: Reg, from: Mem, ty: Type);
    fn store(code: &mut Code, to: Mem, from: Reg, ty: Type);
    fn add_offset(code: &mut Code, to: Reg, from: Reg, offset: i64);

    /// Copies exactly 1, 2, 4 or 8 bytes through the scratch register.
    fn copy_bytes(code: &mut Code, to: Mem, from: Mem, size: u32);
    /// Extends the integer in `reg` to the whole register.
    fn extend(code: &mut Code, reg: Reg, ty: Type, extension: Extension);
    /// `reg = from - reg`
    fn subtract_from(code: &mut Code, reg: Reg, from: Reg);
    fn align_down(code: &mut Code, reg: Reg, log2: u8);

    fn label_address(code: &mut Code, to: Reg, label: Label);
    fn jump(code: &mut Code, target: Label);
    fn jump_indirect(code: &mut Code, target: Reg);
    /// Compares whole registers. `a` may be the stack pointer; neither is changed.
    fn branch(code: &mut Code, predicate: IntPredicate, a: Reg, b: Reg, target: Label);
    fn branch_immediate(code: &mut Code, predicate: IntPredicate, a: Reg, b: i64, target: Label);
    /// Jumps to entry `index` of a [`Code::jump_table`], and may change `index`.
    fn jump_through(code: &mut Code, table: Label, index: Reg);

    /// The arguments are in place; afterwards the results are.
    fn call(code: &mut Code, callee: Callee, signature: Signature, assignment: &Assignment);
    /// The results are in place.
    fn before_return(_code: &mut Code, _signature: Signature, _assignment: &Assignment) {}
    /// May change what a call may.
    fn tls_address(code: &mut Code, symbol: Symbol, model: TlsModel);

    /// Loads the stack protector's guard into the scratch register.
    fn stack_guard(code: &mut Code);

    /// Saves the return address and the frame pointer, and sets the frame pointer.
    fn enter(code: &mut Code, frame: &Frame);
    /// Undoes `enter`, wherever the stack pointer is.
    fn leave(code: &mut Code, frame: &Frame);
    fn ret(code: &mut Code);

    /// The first thing in a variadic function, before its frame has any slot.
    fn save_varargs(code: &mut Code, frame: &mut Frame, assignment: &Assignment) -> VarArgs;
    /// Initialises the `va_list` that `list` points to.
    fn va_start(code: &mut Code, list: Reg, varargs: &VarArgs);
    /// Steps the list past an argument of at most a word, and leaves that one's address in `to`.
    fn va_next(code: &mut Code, to: Reg, list: Reg, class: Class);
}

/// Loads the address at `cursor`, and moves the cursor on by a word.
pub fn take_word<T: Target>(code: &mut Code, to: Reg, cursor: Mem) {
    T::load(code, to, cursor, Type::I64);
    T::add_offset(code, T::SCRATCH[0], to, 8);
    T::store(code, cursor, T::SCRATCH[0], Type::I64);
}
