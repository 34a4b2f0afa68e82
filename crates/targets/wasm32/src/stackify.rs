//! Orders each node's instructions so that values stay on the stack, and lists the result as tokens.
//!
//! It works backwards. An operand's instruction moves down to its first use, unless that would take it
//! past an access of memory that it must not pass. If it has further uses, it leaves a copy in its
//! local. Every other operand is read from its local. What nothing uses is dropped on the way.

use bisel_ir::Value;

use crate::body::{Body, Exit, Node, Span, Token, reset};
use crate::forms::Effect;

#[derive(Default)]
pub struct Buffers {
    is_placed: Vec<bool>,
    /// The operands that are still to be supplied.
    waiting: Vec<Value>,
}

struct Stackifier<'a> {
    body: &'a mut Body,
    buffers: &'a mut Buffers,
    insts: Span,
    /// By effect, from `Reads`: no instruction from here on that is not placed yet has it, or a stronger one.
    clear_from: [u32; 2],
}

/// Afterwards a value's `uses` counts the reads of its local.
pub fn run(body: &mut Body, buffers: &mut Buffers) {
    reset(&mut buffers.is_placed, body.insts.len(), false);
    let mut stackifier = Stackifier { body, buffers, insts: Span::default(), clear_from: [0; 2] };
    for index in (0..stackifier.body.nodes.len()).rev() {
        let start = stackifier.body.tokens.len();
        stackifier.node(stackifier.body.nodes[index]);
        stackifier.body.nodes[index].tokens = Span::new(start, stackifier.body.tokens.len());
    }
    body.tokens.reverse();
    let count = body.tokens.len() as u32;
    for Node { tokens, .. } in &mut body.nodes {
        *tokens = Span { start: count - tokens.end, end: count - tokens.start };
    }
}

impl Stackifier<'_> {
    #[inline]
    fn node(&mut self, node: Node) {
        (self.insts, self.clear_from) = (node.insts, [node.insts.end; 2]);
        if node.exit == Exit::Jump {
            self.arguments(node.moves);
        } else if node.operand != Value::NONE {
            self.buffers.waiting.push(node.operand);
            self.supply();
        }
        for index in (node.insts.start..node.insts.end).rev() {
            if self.buffers.is_placed[index as usize] {
                continue;
            }
            let inst = self.body.insts[index as usize];
            let is_used =
                inst.result != Value::NONE && self.body.values[inst.result.index()].uses > 0;
            if !is_used && inst.effect != Effect::Writes {
                self.buffers.is_placed[index as usize] = true;
                for at in inst.operands.range() {
                    let operand = self.body.operands[at];
                    self.body.values[operand.index()].uses -= 1;
                    self.pass_use(operand);
                }
                continue;
            }
            if inst.result != Value::NONE {
                self.body.tokens.push(if is_used { Token::Set(inst.result) } else { Token::Drop });
            }
            self.place(index);
            self.supply();
        }
    }

    /// An argument with no other use is left on the stack. The rest are read last, where the encoder
    /// may find that they need no move at all.
    fn arguments(&mut self, moves: Span) {
        for at in moves.range() {
            let from = self.body.moves[at].from;
            if self.body.values[from.index()].uses > 1 {
                self.pass_use(from);
            }
        }
        for at in moves.range().rev() {
            let from = self.body.moves[at].from;
            let data = self.body.values[from.index()];
            if (data.uses, data.near_uses) == (1, 1) && self.pass_use(from) && self.pull(from) {
                self.body.moves[at].from = Value::NONE;
                self.supply();
            }
        }
    }

    /// Gives whether the value is of this node, and no earlier use is left.
    #[inline(always)]
    fn pass_use(&mut self, value: Value) -> bool {
        let data = &mut self.body.values[value.index()];
        let is_near = (self.insts.start..self.insts.end).contains(&data.def);
        data.near_uses -= u32::from(is_near);
        is_near && data.near_uses == 0
    }

    #[inline(always)]
    fn place(&mut self, index: u32) {
        self.buffers.is_placed[index as usize] = true;
        self.body.tokens.push(Token::Inst(index));
        for at in self.body.insts[index as usize].operands.range() {
            self.buffers.waiting.push(self.body.operands[at]);
        }
    }

    #[inline]
    fn supply(&mut self) {
        while let Some(value) = self.buffers.waiting.pop() {
            if !(self.pass_use(value) && self.pull(value)) {
                self.body.tokens.push(Token::Get(value));
            }
        }
    }

    /// Places the value's instruction here, if it may come so late.
    #[inline(always)]
    fn pull(&mut self, value: Value) -> bool {
        let def = self.body.values[value.index()].def;
        let may_move = match self.body.insts[def as usize].effect {
            Effect::Pure => true,
            Effect::Reads => self.is_clear(def, Effect::Writes),
            Effect::Writes => self.is_clear(def, Effect::Reads),
        };
        if may_move {
            let uses = &mut self.body.values[value.index()].uses;
            *uses -= 1;
            if *uses > 0 {
                self.body.tokens.push(Token::Tee(value));
            }
            self.place(def);
        }
        may_move
    }

    /// Whether all that follows the instruction is placed, or has less than this effect.
    #[inline]
    fn is_clear(&mut self, index: u32, effect: Effect) -> bool {
        let from = &mut self.clear_from[effect as usize - 1];
        while *from > index + 1 {
            let before = *from as usize - 1;
            if !self.buffers.is_placed[before] && self.body.insts[before].effect >= effect {
                return false;
            }
            *from -= 1;
        }
        true
    }
}
