//! Parses cores, and the timings of instructions on them.

use super::Parser;
use crate::ast::{Core, Name, Timing};
use crate::diagnostic::Result;

impl Parser<'_> {
    pub(super) fn core(&mut self) -> Result<Core> {
        let name = self.word()?;
        self.expect("like")?;
        let model = self.text()?.text;
        self.expect("issues")?;
        let issue_width = self.small_number(1)?;
        self.expect("loads")?;
        let (load_latency, is_in_order) = (self.small_number(1)?, self.eat("in_order"));
        let cpus = if self.eat("tunes") { self.commas(Self::text)? } else { Vec::new() };
        Ok(Core { name, model, issue_width, load_latency, is_in_order, cpus })
    }

    pub(super) fn timing(&mut self) -> Result<Timing> {
        let subjects = self.commas(Self::subject)?;
        self.expect("=")?;
        Ok(Timing { subjects, columns: self.commas(Self::column)? })
    }

    fn subject(&mut self) -> Result<(Name, Option<Vec<Name>>)> {
        let name = self.name()?;
        let kinds = self.peek().is("(").then(|| self.parenthesised(Self::word));
        Ok((name, kinds.transpose()?))
    }

    fn column(&mut self) -> Result<(i64, [i64; 2])> {
        let (latency, cycles) = (self.small_number(0)?, self.small_number(1)?);
        Ok((latency, [cycles, if self.eat("/") { self.small_number(1)? } else { 1 }]))
    }

    fn small_number(&mut self, least: i64) -> Result<i64> {
        let start = self.peek().span;
        match self.int()? {
            number if (least..=255).contains(&number) => Ok(number),
            _ => self.since(start).fail(format!("expected a number from {least} to 255")),
        }
    }
}
