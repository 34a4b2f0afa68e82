//! A graph for a GPU: its launch plan, and its kernels as PTX or SPIR-V.

use bisel_gpu::{Api, Launch, Plan};
use bisel_graph::Program;
use bisel_kernel::{Machine, Settings};

use super::{is_graph, prepare};
use crate::guard::guard;
use crate::{Error, Options};

/// The cost model's cycles are of such a clock.
const CPU_HERTZ: f64 = 3e9;

pub struct Offloaded {
    pub program: Program,
    pub plan: Plan,
    pub code: Vec<u8>,
}

/// The kind of device, if the input is a graph and the triple a GPU's.
pub fn api_of(input: &[u8], options: &Options) -> Result<Option<Api>, Error> {
    let architecture =
        options.triple.as_deref().and_then(|it| it.split('-').next()).unwrap_or_default();
    if !(architecture == "nvptx64" || architecture.starts_with("spirv")) || !is_graph(input) {
        return Ok(None);
    } else if options.control.concerns_passes() {
        return Err(Error::new("printing, stopping or adding passes is not supported for a GPU"));
    } else if architecture != "nvptx64" {
        return Ok(Some(Api::Vulkan { has_f64: true }));
    }
    let cpu = options.cpu.as_deref().unwrap_or("sm_80");
    match cpu.strip_prefix("sm_").and_then(|it| it.trim_end_matches(['a', 'f']).parse().ok()) {
        Some(capability @ 80..) => Ok(Some(Api::Cuda { capability })),
        _ => Err(Error::new(format!(
            "the processor `{}` is not supported; graphs need `sm_80` or later",
            cpu.escape_debug()
        ))),
    }
}

/// For what stays on the CPU.
pub fn for_host(options: &Options) -> Options {
    Options { triple: None, cpu: None, features: None, ..options.clone() }
}

pub fn plan(
    program: &Program,
    (machine, settings): (&Machine, Settings),
    api: Api,
    options: &Options,
) -> Plan {
    let own = bisel_gpu::Settings {
        api,
        offloads_all: !options.control.weighs_offloading,
        candidate: settings.candidate,
    };
    Plan::new(program, own, |kernel| bisel_kernel::cycles(kernel, machine, settings) / CPU_HERTZ)
}

/// Empty if nothing is launched, since a shader needs an entry point.
pub fn code(plan: &Plan) -> Result<Vec<u8>, Error> {
    let code = match plan.api {
        Api::Cuda { capability } => {
            let kernels = plan.launches.iter().map(|Launch { name, function, threads, .. }| {
                bisel_nvptx::Kernel { name, function, threads: *threads }
            });
            // The driver compiles it for any later processor.
            bisel_nvptx::kernels(
                &Vec::from_iter(kernels),
                if capability >= 90 { "sm_90" } else { "sm_80" },
            )
            .map(String::into_bytes)
        }
        Api::Vulkan { .. } if plan.launches.is_empty() => Ok(Vec::new()),
        Api::Vulkan { .. } => {
            let kernels = plan.launches.iter().map(|it| bisel_spirv::Kernel {
                name: &it.name,
                function: &it.function,
                threads: it.threads,
                shared: it.shared,
            });
            bisel_spirv::kernels(&Vec::from_iter(kernels))
                .map(|words| words.into_iter().flat_map(u32::to_le_bytes).collect())
        }
    };
    code.map_err(|refusal| Error::new(format!("in a kernel for {}: {refusal}", plan.device_name())))
}

impl Offloaded {
    pub fn read(input: &[u8], api: Api, options: &Options) -> Result<Offloaded, Error> {
        let read = || {
            let (program, machine, settings) = prepare(input, &for_host(options))?;
            let plan = plan(&program, (&machine, settings), api, options);
            Ok(Offloaded { code: code(&plan)?, program, plan })
        };
        guard("compiling for the device", read).map_err(Error::new)?
    }
}
