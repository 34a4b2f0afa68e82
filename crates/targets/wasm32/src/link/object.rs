//! Writes a relocatable object, as the tool conventions have it.
//!
//! Each relocated field holds what would be right if nothing else were linked, so the object is a
//! valid module by itself.

use std::io::{self, Read, Write};

use bisel_emit::debug::{self, Meaning};
use bisel_ir::{Data, Symbol};

use super::data::Content;
use super::symbols::{List, Numbers};
use super::{Linked, kind};
use crate::abi::ValType;
use crate::description::names::GLOBAL;
use crate::leb::{self, Put};

const HEADER: &[u8] = b"\0asm\x01\0\0\0";
const PAGE_SIZE: u64 = 1 << 16;

const CUSTOM: u8 = 0;
const TYPES: u8 = 1;
const IMPORTS: u8 = 2;
const FUNCTIONS: u8 = 3;
const EXPORTS: u8 = 7;
const ELEMENTS: u8 = 9;
const CODE: u8 = 10;
const DATA: u8 = 11;

const I32_CONST: u8 = 0x41;
const END: u8 = 0x0b;

#[derive(Default)]
struct Section {
    id: u8,
    /// For a custom section, and for the name of its relocations.
    name: Vec<u8>,
    bytes: Vec<u8>,
    /// Runs of zeros that `bytes` leaves out, each with its place there; and their sum.
    gaps: Vec<(usize, u64)>,
    gap_size: usize,
    relocs: List,
}

impl Section {
    fn new(id: u8, name: &[u8], bytes: Vec<u8>) -> Section {
        Section { id, name: name.into(), bytes, ..Section::default() }
    }

    /// `at` is a place in `bytes`, after the last gap.
    #[inline]
    fn relocate(&mut self, at: usize, kind: u32, index: usize, addend: Option<i64>) {
        let out = self.relocs.next();
        out.push(kind as u8);
        out.number(at + self.gap_size);
        out.number(index);
        addend.into_iter().for_each(|addend| out.signed(addend));
    }

    fn write_to(&self, output: &mut dyn Write) -> io::Result<()> {
        let (mut head, mut name) = (vec![self.id], Vec::new());
        if self.id == CUSTOM {
            name.sized(&self.name);
        }
        head.number(name.len() + self.bytes.len() + self.gap_size);
        output.write_all(&[head, name].concat())?;
        let mut written = 0;
        for &(at, size) in &self.gaps {
            output.write_all(&self.bytes[std::mem::replace(&mut written, at)..at])?;
            io::copy(&mut io::repeat(0).take(size), output)?;
        }
        output.write_all(&self.bytes[written..])
    }
}

struct Writer<'a> {
    linked: &'a Linked,
    numbers: Numbers,
    /// The functions whose addresses are taken; and by function, its slot in the table or 0.
    table: Vec<u32>,
    slots: Vec<u32>,
    /// By defined function: where its body starts in the code section.
    offsets: Vec<u32>,
}

impl Linked {
    pub fn write_object(
        &self,
        debug: Vec<debug::Section>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let numbers = Numbers::new(self);
        let slots = vec![0; numbers.imported.len() + self.functions.len()];
        let mut writer =
            Writer { linked: self, numbers, table: Vec::new(), slots, offsets: Vec::new() };
        let relocated = [writer.code(), writer.data()];
        let debug = writer.debug(debug);
        let lists = [
            (TYPES, writer.types()),
            (IMPORTS, writer.imports()),
            (FUNCTIONS, writer.functions()),
            (EXPORTS, writer.exports()),
            (ELEMENTS, writer.elements()),
        ];
        let lists = lists.iter().filter(|list| list.1.count > 0);
        let mut sections: Vec<_> =
            lists.map(|(id, list)| Section::new(*id, b"", list.finish())).collect();
        sections.extend(relocated.into_iter().filter(|section| section.bytes != [0]));
        let first_debug = sections.len();
        sections.extend(debug);
        let linking = self.linking_section(&writer.numbers, first_debug..sections.len());
        sections.extend(writer.custom_sections());
        sections.push(Section::new(CUSTOM, b"linking", linking));
        for index in 0..sections.len() {
            if sections[index].relocs.count > 0 {
                let (mut bytes, name) = (Vec::new(), [b"reloc.", &*sections[index].name].concat());
                bytes.number(index);
                bytes.extend(sections[index].relocs.finish());
                sections.push(Section::new(CUSTOM, &name, bytes));
            }
        }
        let mut features = List::default();
        for (mark, name) in self.feature_marks() {
            let out = features.next();
            out.push(mark);
            out.sized(name.as_bytes());
        }
        sections.push(Section::new(CUSTOM, b"target_features", features.finish()));
        output.write_all(HEADER)?;
        sections.iter().try_for_each(|section| section.write_to(output))
    }
}

impl Writer<'_> {
    fn types(&self) -> List {
        let mut list = List::default();
        for ty in &self.linked.types.all {
            let out = list.next();
            out.push(0x60);
            for part in [&ty.params[..], ty.result.as_slice()] {
                out.number(part.len());
                out.extend(part.iter().map(|&ty| ty as u8));
            }
        }
        list
    }

    fn imports(&self) -> List {
        let (linked, mut list) = (self.linked, List::default());
        let mut import = |module: &[u8], name: &[u8], what: &[u8], number: Option<usize>| {
            let out = list.next();
            out.sized(module);
            out.sized(name);
            out.extend(what);
            number.into_iter().for_each(|number| out.number(number));
        };
        // A memory and a table of functions, each with no maximum; and mutable globals.
        import(
            b"env",
            b"__linear_memory",
            &[2, 0],
            Some(self.numbers.data_size.div_ceil(PAGE_SIZE) as usize),
        );
        if !self.table.is_empty() || linked.relocs.iter().any(|reloc| reloc.elf == kind::TYPE_INDEX)
        {
            import(b"env", b"__indirect_function_table", &[1, 0x70, 0], Some(1 + self.table.len()));
        }
        for &global in &self.numbers.globals {
            import(b"env", GLOBAL[global].as_bytes(), &[3, ValType::I32 as u8, 1], None);
        }
        for &symbol in &self.numbers.imported {
            let (module, interface) = (&linked.module, linked.interfaces.get(&symbol));
            let from =
                interface.and_then(|it| it.import_module).map_or(&b"env"[..], |it| module.name(it));
            let name =
                interface.and_then(|it| it.import_name).unwrap_or(module.symbol(symbol).name);
            import(from, module.name(name), &[0], Some(linked.type_of[symbol.index()] as usize));
        }
        list
    }

    fn defined(&self) -> impl Iterator<Item = Symbol> {
        self.linked.functions.iter().map(|function| self.linked.record(function).symbol)
    }

    fn functions(&self) -> List {
        let mut list = List::default();
        self.defined()
            .for_each(|symbol| list.next().number(self.linked.type_of[symbol.index()] as usize));
        list
    }

    fn exports(&self) -> List {
        let mut list = List::default();
        for symbol in self.defined() {
            if let Some(name) = self.linked.interfaces.get(&symbol).and_then(|it| it.export_name) {
                let out = list.next();
                out.sized(self.linked.module.name(name));
                out.push(0);
                out.number(self.numbers.places[symbol.index()] as usize);
            }
        }
        list
    }

    /// Slot 0 stays empty, so that a null pointer traps.
    fn elements(&self) -> List {
        let mut list = List::default();
        if !self.table.is_empty() {
            let out = list.next();
            out.extend([0, I32_CONST, 1, END]);
            out.number(self.table.len());
            self.table.iter().for_each(|&function| out.number(function as usize));
        }
        list
    }

    /// What a field that refers to the symbol holds for now, and the addend of its relocation.
    #[inline]
    fn provisional(&mut self, kind: u32, symbol: Symbol, addend: i64) -> (i64, Option<i64>) {
        let place = self.numbers.places[symbol.index()];
        match kind {
            kind::FUNCTION_INDEX => (place.into(), None),
            kind::TABLE_INDEX | kind::TABLE_INDEX_WORD => {
                let slot = &mut self.slots[place as usize];
                if *slot == 0 {
                    self.table.push(place);
                    *slot = self.table.len() as u32;
                }
                ((*slot).into(), None)
            }
            _ => {
                let start =
                    self.numbers.addresses.get(place as usize).map_or(0, |&it| i64::from(it));
                let address = start + self.linked.resolve(symbol).1 + addend;
                (
                    if kind == kind::MEMORY_OFFSET {
                        (address as u32).into()
                    } else {
                        (address as i32).into()
                    },
                    Some(addend),
                )
            }
        }
    }

    fn code(&mut self) -> Section {
        let linked = self.linked;
        let size: usize =
            linked.batches.iter().map(|batch| batch.bytes.len() + 5 * batch.records.len()).sum();
        let mut section = Section::new(CODE, b"CODE", Vec::with_capacity(size + 5));
        section.bytes.number(linked.functions.len());
        for function in &linked.functions {
            let body = &linked.batches[function.batch].bytes[linked.record(function).bytes.range()];
            section.bytes.sized(body);
            let start = section.bytes.len() - body.len();
            self.offsets.push(start as u32);
            for reloc in &linked.relocs[function.relocs.range()] {
                let (at, addend) = (start + reloc.offset as usize, i64::from(reloc.addend));
                let (value, index, addend) = match reloc.symbol {
                    Some(symbol) if self.numbers.symbols[symbol.index()] == u32::MAX => (
                        linked.labels.get(&symbol).map_or(0, |&it| i64::from(it)) + addend,
                        None,
                        None,
                    ),
                    Some(symbol) => {
                        let (value, addend) = self.provisional(reloc.elf, symbol, addend);
                        (value, Some(self.numbers.symbols[symbol.index()] as usize), addend)
                    }
                    None if reloc.elf == kind::TYPE_INDEX => (addend, Some(addend as usize), None),
                    None => {
                        let global =
                            self.numbers.globals.partition_point(|&it| it < addend as usize);
                        (global as i64, Some(self.numbers.first_global + global), None)
                    }
                };
                section.bytes[at..at + leb::PADDED].copy_from_slice(&leb::padded(value));
                index.into_iter().for_each(|index| section.relocate(at, reloc.elf, index, addend));
            }
        }
        section
    }

    fn data(&mut self) -> Section {
        let mut section = Section::new(DATA, b"DATA", Vec::new());
        section.bytes.number(self.numbers.addresses.len());
        for (index, (symbol, contents)) in self.linked.segments().enumerate() {
            section.bytes.extend([0, I32_CONST]);
            section.bytes.signed(self.numbers.addresses[index].into());
            section.bytes.push(END);
            section.bytes.number(contents.size as usize);
            self.variable(&mut section, symbol, contents);
        }
        section
    }

    fn variable(&mut self, section: &mut Section, symbol: Symbol, contents: &Data) {
        const MAX_KEPT_ZEROS: u64 = 1 << 12;
        let (linked, start) = (self.linked, section.bytes.len());
        section.bytes.extend_from_slice(&linked.module.data[contents.bytes.clone()]);
        for reloc in &linked.module.data_relocs[contents.relocs.clone()] {
            let at = start + reloc.offset as usize;
            let value = match linked.content(symbol, reloc).expect("it has been checked") {
                Content::Number(number) => number,
                Content::Word { kind, symbol, addend } => {
                    let (value, addend) = self.provisional(kind, symbol, addend);
                    section.relocate(
                        at,
                        kind,
                        self.numbers.symbols[symbol.index()] as usize,
                        addend,
                    );
                    (value as u32).into()
                }
            };
            section.bytes[at..][..reloc.size.into()]
                .copy_from_slice(&value.to_le_bytes()[..reloc.size.into()]);
        }
        match contents.size - contents.bytes.len() as u64 {
            ..=MAX_KEPT_ZEROS => section.bytes.resize(start + contents.size as usize, 0),
            zeros => {
                section.gaps.push((section.bytes.len(), zeros));
                section.gap_size += zeros as usize;
            }
        }
    }

    /// The linker joins those of one name.
    fn custom_sections(&mut self) -> Vec<Section> {
        let linked = self.linked;
        let section = |(symbol, contents)| {
            let mut section = Section::new(CUSTOM, linked.custom_section(symbol)?, Vec::new());
            self.variable(&mut section, symbol, contents);
            Some(section)
        };
        linked.variables().filter_map(section).collect()
    }

    /// Those that are not empty.
    fn debug(&mut self, all: Vec<debug::Section>) -> Vec<Section> {
        let first_symbol = self.numbers.first_global + self.numbers.globals.len();
        let kept_before =
            |index: usize| all[..index].iter().filter(|it| !it.bytes.is_empty()).count();
        let symbols: Vec<_> =
            (0..all.len()).map(|index| first_symbol + kept_before(index)).collect();
        let mut sections = Vec::new();
        for debug::Section { name, bytes, fields, .. } in
            all.into_iter().filter(|it| !it.bytes.is_empty())
        {
            let mut section = Section::new(CUSTOM, name.as_bytes(), bytes);
            for field in fields {
                let listed =
                    |this: &Self, symbol: Symbol| this.numbers.symbols[symbol.index()] as usize;
                let (kind, index, (value, addend)) = match field.meaning {
                    Meaning::Offset { section, offset } => (
                        kind::SECTION_OFFSET,
                        symbols[usize::from(section)],
                        (offset.into(), Some(offset.into())),
                    ),
                    Meaning::Code { function, point } => {
                        let defined = self.numbers.places[function.index()] as usize
                            - self.numbers.imported.len();
                        let address = self.offsets[defined] + point.offset;
                        (
                            kind::FUNCTION_OFFSET,
                            listed(self, function),
                            (address.into(), Some(point.offset.into())),
                        )
                    }
                    Meaning::Address(symbol) if self.linked.is_in_memory(symbol) => (
                        kind::ADDRESS_WORD,
                        listed(self, symbol),
                        self.provisional(kind::ADDRESS_WORD, symbol, 0),
                    ),
                    _ => continue,
                };
                section.bytes[field.at as usize..][..4]
                    .copy_from_slice(&(value as u32).to_le_bytes());
                section.relocate(field.at as usize, kind, index, addend);
            }
            sections.push(section);
        }
        sections
    }
}
