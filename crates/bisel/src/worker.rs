//! Takes one function after another from finished IR to machine code, in memory that it reuses.

mod tiers;

use bisel_emit::{Batch, Code, Features};
use bisel_ir::{Function, Module};
use bisel_target::{Backend, Linking, Refusal, RelocationModel};
use bisel_text::Writer;
pub use tiers::Tiers;

use crate::guard::guard;
use crate::passes::driver::Context;
use crate::target::Target;
use crate::timings::{Phase, Stopwatch};
use crate::{FileType, OptLevel, Options};

const LEGALIZING: &str = "legalizing";
const GENERATING: &str = "selecting, allocating and encoding";

/// Functions that wait for their module to be written.
#[derive(Default)]
pub struct Compiled {
    /// The target decides which of these three has them.
    pub batch: Batch,
    pub wasm: bisel_wasm32::Batch,
    pub ptx: Vec<bisel_nvptx::Routine>,
    pub described: Vec<bisel_dwarf::Function>,
    /// If the passes stop early: each function's place and text, instead.
    pub printed: Vec<(usize, String)>,
}

impl Compiled {
    #[inline]
    fn add(
        &mut self,
        order: usize,
        [original, legal]: [&Function; 2],
        code: &Code,
        linking: &Linking,
    ) {
        self.batch.add(order, legal, code, linking.module, linking.platform);
        self.described.extend(bisel_dwarf::Function::new(order, original, legal, code));
    }

    /// What the code needs by name alone.
    pub fn names_needed(&self) -> impl Iterator<Item = &[u8]> {
        self.batch.names_needed().chain(self.wasm.names_needed())
    }
}

/// A function's surroundings.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// Its place in the output.
    pub order: usize,
    pub features: Features,
    pub module: &'a Module,
    pub model: RelocationModel,
    /// See [`Linking::direct`].
    pub direct: &'a [bool],
}

impl<'a> Setting<'a> {
    #[inline]
    pub fn linking(&self, backend: &'static Backend) -> Linking<'a> {
        Linking {
            module: self.module,
            platform: backend.platform,
            model: self.model,
            direct: self.direct,
        }
    }

    /// For passes that may assume all of the module.
    #[inline]
    pub fn context(&self, linking: &'a Linking, writer: Option<&'a Writer>) -> Context<'a> {
        Context { order: self.order, features: self.features, linking, known: self.module, writer }
    }
}

/// It starts each function afresh, so it stays usable even after an internal error.
#[expect(clippy::large_enum_variant, reason = "there is one for each thread")]
pub enum Worker {
    Registers(Tiers),
    Wasm(Box<bisel_wasm32::Compiler>, Stopwatch),
    Ptx(Box<bisel_nvptx::Compiler>, Stopwatch),
}

impl Worker {
    pub fn new(target: &Target, options: &Options) -> Worker {
        if let Some(backend) = target.backend {
            return Worker::Registers(Tiers::new(backend, options));
        } else if target.is_ptx() {
            let optimizes =
                options.opt_level != OptLevel::None && !options.control.skips_generic_passes;
            let compiler = Box::new(bisel_nvptx::Compiler::new(optimizes));
            return Worker::Ptx(compiler, Stopwatch::start(options.time_passes));
        }
        let settings = bisel_wasm32::Settings {
            optimizes: options.opt_level != OptLevel::None,
            skips_generic_passes: options.control.skips_generic_passes,
            listing: options.file_type == FileType::Assembly,
        };
        Worker::Wasm(
            Box::new(bisel_wasm32::Compiler::new(settings)),
            Stopwatch::start(options.time_passes),
        )
    }

    #[inline]
    pub fn watch(&mut self) -> &mut Stopwatch {
        match self {
            Worker::Registers(Tiers { watch, .. })
            | Worker::Wasm(_, watch)
            | Worker::Ptx(_, watch) => watch,
        }
    }

    /// There is a writer if passes are to be printed.
    #[inline]
    pub fn compile(
        &mut self,
        setting: Setting,
        writer: Option<&Writer>,
        function: &Function,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        let Setting { order, features, module, .. } = setting;
        match self {
            Worker::Registers(tiers) => tiers.compile(
                &setting.context(&setting.linking(tiers.backend), writer),
                function,
                out,
            ),
            Worker::Wasm(compiler, watch) => guard(GENERATING, || {
                let ([original, legal], code) =
                    compiler.compile(order, function, (module, features), &mut out.wasm)?;
                out.described.extend(bisel_dwarf::Function::new(order, original, legal, code));
                watch.lap(Phase::Generate);
                Ok(())
            })?,
            Worker::Ptx(compiler, watch) => guard(GENERATING, || {
                out.ptx.push(compiler.compile(function, module, features)?);
                watch.lap(Phase::Generate);
                Ok(())
            })?,
        }
    }

    /// The first half of [`compile`](Worker::compile), for when another worker may do the second.
    #[inline]
    pub fn prepare(&mut self, function: &mut Function, features: Features) -> Result<(), Refusal> {
        match self {
            Worker::Registers(tiers) => tiers.prepare(function, features),
            Worker::Wasm(compiler, _) => guard(LEGALIZING, || compiler.check(function, features))?,
            Worker::Ptx(..) => Ok(()),
        }
    }

    /// The second half. Of a module that is still growing, the optimiser sees only an outline.
    #[inline]
    pub fn generate(
        &mut self,
        setting: Setting,
        outline: &Module,
        prepared: &Function,
        out: &mut Compiled,
    ) -> Result<(), Refusal> {
        let Setting { order, features, .. } = setting;
        match self {
            Worker::Registers(tiers) => tiers.generate(
                outline,
                order,
                prepared,
                features,
                &setting.linking(tiers.backend),
                out,
            ),
            Worker::Wasm(..) | Worker::Ptx(..) => {
                self.compile(Setting { module: outline, ..setting }, None, prepared, out)
            }
        }
    }
}
