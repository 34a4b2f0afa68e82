//! The description language.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(bisel_rulec::compile(&[bisel_rulec::Source { name: "input".into(), text: text.into() }]));
});
