//! `bisel cc` and `bisel c++`, by hand and under the usual build tools. All is strict unless it says otherwise.

mod support;

use std::fs;

use support::project::{Project, is_ours};

const PIPELINE: &str = "1: 21 before 7 in 7\n10: 46 before 14 in 5\n20: 20 before 21 in 2\n";

#[test]
fn make_builds_and_follows_headers() {
    let project = Project::copy("make");
    assert_eq!(project.shell("make -s -j2 CC='bisel cc' && ./main"), "hello, world\n");
    assert!(is_ours(&project.path("main.o")));
    assert!(project.shell("llvm-objdump-22 -h words.o").contains(".text.greeting"));
    assert!(project.read("main.d").starts_with("main.o: main.c words.h\n"));
    let change = "touch -d '1 hour ago' *; sed -i s/world/there/ words.h";
    assert_eq!(
        project.shell(&format!("{change}; make -s CC='bisel cc' && ./main")),
        "hello, there\n"
    );
}

#[test]
fn cmake_builds_exceptions_coroutines_and_threads() {
    let project = Project::copy("cmake");
    project.shell("CC='bisel cc' CXX='bisel c++' cmake -B build -DCMAKE_BUILD_TYPE=Debug && cmake --build build -j2");
    assert_eq!(project.shell("build/pipeline"), PIPELINE);
    assert!(is_ours(&project.path("build/CMakeFiles/pipeline.dir/main.cpp.o")));
}

#[test]
fn cmake_builds_for_release() {
    let project = Project::copy("cmake");
    project.shell("CC='bisel cc' CXX='bisel c++' cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build -j2");
    assert_eq!(project.shell("build/pipeline"), PIPELINE);
}

#[test]
fn the_last_level_picks_the_tier_and_clang_vectorises() {
    let project = Project::copy("make");
    let source = "void add(int *restrict a, int *b, int n) { while (n--) *a++ += *b++; }";
    fs::write(project.path("add.c"), source).unwrap();
    for (flags, is_optimized) in [
        ("-O0 -O3", true),
        ("-Ofast", true),
        ("--optimize=2", true),
        ("-O2 -O0", false),
        ("", false),
    ] {
        let code = project.shell(&format!(
            "bisel cc --target=x86_64-linux-gnu -Wno-deprecated {flags} -S add.c -o -"
        ));
        // The fast tier gives every function a frame pointer.
        assert_eq!(
            [code.contains("paddd"), !code.contains("%rsp, %rbp")],
            [is_optimized; 2],
            "{code}"
        );
    }
}

#[test]
fn ccache_gives_back_our_objects() {
    let project = Project::copy("make");
    project.shell("ln -s \"$(command -v bisel)\" bisel-cc");
    for compiler in ["bisel cc", "./bisel-cc"] {
        let build = format!("ccache {compiler} -MD -c main.c -o cached.o");
        let script =
            format!("export CCACHE_DIR=\"$(mktemp -dp .)\"; {build} && rm cached.[od] && {build}");
        let counts = project.shell(&format!("{script} && ccache --print-stats"));
        assert!(
            counts.contains("direct_cache_hit\t1") || counts.contains("preprocessed_cache_hit\t1"),
            "{counts}"
        );
        assert!(
            is_ours(&project.path("cached.o")) && project.read("cached.d").starts_with("cached.o:")
        );
    }
}

#[test]
fn outputs_are_named_as_clang_names_them() {
    let project = Project::copy("make");
    project.shell(
        "mkdir out && cd out && echo nop > idle.s && bisel cc -c ../main.c idle.s ../words.c -MD",
    );
    project
        .shell("cd out && bisel cc -S ../words.c && bisel cc --coverage -c ../main.c -ocovered.o");
    let expected = "covered.gcno covered.o idle.o idle.s main.d main.o words.d words.o words.s\n";
    assert_eq!(project.shell("cd out && echo *"), expected);
    assert!(project.read("out/words.s").contains("greeting:"));
    assert_eq!(project.shell("bisel cc main.c out/words.s && ./a.out"), "hello, world\n");
    assert_eq!(
        project.shell("bisel cc out/main.o -xc - -o piped < words.c && ./piped"),
        "hello, world\n"
    );
    assert!(project.shell("bisel cc -E main.c").contains("greeting(), \"world\""));
}

#[test]
fn response_files_and_odd_names_stay_whole() {
    let project = Project::copy("make");
    fs::write(project.path("a $b.c"), "int puts(const char *); int main(void) { puts(TEXT); }")
        .unwrap();
    let padding = "-DUNUSED=1\n".repeat(10_000);
    fs::write(project.path("outer"), format!("'a $b.c' @inner\r\n{padding}")).unwrap();
    fs::write(project.path("inner"), r#"-o "my program" "-DTEXT=\"it's \\\\\"""#).unwrap();
    assert_eq!(project.shell("bisel cc @outer && './my program'"), "it's \\\n");
    assert!(project.failure("echo @loop > loop && bisel cc @loop").contains("it includes itself"));
}

#[test]
fn a_failure_keeps_the_old_output_and_the_other_sources_go_on() {
    let project = Project::copy("make");
    let errors = project
        .failure("echo old > bad.o && echo 'int x = ;' > bad.c && bisel cc -c bad.c words.c");
    assert!(errors.contains("bad.c:1:9: error"), "{errors}");
    assert_eq!(project.read("bad.o"), "old\n");
    assert!(is_ours(&project.path("words.o")));
    assert!(
        project
            .failure("echo nop > idle.s && bisel cc -c main.c idle.s -o both.o")
            .contains("multiple output")
    );
    assert!(project.failure("BISEL_CLANG=absent bisel cc main.c").contains("cannot run `absent`"));
}

#[test]
fn what_is_refused_goes_to_llvm_unless_strict() {
    let project = Project::copy("make");
    fs::write(
        project.path("other.c"),
        "__attribute__((ms_abi)) int f(void) { return 0; } int main(void) { return f(); }",
    )
    .unwrap();
    for (arguments, cause) in
        [("other.c", "`win64cc`"), ("-fcf-protection main.c words.c", "`-fcf-protection`")]
    {
        let error = project.failure(&format!("bisel cc {arguments}"));
        assert!(error.contains("error") && error.contains(cause), "{error}");
        let printed =
            project.shell(&format!("BISEL_STRICT=0 bisel cc {arguments} 2>&1 && ./a.out"));
        assert!(printed.contains("warning") && printed.contains(cause), "{printed}");
    }
}
