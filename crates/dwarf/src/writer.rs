//! The bytes of a section or of a part of one, with the fields that are left to the linker.

use bisel_emit::debug::{Field, Meaning, Point, Section};
use bisel_ir::Symbol;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub version: u16,
    pub address_size: u8,
    pub is_listing: bool,
}

/// The sections, in the order in which they are handed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Info,
    Abbreviations,
    Strings,
    Lines,
    Ranges,
    Locations,
}

impl Part {
    fn name(self, format: Format) -> &'static str {
        match self {
            Part::Info => ".debug_info",
            Part::Abbreviations => ".debug_abbrev",
            Part::Strings => ".debug_str",
            Part::Lines => ".debug_line",
            Part::Ranges if format.version < 5 => ".debug_ranges",
            Part::Ranges => ".debug_rnglists",
            Part::Locations if format.version < 5 => ".debug_loc",
            Part::Locations => ".debug_loclists",
        }
    }
}

#[derive(Debug, Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
    pub fields: Vec<Field>,
}

impl Writer {
    pub fn into_section(self, part: Part, format: Format) -> Section {
        let Writer { bytes, fields } = self;
        Section { name: part.name(format), is_strings: part == Part::Strings, bytes, fields }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.fields.clear();
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.bytes.len() as u32
    }

    #[inline]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    #[inline]
    pub fn unsigned(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.bytes.push(rest as u8);
    }

    #[inline]
    pub fn signed(&mut self, number: impl Into<i64>) {
        let mut rest = number.into();
        while !(-64..64).contains(&rest) {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.bytes.push(rest as u8 & 0x7f);
    }

    /// DWARF's strings cannot hold a zero byte, so one ends the text.
    pub fn string(&mut self, text: &[u8]) {
        self.put(if text.contains(&0) {
            text.split(|&byte| byte == 0).next().unwrap_or(text)
        } else {
            text
        });
        self.bytes.push(0);
    }

    #[inline]
    pub fn field(&mut self, size: u8, meaning: Meaning) {
        self.fields.push(Field { at: self.len(), size, meaning });
        self.put(&[0; 8][..size.into()]);
    }

    #[inline]
    pub fn offset_in(&mut self, part: Part, offset: u32) {
        self.field(4, Meaning::Offset { section: part as u8, offset });
    }

    pub fn address(&mut self, function: Symbol, point: Point, format: Format) {
        self.field(format.address_size, Meaning::Code { function, point });
    }

    pub fn distance(&mut self, size: u8, function: Symbol, [from, to]: [Point; 2], format: Format) {
        if format.is_listing {
            self.field(size, Meaning::Distance { function, from, to });
        } else {
            self.put(&u64::from(to.offset - from.offset).to_le_bytes()[..size.into()]);
        }
    }

    pub fn append(&mut self, other: &Writer) {
        let start = self.len();
        self.fields
            .extend(other.fields.iter().map(|field| Field { at: start + field.at, ..*field }));
        self.put(&other.bytes);
    }

    /// Makes the 4 bytes at `at` say how many follow them.
    pub fn close_length(&mut self, at: usize) {
        let length = (self.bytes.len() - at - 4) as u32;
        self.bytes[at..at + 4].copy_from_slice(&length.to_le_bytes());
    }
}
