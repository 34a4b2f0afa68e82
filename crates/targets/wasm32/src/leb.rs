//! Numbers and names as the binary format has them.

/// The size of a number that the linker may replace.
pub const PADDED: usize = 5;

#[inline]
pub fn unsigned(mut number: u64, mut put: impl FnMut(u8)) {
    while number >= 0x80 {
        put(number as u8 | 0x80);
        number >>= 7;
    }
    put(number as u8);
}

#[inline]
pub fn signed(mut number: i64, mut put: impl FnMut(u8)) {
    while !(-64..64).contains(&number) {
        put(number as u8 | 0x80);
        number >>= 7;
    }
    put(number as u8 & 0x7f);
}

/// Of a number that is a `u32` or an `i32`.
pub fn padded(number: i64) -> [u8; PADDED] {
    std::array::from_fn(|at| {
        (number >> (7 * at)) as u8 & 0x7f | if at + 1 < PADDED { 0x80 } else { 0 }
    })
}

pub trait Put {
    fn number(&mut self, number: usize);
    fn signed(&mut self, number: i64);
    /// With its length first.
    fn sized(&mut self, bytes: &[u8]);
}

impl Put for Vec<u8> {
    #[inline]
    fn number(&mut self, number: usize) {
        unsigned(number as u64, |byte| self.push(byte));
    }

    #[inline]
    fn signed(&mut self, number: i64) {
        signed(number, |byte| self.push(byte));
    }

    #[inline]
    fn sized(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.extend_from_slice(bytes);
    }
}
