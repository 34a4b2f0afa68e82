//! Compiles into a module what it reaches of some LLVM modules, the *libraries*.
//!
//! A library's symbol is *adopted* when something first refers to it: it gets a symbol in the module,
//! and its definition joins a queue. Global names are settled as by a linker: the module's own
//! definition wins, then the first strong one, then the first weak one. Every copy is local.

use std::borrow::Cow;
use std::collections::VecDeque;

use bisel_ir::debug::Global;
use bisel_ir::{self as ir, Constructor, DataReloc, Symbol, SymbolData, SymbolKind, Visibility};
use bisel_llvm::{Bodies, Decoder};
use bisel_target::legalize::is_runtime_routine;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Linkage, Module};
use crate::input::from_reader;
use crate::target::Target;
use crate::write::{ModuleAssembly, assemble_module};
use crate::{Error, OptLevel, Options};

struct Library<'a> {
    input: &'a [u8],
    module: ir::Module,
    bodies: Bodies<'a>,
    body_of: FxHashMap<Symbol, usize>,
    target: Target,
}

/// A library's index, and one of its symbols.
type Origin = (usize, Symbol);

struct Merger<'a> {
    module: &'a mut Module,
    libraries: &'a [Library<'a>],
    decoders: Vec<Decoder<'a>>,
    /// Each global name of the libraries, and its best definition if there is one.
    globals: FxHashMap<&'a [u8], Option<Origin>>,
    /// Their local names, which only assembly can ask for.
    statics: FxHashMap<&'a [u8], Origin>,
    /// The names of local copies, which need to differ for assembly's sake.
    local_names: FxHashSet<Vec<u8>>,
    copies: FxHashMap<Origin, Symbol>,
    queue: VecDeque<Origin>,
    /// By library: whether anything of it is used, and what is known of its functions' sources.
    is_reached: Vec<bool>,
    described: Vec<Vec<bisel_dwarf::Function>>,
    function: ir::Function,
}

/// Gives the libraries' module assembly, all of which is kept.
pub fn run(module: &mut Module, inputs: &[Cow<[u8]>]) -> Result<Option<ModuleAssembly>, Error> {
    if inputs.is_empty() {
        return Ok(None);
    }
    let libraries: Result<Vec<_>, _> =
        inputs.iter().map(|input| Library::read(input, module)).collect();
    let merged = libraries.and_then(|libraries| Merger::new(module, &libraries).run());
    merged.map_err(|error| error.within("in merged IR"))
}

impl<'a> Library<'a> {
    fn read(input: &'a [u8], into: &Module) -> Result<Library<'a>, Error> {
        let shared = &into.compiler.0;
        let (module, bodies) = bisel_llvm::read_for(input, shared.options.triple.as_deref())
            .map_err(|error| from_reader(error, input))?;
        let triple = module.triple.clone().or(shared.options.triple.clone());
        let target = Target::choose(&module, &Options { triple, ..shared.options.clone() })?;
        let [found, needed] = [&target, &shared.target].map(|it| it.architecture.names[0]);
        if found != needed {
            fail!("it is for {found}, and the module is for {needed}");
        }
        let body_of = (0..bodies.len()).map(|index| (bodies.symbol(index), index)).collect();
        Ok(Library { input, module, bodies, body_of, target })
    }
}

impl<'a> Merger<'a> {
    fn new(module: &'a mut Module, libraries: &'a [Library<'a>]) -> Merger<'a> {
        let mut globals = FxHashMap::<_, Option<Origin>>::default();
        let mut statics = FxHashMap::default();
        let is_strong = |data: &SymbolData| data.linkage == ir::Linkage::External;
        for (index, library) in libraries.iter().enumerate() {
            let locals =
                library.module.symbols().filter(|(_, data)| data.linkage == ir::Linkage::Internal);
            statics.extend(
                locals.map(|(symbol, data)| (library.module.name(data.name), (index, symbol))),
            );
            for (symbol, data) in library.module.symbols().filter(|(_, data)| !data.is_local()) {
                let best = globals.entry(library.module.name(data.name)).or_default();
                let beats = |(old, symbol): Origin| {
                    is_strong(data) && !is_strong(libraries[old].module.symbol(symbol))
                };
                if data.is_defined() && best.is_none_or(beats) {
                    *best = Some((index, symbol));
                }
            }
        }
        let optimizes = module.compiler.0.options.opt_level != OptLevel::None;
        let decoders =
            libraries.iter().map(|it| it.bodies.decoder(&it.module).with_hints(optimizes));
        Merger {
            module,
            libraries,
            decoders: decoders.collect(),
            globals,
            statics,
            local_names: FxHashSet::default(),
            copies: FxHashMap::default(),
            queue: VecDeque::new(),
            is_reached: vec![false; libraries.len()],
            described: libraries.iter().map(|_| Vec::new()).collect(),
            function: ir::Function::default(),
        }
    }

    fn run(mut self) -> Result<Option<ModuleAssembly>, Error> {
        for index in 0..self.module.declarations.len() {
            if self.module.declarations[index].is_used {
                self.supply(Symbol(index as u32))?;
            }
        }
        let with_asm = || self.libraries.iter().filter(|library| !library.module.asm.is_empty());
        self.module.ir.asm = with_asm().flat_map(|library| library.module.asm.clone()).collect();
        let assembly = assemble_module(&self.module.ir, &self.module.compiler.0.target)?;
        loop {
            let mentioned = assembly.iter().flat_map(|(unit, _)| unit.names_needed());
            let all = self.module.compiled_by_crew.iter().chain([&self.module.compiled]);
            let names = all.flat_map(|it| it.names_needed()).chain(mentioned);
            let offer =
                |name: &[u8]| *self.globals.get(name).unwrap_or(&self.statics.get(name).copied());
            let offered: Vec<_> = names.filter_map(offer).collect();
            for origin in offered {
                // Under another spelling, a local does not stand in the way.
                if self.declared_as(origin).is_none_or(|linkage| linkage != Linkage::Local) {
                    self.adopt(origin)?;
                }
            }
            if self.queue.is_empty() {
                self.merge_debug_information();
                return Ok(assembly);
            }
            while let Some(origin) = self.queue.pop_front() {
                self.define(origin)?;
            }
        }
    }

    fn original(&self, (library, symbol): Origin) -> (&'a SymbolData, &'a [u8]) {
        let module = &self.libraries[library].module;
        (module.symbol(symbol), module.name(module.symbol(symbol).name))
    }

    /// How the user has declared this symbol's name, if at all.
    fn declared_as(&self, origin: Origin) -> Option<Linkage> {
        let symbol = self.module.names.get(self.original(origin).1)?;
        Some(self.module.declarations.get(symbol.index())?.linkage)
    }

    /// Defines one of the module's symbols from the libraries, if it is undefined and they can.
    fn supply(&mut self, symbol: Symbol) -> Result<(), Error> {
        let data = self.module.ir.symbol(symbol);
        let offer = self.globals.get(self.module.ir.name(data.name)).copied().flatten();
        if let Some(origin) = offer.filter(|_| !data.is_defined() && !data.is_local()) {
            self.check_agreement(origin, symbol)?;
            self.start_copy(origin, symbol);
        }
        Ok(())
    }

    fn check_agreement(&self, origin: Origin, symbol: Symbol) -> Result<(), Error> {
        if self.original(origin).0.tls.is_some() != self.module.ir.symbol(symbol).tls.is_some() {
            fail!("`{}` is thread-local in one place only", self.module.ir.display_name(symbol));
        }
        Ok(())
    }

    /// The module's symbol for what a library refers to.
    fn adopt(&mut self, origin: Origin) -> Result<Symbol, Error> {
        let (data, name) = self.original(origin);
        if data.is_local() {
            return Ok(self.copy_of(origin));
        } else if self.declared_as(origin) == Some(Linkage::Local) {
            fail!("it needs `{}`, which is the name of a local in the module", name.escape_ascii());
        }
        let symbol = self.module.names.get(name).copied().unwrap_or_else(|| {
            let function = matches!(data.kind, SymbolKind::Declared { function: true });
            let mut new =
                SymbolData::new(self.module.ir.add_name(name), SymbolKind::Declared { function });
            (new.linkage, new.tls) =
                (ir::Linkage::Weak, data.tls.map(|_| ir::TlsModel::GeneralDynamic));
            let symbol = self.module.add_symbol(new);
            self.module.names.insert(name.into(), symbol);
            symbol
        });
        let own = &mut self.module.ir.symbols[symbol.index()];
        if !own.is_defined()
            && own.linkage == ir::Linkage::Weak
            && data.linkage != ir::Linkage::Weak
        {
            own.linkage = ir::Linkage::External;
        }
        self.check_agreement(origin, symbol)?;
        self.supply(symbol).map(|()| symbol)
    }

    /// This very definition, even if another has taken its name.
    fn definition_of(&mut self, origin: Origin) -> Result<Symbol, Error> {
        self.adopt(origin).map(|_| self.copy_of(origin))
    }

    fn copy_of(&mut self, origin: Origin) -> Symbol {
        self.copies.get(&origin).copied().unwrap_or_else(|| {
            let (data, name) = self.original(origin);
            let mut name = name.to_vec();
            while data.linkage != ir::Linkage::Private
                && (self.module.names.contains_key(&name[..])
                    || self.globals.contains_key(&name[..])
                    || (name == self.original(origin).1
                        && str::from_utf8(&name).is_ok_and(is_runtime_routine))
                    || !self.local_names.insert(name.clone()))
            {
                name.extend(format!(".{}", self.module.ir.symbols.len()).bytes());
            }
            let name = self.module.ir.add_name(&name);
            let symbol = self
                .module
                .add_symbol(SymbolData::new(name, SymbolKind::Declared { function: false }));
            self.start_copy(origin, symbol);
            symbol
        })
    }

    /// Until its turn in the queue, the copy's kind still has the library's numbers in it.
    fn start_copy(&mut self, origin: Origin, symbol: Symbol) {
        let (data, _) = self.original(origin);
        let library = &self.libraries[origin.0].module;
        let copy = SymbolData {
            name: self.module.ir.symbol(symbol).name,
            linkage: if data.is_local() { data.linkage } else { ir::Linkage::Internal },
            visibility: Visibility::Default,
            tls: data.tls.map(|_| ir::TlsModel::GeneralDynamic),
            section: data.section.map(|name| self.module.ir.add_name(library.name(name))),
            comdat: None,
            ..data.clone()
        };
        self.module.direct[symbol.index()] =
            self.module.compiler.0.target.relocation_model.is_direct(&copy);
        self.module.ir.symbols[symbol.index()] = copy;
        self.copies.insert(origin, symbol);
        self.queue.push_back(origin);
    }

    fn define(&mut self, origin @ (index, _): Origin) -> Result<(), Error> {
        let (library, symbol) = (&self.libraries[index].module, self.copies[&origin]);
        if !std::mem::replace(&mut self.is_reached[index], true) {
            let constructors = self.adopt_all(index, &library.constructors)?;
            let destructors = self.adopt_all(index, &library.destructors)?;
            self.module.ir.constructors.extend(constructors);
            self.module.ir.destructors.extend(destructors);
        }
        let mut kind = self.original(origin).0.kind.clone();
        match &mut kind {
            SymbolKind::Data(data) => {
                let adopt = |reloc: &DataReloc| {
                    let minus = reloc.minus.map(|minus| self.adopt((index, minus))).transpose()?;
                    Ok(DataReloc { symbol: self.adopt((index, reloc.symbol))?, minus, ..*reloc })
                };
                let relocs = library.data_relocs[data.relocs.clone()].iter().map(adopt);
                let relocs = relocs.collect::<Result<Vec<_>, Error>>()?;
                self.module.store_data(
                    symbol,
                    data.clone(),
                    &library.data[data.bytes.clone()],
                    &relocs,
                );
                return Ok(());
            }
            SymbolKind::Function(info) => {
                info.personality =
                    info.personality.map(|it| self.adopt((index, it))).transpose()?;
                info.cpu = 0;
                self.module.ir.symbols[symbol.index()].kind = kind;
                return self.compile(origin, symbol);
            }
            SymbolKind::Alias { target: other, .. }
            | SymbolKind::Ifunc { resolver: other }
            | SymbolKind::Label { function: other } => {
                *other = self.definition_of((index, *other))?
            }
            SymbolKind::Declared { .. } | SymbolKind::Assembled { .. } => {}
        }
        self.module.ir.symbols[symbol.index()].kind = kind;
        Ok(())
    }

    fn adopt_all(&mut self, index: usize, list: &[Constructor]) -> Result<Vec<Constructor>, Error> {
        let adopt = |&Constructor { function, priority, .. }| {
            Ok(Constructor { function: self.adopt((index, function))?, priority, associated: None })
        };
        list.iter().map(adopt).collect()
    }

    fn compile(&mut self, (index, original): Origin, symbol: Symbol) -> Result<(), Error> {
        let (library, mut function) = (&self.libraries[index], std::mem::take(&mut self.function));
        let body = library.body_of[&original];
        self.decoders[index]
            .decode(body, &mut function)
            .map_err(|it| from_reader(it, library.input))?;
        let mut outcome = Ok(());
        function.map_symbols(|own| {
            self.adopt((index, own)).map_err(|error| outcome = Err(error)).unwrap_or(symbol)
        });
        function.symbol = symbol;
        let described = self.module.compiled.described.len();
        let compiled = outcome.and_then(|()| {
            let features = library.target.features(library.module.function_info(original).cpu)?;
            self.module.compile(&function, features).map_err(|refusal| {
                let span = library.bodies.locate(&library.module, body, refusal.at);
                Error::new(refusal.message).at(library.input, span)
            })
        });
        self.described[index].extend(self.module.compiled.described.drain(described..));
        self.function = function;
        compiled
            .map_err(|error| error.in_function(Some(library.module.display_name(original).into())))
    }

    fn merge_debug_information(&mut self) {
        for (index, library) in self.libraries.iter().enumerate().filter(|it| self.is_reached[it.0])
        {
            let Some(unit) = &library.module.unit else { continue };
            let (mut nodes, functions) = (library.module.nodes.clone(), &mut self.described[index]);
            functions.iter_mut().for_each(|function| function.move_nodes_to(&mut nodes));
            let rebase = self.module.ir.nodes.append(&nodes);
            functions.iter_mut().for_each(|function| function.rebase(rebase));
            self.module.compiled.described.append(functions);
            let own = self.module.ir.unit.get_or_insert_with(|| {
                let [file, producer] = [unit.file, unit.producer].map(|id| rebase.id(id));
                ir::debug::Unit { file, producer, kept: Vec::new(), globals: Vec::new(), ..*unit }
            });
            own.globals.extend(unit.globals.iter().filter_map(|global| {
                let symbol = Some(*self.copies.get(&(index, global.symbol?))?);
                Some(Global {
                    variable: rebase.id(global.variable),
                    expression: rebase.id(global.expression),
                    symbol,
                })
            }));
        }
    }
}
