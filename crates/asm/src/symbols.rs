//! The symbols and numbered labels of one piece of assembly.
//!
//! What a pass has not yet defined has the value that the pass before gave it. The values of a
//! pass are right if it ends with the definitions that it started with.

use bisel_emit::{Definition, Label, Mention, UnitSymbol, to_text};
use bisel_ir::{Linkage, Symbol};
use object::elf::STT_GNU_IFUNC;
use rustc_hash::FxHashMap;

use crate::{Res, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Anchor {
    Symbol(u32),
    Place(Place),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub section: u32,
    pub offset: u64,
}

#[derive(Default)]
pub(crate) struct Symbols {
    /// As this pass has described them.
    pub current: Vec<UnitSymbol>,
    previous: Vec<UnitSymbol>,
    /// By symbol: whether `.set` defined it, and so may define it again.
    is_variable: Vec<bool>,
    by_name: FxHashMap<Vec<u8>, u32>,
    by_mention: FxHashMap<Mention, u32>,
    numbered: FxHashMap<u64, Vec<Place>>,
    previous_numbered: FxHashMap<u64, Vec<Place>>,
    /// How far the statement at hand has moved in its section since the pass before. What comes
    /// after it has probably moved as far.
    pub drift: (u32, i64),
}

impl Symbols {
    /// Starts another pass, unless the one that has ended changed nothing.
    pub fn start_pass(&mut self, is_settled: bool) -> bool {
        if is_settled && self.current == self.previous && self.numbered == self.previous_numbered {
            return false;
        }
        let blank = |symbol: &UnitSymbol| UnitSymbol {
            name: symbol.name.clone(),
            definition: symbol.definition.filter(|_| symbol.name.is_empty()),
            ..UnitSymbol::default()
        };
        let blanks = self.current.iter().map(blank).collect();
        self.previous = std::mem::replace(&mut self.current, blanks);
        self.previous_numbered = std::mem::take(&mut self.numbered);
        true
    }

    fn add(&mut self, symbol: UnitSymbol) -> u32 {
        self.previous.push(symbol.clone());
        self.current.push(symbol);
        self.is_variable.push(false);
        self.current.len() as u32 - 1
    }

    pub fn named(&mut self, name: Vec<u8>) -> u32 {
        self.by_name.get(&name).copied().unwrap_or_else(|| {
            let index = self.add(UnitSymbol { name: name.clone(), ..UnitSymbol::default() });
            self.by_name.insert(name, index);
            index
        })
    }

    pub fn mentioned(&mut self, mention: Mention) -> u32 {
        self.by_mention.get(&mention).copied().unwrap_or_else(|| {
            let definition = Some(match mention {
                Mention::Symbol(number) => Definition::Symbol(Symbol(number)),
                Mention::Label(number) => Definition::Label(Label(number)),
            });
            let index = self.add(UnitSymbol { definition, ..UnitSymbol::default() });
            self.by_mention.insert(mention, index);
            index
        })
    }

    pub fn is_defined(&self, index: u32) -> bool {
        self.current[index as usize].definition.is_some()
    }

    pub fn define(&mut self, index: u32, definition: Definition, is_variable: bool) -> Res<()> {
        let was_variable = std::mem::replace(&mut self.is_variable[index as usize], is_variable);
        let symbol = &mut self.current[index as usize];
        if symbol.definition.is_some() && !(was_variable && is_variable) {
            return Err(format!("`{}` is already defined", to_text(&symbol.name)));
        }
        symbol.definition = Some(definition);
        Ok(())
    }

    pub fn define_numbered(&mut self, number: u64, place: Place) {
        self.numbered.entry(number).or_default().push(place);
    }

    pub fn numbered(&self, number: u64, is_forward: bool) -> Option<Anchor> {
        let passed = self.numbered.get(&number).map_or(&[][..], Vec::as_slice);
        Some(Anchor::Place(match is_forward {
            true => self.drifted(*self.previous_numbered.get(&number)?.get(passed.len())?),
            false => *passed.last()?,
        }))
    }

    fn drifted(&self, place: Place) -> Place {
        let drift = if place.section == self.drift.0 { self.drift.1 } else { 0 };
        Place { offset: place.offset.wrapping_add_signed(drift), ..place }
    }

    fn definition(&self, index: u32) -> Option<Definition> {
        let earlier = || match self.previous[index as usize].definition? {
            Definition::At { section, offset } => {
                let offset = self.drifted(Place { section, offset }).offset;
                Some(Definition::At { section, offset })
            }
            other => Some(other),
        };
        self.current[index as usize].definition.or_else(earlier)
    }

    pub fn value_of(&self, index: u32) -> Value {
        let is_local = self.previous[index as usize].linkage.is_none();
        match self.definition(index) {
            Some(Definition::Constant(number)) => Value::number(number),
            Some(Definition::Alias { symbol, offset }) if is_local => {
                Value::at(Anchor::Symbol(symbol)).offset(offset)
            }
            // The name may mean another place by the end.
            Some(Definition::At { section, offset })
                if is_local && self.is_variable[index as usize] =>
            {
                Value::at(Anchor::Place(Place { section, offset }))
            }
            _ => Value::at(Anchor::Symbol(index)),
        }
    }

    pub fn locate(&self, anchor: Anchor) -> Option<Place> {
        match anchor {
            Anchor::Place(place) => Some(place),
            Anchor::Symbol(index) => match self.definition(index)? {
                Definition::At { section, offset } => Some(Place { section, offset }),
                _ => None,
            },
        }
    }

    pub fn distance(&self, from: Anchor, to: Anchor) -> Option<i64> {
        if from == to {
            return Some(0);
        }
        let (from, to) = (self.locate(from)?, self.locate(to)?);
        (from.section == to.section).then_some(to.offset.wrapping_sub(from.offset) as i64)
    }

    /// Whether the linker may make the name mean something other than its place here.
    pub fn is_replaceable(&self, anchor: Anchor) -> bool {
        let Anchor::Symbol(index) = anchor else { return false };
        let symbol = &self.previous[index as usize];
        matches!(symbol.linkage, Some(Linkage::External | Linkage::Weak))
            || symbol.elf_type == Some(STT_GNU_IFUNC)
    }
}
