//! `bisel cargo` on a project with a build script, C code, a procedural macro and each kind of library.

mod support;

use support::project::{Project, is_ours};

#[test]
fn a_project_builds_runs_and_unwinds_beside_its_ordinary_build() {
    let project = Project::copy("cargo");
    project.shell("cargo build -q -p library");
    let settings = "export RUSTFLAGS='--cfg own_flag' CC='bisel cc'";
    let printed = project.shell(&format!("{settings}; bisel cargo run -q"));
    assert!(printed.ends_with("no parts: 3 15 true\n"), "{printed}");
    assert!(
        printed.contains("./library/lib.rs:4:5") && printed.contains("./src/main.rs:10:"),
        "{printed}"
    );
    assert!(project.shell(&format!("{settings}; cargo bisel test -q")).contains("1 passed"));
    for build in [&format!("{settings}; bisel cargo build -v"), "cargo build -v -p library"] {
        let steps = project.shell(&format!("{build} 2>&1"));
        assert!(steps.contains("Fresh library") && !steps.contains("Compiling"), "{steps}");
    }
}

#[test]
fn a_release_build_is_vectorised_and_unwinds() {
    let project = Project::copy("cargo");
    let settings = "export RUSTFLAGS='--cfg own_flag' CC='bisel cc'";
    let printed = project.shell(&format!("{settings}; bisel cargo run -q --release"));
    assert!(printed.ends_with("no parts: 3 15 true\n"), "{printed}");
    let code = project.shell(
        "llvm-objdump-22 target/bisel/release/deps/liblibrary*.so --disassemble-symbols=add_all",
    );
    assert!(code.contains("paddd") && !code.contains("%rsp, %rbp"), "{code}");
}

#[test]
fn libraries_for_other_languages_are_converted() {
    let project = Project::copy("cargo");
    for (profile, folder) in [("dev", "debug"), ("release", "release")] {
        project.shell(&format!(
            "bisel cargo build -q -p library --profile {profile} --target-dir out"
        ));
        for kind in ["a", "so"] {
            project.shell(&format!("cc user.c out/bisel/{folder}/liblibrary.{kind} && ./a.out"));
        }
        let member = project
            .shell(&format!("ar xv out/bisel/{folder}/liblibrary.rlib | grep -om1 '[^ ]*\\.o$'"));
        assert!(is_ours(&project.path(member.trim())));
    }
}

#[test]
fn what_is_refused_goes_to_llvm_unless_strict() {
    let project = Project::copy("cargo");
    let build = "bisel cargo build -q -p library --features refused";
    let warnings = project.shell(&format!("BISEL_STRICT=0 {build} 2>&1"));
    assert!(warnings.contains("warning") && warnings.contains("`win64cc`"), "{warnings}");
    for kind in ["a", "so"] {
        project.shell(&format!("cc user.c target/bisel/debug/liblibrary.{kind} && ./a.out"));
    }
    assert!(project.failure(build).contains("`win64cc`"));
}
