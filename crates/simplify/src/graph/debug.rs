//! Keeps locations and bindings while instructions come, go and move.
//!
//! Each instruction has a list of the bindings that take effect before it, and hands it on to the
//! next when it leaves. Bindings are not uses, and no decision looks at them.

use bisel_ir::debug::{Binding, Id, Location, Relation};
use bisel_ir::{Block, Op, Value};

use super::Graph;

const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    location: Location,
    first: u32,
    last: u32,
}

#[derive(Default)]
pub struct Tables {
    pub is_present: bool,
    /// By value; those beyond the end have nothing.
    entries: Vec<Entry>,
    /// Each with the next of its list. One that has been dropped has no variable.
    bindings: Vec<(Binding, u32)>,
}

impl Tables {
    pub fn clear(&mut self, is_present: bool) {
        self.is_present = is_present;
        self.entries.clear();
        self.bindings.clear();
    }

    fn entry(&mut self, value: Value) -> &mut Entry {
        if self.entries.len() <= value.index() {
            let empty = Entry { location: Location::default(), first: END, last: END };
            self.entries.resize(value.index() + 1, empty);
        }
        &mut self.entries[value.index()]
    }

    pub fn location(&self, value: Value) -> Location {
        self.entries.get(value.index()).map_or(Location::default(), |entry| entry.location)
    }

    pub fn locate(&mut self, value: Value, location: Location) {
        self.entry(value).location = location;
    }

    #[inline]
    pub fn copy_location(&mut self, from: Value, to: Value) {
        if self.is_present {
            self.locate(to, self.location(from));
        }
    }

    /// It takes effect after those that the instruction has.
    pub fn append(&mut self, before: Value, binding: Binding) {
        let index = self.bindings.len() as u32;
        self.bindings.push((binding, END));
        match std::mem::replace(&mut self.entry(before).last, index) {
            END => self.entry(before).first = index,
            last => self.bindings[last as usize].1 = index,
        }
    }

    fn prepend(&mut self, before: Value, first: u32, last: u32) {
        let entry = self.entry(before);
        match std::mem::replace(&mut entry.first, first) {
            END => entry.last = last,
            rest => self.bindings[last as usize].1 = rest,
        }
    }

    #[inline]
    pub fn hand_on(&mut self, from: Value, to: Value) {
        if let Some(entry) = self.entries.get_mut(from.index()).filter(|it| it.first != END) {
            let Entry { first, last, .. } = *entry;
            (entry.first, entry.last) = (END, END);
            self.prepend(to, first, last);
        }
    }

    fn indices(&self, before: Value) -> impl Iterator<Item = usize> + use<'_> {
        let some = |index: u32| (index != END).then_some(index as usize);
        let first = self.entries.get(before.index()).and_then(|entry| some(entry.first));
        std::iter::successors(first, move |&index| some(self.bindings[index].1))
    }

    pub fn bindings(&self, before: Value) -> impl Iterator<Item = &Binding> {
        self.indices(before)
            .map(|index| &self.bindings[index].0)
            .filter(|it| it.variable != Id::NONE)
    }
}

impl Graph {
    /// For an instruction that now runs where its line may not: a debugger would seem to jump about.
    pub fn forget_line(&mut self, value: Value) {
        if self.debug.is_present {
            let location = Location { line: 0, column: 0, ..self.debug.location(value) };
            self.debug.locate(value, location);
        }
    }

    fn declared_slot(&self, binding: &Binding) -> Option<u32> {
        let is_address = binding.relation == Relation::Address && binding.value != Value::NONE;
        Some(
            is_address.then(|| self.matching(self.resolve(binding.value), Op::SlotAddr))??.words[0],
        )
    }

    /// The variables that live in slots, each after its slot's number.
    pub fn declarations(&self) -> impl Iterator<Item = (u32, &Binding)> {
        let bindings = self.debug.bindings.iter().filter(|entry| entry.0.variable != Id::NONE);
        bindings.filter_map(|(binding, _)| Some((self.declared_slot(binding)?, binding)))
    }

    pub fn drop_declarations(&mut self, is_dropped: impl Fn(u32) -> bool) {
        for index in 0..self.debug.bindings.len() {
            if self.declared_slot(&self.debug.bindings[index].0).is_some_and(&is_dropped) {
                self.debug.bindings[index].0.variable = Id::NONE;
            }
        }
    }

    /// It takes effect right after the instruction before this one.
    pub fn bind_first(&mut self, before: Value, binding: Binding) {
        let index = self.debug.bindings.len() as u32;
        self.debug.bindings.push((binding, END));
        self.debug.prepend(before, index, index);
    }

    /// For a block that control is to bypass: what it assigns is unknown from `at` on.
    pub fn lose_bindings(&mut self, block: Block, at: Value) {
        if self.debug.is_present {
            let last = self.terminator(block);
            for index in self.debug.indices(last).collect::<Vec<_>>() {
                let binding = &mut self.debug.bindings[index].0;
                if binding.relation == Relation::Value {
                    binding.value = Value::NONE;
                }
            }
            self.debug.hand_on(last, at);
        }
    }
}
