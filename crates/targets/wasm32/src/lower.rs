//! Walks a function forwards, runs the rules on the tape, and makes a [`Body`] of what they emit.
//!
//! A rule sees the body's values, and the IR's constants. A constant becomes an instruction anew at
//! each use, right before its user.

mod call;
mod control;
mod frame;
mod known;
mod recorder;

use bisel_emit::{Code, Operand};
use bisel_ir::{Block, Builder, Inst, Op, Shape, Value};
use bisel_target::{Emit, Refusal, Rules};

use crate::abi::{self, FunctionType, ValType};
use crate::batch::Types;
use crate::body::{self, Body, NONE, Span, reset};
use crate::description::feature;
use crate::forms::{Effect, Info};
use crate::select::{Selection, Subject};
use crate::{Machine, forms};

pub struct Buffers {
    forms: Vec<Info>,
    /// By instruction of the IR: what stands for it.
    map: Vec<Value>,
    /// By slot: its offset in the frame, once it has one.
    pub slots: Vec<u64>,
    /// By label: its node. The IR's blocks have the labels with their numbers.
    nodes: Vec<u32>,
    /// By block: the node whose edges last led there, and the label that they took.
    routes: Vec<(u32, u32)>,
    /// By block: what stands for its address. Empty until one is needed.
    addresses: Vec<u32>,
    /// Whether anything atomic or thread-local was compiled as if there were no other thread.
    pub assumes_one_thread: bool,
}

impl Buffers {
    pub fn new() -> Buffers {
        let (map, slots, nodes, routes, addresses) = Default::default();
        Buffers {
            forms: forms::describe_all(),
            map,
            slots,
            nodes,
            routes,
            addresses,
            assumes_one_thread: false,
        }
    }

    /// Blocks whose addresses are taken count from 1.
    pub fn address_of(&mut self, function: &bisel_ir::Function, block: Block) -> u32 {
        if self.addresses.is_empty() {
            let all = (0..function.block_count() as u32).map(|it| function.block(Block(it)));
            self.addresses.extend(all.scan(0, |count, data| {
                *count += u32::from(data.address_taken);
                Some(*count)
            }));
        }
        self.addresses[block.index()]
    }
}

pub struct Lowering<'a> {
    subject: Subject<'a>,
    tape: &'a [i64],
    body: &'a mut Body,
    buffers: &'a mut Buffers,
    /// For the names of runtime routines.
    code: &'a mut Code,
    types: &'a mut Types,
    /// Whether a call that may be a tail call becomes one.
    optimizes: bool,
    /// The IR's instruction at hand.
    origin: Value,
    /// The first instruction of the node at hand.
    node_start: u32,
    /// What the latest `choose` was given.
    condition: Value,
    /// The offset of the stack protector's guard.
    guard: Option<u64>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        subject: Subject<'a>,
        selection: &'a Selection,
        (body, buffers): (&'a mut Body, &'a mut Buffers),
        (code, types): (&'a mut Code, &'a mut Types),
        optimizes: bool,
    ) -> Lowering<'a> {
        let function = subject.function;
        body.clear();
        body.frame.size = selection.outgoing;
        reset(&mut buffers.map, function.insts().len(), Value::NONE);
        reset(&mut buffers.slots, function.slots().len(), u64::MAX);
        reset(&mut buffers.nodes, function.block_count(), NONE);
        buffers.routes.clear();
        buffers.addresses.clear();
        buffers.assumes_one_thread = false;
        let (origin, condition) = (Value::NONE, Value::NONE);
        Lowering {
            subject,
            tape: &selection.rules.tape,
            body,
            buffers,
            code,
            types,
            optimizes,
            origin,
            node_start: 0,
            condition,
            guard: None,
        }
    }

    pub fn run(mut self) -> Result<(), Refusal> {
        let function = self.subject.function;
        self.define_parameters();
        self.start_protector();
        for &block in function.layout() {
            self.bind_label(block.0);
            self.block(block).map_err(|message| Refusal { at: Some(self.origin), message })?;
        }
        self.body.targets.iter_mut().for_each(|label| *label = self.buffers.nodes[*label as usize]);
        self.finish_frame()
    }

    fn define_parameters(&mut self) {
        let (function, signature) = (self.subject.function, self.subject.function.signature());
        let own = FunctionType::of(signature).params;
        self.body.param_count = own.len();
        own.into_iter().chain([ValType::I32]).for_each(|ty| _ = self.body.add_value(ty, NONE));
        for (index, param) in (0..).zip(abi::named(signature)) {
            self.buffers.map[index as usize] = self.received(param, Value(index));
        }
        for &block in function.layout().iter().filter(|&&block| block != Builder::ENTRY) {
            for param in function.block(block).param_values() {
                let ty = function.def(param).ty();
                let value = self.body.add_value(ValType::of(ty), NONE);
                self.body.values[value.index()].ones = if ty.bits() == 1 { 1 } else { u32::MAX };
                self.buffers.map[param.index()] = value;
            }
        }
    }

    fn block(&mut self, block: Block) -> Result<(), String> {
        let insts = self.subject.function.insts();
        loop {
            self.origin = Value(self.take() as u32);
            let inst = &insts[self.origin.index()];
            let result = match inst.op {
                op if op.is_terminator() => {
                    self.terminator(block, inst);
                    return Ok(());
                }
                Op::Call if self.call(inst)? => {
                    // The return, which has no rule.
                    self.take();
                    return Ok(());
                }
                Op::Call => continue,
                op if op.is_handled_by_tiers() => self.without_rule(inst)?,
                Op::Native | Op::NativeEffect => match Machine::apply(self) {
                    Value::NONE => continue,
                    result => self.converted(result, ValType::of(inst.ty())),
                },
                op => {
                    let is_atomic = (Op::AtomicLoad..=Op::CompareSwap).contains(&op);
                    self.buffers.assumes_one_thread |=
                        is_atomic && !self.subject.features.has(feature::ATOMICS);
                    Machine::apply(self)
                }
            };
            self.buffers.map[self.origin.index()] = result;
        }
    }

    /// What stands for a value of the IR.
    #[inline(always)]
    fn mapped(&self, value: Value) -> Value {
        self.buffers.map.get(value.0 as usize).copied().unwrap_or(value)
    }

    /// The body's value for one that a rule has seen.
    #[inline(always)]
    fn computed(&mut self, value: Value) -> Value {
        if value.is_constant() { self.constant(value) } else { value }
    }

    fn operand(&mut self, value: Value) -> Value {
        self.computed(self.mapped(value))
    }

    #[inline(never)]
    fn constant(&mut self, value: Value) -> Value {
        let def = self.subject.function.def(value);
        match def.op {
            Op::SlotAddr => {
                let offset = self.slot_offset(def.words[0]) as i64 + def.bits();
                self.in_frame(offset)
            }
            Op::Undef => self.zero(ValType::of(def.ty())),
            _ => Machine::constant(self, def),
        }
    }

    fn zero(&mut self, ty: ValType) -> Value {
        use forms::*;
        let form = [V128_CONST, F64_CONST, F32_CONST, I64_CONST, I32_CONST][ty.index()];
        self.emit(form, &[], &[Operand::Int(0); 2][..1 + usize::from(ty == ValType::V128)])
    }

    /// An `i32`.
    fn number(&mut self, number: i64) -> Value {
        self.emit(forms::I32_CONST, &[], &[Operand::Int((number as i32).into())])
    }

    /// Emits a form whose operands are values of the body, unless its result is already known.
    #[inline]
    fn emit(&mut self, form: u16, operands: &[Value], immediates: &[Operand]) -> Value {
        if let Some(same) = self.without_work(form, operands) {
            return same;
        }
        let Info { result, mut effect, .. } = self.buffers.forms[usize::from(form)];
        if effect == Effect::Reads && self.origin != Value::NONE {
            let origin = self.subject.function.def(self.origin);
            // A volatile or an atomic load.
            if origin.op.shape() == Shape::Load && origin.has_effect() {
                effect = Effect::Writes;
            }
        }
        let result = self.append(form, effect, operands, immediates, result);
        if result != Value::NONE {
            self.learn(form, operands, immediates, result);
        }
        result
    }

    #[inline]
    fn append(
        &mut self,
        form: u16,
        effect: Effect,
        operands: &[Value],
        immediates: &[Operand],
        result: Option<ValType>,
    ) -> Value {
        let start = self.body.operands.len();
        for &operand in operands {
            self.count_use(operand);
            self.body.operands.push(operand);
        }
        let body = &mut *self.body;
        let result = result.map_or(Value::NONE, |ty| body.add_value(ty, body.insts.len() as u32));
        body.insts.push(body::Inst {
            form,
            effect,
            operands: Span::new(start, body.operands.len()),
            immediates: body.immediates.len() as u32,
            result,
            origin: self.origin,
        });
        immediates.iter().for_each(|&immediate| body.immediates.push(immediate));
        result
    }

    #[inline(always)]
    fn count_use(&mut self, value: Value) {
        let data = &mut self.body.values[value.index()];
        let is_near = data.def >= self.node_start && data.def != NONE;
        data.uses += 1;
        data.near_uses += u32::from(is_near);
        data.is_far |= !is_near;
    }

    /// To the legalizer, a float is also a vector that starts with it.
    #[inline(always)]
    fn converted(&mut self, value: Value, to: ValType) -> Value {
        let value = self.computed(value);
        if self.body.values[value.index()].ty == to {
            value
        } else {
            self.through_vector(value, to)
        }
    }

    #[cold]
    fn through_vector(&mut self, value: Value, to: ValType) -> Value {
        let vector = match self.body.values[value.index()].ty {
            ValType::F32 => self.emit(forms::F32_SPLAT, &[value], &[]),
            ValType::F64 => self.emit(forms::F64_SPLAT, &[value], &[]),
            ValType::V128 => value,
            other => unreachable!("a rule takes an {} for an {}", other.name(), to.name()),
        };
        match to {
            ValType::F32 => self.emit(forms::F32_LANE, &[vector], &[Operand::Int(0)]),
            ValType::F64 => self.emit(forms::F64_LANE, &[vector], &[Operand::Int(0)]),
            ValType::V128 => vector,
            other => unreachable!("a rule takes a vector or a float for an {}", other.name()),
        }
    }

    /// The access of memory that the rule at hand covers, if any.
    #[inline]
    fn access(&self) -> Option<&'a Inst> {
        let function = self.subject.function;
        let root = function.def(self.origin);
        match root.op.shape() {
            Shape::Convert => Some(function.def(root.arg(0))),
            Shape::Load | Shape::Store | Shape::Update | Shape::CompareSwap => Some(root),
            _ => None,
        }
    }
}
