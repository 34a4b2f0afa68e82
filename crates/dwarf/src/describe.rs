//! Decides which nodes get an entry, and where in the tree.
//!
//! Referring to a node creates its entry within that of its scope, and queues it to be described. So
//! only what the module's code and variables reach is written, and no chain of types recurses.

#![allow(non_upper_case_globals, reason = "DWARF's names are used as patterns")]

mod code;
mod types;
mod variables;

use std::collections::VecDeque;

use bisel_emit::Platform;
use bisel_emit::debug::{Point, Section};
use bisel_ir::Module;
use bisel_ir::debug::{Entry, Flags, Global, Id, Nodes, Unit};
use gimli::constants::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Function;
use crate::expression::Encoder;
use crate::function::scopes::Scopes;
use crate::lines::Lines;
use crate::lists::Lists;
use crate::tree::{Die, Tree};
use crate::writer::{Format, Part, Writer};

/// Scopes that nest deeper, as a cycle would, count as the unit.
const MAX_NESTING: u32 = 256;

pub struct Describer<'a> {
    unit: &'a Unit,
    nodes: &'a Nodes,
    format: Format,
    tree: Tree<'a>,
    lines: Lines<'a>,
    ranges: Lists,
    locations: Lists,
    encoder: Encoder<'a>,
    /// By node; the unit if it has no entry yet.
    dies: Vec<Die>,
    queue: VecDeque<(Id, Die)>,
    /// The subprograms with just one body and no inlined copy, whose entry is that of the body.
    concrete: FxHashSet<Id>,
    globals: FxHashMap<Id, SmallVec<[Global; 2]>>,
}

impl<'a> Describer<'a> {
    pub fn new(
        module: &'a Module,
        unit: &'a Unit,
        nodes: &'a Nodes,
        platform: Option<&'a Platform>,
        format: Format,
    ) -> Self {
        let mut globals = FxHashMap::<_, SmallVec<_>>::default();
        unit.globals
            .iter()
            .for_each(|global| globals.entry(global.variable).or_default().push(*global));
        Describer {
            unit,
            nodes,
            format,
            tree: Tree::new(nodes),
            lines: Lines::new(nodes, unit.file, format),
            ranges: Lists::new(Part::Ranges, format),
            locations: Lists::new(Part::Locations, format),
            encoder: Encoder { module, platform, out: Writer::default() },
            dies: vec![Die::UNIT; nodes.end().0 as usize],
            queue: VecDeque::new(),
            concrete: FxHashSet::default(),
            globals,
        }
    }

    pub fn run(mut self, functions: &[Function]) -> Vec<Section> {
        self.unit(functions);
        let scopes: Vec<_> = functions.iter().map(|it| Scopes::new(it, self.nodes)).collect();
        let repeated: Vec<_> =
            functions.iter().filter(|it| !self.concrete.insert(it.subprogram)).collect();
        let inlined = scopes.iter().flat_map(|scopes| &scopes.all[1..]).map(|scope| scope.node);
        for node in inlined.chain(repeated.iter().map(|function| function.subprogram)) {
            self.concrete.remove(&node);
        }
        for (function, scopes) in functions.iter().zip(scopes) {
            self.lines.add(function);
            self.function(function, &scopes);
        }
        let unit = self.unit;
        for node in
            unit.globals.iter().map(|global| global.variable).chain(unit.kept.iter().copied())
        {
            self.die_for(node);
        }
        while let Some((node, die)) = self.queue.pop_front() {
            self.describe(node, die);
        }
        let rest = [self.lines.finish(), self.ranges.finish(), self.locations.finish()];
        self.tree.finish(self.format).into_iter().chain(rest).collect()
    }

    fn unit(&mut self, functions: &[Function]) {
        let file = self.nodes.entry(self.unit.file).copied().unwrap_or_default();
        self.tree.text(DW_AT_producer, self.unit.producer);
        self.tree.attribute(DW_AT_language, DW_FORM_data2).put(self.unit.language.to_le_bytes());
        self.tree.text(DW_AT_name, file.name);
        self.tree.text(DW_AT_comp_dir, file.scope);
        self.tree.offset(DW_AT_stmt_list, Part::Lines, 0);
        if !functions.is_empty() {
            self.tree
                .attribute(DW_AT_low_pc, DW_FORM_addr)
                .put(&[0; 8][..self.format.address_size.into()]);
            self.tree.offset(DW_AT_ranges, Part::Ranges, self.ranges.begin());
            functions
                .iter()
                .for_each(|it| self.ranges.add(it.symbol, [Point::START, it.end], None));
            self.ranges.end();
        }
        self.tree.close(Die::UNIT, DW_TAG_compile_unit);
    }

    #[inline]
    fn known(&self, node: Id) -> Option<Die> {
        self.dies.get(node.0 as usize).copied().filter(|&die| die != Die::UNIT)
    }

    /// May be called while another entry is open, since it describes nothing yet.
    #[inline]
    fn die_for(&mut self, node: Id) -> Option<Die> {
        self.known(node).or_else(|| self.place(node, 0))
    }

    fn place(&mut self, node: Id, depth: u32) -> Option<Die> {
        let entry = self.nodes.entry(node).filter(|_| depth < MAX_NESTING)?;
        let scope = match DwTag(entry.tag) {
            DW_TAG_null | DW_TAG_compile_unit | DW_TAG_file_type => return None,
            // A block that has no entry of its own leaves its declarations to the scope around it.
            DW_TAG_lexical_block => {
                return self.known(entry.scope).or_else(|| self.place(entry.scope, depth + 1));
            }
            DW_TAG_subprogram if entry.link != Id::NONE => Id::NONE,
            _ => entry.scope,
        };
        let parent = self.known(scope).or_else(|| self.place(scope, depth + 1));
        Some(self.place_in(node, parent.unwrap_or(Die::UNIT)))
    }

    /// The node must be an entry.
    fn place_in(&mut self, node: Id, parent: Die) -> Die {
        self.known(node).unwrap_or_else(|| {
            let die = self.tree.create(parent);
            self.dies[node.0 as usize] = die;
            if !self.concrete.contains(&node) {
                self.queue.push_back((node, die));
            }
            die
        })
    }

    fn describe(&mut self, node: Id, die: Die) {
        let entry = self.nodes.entry(node).expect("only entries are queued");
        match DwTag(entry.tag) {
            DW_TAG_subprogram => self.subprogram_without_code(entry, die),
            DW_TAG_member | DW_TAG_variable if entry.flags.has(Flags::STATIC_MEMBER) => {
                self.member(entry, die)
            }
            DW_TAG_variable => self.global(node, entry, die),
            tag @ (DW_TAG_namespace | DW_TAG_imported_module | DW_TAG_imported_declaration) => {
                self.tree.text(DW_AT_name, entry.name);
                self.tree.flag(DW_AT_export_symbols, entry.flags.has(Flags::EXPORT_SYMBOLS));
                self.source(entry);
                self.refer(DW_AT_import, entry.link);
                self.tree.close(die, tag);
            }
            _ => self.any_type(entry, die),
        }
    }

    #[inline]
    fn refer(&mut self, name: DwAt, node: Id) {
        let die = self.die_for(node);
        self.tree.reference(name, die);
    }

    #[inline]
    fn source(&mut self, entry: &Entry) {
        if entry.line != 0 && entry.file != Id::NONE {
            self.tree.number(DW_AT_decl_file, self.lines.file(entry.file));
            self.tree.number(DW_AT_decl_line, entry.line);
        }
    }

    /// What nearly every declaration has.
    #[inline]
    fn name_and_type(&mut self, entry: &Entry) {
        self.tree.text(DW_AT_name, entry.name);
        self.source(entry);
        self.refer(DW_AT_type, entry.ty);
        self.common_flags(entry.flags);
    }

    #[inline]
    fn common_flags(&mut self, flags: Flags) {
        self.tree.flag(DW_AT_artificial, flags.has(Flags::ARTIFICIAL));
        let access = match (flags.has(Flags::PRIVATE), flags.has(Flags::PROTECTED)) {
            (false, false) => return,
            (true, false) => DW_ACCESS_private,
            (false, true) => DW_ACCESS_protected,
            (true, true) => DW_ACCESS_public,
        };
        self.tree.number(DW_AT_accessibility, access.0);
    }

    /// The entries in a list, with their ids.
    fn entries(&self, list: Id) -> impl Iterator<Item = (Id, &'a Entry)> + use<'a> {
        let nodes = self.nodes;
        nodes.list(list).iter().filter_map(|&id| Some((id, nodes.entry(id)?)))
    }
}
