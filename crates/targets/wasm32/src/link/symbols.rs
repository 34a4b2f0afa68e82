//! Numbers what an object has, and writes its `linking` section.
//!
//! The table of symbols has the module's in their order, then the globals, then the debug sections.

use bisel_ir::{Linkage, Symbol, SymbolKind, Visibility};

use super::{Linked, kind};
use crate::body::NONE;
use crate::description::names::GLOBAL;
use crate::leb::Put;

const VERSION: u8 = 2;
const SEGMENT_INFO: u8 = 5;
const INIT_FUNCS: u8 = 6;
const COMDAT_INFO: u8 = 7;
const SYMBOL_TABLE: u8 = 8;

/// The kinds of symbols.
const FUNCTION: u8 = 0;
const DATA: u8 = 1;
const GLOBAL_SYMBOL: u8 = 2;
const SECTION: u8 = 3;

const WEAK: usize = 1;
const LOCAL: usize = 2;
const HIDDEN: usize = 4;
const UNDEFINED: usize = 0x10;
const EXPORTED: usize = 0x20;
const EXPLICIT_NAME: usize = 0x40;
const NO_STRIP: usize = 0x80;
const TLS: usize = 0x100;

/// A vector of the binary format, whose length comes first.
#[derive(Default)]
pub struct List {
    pub count: usize,
    bytes: Vec<u8>,
}

impl List {
    /// Where the next item goes.
    #[inline]
    pub fn next(&mut self) -> &mut Vec<u8> {
        self.count += 1;
        &mut self.bytes
    }

    pub fn finish(&self) -> Vec<u8> {
        let mut all = Vec::with_capacity(self.bytes.len() + 5);
        all.number(self.count);
        all.extend_from_slice(&self.bytes);
        all
    }
}

pub struct Numbers {
    /// By symbol: its index in the table; and that of its function or segment, if it has one.
    pub symbols: Vec<u32>,
    pub places: Vec<u32>,
    pub imported: Vec<Symbol>,
    /// The globals in use, by the description's numbers. Their symbols follow the module's.
    pub globals: Vec<usize>,
    pub first_global: usize,
    /// By segment: where it would be if nothing else were linked.
    pub addresses: Vec<u32>,
    pub data_size: u64,
}

impl Numbers {
    pub fn new(linked: &Linked) -> Numbers {
        let (mut symbols, mut count) = (vec![NONE; linked.module.symbols.len()], 0);
        let (mut places, mut imported) = (symbols.clone(), Vec::new());
        for (symbol, data) in linked.module.symbols().filter(|it| linked.is_listed(it.0)) {
            (symbols[symbol.index()], count) = (count, count + 1);
            imported.extend(
                matches!(data.kind, SymbolKind::Declared { function: true }).then_some(symbol),
            );
        }
        let defined = linked.functions.iter().map(|it| linked.record(it).symbol);
        (0..)
            .zip(imported.iter().copied().chain(defined))
            .for_each(|(index, it)| places[it.index()] = index);
        let (mut addresses, mut data_size) = (Vec::new(), 0u64);
        for (symbol, contents) in linked.segments() {
            let address = data_size.next_multiple_of(1 << linked.module.symbol(symbol).align_log2);
            (places[symbol.index()], data_size) = (addresses.len() as u32, address + contents.size);
            addresses.push(address as u32);
        }
        for (symbol, _) in linked.module.symbols() {
            places[symbol.index()] = places[linked.resolve(symbol).0.index()];
        }
        let is_used = |&global: &usize| {
            linked
                .relocs
                .iter()
                .any(|it| it.elf == kind::GLOBAL_INDEX && it.addend as usize == global)
        };
        let globals = (0..GLOBAL.len()).filter(is_used).collect();
        Numbers {
            symbols,
            places,
            imported,
            globals,
            first_global: count as usize,
            addresses,
            data_size,
        }
    }
}

impl Linked {
    /// `debug_sections` are indices among the object's sections.
    pub(super) fn linking_section(
        &self,
        numbers: &Numbers,
        debug_sections: impl Iterator<Item = usize>,
    ) -> Vec<u8> {
        let mut symbols = List::default();
        for (symbol, _) in self.module.symbols().filter(|it| numbers.symbols[it.0.index()] != NONE)
        {
            self.put_symbol(symbol, numbers.places[symbol.index()] as usize, symbols.next());
        }
        for index in 0..numbers.globals.len() {
            symbols.next().extend([GLOBAL_SYMBOL, UNDEFINED as u8, index as u8]);
        }
        for section in debug_sections {
            let out = symbols.next();
            out.extend([SECTION, LOCAL as u8]);
            out.number(section);
        }
        let (mut segments, mut constructors) = (List::default(), List::default());
        for (symbol, contents) in self.segments() {
            let (out, data) = (segments.next(), self.module.symbol(symbol));
            out.sized(&self.segment_name(symbol, contents));
            let flags = [self.is_string(symbol, contents), self.is_thread_local(data), data.retain];
            out.extend([
                data.align_log2,
                (0..).zip(flags).map(|(bit, is_set)| u8::from(is_set) << bit).sum(),
            ]);
        }
        for entry in &self.module.constructors {
            let out = constructors.next();
            out.number(entry.priority as usize);
            out.number(numbers.symbols[entry.function.index()] as usize);
        }
        let mut out = vec![VERSION];
        let parts = [
            (SYMBOL_TABLE, symbols),
            (SEGMENT_INFO, segments),
            (INIT_FUNCS, constructors),
            (COMDAT_INFO, self.comdats(numbers)),
        ];
        for (id, list) in parts.iter().filter(|part| part.1.count > 0) {
            out.push(*id);
            out.sized(&list.finish());
        }
        out
    }

    fn put_symbol(&self, symbol: Symbol, place: usize, out: &mut Vec<u8>) {
        let (data, is_function) = (self.module.symbol(symbol), self.is_function(symbol));
        let interface = is_function.then(|| self.interfaces.get(&symbol)).flatten();
        let is_exported = data.is_defined() && interface.is_some_and(|it| it.export_name.is_some());
        let is_renamed = !data.is_defined() && interface.is_some_and(|it| it.import_name.is_some());
        let flags = [
            // The format has no tentative definitions.
            (WEAK, matches!(data.linkage, Linkage::Weak | Linkage::Common)),
            (LOCAL, data.is_local()),
            (HIDDEN, data.visibility == Visibility::Hidden),
            (UNDEFINED, !data.is_defined()),
            (EXPORTED, is_exported),
            (EXPLICIT_NAME, is_renamed),
            (NO_STRIP, data.retain || is_exported),
            (TLS, self.is_thread_local(data)),
        ];
        out.push(if is_function { FUNCTION } else { DATA });
        out.number(flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum());
        if is_function {
            out.number(place);
        }
        if !is_function || data.is_defined() || is_renamed {
            out.sized(&self.name_of(symbol));
        }
        let (target, offset) = self.resolve(symbol);
        if let SymbolKind::Data(contents) = &self.module.symbol(target).kind {
            let own =
                if let SymbolKind::Alias { size, .. } = data.kind { size } else { contents.size };
            let size = own.min(contents.size - offset as u64);
            [place, offset as usize, size as usize].into_iter().for_each(|it| out.number(it));
        }
    }

    fn comdats(&self, numbers: &Numbers) -> List {
        let mut members: Vec<_> = self.module.comdats.iter().map(|_| List::default()).collect();
        for (symbol, data) in
            self.module.symbols().filter(|it| numbers.symbols[it.0.index()] != NONE)
        {
            if let (Some(comdat), SymbolKind::Function(_) | SymbolKind::Data(_)) =
                (data.comdat, &data.kind)
            {
                let out = members[comdat as usize].next();
                out.push(self.is_function(symbol).into());
                out.number(numbers.places[symbol.index()] as usize);
            }
        }
        let mut all = List::default();
        for (comdat, members) in self.module.comdats.iter().zip(members) {
            if comdat.deduplicate && members.count > 0 {
                let out = all.next();
                out.sized(self.module.name(comdat.name));
                out.push(0);
                out.extend(members.finish());
            }
        }
        all
    }
}
