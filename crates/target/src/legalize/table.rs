//! The actions of one target with one set of features, arranged for quick look-up.

use bisel_emit::Features;
use bisel_ir::{Function, Inst, Op, Type};
use rustc_hash::FxHashMap;

use crate::{Action, Backend};

pub struct Table {
    pub backend: &'static Backend,
    features: Option<Features>,
    /// By operation and common type: a bit for each common source type with which it is legal.
    legal: Box<[[u16; 16]; Op::COUNT]>,
    /// The types that a register holds, and a bit for each of those that is common.
    held: Vec<Type>,
    held_common: u16,
    /// What `legal` does not cover.
    others: FxHashMap<(Op, Type, Type), Action>,
}

impl Table {
    pub fn new(backend: &'static Backend) -> Table {
        Table {
            backend,
            features: None,
            legal: Box::new([[0; 16]; Op::COUNT]),
            held: Vec::new(),
            held_common: 0,
            others: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn select(&mut self, features: Features) {
        if self.features.replace(features) != Some(features) {
            self.fill(features);
        }
    }

    fn fill(&mut self, features: Features) {
        let description = self.backend.description;
        self.legal.fill([0; 16]);
        self.others.clear();
        let held: Vec<Type> = description
            .held_types
            .iter()
            .filter(|held| features.has(held.1))
            .map(|held| held.0)
            .collect();
        for &op in Op::ALL.iter().filter(|op| op.is_handled_by_tiers() || **op == Op::Branch) {
            for &ty in held.iter().chain(&[Type::VOID]) {
                self.set(op, ty, Type::VOID, Action::Legal);
            }
        }
        self.held_common =
            held.iter().filter(|ty| is_common(**ty)).fold(0, |bits, ty| bits | 1 << ty.raw());
        self.held = held;
        for entry in description.actions.iter().filter(|entry| features.has(entry.features)) {
            self.set(entry.op, entry.ty, entry.source, entry.action);
        }
    }

    /// Being legal beats any other action.
    fn set(&mut self, op: Op, ty: Type, source: Type, action: Action) {
        if action != Action::Legal {
            self.others.entry((op, ty, source)).or_insert(action);
        } else if is_common(ty) && is_common(source) {
            self.legal[op as usize][ty.raw() as usize] |= 1 << source.raw();
        } else {
            self.others.insert((op, ty, source), action);
        }
    }

    #[inline]
    pub fn holds(&self, ty: Type) -> bool {
        if is_common(ty) { self.held_common >> ty.raw() & 1 != 0 } else { self.held.contains(&ty) }
    }

    #[inline]
    fn is_commonly_legal(&self, op: Op, ty: Type, source: Type) -> bool {
        (ty.raw() | source.raw()) < 16
            && self.legal[op as usize][ty.raw() as usize] >> source.raw() & 1 != 0
    }

    pub fn allows(&self, op: Op, ty: Type, source: Type) -> bool {
        self.is_commonly_legal(op, ty, source)
            || self.others.get(&(op, ty, source)) == Some(&Action::Legal)
    }

    #[inline]
    pub fn is_legal(&self, inst: &Inst, function: &Function) -> bool {
        self.action(inst, function) == Some(Action::Legal)
    }

    /// `None`: the operation is to be expanded.
    #[inline]
    pub fn action(&self, inst: &Inst, function: &Function) -> Option<Action> {
        if self.is_commonly_legal(inst.op, inst.ty(), inst.source_type()) {
            return Some(Action::Legal);
        }
        self.uncommon_action(inst, function)
    }

    #[cold]
    fn uncommon_action(&self, inst: &Inst, function: &Function) -> Option<Action> {
        let action = self.others.get(&(inst.op, inst.ty(), inst.source_type())).copied()?;
        // Rules for `select` take one condition for all lanes.
        let condition = inst.arg(0);
        let by_lane = inst.op == Op::Select
            && (super::values::is_compound(condition) || function.type_of(condition).is_vector());
        (!by_lane).then_some(action)
    }
}

#[inline]
fn is_common(ty: Type) -> bool {
    (ty.raw() as usize) < Type::COMMON_COUNT
}
