//! Small helpers for writing Rust that people can read.

use crate::ast::FunctionKind;
use crate::types::Ty;

pub type Lines = Vec<String>;

/// Appends a formatted line.
macro_rules! line {
    ($lines:expr, $($format:tt)*) => { $lines.push(format!($($format)*)) };
}
pub(crate) use line as put;

/// Rust's keywords, and the names that generated functions use themselves.
const RESERVED: &str = "as async await box break code const continue crate do dyn emit enum extern false \
    final fn gen impl in inst let loop macro match matcher mod move mut operands priv pub ref return self \
    static struct super trait true try type unsafe use value virtual where while yield";

pub fn identifier(name: &str) -> String {
    let name = name.replace('.', "_");
    if RESERVED.split(' ').any(|word| word == name) { name + "_" } else { name }
}

pub fn constant_name(name: &str) -> String {
    name.replace('.', "_").to_uppercase()
}

pub fn int(value: i64) -> String {
    match value {
        i64::MIN => "i64::MIN".into(),
        i64::MAX => "i64::MAX".into(),
        _ if value < 0 => format!("({value}i64)"),
        0..256 => format!("{value}i64"),
        _ => format!("{value:#x}i64"),
    }
}

pub fn ir_type(ty: bisel_ir::Type) -> String {
    match ty.raw() as usize {
        ..bisel_ir::Type::COMMON_COUNT => format!("Type::{}", constant_name(&ty.to_string())),
        raw => format!("Type::from_raw({raw:#x} /* {ty} */)"),
    }
}

pub fn type_name(ty: &Ty, within: FunctionKind) -> String {
    let is_sequence = within == FunctionKind::Sequence;
    match ty {
        Ty::Unit => "()",
        Ty::Bool(_) => "bool",
        Ty::Int(_) => "i64",
        Ty::Reg(_) if is_sequence => "Value",
        Ty::Reg(_) => "Reg",
        Ty::Mem if is_sequence => "Address",
        Ty::Mem => "Mem",
        Ty::Label => "Label",
        Ty::Symbol => "SymbolRef",
        Ty::Tuple(parts) => {
            return format!("({})", list(parts.iter().map(|part| type_name(part, within))));
        }
    }
    .into()
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Joins lines, indenting by the brackets that end and start them.
pub fn indent<'a>(lines: impl Iterator<Item = &'a String>) -> String {
    let (mut text, mut depth) = (String::new(), 0usize);
    for line in lines {
        depth = depth.saturating_sub(line.starts_with(['}', ']']).into());
        text.extend(["    ".repeat(depth).as_str(), line, "\n"]);
        depth += usize::from(line.ends_with(['{', '[']));
        if depth == 0 && line.starts_with(['}', ']']) {
            text.push('\n');
        }
    }
    text
}
