//! MLIR's graphs: reads one, and has its kernels made for the target.

#[allow(missing_docs, reason = "only `internal` exports it")]
pub mod gpu;
#[cfg(all(feature = "command", target_os = "linux"))]
#[allow(missing_docs, reason = "only `internal` exports it")]
pub mod run;

use bisel_graph::{Program, Span};
use bisel_ir::{Cpu, Function, Module, SymbolKind};
use bisel_kernel::{Machine, Settings};

use crate::target::{Target, host_cpu};
use crate::{Error, Options};

/// The module's CPUs: for the code around the kernels, and for those.
const AROUND: u32 = 0;
const KERNELS: u32 = 1;

/// Whether the input is MLIR in its own dialects, and not in ours.
pub fn is_graph(input: &[u8]) -> bool {
    // Only MLIR starts with the alias of a type; so does LLVM's metadata, but that defines no `func.func`.
    (bisel_text::is_text(input) || input.trim_ascii_start().starts_with(b"!"))
        && bisel_graph::is_graph(input)
}

fn from_graph(error: bisel_graph::Error, input: &[u8]) -> Error {
    Error::new(error.message).at(input, Some(error.span.range()))
}

fn machine(target: &Target, options: &Options) -> Result<Machine, Error> {
    let registers = target.registers("compiling MLIR's dialects")?.isa.order[1].len() as u32;
    let is_for_host = options.triple.as_deref().is_none_or(str::is_empty);
    let cpu = match options.cpu.as_deref().or(is_for_host.then_some("native")) {
        Some("native") => host_cpu(),
        name => name.unwrap_or_default(),
    };
    Ok(Machine::new(target.architecture.description, target.features(AROUND)?, cpu, registers))
}

fn prepare(input: &[u8], options: &Options) -> Result<(Program, Machine, Settings), Error> {
    let machine = machine(&Target::for_new_module(options)?, options)?;
    let wanted = bisel_graph::Settings { wraps_all: options.c_interface };
    let program = bisel_graph::read(input, wanted).map_err(|error| from_graph(error, input))?;
    let threads = options.threads.map_or(1, |threads| threads.get());
    Ok((
        program,
        machine,
        Settings { threads, blas: options.blas, candidate: options.control.candidate },
    ))
}

pub fn read(input: &[u8], options: &Options) -> Result<(Module, Vec<(Function, Span)>), Error> {
    if options.control.stops() {
        return Err(Error::new(
            "stopping at a pass is not supported for MLIR's dialects; `-print-after` is",
        ));
    }
    let (program, machine, settings) = prepare(input, options)?;
    Ok(with_kernels(program, &machine, settings))
}

fn with_kernels(
    mut program: Program,
    machine: &Machine,
    settings: Settings,
) -> (Module, Vec<(Function, Span)>) {
    program.module.cpus.push(Cpu::default());
    for kernel in &program.kernels {
        if let SymbolKind::Function(info) = &mut program.module.symbols[kernel.symbol.index()].kind
        {
            info.cpu = KERNELS;
        }
    }
    let kernels = bisel_kernel::compile(&mut program, machine, settings);
    program.functions.extend(kernels);
    (program.module, program.functions)
}

/// Turns on the vector code that only graphs get. On RISC-V, generic vectors cannot use it.
pub fn adjust(target: &mut Target, options: &Options) -> Result<(), Error> {
    let machine = machine(target, options)?;
    [AROUND, KERNELS][usize::from(machine.is_riscv)..]
        .iter()
        .for_each(|&cpu| target.set_features(cpu, machine.features));
    Ok(())
}

/// The C header for the functions that have wrappers under [`Options::c_interface`].
pub fn header(input: &[u8]) -> Result<String, Error> {
    if !is_graph(input) {
        return Err(Error::new("a header can only be written for MLIR's `func.func`"));
    }
    bisel_graph::header(input).map_err(|error| from_graph(error, input))
}

/// Gives the line of a place in the input.
fn lines_of(input: &[u8]) -> impl Fn(usize) -> usize + use<> {
    let ends: Vec<usize> =
        input.iter().enumerate().filter(|it| *it.1 == b'\n').map(|it| it.0).collect();
    move |at| 1 + ends.partition_point(|&end| end < at)
}

/// Tells how the cost model chooses a plan for each kernel, of one function or of all.
pub fn explain(input: &[u8], function: Option<&str>, options: &Options) -> Result<String, Error> {
    let explain = || {
        let api = gpu::api_of(input, options)?;
        let (program, machine, settings) =
            prepare(input, &if api.is_some() { gpu::for_host(options) } else { options.clone() })?;
        if let Some(name) =
            function.filter(|name| !program.entries.iter().any(|it| it.name == name.as_bytes()))
        {
            return Err(Error::new(format!("it defines no function `{}`", name.escape_debug())));
        }
        let is_wanted = |kernel: &str| {
            function.is_none_or(|name| {
                kernel.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
            })
        };
        Ok(match api {
            Some(api) => gpu::plan(&program, (&machine, settings), api, options).describe(
                &program,
                true,
                is_wanted,
                lines_of(input),
            ),
            None => bisel_kernel::explain(&program, &machine, settings, is_wanted, lines_of(input)),
        })
    };
    crate::guard::guard("planning", explain).map_err(Error::new)?
}
