//! Splits a constraint string into its items. What a code means is for the target to say.

use smallvec::SmallVec;

use crate::Res;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Output,
    Input,
    Clobber,
    /// A block that `callbr` may go to.
    Label,
}

/// Codes such as `r`, `Ump`, `{eax}`, or the number of an output.
pub type Codes<'a> = SmallVec<[&'a str; 3]>;

#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub text: &'a str,
    pub direction: Direction,
    /// The call passes the operand's address.
    pub is_indirect: bool,
    /// An output that is written before all inputs have been read.
    pub is_early: bool,
    /// All operands must use the same alternative, and each may use any one of its codes.
    pub alternatives: SmallVec<[Codes<'a>; 1]>,
}

impl<'a> Item<'a> {
    /// An item without alternatives means the same in all.
    pub fn codes(&self, alternative: usize) -> &[&'a str] {
        self.alternatives.get(alternative).unwrap_or(&self.alternatives[0])
    }
}

pub fn parse_constraints(text: &str) -> Res<Vec<Item<'_>>> {
    let items = text.split(',').filter(|_| !text.is_empty());
    items
        .map(|text| item(text).ok_or_else(|| format!("`{text:.40}` is not a constraint")))
        .collect()
}

fn item(text: &str) -> Option<Item<'_>> {
    let (direction, mut rest) = match text.split_at_checked(1)? {
        ("=", rest) => (Direction::Output, rest),
        ("~", rest) => (Direction::Clobber, rest),
        ("!", rest) => (Direction::Label, rest),
        _ => (Direction::Input, text),
    };
    let (mut is_indirect, mut is_early) = (false, false);
    let (mut alternatives, mut codes) = (SmallVec::new(), Codes::new());
    while let Some(first) = rest.chars().next() {
        // The length of the marks before the code, and of the code.
        let (marks, length) = match first {
            '*' | '&' | '%' | '|' => (1, 0),
            '{' => (0, rest.find('}')? + 1),
            '0'..='9' => (0, rest.find(|char: char| !char.is_ascii_digit()).unwrap_or(rest.len())),
            '^' => (1, 2),
            '@' => (2, rest.get(1..2)?.parse().ok()?),
            _ => (0, first.len_utf8()),
        };
        is_indirect |= first == '*';
        is_early |= first == '&';
        if first == '|' {
            alternatives.push(std::mem::take(&mut codes));
        }
        codes.extend(rest.get(marks..marks + length).filter(|code| !code.is_empty()));
        rest = rest.get(marks + length..)?;
    }
    alternatives.push(codes);
    Some(Item { text, direction, is_indirect, is_early, alternatives })
}
