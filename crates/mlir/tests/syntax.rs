//! The generic form survives reading and printing, and no input gets past the limits.

use bisel_mlir::{Attribute, GenericOnly, MAX_DEPTH, Parser, Printer, parse};

const SAMPLE: &str = r#"// A comment.
#map = affine_map<(d0, d1) -> (d1)>
!row = tensor<?x0x4xf32, #sparse.encoding<{a = "}>"}>>
"test.outer"() <{sym_name = "a\22\FF\n"}> ({
^bb0(%arg0: !row loc(#later), %1: memref<*xi8, 3>):
  %x:2, %y = "test.three"(%arg0) {map = #map, "odd key", n = -7 : si12} : (!row) -> (i1, index, bf16)
  "test.br"(%x#1, %x#0)[^next] : (index, i1) -> () loc(fused<[1, 2]>["a.c":3:4, unknown])
^next(%p: vector<[4]x2xui8>, %q: (i32) -> ((i8) -> none)):
  "test.end"() {a = [1.0e-9, 0x7FC00000 : f32, @a::@"b c", dense<[1, 2]> : tensor<2xi32>]} : () -> ()
}, {}) {set = affine_set<(d0) : (d0 >= 0, d0 <= 4)>} : () -> ()
#later = loc(callsite("f"("a.c":1:2 to 3:4) at "g"))
{-# dialect_resources: { builtin: { weights: "0x0400000001" } } #-}
"#;

const PRINTED: &str = r#""test.outer"() ({
^bb0(%arg0: tensor<?x0x4xf32, #sparse.encoding<{a = "}>"}>> loc(callsite("f"("a.c":1:2) at "g")), %1: memref<*xi8, 3>):
  %x:2, %y = "test.three"(%arg0) {map = affine_map<(d0, d1) -> (d1)>, "odd key", n = -7 : si12} : (tensor<?x0x4xf32, #sparse.encoding<{a = "}>"}>>) -> (i1, index, bf16)
  "test.br"(%x#1, %x)[^next] : (index, i1) -> () loc(fused<[1, 2]>["a.c":3:4, unknown])
^next(%p: vector<[4]x2xui8>, %q: (i32) -> ((i8) -> none)):
  "test.end"() {a = [1.0e-9, 0x7FC00000 : f32, @a::@"b c", dense<[1, 2]> : tensor<2xi32>]} : () -> ()
}, {
}) {sym_name = "a\22\FF\0A", set = affine_set<(d0) : (d0 >= 0, d0 <= 4)>} : () -> ()
"#;

fn reprint(text: &[u8]) -> Result<String, String> {
    let document = parse(text, &GenericOnly).map_err(|error| {
        format!("{error} at `{}`", String::from_utf8_lossy(&text[error.span.range()]))
    })?;
    let mut out = String::new();
    let mut printer = Printer::new(&mut out, &GenericOnly, 0);
    document.operations.iter().for_each(|operation| printer.operation(operation));
    Ok(out)
}

#[test]
fn the_generic_form_round_trips() {
    assert_eq!(reprint(SAMPLE.as_bytes()).unwrap(), PRINTED);
    assert_eq!(reprint(PRINTED.as_bytes()).unwrap(), PRINTED);
    let metadata = parse(SAMPLE.as_bytes(), &GenericOnly).unwrap().metadata.to_string();
    assert_eq!(metadata, r#"{dialect_resources = {builtin = {weights = "0x0400000001"}}}"#);
}

#[test]
fn floats_keep_their_bits() {
    for number in [0.0, -0.0, 0.1, 1e300, -5e-324, f64::MAX, 1e16] {
        let text = Attribute::Float(number).to_string();
        let Ok(Attribute::Float(read)) = Parser::new(&text).attribute() else { panic!("{text}") };
        assert_eq!(read.to_bits(), number.to_bits());
    }
}

#[test]
fn errors_point_at_the_fault() {
    for (text, error) in [
        ("arith.addi", "the operation `arith.addi` is not supported at `arith.addi`"),
        (
            r#""a.b"(%x) : () -> ()"#,
            "the number of operands is 1, and of their types 0 at `() -> ()`",
        ),
        (r#""a.b"() {a, a} : () -> ()"#, "the attribute `a` is given twice at `{a, a}`"),
        (r#""a.b"() : () -> f33"#, "`f33` is no type at `f33`"),
        (
            r#""a.b"() : () -> () loc(#no)"#,
            r#"the alias `#no` is not defined at `"a.b"() : () -> ()`"#,
        ),
        (r#"#a = "\q""#, r#"the string has an unknown escape at `"\q"`"#),
        ("#a = \"open\n\"", "the string does not end at `\"`"),
        ("#a = #b.c<(>", "the brackets from here on do not match at `<`"),
        ("!a = vector<4f32>", "expected `x`, but found `f32` at `f32`"),
        ("#a = 1.0e999", "the number is out of range at `1.0e999`"),
        ("module {", "expected an operation, but the text ends at ``"),
    ] {
        assert_eq!(reprint(text.as_bytes()), Err(error.into()));
    }
}

#[test]
fn nesting_is_bounded() {
    let count = 100 * MAX_DEPTH;
    let chain = (1..count).map(|n| format!("#a{n} = [#a{}]\n", n - 1)).collect::<String>();
    for text in [
        "module {".repeat(count),
        format!("#a = {}", "[{a = ".repeat(count)),
        format!("!a = {}", "tuple<(".repeat(count)),
        format!("#a = loc({}", "fused[".repeat(count)),
        format!("{{-# {}", "a: {".repeat(count)),
        format!("#a0 = 1\n{chain}"),
    ] {
        assert!(reprint(text.as_bytes()).unwrap_err().contains("nested more than"));
    }
}

#[test]
fn a_short_text_cannot_make_a_huge_tree() {
    let doubling = (1..40).map(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1)).collect::<String>();
    for text in [format!("#a0 = 1\n{doubling}"), "%x:4000000000 = \"a.b\"() : () -> ()".into()] {
        assert!(reprint(text.as_bytes()).unwrap_err().contains("stands for far more"));
    }
}

#[test]
fn damage_never_panics() {
    for at in 0..SAMPLE.len() {
        let (before, after) = SAMPLE.split_at(at);
        for inserted in ["", "\"", "\\", "<", ">", "é", "#", "0x", "-", "}", "\0"] {
            for text in [[before, inserted].concat(), [before, inserted, &after[1..]].concat()] {
                drop(reprint(text.as_bytes()));
            }
        }
    }
    assert!(reprint(b"\xff").is_err());
}
