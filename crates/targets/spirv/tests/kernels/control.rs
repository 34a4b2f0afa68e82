//! Seeded nests of `if`s and loops, whose threads diverge, against the reference interpreter.
//!
//! Blocks often play several parts: a join is also a loop's header, or the exit of one.

use std::io::sink;

use bisel_interp::{Choices, Machine};
use bisel_ir::{
    Block, Builder, Function, FunctionInfo, IntPredicate, Module, Op, Program, SymbolData,
    SymbolKind, Type, Value,
};

use crate::support::*;

/// What is carried from block to block. Memory has a slot for each, and then one that stores update.
const STATE: [Type; 4] = [Type::I32, Type::I64, Type::I1, Type::F32];
const SLOTS: usize = STATE.len() + 1;

struct Generator<'g, 'f> {
    out: &'g mut Builder<'f>,
    random: Random,
    base: Value,
    /// Then come the counters of the loops around, the innermost last.
    state: Vec<Value>,
}

impl Generator<'_, '_> {
    fn start(&mut self, block: Block) {
        self.out.start_block(block);
        self.state = self.state.iter().map(|&it| self.out.param(self.out.type_of(it))).collect();
    }

    fn compute(&mut self) {
        let (out, number) = (&mut *self.out, self.random.word() as i64);
        let [word, long, flag, real] = self.state[..STATE.len()].try_into().unwrap();
        match self.random.below(5) {
            0 => {
                let (product, low) = (
                    with(out, Op::Mul, word, number | 1),
                    out.resize(Type::I32, Type::I64, long, false),
                );
                let sum = out.binary(Op::Add, Type::I32, product, low);
                self.state[0] = with(out, Op::RotL, sum, 11);
            }
            1 => {
                let (old, wide) = (
                    load(out, Type::I64, self.base, STATE.len()),
                    out.resize(Type::I64, Type::I32, word, true),
                );
                self.state[1] = out.binary(Op::Add, Type::I64, old, wide);
                let new = out.binary(Op::Xor, Type::I64, old, long);
                store(out, new, self.base, STATE.len());
            }
            2 if number % 3 == 0 => self.state[3] = out.zero(Type::F32),
            2 => self.state[2] = out.int(Type::I1, number),
            3 => {
                let bit = out.resize(Type::I1, Type::I32, word, false);
                self.state[2] = out.binary(Op::Xor, Type::I1, flag, bit);
            }
            _ => {
                let step = out.convert(Op::SiToFp, Type::F32, Type::I32, word);
                self.state[3] = out.binary(Op::FAdd, Type::F32, real, step);
            }
        }
    }

    /// Takes either edge for `true`.
    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        if self.random.below(2) == 0 {
            return self.out.branch(condition, if_true, if_false);
        }
        let negated = with(self.out, Op::Xor, condition, 1);
        self.out.branch(negated, if_false, if_true);
    }

    /// Fills the block at hand and more, of which the last lead to `next`.
    fn statement(&mut self, next: Block, depth: u32) {
        (0..self.random.below(4)).for_each(|_| self.compute());
        match if depth == 0 { 0 } else { 1 + self.random.below(3) } {
            0 => {
                pass(self.out, next, &self.state);
                self.out.jump(next);
            }
            1 => {
                self.inner(depth);
                self.statement(next, depth - 1);
            }
            2 => {
                let (then, bit) =
                    (self.out.create_block(), with(self.out, Op::LShr, self.state[0], 7));
                let bit = self.out.resize(Type::I1, Type::I32, bit, false);
                let condition = self.random.pick(&[bit, self.state[2]]);
                pass(self.out, next, &self.state);
                self.branch(condition, then, next);
                self.out.start_block(then);
                self.statement(next, depth - 1);
            }
            _ => self.repeat(next, depth),
        }
    }

    /// A statement, and the start of the block after it.
    fn inner(&mut self, depth: u32) {
        let after = self.out.create_block();
        self.statement(after, depth - 1);
        self.start(after);
    }

    fn repeat(&mut self, next: Block, depth: u32) {
        let (header, zero, outer) =
            (self.out.create_block(), self.out.zero(Type::I32), self.state.len());
        self.state.push(with(self.out, Op::And, self.state[0], 3));
        match self.random.below(3) {
            0 => {
                let runs = self.out.icmp(IntPredicate::Ne, Type::I32, self.state[outer], zero);
                pass(self.out, next, &self.state[..outer]);
                pass(self.out, header, &self.state);
                self.branch(runs, header, next);
            }
            1 => self.statement(header, depth - 1),
            _ => self.statement(header, 0),
        }
        self.start(header);
        // It may leave the loop without being carried around it.
        let early = with(self.out, Op::Mul, self.state[0], 5);
        if self.random.below(3) > 0 {
            self.inner(depth);
        }
        self.compute();
        self.state[outer] = with(self.out, Op::Sub, self.state[outer], 1);
        let goes_on = self.out.icmp(IntPredicate::Sgt, Type::I32, self.state[outer], zero);
        pass(self.out, header, &self.state);
        self.state.pop();
        self.state[0] = self.random.pick(&[self.state[0], early]);
        pass(self.out, next, &self.state);
        self.branch(goes_on, header, next);
    }
}

fn generate(seed: u64, base: fn(&mut Builder) -> Value) -> Function {
    function(&[Type::I64], |out| {
        let base = base(out);
        let state = STATE.iter().enumerate().map(|(slot, &ty)| load(out, ty, base, slot)).collect();
        let mut generator = Generator { out, random: Random(seed), base, state };
        generator.inner(5);
        for (slot, value) in generator.state.into_iter().enumerate() {
            store(out, value, base, slot);
        }
    })
}

/// Runs the function on each thread's slots.
fn interpret(function: Function, slots: &[u64]) -> Vec<u8> {
    let mut module = Module::new(Type::I64);
    let name = module.add_name(b"thread");
    let symbol =
        module.add_symbol(SymbolData::new(name, SymbolKind::Function(FunctionInfo::default())));
    let program = Program { module, functions: vec![function] };
    let mut machine =
        Machine::new(&program, Choices::Make, [Box::new(sink()), Box::new(sink())]).unwrap();
    let run = |own| machine.run_on(symbol, &bytes(own, u64::to_le_bytes)).unwrap();
    slots.chunks(SLOTS).flat_map(run).map(|[byte, _]| byte).collect()
}

#[test]
fn seeded_nests() {
    let (mut gpu, mut random) = (Gpu::open(), Random(0));
    // The last needs each of its nested loops to keep a second exit.
    for seed in (0..20).chain([847]) {
        let thread = |_| [random.word(), random.word(), random.below(2), 0, random.word()];
        let slots = Vec::from_iter((0..THREADS).flat_map(thread));
        let body = generate(seed, |out| own_bytes(out, 8 * SLOTS as i64));
        let found = bytes(&gpu.run(kernel(&body), 1, &slots), u64::to_le_bytes);
        assert!(found == interpret(generate(seed, |_| Value(0)), &slots), "seed {seed}");
    }
}

/// Gives how often a loop of that many turns has run.
fn turns(gpu: &mut Gpu, count: u64) -> Result<u64, String> {
    let body = function(&[Type::I64], |out| {
        let (limit, zero) = (load(out, Type::I64, Value(0), 0), out.zero(Type::I64));
        let [header, exit] = [(); 2].map(|()| out.create_block());
        pass(out, header, &[zero]);
        out.jump(header);
        out.start_block(header);
        let turn = out.param(Type::I64);
        let next = with(out, Op::Add, turn, 1);
        let goes_on = out.icmp(IntPredicate::Ult, Type::I64, next, limit);
        pass(out, header, &[next]);
        out.branch(goes_on, header, exit);
        out.start_block(exit);
        store(out, next, Value(0), 0);
    });
    let loaded = gpu.load(&[bisel_spirv::Kernel { threads: 1, ..kernel(&body) }])[0];
    let (address, mut turns) = (gpu.upload(&[count]), [0; 8]);
    gpu.0.launch(loaded, [1, 1], &[address])?;
    gpu.0.download(address, &mut turns).map(|()| u64::from_le_bytes(turns))
}

#[test]
fn a_long_loop_is_never_cut_short_in_silence() {
    let mut gpu = Gpu::open();
    assert_eq!(turns(&mut gpu, 65_000), Ok(65_000));
    match turns(&mut gpu, 200_000) {
        Ok(turns) => assert_eq!(turns, 200_000),
        Err(message) => {
            assert!(message.contains("65,535 turns"), "{message}");
            assert_eq!(gpu.0.synchronize(), Err(message));
        }
    }
}
