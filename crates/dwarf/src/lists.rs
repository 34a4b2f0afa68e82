//! Lists of address ranges, alone or each with a location.

use bisel_emit::debug::{Point, Section};
use bisel_ir::Symbol;
use gimli::constants::*;

use crate::writer::{Format, Part, Writer};

pub struct Lists {
    part: Part,
    format: Format,
    out: Writer,
    /// The function that the open list's offsets count from.
    base: Option<Symbol>,
}

impl Lists {
    pub fn new(part: Part, format: Format) -> Lists {
        Lists { part, format, out: Writer::default(), base: None }
    }

    /// Gives the list's offset.
    pub fn begin(&mut self) -> u32 {
        if self.out.len() == 0 && self.format.version >= 5 {
            // The length, the version, the sizes of addresses and segments, and no table of offsets.
            self.out.put([0, 0, 0, 0, 5, 0, self.format.address_size, 0, 0, 0, 0, 0]);
        }
        self.base = None;
        self.out.len()
    }

    pub fn add(&mut self, function: Symbol, ends: [Point; 2], location: Option<&Writer>) {
        let (out, format) = (&mut self.out, self.format);
        let is_new_base = self.base.replace(function) != Some(function);
        let [base, pair, both] = match self.part {
            Part::Ranges => [DW_RLE_base_address.0, DW_RLE_offset_pair.0, DW_RLE_start_end.0],
            _ => [DW_LLE_base_address.0, DW_LLE_offset_pair.0, DW_LLE_start_end.0],
        };
        if format.version < 5 {
            if is_new_base {
                out.put(&[0xff; 8][..format.address_size.into()]);
                out.address(function, Point::START, format);
            }
            ends.into_iter().for_each(|end| {
                out.distance(format.address_size, function, [Point::START, end], format)
            });
        } else if format.is_listing {
            // A distance of variable size would need a relocation that older linkers lack.
            out.put([both]);
            ends.into_iter().for_each(|end| out.address(function, end, format));
        } else {
            if is_new_base {
                out.put([base]);
                out.address(function, Point::START, format);
            }
            out.put([pair]);
            ends.into_iter().for_each(|end| out.unsigned(end.offset));
        }
        match location.map(|location| (location, u16::try_from(location.len()))) {
            None => {}
            Some((location, _)) if format.version >= 5 => {
                out.unsigned(location.len());
                out.append(location);
            }
            Some((location, Ok(length))) => {
                out.put(length.to_le_bytes());
                out.append(location);
            }
            Some(_) => out.put([0; 2]),
        }
    }

    pub fn end(&mut self) {
        let size = if self.format.version < 5 { 2 * self.format.address_size } else { 1 };
        self.out.put(&[0; 16][..size.into()]);
    }

    pub fn finish(mut self) -> Section {
        if self.out.len() > 0 && self.format.version >= 5 {
            self.out.close_length(0);
        }
        self.out.into_section(self.part, self.format)
    }
}
