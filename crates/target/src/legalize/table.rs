//! The actions of one target with one set of features, arranged for quick look-up.

use bisel_emit::Features;
use bisel_ir::{Inst, Op, Type};
use rustc_hash::FxHashMap;

use crate::{Action, Architecture};

pub struct Table {
    pub architecture: &'static Architecture,
    pub features: Features,
    is_filled: bool,
    /// The bytes in the vector registers that arithmetic uses; 0 if there are none.
    pub vector_size: u32,
    /// By operation and common type: a bit for each common source type with which it is legal.
    legal: Box<[[u16; 16]; Op::COUNT]>,
    /// The types that a register holds, and a bit for each of those that is common.
    held: Vec<Type>,
    held_common: u16,
    /// What `legal` does not cover.
    others: FxHashMap<(Op, Type, Type), Action>,
}

impl Table {
    pub fn new(architecture: &'static Architecture) -> Table {
        Table {
            architecture,
            features: Features::default(),
            is_filled: false,
            vector_size: 0,
            legal: Box::new([[0; 16]; Op::COUNT]),
            held: Vec::new(),
            held_common: 0,
            others: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn select(&mut self, features: Features) {
        if self.features != features || !self.is_filled {
            self.fill(features);
        }
    }

    fn fill(&mut self, features: Features) {
        let description = self.architecture.description;
        (self.features, self.is_filled) = (features, true);
        let additions =
            description.natives_named("add").filter(|(_, add)| features.has(add.features));
        self.vector_size = additions.map(|(_, add)| add.results[0].bytes()).max().unwrap_or(0);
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
    pub fn is_legal(&self, inst: &Inst) -> bool {
        // No conversion is from `void`, so the first test need not ask whether this is one.
        self.is_commonly_legal(inst.op, inst.ty(), Type::VOID)
            || self.action(inst) == Some(Action::Legal)
    }

    /// `None`: the operation is to be expanded.
    #[inline]
    pub fn action(&self, inst: &Inst) -> Option<Action> {
        if self.is_commonly_legal(inst.op, inst.ty(), inst.source_type()) {
            return Some(Action::Legal);
        }
        self.uncommon_action(inst)
    }

    #[cold]
    fn uncommon_action(&self, inst: &Inst) -> Option<Action> {
        self.others.get(&(inst.op, inst.ty(), inst.source_type())).copied()
    }
}

#[inline]
fn is_common(ty: Type) -> bool {
    (ty.raw() as usize) < Type::COMMON_COUNT
}
