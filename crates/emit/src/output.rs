//! Compiled functions, kept until the whole module can be written.
//!
//! Each worker appends to its own [`Batch`]. [`Output`] puts the functions back into source order,
//! and nothing else about a batch reaches the file, so the bytes do not depend on who compiled what.

use std::borrow::Cow;
use std::ops::Range;

use bisel_ir::{Function, Module, Symbol};

use crate::asm::Printer;
use crate::{Code, Features, Label, LinkedUnit, Platform, Reloc, Unit, unwind};

/// The ranges index the vectors of the function's batch.
#[derive(Clone, Debug)]
struct Record {
    order: usize,
    symbol: Symbol,
    code_size: u32,
    align_log2: u8,
    features: Features,
    bytes: Range<usize>,
    relocs: Range<usize>,
    cfi: Range<usize>,
    imports: Range<usize>,
    labels: Range<usize>,
    exception_table: Option<u32>,
    pointers: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Batch {
    records: Vec<Record>,
    bytes: Vec<u8>,
    relocs: Vec<Reloc>,
    cfi: Vec<u8>,
    imports: Vec<Cow<'static, str>>,
    labels: Vec<(Symbol, u32)>,
    pointers: Vec<(u32, Symbol)>,
    /// From inline assembly, with the number and the symbol of the function.
    units: Vec<(usize, Symbol, Unit)>,
}

#[derive(Clone, Copy, Debug)]
pub struct CompiledFunction<'a> {
    pub symbol: Symbol,
    /// The code and then its constants; or, from a listing, the assembly for both.
    pub bytes: &'a [u8],
    pub code_size: u32,
    pub align_log2: u8,
    pub features: Features,
    pub relocs: &'a [Reloc],
    /// The DWARF call frame program.
    pub cfi: &'a [u8],
    pub imports: &'a [Cow<'static, str>],
    /// The offsets of the module's label symbols.
    pub labels: &'a [(Symbol, u32)],
    /// Its offset, if there is one.
    pub exception_table: Option<u32>,
    /// The table's places for the distance to a word that holds the symbol's address.
    pub pointers: &'a [(u32, Symbol)],
}

impl CompiledFunction<'_> {
    /// The routine that reads the exception table, if there is a table.
    pub fn personality(&self, module: &Module) -> Option<Symbol> {
        self.exception_table.and_then(|_| module.function_info(self.symbol).personality)
    }
}

fn append<T: Clone>(to: &mut Vec<T>, items: &[T]) -> Range<usize> {
    to.extend_from_slice(items);
    to.len() - items.len()..to.len()
}

impl Batch {
    /// Has room for about this many IR instructions. Growing would touch every page twice, and
    /// room that stays unused is never touched.
    pub fn with_room_for(instructions: usize) -> Batch {
        let (bytes, relocs) =
            (Vec::with_capacity(instructions * 8), Vec::with_capacity(instructions / 4));
        Batch { bytes, relocs, ..Batch::default() }
    }

    /// What the code needs by name alone: runtime routines, and whatever inline assembly mentions.
    pub fn names_needed(&self) -> impl Iterator<Item = &[u8]> {
        let mentioned = self.units.iter().flat_map(|(.., unit)| unit.names_needed());
        self.imports.iter().map(|name| name.as_bytes()).chain(mentioned)
    }

    /// Keeps the finished `code` of the module's function number `order`.
    pub fn add(
        &mut self,
        order: usize,
        function: &Function,
        code: &Code,
        module: &Module,
        platform: &Platform,
    ) {
        let (bytes, cfi, labels) = (self.bytes.len(), self.cfi.len(), self.labels.len());
        if code.is_listing() {
            Printer::new(&mut self.bytes, module).listing(function, code, platform);
        } else {
            self.bytes.extend_from_slice(&code.bytes);
            unwind::encode(&code.cfi, platform, &mut self.cfi);
        }
        let places = function.labels.iter();
        self.labels
            .extend(places.map(|&(symbol, block)| (symbol, code.label_offset(Label(block.0)))));
        self.units.extend(code.placed_units().map(|unit| (order, function.symbol, unit)));
        let asked = module.symbol(function.symbol).align_log2;
        self.records.push(Record {
            order,
            symbol: function.symbol,
            code_size: code.code_size,
            align_log2: asked.max(code.align_log2).max(platform.function_align_log2),
            features: code.features,
            bytes: bytes..self.bytes.len(),
            relocs: append(&mut self.relocs, &code.relocs),
            cfi: cfi..self.cfi.len(),
            imports: append(&mut self.imports, &code.imports),
            labels: labels..self.labels.len(),
            exception_table: code.exceptions.table.map(|table| code.label_offset(table)),
            pointers: append(&mut self.pointers, &code.exceptions.pointers),
        });
    }
}

/// All of a module's functions, in source order.
#[derive(Debug)]
pub struct Output<'a> {
    pub functions: Vec<CompiledFunction<'a>>,
    pub debug: Vec<crate::debug::Section>,
    /// The features of a module without functions.
    pub features: Features,
    /// The module's assembly and that of its functions, from [`link`](crate::link).
    pub units: Vec<LinkedUnit<'a>>,
    /// For a listing: the text of the module's assembly.
    pub module_listing: Vec<u8>,
}

impl<'a> Output<'a> {
    /// The units of inline assembly in source order, each with its function.
    pub fn inline_units(batches: &'a [Batch]) -> impl Iterator<Item = (Option<Symbol>, &'a Unit)> {
        let mut all: Vec<_> = batches.iter().flat_map(|batch| &batch.units).collect();
        all.sort_by_key(|(order, ..)| order);
        all.into_iter().map(|(_, function, unit)| (Some(*function), unit))
    }

    pub fn merge(batches: &'a [Batch], features: Features) -> Output<'a> {
        let records = |batch: &'a Batch| batch.records.iter().map(move |record| (batch, record));
        let mut all: Vec<_> = batches.iter().flat_map(records).collect();
        all.sort_by_key(|(_, record)| record.order);
        let view = |(batch, record): (&'a Batch, &Record)| CompiledFunction {
            symbol: record.symbol,
            bytes: &batch.bytes[record.bytes.clone()],
            code_size: record.code_size,
            align_log2: record.align_log2,
            features: record.features,
            relocs: &batch.relocs[record.relocs.clone()],
            cfi: &batch.cfi[record.cfi.clone()],
            imports: &batch.imports[record.imports.clone()],
            labels: &batch.labels[record.labels.clone()],
            exception_table: record.exception_table,
            pointers: &batch.pointers[record.pointers.clone()],
        };
        let functions = all.into_iter().map(view).collect();
        Output {
            functions,
            debug: Vec::new(),
            features,
            units: Vec::new(),
            module_listing: Vec::new(),
        }
    }
}
