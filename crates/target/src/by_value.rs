//! Copies a `byval` argument to the stack.

use bisel_emit::{Code, Mem, Reg};
use bisel_ir::IntPredicate;

use crate::Target;

/// A larger argument is copied by a loop.
pub const MAX_UNROLLED_COPY: u32 = 128;

/// Reads exactly `size` bytes: the source may end at the end of a page. Given two spare registers
/// it loops, and then changes `from` too.
pub fn copy_to_stack<T: Target>(
    code: &mut Code,
    offset: i32,
    from: Reg,
    mut size: u32,
    spare: Option<[Reg; 2]>,
) {
    let mut to = Mem::at(T::STACK_POINTER, offset);
    if let Some([cursor, end]) = spare {
        let again = code.new_label();
        T::add_offset(code, cursor, T::STACK_POINTER, offset.into());
        T::add_offset(code, end, from, (size & !7).into());
        code.bind(again);
        T::copy_bytes(code, Mem::at(cursor, 0), Mem::at(from, 0), 8);
        T::add_offset(code, cursor, cursor, 8);
        T::add_offset(code, from, from, 8);
        T::branch(code, IntPredicate::Ne, from, end, again);
        (to, size) = (Mem::at(cursor, 0), size & 7);
    }
    let mut done = 0;
    while done < size {
        let step = 1 << (size - done).min(8).ilog2();
        T::copy_bytes(
            code,
            Mem { offset: to.offset + done as i32, ..to },
            Mem::at(from, done as i32),
            step,
        );
        done += step;
    }
}
