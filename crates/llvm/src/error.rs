//! Why an input is refused.
//!
//! The code that finds a fault gives the message; callers that know more add the place on the way
//! out. Inside the crate errors are boxed, so that a result fits in registers.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    /// A range of bytes in the input. Text always has one, bitcode never.
    pub span: Option<Range<usize>>,
    /// The function whose body is at fault.
    pub function: Option<String>,
}

pub(crate) type Res<T> = Result<T, Box<Error>>;

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(message: fmt::Arguments) -> Box<Error> {
        Box::new(Error { message: message.to_string(), span: None, function: None })
    }

    /// Gives the error a place, unless it has a more precise one.
    #[cold]
    pub(crate) fn at(mut self: Box<Self>, span: Range<usize>) -> Box<Error> {
        self.span.get_or_insert(span);
        self
    }
}

macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::new(format_args!($($format)*)) };
}

macro_rules! fail {
    ($($format:tt)*) => { return Err($crate::error::error!($($format)*)) };
}

pub(crate) use {error, fail};

/// Refuses valid IR that Bisel cannot represent.
#[cold]
pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Res<T> {
    fail!("{what} is not supported")
}

/// Bytes of the input, made short and printable for a message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 200;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]);
    text.replace(char::is_control, "?") + if bytes.len() > LONGEST { "..." } else { "" }
}
