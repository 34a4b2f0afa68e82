//! Writes operations, one to a line, and offers the pieces that custom forms share.

use std::fmt::{self, Write};

use crate::attribute::{Arrow, Commas, Entry, Name, Quoted};
use crate::{
    Attribute, Block, Dialects, Dictionary, Location, Operation, Region, Successor, Text, Value,
};

/// A table of attributes that is longer than this gets several lines.
const WIDTH: usize = 100;

pub struct Printer<'o> {
    out: &'o mut String,
    dialects: &'o dyn Dialects,
    depth: usize,
}

impl<'o> Printer<'o> {
    /// Appends to `out`, as if within `depth` regions.
    pub fn new(out: &'o mut String, dialects: &'o dyn Dialects, depth: usize) -> Printer<'o> {
        Printer { out, dialects, depth }
    }

    /// Makes `write!` work, without a result to check.
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        self.out.write_fmt(text).expect("writing to memory does not fail");
    }

    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn indent(&mut self, depth: usize) {
        self.out.extend(std::iter::repeat_n("  ", depth));
    }

    /// Writes the items with commas between them.
    pub fn commas<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.text(if index == 0 { "" } else { ", " });
            write(self, item);
        }
    }

    /// With its indentation and the end of its line.
    pub fn operation(&mut self, operation: &Operation) {
        self.indent(self.depth);
        self.results(&operation.results);
        let dialects = self.dialects;
        if dialects.has_form(operation) {
            self.text(&operation.name);
            dialects.print(self, operation);
        } else {
            self.generic(operation);
        }
        self.location(operation.location.as_deref());
        self.text("\n");
    }

    /// A module around what `body` writes, so that its operations need not all exist at once.
    pub fn module(
        &mut self,
        attributes: &Dictionary,
        is_generic: bool,
        body: impl FnOnce(&mut Self),
    ) {
        self.indent(self.depth);
        if is_generic {
            writeln!(self, "\"{}\"() ({{", Operation::MODULE);
        } else {
            self.text(if attributes.is_empty() { "module" } else { "module attributes" });
            self.attributes(&attributes.0);
            self.text(" {\n");
        }
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.indent(self.depth);
        self.text("}");
        if is_generic {
            self.text(")");
            self.attributes(&attributes.0);
            self.text(" : () -> ()");
        }
        self.text("\n");
    }

    fn results(&mut self, results: &[Value]) {
        let groups = results.chunk_by(|_, next| next.name.contains('#'));
        self.commas(groups, |printer, group| match group {
            [only] => printer.operand(only),
            _ => write!(printer, "%{}:{}", group[0].name, group.len()),
        });
        self.text(if results.is_empty() { "" } else { " = " });
    }

    fn generic(&mut self, operation: &Operation) {
        let passed = operation.successors.iter().flat_map(|successor| &successor.arguments);
        let operands = operation.operands.iter().chain(passed);
        write!(self, "{}(", Quoted(operation.name.as_bytes()));
        self.commas(operands.clone(), Printer::operand);
        self.text(")");
        if !operation.successors.is_empty() {
            self.text("[");
            self.commas(&operation.successors, |printer, it| write!(printer, "^{}", it.label));
            self.text("]");
        }
        if !operation.regions.is_empty() {
            self.text(" (");
            self.commas(&operation.regions, |printer, region| printer.region(region, true));
            self.text(")");
        }
        self.attributes(&operation.attributes.0);
        let results = operation.results.iter().map(|value| &value.ty);
        write!(self, " : {}", Arrow(operands.map(|value| &value.ty), results));
    }

    /// `(operands) -> results`
    pub fn operation_type(&mut self, operation: &Operation) {
        let [operands, results] =
            [&operation.operands, &operation.results].map(|it| it.iter().map(|value| &value.ty));
        write!(self, "{}", Arrow(operands, results));
    }

    pub fn types_of(&mut self, values: &[Value]) {
        write!(self, "{}", Commas(values.iter().map(|value| &value.ty)));
    }

    pub fn operand(&mut self, value: &Value) {
        self.text("%");
        self.text(&value.name);
    }

    pub fn argument(&mut self, value: &Value) {
        write!(self, "%{}: {}", value.name, value.ty);
        self.location(value.location.as_deref());
    }

    pub fn symbol(&mut self, name: &[u8]) {
        write!(self, "@{}", Name(name));
    }

    fn location(&mut self, location: Option<&Location>) {
        location.into_iter().for_each(|location| write!(self, " loc({location})"));
    }

    pub fn successor(&mut self, successor: &Successor) {
        write!(self, "^{}", successor.label);
        if !successor.arguments.is_empty() {
            self.text("(");
            self.commas(&successor.arguments, Printer::operand);
            self.text(" : ");
            self.types_of(&successor.arguments);
            self.text(")");
        }
    }

    /// A space and the entries in braces, if there are any.
    pub fn attributes<'t, 'a: 't>(
        &mut self,
        entries: impl IntoIterator<Item = &'t (Text<'a>, Attribute<'a>), IntoIter: Clone>,
    ) {
        let (entries, start) = (entries.into_iter(), self.out.len());
        if entries.clone().next().is_none() {
            return;
        }
        write!(self, " {{{}}}", Commas(entries.clone().map(Entry)));
        let is_table = |attribute: &Attribute| match attribute {
            Attribute::Array(rows) => rows.iter().any(|it| matches!(it, Attribute::Dictionary(_))),
            _ => matches!(attribute, Attribute::Dictionary(_)),
        };
        if self.out.len() - start <= WIDTH || !entries.clone().any(|entry| is_table(&entry.1)) {
            return;
        }
        self.out.truncate(start);
        self.text(" {");
        self.lines(entries, |printer, entry| {
            let start = printer.out.len();
            write!(printer, "{}", Entry(entry));
            let is_long = printer.out.len() - start > WIDTH && is_table(&entry.1);
            if let Some(rows) = entry.1.as_array().filter(|_| is_long) {
                printer.out.truncate(start);
                write!(printer, "{} = [", Name(entry.0.as_bytes()));
                printer.lines(rows.iter(), |printer, row| write!(printer, "{row}"));
                printer.text("]");
            }
        });
        self.text("}");
    }

    /// Gives each item a line, further in.
    fn lines<T>(&mut self, items: impl Iterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.depth += 1;
        for (index, item) in items.enumerate() {
            self.text(if index == 0 { "\n" } else { ",\n" });
            self.indent(self.depth);
            write(self, item);
        }
        self.depth -= 1;
        self.text("\n");
        self.indent(self.depth);
    }

    /// Without `with_arguments`, a custom form has named those of the first block.
    pub fn region(&mut self, region: &Region, with_arguments: bool) {
        self.text("{\n");
        for (index, block) in region.blocks.iter().enumerate() {
            let needs_header = !block.arguments.is_empty() || block.operations.is_empty();
            if index > 0 || (with_arguments && needs_header) {
                self.block_header(block);
            }
            self.depth += 1;
            block.operations.iter().for_each(|operation| self.operation(operation));
            self.depth -= 1;
        }
        self.indent(self.depth);
        self.text("}");
    }

    fn block_header(&mut self, block: &Block) {
        self.indent(self.depth);
        write!(self, "^{}", if block.label.is_empty() { "entry" } else { &block.label });
        if !block.arguments.is_empty() {
            self.text("(");
            self.commas(&block.arguments, Printer::argument);
            self.text(")");
        }
        self.text(":\n");
    }
}
