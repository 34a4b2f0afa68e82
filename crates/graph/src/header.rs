//! The C header for a program's public functions.
//!
//! A name that C cannot spell gets an alias in the object. An assembler label would not stay data.

use std::collections::BTreeSet;
use std::fmt::Write;

use bisel_ir::Type;

use crate::{Entry, Form, Kind};

const OPENING: &str =
    "/* Written by Bisel. A descriptor's `aligned + offset` is its first element. The functions
   do not read what a type fixes: sizes, strides, and the offset unless it is `?`.
   Release a tensor that is returned with free(result.allocated). */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {
#endif
";
const CLOSING: &str = "\n#ifdef __cplusplus\n}\n#endif\n";

/// Halves are their bits, as C has no type for them on every target.
fn element(ty: Type) -> Option<&'static str> {
    Some(match ty {
        Type::I1 => "bool",
        Type::I8 => "int8_t",
        Type::I16 => "int16_t",
        Type::I32 => "int32_t",
        Type::I64 => "int64_t",
        Type::F16 | Type::BF16 => "uint16_t",
        Type::F32 => "float",
        Type::F64 => "double",
        _ => return None,
    })
}

fn c_type(kind: &Kind) -> Option<String> {
    match (kind.form, kind.element) {
        (Form::Vector, _) | (Form::Scalar, Type::BF16) => None,
        (Form::Scalar, Type::F16) => Some("_Float16".into()),
        (Form::Scalar, ty) => element(ty).map(String::from),
        _ => Some(format!("bisel_memref_{}d_{}", kind.shape.len(), kind.element)),
    }
}

fn descriptor(kind: &Kind) -> Option<String> {
    let (name, element, rank) = (c_type(kind)?, element(kind.element)?, kind.shape.len());
    let layout = if rank > 0 { format!(", sizes[{rank}], strides[{rank}]") } else { String::new() };
    let guard = name.to_uppercase();
    Some(format!(
        "\n#ifndef {guard}\n#define {guard}\n\
         typedef struct {{ {element} *allocated, *aligned; int64_t offset{layout}; }} {name};\n#endif\n"
    ))
}

/// What C calls the wrapper of the entry with that number, if it cannot spell the real name.
pub fn alias(name: &[u8], number: usize) -> Option<String> {
    let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
    let spelled: String = name.iter().map(plain).collect();
    (spelled.as_bytes() != name).then(|| format!("bisel_{number}_{spelled}"))
}

/// `None` if C lacks one of its types, or would have to define it and cannot spell it.
fn declaration(entry: &Entry, number: usize) -> Option<String> {
    let name = match alias(&entry.name, number) {
        Some(alias) => entry.is_defined.then_some(alias)?,
        None => format!("_mlir_ciface_{}", String::from_utf8_lossy(&entry.name)),
    };
    let (mut text, mut params) = (String::new(), Vec::new());
    let result = match &entry.results[..] {
        [] => "void".into(),
        [only] if !only.is_buffer() => c_type(only)?,
        [only] => {
            params.push(format!("{} *result", c_type(only)?));
            "void".into()
        }
        several => {
            let field = |(index, kind)| Some(format!(" {} result{index};", c_type(kind)?));
            let fields: String = several.iter().enumerate().map(field).collect::<Option<_>>()?;
            text = format!("typedef struct {{{fields} }} bisel_results{name};\n");
            params.push(format!("bisel_results{name} *results"));
            "void".into()
        }
    };
    for (index, kind) in entry.params.iter().enumerate() {
        let (constant, star) = if kind.is_buffer() { ("const ", "*") } else { ("", "") };
        params.push(format!("{constant}{} {star}arg{index}", c_type(kind)?));
    }
    let params = if params.is_empty() { "void".into() } else { params.join(", ") };
    Some(format!("{text}{result} {name}({params});\n"))
}

pub fn write(entries: &[Entry]) -> String {
    let kinds = entries
        .iter()
        .filter(|it| it.has_c_interface)
        .flat_map(|entry| entry.params.iter().chain(&entry.results));
    let descriptors: BTreeSet<_> =
        kinds.filter(|kind| kind.is_buffer()).filter_map(descriptor).collect();
    let mut text: String = [OPENING.to_string()].into_iter().chain(descriptors).collect();
    for (number, entry) in entries.iter().enumerate().filter(|it| it.1.has_c_interface) {
        let list =
            |kinds: &[Kind]| kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join(", ");
        let declaration = declaration(entry, number);
        let declaration = declaration
            .as_deref()
            .unwrap_or("/* C cannot spell its name or one of its types. */\n");
        write!(
            text,
            "\n/* ({}) -> ({}) */\n{declaration}",
            list(&entry.params),
            list(&entry.results)
        )
        .expect("it is a string");
    }
    text + CLOSING
}
