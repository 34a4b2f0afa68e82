//! Turns what a reader found at the top level into the module and the tables that bodies use.
//!
//! Symbols are numbered variables first, then functions, aliases and ifuncs, each in the order of
//! the file; comdats, processors and labels by first use. So the format leaves no trace.

mod data;
mod gpu;
mod interface;
mod special;

use bisel_ir::{
    Comdat, Cpu, FunctionInfo, Linkage, Module, Name, Symbol, SymbolData, SymbolKind, Visibility,
};
use rustc_hash::FxHashMap;

use crate::attributes::AttributeList;
use crate::constants::{ConstId, Constants};
use crate::error::{Error, Res, excerpt, fail, unsupported};
use crate::fold::{Budget, Folder, Place, Sum};
use crate::intrinsics::Intrinsic;
use crate::limits::{MAX_DATA_STEPS, MAX_FILE_BYTES, MAX_NESTING};
use crate::parsed::{Contents, Flags, FunctionHeader, Global, Link, Parsed};
use crate::types::{Kind, TypeId, Types};

/// What code that names a global gets.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Symbol(Symbol),
    ThreadLocal(Symbol),
    Intrinsic(Intrinsic, Name),
    /// A variable that is only for LLVM's own use.
    Dropped,
}

#[derive(Clone, Copy, Debug)]
pub struct GlobalInfo {
    pub target: Target,
    pub ty: TypeId,
    /// The empty list, unless this is a function.
    pub attributes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub global: u32,
    pub symbol: Symbol,
    pub header: FunctionHeader,
    pub body: usize,
}

/// A block whose address is in data.
#[derive(Clone, Copy, Debug)]
pub struct DataLabel {
    pub function: u32,
    pub block: u32,
    pub symbol: Symbol,
}

/// What bodies need to know of their module, besides the module itself. Frozen.
#[derive(Debug)]
pub struct Tables {
    pub types: Types,
    pub constants: Constants,
    pub attributes: Vec<AttributeList>,
    pub globals: Vec<GlobalInfo>,
    pub definitions: Vec<Definition>,
    /// Whether the metadata is decoded, in bodies too.
    pub has_metadata: bool,
    /// Sorted by function.
    labels: Vec<DataLabel>,
}

impl Tables {
    pub fn labels(&self, function: u32) -> &[DataLabel] {
        let rest = &self.labels[self.labels.partition_point(|it| it.function < function)..];
        &rest[..rest.partition_point(|it| it.function == function)]
    }
}

pub fn build(mut parsed: Parsed) -> Res<(Module, Tables)> {
    let mut module = Module::new(parsed.types[TypeId::PTR].ir);
    module.source_name = parsed.source_name.as_ref().map(|name| module.add_name(name));
    module.triple = (!parsed.triple.is_empty()).then(|| excerpt(&parsed.triple));
    module.asm = std::mem::take(&mut parsed.asm);
    if module.asm.last().is_some_and(|&last| last != b'\n') {
        module.asm.push(b'\n');
    }
    let has_metadata = parsed.needs_metadata();
    let Flags { any, pic, pie, abi, has_debug_info, dwarf_version, refused } =
        std::mem::take(&mut parsed.flags);
    if let Some(flag) = refused {
        return unsupported(format_args!("the module flag `{}`", excerpt(flag.as_bytes())));
    }
    (module.has_flags, module.pic, module.pie, module.abi) = (any, pic, pie, abi);

    let (budget, local) = (&Budget::new(MAX_DATA_STEPS), &Constants::default());
    let mut linker = Linker {
        parsed: &parsed,
        folder: Folder { types: &parsed.types, module: &parsed.constants, local, budget },
        module,
        globals: Vec::new(),
        definitions: Vec::new(),
        labels: FxHashMap::default(),
        sections: vec![None; parsed.sections.len()],
        comdats: vec![None; parsed.comdats.len()],
        cpus: FxHashMap::from_iter([([None; 3], 0)]),
        latest_cpu: ([0; 3], 0),
        file_bytes: 0,
    };
    linker.run()?;
    let Linker { mut module, globals, definitions, labels, .. } = linker;
    let label = |((function, block), symbol)| DataLabel { function, block, symbol };
    let mut labels: Vec<_> = labels.into_iter().map(label).collect();
    labels.sort_unstable_by_key(|label| (label.function, label.symbol));
    let Parsed { types, constants, attributes, metadata, .. } = parsed;
    let symbol_of = |index: u32| match globals.get(index as usize)?.target {
        Target::Symbol(symbol) | Target::ThreadLocal(symbol) => Some(symbol),
        _ => None,
    };
    let version = dwarf_version.unwrap_or(4).clamp(4, 5) as u16;
    module.unit = metadata.unit(version, symbol_of).filter(|_| has_debug_info);
    module.nodes = metadata.nodes;
    Ok((
        module,
        Tables { types, constants, attributes, globals, definitions, has_metadata, labels },
    ))
}

struct Linker<'a> {
    parsed: &'a Parsed<'a>,
    folder: Folder<'a>,
    module: Module,
    globals: Vec<GlobalInfo>,
    definitions: Vec<Definition>,
    labels: FxHashMap<(u32, u32), Symbol>,
    sections: Vec<Option<Name>>,
    comdats: Vec<Option<u32>>,
    cpus: FxHashMap<[Option<&'a String>; 3], u32>,
    /// Neighbours nearly always agree, and their feature strings are long.
    latest_cpu: ([u32; 3], u32),
    file_bytes: u64,
}

fn within(global: &Global, mut error: Box<Error>) -> Box<Error> {
    error.message += &format!(" (in `@{}`)", excerpt(&global.name));
    error.span = global.span.clone();
    error
}

impl Linker<'_> {
    fn run(&mut self) -> Res<()> {
        let globals = &self.parsed.globals;
        let mut order: Vec<_> = (0..globals.len()).collect();
        order.sort_by_key(|&index| match globals[index].contents {
            Contents::Variable { .. } => 0,
            Contents::Function(_) => 1,
            Contents::Alias(_) => 2,
            Contents::Ifunc(_) => 3,
        });
        let unset = GlobalInfo { target: Target::Dropped, ty: TypeId::VOID, attributes: 0 };
        self.globals.resize(globals.len(), unset);
        self.module.symbols.reserve(globals.len());
        for pass in [Linker::declare, Linker::define] {
            for &index in &order {
                pass(self, index).map_err(|error| within(&globals[index], error))?;
            }
        }
        if self.parsed.types.is_for_gpu { self.describe_gpu() } else { Ok(()) }
    }

    fn take_room(&mut self, bytes: u64) -> Res<()> {
        self.check_room(bytes)?;
        self.file_bytes += bytes;
        Ok(())
    }

    fn check_room(&self, bytes: u64) -> Res<()> {
        if self.file_bytes + bytes > MAX_FILE_BYTES {
            fail!("the module has more than {MAX_FILE_BYTES} bytes of data");
        }
        Ok(())
    }

    fn add_name(&mut self, name: &[u8]) -> Res<Name> {
        if name.contains(&0) {
            fail!("a name contains a zero byte");
        }
        self.take_room(name.len() as u64)?;
        Ok(self.module.add_name(name.strip_prefix(b"\x01").unwrap_or(name)))
    }

    fn declare(&mut self, index: usize) -> Res<()> {
        let global = &self.parsed.globals[index];
        let (mut attributes, mut intrinsic) = (0, None);
        if let Contents::Function(header) = global.contents {
            attributes = header.attributes;
            self.parsed.types.signature(global.ty)?;
            intrinsic = Intrinsic::resolve(&global.name, global.ty, &self.parsed.types);
            if intrinsic.is_some() && header.body.is_some() {
                fail!("an intrinsic cannot be defined");
            }
        }
        let target = if let Some(intrinsic) = intrinsic {
            Target::Intrinsic(intrinsic, self.add_name(&global.name)?)
        } else if self.is_special(global) {
            Target::Dropped
        } else {
            let mut data = self.symbol_data(global)?;
            data.no_plt = self.parsed.attributes[attributes as usize].function.no_plt;
            let target = if data.tls.is_some() { Target::ThreadLocal } else { Target::Symbol };
            target(self.module.add_symbol(data))
        };
        if let (Contents::Function(_), Target::Symbol(symbol)) = (global.contents, target) {
            self.note_interface(global, symbol, attributes)?;
        }
        self.globals[index] = GlobalInfo { target, ty: global.ty, attributes };
        Ok(())
    }

    /// The symbol as a declaration; [`define`](Linker::define) gives it its contents.
    fn symbol_data(&mut self, global: &Global) -> Res<SymbolData> {
        let properties = global.properties;
        let is_variable = matches!(global.contents, Contents::Variable { .. });
        let linkage = match (properties.link, global.has_contents()) {
            (Link::External | Link::AvailableExternally, _) => Linkage::External,
            (Link::ExternWeak, false) | (Link::Weak, true) => Linkage::Weak,
            (Link::Internal, true) => Linkage::Internal,
            (Link::Private, true) => Linkage::Private,
            (Link::Common, true) if is_variable => Linkage::Common,
            (Link::Appending, _) => return unsupported("`appending` linkage"),
            (_, true) => fail!("this definition cannot have its linkage"),
            (_, false) => fail!("a declaration must be `external` or `extern_weak`"),
        };
        let function = matches!(self.parsed.types[global.ty].kind, Kind::Function { .. });
        if function && (is_variable || properties.tls.is_some()) {
            fail!("a variable cannot have a function type");
        }
        if !is_variable && properties.address() != TypeId::PTR {
            return unsupported("an address space on anything but a variable");
        }
        let mut data = SymbolData::new(Name::default(), SymbolKind::Declared { function });
        data.linkage = linkage;
        data.name = match &*global.name {
            b"" | b"\x01" if !data.is_local() => {
                self.add_name(format!("__unnamed_{}", self.module.symbols.len()).as_bytes())?
            }
            name => self.add_name(name)?,
        };
        let unexported =
            properties.visibility != Visibility::Default && properties.link != Link::ExternWeak;
        data.dso_local = properties.dso_local || data.is_local() || unexported;
        if !data.is_local() {
            data.visibility = properties.visibility;
        }
        data.unnamed_addr = properties.unnamed_addr;
        data.tls = properties.tls;
        data.align_log2 = properties.align.unwrap_or(0);
        if global.is_emitted() {
            data.section = properties.section.map(|it| self.section(it as usize)).transpose()?;
            data.comdat = properties.comdat.map(|it| self.comdat(it as usize)).transpose()?;
        }
        Ok(data)
    }

    fn section(&mut self, index: usize) -> Res<Name> {
        let name = match self.sections[index] {
            Some(name) => name,
            None => self.add_name(&self.parsed.sections[index])?,
        };
        Ok(*self.sections[index].insert(name))
    }

    fn comdat(&mut self, index: usize) -> Res<u32> {
        if let Some(known) = self.comdats[index] {
            return Ok(known);
        }
        let (name, deduplicate) = &self.parsed.comdats[index];
        let name = self.add_name(name)?;
        self.module.comdats.push(Comdat { name, deduplicate: *deduplicate });
        Ok(*self.comdats[index].insert(self.module.comdats.len() as u32 - 1))
    }

    fn define(&mut self, index: usize) -> Res<()> {
        let global = &self.parsed.globals[index];
        let symbol = match self.globals[index].target {
            Target::Dropped => return self.read_special(global),
            Target::Symbol(symbol) | Target::ThreadLocal(symbol) if global.is_emitted() => symbol,
            _ => return Ok(()),
        };
        self.module.symbols[symbol.index()].kind = match global.contents {
            Contents::Variable { constant, initializer: Some(initializer) } => {
                // The host may write a GPU's constants before a launch.
                let is_open =
                    global.properties.externally_initialized && self.parsed.types.is_for_gpu;
                SymbolKind::Data(self.variable(
                    global,
                    symbol,
                    constant && !is_open,
                    initializer,
                )?)
            }
            Contents::Function(header @ FunctionHeader { body: Some(body), .. }) => {
                let (global, body) = (index as u32, body as usize);
                self.definitions.push(Definition { global, symbol, header, body });
                self.take_room(1 << self.module.symbol(symbol).align_log2)?;
                SymbolKind::Function(self.function(header)?)
            }
            Contents::Alias(aliasee) => self.alias(global, aliasee)?,
            Contents::Ifunc(resolver) => self.ifunc(resolver)?,
            _ => return Ok(()),
        };
        Ok(())
    }

    fn function(&mut self, header: FunctionHeader) -> Res<FunctionInfo> {
        let attributes = self.parsed.attributes[header.attributes as usize].function;
        attributes.check_supported()?;
        header.refused.map_or(Ok(()), unsupported)?;
        if attributes.stack_align.is_some() {
            return unsupported("the function attribute `alignstack`");
        }
        Ok(FunctionInfo {
            cpu: self.cpu([attributes.cpu, attributes.features, attributes.tuned_for]),
            personality: header.personality.map_or(Ok(None), |id| self.optional_symbol(id))?,
            stack_protector: attributes.protector,
            probe_stack: attributes.probe_stack,
            naked: attributes.naked,
            frame_pointer: attributes.frame_pointer,
            optimize_size: attributes.optimize_size,
            cold: attributes.cold,
        })
    }

    fn cpu(&mut self, strings: [u32; 3]) -> u32 {
        if self.latest_cpu.0 != strings {
            let pool = &self.parsed.attribute_strings;
            let key = strings.map(|index| pool.get((index as usize).wrapping_sub(1)));
            let cpus = &mut self.module.cpus;
            let index = self.cpus.entry(key).or_insert_with(|| {
                let [name, features, tuned_for] = key.map(Option::<&String>::cloned);
                cpus.push(Cpu { name, features, tuned_for });
                cpus.len() as u32 - 1
            });
            self.latest_cpu = (strings, *index);
        }
        self.latest_cpu.1
    }

    fn symbol(&self, global: u32) -> Res<Symbol> {
        match self.globals[global as usize].target {
            Target::Symbol(symbol) | Target::ThreadLocal(symbol) => Ok(symbol),
            _ => fail!("`@{}` has no address", excerpt(&self.parsed.globals[global as usize].name)),
        }
    }

    /// The symbol that a constant is the address of; `None` for null.
    fn optional_symbol(&self, id: ConstId) -> Res<Option<Symbol>> {
        self.folder.global_or_null(id)?.map(|global| self.symbol(global)).transpose()
    }

    /// Follows aliases to the definition that a constant points into.
    fn final_object(&self, mut id: ConstId) -> Res<(u32, i64)> {
        let mut offset = 0i64;
        for _ in 0..MAX_NESTING {
            let Some(Sum { plus: Some(Place::Global(index)), minus: None, number }) =
                self.folder.sum(id, 0)?
            else {
                return unsupported("an alias or ifunc of something other than a global");
            };
            offset = offset.wrapping_add(number);
            let global = &self.parsed.globals[index as usize];
            match global.contents {
                Contents::Alias(next) => id = next,
                _ if global.is_emitted() && global.properties.link != Link::Common => {
                    return Ok((index, offset));
                }
                _ => fail!("`@{}` must be defined in this module", excerpt(&global.name)),
            }
        }
        fail!("aliases form a cycle, or a chain longer than {MAX_NESTING}")
    }

    fn alias(&self, alias: &Global, aliasee: ConstId) -> Res<SymbolKind> {
        let (index, offset) = self.final_object(aliasee)?;
        let object = &self.parsed.globals[index as usize];
        if object.properties.tls.is_some() != alias.properties.tls.is_some() {
            fail!("an alias must be thread-local exactly if its target is");
        }
        match object.contents {
            Contents::Ifunc(resolver) if offset == 0 => self.ifunc(resolver),
            Contents::Ifunc(_) => unsupported("an alias into an ifunc"),
            _ => {
                let size = self.parsed.types.size(alias.ty).unwrap_or(0);
                Ok(SymbolKind::Alias { target: self.symbol(index)?, offset, size })
            }
        }
    }

    fn ifunc(&self, resolver: ConstId) -> Res<SymbolKind> {
        let (index, offset) = self.final_object(resolver)?;
        match self.parsed.globals[index as usize].contents {
            Contents::Function(_) if offset == 0 => {
                Ok(SymbolKind::Ifunc { resolver: self.symbol(index)? })
            }
            _ => fail!("the resolver of an ifunc must be a function"),
        }
    }
}
