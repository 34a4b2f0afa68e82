//! `bisel run` for a graph: calls one function on the arrays in `.npy` files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bisel::Options;
use bisel::internal::{Array, Graph};
use bisel_graph::{Entry, Form};
use clap::Parser;

use super::{Device, Graphs, npy};
use crate::arguments::help_or_error;
use crate::files::{Input, Output};
use crate::llc::describe;

#[derive(clap::Args)]
#[command(next_help_heading = "For MLIR's graphs, whose ARGS are .npy files")]
pub struct Flags {
    /// The function to call [default: the only public one, else main]
    #[arg(long = "func", value_name = "NAME")]
    name: Option<String>,
    /// The .npy file for the next result, and then for the next memref argument [default: resultN.npy]
    #[arg(short, long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// Print the launch plan
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    pub graphs: Graphs,
}

/// Unlike a program, a graph has no flags of its own, so ours may follow it.
#[derive(Parser)]
#[command(name = "run", bin_name = "bisel run", about = "Call a function of an MLIR graph")]
struct Arguments {
    file: PathBuf,
    #[arg(value_name = "ARGS")]
    inputs: Vec<PathBuf>,
    /// A graph is always optimised
    #[arg(short = 'O', hide = true)]
    _level: Option<bisel::OptLevel>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(input: &[u8]) -> Result<(), String> {
    Arguments::try_parse_from(std::env::args_os().skip(1))
        .map_or_else(help_or_error, |it| call(input, it))
}

fn choose(functions: &[Entry], name: Option<&str>) -> Result<usize, String> {
    let only = (name.is_none() && functions.len() == 1).then_some(0);
    only.or(functions.iter().position(|it| it.name == name.unwrap_or("main").as_bytes()))
        .ok_or_else(|| {
            let names =
                Vec::from_iter(functions.iter().map(|it| format!("`{}`", it.name.escape_ascii())))
                    .join(", ");
            match names.is_empty() {
                true => "it has no public function on scalars, tensors and memrefs".into(),
                false => format!("name one of its functions with `--func`: {names}"),
            }
        })
}

fn call(input: &[u8], Arguments { file, inputs, flags, .. }: Arguments) -> Result<(), String> {
    let (name, mut options) = (file.display().to_string(), Options::default());
    flags.graphs.apply(&mut options)?;
    let device = match flags.graphs.device() {
        Device::Cpu => None,
        Device::Cuda => Some(bisel_device::open_cuda()),
        Device::Vulkan => Some(bisel_device::open_vulkan()),
    };
    let device = device.transpose().map_err(|cause| format!("error: {cause}"))?;
    let mut graph =
        Graph::load(input, &options, device).map_err(|error| describe(&name, &error))?;
    let function = choose(&graph.functions, flags.name.as_deref())
        .map_err(|cause| format!("{name}: error: {cause}"))?;
    let Entry { params, results, .. } = &graph.functions[function];
    if inputs.len() != params.len() {
        let kinds = Vec::from_iter(params.iter().map(|it| it.to_string())).join(", ");
        return Err(format!(
            "{name}: error: the function takes ({kinds}): a .npy file for each, not {}",
            inputs.len()
        ));
    }
    let read = |(path, kind): (&PathBuf, _)| {
        let array = Input::open(Some(path))
            .map_err(|error| format!("cannot read it: {error}"))
            .and_then(|it| npy::read(&it, kind));
        array.map_err(|cause| format!("{}: error: {cause}", path.display()))
    };
    let mut arguments: Vec<Array> =
        inputs.iter().zip(params).map(read).collect::<Result<_, _>>()?;
    let memrefs: Vec<usize> =
        (0..params.len()).filter(|&it| params[it].form == Form::MemRef).collect();
    let (count, mut paths) = (results.len() + memrefs.len(), flags.outputs);
    if paths.len() > count {
        return Err(format!(
            "{name}: error: the function has {count} results and memrefs, but there are {} outputs",
            paths.len()
        ));
    }
    paths.extend((paths.len()..count).map(|index| format!("result{index}.npy").into()));
    if let Some(path) = paths.iter().enumerate().find(|it| paths[..it.0].contains(it.1)) {
        return Err(format!("{}: error: two outputs would go to it", path.1.display()));
    } else if flags.plan {
        io::stdout().write_all(graph.plan.as_bytes()).map_err(|error| format!("error: {error}"))?;
    }
    // SAFETY: running this code is what the user asks for.
    let results =
        unsafe { graph.call(function, &mut arguments) }.map_err(|error| describe(&name, &error))?;
    let arrays = results.iter().chain(memrefs.into_iter().map(|it| &arguments[it]));
    paths.iter().zip(arrays).try_for_each(|(path, array)| save(path, &file, array))
}

fn save(path: &Path, graph: &Path, array: &Array) -> Result<(), String> {
    let output = Output::create(Some(path).filter(|it| it.as_os_str() != "-"), Some(graph), true);
    let saved = output
        .and_then(|mut it| it.writer().write_all(&npy::write(array)).and_then(|()| it.commit()));
    saved.map_err(|error| format!("{}: error: cannot write it: {error}", path.display()))
}
