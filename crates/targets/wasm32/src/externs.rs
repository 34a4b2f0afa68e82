//! The encodings that the description leaves to Rust.

use bisel_emit::{Base, Code, Mem, SymbolRef};
use bisel_ir::Symbol;

use crate::description::{GLOBAL_INDEX, MEMORY_OFFSET, TYPE_INDEX, do_padded};
use crate::leb;

/// For a relocation whose addend says what it means.
const NO_SYMBOL: SymbolRef = SymbolRef { symbol: Symbol(0), offset: 0 };

#[inline]
pub fn unsigned_leb(code: &mut Code, number: i64) {
    leb::unsigned(number as u64, |byte| code.put(byte.into(), 1));
}

#[inline]
pub fn signed_leb(code: &mut Code, number: i64) {
    leb::signed(number, |byte| code.put(byte.into(), 1));
}

#[inline]
pub fn memarg(code: &mut Code, mem: Mem) {
    code.put(mem.shift.into(), 1);
    match mem.base {
        Base::Reg(_) => unsigned_leb(code, mem.offset.into()),
        _ => {
            code.refer(&MEMORY_OFFSET, mem, 0);
            do_padded(code);
        }
    }
}

pub fn some_type(code: &mut Code, ty: i64) {
    code.reloc(&TYPE_INDEX, NO_SYMBOL, ty as i32);
    do_padded(code);
}

pub fn some_global(code: &mut Code, global: i64) {
    code.reloc(&GLOBAL_INDEX, NO_SYMBOL, global as i32);
    do_padded(code);
}
