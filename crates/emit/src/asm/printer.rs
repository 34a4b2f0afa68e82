//! Prints names, operands and the listing of one function.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use bisel_ir::{Function, Linkage, Module, Symbol};

use crate::unwind::dwarf;
use crate::{
    Cfi, Code, Error, Form, Label, Line, Mention, Operand, OperandKind, Piece, Platform, SymbolRef,
    to_bytes,
};

pub struct Printer<'a> {
    out: &'a mut Vec<u8>,
    pub(super) module: &'a Module,
    function: Symbol,
    imports: &'a [Cow<'static, str>],
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut Vec<u8>, module: &'a Module) -> Printer<'a> {
        Printer { out, module, function: Symbol(0), imports: &[] }
    }

    /// Makes `write!` work, without a result to check.
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        self.out.write_fmt(text).expect("writing to memory does not fail");
    }

    pub fn raw(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    pub fn label(&mut self, label: Label) {
        let function = self.function.0;
        write!(self, ".L{function}_{}", label.0);
    }

    pub fn label_plus(&mut self, label: Label, offset: i32) {
        self.label(label);
        if offset != 0 {
            write!(self, "{offset:+}");
        }
    }

    pub fn symbol(&mut self, symbol: Symbol) {
        if let Some(index) = symbol.as_import() {
            return self.name(self.imports[index].as_bytes());
        }
        let data = self.module.symbol(symbol);
        match self.module.name(data.name) {
            name if name.is_empty() || data.linkage == Linkage::Private => {
                write!(self, ".L{}", symbol.0)
            }
            name => self.name(name),
        }
    }

    /// The label of the word that holds the symbol's address for exception tables.
    pub(super) fn pointer_to(&mut self, symbol: Symbol) {
        write!(self, ".L{}_pointer", symbol.0);
    }

    pub fn symbol_plus(&mut self, symbol: Symbol, offset: i64) {
        self.symbol(symbol);
        if offset != 0 {
            write!(self, "{offset:+}");
        }
    }

    /// A symbol, section or group name that [`check_name`] has passed.
    pub(super) fn name(&mut self, name: &[u8]) {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        if name.iter().all(is_plain) && !matches!(name, [] | [b'.'] | [b'0'..=b'9', ..]) {
            return self.raw(name);
        }
        self.raw("\"");
        self.raw(name);
        self.raw("\"");
    }

    pub(super) fn string(&mut self, bytes: &[u8]) {
        self.raw("\"");
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.out.push(byte),
                _ => write!(self, "\\{byte:03o}"),
            }
        }
        self.raw("\"");
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        for line in bytes.chunks(64) {
            self.raw("\t.ascii\t");
            self.string(line);
            self.raw("\n");
        }
    }

    pub(crate) fn listing(mut self, function: &Function, code: &'a Code, platform: &Platform) {
        (self.function, self.imports) = (function.symbol, &code.imports);
        self.raw("\t.cfi_startproc\n");
        if code.exceptions.table.is_some() || code.trace.frame.is_some() {
            // The function's own symbol may be overridden, so distances count from a label.
            writeln!(self, ".L{}_start:", function.symbol.0);
        }
        let personality = self.module.function_info(function.symbol).personality;
        if let Some((table, personality)) = code.exceptions.table.zip(personality) {
            write!(self, "\t.cfi_personality {:#x}, ", dwarf::INDIRECT_PCREL_SDATA4);
            self.pointer_to(personality);
            write!(self, "\n\t.cfi_lsda {:#x}, ", dwarf::PCREL_SDATA4);
            self.label(table);
            self.raw("\n");
        }
        for line in &code.lines {
            match line {
                Line::Inst { form, operands } => {
                    self.inst(&platform.forms[usize::from(*form)], operands, platform)
                }
                Line::Label(label) => {
                    self.label(*label);
                    self.raw(":\n");
                }
                Line::Alias { label, target } => {
                    self.raw("\t.set\t");
                    self.label(*label);
                    self.raw(", ");
                    self.label(*target);
                    self.raw("\n");
                }
                Line::Cfi(change) => self.cfi(*change, platform),
                Line::EndOfCode => {
                    self.raw("\t.cfi_endproc\n\t.size\t");
                    self.symbol(function.symbol);
                    self.raw(", .-");
                    self.symbol(function.symbol);
                    self.raw("\n");
                }
                Line::Align { log2 } => writeln!(self, "\t.p2align\t{log2}, 0"),
                Line::AlignCode { log2 } => writeln!(self, "\t.p2align\t{log2}"),
                Line::Bytes(bytes) => self.bytes(bytes),
                Line::Distance { from, to } => {
                    self.raw("\t.4byte\t");
                    self.label(*to);
                    self.raw("-");
                    match from {
                        Some(from) => self.label(*from),
                        None => write!(self, ".L{}_start", function.symbol.0),
                    }
                    self.raw("\n");
                }
                Line::Assembly(text) => self.assembly(text),
                Line::Pointer(symbol) => {
                    self.raw("\t.4byte\t");
                    self.pointer_to(*symbol);
                    self.raw("-.\n");
                }
            }
        }
        for &(symbol, block) in &function.labels {
            self.raw("\t.set\t");
            self.symbol(symbol);
            self.raw(", ");
            self.label(Label(block.0));
            self.raw("\n");
        }
    }

    fn assembly(&mut self, mut text: &str) {
        while let Some((plain, marked)) = text.find(Mention::MARK).map(|at| text.split_at(at)) {
            let (mention, rest) = Mention::parse(marked).expect("only mentions hold the mark");
            self.raw(to_bytes(plain));
            match mention {
                Mention::Symbol(number) => self.symbol(Symbol(number)),
                Mention::Label(number) => self.label(Label(number)),
            }
            text = rest;
        }
        self.raw(to_bytes(text));
    }

    fn inst(&mut self, form: &Form, operands: &[Operand], platform: &Platform) {
        self.raw("\t");
        for piece in form.syntax {
            let index = match *piece {
                Piece::Text(text) => {
                    self.raw(text);
                    continue;
                }
                Piece::Operand(index) => usize::from(index),
            };
            match (operands[index], form.explicit_operands().nth(index).map(|spec| spec.kind)) {
                (Operand::Reg(reg), Some(OperandKind::Reg(_, names))) => {
                    self.raw(names[usize::from(reg.number())])
                }
                (Operand::Reg(_), _) => {
                    unreachable!("generated code lists operands of the form's kinds")
                }
                (Operand::Int(value), Some(OperandKind::Named(names))) => {
                    self.raw(names[value as usize])
                }
                (Operand::Int(value), _) => write!(self, "{value}"),
                (Operand::Mem(mem), _) => (platform.print_mem)(self, mem),
                (Operand::Label(label), _) => self.label(label),
                (Operand::Symbol(SymbolRef { symbol, offset }), _) => {
                    self.symbol_plus(symbol, offset.into())
                }
            }
        }
        self.raw("\n");
    }

    fn cfi(&mut self, change: Cfi, platform: &Platform) {
        let number = platform.dwarf_number;
        match change {
            Cfi::Frame(reg, offset) => writeln!(self, "\t.cfi_def_cfa {}, {offset}", number(reg)),
            Cfi::Saved(reg, below) => writeln!(self, "\t.cfi_offset {}, -{below}", number(reg)),
            Cfi::Restored(reg) => writeln!(self, "\t.cfi_restore {}", number(reg)),
            Cfi::Byte(byte) => writeln!(self, "\t.cfi_escape {byte}"),
            Cfi::Remember => self.raw("\t.cfi_remember_state\n"),
            Cfi::Recall => self.raw("\t.cfi_restore_state\n"),
        }
    }
}

/// Refuses a name that assemblers would misread even in quotes; they differ over escapes.
pub(super) fn check_name(name: &[u8]) -> Result<(), Error> {
    let is_reserved = matches!(name, [b'.'] | [b'.', b'L', b'0'..=b'9', ..]);
    if is_reserved || name.iter().any(|byte| byte.is_ascii_control() || b"\"\\@,;".contains(byte)) {
        let name = name.escape_ascii();
        return Err(Error(format!(
            "the name `{name}` cannot be written in assembly; write an object instead"
        )));
    }
    Ok(())
}
