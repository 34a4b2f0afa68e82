//! Your own passes and eviction policies in the `-O2` tier. This needs the feature `unstable`.
//!
//! **Any release may change what is here**, the names and order of the passes, and the IR. To depend
//! on it, pin an exact version of Bisel.
//!
//! ```
//! use std::sync::Arc;
//! use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//!
//! use bisel::unstable::{Body, Point};
//! use bisel::{OptLevel, Options};
//!
//! let mut options = Options::default();
//! options.opt_level = OptLevel::Speed;
//! let count = Arc::new(AtomicUsize::new(0));
//! let counter = Arc::clone(&count);
//! options.insert_pass(Point::After("regalloc".into()), "count", move |body, _module| {
//!     if let Body::Machine(function) = body {
//!         counter.fetch_add(function.insts().count(), Relaxed);
//!     }
//!     Ok(())
//! })?;
//!
//! bisel::compile(b"define i32 @answer() { ret i32 42 }", &options, &mut Vec::new())?;
//! assert!(count.load(Relaxed) > 0);
//! # Ok::<(), bisel::Error>(())
//! ```

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// Registers, and the tables of a target's instruction forms.
pub use bisel_emit as emit;
/// Generic SSA.
pub use bisel_ir as ir;
/// Machine SSA.
pub use bisel_machine as machine;
pub use bisel_regalloc::{Candidate, Decision, LeastWeight, Policy};

pub use crate::passes::{Body, Point};
use crate::passes::{Log, Shared};
use crate::{Error, Options};

/// The names of the tier's own passes, in their order.
pub fn passes() -> impl Iterator<Item = &'static str> {
    bisel_opt::pass_names()
}

/// The allocator's evictions, in all compilations with the options that this came from.
#[derive(Clone, Debug)]
pub struct DecisionLog(Log);

impl DecisionLog {
    /// Empties the log, and gives each function's name and decisions, in the order of the module.
    pub fn take(&self) -> Vec<(String, Vec<Decision>)> {
        self.0.take().into_iter().map(|report| (report.function, report.decisions)).collect()
    }
}

impl Options {
    /// Adds a pass, which later calls can name in turn. It fails if `point` names no pass, or if
    /// `name` is taken.
    ///
    /// The pass is called once for each function that is being optimised, on any thread and in any
    /// order. It must leave the function at the stage where it found it. The function is verified
    /// afterwards; a flaw, or an error of the pass, fails the compilation.
    ///
    /// For a function from the builder, the module is an outline: it has no names and no data.
    ///
    /// It has no effect at [`OptLevel::None`](crate::OptLevel::None), or on the code of the few
    /// functions that the tier leaves to the `-O0` tier.
    pub fn insert_pass(
        &mut self,
        point: Point,
        name: &str,
        pass: impl Fn(Body, &ir::Module) -> Result<(), String> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.control.inserted.push((point, name.into(), Shared(AssertUnwindSafe(Arc::new(pass)))));
        self.control.check().inspect_err(|_| _ = self.control.inserted.pop())
    }

    /// Lets `policy` choose whom the register allocator evicts, in place of [`LeastWeight`]. The
    /// output depends on the number of threads only if its choices depend on more than its arguments.
    pub fn set_eviction_policy(&mut self, policy: impl Policy + 'static) {
        self.control.policy = Some(Shared(AssertUnwindSafe(Arc::new(policy))));
    }

    /// Records every eviction from now on, with all the candidates that there were.
    pub fn log_evictions(&mut self) -> DecisionLog {
        (self.control.records_decisions, self.control.log) = (true, Log::default());
        DecisionLog(self.control.log.clone())
    }
}
