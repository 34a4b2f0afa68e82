//! Builds the release archive, and tries every way of installing Bisel outside the checkout.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, build_release, cargo, root, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/bisel"),
    ("zsh", "zsh/site-functions/_bisel"),
    ("fish", "fish/vendor_completions.d/bisel.fish"),
];

fn empty_folder(path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    fs::create_dir_all(&path)?;
    Ok(path)
}

/// Its one folder is laid out like `/usr/local`.
pub fn archive() -> Result<PathBuf> {
    let (bisel, dist) = (build_release()?, root().join("target/dist"));
    let name = format!("bisel-{VERSION}-{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    let folder = empty_folder(dist.join(&name))?;
    let (commands, manual) =
        (empty_folder(folder.join("bin"))?, empty_folder(folder.join("share/doc/bisel"))?);
    for command in ["bisel", "cargo-bisel"] {
        fs::copy(bisel.with_file_name(command), commands.join(command))?;
    }
    for link in ["bisel-cc", "bisel-c++"] {
        std::os::unix::fs::symlink("bisel", commands.join(link))?;
    }
    for (shell, place) in COMPLETIONS {
        let path = folder.join("share").join(place);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        run(Command::new(&bisel).args(["completions", shell]).stdout(File::create(path)?))?;
    }
    run(cargo().args(["build", "--release", "--package", "bisel-c", "--target-dir", "target"]))?;
    let libraries = empty_folder(folder.join("lib"))?;
    for library in ["libbisel_c.a", "libbisel_c.so"] {
        fs::copy(bisel.with_file_name(library), libraries.join(library))?;
    }
    run(Command::new("cp").args(["-R", "crates/c/include"]).arg(&folder).current_dir(root()))?;
    let documents = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples"];
    run(Command::new("cp").arg("-R").args(documents).arg(manual).current_dir(root()))?;
    let archive = dist.join(format!("{name}.tar.gz"));
    run(Command::new("tar")
        .args(["--owner=0", "--group=0", "-czf"])
        .arg(&archive)
        .arg("-C")
        .arg(dist)
        .arg(name))?;
    Ok(archive)
}

/// The first way installs what is committed. Both of cargo's build without optimisation, to be quick.
pub fn check_installs() -> Result<()> {
    let outside =
        empty_folder(std::env::temp_dir().join(format!("bisel-installs-{}", std::process::id())))?;
    let install = |name: &str| {
        let mut command = cargo();
        command.args([
            "install",
            "--quiet",
            "--debug",
            "--config",
            "profile.dev.opt-level=0",
            "--root",
            name,
            "bisel",
        ]);
        command.env("CARGO_TARGET_DIR", outside.join("target")).current_dir(&outside);
        command
    };
    run(install("git").arg("--git").arg(format!("file://{}", root().display())))?;

    run(cargo().args(["package", "--quiet", "--workspace", "--target-dir", "target"]))?;
    let registry = outside.join("registry");
    fill_registry(&registry)?;
    let place = format!("source.local.directory={:?}", registry.display().to_string());
    run(install("packages").args([
        "--config",
        "source.crates-io.replace-with='local'",
        "--config",
        &place,
    ]))?;

    let unpacked = empty_folder(outside.join("archive"))?;
    run(Command::new("tar")
        .args(["--strip-components=1", "-xf"])
        .arg(archive()?)
        .current_dir(unpacked))?;

    for way in ["git", "packages", "archive"] {
        let script = "export PATH=\"$PWD/bin:$PATH\" BISEL_STRICT=1; unset CARGO_TARGET_DIR
            echo 'int main(void) { return 0; }' > main.c; bisel cc -g main.c; ./a.out
            cargo new -q --vcs none hello; cd hello; cargo bisel run -q | grep -q 'Hello, world!'";
        run(Command::new("sh").args(["-ec", script]).current_dir(outside.join(way)))?;
        println!("installed from {way}: works");
    }
    let client = root().join("crates/c/tests/client.c");
    let script = "cc \"$0\" -Iinclude -Llib -lbisel_c -lm -o client; LD_LIBRARY_PATH=lib ./client";
    run(Command::new("sh").args(["-ec", script]).arg(client).current_dir(outside.join("archive")))?;
    Ok(fs::remove_dir_all(outside)?)
}

/// A registry in the form of a folder: our packages, and all that they depend on.
fn fill_registry(registry: &Path) -> Result<()> {
    run(cargo()
        .args(["vendor", "--quiet", "--respect-source-config"])
        .arg(registry)
        .stdout(std::process::Stdio::null()))?;
    for entry in fs::read_dir(root().join("target/package"))? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".crate"));
        if let Some(name) = name.filter(|name| name.ends_with(VERSION)) {
            run(Command::new("tar").arg("-xf").arg(&path).current_dir(registry))?;
            fs::write(registry.join(name).join(".cargo-checksum.json"), r#"{"files":{}}"#)?;
        }
    }
    Ok(())
}
