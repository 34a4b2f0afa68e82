//! Writes a structured body as bytes, from its declaration of locals to its `end`.

use bisel_emit::debug::{FrameBase, Stay, Storage};
use bisel_emit::{Code, Operand, OperandKind, Reg};
use bisel_ir::debug::Relation;
use bisel_ir::{Function, Op, Value};

use crate::body::{Body, Exit, Node, Token};
use crate::description::member::{FLOAT_RELATION_NE, GLOBAL_STACK_POINTER};
use crate::description::{FORMS, form};
use crate::externs::unsigned_leb;
use crate::forms::*;
use crate::locals::Locals;
use crate::structure::Structure;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Block,
    Loop,
    If,
}

#[derive(Default)]
pub struct Buffers {
    /// The open scopes, each with the position before which it closes.
    open: Vec<(Kind, u32)>,
    /// By position: the index among those of the `block` that ends there, and of the `loop` that starts there.
    scopes: Vec<[u32; 2]>,
}

pub struct Encoder<'a> {
    pub function: &'a Function,
    pub body: &'a Body,
    pub locals: &'a Locals,
    pub structure: &'a Structure,
    pub code: &'a mut Code,
    pub buffers: &'a mut Buffers,
}

impl Encoder<'_> {
    /// `slots` are the offsets in the frame, for a debugger.
    pub fn run(&mut self, slots: &[u64]) {
        let runs = || self.locals.declared.chunk_by(|a, b| a == b);
        unsigned_leb(self.code, runs().count() as i64);
        for run in runs() {
            unsigned_leb(self.code, run.len() as i64);
            self.code.put(run[0] as u64, 1);
        }
        self.prologue();
        let order = &self.structure.order;
        self.buffers.open.clear();
        self.buffers.scopes.resize(order.len(), [0; 2]);
        for (position, &node) in order.iter().enumerate() {
            self.close_scopes(position);
            self.node(position, &self.body.nodes[node as usize]);
        }
        // After a loop's end, validation wants the results, though nothing gets there.
        if !self.buffers.open.is_empty() {
            self.close_scopes(order.len());
            if !self.function.signature().results.is_empty() {
                form::unreachable(self.code);
            }
        }
        form::end_function(self.code);
        if self.function.debug.is_present() {
            self.describe_frame(slots);
        }
    }

    fn prologue(&mut self) {
        let (frame, code) = (self.body.frame, &mut *self.code);
        if !frame.exists {
            return;
        }
        let local = self.locals.index(self.body.frame_pointer());
        form::global_get_i(code, Reg(0), GLOBAL_STACK_POINTER);
        if frame.size > 0 {
            form::i32_const_i(code, Reg(0), frame.size as i64);
            put(code, I32_SUB, &[]);
        }
        if frame.moves_pointer && frame.size > 0 {
            form::local_tee_i(code, local);
            form::global_set_si(code, Reg(0), GLOBAL_STACK_POINTER);
        } else {
            form::local_set_i(code, local);
        }
    }

    fn epilogue(&mut self) {
        let (frame, code) = (self.body.frame, &mut *self.code);
        if frame.exists && frame.moves_pointer {
            form::local_get_i(code, self.locals.index(self.body.frame_pointer()));
            if frame.size > 0 {
                form::i32_const_i(code, Reg(0), frame.size as i64);
                put(code, I32_ADD, &[]);
            }
            form::global_set_si(code, Reg(0), GLOBAL_STACK_POINTER);
        }
    }

    #[inline]
    fn close_scopes(&mut self, position: usize) {
        while let Some((kind, _)) = self.buffers.open.pop_if(|scope| scope.1 as usize == position) {
            match kind {
                Kind::Block => form::end_block(self.code),
                Kind::Loop => form::end_loop(self.code),
                Kind::If => form::end_if(self.code),
            }
        }
    }

    /// How many scopes a branch from the node at `position` leaves.
    #[inline]
    fn depth(&self, position: usize, target: usize) -> i64 {
        let index = self.buffers.scopes[target][usize::from(target <= position)];
        self.buffers.open.len() as i64 - 1 - i64::from(index)
    }

    #[inline]
    fn go_to(&mut self, position: usize, target: usize) {
        if target != position + 1 {
            form::br_i(self.code, self.depth(position, target));
        }
    }

    #[inline]
    fn node(&mut self, position: usize, node: &Node) {
        let (body, structure) = (self.body, self.structure);
        let targets = &body.targets[node.edges.range()];
        let target = |edge: usize| structure.positions[targets[edge] as usize] as usize;
        // A branch is best taken on the edge that does not lead to the next node.
        let taken = usize::from(node.exit == Exit::Branch && target(0) == position + 1);
        let mut is_if = false;
        let mut scopes = structure.opening(position).peekable();
        while let Some(scope) = scopes.next() {
            // A `block` that is at once left on a condition is an `if`.
            is_if = node.exit == Exit::Branch
                && !scope.is_loop
                && scopes.peek().is_none()
                && [target(taken), target(1 - taken)] == [scope.end as usize, position + 1];
            let (kind, label) = match () {
                _ if scope.is_loop => (Kind::Loop, &mut self.buffers.scopes[position][1]),
                _ => (
                    if is_if { Kind::If } else { Kind::Block },
                    &mut self.buffers.scopes[scope.end as usize][0],
                ),
            };
            *label = self.buffers.open.len() as u32;
            self.buffers.open.push((kind, scope.end));
            match kind {
                Kind::Block => form::block(self.code),
                Kind::Loop => form::loop_(self.code),
                Kind::If => {}
            }
        }
        let tokens = &body.tokens[node.tokens.range()];
        match node.exit {
            Exit::Jump => {
                self.tokens(tokens);
                self.locate(node.origin);
                self.moves(node);
                self.go_to(position, target(0));
            }
            Exit::Branch => {
                if (taken == 1) != is_if {
                    self.negated(tokens)
                } else {
                    self.tokens(tokens)
                }
                self.locate(node.origin);
                if is_if {
                    form::begin_if(self.code);
                } else if target(taken) == position + 1 {
                    form::drop(self.code);
                } else {
                    form::br_if_i(self.code, self.depth(position, target(taken)));
                    self.go_to(position, target(1 - taken));
                }
            }
            Exit::Table => {
                self.tokens(tokens);
                self.locate(node.origin);
                let depths: Vec<_> =
                    (0..targets.len()).map(|edge| self.depth(position, target(edge))).collect();
                form::br_table(self.code);
                if self.code.is_listing() {
                    self.code.list(
                        BR_TABLE,
                        &depths.iter().map(|&it| Operand::Int(it)).collect::<Vec<_>>(),
                    );
                }
                unsigned_leb(self.code, depths.len() as i64 - 1);
                depths.into_iter().for_each(|depth| unsigned_leb(self.code, depth));
            }
            Exit::Return => {
                self.tokens(tokens);
                self.locate(node.origin);
                self.epilogue();
                if position + 1 < structure.order.len() {
                    form::ret(self.code);
                }
            }
            Exit::TailCall => {
                let (arguments, call) = tokens.split_at(tokens.len() - 1);
                self.tokens(arguments);
                self.epilogue();
                self.tokens(call);
            }
            Exit::Trap => {
                self.tokens(tokens);
                self.locate(node.origin);
                form::unreachable(self.code);
            }
        }
    }

    /// All are read before any is written. The sources that are on the stack already lie deepest.
    #[inline]
    fn moves(&mut self, node: &Node) {
        let (moves, locals) = (&self.body.moves[node.moves.range()], self.locals);
        let copies =
            || moves.iter().filter(|it| it.from != Value::NONE && !locals.are_same(it.to, it.from));
        copies().for_each(|copy| form::local_get_i(self.code, locals.index(copy.from)));
        for step in copies().rev().chain(moves.iter().rev().filter(|it| it.from == Value::NONE)) {
            form::local_set_i(self.code, locals.index(step.to));
        }
    }

    #[inline]
    fn tokens(&mut self, tokens: &[Token]) {
        let is_described = self.function.debug.is_present();
        for (at, &token) in tokens.iter().enumerate() {
            // The reads of locals belong to the instruction that follows them.
            if is_described
                && (at == 0 || !matches!(tokens[at - 1], Token::Get(_)))
                && !matches!(token, Token::Set(_) | Token::Tee(_) | Token::Drop)
            {
                let next = tokens[at..].iter().find(|it| !matches!(it, Token::Get(_)));
                if let Some(&Token::Inst(index)) = next {
                    self.locate(self.body.insts[index as usize].origin);
                }
            }
            match token {
                Token::Inst(index) => {
                    let inst = &self.body.insts[index as usize];
                    put(self.code, inst.form, &self.body.immediates[inst.immediates as usize..]);
                }
                Token::Get(value) => form::local_get_i(self.code, self.locals.index(value)),
                Token::Set(value) => form::local_set_i(self.code, self.locals.index(value)),
                Token::Tee(value) => form::local_tee_i(self.code, self.locals.index(value)),
                Token::Drop => form::drop(self.code),
                Token::Number(number) => form::i32_const_i(self.code, Reg(0), number.into()),
            }
        }
    }

    /// Leaves the opposite of the condition that the tokens would.
    fn negated(&mut self, tokens: &[Token]) {
        if let [rest @ .., Token::Inst(last)] = tokens {
            let inst = &self.body.insts[*last as usize];
            let opposite = match (inst.form, self.body.immediates.get(inst.immediates as usize)) {
                (I32_EQZ, _) => return self.tokens(rest),
                (I32_COMPARE | I64_COMPARE, Some(&Operand::Int(relation))) => Some(relation ^ 1),
                (
                    F32_COMPARE | F64_COMPARE,
                    Some(&Operand::Int(relation @ ..=FLOAT_RELATION_NE)),
                ) => Some(relation ^ 1),
                _ => None,
            };
            if let Some(relation) = opposite {
                self.tokens(rest);
                self.locate(inst.origin);
                return put(self.code, inst.form, &[Operand::Int(relation)]);
            }
        }
        self.tokens(tokens);
        put(self.code, I32_EQZ, &[]);
    }

    /// Says that the code which follows is that of an instruction of the IR.
    #[inline]
    fn locate(&mut self, origin: Value) {
        let Some(location) = self.function.debug.location(origin) else { return };
        let (here, code) = (self.code.offset(), &mut *self.code);
        match code.trace.rows.last() {
            Some(row) if row.1 == location => {}
            Some(&(label, _)) if code.label_offset(label) == here => {
                code.trace.rows.push((label, location))
            }
            _ => {
                let label = code.new_label();
                code.bind(label);
                code.trace.rows.push((label, location));
            }
        }
    }

    /// Only the variables that are in the frame get a place.
    fn describe_frame(&mut self, slots: &[u64]) {
        let end = self.code.new_label();
        self.code.bind(end);
        let base =
            if self.body.frame.exists { self.locals.index(self.body.frame_pointer()) } else { 0 };
        self.code.trace.frame = Some((end, FrameBase::Local(base as u32)));
        for (binding, data) in (0..).zip(&self.function.debug.bindings) {
            let is_lasting = data.relation != Relation::Value && data.value != Value::NONE;
            let def = is_lasting
                .then(|| self.function.def(data.value))
                .filter(|def| def.op == Op::SlotAddr);
            let offset = def.and_then(|def| {
                i32::try_from(slots[def.words[0] as usize]).ok()?.checked_add(def.bits() as i32)
            });
            if let Some(offset) = offset.filter(|_| self.body.frame.exists) {
                self.code.trace.stays.push(Stay {
                    binding,
                    during: None,
                    storage: Storage::FrameAddress(offset),
                });
            }
        }
    }
}

/// Encodes a form, which takes as many of the immediates as it has.
#[inline]
fn put(code: &mut Code, form: u16, immediates: &[Operand]) {
    let (form, mut operands, mut taken) = (&FORMS[usize::from(form)], [Operand::Int(0); 7], 0);
    for (operand, spec) in operands.iter_mut().zip(form.operands) {
        *operand = match spec.kind {
            // Any register of the class stands for the stack.
            OperandKind::Reg(class, _) => Operand::Reg(Reg(32 * class.0)),
            _ => {
                taken += 1;
                immediates[taken - 1]
            }
        };
    }
    let is_encoded = (form.encode)(code, &operands[..form.operands.len()]);
    assert!(is_encoded, "a description meets the conditions of `{}`", form.name);
}
