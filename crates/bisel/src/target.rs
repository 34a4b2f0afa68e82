//! Settles the target, its features and the relocation model: from the options, else from the
//! module, else from the host.

use bisel_emit::Features;
use bisel_ir::{Cpu, Module, SymbolKind};
use bisel_target::{Architecture, Backend, RelocationModel};

use crate::{Error, Options};

/// Every target whose code the tests and the fuzzer can run.
pub static ARCHITECTURES: &[&Architecture] = &[
    &bisel_x86_64::BACKEND.architecture,
    &bisel_aarch64::BACKEND.architecture,
    &bisel_riscv64::BACKEND.architecture,
    &bisel_wasm32::ARCHITECTURE,
];

/// It only takes LLVM IR and graphs, and its output is always text.
static PTX: &Architecture = &bisel_nvptx::ARCHITECTURE;

/// Those with registers.
pub static BACKENDS: &[&Backend] =
    &[&bisel_x86_64::BACKEND, &bisel_aarch64::BACKEND, &bisel_riscv64::BACKEND];

/// Parts of a triple that mean another object format or ABI, however they end.
const FOREIGN: [&str; 12] = [
    "darwin", "macos", "ios", "tvos", "watchos", "windows", "win32", "mingw", "cygwin", "uefi",
    "macho", "coff",
];

pub struct Target {
    pub architecture: &'static Architecture,
    /// `None` for WebAssembly and PTX.
    pub backend: Option<&'static Backend>,
    pub relocation_model: RelocationModel,
    /// For each of the module's CPUs, the first of which names nothing; or why it is refused.
    features: Vec<Result<Features, String>>,
}

impl Target {
    /// For a module that has nothing yet, and the target's pointers.
    pub fn for_new_module(options: &Options) -> Result<Target, Error> {
        let triple = options.triple.as_deref().filter(|triple| !triple.is_empty());
        let architecture = architecture_for(triple.unwrap_or(std::env::consts::ARCH))?;
        if std::ptr::eq(architecture, PTX) {
            return Err(Error::new(
                "building a module is not supported for nvptx64; it takes LLVM IR",
            ));
        }
        Target::choose(&Module::new(architecture.pointer), options)
    }

    pub fn choose(module: &Module, options: &Options) -> Result<Target, Error> {
        let triple = options
            .triple
            .as_deref()
            .or(module.triple.as_deref())
            .filter(|triple| !triple.is_empty());
        let architecture = architecture_for(triple.unwrap_or(std::env::consts::ARCH))?;
        if module.pointer != architecture.pointer {
            let [bits, needed] = [module.pointer, architecture.pointer].map(|ty| ty.bits());
            return Err(Error::new(format!(
                "the module's pointers have {bits} bits, and the target's have {needed}"
            )));
        }
        let description = architecture.description;
        let default_cpu = options.cpu.as_deref().or(triple.is_none().then_some("native"));
        if default_cpu == Some("native") && !architecture.names.contains(&std::env::consts::ARCH) {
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
                .or_else(|| description.cpu((architecture.default_cpu)(&list)));
            let mut features = description.apply(named.unwrap_or_default(), &list);
            if let Some(other) = cpu.tuned_for.as_deref().and_then(|name| description.cpu(name)) {
                features = description.tuned_like(features, other);
            }
            (architecture.select_abi)(features, abi)
        };
        let is_executable = match options.relocation_model {
            Some(crate::RelocationModel::Static) => true,
            Some(crate::RelocationModel::Pic) => module.pie,
            None => module.pie || (module.has_flags && !module.pic),
        };
        let relocation_model =
            if is_executable { RelocationModel::Executable } else { RelocationModel::Library };
        let (backend, features) =
            (with_registers(architecture), module.cpus.iter().map(features_of).collect());
        let mut target = Target { architecture, backend, relocation_model, features };
        if target.is_ptx() {
            let named = module.cpus.iter().filter_map(|cpu| cpu.name.as_deref());
            for name in named.chain(default_cpu) {
                bisel_nvptx::processor(name).map_err(Error::new)?;
            }
            target.unite_features(module)?;
        } else if backend.is_none() {
            if options
                .relocation_model
                .map_or(module.pic, |model| model == crate::RelocationModel::Pic)
            {
                return Err(Error::new("position-independent code is not supported for wasm32"));
            }
            target.unite_features(module)?;
        }
        if options.control.concerns_passes() {
            target.registers("printing, stopping or adding passes")?;
        }
        Ok(target)
    }

    /// An engine takes a WebAssembly module as a whole, and its functions must agree on how vectors are
    /// passed and where thread-locals are. So each gets the features of all, as in LLVM.
    /// A PTX module, too, is for one processor.
    fn unite_features(&mut self, module: &Module) -> Result<(), Error> {
        let mut all = None;
        for data in &module.symbols {
            if let SymbolKind::Function(info) = &data.kind {
                all = Some(self.features(info.cpu)?.with(all.unwrap_or_default()));
            }
        }
        all.into_iter().for_each(|all| self.features.fill(Ok(all)));
        Ok(())
    }

    pub fn is_ptx(&self) -> bool {
        std::ptr::eq(self.architecture, PTX)
    }

    /// The backend, for a task that needs registers.
    pub fn registers(&self, task: &str) -> Result<&'static Backend, Error> {
        self.backend.ok_or_else(|| {
            Error::new(format!("{task} is not supported for {}", self.architecture.names[0]))
        })
    }

    pub fn set_features(&mut self, cpu: u32, features: Features) {
        self.features[cpu as usize] = Ok(features);
    }

    /// The features for one of the module's CPUs.
    pub fn features(&self, cpu: u32) -> Result<Features, Error> {
        self.features[cpu as usize].clone().map_err(Error::new)
    }
}

fn with_registers(architecture: &Architecture) -> Option<&'static Backend> {
    BACKENDS.iter().copied().find(|backend| std::ptr::eq(&backend.architecture, architecture))
}

/// The same as [`architecture_for`], but the target must have registers.
pub fn backend_for(triple: &str) -> Result<&'static Backend, Error> {
    with_registers(architecture_for(triple)?)
        .ok_or_else(|| Error::new(format!("the target `{triple}` has no registers")))
}

/// The triple may be just an architecture.
pub fn architecture_for(triple: &str) -> Result<&'static Architecture, Error> {
    let mut parts = triple.split('-');
    let architecture = parts.next().unwrap_or(triple);
    let all = || ARCHITECTURES.iter().chain([&PTX]);
    let Some(found) = all().find(|it| it.names.contains(&architecture)) else {
        let known: Vec<_> = all().map(|it| it.names[0]).collect();
        return Err(Error::new(format!(
            "the target `{triple}` is not supported; the architectures are {}",
            known.join(", ")
        )));
    };
    if found.pointer.bits() == 32 && triple.contains("-emscripten") {
        return Err(Error::new(format!(
            "the target `{triple}` is not supported: its ABI is not that of WASI"
        )));
    } else if parts.any(|part| {
        FOREIGN.iter().any(|foreign| part.starts_with(foreign))
            || part.ends_with("x32")
            || part.ends_with("ilp32")
    }) {
        return Err(Error::new(format!(
            "the target `{triple}` is not supported: only 64-bit ELF is"
        )));
    }
    Ok(found)
}

#[cfg(target_arch = "x86_64")]
fn detected_features() -> Vec<&'static str> {
    macro_rules! detect {
        ($($name:tt)*) => { [$(is_x86_feature_detected!($name).then_some($name)),*] };
    }
    let vectors = detect!("sse3" "ssse3" "sse4.1" "sse4.2" "avx" "avx2" "fma" "f16c" "avx512f" "avx512bw" "avx512vl" "avx512dq" "avx512vnni");
    let others = detect!("popcnt" "lzcnt" "bmi2" "rdseed" "aes" "sha" "vaes" "vpclmulqdq");
    let renamed = detect!("bmi1" "cmpxchg16b" "pclmulqdq" "rdrand" "sse4.2")
        .into_iter()
        .zip(["bmi", "cx16", "pclmul", "rdrnd", "crc32"])
        .map(|(found, name)| found.and(Some(name)));
    vectors.into_iter().chain(others).chain(renamed).flatten().collect()
}

/// The name of the host's processor, where its features alone would mislead a cost model.
#[cfg(target_arch = "x86_64")]
pub fn host_cpu() -> &'static str {
    // SAFETY: every x86-64 processor has these two leaves.
    #[allow(unused_unsafe, reason = "newer compilers know that too")]
    let [vendor, version] = [0, 1].map(|leaf| unsafe { std::arch::x86_64::__cpuid(leaf) });
    match (&vendor.ebx.to_le_bytes(), (version.eax >> 8 & 0xf) + (version.eax >> 20 & 0xff)) {
        (b"Auth", 0x1a..) => "znver5",
        (b"Auth", 0x19) if is_x86_feature_detected!("avx512f") => "znver4",
        (b"Auth", 0x17..) => "znver3",
        _ => "",
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn host_cpu() -> &'static str {
    ""
}

#[cfg(not(target_arch = "x86_64"))]
fn detected_features() -> Vec<&'static str> {
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("dotprod") {
        return vec!["dotprod"];
    }
    Vec::new()
}
