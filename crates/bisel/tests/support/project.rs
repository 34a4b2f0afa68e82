//! A copy of one of the `projects`, in which shell commands run with a strict Bisel on their path.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use object::{Object, ObjectSection};

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn copy(name: &str) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        let source =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/projects").join(name).join(".");
        super::run(Command::new("cp").arg("-R").arg(source).arg(project.0.path()));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, script: &str) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_bisel")).parent().unwrap().to_owned();
        let path = env::join_paths(
            [own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())),
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(self.0.path());
        // These tests may themselves run under `bisel cargo`, or under make.
        for name in [
            "RUSTC_WRAPPER",
            "CARGO_TARGET_DIR",
            "CARGO_BUILD_BUILD_DIR",
            "MAKEFLAGS",
            "CARGO_TERM_COLOR",
        ] {
            shell.env_remove(name);
        }
        shell.env("PATH", path.unwrap()).env("BISEL_STRICT", "1");
        shell
    }

    /// Gives the standard output of a script that must succeed and warn of nothing.
    pub fn shell(&self, script: &str) -> String {
        super::run(&mut self.command(script))
    }

    /// Gives the standard error of a script that must fail.
    pub fn failure(&self, script: &str) -> String {
        let output = self.command(script).output().unwrap();
        assert!(!output.status.success(), "`{script}` succeeds");
        String::from_utf8_lossy(&output.stderr).into_owned()
    }
}

/// LLVM signs its objects in a `.comment` section, and Bisel does not.
pub fn is_ours(object: &Path) -> bool {
    let bytes = fs::read(object).unwrap();
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).unwrap();
    file.sections().all(|section| section.name() != Ok(".comment"))
}
