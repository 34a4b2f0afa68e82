//! The module's variables: which segment each is in, and what its relocations become.

use std::borrow::Cow;

use bisel_ir::{Constructor, Data, DataReloc, Linkage, Symbol, SymbolKind};

use super::{Linked, kind};

/// Memory has 32-bit addresses, and an addend has a sign.
const MAX_TOTAL_SIZE: u64 = 1 << 31;

/// What a place in a variable holds.
pub enum Content {
    Number(i64),
    /// A relocation of four bytes. Any further bytes are zero.
    Word {
        kind: u32,
        symbol: Symbol,
        addend: i64,
    },
}

impl Linked {
    pub(super) fn variables(&self) -> impl Iterator<Item = (Symbol, &Data)> {
        self.module.symbols().filter_map(|(symbol, data)| match &data.kind {
            SymbolKind::Data(contents) => Some((symbol, contents)),
            _ => None,
        })
    }

    /// Those that are in memory, each in a segment of its own.
    pub(super) fn segments(&self) -> impl Iterator<Item = (Symbol, &Data)> {
        self.variables().filter(|variable| self.is_listed(variable.0))
    }

    fn section_of_variable(&self, symbol: Symbol) -> Option<&[u8]> {
        let data = self.module.symbol(symbol);
        data.section
            .filter(|_| matches!(data.kind, SymbolKind::Data(_)))
            .map(|it| self.module.name(it))
    }

    /// The name of the custom section that a variable is part of, in place of memory.
    pub(super) fn custom_section(&self, symbol: Symbol) -> Option<&[u8]> {
        self.section_of_variable(symbol)?.strip_prefix(b".custom_section.")
    }

    /// If the variable is a list of constructors.
    pub(super) fn constructor_priority(&self, symbol: Symbol) -> Option<u32> {
        match self.section_of_variable(symbol)?.strip_prefix(b".init_array")? {
            [] => Some(u16::MAX.into()),
            rest => str::from_utf8(rest.strip_prefix(b".")?).ok()?.parse().ok(),
        }
    }

    pub(super) fn take_data(&mut self) -> Result<(), String> {
        let (mut constructors, mut total) = (Vec::new(), 0u64);
        let mut is_used = std::mem::take(&mut self.is_used);
        for (symbol, data) in self.variables() {
            let within = |fault| format!("in `{}`: {fault}", self.module.display_name(symbol));
            for reloc in &self.module.data_relocs[data.relocs.clone()] {
                let Content::Word { kind, symbol: target, .. } =
                    self.content(symbol, reloc).map_err(within)?
                else {
                    continue;
                };
                is_used[target.index()] = true;
                match self.constructor_priority(symbol) {
                    None if self.custom_section(symbol).is_none() => {}
                    Some(priority) if kind == kind::TABLE_INDEX_WORD => constructors
                        .push(Constructor { function: target, priority, associated: None }),
                    _ => return Err(within("its section cannot hold this address")),
                }
            }
            let align = 1 << self.module.symbol(symbol).align_log2;
            total = total.next_multiple_of(align).saturating_add(data.size);
            if total >= MAX_TOTAL_SIZE {
                return Err(format!("the variables take more than {MAX_TOTAL_SIZE} bytes"));
            }
        }
        self.module.constructors.extend(constructors);
        for entry in self.module.constructors.iter().chain(&self.module.destructors) {
            is_used[entry.function.index()] = true;
        }
        let has_thread_locals = self
            .module
            .symbols
            .iter()
            .any(|it| it.tls.is_some() && it.is_defined() && !self.is_thread_local(it));
        (self.is_used, self.assumes_one_thread) =
            (is_used, self.assumes_one_thread || has_thread_locals);
        Ok(())
    }

    pub(super) fn content(
        &self,
        variable: Symbol,
        reloc: &DataReloc,
    ) -> Result<Content, &'static str> {
        let DataReloc { offset, size, symbol, addend, minus } = *reloc;
        let label = |symbol| self.labels.get(&symbol).map(|&number| i64::from(number));
        if let (Some(plus), Some(minus)) = (label(symbol), minus.map_or(Some(0), label)) {
            return Ok(Content::Number(addend.wrapping_add(plus - minus)));
        }
        let [(plus, plus_offset), (base, base_offset)] =
            [symbol, minus.unwrap_or(symbol)].map(|it| self.resolve(it));
        let (kind, addend) = match minus {
            Some(_) if plus == base => {
                return Ok(Content::Number(addend.wrapping_add(plus_offset - base_offset)));
            }
            _ if size < 4 || label(symbol).is_some() => {
                return Err("an address needs a field of its own, of at least 32 bits");
            }
            None if self.is_function(symbol) && addend == 0 => (kind::TABLE_INDEX_WORD, 0),
            _ if self.is_function(symbol) => {
                return Err("on WebAssembly, nothing can be added to the address of a function");
            }
            None => (kind::ADDRESS_WORD, addend),
            // The linker subtracts the address of the field.
            Some(_) if base == variable && size == 4 => {
                (kind::DISTANCE, addend.wrapping_add(offset as i64 - base_offset))
            }
            Some(_) => {
                return Err(
                    "on WebAssembly, a distance has 32 bits and counts from its own variable",
                );
            }
        };
        Ok(Content::Word { kind, symbol, addend: (addend as i32).into() })
    }

    /// Only a local's may be empty, and a private one's is of no use.
    pub(super) fn name_of(&self, symbol: Symbol) -> Cow<'_, [u8]> {
        let data = self.module.symbol(symbol);
        match self.module.name(data.name) {
            name if name.is_empty() || data.linkage == Linkage::Private => {
                format!(".L{}", symbol.0).into_bytes().into()
            }
            name => name.into(),
        }
    }

    /// The linker merges those that have the same first part.
    pub(super) fn segment_name(&self, symbol: Symbol, contents: &Data) -> Vec<u8> {
        let data = self.module.symbol(symbol);
        let prefix = match (self.is_thread_local(data), contents.bytes.is_empty()) {
            _ if let Some(section) = data.section => return self.module.name(section).into(),
            (true, true) => ".tbss.",
            (true, false) => ".tdata.",
            _ if contents.read_only => ".rodata.",
            (false, true) => ".bss.",
            (false, false) => ".data.",
        };
        [prefix.as_bytes(), &self.name_of(symbol)].concat()
    }

    /// Whether the linker may merge it with equal strings, and with the ends of longer ones.
    pub(super) fn is_string(&self, symbol: Symbol, contents: &Data) -> bool {
        let data = self.module.symbol(symbol);
        let is_plain = data.section.is_none() && data.comdat.is_none() && data.tls.is_none();
        contents.string_unit == Some(1)
            && contents.read_only
            && data.unnamed_addr
            && data.align_log2 == 0
            && is_plain
            && data.is_local()
    }
}
