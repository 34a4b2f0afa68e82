//! Globals, parameters and locals, with their locations.

use bisel_emit::debug::{Point, Stay, Storage};
use bisel_ir::debug::{self, Entry, Flags, Global, Id, Relation};
use gimli::constants::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Describer;
use crate::Function;
use crate::expression::Piece;
use crate::function::scopes::Scopes;
use crate::tree::Die;
use crate::writer::Part;

/// A variable in one copy of its scope.
pub struct Local<'a> {
    pub scope: usize,
    node: Id,
    entry: &'a Entry,
    stays: SmallVec<[Stay; 1]>,
}

impl<'a> Describer<'a> {
    pub(super) fn global(&mut self, node: Id, entry: &Entry, die: Die) {
        if entry.link == Id::NONE {
            self.name_and_type(entry);
            self.tree.flag(DW_AT_external, !entry.flags.has(Flags::LOCAL));
        } else {
            self.refer(DW_AT_specification, entry.link);
            self.refer(DW_AT_type, entry.ty);
        }
        self.tree.text(DW_AT_linkage_name, entry.linkage_name);
        self.tree.flag(DW_AT_declaration, !entry.flags.has(Flags::DEFINITION));
        let piece = |global: &Global| {
            let operations = self.nodes.expression(global.expression);
            let symbol =
                global.symbol.filter(|&symbol| self.encoder.module.symbol(symbol).is_defined());
            let storage = symbol.map(|symbol| Storage::SymbolAddress(symbol, 0));
            let is_constant = matches!(debug::operations(operations).nth(1), Some(&[op]) if op == DW_OP_stack_value.0.into());
            let (bits, relation) = (debug::fragment(operations), Relation::Address);
            (storage.is_some() || is_constant).then_some(Piece {
                bits,
                storage,
                relation,
                width: 64,
                operations,
            })
        };
        let mut pieces: SmallVec<[_; 2]> =
            self.globals.get(&node).into_iter().flatten().filter_map(piece).collect();
        if self.encoder.encode(&mut pieces) {
            self.tree.expression(DW_AT_location, &self.encoder.out);
        }
        self.tree.close(die, DW_TAG_variable);
        self.templates(entry, die);
    }

    /// The variables whose scopes have code, by scope, with each one's parameters first and in order.
    pub(super) fn locals(&self, function: &Function, scopes: &Scopes) -> Vec<Local<'a>> {
        let (nodes, mut locals) = (self.nodes, Vec::new());
        let mut known =
            FxHashMap::with_capacity_and_hasher(function.bindings.len(), Default::default());
        let mut add = |node: Id, inlined_at: Id| {
            *known.entry((node, inlined_at)).or_insert_with(|| {
                let entry = nodes.entry(node).filter(|entry| entry.tag == DW_TAG_variable.0)?;
                let outwards = std::iter::successors(Some(entry.scope), |&scope| {
                    nodes
                        .entry(scope)
                        .filter(|it| it.flags.has(Flags::TRANSPARENT))
                        .map(|it| it.scope)
                });
                let scope = outwards
                    .take(super::MAX_NESTING as usize)
                    .find_map(|it| scopes.find(it, inlined_at))?;
                locals.push(Local { scope, node, entry, stays: SmallVec::new() });
                Some(locals.len() - 1)
            })
        };
        // Those that were optimised away are still listed, and a debugger says so.
        for scope in &scopes.all {
            let kept =
                self.entries(nodes.entry(scope.node).map_or(Id::NONE, |entry| entry.children));
            kept.for_each(|(node, _)| _ = add(node, scope.inlined_at));
        }
        let bound: Vec<_> =
            function.bindings.iter().map(|it| add(it.variable, it.inlined_at)).collect();
        for stay in &function.stays {
            if let Some(index) = bound[stay.binding as usize] {
                locals[index].stays.push(*stay);
            }
        }
        locals.sort_by_key(|local| (local.scope, local.entry.code.wrapping_sub(1)));
        locals
    }

    /// With `is_unique`, the variable has no other copy, so a type may refer to it.
    pub(super) fn local(
        &mut self,
        function: &Function,
        local: &Local,
        parent: Die,
        is_unique: bool,
    ) {
        self.name_and_type(local.entry);
        if local.stays.iter().any(|stay| stay.during.is_some()) {
            self.location_list(function, &local.stays);
        } else if self.encode(function, local.stays.iter()) {
            self.tree.expression(DW_AT_location, &self.encoder.out);
        }
        let tag = if local.entry.code == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter };
        let die = self.tree.close_in(parent, tag);
        if is_unique {
            self.dies[local.node.0 as usize] = die;
        }
    }

    fn encode<'s>(&mut self, function: &Function, stays: impl Iterator<Item = &'s Stay>) -> bool {
        let piece = |stay: &Stay| {
            let binding = &function.bindings[stay.binding as usize];
            Piece {
                bits: binding.bits.clone(),
                storage: Some(stay.storage),
                relation: binding.relation,
                width: binding.width,
                operations: self.nodes.expression(binding.expression),
            }
        };
        self.encoder.encode(&mut stays.map(piece).collect::<SmallVec<[_; 2]>>())
    }

    /// One entry for each stretch of code in which no piece moves.
    fn location_list(&mut self, function: &Function, stays: &[Stay]) {
        let during = |stay: &Stay| stay.during.unwrap_or([Point::START, function.end]);
        let mut points: SmallVec<[Point; 8]> = stays.iter().flat_map(during).collect();
        points.sort_by_key(|point| point.offset);
        points.dedup_by_key(|point| point.offset);
        let mut waiting: SmallVec<[&Stay; 4]> = stays.iter().collect();
        waiting.sort_by_key(|stay| std::cmp::Reverse(during(stay)[0].offset));
        let (mut current, mut list) = (SmallVec::<[&Stay; 4]>::new(), None);
        for (&start, &end) in points.iter().zip(&points[1..]) {
            current.retain(|stay| during(stay)[1].offset > start.offset);
            while waiting.last().is_some_and(|stay| during(stay)[0].offset == start.offset) {
                current.extend(waiting.pop());
            }
            // Of pieces that overlap the first counts, which is the latest.
            if self.encode(function, current.iter().rev().copied()) {
                list.get_or_insert_with(|| self.locations.begin());
                self.locations.add(function.symbol, [start, end], Some(&self.encoder.out));
            }
        }
        if let Some(offset) = list {
            self.locations.end();
            self.tree.offset(DW_AT_location, Part::Locations, offset);
        }
    }
}
