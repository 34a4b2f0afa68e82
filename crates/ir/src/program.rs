//! A module together with all of its bodies, for the tools that interpret, cut or rewrite one.
//!
//! Symbols keep their numbers for good. One that is no longer wanted becomes a declaration that
//! nothing mentions.

use crate::{
    Clause, Function, Interface, Linkage, Module, Op, Prototype, Symbol, SymbolKind, Type,
    Visibility,
};

#[derive(Clone, Debug)]
pub struct Program {
    pub module: Module,
    /// One for each symbol that is a function.
    pub functions: Vec<Function>,
}

impl Function {
    /// The module's symbols that the reachable code names, with repeats.
    pub fn mentions(&self) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        for &block in self.layout() {
            let mut operands: Vec<_> =
                self.edges(block).iter().flat_map(|&edge| self.edge_args(edge)).copied().collect();
            for inst in self.block(block).values().map(|value| self.def(value)) {
                operands.extend(inst.args().chain(self.list_of(inst).iter().copied()));
                symbols.extend((inst.op == Op::TlsAddress).then(|| inst.symbol()));
            }
            let addresses =
                operands.iter().map(|&it| self.def(it)).filter(|it| it.op == Op::SymbolAddr);
            symbols.extend(addresses.map(|address| address.symbol()));
            let landing =
                self.landing_pad(block).map(|pad| &self.landings[pad.immediate() as usize]);
            for clause in landing.iter().flat_map(|landing| &landing.clauses) {
                match clause {
                    Clause::Catch(descriptor) => symbols.extend(descriptor),
                    Clause::Filter(allowed) => symbols.extend(allowed.iter().flatten()),
                }
            }
        }
        symbols.extend(self.selector_types.iter().flatten());
        symbols.retain(|symbol| symbol.as_import().is_none());
        symbols
    }
}

impl Program {
    pub fn new(module: Module) -> Program {
        Program { module, functions: Vec::new() }
    }

    pub fn find(&self, name: &[u8]) -> Option<Symbol> {
        let module = &self.module;
        module.symbols().find(|(_, data)| module.name(data.name) == name).map(|(symbol, _)| symbol)
    }

    /// By symbol: those that its definition names.
    pub fn mentions(&self) -> Vec<Vec<Symbol>> {
        let of_kind = |kind: &SymbolKind| match *kind {
            SymbolKind::Function(ref info) => info.personality.into_iter().collect(),
            SymbolKind::Data(ref data) => {
                let relocs = self.module.data_relocs[data.relocs.clone()].iter();
                relocs.flat_map(|reloc| [Some(reloc.symbol), reloc.minus]).flatten().collect()
            }
            SymbolKind::Alias { target: other, .. }
            | SymbolKind::Ifunc { resolver: other }
            | SymbolKind::Label { function: other } => vec![other],
            SymbolKind::Declared { .. } | SymbolKind::Assembled { .. } => Vec::new(),
        };
        let mut all: Vec<_> = self.module.symbols.iter().map(|data| of_kind(&data.kind)).collect();
        self.functions.iter().for_each(|it| all[it.symbol.index()].extend(it.mentions()));
        all
    }

    /// By symbol: whether the roots lead to it.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Symbol>) -> Vec<bool> {
        let (mentions, mut pending) = (self.mentions(), Vec::from_iter(roots));
        let mut reached = vec![false; mentions.len()];
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut reached[symbol.index()], true) {
                pending.extend(&mentions[symbol.index()]);
            }
        }
        reached
    }

    /// Turns these definitions into declarations, and also what cannot be defined without them:
    /// their aliases, and data with the addresses of their blocks.
    pub fn undefine(&mut self, is_unwanted: impl Fn(Symbol) -> bool) {
        let module = &self.module;
        let goes_with = |symbol| match module.symbol(symbol).kind {
            SymbolKind::Label { function } => is_unwanted(function),
            _ => false,
        };
        let goes = |symbol| match module.symbol(symbol).kind {
            SymbolKind::Label { .. } => goes_with(symbol),
            SymbolKind::Data(ref data) => {
                let mut relocs = module.data_relocs[data.relocs.clone()].iter();
                is_unwanted(symbol) || relocs.any(|reloc| goes_with(reloc.symbol))
            }
            _ => is_unwanted(symbol),
        };
        let fate = |(symbol, data): (Symbol, &crate::SymbolData)| match data.kind {
            SymbolKind::Declared { .. } => None,
            SymbolKind::Alias { target, .. } | SymbolKind::Ifunc { resolver: target } => {
                let is_code = matches!(module.symbol(target).kind, SymbolKind::Function(_));
                (goes(symbol) || goes(target)).then_some(is_code)
            }
            ref kind => goes(symbol).then_some(matches!(kind, SymbolKind::Function(_))),
        };
        let fates: Vec<_> = module.symbols().map(fate).collect();
        if module.pointer == Type::I32 {
            self.keep_prototypes(|symbol| fates[symbol.index()].is_some());
        }
        for (data, &fate) in self.module.symbols.iter_mut().zip(&fates) {
            let Some(function) = fate else { continue };
            // What was local stays at a fixed distance, so that its users' code does not change.
            if data.is_local() {
                data.visibility = Visibility::Hidden;
            }
            (data.kind, data.linkage) = (SymbolKind::Declared { function }, Linkage::External);
            (data.section, data.comdat, data.retain) = (None, None, false);
        }
        self.functions.retain(|function| fates[function.symbol.index()].is_none());
        for list in [&mut self.module.constructors, &mut self.module.destructors] {
            list.retain(|entry| fates[entry.function.index()].is_none());
        }
    }

    /// WebAssembly's linker compares a declaration's type with its definition's.
    fn keep_prototypes(&mut self, goes: impl Fn(Symbol) -> bool) {
        let mut bodies = vec![None; self.module.symbols.len()];
        self.functions.iter().for_each(|it| bodies[it.symbol.index()] = Some(it.signature()));
        self.module.interfaces.retain(|it| !goes(it.function));
        for (function, data) in (0..).map(Symbol).zip(&self.module.symbols) {
            let body = match data.kind {
                SymbolKind::Alias { target, .. } => target,
                _ => function,
            };
            let Some(own) = bodies[body.index()].filter(|_| goes(function)) else { continue };
            let (params, results) = (own.params.to_vec(), own.results.to_vec());
            let is_variadic = own.info.named_params.is_some();
            let prototype = Some(Prototype { params, results, is_variadic });
            self.module.interfaces.push(Interface { function, prototype, ..Interface::default() });
        }
    }

    /// The reachable ones, without parameters and projections.
    pub fn instruction_count(&self) -> usize {
        let count = |function: &Function| {
            let values = function.layout().iter().flat_map(|&block| function.block(block).values());
            values
                .filter(|&value| !matches!(function.def(value).op, Op::Param | Op::Result))
                .count()
        };
        self.functions.iter().map(count).sum()
    }
}
