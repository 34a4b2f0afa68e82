//! The program through Bisel's builder and JIT, with their default options.

use std::num::NonZeroUsize;

use bisel::{
    BinaryOp, Compiler, Condition, FunctionBuilder, Jit, Linkage, LoadedModule, Options, Type,
    Value,
};

use crate::Peer;
use crate::program::{Function, Op, Program, Step};

pub struct Bisel {
    compiler: Compiler,
    jit: Jit,
    code: Option<LoadedModule>,
}

impl Bisel {
    pub fn new(jobs: Option<NonZeroUsize>) -> Bisel {
        let mut options = Options::default();
        options.jobs = jobs;
        Bisel { compiler: Compiler::new(&options).unwrap(), jit: Jit::new(), code: None }
    }
}

impl Peer for Bisel {
    fn compile(&mut self, program: &Program) -> Vec<*const u8> {
        let mut module = self.compiler.module("bench");
        let signature = module.signature(&[Type::I64; 3], &[Type::I64]);
        let names: Vec<_> = (0..program.0.len()).map(|index| format!("f{index}")).collect();
        let declare =
            |name: &String| module.declare_function(name, signature, Linkage::Export).unwrap();
        let declared: Vec<_> = names.iter().map(declare).collect();
        for (function, &handle) in program.0.iter().zip(&declared) {
            let mut f = module.build(handle).unwrap();
            build(&mut f, function, &declared);
            f.finish().unwrap();
        }
        // SAFETY: the module has no constructors.
        let code = self.code.insert(unsafe { self.jit.load(module) }.unwrap());
        names.iter().map(|name| code.address(name).unwrap().cast_const().cast()).collect()
    }

    fn free(&mut self) {
        self.code = None;
    }
}

fn build(f: &mut FunctionBuilder, function: &Function, declared: &[bisel::Function]) {
    let blocks: Vec<_> = (0..function.blocks).map(|_| f.new_block()).collect();
    let variables: Vec<_> = (0..function.variables).map(|_| f.variable(Type::I64)).collect();
    let (memory, mut values) = (f.param(2), vec![Value::default(); function.steps.len()]);
    for (at, &step) in function.steps.iter().enumerate() {
        match step {
            Step::Const(number) => values[at] = f.int(Type::I64, number),
            Step::Param(index) => values[at] = f.param(index),
            Step::Get(variable) => values[at] = f.get(variables[variable]),
            Step::Set { variable, value } => f.set(variables[variable], values[value]),
            Step::Binary(op, a, b) => {
                let op = match op {
                    Op::Add => BinaryOp::Add,
                    Op::Sub => BinaryOp::Sub,
                    Op::Mul => BinaryOp::Mul,
                    Op::And => BinaryOp::And,
                    Op::Or => BinaryOp::Or,
                    Op::Xor => BinaryOp::Xor,
                    Op::Shl => BinaryOp::Shl,
                };
                values[at] = f.binary(op, values[a], values[b]);
            }
            Step::Load { word } => values[at] = f.load(Type::I64, memory, 8 * word as i64),
            Step::Store { word, value } => f.store(values[value], memory, 8 * word as i64),
            Step::Call { function, args: [a, b] } => {
                values[at] = f.call(declared[function], &[values[a], values[b], memory]).get(0);
            }
            Step::Start(block) => f.start_block(blocks[block]),
            Step::Jump(block) => f.jump(blocks[block]),
            Step::IfLess { operands: [a, b], targets: [yes, no] } => {
                let is_less = f.compare(Condition::SLt, values[a], values[b]);
                f.branch(is_less, blocks[yes], blocks[no]);
            }
            Step::Return(value) => f.ret(&[values[value]]),
        }
    }
}
