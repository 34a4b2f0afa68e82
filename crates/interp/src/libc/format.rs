//! `printf`'s formats. The host's `snprintf` spells each number, from a specification that is rebuilt
//! here out of checked parts. A `long double` is printed as the nearest `double`.

use std::ffi::CString;

use bisel_ir::Type;

use super::Call;
use crate::memory::Kind;
use crate::{Machine, Outcome, approximate, undefined, unsupported};

const MAX_WIDTH: i64 = 1 << 20;

enum Number {
    Integer(i64),
    Float(f64),
}

struct Specification {
    flags: String,
    width: i64,
    precision: Option<i64>,
    length: String,
    conversion: u8,
}

fn spell(spec: &Specification, number: Number) -> Vec<u8> {
    let Specification { flags, width, precision, conversion, .. } = spec;
    let length = if matches!(number, Number::Integer(_)) { "ll" } else { "" };
    let format =
        CString::new(format!("%{flags}*.*{length}{}", char::from(*conversion))).unwrap_or_default();
    let mut text = vec![0u8; (width.abs() + precision.unwrap_or(0)) as usize + 400];
    let (width, precision, room) = (*width as i32, precision.unwrap_or(-1) as i32, text.len());
    // SAFETY: the format takes two `int`s and then this kind of number, and the buffer has that room.
    let count = unsafe {
        match number {
            Number::Integer(it) => libc::snprintf(
                text.as_mut_ptr().cast(),
                room,
                format.as_ptr(),
                width,
                precision,
                it,
            ),
            Number::Float(it) => libc::snprintf(
                text.as_mut_ptr().cast(),
                room,
                format.as_ptr(),
                width,
                precision,
                it,
            ),
        }
    };
    text.truncate(count.max(0) as usize);
    text
}

fn padded(spec: &Specification, text: &[u8]) -> Vec<u8> {
    let spaces = vec![b' '; (spec.width.unsigned_abs() as usize).saturating_sub(text.len())];
    if spec.width < 0 || spec.flags.contains('-') {
        [text, &spaces].concat()
    } else {
        [&spaces, text].concat()
    }
}

fn take_while(rest: &mut &[u8], set: &[u8]) -> String {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    *rest = after;
    String::from_utf8_lossy(taken).into()
}

impl Machine<'_> {
    /// The format is the argument at that position.
    pub(super) fn formatted(&mut self, call: &Call, position: usize) -> Outcome<Vec<u8>> {
        let format = self.memory.string(call.word(position)?, u64::MAX)?;
        if call.name.starts_with('v') {
            let next = self.arguments_of(call.word(position + 1)?)?;
            return self.format(&format, next);
        }
        let (area, _) =
            self.lay_out(&call.signature.params[position + 1..], &call.args[position + 1..])?;
        let text = self.format(&format, area)?;
        self.memory.free(area, Kind::Stack).map(|_| text)
    }

    fn integer_argument(&mut self, next: &mut u64, ty: Type) -> Outcome<u64> {
        self.take_argument(next, ty)?
            .known()
            .map_or_else(|| undefined("what is printed is poison"), Ok)
    }

    fn specification(&mut self, rest: &mut &[u8], next: &mut u64) -> Outcome<Specification> {
        let flags = take_while(rest, b"-+ #0");
        let mut count = |rest: &mut &[u8]| match &*take_while(rest, b"0123456789*") {
            "*" => self.integer_argument(next, Type::I32).map(|count| i64::from(count as i32)),
            "" => Ok(0),
            digits => Ok(digits.parse().unwrap_or(i64::MAX)),
        };
        let width = count(rest)?;
        let precision = if take_while(rest, b".").is_empty() {
            None
        } else {
            Some(count(rest)?).filter(|&it| it >= 0)
        };
        if width.abs().max(precision.unwrap_or(0)) > MAX_WIDTH {
            return unsupported("so wide a field in a format");
        }
        let length = take_while(rest, b"hlLqjzt");
        let conversion = rest.split_off_first().copied().unwrap_or_default();
        Ok(Specification { flags, width, precision, length, conversion })
    }

    fn format(&mut self, mut rest: &[u8], mut next: u64) -> Outcome<Vec<u8>> {
        let (mut text, next) = (Vec::new(), &mut next);
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let spec = self.specification(&mut rest, next)?;
            text.extend(match spec.conversion {
                b'%' => b"%".into(),
                b'c' if spec.length.is_empty() => {
                    padded(&spec, &[self.integer_argument(next, Type::I8)? as u8])
                }
                b's' if spec.length.is_empty() => {
                    let address = self.integer_argument(next, self.memory.pointer)?;
                    padded(
                        &spec,
                        &self
                            .memory
                            .string(address, spec.precision.map_or(u64::MAX, |it| it as u64))?,
                    )
                }
                b'p' => match self.integer_argument(next, self.memory.pointer)? {
                    0 => padded(&spec, b"(nil)"),
                    address => padded(&spec, format!("{address:#x}").as_bytes()),
                },
                b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                    let word = self.memory.pointer.bits();
                    let bits =
                        [("hh", 8), ("h", 16), ("", 32), ("l", word), ("z", word), ("t", word)]
                            .iter()
                            .find(|it| it.0 == spec.length)
                            .map_or(64, |it| it.1);
                    let number = self.integer_argument(next, Type::int(bits))? as i64;
                    let spare = if b"di".contains(&spec.conversion) { 64 - bits } else { 0 };
                    spell(&spec, Number::Integer(number << spare >> spare))
                }
                letter if b"aefgAEFG".contains(&letter) => {
                    let ty =
                        if spec.length == "L" { self.convention.long_double() } else { Type::F64 };
                    let Some(number) = approximate(ty, &self.take_argument(next, ty)?) else {
                        return undefined("what is printed is poison");
                    };
                    spell(&spec, Number::Float(number))
                }
                other => {
                    return unsupported(format_args!(
                        "the format `%{}{}`",
                        spec.length,
                        other.escape_ascii()
                    ));
                }
            });
        }
        Ok(text)
    }
}
