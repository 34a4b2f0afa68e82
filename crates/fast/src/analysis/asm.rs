//! What inline assembly asks of the allocator before any code is written.

use bisel_emit::RegSet;
use bisel_ir::{Function, Inst};
use bisel_target::Target;

/// The registers to which no value may be pinned in the block of this call.
pub fn unpinnable<T: Target>(_function: &Function, _call: &Inst) -> RegSet {
    T::PINNABLE
}
