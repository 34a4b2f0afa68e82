//! A module's symbols and data: everything but the bodies of its functions.
//!
//! A reader fills the module and then freezes it, so that workers can share it. Names are bytes,
//! not text: they are the user's data and need not be UTF-8.

use std::borrow::Cow;
use std::ops::Range;

use crate::{AbiParam, Symbol, Type, debug};

/// A string in the module's pool; see [`Module::name`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Name {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// A local symbol of the object.
    Internal,
    /// Local, and left out of the symbol table.
    Private,
    /// Another definition may win; if it is only declared, it may be missing and then is null.
    Weak,
    /// A tentative definition of zeros.
    Common,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackProtector {
    #[default]
    None,
    Basic,
    Strong,
    Required,
}

/// Which functions must keep a frame pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    #[default]
    None,
    NonLeaf,
    All,
}

/// The processor that a function asks for, as in `target-cpu`, `target-features` and `tune-cpu`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cpu {
    pub name: Option<String>,
    pub features: Option<String>,
    pub tuned_for: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionInfo {
    /// An index into [`Module::cpus`].
    pub cpu: u32,
    pub personality: Option<Symbol>,
    pub stack_protector: StackProtector,
    /// Whether a large frame must touch each page as it grows.
    pub probe_stack: bool,
    /// It has no prologue or epilogue, only inline assembly.
    pub naked: bool,
    pub frame_pointer: FramePointer,
    /// From `optsize` or `minsize`.
    pub optimize_size: bool,
    /// It is rarely called.
    pub cold: bool,
}

/// A place in a variable that holds `symbol + addend`, less the address `minus` if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataReloc {
    pub offset: u64,
    /// In bytes.
    pub size: u8,
    pub symbol: Symbol,
    pub addend: i64,
    pub minus: Option<Symbol>,
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    pub size: u64,
    /// The first bytes, in [`Module::data`]; the rest are zero. They cover every relocation, and
    /// are zero there. Empty if the whole variable is zero.
    pub bytes: Range<usize>,
    /// In [`Module::data_relocs`], ordered by offset.
    pub relocs: Range<usize>,
    pub read_only: bool,
    /// The element size, if this is an array of integers whose only zero is its last.
    pub string_unit: Option<u8>,
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    /// Defined elsewhere.
    Declared {
        function: bool,
    },
    Function(FunctionInfo),
    Data(Data),
    /// Another name for `target + offset`. The target is a function or data defined here.
    Alias {
        target: Symbol,
        offset: i64,
        size: u64,
    },
    /// A function that `resolver` picks when the program is loaded.
    Ifunc {
        resolver: Symbol,
    },
    /// A block whose address is in data. The function's body says which, in its `labels`.
    Label {
        function: Symbol,
    },
    /// Defined by assembly, as a place or else as this number. Only the writers meet one.
    Assembled {
        elf_type: u8,
        constant: Option<i64>,
    },
}

#[derive(Clone, Debug)]
pub struct SymbolData {
    /// As the object file spells it. Only a local symbol's may be empty.
    pub name: Name,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Promised to resolve within the executable or library that this module is linked into.
    pub dso_local: bool,
    /// The address does not matter, so equal constants may be merged.
    pub unnamed_addr: bool,
    /// The linker must keep it, even if nothing refers to it.
    pub retain: bool,
    /// Call it through its GOT entry, not through the PLT.
    pub no_plt: bool,
    pub align_log2: u8,
    pub tls: Option<TlsModel>,
    pub section: Option<Name>,
    /// An index into [`Module::comdats`].
    pub comdat: Option<u32>,
}

impl SymbolData {
    pub fn new(name: Name, kind: SymbolKind) -> SymbolData {
        SymbolData {
            name,
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            unnamed_addr: false,
            retain: false,
            no_plt: false,
            align_log2: 0,
            tls: None,
            section: None,
            comdat: None,
        }
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.kind, SymbolKind::Declared { .. })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Name,
    /// Whether the linker keeps only one group of this name.
    pub deduplicate: bool,
}

/// A function to run before or after `main`.
#[derive(Clone, Debug)]
pub struct Constructor {
    pub function: Symbol,
    /// 65535 is the default.
    pub priority: u32,
    /// The entry is dropped along with this symbol's comdat.
    pub associated: Option<Symbol>,
}

/// What WebAssembly's linker is told about a function, besides what its symbol says.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub function: Symbol,
    /// Only for a declaration that has one.
    pub prototype: Option<Prototype>,
    /// The host's names for it.
    pub import_module: Option<Name>,
    pub import_name: Option<Name>,
    pub export_name: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Prototype {
    pub params: Vec<AbiParam>,
    pub results: Vec<AbiParam>,
    pub is_variadic: bool,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub source_name: Option<Name>,
    pub triple: Option<String>,
    /// The `target-abi` module flag.
    pub abi: Option<String>,
    /// The integer type of addresses.
    pub pointer: Type,
    /// Whether the module says that it is position-independent, and whether for an executable.
    pub pic: bool,
    pub pie: bool,
    /// Whether the module has flags at all, as front ends' modules do: only then does the lack of
    /// `pic` say something.
    pub has_flags: bool,
    pub symbols: Vec<SymbolData>,
    /// The module has debug information if it has a unit.
    pub unit: Option<debug::Unit>,
    pub nodes: debug::Nodes,
    pub comdats: Vec<Comdat>,
    pub cpus: Vec<Cpu>,
    pub data: Vec<u8>,
    pub data_relocs: Vec<DataReloc>,
    pub constructors: Vec<Constructor>,
    pub destructors: Vec<Constructor>,
    /// Only kept where pointers have 32 bits.
    pub interfaces: Vec<Interface>,
    pub gpu: crate::gpu::Gpu,
    /// Module-level assembly.
    pub asm: Vec<u8>,
    names: Vec<u8>,
}

impl Module {
    pub fn new(pointer: Type) -> Module {
        Module {
            source_name: None,
            triple: None,
            abi: None,
            pointer,
            pic: false,
            pie: false,
            has_flags: false,
            symbols: Vec::new(),
            unit: None,
            nodes: debug::Nodes::default(),
            comdats: Vec::new(),
            cpus: vec![Cpu::default()],
            data: Vec::new(),
            data_relocs: Vec::new(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            interfaces: Vec::new(),
            gpu: crate::gpu::Gpu::default(),
            asm: Vec::new(),
            names: Vec::new(),
        }
    }

    pub fn add_name(&mut self, name: &[u8]) -> Name {
        let start = self.names.len() as u32;
        self.names.extend_from_slice(name);
        Name { start, len: name.len() as u32 }
    }

    #[inline]
    pub fn name(&self, name: Name) -> &[u8] {
        &self.names[name.start as usize..][..name.len as usize]
    }

    pub fn add_symbol(&mut self, data: SymbolData) -> Symbol {
        self.symbols.push(data);
        Symbol(self.symbols.len() as u32 - 1)
    }

    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> &SymbolData {
        &self.symbols[symbol.index()]
    }

    /// The symbol must be that of a function with a body.
    pub fn function_info(&self, symbol: Symbol) -> &FunctionInfo {
        match &self.symbol(symbol).kind {
            SymbolKind::Function(info) => info,
            _ => unreachable!("a body belongs to a function"),
        }
    }

    /// The symbol's name for messages.
    pub fn display_name(&self, symbol: Symbol) -> Cow<'_, str> {
        match self.name(self.symbol(symbol).name) {
            [] => format!("<unnamed {}>", symbol.0).into(),
            name => String::from_utf8_lossy(name),
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = (Symbol, &SymbolData)> {
        self.symbols.iter().enumerate().map(|(index, data)| (Symbol(index as u32), data))
    }
}
