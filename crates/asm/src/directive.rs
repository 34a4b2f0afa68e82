//! The directives that all targets share.

mod cfi;
mod data;
mod section;
mod symbol;

pub(crate) use cfi::Frames;
pub(crate) use section::Sections;

use crate::{Assembler, Res, Scanner, split_operands};

/// These say nothing about what the program does.
const IGNORED: [&str; 7] =
    [".file", ".loc", ".ident", ".addrsig", ".addrsig_sym", ".warning", ".print"];

impl Assembler<'_> {
    pub(crate) fn directive(&mut self, name: &str, text: &str) -> Res<()> {
        let operands = &split_operands(text)[..];
        if let Some(name) = name.strip_prefix(".cfi_") {
            return self.cfi(name, operands);
        } else if matches!(name, ".err" | ".error") {
            let message = Scanner::new(text).string().unwrap_or("the text asks to fail".into());
            return Err(bisel_emit::to_text(&message));
        }
        let is_done = IGNORED.contains(&name)
            || self.data_directive(name, operands)?
            || self.symbol_directive(name, operands)?
            || self.section_directive(name, operands)?;
        if is_done {
            Ok(())
        } else {
            Err("this directive is not supported with these operands".into())
        }
    }
}

/// Reads an operand that is one item.
fn whole<'a, T>(text: &'a str, read: impl FnOnce(&mut Scanner<'a>) -> Res<T>) -> Res<T> {
    let mut scanner = Scanner::new(text);
    let item = read(&mut scanner)?;
    scanner.expect_end().map(|()| item)
}

/// A keyword such as `@progbits`, which may also start with `%` or `#`, or be quoted.
fn keyword(text: &str) -> &str {
    text.trim_matches(['@', '%', '#', '"'])
}

fn push_leb(out: &mut Vec<u8>, value: i64, is_signed: bool) {
    let mut rest = if is_signed { i128::from(value) } else { i128::from(value as u64) };
    let last = if is_signed { -64..64 } else { 0..128 };
    while !last.contains(&rest) {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8 & 0x7f);
}
