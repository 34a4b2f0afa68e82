//! The assembler, through module assembly. The first byte picks the target.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&first, text)) = input.split_first() else { return };
    let escaped: String = text.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let architecture = bisel_fuzz::ARCHITECTURES[usize::from(first) % 3];
    bisel_fuzz::compile(format!("module asm \"{escaped}\"").as_bytes(), Some(architecture));
});
