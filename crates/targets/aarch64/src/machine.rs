//! The registers' roles, and the instructions that frames, moves and calls are made of.
//!
//! x17 is this file's and `reach`'s own temporary. Only the low halves of v8 to v15 survive a call,
//! so they are left alone, as is the platform register x18.

use bisel_emit::{Cfi, Class, Code, Features, Label, Mem, Reg, RegSet};
use bisel_ir::{Extension, IntPredicate, Signature, Symbol, TlsModel, Type};
use bisel_target::{Assignment, Callee, Frame, Target, VarArgs, load_number, take_word};

use crate::description::reg::*;
use crate::description::{do_int_cc, do_is_arithmetic, feature, form};
use crate::{Machine, abi};

const SP: Reg = XZR;

impl Target for Machine {
    const STACK_POINTER: Reg = SP;
    const FRAME_POINTER: Reg = X29;
    const SCRATCH: [Reg; 2] = [X16, V31];
    const WIDEST: [Type; 2] = [Type::I64, Type::F128];
    const ALLOCATABLE: RegSet =
        Self::PINNABLE.with(RegSet::span(X0, X8)).with(RegSet::span(V0, V7));
    const CALLEE_SAVED: RegSet = RegSet::span(X19, X28);
    const PINNABLE: RegSet =
        Self::CALLEE_SAVED.with(RegSet::span(X9, X15)).with(RegSet::span(V16, V30));
    const ARGUMENTS: [&[Reg]; 2] = abi::ARGUMENTS;
    const CALLEE: Reg = X9;
    const BOOL_EXTENSION: Extension = Extension::Zero;
    const STRUCT_RETURN: Option<Reg> = None;
    const FORWARDED: RegSet = RegSet::span(X0, X8).with(RegSet::span(V0, V7));
    const EXCEPTION: [Reg; 2] = [X0, X1];
    const TLS_RESULT: Reg = X0;
    const RECORD_ABOVE: u32 = 16;
    const RECORD_BELOW: u32 = 0;
    const RETURN_ADDRESS_OFFSET: i32 = 8;
    const NEAR_INSTS: usize = 250_000;

    #[inline]
    fn assign(signature: Signature, _: Features, assignment: &mut Assignment) {
        abi::assign(signature, assignment);
    }

    fn with_longer_reach(features: Features) -> Option<Features> {
        (!features.has(feature::FAR)).then(|| features.with(feature::FAR))
    }

    fn copy(code: &mut Code, to: Reg, from: Reg, _: Type) {
        if to.class() == Class::INT {
            form::mov_i64_g(code, to, from)
        } else {
            form::mov_vec_v(code, to, from)
        }
    }

    fn load(code: &mut Code, to: Reg, from: Mem, ty: Type) {
        match (to.class(), ty.bits()) {
            (Class::INT, ..=32) => form::ldr_i32_m(code, to, from),
            (Class::INT, _) => form::ldr_i64_m(code, to, from),
            (_, 16) => form::ldr_vec16_m(code, to, from),
            (_, 32) => form::ldr_vec32_m(code, to, from),
            (_, 64) => form::ldr_vec64_m(code, to, from),
            _ => form::ldr_vec128_m(code, to, from),
        }
    }

    fn store(code: &mut Code, to: Mem, from: Reg, ty: Type) {
        match (from.class(), ty.bits()) {
            (Class::INT, ..=32) => form::str_i32_gm(code, from, to),
            (Class::INT, _) => form::str_i64_gm(code, from, to),
            (_, 16) => form::str_vec16_vm(code, from, to),
            (_, 32) => form::str_vec32_vm(code, from, to),
            (_, 64) => form::str_vec64_vm(code, from, to),
            _ => form::str_vec128_vm(code, from, to),
        }
    }

    fn add_offset(code: &mut Code, to: Reg, mut from: Reg, offset: i64) {
        let size = offset.unsigned_abs();
        if size >= 1 << 24 {
            load_number::<Machine>(code, X17, offset);
            return form::add_sp_ggi(code, to, from, X17, 0);
        }
        let step = if offset < 0 { form::sub_i64_gi } else { form::add_i64_gi };
        for part in [size & !0xfff, size & 0xfff].into_iter().filter(|&part| part != 0) {
            step(code, to, std::mem::replace(&mut from, to), part as i64);
        }
        if from != to {
            form::add_i64_gi(code, to, from, 0);
        }
    }

    fn copy_bytes(code: &mut Code, to: Mem, from: Mem, size: u32) {
        let index = size.ilog2() as usize;
        [form::ldr_i8_m, form::ldr_i16_m, form::ldr_i32_m, form::ldr_i64_m][index](code, X16, from);
        [form::str_i8_gm, form::str_i16_gm, form::str_i32_gm, form::str_i64_gm][index](
            code, X16, to,
        );
    }

    fn extend(code: &mut Code, reg: Reg, ty: Type, extension: Extension) {
        let extract = if extension == Extension::Sign { form::sbfx_gi } else { form::ubfx_gi };
        if ty.bits() < 64 {
            extract(code, reg, reg, ty.bits().into());
        }
    }

    fn subtract_from(code: &mut Code, reg: Reg, from: Reg) {
        form::sub_sp_ggi(code, reg, from, reg, 0);
    }

    fn align_down(code: &mut Code, reg: Reg, log2: u8) {
        form::and_i64_gi(code, reg, reg, -1 << log2);
    }

    fn label_address(code: &mut Code, to: Reg, label: Label) {
        let form = if code.features.has(feature::FAR) { form::adr_far_l } else { form::adr_l };
        form(code, to, label);
    }

    #[inline]
    fn jump(code: &mut Code, target: Label) {
        form::b_l(code, target);
    }

    fn jump_indirect(code: &mut Code, target: Reg) {
        form::br_g(code, target);
    }

    fn branch(code: &mut Code, predicate: IntPredicate, a: Reg, b: Reg, target: Label) {
        form::cmp_sp_gg(code, a, b);
        branch_on_flags(code, predicate, target);
    }

    fn branch_immediate(code: &mut Code, predicate: IntPredicate, a: Reg, b: i64, target: Label) {
        if !do_is_arithmetic(b) {
            load_number::<Machine>(code, X17, b);
            return Self::branch(code, predicate, a, X17, target);
        }
        form::cmp_i64_gi(code, a, b);
        branch_on_flags(code, predicate, target);
    }

    fn jump_through(code: &mut Code, table: Label, index: Reg) {
        Self::label_address(code, X16, table);
        form::ldrs_i32_m(code, index, Mem::indexed(X16, index, 2));
        form::add_i64_gg(code, index, index, X16);
        form::br_g(code, index);
    }

    #[inline]
    fn call(code: &mut Code, callee: Callee, _: Signature, _: &Assignment) {
        match callee {
            Callee::Symbol(symbol) => form::bl_s(code, symbol),
            Callee::Got(symbol) => {
                form::load_got_s(code, X16, symbol.into());
                form::blr_g(code, X16);
            }
            Callee::Reg(reg) => form::blr_g(code, reg),
        }
    }

    fn tls_address(code: &mut Code, symbol: Symbol, model: TlsModel) {
        match model {
            TlsModel::LocalExec => {
                form::thread_pointer(code, X0);
                return form::add_tprel_s(code, symbol.into());
            }
            TlsModel::InitialExec => form::gottprel_s(code, symbol.into()),
            _ => form::tlsdesc_s(code, symbol.into()),
        }
        form::thread_pointer(code, X1);
        form::add_i64_gg(code, X0, X0, X1);
    }

    fn stack_guard(code: &mut Code) {
        let guard = code.import("__stack_chk_guard");
        form::load_got_s(code, X16, guard.into());
        Self::load(code, X16, Mem::at(X16, 0), Type::I64);
    }

    fn enter(code: &mut Code, _: &Frame) {
        form::push_record(code);
        code.cfi(Cfi::Frame(SP, 16));
        code.cfi(Cfi::Saved(X29, 16));
        code.cfi(Cfi::Saved(X30, 8));
        form::add_i64_gi(code, X29, SP, 0);
        code.cfi(Cfi::Frame(X29, 16));
    }

    fn leave(code: &mut Code, _: &Frame) {
        form::add_i64_gi(code, SP, X29, 0);
        form::pop_record(code);
        [Cfi::Frame(SP, 0), Cfi::Restored(X29), Cfi::Restored(X30)]
            .into_iter()
            .for_each(|change| code.cfi(change));
    }

    fn ret(code: &mut Code) {
        form::ret(code);
    }

    fn save_varargs(code: &mut Code, frame: &mut Frame, assignment: &Assignment) -> VarArgs {
        abi::save_varargs(code, frame, assignment)
    }

    fn va_start(code: &mut Code, list: Reg, varargs: &VarArgs) {
        abi::va_start(code, list, varargs);
    }

    fn va_next(code: &mut Code, to: Reg, list: Reg, class: Class) {
        let (offset, step, end) =
            [(Mem::at(list, 24), 8, 8), (Mem::at(list, 28), 16, 16)][class.index()];
        let (on_stack, done) = (code.new_label(), code.new_label());
        form::ldrs_i32_m(code, to, offset);
        Self::branch_immediate(code, IntPredicate::Sge, to, 0, on_stack);
        form::add_i64_gi(code, X16, to, step);
        form::str_i32_gm(code, X16, offset);
        form::ldr_i64_m(code, X16, Mem::at(list, end));
        form::add_i64_gg(code, to, to, X16);
        Self::jump(code, done);
        code.bind(on_stack);
        take_word::<Self>(code, to, Mem::at(list, 0));
        code.bind(done);
    }
}

fn branch_on_flags(code: &mut Code, predicate: IntPredicate, target: Label) {
    let condition = do_int_cc(predicate as i64);
    if code.features.has(feature::FAR) {
        form::b_unless_il(code, condition ^ 1, target)
    } else {
        form::bcc_il(code, condition, target)
    }
}
