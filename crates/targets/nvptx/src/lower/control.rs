//! Terminators. Blocks keep their order, and an edge's copies are made on that edge alone.

use bisel_ir::{Block, Edge, Op, Type, Value};
use bisel_target::Rules;
use bisel_target::switch::MAX_CHAIN;
use bisel_target::tape::live_arguments;

use super::operands::Bank;
use super::{Lowering, unsupported};
use crate::abi::Variables;
use crate::{Machine, put};

impl Lowering<'_> {
    pub(super) fn new_label(&mut self) -> u32 {
        self.next_label += 1;
        self.next_label - 1
    }

    pub(super) fn bind(&mut self, label: u32) {
        put!(self.text, "$L{label}:");
    }

    /// `next` is the block that follows.
    pub(super) fn terminator(
        &mut self,
        block: Block,
        next: Option<Block>,
        own: &Variables,
    ) -> Result<(), String> {
        let (function, inst) = (self.subject.function, self.inst());
        let edges = function.edges(block);
        match inst.op {
            Op::Jump => self.follow(edges[0], next),
            Op::Branch => {
                Machine::apply(&mut *self);
                // It is best to fall into an edge that has copies, and else into the next block.
                let rank = |edge: Edge| (!self.copies(edge).is_empty(), Some(edge.target) == next);
                let last = usize::from(rank(edges[1]) >= rank(edges[0]));
                self.follow_if(self.condition, last == 1, edges[1 - last]);
                self.follow(edges[last], next);
            }
            Op::Switch => {
                let value = self.extend(inst.ty(), self.mapped(inst.arg(0)), true);
                let numbers = function.list_of(inst).iter().map(|&it| function.def(it).bits());
                let mut cases: Vec<_> = numbers.zip(edges[1..].iter().copied()).collect();
                cases.sort_unstable_by_key(|case| case.0);
                let (value, bits) = (self.name(value), inst.ty().bits().max(Type::I32.bits()));
                let default = self.new_label();
                self.search((&value, bits), &cases, default, true);
                self.bind(default);
                self.follow(edges[0], next);
            }
            Op::Return => {
                if let Some(variable) = &own.result {
                    self.fill(
                        "$result",
                        variable,
                        function.list_of(inst),
                        function.signature().results,
                    );
                }
                self.text += "\tret;\n";
            }
            // Otherwise the assembler would see an edge to whatever follows.
            Op::Unreachable => self.text += "\texit;\n",
            op => return Err(unsupported(op)),
        }
        Ok(())
    }

    /// Finds the value, of so many bits, among sorted cases. The last search falls into the default.
    fn search(&mut self, value: (&str, u32), cases: &[(i64, Edge)], default: u32, is_last: bool) {
        let test = |this: &mut Self, relation: &str, case: i64| {
            let number = if case == i64::MIN { format!("{case:#x}") } else { case.to_string() };
            let mnemonic = format!("setp.{relation}.s{}", value.1);
            this.compute(Bank::Pred, &mnemonic, &format!("{}, {number}", value.0))
        };
        if cases.len() > MAX_CHAIN {
            let ((lower, upper), label) = (cases.split_at(cases.len() / 2), self.new_label());
            let is_upper = test(self, "ge", upper[0].0);
            self.branch_to(is_upper, true, label);
            self.search(value, lower, default, false);
            self.bind(label);
            return self.search(value, upper, default, is_last);
        }
        for &(case, edge) in cases {
            let is_equal = test(self, "eq", case);
            self.follow_if(is_equal, true, edge);
        }
        if !is_last {
            put!(self.text, "\tbra.uni\t$L{default};");
        }
    }

    fn branch_to(&mut self, condition: Value, sense: bool, label: u32) {
        let condition = self.name(condition);
        put!(self.text, "\t@{}{condition} bra\t$L{label};", if sense { "" } else { "!" });
    }

    fn follow_if(&mut self, condition: Value, sense: bool, edge: Edge) {
        if self.copies(edge).is_empty() {
            return self.branch_to(condition, sense, edge.target.0);
        }
        let past = self.new_label();
        self.branch_to(condition, !sense, past);
        self.follow(edge, None);
        self.bind(past);
    }

    fn follow(&mut self, edge: Edge, next: Option<Block>) {
        let mut copies = self.copies(edge);
        // The copies happen at once, so one that reads a parameter goes by another register.
        let mut written: Vec<_> = copies.iter().map(|copy| copy.1.0).collect();
        written.sort_unstable();
        for (bank, _, from) in copies.iter_mut().filter(|it| written.binary_search(&it.2.0).is_ok())
        {
            let saved = self.register(*bank);
            self.copy(*bank, saved, std::mem::replace(from, saved));
        }
        copies.into_iter().for_each(|(bank, to, from)| self.copy(bank, to, from));
        if Some(edge.target) != next {
            put!(self.text, "\tbra.uni\t$L{};", edge.target.0);
        }
    }

    /// Each is a bank, a destination and a source.
    fn copies(&self, edge: Edge) -> Vec<(Bank, Value, Value)> {
        let function = self.subject.function;
        let copy = |(param, arg)| {
            (Bank::of(function.type_of(param)), self.mapped(param), self.mapped(arg))
        };
        live_arguments(function, edge).map(copy).filter(|it| it.1 != it.2).collect()
    }
}
