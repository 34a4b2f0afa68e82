//! Settles the target, its features and the relocation model: from the options, else from the
//! module, else from the host.

use bisel_emit::Features;
use bisel_ir::{Cpu, Module, Type};
use bisel_target::{Backend, RelocationModel};

use crate::{Error, Options};

/// Every target.
pub static BACKENDS: &[&Backend] =
    &[&bisel_x86_64::BACKEND, &bisel_aarch64::BACKEND, &bisel_riscv64::BACKEND];

/// Parts of a triple that mean another object format or ABI, however they end.
const FOREIGN: [&str; 12] = [
    "darwin", "macos", "ios", "tvos", "watchos", "windows", "win32", "mingw", "cygwin", "uefi",
    "macho", "coff",
];

pub struct Target {
    pub backend: &'static Backend,
    pub relocation_model: RelocationModel,
    /// For each of the module's CPUs, the first of which names nothing; or why it is refused.
    features: Vec<Result<Features, String>>,
}

impl Target {
    pub fn choose(module: &Module, options: &Options) -> Result<Target, Error> {
        let triple = options
            .triple
            .as_deref()
            .or(module.triple.as_deref())
            .filter(|triple| !triple.is_empty());
        let backend = backend_for(triple.unwrap_or(std::env::consts::ARCH))?;
        if module.pointer != Type::I64 {
            let bits = module.pointer.bits();
            return Err(Error::new(format!(
                "the module's pointers have {bits} bits, and the target's have 64"
            )));
        }
        let description = backend.description;
        let default_cpu = options.cpu.as_deref().or(triple.is_none().then_some("native"));
        if default_cpu == Some("native") && !backend.architectures.contains(&std::env::consts::ARCH)
        {
            return Err(Error::new("the CPU `native` is of another architecture than the target"));
        }
        let abi = options.abi.as_deref().or(module.abi.as_deref());
        let features_of = |cpu: &Cpu| {
            let name = cpu.name.as_deref().or(default_cpu);
            let mut list = if name == Some("native") { detected_features() } else { Vec::new() };
            list.extend(
                [&cpu.features, &options.features].into_iter().filter_map(Option::as_deref),
            );
            let list = list.join(",");
            let named = name
                .and_then(|name| description.cpu(name))
                .or_else(|| description.cpu((backend.default_cpu)(&list)));
            let mut features = description.apply(named.unwrap_or_default(), &list);
            if let Some(other) = cpu.tuned_for.as_deref().and_then(|name| description.cpu(name)) {
                features = description.tuned_like(features, other);
            }
            (backend.select_abi)(features, abi)
        };
        let is_executable = match options.relocation_model {
            Some(crate::RelocationModel::Static) => true,
            Some(crate::RelocationModel::Pic) => module.pie,
            None => module.pie || (module.has_flags && !module.pic),
        };
        let relocation_model =
            if is_executable { RelocationModel::Executable } else { RelocationModel::Library };
        Ok(Target {
            backend,
            relocation_model,
            features: module.cpus.iter().map(features_of).collect(),
        })
    }

    /// The features for one of the module's CPUs.
    pub fn features(&self, cpu: u32) -> Result<Features, Error> {
        self.features[cpu as usize].clone().map_err(Error::new)
    }
}

/// The triple may be just an architecture.
pub fn backend_for(triple: &str) -> Result<&'static Backend, Error> {
    let mut parts = triple.split('-');
    let architecture = parts.next().unwrap_or(triple);
    let Some(backend) =
        BACKENDS.iter().find(|backend| backend.architectures.contains(&architecture))
    else {
        let known: Vec<_> = BACKENDS.iter().map(|backend| backend.architectures[0]).collect();
        return Err(Error::new(format!(
            "the target `{triple}` is not supported; the architectures are {}",
            known.join(", ")
        )));
    };
    if parts.any(|part| {
        FOREIGN.iter().any(|foreign| part.starts_with(foreign))
            || part.ends_with("x32")
            || part.ends_with("ilp32")
    }) {
        return Err(Error::new(format!(
            "the target `{triple}` is not supported: only 64-bit ELF is"
        )));
    }
    Ok(backend)
}

#[cfg(target_arch = "x86_64")]
fn detected_features() -> Vec<&'static str> {
    macro_rules! detect {
        ($($name:tt)*) => { [$(is_x86_feature_detected!($name).then_some($name)),*] };
    }
    let vectors = detect!("sse3" "ssse3" "sse4.1" "sse4.2" "avx" "avx2" "fma" "f16c" "avx512f" "avx512bw" "avx512vl");
    let others = detect!("popcnt" "lzcnt" "bmi2" "rdseed" "aes" "sha" "vaes" "vpclmulqdq");
    let renamed = detect!("bmi1" "cmpxchg16b" "pclmulqdq" "rdrand" "sse4.2")
        .into_iter()
        .zip(["bmi", "cx16", "pclmul", "rdrnd", "crc32"])
        .map(|(found, name)| found.and(Some(name)));
    vectors.into_iter().chain(others).chain(renamed).flatten().collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn detected_features() -> Vec<&'static str> {
    Vec::new()
}
