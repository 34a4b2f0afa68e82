//! The passes of the `-O2` tier that work on generic SSA; see `docs/generic-passes.md`.
//!
//! A pass takes a finished function and leaves one. In between, it edits a `Graph`. All passes are
//! near-linear, none recurses without a small bound, and none looks at debug information to decide.

mod banks;
mod branches;
mod control;
mod dead;
mod environment;
mod flow;
mod fold;
mod graph;
mod hoist;
mod loops;
mod numbers;
mod place;
mod prepare;
mod pressure;
mod promote;
mod roots;
mod sink;
mod stores;
mod strength;
mod switch;

use bisel_ir::Function;
pub use environment::{Addressing, Environment};
use flow::Flow;
use graph::Graph;
pub use prepare::{Preparer, Recipe};

/// How often folding may open the way for more.
const MAX_ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    CleanUp,
    Combine,
    LowerSwitch,
    SelectBanks,
    Recombine,
    Hoist,
    StrengthReduce,
    Sink,
}

/// The passes in their order, each with its name on the command line.
pub const BEFORE_LEGALIZING: &[(&str, Pass)] =
    &[("clean-up", Pass::CleanUp), ("combine", Pass::Combine)];
pub const AFTER_LEGALIZING: &[(&str, Pass)] = &[
    ("lower-switch", Pass::LowerSwitch),
    ("select-banks", Pass::SelectBanks),
    ("recombine", Pass::Recombine),
    ("hoist", Pass::Hoist),
    ("strength-reduce", Pass::StrengthReduce),
    ("sink", Pass::Sink),
];

/// Runs passes, reusing its memory.
#[derive(Default)]
pub struct Simplifier {
    graph: Graph,
    flow: Flow,
    loops: loops::Loops,
    pressure: pressure::Pressure,
    banks: banks::Buffers,
    control: control::Buffers,
    dead: dead::Buffers,
    folding: fold::Buffers,
    promotion: promote::Buffers,
    sinking: sink::Buffers,
    switches: switch::Buffers,
}

impl Simplifier {
    pub fn run(&mut self, pass: Pass, function: &mut Function, environment: &Environment) {
        self.run_all([pass], function, environment);
    }

    /// Faster than running them one by one, since the function is finished only once.
    pub fn run_all(
        &mut self,
        passes: impl IntoIterator<Item = Pass>,
        function: &mut Function,
        environment: &Environment,
    ) {
        self.graph.take(function);
        passes.into_iter().for_each(|pass| self.apply(pass, environment));
        self.flow.find_edges(&mut self.graph);
        self.graph.give_back(function);
    }

    fn apply(&mut self, pass: Pass, env: &Environment) {
        let Simplifier { graph, flow, loops, pressure, .. } = self;
        match pass {
            Pass::CleanUp => self.clean_up(env),
            Pass::Combine => {
                self.fold(env, true);
                stores::merge(&mut self.graph, &mut self.flow, env);
                roots::inline(&mut self.graph, env);
                branches::expand(&mut self.graph, env);
            }
            Pass::LowerSwitch => switch::lower(graph, &mut self.switches, env),
            Pass::SelectBanks => banks::run(graph, flow, &mut self.banks, env),
            Pass::Recombine => {
                self.fold(env, true);
                self.simplify_control();
            }
            // After a second return, a register may hold what a later turn of a loop put there.
            Pass::Hoist | Pass::StrengthReduce if graph.returns_twice => {}
            Pass::Hoist => hoist::run(graph, flow, loops, pressure, env),
            Pass::StrengthReduce => {
                if strength::run(graph, flow, loops, pressure, env) {
                    dead::run(graph, flow, &mut self.dead);
                    self.fold(env, true);
                }
            }
            Pass::Sink => sink::run(graph, flow, loops, &mut self.sinking, env),
        }
    }

    fn clean_up(&mut self, env: &Environment) {
        for round in 0..MAX_ROUNDS {
            let has_promoted =
                promote::run(&mut self.graph, &mut self.flow, &mut self.promotion, env);
            if round > 0 && !has_promoted {
                break;
            }
            self.simplify_control();
            self.fold(env, false);
            if !has_promoted {
                break;
            }
        }
        dead::run(&mut self.graph, &mut self.flow, &mut self.dead);
        branches::flatten(&mut self.graph, &mut self.flow, env);
        self.simplify_control();
    }

    fn simplify_control(&mut self) {
        control::simplify(&mut self.graph, &mut self.flow, &mut self.control);
    }

    /// Folds again as long as that decides branches.
    fn fold(&mut self, env: &Environment, lowers: bool) {
        for _ in 0..MAX_ROUNDS {
            if !fold::run(&mut self.graph, &mut self.flow, &mut self.folding, env, lowers) {
                break;
            }
            self.simplify_control();
        }
    }
}
