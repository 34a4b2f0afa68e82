//! `bisel cargo`: runs cargo with this program wrapped around rustc, in a target folder of its own.
//!
//! Each library is converted once, as soon as rustc has written it, so cargo's own records are the
//! only cache. This program learns its role from the name of the link that it is started through;
//! a variable would also reach the user's tests.

mod archive;
pub mod link;
mod modules;
pub mod rustc;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::wrapper::{self, Result, cannot, concat};

/// The wrapper that the user had set, which then runs within ours.
const INNER_WRAPPER: &str = "BISEL_INNER_WRAPPER";
/// Tells one build of this program from another, so that cargo rebuilds after an upgrade.
const IDENTITY: &str = "BISEL_IDENTITY";

pub fn run(mut arguments: Vec<OsString>) -> Result<()> {
    let mut cargo = cargo_for(&arguments);
    let given = values_of("--target-dir", &arguments).pop();
    let ordinary = given.map(|(_, folder)| folder.into()).or_else(|| target_folder(&arguments));
    // Outside a project, as for `cargo install`, nothing that is built is kept.
    let temporary = ordinary.is_none().then(tempfile::tempdir).transpose();
    let temporary = temporary.map_err(cannot("write to", env::temp_dir()))?;
    let ordinary = ordinary.or(temporary.as_ref().map(|it| it.path().into())).unwrap_or_default();
    let folder = std::path::absolute(&ordinary).map_err(cannot("find", &ordinary))?;
    // A build script or test may run `bisel cargo` in turn.
    let folder = if folder.ends_with("bisel") { folder } else { folder.join("bisel") };
    let places: Vec<_> = values_of("--target-dir", &arguments).into_iter().map(|it| it.0).collect();
    for words in places.into_iter().rev() {
        arguments.splice(words, [concat("--target-dir=", &folder)]);
    }
    let role = link_to_self(&folder.join("wrappers"), rustc::NAME.as_ref())?;
    let is_ours = |wrapper: &OsString| Path::new(wrapper).ends_with(rustc::NAME);
    if let Some(inner) = env::var_os("RUSTC_WRAPPER").filter(|it| !it.is_empty() && !is_ours(it)) {
        cargo.env(INNER_WRAPPER, inner);
    }
    let built = fs::metadata(&role).and_then(|file| Ok((file.len(), file.modified()?)));
    let (size, time) = built.map_err(cannot("find", &role))?;
    let time = time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos();
    cargo.env(IDENTITY, format!("{size}-{time}")).env("RUSTC_WRAPPER", role);
    cargo.env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    cargo.args(arguments);
    if temporary.is_some() { wrapper::run(&mut cargo) } else { wrapper::become_command(&mut cargo) }
}

/// Only rustup's `cargo` knows `+toolchain`.
fn cargo_for(arguments: &[OsString]) -> Command {
    let names_toolchain = arguments.first().is_some_and(|first| first.as_bytes().starts_with(b"+"));
    Command::new(env::var_os("CARGO").filter(|_| !names_toolchain).unwrap_or("cargo".into()))
}

/// Each use of one of cargo's options: its words, and its value.
fn values_of<'a>(
    option: &str,
    arguments: &'a [OsString],
) -> Vec<(std::ops::Range<usize>, &'a OsStr)> {
    let value_at = |(index, word): (usize, &'a OsString)| match word
        .as_bytes()
        .strip_prefix(option.as_bytes())?
    {
        [] => Some((index..index + 2, &**arguments.get(index + 1)?)),
        [b'=', value @ ..] => Some((index..index + 1, OsStr::from_bytes(value))),
        _ => None,
    };
    arguments.iter().take_while(|word| *word != "--").enumerate().filter_map(value_at).collect()
}

/// Where an ordinary build would go.
fn target_folder(arguments: &[OsString]) -> Option<PathBuf> {
    let mut cargo = cargo_for(arguments);
    cargo.args(arguments.first().filter(|first| first.as_bytes().starts_with(b"+")));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    for option in ["--manifest-path", "--config"] {
        cargo.args(
            values_of(option, arguments)
                .into_iter()
                .flat_map(|(_, value)| [option.as_ref(), value]),
        );
    }
    let printed = cargo.stdin(Stdio::null()).output().ok()?.stdout;
    let metadata: serde_json::Value = serde_json::from_slice(&printed).ok()?;
    Some(metadata["target_directory"].as_str()?.into())
}

/// Makes a link to this program, in one step, since other builds may be using it.
fn link_to_self(folder: &Path, name: &OsStr) -> Result<PathBuf> {
    let (own, link) = (env::current_exe().map_err(cannot("find", "bisel"))?, folder.join(name));
    if fs::read_link(&link).is_ok_and(|target| target == own) {
        return Ok(link);
    }
    let make = |()| {
        tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(&own, path))
    };
    let made = fs::create_dir_all(folder).and_then(make).and_then(|new| Ok(new.persist(&link)?));
    made.map_err(cannot("write", &link)).map(|()| link.clone())
}
