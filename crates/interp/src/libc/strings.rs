//! `string.h`, `ctype.h`, and the integer functions of `stdlib.h`, in the "C" locale.

use super::Call;
use crate::memory::Kind;
use crate::{Machine, Outcome, undefined};

type Class = (&'static str, fn(&u8) -> bool);

/// In the order of their bits in glibc's table.
const CLASSES: [Class; 12] = [
    ("isupper", u8::is_ascii_uppercase),
    ("islower", u8::is_ascii_lowercase),
    ("isalpha", u8::is_ascii_alphabetic),
    ("isdigit", u8::is_ascii_digit),
    ("isxdigit", u8::is_ascii_hexdigit),
    ("isspace", is_space),
    ("isprint", |byte| (b' '..=b'~').contains(byte)),
    ("isgraph", u8::is_ascii_graphic),
    ("isblank", |byte| b" \t".contains(byte)),
    ("iscntrl", u8::is_ascii_control),
    ("ispunct", u8::is_ascii_punctuation),
    ("isalnum", u8::is_ascii_alphanumeric),
];

fn is_space(byte: &u8) -> bool {
    b" \t\n\x0b\x0c\r".contains(byte)
}

/// The number, and how many bytes spell it.
fn parse_integer(text: &[u8], base: u32) -> (i128, usize) {
    let mut at = text.iter().take_while(|byte| is_space(byte)).count();
    let sign = if text.get(at) == Some(&b'-') { -1 } else { 1 };
    at += usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let base = match (base, &text[at..]) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => {
            at += 2;
            16
        }
        (0, rest) => {
            if rest.starts_with(b"0") {
                8
            } else {
                10
            }
        }
        (base, _) => base.clamp(2, 36),
    };
    let digits: Vec<_> =
        text[at..].iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
    let size = digits
        .iter()
        .fold(0i128, |size, &digit| size.saturating_mul(base.into()).saturating_add(digit.into()));
    (sign * size, if digits.is_empty() { 0 } else { at + digits.len() })
}

impl Machine<'_> {
    pub(super) fn strings(&mut self, call: &Call) -> Outcome<Option<u64>> {
        let bounded = |position: usize| {
            if call.name.starts_with("strn") { call.word(position) } else { Ok(u64::MAX) }
        };
        let found = |index: Option<usize>| {
            call.word(0).map(|start| index.map_or(0, |index| start + index as u64))
        };
        let mut text =
            |position: usize, limit: u64| self.memory.string(call.word(position)?, limit);
        Ok(Some(match call.name {
            "strlen" | "strnlen" => text(0, bounded(1)?)?.len() as u64,
            "strcpy" | "stpcpy" | "strcat" | "strncat" => {
                let start =
                    if call.name.ends_with("cat") { text(0, u64::MAX)?.len() as u64 } else { 0 };
                let own = text(1, bounded(2)?)?;
                self.memory.write(call.word(0)? + start, &[&own[..], &[0]].concat())?;
                found(Some(if call.name == "stpcpy" { own.len() } else { 0 }))?
            }
            "strncpy" => {
                let (own, [to, _, size]) = (text(1, bounded(2)?)?, call.words()?);
                self.memory.bytes(to, size, true)?.fill([0; 2]);
                self.memory.write(to, &own).map(|()| to)?
            }
            "strdup" => {
                let own = text(0, u64::MAX)?;
                self.memory.store_new(Kind::Heap, &[&own[..], &[0]].concat())?
            }
            "strchr" | "strrchr" => {
                let (own, wanted) = ([text(0, u64::MAX)?, vec![0]].concat(), call.word(1)? as u8);
                let mut places = (0..own.len()).filter(|&index| own[index] == wanted);
                found(if call.name == "strchr" { places.next() } else { places.next_back() })?
            }
            "strstr" => {
                let (own, part) = (text(0, u64::MAX)?, text(1, u64::MAX)?);
                found((0..=own.len()).find(|&index| own[index..].starts_with(&part)))?
            }
            "strspn" | "strcspn" | "strpbrk" => {
                let (own, set) = (text(0, u64::MAX)?, text(1, u64::MAX)?);
                let end = own.iter().position(|byte| set.contains(byte) != (call.name == "strspn"));
                if call.name == "strpbrk" { found(end)? } else { end.unwrap_or(own.len()) as u64 }
            }
            "atoi" | "atol" | "atoll" => parse_integer(&text(0, u64::MAX)?, 10).0 as u64,
            "strtol" | "strtoll" | "strtoul" | "strtoull" => {
                let ((number, length), end) =
                    (parse_integer(&text(0, u64::MAX)?, call.word(2)? as u32), call.word(1)?);
                if end != 0 {
                    self.memory.write_words(end, &[found(Some(length))?])?;
                }
                let spare = self.spare_bits(call.name.ends_with("ll"));
                match call.name.starts_with("strtou") {
                    true if number.unsigned_abs() > (u64::MAX >> spare).into() => u64::MAX,
                    true => number as u64,
                    false => {
                        number.clamp((i64::MIN >> spare).into(), (i64::MAX >> spare).into()) as u64
                    }
                }
            }
            "strcmp" | "strcoll" | "strncmp" => self.compare(call.words()?, bounded(2)?, true)?,
            _ => return self.bytes(call),
        }))
    }

    /// How many of 64 bits a `long` or a `long long` leaves.
    fn spare_bits(&self, is_long_long: bool) -> u32 {
        if is_long_long { 0 } else { 64 - self.memory.pointer.bits() }
    }

    /// Reads no further than the first difference.
    fn compare(&mut self, [a, b]: [u64; 2], limit: u64, ends_at_zero: bool) -> Outcome<u64> {
        for index in 0..limit {
            let (x, y) = (
                self.memory.number(a.wrapping_add(index), 1)?,
                self.memory.number(b.wrapping_add(index), 1)?,
            );
            if x != y || (ends_at_zero && x == 0) {
                return Ok(x.wrapping_sub(y));
            }
        }
        Ok(0)
    }

    fn bytes(&mut self, call: &Call) -> Outcome<Option<u64>> {
        Ok(Some(match call.name {
            "memcmp" | "bcmp" => self.compare(call.words()?, call.word(2)?, false)?,
            "memcpy" | "memmove" | "mempcpy" => {
                let [to, from, size] = call.words()?;
                if call.name != "memmove" && (1..size).contains(&to.abs_diff(from)) {
                    return undefined("the ranges of a `memcpy` overlap");
                }
                self.memory.copy(to, from, size)?;
                to + if call.name == "mempcpy" { size } else { 0 }
            }
            "memset" => {
                let [to, byte, size] = call.words()?;
                self.memory.bytes(to, size, true)?.fill([byte as u8, 0]);
                to
            }
            "memchr" => {
                let [start, wanted, size] = call.words()?;
                for address in start..start.saturating_add(size) {
                    if self.memory.number(address, 1)? == wanted & 0xff {
                        return Ok(Some(address));
                    }
                }
                0
            }
            "abs" => (call.word(0)? as i32).unsigned_abs().into(),
            "labs" | "llabs" => {
                let spare = self.spare_bits(call.name == "llabs");
                ((call.word(0)? << spare) as i64 >> spare).unsigned_abs()
            }
            "toupper" => u8::try_from(call.word(0)?)
                .map_or(call.word(0)?, |it| it.to_ascii_uppercase().into()),
            "tolower" => u8::try_from(call.word(0)?)
                .map_or(call.word(0)?, |it| it.to_ascii_lowercase().into()),
            "__ctype_b_loc" => self.static_object("classes", |machine| {
                let mask = |byte: u8| {
                    (0..)
                        .zip(CLASSES)
                        .fold(0u16, |mask, (bit, class)| mask | u16::from(class.1(&byte)) << bit)
                };
                let table: Vec<_> =
                    (-128..256).flat_map(|code: i32| mask(code as u8).to_be_bytes()).collect();
                let table = machine.memory.store_new(Kind::Variable, &table)?;
                machine.memory.store_words(&[table + 256])
            })?,
            "localeconv" => self.static_object("locale", |machine| {
                let point = machine.memory.store_new(Kind::Variable, b".\0")?;
                machine.memory.store_words(&[point])
            })?,
            name => match CLASSES.iter().find(|class| class.0 == name) {
                Some(class) => u8::try_from(call.word(0)?).is_ok_and(|byte| class.1(&byte)).into(),
                None => return Ok(None),
            },
        }))
    }
}
