//! Puts the verifier's findings in the terms of the text: its places, and its names.

use bisel_machine::{Block, Flaw, Site, Value};
use bisel_mlir::Span;
use rustc_hash::FxHashMap;

use crate::Error;

struct BlockPlaces {
    label: String,
    own: Span,
    insts: Vec<Span>,
}

#[derive(Default)]
pub struct Places(FxHashMap<Block, BlockPlaces>);

impl Places {
    pub fn add_block(&mut self, block: Block, label: &str, own: Span, insts: Vec<Span>) {
        self.0.insert(block, BlockPlaces { label: label.into(), own, insts });
    }

    fn span(&self, site: Site) -> Option<Span> {
        let block = self.0.get(&site.block)?;
        Some(*site.index.and_then(|index| block.insts.get(index as usize)).unwrap_or(&block.own))
    }

    pub fn explain(&self, flaw: Flaw, names: FxHashMap<Value, &str>, whole: Span) -> Error {
        let subject = if flaw.site.index.is_some() { "instruction" } else { "block" };
        let problem = rename(&flaw.problem, "^", "bb", |it| Some(&self.0.get(&Block(it))?.label));
        let problem = rename(&problem, "%", "", |it| names.get(&Value(it)).copied());
        let related =
            flaw.related.iter().filter_map(|&(site, what)| Some((self.span(site)?, what)));
        Error {
            message: format!("this {subject} {problem}"),
            span: self.span(flaw.site).unwrap_or(whole),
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
