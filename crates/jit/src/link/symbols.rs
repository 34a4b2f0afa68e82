//! Settles what each name stands for: the objects' own definition, one that is loaded already, or
//! the process's. Among the objects, a strong definition beats a weak one, and the first weak one wins.

use object::elf::{self, Sym64};
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as Le, SymbolIndex};

use super::{Area, Definition, Object, Place, Plan, Surroundings, Target, damaged};
use crate::{Error, exit, thread_local};

pub struct Global {
    target: Target,
    is_weak: bool,
    /// For a common symbol, of which the largest wins.
    common_size: Option<u64>,
}

impl From<Definition> for Target {
    fn from(definition: Definition) -> Target {
        match definition {
            Definition::Address(address) => Target::At(Place::absolute(address)),
            Definition::ThreadLocal(thread_local::Index { source, offset }) => {
                Target::ThreadLocal { source: Place::absolute(source), offset }
            }
        }
    }
}

impl<'a> Plan<'a> {
    pub fn exports(&self) -> impl Iterator<Item = (&'a [u8], Target)> {
        self.globals.iter().map(|(&name, global)| (name, global.target))
    }

    pub(super) fn define_globals(
        &mut self,
        object: &Object<'a>,
        surroundings: &mut dyn Surroundings,
    ) -> Result<(), Error> {
        let is_global = |(_, it): &(_, &Sym64<Le>)| !it.is_local() && !it.is_undefined(Le);
        for (index, symbol) in object.symbols.enumerate().filter(is_global) {
            let name = object.symbols.symbol_name(Le, symbol).map_err(damaged)?;
            let section = object.symbols.symbol_section(Le, symbol, index).map_err(damaged)?;
            let section = section.and_then(|index| object.sections.section(index).ok());
            let is_grouped = section.is_some_and(|it| it.sh_flags(Le) as u32 & elf::SHF_GROUP != 0);
            let common_size = symbol.is_common(Le).then(|| symbol.st_size(Le));
            let is_weak =
                symbol.st_bind() != elf::STB_GLOBAL || is_grouped || common_size.is_some();
            match self.globals.get(name) {
                Some(old) if !old.is_weak && !is_weak => {
                    return Err(Error(format!("`{}` is defined twice", name.escape_ascii())));
                }
                Some(old)
                    if is_weak && old.common_size.is_none_or(|it| Some(it) >= common_size) =>
                {
                    continue;
                }
                _ => {}
            }
            // Code may assume that whatever is not visible outside its module is near.
            let may_be_far = is_weak && symbol.st_visibility() == elf::STV_DEFAULT;
            let target = match may_be_far.then(|| surroundings.loaded(name)).flatten() {
                Some(loaded) => loaded.into(),
                None => match self.own_definition(object, index, symbol)? {
                    Some(target) => target,
                    None => continue,
                },
            };
            self.globals.insert(name, Global { target, is_weak, common_size });
        }
        Ok(())
    }

    /// `None` if its section is not loaded.
    fn own_definition(
        &mut self,
        object: &Object<'a>,
        index: SymbolIndex,
        symbol: &Sym64<Le>,
    ) -> Result<Option<Target>, Error> {
        let value = symbol.st_value(Le);
        let place = match object.symbols.symbol_section(Le, symbol, index).map_err(damaged)? {
            Some(section) => match object.places.get(section.0) {
                Some(Some(start)) => start.plus(value as usize),
                _ => return Ok(None),
            },
            None if symbol.is_common(Le) => {
                let is_thread_local = symbol.st_type() == elf::STT_TLS;
                let area = if is_thread_local { Area::Template } else { Area::Variables };
                self.reserve(area, symbol.st_size(Le).max(1), value)?
            }
            None => Place::absolute(value as usize),
        };
        Ok(Some(if place.area == Area::Template {
            let source = Place { area: Area::Source, offset: 0 };
            Target::ThreadLocal { source, offset: place.offset }
        } else if symbol.st_type() == elf::STT_GNU_IFUNC {
            let word = self.words(&[Place::absolute(0)])?;
            self.indirect_functions.push((word, place));
            Target::At(self.stub(word)?)
        } else {
            Target::At(place)
        }))
    }

    /// Gives the symbol's name, and its target unless it is missing.
    pub(super) fn resolve(
        &mut self,
        object: &Object<'a>,
        index: SymbolIndex,
        is_thread_local: bool,
        surroundings: &mut dyn Surroundings,
    ) -> Result<(&'a [u8], Option<Target>), Error> {
        let null = Target::At(Place::absolute(0));
        if index.0 == 0 {
            return Ok((b"", Some(null)));
        }
        let symbol = object.symbols.symbol(index).map_err(damaged)?;
        let name = object.symbols.symbol_name(Le, symbol).map_err(damaged)?;
        let target = if symbol.is_local() {
            self.own_definition(object, index, symbol)?
        } else if let Some(global) = self.globals.get(name) {
            Some(global.target)
        } else if let Some(provided) = self.provided(name) {
            Some(Target::At(provided))
        } else {
            let found = surroundings.loaded(name);
            let found = found.or_else(|| surroundings.process(name, is_thread_local));
            found.map(Target::from).or(symbol.is_weak().then_some(null))
        };
        self.uses_exit |= exit::REGISTRARS.contains(&name);
        Ok((name, target))
    }

    /// What a linker and a loader would supply.
    fn provided(&mut self, name: &[u8]) -> Option<Place> {
        match name {
            b"__dso_handle" => Some(Place { area: Area::Code, offset: 0 }),
            b"__tls_get_addr" => Some(Place::absolute(thread_local::address as *const () as usize)),
            _ => None,
        }
    }
}
