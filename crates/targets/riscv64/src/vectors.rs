//! Vector registers, which go by the numbers of the float registers: a value's type tells which is meant.

use bisel_emit::{Code, Mem, Reg};
use bisel_ir::Type;
use bisel_target::Target;

use crate::Machine;
use crate::description::reg::T5;
use crate::description::{form, member};

/// As many elements of 64 bits as the type has, whatever the length of the registers.
fn whole(ty: Type) -> i64 {
    i64::from(ty.bytes() / 8) << 8 | member::ELEMENT_E64 << 3
}

/// Vector accesses take no offset.
fn address(code: &mut Code, mem: Mem) -> Reg {
    if mem.offset == 0 {
        return mem.base_reg();
    }
    Machine::add_offset(code, T5, mem.base_reg(), mem.offset.into());
    T5
}

#[cold]
pub fn load(code: &mut Code, to: Reg, from: Mem, ty: Type) {
    let address = address(code, from);
    form::vle64_gi(code, to, address, whole(ty));
}

#[cold]
pub fn store(code: &mut Code, to: Mem, from: Reg, ty: Type) {
    let address = address(code, to);
    form::vse64_fgi(code, from, address, whole(ty));
}
