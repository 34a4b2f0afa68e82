//! Threads that compile a large module's finished functions while the next are being built.
//!
//! Functions travel in parcels. When enough are waiting, the builder's thread compiles its own, so the
//! backlog is bounded and no thread idles. A helper sees only copies of the symbols, and reads nothing
//! of them that changes after their declaration, so the code is the same whoever compiles it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use bisel_ir::{self as ir, Function, Role, SymbolData, SymbolKind, Tail};
use bisel_target::Refusal;

use super::Compiler;
use crate::worker::{Compiled, Worker};

/// In instructions, as are the next two. A smaller module does not pay for a thread.
pub const WEIGHT_TO_START: usize = 4000;
const PARCEL_WEIGHT: usize = 800;
/// The optimising tier takes about this many times as long over an instruction.
pub const OPTIMIZED_WEIGHT: usize = 8;
/// A larger function's buffers are not kept for another.
const MAX_SPARE_WEIGHT: usize = 4000;
/// What a function weighs besides its instructions.
const FUNCTION_WEIGHT: usize = 20;
const PARCELS_PER_HELPER: usize = 2;

/// Each function comes with its place in the output.
type Parcel = Vec<(usize, Box<Function>)>;
/// Emptied functions, whose buffers can be filled again.
pub type Spares = Vec<Box<Function>>;

pub struct Failure {
    order: usize,
    pub symbol: ir::Symbol,
    pub refusal: Refusal,
}

#[derive(Default)]
struct Desk {
    waiting: VecDeque<Parcel>,
    spares: Spares,
    symbols: Vec<SymbolData>,
    /// The earliest in the output.
    failure: Option<Failure>,
    is_closed: bool,
}

#[derive(Default)]
struct Office {
    desk: Mutex<Desk>,
    has_news: Condvar,
    /// The length of `waiting`, for a look without the lock.
    backlog: AtomicUsize,
}

pub struct Crew {
    compiler: Compiler,
    office: Arc<Office>,
    helpers: Vec<JoinHandle<Compiled>>,
    most_helpers: usize,
    parcel: Parcel,
    parcel_weight: usize,
}

/// A module's symbols, without what a helper could not know in time: their names and their data.
pub struct Outline(pub ir::Module);

impl Outline {
    pub fn new(pointer: ir::Type) -> Outline {
        Outline(ir::Module::new(pointer))
    }

    /// Adds those that are new.
    pub fn learn(&mut self, all: &[SymbolData]) {
        for data in &all[self.0.symbols.len()..] {
            let mut data = SymbolData { name: self.0.add_name(b""), align_log2: 0, ..data.clone() };
            if let SymbolKind::Data(contents) = &mut data.kind {
                *contents = ir::Data::default();
            }
            self.0.symbols.push(data);
        }
    }
}

pub fn weight(function: &Function) -> usize {
    FUNCTION_WEIGHT + function.insts().len()
}

/// Whether the tier might refuse this function. If so, `finish` should be the one to say it.
fn is_near_a_limit(function: &Function) -> bool {
    const MANY_BYTES: u64 = 1 << 24;
    const REGISTERS: usize = 6;
    let slots = function.slots().iter().map(|slot| slot.size.min(MANY_BYTES));
    slots.sum::<u64>() >= MANY_BYTES
        || function.signatures().any(|signature| {
            let mut copies = signature.params.iter().filter(|param| param.role == Role::ByVal);
            (signature.info.tail == Tail::Required && signature.params.len() > REGISTERS)
                || copies.any(|copy| u64::from(copy.size_or_offset) >= MANY_BYTES)
        })
}

impl Crew {
    /// Helpers are started one by one, as the work outruns them.
    pub fn new(compiler: &Compiler) -> Crew {
        let jobs = compiler.0.options.jobs.or_else(|| thread::available_parallelism().ok());
        Crew {
            compiler: compiler.clone(),
            office: Arc::default(),
            helpers: Vec::new(),
            most_helpers: jobs.map_or(0, |jobs| jobs.get() - 1),
            parcel: Parcel::new(),
            parcel_weight: 0,
        }
    }

    /// Whether to [`take`](Crew::take) this prepared function.
    #[inline]
    pub fn wants(&mut self, function: &Function) -> bool {
        let is_busy = self.office.backlog.load(Relaxed) >= PARCELS_PER_HELPER * self.helpers.len();
        (!is_busy || self.hire()) && !is_near_a_limit(function)
    }

    fn hire(&mut self) -> bool {
        let before = self.helpers.len();
        if before < self.most_helpers {
            let (office, compiler) = (self.office.clone(), self.compiler.clone());
            match thread::Builder::new().name("bisel".into()).spawn(move || office.help(&compiler))
            {
                Ok(helper) => self.helpers.push(helper),
                Err(_) => self.most_helpers = before,
            }
        }
        self.helpers.len() > before
    }

    /// Leaves another function's buffers in its place.
    pub fn take(
        &mut self,
        order: usize,
        function: &mut Function,
        module: &ir::Module,
        spares: &mut Spares,
    ) {
        let mut taken = spares.pop().unwrap_or_default();
        std::mem::swap(&mut *taken, function);
        self.parcel_weight += weight(&taken);
        self.parcel.push((order, taken));
        if self.parcel_weight >= PARCEL_WEIGHT {
            self.send(module, spares);
        }
    }

    fn send(&mut self, module: &ir::Module, spares: &mut Spares) {
        let mut desk = self.office.desk();
        let known = desk.symbols.len();
        desk.symbols.extend_from_slice(&module.symbols[known..]);
        desk.waiting.push_back(std::mem::take(&mut self.parcel));
        self.office.backlog.store(desk.waiting.len(), Relaxed);
        spares.append(&mut desk.spares);
        drop(desk);
        self.office.has_news.notify_one();
        self.parcel_weight = 0;
    }

    /// Joins in until all is compiled, with `generate` for this thread's share. Gives the helpers'.
    pub fn finish(
        mut self,
        spares: &mut Spares,
        mut generate: impl FnMut(usize, &Function) -> Result<(), Refusal>,
    ) -> Result<Vec<Compiled>, Failure> {
        self.office.close();
        let mut parcel = Some(std::mem::take(&mut self.parcel));
        while let Some(functions) = parcel {
            self.office.compile(functions, &mut generate);
            parcel = self.office.next_parcel(|_| ());
        }
        let join = |helper: JoinHandle<_>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let compiled = self.helpers.drain(..).map(join).collect();
        let mut desk = self.office.desk();
        spares.append(&mut desk.spares);
        desk.failure.take().map_or(Ok(compiled), Err)
    }
}

/// No thread outlives its module.
impl Drop for Crew {
    fn drop(&mut self) {
        self.office.desk().waiting.clear();
        self.office.close();
        self.helpers.drain(..).for_each(|helper| drop(helper.join()));
    }
}

impl Office {
    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        self.desk().is_closed = true;
        self.has_news.notify_all();
    }

    /// Waits for one, unless no more will come. `learn` is shown all the symbols that it may use.
    fn next_parcel(&self, learn: impl FnOnce(&[SymbolData])) -> Option<Parcel> {
        let is_idle = |desk: &mut Desk| desk.waiting.is_empty() && !desk.is_closed;
        let mut desk =
            self.has_news.wait_while(self.desk(), is_idle).unwrap_or_else(PoisonError::into_inner);
        let parcel = desk.waiting.pop_front()?;
        self.backlog.store(desk.waiting.len(), Relaxed);
        learn(&desk.symbols);
        Some(parcel)
    }

    fn compile(
        &self,
        parcel: Parcel,
        mut generate: impl FnMut(usize, &Function) -> Result<(), Refusal>,
    ) {
        for &(order, ref function) in &parcel {
            if let Err(refusal) = generate(order, function) {
                let failure = &mut self.desk().failure;
                if failure.as_ref().is_none_or(|earlier| order < earlier.order) {
                    *failure = Some(Failure { order, symbol: function.symbol, refusal });
                }
            }
        }
        let functions = parcel.into_iter().map(|(_, function)| function);
        self.desk().spares.extend(functions.filter(|it| weight(it) <= MAX_SPARE_WEIGHT));
    }

    fn help(&self, compiler: &Compiler) -> Compiled {
        let shared = &*compiler.0;
        let mut worker = Worker::new(&shared.target, &shared.options);
        let (mut outline, mut direct) =
            (Outline::new(shared.target.architecture.pointer), Vec::new());
        let mut compiled = Compiled::default();
        while let Some(parcel) = self.next_parcel(|all| outline.learn(all)) {
            let new = outline.0.symbols[direct.len()..].iter();
            direct.extend(new.map(|data| shared.target.relocation_model.is_direct(data)));
            self.compile(parcel, |order, function| {
                worker.generate(
                    shared.setting(order, &outline.0, &direct),
                    &outline.0,
                    function,
                    &mut compiled,
                )
            });
        }
        compiled
    }
}
