//! Standard input. No other file can be opened.

use std::io::Read;

use super::{Call, FIRST_FILE};
use crate::{Machine, Outcome, abort, unsupported};

const END: u64 = u32::MAX as u64;

pub struct Input<'p> {
    source: Box<dyn Read + 'p>,
    put_back: Vec<u8>,
    has_ended: bool,
}

impl<'p> Input<'p> {
    pub fn new(source: Box<dyn Read + 'p>) -> Input<'p> {
        Input { source, put_back: Vec::new(), has_ended: false }
    }

    /// Up to `limit` bytes, and no further than a `last` one.
    fn take(&mut self, limit: u64, last: Option<u8>) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < limit && (last.is_none() || bytes.last() != last.as_ref()) {
            let mut next = [0];
            match self
                .put_back
                .pop()
                .map_or_else(|| self.source.read_exact(&mut next).map(|()| next[0]), Ok)
            {
                Ok(byte) => bytes.push(byte),
                Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                    self.has_ended = true;
                    break;
                }
                Err(error) => return abort(format_args!("cannot read: {error}")),
            }
        }
        Ok(bytes)
    }
}

impl<'p> Machine<'p> {
    /// Without this, standard input is empty.
    pub fn read_from(&mut self, source: Box<dyn Read + 'p>) {
        self.libc.input = Input::new(source);
    }

    pub(super) fn input(&mut self, call: &Call) -> Outcome<Option<u64>> {
        let file = match call.name {
            "getchar" => FIRST_FILE,
            "getc" | "fgetc" | "feof" => call.word(0)?,
            "ungetc" => call.word(1)?,
            "fgets" => call.word(2)?,
            "fread" => call.word(3)?,
            "ferror" => return Ok(Some(0)),
            _ => return Ok(None),
        };
        if file != FIRST_FILE {
            return unsupported("reading anything but standard input");
        }
        let input = &mut self.libc.input;
        Ok(Some(match call.name {
            "feof" => input.has_ended.into(),
            "ungetc" if call.word(0)? == END => END,
            "ungetc" => {
                input.put_back.push(call.word(0)? as u8);
                input.has_ended = false;
                call.word(0)? & 0xff
            }
            "fgets" => match input.take(call.word(1)?.saturating_sub(1), Some(b'\n'))? {
                line if line.is_empty() => 0,
                line => {
                    self.memory.write(call.word(0)?, &[line, vec![0]].concat()).and(call.word(0))?
                }
            },
            "fread" => {
                let [address, size, count] = call.words()?;
                let bytes = input.take(size.saturating_mul(count), None)?;
                self.memory.write(address, &bytes)?;
                bytes.len() as u64 / size.max(1)
            }
            _ => input.take(1, None)?.first().map_or(END, |&byte| byte.into()),
        }))
    }
}
