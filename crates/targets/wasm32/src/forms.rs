//! The forms that the tier names itself, and what it needs to know of all the others.

use bisel_emit::{Effects, Form, OperandKind, OperandRole};

use crate::abi::ValType;
use crate::description::FORMS;

/// The first form of an instruction.
const fn named(name: &str) -> u16 {
    const fn are_equal(a: &[u8], b: &[u8]) -> bool {
        match (a, b) {
            ([x, a @ ..], [y, b @ ..]) => *x == *y && are_equal(a, b),
            _ => a.is_empty() && b.is_empty(),
        }
    }
    let mut index = 0;
    while !are_equal(FORMS[index].name.as_bytes(), name.as_bytes()) {
        index += 1;
    }
    index as u16
}

macro_rules! forms {
    ($($constant:ident $name:literal)*) => { $(pub const $constant: u16 = named($name);)* };
}

forms! {
    CHOOSE "choose" RESTRAIN "restrain" BR_TABLE "br_table" GLOBAL_GET "global.get" GLOBAL_SET "global.set"
    CALL "call" CALL_INDIRECT "call_indirect" RETURN_CALL "return_call" RETURN_CALL_INDIRECT "return_call_indirect"
    I32_CONST "i32.const" I64_CONST "i64.const" F32_CONST "f32.const" F64_CONST "f64.const" V128_CONST "v128.const"
    I32_TLS "i32.tls" I32_ADD "i32.add" I32_SUB "i32.sub" I64_SUB "i64.sub" I32_AND "i32.and" I32_OR "i32.or"
    I32_XOR "i32.xor" I32_SHR_U "i32.shr_u" I32_SELECT "i32.select" I32_WRAP "i32.wrap_i64"
    I32_EQZ "i32.eqz" I64_EQZ "i64.eqz" I32_COMPARE "i32.compare" I64_COMPARE "i64.compare"
    F32_COMPARE "f32.compare" F64_COMPARE "f64.compare" EXTEND8 "i32.extend8_s" EXTEND16 "i32.extend16_s"
    LOAD8_U "i32.load8_u" LOAD8_S "i32.load8_s" LOAD16_U "i32.load16_u" LOAD16_S "i32.load16_s"
    I32_LOAD "i32.load" I64_LOAD "i64.load" F32_LOAD "f32.load" F64_LOAD "f64.load" V128_LOAD "v128.load"
    I32_STORE "i32.store" I64_STORE "i64.store" F32_STORE "f32.store" F64_STORE "f64.store" V128_STORE "v128.store"
    F32_SPLAT "f32x4.splat" F64_SPLAT "f64x2.splat" F32_LANE "f32x4.extract_lane" F64_LANE "f64x2.extract_lane"
    SHUFFLE "i8x16.shuffle"
}

/// The second form of `i32.const`.
pub const I32_ADDRESS: u16 = I32_CONST + 1;

/// By [`ValType::index`].
pub const LOADS: [u16; 5] = [V128_LOAD, F64_LOAD, F32_LOAD, I64_LOAD, I32_LOAD];
pub const STORES: [u16; 5] = [V128_STORE, F64_STORE, F32_STORE, I64_STORE, I32_STORE];

/// What an instruction may not be moved past. Trapping counts for nothing, since the IR leaves it undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Pure,
    Reads,
    /// Or anything else that must happen, and in its place.
    Writes,
}

#[derive(Clone, Copy)]
pub struct Info {
    pub result: Option<ValType>,
    /// By input; `I32` for one that is not a value.
    pub inputs: [ValType; 3],
    pub effect: Effect,
}

/// By form.
pub fn describe_all() -> Vec<Info> {
    FORMS.iter().map(describe).collect()
}

fn describe(form: &Form) -> Info {
    let ty = |kind| match kind {
        OperandKind::Reg(_, names) => ValType::ALL.into_iter().find(|ty| ty.name() == names[0]),
        _ => None,
    };
    let with_role =
        |role| form.operands.iter().filter(move |it| it.role == role).map(|it| ty(it.kind));
    let mut inputs = with_role(OperandRole::In);
    Info {
        result: with_role(OperandRole::Out).next().flatten(),
        inputs: [(); 3].map(|()| inputs.next().flatten().unwrap_or(ValType::I32)),
        effect: match form.effects {
            all if all.has(Effects::STORES.with(Effects::BARRIER)) => Effect::Writes,
            all if all.has(Effects::LOADS) => Effect::Reads,
            _ => Effect::Pure,
        },
    }
}
