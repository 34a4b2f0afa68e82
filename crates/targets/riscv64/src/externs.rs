//! The functions that the description declares `extern`.

use bisel_emit::{Code, Mem};
use bisel_target::Target;

use crate::Machine;
use crate::description::reg::T5;

#[inline]
pub fn reach(code: &mut Code, mem: Mem) -> Mem {
    let low = mem.offset << 20 >> 20;
    if low == mem.offset {
        return mem;
    }
    Machine::add_offset(code, T5, mem.base_reg(), i64::from(mem.offset) - i64::from(low));
    Mem::at(T5, low)
}
