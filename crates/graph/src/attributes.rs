//! Reads an operation's attributes, however the custom or the generic form spells them.

use bisel_mlir::{Attribute, Operation, Parser, Token};

/// The caller knows the operation, and adds its place.
pub type Res<T> = Result<T, String>;

/// In a list of numbers: the next operand stands here.
pub const DYNAMIC: i64 = i64::MIN;

pub fn invalid(name: &str) -> String {
    format!("the attribute `{name}` is missing or not valid")
}

/// The text between the brackets of `name<…>`.
pub fn builtin<'t>(attribute: &'t Attribute, name: &str) -> Option<&'t str> {
    match attribute.untyped() {
        Attribute::Builtin(it) if it.name == name => it.body.as_deref(),
        _ => None,
    }
}

pub fn as_integers(attribute: &Attribute) -> Option<Vec<i64>> {
    let number = |item: &Attribute| match item {
        Attribute::Bool(truth) => Some(i64::from(*truth)),
        _ => item.as_integer()?.try_into().ok(),
    };
    if let Some(items) = attribute.as_array() {
        return items.iter().map(number).collect();
    } else if let Some(text) = builtin(attribute, "dense") {
        let inner = Parser::new(text).attribute().ok()?;
        return inner
            .as_array()
            .unwrap_or(std::slice::from_ref(&inner))
            .iter()
            .map(number)
            .collect();
    }
    let mut parser = Parser::new(builtin(attribute, "array")?);
    parser.advance();
    if parser.token() == Token::End {
        return Some(Vec::new());
    }
    parser.expect(":").ok()?;
    parser.commas(Parser::attribute).ok()?.iter().map(number).collect()
}

/// A keyword: bare, as a string, or within a dialect's brackets.
pub fn as_word<'t>(attribute: &'t Attribute) -> Option<&'t str> {
    match attribute {
        Attribute::Dialect(it) => it.body.as_deref().map(str::trim),
        _ => attribute.as_str(),
    }
}

pub trait Attributes {
    fn integer(&self, name: &str) -> Res<i64>;
    fn integers(&self, name: &str) -> Res<Vec<i64>>;
    /// Numbers below `limit`, none of them twice.
    fn dims(&self, name: &str, limit: usize) -> Res<Vec<usize>>;
    fn word(&self, name: &str) -> Option<&str>;
    /// The place of a keyword among the choices, which the generic form gives as a number.
    fn choice(&self, name: &str, choices: &str) -> Res<usize>;
    fn symbol(&self, name: &str) -> Res<&[u8]>;
}

impl Attributes for Operation<'_> {
    fn integer(&self, name: &str) -> Res<i64> {
        let number = self.attributes.get(name).and_then(Attribute::as_integer);
        number.and_then(|it| it.try_into().ok()).ok_or_else(|| invalid(name))
    }

    fn integers(&self, name: &str) -> Res<Vec<i64>> {
        self.attributes.get(name).and_then(as_integers).ok_or_else(|| invalid(name))
    }

    fn dims(&self, name: &str, limit: usize) -> Res<Vec<usize>> {
        let dims: Vec<usize> = self.integers(name)?.into_iter().map(|dim| dim as usize).collect();
        let is_valid =
            dims.iter().enumerate().all(|(at, dim)| *dim < limit && !dims[..at].contains(dim));
        if is_valid { Ok(dims) } else { Err(invalid(name)) }
    }

    fn word(&self, name: &str) -> Option<&str> {
        as_word(self.attributes.get(name)?)
    }

    fn choice(&self, name: &str, choices: &str) -> Res<usize> {
        let (word, number) = (self.word(name), self.integer(name).ok());
        let is_meant = |(index, choice): (i64, &str)| word == Some(choice) || number == Some(index);
        (0..).zip(choices.split(' ')).position(is_meant).ok_or_else(|| invalid(name))
    }

    fn symbol(&self, name: &str) -> Res<&[u8]> {
        match self.attributes.get(name) {
            Some(Attribute::Symbol(path)) if path.len() == 1 => Ok(&path[0]),
            other => other.and_then(Attribute::as_bytes).ok_or_else(|| invalid(name)),
        }
    }
}
