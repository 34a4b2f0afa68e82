//! The types of expressions. A number's type is the interval in which it is known to lie, which is
//! how a value that could overflow its field is caught before any code is encoded.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const ANY: Interval = Interval { low: i64::MIN, high: i64::MAX };

    pub fn exactly(value: i64) -> Interval {
        Interval { low: value, high: value }
    }

    pub fn unsigned(bits: u32) -> Interval {
        if bits >= 64 { Interval::ANY } else { Interval { low: 0, high: i64::MAX >> (63 - bits) } }
    }

    pub fn signed(bits: u32) -> Interval {
        Interval { low: i64::MIN >> (64 - bits), high: i64::MAX >> (64 - bits) }
    }

    pub fn below(count: usize) -> Interval {
        Interval { low: 0, high: count as i64 - 1 }
    }

    pub fn constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn union(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The bits that every member needs: in two's complement if one is negative.
    pub fn width(self) -> u32 {
        let fits =
            |bits| if self.low < 0 { Interval::signed(bits) } else { Interval::unsigned(bits) };
        (1..64).find(|&bits| fits(bits).contains(self)).unwrap_or(64)
    }

    /// Where the result of an arithmetic operator lies. Overflow wraps, so then it is anywhere.
    pub fn apply(self, operator: &str, other: Interval) -> Interval {
        let corners = |f: fn(i128, i128) -> i128| {
            let results = [self.low, self.high]
                .map(|a| [other.low, other.high].map(|b| f(a.into(), b.into())));
            let bounds = results
                .as_flattened()
                .iter()
                .map(|&value| i64::try_from(value).map(Interval::exactly));
            bounds
                .map(|bound| bound.unwrap_or(Interval::ANY))
                .fold(None, |all: Option<Interval>, bound| {
                    Some(all.map_or(bound, |all| all.union(bound)))
                })
        };
        let is_shift = Interval::unsigned(6).contains(other);
        let result = match (operator, self.constant().zip(other.constant())) {
            ("+", _) => corners(|a, b| a + b),
            ("-", _) => corners(|a, b| a - b),
            ("*", _) => corners(|a, b| a * b),
            ("/", _) if other.low > 0 => corners(|a, b| a / b),
            ("<<", _) if is_shift => corners(|a, b| a << b),
            (">>", _) if is_shift => corners(|a, b| a >> b),
            ("&", Some((a, b))) => Some(Interval::exactly(a & b)),
            ("|", Some((a, b))) => Some(Interval::exactly(a | b)),
            ("^", Some((a, b))) => Some(Interval::exactly(a ^ b)),
            ("&", _) => {
                let limits =
                    [self, other].into_iter().filter(|side| side.low >= 0).map(|side| side.high);
                limits.min().map(|high| Interval { low: 0, high })
            }
            ("|" | "^", _) if self.low >= 0 && other.low >= 0 => {
                Some(Interval::unsigned(self.union(other).width()))
            }
            _ => None,
        };
        result.unwrap_or(Interval::ANY)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.constant() {
            Some(value) => write!(f, "{value}"),
            None if *self == Interval::ANY => f.write_str("any number"),
            None => write!(f, "{}..{}", self.low, self.high),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Unit,
    /// With its value, if that is known.
    Bool(Option<bool>),
    Int(Interval),
    /// Of this class: a value in a rule or sequence, a register in an encoding.
    Reg(usize),
    Mem,
    Label,
    Symbol,
    Tuple(Vec<Ty>),
}

impl Ty {
    /// Whether this keeps registers alive in a rule or sequence.
    pub fn holds_values(&self) -> bool {
        matches!(self, Ty::Reg(_) | Ty::Mem)
    }

    pub fn of_results(mut results: Vec<Ty>) -> Ty {
        match results.len() {
            0 => Ty::Unit,
            1 => results.remove(0),
            _ => Ty::Tuple(results),
        }
    }

    /// The type of a choice between the two.
    pub fn join(&self, other: &Ty) -> Option<Ty> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Ty::Int(a), Ty::Int(b)) => Some(Ty::Int(a.union(*b))),
            (Ty::Bool(_), Ty::Bool(_)) => Some(Ty::Bool(None)),
            _ => None,
        }
    }
}
