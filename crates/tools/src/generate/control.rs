//! A function's blocks, in any graph, irreducible ones too.
//!
//! Values pass between blocks in variables, which become parameters. Swapping them makes those form
//! cycles, and having many keeps more values alive than there are registers.

use bisel_interp::Bits;
use bisel_ir::{Block, IntPredicate, Op, Type, Value};

use super::Body;
use crate::sample;

impl Body<'_> {
    fn set(&mut self, variable: u32, value: Value) {
        self.variables.write(self.out.current_block(), variable, value);
    }

    fn get(&mut self, variable: u32) -> Value {
        self.variables.read(&mut self.out, variable)
    }

    pub fn blocks(&mut self) {
        for _ in 0..self.random.below(3) {
            self.add_slot();
        }
        let limit = self.random.pick(&[4, 12, 48]);
        for _ in 0..1 + self.random.below(limit) {
            let ty = self.any_type();
            let (value, variable) = (self.load(ty), self.variables.declare(ty));
            self.variable_types.push(ty);
            self.set(variable, value);
        }
        let (fuel, full) = (
            self.variables.declare(Type::I32),
            self.out.int(Type::I32, if self.number == 0 { 8 } else { 2 }),
        );
        self.set(fuel, full);
        if self.number == 0 {
            self.call();
        }
        let blocks: Vec<_> =
            (0..2 + self.random.below(8)).map(|_| self.out.create_block()).collect();
        self.out.jump(blocks[0]);
        let (lasting, exit) = (self.pool.len(), blocks.len() - 1);
        // The order of the text need not be that of execution.
        let mut order: Vec<_> = (0..=exit).collect();
        if self.random.one_in(3) {
            order.sort_by_cached_key(|_| self.random.word());
        }
        for index in order {
            self.out.start_block(blocks[index]);
            self.pool.truncate(lasting);
            for _ in 0..self.random.below(10) {
                self.statement();
            }
            if index < exit {
                self.terminator(&blocks, index, fuel);
                continue;
            }
            for variable in 0..self.variable_types.len() as u32 {
                let value = self.get(variable);
                self.record(value);
            }
            self.ret();
        }
    }

    fn statement(&mut self) {
        let variable = self.random.below(self.variable_types.len() as u32);
        let ty = self.variable_types[variable as usize];
        match self.random.below(12) {
            0 => self.write(),
            1 | 2 => self.call(),
            3 | 4 => {
                let alike = (0..)
                    .zip(&self.variable_types)
                    .filter(|it| *it.1 == ty && self.random.one_in(2));
                let ring: Vec<u32> = alike.map(|it| it.0).collect();
                let values: Vec<_> = ring.iter().map(|&it| self.get(it)).collect();
                ring.iter()
                    .cycle()
                    .skip(1)
                    .zip(values)
                    .for_each(|(&to, value)| self.set(to, value));
            }
            5..8 => {
                let ty = self.any_type();
                let value = self.compute(ty);
                self.record(value);
            }
            _ => {
                for _ in 0..1 + self.random.below(3) {
                    let value = self.compute(ty);
                    self.set(variable, value);
                }
            }
        }
    }

    fn terminator(&mut self, blocks: &[Block], index: usize, fuel: u32) {
        let (earlier, later) = blocks.split_at(index + 1);
        let ahead = |this: &mut Self| {
            if this.random.one_in(2) { later[0] } else { this.random.pick(later) }
        };
        let mut targets = vec![ahead(self), ahead(self)];
        match self.random.below(8) {
            0 => self.out.jump(targets[0]),
            1..4 => {
                let (before, one) = (self.get(fuel), self.out.int(Type::I32, 1));
                let after = self.out.binary(Op::Sub, Type::I32, before, one);
                self.set(fuel, after);
                let (predicate, back) = (
                    self.random.pick(&[IntPredicate::Sgt, IntPredicate::Sle]),
                    self.random.pick(earlier),
                );
                let test = self.out.icmp(predicate, Type::I32, before, one);
                let [yes, no] = if predicate == IntPredicate::Sgt {
                    [back, targets[0]]
                } else {
                    [targets[0], back]
                };
                self.out.branch(test, yes, no);
            }
            4 => {
                targets.extend((0..self.random.below(12)).map(|_| ahead(self)).collect::<Vec<_>>());
                self.switch(&mut targets);
            }
            5 if self.random.one_in(2) && targets[0] != targets[1] => {
                let (condition, [yes, no]) =
                    (self.condition(), [0, 1].map(|it| self.out.block_addr(targets[it])));
                let address = self.out.select(self.plan.pointer, condition, yes, no);
                self.out.indirect_jump(address, &targets);
            }
            _ => {
                let condition = self.condition();
                self.out.branch(condition, targets[0], targets[1]);
            }
        }
    }

    /// The cases are dense or scattered, and the value is often among them.
    fn switch(&mut self, targets: &mut Vec<Block>) {
        let ty =
            Some(self.any_type()).filter(|ty| ty.is_int() && ty.bits() > 4).unwrap_or(Type::I32);
        let (first, stride) =
            (self.random.pick(&[0, -3, 120, i64::MAX - 5]), self.random.pick(&[1, 1, 2, 1001]));
        let mut numbers = Vec::new();
        for index in 0..targets.len() as i64 - 1 {
            let number = Bits::int(ty.bits(), first.wrapping_add(index * stride));
            numbers.extend((!numbers.contains(&number)).then_some(number));
        }
        targets.truncate(numbers.len() + 1);
        let cases: Vec<_> =
            numbers.iter().map(|it| sample::constant(&mut self.out, ty, it)).collect();
        let (any, [first, stride]) =
            (self.operand(ty), [first, stride].map(|it| self.out.int(ty, it)));
        let index = self.below(any, targets.len().next_power_of_two() as u32);
        let scaled = self.out.binary(Op::Mul, ty, index, stride);
        let value = self.out.binary(Op::Add, ty, scaled, first);
        self.out.switch(ty, value, &cases, targets);
    }
}
