//! The functions that the description declares `extern`.

use bisel_emit::{Code, Mem};
use bisel_target::Target;

use crate::Machine;
use crate::description::reg::T5;
use crate::description::{form, member};

#[inline]
pub fn reach(code: &mut Code, mem: Mem) -> Mem {
    let low = mem.offset << 20 >> 20;
    if low == mem.offset {
        return mem;
    }
    Machine::add_offset(code, T5, mem.base_reg(), i64::from(mem.offset) - i64::from(low));
    Mem::at(T5, low)
}

pub fn configure(code: &mut Code, shape: i64) -> i64 {
    if shape != 0 && shape != code.vector_shape.into() {
        // No group of several registers is allocated, so only the fractions that hold an element count.
        let (width, group) = (shape >> 3 & 3, shape & 7);
        let group = if group >= member::GROUPING_MF8 + width { group } else { member::GROUPING_M1 };
        form::vsetivli_iii(code, shape >> 8, width, group);
        code.vector_shape = shape as u16;
    }
    shape
}
