//! The settled target, and the buffers that modules borrow.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use bisel_emit::Features;

use super::Module;
use super::crew::Spares;
use super::function::Draft;
use crate::target::Target;
use crate::worker::{Setting, Worker};
use crate::{Error, Options};

/// Makes [`Module`]s for one target. It keeps their working memory for the next, so make one and
/// share it: clones are cheap, and threads may use it at once.
///
/// ```
/// let mut options = bisel::Options::default();
/// options.triple = Some("riscv64-unknown-linux-gnu".into());
/// let compiler = bisel::Compiler::new(&options)?;
///
/// let mut object = Vec::new();
/// compiler.module("empty").write(&mut object)?;
/// assert!(object.starts_with(b"\x7fELF"));
/// # Ok::<(), bisel::Error>(())
/// ```
#[derive(Clone)]
pub struct Compiler(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub options: Options,
    pub target: Target,
    pub features: Features,
    spare: Mutex<Vec<Workshop>>,
}

pub(super) struct Workshop {
    pub worker: Box<Worker>,
    /// One for each function that has been under construction at once.
    #[expect(clippy::vec_box, reason = "they are large, and move for every function")]
    pub drafts: Vec<Box<Draft>>,
    pub spares: Spares,
}

impl Shared {
    #[inline]
    pub fn setting<'m>(
        &self,
        order: usize,
        module: &'m bisel_ir::Module,
        direct: &'m [bool],
    ) -> Setting<'m> {
        Setting {
            order,
            features: self.features,
            module,
            model: self.target.relocation_model,
            direct,
        }
    }
}

impl Compiler {
    /// Without a triple, the target is this machine, with all the features of its processor.
    pub fn new(options: &Options) -> Result<Compiler, Error> {
        let target = Target::for_new_module(options)?;
        let (options, features) = (options.clone(), target.features(0)?);
        Ok(Compiler(Arc::new(Shared { options, target, features, spare: Mutex::default() })))
    }

    /// One with the default options, as a [`Jit`](crate::Jit) needs it.
    pub fn for_host() -> Result<Compiler, Error> {
        Compiler::new(&Options::default())
    }

    /// Starts an empty module. The name goes into the object, as that of its source.
    pub fn module(&self, name: &str) -> Module {
        Module::new(self.clone(), name)
    }

    pub(super) fn lend(&self) -> Workshop {
        let Shared { options, target, spare, .. } = &*self.0;
        let spare = spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        spare.unwrap_or_else(|| Workshop {
            worker: Box::new(Worker::new(target, options)),
            drafts: Vec::new(),
            spares: Spares::new(),
        })
    }

    pub(super) fn take_back(&self, workshop: Workshop) {
        self.0.spare.lock().unwrap_or_else(PoisonError::into_inner).push(workshop);
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Compiler").field(&self.0.options).finish()
    }
}
