//! Finds where each value occurs and where it is live.
//!
//! A value that is copied to or from a place of the instruction's own (a fixed register, a tied def
//! or a block's parameter) need not be in a register. It is live only up to, or from, the gap that
//! has the copy. A parameter is defined by each jump to its block.
//!
//! Each value's range is found by walking back from its uses. When that has cost too much, a value
//! with a long walk is *unbounded*: taken to be live everywhere, and so kept in a slot of its own.

use bisel_emit::Reg;
use bisel_machine::{Constraint, Flow, Function, Inst, Op, Operand, Role, Value};

use crate::NONE;
use crate::busy::Registers;
use crate::numbering::{Extent, Numbering};

/// How many blocks all the walks may visit: a base, and more for each point.
const BUDGET: (usize, usize) = (200_000, 12);
/// How many a walk may visit after that.
const SHORT_WALK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Use,
    Def,
    /// An early or a tied def, which has both points of its instruction.
    WholeDef,
    CopiedUse,
    CopiedDef,
    /// It needs no place of the value's own.
    Idle,
}

/// One for each operand, in order. On a jump, each argument's is followed by its parameter's.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub value: Value,
    pub kind: Kind,
    /// The first point at which it needs the value to have a place.
    pub at: u32,
    /// What a load or a store for it would cost.
    pub weight: f32,
    /// The other side of its copy: a fixed register, or another occurrence.
    pub fixed: Reg,
    pub partner: u32,
    /// The piece that covers it, if one does.
    pub piece: u32,
}

impl Occurrence {
    pub fn end(&self) -> u32 {
        self.at + 1 + u32::from(self.kind == Kind::WholeDef)
    }

    pub fn is_def(&self) -> bool {
        matches!(self.kind, Kind::Def | Kind::WholeDef | Kind::CopiedDef)
    }

    pub fn needs_register(&self) -> bool {
        matches!(self.kind, Kind::Use | Kind::Def | Kind::WholeDef)
    }
}

/// It starts with a def or with a block, and has no other def.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    pub value: Value,
}

#[derive(Clone, Copy, Default)]
pub struct Life {
    /// Ranges of `by_value` and of `segments`.
    occurrences: (u32, u32),
    segments: (u32, u32),
    /// The position of the block that defines it.
    pub home: u32,
    pub is_param: bool,
    /// It is a parameter that only one jump passes, which asks for it to be a range of its own.
    pub stands_apart: bool,
    pub is_unbounded: bool,
    /// Its def, if that can be repeated.
    pub recipe: Option<Inst>,
}

#[derive(Default)]
pub struct Liveness {
    pub occurrences: Vec<Occurrence>,
    pub lives: Vec<Life>,
    /// By half a point.
    pub insts: Vec<Option<Inst>>,
    by_value: Vec<u32>,
    segments: Vec<Segment>,
    /// By position: the last value that was found live into the block, and out of it.
    marks: Vec<[Value; 2]>,
    /// The positions of the blocks that the value at hand is in.
    visited: Vec<u32>,
    stack: Vec<u32>,
    budget: usize,
}

/// As in `add %rax, %rax`, a use may read its value where another use of it is overwritten. Gives
/// the def that does so.
fn shared_tie(inst: &Inst, operands: &[Operand], index: usize) -> Option<usize> {
    let (own, is_tied) = (operands[index], |at: &usize| operands[*at].role == Role::Tied);
    let is_plain = own.is_use() && !(index + 1..operands.len()).take(1).any(|at| is_tied(&at));
    let suits = |&def: &usize| {
        operands[def - 1].value == own.value
            && [Constraint::Reg, operands[def].constraint].contains(&own.constraint)
    };
    (1..operands.len())
        .filter(|_| is_plain && matches!(inst.op, Op::Form(_)))
        .filter(is_tied)
        .find(suits)
}

impl Liveness {
    pub fn occurrences_of(&self, value: Value) -> &[u32] {
        let (start, end) = self.lives[value.index()].occurrences;
        &self.by_value[start as usize..end as usize]
    }

    pub fn segments_of(&self, value: Value) -> &[Segment] {
        let (start, end) = self.lives[value.index()].segments;
        &self.segments[start as usize..end as usize]
    }

    /// Also reserves the registers that instructions themselves need.
    pub fn compute(
        &mut self,
        function: &Function,
        flow: &Flow,
        numbering: &Numbering,
        registers: &mut Registers,
    ) {
        self.occurrences.clear();
        self.insts.clear();
        self.lives.clear();
        self.lives.resize(function.values.len(), Life::default());
        for (home, extent) in (0..).zip(&numbering.extents) {
            let data = function.block(extent.block);
            for param in &data.params {
                let life = &mut self.lives[param.value.index()];
                (life.home, life.is_param) = (home, true);
                life.stands_apart = flow.predecessors(extent.block).len() == 1
                    && flow.loop_of(extent.block).is_none();
            }
            self.insts.push(None);
            for inst in data.insts.iter().filter(|inst| !matches!(inst.op, Op::Bind(_))) {
                self.add_inst(function, inst, home, extent, registers);
            }
        }
        self.sort_by_value();
        self.segments.clear();
        self.marks.clear();
        self.marks.resize(numbering.extents.len(), [Value::NONE; 2]);
        self.budget = BUDGET.0 + BUDGET.1 * numbering.end() as usize;
        for value in (0..function.values.len() as u32).map(Value) {
            let first = self.segments.len() as u32;
            let may_give_up = function.values[value.index()].pin.is_none();
            if self.walk(value, flow, numbering, may_give_up) {
                self.add_segments(value, numbering);
            } else {
                self.add_unbounded(value, numbering);
            }
            self.lives[value.index()].segments = (first, self.segments.len() as u32);
        }
    }

    fn add_inst(
        &mut self,
        function: &Function,
        inst: &Inst,
        home: u32,
        extent: &Extent,
        registers: &mut Registers,
    ) {
        let (gap, operands) = (2 * self.insts.len() as u32, function.operands(inst));
        self.insts.push(Some(*inst));
        registers.reserve(gap, gap + 2, function.destroyed(inst));
        if !matches!(inst.op, Op::Form(_)) {
            registers.reserve(gap + 1, gap + 2, function.clobbers(inst));
        }
        let first = self.occurrences.len();
        for (index, &Operand { value, role, mut constraint, .. }) in operands.iter().enumerate() {
            let pin = function.values[value.index()].pin;
            let shared = function.is_kept.then(|| shared_tie(inst, operands, index)).flatten();
            constraint = shared.map_or(constraint, |def| operands[def].constraint);
            let is_overwritten = shared.is_some()
                || operands.get(index + 1).is_some_and(|next| next.role == Role::Tied);
            let life = &mut self.lives[value.index()];
            if role != Role::Use {
                life.home = home;
                life.recipe = (function.is_repeatable(inst) && pin.is_none()).then_some(*inst);
            } else if pin.map(Constraint::Fixed) == Some(constraint) && !is_overwritten {
                constraint = Constraint::Reg;
            }
            let fixed = if let Constraint::Fixed(reg) = constraint { reg } else { Reg::NONE };
            if fixed != Reg::NONE {
                let (start, end) = match role {
                    _ if inst.op == Op::Receive => (extent.start, gap + 2),
                    Role::Use => (gap, gap + 1),
                    Role::Def => (gap + 1, gap + 2),
                    Role::Early | Role::Tied => (gap, gap + 2),
                };
                registers.reserve(start, end, fixed.set());
            }
            let is_copied = fixed != Reg::NONE || is_overwritten || inst.op == Op::Jump;
            let (kind, at) = match role {
                Role::Use if is_copied && life.recipe.is_some() => (Kind::Idle, gap - 1),
                Role::Use if is_copied => (Kind::CopiedUse, gap - 1),
                Role::Use => (Kind::Use, gap),
                _ if fixed != Reg::NONE || life.recipe.is_some() => (Kind::CopiedDef, gap + 2),
                Role::Def => (Kind::Def, gap + 1),
                Role::Early | Role::Tied => (Kind::WholeDef, gap),
            };
            let weight = if kind == Kind::CopiedDef && life.recipe.is_some() {
                0.0
            } else {
                extent.frequency
            };
            let partner = shared.map_or(NONE, |def| (first + def) as u32);
            let occurrence = Occurrence { value, kind, at, weight, fixed, partner, piece: NONE };
            self.occurrences.push(occurrence);
            if inst.op == Op::Jump {
                let target = function.block(extent.block).successors[0].target;
                let value = function.block(target).params[index].value;
                self.occurrences.push(Occurrence {
                    value,
                    kind: Kind::CopiedDef,
                    at: gap,
                    ..occurrence
                });
            }
            if inst.op == Op::Jump || (role == Role::Tied && fixed == Reg::NONE) {
                let def = self.occurrences.len() - 1;
                self.occurrences[def].partner = def as u32 - 1;
                self.occurrences[def - 1].partner = def as u32;
            }
        }
    }

    fn sort_by_value(&mut self) {
        let counted = || (0..).zip(&self.occurrences).filter(|it| it.1.kind != Kind::Idle);
        counted().for_each(|(_, it)| self.lives[it.value.index()].occurrences.1 += 1);
        let mut total = 0;
        for life in &mut self.lives {
            let count = std::mem::replace(&mut life.occurrences, (total, total)).1;
            total += count;
        }
        self.by_value.resize(total as usize, 0);
        for (index, occurrence) in counted() {
            let next = &mut self.lives[occurrence.value.index()].occurrences.1;
            self.by_value[*next as usize] = index;
            *next += 1;
        }
    }

    /// Marks the blocks that the value is live into and out of; false if that takes too long.
    fn walk(
        &mut self,
        value: Value,
        flow: &Flow,
        numbering: &Numbering,
        may_give_up: bool,
    ) -> bool {
        let Life { home, is_param, occurrences: (start, end), .. } = self.lives[value.index()];
        self.visited.clear();
        self.stack.clear();
        if is_param {
            self.visited.push(home);
            self.marks[home as usize][0] = value;
        }
        for &index in &self.by_value[start as usize..end as usize] {
            let occurrence = &self.occurrences[index as usize];
            let position = numbering.position_at(occurrence.at);
            if self.visited.last() != Some(&position) {
                self.visited.push(position);
            }
            if position != home && !occurrence.is_def() {
                self.stack.push(position);
            }
        }
        let mut steps = 0;
        while let Some(position) = self.stack.pop() {
            if position == home
                || std::mem::replace(&mut self.marks[position as usize][0], value) == value
            {
                continue;
            }
            for before in flow.predecessors(numbering.extents[position as usize].block) {
                let before = numbering.position[before.index()];
                if std::mem::replace(&mut self.marks[before as usize][1], value) != value {
                    self.visited.push(before);
                    self.stack.push(before);
                }
                steps += 1;
            }
            if steps > self.budget.max(SHORT_WALK) && may_give_up {
                self.budget = 0;
                return false;
            }
        }
        self.budget = self.budget.saturating_sub(steps);
        true
    }

    fn add_segments(&mut self, value: Value, numbering: &Numbering) {
        let Life { is_param, occurrences: (start, end), .. } = self.lives[value.index()];
        let (first, mut rest) = (self.segments.len(), &self.by_value[start as usize..end as usize]);
        self.visited.sort_unstable();
        self.visited.dedup();
        for &position in &self.visited {
            let (extent, marks) =
                (&numbering.extents[position as usize], self.marks[position as usize]);
            let mut open = (marks[0] == value).then_some(Segment {
                start: extent.start,
                end: extent.first_gap(),
                value,
            });
            let mut close =
                |segment: Option<Segment>| match (self.segments[first..].last_mut(), segment) {
                    (Some(last), Some(next))
                        if last.end == extent.start && next.start == extent.start =>
                    {
                        last.end = next.end
                    }
                    (_, next) => self.segments.extend(next.filter(|next| next.start < next.end)),
                };
            let mut is_passed = false;
            while let Some(occurrence) = rest
                .first()
                .map(|&it| self.occurrences[it as usize])
                .filter(|it| it.at < extent.end)
            {
                rest = &rest[1..];
                if !occurrence.is_def() {
                    let open = open.as_mut().expect("a def comes before each use");
                    open.end = open.end.max(occurrence.end());
                } else if is_param {
                    // Another of the jump's arguments may still follow, and be this parameter.
                    is_passed = true;
                } else {
                    let end = if occurrence.kind == Kind::CopiedDef {
                        occurrence.at
                    } else {
                        occurrence.end()
                    };
                    open = Some(Segment { start: occurrence.at, end, value });
                }
            }
            close(open.map(|open| {
                if marks[1] == value { Segment { end: extent.end, ..open } } else { open }
            }));
            close(is_passed.then_some(Segment {
                start: extent.last_gap(),
                end: extent.end,
                value,
            }));
        }
    }

    fn add_unbounded(&mut self, value: Value, numbering: &Numbering) {
        let life = &mut self.lives[value.index()];
        life.is_unbounded = true;
        let all = &self.by_value[life.occurrences.0 as usize..life.occurrences.1 as usize];
        let defs =
            all.iter().map(|&index| &self.occurrences[index as usize]).filter(|it| it.is_def());
        // Where a fixed def still has the value, the segment before it covers nothing of use.
        let mut start = 0;
        for end in defs.map(|def| def.at).chain([numbering.end()]) {
            self.segments.push(Segment { start: std::mem::replace(&mut start, end), end, value });
        }
    }
}
