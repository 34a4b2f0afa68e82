//! Pointers into address spaces. Each has a fixed id, but only a module for a GPU can name one.

use bisel_ir::gpu::Space;

use super::{TypeId, Types};
use crate::error::{Res, unsupported};
use crate::gpu::SPACES;

impl Types {
    pub fn pointer(&self, space: u64) -> Res<TypeId> {
        match SPACES.iter().position(|it| it.0 == space).filter(|_| self.is_for_gpu) {
            _ if space == 0 => Ok(TypeId::PTR),
            Some(index) => Ok(TypeId(TypeId::FIRST_SPACE + index as u32)),
            None => unsupported(format_args!("`addrspace({space})`")),
        }
    }

    /// The space of a pointer that is not generic, with its number.
    #[inline]
    pub fn space(&self, id: TypeId) -> Option<(u64, Space)> {
        SPACES.get(id.0.wrapping_sub(TypeId::FIRST_SPACE) as usize).copied()
    }

    /// The space of a pointer whose bits are not those of its generic address.
    #[inline]
    pub fn window(&self, id: TypeId) -> Option<Space> {
        self.space(id).map(|it| it.1).filter(|&space| space != Space::Global)
    }
}
