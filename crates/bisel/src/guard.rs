//! Turns a panic of ours into an error that says which stage it was in, and what to do next.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bisel_target::Refusal;

/// How such an error starts.
pub const INTERNAL_ERROR: &str = "internal error";

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would become an error.
pub fn is_guarded() -> bool {
    IS_GUARDED.get()
}

/// `stage` follows "while". Whatever `work` has changed must not be used after an error.
#[inline]
pub fn guard<T>(stage: &str, work: impl FnOnce() -> T) -> Result<T, Refusal> {
    guard_lazily(|| stage.into(), work)
}

/// The same, for work that has several stages.
#[inline]
pub fn guard_lazily<T>(
    stage: impl FnOnce() -> String,
    work: impl FnOnce() -> T,
) -> Result<T, Refusal> {
    let outer = IS_GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(outer);
    outcome.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Refusal::new(format!(
            "{INTERNAL_ERROR} while {}: {}. This is a bug in Bisel; `bisel reduce --same-error FILE -- FLAGS` shrinks IR that shows it",
            stage(),
            text.unwrap_or("a panic")
        ))
    })
}
