//! Runs a static x86-64 program in Bochs, which has the AVX-512 that qemu lacks.
//!
//! The ROM in `bochs/` takes the place of both the BIOS and Linux, so a run starts at once.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::machines::{Outcome, built};
use crate::source;
use crate::support::X86_64;

const SECTOR: usize = 512;
/// Bochs works out a disk's geometry if it has whole cylinders.
const DISK_BYTES: u64 = 200 * 16 * 63 * 512;

const SETTINGS: &str = "
display_library: term
memory: guest=768, host=768
cpu: model=tigerlake, reset_on_triple_fault=0, ips=1000000
romimage: file=rom
vgaromimage: file=/usr/share/vgabios/vgabios.bin
vga: extension=none, update_freq=1
ata0-master: type=disk, path=disk, mode=flat
boot: disk
sound: driver=dummy
speaker: enabled=0
log: log
panic: action=fatal
";

static ROM: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cc = X86_64.cc();
    cc.args(["-O1", "-ffreestanding", "-nostdlib", "-static", "-fno-pie", "-no-pie"]);
    cc.args(["-fno-stack-protector", "-mgeneral-regs-only", "-Wl,--build-id=none", "-T"]);
    built("rom", cc.args(["bochs/rom.ld", "bochs/boot.S", "bochs/kernel.c"].map(source)))
});

/// Leaves its files beside the program. What that writes to its standard error is lost.
pub fn execute(program: &Path, input: &[u8]) -> Outcome {
    let (folder, program) = (program.parent().unwrap(), fs::read(program).unwrap());
    let mut disk = Vec::new();
    let sizes = [program.len(), input.len()].map(|size| (size as u64).to_le_bytes()).concat();
    for part in [&sizes, &program, input] {
        disk.extend(part);
        disk.resize(disk.len().next_multiple_of(SECTOR), 0);
    }
    fs::write(folder.join("disk"), &disk).unwrap();
    let mut file = fs::File::options().read(true).write(true).open(folder.join("disk")).unwrap();
    file.set_len(DISK_BYTES).unwrap();
    fs::copy(&*ROM, folder.join("rom")).unwrap();
    fs::write(folder.join("settings"), SETTINGS).unwrap();
    // Debian's build starts in its debugger.
    fs::write(folder.join("commands"), "continue\nquit\n").unwrap();

    let mut bochs = Command::new("timeout");
    bochs.args(["600", "bochs", "-unlock", "-f", "settings", "-rc", "commands"]);
    let said =
        bochs.current_dir(folder).env("TERM", "vt100").stdin(Stdio::null()).output().unwrap();

    let mut read = |start: usize, count: usize| {
        use std::io::{Read, Seek, SeekFrom};
        let mut bytes = vec![0; count];
        file.seek(SeekFrom::Start(start as u64)).and_then(|_| file.read_exact(&mut bytes)).unwrap();
        bytes
    };
    let [written, has_exited, status] =
        [2, 3, 4].map(|word| crate::numbers::bits(&read(8 * word, 8)));
    let failure = match (has_exited, status) {
        (1, 0) => None,
        (1, _) => Some(format!("exit status {status} in Bochs")),
        _ => {
            let log = fs::read_to_string(folder.join("log")).unwrap_or_default();
            let telling =
                |line: &&str| ["RIP=", "CR2=", "PANIC"].iter().any(|it| line.contains(it));
            let lines: Vec<_> = log.lines().filter(telling).collect();
            let errors = String::from_utf8_lossy(&said.stderr);
            Some(format!("Bochs stopped\n{}\n{errors:.600}", lines.join("\n")))
        }
    };
    Outcome { output: read(disk.len(), written as usize), failure }
}
