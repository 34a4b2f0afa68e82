//! Decides which statements run, and how often: macros, repetition and conditions.
//!
//! All of it counts against one budget, so that no text runs for long.

use std::rc::Rc;

use bisel_emit::Definition;
use rustc_hash::FxHashMap;

use crate::assembler::split_label;
use crate::scan::trim;
use crate::{Assembler, Res, Scanner, split_operands, statements};

const MAX_DEPTH: u32 = 64;
/// The characters that repetition and macros may produce in one pass.
const BUDGET: usize = 1 << 24;

#[derive(Default)]
pub(crate) struct Macros {
    defined: FxHashMap<String, Rc<Macro>>,
    /// For `\@`.
    expansions: u32,
    spent: usize,
    /// The symbol that a condition has just asked for, if other assembly might define it.
    guard: Option<u32>,
}

impl Macros {
    pub fn is_exhausted(&self) -> bool {
        self.spent > BUDGET
    }
}

struct Macro {
    /// With their defaults.
    parameters: Vec<(String, String)>,
    /// Whether the last parameter takes all remaining arguments.
    is_variadic: bool,
    body: Vec<String>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Flow {
    Continue,
    ExitMacro,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Repeat,
    Macro,
    Condition,
}

/// The first word, in lower case, and the rest.
fn head(statement: &str) -> (String, &str) {
    let mut text = statement;
    while let Some((_, rest)) = split_label(text) {
        text = rest;
    }
    let mut scanner = Scanner::new(text);
    (scanner.word().to_ascii_lowercase(), trim(scanner.rest))
}

fn opens(word: &str) -> Option<Block> {
    match word {
        ".rept" | ".rep" | ".irp" | ".irpc" => Some(Block::Repeat),
        ".macro" => Some(Block::Macro),
        _ => word.starts_with(".if").then_some(Block::Condition),
    }
}

/// The index of the statement that ends a block or, in a condition, starts its next branch.
fn end_of(block: Block, statements: &[String]) -> Option<usize> {
    let mut depth = 0;
    statements.iter().position(|statement| {
        let word = head(statement).0;
        depth += i32::from(opens(&word) == Some(block));
        match (block, &*word) {
            (Block::Condition, ".else" | ".elseif") => return depth == 0,
            (Block::Repeat, ".endr")
            | (Block::Macro, ".endm" | ".endmacro")
            | (Block::Condition, ".endif") => depth -= 1,
            _ => {}
        }
        depth < 0
    })
}

/// Commas separate arguments, and so do spaces that are next to no operator.
fn arguments(text: &str) -> Vec<&str> {
    let is_simple = |part: &str| !part.contains(|char| "+-*/%&|^<>=!~([{\"'".contains(char));
    let words = |part| match is_simple(part) && !part.is_empty() {
        true => part.split_ascii_whitespace().collect(),
        false => vec![part],
    };
    split_operands(text).into_iter().flat_map(words).collect()
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text)
}

impl Assembler<'_> {
    /// Fails only if the statements cannot be followed any further.
    pub(crate) fn run(&mut self, mut statements: &[String], depth: u32) -> Res<Flow> {
        if depth > MAX_DEPTH {
            return Err(format!("macros and blocks nest more than {MAX_DEPTH} deep"));
        }
        while let Some((statement, rest)) = statements.split_first() {
            statements = rest;
            let text = self.labels(statement);
            let (word, operands) = head(text);
            let flow = match opens(&word) {
                Some(Block::Condition) => self.condition(text, &mut statements, depth)?,
                Some(block) => {
                    let end = end_of(block, rest).ok_or_else(|| format!("`{word}` has no end"))?;
                    statements = &rest[end + 1..];
                    if split_label(&rest[end]).is_some() {
                        return Err(format!("`{:.80}`: the end of a block has a label", rest[end]));
                    }
                    self.block(text, &rest[..end], depth)?
                }
                None if word == ".exitm" => Flow::ExitMacro,
                None => {
                    match self.macros.defined.get(&word).cloned() {
                        Some(called) => self.call(&called, text, depth)?,
                        None if word == ".purgem" => {
                            self.macros.defined.remove(&operands.to_ascii_lowercase());
                        }
                        None if text.is_empty() => {}
                        None => self.attempt(text, |this| this.statement(text)),
                    }
                    Flow::Continue
                }
            };
            if flow == Flow::ExitMacro {
                return Ok(flow);
            }
        }
        Ok(Flow::Continue)
    }

    /// Runs the first branch that holds, and moves `statements` past the `.endif`.
    fn condition<'s>(
        &mut self,
        mut test: &'s str,
        statements: &mut &'s [String],
        depth: u32,
    ) -> Res<Flow> {
        let mut flow = None;
        while head(test).0 != ".endif" {
            let end = end_of(Block::Condition, statements).ok_or("`.if` has no `.endif`")?;
            let (branch, next) = (&statements[..end], &statements[end]);
            *statements = &statements[end + 1..];
            let mut holds = false;
            if flow.is_none() {
                self.attempt(test, |this| this.holds(test).map(|answer| holds = answer));
            }
            let (guard, sizes) = (self.macros.guard.take(), self.size_outside_groups());
            if holds {
                flow = Some(self.run(branch, depth + 1)?);
                self.labels(next);
            }
            if let Some(symbol) = guard {
                let is_alone = head(next).0 == ".endif" && sizes == self.size_outside_groups();
                if !(is_alone && self.make_repeatable(symbol)) {
                    self.note_error(test, "inline assembly cannot see what other assembly defines");
                }
            }
            test = next;
        }
        Ok(flow.unwrap_or(Flow::Continue))
    }

    fn size_outside_groups(&self) -> usize {
        let sections = self.sections.all.iter().filter(|_| self.source.origin.is_some());
        sections.filter(|each| each.group.is_none()).map(|each| each.bytes.len()).sum()
    }

    /// Tracing probes use `.ifndef` to define a symbol once, in a comdat of its own. Doing so again
    /// does no harm.
    fn make_repeatable(&mut self, index: u32) -> bool {
        let symbol = &mut self.symbols.current[index as usize];
        let Some(Definition::At { section, .. }) = symbol.definition else { return false };
        let group = &self.sections.all[section as usize].group;
        symbol.is_repeatable = matches!(group, Some((name, true)) if symbol.name.ends_with(name));
        symbol.is_repeatable
    }

    fn holds(&mut self, test: &str) -> Res<bool> {
        let (word, operands) = head(test);
        Ok(match &*word {
            ".else" => true,
            ".if" | ".ifne" | ".elseif" => self.number(operands)? != 0,
            ".ifeq" => self.number(operands)? == 0,
            ".ifgt" => self.number(operands)? > 0,
            ".ifge" => self.number(operands)? >= 0,
            ".iflt" => self.number(operands)? < 0,
            ".ifle" => self.number(operands)? <= 0,
            ".ifb" | ".ifnb" => operands.is_empty() == (word == ".ifb"),
            ".ifc" | ".ifnc" | ".ifeqs" | ".ifnes" => {
                let (a, b) = operands.split_once(',').ok_or("expected two operands")?;
                (trim(a) == trim(b)) == matches!(&*word, ".ifc" | ".ifeqs")
            }
            ".ifdef" | ".ifndef" | ".ifnotdef" => {
                let symbol = self.symbol(&mut Scanner::new(operands))?;
                let is_defined = self.symbols.is_defined(symbol);
                if !is_defined && self.source.origin.is_some() {
                    self.macros.guard = Some(symbol);
                }
                is_defined == (word == ".ifdef")
            }
            _ => return Err("this directive is not supported".into()),
        })
    }

    fn block(&mut self, opening: &str, body: &[String], depth: u32) -> Res<Flow> {
        let (word, operands) = head(opening);
        let mut scanner = Scanner::new(operands);
        let name = scanner.word();
        scanner.eat(",");
        let rest = trim(scanner.rest);
        let values: Vec<&str> = match &*word {
            ".macro" => {
                self.macros
                    .defined
                    .insert(name.to_ascii_lowercase(), Macro::new(rest, body).into());
                return Ok(Flow::Continue);
            }
            ".irp" | ".irpc" if rest.is_empty() => vec![""],
            ".irp" => arguments(rest).into_iter().map(unquoted).collect(),
            ".irpc" => unquoted(rest).split_inclusive(|_| true).collect(),
            _ => {
                let mut count = 0;
                self.attempt(opening, |this| {
                    this.number_within(operands, 0, i64::MAX).map(|number| count = number)
                });
                for _ in 0..count {
                    self.spend(1 + body.iter().map(String::len).sum::<usize>())?;
                    if self.run(body, depth + 1)? == Flow::ExitMacro {
                        return Ok(Flow::ExitMacro);
                    }
                }
                return Ok(Flow::Continue);
            }
        };
        for value in values {
            if self.expand(body, &[(name, value)], depth)? == Flow::ExitMacro {
                return Ok(Flow::ExitMacro);
            }
        }
        Ok(Flow::Continue)
    }

    fn call(&mut self, called: &Macro, statement: &str, depth: u32) -> Res<()> {
        let mut values: Vec<(&str, &str)> =
            called.parameters.iter().map(|(name, default)| (&**name, &**default)).collect();
        let given = arguments(head(statement).1);
        let tail = given.get(values.len().saturating_sub(1)..).unwrap_or_default().join(", ");
        for (position, argument) in given.into_iter().enumerate() {
            let keyword = argument.split_once('=').and_then(|(key, value)| {
                Some((values.iter().position(|(name, _)| *name == trim(key))?, trim(value)))
            });
            let (index, value) = keyword.unwrap_or((position, argument));
            if called.is_variadic && index + 1 == values.len() {
                values[index].1 = &tail;
                break;
            }
            match values.get_mut(index) {
                Some(entry) if !value.is_empty() => entry.1 = unquoted(value),
                Some(_) => {}
                None => self.note_error(statement, "the macro has fewer parameters"),
            }
        }
        self.expand(&called.body, &values, depth).map(drop)
    }

    /// Runs `body` with each `\name` replaced by its value.
    fn expand(&mut self, body: &[String], values: &[(&str, &str)], depth: u32) -> Res<Flow> {
        let (mut text, count) = (String::new(), self.macros.expansions.to_string());
        self.macros.expansions += 1;
        for statement in body {
            let mut rest = statement.as_str();
            self.spend(rest.len() + 1)?;
            while let Some((before, after)) = rest.split_once('\\') {
                let is_word = |char: char| char.is_ascii_alphanumeric() || char == '_';
                let word = &after[..after.find(|char| !is_word(char)).unwrap_or(after.len())];
                let (value, length) = match values.iter().find(|(name, _)| *name == word) {
                    Some(&(_, value)) if !word.is_empty() => (value, word.len()),
                    _ if after.starts_with('@') => (&*count, 1),
                    _ if after.starts_with("()") => ("", 2),
                    _ if after.starts_with('\\') => ("\\\\", 1),
                    _ => ("\\", 0),
                };
                self.spend(value.len())?;
                text.extend([before, value]);
                rest = &after[length..];
            }
            text.extend([rest, "\n"]);
        }
        self.run(&statements::split(&text, self.dialect.platform.syntax.comment)?, depth + 1)
    }

    fn spend(&mut self, characters: usize) -> Res<()> {
        self.macros.spent += characters;
        if self.macros.is_exhausted() {
            return Err(format!("macros and repetition make over {} MiB of text", BUDGET >> 20));
        }
        Ok(())
    }
}

impl Macro {
    fn new(parameters: &str, body: &[String]) -> Macro {
        let parameter = |text: &str| {
            let (name, default) = text.split_once('=').unwrap_or((text, ""));
            (Scanner::new(name).word().to_string(), unquoted(trim(default)).to_string())
        };
        let parts = split_operands(parameters).into_iter().flat_map(|part| {
            let has_spaced_default = part.contains(" =") || part.contains("= ");
            if has_spaced_default { vec![part] } else { part.split_ascii_whitespace().collect() }
        });
        Macro {
            parameters: parts.map(parameter).collect(),
            is_variadic: parameters.ends_with(":vararg"),
            body: body.to_vec(),
        }
    }
}
