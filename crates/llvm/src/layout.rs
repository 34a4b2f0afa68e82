//! The module's `datalayout`: the pointer's width and the alignment of each kind of type.

use std::collections::BTreeMap;

use bisel_ir::Type;

use crate::error::{Res, error, excerpt, fail, unsupported};
use crate::limits::MAX_ALIGN_LOG2;

/// Both are log2 of a number of bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Alignment {
    pub abi: u8,
    pub preferred: u8,
}

impl Alignment {
    fn both(log2: u8) -> Alignment {
        Alignment { abi: log2, preferred: log2 }
    }
}

/// Log2 of an alignment in bytes.
#[inline]
pub fn align_log2(bytes: u64) -> Res<u8> {
    if !bytes.is_power_of_two() || bytes > 1 << MAX_ALIGN_LOG2 {
        fail!("the alignment {bytes} is not a power of two up to 2^{MAX_ALIGN_LOG2}");
    }
    Ok(bytes.trailing_zeros() as u8)
}

#[derive(Clone, Debug)]
pub struct DataLayout {
    pub pointer: Type,
    pub pointer_alignment: Alignment,
    pub aggregate_alignment: Alignment,
    /// By the letter of the kind (`i`, `f` or `v`) and the width in bits.
    rules: BTreeMap<(u8, u32), Alignment>,
}

impl Default for DataLayout {
    /// For a module that has none: 64 bits, and everything naturally aligned.
    fn default() -> DataLayout {
        let integers = (0..5).map(|log2| ((b'i', 8 << log2), Alignment::both(log2)));
        DataLayout {
            pointer: Type::I64,
            pointer_alignment: Alignment::both(3),
            aggregate_alignment: Alignment { abi: 0, preferred: 3 },
            rules: integers.collect(),
        }
    }
}

const WASM32: &[u8] = b"e-p:32:32-i64:64-i128:128";

impl DataLayout {
    /// The module's own, else that of the target: the one that was asked for, or the module's.
    pub fn settle(own: Option<DataLayout>, asked: Option<&str>, triple: &[u8]) -> DataLayout {
        let triple = asked.filter(|it| !it.is_empty()).map_or(triple, str::as_bytes);
        own.or_else(|| triple.starts_with(b"wasm32").then(|| DataLayout::parse(WASM32).ok())?)
            .unwrap_or_default()
    }

    /// An empty text states nothing.
    pub fn stated(text: &[u8]) -> Res<Option<DataLayout>> {
        (!text.is_empty()).then(|| DataLayout::parse(text)).transpose()
    }

    fn parse(text: &[u8]) -> Res<DataLayout> {
        let mut layout = DataLayout::default();
        // What a layout leaves unsaid is not quite natural.
        layout.rules.remove(&(b'i', 128));
        layout.rules.insert((b'i', 64), Alignment { abi: 2, preferred: 3 });
        text.split(|&byte| byte == b'-').try_for_each(|part| layout.apply(part))?;
        Ok(layout)
    }

    fn apply(&mut self, part: &[u8]) -> Res<()> {
        let malformed = || error!("malformed datalayout component `{}`", excerpt(part));
        let (&letter, rest) = part.split_first().ok_or_else(malformed)?;
        let fields: Vec<_> = rest.split(|&byte| byte == b':').collect();
        let number = |index: usize| match fields.get(index) {
            Some([]) => Some(0),
            field => str::from_utf8(field?).ok()?.parse::<u32>().ok(),
        };
        let alignment = |index: usize| {
            let log2 = |bits: u32| align_log2(u64::from(bits / 8).max(1)).ok();
            let abi = log2(number(index)?)?;
            Some(Alignment { abi, preferred: number(index + 1).map_or(Some(abi), log2)?.max(abi) })
        };
        match letter {
            b'E' => return unsupported("a big-endian datalayout"),
            b'e' | b'm' | b'n' | b'S' | b'F' => {}
            b'A' | b'G' | b'P' if number(0) == Some(0) => {}
            b'A' | b'G' | b'P' => return unsupported("a non-zero default address space"),
            b'p' if number(0) != Some(0) => {}
            b'p' => {
                let bits = number(1).ok_or_else(malformed)?;
                if !matches!(bits, 32 | 64) || number(4).is_some_and(|index| index != bits) {
                    return unsupported(format_args!("the pointer layout `{}`", excerpt(part)));
                }
                self.pointer = Type::int(bits);
                self.pointer_alignment = alignment(2).ok_or_else(malformed)?;
            }
            b'a' => self.aggregate_alignment = alignment(1).ok_or_else(malformed)?,
            b'i' | b'f' | b'v' => {
                let (bits, alignment) = number(0).zip(alignment(1)).ok_or_else(malformed)?;
                self.rules.insert((letter, bits), alignment);
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }

    /// The alignment of an integer, a float or a vector.
    pub fn alignment(&self, ty: Type) -> Alignment {
        let natural = Alignment::both(ty.bytes().next_power_of_two().trailing_zeros() as u8);
        let rule = if ty.is_int() {
            let wider = self.rules.range((b'i', ty.bits())..(b'j', 0)).next();
            wider.or(self.rules.range((b'i', 0)..(b'j', 0)).next_back()).map(|rule| rule.1)
        } else {
            self.rules.get(&(if ty.is_vector() { b'v' } else { b'f' }, ty.bits()))
        };
        rule.copied().unwrap_or(natural)
    }
}
