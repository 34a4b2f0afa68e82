//! Compiles a graph into memory, and calls its functions on arrays.
//!
//! The host's code always runs on the CPU. With a device, a kernel that the plan puts there becomes a stub.

mod arrays;
mod offload;

use std::ffi::c_void;

pub use arrays::Array;
use arrays::Passed;
use bisel_device::Device;
use bisel_graph::{Entry, Form};
use offload::Offload;

use super::{gpu, lines_of, prepare, with_kernels};
use crate::guard::guard;
use crate::input::Bodies;
use crate::timings::Stopwatch;
use crate::{Error, Jit, LoadedModule, OptLevel, Options, RelocationModel};

type Caller = unsafe extern "C-unwind" fn(*const *const c_void, *mut c_void);

pub struct Graph {
    /// Those that can be called.
    pub functions: Vec<Entry>,
    /// As text; empty without a device.
    pub plan: String,
    code: LoadedModule,
    offload: Option<Offload>,
}

fn is_callable(entry: &Entry) -> bool {
    entry.is_defined
        && entry.wrapper.is_some()
        && entry.params.iter().chain(&entry.results).all(|it| it.form != Form::Vector)
}

fn caller_name(index: usize) -> String {
    format!("bisel.call.{index}")
}

impl Graph {
    pub fn load(
        input: &[u8],
        options: &Options,
        device: Option<Box<dyn Device>>,
    ) -> Result<Graph, Error> {
        let (opt_level, relocation_model) = (OptLevel::Speed, Some(RelocationModel::Pic));
        let options =
            Options { opt_level, relocation_model, c_interface: true, ..gpu::for_host(options) };
        guard("compiling the graph", || Graph::compile(input, &options, device))
            .map_err(Error::new)?
    }

    fn compile(
        input: &[u8],
        options: &Options,
        device: Option<Box<dyn Device>>,
    ) -> Result<Graph, Error> {
        let (mut program, machine, settings) = prepare(input, options)?;
        program.entries.retain(is_callable);
        (0..program.entries.len())
            .for_each(|index| bisel_graph::add_caller(&mut program, index, &caller_name(index)));
        let (mut offload, mut text) = (None, String::new());
        if let Some(device) = device {
            let plan = gpu::plan(
                &program,
                (&machine, settings),
                offload::api_of(device.properties()),
                options,
            );
            text = plan.describe(&program, false, |_| true, lines_of(input));
            let (code, kernels) = (gpu::code(&plan)?, std::mem::take(&mut program.kernels));
            for (index, (kernel, step)) in kernels.into_iter().zip(&plan.steps).enumerate() {
                match step.on_cpu {
                    Some(_) => program.kernels.push(kernel),
                    None => program.functions.push((bisel_gpu::stub(&kernel, index), kernel.span)),
                }
            }
            offload =
                Some(Offload::new(device, plan, &code, &program.constants).map_err(Error::new)?);
        }
        let (functions, mut object) = (std::mem::take(&mut program.entries), Vec::new());
        let (mut module, bodies) = with_kernels(program, &machine, settings);
        crate::jit::assume_nothing_is_near(&mut module);
        crate::pipeline::compile_read(
            input,
            (module, Bodies::Graph(bodies)),
            options,
            Stopwatch::start(false),
            &mut object,
        )?;
        let jit = Jit::new();
        jit.define(bisel_gpu::STEP, offload::step as *const c_void);
        // SAFETY: a graph has no constructors.
        let code = unsafe { jit.load_files(&[&object]) }?;
        Ok(Graph { functions, plan: text, code, offload })
    }

    /// Gives the results. The arguments that are memrefs get their new contents.
    ///
    /// # Safety
    ///
    /// A graph is a program: it may index out of bounds, or call any function of the process.
    pub unsafe fn call(
        &mut self,
        function: usize,
        arguments: &mut [Array],
    ) -> Result<Vec<Array>, Error> {
        let Entry { params, results, .. } = &self.functions[function];
        if arguments.len() != params.len() {
            return Err(Error::new(format!(
                "the function takes {} arguments, not {}",
                params.len(),
                arguments.len()
            )));
        }
        let passed = params.iter().zip(&*arguments).map(|(kind, array)| Passed::new(kind, array));
        let passed = passed.collect::<Result<Vec<_>, _>>().map_err(Error::new)?;
        let (pointers, offsets) = (
            Vec::from_iter(passed.iter().map(Passed::pointer)),
            bisel_graph::result_offsets(results),
        );
        let mut fields = vec![0u64; offsets[results.len()].div_ceil(8)];
        // SAFETY: the caller has this type, and gets what the entry's kinds ask for. The rest is left to ours.
        unsafe {
            let caller: Caller = self.code.function(&caller_name(function))?;
            let room = fields.as_mut_ptr();
            offload::serving(&mut self.offload, || caller(pointers.as_ptr(), room.cast()))
                .map_err(Error::new)?;
            for ((kind, passed), array) in
                params.iter().zip(&passed).zip(arguments).filter(|it| it.0.0.form == Form::MemRef)
            {
                *array = Array::read(kind, passed.pointer().cast());
            }
            Ok(results
                .iter()
                .zip(offsets)
                .map(|(kind, at)| Array::take(kind, room.cast::<u8>().add(at)))
                .collect())
        }
    }

    /// For a benchmark: runs all the launches so many times more, with no copies, and waits for them.
    pub fn launch_again(&mut self, count: u32) -> Result<(), Error> {
        self.offload.as_mut().map_or(Ok(()), |it| it.launch_again(count)).map_err(Error::new)
    }
}
