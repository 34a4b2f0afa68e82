//! Appends an image's functions to the map in which `perf` looks for the names of generated code.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use object::read::elf::Sym;
use object::{LittleEndian as Le, elf};

use crate::Error;
use crate::link::{Bases, Plan};

pub fn record(plan: &Plan, bases: &Bases) -> Result<(), Error> {
    let mut lines = Vec::new();
    for object in &plan.objects {
        let symbols = &object.symbols;
        for (index, symbol) in symbols.enumerate().filter(|it| it.1.st_type() == elf::STT_FUNC) {
            if let Ok(Some(section)) = symbols.symbol_section(Le, symbol, index)
                && let Some(&Some(start)) = object.places.get(section.0)
                && let Ok(name) = symbols.symbol_name(Le, symbol)
            {
                let address = bases.address(start).wrapping_add(symbol.st_value(Le) as usize);
                let name = String::from_utf8_lossy(name).replace(char::is_control, "\u{fffd}");
                lines.extend(format!("{address:x} {:x} {name}\n", symbol.st_size(Le)).bytes());
            }
        }
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    append(&path, &lines).map_err(|error| Error(format!("cannot write {path}: {error}")))
}

/// The name is predictable and the folder shared, so the file must be a plain one of our own.
fn append(path: &str, lines: &[u8]) -> io::Result<()> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let mut file = File::options().append(true).create(true).custom_flags(flags).open(path)?;
    let facts = file.metadata()?;
    // SAFETY: `geteuid` has no preconditions.
    if !facts.is_file() || facts.nlink() != 1 || facts.uid() != unsafe { libc::geteuid() } {
        return Err(io::Error::other("it is not a plain file of this user's"));
    }
    file.write_all(lines)
}
