//! LLVM's debug metadata as nodes of the IR.
//!
//! One table of kinds serves both formats: text names a node's fields, and bitcode lists them in the
//! table's order. A kind that is not in the table, like any field that is not, is left out.

pub mod kinds;

use bisel_ir::Symbol;
use bisel_ir::debug::{Global, Id, Nodes, Unit};
use gimli::constants::DW_TAG_compile_unit;

/// What the top level has, if anything needs it.
#[derive(Debug, Default)]
pub struct Metadata {
    pub nodes: Nodes,
    pub units: Vec<Id>,
    /// Variables by their index, each with a node that pairs a description and an expression.
    pub attachments: Vec<(u32, Id)>,
}

/// Whether the intrinsic of this name means something by its `metadata` arguments.
pub fn is_needed_by(name: &[u8]) -> bool {
    name.starts_with(b"llvm.experimental.constrained.fcmp") || name.starts_with(b"llvm.read_")
}

impl Metadata {
    /// All compile units as one, which has the first one's name and language.
    pub fn unit(
        &self,
        dwarf_version: u16,
        symbol_of: impl Fn(u32) -> Option<Symbol>,
    ) -> Option<Unit> {
        let nodes = &self.nodes;
        let entries = self.units.iter().filter_map(|&id| nodes.entry(id));
        let units: Vec<_> =
            entries.filter(|it| it.tag == DW_TAG_compile_unit.0 && it.line != 0).collect();
        let first = units.first()?;
        let kept = units.iter().flat_map(|unit| [unit.templates, unit.value, unit.link]);
        let attached = self.attachments.iter().map(|&(index, pair)| (pair, symbol_of(index)));
        let listed =
            units.iter().flat_map(|unit| nodes.list(unit.children)).map(|&pair| (pair, None));
        let global = |(pair, symbol)| {
            nodes.entry(pair).map(|pair| Global {
                variable: pair.link,
                expression: pair.value,
                symbol,
            })
        };
        Some(Unit {
            dwarf_version,
            language: first.code as u16,
            file: first.file,
            producer: first.name,
            kept: kept.flat_map(|list| nodes.list(list)).copied().collect(),
            globals: listed.chain(attached).filter_map(global).collect(),
        })
    }
}
