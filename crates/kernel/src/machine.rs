//! What the cost model and the emitter know of a processor.
//!
//! The instructions come from the target's description, by the names of its natives. The speeds are
//! round figures for a few families, since they only steer choices.

use bisel_emit::Features;
use bisel_graph::Dot;
use bisel_ir::Type;
use bisel_target::Description;

/// The bytes of a cache line.
pub const LINE: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Core {
    pub name: &'static str,
    /// In each cycle: vector multiplications, loads, and instructions of any kind.
    pub multiplies: f64,
    pub loads: f64,
    pub issues: f64,
    /// The widest vector, in bytes, that counts as one of those.
    pub datapath: u32,
    /// The cycles of a fused multiply-add.
    pub latency: f64,
    /// The first two caches: their bytes, and how many arrive from beyond each in a cycle.
    pub caches: [(f64, f64); 2],
}

const fn core(
    name: &'static str,
    [multiplies, loads, issues]: [f64; 3],
    datapath: u32,
    kilobytes: [u32; 2],
    rates: [f64; 2],
) -> Core {
    let caches = [((kilobytes[0] << 10) as f64, rates[0]), ((kilobytes[1] << 10) as f64, rates[1])];
    Core { name, multiplies, loads, issues, datapath, latency: 4.0, caches }
}

const ZEN: Core = core("zen 2 and 3", [2.0, 2.0, 5.0], 32, [32, 512], [28.0, 18.0]);
const ZEN4: Core = core("zen 4", [2.0, 2.0, 6.0], 32, [32, 1024], [28.0, 18.0]);
const ZEN5: Core = core("zen 5", [2.0, 2.0, 8.0], 64, [48, 1024], [60.0, 30.0]);
const DESKTOP: Core = core("skylake", [2.0, 2.0, 4.0], 32, [32, 256], [28.0, 12.0]);
const SERVER: Core = core("skylake server", [2.0, 2.0, 4.0], 64, [32, 1024], [40.0, 8.0]);
const NEON: Core = core("neoverse n1", [2.0, 2.0, 4.0], 16, [64, 512], [24.0, 10.0]);
const WIDE_NEON: Core = core("neoverse v2", [4.0, 3.0, 6.0], 16, [64, 1024], [32.0, 12.0]);
const RISCV: Core = core("risc-v", [1.0, 1.0, 2.0], 32, [32, 512], [16.0, 6.0]);

pub struct Machine {
    description: &'static Description,
    /// Those to compile the kernels with.
    pub features: Features,
    pub core: Core,
    /// The sizes of vectors, in bytes, the widest first.
    pub widths: Vec<u32>,
    pub registers: u32,
    /// Whether vectors have only RISC-V's own natives, and none of the generic operations.
    pub is_riscv: bool,
}

impl Machine {
    /// `registers` is how many vector registers can be allocated.
    pub fn new(
        description: &'static Description,
        mut features: Features,
        cpu: &str,
        registers: u32,
    ) -> Machine {
        let find =
            |identifier: &str| description.features.iter().find(|it| it.identifier == identifier);
        let has = |identifier: &str| find(identifier).is_some_and(|it| features.has(it.bit));
        let (has_zmm, has_v) =
            (["avx512bw", "avx512vl", "avx512dq"].into_iter().all(has), has("v") && has("d"));
        let core = match (description.core(features).name, cpu) {
            (_, "znver5") => ZEN5,
            (_, "znver4") => ZEN4,
            ("zen", _) | (_, "znver2" | "znver3") => ZEN,
            ("neoverse", _) => WIDE_NEON,
            _ if has_zmm => SERVER,
            _ if find("sse2").is_some() => DESKTOP,
            _ if find("neon").is_some() => NEON,
            _ => RISCV,
        };
        let longest = if has("zvl256b") { 32 } else { 16 };
        for (identifier, is_wanted) in [("zmm_arithmetic", has_zmm), ("vector_registers", has_v)] {
            features = find(identifier)
                .filter(|_| is_wanted)
                .map_or(features, |it| features.with(it.implied));
        }
        let mut machine = Machine {
            description,
            features,
            core,
            widths: vec![longest],
            registers,
            is_riscv: has_v,
        };
        if !has_v {
            machine.widths = [64, 32, 16]
                .into_iter()
                .filter(|&bytes| machine.has("add", Type::I32.filling(bytes)))
                .collect();
        }
        machine
    }

    /// Whether there is a native of that name whose first operand or result has that type.
    pub fn has(&self, name: &str, ty: Type) -> bool {
        self.description.natives_named(name).any(|(_, native)| {
            let first = native.params.first().map(|param| param.ty(Type::I64));
            self.features.has(native.features) && (first == Some(ty) || native.results == [ty])
        })
    }

    pub fn fuses(&self) -> bool {
        self.is_riscv || self.widths.is_empty() || self.has("fma", Type::F32.filling(16))
    }

    pub fn has_dot(&self, dot: Dot) -> bool {
        self.has(dot_name(dot), Type::I32.filling(16))
    }

    pub fn converts_f16(&self) -> bool {
        self.has("dense.widen_f16", Type::F32.filling(16))
    }

    /// The fewest lanes that hold so many, among vectors of at most `lanes` elements of that size.
    pub fn lanes_for(&self, count: u32, lanes: u32, size: u32) -> u32 {
        self.widths
            .iter()
            .map(|bytes| bytes / size)
            .filter(|it| (count..=lanes).contains(it))
            .min()
            .unwrap_or(lanes)
    }
}

pub fn dot_name(dot: Dot) -> &'static str {
    match dot {
        Dot::SignedBytes => "dense.dot_signed_bytes",
        Dot::UnsignedBytes => "dense.dot_unsigned_bytes",
        Dot::MixedBytes => "dense.dot_mixed_bytes",
        Dot::SignedPairs => "dense.dot_signed_pairs",
    }
}
