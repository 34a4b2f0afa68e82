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

    /// [`vbr`](Bits::vbr) of width 6, without a loop.
    #[inline(always)]
    pub fn vbr6(&mut self) -> u64 {
        let word = self.peek();
        if let Some((number, width)) = short_vbr6(word) {
            self.position += u64::from(width);
            return number;
        }
        let last_chunks = !word & 0x82_0820;
        if last_chunks == 0 {
            let number;
            (number, self.position) = long_vbr6(*self);
            return number;
        }
        self.position += u64::from(last_chunks.trailing_zeros()) + 1;
        let chunks = word & (last_chunks ^ (last_chunks - 1));
        let pairs = chunks & 0x01_f01f | (chunks & 0x7c_07c0) >> 1;
        pairs & 0x3ff | (pairs >> 12) << 10
    }

    pub fn align_to_word(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

/// The number at the start of the word and its width, if it has one or two 6-bit chunks. Which of
/// those it is cannot be predicted, so that takes no branch.
#[inline(always)]
pub fn short_vbr6(word: u64) -> Option<(u64, u32)> {
    let has_second = word as u32 >> 5 & 1;
    let second = word as u32 >> 1 & 0x3e0 & has_second.wrapping_neg();
    (!word & 0x820 != 0).then_some((word & 0x1f | u64::from(second), 6 + 6 * has_second))
}

/// Takes a copy, so that its callers can keep theirs in registers.
#[inline(never)]
fn long_vbr6(mut bits: Bits) -> (u64, u64) {
    (bits.vbr(6), bits.position)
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
