//! `bisel run`, and objects from other compilers.

use crate::support::project::Project;

#[test]
fn a_program_gets_its_arguments_and_gives_its_status() {
    let project = Project::copy("run");
    project.shell("clang-22 -emit-llvm -c main.c; clang-22 -emit-llvm -c library.cpp");
    let printed =
        project.shell("echo in | NAME=x bisel run --load library.bc main.bc -o --help; echo $?");
    assert_eq!(printed, "main.bc -o --help x in\ncaught 3 of 3\nchild\nat exit\ndestroyed\n42\n");
}

#[test]
fn libraries_come_from_any_compiler() {
    let project = Project::copy("run");
    project.shell("clang-22 -O2 -emit-llvm -S main.c");
    for build in [
        "g++ -O2 -fPIC -c",
        "g++ -g -fPIC -fno-plt -c",
        "clang++-22 -O2 -fPIC -c",
        "g++ -fPIC -shared",
    ] {
        let printed = project.shell(&format!(
            "{build} library.cpp -o library; echo | bisel run --load library main.ll; echo $?"
        ));
        assert!(
            printed.contains("caught 1 of 1\nchild\nat exit\ndestroyed\n42"),
            "{build}: {printed}"
        );
    }
}

#[test]
fn faults_are_named() {
    let project = Project::copy("run");
    project.shell("clang-22 -emit-llvm -c main.c; g++ -fPIE -c library.cpp; echo 'define' > bad.ll; : > empty.ll");
    for (arguments, words) in [
        ("main.bc", "main.bc: error: nothing defines `exercise`"),
        ("--load library.o main.bc", "compile the object with -fPIC"),
        ("--load bad.ll main.bc", "bad.ll:1:7: error: "),
        ("empty.ll", "does not export `main`"),
        ("absent.ll", "absent.ll: error: cannot read it"),
        ("--load libabsent.so.1 main.bc", "libabsent.so.1: cannot open"),
    ] {
        let message = project.failure(&format!("bisel run {arguments}"));
        assert!(message.contains(words), "{arguments}: {message}");
    }
}

#[test]
fn gdb_sees_the_source() {
    let printed = Project::copy("run").shell(
        "clang-22 -g -emit-llvm -c main.c; g++ -g -fPIC -c library.cpp
        gdb-multiarch -batch -nx -ex 'set breakpoint pending on' -ex 'break exercise' -ex run -ex backtrace \
            -ex up -ex 'print argv[1]' --args bisel run --load library.o main.bc word </dev/null 2>&1",
    );
    for text in ["#0  exercise (count=2) at library.cpp", "in main (argc=2", "\"word\""] {
        assert!(printed.contains(text), "no `{text}` in:\n{printed}");
    }
}
