//! The state of a running program, and its control flow.
//!
//! Frames are a vector, not the host's stack. While a callee runs, its caller stays at the call.

mod calls;
mod effects;
mod globals;
mod unwind;
mod varargs;

use std::io::Write;

use bisel_ir::{Block, Edge, Function, Inst, Op, Program, Shape, Symbol, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::libc::Libc;
use crate::memory::{Kind, Memory, POISON};
use crate::{Bits, Cause, Choices, Outcome, Stop, compute, undefined};
pub use varargs::Convention;

/// The frames that an error shows.
const MAX_BACKTRACE: usize = 12;

pub type Values = SmallVec<[Bits; 4]>;

pub struct Frame<'p> {
    function: &'p Function,
    block: Block,
    at: Value,
    /// Where its instructions' values start in `values`, and its slots' addresses in `stack`.
    first_value: usize,
    first_slot: usize,
    /// Tells it from every other frame, past or present.
    serial: u64,
    /// Its unnamed arguments.
    rest: Option<Box<varargs::Rest>>,
}

pub struct Machine<'p> {
    pub(crate) program: &'p Program,
    pub(crate) choices: Choices,
    pub(crate) convention: Convention,
    pub(crate) memory: Memory,
    pub(crate) libc: Libc<'p>,
    /// Both by symbol.
    pub(crate) addresses: Vec<u64>,
    bodies: Vec<Option<&'p Function>>,
    /// The runtime routines, by the addresses that they get when they are first needed.
    routines: FxHashMap<u64, &'p str>,
    frames: Vec<Frame<'p>>,
    /// The frames below this wait for libc, which has called back.
    floor: usize,
    values: Vec<Bits>,
    /// The stack's objects: of each frame its slots, and then those that it has allocated.
    stack: Vec<u64>,
    serials: u64,
    /// How many more instructions may run.
    pub steps: u64,
}

impl<'p> Machine<'p> {
    /// The streams are the program's standard output and standard error.
    pub fn new(
        program: &'p Program,
        choices: Choices,
        streams: [Box<dyn Write + 'p>; 2],
    ) -> Result<Machine<'p>, Stop> {
        Machine::with_memory(program, choices, streams, Memory::new(program.module.pointer))
    }

    /// One that gives every object another address, which shows whether a result depends on those.
    pub fn elsewhere(
        program: &'p Program,
        choices: Choices,
        streams: [Box<dyn Write + 'p>; 2],
    ) -> Result<Machine<'p>, Stop> {
        Machine::with_memory(program, choices, streams, Memory::shifted(program.module.pointer))
    }

    fn with_memory(
        program: &'p Program,
        choices: Choices,
        streams: [Box<dyn Write + 'p>; 2],
        memory: Memory,
    ) -> Result<Machine<'p>, Stop> {
        let mut bodies = vec![None; program.module.symbols.len()];
        program
            .functions
            .iter()
            .for_each(|function| bodies[function.symbol.index()] = Some(function));
        let mut machine = Machine {
            program,
            choices,
            convention: Convention::of(&program.module),
            memory,
            libc: Libc::new(streams),
            addresses: Vec::new(),
            bodies,

            routines: FxHashMap::default(),
            frames: Vec::new(),
            floor: 0,
            values: Vec::new(),
            stack: Vec::new(),
            serials: 0,
            steps: u64::MAX,
        };
        machine.attempt(Machine::place_globals).map(|()| machine)
    }

    /// Runs the constructors, `main` and the exit handlers, and gives the status.
    pub fn run_main(&mut self, words: &[Vec<u8>]) -> Result<i32, Stop> {
        let mut outcome = self.attempt(|machine| machine.start(words));
        // A handler may exit too.
        while let Ok(status) | Err(Stop { cause: Cause::Exit(status), .. }) = outcome {
            let Some((handler, argument)) = self.libc.exit_handlers.pop() else {
                return Ok(status);
            };
            outcome =
                self.attempt(|machine| machine.call_back(handler, &[argument]).map(|_| status));
        }
        outcome
    }

    /// Calls a function with the address of these bytes, aligned to 64. Gives each byte afterwards, and
    /// its poison.
    pub fn run_on(&mut self, function: Symbol, bytes: &[u8]) -> Result<Vec<[u8; 2]>, Stop> {
        self.attempt(|machine| {
            let address =
                machine.memory.allocate(Kind::Variable, bytes.len() as u64, 64, POISON)?;
            machine.memory.write(address, bytes)?;
            let outcome = machine.call_back(machine.addresses[function.index()], &[address]);
            let after = machine.memory.free(address, Kind::Variable);
            outcome.and(after)
        })
    }

    /// After a stop, the machine has no frames and can be used again.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Result<T, Stop> {
        work(self).map_err(|cause| {
            let backtrace =
                self.frames.iter().rev().take(MAX_BACKTRACE).map(|it| self.describe(it)).collect();
            // What the stack holds stays valid for exit handlers.
            self.frames.clear();
            self.floor = 0;
            Stop { cause: *cause, backtrace }
        })
    }

    fn describe(&self, frame: &Frame) -> String {
        let (module, function) = (&self.program.module, frame.function);
        let place = function.debug.location(frame.at).map(|location| {
            let entry = |id| function.debug.nodes.or(&module.nodes, id).entry(id);
            let name =
                entry(location.scope).and_then(|scope| entry(scope.file)).map(|file| file.name);
            let name =
                name.map_or(&[][..], |id| function.debug.nodes.or(&module.nodes, id).text(id));
            format!(" ({}:{})", name.escape_ascii(), location.line)
        });
        let (name, inst) =
            (module.display_name(function.symbol), function.display_inst(frame.at, module));
        format!("in `{}`{}: {inst}", name.escape_debug(), place.unwrap_or_default())
    }

    fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("an instruction runs in a frame")
    }

    fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("an instruction runs in a frame")
    }

    #[inline]
    fn value(&mut self, value: Value) -> Outcome<Bits> {
        let Frame { function, first_value, first_slot, .. } = *self.frame();
        if !value.is_constant() {
            return Ok(self.values[first_value + value.index()].clone());
        }
        let def = function.def(value);
        let base = match def.op {
            Op::Const => return Ok(Bits::int(def.ty().bits(), def.bits())),
            Op::Bytes => return Ok(Bits::from_bytes(def.ty().bits(), function.bytes_of(def), &[])),
            Op::SlotAddr => self.stack[first_slot + def.words[0] as usize],
            Op::BlockAddr => self.label(function.symbol, Block(def.words[0])),
            Op::SymbolAddr => match def.symbol().as_import() {
                Some(index) => self.routine(&function.imports[index])?,
                None => self.addresses[def.symbol().index()],
            },
            _ => return Ok(Bits::poison(def.ty().bits())),
        };
        Ok(Bits::word(self.memory.wrapped(base.wrapping_add_signed(def.bits()))))
    }

    fn values_of(&mut self, values: &[Value]) -> Outcome<Values> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// `what` names it in the error for poison.
    #[inline]
    fn number(&mut self, value: Value, what: &str) -> Outcome<u64> {
        self.value(value)?.known().map_or_else(|| undefined(format_args!("{what} is poison")), Ok)
    }

    #[inline]
    fn set(&mut self, value: Value, bits: Bits) {
        let index = self.frame().first_value + value.index();
        self.values[index] = bits;
    }

    /// Runs until the frame above the floor returns, and gives its results.
    fn run(&mut self) -> Outcome<Values> {
        loop {
            self.steps = self.steps.checked_sub(1).ok_or_else(|| Box::new(Cause::OutOfSteps))?;
            let Frame { function, at, .. } = *self.frame();
            let inst = function.def(at);
            let result = match inst.op.shape() {
                Shape::Call => {
                    self.call(inst)?;
                    continue;
                }
                Shape::Return => {
                    let results = self.values_of(function.list_of(inst))?;
                    self.leave()?;
                    if self.frames.len() == self.floor {
                        return Ok(results);
                    }
                    self.resume(&results);
                    continue;
                }
                Shape::Exit | Shape::Choose => {
                    let edge = self.choose_edge(inst)?;
                    self.follow(edge)?;
                    continue;
                }
                Shape::Nullary
                | Shape::Load
                | Shape::Store
                | Shape::Update
                | Shape::CompareSwap
                | Shape::Bulk
                | Shape::Effect
                | Shape::Allocate
                | Shape::Native => self.effect(inst)?,
                _ => {
                    let mut values = [Bits::ZERO; 3];
                    for (value, arg) in values.iter_mut().zip(inst.args()) {
                        *value = self.value(arg)?;
                    }
                    let operands: SmallVec<[(&Bits, Type); 3]> =
                        values.iter().zip(inst.args().map(|arg| function.type_of(arg))).collect();
                    compute(inst, &operands, self.choices)?
                }
            };
            // A long jump has moved to its `set_jump`, and gives the result of that.
            let at = self.frame().at;
            self.set(at, result);
            self.frame_mut().at = at.plus(1);
        }
    }

    fn choose_edge(&mut self, inst: &Inst) -> Outcome<Edge> {
        let Frame { function, block, .. } = *self.frame();
        let edges = function.edges(block);
        Ok(match inst.op {
            Op::Unreachable => return undefined("`unreachable` is reached"),
            Op::Branch => {
                edges[1 - self.number(inst.arg(0), "the condition of a branch")? as usize]
            }
            Op::Switch => {
                self.number(inst.arg(0), "the value of a switch")?;
                let (value, cases) =
                    (self.value(inst.arg(0))?, self.values_of(function.list_of(inst))?);
                edges[cases.iter().position(|case| *case == value).map_or(0, |index| index + 1)]
            }
            Op::IndirectJump => {
                let address = self.number(inst.arg(0), "the target of a jump")?;
                let leads_there =
                    |edge: &&Edge| self.label(function.symbol, edge.target) == address;
                let Some(&edge) = edges.iter().find(leads_there) else {
                    return undefined("a jump goes to an address that is none of its blocks'");
                };
                edge
            }
            _ => edges[0],
        })
    }

    fn follow(&mut self, edge: Edge) -> Outcome<()> {
        let function = self.frame().function;
        let (args, target) =
            (self.values_of(function.edge_args(edge))?, function.block(edge.target));
        target.param_values().zip(args).for_each(|(param, arg)| self.set(param, arg));
        let frame = self.frame_mut();
        (frame.block, frame.at) = (edge.target, Value(target.start + target.params));
        Ok(())
    }
}
