//! A target as plain data and function pointers, for the code that is built once for all targets.
//!
//! Each field means what the item of that name in [`Target`](crate::Target) or [`Tuning`] does.

use bisel_emit::{Class, Code, Features, Form, Label, Mem, Operand, Reg, RegSet};
use bisel_ir::{
    Extension, Function, FunctionInfo, Inst, IntPredicate, Signature, Symbol, TlsModel, Type, Value,
};

use crate::record::Dynamic;
use crate::{
    Addressing, Arithmetic, Assignment, Branch, Callee, Description, FlagSet, Frame, Linking,
    Moved, Record, Tuning, VarArgs, Widening, copy_to_stack, load_constant, load_number,
};

type CopyToStack = fn(&mut Code, i32, Reg, u32, Option<[Reg; 2]>);

pub struct Isa {
    pub description: &'static Description,
    pub stack_pointer: Reg,
    pub frame_pointer: Reg,
    pub link: Option<Reg>,
    pub scratch: [Reg; Class::MAX_COUNT],
    pub transfer: [Reg; Class::MAX_COUNT],
    pub order: [&'static [Reg]; Class::MAX_COUNT],
    pub half_saved: RegSet,
    pub callee: Reg,
    pub bool_extension: Extension,
    pub exception: [Reg; 2],
    pub struct_return: Option<Reg>,
    pub tls_result: Reg,
    pub record_above: u32,
    pub record_below: u32,
    pub return_address_offset: i32,
    pub addressing: Addressing,
    pub branches: &'static [Branch],
    pub short_jump: Option<&'static str>,
    pub loop_align_log2: u8,

    pub class_of: fn(Type) -> Class,
    pub widest: fn(Class, Features) -> Type,
    pub preserved: fn(Features) -> RegSet,
    pub overlaid: fn(Features) -> RegSet,
    pub specialize: fn(&Function, Features) -> Features,
    pub with_longer_reach: fn(Features) -> Option<Features>,
    pub assign: fn(Signature, Features, &mut Assignment),
    pub widening: fn(&Form, i64) -> Option<Widening>,
    pub arithmetic: fn(&Form, Option<i64>) -> Option<Arithmetic>,
    pub alignment_to_fold: fn(&Form, &Form) -> Option<u8>,
    pub flags_read: fn(&Form, Option<i64>) -> FlagSet,

    pub apply: fn(&mut dyn Record) -> Value,
    pub constant: fn(&mut dyn Record, &Inst) -> Value,

    pub load_constant: fn(&mut Code, Reg, Value, &Function, &Frame, &Linking),
    pub load_number: fn(&mut Code, Reg, i64),
    pub clear: fn(&mut Code, Reg) -> bool,
    pub without_copy: fn(&mut Code, &Form, Reg, &[Operand]) -> bool,
    pub copy: fn(&mut Code, Reg, Reg, Type),
    pub load: fn(&mut Code, Reg, Mem, Type),
    pub store: fn(&mut Code, Mem, Reg, Type),
    pub add_offset: fn(&mut Code, Reg, Reg, i64),
    pub copy_to_stack: CopyToStack,
    pub extend: fn(&mut Code, Reg, Type, Extension),
    pub jump: fn(&mut Code, Label),
    pub jump_indirect: fn(&mut Code, Reg),
    pub jump_through: fn(&mut Code, Label, Reg),
    pub branch: fn(&mut Code, IntPredicate, Reg, Reg, Label),
    pub call: fn(&mut Code, Callee, Signature, &Assignment),
    pub tail_call: fn(&mut Code, Callee, Signature, &Assignment),
    pub before_return: fn(&mut Code, Signature, &Assignment),
    pub ret: fn(&mut Code),
    pub tls_address: fn(&mut Code, Symbol, TlsModel),
    pub stack_guard: fn(&mut Code),
    pub save_varargs: fn(&mut Code, &mut Frame, &Assignment) -> VarArgs,
    pub va_start: fn(&mut Code, Reg, &VarArgs),
    pub va_next: fn(&mut Code, Reg, Reg, Class),

    pub enter: fn(&mut Code, &Frame),
    pub leave: fn(&mut Code, &Frame),
    pub open_frame: fn(&mut Code, &[Reg], u32, Moved),
    pub close_frame: fn(&mut Code, &[Reg], u32, Moved),
    // These are the methods of `Frame`.
    pub reset_frame: fn(&mut Frame, &FunctionInfo),
    pub prologue: fn(&Frame, &mut Code),
    pub epilogue: fn(&Frame, &mut Code),
    pub allocate_dynamic: fn(&Frame, &mut Code, Reg, u8),
}

impl Isa {
    pub const fn of<T: Tuning>() -> Isa {
        Isa {
            description: T::DESCRIPTION,
            stack_pointer: T::STACK_POINTER,
            frame_pointer: T::FRAME_POINTER,
            link: T::LINK,
            scratch: T::SCRATCH,
            transfer: T::TRANSFER,
            order: T::ORDER,
            half_saved: T::HALF_SAVED,
            callee: T::CALLEE,
            bool_extension: T::BOOL_EXTENSION,
            exception: T::EXCEPTION,
            struct_return: T::STRUCT_RETURN,
            tls_result: T::TLS_RESULT,
            record_above: T::RECORD_ABOVE,
            record_below: T::RECORD_BELOW,
            return_address_offset: T::RETURN_ADDRESS_OFFSET,
            addressing: T::ADDRESSING,
            branches: T::BRANCHES,
            loop_align_log2: T::LOOP_ALIGN_LOG2,
            class_of: T::class_of,
            widest: T::widest,
            preserved: T::preserved,
            overlaid: T::overlaid,
            specialize: T::specialize,
            with_longer_reach: T::with_longer_reach,
            assign: T::assign,
            widening: T::widening,
            arithmetic: T::arithmetic,
            alignment_to_fold: T::alignment_to_fold,
            flags_read: T::flags_read,
            apply: |recorder| T::apply(&mut Dynamic(recorder)),
            constant: |recorder, inst| T::constant(&mut Dynamic(recorder), inst),
            load_constant: load_constant::<T>,
            load_number: load_number::<T>,
            clear: T::clear,
            without_copy: T::without_copy,
            copy: T::copy,
            load: T::load,
            store: T::store,
            add_offset: T::add_offset,
            copy_to_stack: copy_to_stack::<T>,
            extend: T::extend,
            jump: T::jump,
            short_jump: T::SHORT_JUMP,
            jump_indirect: T::jump_indirect,
            jump_through: T::jump_through,
            branch: T::branch,
            call: T::call,
            tail_call: T::tail_call,
            before_return: T::before_return,
            ret: T::ret,
            tls_address: T::tls_address,
            stack_guard: T::stack_guard,
            save_varargs: T::save_varargs,
            va_start: T::va_start,
            va_next: T::va_next,
            enter: T::enter,
            leave: T::leave,
            open_frame: T::open_frame,
            close_frame: T::close_frame,
            reset_frame: Frame::reset::<T>,
            prologue: Frame::prologue::<T>,
            epilogue: Frame::epilogue::<T>,
            allocate_dynamic: Frame::allocate_dynamic::<T>,
        }
    }

    /// Every register of [`order`](Isa::order).
    pub fn allocatable(&self) -> RegSet {
        RegSet::of(self.order[0]) | RegSet::of(self.order[1])
    }
}
