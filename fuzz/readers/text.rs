//! LLVM's text.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| bisel_fuzz::read_and_compile(input));
