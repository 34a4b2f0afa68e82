//! The registers' roles, and the instructions that frames, moves and calls are made of.

use bisel_emit::{Cfi, Class, Code, Features, Label, Mem, Reg, RegSet};
use bisel_ir::{Extension, Function, IntPredicate, Signature, Symbol, TlsModel, Type};
use bisel_target::{Assignment, Callee, Frame, Target, VarArgs, take_word};

use crate::description::reg::*;
use crate::description::{do_int_cc, form};
use crate::{Machine, abi, vectors};

impl Target for Machine {
    const STACK_POINTER: Reg = RSP;
    const FRAME_POINTER: Reg = RBP;
    const SCRATCH: [Reg; 2] = [R11, XMM15];
    const WIDEST: [Type; 2] = [Type::I64, Type::F128];
    const ALLOCATABLE: RegSet = RegSet::span(RAX, R15)
        .without(RegSet::of(&[RSP, RBP, R11]))
        .with(RegSet::span(XMM0, XMM14));
    const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, R12, R13, R14, R15]);
    const PINNABLE: RegSet =
        Self::CALLEE_SAVED.with(RegSet::span(R8, R10)).with(RegSet::span(XMM6, XMM14));
    const ARGUMENTS: [&[Reg]; 2] = [abi::INT_ARGUMENTS, abi::FLOAT_ARGUMENTS];
    const STRUCT_RETURN: Option<Reg> = Some(RAX);
    const FORWARDED: RegSet =
        RegSet::of(abi::INT_ARGUMENTS).with(RegSet::of(abi::FLOAT_ARGUMENTS)).with(RAX.set());
    const EXCEPTION: [Reg; 2] = [RAX, RDX];
    const TLS_RESULT: Reg = RAX;
    const RECORD_ABOVE: u32 = 16;
    const RECORD_BELOW: u32 = 0;
    const RETURN_ADDRESS_OFFSET: i32 = 8;
    const CALLEE: Reg = RAX;

    #[inline]
    fn assign(signature: Signature, _: Features, assignment: &mut Assignment) {
        abi::assign(signature, assignment);
    }

    #[inline]
    fn specialize(function: &Function, features: Features) -> Features {
        vectors::note_widths(function, features)
    }

    #[inline]
    fn widest(class: Class, features: Features) -> Type {
        if class == Class::INT { Type::I64 } else { vectors::widest(features) }
    }

    fn with_longer_reach(_: Features) -> Option<Features> {
        None
    }

    fn copy(code: &mut Code, to: Reg, from: Reg, ty: Type) {
        match (to.class(), from.class()) {
            (Class::INT, Class::INT) if ty == Type::I64 => form::mov_i64_g(code, to, from),
            (Class::INT, Class::INT) => form::mov_i32_g(code, to, from),
            _ => vectors::copy(code, to, from, ty),
        }
    }

    fn load(code: &mut Code, to: Reg, from: Mem, ty: Type) {
        match (to.class(), ty.bits()) {
            (Class::INT, ..=32) => form::mov_i32_m(code, to, from),
            (Class::INT, _) => form::mov_i64_m(code, to, from),
            _ => vectors::load(code, to, from, ty),
        }
    }

    fn store(code: &mut Code, to: Mem, from: Reg, ty: Type) {
        match (from.class(), ty.bits()) {
            (Class::INT, ..=32) => form::mov_i32_mg(code, to, from),
            (Class::INT, _) => form::mov_i64_mg(code, to, from),
            _ => vectors::store(code, to, from, ty),
        }
    }

    fn add_offset(code: &mut Code, to: Reg, from: Reg, offset: i64) {
        match i32::try_from(offset) {
            Ok(0) if to == from => {}
            Ok(0) => form::mov_i64_g(code, to, from),
            Ok(offset) => form::lea_i64_m(code, to, Mem::at(from, offset)),
            Err(_) => {
                form::movabs_i(code, R11, offset);
                form::lea_i64_m(code, to, Mem::indexed(from, R11, 0));
            }
        }
    }

    fn copy_bytes(code: &mut Code, to: Mem, from: Mem, size: u32) {
        type Access = (fn(&mut Code, Reg, Mem), fn(&mut Code, Mem, Reg));
        let (load, store): Access = match size {
            1 => (form::movzx_i32_i8_m, form::mov_i8_mg),
            2 => (form::movzx_i32_i16_m, form::mov_i16_mg),
            4 => (form::mov_i32_m, form::mov_i32_mg),
            _ => (form::mov_i64_m, form::mov_i64_mg),
        };
        load(code, R11, from);
        store(code, to, R11);
    }

    fn extend(code: &mut Code, reg: Reg, ty: Type, extension: Extension) {
        match (ty, extension == Extension::Sign) {
            (Type::I1, signed) => {
                form::and_i32_gi(code, reg, 1);
                if signed {
                    form::neg_i64_g(code, reg);
                }
            }
            (Type::I8, false) => form::movzx_i32_i8_g(code, reg, reg),
            (Type::I8, true) => form::movsx_i64_i8_g(code, reg, reg),
            (Type::I16, false) => form::movzx_i32_i16_g(code, reg, reg),
            (Type::I16, true) => form::movsx_i64_i16_g(code, reg, reg),
            (Type::I32, false) => form::mov_i32_g(code, reg, reg),
            (Type::I32, true) => form::movsx_i64_i32_g(code, reg, reg),
            _ => {}
        }
    }

    fn subtract_from(code: &mut Code, reg: Reg, from: Reg) {
        form::neg_i64_g(code, reg);
        form::add_i64_gg(code, reg, from);
    }

    fn align_down(code: &mut Code, reg: Reg, log2: u8) {
        if log2 < 32 {
            return form::and_i64_gi(code, reg, -1 << log2);
        }
        form::shr_i64_gi(code, reg, log2.into());
        form::shl_i64_gi(code, reg, log2.into());
    }

    fn label_address(code: &mut Code, to: Reg, label: Label) {
        form::lea_i64_m(code, to, Mem::label(label));
    }

    #[inline]
    fn jump(code: &mut Code, target: Label) {
        form::jmp_l(code, target);
    }

    fn jump_indirect(code: &mut Code, target: Reg) {
        form::jmp_g(code, target);
    }

    fn branch(code: &mut Code, predicate: IntPredicate, a: Reg, b: Reg, target: Label) {
        form::cmp_i64_gg(code, a, b);
        form::jcc_il(code, do_int_cc(predicate as i64), target);
    }

    fn branch_immediate(code: &mut Code, predicate: IntPredicate, a: Reg, b: i64, target: Label) {
        if i32::try_from(b).is_err() {
            form::movabs_i(code, R11, b);
            return Self::branch(code, predicate, a, R11, target);
        }
        form::cmp_i64_gi(code, a, b);
        form::jcc_il(code, do_int_cc(predicate as i64), target);
    }

    fn jump_through(code: &mut Code, table: Label, index: Reg) {
        Self::label_address(code, R11, table);
        form::movsx_i64_i32_m(code, index, Mem::indexed(R11, index, 2));
        form::add_i64_gg(code, index, R11);
        form::jmp_g(code, index);
    }

    #[inline]
    fn call(code: &mut Code, callee: Callee, signature: Signature, assignment: &Assignment) {
        match prepare_call(code, callee, signature, assignment) {
            Callee::Symbol(symbol) => form::call_s(code, symbol),
            Callee::Got(symbol) => form::call_got_s(code, symbol.into()),
            Callee::Reg(reg) => form::call_g(code, reg),
        }
        abi::pop_x87_results(code, signature, assignment);
    }

    fn before_return(code: &mut Code, signature: Signature, assignment: &Assignment) {
        vectors::clear_upper_halves(code, signature.results);
        abi::push_x87_results(code, signature, assignment);
    }

    fn tls_address(code: &mut Code, symbol: Symbol, model: TlsModel) {
        if model < TlsModel::InitialExec {
            let resolver = code.import("__tls_get_addr");
            return form::call_tlsgd_ss(code, symbol.into(), resolver.into());
        }
        form::thread_pointer(code, RAX);
        match model {
            TlsModel::LocalExec => form::add_tpoff_gs(code, symbol.into()),
            _ => form::add_gottpoff_gs(code, RAX, symbol.into()),
        }
    }

    fn stack_guard(code: &mut Code) {
        form::stack_guard(code, R11);
    }

    fn enter(code: &mut Code, _: &Frame) {
        form::push_g(code, RBP);
        code.cfi(Cfi::Frame(RSP, 16));
        code.cfi(Cfi::Saved(RBP, 16));
        form::mov_i64_g(code, RBP, RSP);
        code.cfi(Cfi::Frame(RBP, 16));
    }

    fn leave(code: &mut Code, frame: &Frame) {
        // `leave` is shorter, but makes small functions measurably slower.
        match frame.fixed_size::<Self>() {
            Some(size) => {
                if size > 0 {
                    form::add_i64_gi(code, RSP, size as i64);
                }
                form::pop(code, RBP);
            }
            None => form::leave(code),
        }
        code.cfi(Cfi::Frame(RSP, 8));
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
            [(Mem::at(list, 0), 8, 48), (Mem::at(list, 4), 16, 176)][class.index()];
        let (on_stack, done) = (code.new_label(), code.new_label());
        form::mov_i32_m(code, to, offset);
        Self::branch_immediate(code, IntPredicate::Uge, to, end, on_stack);
        form::lea_i32_m(code, R11, Mem::at(to, step));
        form::mov_i32_mg(code, offset, R11);
        form::add_i64_gm(code, to, Mem::at(list, 16));
        Self::jump(code, done);
        code.bind(on_stack);
        take_word::<Self>(code, to, Mem::at(list, 8));
        code.bind(done);
    }
}

/// What comes between the arguments and the call or jump itself.
#[inline]
pub fn prepare_call(
    code: &mut Code,
    mut callee: Callee,
    signature: Signature,
    assignment: &Assignment,
) -> Callee {
    if signature.info.named_params.is_some() {
        if let Callee::Reg(reg) = &mut callee {
            form::mov_i64_g(code, R11, std::mem::replace(reg, R11));
        }
        form::mov_i32_i(code, RAX, assignment.used[1] as i64);
    }
    vectors::clear_upper_halves(code, signature.params);
    callee
}
