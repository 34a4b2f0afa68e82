//! Gives each loaded section its place, and notes those that mean something to the process.

use object::LittleEndian as Le;
use object::elf::{self, SectionHeader64};
use object::read::elf::SectionHeader;

use super::{Area, Calls, Object, Plan, damaged};
use crate::Error;

/// Later than any that has a number.
const DEFAULT_PRIORITY: u32 = 65536;

impl<'a> Plan<'a> {
    pub(super) fn place_sections(&mut self, object: &mut Object<'a>) -> Result<(), Error> {
        object.places = vec![None; object.sections.len()];
        for (index, section) in object.sections.enumerate() {
            let (kind, size) = (section.sh_type(Le), section.sh_size(Le));
            if section.sh_flags(Le) & u64::from(elf::SHF_ALLOC) == 0 {
                continue;
            }
            let name = object.sections.section_name(Le, section).map_err(damaged)?;
            let is_unwind_table = name == b".eh_frame" && size > 0;
            let with_end = size.saturating_add(if is_unwind_table { 4 } else { 0 });
            let start =
                self.reserve(area_of(section, name)?, with_end, section.sh_addralign(Le))?;
            object.places[index.0] = Some(start);
            if kind != elf::SHT_NOBITS && size > 0 {
                self.contents.push((start, section.data(Le, object.bytes).map_err(damaged)?));
            }
            if is_unwind_table {
                self.unwind_tables.push(start);
            } else if is_calls(kind) {
                let number = name.rsplit(|&byte| byte == b'.').next().map(str::from_utf8);
                let priority = match number.and_then(|number| number.ok()?.parse().ok()) {
                    _ if kind == elf::SHT_PREINIT_ARRAY => 0,
                    number => number.unwrap_or(DEFAULT_PRIORITY),
                };
                let (count, is_destructors) = (size as usize / 8, kind == elf::SHT_FINI_ARRAY);
                self.uses_exit |= is_destructors;
                self.calls.push(Calls { start, count, is_destructors, priority });
            }
        }
        Ok(())
    }
}

fn is_calls(kind: u32) -> bool {
    matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
}

fn area_of(section: &SectionHeader64<Le>, name: &[u8]) -> Result<Area, Error> {
    let has = |flag: u32| section.sh_flags(Le) & u64::from(flag) != 0;
    let refuse = |why: &str| Err(Error(format!("the section `{}` {why}", name.escape_ascii())));
    let is_only_relocated = name.starts_with(b".data.rel.ro") || is_calls(section.sh_type(Le));
    match (has(elf::SHF_EXECINSTR), has(elf::SHF_WRITE)) {
        (true, true) => refuse("is both writable and executable"),
        (true, false) => Ok(Area::Code),
        _ if name.starts_with(b".ctors") || name.starts_with(b".dtors") => {
            refuse("is not supported; use `.init_array` and `.fini_array`")
        }
        _ if has(elf::SHF_TLS) => Ok(Area::Template),
        (_, true) if !is_only_relocated => Ok(Area::Variables),
        _ => Ok(Area::Constants),
    }
}
