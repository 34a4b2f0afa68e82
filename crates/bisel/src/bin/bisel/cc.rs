//! `bisel cc` and `bisel c++`: clang turns each source into bitcode, and Bisel turns that into code.
//!
//! The bitcode goes through a pipe, so an output is either whole or untouched. All that makes no
//! machine code from a source is left to clang as it was written.

mod invocation;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, iter};

use bisel::{FileType, Options};

use crate::files::Output;
use crate::response;
use crate::wrapper::{self, Cores, Result, cannot, concat};
use invocation::{Goal, Invocation, Source};

/// The newest first; a plain `clang` may be too old.
const CLANGS: [&str; 5] = ["clang-22", "clang-21", "clang-20", "clang-19", "clang"];

struct Driver {
    clang: PathBuf,
    is_cxx: bool,
    invocation: Invocation,
}

pub fn run(arguments: Vec<OsString>, is_cxx: bool) -> Result<()> {
    let invocation = Invocation::parse(response::expand(arguments.clone())?);
    let driver = Driver { clang: find_clang()?, is_cxx, invocation };
    let invocation = &driver.invocation;
    if invocation.goal == Goal::Other {
        return wrapper::become_command(driver.clang().args(arguments));
    } else if let Some(flag) = &invocation.refused {
        let cause = format!("the flag `{}` is not supported", flag.display());
        wrapper::give_way(invocation.sources[0].path.display(), &cause, &mut io::stderr())?;
        return wrapper::become_command(driver.clang().args(arguments));
    }
    let folder = (invocation.goal == Goal::Link).then(tempfile::tempdir).transpose();
    let folder = folder.map_err(cannot("write to", env::temp_dir()))?;
    let (mut objects, mut outcome) = (Vec::new(), Ok(()));
    for (index, source) in invocation.sources.iter().enumerate() {
        let temporary =
            |folder: &Path| folder.join(concat(&format!("{index}-"), source.renamed("o")));
        objects.push(
            folder
                .as_ref()
                .map_or_else(|| invocation.output_for(source), |it| temporary(it.path())),
        );
        // Like clang, go on after a failure, so that one run reports on every source.
        if let Err(failure) = driver.compile(source, &objects[index])
            && let Err(earlier) = std::mem::replace(&mut outcome, Err(failure))
        {
            earlier.report();
        }
    }
    if outcome.is_ok() && (invocation.goal == Goal::Link || invocation.has_other_inputs) {
        let mut clang = driver.clang();
        let _file = response::pass(clang.arg("-Qunused-arguments"), &invocation.rest(&objects))?;
        wrapper::run(&mut clang)?;
    }
    outcome
}

fn find_clang() -> Result<PathBuf> {
    if let Some(chosen) = env::var_os("BISEL_CLANG").filter(|chosen| !chosen.is_empty()) {
        return Ok(chosen.into());
    }
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let mut candidates =
        CLANGS.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let missing =
        "bisel: error: there is no clang on the PATH; install clang 19 to 22, or set BISEL_CLANG";
    candidates.find(runs).ok_or_else(|| missing.to_owned().into())
}

impl Driver {
    fn clang(&self) -> Command {
        let mut clang = Command::new(&self.clang);
        clang.args(self.is_cxx.then_some("--driver-mode=g++"));
        clang
    }

    fn compile(&self, source: &Source, output: &Path) -> Result<()> {
        let (invocation, mut clang) = (&self.invocation, self.clang());
        clang.args((invocation.goal == Goal::Link).then_some("-Qunused-arguments"));
        let _file = response::pass(&mut clang, &invocation.flags(true))?;
        clang.args(invocation.side_outputs(source));
        clang.args(["-c", "-emit-llvm", "-Xclang", "-no-emit-llvm-uselists", "-o", "-"]);
        clang.args(source.language.iter().flat_map(|language| [OsStr::new("-x"), language]));
        let bitcode = wrapper::output_of(clang.arg("--").arg(&source.path))?;

        let (cores, mut options) = (Cores::take(bitcode.len()), Options::default());
        let is_object = invocation.goal != Goal::Assembly;
        options.file_type = if is_object { FileType::Object } else { FileType::Assembly };
        options.opt_level = invocation.opt_level;
        options.function_sections = invocation.function_sections;
        options.data_sections = invocation.data_sections;
        options.jobs = Some(cores.count);
        let code = match wrapper::compile(&bitcode, &options) {
            Ok(code) => code,
            Err(cause) => {
                drop(cores);
                wrapper::give_way(source.path.display(), &cause, &mut io::stderr())?;
                return self.compile_with_llvm(&bitcode, output);
            }
        };
        let path = Some(output).filter(|path| path.as_os_str() != "-");
        let write = |mut file: Output| file.writer().write_all(&code).and_then(|()| file.commit());
        Output::create(path, Some(&source.path), is_object)
            .and_then(write)
            .map_err(cannot("write", output))
    }

    /// From the bitcode, so that the source is neither read nor warned about twice.
    fn compile_with_llvm(&self, bitcode: &[u8], output: &Path) -> Result<()> {
        let mut clang = self.clang();
        let _file = response::pass(clang.arg("-Qunused-arguments"), &self.invocation.flags(false))?;
        let goal = if self.invocation.goal == Goal::Assembly { "-S" } else { "-c" };
        clang.args(iter::once(goal).chain([
            "-Xclang",
            "-disable-llvm-passes",
            "-x",
            "ir",
            "-",
            "-o",
        ]));
        let mut child =
            clang.arg(output).stdin(Stdio::piped()).spawn().map_err(cannot("run", &self.clang))?;
        // If clang stops reading, its status says why.
        let _ = child.stdin.take().map(|mut input| input.write_all(bitcode));
        wrapper::check(child.wait().map_err(cannot("run", &self.clang))?)
    }
}
