//! Single instructions at their corners, and text that must be refused.

use crate::{HEADER, Program};
use bisel_warps::Module;

const REGISTERS: &str =
    ".reg .b16 %h, %g; .reg .b32 %r, %s, %lane; .reg .b64 %d, %out; .reg .pred %p, %q, %mine;";

#[test]
fn corners_are_as_the_manual_has_them() {
    let lines = include_str!("instructions.txt").lines().filter(|line| !line.starts_with('#'));
    let cases: Vec<_> = lines.filter_map(|line| line.split_once(' ')).collect();
    let mut ptx = format!("{HEADER}.entry all(.param .u64 out) {{\n{REGISTERS}\n");
    ptx += "ld.param.u64 %out, [out]; mov.u32 %lane, %laneid; setp.eq.u32 %mine, %lane, 5;\n";
    for (index, (_, code)) in cases.iter().enumerate() {
        ptx += &format!("{code} @%mine st.global.b32 [%out+{}], %r;\n", 4 * index);
    }
    let results = Program::new(&(ptx + "}")).run("all", [1, 32], cases.len(), &[]).unwrap();
    let wrong: Vec<_> = (cases.iter().zip(results))
        .filter(|((expected, _), result)| *expected != format!("{result:08x}"))
        .map(|((expected, code), result)| format!("{code} gives {result:08x}, not {expected}"))
        .collect();
    assert!(cases.len() > 100 && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_is_not_understood_is_refused() {
    for (code, expected) in [
        ("wgmma.fence.sync.aligned;", "the instruction `wgmma` is not supported"),
        ("add.s32.quickly %r, %r, 1;", "`.quickly` is not supported on this `add`"),
        ("add.ftz.s32 %r, %r, 1;", "`.ftz` is not supported"),
        ("ld.shared::cluster.u32 %r, [%s];", "`.shared::cluster` is not supported"),
        ("fma.f32 %r, %r, %r, %r;", "a rounding such as `.rn` is missing"),
        ("add.s32 %r, %r;", "an operand is missing"),
        ("add.s32 %r, %r, 1, 2;", "too many operands"),
        ("add.s64 %d, %d, %r;", "`%r` does not suit"),
        ("mov.u32 %r, %pm0;", "`%pm0` is not declared"),
        ("bra away; }", "the label `away` of line 6 is not defined"),
        ("ld.global.v2.u32 %r, [%d];", "expected a vector of 2"),
        ("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 %r;", "not supported on these types"),
    ] {
        let ptx = format!("{HEADER}.entry k() {{\n{REGISTERS}\n{code}\n}}");
        let error = Module::parse(&ptx).err().unwrap_or_else(|| panic!("{code} is accepted"));
        assert!(
            error.starts_with(&format!("line 6, `{code}`")) && error.contains(expected),
            "{error}"
        );
    }
    let ptx = format!("{HEADER}.extern .func away();\n.entry k() {{ call away; }}");
    assert_eq!(
        Module::parse(&ptx).err().unwrap(),
        "`away` is used, but the module does not define it"
    );
}
