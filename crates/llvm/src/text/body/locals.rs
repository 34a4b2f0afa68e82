//! The names in one function. A block is a value of type `label` that holds its number.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::{Res, fail};
use crate::lower::Val;
use crate::text::lexer::Name;
use crate::types::TypeId;

#[derive(Debug, Default)]
pub struct Locals<'a> {
    /// The numbers below `dense`; `void` where there is none.
    numbered: Vec<Val>,
    dense: usize,
    /// In the order of their definitions, so that those in use are close together.
    others: Vec<(Name<'a>, Val)>,
    /// Indices into `others` by hash; a collision takes the next free key. Entries this small keep
    /// a huge function's table in the cache.
    by_hash: FxHashMap<u32, u32>,
    next_number: u32,
}

impl<'a> Locals<'a> {
    /// Numbers may skip, so the vector only takes as many as the body has bytes.
    pub fn clear(&mut self, body_bytes: usize) {
        self.numbered.clear();
        (self.dense, self.next_number) = (body_bytes, 0);
        // Clearing takes time in proportion to the largest function so far.
        if self.by_hash.capacity() > 16 * self.by_hash.len() + 1024 {
            self.by_hash = FxHashMap::default();
        }
        self.by_hash.clear();
        self.others.clear();
    }

    #[inline(always)]
    pub fn get(&self, name: &Name<'a>) -> Option<Val> {
        match *name {
            Name::Number(number) if (number as usize) < self.dense => {
                self.numbered.get(number as usize).copied().filter(|it| it.ty != TypeId::VOID)
            }
            _ => self.get_other(name),
        }
    }

    fn get_other(&self, name: &Name<'a>) -> Option<Val> {
        let mut key = FxBuildHasher.hash_one(name) as u32;
        loop {
            match &self.others[*self.by_hash.get(&key)? as usize] {
                (known, value) if known == name => return Some(*value),
                _ => key = key.wrapping_add(1),
            }
        }
    }

    fn insert_other(&mut self, name: Name<'a>, value: Val) -> Res<()> {
        let mut key = FxBuildHasher.hash_one(&name) as u32;
        loop {
            match self.by_hash.entry(key) {
                Entry::Occupied(entry) if self.others[*entry.get() as usize].0 == name => {
                    fail!("`%{name}` is defined twice")
                }
                Entry::Occupied(_) => key = key.wrapping_add(1),
                Entry::Vacant(entry) => {
                    entry.insert(self.others.len() as u32);
                    self.others.push((name, value));
                    return Ok(());
                }
            }
        }
    }

    /// The name of a definition: what has none takes the next number.
    #[inline(always)]
    pub fn claim(&mut self, name: Option<Name<'a>>) -> Res<Name<'a>> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                fail!("`%{number}` is defined twice, or after a higher number");
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    #[inline(always)]
    pub fn insert(&mut self, name: Name<'a>, value: Val) -> Res<()> {
        match name {
            Name::Number(number) if (number as usize) < self.dense => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(number as usize + 32, Val::VOID);
                }
                if std::mem::replace(&mut self.numbered[number as usize], value).ty != TypeId::VOID
                {
                    fail!("`%{number}` is both a value and a block");
                }
            }
            _ => self.insert_other(name, value)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn define(&mut self, name: Option<Name<'a>>, value: Val) -> Res<()> {
        let name = self.claim(name)?;
        self.insert(name, value)
    }
}
