//! Bisel beside `llc -O0` on real programs, which are fetched from their crates into `target/bench`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::measure::Rounds;
use crate::{Result, build_release, cargo, root, run as execute};

pub struct Program {
    /// Also that of its driver in `programs`.
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    folder: &'static str,
    is_source: fn(&str) -> bool,
    pub defines: &'static [&'static str],
    /// What else it needs for WebAssembly, if it can be built for that.
    pub wasi_defines: Option<&'static [&'static str]>,
}

pub const PROGRAMS: [Program; 2] = [
    Program {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        is_source: |file| file.ends_with(".c"),
        defines: &["-DLUA_USE_LINUX"],
        // It needs `setjmp`.
        wasi_defines: None,
    },
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        is_source: |file| file == "sqlite3.c",
        defines: &[
            "-DSQLITE_ENABLE_FTS5",
            "-DSQLITE_ENABLE_RTREE",
            "-DSQLITE_ENABLE_MATH_FUNCTIONS",
        ],
        wasi_defines: Some(&["-DSQLITE_OS_OTHER=1", "-DSQLITE_THREADSAFE=0"]),
    },
];
pub const TARGETS: [&str; 3] = ["x86_64", "aarch64", "riscv64"];
const WASM: &str = "wasm32";
pub const LLC: &str = "llc-22";

pub fn scratch(name: &str) -> PathBuf {
    root().join("target/bench").join(name)
}

/// Makes the file or folder the first time, under another name until it is whole.
fn cached(name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let (path, partial) = (scratch(name), scratch(&format!("partial-{name}")));
    if !path.exists() {
        make(&partial)?;
        fs::rename(partial, &path)?;
    }
    Ok(path)
}

impl Program {
    pub fn targets(&self) -> impl Iterator<Item = &'static str> {
        TARGETS.into_iter().chain(self.wasi_defines.map(|_| WASM))
    }

    pub fn sources(&self) -> Result<PathBuf> {
        let fetched = cached(&format!("{}-{}", self.package, self.version), |folder| {
            let Program { package, version, .. } = self;
            let manifest = format!(
                "[workspace]\n[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n[dependencies]\n{package} = \"={version}\"\n"
            );
            fs::create_dir_all(folder)?;
            fs::write(folder.join("Cargo.toml"), manifest)?;
            execute(
                cargo()
                    .args(["vendor", "--quiet", "--respect-source-config"])
                    .current_dir(folder)
                    .stdout(Stdio::null()),
            )
        })?;
        Ok(fetched.join("vendor").join(self.package).join(self.folder))
    }

    /// Its own files, without the driver.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(self.sources()?)?;
        let mut files: Vec<PathBuf> =
            entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        files.retain(|path| {
            path.file_name().and_then(|name| name.to_str()).is_some_and(self.is_source)
        });
        files.sort();
        Ok(files)
    }

    /// The whole program and its driver, as one module from `clang` with the flags in `level`.
    pub fn bitcode(&self, target: &str, level: &str) -> Result<PathBuf> {
        let folder = self.sources()?;
        cached(&format!("{}-{target}{level}.bc", self.name), |module| {
            let mut sources = self.files()?;
            sources.push(root().join(format!("xtask/programs/{}.c", self.name)));
            let mut link = Command::new("llvm-link-22");
            for (index, source) in sources.iter().enumerate() {
                let (mut clang, part) =
                    (Command::new("clang-22"), scratch(&format!("part-{index}.bc")));
                match self.wasi_defines.filter(|_| target == WASM) {
                    Some(defines) => clang.arg("--target=wasm32-wasi").args(defines),
                    None => clang.arg(format!("--target={target}-linux-gnu")).arg("-fPIC"),
                };
                clang.args(level.split(' ')).args(["-w", "-c", "-emit-llvm", "-I"]).arg(&folder);
                execute(clang.args(self.defines).arg(source).arg("-o").arg(&part))?;
                link.arg(part);
            }
            execute(link.arg("-o").arg(module))
        })
    }
}

/// Compiles `input` to `output` on the first `cores` cores.
pub fn compile(compiler: &Path, level: &str, input: &Path, output: &str, cores: usize) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", &format!("0-{}", cores - 1)]).arg(compiler).args([level, "-filetype=obj"]);
    if !input.file_name().is_some_and(|name| name.to_string_lossy().contains(WASM)) {
        command.arg("-relocation-model=pic");
    }
    command.arg(input).arg("-o").arg(scratch(output));
    command
}

/// Links the two objects that were compiled last, and times the programs.
pub fn run_both(program: &Program) -> Result<Rounds<2>> {
    let build = |index: usize| Command::new(scratch(&index.to_string()));
    for index in 0..2 {
        execute(
            Command::new("gcc")
                .arg(scratch(&format!("{index}.o")))
                .args(["-lm", "-o"])
                .arg(build(index).get_program()),
        )?;
    }
    if build(0).output()? != build(1).output()? {
        return Err(format!("the two builds of {} print different things", program.name).into());
    }
    Rounds::run(9, [0, 1].map(build))
}

pub fn print_includes() -> Result<()> {
    PROGRAMS.iter().try_for_each(|program| {
        program.sources().map(|folder| println!("-isystem{}", folder.display()))
    })
}

pub fn run() -> Result<()> {
    let compilers = [build_release()?, LLC.into()];
    let rivals = |input: &Path| {
        [0, 1].map(|index| compile(&compilers[index], "-O0", input, &format!("{index}.o"), 1))
    };

    println!(
        "| input | target | Bisel | `llc -O0` | speed | memory | two cores |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    let row = |name: String, target: &str, input: &Path| -> Result<()> {
        let rounds = Rounds::run(5, rivals(input))?;
        let speed = rounds.median(|[ours, theirs]| theirs.cpu / ours.cpu);
        let memory = rounds.median(|[ours, theirs]| ours.megabytes / theirs.megabytes);
        let by_cores = [1, 2].map(|cores| compile(&compilers[0], "-O0", input, "0.o", cores));
        let gain = Rounds::run(25, by_cores)?.median(|[one, two]| one.wall / two.wall);
        println!(
            "| {name} | {target} | {:.1} ms | {:.0} ms | {speed:.1}× | {memory:.2} | {gain:.2}× |",
            rounds.median(|[ours, _]| ours.cpu * 1e3),
            rounds.median(|[_, theirs]| theirs.cpu * 1e3)
        );
        Ok(())
    };
    for program in &PROGRAMS {
        for target in program.targets() {
            row(
                format!("{} `-O0` bitcode", program.name),
                target,
                &program.bitcode(target, "-O0")?,
            )?;
        }
        let bitcode = program.bitcode("x86_64", "-O0")?;
        let text = cached(&format!("{}.ll", program.name), |text| {
            execute(Command::new("llvm-dis-22").arg(bitcode).arg("-o").arg(text))
        })?;
        row(format!("{} `-O0` text", program.name), "x86_64", &text)?;
        for level in ["-O0 -g", "-O2"] {
            row(
                format!("{} `{level}` bitcode", program.name),
                "x86_64",
                &program.bitcode("x86_64", level)?,
            )?;
        }
    }

    println!(
        "\n| input | Bisel's build | `llc -O0`'s build | run time |\n| --- | --- | --- | --- |"
    );
    for (program, level) in PROGRAMS.iter().flat_map(|program| [(program, "-O0"), (program, "-O2")])
    {
        Rounds::run(1, rivals(&program.bitcode("x86_64", level)?))?;
        let rounds = run_both(program)?;
        println!(
            "| {} `{level}` bitcode | {:.2} s | {:.2} s | {:.2} |",
            program.name,
            rounds.median(|[ours, _]| ours.cpu),
            rounds.median(|[_, theirs]| theirs.cpu),
            rounds.median(|[ours, theirs]| ours.cpu / theirs.cpu)
        );
    }
    Ok(())
}
