//! Lays objects out as one image, and patches it once it has addresses. Nothing here is unsafe, and
//! no object is trusted.
//!
//! A [`Plan`] knows each thing's offset in its pool. `sections` places the contents, `symbols`
//! settles the names, `relocations` adds the words and stubs that references need, and `fill` writes
//! it all. The first values of thread-local variables are among the constants.

mod fill;
mod relocations;
mod sections;
mod symbols;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionTable, SymbolTable};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::arch::{self, Arch, Rule, Subject};
use crate::memory::{Extent, POOLS};
use crate::thread_local::Index;

/// Keeps sums of sizes from overflowing.
const MAX_POOL_SIZE: usize = 1 << 44;

/// What a name stands for, once it has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Address(usize),
    ThreadLocal(Index),
}

/// Where names are looked for that the objects do not define.
pub trait Surroundings {
    /// These also override the objects' weak definitions.
    fn loaded(&mut self, name: &[u8]) -> Option<Definition>;
    fn process(&mut self, name: &[u8], is_thread_local: bool) -> Option<Definition>;
}

/// The first three are the pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Code,
    Constants,
    Variables,
    /// The first values of the thread-local block.
    Template,
    Absolute,
    /// The address of that block's [`Source`](crate::thread_local::Source).
    Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub area: Area,
    pub offset: usize,
}

impl Place {
    fn absolute(offset: usize) -> Place {
        Place { area: Area::Absolute, offset }
    }

    fn plus(self, distance: usize) -> Place {
        Place { offset: self.offset.wrapping_add(distance), ..self }
    }
}

/// The address of each [`Area`].
#[derive(Clone, Copy, Debug)]
pub struct Bases([usize; 6]);

impl Bases {
    pub fn address(&self, place: Place) -> usize {
        self.0[place.area as usize].wrapping_add(place.offset)
    }
}

/// What a symbol stands for, before the image has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    At(Place),
    ThreadLocal { source: Place, offset: usize },
}

pub struct Object<'a> {
    pub bytes: &'a [u8],
    pub header: &'a FileHeader64<Le>,
    pub sections: SectionTable<'a, FileHeader64<Le>>,
    pub symbols: SymbolTable<'a, FileHeader64<Le>>,
    /// By section.
    pub places: Vec<Option<Place>>,
}

struct Patch<'a> {
    at: Place,
    /// The bytes from there to the end of its section.
    room: usize,
    rule: Rule,
    to: Place,
    /// Of the symbol, for messages.
    name: &'a [u8],
}

/// A section that lists functions to call.
pub struct Calls {
    pub start: Place,
    pub count: usize,
    pub is_destructors: bool,
    priority: u32,
}

pub struct Plan<'a> {
    pub objects: Vec<Object<'a>>,
    pub extents: [Extent; POOLS],
    pub template: Extent,
    /// Each ends with a zero.
    pub unwind_tables: Vec<Place>,
    /// In the order of their priorities.
    pub calls: Vec<Calls>,
    /// Each word that a resolver is to fill in, and the resolver.
    pub indirect_functions: Vec<(Place, Place)>,
    /// Whether the code may leave functions to be called at exit.
    pub uses_exit: bool,
    arch: &'static Arch,
    template_start: usize,
    contents: Vec<(Place, &'a [u8])>,
    patches: Vec<Patch<'a>>,
    globals: FxHashMap<&'a [u8], symbols::Global>,
    /// The words and stubs that have been made.
    helpers: FxHashMap<(Subject, Target), Place>,
}

fn damaged(cause: impl Display) -> Error {
    Error(format!("the object is damaged: {cause}"))
}

impl<'a> Object<'a> {
    fn parse(bytes: &'a [u8], arch: &Arch) -> Result<Object<'a>, Error> {
        let header = FileHeader64::<Le>::parse(bytes).ok().filter(|it| it.is_little_endian());
        let header =
            header.ok_or_else(|| Error("this is no 64-bit little-endian ELF file".into()))?;
        if header.e_type(Le) != elf::ET_REL {
            return Err(Error("this is an executable or a shared library, not an object".into()));
        } else if header.e_machine(Le) != arch.elf_machine {
            let known = arch::ALL.iter().find(|it| it.elf_machine == header.e_machine(Le));
            let name = known.map_or("another processor", |it| it.name);
            return Err(Error(format!("the code is for {name}, and this is {}", arch.name)));
        }
        let sections = header.sections(Le, bytes).map_err(damaged)?;
        let symbols = sections.symbols(Le, bytes, elf::SHT_SYMTAB).map_err(damaged)?;
        Ok(Object { bytes, header, sections, symbols, places: Vec::new() })
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        files: &[&'a [u8]],
        arch: &'static Arch,
        surroundings: &mut dyn Surroundings,
    ) -> Result<Plan<'a>, Error> {
        let mut plan = Plan {
            objects: Vec::new(),
            extents: Default::default(),
            template: Extent::default(),
            unwind_tables: Vec::new(),
            calls: Vec::new(),
            indirect_functions: Vec::new(),
            uses_exit: false,
            arch,
            template_start: 0,
            contents: Vec::new(),
            patches: Vec::new(),
            globals: FxHashMap::default(),
            helpers: FxHashMap::default(),
        };
        let mut objects = Vec::with_capacity(files.len());
        for file in files {
            let mut object = Object::parse(file, arch)?;
            plan.place_sections(&mut object)?;
            plan.define_globals(&object, surroundings)?;
            objects.push(object);
        }
        plan.plan_relocations(&objects, surroundings)?;
        plan.objects = objects;
        plan.calls.sort_by_key(|calls| calls.priority);
        let Extent { size, align } = plan.template;
        plan.template_start = plan.reserve(Area::Constants, size as u64, align as u64)?.offset;
        if plan.uses_exit {
            // The start of the code identifies the image.
            plan.reserve(Area::Code, 1, 1)?;
        }
        Ok(plan)
    }

    fn reserve(&mut self, area: Area, size: u64, align: u64) -> Result<Place, Error> {
        let extent = self.extents.get_mut(area as usize).unwrap_or(&mut self.template);
        let (size, align) = (size as usize, align.max(1) as usize);
        if !align.is_power_of_two() || size.max(align).max(extent.size) > MAX_POOL_SIZE {
            return Err(damaged("a size or an alignment is impossible"));
        }
        let offset = extent.size.next_multiple_of(align);
        *extent = Extent { size: offset + size, align: extent.align.max(align) };
        Ok(Place { area, offset })
    }

    pub fn bases(&self, [code, constants, variables]: [usize; POOLS], source: usize) -> Bases {
        Bases([code, constants, variables, constants + self.template_start, 0, source])
    }

    /// The pool that holds these bytes, and where.
    pub fn range(&self, start: Place, size: usize) -> (usize, Range<usize>) {
        let (pool, offset) = match start.area {
            Area::Template => (Area::Constants, self.template_start + start.offset),
            area => (area, start.offset),
        };
        (pool as usize, offset..offset + size)
    }
}
