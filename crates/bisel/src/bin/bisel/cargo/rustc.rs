//! Stands between cargo and rustc: has it write bitcode in place of objects, and converts that.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{IDENTITY, INNER_WRAPPER, archive, link, link_to_self};
use crate::wrapper::{self, Result, STRICT, cannot, concat};

pub const NAME: &str = "bisel-rustc";

/// The arguments, with `-C` and its value as one word, and likewise the long options that matter.
struct Arguments(Vec<OsString>);

impl Arguments {
    fn new(given: &[OsString]) -> Arguments {
        // rustc's response files have one argument on each line.
        let expanded = given.iter().flat_map(|word| {
            let text =
                word.to_str().and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok());
            text.map_or_else(
                || vec![word.clone()],
                |text| text.lines().map(OsString::from).collect(),
            )
        });
        let (mut words, mut rest) = (Vec::new(), expanded);
        while let Some(word) = rest.next() {
            let start = match word.to_str() {
                Some("-C" | "--codegen") => Some("-C".into()),
                Some(
                    long @ ("--crate-name" | "--crate-type" | "--emit" | "--out-dir" | "--target"
                    | "--print"),
                ) => Some(format!("{long}=")),
                _ => None,
            };
            words.push(start.and_then(|start| Some(concat(&start, rest.next()?))).unwrap_or(word));
        }
        Arguments(words)
    }

    fn all(&self, start: &'static str) -> impl Iterator<Item = &OsStr> {
        self.0.iter().filter_map(move |word| {
            Some(OsStr::from_bytes(word.as_bytes().strip_prefix(start.as_bytes())?))
        })
    }

    fn last(&self, start: &'static str) -> Option<&OsStr> {
        self.all(start).last()
    }

    fn lists(&self, start: &'static str, item: &str) -> bool {
        self.all(start)
            .any(|list| list.as_bytes().split(|&byte| byte == b',').any(|it| it == item.as_bytes()))
    }

    /// Whether this is cargo asking for machine code, and for nothing else of LLVM's.
    fn makes_code(&self) -> bool {
        let wants_llvm =
            ["asm", "llvm-bc", "llvm-ir", "obj"].iter().any(|kind| self.lists("--emit=", kind));
        self.lists("--emit=", "link") && !wants_llvm && self.last("--print=").is_none()
    }

    /// What follows `-Copt-level=`.
    fn level(&self) -> &str {
        let mut words = self.0.iter().rev().filter_map(|word| word.to_str());
        let last = words
            .find_map(|it| if it == "-O" { Some("3") } else { it.strip_prefix("-Copt-level=") });
        last.unwrap_or("0")
    }

    /// The flags that have LLVM do all that it would, short of generating code.
    ///
    /// rustc leaves vectorising, and inlining between the units of a crate, to a linker that will
    /// never see the bitcode. So an optimised crate is one unit, and gets the whole pipeline.
    fn pipeline(&self) -> Vec<String> {
        let has_any = |starts: &[&'static str]| starts.iter().any(|it| self.last(it).is_some());
        let passes = match self.level() {
            "0" => "",
            "1" => "default<O1> ",
            "3" => "default<O3> ",
            // For `s` and `z`, the functions say that they want to be small.
            _ => "default<O2> ",
        };
        let mut flags = Vec::new();
        if !passes.is_empty() && !has_any(&["-Ccodegen-units=", "-Cincremental="]) {
            flags.push("-Ccodegen-units=1".into());
        }
        // Instrumentation has its place in rustc's own pipeline.
        if !has_any(&["-Z", "-Cinstrument-coverage", "-Cprofile-", "-Cpasses"]) {
            flags.push("-Cno-prepopulate-passes".into());
            flags.push(format!("-Cpasses={passes}name-anon-globals"));
        }
        flags
    }

    fn output(&self, prefix: &str, extension: &str) -> Option<PathBuf> {
        let extra = self.last("-Cextra-filename=").unwrap_or_default();
        let name: OsString =
            [prefix.as_ref(), self.last("--crate-name=")?, extra, extension.as_ref()]
                .into_iter()
                .collect();
        Some(Path::new(self.last("--out-dir=")?).join(name))
    }
}

/// `role` is the link that started this program. The first argument is the compiler.
pub fn run(role: &Path, given: Vec<OsString>) -> Result<()> {
    let inner = env::var_os(INNER_WRAPPER);
    let mut words = inner.iter().chain(&given);
    let mut rustc =
        Command::new(words.next().ok_or_else(|| cannot("run", NAME)("it needs a compiler"))?);
    let arguments = Arguments::new(&words.clone().cloned().collect::<Vec<_>>());
    let Some(dependencies) = arguments.output("", ".d").filter(|_| arguments.makes_code()) else {
        return wrapper::become_command(rustc.args(words));
    };
    let name = format!("crate `{}`", arguments.last("--crate-name=").unwrap_or_default().display());
    if let Some(target) = arguments
        .last("--target=")
        .map(OsStr::to_string_lossy)
        .filter(|it| !it.starts_with("x86_64-unknown-linux-"))
    {
        wrapper::give_way(
            name,
            &format!("the target `{target}` is not supported for Rust"),
            &mut io::stderr(),
        )?;
        wrapper::run(rustc.args(words))?;
        return depend_on_settings(&dependencies);
    }

    // rustc guesses a linker's flavour from the end of its name.
    let linker = arguments.last("-Clinker=").unwrap_or("cc".as_ref());
    let stand_in = concat(link::PREFIX, Path::new(linker).file_name().unwrap_or_default());
    let stand_in = link_to_self(role.parent().unwrap_or(role), &stand_in)?;
    let warnings = dependencies.with_extension("bisel-warnings");
    rustc
        .env(link::LINKER, linker)
        .env(link::WARNINGS, &warnings)
        .env(link::LEVEL, arguments.level());
    // Link-time optimisation would need the bitcode that is about to be replaced.
    let is_replaced = |word: &OsString| {
        word == "-Clto"
            || ["-Clto=", "-Clinker-plugin-lto"]
                .iter()
                .any(|it| word.as_bytes().starts_with(it.as_bytes()))
    };
    if arguments.0.iter().any(is_replaced) {
        rustc.args(arguments.0.iter().filter(|word| !is_replaced(word)));
    } else {
        rustc.args(words);
    }
    rustc.args(["-Clinker-plugin-lto", "-Csplit-debuginfo=off"]).arg(concat("-Clinker=", stand_in));
    rustc.args(arguments.pipeline());
    let outcome = wrapper::run(&mut rustc);
    if let Ok(text) = fs::read(&warnings) {
        io::stderr()
            .write_all(&text)
            .and_then(|()| fs::remove_file(&warnings))
            .map_err(cannot("pass on", &warnings))?;
    }
    outcome?;

    let level = arguments.level().parse().unwrap_or_default();
    for (kinds, extension) in [(&["lib", "rlib"][..], ".rlib"), (&["staticlib"], ".a")] {
        if kinds.iter().any(|kind| arguments.lists("--crate-type=", kind)) {
            arguments
                .output("lib", extension)
                .map_or(Ok(()), |path| archive::convert(&path, level))?;
        }
    }
    depend_on_settings(&dependencies)
}

/// Makes cargo build the crate again if Bisel is upgraded, or becomes strict.
fn depend_on_settings(dependencies: &Path) -> Result<()> {
    let line = |name| match env::var(name) {
        Ok(value) if !value.contains(['\n', '\r', '\\']) => format!("# env-dep:{name}={value}\n"),
        _ => format!("# env-dep:{name}\n"),
    };
    match fs::File::options().append(true).open(dependencies) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        file => file
            .and_then(|mut file| file.write_all((line(IDENTITY) + &line(STRICT)).as_bytes()))
            .map_err(cannot("write", dependencies)),
    }
}
