//! Adds the debug sections, once everything that they refer to has its place.

use bisel_ir::Module;

use super::layout::Layout;
use super::relocate::{References, Relocation, Subject};
use crate::debug::{Meaning, Section};
use crate::section::SectionSpec;
use crate::{Error, Platform};

pub fn add<'a>(
    layout: &mut Layout<'a>,
    references: &mut References,
    sections: &'a [Section],
    module: &Module,
    platform: &Platform,
) -> Result<(), Error> {
    let place = |section: &'a Section| {
        let (bytes, size) = (&section.bytes[..], section.bytes.len() as u64);
        (size > 0).then(|| layout.append(SectionSpec::debug(section), 0, bytes.into(), size))
    };
    let places: Vec<_> = sections.iter().map(place).collect();
    for (section, own) in sections.iter().zip(&places).filter_map(|(it, own)| Some((it, (*own)?))) {
        let mut relocations = Vec::with_capacity(section.fields.len());
        for field in &section.fields {
            let mut kind = platform.data_relocs.absolute[field.size.ilog2() as usize];
            // Sections, not symbols: what is described is this object's copy, whichever one wins.
            let (subject, addend) = match field.meaning {
                Meaning::Offset { section, offset } => {
                    let place = places[usize::from(section)].expect("a reference has a target");
                    (Subject::Section(place.section), place.offset + u64::from(offset))
                }
                Meaning::Code { function, point } => {
                    let place = layout.place(module, function)?;
                    (Subject::Section(place.section), place.offset + u64::from(point.offset))
                }
                Meaning::Address(symbol) | Meaning::ThreadOffset(symbol) => {
                    if let Meaning::ThreadOffset(_) = field.meaning {
                        kind = platform.thread_offset.map(|(kind, _)| kind);
                    }
                    references.used[symbol.index()] = true;
                    (Subject::Symbol(symbol), 0)
                }
                Meaning::Distance { .. } => unreachable!("an object's distances are known"),
            };
            let (offset, kind) =
                (own.offset + u64::from(field.at), kind.expect("the target has it"));
            relocations.push(Relocation { offset, kind, subject, addend: addend as i64 });
        }
        layout.sections[own.section as usize].relocations.append(&mut relocations);
    }
    Ok(())
}
