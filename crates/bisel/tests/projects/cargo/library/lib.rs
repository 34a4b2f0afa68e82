/// Panics for zero.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn share(parts: u32) -> u32 {
    assert!(parts > 0, "no parts");
    in_other_convention(84) / parts
}

#[unsafe(no_mangle)]
pub fn add_all(sums: &mut [u32], terms: &[u32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.wrapping_add(*term));
}

#[cfg(not(feature = "refused"))]
extern "sysv64" fn in_other_convention(number: u32) -> u32 {
    number
}

#[cfg(feature = "refused")]
#[inline(never)]
extern "win64" fn in_other_convention(number: u32) -> u32 {
    number
}
