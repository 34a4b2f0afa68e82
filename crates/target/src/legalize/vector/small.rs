//! Remembers which vectors have only small numbers in their lanes, and multiplies those cheaply.
//!
//! Vectorised code widens its data before it computes, and a wide product can take many instructions.

use bisel_ir::{Inst, Op, Type, Value};

use crate::legalize::Rewriter;

/// How many bits each lane needs, without a sign and with one. All of them, if nothing is known.
#[derive(Clone, Copy)]
pub struct Small {
    pub unsigned: u32,
    pub signed: u32,
}

impl Small {
    fn below(bits: u32, width: u32) -> Small {
        Small { unsigned: bits.min(width), signed: (bits + 1).min(width) }
    }
}

impl Rewriter<'_> {
    pub(super) fn smallness(&mut self, ty: Type, vector: Value) -> Small {
        let width = ty.element().bits();
        if let Some(&known) = self.buffers.small_lanes.get(&(vector, ty)) {
            return known;
        }
        let all = self
            .lane_numbers(ty, vector)
            .map_or(u64::MAX, |lanes| lanes.iter().fold(0, |all, it| all | it));
        Small::below(u64::BITS - all.leading_zeros(), width)
    }

    /// `inst` is on packed vectors, and has given `result`.
    pub(super) fn note_small(&mut self, inst: Inst, result: Value) {
        let (ty, width, narrow) =
            (inst.ty(), inst.ty().element().bits(), inst.source_type().element().bits());
        let small = match inst.op {
            Op::ZExt => Small::below(narrow, width),
            Op::SExt => Small { unsigned: width, signed: narrow },
            Op::And | Op::UMin => {
                let [a, b] = [0, 1].map(|side| self.smallness(ty, inst.arg(side)).unsigned);
                Small::below(a.min(b), width)
            }
            Op::LShr => match self.uniform(ty, inst.arg(1)).filter(|&amount| amount < width.into())
            {
                Some(amount) => Small::below(
                    self.smallness(ty, inst.arg(0)).unsigned.saturating_sub(amount as u32),
                    width,
                ),
                None => return,
            },
            _ => return,
        };
        if small.signed < width && !result.is_constant() {
            self.buffers.small_lanes.insert((result, ty), small);
        }
    }

    /// With a native that reads only the lower half of each lane, if the rest says nothing.
    pub(super) fn multiply_small(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        let ([x, y], half) = ([a, b].map(|side| self.smallness(ty, side)), ty.element().bits() / 2);
        if x.unsigned.max(y.unsigned) <= half
            && let Some(product) = self.lanewise("mul_unsigned_halves", ty, &[a, b])
        {
            return Some(product);
        } else if x.signed.max(y.signed) > half {
            return None;
        }
        self.lanewise("mul_signed_halves", ty, &[a, b]).or_else(|| {
            // That native adds the product of the upper halves, so one of them must be zero.
            let a = if x.unsigned.min(y.unsigned) <= half {
                a
            } else {
                self.with_bits("and", ty, a, u64::MAX >> (64 - half))
            };
            self.lanewise("mul_pairs", ty, &[a, b])
        })
    }
}
