//! Call frame information: how to find the caller's registers, and its encoding for `.eh_frame`.

use crate::{Platform, Reg};

/// A change, at one place in the code, to how the frame is described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cfi {
    /// The canonical frame address (CFA) is now this register plus this offset.
    Frame(Reg, u32),
    /// The register is saved this many bytes, a multiple of 8, below the CFA.
    Saved(Reg, u32),
    /// The register holds the caller's value again.
    Restored(Reg),
    Remember,
    Recall,
    /// One byte of an instruction from inline assembly, which lists it itself.
    Byte(u8),
}

const DATA_ALIGN: u32 = 8;

pub(crate) fn push_uleb(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends the DWARF program for changes at ascending code offsets.
pub(crate) fn encode(changes: &[(u32, Cfi)], platform: &Platform, out: &mut Vec<u8>) {
    use dwarf::*;
    let mut location = 0;
    for &(offset, change) in changes {
        match offset - std::mem::replace(&mut location, offset) {
            0 => {}
            step @ 1..0x40 => out.push(ADVANCE_LOC | step as u8),
            step @ 0x40..0x1_0000 => out.extend([ADVANCE_LOC2, step as u8, (step >> 8) as u8]),
            step => {
                out.push(ADVANCE_LOC4);
                out.extend(step.to_le_bytes());
            }
        }
        let number = platform.dwarf_number;
        match change {
            Cfi::Frame(reg, offset) => {
                out.extend([DEF_CFA, number(reg)]);
                push_uleb(out, offset);
            }
            Cfi::Saved(reg, below) => {
                match number(reg) {
                    short @ 0..0x40 => out.push(OFFSET | short),
                    long => out.extend([OFFSET_EXTENDED, long]),
                }
                push_uleb(out, below / DATA_ALIGN);
            }
            Cfi::Restored(reg) => match number(reg) {
                short @ 0..0x40 => out.push(RESTORE | short),
                long => out.extend([RESTORE_EXTENDED, long]),
            },
            Cfi::Byte(byte) => out.push(byte),
            Cfi::Remember => out.push(REMEMBER_STATE),
            Cfi::Recall => out.push(RESTORE_STATE),
        }
    }
}

/// Builds the contents of `.eh_frame`.
#[derive(Default)]
pub(crate) struct EhFrame {
    pub bytes: Vec<u8>,
}

impl EhFrame {
    /// Where in a function's entry the distances to its code and to its exception table are.
    pub const CODE_FIELD: u32 = 8;
    pub const TABLE_FIELD: u32 = 17;
    /// Where in a common entry the distance to the personality's address is.
    pub const PERSONALITY_FIELD: u32 = 19;

    /// Adds an entry with what functions have in common, and gives its offset.
    pub fn add_common(&mut self, platform: &Platform, has_personality: bool) -> u32 {
        use dwarf::{INDIRECT_PCREL_SDATA4, PCREL_SDATA4};
        let (version, code_align, data_align) = (1, 1, 0x80 - DATA_ALIGN as u8);
        let (letters, data): (&[u8], &[u8]) = if has_personality {
            (b"zPLR\0", &[7, INDIRECT_PCREL_SDATA4, 0, 0, 0, 0, PCREL_SDATA4, PCREL_SDATA4])
        } else {
            (b"zR\0", &[1, PCREL_SDATA4])
        };
        let factors = [code_align, data_align, platform.return_address_column];
        self.entry(&[&[0, 0, 0, 0, version], letters, &factors, data, platform.initial_cfi])
    }

    /// Adds a function's entry, and gives its offset. It has a table if `common` has a personality.
    pub fn add_function(&mut self, common: u32, size: u32, has_table: bool, program: &[u8]) -> u32 {
        let back = self.bytes.len() as u32 + 4 - common;
        let data: &[u8] = if has_table { &[4, 0, 0, 0, 0] } else { &[0] };
        self.entry(&[&back.to_le_bytes(), &[0; 4], &size.to_le_bytes(), data, program])
    }

    fn entry(&mut self, fields: &[&[u8]]) -> u32 {
        let start = self.bytes.len();
        let size = (4 + fields.iter().map(|field| field.len()).sum::<usize>()).next_multiple_of(8);
        self.bytes.extend((size as u32 - 4).to_le_bytes());
        fields.iter().for_each(|field| self.bytes.extend_from_slice(field));
        self.bytes.resize(start + size, dwarf::NOP);
        start as u32
    }
}

pub(crate) mod dwarf {
    pub const NOP: u8 = 0x00;
    pub const ADVANCE_LOC2: u8 = 0x03;
    pub const ADVANCE_LOC4: u8 = 0x04;
    pub const OFFSET_EXTENDED: u8 = 0x05;
    pub const RESTORE_EXTENDED: u8 = 0x06;
    pub const REMEMBER_STATE: u8 = 0x0a;
    pub const RESTORE_STATE: u8 = 0x0b;
    pub const DEF_CFA: u8 = 0x0c;
    pub const ADVANCE_LOC: u8 = 0x40;
    pub const OFFSET: u8 = 0x80;
    pub const RESTORE: u8 = 0xc0;
    pub const UDATA4: u8 = 0x03;
    pub const PCREL_SDATA4: u8 = 0x1b;
    pub const INDIRECT_PCREL_SDATA4: u8 = 0x9b;
    pub const OMIT: u8 = 0xff;
}
