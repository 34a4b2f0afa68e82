//! Runs any stretch of the passes. They are numbered in their order, the generic ones first.
//!
//! A function that comes from outside, from a text or a user's pass, is checked for the pass that
//! it is to enter. The passes themselves trust each other, unless the settings ask to verify.

use std::fmt;
use std::ops::Range;

use bisel_emit::{Code, Features};
use bisel_ir::{self as ir, Op, Type, Value};
use bisel_machine::{Flaw, Site, Stage};
use bisel_simplify::{AFTER_LEGALIZING, BEFORE_LEGALIZING};
use bisel_target::{Linking, Refusal};

use super::{IMPROVING, MACHINE_PASSES, Optimizer, STAGES};
use crate::Stop;

const LEGALIZE: usize = BEFORE_LEGALIZING.len();
const SELECT: usize = LEGALIZE + 1 + AFTER_LEGALIZING.len();
const END: usize = SELECT + MACHINE_PASSES.len();

/// The passes without which nothing can be selected.
pub const NEEDED_TO_SELECT: [&str; 3] = ["legalize", "lower-switch", "select"];

/// What a function is between two passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Generic,
    Legal,
    Machine(Stage),
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Level::Generic => "generic SSA",
            Level::Legal => "legal generic SSA",
            Level::Machine(Stage::Selected) => "machine SSA as it is selected",
            Level::Machine(Stage::CallsLowered) => "machine SSA with its calls lowered",
            Level::Machine(Stage::Allocated) => "allocated machine SSA",
            Level::Machine(Stage::Framed) => "machine SSA with its frame",
            Level::Machine(Stage::LaidOut) => "machine SSA that is laid out",
        })
    }
}

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    let [before, after] = [BEFORE_LEGALIZING, AFTER_LEGALIZING].map(|it| it.iter().map(|it| it.0));
    before.chain(["legalize"]).chain(after).chain(MACHINE_PASSES.iter().map(|pass| pass.0))
}

/// What the pass with this number takes; after the last, what the encoder does.
pub fn level_before(pass: usize) -> Level {
    let stage_of = |name| STAGES.iter().find(|it| it.0 == name).map(|it| it.1);
    match pass_names().take(pass).filter_map(stage_of).last() {
        Some(stage) => Level::Machine(stage),
        None if pass > LEGALIZE => Level::Legal,
        None => Level::Generic,
    }
}

impl Optimizer {
    /// Comes once the function is in place. A machine function keeps its own features.
    pub fn start(
        &mut self,
        features: Features,
        level: Level,
        linking: &Linking,
    ) -> Result<(), Stop> {
        let info = linking.module.function_info(self.function.generic.symbol);
        if info.naked {
            return Err(Stop::Declined("it is `naked`"));
        }
        self.for_size = self.settings.for_size || info.optimize_size;
        if level <= Level::Legal {
            self.function.features = features;
            self.legalizer.select(features);
        }
        Ok(())
    }

    /// Calls `done` with the number of each pass as it ends.
    pub fn run(
        &mut self,
        passes: Range<usize>,
        linking: &Linking,
        done: &mut dyn FnMut(usize),
    ) -> Result<(), Stop> {
        let mut next = passes.start;
        while next < passes.end {
            let first = next;
            next += 1;
            if first == LEGALIZE {
                self.legalizer.run_in_place(&mut self.function.generic, self.function.features)?;
            } else if first >= SELECT {
                let (name, run) = MACHINE_PASSES[first - SELECT];
                if first == SELECT || !(self.function.is_kept && IMPROVING.contains(&name)) {
                    run(self, linking)?;
                }
            } else {
                let is_legalized = first > LEGALIZE;
                let (list, end) = if is_legalized {
                    (AFTER_LEGALIZING, SELECT)
                } else {
                    (BEFORE_LEGALIZING, LEGALIZE)
                };
                next = passes.end.min(end);
                // These run as one, and each has ended when the next is asked for.
                let stretch = (first..next).map(|pass| {
                    (first..pass).last().into_iter().for_each(&mut *done);
                    list[list.len() - (end - pass)].1
                });
                self.simplify(stretch, is_legalized, linking);
            }
            if first > SELECT && self.function.is_kept {
                // An author's pins may leave no room for what a pass adds.
                self.check(next)?;
            } else if self.settings.verify || (cfg!(debug_assertions) && next == END) {
                let name = pass_names().nth(next - 1).unwrap_or_default();
                self.check(next).map_err(|flaw| {
                    Refusal::new(format!("internal error after `{name}`: {flaw}"))
                })?;
            }
            done(next - 1);
        }
        Ok(())
    }

    /// Gives the code, and the generic function whose tables go with it.
    pub fn encode(&mut self, linking: &Linking) -> Result<(&ir::Function, &Code), Stop> {
        Ok((&self.function.generic, self.emitter.run(&self.function, linking)?))
    }

    /// The function as selection sees it, with the rules that won and lost at each instruction.
    pub fn explain(
        &mut self,
        function: &ir::Function,
        features: Features,
        linking: &Linking,
    ) -> Result<String, Stop> {
        self.function.generic.clone_from(function);
        self.start(features, Level::Generic, linking)?;
        self.selector.cover.explanation = Some(Default::default());
        self.run(0..SELECT + 1, linking, &mut |_| ())?;
        Ok(self.selector.cover.take_explanation(&self.function.generic, linking.module))
    }

    /// Selects a function that is only part of an author's, and so must not be rearranged.
    pub fn select_as_written(&mut self, features: Features, linking: &Linking) -> Result<(), Stop> {
        self.start(features, Level::Generic, linking)?;
        let needed = pass_names().enumerate().filter(|it| NEEDED_TO_SELECT.contains(&it.1));
        { needed }.try_for_each(|(pass, _)| self.run(pass..pass + 1, linking, &mut |_| ()))
    }

    fn blame(&self, flaw: Flaw) -> Refusal {
        let function = &self.function;
        if !function.is_kept {
            return Refusal::new(flaw.message);
        }
        let origin = |site: Site| Some(site.index.and(Some(site))?.inst(function).origin);
        let is_added = |it: &(Site, _)| origin(it.0) == Some(Value::NONE);
        let cause = match flaw.related.last().filter(|it| is_added(it)) {
            Some(_) => ": Bisel needs that register to move other values, so leave it free here",
            None => "",
        };
        let at = origin(flaw.site).filter(|&it| it != Value::NONE);
        Refusal { at, message: format!("this instruction {}{cause}", flaw.problem) }
    }

    /// Whether the function is valid, and what the pass with this number takes.
    pub fn check(&self, pass: usize) -> Result<(), Refusal> {
        let (generic, level) = (&self.function.generic, level_before(pass));
        if level > Level::Legal {
            let own = Level::Machine(self.function.stage);
            return match own == level {
                true => bisel_machine::verify(&self.function).map_err(|it| self.blame(it)),
                false => Err(Refusal::new(format!("it is {own}, and not {level}"))),
            };
        }
        ir::verify::all(generic).map_err(|it| Refusal { at: Some(it.at), message: it.message })?;
        let has_tables = pass_names().take(pass).any(|name| name == "lower-switch");
        for at in generic.layout().iter().flat_map(|&block| generic.block(block).values()) {
            let fault = match level {
                Level::Legal if has_tables && !is_table(generic, at) => {
                    Some("a `switch` must have been lowered, to cases that count up from 0".into())
                }
                Level::Legal => self.legalizer.objection(generic, at),
                _ => is_resolved(generic, at).then(|| "this assembly has been legalized".into()),
            };
            if let Some(message) = fault {
                return Err(Refusal { at: Some(at), message });
            }
        }
        Ok(())
    }
}

/// Whether it is no `switch`, or one that is a jump table.
fn is_table(function: &ir::Function, at: Value) -> bool {
    let inst = function.def(at);
    let counts =
        || (0..).zip(function.list_of(inst)).all(|(n, &it)| function.as_const(it) == Some(n));
    inst.op != Op::Switch
        || (inst.ty() == Type::I64 && counts() && !function.list_of(inst).is_empty())
}

fn is_resolved(function: &ir::Function, at: Value) -> bool {
    let callee =
        Some(function.def(at)).filter(|it| it.op == Op::Call).map(|it| function.def(it.arg(0)));
    callee.is_some_and(|it| it.op == Op::Asm && function.asms[it.words[0] as usize].plan.is_some())
}
