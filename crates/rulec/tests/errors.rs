//! Snapshots of the errors for faulty descriptions. `INSTA_UPDATE=always` rewrites them.

use bisel_rulec::{Source, compile};

const MACHINE: &str = r#"
class gpr holds i32 { r0 r1 r2 r3 }
class fpr holds f32 { f0 f1 f2 f3 }
feature fast "fast"
inst li(d: out gpr, k: s32) "li {d}, {k}" => bits(k, 0b000001, d)
inst fli(d: out fpr, k: u32) "fli {d}, {k}" => bits(k, 0b000010, d)
inst add {
    (d: out gpr, a: gpr, b: gpr) "add {d}, {a}, {b}" => bits(0b01, b, a, d)
    (d: out gpr, a: gpr, k: s4) "add {d}, {a}, {k}" => bits(0x01, k, a, d)
}
inst mul(d: out gpr, a: gpr, b: gpr) needs fast cost 3 "mul {d}, {a}, {b}" => bits(0b10, b, a, d)
inst clear(d: out gpr) sets_flags "clear {d}" => bits(0b110000, d)
rule const.i32(k) => li(k)
rule const.f32(k) => fli(k)
"#;

fn translate(rules: &str) -> Result<String, String> {
    let files = [("machine.rules", MACHINE), ("test.rules", rules)];
    compile(&files.map(|(name, text)| Source { name: name.into(), text: text.into() }))
}

macro_rules! errors {
    ($($name:ident: $rules:literal,)*) => {$(
        #[test]
        fn $name() {
            let error = translate($rules).expect_err("the description is faulty");
            insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, { insta::assert_snapshot!(error) });
        }
    )*};
}

errors! {
    wrong_type_of_operand: "legal fadd.f32\nrule fadd.f32(a, b) => add(a, b)",
    wrong_type_of_result: "legal bitcast.f32.i32\nrule bitcast.f32.i32(a) => a",
    wrong_type_in_pattern: "legal add.i32\nrule add.i32(a, fneg.f32(b)) => a",
    wrong_type_for_operation: "legal add.T for T in i32, f32",
    missing_base_rule: "legal add.i32\nrule add.i32(a, k: s4) => add(a, k)",
    base_rule_needs_a_feature: "legal mul.i32\nrule mul.i32(a, b) if fast => mul(a, b)",
    two_rules_tie: "legal add.i32\nrule add.i32(a, b) => add(a, b)\nrule add.i32(x, y) => add(y, x)",
    mirrored_rules_tie: "legal add.i32\nrule add.i32(a, b) => add(a, b)\nrule add.i32(a, k: s4) => add(a, k)\nrule add.i32(k: s4, a) => add(a, k)",
    rule_never_chosen: "legal add.i32\nrule add.i32(a, b) => add(a, b)\nrule add.i32(a, k: s4) => add(add(add(a, k), 0), 0)",
    rule_for_illegal_operation: "rule add.i32(a, b) => add(a, b)",
    field_overflows_its_encoding: "inst inc(d: inout gpr, k: u8) \"inc {d}, {k}\" => bits(k:6, d)",
    constant_overflows_its_field: "inst op(d: out gpr) \"{op} {d}\" => bits(code:6, d) for (op, code) in (low, 63), (high, 64)",
    immediate_overflows_its_form: "legal sub.i32\nrule sub.i32(a, k: s4) => add(a, -k)",
    fields_are_not_whole_bytes: "inst nop(d: gpr) \"nop {d}\" => bits(0b10000, d)",
    form_needs_a_feature: "legal mul.i32\nrule mul.i32(a, b) => mul(a, b)",
    constant_changes_the_flags: "rule const.i32(0) => clear()",
    unknown_operand_in_syntax: "inst nop() \"nop {d}\" => bits(0x00)",
    twin_needs_no_more_features: "inst clear(d: out gpr) \"clr {d}\" => bits(0b110001, d)",
    native_gives_the_wrong_class: "native \"f\"(i32, i32) -> f32 => add",
    native_constant_overflows_its_form: "native \"f\"(i32, const i32) -> i32 => add",
    native_needs_a_feature: "native \"f\"(a: i32) -> i32 => add(mul(a, a), a)",
    processor_like_an_unknown_one: "cpu \"new\" like \"old\" has fast",
    base_rule_for_one_tier: "legal add.i32\ntier fast\nrule add.i32(a, b) => add(a, b)",
    fast_rule_matches_a_value_twice: "legal add.i32\nrule add.i32(a, a) => add(a, a)",
    repeat_of_another_type: "tier optimizing\nrule add.i32(a, bitcast.i32.f32(a)) => a",
    fragment_of_another_tier: "tier optimizing\nfragment any(i32) -> gpr { a => a }\ntier both\nrule add.i32(a: any, b) => add(a, b)",
    fragment_passes_a_value_to_itself: "tier optimizing\nfragment any(i32) -> gpr { a => a; a: any => a }",
    timing_lacks_a_column: "core a like \"a\" issues 1 loads 2\ncore b like \"b\" issues 4 loads 4\ntiming add = 1 1/2",
    timing_of_an_unknown_form: "core a like \"a\" issues 1 loads 2\ntiming add(gpr, fpr) = 1 1",
    pointer_after_the_classes: "pointer i32",
    unclosed_bracket: "legal add.i32\nrule add.i32(a, b => add(a, b)",
}

#[test]
fn a_cheaper_rule_is_tried_first_wherever_it_stands() {
    let rust = translate(
        "legal add.i32\nrule add.i32(a, b) => add(a, b)\nrule add.i32(a, k: s4) => add(a, k)",
    )
    .unwrap();
    let position =
        |outline: &str| rust.find(outline).unwrap_or_else(|| panic!("no {outline} in\n{rust}"));
    assert!(position("// add.i32(_, -8..7)") < position("// add.i32(-8..7, _)"));
    assert!(position("// add.i32(-8..7, _)") < position("// add.i32(_, _)"));
}

#[test]
fn the_fast_selector_does_not_try_rules_of_the_optimizing_tier() {
    let rules = "legal add.i32\nrule add.i32(a, b) => add(a, b)\n\
        tier optimizing\nrule add.i32(a, k: s4) => add(a, k)";
    let rust = translate(rules).unwrap();
    let (select, rest) = rust.split_once("fn apply<").unwrap();
    assert!(!select.contains("// add.i32(_, -8..7)") && rest.contains("// add.i32(_, -8..7)"));
}

#[test]
fn tabled_forms_that_differ_in_numbers_share_an_encoder() {
    let forms = "encoding unary(code: u6, d: u2) = bits(code, d)\n\
        inst op(d: inout gpr) tabled \"{op} {d}\" => unary(code, d) for (op, code) in (inc, 1), (dec, 2)";
    let rust = translate(forms).unwrap();
    assert_eq!(rust.matches("fn encode_").count(), 1);
    assert!(!rust.contains("fn emit_inc"));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let rules = "legal add.i32\nrule add.i32(a, b) => add(a, b)\n";
    assert_eq!(
        translate(&format!("\u{feff}{}", rules.replace('\n', "\r\n"))).unwrap(),
        translate(rules).unwrap()
    );
}

#[test]
fn every_prefix_of_a_description_is_translated_or_refused() {
    let outcomes: Vec<bool> = (0..=MACHINE.len())
        .map(|end| compile(&[Source { name: "cut".into(), text: MACHINE[..end].into() }]).is_ok())
        .collect();
    assert!(outcomes[MACHINE.len()] && outcomes.contains(&false));
}

#[test]
fn an_address_before_any_class_is_refused() {
    let texts = [
        "encoding base(m: mem) = bytes(m.base, 1)",
        "sequence place(s: symbol) -> mem = at(s, 1, 0, 0)",
        "native \"same\"(p: ptr) -> i64 => p",
    ];
    for text in texts {
        let error = compile(&[Source { name: "first".into(), text: text.into() }]).unwrap_err();
        assert!(error.contains("an address needs a class of registers"), "{error}");
    }
}

#[test]
fn the_first_class_holds_addresses_of_the_declared_type() {
    let with = |pointer: &str, rules: &str| {
        compile(&[Source { name: "all".into(), text: format!("{pointer}{MACHINE}{rules}") }])
    };
    let addresses = "rule symbol.i32(s) => li(0)\nrule block.i32(place) => li(0)\n";
    with("pointer i32", &format!("{addresses}native \"same\"(p: ptr) -> i32 => p")).unwrap();
    let error = with("pointer i32", "").unwrap_err();
    assert!(error.contains("missing base rule: `symbol.i32`"), "{error}");
    let error = with("pointer f32", addresses).unwrap_err();
    assert!(error.contains("a pointer is an `i32` or an `i64`"), "{error}");
}

#[test]
fn a_cell_may_have_dots() {
    let rust = translate(
        "table Steps = (step.up, 1), (step.far.down, 2)\n\
         inst op(d: inout gpr) \"{op} {d}\" => bits(code:6, d) for (op, code) in Steps\n\
         native \"own.{op}\"(i32) -> i32 => op for op in Steps",
    )
    .unwrap();
    for name in ["step.up", "step.far.down"] {
        for text in [format!("name: \"{name}\""), format!("name: \"own.{name}\"")] {
            assert!(rust.contains(&text), "no {text} in\n{rust}");
        }
    }
}
