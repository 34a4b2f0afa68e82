//! A program as a tree. Types are checked when it runs, and the truth values are 1 and 0.

/// A line and a column.
pub type Place = (u32, u32);

pub struct Definition {
    pub name: String,
    pub params: Vec<String>,
    pub body: Expr,
    pub place: Place,
}

pub struct Expr {
    pub kind: Kind,
    pub place: Place,
}

pub enum Kind {
    Number(i64),
    String(String),
    Name(String),
    /// `[a, b]` or `[a, b, ..rest]`
    List(Vec<Expr>, Option<Box<Expr>>),
    Record(Vec<(String, Expr)>),
    Field(Box<Expr>, String),
    /// `Some(a)` or `None`
    Tag(String, Vec<Expr>),
    /// `fn(a) => body`, with every name that the body mentions.
    Lambda {
        params: Vec<String>,
        body: Box<Expr>,
        mentions: Vec<String>,
    },
    Call(Box<Expr>, Vec<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    /// `let` and `;` are matches with one arm.
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
}

pub enum Pattern {
    /// `_` is a name like any other.
    Name(String),
    Number(i64),
    List(Vec<Pattern>, Option<Box<Pattern>>),
    Tag(String, Vec<Pattern>),
}
