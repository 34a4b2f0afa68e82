//! Takes whole programs through machine IR's text, in both forms, and checks that they still work.

use std::path::Path;
use std::process::Command;

use crate::bench::{PROGRAMS, TARGETS, scratch};
use crate::{Result, build_release, run as execute};

/// What the object prints once it is linked.
fn output_of(object: &Path, target: &str) -> Result<Vec<u8>> {
    let program = scratch("forms");
    execute(
        Command::new(format!("{target}-linux-gnu-gcc"))
            .arg(object)
            .args(["-lm", "-o"])
            .arg(&program),
    )?;
    let mut command = Command::new("env");
    if target != std::env::consts::ARCH {
        command.args([&format!("qemu-{target}"), "-L", &format!("/usr/{target}-linux-gnu")]);
    }
    let output = command.arg(program).output()?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(format!("{}: {}", object.display(), output.status).into())
    }
}

pub fn run() -> Result<()> {
    let bisel = build_release()?;
    let convert = |input: &Path, flags: &[&str], output: &str| -> Result<_> {
        let mut command = Command::new(&bisel);
        execute(
            command
                .args(["-O2", "-verify-machineinstrs"])
                .args(flags)
                .arg(input)
                .arg("-o")
                .arg(scratch(output)),
        )?;
        Ok(scratch(output))
    };
    for (program, target) in
        PROGRAMS.iter().flat_map(|program| TARGETS.map(|target| (program, target)))
    {
        let bitcode = program.bitcode(target, "-O2")?;
        let expected = output_of(&convert(&bitcode, &[], "forms.o")?, target)?;
        for pass in ["select", "regalloc"] {
            let text = convert(&bitcode, &["-stop-after", pass], "first.mlir")?;
            execute(Command::new(&bisel).arg("verify").arg(&text))?;
            let effect =
                convert(&text, &["-run-pass=none", "--machine-form=effect"], "effect.mlir")?;
            let ssa = convert(&effect, &["-run-pass=none", "--machine-form=ssa"], "ssa.mlir")?;
            if output_of(&convert(&ssa, &[], "forms.o")?, target)? != expected {
                return Err(format!(
                    "{} on {target} prints something else after `{pass}`",
                    program.name
                )
                .into());
            }
            println!(
                "{} on {target}, after `{pass}`: verified, and right after the effect form",
                program.name
            );
        }
    }
    Ok(())
}
