//! The bytes that a load or a store accesses, and whether two accesses can meet.

use bisel_ir::{Op, Slot, Symbol, Value};

use crate::graph::Graph;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Value(Value),
    Slot(Slot),
    Symbol(Symbol),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    base: Base,
    pub offset: i64,
    pub size: u32,
}

impl Place {
    #[inline]
    pub fn of(graph: &Graph, access: Value) -> Place {
        let address = graph.address(access);
        let def = graph.raw(address);
        let (base, offset) = match def.op {
            Op::SlotAddr => (Base::Slot(Slot(def.words[0])), def.bits()),
            Op::SymbolAddr => (Base::Symbol(def.symbol()), def.bits()),
            _ => {
                let (base, offset) = graph.with_number(address, Op::Add).unwrap_or((address, 0));
                (Base::Value(base), offset)
            }
        };
        Place { base, offset, size: graph.raw(access).ty().bytes() }
    }

    pub fn symbol(&self) -> Option<Symbol> {
        if let Base::Symbol(symbol) = self.base { Some(symbol) } else { None }
    }

    /// How many bytes later the other starts, if that is known.
    #[inline]
    pub fn distance_to(&self, other: &Place) -> Option<i64> {
        (self.base == other.base).then(|| other.offset.wrapping_sub(self.offset))
    }

    /// The distance, if the other lies within this.
    pub fn contains(&self, other: &Place) -> Option<i64> {
        let spare = i64::from(self.size) - i64::from(other.size);
        self.distance_to(other).filter(|distance| (0..=spare).contains(distance))
    }

    /// Two symbols may be aliases, so only slots are known to be apart.
    #[inline]
    pub fn may_overlap(&self, other: &Place) -> bool {
        match (self.distance_to(other), self.base, other.base) {
            (Some(distance), ..) => {
                -i64::from(other.size) < distance && distance < self.size.into()
            }
            (_, Base::Slot(_), Base::Slot(_) | Base::Symbol(_)) => false,
            (_, Base::Symbol(_), Base::Slot(_)) => false,
            _ => true,
        }
    }
}
