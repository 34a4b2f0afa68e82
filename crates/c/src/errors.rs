//! Turns errors and panics into this thread's last message, and a result that stands for failure.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub struct Failure(pub String);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<bisel::Error> for Failure {
    /// The place of the call would only be one in this crate.
    fn from(error: bisel::Error) -> Failure {
        Failure(match error.excerpt() {
            Some(excerpt) => format!("{}:{}: {error:#}", excerpt.line, excerpt.column),
            None => format!("{error:#}"),
        })
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Failure {
        Failure(message.into())
    }
}

thread_local! {
    static LAST: RefCell<CString> = RefCell::default();
}

#[inline]
pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown");
        Err(Failure(format!("internal error in Bisel: {text}")))
    })
}

/// The default is false, null or zero.
#[inline]
pub fn guard<T: Default>(body: impl FnOnce() -> Result<T>) -> T {
    catch(body).unwrap_or_else(|Failure(message)| {
        let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
        // A thread that is ending has nowhere to keep it.
        _ = LAST.try_with(|last| last.replace(message));
        T::default()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn bisel_last_error() -> *const c_char {
    LAST.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure() {
        assert!(!guard::<bool>(|| panic!("on purpose")));
        let message = LAST.with_borrow(CString::clone);
        assert_eq!(message.to_str(), Ok("internal error in Bisel: on purpose"));
    }
}
