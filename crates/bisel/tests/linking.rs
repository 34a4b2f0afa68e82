//! What linkers, loaders and unwinders make of our objects.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};
use support::{TARGETS, TIERS, Target, X86_64, bisel, llvm, run};
use tempfile::TempDir;

struct Build<'t> {
    target: &'t Target,
    tier: &'static [&'static str],
    folder: TempDir,
}

impl Build<'_> {
    fn new(target: &Target) -> Build<'_> {
        Build { target, tier: TIERS[0], folder: tempfile::tempdir().unwrap() }
    }

    /// One for each tier on each target.
    fn all() -> impl Iterator<Item = Build<'static>> {
        TARGETS.iter().flat_map(|target| TIERS.map(|tier| Build { tier, ..Build::new(target) }))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles one of the C files in `linking`. The output's extension decides its type.
    fn c(&self, source: &str, output: &str, front_end: &[&str], flags: &[&str]) -> PathBuf {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/linking").join(source);
        self.target.front_end(&source, &self.path("ir.bc"), front_end);
        self.target.compile(
            bisel(),
            &self.path("ir.bc"),
            &self.path(output),
            &[self.tier, flags].concat(),
        );
        self.path(output)
    }

    fn ir(&self, text: &str, output: &str, flags: &[&str]) -> PathBuf {
        fs::write(self.path("ir.ll"), text).unwrap();
        self.target.compile(
            bisel(),
            &self.path("ir.ll"),
            &self.path(output),
            &[self.tier, flags].concat(),
        );
        self.path(output)
    }

    fn link(&self, inputs: &[&Path], flags: &[&str], output: &str) -> PathBuf {
        let inputs = inputs.iter().map(|path| path.as_os_str());
        let all: Vec<_> = inputs
            .chain(flags.iter().chain(&["-Wl,--fatal-warnings"]).map(|flag| flag.as_ref()))
            .collect();
        self.target.link(&all, &self.path(output));
        self.path(output)
    }

    /// The flags that make GCC link with GNU ld, and with lld.
    fn linkers(&self) -> [Vec<String>; 2] {
        let lld = run(llvm("clang").arg("-print-prog-name=ld.lld"));
        std::os::unix::fs::symlink(lld.trim(), self.path("ld.lld")).unwrap();
        [
            vec!["-fuse-ld=bfd".into()],
            vec!["-fuse-ld=lld".into(), format!("-B{}", self.folder.path().display())],
        ]
    }
}

#[test]
fn a_shared_library_and_its_program_link_without_warnings() {
    for build in Build::all() {
        for (linker, output) in
            build.linkers().iter().flat_map(|linker| [(linker, "o"), (linker, "s")])
        {
            let linker: Vec<&str> = linker.iter().map(String::as_str).collect();
            let sections = ["-function-sections", "-data-sections"];
            let code = build.c("library.c", &format!("library.{output}"), &["-fcommon"], &sections);
            let library = build.link(
                &[&code],
                &[&linker[..], &["-shared", "-Wl,-z,text", "-Wl,--gc-sections"]].concat(),
                "library.so",
            );
            let code = build.c("program.c", &format!("program.{output}"), &["-fPIE"], &[]);
            let program = build.link(&[&code, &library], &linker, "program");
            assert_eq!(build.target.execute(&program), "early late main destructor\n");
        }
    }
}

#[test]
fn static_code_links_into_any_executable() {
    for build in Build::all() {
        let objects = ["library", "program"].map(|name| {
            build.c(
                &format!("{name}.c"),
                &format!("{name}.o"),
                &["-fno-pic"],
                &["-relocation-model=static"],
            )
        });
        for kind in ["-pie", "-no-pie", "-static"] {
            let program = build.link(&[&objects[0], &objects[1]], &[kind], "program");
            assert_eq!(build.target.execute(&program), "early late main destructor\n");
        }
    }
}

#[test]
fn the_unwinder_walks_every_kind_of_frame() {
    for build in Build::all() {
        for (output, level) in [("unwind.o", "-O0"), ("unwind.o", "-O2"), ("unwind.s", "-O2")] {
            let program =
                build.link(&[&build.c("unwind.c", output, &[level], &[])], &[], "program");
            assert_eq!(build.target.execute(&program), "walk variadic dynamic huge busy main\n");
        }
    }
}

#[test]
fn odd_names_stay_data() {
    let names = ["a b", "x:ret", "#hash", "1st", "$dollar", "a+b", "caf\\C3\\A9", "/*"];
    for build in TARGETS.iter().map(Build::new) {
        let data =
            |(index, name)| format!("@\"{name}\" = global i32 {index}, section \"sec {name}\"\n");
        let add = |(index, name)| {
            format!(
                "%l{index} = load i32, ptr @\"{name}\"\n%s{} = add i32 %s{index}, %l{index}\n",
                index + 1
            )
        };
        let text = format!(
            "source_filename = \"\\22\\0Aret\"\n@\"\\0A.err\" = private constant [4 x i8] c\"\\22\\0A\\5C\\00\"\n{}\
             define i32 @main() {{\n%c = load i8, ptr @\"\\0A.err\"\n%s0 = zext i8 %c to i32\n{}%r = sub i32 %s8, 62\nret i32 %r\n}}\n",
            names.iter().enumerate().map(data).collect::<String>(),
            names.iter().enumerate().map(add).collect::<String>(),
        );
        for output in ["odd.o", "odd.s"] {
            build.target.execute(&build.link(&[&build.ir(&text, output, &[])], &[], "program"));
        }
    }
}

#[test]
fn more_sections_than_sixteen_bits_can_count() {
    let build = Build::new(&X86_64);
    let function =
        |index: usize| format!("define i32 @f{index}() {{ ret i32 {} }}\n", 69_999 - index);
    let text = (0..70_000).map(function).collect::<String>()
        + "define i32 @main() {\n%r = call i32 @f69999()\nret i32 %r\n}\n";
    let code = build.ir(&text, "many.o", &["-function-sections"]);
    let bytes = fs::read(&code).unwrap();
    assert_eq!(
        object::File::parse(&bytes[..])
            .unwrap()
            .sections()
            .filter(|section| section.name().unwrap().starts_with(".text."))
            .count(),
        70_001
    );
    build.target.execute(&build.link(&[&code], &[], "program"));
}

#[test]
fn soft_float_code_calls_and_is_called_by_llvms() {
    let callee = "define double @pick(i32 %n, float %a, double %b, i64 %c) {\n%r = fneg double %b\nret double %r\n}\n";
    let caller = "declare double @pick(i32, float, double, i64)\ndeclare void @leave(i64)\ndefine void @_start() {\n\
        %r = call double @pick(i32 1, float 2.0, double 3.0, i64 4)\n%bits = bitcast double %r to i64\n\
        %wrong = icmp ne i64 %bits, -4609434218613702656\n%status = zext i1 %wrong to i64\n\
        call void @leave(i64 %status)\nunreachable\n}\n";
    let build = Build::new(&support::RISCV64);
    fs::write(build.path("leave.s"), ".globl leave\nleave: li a7, 93\necall\n").unwrap();
    let cases =
        [("-mattr=-m,-a,-f,-c", 0), ("-mattr=-m,-a,-f,-c", 1), ("-mattr=+d", 0), ("-mattr=+d", 1)];
    for ((features, ours), tier) in cases.into_iter().flat_map(|it| TIERS.map(|tier| (it, tier))) {
        let mut gcc = build.target.gnu("gcc");
        for (index, text) in [callee, caller].into_iter().enumerate() {
            let (source, code) = (build.path("part.ll"), build.path(&format!("{index}.o")));
            fs::write(&source, text).unwrap();
            let mut compiler = if index == ours { bisel() } else { llvm("llc") };
            run(compiler
                .args(["-mtriple=riscv64", "-target-abi=lp64", "-filetype=obj", features])
                .args(tier)
                .arg(source)
                .arg("-o")
                .arg(&code));
            gcc.arg(code);
        }
        run(gcc
            .args(["-mabi=lp64", "-nostdlib", "-static"])
            .arg(build.path("leave.s"))
            .arg("-o")
            .arg(build.path("program")));
        build.target.execute(&build.path("program"));
    }
}
