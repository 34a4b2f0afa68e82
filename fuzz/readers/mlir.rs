//! Graphs, and our own text at any stage.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| bisel_fuzz::read_and_print(input));
