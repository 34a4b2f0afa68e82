//! Writes the whole assembly file: sections, symbols and data around the functions' listings.

use bisel_ir::{Data, Linkage, Module, Symbol, SymbolKind, Visibility};
use object::elf;
use rustc_hash::FxHashMap;

use super::printer::{Printer, check_name};
use crate::section::{self, SectionSpec};
use crate::{Error, Output, Platform, SectionOptions};

type TypeAndFlags = (u32, u32);

struct Writer<'a> {
    out: Printer<'a>,
    current: Option<SectionSpec<'a>>,
    /// The different sections that share a name and a group, which assemblers must be told apart.
    namesakes: FxHashMap<(Vec<u8>, Option<u32>), Vec<TypeAndFlags>>,
}

/// The functions in `output` must come from listings.
pub fn write(
    module: &Module,
    output: &Output,
    platform: &Platform,
    options: SectionOptions,
) -> Result<Vec<u8>, Error> {
    crate::check_module(module)?;
    for (_, data) in module.symbols() {
        let own = (data.linkage != Linkage::Private).then_some(data.name);
        let comdat = data.comdat.map(|index| module.comdats[index as usize].name);
        [own, data.section, comdat]
            .into_iter()
            .flatten()
            .try_for_each(|name| check_name(module.name(name)))?;
    }
    let mut text = Vec::new();
    let mut writer = Writer {
        out: Printer::new(&mut text, module),
        current: None,
        namesakes: FxHashMap::default(),
    };
    if let Some(name) = module.source_name {
        writer.out.raw("\t.file\t");
        writer.out.string(module.name(name));
        writer.out.raw("\n");
    }
    let mut features = None;
    let mut used = vec![false; module.symbols.len()];
    let assembled = output.units.iter().flat_map(|unit| unit.symbols.iter().flatten());
    for symbol in assembled.filter(|symbol| symbol.index() < module.symbols.len()) {
        used[symbol.index()] = true;
    }
    writer.out.raw(&output.module_listing);
    for function in &output.functions {
        if features.replace(function.features) != Some(function.features) {
            writer.out.raw((platform.feature_directives)(function.features));
        }
        writer.begin(function.symbol, function.align_log2, true, options)?;
        writer.out.raw(function.bytes);
        let symbols = function.relocs.iter().filter_map(|reloc| reloc.symbol);
        symbols
            .filter(|symbol| symbol.as_import().is_none())
            .for_each(|symbol| used[symbol.index()] = true);
    }
    for (symbol, info, data) in section::variables(module) {
        writer.begin(symbol, info.align_log2, !data.bytes.is_empty(), options)?;
        writer.data(symbol, data)?;
        module.data_relocs[data.relocs.clone()]
            .iter()
            .for_each(|reloc| used[reloc.symbol.index()] = true);
    }
    for (spec, function) in SectionSpec::constructors(module) {
        writer.switch_to(spec)?;
        writer.out.raw("\t.p2align\t3\n");
        writer.about(".8byte", function, format_args!(""));
        used[function.index()] = true;
    }
    let mut has_pointer = vec![false; module.symbols.len()];
    for function in &output.functions {
        let types = function.pointers.iter().map(|pointer| pointer.1);
        for symbol in types.chain(function.personality(module)) {
            if !std::mem::replace(&mut has_pointer[symbol.index()], true) {
                writer.switch_to(SectionSpec::pointers())?;
                writer.out.raw("\t.p2align\t3\n");
                writer.out.pointer_to(symbol);
                writer.out.raw(":\n");
                writer.about(".8byte", symbol, format_args!(""));
                used[symbol.index()] = true;
            }
        }
    }
    for (index, section) in output.debug.iter().enumerate().filter(|(_, it)| !it.bytes.is_empty()) {
        writer.switch_to(SectionSpec::debug(section))?;
        writer.out.debug_section(&output.debug, index, platform);
    }
    for (symbol, _) in module.symbols() {
        writer.without_contents(symbol, used[symbol.index()]);
    }
    writer.switch_to(SectionSpec::new(".note.GNU-stack", elf::SHT_PROGBITS, 0))?;
    Ok(text)
}

impl<'a> Writer<'a> {
    /// A directive whose first argument is a symbol.
    fn about(&mut self, directive: &str, symbol: Symbol, rest: std::fmt::Arguments) {
        write!(self.out, "\t{directive}\t");
        self.out.symbol(symbol);
        writeln!(self.out, "{rest}");
    }

    fn begin(
        &mut self,
        symbol: Symbol,
        align_log2: u8,
        has_bytes: bool,
        options: SectionOptions,
    ) -> Result<(), Error> {
        let spec = SectionSpec::of(self.out.module, symbol, options);
        spec.check_fits(self.out.module, symbol, has_bytes)?;
        self.out.raw("\n");
        self.switch_to(spec)?;
        self.declare(symbol);
        if align_log2 > 0 {
            writeln!(self.out, "\t.p2align\t{align_log2}");
        }
        self.out.symbol(symbol);
        self.out.raw(":\n");
        Ok(())
    }

    fn declare(&mut self, symbol: Symbol) {
        let data = self.out.module.symbol(symbol);
        let binding = match data.linkage {
            Linkage::External if data.is_defined() => Some(".globl"),
            Linkage::Common if section::is_common(data) => None,
            Linkage::Weak | Linkage::Common => Some(".weak"),
            _ => None,
        };
        let visibility = match data.visibility {
            Visibility::Default => None,
            Visibility::Hidden => Some(".hidden"),
            Visibility::Protected => Some(".protected"),
        };
        for directive in [binding, visibility].into_iter().flatten() {
            self.about(directive, symbol, format_args!(""));
        }
        let kind = match crate::elf::symbol_type(self.out.module, data) {
            elf::STT_FUNC => "function",
            elf::STT_OBJECT => "object",
            elf::STT_TLS => "tls_object",
            elf::STT_GNU_IFUNC => "gnu_indirect_function",
            _ => return,
        };
        self.about(".type", symbol, format_args!(", @{kind}"));
    }

    fn without_contents(&mut self, symbol: Symbol, is_used: bool) {
        let info = self.out.module.symbol(symbol);
        let (target, offset) = match &info.kind {
            SymbolKind::Declared { .. } if is_used => return self.declare(symbol),
            SymbolKind::Data(data) if section::is_common(info) => {
                self.declare(symbol);
                let (size, align) = (data.size.max(1), 1u64 << info.align_log2);
                return self.about(".comm", symbol, format_args!(", {size}, {align}"));
            }
            SymbolKind::Alias { target, offset, .. } => (*target, *offset),
            SymbolKind::Ifunc { resolver } => (*resolver, 0),
            _ => return,
        };
        self.declare(symbol);
        self.out.raw("\t.set\t");
        self.out.symbol(symbol);
        self.out.raw(", ");
        self.out.symbol_plus(target, offset);
        self.out.raw("\n");
    }

    fn data(&mut self, symbol: Symbol, data: &Data) -> Result<(), Error> {
        let module = self.out.module;
        let bytes = &module.data[data.bytes.clone()];
        let mut written = 0;
        for reloc in &module.data_relocs[data.relocs.clone()] {
            self.out.bytes(&bytes[written..reloc.offset as usize]);
            match reloc.size {
                1 => self.out.raw("\t.byte\t"),
                size @ (2 | 4 | 8) => write!(self.out, "\t.{size}byte\t"),
                size => {
                    let name = module.display_name(symbol);
                    return Err(Error(format!(
                        "`{name}` holds an address of {size} bytes, which has no relocation"
                    )));
                }
            }
            self.out.symbol_plus(reloc.symbol, reloc.addend);
            if let Some(minus) = reloc.minus {
                self.out.raw("-");
                self.out.symbol(minus);
            }
            self.out.raw("\n");
            written = reloc.offset as usize + usize::from(reloc.size);
        }
        self.out.bytes(&bytes[written..]);
        let zeros = data.size.max(1) - bytes.len() as u64;
        if zeros > 0 {
            writeln!(self.out, "\t.zero\t{zeros}");
        }
        self.about(".size", symbol, format_args!(", {}", data.size));
        Ok(())
    }

    fn switch_to(&mut self, spec: SectionSpec<'a>) -> Result<(), Error> {
        if self.current.as_ref() == Some(&spec) {
            return Ok(());
        }
        check_name(&spec.name)?;
        self.out.raw("\t.section\t");
        self.out.name(&spec.name);
        let letters = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_MERGE, 'M'),
            (elf::SHF_STRINGS, 'S'),
            (elf::SHF_TLS, 'T'),
            (elf::SHF_GNU_RETAIN, 'R'),
        ];
        let set =
            letters.iter().filter(|(flag, _)| spec.flags & flag != 0).map(|&(_, letter)| letter);
        let flags: String = set.chain(spec.comdat.map(|_| 'G')).collect();
        let kind = match spec.kind {
            elf::SHT_NOBITS => "nobits",
            elf::SHT_NOTE => "note",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            _ => "progbits",
        };
        write!(self.out, ", \"{flags}\", @{kind}");
        if spec.entry_size != 0 {
            write!(self.out, ", {}", spec.entry_size);
        }
        if let Some(comdat) = spec.comdat.map(|index| &self.out.module.comdats[index as usize]) {
            self.out.raw(", ");
            self.out.name(self.out.module.name(comdat.name));
            self.out.raw(if comdat.deduplicate { ", comdat" } else { "" });
        }
        let known = self.namesakes.entry((spec.name.to_vec(), spec.comdat)).or_default();
        if !known.contains(&(spec.kind, spec.flags)) {
            known.push((spec.kind, spec.flags));
        }
        if let Some(number @ 1..) = known.iter().position(|&each| each == (spec.kind, spec.flags)) {
            write!(self.out, ", unique, {number}");
        }
        self.out.raw("\n");
        self.current = Some(spec);
        Ok(())
    }
}
