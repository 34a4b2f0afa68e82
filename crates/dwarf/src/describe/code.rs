//! Subprograms, and the blocks and inlined calls within their bodies.

use bisel_emit::debug::Point;
use bisel_ir::Symbol;
use bisel_ir::debug::{Entry, Flags, Id};
use gimli::constants::*;

use super::Describer;
use super::variables::Local;
use crate::Function;
use crate::function::scopes::{Scope, Scopes};
use crate::tree::Die;
use crate::writer::{Part, Writer};

impl Describer<'_> {
    /// A declaration, or what the copies of a definition have in common.
    pub(super) fn subprogram_without_code(&mut self, entry: &Entry, die: Die) {
        let is_definition = entry.flags.has(Flags::DEFINITION);
        self.subprogram(entry);
        self.tree.flag(DW_AT_declaration, !is_definition);
        if is_definition {
            self.tree.number(DW_AT_inline, DW_INL_inlined.0);
        }
        self.tree.close(die, DW_TAG_subprogram);
        self.templates(entry, die);
        if let Some(ty) = self.nodes.entry(entry.ty).filter(|_| !is_definition) {
            self.parameter_types(ty, die);
        }
    }

    fn subprogram(&mut self, entry: &Entry) {
        let (flags, declaration) = (entry.flags, self.nodes.entry(entry.link));
        if declaration.is_none_or(|declaration| declaration.linkage_name != entry.linkage_name) {
            self.tree.text(DW_AT_linkage_name, entry.linkage_name);
        }
        self.source(entry);
        if declaration.is_none_or(|declaration| declaration.ty != entry.ty) {
            self.signature(self.nodes.entry(entry.ty));
        }
        if declaration.is_some() {
            return self.refer(DW_AT_specification, entry.link);
        }
        self.tree.text(DW_AT_name, entry.name);
        self.common_flags(flags);
        self.tree.flag(DW_AT_external, !flags.has(Flags::LOCAL));
        for (name, flag) in [
            (DW_AT_prototyped, Flags::PROTOTYPED),
            (DW_AT_explicit, Flags::EXPLICIT),
            (DW_AT_noreturn, Flags::NO_RETURN),
            (DW_AT_main_subprogram, Flags::MAIN),
            (DW_AT_deleted, Flags::DELETED),
        ] {
            self.tree.flag(name, flags.has(flag));
        }
        if flags.has(Flags::VIRTUAL) || flags.has(Flags::PURE_VIRTUAL) {
            let kind = if flags.has(Flags::VIRTUAL) {
                DW_VIRTUALITY_virtual
            } else {
                DW_VIRTUALITY_pure_virtual
            };
            let mut index = Writer::default();
            index.put([DW_OP_constu.0]);
            index.unsigned(entry.offset);
            self.tree.number(DW_AT_virtuality, kind.0);
            self.tree.expression(DW_AT_vtable_elem_location, &index);
        }
    }

    pub(super) fn function(&mut self, function: &Function, scopes: &Scopes) {
        let node = function.subprogram;
        let (Some(entry), Some(common)) = (self.nodes.entry(node), self.die_for(node)) else {
            return;
        };
        let is_concrete = self.concrete.contains(&node);
        let own = if is_concrete { common } else { self.tree.create(Die::UNIT) };
        self.extent(function.symbol, &scopes.all[0].ranges);
        self.encoder.frame_base(function.frame_base);
        self.tree.expression(DW_AT_frame_base, &self.encoder.out);
        if is_concrete {
            self.subprogram(entry);
        } else {
            self.tree.reference(DW_AT_abstract_origin, Some(common));
        }
        self.tree.close(own, DW_TAG_subprogram);
        if is_concrete {
            self.templates(entry, own);
        }

        let locals = self.locals(function, scopes);
        let (mut rest, mut dies) = (&locals[..], Vec::with_capacity(scopes.all.len()));
        for (index, scope) in scopes.all.iter().enumerate() {
            let within: &[Local];
            (within, rest) =
                rest.split_at(rest.iter().take_while(|local| local.scope == index).count());
            let die = match dies.get(scope.parent) {
                Some(&parent) => self.scope(function.symbol, scope, parent, !within.is_empty()),
                None => own,
            };
            dies.push(die);
            let is_unique = is_concrete && scope.inlined_at == Id::NONE;
            if is_unique {
                self.dies[scope.node.0 as usize] = die;
            }
            within.iter().for_each(|local| self.local(function, local, die, is_unique));
        }
        if let Some([_, .., Id::NONE]) =
            self.nodes.entry(entry.ty).map(|ty| self.nodes.list(ty.children))
        {
            self.tree.close_in(own, DW_TAG_unspecified_parameters);
        }
        for (kept, _) in self.entries(entry.children).filter(|(_, it)| it.tag != DW_TAG_variable.0)
        {
            self.die_for(kept);
        }
    }

    /// Gives the entry that the scope's contents go in: a block without variables needs none.
    fn scope(&mut self, function: Symbol, scope: &Scope, parent: Die, has_variables: bool) -> Die {
        let is_block =
            self.nodes.entry(scope.node).is_some_and(|it| it.tag == DW_TAG_lexical_block.0);
        if is_block && !has_variables {
            return parent;
        }
        self.extent(function, &scope.ranges);
        let Some(call) = self.nodes.location(scope.inlined_at).filter(|_| !is_block) else {
            return self.tree.close_in(parent, DW_TAG_lexical_block);
        };
        self.refer(DW_AT_abstract_origin, scope.node);
        self.tree.number(DW_AT_call_file, self.lines.file_of(call.scope));
        self.tree.number(DW_AT_call_line, call.line);
        self.tree.number(DW_AT_call_column, call.column);
        self.tree.close_in(parent, DW_TAG_inlined_subroutine)
    }

    fn extent(&mut self, function: Symbol, ranges: &[[Point; 2]]) {
        if let &[ends] = ranges {
            self.tree.attribute(DW_AT_low_pc, DW_FORM_addr).address(function, ends[0], self.format);
            self.tree.attribute(DW_AT_high_pc, DW_FORM_data4).distance(
                4,
                function,
                ends,
                self.format,
            );
        } else {
            self.tree.offset(DW_AT_ranges, Part::Ranges, self.ranges.begin());
            ranges.iter().for_each(|&ends| self.ranges.add(function, ends, None));
            self.ranges.end();
        }
    }
}
