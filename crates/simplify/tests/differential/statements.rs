//! A function as a C compiler writes it without optimising: variables in slots, and nested control.

use bisel_ir::{
    AbiParam, Block, Builder, CallInfo, Data, Function, FunctionInfo, IntPredicate, MemFlags,
    Module, Op, Program, Signature, SymbolData, SymbolKind, Type, Value,
};
use bisel_tools::{Generated, Random};

use crate::expressions::TYPES;

pub const MEMORY_SIZE: usize = 512;
const ANY: MemFlags = MemFlags(0);

pub struct Body<'a> {
    pub out: Builder<'a>,
    pub random: Random,
    /// The caller's memory, a slot of that size, and constant data.
    pub memory: Value,
    pub array: Value,
    pub table: Value,
    memcmp: Value,
    pub variables: Vec<(Type, Value)>,
    /// The slots of the enclosing loops' counters, which stay below 8.
    pub counters: Vec<Value>,
    /// Values that dominate the place at hand.
    pub recent: Vec<Value>,
}

fn signature<'a>(params: &'a [AbiParam], results: &'a [AbiParam]) -> Signature<'a> {
    Signature { params, results, info: CallInfo::default() }
}

pub fn generate(seed: u64) -> Generated {
    let (mut random, mut module) = (Random(seed), Module::new(Type::I64));
    let mut byte =
        || if random.one_in(3) { random.pick(&[0, 0xff, 0x80]) } else { random.word() as u8 };
    let memory: Vec<u8> = (0..MEMORY_SIZE).map(|_| byte()).collect();
    module.data.extend(&memory[..5]);
    let data = Data { size: 16, bytes: 0..5, read_only: true, ..Data::default() };
    let [entry, table, memcmp] = [
        ("entry", SymbolKind::Function(FunctionInfo::default())),
        ("table", SymbolKind::Data(data)),
        ("memcmp", SymbolKind::Declared { function: true }),
    ]
    .map(|(name, kind)| {
        let name = module.add_name(name.as_bytes());
        module.add_symbol(SymbolData::new(name, kind))
    });
    let mut function = Function::default();
    let mut out =
        Builder::new(&mut function, entry, Type::I64, signature(&[AbiParam::new(Type::I64)], &[]));
    let (table, memcmp) =
        (out.symbol_addr(table, random.below(8).into()), out.symbol_addr(memcmp, 0));
    let array = out.stack_slot(MEMORY_SIZE as u64, 4);
    let (variables, counters, recent) = Default::default();
    Body { out, random, memory: Value(0), array, table, memcmp, variables, counters, recent }
        .fill();
    Generated { program: Program { module, functions: vec![function] }, entry, memory }
}

impl Body<'_> {
    fn fill(mut self) {
        let size = self.out.int(Type::I64, MEMORY_SIZE as i64);
        self.out.ternary(Op::MemCopy, Type::I8, self.array, self.memory, size);
        let fields = self.out.stack_slot(48, 3);
        for offset in (0..48).step_by(8) {
            let ty = self.random.pick(&TYPES);
            let slot = if offset < 24 {
                self.out.offset(fields, offset)
            } else {
                self.out.stack_slot(8, 3)
            };
            let (address, number) = (self.out.offset(self.memory, offset), self.number(ty));
            let value = if self.random.one_in(5) {
                self.out.int(ty, number)
            } else {
                self.out.load(ty, address, ANY)
            };
            self.out.store(ty, value, slot, ANY);
            self.variables.push((ty, slot));
        }
        (0..4).for_each(|_| self.statement(3));
        for (offset, (ty, slot)) in (448..).step_by(8).zip(self.variables.clone()) {
            let (value, address) =
                (self.out.load(ty, slot, ANY), self.out.offset(self.memory, offset));
            self.out.store(ty, value, address, ANY);
        }
        self.out.ret(&[]);
        self.out.finish().unwrap();
    }

    fn statement(&mut self, depth: u32) {
        match self.random.below(if depth == 0 { 8 } else { 14 }) {
            0..3 => {
                let ((ty, slot), depth) = (self.random.pick(&self.variables), self.random.below(4));
                let value = self.expression(ty, depth);
                self.out.store(ty, value, slot, ANY);
            }
            3 | 4 => {
                let ty = self.random.pick(&TYPES);
                let (value, address) = (self.expression(ty, 2), self.address());
                self.out.store(ty, value, address, ANY);
            }
            5 => self.adjacent_stores(),
            6 if self.random.one_in(2) => self.records(),
            6 => self.bulk(),
            7 => self.through_floats(),
            8 | 9 => self.choice(depth - 1),
            10 => self.switch(depth - 1),
            _ => self.repeat(depth - 1),
        }
    }

    fn adjacent_stores(&mut self) {
        let (address, whole) = (self.address(), self.expression(Type::I64, 1));
        let (are_numbers, ty) = (self.random.one_in(2), self.random.pick(&TYPES));
        for (offset, shift) in self.byte_order() {
            let (number, shifted) =
                (self.number(ty) * self.random.pick(&[0, 1]), self.with(Op::LShr, whole, shift));
            let value = if are_numbers {
                self.out.int(ty, number)
            } else {
                self.resized(Type::I8, shifted)
            };
            let ty = self.out.type_of(value);
            let place = self.out.offset(address, offset * i64::from(ty.bytes()));
            self.out.store(ty, value, place, ANY);
            if self.random.one_in(12) {
                self.statement(0);
            }
        }
    }

    fn bulk(&mut self) {
        let (to, from, byte) = (self.address(), self.address(), self.expression(Type::I8, 0));
        let length = self.random.below(64) >> self.random.below(4);
        let length = self.out.int(Type::I64, length.into());
        match self.random.below(4) {
            0 => self.out.ternary(Op::MemMove, Type::I8, to, from, length),
            1 => self.out.ternary(Op::MemCopy, Type::I8, self.memory, self.array, length),
            2 => {
                let byte = if self.random.one_in(2) { byte } else { self.out.int(Type::I8, 7) };
                self.out.ternary(Op::MemSet, Type::I8, to, byte, length)
            }
            _ => {
                let (params, results) = ([AbiParam::new(Type::I64); 3], [AbiParam::new(Type::I32)]);
                let order =
                    self.out.call(self.memcmp, &[to, from, length], signature(&params, &results));
                let (zero, predicate) = (
                    self.out.int(Type::I32, 0),
                    self.random.pick(&[IntPredicate::Eq, IntPredicate::Slt]),
                );
                let holds = self.out.icmp(predicate, Type::I32, order, zero);
                let byte = self.resized(Type::I8, holds);
                self.out.store(Type::I8, byte, to, ANY);
                byte
            }
        };
    }

    /// Accesses small slots in pieces that overlap, and copies among them.
    fn records(&mut self) {
        let (outside, size) = (self.address(), self.out.int(Type::I64, 24));
        let slots = [(); 3].map(|()| self.out.stack_slot(24, 3));
        slots
            .iter()
            .for_each(|&slot| _ = self.out.ternary(Op::MemCopy, Type::I8, slot, outside, size));
        for _ in 0..self.random.below(6) {
            let [to, from] = [(); 2].map(|()| {
                let offset = self.random.pick(&[0, 0, 4, 8, 8, 3]);
                self.out.offset(self.random.pick(&slots), offset)
            });
            let ty = self.random.pick(&[Type::I8, Type::I16, Type::I32, Type::I64, Type::F64]);
            let length = self.out.int(Type::I64, self.random.pick(&[16, 12, 8, 5]));
            let (byte, value) = (self.out.int(Type::I8, -3), self.out.load(ty, from, ANY));
            match self.random.below(5) {
                0 => _ = self.out.ternary(Op::MemSet, Type::I8, to, byte, length),
                1 | 2 => _ = self.out.ternary(Op::MemMove, Type::I8, to, from, length),
                _ => self.out.store(ty, value, to, ANY),
            }
        }
        self.out.ternary(Op::MemCopy, Type::I8, outside, slots[0], size);
    }

    fn through_floats(&mut self) {
        let (ty, slot) = self.random.pick(&self.variables);
        if let Some(float) = [Type::F32, Type::F64].into_iter().find(|it| it.bits() == ty.bits()) {
            let (test, address) = (self.condition(0), self.address());
            let [a, b] = [slot, address].map(|place| self.out.load(float, place, ANY));
            let negated = self.out.unary(Op::FNeg, float, a);
            let chosen = self.out.select(float, test, negated, b);
            self.out.store(float, chosen, slot, ANY);
        }
    }

    /// Fills a block with statements, and leaves it for `next`.
    fn arm(&mut self, block: Block, depth: u32, next: Block) {
        let outer = self.recent.clone();
        self.out.start_block(block);
        (0..self.random.below(3)).for_each(|_| self.statement(depth));
        self.out.jump(next);
        self.recent = outer;
    }

    fn choice(&mut self, depth: u32) {
        let mut test = self.condition(2);
        let [first, second, end] = [(); 3].map(|()| self.out.create_block());
        if self.random.one_in(3) {
            let ([rest, join], outer) =
                ([(); 2].map(|()| self.out.create_block()), self.recent.clone());
            let known = self.out.int(Type::I1, self.random.below(2).into());
            self.out.incoming(self.out.current_block(), join, 0, known);
            self.out.branch(test, rest, join);
            self.out.start_block(rest);
            let other = self.condition(1);
            self.out.incoming(rest, join, 0, other);
            self.out.jump(join);
            self.out.start_block(join);
            (test, self.recent) = (self.out.param(Type::I1), outer);
        }
        self.out.branch(test, first, second);
        self.arm(first, depth, end);
        self.arm(second, depth, end);
        self.out.start_block(end);
    }

    fn switch(&mut self, depth: u32) {
        let (ty, bits) =
            (self.random.pick(&TYPES), self.random.pick(&[3, 7, 15, 63, -1, 0xffff_ffff]));
        let (any, low) =
            (self.expression(ty, 1), if self.random.one_in(2) { 0 } else { self.number(ty) });
        let masked = self.with(Op::And, any, bits);
        let (value, end) = (self.with(Op::Add, masked, low), self.out.create_block());
        let arms: Vec<_> = (0..1 + self.random.below(6)).map(|_| self.out.create_block()).collect();
        let (mut cases, mut targets, mut next) =
            (Vec::new(), vec![self.random.pick(&[end, arms[0]])], 0);
        while next < 200 && !self.random.one_in(14) {
            cases.push(self.out.int(ty, low.wrapping_add(next)));
            targets.push(self.random.pick(&arms));
            next += self.random.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 7, 60]);
        }
        self.out.switch(ty, value, &cases, &targets);
        for (index, &arm) in arms.iter().enumerate() {
            let next = arms.get(index + 1).filter(|_| self.random.one_in(4));
            self.arm(arm, depth.min(1), next.copied().unwrap_or(end));
        }
        self.out.start_block(end);
    }

    /// A loop that tests first, or one that tests last.
    fn repeat(&mut self, depth: u32) {
        let (counter, any) = (self.out.stack_slot(8, 3), self.expression(Type::I64, 0));
        let (few, first) = (self.with(Op::And, any, 3), self.random.below(2));
        let (limit, first) = (self.with(Op::Add, few, 2), self.out.int(Type::I64, first.into()));
        self.out.store(Type::I64, first, counter, ANY);
        let [header, body, latch, end] = [(); 4].map(|()| self.out.create_block());
        let tests_first = self.random.one_in(3);
        self.out.jump(header);
        self.out.start_block(header);
        let count = self.out.load(Type::I64, counter, ANY);
        let goes_on = self.out.icmp(IntPredicate::Slt, Type::I64, count, limit);
        if tests_first {
            self.out.branch(goes_on, body, end)
        } else {
            self.out.jump(body)
        }
        self.counters.push(counter);
        self.recent.push(count);
        self.arm(body, depth, latch);
        self.counters.pop();
        self.out.start_block(latch);
        let next = self.with(Op::Add, count, 1);
        self.out.store(Type::I64, next, counter, ANY);
        let is_done = match self.random.one_in(4) {
            true => self.out.icmp(IntPredicate::Sge, Type::I64, count, limit),
            false => self.out.icmp(IntPredicate::Eq, Type::I64, next, limit),
        };
        if tests_first {
            self.out.jump(header)
        } else {
            self.out.branch(is_done, end, header)
        }
        self.out.start_block(end);
    }
}
