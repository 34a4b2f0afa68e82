//! Walks a legal function forwards, runs the rules on the tape, and writes what they emit.
//!
//! The values that a rule sees are the IR's constants, and ids. A constant gets its id where it is used.

mod control;
mod lavapipe;
mod recorder;

use bisel_emit::{Code, Features};
use bisel_ir::{Block, Function, Op, Symbol, Type, Value};
use bisel_target::tape::Selection;
use bisel_target::{Context, Emit, Rules};

use crate::module::{Interface, Module};
use crate::words::{Id, Storage, op};
use crate::{Kernel, Machine};

#[derive(Clone, Copy)]
struct Subject<'a>(&'a Function);

impl Context for Subject<'_> {
    fn function(&self) -> &Function {
        self.0
    }

    fn features(&self) -> Features {
        Features::default()
    }

    fn is_direct(&self, _: Symbol) -> bool {
        false
    }
}

struct Lowering<'a> {
    kernel: Kernel<'a>,
    module: &'a mut Module,
    tape: Vec<i64>,
    /// By instruction of the IR: what stands for it.
    map: Vec<Value>,
    /// By instruction: the last position in the layout that needs its result.
    last_uses: Vec<u32>,
    interface: Interface,
    shared_memory: Option<Id>,
    /// That of the block which is being written.
    label: Id,
    /// What the latest `choose` was given.
    condition: Id,
    /// Where encodings write their heads.
    heads: Code,
    /// The first thing that could not be done. The module is then of no use.
    refusal: Option<String>,
}

/// Adds the kernel, whose function is legal, to the module.
pub fn run(kernel: Kernel, module: &mut Module) -> Result<(), String> {
    let mut selection = Selection::default();
    selection.run::<Machine>(Subject(kernel.function), |_| {});
    let function = module.begin_function();
    let mut lowering = Lowering {
        kernel,
        module,
        tape: selection.tape,
        map: vec![Value::NONE; kernel.function.insts().len()],
        last_uses: lavapipe::last_uses(kernel.function),
        interface: Interface::default(),
        shared_memory: None,
        label: 0,
        condition: 0,
        heads: Code::new(false),
        refusal: None,
    };
    let entry = lowering.module.new_id();
    lowering.start_block(entry);
    let arguments = lowering.arguments();
    lowering.blocks(arguments)?;
    let Lowering { interface, refusal, .. } = lowering;
    module.end_function(function, kernel.name, kernel.threads, interface);
    refusal.map_or(Ok(()), Err)
}

impl Lowering<'_> {
    /// Loads those that are used.
    fn arguments(&mut self) -> Vec<Id> {
        let function = self.kernel.function;
        let used: Vec<_> = control::live_params(function, function.layout()[0]).collect();
        if used.is_empty() {
            return Vec::new();
        }
        let block = self.module.push_constants(function.signature().params.len() as u32);
        self.interface.variables.insert(block);
        let ty = self.module.type_of(Type::I64);
        let pointer = self.module.pointer_to(Storage::PushConstant, ty);
        let load = |param: Value| {
            let index = self.module.constant(Type::I32, param.0.into());
            let member = self.define(op::ACCESS_CHAIN, pointer, &[block, index]);
            self.define(op::LOAD, ty, &[member])
        };
        used.into_iter().map(load).collect()
    }

    /// Writes all of the block but its terminator.
    fn instructions(&mut self, block: Block) {
        let function = self.kernel.function;
        loop {
            let value = Value(self.take() as u32);
            let inst = function.def(value);
            self.map[value.index()] = match inst.op {
                Op::Freeze => self.mapped(inst.arg(0)),
                op if !op.is_handled_by_tiers() => Machine::apply(self),
                op if op.is_terminator() => Value::NONE,
                op => unreachable!("`{}` has been refused, and nothing expands to it", op.name()),
            };
            if value == function.block(block).terminator() {
                return;
            }
        }
    }

    /// What stands for a value of the IR.
    fn mapped(&self, value: Value) -> Value {
        if value.is_constant() { value } else { self.map[value.index()] }
    }

    /// Of a value that a rule has seen.
    fn id(&mut self, value: Value) -> Id {
        if !value.is_constant() {
            return value.0;
        }
        let def = self.kernel.function.def(value);
        match def.op {
            Op::Const => return Machine::constant(self, def).0,
            Op::Undef => {}
            Op::SlotAddr => self.refuse("memory on the stack is not supported"),
            _ => self.refuse("the address of a symbol or of a block is not supported"),
        }
        self.module.constant(def.ty(), 0)
    }

    fn refuse(&mut self, message: &str) {
        self.refusal.get_or_insert_with(|| message.into());
    }

    fn put(&mut self, opcode: u16, operands: &[u32]) {
        self.module.functions.put(opcode, operands);
    }

    /// Writes an instruction that has a result.
    fn define(&mut self, opcode: u16, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.new_id();
        self.put(opcode, &[&[ty, id], operands].concat());
        id
    }

    fn start_block(&mut self, label: Id) {
        self.put(op::LABEL, &[label]);
        self.label = label;
    }
}
