//! The processors that we compile for, and how a program runs on each.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bochs;
use crate::support::{AARCH64, RISCV64, Target, X86_64, run};

#[derive(Clone, Copy)]
pub enum Runner {
    Host,
    /// With the name of its processor. The plainest that will do also catches stray instructions.
    Qemu(&'static str),
    Bochs,
}

pub struct Machine {
    pub name: &'static str,
    pub target: &'static Target,
    pub flags: &'static [&'static str],
    runner: fn() -> Runner,
}

const fn machine(
    name: &'static str,
    target: &'static Target,
    flags: &'static [&'static str],
    runner: fn() -> Runner,
) -> Machine {
    Machine { name, target, flags, runner }
}

pub const SSE2: Machine = machine("sse2", &X86_64, &[], || Runner::Host);
pub const AVX2: Machine = machine("avx2", &X86_64, &["-mcpu=x86-64-v3"], || Runner::Host);
pub const ICELAKE: Machine = machine("icelake", &X86_64, &["-mcpu=icelake-server"], for_avx512);
pub const BOCHS: Machine = machine("bochs", &X86_64, ICELAKE.flags, || Runner::Bochs);
pub const NEON: Machine = machine("neon", &AARCH64, &[], || Runner::Qemu("cortex-a57"));
pub const RV64: Machine = machine("rv64", &RISCV64, &[], || Runner::Qemu("rv64"));
const WITH_V: fn() -> Runner = || Runner::Qemu("rv64,v=true,vlen=256,vext_spec=v1.0");
pub const RVV: Machine = machine("rvv", &RISCV64, &["-mattr=+v"], WITH_V);

pub static MACHINES: [Machine; 9] = [
    SSE2,
    AVX2,
    ICELAKE,
    machine("znver4", &X86_64, &["-mcpu=znver4"], for_avx512),
    NEON,
    machine("dotprod", &AARCH64, &["-mattr=+dotprod"], || Runner::Qemu("max")),
    RV64,
    RVV,
    machine("rvv256", &RISCV64, &["-mattr=+v,+zvl256b"], WITH_V),
];

/// Those that `BISEL_MACHINES` leaves.
pub fn all() -> Vec<&'static Machine> {
    let Ok(names) = std::env::var("BISEL_MACHINES") else { return MACHINES.iter().collect() };
    let find = |name| MACHINES.iter().find(|it| it.name == name).expect("no such machine");
    names.split(',').map(find).collect()
}

fn for_avx512() -> Runner {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vnni")
        && is_x86_feature_detected!("avx512vbmi2")
        && std::env::var_os("BISEL_BOCHS").is_none_or(|it| it == "0")
    {
        return Runner::Host;
    }
    Runner::Bochs
}

pub struct Outcome {
    pub output: Vec<u8>,
    pub failure: Option<String>,
}

/// What a compiler makes for all tests to share. It appears at once, as another run may be using it.
pub fn built(name: &str, compiler: &mut Command) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let [own, shared] = [format!("{name}.{}", std::process::id()), name.into()]
        .map(|name| folder.join(format!("mlir-{name}")));
    run(compiler.arg("-o").arg(&own));
    fs::rename(own, &shared).unwrap();
    shared
}

impl Machine {
    pub fn is_native(&self) -> bool {
        matches!((self.runner)(), Runner::Host)
    }

    /// It names no library but libc and libm, since our objects may need no other.
    pub fn link(&self, objects: &[PathBuf], program: &Path) {
        let is_static = matches!((self.runner)(), Runner::Bochs);
        let mut cc = self.target.cc();
        run(cc.args(objects).args(is_static.then_some("-static")).args(["-lm", "-o"]).arg(program));
    }

    pub fn execute(&self, program: &Path, input: &[u8]) -> Outcome {
        let mut command = Command::new("timeout");
        command.arg("120");
        match (self.runner)() {
            Runner::Bochs => return bochs::execute(program, input),
            Runner::Host => {}
            Runner::Qemu(cpu) => {
                let name = self.target.name;
                command.arg(format!("qemu-{name}"));
                command.args(["-cpu", cpu, "-L", &format!("/usr/{name}-linux-gnu")]);
            }
        }
        let file = program.with_extension("input");
        fs::write(&file, input).unwrap();
        // A core dump belongs with the test's other files.
        command.arg(program).current_dir(program.parent().unwrap());
        let done = command.stdin(File::open(file).unwrap()).output().unwrap();
        let failure = (!done.status.success())
            .then(|| format!("{} {:.600}", done.status, String::from_utf8_lossy(&done.stderr)));
        Outcome { output: done.stdout, failure }
    }
}
