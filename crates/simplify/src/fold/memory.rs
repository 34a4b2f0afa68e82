//! Rules for loads and stores.
//!
//! The plain accesses of a stretch are linked backwards. A load looks along that list for its value,
//! until it meets a store that may overlap. Any other effect cuts the list.

use bisel_ir::{Inst, Linkage, Op, SymbolKind, Type, Value};

use super::Folder;
use super::convert::is_plain;
use crate::graph::NOWHERE;
use crate::numbers::is_word;
use crate::place::Place;

/// How many accesses a load looks back over.
const MAX_LOOK_BACK: usize = 12;

impl Folder<'_> {
    pub(super) fn record(&mut self, access: Value) {
        let earlier = std::mem::replace(&mut self.latest_access, access);
        self.facts(access).earlier = earlier;
    }

    /// The latest first. Those that have been removed are among them.
    pub(super) fn earlier_accesses(&self) -> impl Iterator<Item = Value> + use<'_> {
        let some = |value: Value| (value != Value::NONE).then_some(value);
        let next = move |access: &Value| some(self.buffers.facts[access.index()].earlier);
        std::iter::successors(some(self.latest_access), next).take(MAX_LOOK_BACK)
    }

    pub(super) fn effect(&mut self, value: Value, inst: Inst) {
        let is_expanded = match inst.op {
            _ if !self.lowers || self.env.is_legalized => false,
            Op::MemCopy | Op::MemMove | Op::MemSet => self.expand_bulk(value, inst),
            Op::Call => self.expand_comparison(value, inst),
            _ => false,
        };
        if !is_expanded && inst.op != Op::Prefetch {
            self.start_stretch();
        }
    }

    pub(super) fn load(&mut self, load: Value, inst: Inst) {
        let (ty, place) = (inst.ty(), Place::of(self.graph, load));
        let known =
            self.read_only(ty, place).or_else(|| self.attempt(|it| it.forwarded(ty, place)));
        match known {
            Some(value) => self.graph.replace(load, value),
            None => self.record(load),
        }
    }

    fn forwarded(&mut self, ty: Type, place: Place) -> Option<Value> {
        let is_relevant = |&access: &Value| {
            let other = Place::of(self.graph, access);
            match self.graph.op(access) {
                Op::Store => other.may_overlap(&place),
                _ => other == place && self.graph.block_of(access) != NOWHERE,
            }
        };
        let access = self.earlier_accesses().find(is_relevant)?;
        let is_store = self.graph.op(access) == Op::Store;
        let value = if is_store { self.graph.arg(access, 0) } else { access };
        let (from, skipped) =
            (self.graph.ty(value), Place::of(self.graph, access).contains(&place)?);
        if from == ty {
            Some(value)
        } else if is_plain(from) && is_plain(ty) && from.bits() == ty.bits() && is_store {
            Some(self.cast(Op::Bitcast, ty, value))
        } else if is_word(from) && is_word(ty) && from.bits() % 8 == 0 && ty.bits() < from.bits() {
            let shifted = self.with(Op::LShr, value, 8 * skipped);
            ty.bits().is_multiple_of(8).then(|| self.cast(Op::Trunc, ty, shifted))
        } else {
            None
        }
    }

    /// The contents of constant data that no other definition can replace.
    fn read_only(&mut self, ty: Type, place: Place) -> Option<Value> {
        let (module, symbol) = (self.env.module, place.symbol()?);
        let symbol = symbol.as_import().is_none().then(|| module.symbol(symbol))?;
        let SymbolKind::Data(data) = &symbol.kind else { return None };
        let start = u64::try_from(place.offset).ok()?;
        let end = start + u64::from(ty.bytes());
        let relocs = module.data_relocs.get(data.relocs.clone())?;
        let next = relocs.get(relocs.partition_point(|it| it.offset + u64::from(it.size) <= start));
        let is_fixed = data.read_only
            && !matches!(symbol.linkage, Linkage::Weak | Linkage::Common)
            && symbol.section.is_none()
            && end <= data.size
            && next.is_none_or(|reloc| reloc.offset >= end);
        // A float is loaded from somewhere in any case.
        let bytes = module.data.get(data.bytes.clone()).filter(|_| is_fixed && is_word(ty))?;
        Some(self.graph.bytes(ty, bytes.get(start as usize..).unwrap_or_default()))
    }

    pub(super) fn store(&mut self, store: Value, mut inst: Inst) {
        let (ty, value) = (inst.ty(), inst.arg(0));
        let def = self.graph.inst(value);
        let simpler = match def.op {
            Op::Undef => return self.graph.remove(store),
            Op::Bitcast if is_plain(ty) && is_plain(def.source_type()) => Some(def.arg(0)),
            // An integer can be an immediate.
            Op::Const if self.lowers && is_plain(ty) && ty.is_float() => {
                Some(self.graph.int(Type::int(ty.bits()), def.bits()))
            }
            _ => None,
        };
        if let Some(simpler) = simpler {
            inst = Inst::new(
                Op::Store,
                self.graph.ty(simpler),
                [simpler.0, inst.words[1], inst.words[2]],
            );
            if self.allows(&inst) {
                self.graph.rewrite(store, inst);
            }
        }
        self.record(store);
    }

    /// Loads just the low bits of `load` or `load >> k`, if nothing else needs the rest.
    pub(super) fn narrow_load(&mut self, value: Value, ty: Type) -> Option<Value> {
        let (load, shift) = self.graph.with_number(value, Op::LShr).unwrap_or((value, 0));
        let whole = self.graph.matching(load, Op::Load).filter(|it| !it.has_effect())?.ty();
        let fits = self.lowers
            && matches!(ty, Type::I8 | Type::I16 | Type::I32)
            && matches!(whole, Type::I16 | Type::I32 | Type::I64)
            && (0..=i64::from(whole.bits() - ty.bits())).contains(&shift)
            && shift % i64::from(ty.bits()) == 0;
        let is_alone = self.graph.uses(load) == 1 && self.is_single(value);
        (fits && is_alone).then(|| self.load_part(load, ty, shift / 8))?
    }

    /// Another load in the place of this one, of what is `offset` bytes into it.
    pub(super) fn load_part(&mut self, load: Value, ty: Type, offset: i64) -> Option<Value> {
        let old = self.graph.inst(load);
        let mut new = Inst::new(Op::Load, ty, [0, old.mem_flags().at_offset(offset as u64).0, 0]);
        if !self.allows(&new) {
            return None;
        }
        new.words[0] = self.graph.displace(load, old.arg(0), offset).0;
        Some(self.graph.insert(load, new))
    }
}
