//! Response files: `@FILE` stands for the words in it, quoted as GCC and clang quote them.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::wrapper::{Result, cannot, concat};

/// More than this many can only be a file that names itself.
const MAX_FILES: usize = 2000;
/// Well below what any system allows a command line.
const MAX_COMMAND_BYTES: usize = 100_000;

/// A file that cannot be read stays an ordinary argument, as it does for the compilers.
pub fn expand(mut pending: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut arguments, mut files) = (Vec::new(), 0);
    pending.reverse();
    while let Some(argument) = pending.pop() {
        let name = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        match name.and_then(|name| std::fs::read(name).ok()) {
            None => arguments.push(argument),
            Some(_) if files == MAX_FILES => {
                return Err(cannot("expand", argument)("it includes itself"));
            }
            Some(text) => {
                files += 1;
                pending.extend(
                    words(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text)).into_iter().rev(),
                );
            }
        }
    }
    Ok(arguments)
}

fn words(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => (quote, word) = (Some(byte), word.or(Some(Vec::new()))),
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// Gives the command its arguments: if they are many, in a file that must outlive it.
pub fn pass(command: &mut Command, arguments: &[OsString]) -> Result<Option<NamedTempFile>> {
    if arguments.iter().map(|argument| argument.len() + 9).sum::<usize>() < MAX_COMMAND_BYTES {
        command.args(arguments);
        return Ok(None);
    }
    let mut text = Vec::new();
    for argument in arguments {
        let escaped =
            |&byte: &u8| [b'\\', byte].into_iter().skip(usize::from(!b"\\\"".contains(&byte)));
        text.push(b'"');
        text.extend(argument.as_bytes().iter().flat_map(escaped).chain(*b"\"\n"));
    }
    let file = NamedTempFile::new().and_then(|mut file| file.write_all(&text).map(|()| file));
    let file = file.map_err(cannot("write to", std::env::temp_dir()))?;
    command.arg(concat("@", file.path()));
    Ok(Some(file))
}
