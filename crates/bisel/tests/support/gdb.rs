//! Runs a program of any target under gdb.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Target;

/// The commands start at the program's first instruction. Gives gdb's output and its errors.
pub fn session(
    target: &Target,
    program: &Path,
    commands: impl IntoIterator<Item = String>,
) -> (String, String) {
    let mut gdb = Command::new("timeout");
    gdb.args([
        "120",
        "gdb-multiarch",
        "-batch",
        "-nx",
        "-iex",
        "set auto-load off",
        "-iex",
        "set width 0",
    ]);
    let mut emulator = None;
    if target.name == std::env::consts::ARCH {
        gdb.args(["-ex", "starti"]);
    } else {
        let (root, socket) =
            (format!("/usr/{}-linux-gnu", target.name), program.with_extension("socket"));
        let mut qemu = Command::new(format!("qemu-{}", target.name));
        // With SVE, gdb does not unwind the vector registers.
        qemu.envs((target.name == "aarch64").then_some(("QEMU_CPU", "neoverse-n1")));
        qemu.args(["-L", &root, "-g"]).arg(&socket).arg(program).stderr(Stdio::null());
        let qemu = emulator.insert(qemu.spawn().unwrap());
        while !socket.exists() {
            assert!(qemu.try_wait().unwrap().is_none(), "qemu has ended");
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        gdb.args([
            "-ex",
            &format!("set sysroot {root}"),
            "-ex",
            &format!("target remote {}", socket.display()),
        ]);
    }
    for command in commands {
        gdb.args(["-ex", &command]);
    }
    let output = gdb.arg(program).output().unwrap();
    if let Some(mut qemu) = emulator {
        qemu.kill().and_then(|()| qemu.wait()).unwrap();
    }
    [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned()).into()
}
