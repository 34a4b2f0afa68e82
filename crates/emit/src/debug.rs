//! What a tier records for a debugger, and the sections in which that reaches the writers.

use bisel_ir::Symbol;
use bisel_ir::debug::Location;

use crate::{Label, Reg};

/// A place in a function's code. A listing names it by its label, an object by its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// `None` is the start of the function.
    pub label: Option<Label>,
    /// One byte further on, so that a range ending here covers the label and nothing more.
    pub is_just_after: bool,
    /// Only known once the code is finished.
    pub offset: u32,
}

impl Point {
    pub const START: Point = Point { label: None, is_just_after: false, offset: 0 };

    pub fn at(label: Label) -> Point {
        Point { label: Some(label), ..Point::START }
    }
}

/// What offsets in the frame count from.
#[derive(Clone, Copy, Debug)]
pub enum FrameBase {
    Pointer(Reg),
    /// The caller's stack pointer, as the unwind information gives it.
    Caller,
    /// One of a WebAssembly function's locals.
    Local(u32),
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Reg(Reg),
    /// In the frame, at this offset from its base.
    Frame(i32),
    /// The others are constants.
    FrameAddress(i32),
    SymbolAddress(Symbol, i32),
    Number(i64),
}

/// Where one binding's value stays for a while.
#[derive(Clone, Copy, Debug)]
pub struct Stay {
    /// An index into the function's bindings.
    pub binding: u32,
    /// `None` is all the time.
    pub during: Option<[Point; 2]>,
    pub storage: Storage,
}

#[derive(Debug, Default)]
pub struct Trace {
    /// In the order of the code. The prologue comes before the first.
    pub rows: Vec<(Label, Location)>,
    pub stays: Vec<Stay>,
    /// The end of the code, and the frame's base; `None` if the function is not described.
    pub frame: Option<(Label, FrameBase)>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.stays.clear();
        self.frame = None;
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// An offset into the debug section with that index.
    Offset {
        section: u8,
        offset: u32,
    },
    Code {
        function: Symbol,
        point: Point,
    },
    /// Only in a listing, where the assembler decides it.
    Distance {
        function: Symbol,
        from: Point,
        to: Point,
    },
    Address(Symbol),
    /// A variable's offset in its module's thread-local storage.
    ThreadOffset(Symbol),
}

/// Bytes of a section, zero so far, that only the assembler or the linker can fill in.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub at: u32,
    pub size: u8,
    pub meaning: Meaning,
}

#[derive(Debug)]
pub struct Section {
    pub name: &'static str,
    /// Whether it is strings that the linker may merge.
    pub is_strings: bool,
    /// An empty section is left out.
    pub bytes: Vec<u8>,
    /// In order.
    pub fields: Vec<Field>,
}
