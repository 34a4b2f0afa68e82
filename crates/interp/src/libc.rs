//! The functions that a module only declares: enough of libc and of the C++ runtime for tests.
//!
//! They work on the interpreter's memory, so they check their arguments as instructions do. Each
//! family gives `None` for a name that is not its own.

pub mod exceptions;
mod format;
mod input;
mod math;
mod strings;

use std::io::Write;

use bisel_ir::Signature;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::machine::{Machine, Values};
use crate::memory::{Kind, POISON};
use crate::{Bits, Cause, Outcome, abort, undefined, unsupported};

pub struct Libc<'p> {
    input: input::Input<'p>,
    streams: [Box<dyn Write + 'p>; 2],
    /// Each with its argument; the last runs first.
    pub exit_handlers: Vec<(u64, u64)>,
    /// How many are running.
    pub callbacks: u32,
    /// What is made when it is first asked for, by name.
    statics: FxHashMap<&'static str, u64>,
    exceptions: exceptions::Exceptions,
}

pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Bits],
    pub signature: Signature<'a>,
}

impl<'p> Libc<'p> {
    pub fn new(streams: [Box<dyn Write + 'p>; 2]) -> Libc<'p> {
        let (exit_handlers, statics, exceptions) = Default::default();
        let input = input::Input::new(Box::new(std::io::empty()));
        Libc { input, streams, exit_handlers, callbacks: 0, statics, exceptions }
    }
}

impl Call<'_> {
    fn word(&self, index: usize) -> Outcome<u64> {
        let word = self.args.get(index).and_then(Bits::known);
        word.map_or_else(
            || {
                undefined(format_args!(
                    "argument {} of `{}` is missing or poison",
                    index + 1,
                    self.name
                ))
            },
            Ok,
        )
    }

    fn words<const N: usize>(&self) -> Outcome<[u64; N]> {
        let mut words = [0; N];
        for (index, word) in words.iter_mut().enumerate() {
            *word = self.word(index)?;
        }
        Ok(words)
    }
}

/// A `FILE *` is one of these numbers, plus its descriptor.
const FIRST_FILE: u64 = 0x100;

impl Machine<'_> {
    pub(crate) fn libc_variable(&mut self, name: &[u8]) -> Option<Outcome<u64>> {
        // In wasi-libc it is a variable.
        if name == b"errno" {
            return Some(self.memory.store_new(Kind::Variable, &[0; 4]));
        }
        let descriptor =
            [&b"stdin"[..], b"stdout", b"stderr"].iter().position(|known| *known == name)?;
        Some(self.memory.store_words(&[FIRST_FILE + descriptor as u64]))
    }

    /// `None` if control has gone elsewhere.
    pub(crate) fn library(&mut self, call: &Call) -> Outcome<Option<Values>> {
        match call.name {
            "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => {
                self.set_jump(call.word(0)?)?;
                self.resume_with(0);
            }
            "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => {
                self.long_jump(call.word(0)?)?;
                self.resume_with(call.word(1)?.max(1));
            }
            "__cxa_throw" | "__cxa_rethrow" | "_Unwind_Resume" => self.throw(call)?,
            _ => return self.plain_function(call).map(Some),
        }
        Ok(None)
    }

    /// One that returns, or ends the program.
    pub(crate) fn plain_function(&mut self, call: &Call) -> Outcome<Values> {
        let families = [
            Machine::heap,
            Machine::input,
            Machine::output,
            Machine::process,
            Machine::strings,
            Machine::catching,
        ];
        for family in families {
            if let Some(word) = family(self, call)? {
                return Ok(smallvec![Bits::word(word)]);
            }
        }
        match self.math(call)? {
            Some(result) => Ok(smallvec![result]),
            None => unsupported(format_args!("the function `{}`", call.name.escape_debug())),
        }
    }

    fn heap(&mut self, call: &Call) -> Outcome<Option<u64>> {
        let mut allocate = |size: u64, align: u64, fill| {
            self.memory
                .try_allocate(Kind::Heap, size, align.clamp(16, 1 << 40).next_power_of_two(), fill)
                .unwrap_or(0)
        };
        Ok(Some(match call.name {
            "malloc" | "_Znwm" | "_Znam" => allocate(call.word(0)?, 1, POISON),
            "calloc" => allocate(call.word(0)?.saturating_mul(call.word(1)?), 1, [0; 2]),
            "aligned_alloc" | "memalign" => allocate(call.word(1)?, call.word(0)?, POISON),
            "realloc" => {
                let [old, size] = call.words()?;
                let new = allocate(size, 1, POISON);
                if old != 0 && new != 0 {
                    let bytes = self.memory.free(old, Kind::Heap)?;
                    self.memory
                        .bytes(new, size, true)?
                        .iter_mut()
                        .zip(bytes)
                        .for_each(|(to, from)| *to = from);
                }
                new
            }
            "free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => match call.word(0)? {
                0 => 0,
                address => self.memory.free(address, Kind::Heap).map(|_| 0)?,
            },
            _ => return Ok(None),
        }))
    }

    fn write_to(&mut self, file: u64, bytes: &[u8]) -> Outcome<u64> {
        let Some(stream) = self.libc.streams.get_mut(file.wrapping_sub(FIRST_FILE + 1) as usize)
        else {
            return unsupported("files other than standard output and standard error");
        };
        stream.write_all(bytes).map_or_else(
            |error| abort(format_args!("cannot write: {error}")),
            |()| Ok(bytes.len() as u64),
        )
    }

    fn output(&mut self, call: &Call) -> Outcome<Option<u64>> {
        const STANDARD: u64 = FIRST_FILE + 1;
        let (file, bytes, result) = match call.name {
            "puts" => (
                STANDARD,
                [self.memory.string(call.word(0)?, u64::MAX)?, b"\n".into()].concat(),
                None,
            ),
            "fputs" => (call.word(1)?, self.memory.string(call.word(0)?, u64::MAX)?, Some(1)),
            "putchar" => (STANDARD, vec![call.word(0)? as u8], Some(call.word(0)? & 0xff)),
            "putc" | "fputc" => {
                (call.word(1)?, vec![call.word(0)? as u8], Some(call.word(0)? & 0xff))
            }
            "fwrite" => {
                let [address, size, count, file] = call.words()?;
                (file, self.memory.read(address, size.saturating_mul(count))?, Some(count))
            }
            "write" => {
                (FIRST_FILE + call.word(0)?, self.memory.read(call.word(1)?, call.word(2)?)?, None)
            }
            "printf" | "vprintf" => (STANDARD, self.formatted(call, 0)?, None),
            "fprintf" | "vfprintf" => (call.word(0)?, self.formatted(call, 1)?, None),
            "sprintf" | "vsprintf" | "snprintf" | "vsnprintf" => {
                let is_bounded = call.name.ends_with("snprintf");
                let (text, room) = (
                    self.formatted(call, 1 + usize::from(is_bounded))?,
                    if is_bounded { call.word(1)? } else { u64::MAX },
                );
                if room > 0 {
                    self.memory.write(
                        call.word(0)?,
                        &[&text[..text.len().min(room as usize - 1)], &[0]].concat(),
                    )?;
                }
                return Ok(Some(text.len() as u64));
            }
            "fflush" => {
                return Ok(Some(self.libc.streams.iter_mut().any(|it| it.flush().is_err()).into()));
            }
            _ => return Ok(None),
        };
        self.write_to(file, &bytes).map(|count| result.or(Some(count)))
    }

    fn static_object(
        &mut self,
        name: &'static str,
        make: impl FnOnce(&mut Self) -> Outcome<u64>,
    ) -> Outcome<u64> {
        if !self.libc.statics.contains_key(name) {
            let address = make(self)?;
            self.libc.statics.insert(name, address);
        }
        Ok(self.libc.statics[name])
    }

    fn process(&mut self, call: &Call) -> Outcome<Option<u64>> {
        Ok(Some(match call.name {
            "exit" | "_exit" | "_Exit" => {
                self.libc.exit_handlers.retain(|_| call.name == "exit");
                return Err(Box::new(Cause::Exit(call.word(0)? as i32)));
            }
            "abort" | "_ZSt9terminatev" | "__cxa_pure_virtual" | "__cxa_call_unexpected" => {
                return abort(format_args!("it calls `{}`", call.name));
            }
            "__assert_fail" => {
                let text = self.memory.string(call.word(0)?, u64::MAX)?;
                return abort(format_args!("the assertion `{}` fails", text.escape_ascii()));
            }
            "atexit" | "__cxa_atexit" => {
                let argument = if call.name == "atexit" { 0 } else { call.word(1)? };
                self.libc.exit_handlers.push((call.word(0)?, argument));
                0
            }
            "__cxa_guard_acquire" => (self.memory.number(call.word(0)?, 1)? == 0).into(),
            "__cxa_guard_release" => self.memory.write(call.word(0)?, &[1]).map(|()| 0)?,
            "__errno_location" => {
                self.static_object("errno", |it| it.memory.store_new(Kind::Variable, &[0; 4]))?
            }
            // The environment is empty and no time passes, so that every run is the same.
            "getenv" | "clock" | "__clear_cache" | "__cxa_guard_abort" => 0,
            "time" => match call.word(0)? {
                0 => 0,
                address => self.memory.write(address, &[0; 8]).map(|()| 0)?,
            },
            "qsort" => self.sort(call.words()?).map(|()| 0)?,
            _ => return Ok(None),
        }))
    }

    /// By binary insertion, which is stable and trusts the comparison with nothing.
    fn sort(&mut self, [base, count, size, compare]: [u64; 4]) -> Outcome<()> {
        let (before, mut order) =
            (self.memory.bytes(base, count.saturating_mul(size), true)?.to_vec(), Vec::new());
        for index in (0..count).filter(|_| size > 0) {
            let mut range = 0..order.len();
            while !range.is_empty() {
                let middle = range.start.midpoint(range.end);
                let results =
                    self.call_back(compare, &[base + order[middle] * size, base + index * size])?;
                match results.first().and_then(Bits::known) {
                    Some(sign) if sign as i32 <= 0 => range.start = middle + 1,
                    Some(_) => range.end = middle,
                    None => return undefined("the result of a comparison for `qsort` is poison"),
                }
            }
            order.insert(range.start, index);
        }
        let sorted =
            order.iter().flat_map(|&index| &before[(index * size) as usize..][..size as usize]);
        self.memory
            .bytes(base, count * size, true)?
            .iter_mut()
            .zip(sorted)
            .for_each(|(to, from)| *to = *from);
        Ok(())
    }
}
