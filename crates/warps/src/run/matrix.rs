//! `ldmatrix` and `mma`, with the manual's layouts of fragments. All 32 lanes are active.
//!
//! Every fragment is made of tiles of 8 lines of 4 registers, one tile to a register: lane `l` has
//! place `l % 4` on line `l / 4`. The tiles of A go down and then across, and its lines are rows.
//! Those of B go down, and its lines are columns. Of C and D, a lane has two neighbours in row
//! `l / 4`, and then the two that lie 8 rows further down.

use super::access::{Step, little_endian, resolve};
use super::shared::Use;
use crate::Result;
use crate::number::NEAREST;
use crate::program::{Address, Multiply, Slot, Space};
use crate::types::Type;

impl Step<'_, '_> {
    pub fn load_matrices(
        &mut self,
        address: &Address,
        to: &[Slot],
        transposed: bool,
    ) -> Result<()> {
        // Lane `8 * m + r` gives the address of row `r` of matrix `m`.
        let mut rows = [[0; 8]; 32];
        for (lane, row) in rows[..8 * to.len()].iter_mut().enumerate() {
            let (space, at) = self.locate(address, lane);
            if resolve(space, at).0 != Space::Shared {
                let thread = self.threads.first + lane;
                return Err(format!(
                    "thread {thread} gives {at:#x}, which is not in shared memory"
                ));
            }
            let bytes = self.bytes(lane, (space, at), 16, Use::Read)?;
            *row = std::array::from_fn(|column| little_endian(&bytes[2 * column..][..2]));
        }
        for (matrix, &slot) in rows.chunks(8).zip(to) {
            let element = |line: usize, at: usize| {
                if transposed { matrix[at][line] } else { matrix[line][at] }
            };
            for (lane, register) in self.registers[slot].iter_mut().enumerate() {
                let (line, at) = (lane / 4, lane % 4 * 2);
                *register = element(line, at) | element(line, at + 1) << 16;
            }
        }
        Ok(())
    }

    /// The lines of A or of B, with `down` tiles along their other dimension. An `f64` holds these
    /// elements and their products exactly, and sums of the integers too.
    fn lines(&self, fragment: &[Slot], ty: Type, down: usize) -> [[f64; 16]; 32] {
        let (mut by_depth, packed) = ([[0.0; 16]; 32], 32 / ty.bits as usize);
        // A `tf32` has only 10 bits of fraction.
        let used = if ty.bits == 32 { !0x1fff } else { u64::MAX };
        for (tile, &slot) in fragment.iter().enumerate() {
            for (lane, register) in self.registers[slot].iter().enumerate() {
                let (line, depth) =
                    (tile % down * 8 + lane / 4, (tile / down * 4 + lane % 4) * packed);
                for (index, lines) in by_depth[depth..][..packed].iter_mut().enumerate() {
                    lines[line] = value(ty, (register & used) >> (index * ty.bits as usize));
                }
            }
        }
        by_depth
    }

    /// The manual leaves the order and the rounding of the sums open; here they are rounded once.
    pub fn multiply(&mut self, multiply: &Multiply) {
        let ([sum, a_type, b_type, _], [d, a, b, c]) = (multiply.types, &multiply.fragments);
        let depth = b.len() * 128 / b_type.bits as usize;
        let (a, b) = (self.lines(a, a_type, 2), self.lines(b, b_type, 1));
        let mut columns = [[-0.0; 16]; 8];
        for (a, b) in a.iter().zip(&b).take(depth) {
            for (column, b) in columns.iter_mut().zip(b) {
                column.iter_mut().zip(a).for_each(|(sum, a)| *sum += a * b);
            }
        }
        let packed = 32 / sum.bits as usize;
        for lane in 0..32 {
            let mut results = [0; 4];
            for index in 0..4 {
                let (register, shift) = (index / packed, index % packed * 16);
                let product = columns[lane % 4 * 2 + index % 2][lane / 4 + index / 2 * 8];
                let total = product + value(sum, self.registers[c[register]][lane] >> shift);
                results[register] |= match sum.format() {
                    Some(format) => format.narrow(total, NEAREST) << shift,
                    None if multiply.saturates => total as i32 as u64,
                    None => total as i64 as u64,
                };
            }
            for (&slot, result) in d.iter().zip(results) {
                self.registers[slot][lane] = result;
            }
        }
    }
}

#[inline]
fn value(ty: Type, bits: u64) -> f64 {
    ty.format().map_or(ty.extend(bits) as i64 as f64, |format| format.widen(bits))
}
