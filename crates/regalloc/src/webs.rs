//! Coalesces the values that copies join, the hottest copies first, unless they are live at once.

use bisel_ir::Type;
use bisel_machine::{Function, Value};
use smallvec::SmallVec;

use crate::live::{Kind, Liveness, Segment};

/// Bounds the work of one merge.
const MAX_SHIFTED_SEGMENTS: usize = 4096;

#[derive(Clone, Default)]
pub struct Web {
    /// In order. It is empty unless this value leads its web.
    pub segments: SmallVec<[Segment; 2]>,
    /// The widest of its values and of what is copied to them.
    pub ty: Type,
    /// Whether it is one value with one def, so that its slot never gets stale.
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Webs {
    /// Both are by value.
    pub webs: Vec<Web>,
    leaders: Vec<Value>,
    copies: Vec<(f32, Value, Value)>,
}

fn wider(a: Type, b: Type) -> Type {
    if b.bits() > a.bits() { b } else { a }
}

impl Webs {
    /// The value that stands for this one's web.
    #[inline]
    pub fn leader(&self, value: Value) -> Value {
        self.leaders[value.index()]
    }

    #[inline]
    pub fn of(&self, value: Value) -> &Web {
        &self.webs[self.leader(value).index()]
    }

    pub fn coalesce(&mut self, function: &Function, live: &mut Liveness) {
        let values = || (0..function.values.len() as u32).map(Value);
        self.webs.clear();
        self.webs.extend(values().map(|value| Web {
            segments: SmallVec::from_slice(live.segments_of(value)),
            ty: function.type_of(value),
            is_constant: !live.lives[value.index()].is_param,
        }));
        self.leaders.clear();
        self.leaders.extend(values());

        let may_merge = |value: Value| {
            let life = &live.lives[value.index()];
            life.recipe.is_none()
                && !life.is_unbounded
                && function.values[value.index()].pin.is_none()
        };
        let mut copies = std::mem::take(&mut self.copies);
        for def in live.occurrences.iter().filter(|it| it.is_def()) {
            let Some(source) = live.occurrences.get(def.partner as usize) else { continue };
            if def.kind == Kind::CopiedDef {
                let web = &mut self.webs[def.value.index()];
                web.ty = wider(web.ty, function.type_of(source.value));
            }
            if may_merge(def.value)
                && may_merge(source.value)
                && !live.lives[def.value.index()].stands_apart
            {
                // A copy on an edge may cost a jump too.
                let weight =
                    if def.kind == Kind::CopiedDef { 1.5 * def.weight } else { def.weight };
                copies.push((weight, source.value, def.value));
            }
        }
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        copies.drain(..).for_each(|(_, a, b)| self.merge(a, b));
        self.copies = copies;
        values().for_each(|value| self.leaders[value.index()] = self.find(value));

        // What a jump passes within one web costs nothing, in a register or in the slot.
        for index in 0..live.occurrences.len() {
            let def = live.occurrences[index];
            let Some(source) = live.occurrences.get_mut(def.partner as usize) else { continue };
            if def.kind == Kind::CopiedDef && self.leader(source.value) == self.leader(def.value) {
                source.weight = 0.0;
                live.occurrences[index].weight = 0.0;
            }
        }
    }

    fn find(&mut self, mut value: Value) -> Value {
        while self.leader(value) != value {
            self.leaders[value.index()] = self.leader(self.leader(value));
            value = self.leader(value);
        }
        value
    }

    fn merge(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a), self.find(b));
        let length = |value: Value| self.webs[value.index()].segments.len();
        let (kept, absorbed) = if length(a) >= length(b) { (a, b) } else { (b, a) };
        let Ok([large, small]) = self.webs.get_disjoint_mut([kept.index(), absorbed.index()])
        else {
            return;
        };
        let place =
            |segment: &Segment| large.segments.partition_point(|it| it.end <= segment.start);
        let collides = |segment: &Segment| {
            large.segments.get(place(segment)).is_some_and(|it| it.start < segment.end)
        };
        let shifted = small.segments.first().map_or(0, |first| large.segments.len() - place(first));
        if shifted > MAX_SHIFTED_SEGMENTS || small.segments.iter().any(collides) {
            return;
        }
        let mut remaining = large.segments.len();
        large.segments.extend_from_slice(&small.segments);
        for (before, segment) in small.segments.iter().enumerate().rev() {
            let at = large.segments[..remaining].partition_point(|it| it.start < segment.start);
            large.segments.copy_within(at..remaining, at + before + 1);
            (large.segments[at + before], remaining) = (*segment, at);
        }
        small.segments.clear();
        (large.ty, large.is_constant) = (wider(large.ty, small.ty), false);
        self.leaders[absorbed.index()] = kept;
    }
}
