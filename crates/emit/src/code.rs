//! The buffer into which one function is encoded.
//!
//! A reference to a label is a *fixup*, patched when the function is complete; a reference to a
//! symbol is a *relocation*, left to the linker. Constants and jump tables follow the code, so
//! they need only fixups. Code never changes size after it is written: if a fixup cannot reach,
//! [`Code::finish`] says so, and the tier compiles the function again with longer sequences.
//!
//! When assembly is wanted, the buffer also keeps a listing of everything that it is given.

mod assembly;

pub use assembly::Hole;

use bisel_ir::{Function, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::borrow::Cow;

use crate::exceptions::Exceptions;
use crate::{Base, Cfi, Features, Label, Mem, Operand, SymbolRef, Unit};

/// One way in which an instruction refers to an address.
#[derive(Debug)]
pub struct FixupKind {
    pub elf: u32,
    /// ORs a distance from the fixup's own place into the bytes there; false if it does not fit.
    pub patch: fn(&mut [u8], i64) -> bool,
}

/// Sets in `bytes` the bits of a little-endian number.
#[inline]
pub fn or_into(bytes: &mut [u8], bits: u64) {
    bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
}

#[derive(Clone, Copy, Debug)]
pub struct Reloc {
    pub offset: u32,
    pub elf: u32,
    /// `None`: the start of the function itself.
    pub symbol: Option<Symbol>,
    pub addend: i32,
}

#[derive(Clone, Copy)]
struct Fixup {
    offset: u32,
    label: Label,
    addend: i32,
    kind: &'static FixupKind,
}

#[derive(Clone, Debug)]
pub enum Line {
    Inst {
        form: u16,
        operands: SmallVec<[Operand; 4]>,
    },
    Label(Label),
    Alias {
        label: Label,
        target: Label,
    },
    Cfi(Cfi),
    EndOfCode,
    Align {
        log2: u8,
    },
    AlignCode {
        log2: u8,
    },
    Bytes(Vec<u8>),
    /// 4 bytes. Without `from`, it counts from the start of the function.
    Distance {
        from: Option<Label>,
        to: Label,
    },
    /// The 4-byte distance from here to a word that holds the symbol's address.
    Pointer(Symbol),
    /// Inline assembly, as [`to_text`](crate::to_text) gives it and with its mentions.
    Assembly(String),
}

/// A fixup's label is too far away.
#[derive(Clone, Copy, Debug)]
pub struct OutOfRange;

/// How much a buffer held at one time.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    bytes: usize,
    bound: usize,
    fixups: usize,
    relocs: usize,
    cfi: usize,
    lines: usize,
}

const UNBOUND: u32 = u32::MAX;

#[derive(Default)]
pub struct Code {
    pub features: Features,
    /// How the vector unit is known to be configured here, in the target's terms; 0 if it is not known.
    pub vector_shape: u16,
    pub trace: crate::debug::Trace,
    pub(crate) bytes: Vec<u8>,
    /// The size without the constants and tables.
    pub(crate) code_size: u32,
    /// What the constants need of the function's alignment.
    pub(crate) align_log2: u8,
    pub(crate) relocs: Vec<Reloc>,
    pub(crate) cfi: Vec<(u32, Cfi)>,
    pub(crate) lines: Vec<Line>,
    /// The function's imports, and those that only its code needs.
    pub(crate) imports: Vec<Cow<'static, str>>,
    pub(crate) exceptions: Exceptions,
    /// What inline assembly needs of the alignment of all that follows the prologue.
    body_align_log2: u8,
    /// The inline assembly that concerns the linker, and where each starts.
    units: Vec<(Label, Unit)>,
    listing: bool,
    labels: Vec<u32>,
    /// The labels in the order in which they were bound.
    bound: Vec<Label>,
    aliases: Vec<(Label, Label)>,
    fixups: Vec<Fixup>,
    constants: Vec<(Label, SmallVec<[u8; 16]>)>,
    constant_labels: FxHashMap<SmallVec<[u8; 16]>, Label>,
    /// Each table's label and length; their entries are in `table_entries`, one after the other.
    tables: Vec<(Label, usize)>,
    table_entries: Vec<Label>,
}

impl Code {
    pub fn new(listing: bool) -> Code {
        Code { listing, ..Code::default() }
    }

    /// Empties the buffer, and gives each block of the function the label with its number.
    pub fn reset(&mut self, function: &Function, features: Features) {
        self.imports.clone_from(&function.imports);
        (self.features, self.vector_shape) = (features, 0);
        (self.align_log2, self.body_align_log2) = (0, 0);
        self.units.clear();
        self.bytes.clear();
        self.relocs.clear();
        self.cfi.clear();
        self.lines.clear();
        self.labels.clear();
        self.labels.resize(function.block_count(), UNBOUND);
        self.bound.clear();
        self.aliases.clear();
        self.fixups.clear();
        // Clearing would cost as much as the largest function's constants, every time.
        for (_, bytes) in self.constants.drain(..) {
            self.constant_labels.remove(&bytes);
        }
        self.tables.clear();
        self.trace.clear();
        self.exceptions.clear();
        self.table_entries.clear();
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn relocs(&self) -> &[Reloc] {
        &self.relocs
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn imports(&self) -> &[Cow<'static, str>] {
        &self.imports
    }

    /// Appends the low `count` bytes of `value`, least significant first. At most 8.
    #[inline(always)]
    pub fn put(&mut self, value: u64, count: usize) {
        let end = self.bytes.len() + count;
        // Writing all eight is one store, whatever the count.
        self.bytes.extend_from_slice(&value.to_le_bytes());
        self.bytes.truncate(end);
    }

    /// Appends bytes that are no instruction of the description.
    pub fn data(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.note(|| Line::Bytes(bytes.to_vec()));
    }

    #[inline]
    pub fn is_listing(&self) -> bool {
        self.listing
    }

    #[cold]
    pub fn list(&mut self, form: u16, operands: &[Operand]) {
        self.lines.push(Line::Inst { form, operands: operands.into() });
    }

    #[inline]
    pub(crate) fn note(&mut self, line: impl FnOnce() -> Line) {
        if self.listing {
            self.lines.push(line());
        }
    }

    #[inline]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.offset();
        self.bound.push(label);
        self.vector_shape = 0;
        self.note(|| Line::Label(label));
    }

    /// Binds `label` wherever `target`, which is no alias itself, is or will be bound.
    pub fn alias(&mut self, label: Label, target: Label) {
        self.aliases.push((label, target));
        self.note(|| Line::Alias { label, target });
    }

    pub fn label_offset(&self, label: Label) -> u32 {
        self.labels[label.0 as usize]
    }

    /// The bytes that come next refer to `label + addend`.
    #[inline]
    pub fn fixup(&mut self, kind: &'static FixupKind, label: Label, addend: i32) {
        self.fixups.push(Fixup { offset: self.offset(), label, addend, kind });
    }

    /// The bytes that come next refer to `target + addend`.
    #[inline]
    pub fn reloc(&mut self, kind: &'static FixupKind, target: SymbolRef, addend: i32) {
        let (symbol, addend) = (Some(target.symbol), target.offset.wrapping_add(addend));
        self.relocs.push(Reloc { offset: self.offset(), elf: kind.elf, symbol, addend });
    }

    /// The bytes that come next refer to `mem`, whose base is a symbol or a label, plus `addend`.
    pub fn refer(&mut self, kind: &'static FixupKind, mem: Mem, addend: i32) {
        match mem.base {
            Base::Symbol(symbol) => {
                self.reloc(kind, SymbolRef { symbol, offset: mem.offset }, addend)
            }
            Base::Label(label) => self.fixup(kind, label, mem.offset + addend),
            Base::Reg(_) => unreachable!("an encoding refers only to a mem that is `relative`"),
        }
    }

    /// The bytes that come next refer, through the linker, to the place `distance` from them.
    pub fn reloc_nearby(&mut self, kind: &'static FixupKind, distance: i32) {
        let offset = self.offset();
        self.relocs.push(Reloc {
            offset,
            elf: kind.elf,
            symbol: None,
            addend: offset as i32 + distance,
        });
    }

    /// The symbol for a routine of the runtime libraries.
    pub fn import(&mut self, name: &'static str) -> Symbol {
        Symbol::import(self.imports.iter().position(|known| known == name).unwrap_or_else(|| {
            self.imports.push(name.into());
            self.imports.len() - 1
        }))
    }

    pub fn cfi(&mut self, change: Cfi) {
        self.cfi.push((self.offset(), change));
        self.note(|| Line::Cfi(change));
    }

    /// In the order of the code.
    pub fn cfi_changes(&self) -> impl Iterator<Item = Cfi> {
        self.cfi.iter().map(|entry| entry.1)
    }

    /// The label of a copy of these bytes, padded to a power of two and aligned to that, up to 16.
    pub fn constant(&mut self, bytes: &[u8]) -> Label {
        let mut bytes = SmallVec::from_slice(bytes);
        bytes.resize(bytes.len().next_power_of_two(), 0);
        if let Some(&label) = self.constant_labels.get(&bytes) {
            return label;
        }
        let label = self.new_label();
        self.constant_labels.insert(bytes.clone(), label);
        self.constants.push((label, bytes));
        label
    }

    /// The label of a table of 32-bit distances from its own start to each target.
    pub fn jump_table(&mut self, targets: impl Iterator<Item = Label>) -> Label {
        let (label, start) = (self.new_label(), self.table_entries.len());
        self.table_entries.extend(targets);
        self.tables.push((label, self.table_entries.len() - start));
        label
    }

    pub fn mark(&self) -> Mark {
        Mark {
            bytes: self.bytes.len(),
            bound: self.bound.len(),
            fixups: self.fixups.len(),
            relocs: self.relocs.len(),
            cfi: self.cfi.len(),
            lines: self.lines.len(),
        }
    }

    /// Moves all that was written since `mark` to the start. A prologue is written last, when the
    /// frame is known.
    pub fn move_to_front(&mut self, mark: Mark) {
        let (body, head) = (mark.bytes as u32, self.offset() - mark.bytes as u32);
        let shift = |is_head: bool| if is_head { body.wrapping_neg() } else { head };
        for (index, label) in self.bound.iter().enumerate() {
            let offset = &mut self.labels[label.0 as usize];
            *offset = offset.wrapping_add(shift(index >= mark.bound));
        }
        for (index, fixup) in self.fixups.iter_mut().enumerate() {
            fixup.offset = fixup.offset.wrapping_add(shift(index >= mark.fixups));
        }
        for (index, reloc) in self.relocs.iter_mut().enumerate() {
            let shift = shift(index >= mark.relocs);
            reloc.offset = reloc.offset.wrapping_add(shift);
            reloc.addend += if reloc.symbol.is_none() { shift as i32 } else { 0 };
        }
        for (index, (offset, _)) in self.cfi.iter_mut().enumerate() {
            *offset = offset.wrapping_add(shift(index >= mark.cfi));
        }
        self.bytes.rotate_left(mark.bytes);
        self.relocs.rotate_left(mark.relocs);
        self.cfi.rotate_left(mark.cfi);
        self.lines.rotate_left(mark.lines);
    }

    /// Appends the constants and tables, and patches the fixups. Every label in use must be bound.
    pub fn finish(&mut self, function: &Function) -> Result<(), OutOfRange> {
        for &(label, target) in &self.aliases {
            self.labels[label.0 as usize] = self.labels[target.0 as usize];
        }
        self.code_size = self.offset();
        let end_of_calls = self.end_calls();
        self.note(|| Line::EndOfCode);
        let constants = std::mem::take(&mut self.constants);
        for (label, bytes) in &constants {
            self.align(bytes.len().ilog2().clamp(2, 4) as u8);
            self.bind(*label);
            self.data(bytes);
        }
        self.constants = constants;
        let mut next_entry = 0;
        for index in 0..self.tables.len() {
            let (table, length) = self.tables[index];
            self.align(2);
            self.bind(table);
            for entry in next_entry..next_entry + length {
                self.distance(Some(table), self.table_entries[entry]);
            }
            next_entry += length;
        }
        if let Some(end) = end_of_calls {
            self.append_exception_table(function, end);
        }
        for fixup in &self.fixups {
            let target = self.labels[fixup.label.0 as usize];
            assert_ne!(target, UNBOUND, "a label is used but never bound");
            let distance = i64::from(target) + i64::from(fixup.addend) - i64::from(fixup.offset);
            if !(fixup.kind.patch)(&mut self.bytes[fixup.offset as usize..], distance) {
                return Err(OutOfRange);
            }
        }
        Ok(())
    }

    pub(crate) fn distance(&mut self, from: Option<Label>, to: Label) {
        let start = from.map_or(0, |from| self.label_offset(from));
        self.put(self.label_offset(to).wrapping_sub(start).into(), 4);
        self.note(|| Line::Distance { from, to });
    }

    fn align(&mut self, log2: u8) {
        self.align_log2 = self.align_log2.max(log2);
        self.bytes.resize(self.bytes.len().next_multiple_of(1 << log2), 0);
        self.note(|| Line::Align { log2 });
    }
}
