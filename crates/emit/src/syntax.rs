//! What a target says about its assembly language: how to assemble it, and what the constraints
//! and operand modifiers of inline assembly mean.

use std::fmt;

use bisel_ir::{Symbol, Type};

use crate::{Features, Label, Reg, RegSet, Unit};

#[derive(Debug)]
pub struct Syntax {
    pub assemble: fn(&Source) -> Result<Unit, String>,
    /// Starts a comment that ends with its line.
    pub comment: &'static str,
    /// The directives that turn to the alternative syntax, and back.
    pub alternative: Option<[&'static str; 2]>,
    /// Whether a symbol of this name would be read as something else.
    pub is_reserved: fn(&str) -> bool,
    /// Appends that many bytes of instructions that do nothing.
    pub nops: fn(&mut Vec<u8>, usize),

    /// The meaning of one code of a constraint, such as `r`, `Ump` or `{eax}`.
    pub constraint: fn(&str) -> Option<Constraint>,
    /// The text for an operand, given its modifier and whether the syntax is the alternative one.
    pub show: fn(Shown, Option<char>, bool) -> Option<String>,
    /// The template that loads, or stores and pops, a [`Constraint::Stack`] operand of a type.
    pub stack_access: fn(Type, bool) -> Option<&'static str>,
    /// Registers that a callee must preserve, but that the tiers never allocate.
    pub unallocated_saved: RegSet,
    /// Whether a memory operand may be any distance from its base register, or relative to code.
    pub has_wide_addresses: bool,
    /// Whether assembly expects a 32-bit integer to fill its register, sign-extended.
    pub extends_words: bool,
}

/// One piece of assembly. Each character of the text stands for the byte with its number.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub text: &'a str,
    pub features: Features,
    pub is_alternative: bool,
    /// For inline assembly, its offset in the function.
    pub origin: Option<u32>,
    /// Whether that function has no frame.
    pub is_naked: bool,
    /// Whether the unit is to have its [`Trace`](crate::Trace).
    pub is_traced: bool,
}

impl Source<'_> {
    /// A module's assembly, or a file's.
    pub fn whole(text: &str, features: Features) -> Source<'_> {
        let (is_alternative, origin, is_naked, is_traced) = Default::default();
        Source { text, features, is_alternative, origin, is_naked, is_traced }
    }
}

#[derive(Clone, Debug)]
pub enum Constraint {
    /// Any of these registers, which are of one class.
    Registers(RegSet),
    /// The low and the high half.
    Pair(Reg, Reg),
    /// A part of this register that no value is ever in; it can only be clobbered.
    Within(Reg),
    /// A register that no value is ever in.
    Foreign,
    /// A place on a stack of registers: this far from the top, or else anywhere.
    Stack(Option<u8>),
    /// A condition: the template that puts it in `$0`, an integer register.
    Flag(String),
    Memory,
    /// A constant for which this holds.
    Number(fn(i64) -> bool),
    Symbol,
}

/// An operand of inline assembly, as the template sees it.
#[derive(Clone, Copy, Debug)]
pub enum Shown<'a> {
    Reg(Reg, Type),
    Stack(u8),
    Number(i64),
    /// A symbol or label, as an expression.
    Name(&'a str),
    /// The memory at an offset from a register.
    At(Reg, i32),
    /// The memory at such an expression.
    AtName(&'a str),
}

/// Stands in assembly text for a symbol or label whose name, if it has one, is not safe there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mention {
    Symbol(u32),
    Label(u32),
}

impl Mention {
    /// Opens and closes a mention. Users' text may not hold it.
    pub const MARK: char = '\u{1}';

    /// Takes a mention from the start of `text`.
    pub fn parse(text: &str) -> Option<(Mention, &str)> {
        let (inner, rest) = text.strip_prefix(Mention::MARK)?.split_once(Mention::MARK)?;
        let mention = match inner.split_at_checked(1)? {
            ("s", number) => Mention::Symbol(number.parse().ok()?),
            (_, number) => Mention::Label(number.parse().ok()?),
        };
        Some((mention, rest))
    }
}

impl From<Symbol> for Mention {
    fn from(symbol: Symbol) -> Mention {
        Mention::Symbol(symbol.0)
    }
}

impl From<Label> for Mention {
    fn from(label: Label) -> Mention {
        Mention::Label(label.0)
    }
}

impl fmt::Display for Mention {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kind, number) = match self {
            Mention::Symbol(number) => ('s', number),
            Mention::Label(number) => ('l', number),
        };
        write!(f, "{0}{kind}{number}{0}", Mention::MARK)
    }
}

/// Bytes as text for a [`Source`], so that they need not be UTF-8.
pub fn to_text(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| char::from(byte)).collect()
}

/// The inverse of [`to_text`].
pub fn to_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|char| char as u8).collect()
}
