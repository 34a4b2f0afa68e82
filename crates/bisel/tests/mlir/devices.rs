//! Runs a module's functions in this process: on the CPU, on lavapipe, or in the PTX interpreter.

use bisel::Options;
use bisel::internal::{Array, Graph, set_choices};
use bisel_device::{Device, Entry, Kernel, Properties, Result};
use bisel_warps::{Gpu, Loaded, Module};

use crate::numbers::Element;
use crate::signature::{Form, Function, Kind};

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Cpu,
    Vulkan,
    /// With the capability.
    Cuda(u32),
}

struct Interpreter {
    gpu: Gpu,
    properties: Properties,
    kernels: Vec<(Loaded, String, u32, u32)>,
}

impl Device for Interpreter {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    /// Nothing may count on what it holds.
    fn allocate(&mut self, bytes: u64) -> Result<u64> {
        let address = self.gpu.allocate(bytes);
        self.gpu.memory(address, bytes as usize).map(|it| it.fill(0xff)).map(|()| address)
    }

    fn upload(&mut self, to: u64, bytes: &[u8]) -> Result<()> {
        self.gpu.memory(to, bytes.len()).map(|it| it.copy_from_slice(bytes))
    }

    fn download(&mut self, from: u64, bytes: &mut [u8]) -> Result<()> {
        self.gpu.memory(from, bytes.len()).map(|it| bytes.copy_from_slice(it))
    }

    fn load(&mut self, code: &[u8], entries: &[Entry]) -> Result<Vec<Kernel>> {
        let module = self.gpu.load(Module::parse(str::from_utf8(code).unwrap())?);
        self.kernels =
            entries.iter().map(|it| (module, it.name.into(), it.threads, it.shared)).collect();
        Ok((0..entries.len()).map(Kernel).collect())
    }

    fn launch(&mut self, kernel: Kernel, [x, y]: [u32; 2], arguments: &[u64]) -> Result<()> {
        let (module, name, threads, shared) = &self.kernels[kernel.0];
        let words: Vec<[u8; 8]> = arguments.iter().map(|it| it.to_le_bytes()).collect();
        let params: Vec<&[u8]> = words.iter().map(|it| &it[..]).collect();
        self.gpu.launch(*module, name, [x, y, 1], [*threads, 1, 1], *shared, &params)
    }

    fn synchronize(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Unless the cost model `weighs` it, the device gets all that it can do.
pub fn load(module: &str, place: Place, candidate: usize, weighs: bool) -> Result<Graph> {
    let device: Option<Box<dyn Device>> = match place {
        Place::Cpu => None,
        Place::Vulkan => Some(bisel_device::open_vulkan()?),
        Place::Cuda(capability) => {
            let properties =
                Properties { name: "the interpreter".into(), capability, has_f64: true };
            Some(Box::new(Interpreter { gpu: Gpu::default(), properties, kernels: Vec::new() }))
        }
    };
    let mut options = Options::default();
    set_choices(&mut options, candidate, weighs);
    Graph::load(module.as_bytes(), &options, device).map_err(|error| error.to_string())
}

/// The bytes of each element, within those that the driver would pass.
fn places(kind: &Kind) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..kind.count()).map(|flat| {
        let each = kind.shape.iter().zip(&kind.strides).rev();
        let (_, at) = each.fold((flat, kind.offset), |(rest, at), (extent, stride)| {
            (rest / extent, at + rest % extent * stride)
        });
        at * kind.element.size()..(at + 1) * kind.element.size()
    })
}

/// Gives what `driver.c` would write for one call.
pub fn call(graph: &mut Graph, function: &Function) -> Result<Vec<u8>> {
    let index = graph.functions.iter().position(|it| it.name == function.name.as_bytes()).unwrap();
    let given = || function.params.iter().zip(&function.arguments);
    let array = |((kind, bytes), own): ((&Kind, &Vec<u8>), &bisel_graph::Kind)| {
        let bytes = places(kind).flat_map(|it| &bytes[it]).copied().collect();
        Array { element: own.element, shape: own.shape.clone(), bytes }
    };
    let mut arguments: Vec<Array> =
        given().zip(&graph.functions[index].params).map(array).collect();
    // SAFETY: the same function has run with guard pages, on the same arguments.
    let results =
        unsafe { graph.call(index, &mut arguments) }.map_err(|error| error.to_string())?;
    let mut output: Vec<u8> = results
        .into_iter()
        .flat_map(|it| [Element::Int(64).bytes(it.shape), it.bytes].concat())
        .collect();
    for ((kind, bytes), array) in given().zip(arguments).filter(|it| it.0.0.form == Form::MemRef) {
        let mut bytes = bytes.clone();
        places(kind)
            .zip(array.bytes.chunks(kind.element.size()))
            .for_each(|(at, it)| bytes[at].copy_from_slice(it));
        output.extend(bytes);
    }
    Ok([output, vec![b'\n']].concat())
}
