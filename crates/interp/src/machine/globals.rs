//! Gives every symbol its address and contents, and starts the program.

use bisel_ir::{Block, Linkage, Symbol, SymbolKind};

use super::Machine;
use crate::memory::Kind;
use crate::{Bits, MAIN_NAMES, Outcome, unsupported};

const ZERO: [u8; 2] = [0; 2];

impl<'p> Machine<'p> {
    pub(super) fn place_globals(&mut self) -> Outcome<()> {
        let (program, module) = (self.program, &self.program.module);
        // Other such targets differ in their variadic arguments and their `long double`.
        let is_wasm = module.triple.as_deref().is_none_or(|it| it.starts_with("wasm32"));
        if module.pointer.bits() != 64 && !is_wasm {
            return unsupported("pointers of 32 bits, except on wasm32");
        }
        for (symbol, data) in module.symbols() {
            let address = match &data.kind {
                SymbolKind::Data(contents) => {
                    let address = self.memory.allocate(
                        Kind::Variable,
                        contents.size,
                        1 << data.align_log2,
                        ZERO,
                    )?;
                    self.memory.write(address, &module.data[contents.bytes.clone()])?;
                    address
                }
                SymbolKind::Declared { .. } if data.linkage == Linkage::Weak => 0,
                _ => {
                    match self.libc_variable(module.name(data.name)).filter(|_| !data.is_defined())
                    {
                        Some(address) => address?,
                        None => self.memory.allocate(
                            Kind::Symbol(symbol),
                            0,
                            16.max(1 << data.align_log2),
                            ZERO,
                        )?,
                    }
                }
            };
            self.addresses.push(address);
        }
        for function in &program.functions {
            for &(label, block) in &function.labels {
                self.addresses[label.index()] = self.label(function.symbol, block);
            }
        }
        for (symbol, data) in module.symbols() {
            if let SymbolKind::Alias { target, offset, .. } = data.kind {
                self.addresses[symbol.index()] =
                    self.memory.wrapped(self.addresses[target.index()].wrapping_add_signed(offset));
            }
        }
        for (symbol, data) in module.symbols() {
            let (SymbolKind::Data(contents), start) = (&data.kind, self.addresses[symbol.index()])
            else {
                continue;
            };
            for reloc in &module.data_relocs[contents.relocs.clone()] {
                let origin = reloc.minus.map_or(0, |minus| self.addresses[minus.index()]);
                let value = self.addresses[reloc.symbol.index()]
                    .wrapping_add_signed(reloc.addend)
                    .wrapping_sub(origin);
                if u64::from(reloc.size) < self.memory.word_size()
                    && i32::try_from(value as i64).is_err()
                {
                    return unsupported("addresses of under 64 bits in data");
                }
                self.memory
                    .write(start + reloc.offset, &value.to_le_bytes()[..reloc.size.into()])?;
            }
            if contents.read_only {
                self.memory.freeze(start);
            }
        }
        Ok(())
    }

    /// A function's blocks lie right after it, so that their distances are small.
    pub(super) fn label(&self, function: Symbol, block: Block) -> u64 {
        self.addresses[function.index()] + 1 + u64::from(block.0)
    }

    pub(crate) fn routine(&mut self, name: &'p str) -> Outcome<u64> {
        if let Some((&address, _)) = self.routines.iter().find(|known| *known.1 == name) {
            return Ok(address);
        }
        let address = self.memory.allocate(Kind::Token, 0, 16, ZERO)?;
        self.routines.insert(address, name);
        Ok(address)
    }

    pub(super) fn start(&mut self, words: &[Vec<u8>]) -> Outcome<i32> {
        let module = &self.program.module;
        let mut mains = MAIN_NAMES.iter().filter_map(|name| self.program.find(name.as_bytes()));
        let Some(main) = mains.find(|&it| module.symbol(it).is_defined()) else {
            return unsupported("a module without `main`");
        };
        if !module.asm.is_empty() {
            return unsupported("module assembly");
        }
        let mut table = Vec::new();
        for word in words {
            table.push(self.memory.store_new(Kind::Variable, &[word, &[0][..]].concat())?);
        }
        table.push(0);
        let (count, table) = (words.len() as u64, self.memory.store_words(&table)?);
        let args = [count, table, table + count * self.memory.word_size()];

        let [constructors, destructors] = [&module.constructors, &module.destructors].map(|list| {
            let mut list = list.clone();
            list.sort_by_key(|entry| entry.priority);
            list.iter().map(|entry| self.addresses[entry.function.index()]).collect::<Vec<_>>()
        });
        self.libc.exit_handlers.extend(destructors.into_iter().map(|address| (address, 0)));
        for constructor in constructors {
            self.call_back(constructor, &args)?;
        }
        let results = self.call_back(self.addresses[main.index()], &args)?;
        match results.first().map_or(Some(0), Bits::known) {
            Some(status) => Ok(status as i32),
            None => crate::undefined("the result of `main` is poison"),
        }
    }
}
