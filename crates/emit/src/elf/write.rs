//! Streams an object: the file header, each section's contents, and the section headers.
//!
//! The sections are: null, the groups, those of the layout, their relocations, and the tables.
//! The `object` crate's own writer sorts every string to share suffixes, which is a serial cost
//! that grows with the module, so only its record types are used.

use std::io::{self, Write};

use object::elf::{self, FileHeader64, Ident, Rela64, SectionHeader64, Sym64};
use object::{I64, LittleEndian as Le, U16, U32, U64, bytes_of, bytes_of_slice};

use super::Object;
use super::layout::Section;
use super::symbols::Home;

enum Contents<'a> {
    Bytes(Vec<u8>),
    Layout(&'a Section<'a>),
    Relocations(&'a Section<'a>),
    Symbols,
    Strings,
}

#[derive(Default)]
struct Header {
    name: u32,
    kind: u32,
    flags: u32,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u64,
    entry_size: u64,
}

/// The sections of the file, each with its place.
struct Plan<'a> {
    sections: Vec<(Header, Contents<'a>)>,
    names: Vec<u8>,
    end: u64,
}

impl<'a> Plan<'a> {
    fn add(&mut self, name_parts: &[&[u8]], mut header: Header, contents: Contents<'a>) {
        header.name = self.names.len() as u32;
        name_parts.iter().for_each(|part| self.names.extend_from_slice(part));
        self.names.push(0);
        if let Contents::Bytes(bytes) = &contents {
            header.size = bytes.len() as u64;
        }
        // Alignment within a relocatable file only matters to those who map its tables.
        header.offset = self.end.next_multiple_of(header.align.clamp(1, 16));
        self.end = header.offset + if header.kind == elf::SHT_NOBITS { 0 } else { header.size };
        self.sections.push((header, contents));
    }
}

const fn size<T>() -> u64 {
    size_of::<T>() as u64
}

fn words(words: impl Iterator<Item = u32>) -> Contents<'static> {
    Contents::Bytes(words.flat_map(u32::to_le_bytes).collect())
}

/// Gives the plan and the number of the layout's first section.
fn plan<'a>(object: &'a Object) -> (Plan<'a>, u32) {
    let (sections, symbols) = (&object.layout.sections, &object.symbols);
    let mut groups = vec![Vec::new(); object.module.comdats.len()];
    let mut relocated = 0;
    for (index, section) in sections.iter().enumerate() {
        let relocations =
            (!section.relocations.is_empty()).then_some(sections.len() as u32 + relocated);
        relocated += u32::from(relocations.is_some());
        if let Some(comdat) = section.spec.comdat {
            groups[comdat as usize].extend([index as u32].into_iter().chain(relocations));
        }
    }
    let first = 1 + groups.iter().filter(|members| !members.is_empty()).count() as u32;
    let symtab = first + sections.len() as u32 + relocated;

    let mut plan =
        Plan { sections: Vec::new(), names: Vec::new(), end: size::<FileHeader64<Le>>() };
    plan.add(&[], Header::default(), Contents::Bytes(Vec::new()));
    let word_table =
        |kind| Header { kind, link: symtab, align: 4, entry_size: 4, ..Header::default() };
    for (comdat, members) in groups.iter().enumerate().filter(|(_, members)| !members.is_empty()) {
        let flag = if object.module.comdats[comdat].deduplicate { elf::GRP_COMDAT } else { 0 };
        let header = Header { info: symbols.signatures[comdat], ..word_table(elf::SHT_GROUP) };
        let members = members.iter().map(|member| first + member);
        plan.add(&[b".group"], header, words([flag].into_iter().chain(members)));
    }
    let group_flag = |section: &Section| section.spec.comdat.map_or(0, |_| elf::SHF_GROUP);
    for section in sections {
        let header = Header {
            kind: section.spec.kind,
            flags: section.spec.flags | group_flag(section),
            size: section.size,
            align: 1 << section.align_log2,
            entry_size: section.spec.entry_size.into(),
            ..Header::default()
        };
        plan.add(&[&section.spec.name], header, Contents::Layout(section));
    }
    let table = |kind, count: usize, entry_size, link, info| Header {
        kind,
        size: count as u64 * entry_size,
        link,
        info,
        align: 8,
        entry_size,
        ..Header::default()
    };
    for (index, section) in
        (first..).zip(sections).filter(|(_, section)| !section.relocations.is_empty())
    {
        let header =
            table(elf::SHT_RELA, section.relocations.len(), size::<Rela64<Le>>(), symtab, index);
        let header = Header { flags: elf::SHF_INFO_LINK | group_flag(section), ..header };
        plan.add(&[b".rela", &section.spec.name], header, Contents::Relocations(section));
    }
    let header = table(
        elf::SHT_SYMTAB,
        symbols.entries.len(),
        size::<Sym64<Le>>(),
        symtab + 1,
        symbols.local_count,
    );
    plan.add(&[b".symtab"], header, Contents::Symbols);
    let strings = || Header { kind: elf::SHT_STRTAB, align: 1, ..Header::default() };
    plan.add(
        &[b".strtab"],
        Header { size: symbols.strings.len() as u64, ..strings() },
        Contents::Strings,
    );
    if symtab >= elf::SHN_LORESERVE.into() {
        let indices = symbols.entries.iter().map(|entry| match entry.home {
            Home::Section(index) if first + index >= elf::SHN_LORESERVE.into() => first + index,
            _ => 0,
        });
        plan.add(&[b".symtab_shndx"], word_table(elf::SHT_SYMTAB_SHNDX), words(indices));
    }
    let names = [&plan.names[..], b".shstrtab\0"].concat();
    plan.add(&[b".shstrtab"], strings(), Contents::Bytes(names));
    (plan, first)
}

/// A section number for a 16-bit field, which sends readers elsewhere for the large ones.
fn short_index(index: u32) -> u16 {
    u16::try_from(index).ok().filter(|&index| index < elf::SHN_LORESERVE).unwrap_or(elf::SHN_XINDEX)
}

/// Gathers small writes, and knows how much has been written.
struct Stream<'w> {
    out: io::BufWriter<&'w mut dyn Write>,
    position: u64,
}

impl Stream<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.position += bytes.len() as u64;
        self.out.write_all(bytes)
    }

    fn fill_to(&mut self, position: u64, fill: u8) -> io::Result<()> {
        while self.position < position {
            self.put(&[fill; 64][..(position - self.position).min(64) as usize])?;
        }
        Ok(())
    }
}

pub fn write(object: &Object, out: &mut dyn Write) -> io::Result<()> {
    let (mut plan, first) = plan(object);
    let mut stream = Stream { out: io::BufWriter::with_capacity(1 << 17, out), position: 0 };
    let (count, headers_at) = (plan.sections.len() as u32, plan.end.next_multiple_of(8));
    stream.put(bytes_of(&file_header(object, count, headers_at)))?;
    for (header, contents) in
        plan.sections.iter().filter(|(header, _)| header.kind != elf::SHT_NOBITS)
    {
        stream.fill_to(header.offset, 0)?;
        write_contents(&mut stream, object, contents, first)?;
    }
    stream.fill_to(headers_at, 0)?;
    let overflow = |index: u32| if short_index(index) == elf::SHN_XINDEX { index } else { 0 };
    plan.sections[0].0 =
        Header { size: overflow(count).into(), link: overflow(count - 1), ..Header::default() };
    let headers: Vec<_> = plan.sections.iter().map(|(header, _)| section_header(header)).collect();
    stream.put(bytes_of_slice(&headers))?;
    stream.out.flush()
}

fn write_contents(
    stream: &mut Stream,
    object: &Object,
    contents: &Contents,
    first: u32,
) -> io::Result<()> {
    match contents {
        Contents::Bytes(bytes) => stream.put(bytes),
        Contents::Strings => stream.put(&object.symbols.strings),
        Contents::Layout(section) => {
            let start = stream.position;
            for (offset, bytes) in &section.pieces {
                stream.fill_to(start + offset, section.fill)?;
                stream.put(bytes)?;
            }
            stream.fill_to(start + section.size, 0)
        }
        Contents::Relocations(section) => section.relocations.iter().try_for_each(|relocation| {
            let symbol = object.symbols.index_of(relocation.subject);
            stream.put(bytes_of(&Rela64 {
                r_offset: U64::new(Le, relocation.offset),
                r_info: Rela64::r_info(Le, false, symbol, relocation.kind),
                r_addend: I64::new(Le, relocation.addend),
            }))
        }),
        Contents::Symbols => object.symbols.entries.iter().try_for_each(|entry| {
            let section = match entry.home {
                Home::Section(index) => short_index(first + index),
                Home::Special(index) => index,
            };
            stream.put(bytes_of(&Sym64 {
                st_name: U32::new(Le, entry.name),
                st_info: entry.info,
                st_other: entry.other,
                st_shndx: U16::new(Le, section),
                st_value: U64::new(Le, entry.value),
                st_size: U64::new(Le, entry.size),
            }))
        }),
    }
}

fn file_header(object: &Object, sections: u32, headers_at: u64) -> FileHeader64<Le> {
    let is_ifunc = |entry: &super::symbols::Entry| entry.info & 0xf == elf::STT_GNU_IFUNC;
    let is_gnu = object.symbols.entries.iter().any(is_ifunc)
        || object
            .layout
            .sections
            .iter()
            .any(|section| section.spec.flags & elf::SHF_GNU_RETAIN != 0);
    let count = short_index(sections);
    FileHeader64 {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: U16::new(Le, elf::ET_REL),
        e_machine: U16::new(Le, object.platform.elf_machine),
        e_version: U32::new(Le, elf::EV_CURRENT.into()),
        e_entry: U64::new(Le, 0),
        e_phoff: U64::new(Le, 0),
        e_shoff: U64::new(Le, headers_at),
        e_flags: U32::new(Le, object.flags),
        e_ehsize: U16::new(Le, size::<FileHeader64<Le>>() as u16),
        e_phentsize: U16::new(Le, 0),
        e_phnum: U16::new(Le, 0),
        e_shentsize: U16::new(Le, size::<SectionHeader64<Le>>() as u16),
        e_shnum: U16::new(Le, if count == elf::SHN_XINDEX { 0 } else { count }),
        e_shstrndx: U16::new(Le, short_index(sections - 1)),
    }
}

fn section_header(header: &Header) -> SectionHeader64<Le> {
    SectionHeader64 {
        sh_name: U32::new(Le, header.name),
        sh_type: U32::new(Le, header.kind),
        sh_flags: U64::new(Le, header.flags.into()),
        sh_addr: U64::new(Le, 0),
        sh_offset: U64::new(Le, header.offset),
        sh_size: U64::new(Le, header.size),
        sh_link: U32::new(Le, header.link),
        sh_info: U32::new(Le, header.info),
        sh_addralign: U64::new(Le, header.align),
        sh_entsize: U64::new(Le, header.entry_size),
    }
}
