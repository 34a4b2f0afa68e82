//! Accesses to memory under a mask, one lane at a time and without branches: a lane that is off
//! goes to a spare stack slot, so it can neither fault nor write.

use bisel_ir::{MemFlags, Op, Type, Value};

use super::vector::is_mask_for;
use super::{Lower, Val};
use crate::error::Res;
use crate::types::TypeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masked {
    Load(Places),
    Store(Places),
    /// Moves the lanes that are on to the front of another vector.
    Compress,
}

/// Where the lanes are in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Places {
    Adjacent,
    /// Only those that are on take room.
    Compact,
    /// Each at its own address.
    Scattered,
}

/// The lanes of an access.
#[derive(Clone, Copy)]
struct Lanes {
    ty: Type,
    places: Places,
    addresses: Value,
    mask: Value,
}

impl Lower<'_> {
    /// `None` if the types do not fit.
    pub(super) fn masked(
        &mut self,
        kind: Masked,
        args: &[Val],
        result: TypeId,
    ) -> Res<Option<Val>> {
        // Before LLVM 22 the alignment is an argument, and the only one of its type.
        let args = args.iter().filter(|arg| arg.ty != TypeId::I32);
        let args: Vec<(Type, Value)> = args.map(|arg| (self.ir(arg.ty), arg.value)).collect();
        let (vector, address, mask, places) = match (kind, &args[..]) {
            (Masked::Load(places), &[address, mask, old]) => (old, address, mask, places),
            (Masked::Store(places), &[vector, address, mask]) => (vector, address, mask, places),
            (Masked::Compress, &[vector, mask, old]) if old.0 == vector.0 => {
                let slot = self.builder.stack_slot(old.0.bytes().into(), 4);
                (vector, (self.builder.pointer(), slot), mask, Places::Compact)
            }
            _ => return Ok(None),
        };
        let (ty, pointer) = (vector.0, self.builder.pointer());
        let addresses = if places == Places::Scattered {
            Type::vector(pointer, ty.lanes())
        } else {
            Some(pointer)
        };
        let is_result = if matches!(kind, Masked::Store(_)) {
            result == TypeId::VOID
        } else {
            self.ir(result) == ty
        };
        if !is_mask_for(mask.0, ty)
            || addresses != Some(address.0)
            || !is_result
            || ty.element().bits() % 8 != 0
        {
            return Ok(None);
        }
        // Each lane's insertion may copy the whole vector.
        self.budget.spend(u64::from(ty.lanes()) * u64::from(16 + ty.lanes() / 4))?;
        let lanes = Lanes { ty, places, addresses: address.1, mask: mask.1 };
        let value = match kind {
            Masked::Load(_) => self.load_lanes(lanes, vector.1),
            Masked::Store(_) => self.store_lanes(lanes, vector.1),
            Masked::Compress => {
                self.builder.store(ty, args[2].1, address.1, MemFlags(0));
                self.store_lanes(lanes, vector.1);
                self.builder.load(ty, address.1, MemFlags(0))
            }
        };
        Ok(Some(Val { ty: result, value }))
    }

    fn load_lanes(&mut self, lanes: Lanes, old: Value) -> Value {
        let mut loaded = old;
        self.for_each_place(lanes, |this, index, address| {
            let lane = this.builder.load(lanes.ty.element(), address, MemFlags(0));
            let index = this.builder.int(this.builder.pointer(), index.into());
            loaded = this.builder.ternary(Op::InsertLane, lanes.ty, loaded, lane, index);
        });
        self.builder.select(lanes.ty, lanes.mask, loaded, old)
    }

    fn store_lanes(&mut self, lanes: Lanes, vector: Value) -> Value {
        self.for_each_place(lanes, |this, index, address| {
            let lane = this.lane(lanes.ty, vector, index);
            this.builder.store(lanes.ty.element(), lane, address, MemFlags(0));
        });
        Value::NONE
    }

    fn for_each_place(&mut self, lanes: Lanes, mut access: impl FnMut(&mut Self, u32, Value)) {
        let Lanes { ty, places, addresses, mask } = lanes;
        let (pointer, size) = (self.builder.pointer(), ty.element().bytes());
        let (spare, mut next) = (self.builder.stack_slot(size.into(), 4), addresses);
        for index in 0..ty.lanes() {
            let is_on = self.lane(ty.as_bool(), mask, index);
            let own = match places {
                Places::Adjacent => self.builder.offset(addresses, (index * size).into()),
                Places::Scattered => self.lane(ty.with_element(pointer), addresses, index),
                Places::Compact => {
                    let beyond = self.builder.offset(next, size.into());
                    let following = self.builder.select(pointer, is_on, beyond, next);
                    std::mem::replace(&mut next, following)
                }
            };
            let address = self.builder.select(pointer, is_on, own, spare);
            access(self, index, address);
        }
    }
}
