//! Types, with their members, enumerators, subranges and template arguments.
//!
//! Several types may share one node for such a part, so each use gets a new entry. Only a part with
//! no parts of its own is described on the spot, which is why nothing here recurses.

use bisel_ir::debug::{Entry, Flags, Id};
use gimli::constants::*;

use super::{Describer, MAX_NESTING};
use crate::tree::Die;
use crate::writer::Writer;

impl Describer<'_> {
    pub(super) fn any_type(&mut self, entry: &Entry, die: Die) {
        let (tag, flags) = (DwTag(entry.tag), entry.flags);
        if tag == DW_TAG_subroutine_type {
            self.signature(Some(entry));
            self.tree.flag(DW_AT_prototyped, flags.has(Flags::PROTOTYPED));
            self.tree.close(die, tag);
            return self.parameter_types(entry, die);
        }
        self.name_and_type(entry);
        let discriminant = self.nodes.entry(entry.value).filter(|_| tag == DW_TAG_variant_part);
        let discriminant = discriminant.map(|member| (member, self.tree.create(die)));
        match tag {
            DW_TAG_base_type => {
                self.tree.number(DW_AT_encoding, entry.code);
                self.tree.number(DW_AT_byte_size, entry.size.div_ceil(8));
            }
            DW_TAG_structure_type
            | DW_TAG_class_type
            | DW_TAG_union_type
            | DW_TAG_enumeration_type => self.composite(entry),
            DW_TAG_array_type if flags.has(Flags::VECTOR) => {
                self.tree.flag(DW_AT_GNU_vector, true);
                self.tree.number(DW_AT_byte_size, entry.size / 8);
            }
            DW_TAG_ptr_to_member_type => self.refer(DW_AT_containing_type, entry.value),
            _ => self.tree.reference(DW_AT_discr, discriminant.map(|it| it.1)),
        }
        self.tree.close(die, tag);
        if let Some((member, own)) = discriminant {
            self.member(member, own);
        }
        for (node, part) in self.entries(entry.children) {
            let mut parent = die;
            if tag == DW_TAG_variant_part {
                self.typed_constant(
                    DW_AT_discr_value,
                    part.value,
                    discriminant.map_or(Id::NONE, |it| it.0.ty),
                );
                parent = self.tree.close_in(die, DW_TAG_variant);
            }
            self.part(node, part, parent);
        }
        self.templates(entry, die);
    }

    fn composite(&mut self, entry: &Entry) {
        let flags = entry.flags;
        self.tree.flag(DW_AT_declaration, flags.has(Flags::DECLARATION));
        if !flags.has(Flags::DECLARATION) {
            self.tree.number(DW_AT_byte_size, entry.size / 8);
        }
        if entry.align != 0 {
            self.tree.number(DW_AT_alignment, entry.align / 8);
        }
        for (flag, convention) in [
            (Flags::PASS_BY_VALUE, DW_CC_pass_by_value),
            (Flags::PASS_BY_REFERENCE, DW_CC_pass_by_reference),
        ] {
            if flags.has(flag) {
                self.tree.number(DW_AT_calling_convention, convention.0);
                break;
            }
        }
        self.tree.flag(DW_AT_enum_class, flags.has(Flags::ENUM_CLASS));
        self.tree.flag(DW_AT_export_symbols, flags.has(Flags::EXPORT_SYMBOLS));
        self.refer(DW_AT_containing_type, entry.link);
    }

    fn part(&mut self, node: Id, entry: &Entry, parent: Die) {
        let tag = DwTag(entry.tag);
        match tag {
            DW_TAG_enumerator => {
                let value = i128::from(entry.offset) << 64 | i128::from(entry.size);
                self.tree.text(DW_AT_name, entry.name);
                self.tree.constant(DW_AT_const_value, value, entry.flags.has(Flags::UNSIGNED));
            }
            DW_TAG_subrange_type => {
                for (name, bound) in [
                    (DW_AT_lower_bound, entry.link),
                    (DW_AT_upper_bound, entry.children),
                    (DW_AT_count, entry.value),
                ] {
                    match self.nodes.number(bound) {
                        Some((-1, _)) if name == DW_AT_count => {}
                        Some((number, _)) => self.tree.constant(name, number, number >= 0),
                        // A variable that holds the bound has an entry by now, if it has code.
                        None => self.tree.reference(name, self.known(bound)),
                    }
                }
            }
            DW_TAG_member | DW_TAG_inheritance if !entry.flags.has(Flags::STATIC_MEMBER) => {
                let die = self.tree.create(parent);
                return self.member(entry, die);
            }
            DW_TAG_null | DW_TAG_friend => return,
            _ => {
                let placed = (tag == DW_TAG_variant_part).then(|| self.place_in(node, parent));
                placed.or_else(|| self.die_for(node));
                return;
            }
        }
        self.tree.close_in(parent, tag);
    }

    pub(super) fn member(&mut self, entry: &Entry, die: Die) {
        let flags = entry.flags;
        self.name_and_type(entry);
        if flags.has(Flags::STATIC_MEMBER) {
            self.tree.flag(DW_AT_external, true);
            self.tree.flag(DW_AT_declaration, true);
            self.typed_constant(DW_AT_const_value, entry.value, entry.ty);
        } else if flags.has(Flags::BIT_FIELD) {
            self.tree.number(DW_AT_bit_size, entry.size);
            self.tree.number(DW_AT_data_bit_offset, entry.offset);
        } else if flags.has(Flags::VIRTUAL_BASE) {
            // The base's distance is that many bytes before where the virtual table starts.
            let mut path = Writer::default();
            path.put([DW_OP_dup.0, DW_OP_deref.0, DW_OP_constu.0]);
            path.unsigned(entry.offset);
            path.put([DW_OP_minus.0, DW_OP_deref.0, DW_OP_plus.0]);
            self.tree.expression(DW_AT_data_member_location, &path);
            self.tree.number(DW_AT_virtuality, DW_VIRTUALITY_virtual.0);
        } else {
            self.tree.number(DW_AT_data_member_location, entry.offset / 8);
        }
        self.tree.close(die, DwTag(entry.tag.max(1)));
    }

    /// The IR's integers have no sign, so the type decides.
    fn typed_constant(&mut self, name: DwAt, constant: Id, ty: Id) {
        let Some((number, bits)) = self.nodes.number(constant) else { return };
        let chain = std::iter::successors(self.nodes.entry(ty), |ty| self.nodes.entry(ty.ty));
        let base = chain.take(MAX_NESTING as usize).find(|ty| ty.tag == DW_TAG_base_type.0);
        let is_signed = base.is_some_and(|base| {
            matches!(DwAte(base.code as u8), DW_ATE_signed | DW_ATE_signed_char)
        });
        let mask = if is_signed { -1 } else { (u128::MAX >> (128 - bits.clamp(1, 128))) as i128 };
        self.tree.constant(name, number & mask, !is_signed);
    }

    pub(super) fn templates(&mut self, owner: &Entry, die: Die) {
        for (_, entry) in self.entries(owner.templates) {
            let own = self.template_argument(entry, die);
            for (_, packed) in self.entries(entry.value) {
                self.template_argument(packed, own);
            }
        }
    }

    fn template_argument(&mut self, entry: &Entry, parent: Die) -> Die {
        self.name_and_type(entry);
        self.typed_constant(DW_AT_const_value, entry.value, entry.ty);
        self.tree.text(DW_AT_GNU_template_name, entry.value);
        self.tree.close_in(parent, DwTag(entry.tag.max(1)))
    }

    /// The attributes that a subroutine type gives to whatever has it.
    pub(super) fn signature(&mut self, ty: Option<&Entry>) {
        let Some(ty) = ty else { return };
        self.refer(DW_AT_type, self.nodes.list(ty.children).first().copied().unwrap_or_default());
        self.tree.flag(DW_AT_reference, ty.flags.has(Flags::LVALUE_REFERENCE));
        self.tree.flag(DW_AT_rvalue_reference, ty.flags.has(Flags::RVALUE_REFERENCE));
    }

    pub(super) fn parameter_types(&mut self, ty: &Entry, die: Die) {
        for &parameter in self.nodes.list(ty.children).iter().skip(1) {
            let entry = self.nodes.entry(parameter);
            self.refer(DW_AT_type, parameter);
            self.tree
                .flag(DW_AT_artificial, entry.is_some_and(|it| it.flags.has(Flags::ARTIFICIAL)));
            self.tree.close_in(
                die,
                entry.map_or(DW_TAG_unspecified_parameters, |_| DW_TAG_formal_parameter),
            );
        }
    }
}
