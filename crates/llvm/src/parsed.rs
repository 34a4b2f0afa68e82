//! A module's top level as either reader finds it, before anything is checked across globals.

use std::borrow::Cow;
use std::ops::Range;

use bisel_ir::{TlsModel, Visibility};

use crate::attributes::{AttributeList, Convention};
use crate::constants::{ConstId, Constants};
use crate::gpu::Annotation;
use crate::metadata::{self, Metadata};
use crate::types::{TypeId, Types};

/// LLVM's linkages, as far as they differ for us.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    External,
    Internal,
    Private,
    Weak,
    ExternWeak,
    Common,
    Appending,
    AvailableExternally,
}

#[derive(Clone, Copy, Debug)]
pub enum Contents {
    Variable { constant: bool, initializer: Option<ConstId> },
    Function(FunctionHeader),
    Alias(ConstId),
    Ifunc(ConstId),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionHeader {
    pub convention: Convention,
    /// An index into the attribute lists.
    pub attributes: u32,
    pub personality: Option<ConstId>,
    /// An index into the reader's own list of bodies.
    pub body: Option<u32>,
    /// Bitcode has it in the body instead.
    pub subprogram: Option<u64>,
    /// Something that keeps the body from being compiled.
    pub refused: Option<&'static str>,
}

/// What all kinds of globals may say about themselves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Properties {
    pub link: Link,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub unnamed_addr: bool,
    pub tls: Option<TlsModel>,
    pub align: Option<u8>,
    pub section: Option<u32>,
    pub comdat: Option<u32>,
    /// The type of a variable's address, if it says in which space it is.
    pub pointer: Option<TypeId>,
    pub externally_initialized: bool,
}

impl Properties {
    pub fn address(&self) -> TypeId {
        self.pointer.unwrap_or(TypeId::PTR)
    }
}

#[derive(Clone, Debug)]
pub struct Global<'a> {
    pub name: Cow<'a, [u8]>,
    /// The type of the contents.
    pub ty: TypeId,
    pub contents: Contents,
    pub properties: Properties,
    pub span: Option<Range<usize>>,
}

impl Global<'_> {
    pub fn has_contents(&self) -> bool {
        match self.contents {
            Contents::Variable { initializer, .. } => initializer.is_some(),
            Contents::Function(header) => header.body.is_some(),
            Contents::Alias(_) | Contents::Ifunc(_) => true,
        }
    }

    pub fn is_emitted(&self) -> bool {
        self.has_contents() && self.properties.link != Link::AvailableExternally
    }
}

/// The reader checks every index in it, except those of constants.
#[derive(Debug, Default)]
pub struct Parsed<'a> {
    /// Settled.
    pub types: Types,
    pub constants: Constants,
    pub globals: Vec<Global<'a>>,
    /// The first is empty.
    pub attributes: Vec<AttributeList>,
    pub attribute_strings: Vec<String>,
    pub sections: Vec<Cow<'a, [u8]>>,
    /// Each with whether the linker keeps only one group of the name.
    pub comdats: Vec<(Cow<'a, [u8]>, bool)>,
    pub source_name: Option<Vec<u8>>,
    pub triple: Vec<u8>,
    pub asm: Vec<u8>,
    pub flags: Flags,
    pub metadata: Metadata,
    /// Only read for a GPU.
    pub annotations: Vec<Annotation>,
}

#[derive(Debug, Default)]
pub struct Flags {
    pub any: bool,
    pub pic: bool,
    pub pie: bool,
    pub abi: Option<String>,
    pub has_debug_info: bool,
    pub dwarf_version: Option<i64>,
    /// A flag that asks for what Bisel cannot do.
    pub refused: Option<String>,
}

impl Parsed<'_> {
    /// Whether anything needs the metadata decoded. The flags must have been read.
    pub fn needs_metadata(&self) -> bool {
        self.flags.has_debug_info || self.globals.iter().any(|it| metadata::is_needed_by(&it.name))
    }
}

impl Flags {
    pub fn set_number(&mut self, key: &[u8], value: i64) {
        match key {
            b"PIC Level" => self.pic = value != 0,
            b"PIE Level" => self.pie = value != 0,
            b"Debug Info Version" => self.has_debug_info = value == 3,
            b"Dwarf Version" => self.dwarf_version = Some(value),
            _ => self.set_string(key, b""),
        }
    }

    pub fn set_string(&mut self, key: &[u8], value: &[u8]) {
        if key == b"target-abi" && !value.is_empty() {
            self.abi = Some(String::from_utf8_lossy(value).into_owned());
        } else if key.starts_with(b"stack-protector-guard") {
            self.refused = Some(String::from_utf8_lossy(key).into_owned());
        }
    }
}
