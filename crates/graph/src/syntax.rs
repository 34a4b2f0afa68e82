//! The custom forms of MLIR's operations, read into what their generic forms would give.
//!
//! Most are a line of `forms`. A value whose type the form does not state keeps `Type::None`. Nothing
//! is ever printed.

mod control;
mod forms;
mod pattern;
mod structured;

use bisel_mlir::{Dialects, Operation, Parser, Printer, Result, Token};

pub struct Forms;

/// How MLIR's own tools lower a dialect to ours.
const LOWERINGS: [(&str, &str); 5] = [
    (
        "tosa",
        "mlir-opt --tosa-to-linalg-pipeline --tosa-to-arith=include-apply-rescale --tosa-to-tensor --tosa-to-scf",
    ),
    ("stablehlo", "stablehlo-opt --stablehlo-legalize-to-linalg"),
    ("chlo", "stablehlo-opt --chlo-legalize-to-stablehlo --stablehlo-legalize-to-linalg"),
    (
        "torch",
        "torch-mlir-opt --torch-onnx-to-torch-backend-pipeline --torch-backend-to-linalg-on-tensors-backend-pipeline",
    ),
    ("affine", "mlir-opt --lower-affine"),
];

/// The message for a name, after the words that open it.
pub fn unsupported(opening: &str, name: &str) -> String {
    let lowering = LOWERINGS.iter().find(|it| name.split('.').next() == Some(it.0));
    let advice = lowering.map_or(String::new(), |it| format!("; lower it first with `{}`", it.1));
    format!("{opening}{name}` is not supported{advice}")
}

/// Whether the first thing that the text defines is one of MLIR's functions or globals, and not ours.
pub fn is_graph(input: &[u8]) -> bool {
    let Some(text) = input.utf8_chunks().next() else { return false };
    let (mut parser, mut previous) = (Parser::new(text.valid()), "");
    while parser.token() != Token::End {
        let name = parser.advance();
        let is_operation = previous != "=" && !matches!(parser.peek(), "=" | ":");
        match name.trim_matches('"').split_once('.').filter(|_| is_operation) {
            Some(("func", "func") | ("memref" | "ml_program", "global")) => return true,
            Some((dialect, _)) if dialect == "bisel" || dialect.ends_with("_func") => return false,
            _ => previous = name,
        }
    }
    false
}

impl Dialects for Forms {
    fn parse<'a>(
        &self,
        parser: &mut Parser<'a, '_>,
        operation: &mut Operation<'a>,
    ) -> Result<bool> {
        if !operation.name.contains('.') {
            operation.name = format!("func.{}", operation.name).into();
        }
        if let Some(form) = forms::of(&operation.name) {
            pattern::read(form, parser, operation)?;
        } else if crate::import::is_structured(&operation.name) {
            structured::read(parser, operation)?;
        } else if !control::read(parser, operation)? {
            return Err(operation.span.error(unsupported("the operation `", &operation.name)));
        }
        Ok(true)
    }

    fn has_form(&self, _: &Operation) -> bool {
        false
    }

    fn print(&self, _: &mut Printer, _: &Operation) {}
}

/// Whether the importer knows the operation.
pub fn is_known(name: &str) -> bool {
    forms::of(name).is_some()
        || crate::import::is_structured(name)
        || control::NAMES.contains(&name)
}
