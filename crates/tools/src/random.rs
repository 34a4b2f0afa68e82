//! SplitMix64, so that a seed means the same test everywhere and for good.

use num_bigint::BigUint;

pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (self.word() % u64::from(limit)) as u32
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// One of the words of a list.
    pub fn pick_word(&mut self, list: &'static str) -> &'static str {
        self.pick(&list.split_whitespace().collect::<Vec<_>>())
    }

    pub fn bits(&mut self, count: u32) -> BigUint {
        let digits = (0..count.div_ceil(32)).map(|_| self.word() as u32).collect();
        BigUint::new(digits) % (BigUint::from(1u8) << count)
    }
}
