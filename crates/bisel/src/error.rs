//! Why a compilation failed, and where.

use std::fmt;
use std::ops::Range;
use std::panic::Location;

/// The most bytes that an excerpt shows on either side of the fault.
const CONTEXT: usize = 100;

/// Invalid or unsupported input, misuse of a builder, options that make no sense, or a failure to write.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    function: Option<String>,
    excerpt: Option<Excerpt>,
    notes: Vec<(&'static str, Excerpt)>,
    caller: Option<&'static Location<'static>>,
}

/// A place in textual input. It displays as the line, with a mark beneath.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Excerpt {
    /// Counted from 1.
    pub line: usize,
    /// In bytes, counted from 1.
    pub column: usize,
    /// The line before, at and after the fault.
    parts: [String; 3],
}

impl Error {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Error {
        Error(Box::new(Details {
            message: message.to_string(),
            function: None,
            excerpt: None,
            notes: Vec::new(),
            caller: None,
        }))
    }

    pub(crate) fn called_at(mut self, caller: &'static Location<'static>) -> Error {
        self.0.caller = Some(caller);
        self
    }

    /// Says what was being done.
    pub(crate) fn within(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// The place in your source that misused a [`FunctionBuilder`](crate::FunctionBuilder).
    /// The error displays it last, unless the format is `{:#}`.
    pub fn caller(&self) -> Option<&'static Location<'static>> {
        self.0.caller
    }

    pub(crate) fn in_function(mut self, function: Option<String>) -> Error {
        self.0.function = function;
        self
    }

    pub(crate) fn at(mut self, input: &[u8], span: Option<Range<usize>>) -> Error {
        self.0.excerpt = span.map(|span| Excerpt::new(input, span));
        self
    }

    pub(crate) fn noting(mut self, what: &'static str, input: &[u8], span: Range<usize>) -> Error {
        self.0.notes.push((what, Excerpt::new(input, span)));
        self
    }

    /// Other places in textual input, each with what it has to do with the fault.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &Excerpt)> {
        self.0.notes.iter().map(|(what, excerpt)| (*what, excerpt))
    }

    /// The function in which the fault is, if it is in one.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// Where the fault is, if the input is text and the fault has a place in it.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.0.excerpt.as_ref()
    }
}

/// Keeps the input's control characters from the terminal.
fn printable(text: &str) -> String {
    text.replace('\t', " ").replace(char::is_control, "\u{fffd}")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(function) = self.function() {
            write!(f, "in function `{}`: ", printable(function))?;
        }
        f.write_str(&printable(&self.0.message))?;
        self.caller().filter(|_| !f.alternate()).map_or(Ok(()), |at| write!(f, " (called at {at})"))
    }
}

impl std::error::Error for Error {}

impl Excerpt {
    fn new(input: &[u8], span: Range<usize>) -> Excerpt {
        let (before, rest) = input.split_at(span.start.min(input.len()));
        let line_start =
            before.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let rest = rest.split(|byte| b"\r\n".contains(byte)).next().unwrap_or(rest);
        let (fault, after) = rest.split_at(span.len().min(rest.len()).min(CONTEXT));
        let shown_before = &before[line_start.max(before.len().saturating_sub(CONTEXT))..];
        let parts = [shown_before, fault, &after[..after.len().min(CONTEXT)]];
        Excerpt {
            line: 1 + before.iter().filter(|&&byte| byte == b'\n').count(),
            column: 1 + before.len() - line_start,
            parts: parts.map(|part| printable(&String::from_utf8_lossy(part))),
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, fault, after] = &self.parts;
        let (indent, mark) =
            (" ".repeat(before.chars().count()), "^".repeat(fault.chars().count().max(1)));
        write!(f, "{:5} | {before}{fault}{after}\n{:5} | {indent}{mark}", self.line, "")
    }
}
