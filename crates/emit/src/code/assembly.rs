//! The buffer's part in assembly: trying forms for the assembler, and taking in what it has made.

use super::{Code, Line, Mark};
use crate::{Cfi, Features, Form, Label, Operand, Syntax, Unit};

/// Where a form refers to its label or symbol.
#[derive(Clone, Copy, Debug)]
pub struct Hole {
    pub offset: u32,
    pub elf: u32,
    pub addend: i32,
    /// As in [`FixupKind`](super::FixupKind). Only the linker fills in a symbol.
    pub patch: Option<fn(&mut [u8], i64) -> bool>,
}

impl Code {
    /// Whether every use of a label so far would fit if the label were at this distance from it.
    pub fn reaches(&self, distance: i64) -> bool {
        self.fixups.iter().all(|fixup| (fixup.kind.patch)(&mut [0; 8], distance))
    }

    /// Empties the buffer and encodes just this form, if the operands fit it.
    pub fn try_form(
        &mut self,
        form: &Form,
        operands: &[Operand],
        features: Features,
    ) -> Option<Vec<Hole>> {
        (self.features, self.vector_shape) = (features.with(form.features), 0);
        self.bytes.clear();
        self.fixups.clear();
        self.relocs.clear();
        (form.encode)(self, operands).then(|| {
            let labels = self.fixups.iter().map(|fixup| Hole {
                offset: fixup.offset,
                elf: fixup.kind.elf,
                addend: fixup.addend,
                patch: Some(fixup.kind.patch),
            });
            let symbols = self.relocs.iter().map(|reloc| Hole {
                offset: reloc.offset,
                elf: reloc.elf,
                addend: reloc.addend,
                patch: None,
            });
            labels.chain(symbols).collect()
        })
    }

    /// Appends inline assembly that was assembled for this offset. A listing shows `text` instead.
    pub fn inline(&mut self, mut unit: Unit, text: impl FnOnce() -> String) {
        let (start, bytes) = (self.offset(), std::mem::take(&mut unit.sections[0].bytes));
        self.body_align_log2 = self.body_align_log2.max(unit.sections[0].align_log2);
        self.align_log2 = self.align_log2.max(self.body_align_log2);
        self.cfi.extend(unit.cfi.iter().map(|&(at, byte)| (start + at as u32, Cfi::Byte(byte))));
        if unit.sections.len() > 1 || !unit.symbols.is_empty() {
            let label = self.new_label();
            self.bind(label);
            self.units.push((label, unit));
        }
        self.bytes.extend(bytes);
        self.vector_shape = 0;
        self.note(|| Line::Assembly(text()));
    }

    /// Lengthens what was written since `mark`, so that moving it to the front keeps the alignment
    /// that inline assembly asked for.
    #[inline]
    pub fn pad_head(&mut self, mark: Mark, syntax: &Syntax) {
        if self.body_align_log2 > 0 {
            let head = self.bytes.len() - mark.bytes;
            let padding = head.next_multiple_of(1 << self.body_align_log2) - head;
            (syntax.nops)(&mut self.bytes, padding);
        }
    }

    /// Pads the code, which must not be moved afterwards, with instructions that do nothing.
    pub fn align_code(&mut self, log2: u8, syntax: &Syntax) {
        self.align_log2 = self.align_log2.max(log2);
        let padding = self.bytes.len().next_multiple_of(1 << log2) - self.bytes.len();
        (syntax.nops)(&mut self.bytes, padding);
        self.note(|| Line::AlignCode { log2 });
    }

    /// The units of the finished function, with their offsets counted from its start.
    pub(crate) fn placed_units(&self) -> impl Iterator<Item = Unit> {
        self.units.iter().map(|(start, unit)| {
            let mut unit = unit.clone();
            unit.place(*start, |label: Label| self.label_offset(label).into());
            unit
        })
    }
}
