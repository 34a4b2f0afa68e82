//! Joins a module's compiled functions, and settles what both writers need.
//!
//! Afterwards every relocation names one of the module's own symbols or types, every function that is
//! mentioned has a type, and every call has the very type of its callee. For that the module gains
//! symbols: runtime routines, and the functions that `glue` makes.

mod data;
mod glue;
mod object;
mod symbols;
mod text;

use bisel_emit::{Features, Reloc};
use bisel_ir::{CallInfo, Interface, Linkage, Module, Signature, Symbol, SymbolData, SymbolKind};
use bisel_target::legalize::Legalizer;
use rustc_hash::FxHashMap;

use crate::ARCHITECTURE;
use crate::abi::FunctionType;
use crate::batch::{Batch, Record, Types};
use crate::body::{NONE, Span};
use crate::description::feature;

/// The numbers of relocations in the tool conventions.
mod kind {
    pub const FUNCTION_INDEX: u32 = 0;
    pub const TABLE_INDEX: u32 = 1;
    pub const TABLE_INDEX_WORD: u32 = 2;
    pub const MEMORY_OFFSET: u32 = 3;
    pub const ADDRESS: u32 = 4;
    pub const ADDRESS_WORD: u32 = 5;
    pub const TYPE_INDEX: u32 = 6;
    pub const GLOBAL_INDEX: u32 = 7;
    pub const FUNCTION_OFFSET: u32 = 8;
    pub const SECTION_OFFSET: u32 = 9;
    pub const DISTANCE: u32 = 23;
}

/// A function's place among the batches, and its relocations in [`Linked::relocs`].
struct Definition {
    batch: usize,
    record: usize,
    relocs: Span,
}

pub struct Linked {
    module: Module,
    /// The last holds the glue.
    batches: Vec<Batch>,
    functions: Vec<Definition>,
    relocs: Vec<Reloc>,
    types: Types,
    /// By symbol: its type, if it is a function that matters; and whether anything refers to it.
    type_of: Vec<u32>,
    is_used: Vec<bool>,
    interfaces: FxHashMap<Symbol, Interface>,
    /// What stands for the address of each label symbol.
    labels: FxHashMap<Symbol, u32>,
    /// The symbols of runtime routines.
    imports: FxHashMap<Vec<u8>, Symbol>,
    /// Those of the module, and of any function.
    features: Features,
    assumes_one_thread: bool,
    is_listing: bool,
}

impl Linked {
    /// `features` are those of a function that names none.
    pub fn new(
        mut module: Module,
        batches: Vec<Batch>,
        features: Features,
        is_listing: bool,
    ) -> Result<Linked, String> {
        if !module.asm.trim_ascii().is_empty() {
            return Err("module assembly is not supported on WebAssembly".into());
        }
        let interfaces = module.interfaces.drain(..).map(|it| (it.function, it)).collect();
        let records = || batches.iter().flat_map(|batch| &batch.records);
        let mut linked = Linked {
            functions: Vec::with_capacity(records().count()),
            relocs: Vec::with_capacity(batches.iter().map(|batch| batch.relocs.len()).sum()),
            types: Types::default(),
            type_of: vec![NONE; module.symbols.len()],
            is_used: vec![false; module.symbols.len()],
            interfaces,
            labels: batches.iter().flat_map(|batch| batch.labels.iter().copied()).collect(),
            imports: FxHashMap::default(),
            features: records().fold(features, |all, record| all.with(record.features)),
            assumes_one_thread: batches.iter().any(|batch| batch.assumes_one_thread),
            is_listing,
            module,
            batches,
        };
        linked.take_functions(0);
        linked.take_data()?;
        linked.settle_types()?;
        glue::add(&mut linked)?;
        linked.check()?;
        Ok(linked)
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    fn record(&self, function: &Definition) -> &Record {
        &self.batches[function.batch].records[function.record]
    }

    fn add_symbol(&mut self, name: &[u8], kind: SymbolKind, linkage: Linkage) -> Symbol {
        self.type_of.push(NONE);
        self.is_used.push(false);
        let name = self.module.add_name(name);
        self.module.add_symbol(SymbolData { linkage, ..SymbolData::new(name, kind) })
    }

    fn find(&self, name: &[u8]) -> Option<Symbol> {
        let mut all = self.module.symbols().filter(|(_, data)| data.linkage != Linkage::Private);
        all.find(|(_, data)| self.module.name(data.name) == name).map(|found| found.0)
    }

    /// The module's symbol of that name, or else a new declaration.
    fn import(&mut self, name: &[u8], function: bool) -> Symbol {
        if let Some(&known) = self.imports.get(name) {
            return known;
        }
        let kind = SymbolKind::Declared { function };
        let symbol =
            self.find(name).unwrap_or_else(|| self.add_symbol(name, kind, Linkage::External));
        self.imports.insert(name.into(), symbol);
        symbol
    }

    /// What an alias stands for, or else the symbol itself; and the offset from there.
    #[inline]
    fn resolve(&self, symbol: Symbol) -> (Symbol, i64) {
        match self.module.symbol(symbol).kind {
            SymbolKind::Alias { target, offset, .. } => (target, offset),
            _ => (symbol, 0),
        }
    }

    #[inline]
    fn is_function(&self, symbol: Symbol) -> bool {
        let kind = &self.module.symbol(self.resolve(symbol).0).kind;
        matches!(kind, SymbolKind::Function(_) | SymbolKind::Declared { function: true })
    }

    fn is_in_memory(&self, symbol: Symbol) -> bool {
        self.is_listed(symbol) && !self.is_function(symbol)
    }

    fn is_thread_local(&self, data: &SymbolData) -> bool {
        data.tls.is_some() && self.features.has(feature::ATOMICS)
    }

    /// Those of the batches from this one on, in source order.
    fn take_functions(&mut self, first: usize) {
        let batches = self.batches.iter().enumerate().skip(first);
        let mut all: Vec<_> = batches
            .flat_map(|(batch, it)| {
                it.records.iter().enumerate().map(move |(record, it)| (it.order, batch, record))
            })
            .collect();
        all.sort_unstable();
        let mut renumbered: Vec<_> =
            self.batches.iter().map(|it| vec![NONE; it.types.all.len()]).collect();
        for (_, batch, record) in all {
            let Record { symbol, ty, relocs, imports, .. } = self.batches[batch].records[record];
            let mut own_type = |this: &mut Linked, ty: u32| {
                let known = &mut renumbered[batch][ty as usize];
                if *known == NONE {
                    *known = this.types.intern(this.batches[batch].types.all[ty as usize].clone());
                }
                *known
            };
            self.type_of[symbol.index()] = own_type(self, ty);
            let start = self.relocs.len();
            for at in relocs.range() {
                let mut reloc = self.batches[batch].relocs[at];
                if matches!(reloc.elf, kind::FUNCTION_INDEX | kind::TYPE_INDEX) {
                    reloc.addend = own_type(self, reloc.addend as u32) as i32;
                }
                if matches!(reloc.elf, kind::TYPE_INDEX | kind::GLOBAL_INDEX) {
                    reloc.symbol = None;
                }
                if let Some(symbol) = &mut reloc.symbol {
                    if let Some(index) = symbol.as_import() {
                        let name =
                            self.batches[batch].imports[imports.start as usize + index].clone();
                        *symbol = self.import(name.as_bytes(), reloc.elf == kind::FUNCTION_INDEX);
                    }
                    self.is_used[symbol.index()] = true;
                    if reloc.elf == kind::ADDRESS && self.is_function(*symbol) {
                        reloc.elf = kind::TABLE_INDEX;
                    }
                }
                self.relocs.push(reloc);
            }
            self.functions.push(Definition {
                batch,
                record,
                relocs: Span::new(start, self.relocs.len()),
            });
        }
    }

    /// A declaration has the type of its prototype, else that of its first call.
    fn settle_types(&mut self) -> Result<(), String> {
        let mut legalizer = Legalizer::new(&ARCHITECTURE);
        for index in 0..self.type_of.len() {
            let symbol = Symbol(index as u32);
            self.type_of[index] = self.type_of[self.resolve(symbol).0.index()];
            let interface = self.is_used[index].then(|| self.interfaces.get(&symbol)).flatten();
            if let Some(own) = interface
                .and_then(|it| it.prototype.as_ref())
                .filter(|_| self.type_of[index] == NONE)
            {
                let named_params = own.is_variadic.then_some(own.params.len() as u32);
                let info = CallInfo { named_params, ..CallInfo::default() };
                legalizer.select(self.features);
                let ty = legalizer.legal_signature(
                    Signature { params: &own.params, results: &own.results, info },
                    FunctionType::of,
                );
                self.type_of[index] = self.types.intern(ty.map_err(|refusal| refusal.message)?);
            }
        }
        for call in self.relocs.iter().filter(|reloc| reloc.elf == kind::FUNCTION_INDEX) {
            let callee = call.symbol.expect("a call has a callee");
            if !self.is_function(callee) {
                return Err(format!(
                    "`{}` is called, but it is no function",
                    self.module.display_name(callee)
                ));
            } else if self.type_of[callee.index()] == NONE {
                self.type_of[callee.index()] = call.addend as u32;
            }
        }
        // The linker takes no notice of the type of a function that is never called.
        for index in 0..self.type_of.len() {
            if self.type_of[index] == NONE
                && self.is_used[index]
                && self.is_function(Symbol(index as u32))
            {
                self.type_of[index] = self.types.intern(FunctionType::default());
            }
        }
        Ok(())
    }

    /// Refuses what the format cannot express.
    fn check(&self) -> Result<(), String> {
        for (symbol, data) in self.module.symbols() {
            let (target, offset) = self.resolve(symbol);
            let fault = match (&data.kind, &self.module.symbol(target).kind) {
                (SymbolKind::Ifunc { .. }, _) => "is an ifunc",
                (SymbolKind::Alias { .. }, SymbolKind::Data(it))
                    if !(0..=it.size as i64).contains(&offset) =>
                {
                    "points outside its variable"
                }
                (SymbolKind::Alias { .. }, SymbolKind::Function(_)) if offset != 0 => {
                    "points into a function"
                }
                _ if self.is_used[symbol.index()] && self.custom_section(target).is_some() => {
                    "is in a custom section, and its address is needed"
                }
                _ if self.is_listed(symbol)
                    && !data.is_local()
                    && str::from_utf8(self.module.name(data.name)).is_err() =>
                {
                    "has a name that is not UTF-8"
                }
                _ => continue,
            };
            return Err(format!(
                "`{}` {fault}, which WebAssembly does not support",
                self.module.display_name(symbol)
            ));
        }
        Ok(())
    }

    /// Whether it is in the table of symbols.
    fn is_listed(&self, symbol: Symbol) -> bool {
        match self.module.symbol(symbol).kind {
            SymbolKind::Declared { .. } => self.is_used[symbol.index()],
            SymbolKind::Label { .. } => false,
            _ => {
                let target = self.resolve(symbol).0;
                self.custom_section(target).is_none() && self.constructor_priority(target).is_none()
            }
        }
    }

    /// What the linker is told of the features: each with `+` if it is used, or `-` if it must not be.
    fn feature_marks(&self) -> Vec<(u8, &'static str)> {
        let all = ARCHITECTURE.description.features.iter();
        let used =
            all.filter(|it| self.features.has(it.bit)).filter_map(|it| Some((b'+', it.name?)));
        used.chain(self.assumes_one_thread.then_some((b'-', "shared-mem"))).collect()
    }
}
