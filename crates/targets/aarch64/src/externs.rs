//! The functions that the description declares `extern`.

use bisel_emit::{Code, Mem};
use bisel_target::Target;

use crate::Machine;
use crate::description::form;
use crate::description::reg::X17;

/// A logical immediate repeats one element, which is a rotated run of ones.
pub fn bitmask(k: i64, bits: i64) -> i64 {
    if bits == 32 && i32::try_from(k).is_err() {
        return -1;
    }
    let pattern = if bits == 32 { u64::from(k as u32) * 0x1_0000_0001 } else { k as u64 };
    if pattern == 0 || pattern == u64::MAX {
        return -1;
    }
    // Bring the start of a run to bit 0; then the first run and the last gap make one element.
    let start = (pattern & !pattern.rotate_left(1)).trailing_zeros();
    let upright = pattern.rotate_right(start);
    let ones = upright.trailing_ones();
    let element = ones + upright.leading_zeros();
    if !element.is_power_of_two() || pattern.rotate_right(element) != pattern {
        return -1;
    }
    let (rotation, length) =
        (start.wrapping_neg() % element, (element.wrapping_neg() << 1 | (ones - 1)) & 63);
    i64::from(u32::from(element == 64) << 12 | rotation << 6 | length)
}

#[inline]
pub fn reach(code: &mut Code, mem: Mem, log2: i64) -> Mem {
    let is_direct = if mem.is_indexed() {
        mem.offset == 0 && takes_shift(mem, log2)
    } else {
        takes_offset(mem.offset, log2)
    };
    if is_direct { mem } else { through_x17(code, mem, log2) }
}

fn takes_shift(mem: Mem, log2: i64) -> bool {
    mem.shift == 0 || i64::from(mem.shift) == log2
}

#[inline]
fn takes_offset(offset: i32, log2: i64) -> bool {
    (-256..256).contains(&offset)
        || (offset & ((1 << log2) - 1) == 0 && (0..4096).contains(&(offset >> log2)))
}

#[cold]
fn through_x17(code: &mut Code, mem: Mem, log2: i64) -> Mem {
    let mut base = mem.base_reg();
    let kept = [mem.offset, mem.offset & 0xfff]
        .into_iter()
        .find(|&offset| takes_offset(offset, log2))
        .unwrap_or(0);
    if kept != mem.offset {
        Machine::add_offset(code, X17, base, (mem.offset - kept).into());
        base = X17;
    }
    if mem.is_indexed() {
        form::add_sp_ggi(code, X17, base, mem.index, mem.shift.into());
    }
    Mem::at(X17, kept)
}
