//! The free ranges of one pool: best fit, and neighbours join. No two of them touch.

use std::collections::{BTreeMap, BTreeSet};

pub struct Ranges {
    sizes: BTreeMap<usize, usize>,
    /// Each range's size, and then its start.
    by_size: BTreeSet<(usize, usize)>,
    /// What lies above all that is taken. It is kept apart since it serves most requests.
    top: usize,
    end: usize,
}

impl Ranges {
    pub fn new(start: usize, size: usize) -> Ranges {
        Ranges { sizes: BTreeMap::new(), by_size: BTreeSet::new(), top: start, end: start + size }
    }

    pub fn has(&self, size: usize) -> bool {
        size <= self.end - self.top || self.by_size.last().is_some_and(|largest| size <= largest.0)
    }

    /// There must be room. Nothing at all is at 0.
    pub fn take(&mut self, size: usize) -> usize {
        if size == 0 {
            return 0;
        }
        let Some(&(found, start)) = self.by_size.range((size, 0)..).next() else {
            self.top += size;
            return self.top - size;
        };
        self.remove(start, found);
        if found > size {
            self.insert(start + size, found - size);
        }
        start
    }

    pub fn give_back(&mut self, mut start: usize, mut size: usize) {
        if let Some(&after) = self.sizes.get(&(start + size)) {
            self.remove(start + size, after);
            size += after;
        }
        if let Some((&before, &length)) = self.sizes.range(..start).next_back()
            && before + length == start
        {
            self.remove(before, length);
            (start, size) = (before, size + length);
        }
        if start + size == self.top { self.top = start } else { self.insert(start, size) }
    }

    fn insert(&mut self, start: usize, size: usize) {
        self.sizes.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn remove(&mut self, start: usize, size: usize) {
        self.sizes.remove(&start);
        self.by_size.remove(&(size, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_reused_and_join_again() {
        let mut ranges = Ranges::new(100, 100);
        assert_eq!([30, 10, 10, 20, 30].map(|size| ranges.take(size)), [100, 130, 140, 150, 170]);
        ranges.give_back(100, 30);
        ranges.give_back(140, 10);
        assert!(ranges.has(30) && !ranges.has(31));
        assert_eq!(ranges.take(5), 140);
        for (start, size) in [(130, 10), (170, 30), (140, 5), (150, 20)] {
            ranges.give_back(start, size);
        }
        assert!(ranges.sizes.is_empty() && ranges.by_size.is_empty());
        assert_eq!(ranges.take(100), 100);
    }
}
