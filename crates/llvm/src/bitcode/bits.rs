//! Reads fields of any width from a string of bits.
//!
//! Reading never fails: beyond the end there are zeros. The caller compares the position with the
//! end of its block once per record, and checks each length before it loops.

/// How many bits of [`Bits::peek`] are valid, at least.
pub const PEEK_BITS: u32 = 57;

#[derive(Clone, Copy, Debug)]
pub struct Bits<'a> {
    pub data: &'a [u8],
    /// In bits.
    pub position: u64,
}

impl Bits<'_> {
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let byte = (self.position / 8) as usize;
        let word = match self.data.get(byte..byte + 8).and_then(<[u8]>::first_chunk) {
            Some(chunk) => u64::from_le_bytes(*chunk),
            None => last_bytes(self.data, byte),
        };
        word >> (self.position % 8)
    }

    /// `width` is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += u64::from(width);
        value
    }

    /// Chunks of `width` bits, 2 to 32, whose top bits say whether more follow. Bits of the number
    /// beyond 64 are dropped.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0u32);
        loop {
            let chunk = self.fixed(width);
            value |= (chunk & !more).unbounded_shl(shift);
            shift = shift.saturating_add(width - 1);
            if chunk & more == 0 {
                return value;
            }
        }
    }

    /// [`vbr`](Bits::vbr) of width 6, without a branch that depends on the number's length.
    #[inline(always)]
    pub fn vbr6(&mut self) -> u64 {
        let word = self.peek();
        let last_chunks = !word & 0x8208_2082_0820;
        if last_chunks == 0 {
            return self.vbr(6);
        }
        self.position += u64::from(last_chunks.trailing_zeros()) + 1;
        let chunks = word & (last_chunks ^ (last_chunks - 1));
        let pairs = chunks & 0x01f0_1f01_f01f | (chunks & 0x7c07_c07c_07c0) >> 1;
        let quads = pairs & 0x0003_ff00_03ff | (pairs & 0x3ff0_003f_f000) >> 2;
        quads & 0xf_ffff | (quads >> 24) << 20
    }

    pub fn align_to_word(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_bytes(data: &[u8], from: usize) -> u64 {
    let rest = data.get(from..).unwrap_or_default();
    rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_to_read_vbr6_agree() {
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 56) as u8
        };
        // Dense in ones, so that long numbers occur.
        let data: Vec<u8> = (0..4096).map(|_| random() | random()).collect();
        for position in 0..data.len() as u64 * 8 + 8 {
            let (mut fast, mut plain) =
                (Bits { data: &data, position }, Bits { data: &data, position });
            assert_eq!((fast.vbr6(), fast.position), (plain.vbr(6), plain.position));
        }
    }
}
