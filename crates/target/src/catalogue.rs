//! What the rule checker needs: a description's patterns as data, and a record of which rules run.
//!
//! Both exist only with debug assertions, so they cost a release build nothing.

use std::cell::RefCell;

use bisel_ir::{Op, Type};
use rustc_hash::FxHashSet;

#[derive(Debug)]
pub struct Rule {
    /// The file, the line, and the row of any `for`.
    pub place: &'static str,
    /// The number of the fragment that it belongs to, if it does.
    pub fragment: Option<usize>,
    pub pattern: Pattern,
}

#[derive(Debug)]
pub enum Pattern {
    Value,
    Fragment(usize),
    /// A constant between the bounds, both included.
    Number(i64, i64),
    Symbol,
    /// What the inner pattern matches, which `Same` with this number matches again.
    Named(usize, &'static Pattern),
    Same(usize),
    Node {
        op: Op,
        ty: Type,
        source: Type,
        operands: &'static [Pattern],
        /// If only one matches.
        immediate: Option<u32>,
    },
}

/// An index into a description's `rules` or its `natives`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fired {
    Rule(usize),
    Native(usize),
}

thread_local! {
    static RECORD: RefCell<Option<FxHashSet<Fired>>> = const { RefCell::new(None) };
}

#[inline(always)]
pub fn note(fired: Fired) {
    if cfg!(debug_assertions) {
        insert(fired);
    }
}

#[inline(never)]
fn insert(fired: Fired) {
    RECORD.with_borrow_mut(|record| record.as_mut().map(|record| record.insert(fired)));
}

/// For work that runs rules but keeps none of their code.
#[inline]
pub fn unnoted<T>(work: impl FnOnce() -> T) -> T {
    if !cfg!(debug_assertions) {
        return work();
    }
    let (record, result) = (RECORD.take(), work());
    RECORD.set(record);
    result
}

/// Also gives what has run on this thread meanwhile.
pub fn record<T>(work: impl FnOnce() -> T) -> (T, FxHashSet<Fired>) {
    RECORD.set(Some(FxHashSet::default()));
    (work(), RECORD.take().unwrap_or_default())
}
