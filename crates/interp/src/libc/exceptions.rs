//! The C++ runtime's records of exceptions. A landing pad gets the address of the thrown object.

use rustc_hash::FxHashMap;

use super::Call;
use crate::memory::{Kind, POISON};
use crate::{Machine, Outcome, abort, undefined};

/// The mangled names of the classes in `std` that are built in, each with that of its base.
const STANDARD_CLASSES: [(&str, &str); 6] = [
    ("9exception", ""),
    ("13runtime_error", "9exception"),
    ("11logic_error", "9exception"),
    ("14overflow_error", "13runtime_error"),
    ("12out_of_range", "11logic_error"),
    ("16invalid_argument", "11logic_error"),
];

/// Both are the names of descriptors.
pub fn is_standard_base(base: &[u8], of: &[u8]) -> bool {
    let base_of = |name: &&[u8]| {
        STANDARD_CLASSES.iter().find(|it| it.0.as_bytes() == *name).map(|it| it.1.as_bytes())
    };
    std::iter::successors(of.strip_prefix(b"_ZTISt"), base_of)
        .any(|it| base.strip_prefix(b"_ZTISt") == Some(it))
}

#[derive(Default)]
pub struct Exceptions {
    thrown: FxHashMap<u64, Thrown>,
    /// Those whose handlers are running, the innermost last.
    caught: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Thrown {
    ty: u64,
    destructor: u64,
    /// The part that the latest landing pad wants.
    part: u64,
    is_in_flight: bool,
}

impl Machine<'_> {
    fn thrown(&mut self, object: u64) -> Outcome<&mut Thrown> {
        self.libc
            .exceptions
            .thrown
            .get_mut(&object)
            .map_or_else(|| undefined("an exception that was not thrown"), Ok)
    }

    pub(super) fn throw(&mut self, call: &Call) -> Outcome<()> {
        let object = match (call.name, self.libc.exceptions.caught.last()) {
            ("__cxa_rethrow", Some(&object)) => object,
            ("__cxa_rethrow", None) => return abort("there is no exception to throw again"),
            ("__cxa_throw", _) => {
                let [object, ty, destructor] = call.words()?;
                self.libc
                    .exceptions
                    .thrown
                    .insert(object, Thrown { ty, destructor, part: object, is_in_flight: true });
                object
            }
            _ => call.word(0)?,
        };
        let ty = self.thrown(object)?.ty;
        let part = self.unwind(object, ty)?;
        let thrown = self.thrown(object)?;
        (thrown.part, thrown.is_in_flight) = (part, true);
        Ok(())
    }

    pub(super) fn catching(&mut self, call: &Call) -> Outcome<Option<u64>> {
        Ok(Some(match call.name {
            "__cxa_allocate_exception" => {
                self.memory.allocate(Kind::Heap, call.word(0)?, 16, POISON)?
            }
            "__cxa_free_exception" => self.memory.free(call.word(0)?, Kind::Heap).map(|_| 0)?,
            "__cxa_get_exception_ptr" => self.thrown(call.word(0)?)?.part,
            "__cxa_begin_catch" => {
                self.libc.exceptions.caught.push(call.word(0)?);
                let thrown = self.thrown(call.word(0)?)?;
                thrown.is_in_flight = false;
                thrown.part
            }
            "__cxa_end_catch" => {
                let object = self.libc.exceptions.caught.pop().unwrap_or_default();
                let Thrown { destructor, is_in_flight, .. } = *self.thrown(object)?;
                if !is_in_flight && !self.libc.exceptions.caught.contains(&object) {
                    self.libc.exceptions.thrown.remove(&object);
                    if destructor != 0 {
                        self.call_back(destructor, &[object])?;
                    }
                    self.memory.free(object, Kind::Heap)?;
                }
                0
            }
            _ => return self.standard_exception(call),
        }))
    }

    /// `std::runtime_error` and its like are a table of three functions, and a message.
    fn standard_exception(&mut self, call: &Call) -> Outcome<Option<u64>> {
        const DESTROY: &str = "_ZNSt9exceptionD2Ev";
        const WHAT: &str = "_ZNKSt13runtime_error4whatEv";
        let own = call
            .name
            .strip_prefix("_ZNSt")
            .or(call.name.strip_prefix("_ZNKSt"))
            .unwrap_or_default();
        let member = STANDARD_CLASSES.iter().find_map(|(class, _)| own.strip_prefix(class));
        Ok(Some(match member {
            Some("C1EPKc" | "C2EPKc") => {
                let table = [self.routine(DESTROY)?, self.routine(DESTROY)?, self.routine(WHAT)?];
                let message = [self.memory.string(call.word(1)?, u64::MAX)?, vec![0]].concat();
                let table = self.memory.store_words(&table)?;
                let message = self.memory.store_new(Kind::Variable, &message)?;
                // With wasm32's C++ ABI, a constructor or a destructor gives its object back.
                self.memory.write_words(call.word(0)?, &[table, message]).and(call.word(0))?
            }
            Some("D1Ev" | "D2Ev") => call.word(0)?,
            Some("4whatEv") => self.memory.word(call.word(0)?, 1)?,
            _ => return Ok(None),
        }))
    }
}
