//! The JIT's reader of ELF objects.

#![no_main]

libfuzzer_sys::fuzz_target!(|object: &[u8]| bisel_jit::rehearse(object));
