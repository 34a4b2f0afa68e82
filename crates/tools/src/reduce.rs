//! Shrinks a program for as long as a verdict holds.
//!
//! Each pass lists the changes that it could make, and they are tried in ever smaller groups. A
//! candidate is written as text and read back, so the judge only sees valid modules. One is only tried
//! if it is smaller, so the search ends.

mod passes;
mod rewrite;
mod sweep;

use std::hash::BuildHasher;

use bisel_ir::Program;
use rustc_hash::{FxBuildHasher, FxHashSet};

use passes::{PASSES, Pass};

/// The best so far.
pub struct Progress<'a> {
    pub pass: &'static str,
    pub text: &'a str,
    pub functions: usize,
    pub instructions: usize,
    pub tests: usize,
}

struct Search<'a, E> {
    program: Program,
    text: String,
    /// Whether the verdict survives the removal of dead code, which then follows every change.
    sweeps: bool,
    tried: FxHashSet<u64>,
    holds: &'a mut dyn FnMut(&Program, &str) -> Result<bool, E>,
    report: &'a mut dyn FnMut(Progress) -> Result<(), E>,
}

/// `holds` is given each candidate and its text. `report` hears of the start and of each gain.
/// Gives `None` if the verdict does not hold for the program as it is written out.
pub fn reduce<E>(
    program: Program,
    holds: &mut dyn FnMut(&Program, &str) -> Result<bool, E>,
    report: &mut dyn FnMut(Progress) -> Result<(), E>,
) -> Result<Option<Program>, E> {
    let text = bisel_llvm::write(&program);
    if !holds(&program, &text)? {
        return Ok(None);
    }
    let mut search =
        Search { program, text, sweeps: false, tried: FxHashSet::default(), holds, report };
    search.report("start")?;
    loop {
        let before = search.size();
        if !search.sweeps {
            let swept = sweep::program(search.program.clone(), |_| true);
            search.sweeps =
                bisel_llvm::write(&swept) == search.text || search.attempt("dead code", swept)?;
        }
        PASSES.iter().try_for_each(|pass| search.run(pass))?;
        if search.size() == before {
            return Ok(Some(search.program));
        }
    }
}

impl<E> Search<'_, E> {
    fn size(&self) -> (usize, usize) {
        (self.program.instruction_count(), self.text.len())
    }

    fn report(&mut self, pass: &'static str) -> Result<(), E> {
        let (functions, instructions) =
            (self.program.functions.len(), self.program.instruction_count());
        (self.report)(Progress {
            pass,
            text: &self.text,
            functions,
            instructions,
            tests: self.tried.len() + 1,
        })
    }

    fn run(&mut self, pass: &Pass) -> Result<(), E> {
        let mut changes = (pass.list)(&self.program);
        let mut group = changes.len();
        while group > 0 {
            // From the end, since that is where the users of values are.
            let mut end = changes.len();
            while end > 0 {
                let start = end.saturating_sub(group);
                if self.attempt(
                    pass.name,
                    passes::apply(&self.program, &changes[start..end], self.sweeps),
                )? {
                    changes = (pass.list)(&self.program);
                }
                end = start.min(changes.len());
            }
            group = (group / 2).min(changes.len());
        }
        Ok(())
    }

    fn attempt(&mut self, pass: &'static str, candidate: Program) -> Result<bool, E> {
        let Ok(program) = bisel_llvm::read_program(bisel_llvm::write(&candidate).as_bytes()) else {
            return Ok(false);
        };
        let text = bisel_llvm::write(&program);
        let is_worth_a_test = (program.instruction_count(), text.len()) < self.size()
            && self.tried.insert(FxBuildHasher.hash_one(&text));
        if !is_worth_a_test || !(self.holds)(&program, &text)? {
            return Ok(false);
        }
        (self.program, self.text) = (program, text);
        self.report(pass).map(|()| true)
    }
}
