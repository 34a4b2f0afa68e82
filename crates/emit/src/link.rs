//! Joins the symbols of assembled units with the module's, by name.
//!
//! Afterwards every symbol of a unit is one of the module's, and a symbol that a unit places is
//! [`SymbolKind::Assembled`]. So the writer treats them like any others.

use bisel_ir::{Comdat, Data, Linkage, Module, Symbol, SymbolData, SymbolKind, TlsModel};
use object::elf::{STT_NOTYPE, STT_TLS};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Definition, Error, Unit, UnitSymbol};

/// Names with this prefix are left out of the symbol table.
const PRIVATE: &[u8] = b".L";

#[derive(Debug)]
pub struct LinkedUnit<'a> {
    pub unit: &'a Unit,
    /// The function whose code is the first section.
    pub function: Option<Symbol>,
    /// By the unit's symbols; `None` for a constant that stays within the unit.
    pub symbols: Vec<Option<Symbol>>,
    /// By the unit's sections.
    pub comdats: Vec<Option<u32>>,
}

struct Linker<'m> {
    module: &'m mut Module,
    by_name: FxHashMap<Vec<u8>, Symbol>,
    comdats: FxHashMap<Vec<u8>, u32>,
    /// The symbols whose linkage some unit states.
    bound: FxHashSet<Symbol>,
}

/// Each unit comes with the function that it is in, if any.
pub fn link<'a>(
    module: &mut Module,
    units: impl Iterator<Item = (Option<Symbol>, &'a Unit)>,
) -> Result<Vec<LinkedUnit<'a>>, Error> {
    let units: Vec<_> = units.collect();
    if units.is_empty() {
        return Ok(Vec::new());
    }
    let spelling = |data: &SymbolData| {
        let prefix = if data.linkage == Linkage::Private { PRIVATE } else { b"" };
        [prefix, module.name(data.name)].concat()
    };
    let by_name = module.symbols().map(|(symbol, data)| (spelling(data), symbol)).collect();
    let groups = module.comdats.iter().map(|comdat| module.name(comdat.name).to_vec());
    let comdats = groups.zip(0..).collect();
    let mut linker = Linker { module, by_name, comdats, bound: FxHashSet::default() };
    check_constants(&units)?;
    let linked: Vec<_> =
        units.iter().map(|&(function, unit)| linker.name(function, unit)).collect();
    let all = || {
        linked.iter().flat_map(|linked| {
            let pairs = linked.unit.symbols.iter().zip(&linked.symbols);
            pairs.filter_map(move |(own, symbol)| Some((linked, own, (*symbol)?)))
        })
    };
    all().for_each(|(_, own, symbol)| linker.describe(own, symbol));
    all().try_for_each(|(_, own, symbol)| linker.define(own, symbol))?;
    for (linked, own, symbol) in all() {
        if let Some(Definition::Alias { symbol: target, offset }) = own.definition {
            let target = linked.symbols[target as usize].expect("an alias's target is no constant");
            linker.alias(symbol, target, offset)?;
        }
    }
    all().try_for_each(|(_, own, symbol)| linker.finish(own, symbol))?;
    Ok(linked)
}

/// Whether a name is a number decides how instructions are read, so each unit must know.
fn check_constants(units: &[(Option<Symbol>, &Unit)]) -> Result<(), Error> {
    let symbols = || units.iter().flat_map(|(_, unit)| &unit.symbols);
    let constants: FxHashSet<_> = symbols()
        .filter(|symbol| matches!(symbol.definition, Some(Definition::Constant(_))))
        .map(|symbol| &symbol.name)
        .collect();
    match symbols().find(|symbol| symbol.definition.is_none() && constants.contains(&symbol.name)) {
        None => Ok(()),
        Some(symbol) => Err(Error(format!(
            "the constant `{}` is set in one piece of assembly and used in another, which is not supported",
            String::from_utf8_lossy(&symbol.name)
        ))),
    }
}

impl Linker<'_> {
    fn name<'a>(&mut self, function: Option<Symbol>, unit: &'a Unit) -> LinkedUnit<'a> {
        let symbols = unit.symbols.iter().map(|own| self.symbol_for(own)).collect();
        let comdats = unit.sections.iter().map(|section| {
            if section.joins_function {
                return self.module.symbol(function?).comdat;
            }
            let (name, deduplicate) = section.group.as_ref()?;
            Some(*self.comdats.entry(name.clone()).or_insert_with(|| {
                let name = self.module.add_name(name);
                self.module.comdats.push(Comdat { name, deduplicate: *deduplicate });
                self.module.comdats.len() as u32 - 1
            }))
        });
        LinkedUnit { unit, function, symbols, comdats: comdats.collect() }
    }

    fn symbol_for(&mut self, own: &UnitSymbol) -> Option<Symbol> {
        let known = self.by_name.get(&own.name).copied().filter(|_| !own.name.is_empty());
        match (own.definition, known) {
            (Some(Definition::Symbol(symbol)), _) | (_, Some(symbol)) => return Some(symbol),
            (Some(Definition::Constant(_)), _) if own.linkage.is_none() => return None,
            _ => {}
        }
        let private = own.name.strip_prefix(PRIVATE).or(own.name.is_empty().then_some(b""));
        let private = private.filter(|_| own.linkage.is_none());
        let name = self.module.add_name(private.unwrap_or(&own.name));
        let linkage = if private.is_some() { Linkage::Private } else { Linkage::External };
        let declared = SymbolData::new(name, SymbolKind::Declared { function: false });
        let symbol = self.module.add_symbol(SymbolData { linkage, ..declared });
        self.by_name.insert(own.name.clone(), symbol);
        Some(symbol)
    }

    fn describe(&mut self, own: &UnitSymbol, symbol: Symbol) {
        let data = &mut self.module.symbols[symbol.index()];
        data.visibility = own.visibility.unwrap_or(data.visibility);
        if own.elf_type == Some(STT_TLS) {
            data.tls.get_or_insert(TlsModel::GeneralDynamic);
        }
        if let Some(linkage) = own.linkage {
            self.bound.insert(symbol);
            if data.linkage != Linkage::Weak {
                data.linkage = linkage;
            }
        }
    }

    fn define(&mut self, own: &UnitSymbol, symbol: Symbol) -> Result<(), Error> {
        let assembled = |constant| SymbolKind::Assembled {
            elf_type: own.elf_type.unwrap_or(STT_NOTYPE),
            constant,
        };
        let is_assembled = matches!(self.module.symbol(symbol).kind, SymbolKind::Assembled { .. });
        match own.definition {
            Some(Definition::At { .. }) if own.is_repeatable && is_assembled => Ok(()),
            Some(Definition::At { .. }) => self.set_kind(symbol, assembled(None)),
            Some(Definition::Constant(value)) => self.set_kind(symbol, assembled(Some(value))),
            Some(Definition::Common { size, align_log2 }) => {
                self.set_kind(symbol, SymbolKind::Data(Data { size, ..Data::default() }))?;
                let data = &mut self.module.symbols[symbol.index()];
                data.align_log2 = align_log2;
                if own.linkage != Some(Linkage::Internal) {
                    data.linkage = Linkage::Common;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// What assembly defines is local unless something says otherwise.
    fn set_kind(&mut self, symbol: Symbol, kind: SymbolKind) -> Result<(), Error> {
        if self.module.symbol(symbol).is_defined() {
            return Err(self.error(symbol, "is defined twice"));
        }
        let data = &mut self.module.symbols[symbol.index()];
        data.kind = kind;
        if data.linkage == Linkage::External && !self.bound.contains(&symbol) {
            data.linkage = Linkage::Internal;
        }
        Ok(())
    }

    fn alias(&mut self, symbol: Symbol, target: Symbol, offset: i64) -> Result<(), Error> {
        let (target, offset, size) = match &self.module.symbol(target).kind {
            SymbolKind::Declared { .. } if offset == 0 && !self.bound.contains(&symbol) => {
                if self.module.symbol(symbol).is_defined() {
                    return Err(self.error(symbol, "is defined twice"));
                }
                self.module.symbols[symbol.index()] = self.module.symbol(target).clone();
                return Ok(());
            }
            SymbolKind::Alias { target, offset: more, size } => {
                (*target, offset.wrapping_add(*more), *size)
            }
            SymbolKind::Data(data) => (target, offset, data.size),
            SymbolKind::Function(_) | SymbolKind::Assembled { constant: None, .. } => {
                (target, offset, 0)
            }
            _ => return Err(self.error(symbol, "is set to a symbol that has no place here")),
        };
        self.module.symbols[symbol.index()].tls = self.module.symbol(target).tls;
        self.set_kind(symbol, SymbolKind::Alias { target, offset, size })
    }

    fn finish(&mut self, own: &UnitSymbol, symbol: Symbol) -> Result<(), Error> {
        let data = self.module.symbol(symbol).clone();
        if data.is_local() && !data.is_defined() {
            return Err(self.error(symbol, "is local, and never defined"));
        }
        if let (Some(said), SymbolKind::Assembled { elf_type, .. }) =
            (own.elf_type, &mut self.module.symbols[symbol.index()].kind)
        {
            *elf_type = said;
        }
        for version in &own.versions {
            // `@@@` is the default version of a definition, and a plain version of a reference.
            let marks = if data.is_defined() { "@@" } else { "@" };
            let version = crate::to_text(version).replacen("@@@", marks, 1);
            let name = self.module.add_name(&crate::to_bytes(&version));
            if data.is_defined() {
                let kind = SymbolKind::Declared { function: false };
                let versioned = self.module.add_symbol(SymbolData { name, kind, ..data.clone() });
                self.bound.insert(versioned);
                self.alias(versioned, symbol, 0)?;
            } else {
                self.module.symbols[symbol.index()].name = name;
            }
        }
        Ok(())
    }

    fn error(&self, symbol: Symbol, fault: &str) -> Error {
        let prefix = if self.module.symbol(symbol).linkage == Linkage::Private { ".L" } else { "" };
        Error(format!("in assembly: `{prefix}{}` {fault}", self.module.display_name(symbol)))
    }
}
