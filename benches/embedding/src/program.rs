//! Seeded functions as a front end might emit them: statements, branches, loops and calls, on words.

pub const MEMORY_WORDS: usize = 32;
pub const VARIABLES: usize = 10;
/// The first functions call none, and the others call only those.
const LEAVES: usize = 20;
const LARGE: usize = 100_000;

pub type Code = unsafe extern "C" fn(i64, i64, *mut [i64; MEMORY_WORDS]) -> i64;

#[derive(Clone, Copy)]
pub enum Op {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
}

/// A value is the index of its step.
#[derive(Clone, Copy)]
pub enum Step {
    Const(i64),
    /// One of the two words. The third parameter is the memory.
    Param(usize),
    Get(usize),
    Set {
        variable: usize,
        value: usize,
    },
    Binary(Op, usize, usize),
    Load {
        word: usize,
    },
    Store {
        word: usize,
        value: usize,
    },
    Call {
        function: usize,
        args: [usize; 2],
    },
    Start(usize),
    Jump(usize),
    /// A signed comparison and a branch.
    IfLess {
        operands: [usize; 2],
        targets: [usize; 2],
    },
    Return(usize),
}

#[derive(Default)]
pub struct Function {
    pub steps: Vec<Step>,
    /// Not counting the entry.
    pub blocks: usize,
    pub variables: usize,
}

pub struct Program(pub Vec<Function>);

impl Function {
    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn with_constant(&mut self, op: Op, value: usize, constant: i64) -> usize {
        let constant = self.push(Step::Const(constant));
        self.push(Step::Binary(op, value, constant))
    }

    fn new_blocks<const N: usize>(&mut self) -> [usize; N] {
        self.blocks += N;
        std::array::from_fn(|index| self.blocks - N + index)
    }
}

impl Program {
    /// Constants, parameters and variables' accesses are not instructions.
    pub fn instruction_count(&self) -> usize {
        let weight = |step: &Step| match step {
            Step::Const(_) | Step::Param(_) | Step::Get(_) | Step::Set { .. } | Step::Start(_) => 0,
            Step::IfLess { .. } => 2,
            _ => 1,
        };
        self.0.iter().flat_map(|function| &function.steps).map(weight).sum()
    }

    /// Twenty instructions in three blocks.
    pub fn small() -> Program {
        let mut f = Function::default();
        let [mut a, b] = [0, 1].map(|index| f.push(Step::Param(index)));
        for (word, op) in [Op::Add, Op::Xor, Op::Sub, Op::Or].into_iter().enumerate() {
            let loaded = f.push(Step::Load { word });
            let scaled = f.with_constant(Op::Mul, loaded, 31 + word as i64);
            a = f.push(Step::Binary(op, a, scaled));
        }
        let targets = f.new_blocks();
        f.push(Step::IfLess { operands: [a, b], targets });
        for (block, op) in targets.into_iter().zip([Op::Add, Op::Sub]) {
            f.push(Step::Start(block));
            let value = f.push(Step::Binary(op, a, b));
            f.push(Step::Store { word: block, value });
            f.push(Step::Return(value));
        }
        Program(vec![f])
    }

    /// Without variables, values are reused where they are in scope, and loops count in memory.
    pub fn large(has_variables: bool) -> Program {
        let (mut program, mut seed) = (Program(Vec::new()), 1);
        while program.instruction_count() < LARGE {
            let variables = if has_variables { VARIABLES } else { 0 };
            let f = Function { variables, ..Function::default() };
            let mut writer = Writer {
                f,
                seed: &mut seed,
                is_leaf: program.0.len() < LEAVES,
                in_scope: Vec::new(),
            };
            writer.function();
            program.0.push(writer.f);
        }
        program
    }
}

struct Writer<'s> {
    f: Function,
    seed: &'s mut u64,
    is_leaf: bool,
    in_scope: Vec<usize>,
}

/// The last variables, or the last words of memory, are loops' counters, two for leaves.
const MAX_DEPTH: usize = 2;

impl Writer<'_> {
    fn below(&mut self, limit: usize) -> usize {
        *self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (*self.seed >> 33) as usize % limit
    }

    fn function(&mut self) {
        self.in_scope = [0, 1].map(|index| self.f.push(Step::Param(index))).into();
        for variable in 0..self.f.variables {
            self.f.push(Step::Set { variable, value: variable % 2 });
        }
        for _ in 0..2 + self.below(16) {
            self.statement(0);
        }
        let result = self.expression(2);
        self.f.push(Step::Return(result));
    }

    fn expression(&mut self, depth: usize) -> usize {
        let step = match (depth, self.below(10)) {
            (0, 0..3) => Step::Load { word: self.below(MEMORY_WORDS - 2 * MAX_DEPTH) },
            (0, _) if self.f.variables > 0 => Step::Get(self.below(VARIABLES)),
            (0, _) => {
                let age = self.below(self.in_scope.len().min(VARIABLES));
                return self.in_scope[self.in_scope.len() - 1 - age];
            }
            (_, 0) if !self.is_leaf => {
                let args = [self.expression(depth - 1), self.expression(0)];
                Step::Call { function: self.below(LEAVES), args }
            }
            (_, choice) => {
                let op =
                    [Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor][self.below(7)];
                let (left, right_depth) = (self.expression(depth - 1), self.below(depth));
                match choice {
                    1 => Step::Binary(Op::Shl, left, self.constant(8)),
                    2..5 => Step::Binary(op, left, self.constant(1000)),
                    _ => Step::Binary(op, left, self.expression(right_depth)),
                }
            }
        };
        self.f.push(step)
    }

    fn constant(&mut self, limit: usize) -> usize {
        let number = 1 + self.below(limit);
        self.f.push(Step::Const(number as i64))
    }

    fn statement(&mut self, depth: usize) {
        match self.below(if depth < MAX_DEPTH { 10 } else { 7 }) {
            choice @ 0..7 => {
                let size = 1 + self.below(3);
                let value = self.expression(size);
                // A value that nothing used would be dead code, which favours whoever drops it.
                let step = match choice < 5 && self.f.variables > 0 {
                    true => Step::Set { variable: self.below(VARIABLES - MAX_DEPTH), value },
                    false => Step::Store { word: self.below(MEMORY_WORDS - 2 * MAX_DEPTH), value },
                };
                self.f.push(step);
                self.in_scope.push(value);
            }
            7 | 8 => {
                let (operands, [yes, no, join]) =
                    ([1, 0].map(|it| self.expression(it)), self.f.new_blocks());
                self.f.push(Step::IfLess { operands, targets: [yes, no] });
                for block in [yes, no] {
                    self.block(block, depth);
                    self.f.push(Step::Jump(join));
                }
                self.f.push(Step::Start(join));
            }
            _ => self.counted_loop(depth),
        }
    }

    fn block(&mut self, block: usize, depth: usize) {
        let outer = self.in_scope.len();
        self.f.push(Step::Start(block));
        for _ in 0..1 + self.below(3) {
            self.statement(depth + 1);
        }
        self.in_scope.truncate(outer);
    }

    fn counted_loop(&mut self, depth: usize) {
        let (variable, has_variables) = (VARIABLES - 1 - depth, self.f.variables > 0);
        let word = MEMORY_WORDS - 1 - depth - MAX_DEPTH * usize::from(self.is_leaf);
        let set = |value| {
            if has_variables { Step::Set { variable, value } } else { Step::Store { word, value } }
        };
        let ([test, body, done], zero) = (self.f.new_blocks(), self.f.push(Step::Const(0)));
        self.f.steps.extend([set(zero), Step::Jump(test), Step::Start(test)]);
        let count =
            self.f.push(if has_variables { Step::Get(variable) } else { Step::Load { word } });
        let operands = [count, self.constant(3)];
        self.f.push(Step::IfLess { operands, targets: [body, done] });
        self.block(body, depth);
        let next = self.f.with_constant(Op::Add, count, 1);
        self.f.steps.extend([set(next), Step::Jump(test), Step::Start(done)]);
    }
}
