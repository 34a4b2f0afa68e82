//! Turns the references in code and data into ELF relocations, and notes which symbols they need.

use std::borrow::Cow;

use bisel_ir::{DataReloc, Linkage, Module, Symbol};
use object::elf::{SHF_ALLOC, SHF_MERGE, SHF_TLS};
use rustc_hash::FxHashMap;

use super::layout::{Layout, Place};
use crate::section::{self, SectionSpec};
use crate::unwind::EhFrame;
use crate::{Error, Output, Platform};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Symbol(Symbol),
    Section(u32),
    /// An index into [`References::imports`].
    Import(u32),
    /// An index into [`References::anchors`].
    Anchor(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub subject: Subject,
    pub addend: i64,
}

#[derive(Default)]
pub struct References<'a> {
    /// By symbol: whether a relocation names it.
    pub used: Vec<bool>,
    /// Runtime routines that the module does not declare.
    pub imports: Vec<&'a str>,
    /// Places in code that need a nameless symbol of their own.
    pub anchors: Vec<Place>,
}

struct Relocator<'a, 'l> {
    layout: &'l mut Layout<'a>,
    module: &'a Module,
    platform: &'l Platform,
    references: References<'a>,
    /// The words through which exception tables and `.eh_frame` reach a symbol.
    pointers: FxHashMap<Symbol, Place>,
}

pub fn relocate<'a>(
    layout: &mut Layout<'a>,
    module: &'a Module,
    output: &Output<'a>,
    platform: &Platform,
) -> Result<References<'a>, Error> {
    let references =
        References { used: vec![false; module.symbols.len()], ..References::default() };
    let mut relocator =
        Relocator { layout, module, platform, references, pointers: FxHashMap::default() };
    for linked in &output.units {
        let relocs = linked.unit.sections.iter().flat_map(|section| &section.relocs);
        for symbol in relocs.filter_map(|reloc| linked.symbols[reloc.symbol as usize]) {
            relocator.references.used[symbol.index()] = true;
        }
    }
    relocator.code(output)?;
    relocator.unwind_tables(output)?;
    for (symbol, _, data) in section::variables(module) {
        let place = relocator.layout.place(module, symbol)?;
        for reloc in &module.data_relocs[data.relocs.clone()] {
            relocator.data(place, reloc).map_err(|Error(cause)| {
                Error(format!("in the initialiser of `{}`: {cause}", module.display_name(symbol)))
            })?;
        }
    }
    for (spec, symbol) in SectionSpec::constructors(module) {
        relocator.append_address(spec, symbol)?;
    }
    Ok(relocator.references)
}

impl<'a> Relocator<'a, '_> {
    fn code(&mut self, output: &Output<'a>) -> Result<(), Error> {
        let imports = self.resolve_imports(output);
        // Most of them are usually in `.text`, the first section.
        let count = output.functions.iter().map(|function| function.relocs.len()).sum();
        self.layout.sections[0].relocations.reserve(count);
        for function in &output.functions {
            let place = self.layout.place(self.module, function.symbol)?;
            for reloc in function.relocs {
                let addend = i64::from(reloc.addend);
                let (subject, addend) =
                    match reloc.symbol.map(|symbol| (symbol, symbol.as_import())) {
                        Some((symbol, None)) => self.subject(symbol, addend),
                        Some((_, Some(index))) => match imports[&*function.imports[index]] {
                            Subject::Symbol(symbol) => self.subject(symbol, addend),
                            subject => (subject, addend),
                        },
                        None => {
                            let anchors = &mut self.references.anchors;
                            anchors.push(Place {
                                offset: place.offset + addend as u64,
                                size: 0,
                                ..place
                            });
                            (Subject::Anchor(anchors.len() as u32 - 1), 0)
                        }
                    };
                let offset = place.offset + u64::from(reloc.offset);
                self.push(place, Relocation { offset, kind: reloc.elf, subject, addend });
            }
        }
        Ok(())
    }

    fn unwind_tables(&mut self, output: &Output<'a>) -> Result<(), Error> {
        let kind = self.platform.data_relocs.relative[2].expect("every target has this relocation");
        let distance = |offset: u64, to: Place, plus: u32| {
            let addend = to.offset as i64 + i64::from(plus);
            Relocation { offset, kind, subject: Subject::Section(to.section), addend }
        };
        let (mut frame, mut commons) = (EhFrame::default(), FxHashMap::default());
        let mut relocations = Vec::with_capacity(output.functions.len());
        for function in &output.functions {
            let place = self.layout.place(self.module, function.symbol)?;
            for &(offset, symbol) in function.pointers {
                let pointer = self.pointer_to(symbol)?;
                self.push(place, distance(place.offset + u64::from(offset), pointer, 0));
            }
            let personality = function.personality(self.module);
            let pointer = personality.map(|symbol| self.pointer_to(symbol)).transpose()?;
            let common = *commons.entry(personality).or_insert_with(|| {
                let common = frame.add_common(self.platform, pointer.is_some());
                let field = (common + EhFrame::PERSONALITY_FIELD).into();
                relocations.extend(pointer.map(|pointer| distance(field, pointer, 0)));
                common
            });
            let table = function.exception_table.filter(|_| pointer.is_some());
            let entry =
                frame.add_function(common, function.code_size, table.is_some(), function.cfi);
            relocations.push(distance((entry + EhFrame::CODE_FIELD).into(), place, 0));
            let field = (entry + EhFrame::TABLE_FIELD).into();
            relocations.extend(table.map(|table| distance(field, place, table)));
        }
        if !frame.bytes.is_empty() {
            let spec =
                SectionSpec::new(".eh_frame", self.platform.eh_frame_section_type, SHF_ALLOC);
            let size = frame.bytes.len() as u64;
            let place = self.layout.append(spec, 3, frame.bytes.into(), size);
            relocations.iter_mut().for_each(|relocation| relocation.offset += place.offset);
            self.layout.sections[place.section as usize].relocations.append(&mut relocations);
        }
        Ok(())
    }

    fn pointer_to(&mut self, symbol: Symbol) -> Result<Place, Error> {
        if !self.pointers.contains_key(&symbol) {
            let place = self.append_address(SectionSpec::pointers(), symbol)?;
            self.pointers.insert(symbol, place);
        }
        Ok(self.pointers[&symbol])
    }

    fn append_address(&mut self, spec: SectionSpec<'a>, symbol: Symbol) -> Result<Place, Error> {
        let place = self.layout.append(spec, 3, Cow::Borrowed(&[]), 8);
        self.data(place, &DataReloc { offset: 0, size: 8, symbol, addend: 0, minus: None })?;
        Ok(place)
    }

    /// An import is the module's symbol of that name, if there is one.
    fn resolve_imports(&mut self, output: &Output<'a>) -> FxHashMap<&'a str, Subject> {
        let names = || {
            output.functions.iter().flat_map(|function| {
                // The name of a native has a dot, and nothing refers to it once it is an instruction.
                let is_symbol = |&(index, name): &(usize, &Cow<str>)| {
                    let own = Some(Symbol::import(index));
                    !name.contains('.') || function.relocs.iter().any(|it| it.symbol == own)
                };
                function.imports.iter().enumerate().filter(is_symbol).map(|it| &**it.1)
            })
        };
        let mut declared: FxHashMap<&[u8], Option<Symbol>> =
            names().map(|name| (name.as_bytes(), None)).collect();
        for (symbol, data) in
            self.module.symbols().filter(|(_, data)| data.linkage != Linkage::Private)
        {
            if let Some(entry) = declared.get_mut(self.module.name(data.name)) {
                *entry = Some(symbol);
            }
        }
        // Assembly may have renamed it, as `.symver` does.
        for linked in &output.units {
            for (own, &symbol) in linked.unit.symbols.iter().zip(&linked.symbols) {
                if let Some(entry) = declared.get_mut(&own.name[..]) {
                    *entry = symbol.or(*entry);
                }
            }
        }
        let mut subjects = FxHashMap::default();
        for name in names() {
            subjects.entry(name).or_insert_with(|| match declared[name.as_bytes()] {
                Some(symbol) => Subject::Symbol(symbol),
                None => {
                    self.references.imports.push(name);
                    Subject::Import(self.references.imports.len() as u32 - 1)
                }
            });
        }
        subjects
    }

    /// A private symbol becomes an offset into its section, unless the linker may rearrange that.
    fn subject(&mut self, symbol: Symbol, addend: i64) -> (Subject, i64) {
        if self.module.symbol(symbol).linkage == Linkage::Private
            && !matches!(self.module.symbol(symbol).kind, bisel_ir::SymbolKind::Ifunc { .. })
            && let Some(place) = self.layout.places[symbol.index()]
            && self.layout.sections[place.section as usize].spec.flags & (SHF_MERGE | SHF_TLS) == 0
        {
            return (Subject::Section(place.section), addend.wrapping_add(place.offset as i64));
        }
        self.references.used[symbol.index()] = true;
        (Subject::Symbol(symbol), addend)
    }

    fn push(&mut self, within: Place, relocation: Relocation) {
        self.layout.sections[within.section as usize].relocations.push(relocation);
    }

    fn data(&mut self, variable: Place, reloc: &DataReloc) -> Result<(), Error> {
        let offset = variable.offset + reloc.offset;
        let (mut kinds, mut addend) = (&self.platform.data_relocs.absolute, reloc.addend);
        if let Some(minus) = reloc.minus {
            let minus = self.layout.place(self.module, minus)?;
            if minus.section == variable.section {
                kinds = &self.platform.data_relocs.relative;
                addend = addend.wrapping_add(offset as i64 - minus.offset as i64);
            } else {
                let plus = self.layout.place(self.module, reloc.symbol)?;
                if plus.section != minus.section {
                    return Err(Error(
                        "ELF cannot express this difference of two addresses".into(),
                    ));
                }
                self.fill_in(
                    variable,
                    reloc,
                    addend.wrapping_add(plus.offset as i64 - minus.offset as i64),
                );
                return Ok(());
            }
        }
        let kind = kinds.get(reloc.size.trailing_zeros() as usize).copied().flatten();
        let Some(kind) = kind.filter(|_| reloc.size.is_power_of_two()) else {
            return Err(Error(format!(
                "this target has no relocation for an address of {} bytes",
                reloc.size
            )));
        };
        let (subject, addend) = self.subject(reloc.symbol, addend);
        self.push(variable, Relocation { offset, kind, subject, addend });
        Ok(())
    }

    fn fill_in(&mut self, variable: Place, reloc: &DataReloc, value: i64) {
        let pieces = &mut self.layout.sections[variable.section as usize].pieces;
        let piece = pieces.partition_point(|piece| piece.0 < variable.offset);
        let field = &mut pieces[piece].1.to_mut()[reloc.offset as usize..][..reloc.size.into()];
        field.iter_mut().zip(i128::from(value).to_le_bytes()).for_each(|(to, byte)| *to = byte);
    }
}
