//! The latest value for each pure computation. It forgets nothing, so that what is found does not
//! depend on the numbers of values, which debug information shifts.

use bisel_ir::{Inst, Value};

use crate::graph::{Graph, reset};

const EMPTY: u32 = u32::MAX;

#[derive(Default)]
pub struct Table {
    /// Open addressing, at most half full.
    indices: Vec<u32>,
    entries: Vec<(Inst, Value)>,
}

impl Table {
    pub fn clear(&mut self, expected: usize) {
        reset(&mut self.indices, (expected + 16).next_power_of_two(), EMPTY);
        self.entries.clear();
    }

    #[inline]
    fn place(&self, key: &Inst) -> usize {
        let mut at = Graph::hash(key);
        loop {
            at &= self.indices.len() - 1;
            if self.entries.get(self.indices[at] as usize).is_none_or(|entry| entry.0 == *key) {
                return at;
            }
            at += 1;
        }
    }

    #[inline]
    pub fn get(&self, key: &Inst) -> Option<Value> {
        self.entries.get(self.indices[self.place(key)] as usize).map(|entry| entry.1)
    }

    #[inline]
    pub fn set(&mut self, key: Inst, value: Value) {
        let at = self.place(&key);
        if let Some(entry) = self.entries.get_mut(self.indices[at] as usize) {
            entry.1 = value;
            return;
        }
        self.indices[at] = self.entries.len() as u32;
        self.entries.push((key, value));
        if 2 * self.entries.len() > self.indices.len() {
            reset(&mut self.indices, (4 * self.entries.len()).next_power_of_two(), EMPTY);
            for index in 0..self.entries.len() {
                let at = self.place(&self.entries[index].0);
                self.indices[at] = index as u32;
            }
        }
    }
}
