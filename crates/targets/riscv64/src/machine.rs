//! The registers' roles, and the instructions that frames, moves and calls are made of.
//!
//! t5 is this file's and the description's own temporary. Whether fs0 to fs11 survive a call
//! depends on the ABI, so they are left alone.

use bisel_emit::{Cfi, Class, Code, Features, Label, Mem, Reg, RegSet};
use bisel_ir::{CallConv, Extension, Function, IntPredicate, Signature, Symbol, TlsModel, Type};
use bisel_target::{Assignment, Callee, Frame, Target, VarArgs, load_number, take_word};

use crate::description::reg::*;
use crate::description::{do_swaps, do_test_for, feature, form};
use crate::{Machine, abi, vectors};

impl Target for Machine {
    const STACK_POINTER: Reg = SP;
    const FRAME_POINTER: Reg = S0;
    const SCRATCH: [Reg; 2] = [T6, FT11];
    const WIDEST: [Type; 2] = [Type::I64, Type::F64];
    const ALLOCATABLE: RegSet =
        Self::PINNABLE.with(RegSet::span(A0, A7)).with(RegSet::span(FA0, FA7));
    const CALLEE_SAVED: RegSet = RegSet::span(S2, S11).with(S1.set());
    const PINNABLE: RegSet = Self::CALLEE_SAVED
        .with(RegSet::of(&[T0, T1, T2, T3, T4, FT8, FT9, FT10]))
        .with(RegSet::span(FT0, FT7));
    const PREFERRED: RegSet = RegSet::span(A0, A5).with(RegSet::span(FA0, FA5));
    const ARGUMENTS: [&[Reg]; 2] = abi::ARGUMENTS;
    const CALLEE: Reg = T1;
    const STRUCT_RETURN: Option<Reg> = None;
    const FORWARDED: RegSet = RegSet::span(A0, A7);
    const EXCEPTION: [Reg; 2] = [A0, A1];
    const TLS_RESULT: Reg = A0;
    const RECORD_ABOVE: u32 = 0;
    const RECORD_BELOW: u32 = 16;
    const RETURN_ADDRESS_OFFSET: i32 = -8;
    const NEAR_INSTS: usize = 1200;

    #[inline]
    fn assign(signature: Signature, features: Features, assignment: &mut Assignment) {
        abi::assign(signature, features, assignment);
    }

    #[inline]
    fn specialize(function: &Function, features: Features) -> Features {
        let signature = function.signature();
        if signature.info.conv != CallConv::Fast
            || signature.params.len() <= Self::ARGUMENTS[0].len()
        {
            return features;
        }
        let mut assignment = Assignment::default();
        abi::assign(signature, features, &mut assignment);
        if assignment.has_stand_ins { features.with(feature::STAND_INS) } else { features }
    }

    fn with_longer_reach(features: Features) -> Option<Features> {
        [feature::FAR, feature::VERY_FAR]
            .into_iter()
            .find(|&reach| !features.has(reach))
            .map(|reach| features.with(reach))
    }

    fn copy(code: &mut Code, to: Reg, from: Reg, ty: Type) {
        match (to.class() == Class::INT, from.class() == Class::INT, ty.bits()) {
            (true, true, _) => form::addi_gi(code, to, from, 0),
            (false, false, 65..) => form::vmv1r_f(code, to, from),
            (false, false, _) => form::fsgnj_f64_ff(code, to, from, from),
            (true, false, _) => form::fmv_f64_f(code, to, from),
            (false, true, 64) => form::fmv_f64_g(code, to, from),
            (false, true, _) => form::fmv_f32_g(code, to, from),
        }
    }

    fn load(code: &mut Code, to: Reg, from: Mem, ty: Type) {
        match (to.class(), ty.bits()) {
            (Class::INT, ..=32) => form::lw_m(code, to, from),
            (Class::INT, _) => form::ld_m(code, to, from),
            (_, ..=32) => form::flw_m(code, to, from),
            (_, ..=64) => form::fld_m(code, to, from),
            _ => vectors::load(code, to, from, ty),
        }
    }

    fn store(code: &mut Code, to: Mem, from: Reg, ty: Type) {
        match (from.class(), ty.bits()) {
            (Class::INT, ..=32) => form::sw_gm(code, from, to),
            (Class::INT, _) => form::sd_gm(code, from, to),
            (_, ..=32) => form::fsw_fm(code, from, to),
            (_, ..=64) => form::fsd_fm(code, from, to),
            _ => vectors::store(code, to, from, ty),
        }
    }

    fn add_offset(code: &mut Code, to: Reg, from: Reg, offset: i64) {
        if !(-2048..2048).contains(&offset) {
            load_number::<Machine>(code, T5, offset);
            form::add_gg(code, to, from, T5);
        } else if offset != 0 || to != from {
            form::addi_gi(code, to, from, offset);
        }
    }

    fn copy_bytes(code: &mut Code, to: Mem, from: Mem, size: u32) {
        let index = size.ilog2() as usize;
        [form::lb_m, form::lh_m, form::lw_m, form::ld_m][index](code, T6, from);
        [form::sb_gm, form::sh_gm, form::sw_gm, form::sd_gm][index](code, T6, to);
    }

    fn extend(code: &mut Code, reg: Reg, ty: Type, extension: Extension) {
        let spare = 64 - i64::from(ty.bits());
        match (ty, extension == Extension::Sign) {
            (Type::I64, _) => {}
            (Type::I32, true) => form::addiw_gi(code, reg, reg, 0),
            (Type::I1 | Type::I8, false) => form::andi_gi(code, reg, reg, (1 << ty.bits()) - 1),
            (_, signed) => {
                form::slli_gi(code, reg, reg, spare);
                (if signed { form::srai_gi } else { form::srli_gi })(code, reg, reg, spare);
            }
        }
    }

    fn subtract_from(code: &mut Code, reg: Reg, from: Reg) {
        form::sub_gg(code, reg, from, reg);
    }

    fn align_down(code: &mut Code, reg: Reg, log2: u8) {
        if log2 < 12 {
            return form::andi_gi(code, reg, reg, -1 << log2);
        }
        form::srli_gi(code, reg, reg, log2.into());
        form::slli_gi(code, reg, reg, log2.into());
    }

    fn label_address(code: &mut Code, to: Reg, label: Label) {
        form::lla_l(code, to, label);
    }

    #[inline]
    fn jump(code: &mut Code, target: Label) {
        if code.features.has(feature::VERY_FAR) {
            form::j_far_l(code, target)
        } else {
            form::j_l(code, target)
        }
    }

    fn jump_indirect(code: &mut Code, target: Reg) {
        form::jr_g(code, target);
    }

    fn branch(code: &mut Code, predicate: IntPredicate, a: Reg, b: Reg, target: Label) {
        let (x, y) = if do_swaps(predicate as i64) { (b, a) } else { (a, b) };
        let is_far = code.features.has(feature::FAR);
        let form = match (is_far, code.features.has(feature::VERY_FAR)) {
            (_, true) => form::j_far_unless_iggl,
            (true, _) => form::j_unless_iggl,
            _ => form::branch_iggl,
        };
        form(code, do_test_for(predicate as i64, is_far.into()), x, y, target);
    }

    fn branch_immediate(code: &mut Code, predicate: IntPredicate, a: Reg, b: i64, target: Label) {
        load_number::<Machine>(code, T6, b);
        Self::branch(code, predicate, a, T6, target);
    }

    fn jump_through(code: &mut Code, table: Label, index: Reg) {
        Self::label_address(code, T6, table);
        form::slli_gi(code, index, index, 2);
        form::add_gg(code, index, index, T6);
        form::lw_m(code, index, Mem::at(index, 0));
        form::add_gg(code, T6, T6, index);
        form::jr_g(code, T6);
    }

    #[inline]
    fn call(code: &mut Code, callee: Callee, signature: Signature, assignment: &Assignment) {
        code.vector_shape = 0;
        if assignment.has_stand_ins {
            abi::leave_stand_ins(code, signature, assignment);
        }
        match callee {
            Callee::Symbol(symbol) => form::call_s(code, symbol),
            Callee::Got(symbol) => {
                form::load_got_s(code, Self::CALLEE, symbol.into());
                form::call_g(code, Self::CALLEE);
            }
            Callee::Reg(reg) => form::call_g(code, reg),
        }
    }

    fn tls_address(code: &mut Code, symbol: Symbol, model: TlsModel) {
        match model {
            TlsModel::LocalExec => form::tls_offset_s(code, A0, symbol.into()),
            TlsModel::InitialExec => form::load_tls_offset_s(code, A0, symbol.into()),
            _ => {
                code.vector_shape = 0;
                let resolver = code.import("__tls_get_addr");
                form::tls_descriptor_s(code, A0, symbol.into());
                return form::call_s(code, resolver.into());
            }
        }
        form::add_gg(code, A0, A0, TP);
    }

    fn stack_guard(code: &mut Code) {
        let guard = code.import("__stack_chk_guard");
        form::load_got_s(code, T6, guard.into());
        Self::load(code, T6, Mem::at(T6, 0), Type::I64);
    }

    fn enter(code: &mut Code, frame: &Frame) {
        let size = 16 + frame.prefix;
        form::addi_gi(code, SP, SP, -i64::from(size));
        code.cfi(Cfi::Frame(SP, size));
        form::sd_gm(code, RA, Mem::at(SP, 8));
        form::sd_gm(code, S0, Mem::at(SP, 0));
        form::addi_gi(code, S0, SP, 16);
        [Cfi::Saved(RA, size - 8), Cfi::Saved(S0, size), Cfi::Frame(S0, frame.prefix)]
            .into_iter()
            .for_each(|change| code.cfi(change));
        if code.features.has(feature::STAND_INS) {
            abi::fill_stand_ins(code);
        }
    }

    fn leave(code: &mut Code, frame: &Frame) {
        let size = 16 + frame.prefix;
        form::addi_gi(code, SP, S0, -16);
        code.cfi(Cfi::Frame(SP, size));
        form::ld_m(code, RA, Mem::at(SP, 8));
        form::ld_m(code, S0, Mem::at(SP, 0));
        form::addi_gi(code, SP, SP, size.into());
        [Cfi::Frame(SP, 0), Cfi::Restored(RA), Cfi::Restored(S0)]
            .into_iter()
            .for_each(|change| code.cfi(change));
    }

    fn ret(code: &mut Code) {
        form::jr_g(code, RA);
    }

    fn save_varargs(code: &mut Code, frame: &mut Frame, assignment: &Assignment) -> VarArgs {
        abi::save_varargs(code, frame, assignment)
    }

    fn va_start(code: &mut Code, list: Reg, varargs: &VarArgs) {
        abi::va_start(code, list, varargs);
    }

    fn va_next(code: &mut Code, to: Reg, list: Reg, _: Class) {
        take_word::<Self>(code, to, Mem::at(list, 0));
    }
}
