//! Prints a debug section as data, with an expression for each field.

use bisel_ir::Symbol;

use super::Printer;
use crate::Platform;
use crate::debug::{Meaning, Point, Section};

impl Printer<'_> {
    pub(super) fn debug_section(&mut self, all: &[Section], index: usize, platform: &Platform) {
        let section = &all[index];
        if section.is_strings {
            return self.debug_strings(index, &section.bytes);
        }
        writeln!(self, ".L{index}_debug:");
        let mut written = 0;
        for field in &section.fields {
            self.bytes(&section.bytes[written..field.at as usize]);
            written = field.at as usize + usize::from(field.size);
            write!(self, "\t.{}byte\t", field.size);
            match field.meaning {
                Meaning::Offset { section, offset } if all[usize::from(section)].is_strings => {
                    write!(self, ".L{section}_debug{offset}")
                }
                Meaning::Offset { section, offset } => write!(self, ".L{section}_debug+{offset}"),
                Meaning::Code { function, point } => self.point(function, point),
                Meaning::Distance { function, from, to } => {
                    self.point(function, to);
                    self.raw("-(");
                    self.point(function, from);
                    self.raw(")");
                }
                Meaning::Address(symbol) => self.symbol(symbol),
                Meaning::ThreadOffset(symbol) => {
                    self.symbol(symbol);
                    self.raw(platform.thread_offset.map_or("", |(_, suffix)| suffix));
                }
            }
            self.raw("\n");
        }
        self.bytes(&section.bytes[written..]);
    }

    /// The linker moves strings one by one, so each needs its own label.
    fn debug_strings(&mut self, index: usize, bytes: &[u8]) {
        let mut offset = 0;
        for string in bytes.split_inclusive(|&byte| byte == 0) {
            writeln!(self, ".L{index}_debug{offset}:");
            self.bytes(string);
            offset += string.len();
        }
    }

    fn point(&mut self, function: Symbol, point: Point) {
        match point.label {
            Some(label) => write!(self, ".L{}_{}", function.0, label.0),
            None => write!(self, ".L{}_start", function.0),
        }
        self.raw(if point.is_just_after { "+1" } else { "" });
    }
}
