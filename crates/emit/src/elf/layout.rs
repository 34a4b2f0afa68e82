//! Places functions and variables in sections, in source order.

use std::borrow::Cow;

use bisel_ir::{Module, Symbol, SymbolKind};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHT_NOBITS, SHT_PROGBITS};
use rustc_hash::FxHashMap;

use super::relocate::Relocation;
use crate::section::{self, SectionSpec};
use crate::{Error, Output, Platform, SectionOptions};

/// The most that an object's sections may store, padding included.
const MAX_STORED_BYTES: u64 = 1 << 31;

pub struct Section<'a> {
    pub spec: SectionSpec<'a>,
    pub align_log2: u8,
    pub size: u64,
    /// The contents at ascending offsets; the gaps hold `fill`.
    pub pieces: Vec<(u64, Cow<'a, [u8]>)>,
    pub fill: u8,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub section: u32,
    pub offset: u64,
    pub size: u64,
}

pub struct Layout<'a> {
    pub sections: Vec<Section<'a>>,
    /// By symbol.
    pub places: Vec<Option<Place>>,
    by_spec: FxHashMap<SectionSpec<'a>, u32>,
    latest: u32,
}

impl<'a> Layout<'a> {
    pub fn new(
        module: &'a Module,
        output: &Output<'a>,
        platform: &Platform,
        options: SectionOptions,
    ) -> Result<Layout<'a>, Error> {
        let places = vec![None; module.symbols.len()];
        let mut layout =
            Layout { sections: Vec::new(), places, by_spec: FxHashMap::default(), latest: 0 };
        layout.section(SectionSpec::new(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR));
        for function in &output.functions {
            let spec = SectionSpec::of(module, function.symbol, options);
            spec.check_fits(module, function.symbol, true)?;
            let (bytes, size) = (function.bytes, function.bytes.len() as u64);
            let place = layout.append(spec, function.align_log2, bytes.into(), size);
            layout.sections[place.section as usize].fill = platform.padding;
            layout.places[function.symbol.index()] =
                Some(Place { size: function.code_size.into(), ..place });
            for &(label, offset) in function.labels {
                let offset = place.offset + u64::from(offset);
                layout.places[label.index()] = Some(Place { offset, size: 0, ..place });
            }
        }
        for (symbol, info, data) in section::variables(module) {
            let spec = SectionSpec::of(module, symbol, options);
            spec.check_fits(module, symbol, !data.bytes.is_empty())?;
            let bytes = &module.data[data.bytes.clone()];
            // Even an empty variable has an address of its own.
            let place = layout.append(spec, info.align_log2, bytes.into(), data.size.max(1));
            layout.places[symbol.index()] = Some(Place { size: data.size, ..place });
        }
        output.units.iter().try_for_each(|unit| layout.add_unit(module, unit))?;
        for (symbol, info) in module.symbols() {
            let (target, offset, size) = match info.kind {
                SymbolKind::Alias { target, offset, size } => (target, offset, Some(size)),
                SymbolKind::Ifunc { resolver } => (resolver, 0, None),
                _ => continue,
            };
            let base = layout.place(module, target)?;
            let has_own_size = matches!(module.symbol(target).kind, SymbolKind::Data(_));
            let size = size.filter(|_| has_own_size).unwrap_or(base.size);
            let offset = base.offset.wrapping_add_signed(offset);
            layout.places[symbol.index()] = Some(Place { offset, size, ..base });
        }
        layout.section(SectionSpec::new(".note.GNU-stack", SHT_PROGBITS, 0));
        let stored = layout.sections.iter().filter(|section| section.spec.kind != SHT_NOBITS);
        let padded = |section: &Section| section.size.saturating_add(1 << section.align_log2);
        if stored.map(padded).fold(0, u64::saturating_add) > MAX_STORED_BYTES {
            return Err(Error("the object would be larger than the limit of 2 GiB".into()));
        }
        Ok(layout)
    }

    pub fn place(&self, module: &Module, symbol: Symbol) -> Result<Place, Error> {
        self.places[symbol.index()].ok_or_else(|| {
            Error(format!("`{}` must be defined in this module", module.display_name(symbol)))
        })
    }

    fn section(&mut self, spec: SectionSpec<'a>) -> u32 {
        if self.sections.get(self.latest as usize).is_none_or(|latest| latest.spec != spec) {
            self.latest = *self.by_spec.entry(spec).or_insert_with_key(|spec| {
                let (spec, pieces, relocations) = (spec.clone(), Vec::new(), Vec::new());
                self.sections.push(Section {
                    spec,
                    align_log2: 0,
                    size: 0,
                    pieces,
                    fill: 0,
                    relocations,
                });
                self.sections.len() as u32 - 1
            });
        }
        self.latest
    }

    /// Adds `size` bytes, of which `bytes` are the first and the rest are zero.
    pub fn append(
        &mut self,
        spec: SectionSpec<'a>,
        align_log2: u8,
        bytes: Cow<'a, [u8]>,
        size: u64,
    ) -> Place {
        let index = self.section(spec);
        let section = &mut self.sections[index as usize];
        let offset = section.size.checked_next_multiple_of(1 << align_log2).unwrap_or(u64::MAX);
        section.align_log2 = section.align_log2.max(align_log2);
        section.size = offset.saturating_add(size);
        if !bytes.is_empty() {
            section.pieces.push((offset, bytes));
        }
        Place { section: index, offset, size }
    }
}
