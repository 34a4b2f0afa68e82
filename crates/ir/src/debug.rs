//! Debug information: what the source program declares, and where instructions and values come from.
//!
//! Declarations are a graph of [`Node`]s in DWARF's vocabulary. A module has its own, and a body
//! may add more. The graph is never trusted: a reference to the wrong kind of node reads as nothing,
//! and whoever follows references must expect cycles. None of this changes what the code computes.

mod nodes;

use std::ops::Range;

pub use nodes::{Id, Node, Nodes, Rebase};

use crate::{Symbol, Value};

/// A place in the source. The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// 0 for code that belongs to no line.
    pub line: u32,
    pub column: u32,
    pub scope: Id,
    /// The location of the call, if the scope has been inlined.
    pub inlined_at: Id,
}

/// A type, scope, variable or file. What a kind of entry has no use for is zero.
///
/// | tag | `code` | `children` | `value` | `link` |
/// | --- | --- | --- | --- | --- |
/// | base type | encoding | | | |
/// | structure, union, enumeration | | members | discriminant | holder of the virtual table |
/// | array | | subranges | | |
/// | subrange | | upper bound | count | lower bound |
/// | subroutine type | convention | result, then parameters | | |
/// | member | | | constant, or a variant's discriminant | |
/// | pointer to member | | | class | |
/// | subprogram | line of the body | variables to keep | | declaration |
/// | variable | argument, from 1 | | | declaration |
/// | import | | | | what is imported |
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// One of DWARF's; a file has `DW_TAG_file_type`, and its directory for a scope.
    pub tag: u16,
    pub code: u32,
    pub flags: Flags,
    pub name: Id,
    pub linkage_name: Id,
    pub scope: Id,
    pub file: Id,
    pub line: u32,
    pub ty: Id,
    /// These three are in bits; but a virtual function's `offset` is its index.
    pub size: u64,
    pub offset: u64,
    pub align: u32,
    pub children: Id,
    pub templates: Id,
    pub value: Id,
    pub link: Id,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub u64);

impl Flags {
    /// Both together are public.
    pub const PRIVATE: Flags = Flags(1);
    pub const PROTECTED: Flags = Flags(1 << 1);
    pub const DECLARATION: Flags = Flags(1 << 2);
    pub const VIRTUAL_BASE: Flags = Flags(1 << 5);
    pub const ARTIFICIAL: Flags = Flags(1 << 6);
    pub const EXPLICIT: Flags = Flags(1 << 7);
    pub const PROTOTYPED: Flags = Flags(1 << 8);
    pub const OBJECT_POINTER: Flags = Flags(1 << 10);
    pub const VECTOR: Flags = Flags(1 << 11);
    pub const STATIC_MEMBER: Flags = Flags(1 << 12);
    pub const LVALUE_REFERENCE: Flags = Flags(1 << 13);
    pub const RVALUE_REFERENCE: Flags = Flags(1 << 14);
    pub const EXPORT_SYMBOLS: Flags = Flags(1 << 15);
    pub const BIT_FIELD: Flags = Flags(1 << 19);
    pub const NO_RETURN: Flags = Flags(1 << 20);
    pub const PASS_BY_VALUE: Flags = Flags(1 << 22);
    pub const PASS_BY_REFERENCE: Flags = Flags(1 << 23);
    pub const ENUM_CLASS: Flags = Flags(1 << 24);
    pub const VIRTUAL: Flags = Flags(1 << 32);
    pub const PURE_VIRTUAL: Flags = Flags(1 << 33);
    pub const LOCAL: Flags = Flags(1 << 34);
    pub const DEFINITION: Flags = Flags(1 << 35);
    pub const MAIN: Flags = Flags(1 << 40);
    pub const DELETED: Flags = Flags(1 << 41);
    pub const UNSIGNED: Flags = Flags(1 << 48);
    /// A lexical block that only changes the file.
    pub const TRANSPARENT: Flags = Flags(1 << 49);

    pub fn has(self, flag: Flags) -> bool {
        self.0 & flag.0 != 0
    }
}

/// What a module says about itself as a whole.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub dwarf_version: u16,
    pub language: u16,
    pub file: Id,
    pub producer: Id,
    /// Types and imports to describe even if nothing refers to them.
    pub kept: Vec<Id>,
    pub globals: Vec<Global>,
}

#[derive(Clone, Copy, Debug)]
pub struct Global {
    pub variable: Id,
    /// Leads from the symbol's address to the variable; without a symbol, it may give its value.
    pub expression: Id,
    pub symbol: Option<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// From here on, the variable equals the value.
    Value,
    /// The value is the variable's address, for as long as the variable exists.
    Address,
    /// The value is a slot that holds that address.
    KeptAddress,
}

/// Ties a variable, or some of its bits, to a value.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The instruction before which it takes effect.
    pub at: Value,
    pub variable: Id,
    pub inlined_at: Id,
    /// Applied to the value. It has DWARF's operations, and those named below.
    pub expression: Id,
    pub bits: Range<u32>,
    pub relation: Relation,
    /// [`Value::NONE`] if it is lost.
    pub value: Value,
    /// That of the value as it was read, above which a register holds nothing of use.
    pub width: u32,
}

impl Binding {
    pub const WHOLE: Range<u32> = 0..u32::MAX;

    pub fn overlaps(&self, other: &Binding) -> bool {
        self.bits.start < other.bits.end && other.bits.start < self.bits.end
    }
}

/// Last in an expression, with an offset and a size: it gives only those bits of the variable.
pub const FRAGMENT: u64 = 0x1000;
/// With a number of bits and an encoding: truncates to that type, or extends from it.
pub const CONVERT: u64 = 0x1001;
/// With an index: pushes one of several values.
pub const ARGUMENT: u64 = 0x1005;

/// Splits an expression into its operations, each with its operands.
pub fn operations(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || {
        let operands = match *words.first()? {
            FRAGMENT | CONVERT | 0x1006 | 0x1007 | 0x92 => 2,
            0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x1002 | 0x1003 | ARGUMENT => 1,
            _ => 0,
        };
        words.split_off(..(1 + operands).min(words.len()))
    })
}

/// The bits of its variable that an expression gives.
pub fn fragment(words: &[u64]) -> Range<u32> {
    match operations(words).last() {
        Some(&[FRAGMENT, offset, size]) => {
            offset as u32..(offset as u32).saturating_add(size as u32)
        }
        _ => Binding::WHOLE,
    }
}

/// The side tables of one function.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// Without one, the function is not described, and the tables are empty.
    pub subprogram: Id,
    /// Their ids follow on from the module's. A rewritten function leaves them with the original.
    pub nodes: Nodes,
    /// By instruction; those beyond the end have none.
    pub locations: Vec<Location>,
    /// In the order of their instructions.
    pub bindings: Vec<Binding>,
}

impl Body {
    pub fn clear(&mut self) {
        self.subprogram = Id::NONE;
        self.nodes.reset(Id::NONE);
        self.locations.clear();
        self.bindings.clear();
    }

    #[inline]
    pub fn is_present(&self) -> bool {
        self.subprogram != Id::NONE
    }

    #[inline]
    pub fn location(&self, inst: Value) -> Option<Location> {
        self.locations.get(inst.index()).copied().filter(|location| location.scope != Id::NONE)
    }

    /// Gives a location to these instructions, which follow all that have one.
    #[inline]
    pub fn locate(&mut self, insts: Range<Value>, location: Location) {
        self.locations.resize(insts.start.index(), Location::default());
        self.locations.resize(insts.end.index(), location);
    }

    /// The indices of the bindings at these instructions.
    pub fn bindings_at(&self, insts: Range<u32>) -> Range<usize> {
        let before = |inst: u32| self.bindings.partition_point(|binding| binding.at.0 < inst);
        before(insts.start)..before(insts.end)
    }
}
