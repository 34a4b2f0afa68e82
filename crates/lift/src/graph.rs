//! Finds the blocks of one function: all the code that its entry leads to, in whatever section.

use std::collections::BTreeSet;

use bisel_emit::Reg;

use crate::Res;
use crate::listing::{Line, Listing};
use crate::step::{Callee, Step};
use crate::symbols::{FunctionEntry, Symbols};

/// What follows a call of these need not have the stack as deep.
#[rustfmt::skip]
const NEVER_RETURN: [&str; 9] = [
    "abort", "exit", "_exit", "_Exit", "longjmp", "_longjmp", "__longjmp_chk", "__assert_fail", "__stack_chk_fail",
];
/// How many lines before an indirect jump are searched for its address.
const LOOK_BACK: usize = 12;

/// How a block ends. Blocks are named by their first lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(usize),
    Branch([usize; 2]),
    /// To one of the function's labels, whose address is in the register.
    Indirect(Reg),
    /// By a return, or by a call that takes the function's place.
    Leave,
    Unreachable,
}

pub struct Block {
    pub lines: Vec<usize>,
    pub exit: Exit,
}

pub struct Graph {
    /// In the order of the file, but for the entry, which is first.
    pub blocks: Vec<Block>,
    /// Where an indirect jump may lead.
    pub labels: Vec<usize>,
}

struct Finder<'a> {
    entry: &'a FunctionEntry,
    listing: &'a Listing<'a>,
    symbols: &'a Symbols,
    labels: &'a [usize],
}

impl Graph {
    pub fn new(function: usize, listing: &Listing, symbols: &Symbols) -> Res<Graph> {
        let entry = &symbols.functions[function];
        let labels: BTreeSet<_> =
            entry.labels.iter().map(|it| it.0).chain(entry.tabled.iter().copied()).collect();
        let mut graph = Graph { blocks: Vec::new(), labels: labels.into_iter().collect() };
        if !entry.labels.is_empty() && !entry.tabled.is_empty() {
            return Err("it has both addresses of labels and tables of their distances".into());
        }
        let finder = Finder { entry, listing, symbols, labels: &graph.labels };
        let (mut starts, mut pending) = (BTreeSet::from([entry.line]), vec![entry.line]);
        let mut seen = BTreeSet::new();
        while let Some(line) = pending.pop() {
            if seen.insert(line) {
                let exit = finder.exit(line).map_err(|cause| listing.lines[line].blame(cause))?;
                let targets = exit.as_ref().map(|exit| graph.successors(exit));
                starts.extend(targets.iter().flatten());
                pending.extend(
                    targets.unwrap_or_else(|| listing.lines[line].next.into_iter().collect()),
                );
            }
        }
        let mut blocks = Vec::new();
        for &start in starts.range(entry.line..).chain(starts.range(..entry.line)) {
            let mut lines = vec![start];
            let exit = loop {
                let last = lines[lines.len() - 1];
                match (finder.exit(last)?, listing.lines[last].next) {
                    (Some(exit), _) => break exit,
                    (None, Some(next)) if starts.contains(&next) => break Exit::Jump(next),
                    (None, next) => lines.extend(next),
                }
            };
            blocks.push(Block { lines, exit });
        }
        if !graph.labels.is_empty() && !blocks.iter().any(|it| matches!(it.exit, Exit::Indirect(_)))
        {
            return Err("the address of one of its labels is taken, but nothing jumps there".into());
        }
        graph.blocks = blocks;
        Ok(graph)
    }

    pub fn successors(&self, exit: &Exit) -> Vec<usize> {
        match *exit {
            Exit::Jump(target) => vec![target],
            Exit::Branch(targets) => targets.into(),
            Exit::Indirect(_) => self.labels.clone(),
            Exit::Leave | Exit::Unreachable => Vec::new(),
        }
    }
}

impl Finder<'_> {
    /// `None` if the line only falls into the next.
    fn exit(&self, index: usize) -> Res<Option<Exit>> {
        let line = &self.listing.lines[index];
        let inner =
            line.target.and_then(|it| self.symbols.inner_line(it, self.listing)).map(|it| it.1);
        let next = line.next.filter(|&next| self.symbols.function_at(next).is_none());
        Ok(Some(match (line.steps.as_ref()?.last(), next) {
            (Some(Step::Return), _) => Exit::Leave,
            (Some(Step::Jump(Callee::Target)), _) => inner.map_or(Exit::Leave, Exit::Jump),
            (Some(&Step::Jump(Callee::Reg(reg))), _) if self.stays_inside(index, reg) => {
                Exit::Indirect(reg)
            }
            (Some(Step::Jump(_)), _) => Exit::Leave,
            (Some(Step::Branch(_)), Some(next)) => {
                let is_entry = |it: &usize| *it == self.entry.line;
                let own =
                    || self.listing.line_at(self.listing.locate(line.target?)?).filter(is_entry);
                Exit::Branch([
                    inner.or_else(own).ok_or("a branch may not leave its function")?,
                    next,
                ])
            }
            (Some(Step::Call(_) | Step::Trap(_)), None) => Exit::Unreachable,
            (Some(Step::Call(_)), _) if self.never_returns(line) => Exit::Unreachable,
            (Some(Step::Trap(_)), Some(next)) if self.is_target(next) => Exit::Unreachable,
            (_, None) => return Err("the function runs on beyond its end".into()),
            _ => return Ok(None),
        }))
    }

    fn never_returns(&self, line: &Line) -> bool {
        let callee = line
            .target
            .filter(|_| line.transfers())
            .map(|it| &self.listing.unit.symbols[it.0 as usize]);
        callee.is_some_and(|it| {
            it.definition.is_none() && NEVER_RETURN.iter().any(|name| name.as_bytes() == it.name)
        })
    }

    fn is_target(&self, line: usize) -> bool {
        let mut targets =
            self.listing.lines.iter().filter_map(|it| self.listing.locate(it.target?));
        self.labels.contains(&line)
            || targets.any(|place| self.listing.line_at(place) == Some(line))
    }

    /// Whether an indirect jump goes to a label, and is no call. With tables of distances, one whose
    /// address is a sum does. With whole addresses, all are taken to, as compilers' computed gotos do.
    fn stays_inside(&self, jump: usize, reg: Reg) -> bool {
        let lines = &self.listing.lines;
        let mut steps = lines[jump.saturating_sub(LOOK_BACK)..=jump]
            .iter()
            .rev()
            .flat_map(|it| it.steps.iter().flatten().rev());
        let def = steps.find(|step| step.writes(reg)).and_then(Step::plain);
        let is_sum = def.is_some_and(|plain| plain.form.name.split('.').any(|part| part == "add"));
        let is_own =
            |it: &&bisel_ir::DataReloc| self.entry.labels.iter().any(|label| label.1 == it.symbol);
        let mut relocs = self.symbols.module.data_relocs.iter().filter(is_own).peekable();
        let is_relative = !self.entry.tabled.is_empty()
            || (relocs.peek().is_some() && relocs.all(|it| it.minus.is_some()));
        !self.labels.is_empty() && (is_sum || !is_relative)
    }
}
