//! LLVM's bitcode.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(b"BC\xc0\xde") || input.starts_with(b"\xde\xc0\x17\x0b") {
        bisel_fuzz::read_and_compile(input);
    }
});
