//! Reads LLVM bitcode and text into Bisel's IR, and [`write`]s that as text, with no LLVM linked.
//!
//! [`read`] takes in the top level of a module and freezes it. The bodies of its functions are
//! decoded later, one at a time and on any thread, by a [`Decoder`].
//!
//! `bitcode` and `text` know only syntax. All that has a meaning is shared: `globals` makes the
//! module, and `lower` checks and translates instructions. So the two formats give the same IR.
//! Any input gives either an [`Error`] or functions that pass [`bisel_ir::verify::all`].

mod attributes;
mod bitcode;
mod constants;
mod error;
mod fold;
mod globals;
mod gpu;
mod intrinsics;
mod layout;
mod limits;
mod lower;
mod metadata;
mod opcodes;
mod parsed;
mod text;
mod types;
mod write;

use std::ops::Range;

use bisel_ir::{Function, Module, Program, Symbol, Value};

pub use error::Error;
use error::{Res, error};
use globals::Tables;
use limits::MAX_INPUT_BYTES;
use lower::{Outcome, Scratch};
pub use write::write;

/// Reads a module, in the format that its first bytes show, except for the bodies.
pub fn read(input: &[u8]) -> Result<(Module, Bodies<'_>), Error> {
    read_for(input, None)
}

/// The same, with the triple that is to replace the module's. It supplies a missing data layout,
/// and says whether address spaces are allowed.
pub fn read_for<'a>(input: &'a [u8], triple: Option<&str>) -> Result<(Module, Bodies<'a>), Error> {
    let is_bitcode = bitcode::is_bitcode(input);
    let parts = if input.len() > MAX_INPUT_BYTES {
        Err(error!("the input is larger than {MAX_INPUT_BYTES} bytes"))
    } else if is_bitcode {
        bitcode::read(input, triple).and_then(|(parsed, bitcode)| {
            Ok((globals::build(parsed)?, Source::Bitcode(Box::new(bitcode))))
        })
    } else {
        text::read(input, triple).map(|(built, text)| (built, Source::Text(Box::new(text))))
    };
    match parts {
        Ok(((module, tables), source)) => Ok((module, Bodies { tables, source })),
        Err(error) => Err(if is_bitcode { *error } else { *error.at(0..0) }),
    }
}

/// Whether the module's own triple is that of a GPU. This looks only at its start.
pub fn is_for_gpu(input: &[u8]) -> bool {
    let triple =
        if bitcode::is_bitcode(input) { bitcode::triple(input) } else { text::triple(input) };
    triple.is_some_and(|triple| gpu::is_target(None, &triple))
}

/// Reads a module with all of its bodies.
pub fn read_program(input: &[u8]) -> Result<Program, Error> {
    let (module, bodies) = read(input)?;
    let (mut decoder, mut functions) =
        (bodies.decoder(&module), vec![Function::default(); bodies.len()]);
    for (index, function) in functions.iter_mut().enumerate() {
        decoder.decode(index, function)?;
    }
    drop(decoder);
    Ok(Program { module, functions })
}

#[derive(Debug)]
enum Source<'a> {
    Bitcode(Box<bitcode::Bitcode<'a>>),
    Text(Box<text::Text<'a>>),
}

/// The functions that a module defines and that are to be compiled, in the order of the input.
#[derive(Debug)]
pub struct Bodies<'a> {
    tables: Tables,
    source: Source<'a>,
}

impl Bodies<'_> {
    pub fn len(&self) -> usize {
        self.tables.definitions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tables.definitions.is_empty()
    }

    pub fn symbol(&self, index: usize) -> Symbol {
        self.tables.definitions[index].symbol
    }

    /// Roughly how many instructions the body has.
    pub fn weight(&self, index: usize) -> usize {
        let body = self.tables.definitions[index].body;
        match &self.source {
            Source::Bitcode(bitcode) => bitcode.weight(body),
            Source::Text(text) => text.weight(body),
        }
    }

    /// Each thread needs its own. `module` is the one that came with these bodies.
    pub fn decoder<'s>(&'s self, module: &'s Module) -> Decoder<'s> {
        Decoder {
            bodies: self,
            module,
            scratch: Scratch::new(&self.tables),
            bitcode: bitcode::BodyReader::default(),
            text: text::BodyReader::default(),
        }
    }

    /// Where in the text is the instruction that `at` comes from, or without it the function's
    /// header? `None` for bitcode. This decodes the body again.
    pub fn locate(&self, module: &Module, index: usize, at: Option<Value>) -> Option<Range<usize>> {
        let Source::Text(text) = &self.source else { return None };
        let instruction = at.and_then(|at| {
            let mut decoder = self.decoder(module);
            decoder.text.track();
            // A flawed body is located too: that is how its error gets a place.
            decoder.run(index, &mut Function::default()).ok()?;
            decoder.text.origin(at)
        });
        Some(instruction.unwrap_or_else(|| text.header(self.tables.definitions[index].body)))
    }
}

/// Decodes bodies, reusing its buffers.
#[derive(Debug)]
pub struct Decoder<'s> {
    bodies: &'s Bodies<'s>,
    module: &'s Module,
    scratch: Scratch,
    bitcode: bitcode::BodyReader,
    text: text::BodyReader<'s>,
}

impl Decoder<'_> {
    /// Also reads what only an optimising tier has a use for: the weights of branches, and the
    /// flags `disjoint` and `exact`.
    pub fn with_hints(mut self, reads_hints: bool) -> Self {
        self.scratch.reads_hints = reads_hints;
        self
    }

    /// Replaces `into` with the body, finished and with its types and dominance checked.
    pub fn decode(&mut self, index: usize, into: &mut Function) -> Result<(), Error> {
        let (at, mut error) = match self.run(index, into) {
            Ok(Outcome::Flawed(at, error)) => (at, error),
            Ok(_) => return Ok(()),
            Err(error) => (None, error),
        };
        error.span = error.span.take().or_else(|| self.bodies.locate(self.module, index, at));
        error.function = Some(self.module.display_name(self.bodies.symbol(index)).into_owned());
        Err(*error)
    }

    fn run(&mut self, index: usize, function: &mut Function) -> Res<Outcome> {
        let mut with_prologue = false;
        loop {
            let tables = &self.bodies.tables;
            let job = lower::Job {
                module: self.module,
                tables,
                definition: &tables.definitions[index],
                scratch: &mut self.scratch,
                function,
                with_prologue,
            };
            let outcome = match &self.bodies.source {
                Source::Bitcode(bitcode) => self.bitcode.decode(bitcode, job)?,
                Source::Text(text) => self.text.decode(text, job)?,
            };
            match outcome {
                Outcome::NeedsPrologue => with_prologue = true,
                Outcome::Done => return Ok(self.scratch.verify(function)),
                Outcome::Flawed(..) => return Ok(outcome),
            }
        }
    }
}
