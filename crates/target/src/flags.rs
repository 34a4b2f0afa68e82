//! What a target tells the optimising tier about its flags, so that comparisons can be saved.

/// Some of the four flags that conditions test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlagSet(u8);

impl FlagSet {
    pub const NONE: FlagSet = FlagSet(0);
    pub const ZERO: FlagSet = FlagSet(1);
    pub const SIGN: FlagSet = FlagSet(2);
    pub const CARRY: FlagSet = FlagSet(4);
    pub const OVERFLOW: FlagSet = FlagSet(8);
    /// Those that depend on the result alone.
    pub const OF_RESULT: FlagSet = FlagSet::ZERO.with(FlagSet::SIGN);
    /// These four, and any other that the target has.
    pub const ALL: FlagSet = FlagSet(u8::MAX);

    pub const fn with(self, other: FlagSet) -> FlagSet {
        FlagSet(self.0 | other.0)
    }

    pub const fn within(self, other: FlagSet) -> FlagSet {
        FlagSet(self.0 & other.0)
    }

    pub const fn contains(self, other: FlagSet) -> bool {
        other.0 & !self.0 == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calculation {
    Add,
    Subtract,
    /// The lower half of the product is its first result.
    Multiply,
    And,
    Other,
}

/// A form that sets the flags from a calculation on its first two inputs, or has a twin that does.
/// One without a result is a comparison.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub calculation: Calculation,
    pub bits: u8,
    /// The second input, if the form has it built in.
    pub implied: Option<i64>,
    /// The flags that it sets as a comparison of its result with zero would.
    pub like_test: FlagSet,
    /// Those that a sum sets as a comparison of itself with one of its terms would.
    pub like_wrapping: FlagSet,
    /// The twin, if the form itself leaves the flags alone.
    pub with_flags: Option<&'static str>,
}
