//! Debug information that makes no sense must not stop a compilation, or change its code.

mod support;

use std::path::Path;

use bisel::{OptLevel, Options};
use object::{Object, ObjectSection};

fn code_of(text: &str) -> [Vec<u8>; 2] {
    [OptLevel::None, OptLevel::Speed].map(|level| code_at(level, text))
}

fn code_at(level: OptLevel, text: &str) -> Vec<u8> {
    let (mut bytes, mut options) = (Vec::new(), Options::default());
    options.opt_level = level;
    bisel::compile(text.as_bytes(), &options, &mut bytes).unwrap();
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).unwrap();
    file.section_by_name(".text").unwrap().data().unwrap().to_vec()
}

#[test]
fn references_may_lead_anywhere() {
    for (name, level) in
        [("optimised.c", "-O2"), ("types-and-scopes.c", "-O0"), ("classes.cpp", "-O1")]
    {
        let folder = tempfile::tempdir().unwrap();
        let (source, ir) = (
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/debugger").join(name),
            folder.path().join("test.ll"),
        );
        support::X86_64.front_end(&source, &ir, &[level, "-g", "-S"]);
        let text = std::fs::read_to_string(ir).unwrap();
        let (nodes, expected) = (text.matches("\n!").count() as u64, code_of(&text));
        let mut state = 1u64;
        let mut below = |limit: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) % limit
        };
        for round in 0..60 {
            // Only the fields of nodes: without their locations, jumps would be compiled differently.
            let redirect = |(index, piece): (usize, &str)| {
                let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
                let is_changed = index > 0 && rest.len() < piece.len() && below(100) <= round;
                if is_changed { format!("{}{rest}", below(nodes / 2)) } else { piece.to_owned() }
            };
            let damaged: Vec<_> = text.split(": !").enumerate().map(redirect).collect();
            assert!(code_of(&damaged.join(": !")) == expected, "{name}, round {round}");
        }
    }
}
