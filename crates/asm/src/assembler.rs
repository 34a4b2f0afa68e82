//! Runs the statements, again and again until every label stays where it is, and gathers a unit.
//!
//! A statement that fails may only lack a later label, so errors count in the last pass alone.
//! Branches start long and shrink. If that does not settle, a branch that was long stays long.

use bisel_emit::{Code, Definition, Features, Mention, Source, Unit, UnitReloc, UnitSection};
use bisel_emit::{Instruction, UnitSymbol, to_bytes};
use object::elf::{SHF_TLS, STT_TLS};
use rustc_hash::FxHashMap;

use crate::directive::{Frames, Sections};
use crate::macros::Macros;
use crate::scan::trim;
use crate::symbols::{Anchor, Place, Symbols};
use crate::tracer::Tracer;
use crate::{Dialect, Res, Scanner, Value, statements};

const SHRINKING_PASSES: u32 = 10;
const MAX_PASSES: u32 = 40;
const MAX_BYTES: u64 = 1 << 28;

/// The bytes of an instruction, and what the linker must put in them.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    pub bytes: Vec<u8>,
    pub references: Vec<Reference>,
    /// For a trace: the form that has given the bytes, and its target.
    pub instruction: Option<(Instruction, Option<Value>)>,
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub offset: usize,
    pub elf: u32,
    /// An address, whose specifier has been taken into account and removed.
    pub target: Value,
}

pub struct Assembler<'a> {
    pub features: Features,
    /// For directives that save the features and restore them.
    pub saved_features: Vec<Features>,
    /// Whether the target's other syntax is in force.
    pub is_alternative: bool,
    pub(crate) dialect: &'a Dialect,
    pub(crate) source: &'a Source<'a>,
    pub(crate) symbols: Symbols,
    pub(crate) sections: Sections,
    pub(crate) frames: Frames,
    pub(crate) macros: Macros,
    pub(crate) scratch: Option<Code>,
    /// Why a form that nearly matched did not.
    pub near_miss: Option<String>,
    /// The size that the statement at hand must keep.
    pub(crate) least_size: usize,
    pub(crate) tracer: Option<Tracer>,
    relocs: Vec<(Place, u32, Anchor, i64)>,
    /// Where each statement starts, and its size: in this pass, and in the one before.
    layout: Vec<(Place, usize)>,
    previous_layout: Vec<(Place, usize)>,
    total_size: u64,
    pass: u32,
    error: Option<String>,
}

impl Dialect {
    pub fn assemble(&self, source: &Source) -> Res<Unit> {
        if source.origin.is_none() && source.text.contains(Mention::MARK) {
            return Err("the text holds the control character 0x01".into());
        }
        let statements = statements::split(source.text, self.platform.syntax.comment)?;
        let (mut symbols, mut previous_layout) = (Symbols::default(), Vec::new());
        for pass in 0..MAX_PASSES {
            let mut assembler = Assembler {
                features: source.features,
                saved_features: Vec::new(),
                is_alternative: source.is_alternative,
                dialect: self,
                source,
                symbols,
                sections: Sections::new(self, source),
                frames: Frames::new(self, source),
                macros: Macros::default(),
                scratch: None,
                near_miss: None,
                least_size: 0,
                tracer: source.is_traced.then(Tracer::default),
                relocs: Vec::new(),
                layout: Vec::new(),
                previous_layout,
                total_size: 0,
                pass,
                error: None,
            };
            let outcome = assembler.run(&statements, 0).and_then(|_| assembler.close());
            let is_settled = pass == 0 || assembler.layout == assembler.previous_layout;
            if assembler.macros.is_exhausted() || !assembler.symbols.start_pass(is_settled) {
                return match assembler.error.take().or(outcome.err()) {
                    Some(message) => Err(readable(&message)),
                    None => Ok(assembler.into_unit()),
                };
            }
            (symbols, previous_layout) = (assembler.symbols, assembler.layout);
        }
        Err("the places of the labels depend on themselves, and do not settle".into())
    }
}

/// A message with its users' text as they wrote it.
fn readable(message: &str) -> String {
    let parts = message.split(Mention::MARK).enumerate();
    let text: String =
        parts.map(|(index, part)| if index % 2 == 0 { part } else { "NAME" }).collect();
    String::from_utf8_lossy(&to_bytes(&text)).replace(|char: char| char.is_control(), " ")
}

impl Assembler<'_> {
    pub(crate) fn place(&self) -> Place {
        let section = self.sections.current;
        Place { section, offset: self.sections.all[section as usize].bytes.len() as u64 }
    }

    /// The address of the next byte.
    pub fn here(&self) -> Value {
        Value::at(Anchor::Place(self.place()))
    }

    /// How far `target` is from the next byte, if the linker cannot change that.
    pub fn distance_to(&self, target: &Value) -> Option<i64> {
        let is_plain = target.minus.is_none() && target.specifier.is_none();
        let to = target.plus.filter(|&to| is_plain && !self.symbols.is_replaceable(to))?;
        Some(self.symbols.distance(Anchor::Place(self.place()), to)?.wrapping_add(target.addend))
    }

    /// Linkers want to be told of a symbol that a relocation treats as thread-local.
    pub fn mark_thread_local(&mut self, target: &Value) {
        if let Some(Anchor::Symbol(index)) = target.plus {
            self.symbols.current[index as usize].elf_type = Some(STT_TLS);
        }
    }

    pub fn emit(&mut self, encoded: Encoded) -> Res<()> {
        let start = self.place();
        let instruction = encoded.instruction.map(|(instruction, target)| {
            let first = encoded.references.first();
            let elf = first.map(|reference| reference.elf);
            (Instruction { elf, ..instruction }, target.or(first.map(|it| it.target.clone())))
        });
        for Reference { offset, elf, target } in encoded.references {
            let place = Place { offset: start.offset + offset as u64, ..start };
            match (target.plus, target.minus, target.specifier) {
                (Some(anchor), None, None) => self.relocs.push((place, elf, anchor, target.addend)),
                (.., Some(name)) => return Err(format!("`@{name}` is not supported here")),
                _ => return Err("no relocation can express this operand".into()),
            }
        }
        self.emit_bytes(&encoded.bytes)?;
        self.trace_instruction(instruction);
        Ok(())
    }

    pub fn emit_bytes(&mut self, bytes: &[u8]) -> Res<()> {
        self.room_for(bytes.len() as u64)?.extend_from_slice(bytes);
        Ok(())
    }

    /// The bytes of the current section, to which the caller adds `size` more.
    pub(crate) fn room_for(&mut self, size: u64) -> Res<&mut Vec<u8>> {
        if size > MAX_BYTES - self.total_size {
            return Err(format!(
                "the assembly is larger than the limit of {} MiB",
                MAX_BYTES >> 20
            ));
        }
        self.total_size += size;
        self.trace_bytes(size);
        Ok(&mut self.section().bytes)
    }

    pub(crate) fn section(&mut self) -> &mut UnitSection {
        &mut self.sections.all[self.sections.current as usize]
    }

    /// Does `action` as the work of a statement, whose failure does not end the pass.
    pub(crate) fn attempt(&mut self, text: &str, action: impl FnOnce(&mut Self) -> Res<()>) {
        let (start, number) = (self.place(), self.layout.len());
        let (before, size) = match self.previous_layout.get(number) {
            Some(&(before, size)) if before.section == start.section => (before, size),
            _ => (start, 0),
        };
        self.symbols.drift = (start.section, start.offset.wrapping_sub(before.offset) as i64);
        self.least_size = if self.pass < SHRINKING_PASSES { 0 } else { size };
        self.near_miss = None;
        self.trace_statement(text);
        self.layout.push((start, 0));
        if let Err(cause) = action(self) {
            self.note_error(text, &cause);
        }
        self.layout[number].1 =
            self.sections.all[start.section as usize].bytes.len() - start.offset as usize;
    }

    pub(crate) fn note_error(&mut self, statement: &str, cause: &str) {
        self.error.get_or_insert_with(|| format!("`{statement:.80}`: {cause}"));
    }

    /// Defines the labels that `statement` starts with, and gives the rest.
    pub(crate) fn labels<'s>(&mut self, statement: &'s str) -> &'s str {
        let mut rest = statement;
        while let Some((label, after)) = split_label(rest) {
            self.attempt(statement, |this| {
                let place = this.place();
                if let Ok(number) = label.parse() {
                    this.symbols.define_numbered(number, place);
                    return Ok(());
                }
                let symbol = this.symbol(&mut Scanner::new(label))?;
                let Place { section, offset } = place;
                this.symbols.define(symbol, Definition::At { section, offset }, false)
            });
            rest = after;
        }
        rest
    }

    /// An assignment, a directive or an instruction.
    pub(crate) fn statement(&mut self, text: &str) -> Res<()> {
        let mut scanner = Scanner::new(text);
        let first = scanner.word();
        let (mut ahead, rest) = (scanner, trim(scanner.rest));
        if !first.is_empty() && ahead.eat("=") && !ahead.rest.starts_with('=') {
            return self.assign(first, ahead.rest, true);
        }
        let name = first.to_ascii_lowercase();
        if !name.starts_with('.') {
            (self.dialect.instruction)(self, &name, rest)
        } else if (self.dialect.directive)(self, &name, rest)? {
            Ok(())
        } else {
            self.directive(&name, rest)
        }
    }

    fn close(&mut self) -> Res<()> {
        if self.source.origin.is_some() && self.sections.current != 0 {
            return Err("inline assembly must end in the section that it started in".into());
        } else if self.source.origin.is_some()
            && !self.section().bytes.len().is_multiple_of(self.dialect.shortest_form)
        {
            return Err("inline assembly must not end within an instruction".into());
        }
        self.symbols.drift = (0, 0);
        self.write_frames()
    }

    /// Leaves out the symbols that were only tried as operands.
    fn into_unit(self) -> Unit {
        let (mut sections, all) = (self.sections.all, &self.symbols.current);
        let (mut symbols, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number_of = |anchor: Anchor| {
            *numbers.entry(anchor).or_insert_with(|| {
                symbols.push(match anchor {
                    Anchor::Symbol(index) => all[index as usize].clone(),
                    Anchor::Place(Place { section, offset }) => UnitSymbol {
                        definition: Some(Definition::At { section, offset }),
                        ..UnitSymbol::default()
                    },
                });
                symbols.len() as u32 - 1
            })
        };
        let mut aliases = Vec::new();
        for (index, symbol) in (0..).zip(all) {
            if *symbol != (UnitSymbol { name: symbol.name.clone(), ..UnitSymbol::default() }) {
                let number = number_of(Anchor::Symbol(index));
                if let Some(Definition::Alias { symbol, offset }) = symbol.definition {
                    let symbol = number_of(Anchor::Symbol(symbol));
                    aliases.push((number, Definition::Alias { symbol, offset }));
                }
            }
        }
        for (Place { section, offset }, elf, anchor, addend) in self.relocs {
            let reloc = UnitReloc { offset, elf, symbol: number_of(anchor), addend };
            sections[section as usize].relocs.push(reloc);
        }
        let trace = self.tracer.map(|tracer| tracer.finish(number_of)).unwrap_or_default();
        for (number, definition) in aliases {
            symbols[number as usize].definition = Some(definition);
        }
        for symbol in &mut symbols {
            if let Some(Definition::At { section, .. }) = symbol.definition
                && sections[section as usize].flags.is_some_and(|flags| flags & SHF_TLS != 0)
            {
                symbol.elf_type = Some(STT_TLS);
            }
        }
        Unit { sections, symbols, cfi: self.frames.enclosing, trace }
    }
}

/// The label that `text` starts with, and what follows its colon.
pub(crate) fn split_label(text: &str) -> Option<(&str, &str)> {
    let mut scanner = Scanner::new(text);
    match (Mention::parse(text), scanner.peek()) {
        (Some((_, rest)), _) => scanner.rest = rest,
        (_, Some('"')) => drop(scanner.string().ok()?),
        _ => drop(scanner.word()),
    }
    let label = &text[..text.len() - scanner.rest.len()];
    (!label.is_empty() && scanner.eat(":")).then(|| (label, trim(scanner.rest)))
}
