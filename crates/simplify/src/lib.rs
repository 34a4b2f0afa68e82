//! The passes of the `-O2` tier that work on generic SSA; see `docs/generic-passes.md`.
//!
//! A pass takes a finished function and leaves one. In between, it edits a `Graph`. All passes are
//! near-linear, none recurses without a small bound, and none looks at debug information to decide.

#![allow(dead_code)]

mod environment;
mod flow;
mod graph;
mod numbers;
mod switch;

use bisel_ir::Function;
pub use environment::{Addressing, Environment};
use flow::Flow;
use graph::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    LowerSwitch,
}

/// The passes in their order, each with its name on the command line.
pub const BEFORE_LEGALIZING: &[(&str, Pass)] = &[];
pub const AFTER_LEGALIZING: &[(&str, Pass)] = &[("lower-switch", Pass::LowerSwitch)];

/// Runs passes, reusing its memory.
#[derive(Default)]
pub struct Simplifier {
    graph: Graph,
    flow: Flow,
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
        for pass in passes {
            match pass {
                Pass::LowerSwitch => {
                    switch::lower(&mut self.graph, &mut self.switches, environment)
                }
            }
        }
        self.flow.find_edges(&mut self.graph);
        self.graph.give_back(function);
    }
}
