//! Walks a function forwards, runs the rules on the tape, and writes what they emit as text.
//!
//! A rule sees indices into `places`, and the IR's constants. Each instruction writes new registers,
//! and only edges write those of block parameters. So a cast that changes no bit needs no copy.

mod assembly;
mod call;
mod control;
mod memory;
mod operands;
mod recorder;
mod spaces;

use std::collections::BTreeMap;

use bisel_emit::Features;
use bisel_ir::gpu::Space;
use bisel_ir::{Block, Builder, Function, Inst, Module, Op, Symbol, Value};
use bisel_target::{Context, Emit, Refusal, Rules};
use operands::{Bank, Place};

use crate::abi::Variables;
use crate::compiler::{Needs, Routine};
use crate::module::is_function;
use crate::{Machine, put};

/// The function at hand, and what rules may ask about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a Function,
    pub module: &'a Module,
    pub features: Features,
    /// Whether every plain access is aligned, and to global memory.
    pub assumes_global: bool,
}

impl Subject<'_> {
    /// `None` for a function.
    fn space_of(&self, symbol: Symbol) -> Option<Space> {
        self.module.symbols.get(symbol.index()).filter(|data| !is_function(data))?;
        Some(self.module.gpu.spaces.get(&symbol).copied().unwrap_or_default())
    }
}

impl Context for Subject<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn features(&self) -> Features {
        self.features
    }

    fn is_direct(&self, _: Symbol) -> bool {
        true
    }
}

pub struct Lowering<'a> {
    subject: Subject<'a>,
    tape: &'a [i64],
    text: String,
    places: Vec<Place>,
    /// By instruction of the IR: what stands for it.
    map: Vec<Value>,
    /// By instruction of the IR: the memory that it points into, if that is known.
    spaces: Vec<Option<Space>>,
    /// The same for the registers that stand for those.
    pointers: BTreeMap<u32, Space>,
    /// By bank: how many registers there are.
    counts: [u32; Bank::ALL.len()],
    /// The sizes and alignments of the function's slots and then of ours, once something names them.
    locals: Vec<Option<(u64, u64)>>,
    /// The blocks have the labels with their numbers.
    next_label: u32,
    /// The IR's instruction at hand.
    origin: Value,
    /// What the latest `choose` was given.
    condition: Value,
    needs: Needs,
    /// The first thing that could not be done, within a rule.
    refusal: Option<String>,
}

impl<'a> Lowering<'a> {
    pub fn new(subject: Subject<'a>, tape: &'a [i64]) -> Lowering<'a> {
        let function = subject.function;
        Lowering {
            subject,
            tape,
            text: String::new(),
            places: Vec::new(),
            map: vec![Value::NONE; function.insts().len()],
            spaces: if subject.assumes_global { Vec::new() } else { spaces::infer(subject) },
            pointers: BTreeMap::new(),
            counts: [0; Bank::ALL.len()],
            locals: vec![None; function.slots().len()],
            next_label: function.block_count() as u32,
            origin: Value::NONE,
            condition: Value::NONE,
            needs: Needs::default(),
            refusal: None,
        }
    }

    pub fn run(mut self) -> Result<Routine, Refusal> {
        let Subject { function, module, .. } = self.subject;
        let is_kernel = module.gpu.kernels.contains_key(&function.symbol);
        let variables = Variables::of(function.signature(), is_kernel).map_err(Refusal::new)?;
        if is_kernel && variables.result.is_some() {
            return Err(Refusal::new("a kernel cannot return a value"));
        }
        self.receive(&variables);
        for &block in function.layout().iter().filter(|&&block| block != Builder::ENTRY) {
            for param in function.block(block).param_values() {
                self.map[param.index()] = self.register(Bank::of(function.def(param).ty()));
            }
        }
        for (position, &block) in function.layout().iter().enumerate() {
            if function.block(block).predecessors > 0 {
                self.bind(block.0);
            }
            let next = function.layout().get(position + 1).copied();
            self.block(block, next, &variables)
                .map_err(|message| Refusal { at: Some(self.origin), message })?;
        }
        let body = format!("{{\n{}{}}}\n", self.declarations(), self.text);
        let prototype = variables.prototype();
        Ok(Routine { symbol: function.symbol, prototype, body, needs: self.needs })
    }

    fn declarations(&self) -> String {
        let mut text = String::new();
        for (index, local) in self.locals.iter().enumerate() {
            if let Some((size, align)) = local {
                put!(text, "\t.local .align {align} .b8\t$local{index}[{}];", size.max(&1));
            }
        }
        for (bank, count) in Bank::ALL.into_iter().zip(self.counts).filter(|it| it.1 > 0) {
            put!(text, "\t.reg .{}\t{}<{count}>;", bank.ty(), bank.prefix());
        }
        text
    }

    fn block(&mut self, block: Block, next: Option<Block>, own: &Variables) -> Result<(), String> {
        loop {
            self.origin = Value(self.take() as u32);
            let inst = self.inst();
            self.map[self.origin.index()] = match inst.op {
                op if op.is_terminator() => {
                    self.terminator(block, next, own)?;
                    return self.refusal.take().map_or(Ok(()), Err);
                }
                Op::Call => self.call(inst).map(|()| Value::NONE)?,
                // An undefined value is always written as 0.
                Op::Freeze => self.mapped(inst.arg(0)),
                Op::Alloca | Op::StackSave | Op::StackRestore => self.on_stack(inst),
                op if op.is_handled_by_tiers() => return Err(unsupported(op)),
                _ => Machine::apply(&mut *self),
            };
            self.refusal.take().map_or(Ok(()), Err)?;
        }
    }

    fn inst(&self) -> &'a Inst {
        self.subject.function.def(self.origin)
    }

    /// What stands for a value of the IR.
    fn mapped(&self, value: Value) -> Value {
        self.map.get(value.0 as usize).copied().unwrap_or(value)
    }

    /// The same, for an operand that may be an address.
    fn mapped_address(&mut self, value: Value) -> Value {
        let place = self.mapped(value);
        if let Some(&Some(space)) = self.spaces.get(value.0 as usize) {
            self.pointers.insert(place.0, space);
        }
        place
    }

    fn refuse(&mut self, message: impl Into<String>) {
        self.refusal.get_or_insert(message.into());
    }
}

fn unsupported(op: Op) -> String {
    let what = match op {
        Op::Invoked | Op::LandingPad => "exception handling".into(),
        Op::IndirectJump => "`indirectbr`".into(),
        Op::TlsAddress => "a thread-local variable".into(),
        _ => format!("the operation `{}`", op.name()),
    };
    format!("{what} is not supported in PTX")
}
