//! Puts what is said about a machine function in the terms of its text: its places, and its names.

use bisel_machine::{Block, Flaw, Function, Site, Value};
use bisel_mlir::Span;
use rustc_hash::FxHashMap;

use crate::Error;

#[derive(Default)]
pub struct Places {
    pub(super) whole: Span,
    pub(super) blocks: FxHashMap<Block, (String, Span)>,
    /// By the instructions' origins.
    pub(super) insts: Vec<Span>,
    pub(super) names: FxHashMap<Value, String>,
}

impl Places {
    /// For a generic function, given the place of each instruction.
    pub(crate) fn of_instructions(insts: Vec<Span>) -> Places {
        Places { insts, ..Places::default() }
    }

    pub fn instruction(&self, origin: bisel_ir::Value) -> Option<Span> {
        self.insts.get(origin.0 as usize).copied()
    }

    pub(super) fn span(&self, function: &Function, site: Site) -> Option<Span> {
        let own = site.index.and_then(|_| self.instruction(site.inst(function).origin));
        own.or_else(|| self.blocks.get(&site.block).map(|it| it.1))
    }

    /// The message, with the text's names for blocks and values.
    pub fn translate(&self, message: &str) -> String {
        let message = rename(message, "^", "bb", |it| Some(&self.blocks.get(&Block(it))?.0));
        rename(&message, "%", "", |it| self.names.get(&Value(it)).map(String::as_str))
    }

    pub(super) fn explain(&self, function: &Function, flaw: Flaw) -> Error {
        let subject = if flaw.site.index.is_some() { "instruction" } else { "block" };
        let related = flaw
            .related
            .iter()
            .filter_map(|&(site, what)| Some((self.span(function, site)?, what)));
        Error {
            message: format!("this {subject} {}", self.translate(&flaw.problem)),
            span: self.span(function, flaw.site).unwrap_or(self.whole),
            related: related.collect(),
        }
    }
}

/// The verifier writes a sigil, a prefix and a number. This puts a name after the sigil instead.
fn rename<'n>(
    text: &str,
    sigil: &str,
    prefix: &str,
    name: impl Fn(u32) -> Option<&'n str>,
) -> String {
    let renamed = |part: &str| {
        let rest = part.strip_prefix(prefix)?;
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        Some(format!("{}{rest}", name(digits.parse().ok()?)?))
    };
    let parts: Vec<_> = text.split(sigil).map(|it| renamed(it).unwrap_or(it.into())).collect();
    parts.join(sigil)
}
