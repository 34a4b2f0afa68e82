//! Makes constants, so that equal ones are one value.

use bisel_ir::{Builder, Inst, Op, Type, Value};

use super::{Graph, NOWHERE, reset};
use crate::numbers::sign_extend;

/// The legalizer leaves address constants alone if their offsets are below this.
const MAX_OFFSET: u64 = 1 << 20;

/// Open addressing, at most half full.
#[derive(Default)]
pub struct Table {
    entries: Vec<Value>,
    pub count: usize,
}

impl Table {
    pub fn clear(&mut self, expected: usize) {
        reset(&mut self.entries, (2 * expected + 16).next_power_of_two(), Value::NONE);
        self.count = 0;
    }
}

#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

impl Graph {
    #[inline]
    pub fn hash(inst: &Inst) -> usize {
        let head = u64::from(inst.ty().raw() << 8 | inst.op as u32) << 32;
        mix(mix(0, head | u64::from(inst.words[0])), inst.bits() as u64) as usize
    }

    /// Where the constant is in the table, or would go.
    #[inline]
    fn find_constant(&self, constant: &Inst) -> usize {
        let bytes = (constant.op == Op::Bytes).then(|| self.function.bytes_of(constant));
        let is_same = |other: &Inst| match bytes {
            Some(bytes) if other.op == Op::Bytes => {
                other.ty() == constant.ty() && self.function.bytes_of(other) == bytes
            }
            _ => other == constant,
        };
        let mut at = bytes.map_or(Graph::hash(constant), |bytes| {
            bytes.iter().fold(1, |hash, &byte| mix(hash, byte.into())) as usize
        });
        loop {
            at &= self.constants.entries.len() - 1;
            let entry = self.constants.entries[at];
            if entry == Value::NONE || is_same(self.raw(entry)) {
                return at;
            }
            at += 1;
        }
    }

    pub fn constant(&mut self, constant: Inst) -> Value {
        let at = self.find_constant(&constant);
        if self.constants.entries[at] != Value::NONE {
            return self.constants.entries[at];
        }
        let value = self.add_node(constant, NOWHERE, Value::constant(self.nodes.len()));
        self.constants.entries[at] = value;
        self.constants.count += 1;
        if 2 * self.constants.count > self.constants.entries.len() {
            let larger = vec![Value::NONE; 4 * self.constants.entries.len()];
            let old = std::mem::replace(&mut self.constants.entries, larger);
            for entry in old.into_iter().filter(|&entry| entry != Value::NONE) {
                let at = self.find_constant(self.raw(entry));
                self.constants.entries[at] = entry;
            }
        }
        value
    }

    /// In no particular order.
    pub fn constants(&self) -> impl Iterator<Item = Value> + use<'_> {
        self.constants.entries.iter().copied().filter(|&entry| entry != Value::NONE)
    }

    /// An integer of up to 64 bits: the number, truncated.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(Inst::with_bits(Op::Const, ty, 0, sign_extend(ty, number)))
    }

    /// A constant of any type from its little-endian bytes. Missing bytes are zero.
    pub fn bytes(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let pooled = Builder::resume(&mut self.function).constant(ty, bytes);
        self.constant(*self.function.def(pooled))
    }

    /// The address of a symbol or a slot plus an offset, if a legal constant can hold that.
    pub fn moved_address(&mut self, def: &Inst, offset: i64) -> Option<Value> {
        let sum = def.bits().wrapping_add(offset);
        let fits =
            matches!(def.op, Op::SymbolAddr | Op::SlotAddr) && sum.unsigned_abs() < MAX_OFFSET;
        fits.then(|| self.constant(Inst::with_bits(def.op, def.ty(), def.words[0], sum)))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.constant(Inst::new(Op::Undef, ty, [0; 3]))
    }

    /// The number in an integer `const`, sign-extended.
    #[inline]
    pub fn number(&self, value: Value) -> Option<i64> {
        let def = self.raw(value);
        (def.op == Op::Const && def.ty().is_int()).then(|| def.bits())
    }

    /// `x`, if the value is `x & 0xffffffff` in 64 bits.
    pub fn low_word_of(&self, value: Value) -> Option<Value> {
        self.with_number(value, Op::And).filter(|it| it.1 == 0xffff_ffff).map(|it| it.0)
    }

    /// The first operand and the number, if the value is this binary operation with a number.
    #[inline]
    pub fn with_number(&self, value: Value, op: Op) -> Option<(Value, i64)> {
        let number = (self.op(value) == op).then(|| self.number(self.arg(value, 1)))??;
        Some((self.arg(value, 0), number))
    }
}
