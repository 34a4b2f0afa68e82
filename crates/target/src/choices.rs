//! The optimising tier's rules as data, so that it can find all that match and weigh them.
//!
//! A rule has a *variant* for each way to mirror its pattern, and a variant is a list of steps.
//! Nothing here holds an address but the lists themselves, so loading the tables costs nothing.

use bisel_emit::{Features, SymbolRef};
use bisel_ir::{Op, Symbol, SymbolKind};

use crate::Linking;

pub const MAX_STEPS: usize = 16;

/// On a tape in place of a fragment's rule: a dry run is to skip that fragment.
pub const LEFT_OUT: i64 = -1;

/// What [`key`](crate::key) gives.
pub type Key = (Op, u32, u32);

#[derive(Debug)]
pub struct Choices {
    /// Sorted by fragment and operation.
    pub starts: &'static [Start],
    pub variants: &'static [Variant],
    pub steps: &'static [Step],
    pub rules: &'static [Rule],
    pub text: &'static str,
    /// On top of a tape, this runs a native.
    pub native_word: u16,
    /// This plus a fragment's number runs just that fragment, and gives the base of its address if
    /// it makes one.
    pub first_fragment_word: u16,
    /// Whether a rule applies, given its captures.
    pub condition: fn(u16, &[i64; MAX_STEPS], &Circumstances) -> bool,
}

/// What a condition can ask.
pub struct Circumstances<'a> {
    pub features: Features,
    pub linking: &'a Linking<'a>,
    /// Whether nothing uses the result of the instruction that the pattern starts with.
    pub is_unused: bool,
}

impl Circumstances<'_> {
    pub fn features(&self) -> Features {
        self.features
    }

    pub fn is_direct(&self, symbol: Symbol) -> bool {
        self.linking.is_direct(symbol)
    }

    /// Whether the address is known to be a multiple of 2^`log2`.
    pub fn is_aligned(&self, address: SymbolRef, log2: u8) -> bool {
        let data = self.linking.module.symbols.get(address.symbol.index());
        let own =
            data.filter(|it| matches!(it.kind, SymbolKind::Data(_))).map_or(0, |it| it.align_log2);
        u32::from(own).min(address.offset.trailing_zeros()) >= log2.into()
    }
}

/// The variants of a fragment's rules, or of the others, that start with one operation or with none.
#[derive(Debug)]
pub struct Start {
    pub fragment: Option<u8>,
    pub operation: Option<Key>,
    pub variants: [u16; 2],
}

#[derive(Debug)]
pub struct Variant {
    /// A byte for each operand of the root: within the mask, the operation that must define it.
    pub operands: u32,
    pub mask: u32,
    pub features: Features,
    pub rule: u16,
    pub first_step: u32,
    pub step_count: u8,
}

/// Tests an operand of what an earlier step has matched. The first step tests the root itself.
#[derive(Debug)]
pub struct Step {
    pub parent: u8,
    pub operand: u8,
    pub capture: Option<u8>,
    /// How often the pattern names this value.
    pub uses: u8,
    pub test: Test,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Value,
    /// A number that is wanted in a register, as any value is.
    Constant,
    Fragment(u8),
    /// A constant between the bounds, both included.
    Number(i64, i64),
    Symbol,
    Node(Key),
    /// The parent's predicate or ordering, which perhaps must be this one.
    Immediate(Option<u32>),
    /// The value of that step.
    Same(u8),
}

#[derive(Debug)]
pub struct Rule {
    /// What stands for it on a tape, above its captures, of which the first is on top.
    pub word: u16,
    pub fragment: Option<u8>,
    pub captures: u8,
    pub has_condition: bool,
    /// Whether its numbers and symbols may decide which instructions it makes.
    pub varies: bool,
    pub text: [u32; 2],
}

impl Choices {
    #[inline]
    pub fn steps_of(&self, variant: &Variant) -> &'static [Step] {
        &self.steps[variant.first_step as usize..][..variant.step_count.into()]
    }

    /// Its pattern, and where it is written.
    pub fn describe(&self, rule: &Rule) -> &'static str {
        &self.text[rule.text[0] as usize..rule.text[1] as usize]
    }
}
