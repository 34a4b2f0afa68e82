//! Structured control flow, arithmetic on 32-bit indices, natives and shared memory.
//!
//! All control flow is `when` and `repeat`, which is what SPIR-V can express.

use bisel_graph::lower;
use bisel_ir::{Builder, CallInfo, IntPredicate, Op, Signature, Tail, Type, Value};

use crate::Api;
use crate::mapping::Operand;

pub const WORD: Type = Type::I32;

pub struct Writer<'w, 'f> {
    pub out: &'w mut Builder<'f>,
    pub api: Api,
    operands: &'w [Operand],
    pub thread: Value,
    /// The address of the block's shared memory.
    pub shared: Value,
}

impl<'w, 'f> Writer<'w, 'f> {
    pub fn new(out: &'w mut Builder<'f>, api: Api, operands: &'w [Operand]) -> Self {
        let mut writer = Writer { out, api, operands, thread: Value::NONE, shared: Value::NONE };
        (writer.thread, writer.shared) =
            (writer.word("gpu.thread", &[]), writer.word("gpu.shared", &[]));
        writer
    }

    pub fn param(&self, operand: Operand) -> Value {
        Value(self.operands.iter().position(|&it| it == operand).expect("the mapping lists it")
            as u32)
    }

    pub fn native(&mut self, name: &str, args: &[Value], result: Option<Type>) -> Value {
        let callee = self.out.intrinsic(name.into());
        lower::call(self.out, callee, args, result, Tail::No)
    }

    pub fn word(&mut self, name: &str, args: &[Value]) -> Value {
        self.native(name, args, Some(WORD))
    }

    /// A native with four results.
    pub fn quad(&mut self, name: &str, args: &[Value], ty: Type) -> [Value; 4] {
        let (params, results) =
            (lower::plain(args.iter().map(|&it| self.out.type_of(it))), lower::as_results([ty; 4]));
        let callee = self.out.intrinsic(name.into());
        let first = self.out.call(
            callee,
            args,
            Signature { params: &params, results: &results, info: CallInfo::default() },
        );
        [0, 1, 2, 3].map(|index| first.plus(index))
    }

    pub fn barrier(&mut self) {
        self.native("gpu.barrier", &[], None);
    }

    pub fn int(&mut self, number: u64) -> Value {
        self.out.int(WORD, number as i64)
    }

    pub fn apply(&mut self, op: Op, a: Value, b: Value) -> Value {
        let is = |this: &Self, value: Value, number: i64| {
            this.out.function().as_const(value) == Some(number)
        };
        match op {
            Op::Add if is(self, a, 0) => b,
            Op::Add if is(self, b, 0) => a,
            Op::Mul | Op::UDiv if is(self, b, 1) || is(self, a, 0) => a,
            _ => self.out.binary(op, self.out.type_of(a), a, b),
        }
    }

    pub fn with(&mut self, op: Op, a: Value, number: u64) -> Value {
        let b = self.out.int(self.out.type_of(a), number as i64);
        self.apply(op, a, b)
    }

    pub fn mul_add(&mut self, a: Value, factor: u64, c: Value) -> Value {
        let product = self.with(Op::Mul, a, factor);
        self.apply(Op::Add, c, product)
    }

    /// The quotient and the remainder.
    pub fn divide(&mut self, a: Value, by: u64) -> [Value; 2] {
        if by.is_power_of_two() {
            return [self.with(Op::LShr, a, by.ilog2().into()), self.with(Op::And, a, by - 1)];
        }
        let quotient = self.with(Op::UDiv, a, by);
        [quotient, self.mul_add(quotient, by.wrapping_neg(), a)]
    }

    pub fn below(&mut self, a: Value, end: u64) -> Value {
        let end = self.int(end);
        self.out.icmp(IntPredicate::Ult, WORD, a, end)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.out.ternary(Op::Select, self.out.type_of(a), condition, a, b)
    }

    /// Between any two scalars, by their low bits.
    pub fn recast(&mut self, value: Value, to: Type) -> Value {
        let from = self.out.type_of(value);
        if from == to {
            return value;
        }
        let [narrow, wide] = [from, to].map(|it| Type::int(it.bits()));
        let bits = self.out.convert(Op::Bitcast, narrow, from, value);
        let bits = self.out.convert(
            if from.bits() < to.bits() { Op::ZExt } else { Op::Trunc },
            wide,
            narrow,
            bits,
        );
        self.out.convert(Op::Bitcast, to, wide, bits)
    }

    pub fn split_words(&mut self, value: Value) -> Vec<Value> {
        if self.out.type_of(value).bits() <= 32 {
            return vec![self.recast(value, WORD)];
        }
        let bits = self.recast(value, Type::I64);
        [bits, self.with(Op::LShr, bits, 32)].map(|it| self.recast(it, WORD)).into()
    }

    pub fn join_words(&mut self, words: &[Value], ty: Type) -> Value {
        let &[low, high] = words else { return self.recast(words[0], ty) };
        let [low, high] = [low, high].map(|it| self.recast(it, Type::I64));
        let high = self.with(Op::Shl, high, 32);
        let bits = self.apply(Op::Or, high, low);
        self.recast(bits, ty)
    }

    pub fn load_shared(&mut self, ty: Type, address: Value, offset: u64) -> Value {
        let load = |word: u32| {
            let offset = self.int(offset + 4 * u64::from(word));
            self.word("gpu.load_shared", &[address, offset])
        };
        let words: Vec<Value> = (0..ty.bits().div_ceil(32)).map(load).collect();
        self.join_words(&words, ty)
    }

    pub fn store_shared(&mut self, value: Value, address: Value, offset: u64) {
        for (index, word) in (0..).zip(self.split_words(value)) {
            let offset = self.int(offset + 4 * index);
            self.native("gpu.store_shared", &[word, address, offset], None);
        }
    }

    /// Runs the body if the condition holds, or if there is none. It may change the carried values.
    pub fn when(
        &mut self,
        condition: Option<Value>,
        carried: Vec<Value>,
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(condition) = condition else { return body(self, carried) };
        let (then, join) = (self.out.create_block(), self.out.create_block());
        lower::pass(self.out, join, &carried);
        self.out.branch(condition, then, join);
        self.out.start_block(then);
        let changed = body(self, carried);
        lower::jump(self.out, join, &changed);
        lower::start_like(self.out, join, &changed)
    }

    /// Runs the body once, and again while it gives a condition that holds.
    pub fn repeat_while(
        &mut self,
        carried: Vec<Value>,
        body: impl FnOnce(&mut Self, Vec<Value>) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        let head = self.out.create_block();
        lower::jump(self.out, head, &carried);
        let params = lower::start_like(self.out, head, &carried);
        let (goes_on, next) = body(self, params);
        let exit = self.out.create_block();
        lower::pass(self.out, head, &next);
        self.out.branch(goes_on, head, exit);
        self.out.start_block(exit);
        next
    }

    /// The body also gets the turn, from 0.
    pub fn repeat(
        &mut self,
        count: u64,
        mut carried: Vec<Value>,
        body: impl FnOnce(&mut Self, Value, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let zero = self.int(0);
        match count {
            0 => return carried,
            1 => return body(self, zero, carried),
            _ => carried.push(zero),
        }
        let mut last = self.repeat_while(carried, |this, mut params| {
            let turn = params.pop().expect("it is the last");
            let mut next = body(this, turn, params);
            next.push(this.with(Op::Add, turn, 1));
            (this.below(next[next.len() - 1], count), next)
        });
        last.pop();
        last
    }

    /// Gives the body every `stride`th index below `count`, up to `at_once` at a time. The first is below the stride.
    pub fn strided(
        &mut self,
        first: Value,
        [stride, count, at_once]: [u64; 3],
        carried: Vec<Value>,
        mut body: impl FnMut(&mut Self, &[Value], Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let indices = |this: &mut Self, start: Value, rounds: std::ops::Range<u64>| {
            Vec::from_iter(rounds.map(|round| this.with(Op::Add, start, round * stride)))
        };
        let (whole, turns) = (count / stride, count / stride / at_once);
        let mut carried = self.repeat(turns, carried, |this, turn, carried| {
            let start = this.mul_add(turn, at_once * stride, first);
            let indices = indices(this, start, 0..at_once);
            body(this, &indices, carried)
        });
        let rest = indices(self, first, turns * at_once..whole);
        if !rest.is_empty() {
            carried = body(self, &rest, carried);
        }
        if count.is_multiple_of(stride) {
            return carried;
        }
        let last = self.with(Op::Add, first, whole * stride);
        let is_within = self.below(last, count);
        self.when(Some(is_within), carried, |this, carried| body(this, &[last], carried))
    }
}
