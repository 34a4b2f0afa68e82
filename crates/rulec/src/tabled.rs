//! Keeps thousands of vector instructions cheap to build.
//!
//! A `tabled` form has no functions of its own. Rules emit it by interpreting its entry in the
//! table of forms, and forms whose encoders differ only in their numbers share one.

use crate::model::{Form, Model};
use crate::rust::{self, Lines, put};
use crate::types::Ty;

pub const MAX_OUTPUTS: usize = 4;

/// The Rust expression that encodes a form from `code` and `operands`.
pub fn encoder(model: &mut Model, operands: &str, check: &str, body: &Lines) -> String {
    let mut lines = vec![format!("let [{operands}] = *operands else {{ return false }};")];
    put!(lines, "if !({check}) {{ return false; }}");
    lines.extend_from_slice(body);
    put!(lines, "true");
    let (text, numbers) = without_numbers(&lines.join("\n"));
    let signature = "(code: &mut Code, operands: &[Operand], numbers_: &[i64]) -> bool";
    let name = share(model, "encode", signature, text);
    format!("{name}(code, operands, &[{}])", rust::list(numbers))
}

/// The name of a function with this body, which is generated only the first time.
pub fn share(model: &mut Model, prefix: &str, signature: &str, body: String) -> String {
    let name = format!("{prefix}_{}", model.shared.len());
    let known = model.shared.entry(body).or_insert_with_key(|body| {
        put!(model.functions, "#[inline(never)]");
        put!(model.functions, "fn {name}{signature} {{");
        model.functions.extend(body.lines().chain(["}"]).map(String::from));
        name
    });
    known.clone()
}

/// The name of a constant slice with these items, which many rows of a table have in common.
pub fn share_slice(model: &mut Model, item: &str, items: String) -> String {
    let name = format!("SHARED_{}", model.shared.len());
    let known = model.shared.entry(format!("&[{item}] = &[{items}]")).or_insert_with_key(|text| {
        put!(model.functions, "const {name}: {text};");
        name
    });
    known.clone()
}

/// Replaces each `i64` literal by an element of `numbers_`, and gives those elements.
fn without_numbers(code: &str) -> (String, Vec<String>) {
    let (mut text, mut numbers) = (String::new(), Vec::new());
    let is_boundary = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    for piece in code.split_inclusive(is_boundary) {
        let word = piece.trim_end_matches(is_boundary);
        match word
            .strip_suffix("i64")
            .filter(|_| word.starts_with(|first: char| first.is_ascii_digit()))
        {
            Some(number) => {
                text += &format!("numbers_[{}]{}", numbers.len(), &piece[word.len()..]);
                numbers.push(number.to_string());
            }
            None => text += piece,
        }
    }
    (text, numbers)
}

/// The Rust expression that emits form number `index`, and gives its outputs.
pub fn call(form: &Form, index: usize, inputs: &[String]) -> String {
    let arguments = form.inputs().zip(inputs).map(|(operand, code)| match operand.ty {
        Ty::Reg(_) => format!("Argument::Value({code})"),
        Ty::Mem => format!("Argument::Address({code})"),
        Ty::Label => format!("Argument::Label({code})"),
        Ty::Symbol => format!("Argument::Symbol({code})"),
        _ => format!("Argument::Number({code})"),
    });
    let outputs = rust::list((0..form.outputs().count()).map(|index| format!("outputs_[{index}]")));
    format!(
        "{{ let outputs_ = native::emit_form(emit, &FORMS[{index}], &mut [{}]); ({outputs}) }}",
        rust::list(arguments)
    )
}
