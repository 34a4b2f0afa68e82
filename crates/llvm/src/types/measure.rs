//! Gives types their sizes, alignments and offsets.
//!
//! A type that has been laid out is finite and nests no deeper than the limit, so other code may
//! recurse over it.

use std::sync::Arc;

use bisel_ir::Type;

use super::{Kind, Progress, TypeData, TypeId, Types, UNSIZED};
use crate::error::{Error, error};
use crate::layout::{Alignment, DataLayout};
use crate::limits::{MAX_NESTING, MAX_TYPE_BYTES};

/// An error comes with the type at fault.
type Outcome = Result<(), (TypeId, Box<Error>)>;

impl Types {
    /// Lays out every type.
    pub fn settle(&mut self, layout: DataLayout) -> Outcome {
        (0..self.table.len() as u32).try_for_each(|id| self.lay_out(TypeId(id), &layout, 0))?;
        self.layout = Some(Arc::new(layout));
        Ok(())
    }

    pub(super) fn lay_out(&mut self, id: TypeId, layout: &DataLayout, level: u32) -> Outcome {
        let too_deep = || (id, error!("types nest more than {MAX_NESTING} deep"));
        match self[id].progress {
            Progress::Done => return Ok(()),
            Progress::Started => {
                return Err((id, error!("the type `{}` contains itself", self.show(id))));
            }
            Progress::Waiting if level > MAX_NESTING => return Err(too_deep()),
            Progress::Waiting => self.table[id.0 as usize].progress = Progress::Started,
        }
        let (kind, members) = (self[id].kind, self[id].members);
        let element = match kind {
            Kind::Vector { element, .. } | Kind::Array { element, .. } => Some(element),
            _ => None,
        };
        let mut depth = 0;
        for index in members.start..members.start + members.len + u32::from(element.is_some()) {
            let child = element.unwrap_or_else(|| self.members[index as usize].ty);
            self.lay_out(child, layout, level + 1)?;
            depth = depth.max(self[child].depth + 1);
        }
        if u32::from(depth) > MAX_NESTING {
            return Err(too_deep());
        }
        self.table[id.0 as usize] =
            TypeData { depth, progress: Progress::Done, ..self.measure(id, layout) };
        Ok(())
    }

    /// The type with its size, alignment and leaves. Its members must have theirs.
    fn measure(&mut self, id: TypeId, layout: &DataLayout) -> TypeData {
        let round_up = |size: u64, log2: u8| size.checked_next_multiple_of(1 << log2);
        let mut data = self[id];
        let mut leaf = |ir: Type, alignment: Alignment| {
            (data.ir, data.alignment, data.leaves) = (ir, alignment, 1);
            round_up(ir.bytes().into(), alignment.abi)
        };
        let size = match self[id].kind {
            Kind::Number(ty) => leaf(ty, layout.alignment(ty)),
            Kind::Pointer => leaf(layout.pointer, layout.pointer_alignment),
            Kind::Vector { element, lanes } => {
                Type::vector(self[element].ir, lanes).and_then(|ty| leaf(ty, layout.alignment(ty)))
            }
            Kind::Array { element, len } => {
                let element = &self[element];
                data.alignment = element.alignment;
                data.leaves = element.leaves.saturating_mul(len.try_into().unwrap_or(u32::MAX));
                element.size.checked_mul(len).filter(|_| element.size != UNSIZED)
            }
            Kind::Struct { packed } => {
                let (mut end, mut align) = (Some(0), 0);
                for index in data.members.start..data.members.start + data.members.len {
                    let member = &mut self.members[index as usize];
                    let field = &self.table[member.ty.0 as usize];
                    let field_align = if packed { 0 } else { field.alignment.abi };
                    let offset = end.and_then(|end| round_up(end, field_align));
                    (member.offset, member.first_leaf) = (offset.unwrap_or(0), data.leaves);
                    end = offset.and_then(|offset| offset.checked_add(field.size));
                    align = align.max(field_align);
                    data.leaves = data.leaves.saturating_add(field.leaves);
                }
                let least = layout.aggregate_alignment;
                let abi = if packed { 0 } else { align.max(least.abi) };
                data.alignment = Alignment { abi, preferred: align.max(least.preferred) };
                end.and_then(|end| round_up(end, align))
            }
            _ => None,
        };
        data.size = size.filter(|&size| size <= MAX_TYPE_BYTES).unwrap_or(UNSIZED);
        data
    }
}
