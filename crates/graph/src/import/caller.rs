//! A function through which a host calls an entry whose signature it learns only when it runs.

use bisel_ir::{FunctionInfo, MemFlags, SymbolData, SymbolKind, Value};
use bisel_mlir::Span;

use super::Callee;
use super::interface::{Convention, build, call, outer_types, store_fields};
use crate::lower::{self, POINTER, as_results};
use crate::{Kind, Program};

/// Where each result's first field is, among those that a wrapper stores; and then their end.
pub fn result_offsets(results: &[Kind]) -> Vec<usize> {
    let (fields, mut first) = (as_results(results.iter().flat_map(outer_types)), 0);
    let start = |kind: &Kind| {
        let offset = fields[first].size_or_offset;
        first += outer_types(kind).len();
        offset
    };
    let end = fields.last().map_or(0, |last| last.size_or_offset + last.ty.bytes());
    results.iter().map(start).chain([end]).map(|it| it as usize).collect()
}

/// Adds a function that takes an array of pointers, to descriptors and scalars, and room for the results.
/// The entry has a wrapper, and no vectors.
pub fn add_caller(program: &mut Program, entry: usize, name: &str) {
    let (entry, module) = (&program.entries[entry], &mut program.module);
    let (params, results) = (entry.params.clone(), entry.results.clone());
    let callee = Callee { symbol: entry.wrapper.expect("it has one"), params, results };
    let data = SymbolData::new(
        module.add_name(name.as_bytes()),
        SymbolKind::Function(FunctionInfo::default()),
    );
    let own = Convention { params: lower::plain([POINTER; 2]), results: Vec::new(), stored: None };
    let function = build(module.add_symbol(data), &own, |out| {
        let (theirs, [pointers, results]) = (Convention::of(&callee, true), [0, 1].map(Value));
        let mut args = Vec::from_iter(theirs.stored.as_ref().map(|_| results));
        for (index, kind) in (0..).zip(&callee.params) {
            let slot = out.offset(pointers, 8 * index);
            let pointer = out.load(POINTER, slot, lower::flags_for(POINTER));
            args.push(if kind.is_buffer() {
                pointer
            } else {
                out.load(kind.element, pointer, MemFlags::aligned(0))
            });
        }
        let values: Vec<Value> = call(out, callee.symbol, &args, theirs.signature()).collect();
        store_fields(out, results, &theirs.results, &values);
        Vec::new()
    });
    program.functions.push((function, Span::default()));
}
