//! A function's exception table (LSDA), in the form that the personalities of C++ and Rust read.
//!
//! The table follows the function's constants, so it shares the function's section and comdat. Its
//! distances have fixed sizes: an assembler then needs no relaxation, and RISC-V no ULEB128 relocation.

use bisel_ir::{Clause, Function, Landing, Symbol};
use rustc_hash::FxHashMap;

use crate::unwind::{dwarf, push_uleb};
use crate::{Code, Label, Line};

/// Where a call goes if it unwinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub pad: Label,
    /// An index into the function's `landings`.
    pub landing: u32,
}

#[derive(Default)]
pub(crate) struct Exceptions {
    /// Runs of calls with one handler. Each lasts until the next starts.
    runs: Vec<(Label, Option<Handler>)>,
    /// Once the code is finished: the table, if there is one.
    pub table: Option<Label>,
    /// The places of 4 bytes that hold the distance to a word with the symbol's address.
    pub pointers: Vec<(u32, Symbol)>,
}

impl Exceptions {
    pub fn clear(&mut self) {
        self.runs.clear();
        self.pointers.clear();
        self.table = None;
    }
}

/// A run's start, length and pad; its action follows.
const RUN_SIZE: usize = 12;

impl Code {
    /// The call that comes next has this handler, or lets exceptions pass. In a function with
    /// landing pads every call must say so, since an exception from any other ends the program.
    pub fn begin_call(&mut self, handler: Option<Handler>) {
        if self.exceptions.runs.last().is_none_or(|latest| latest.1 != handler) {
            let start = self.new_label();
            self.bind(start);
            self.exceptions.runs.push((start, handler));
        }
    }

    /// The label of the code's end, if a table will need it.
    pub(crate) fn end_calls(&mut self) -> Option<Label> {
        let end = self.exceptions.runs.iter().any(|run| run.1.is_some()).then(|| self.new_label());
        end.inspect(|&end| self.bind(end))
    }

    pub(crate) fn append_exception_table(&mut self, function: &Function, end: Label) {
        let runs = std::mem::take(&mut self.exceptions.runs);
        let mut actions = Actions::new(function);
        let mut action_of = |handler: Handler| actions.first_for(handler.landing);
        let firsts: Vec<u32> = runs.iter().map(|run| run.1.map_or(0, &mut action_of)).collect();
        let size = firsts.iter().map(|&first| RUN_SIZE + uleb_size(first)).sum::<usize>() as u32;

        let mut bytes = vec![dwarf::OMIT];
        if actions.types.is_empty() && actions.filters.is_empty() {
            bytes.push(dwarf::OMIT);
        } else {
            let rest = actions.records.len() + 4 * actions.types.len();
            bytes.push(dwarf::INDIRECT_PCREL_SDATA4);
            push_uleb(&mut bytes, 1 + (uleb_size(size) + rest) as u32 + size);
        }
        bytes.push(dwarf::UDATA4);
        push_uleb(&mut bytes, size);
        let table = self.new_label();
        self.bind(table);
        self.data(&bytes);
        for (index, (&(start, handler), first)) in runs.iter().zip(firsts).enumerate() {
            self.distance(None, start);
            self.distance(Some(start), runs.get(index + 1).map_or(end, |next| next.0));
            bytes.clear();
            match handler {
                Some(handler) => self.distance(None, handler.pad),
                None => bytes.extend([0; 4]),
            }
            push_uleb(&mut bytes, first);
            self.data(&bytes);
        }
        self.data(&actions.records);
        for &descriptor in actions.types.iter().rev() {
            let Some(symbol) = descriptor else {
                self.data(&[0; 4]);
                continue;
            };
            self.exceptions.pointers.push((self.offset(), symbol));
            self.put(0, 4);
            self.note(|| Line::Pointer(symbol));
        }
        self.data(&actions.filters);
        (self.exceptions.runs, self.exceptions.table) = (runs, Some(table));
    }
}

fn uleb_size(value: u32) -> usize {
    (value.max(1).ilog2() / 7 + 1) as usize
}

fn push_sleb(out: &mut Vec<u8>, mut value: i32) {
    while !(-64..64).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}

/// What the personality tries at each landing pad, and the types that it names.
struct Actions<'f> {
    function: &'f Function,
    /// Chains of a selector and the distance to the next record.
    records: Vec<u8>,
    chains: FxHashMap<&'f Landing, u32>,
    /// Numbered from 1. Those whose numbers the code asks for come first.
    types: Vec<Option<Symbol>>,
    numbers: FxHashMap<Option<Symbol>, u32>,
    /// Lists of types' numbers, each ended by 0.
    filters: Vec<u8>,
}

impl<'f> Actions<'f> {
    fn new(function: &'f Function) -> Actions<'f> {
        let types = function.selector_types.clone();
        let numbers = types.iter().copied().zip(1..).collect();
        let (records, chains, filters) = Default::default();
        Actions { function, records, chains, types, numbers, filters }
    }

    fn number(&mut self, descriptor: Option<Symbol>) -> u32 {
        *self.numbers.entry(descriptor).or_insert_with(|| {
            self.types.push(descriptor);
            self.types.len() as u32
        })
    }

    /// One more than the offset of the landing's first record; 0 if it only cleans up.
    fn first_for(&mut self, landing: u32) -> u32 {
        let landing = &self.function.landings[landing as usize];
        if landing.clauses.is_empty() {
            return 0;
        } else if let Some(&first) = self.chains.get(landing) {
            return first;
        }
        let first = self.records.len() as u32 + 1;
        for (index, clause) in landing.clauses.iter().enumerate() {
            let selector = match clause {
                Clause::Catch(descriptor) => self.number(*descriptor) as i32,
                Clause::Filter(allowed) => self.filter(allowed),
            };
            push_sleb(&mut self.records, selector);
            // The next record starts right after this byte.
            self.records.push(u8::from(index + 1 < landing.clauses.len() || landing.cleanup));
        }
        if landing.cleanup {
            self.records.extend([0, 0]);
        }
        self.chains.insert(landing, first);
        first
    }

    fn filter(&mut self, allowed: &[Option<Symbol>]) -> i32 {
        let selector = -1 - self.filters.len() as i32;
        for &descriptor in allowed {
            let number = self.number(descriptor);
            push_uleb(&mut self.filters, number);
        }
        self.filters.push(0);
        selector
    }
}
