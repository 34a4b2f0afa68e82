//! Ends nodes. Until the function is complete, an edge's target is a label.

use bisel_emit::Operand;
use bisel_ir::IntPredicate::{self, Eq, Sge, Ugt};
use bisel_ir::{Block, Edge, Inst, Op, Type, Value};
use bisel_target::Rules;
use bisel_target::switch::{MAX_CHAIN, clusters};
use bisel_target::tape::live_arguments;
use smallvec::SmallVec;

use super::Lowering;
use crate::Machine;
use crate::body::{Exit, Move, NONE, Node, Span};
use crate::description::do_zero_extend;
use crate::forms::*;

/// A value and its label.
type Case = (i64, u32);
/// The edges that need a node for their arguments, each with its label.
type Detours = SmallVec<[(u32, Edge); 2]>;

/// So many more entries of a table are shorter than a subtraction.
const MAX_PADDING: i64 = 3;

impl Lowering<'_> {
    pub(super) fn new_label(&mut self) -> u32 {
        self.buffers.nodes.push(NONE);
        self.buffers.nodes.len() as u32 - 1
    }

    /// To the node that is being filled.
    #[inline]
    pub(super) fn bind_label(&mut self, label: u32) {
        self.buffers.nodes[label as usize] = self.body.nodes.len() as u32;
    }

    #[inline]
    pub(super) fn end_node(
        &mut self,
        exit: Exit,
        operand: Value,
        labels: impl IntoIterator<Item = u32>,
    ) {
        if operand != Value::NONE {
            self.count_use(operand);
        }
        let body = &mut *self.body;
        let (first_edge, first_move) =
            (body.targets.len(), body.nodes.last().map_or(0, |it| it.moves.end));
        body.targets.extend(labels);
        body.nodes.push(Node {
            insts: Span::new(self.node_start as usize, body.insts.len()),
            exit,
            operand,
            origin: self.origin,
            edges: Span::new(first_edge, body.targets.len()),
            moves: Span::new(first_move as usize, body.moves.len()),
            tokens: Span::default(),
        });
        self.node_start = body.insts.len() as u32;
    }

    pub(super) fn terminator(&mut self, block: Block, inst: &Inst) {
        let (function, mut detours) = (self.subject.function, Detours::new());
        let edges = function.edges(block);
        match inst.op {
            // Nothing unwinds.
            Op::Jump | Op::Invoked => self.jump(edges[0]),
            Op::Branch => {
                Machine::apply(self);
                let labels = [edges[0], edges[1]].map(|edge| self.route(edge, &mut detours));
                self.end_node(Exit::Branch, self.condition, labels);
            }
            Op::Return => {
                self.check_protector();
                let result = function.signature().results.iter().zip(function.list_of(inst)).next();
                let value =
                    result.map_or(Value::NONE, |(result, &value)| self.handed_over(result, value));
                self.end_node(Exit::Return, value, []);
            }
            Op::Switch => {
                let (ty, mut value) = (inst.ty(), self.operand(inst.arg(0)));
                let mut mask = -1;
                if ty.bits() < 32 {
                    (value, mask) =
                        (do_zero_extend(self, value, ty.bits().into()), (1 << ty.bits()) - 1);
                }
                let default = self.route(edges[0], &mut detours);
                let mut cases: Vec<Case> = (function.list_of(inst).iter().zip(&edges[1..]))
                    .map(|(&case, &edge)| {
                        (function.def(case).bits() & mask, self.route(edge, &mut detours))
                    })
                    .filter(|case| case.1 != default)
                    .collect();
                self.search(value, ty == Type::I64, &clusters(&mut cases), default);
            }
            Op::IndirectJump if !edges.is_empty() => {
                let (value, default) =
                    (self.operand(inst.arg(0)), self.route(edges[0], &mut detours));
                let taken =
                    edges[1..].iter().filter(|edge| function.block(edge.target).address_taken);
                let mut cases: Vec<Case> = taken
                    .map(|&edge| {
                        (
                            self.buffers.address_of(function, edge.target).into(),
                            self.route(edge, &mut detours),
                        )
                    })
                    .collect();
                cases.sort_unstable();
                cases.dedup();
                self.search(value, false, &clusters(&mut cases), default);
            }
            _ => self.end_node(Exit::Trap, Value::NONE, []),
        }
        for (label, edge) in detours {
            self.bind_label(label);
            self.jump(edge);
        }
    }

    #[inline]
    fn jump(&mut self, edge: Edge) {
        for (param, arg) in live_arguments(self.subject.function, edge) {
            let (to, from) = (self.mapped(param), self.operand(arg));
            self.count_use(from);
            self.body.moves.push(Move { to, from });
        }
        self.end_node(Exit::Jump, Value::NONE, [edge.target.0]);
    }

    /// The label for one of several edges. Those to the same block have the same arguments.
    #[inline]
    fn route(&mut self, edge: Edge, detours: &mut Detours) -> u32 {
        let function = self.subject.function;
        if live_arguments(function, edge).next().is_none() {
            return edge.target.0;
        }
        self.buffers.routes.resize(function.block_count(), (NONE, 0));
        if self.buffers.routes[edge.target.index()].0 != self.origin.0 {
            let label = self.new_label();
            self.buffers.routes[edge.target.index()] = (self.origin.0, label);
            detours.push((label, edge));
        }
        self.buffers.routes[edge.target.index()].1
    }

    fn integer(&mut self, is_long: bool, number: i64) -> Value {
        if is_long {
            self.emit(I64_CONST, &[], &[Operand::Int(number)])
        } else {
            self.number(number)
        }
    }

    /// Ends the node, and goes on in one for where the comparison fails.
    fn leave_if(
        &mut self,
        (value, is_long): (Value, bool),
        predicate: IntPredicate,
        number: i64,
        label: u32,
    ) {
        let condition = if (predicate, number) == (Eq, 0) {
            self.emit(if is_long { I64_EQZ } else { I32_EQZ }, &[value], &[])
        } else {
            let operands = [value, self.integer(is_long, number)];
            self.emit(
                if is_long { I64_COMPARE } else { I32_COMPARE },
                &operands,
                &[Operand::Int(predicate as i64)],
            )
        };
        self.branch_or_continue(condition, label);
    }

    pub(super) fn branch_or_continue(&mut self, condition: Value, label: u32) {
        let next = self.new_label();
        self.end_node(Exit::Branch, condition, [label, next]);
        self.bind_label(next);
    }

    /// A binary search among tables and single cases.
    fn search(&mut self, value: Value, is_long: bool, clusters: &[&[Case]], default: u32) {
        match clusters {
            [cases] if cases.len() > 1 => self.table(value, is_long, cases, default),
            _ if clusters.len() <= MAX_CHAIN && clusters.iter().all(|cases| cases.len() == 1) => {
                for &(case, label) in clusters.iter().copied().flatten() {
                    self.leave_if((value, is_long), Eq, case, label);
                }
                self.end_node(Exit::Jump, Value::NONE, [default]);
            }
            _ => {
                let ((below, above), upper_half) =
                    (clusters.split_at(clusters.len() / 2), self.new_label());
                self.leave_if((value, is_long), Sge, above[0][0].0, upper_half);
                self.search(value, is_long, below, default);
                self.bind_label(upper_half);
                self.search(value, is_long, above, default);
            }
        }
    }

    fn table(&mut self, mut index: Value, is_long: bool, cases: &[Case], default: u32) {
        let (low, high) = (cases[0].0, cases[cases.len() - 1].0);
        let low = if (0..=MAX_PADDING).contains(&low) { 0 } else { low };
        if low != 0 {
            let operands = [index, self.integer(is_long, low)];
            index = self.emit(if is_long { I64_SUB } else { I32_SUB }, &operands, &[]);
        }
        if is_long {
            self.leave_if((index, true), Ugt, high - low, default);
            index = self.emit(I32_WRAP, &[index], &[]);
        }
        let mut cases = cases.iter().peekable();
        let labels = (low..=high)
            .map(|each| cases.next_if(|case| case.0 == each).map_or(default, |case| case.1));
        self.end_node(Exit::Table, index, labels.chain([default]));
    }
}
