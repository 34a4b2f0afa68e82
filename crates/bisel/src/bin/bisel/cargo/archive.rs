//! Replaces the bitcode in an rlib or a static library with objects, and writes its index anew.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use bisel::OptLevel;
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use super::modules::{self, Module};
use crate::files::{Input, Output};
use crate::wrapper::{Result, cannot};

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;

/// Its name and its contents.
type Member<'a> = (&'a [u8], &'a [u8]);

pub fn convert(path: &Path, level: OptLevel) -> Result<()> {
    let input = Input::open(Some(path)).map_err(cannot("read", path))?;
    let mut members = read(&input).map_err(cannot("read", path))?;
    let names: Vec<_> =
        members.iter().map(|member| String::from_utf8_lossy(member.0).into_owned()).collect();
    let all = names.iter().zip(&members).map(|(name, member)| Module { name, bitcode: member.1 });
    let modules: Vec<_> = all.filter(|module| modules::is_bitcode(module.bitcode)).collect();
    let objects = modules::compile(&modules, level, &mut io::stderr())?;
    for (member, object) in
        members.iter_mut().filter(|member| modules::is_bitcode(member.1)).zip(&objects)
    {
        member.1 = object;
    }
    let replace = |mut file: Output| write(&members, file.writer()).and_then(|()| file.commit());
    Output::create(Some(path), None, true).and_then(replace).map_err(cannot("write", path))
}

fn read(bytes: &[u8]) -> object::Result<Vec<Member<'_>>> {
    let members = ArchiveFile::parse(bytes)?.members();
    members.map(|member| member.and_then(|it| Ok((it.name(), it.data(bytes)?)))).collect()
}

fn defined_symbols(member: &[u8]) -> object::Result<Vec<&[u8]>> {
    if !member.starts_with(&object::elf::ELFMAG) {
        return Ok(Vec::new());
    }
    let file = ElfFile64::<Endianness>::parse(member)?;
    let defined = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    defined.map(|symbol| symbol.name_bytes()).collect()
}

/// In GNU's format: the index of symbols, the table of names, and the members.
fn write(members: &[Member], out: &mut dyn Write) -> io::Result<()> {
    let (mut names, mut name_offsets) = (Vec::new(), Vec::new());
    for (name, _) in members {
        name_offsets.push(names.len());
        names.extend(name.iter().chain(b"/\n"));
    }
    let symbols = members.iter().map(|member| defined_symbols(member.1));
    let symbols = symbols.collect::<object::Result<Vec<_>>>().map_err(io::Error::other)?;
    let (count, text): (usize, usize) = symbols
        .iter()
        .flatten()
        .fold((0, 0), |(count, text), name| (count + 1, text + name.len() + 1));
    let room = |size: usize| HEADER_SIZE + size.next_multiple_of(2);
    let word = |number: usize| {
        u32::try_from(number)
            .map(u32::to_be_bytes)
            .map_err(|_| io::Error::other("it is larger than 4 GiB"))
    };
    let (mut index, mut offset) =
        (word(count)?.to_vec(), MAGIC.len() + room(4 + 4 * count + text) + room(names.len()));
    for (member, symbols) in members.iter().zip(&symbols) {
        index.extend(word(offset)?.repeat(symbols.len()));
        offset += room(member.1.len());
    }
    symbols.iter().flatten().for_each(|name| index.extend(name.iter().chain(&[0])));

    let mut out = BufWriter::new(out);
    out.write_all(MAGIC)?;
    let own =
        name_offsets.iter().zip(members).map(|(offset, member)| (format!("/{offset}"), member.1));
    for (name, bytes) in
        [("/".into(), &index[..]), ("//".into(), &names[..])].into_iter().chain(own)
    {
        writeln!(out, "{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`", 0, 0, 0, 644, bytes.len())?;
        out.write_all(bytes)?;
        out.write_all(&b"\n"[..bytes.len() % 2])?;
    }
    out.flush()
}
