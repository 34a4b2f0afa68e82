//! Writes assembly in the syntax of LLVM's assembler, with each scope indented.
//!
//! A name that is not one plain word is quoted. That assembler takes no such name for a function.

use std::fmt::Write;

use bisel_emit::debug::{self, Meaning, Point};
use bisel_emit::{Base, Form, Line, Operand, OperandKind, Piece, Reloc};
use bisel_ir::{Data, Linkage, Symbol, SymbolKind, Visibility};

use super::data::Content;
use super::{Definition, Linked, kind};
use crate::description::FORMS;
use crate::description::names::GLOBAL;
use crate::forms::*;

/// Deeper scopes are indented no further.
const MAX_INDENT: usize = 16;

struct Printer<'a> {
    linked: &'a Linked,
    out: String,
}

macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.out.extend([&line, "\n"]);
    }};
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text + "\""
}

fn word(name: &[u8]) -> String {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
    if is_plain { String::from_utf8_lossy(name).into() } else { quoted(name) }
}

/// Exactly, given the number of bits in the fraction and in the exponent.
fn float(bits: u64, fraction_bits: u32, exponent_bits: u32) -> String {
    let (fraction, top) = (bits & ((1 << fraction_bits) - 1), (1 << exponent_bits) - 1);
    let (field, sign) = (
        bits >> fraction_bits & top,
        ["", "-"][(bits >> (fraction_bits + exponent_bits) & 1) as usize],
    );
    match (field == top, fraction) {
        (true, 0) => format!("{sign}infinity"),
        (true, _) if fraction == 1 << (fraction_bits - 1) => format!("{sign}nan"),
        (true, _) => format!("{sign}nan:{fraction:#x}"),
        _ => {
            let number = if exponent_bits == 8 {
                f32::from_bits(bits as u32).into()
            } else {
                f64::from_bits(bits)
            };
            format!("{number:?}")
        }
    }
}

impl Linked {
    pub fn text(&self, debug: &[debug::Section]) -> String {
        let mut printer = Printer { linked: self, out: String::new() };
        printer.declarations();
        self.functions.iter().for_each(|function| printer.function(function));
        self.variables().for_each(|(symbol, contents)| printer.variable(symbol, contents));
        printer.aliases_and_constructors();
        (0..debug.len()).for_each(|index| printer.debug_section(debug, index));
        let marks = self.feature_marks();
        put!(
            printer,
            "\n\t.section\t.custom_section.target_features,\"\",@\n\t.int8\t{}",
            marks.len()
        );
        for (mark, name) in marks {
            put!(printer, "\t.int8\t{mark}, {}\n\t.ascii\t\"{name}\"", name.len());
        }
        printer.out
    }
}

impl Printer<'_> {
    fn name(&self, symbol: Symbol) -> String {
        word(&self.linked.name_of(symbol))
    }

    fn address(&self, symbol: Symbol, addend: i64) -> String {
        match self.linked.labels.get(&symbol) {
            Some(&number) => (i64::from(number) + addend).to_string(),
            None if addend == 0 => self.name(symbol),
            None => format!("{}{addend:+}", self.name(symbol)),
        }
    }

    fn function_type(&mut self, symbol: Symbol) {
        let ty = &self.linked.types.all[self.linked.type_of[symbol.index()] as usize];
        put!(self, "\t.functype\t{} {ty}", self.name(symbol));
    }

    /// The assembler must know each function's type before its first use.
    fn declarations(&mut self) {
        let linked = self.linked;
        for (global, name) in (0..).zip(GLOBAL) {
            if linked.relocs.iter().any(|it| (it.elf, it.addend) == (kind::GLOBAL_INDEX, global)) {
                put!(self, "\t.globaltype\t{name}, i32");
            }
        }
        for (symbol, data) in linked.module.symbols().filter(|it| linked.is_listed(it.0)) {
            if linked.is_function(symbol) {
                self.function_type(symbol);
            }
            let own = linked.interfaces.get(&symbol).cloned().unwrap_or_default();
            let imports = [("import_module", own.import_module), ("import_name", own.import_name)];
            let names =
                if data.is_defined() { &[("export_name", own.export_name)][..] } else { &imports };
            for (directive, name) in names.iter().filter_map(|it| Some((it.0, it.1?))) {
                put!(
                    self,
                    "\t.{directive}\t{}, {}",
                    self.name(symbol),
                    word(linked.module.name(name))
                );
            }
            if !data.is_defined() || own.export_name.is_some() {
                self.attributes(symbol, own.export_name.is_some());
            }
        }
    }

    fn attributes(&mut self, symbol: Symbol, is_exported: bool) {
        let data = self.linked.module.symbol(symbol);
        let all = [
            ("globl", data.linkage == Linkage::External && data.is_defined()),
            ("weak", matches!(data.linkage, Linkage::Weak | Linkage::Common)),
            ("hidden", data.visibility == Visibility::Hidden),
            ("no_dead_strip", data.retain || is_exported),
        ];
        for (directive, _) in all.into_iter().filter(|it| it.1) {
            put!(self, "\t.{directive}\t{}", self.name(symbol));
        }
    }

    fn section(&mut self, symbol: Symbol, name: &[u8], flags: &str) {
        let module = &self.linked.module;
        match module
            .symbol(symbol)
            .comdat
            .map(|it| &module.comdats[it as usize])
            .filter(|it| it.deduplicate)
        {
            Some(comdat) => put!(
                self,
                "\n\t.section\t{},\"{flags}G\",@,{},comdat",
                word(name),
                word(module.name(comdat.name))
            ),
            None => put!(self, "\n\t.section\t{},\"{flags}\",@", word(name)),
        }
    }

    fn function(&mut self, function: &Definition) {
        let (linked, record) = (self.linked, self.linked.record(function));
        let (symbol, listing) =
            (record.symbol, record.listing.as_ref().expect("the code was listed"));
        self.section(symbol, &[b".text.", &*linked.name_of(symbol)].concat(), "");
        self.attributes(symbol, false);
        put!(self, "\t.type\t{0},@function\n{0}:", self.name(symbol));
        if linked.module.unit.is_some() {
            put!(self, ".L{}_start:", symbol.0);
        }
        self.function_type(symbol);
        if !listing.locals.is_empty() {
            put!(
                self,
                "\t.local\t{}",
                listing.locals.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ")
            );
        }
        let (mut relocs, mut depth) = (linked.relocs[function.relocs.range()].iter(), 0usize);
        for line in &listing.lines {
            match line {
                Line::Label(label) => put!(self, ".L{}_{}:", symbol.0, label.0),
                // The encoder lists a table again, with its depths.
                Line::Inst { form: BR_TABLE, operands } if operands.is_empty() => {}
                Line::Inst { form, operands } => {
                    let form = &FORMS[usize::from(*form)];
                    let text = self.instruction(form, operands, &mut relocs);
                    depth = depth.saturating_sub(form.name.starts_with("end_").into());
                    if !text.is_empty() {
                        put!(
                            self,
                            "\t{}{}",
                            "  ".repeat(depth.min(MAX_INDENT)),
                            text.replacen('\t', " ", 1)
                        );
                    }
                    depth += usize::from(matches!(form.name, "block" | "loop" | "begin_if"));
                }
                _ => unreachable!("the encoder lists nothing else"),
            }
        }
    }

    /// Each operand that names a symbol, a type or a global has the next relocation.
    fn instruction<'r>(
        &self,
        form: &Form,
        operands: &[Operand],
        relocs: &mut impl Iterator<Item = &'r Reloc>,
    ) -> String {
        let numbers = || {
            operands
                .iter()
                .filter_map(|it| if let Operand::Int(number) = *it { Some(number) } else { None })
        };
        let list = |all: &mut dyn Iterator<Item = i64>| {
            all.map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
        };
        let mut next = || *relocs.next().expect("the instruction has a relocation");
        let first = numbers().next().unwrap_or(0) as u64;
        match form.index {
            BR_TABLE => return format!("br_table\t{{{}}}", list(&mut numbers())),
            SHUFFLE => {
                return format!(
                    "i8x16.shuffle\t{}",
                    list(&mut numbers().flat_map(|it| (it as u32).to_le_bytes().map(i64::from)))
                );
            }
            F32_CONST => return format!("f32.const\t{}", float(first, 23, 8)),
            F64_CONST => return format!("f64.const\t{}", float(first, 52, 11)),
            CALL_INDIRECT | RETURN_CALL_INDIRECT => {
                return format!("{}\t{}", form.name, self.linked.types.all[next().addend as usize]);
            }
            GLOBAL_GET | GLOBAL_SET => _ = next(),
            _ => {}
        }
        let mut target = || {
            let Reloc { elf, symbol, addend, .. } = next();
            self.address(
                symbol.expect("it names a symbol"),
                if elf == kind::FUNCTION_INDEX { 0 } else { addend.into() },
            )
        };
        let piece = |piece: &Piece| match *piece {
            Piece::Text(text) => text.into(),
            Piece::Operand(index) => {
                match (operands[usize::from(index)], form.operands[usize::from(index)].kind) {
                    (Operand::Int(number), OperandKind::Named(names)) => {
                        names[number as usize].into()
                    }
                    (Operand::Int(number), _) => number.to_string(),
                    (Operand::Mem(mem), _) => {
                        let offset = if let Base::Reg(_) = mem.base {
                            mem.offset.to_string()
                        } else {
                            target()
                        };
                        if is_natural(form.name, mem.shift) {
                            offset
                        } else {
                            format!("{offset}:p2align={}", mem.shift)
                        }
                    }
                    _ => target(),
                }
            }
        };
        form.syntax.iter().map(piece).collect()
    }

    fn bytes(&mut self, bytes: &[u8]) {
        bytes.chunks(64).for_each(|chunk| put!(self, "\t.ascii\t{}", quoted(chunk)));
    }

    fn variable(&mut self, symbol: Symbol, contents: &Data) {
        let (linked, data) = (self.linked, self.linked.module.symbol(symbol));
        if linked.constructor_priority(symbol).is_some() {
            return;
        }
        let flags = [
            ("S", linked.is_string(symbol, contents)),
            ("T", linked.is_thread_local(data)),
            ("R", data.retain),
        ];
        let flags: String = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
        self.section(symbol, &linked.segment_name(symbol, contents), &flags);
        let is_listed = linked.is_listed(symbol);
        if is_listed {
            self.attributes(symbol, false);
            put!(
                self,
                "\t.type\t{0},@object\n\t.p2align\t{1}\n{0}:",
                self.name(symbol),
                data.align_log2
            );
        }
        let (bytes, mut written) = (&linked.module.data[contents.bytes.clone()], 0);
        for reloc in &linked.module.data_relocs[contents.relocs.clone()] {
            self.bytes(&bytes[written..reloc.offset as usize]);
            written = reloc.offset as usize + 4;
            match linked.content(symbol, reloc).expect("it has been checked") {
                Content::Number(number) => {
                    self.bytes(&number.to_le_bytes()[..reloc.size.into()]);
                    written = reloc.offset as usize + usize::from(reloc.size);
                }
                Content::Word { kind: kind::DISTANCE, symbol, addend } => {
                    put!(self, "\t.int32\t{}-.", self.address(symbol, addend))
                }
                Content::Word { symbol, addend, .. } => {
                    put!(self, "\t.int32\t{}", self.address(symbol, addend))
                }
            }
        }
        self.bytes(&bytes[written..]);
        if contents.size > bytes.len() as u64 {
            put!(self, "\t.skip\t{}", contents.size - bytes.len() as u64);
        }
        if is_listed {
            put!(self, "\t.size\t{}, {}", self.name(symbol), contents.size);
        }
    }

    fn aliases_and_constructors(&mut self) {
        let linked = self.linked;
        for (symbol, data) in linked.module.symbols().filter(|it| linked.is_listed(it.0)) {
            if let SymbolKind::Alias { target, offset, size } = data.kind {
                self.attributes(symbol, false);
                put!(self, "\t.set\t{}, {}", self.name(symbol), self.address(target, offset));
                if !linked.is_function(symbol) {
                    put!(self, "\t.size\t{}, {size}", self.name(symbol));
                }
            }
        }
        for entry in &linked.module.constructors {
            put!(
                self,
                "\n\t.section\t.init_array.{},\"\",@\n\t.p2align\t2\n\t.int32\t{}",
                entry.priority,
                self.name(entry.function)
            );
        }
    }

    fn debug_section(&mut self, all: &[debug::Section], index: usize) {
        let (section, mut written) = (&all[index], 0);
        if section.bytes.is_empty() {
            return;
        }
        put!(
            self,
            "\n\t.section\t{},\"{}\",@\n.L{index}_debug:",
            section.name,
            if section.is_strings { "S" } else { "" }
        );
        let point = |function: Symbol, point: Point| match point.label {
            Some(label) => format!(".L{}_{}", function.0, label.0),
            None => format!(".L{}_start", function.0),
        };
        for field in &section.fields {
            self.bytes(&section.bytes[written..field.at as usize]);
            written = field.at as usize + usize::from(field.size);
            let value = match field.meaning {
                Meaning::Offset { section, offset } => format!(".L{section}_debug+{offset}"),
                Meaning::Code { function, point: at } => point(function, at),
                Meaning::Distance { function, from, to } => {
                    format!("{}-{}", point(function, to), point(function, from))
                }
                Meaning::Address(symbol) if self.linked.is_in_memory(symbol) => self.name(symbol),
                _ => "0".into(),
            };
            put!(self, "\t.int{}\t{value}", 8 * field.size);
        }
        self.bytes(&section.bytes[written..]);
    }
}

/// Whether an access of this name is aligned to its size, which then goes without saying.
fn is_natural(name: &str, align_log2: u8) -> bool {
    let (ty, operation) = name.split_once('.').unwrap_or_default();
    let bits = |part: &str| part.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok();
    bits(operation).or_else(|| bits(ty)) == Some(8u32 << align_log2)
}
