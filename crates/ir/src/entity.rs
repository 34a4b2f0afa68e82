//! The indices that name things in a function or module.

use std::fmt;

const HIGH_BIT: u32 = 1 << 31;

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

entity! {
    /// A basic block. Its number says nothing about its place in the layout.
    Block
}
entity! {
    /// A stack object of fixed size that lives as long as its function runs.
    Slot
}
entity! {
    /// A symbol of the module or, with the high bit set, a name that only one function imports.
    Symbol
}

impl Symbol {
    pub fn import(index: usize) -> Symbol {
        Symbol(index as u32 | HIGH_BIT)
    }

    /// The index into [`Function::imports`](crate::Function::imports), unless the module has it.
    #[inline]
    pub fn as_import(self) -> Option<usize> {
        (self.0 & HIGH_BIT != 0).then_some((self.0 & !HIGH_BIT) as usize)
    }
}

/// An instruction and its result or, with the high bit set, a constant, which is in no block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// Fills a place that has no value yet. Never an operand of a finished function.
    pub const NONE: Value = Value(u32::MAX);

    #[inline]
    pub fn constant(index: usize) -> Value {
        Value(index as u32 | HIGH_BIT)
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & HIGH_BIT != 0
    }

    /// The position among the instructions, or among the constants.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !HIGH_BIT) as usize
    }

    /// The value `count` instructions later: a block's parameters and a call's results are adjacent.
    #[inline]
    pub fn plus(self, count: usize) -> Value {
        Value(self.0 + count as u32)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}
