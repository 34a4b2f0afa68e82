//! The sections, and the directives that move between them.
//!
//! Section 0 is where the text starts: `.text`, or the code of the function around it.

use bisel_emit::{Source, UnitSection};
use object::elf::{
    SHF_ALLOC, SHF_EXCLUDE, SHF_EXECINSTR, SHF_GNU_RETAIN, SHF_GROUP, SHF_MERGE, SHF_STRINGS,
    SHF_TLS, SHF_WRITE, SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_NOTE, SHT_PREINIT_ARRAY,
    SHT_PROGBITS,
};
use rustc_hash::FxHashMap;

use super::{keyword, whole};
use crate::{Assembler, Dialect, Res, Scanner};

const CODE: u32 = SHF_ALLOC | SHF_EXECINSTR;
const DATA: u32 = SHF_ALLOC | SHF_WRITE;

/// Names that imply a type and flags, also when a dot and more follows.
const KNOWN: [(&str, u32, u32); 11] = [
    (".text", SHT_PROGBITS, CODE),
    (".init", SHT_PROGBITS, CODE),
    (".fini", SHT_PROGBITS, CODE),
    (".rodata", SHT_PROGBITS, SHF_ALLOC),
    (".data", SHT_PROGBITS, DATA),
    (".bss", SHT_NOBITS, DATA),
    (".tdata", SHT_PROGBITS, DATA | SHF_TLS),
    (".tbss", SHT_NOBITS, DATA | SHF_TLS),
    (".init_array", SHT_INIT_ARRAY, DATA),
    (".fini_array", SHT_FINI_ARRAY, DATA),
    (".preinit_array", SHT_PREINIT_ARRAY, DATA),
];

type NameAndGroup = (Vec<u8>, Option<(Vec<u8>, bool)>);

pub(crate) struct Sections {
    pub all: Vec<UnitSection>,
    pub current: u32,
    previous: Option<u32>,
    stack: Vec<(u32, Option<u32>)>,
    by_name: FxHashMap<NameAndGroup, u32>,
}

impl Sections {
    pub fn new(dialect: &Dialect, source: &Source) -> Sections {
        let mut first = UnitSection { kind: SHT_PROGBITS, flags: Some(CODE), ..Default::default() };
        let mut by_name = FxHashMap::default();
        if source.origin.is_none() {
            (first.name, first.align_log2) = (b".text".to_vec(), dialect.code_align_log2);
            by_name.insert((first.name.clone(), None), 0);
        }
        Sections { all: vec![first], current: 0, previous: None, stack: Vec::new(), by_name }
    }

    /// A section keeps the type and flags that it was first given.
    pub fn switch_to(&mut self, section: UnitSection) {
        let key = (section.name.clone(), section.group.clone());
        let index = *self.by_name.entry(key).or_insert_with(|| {
            self.all.push(section);
            self.all.len() as u32 - 1
        });
        self.previous = Some(std::mem::replace(&mut self.current, index));
    }
}

impl Assembler<'_> {
    pub(super) fn section_directive(&mut self, name: &str, operands: &[&str]) -> Res<bool> {
        let (sections, is_inline) = (&mut self.sections, self.source.origin.is_some());
        match (name, operands) {
            // Older code returns to its function this way.
            (".text", []) if is_inline && sections.current != 0 => {
                sections.previous = Some(std::mem::take(&mut sections.current));
            }
            (".text" | ".data" | ".bss" | ".rodata", []) => self.open_section(name, &[])?,
            (".section", [name, details @ ..]) => self.open_section(name, details)?,
            (".pushsection", [name, details @ ..]) => {
                sections.stack.push((sections.current, sections.previous));
                self.open_section(name, details)?;
            }
            (".popsection", []) => {
                (sections.current, sections.previous) =
                    sections.stack.pop().ok_or("there was no `.pushsection`")?;
            }
            (".previous", []) => {
                let previous = sections.previous.ok_or("there was no other section")?;
                sections.previous = Some(std::mem::replace(&mut sections.current, previous));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `details` are the flags, the type, the size of entries and the group, as far as they apply.
    fn open_section(&mut self, name: &str, details: &[&str]) -> Res<()> {
        let name = whole(name, Scanner::loose_name)?;
        let is_named =
            |prefix: &str| matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]));
        let known = KNOWN.iter().find(|(prefix, ..)| is_named(prefix));
        let usual_kind = if is_named(".note") { SHT_NOTE } else { SHT_PROGBITS };
        let mut section = UnitSection {
            kind: known.map_or(usual_kind, |known| known.1),
            flags: known.map(|known| known.2),
            name,
            ..UnitSection::default()
        };
        let mut details = details.iter();
        let (mut flags, mut inherits_group) = (section.flags.unwrap_or(0), false);
        if let Some(letters) = details.next() {
            for letter in whole(letters, Scanner::string)? {
                inherits_group |= letter == b'?';
                flags |= section_flag(letter)?;
            }
            section.flags = Some(flags & !SHF_GROUP);
        }
        if let Some(kind) = details.next() {
            section.kind = match keyword(kind) {
                "progbits" => SHT_PROGBITS,
                "nobits" => SHT_NOBITS,
                "note" => SHT_NOTE,
                "init_array" => SHT_INIT_ARRAY,
                "fini_array" => SHT_FINI_ARRAY,
                "preinit_array" => SHT_PREINIT_ARRAY,
                "unwind" => self.dialect.platform.eh_frame_section_type,
                _ => return Err("this type of section is not supported".into()),
            };
        }
        if flags & SHF_MERGE != 0 {
            let size = details.next().ok_or("the flag `M` needs the size of an entry")?;
            section.entry_size = self.number_within(size, 1, 255)? as u8;
        }
        if flags & SHF_GROUP != 0 {
            let group = details.next().ok_or("the flag `G` needs the name of a group")?;
            let is_comdat = details.as_slice().first() == Some(&"comdat");
            section.group = Some((whole(group, Scanner::loose_name)?, is_comdat));
            details.by_ref().take(is_comdat.into()).for_each(drop);
        } else if inherits_group {
            section.group = self.section().group.clone();
            section.joins_function = self.source.origin.is_some() && self.sections.current == 0;
        }
        // Sections that differ only in such a number may as well be one.
        if let Some(extra) = details.next().filter(|&&extra| extra != "unique") {
            return Err(format!("`{extra:.40}` is not supported here"));
        }
        if flags & SHF_EXECINSTR != 0 {
            section.align_log2 = self.dialect.code_align_log2;
        }
        self.sections.switch_to(section);
        Ok(())
    }
}

fn section_flag(letter: u8) -> Res<u32> {
    Ok(match letter {
        b'a' => SHF_ALLOC,
        b'w' => SHF_WRITE,
        b'x' => SHF_EXECINSTR,
        b'e' => SHF_EXCLUDE,
        b'M' => SHF_MERGE,
        b'S' => SHF_STRINGS,
        b'G' => SHF_GROUP,
        b'T' => SHF_TLS,
        b'R' => SHF_GNU_RETAIN,
        b'?' => 0,
        _ => return Err(format!("the flag `{}` is not supported", char::from(letter))),
    })
}
