//! Finds an integer that is put together from adjacent bytes of memory, and loads it at once.

use bisel_ir::{Inst, MemFlags, Op, Type, Value};
use smallvec::SmallVec;

use super::Folder;
use crate::place::Place;

/// One load, with the byte of the result at which it starts.
#[derive(Clone, Copy)]
struct Part {
    load: Value,
    place: Place,
    position: i64,
    is_swapped: bool,
}

impl Folder<'_> {
    /// For `a | b`.
    pub(super) fn join_loads(&mut self, a: Value, b: Value) -> Option<Value> {
        if !self.lowers || !self.env.addressing.fast_unaligned {
            return None;
        }
        let (mut parts, mut work) =
            (SmallVec::<[Part; 8]>::new(), SmallVec::<[_; 8]>::from_slice(&[a, b]));
        while let Some(value) = work.pop() {
            match self.graph.matching(value, Op::Or) {
                _ if !self.is_own(value) || parts.len() + work.len() >= 8 => return None,
                Some(or) => work.extend(or.args()),
                None => parts.push(self.part(value)?),
            }
        }
        parts.sort_unstable_by_key(|part| part.place.offset);
        let (first, size) =
            (parts[0], parts.iter().map(|part| i64::from(part.place.size)).sum::<i64>());
        let (ty, is_big_endian) = (self.graph.ty(a), first.position != 0);
        let mut start = 0;
        for part in &parts {
            let end = start + i64::from(part.place.size);
            if first.place.distance_to(&part.place) != Some(start)
                || part.position != if is_big_endian { size - end } else { start }
                || (part.place.size > 1 && part.is_swapped != is_big_endian)
            {
                return None;
            }
            start = end;
        }
        let unstored = self.earlier_accesses().take_while(|&it| self.graph.op(it) == Op::Load);
        let are_current =
            unstored.filter(|&it| parts.iter().any(|part| part.load == it)).count() == parts.len();
        if !are_current || !matches!(size, 2 | 4 | 8) || 8 * size > ty.bits().into() {
            return None;
        }
        let words = [self.graph.arg(first.load, 0).0, MemFlags::aligned(0).0, 0];
        let mut whole =
            self.graph.insert(self.at, Inst::new(Op::Load, Type::int(8 * size as u32), words));
        self.record(whole);
        if is_big_endian {
            self.has_failed |= !self.env.has(Op::Bswap, Type::I64);
            whole = self.unary(Op::Bswap, whole);
        }
        Some(self.cast(Op::ZExt, ty, whole))
    }

    fn part(&self, value: Value) -> Option<Part> {
        let (extended, shift) = self.graph.with_number(value, Op::Shl).unwrap_or((value, 0));
        let narrow = self.graph.matching(extended, Op::ZExt)?.arg(0);
        let load = self.graph.matching(narrow, Op::Bswap).map_or(narrow, |swap| swap.arg(0));
        let ty = self.graph.matching(load, Op::Load)?.ty();
        let fits = shift % 8 == 0 && matches!(ty, Type::I8 | Type::I16 | Type::I32);
        (fits && [extended, narrow, load].iter().all(|&it| self.is_single(it))).then(|| Part {
            load,
            place: Place::of(self.graph, load),
            position: shift / 8,
            is_swapped: load != narrow,
        })
    }
}
