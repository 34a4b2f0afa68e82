//! Makes the module: the functions' symbols, the data, and the labels that data refers to.
//!
//! A section of data stays in one piece, since code may reach one variable from another's address.
//! Its variables become aliases.

use bisel_emit::{Definition, Platform, Unit, UnitSection, UnitSymbol};
use bisel_ir::{
    Data, DataReloc, FunctionInfo, Linkage, Module, Symbol, SymbolData, SymbolKind, Type,
};
use object::elf::{
    SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_NOTE, STT_FUNC, STT_GNU_IFUNC,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Res;
use crate::listing::Listing;
use crate::step::{Callee, Step};

/// The compiler chooses among these itself.
const USUAL_SECTIONS: [&str; 6] = [".rodata", ".data", ".bss", ".srodata", ".sdata", ".sbss"];
/// GCC gives this suffix to the part of a function that it has moved out of the way.
const COLD: &[u8] = b".cold";

pub struct FunctionEntry {
    pub symbol: Symbol,
    pub line: usize,
    /// The lines whose addresses are taken, each with its symbol.
    pub labels: Vec<(usize, Symbol)>,
    /// Those that a table has as distances from another.
    pub tabled: Vec<usize>,
}

pub struct Symbols {
    pub module: Module,
    pub functions: Vec<FunctionEntry>,
    /// By the line that starts one, or a cold part of one: the function.
    starts: std::collections::BTreeMap<usize, usize>,
    /// By symbol of the unit.
    known: FxHashMap<u32, Symbol>,
    /// By section of data.
    sections: FxHashMap<u32, Symbol>,
}

fn has(section: &UnitSection, flag: u32) -> bool {
    section.flags.is_some_and(|flags| flags & flag != 0)
}

fn is_data(section: &UnitSection) -> bool {
    has(section, SHF_ALLOC)
        && !has(section, SHF_EXECINSTR)
        && section.kind != SHT_NOTE
        && section.name != b".eh_frame"
}

fn linkage_of(symbol: &UnitSymbol) -> Linkage {
    let is_unlisted = symbol.name.is_empty() || symbol.name.starts_with(b".L");
    symbol.linkage.unwrap_or(if is_unlisted { Linkage::Private } else { Linkage::Internal })
}

impl Symbols {
    pub fn new(unit: &Unit, listing: &Listing, platform: &Platform) -> Res<Symbols> {
        let (functions, starts, known, sections) = Default::default();
        let mut symbols =
            Symbols { module: Module::new(Type::I64), functions, starts, known, sections };
        for (index, section) in
            (0..).zip(&unit.sections).filter(|it| is_data(it.1) && !it.1.bytes.is_empty())
        {
            symbols.add_section(index, section)?;
        }
        symbols.add_functions(listing)?;
        (0..)
            .zip(&unit.symbols)
            .try_for_each(|(index, symbol)| symbols.add_other(index, symbol, listing))?;
        for (index, section) in (0..).zip(&unit.sections).filter(|it| is_data(it.1)) {
            symbols.add_relocations(index, section, listing, platform)?;
        }
        let is_anchor =
            |line: &&crate::listing::Line| matches!(line.last_step(), Some(Step::Anchor { .. }));
        for line in listing.lines.iter().filter(|it| {
            !it.transfers() && !is_anchor(it) && !matches!(it.last_step(), Some(Step::Low { .. }))
        }) {
            line.target.into_iter().for_each(|target| symbols.note_label(target, listing));
        }
        let anchors: FxHashSet<_> =
            listing.lines.iter().filter(is_anchor).filter_map(|it| Some(it.target?.0)).collect();
        for &(section, symbol) in unit
            .trace
            .named_in_data
            .iter()
            .filter(|it| !anchors.is_empty() && !anchors.contains(&it.1))
        {
            let line = symbols
                .inner_line((symbol, 0), listing)
                .filter(|_| is_data(&unit.sections[section as usize]));
            line.into_iter()
                .for_each(|(function, line)| symbols.functions[function].tabled.push(line));
        }
        symbols.check_distances(unit, listing)?;
        Ok(symbols)
    }

    /// The distance between two labels is a plain number in the data, and will not be true any more.
    fn check_distances(&self, unit: &Unit, listing: &Listing) -> Res<()> {
        let mut unrelocated = FxHashMap::<_, i64>::default();
        let named =
            unit.trace.named_in_data.iter().filter(|it| is_data(&unit.sections[it.0 as usize]));
        named.for_each(|it| *unrelocated.entry(it.1).or_default() += 1);
        let relocs = unit.sections.iter().filter(|it| is_data(it)).flat_map(|it| &it.relocs);
        relocs.for_each(|it| *unrelocated.entry(it.symbol).or_default() -= 1);
        let mut places = unrelocated
            .iter()
            .filter(|it| *it.1 > 0)
            .filter_map(|it| self.inner_line((*it.0, 0), listing));
        match places.any(|(function, _)| !self.functions[function].labels.is_empty()) {
            true => {
                Err("data has the distance between two labels, and code takes the address of one"
                    .into())
            }
            false => Ok(()),
        }
    }

    fn add(&mut self, symbol: &UnitSymbol, kind: SymbolKind) -> Symbol {
        let is_declared = matches!(kind, SymbolKind::Declared { .. });
        let linkage =
            if is_declared { symbol.linkage.unwrap_or_default() } else { linkage_of(symbol) };
        let visibility = symbol.visibility.unwrap_or_default();
        let mut data = SymbolData {
            linkage,
            visibility,
            ..SymbolData::new(self.module.add_name(&symbol.name), kind)
        };
        data.dso_local = data.is_local() || visibility != Default::default();
        self.module.add_symbol(data)
    }

    fn add_section(&mut self, index: u32, section: &UnitSection) -> Res<()> {
        let name = String::from_utf8_lossy(&section.name);
        if has(section, SHF_TLS) || name.starts_with(".gcc_except_table") {
            return Err(format!("the section `{}` is not supported", name.escape_debug()));
        }
        let (start, read_only) = (self.module.data.len(), !has(section, SHF_WRITE));
        if !section.relocs.is_empty() || section.bytes.iter().any(|&byte| byte != 0) {
            self.module.data.extend(&section.bytes);
        }
        let data = Data {
            size: section.bytes.len() as u64,
            bytes: start..self.module.data.len(),
            read_only,
            ..Data::default()
        };
        let own = UnitSymbol { name: [b".L", &section.name[..]].concat(), ..UnitSymbol::default() };
        let symbol = self.add(&own, SymbolKind::Data(data));
        let is_usual = USUAL_SECTIONS.iter().any(|usual| name.starts_with(usual));
        self.module.symbols[symbol.index()].section =
            (!is_usual).then(|| self.module.add_name(&section.name));
        self.module.symbols[symbol.index()].align_log2 = section.align_log2;
        self.sections.insert(index, symbol);
        Ok(())
    }

    /// A function starts at a symbol in code that says so, is global, is called, or comes first.
    fn add_functions(&mut self, listing: &Listing) -> Res<()> {
        let calls = listing
            .lines
            .iter()
            .filter(|it| matches!(it.last_step(), Some(Step::Call(Callee::Target))));
        let called: FxHashSet<_> = calls.filter_map(|it| Some(it.target?.0)).collect();
        let mut found = Vec::new();
        for (index, symbol) in (0..).zip(&listing.unit.symbols) {
            let Some(place) = listing.locate((index, 0)) else { continue };
            let is_listed = linkage_of(symbol) != Linkage::Private;
            let is_function = symbol.elf_type == Some(STT_FUNC)
                || symbol.linkage.is_some()
                || called.contains(&index);
            if symbol.elf_type == Some(STT_GNU_IFUNC) {
                return Err("indirect functions are not supported".into());
            } else if has(&listing.unit.sections[place.0 as usize], SHF_EXECINSTR)
                && (is_function || (is_listed && place.1 == 0))
            {
                let empty = || format!("the function `{}` has no code", symbol.name.escape_ascii());
                found.push((listing.line_at(place).ok_or_else(empty)?, index, symbol));
            }
        }
        found.sort_by_key(|it| (it.2.name.ends_with(COLD), it.0));
        for (line, index, symbol) in found {
            let whole = symbol.name.strip_suffix(COLD).and_then(|name| {
                self.functions
                    .iter()
                    .position(|it| self.module.name(self.module.symbol(it.symbol).name) == name)
            });
            if let Some(whole) = whole {
                self.starts.insert(line, whole);
            } else if let Some(target) = self.function_at(line).map(|it| self.functions[it].symbol)
            {
                let alias = self.add(symbol, SymbolKind::Alias { target, offset: 0, size: 0 });
                self.known.insert(index, alias);
            } else {
                let own = self.add(symbol, SymbolKind::Function(FunctionInfo::default()));
                self.known.insert(index, own);
                self.starts.insert(line, self.functions.len());
                self.functions.push(FunctionEntry {
                    symbol: own,
                    line,
                    labels: Vec::new(),
                    tabled: Vec::new(),
                });
            }
        }
        Ok(())
    }

    fn add_other(&mut self, index: u32, symbol: &UnitSymbol, listing: &Listing) -> Res<()> {
        let place = listing
            .locate((index, 0))
            .and_then(|(section, offset)| Some((*self.sections.get(&section)?, offset)));
        let own = match (symbol.definition, place) {
            (None, _) => {
                let is_called = |line: &crate::listing::Line| {
                    line.transfers() && line.target.is_some_and(|it| it.0 == index)
                };
                self.add(
                    symbol,
                    SymbolKind::Declared { function: listing.lines.iter().any(is_called) },
                )
            }
            (Some(Definition::Common { size, align_log2 }), _) => {
                let own = self.add(symbol, SymbolKind::Data(Data { size, ..Data::default() }));
                let data = &mut self.module.symbols[own.index()];
                if symbol.linkage != Some(Linkage::Internal) {
                    (data.linkage, data.dso_local) = (Linkage::Common, false);
                }
                data.align_log2 = align_log2;
                own
            }
            (_, Some((target, offset))) if !symbol.name.is_empty() => self.add(
                symbol,
                SymbolKind::Alias { target, offset: offset as i64, size: symbol.size.unwrap_or(0) },
            ),
            _ if symbol.linkage.is_some() && !self.known.contains_key(&index) => {
                return Err(format!(
                    "the symbol `{}` is neither code nor data",
                    symbol.name.escape_ascii()
                ));
            }
            _ => return Ok(()),
        };
        self.known.insert(index, own);
        Ok(())
    }

    fn add_relocations(
        &mut self,
        index: u32,
        section: &UnitSection,
        listing: &Listing,
        platform: &Platform,
    ) -> Res<()> {
        let Some(&own) = self.sections.get(&index) else { return Ok(()) };
        let first = self.module.data_relocs.len();
        for reloc in &section.relocs {
            self.note_label((reloc.symbol, 0), listing);
            let size_in = |types: [Option<u32>; 4]| {
                types.iter().position(|&it| it == Some(reloc.elf)).map(|it| 1 << it)
            };
            let (absolute, relative) =
                (size_in(platform.data_relocs.absolute), size_in(platform.data_relocs.relative));
            let size =
                absolute.or(relative).ok_or("data has a relocation that is not supported")?;
            let (symbol, mut addend) = self.resolve((reloc.symbol, reloc.addend), listing)?;
            addend = addend.wrapping_sub(relative.map_or(0, |_| reloc.offset as i64));
            self.module.data_relocs.push(DataReloc {
                offset: reloc.offset,
                size,
                symbol,
                addend,
                minus: relative.and(Some(own)),
            });
        }
        if let SymbolKind::Data(data) = &mut self.module.symbols[own.index()].kind {
            data.relocs = first..self.module.data_relocs.len();
        }
        Ok(())
    }

    pub fn function_at(&self, line: usize) -> Option<usize> {
        self.starts.get(&line).copied().filter(|&function| self.functions[function].line == line)
    }

    /// The function and the line that a target is in, unless it is a symbol of the module.
    pub fn inner_line(&self, target: (u32, i64), listing: &Listing) -> Option<(usize, usize)> {
        let is_label =
            |it: &Symbol| matches!(self.module.symbol(*it).kind, SymbolKind::Label { .. });
        let line = listing
            .line_at(listing.locate(target)?)
            .filter(|_| self.known.get(&target.0).is_none_or(is_label))?;
        Some((*self.starts.range(..=line).next_back()?.1, line))
    }

    fn note_label(&mut self, (index, _): (u32, i64), listing: &Listing) {
        let Some((function, line)) = self.inner_line((index, 0), listing) else { return };
        let known = self.functions[function].labels.iter().find(|it| it.0 == line).map(|it| it.1);
        let symbol = known.unwrap_or_else(|| {
            let own = self.add(
                &listing.unit.symbols[index as usize],
                SymbolKind::Label { function: self.functions[function].symbol },
            );
            self.functions[function].labels.push((line, own));
            own
        });
        self.known.insert(index, symbol);
    }

    /// The module's symbol and addend for one of the unit's.
    pub fn resolve(&self, (index, addend): (u32, i64), listing: &Listing) -> Res<(Symbol, i64)> {
        let in_data = || {
            let (section, offset) = listing.locate((index, addend))?;
            Some((*self.sections.get(&section)?, offset as i64))
        };
        let found = self.known.get(&index).map(|&symbol| (symbol, addend)).or_else(in_data);
        found.ok_or_else(|| {
            format!(
                "`{}` is neither a function nor data",
                listing.unit.symbols[index as usize].name.escape_ascii()
            )
        })
    }
}
