//! Constant tensors: their bytes from each way to write them, and their symbols.
//!
//! A constant gets into the object only when code asks for its address. So weights that a back end
//! rearranges are not there twice.

use std::hash::BuildHasher;

use bisel_ir::{Data, Linkage, Module, Symbol, SymbolData, SymbolKind, Type};
use bisel_mlir::{Attribute, Dictionary, Parser, Token};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::attributes::{Res, builtin};
use crate::{Kind, PADDING};

#[derive(Default)]
pub struct Constants {
    all: Vec<(Vec<u8>, Option<Symbol>)>,
    by_hash: FxHashMap<u64, u32>,
}

impl Constants {
    /// Equal bytes are kept once, so weights that many kernels pack alike stay in the cache.
    pub fn add(&mut self, bytes: Vec<u8>) -> u32 {
        let next = self.all.len() as u32;
        let known = *self.by_hash.entry(FxBuildHasher.hash_one(&bytes)).or_insert(next);
        if known != next && self.bytes(known) == bytes {
            return known;
        }
        self.all.push((bytes, None));
        next
    }

    pub fn bytes(&self, constant: u32) -> &[u8] {
        &self.all[constant as usize].0
    }

    pub fn symbol(&mut self, constant: u32, module: &mut Module) -> Symbol {
        let (bytes, symbol) = &mut self.all[constant as usize];
        *symbol.get_or_insert_with(|| {
            let mut data = variable(module, b"", bytes, bytes.len() as u64 + PADDING, true);
            (data.linkage, data.dso_local) = (Linkage::Private, true);
            module.add_symbol(data)
        })
    }
}

pub fn variable(
    module: &mut Module,
    name: &[u8],
    bytes: &[u8],
    size: u64,
    read_only: bool,
) -> SymbolData {
    let start = module.data.len();
    module.data.extend_from_slice(if bytes.iter().all(|&byte| byte == 0) { &[] } else { bytes });
    let data = Data { size, bytes: start..module.data.len(), read_only, ..Data::default() };
    let symbol = SymbolData::new(module.add_name(name), SymbolKind::Data(data));
    SymbolData { align_log2: PADDING.ilog2() as u8, ..symbol }
}

fn converted<From: FloatConvert<To>, To: Float>(bits: u64) -> u64 {
    From::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
}

/// The bits of a half as an `f32`.
pub fn widen(half: Type, bits: u64) -> u32 {
    (if half == Type::F16 { converted::<Half, Single>(bits) } else { bits << 16 }) as u32
}

pub fn float_bits(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F16 => converted::<Double, Half>(number.to_bits()),
        Type::BF16 => converted::<Double, BFloat>(number.to_bits()),
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

/// The bits of one number.
pub fn number(attribute: &Attribute, ty: Type) -> Res<u64> {
    let range = if ty.is_float() { 0 } else { -1i128 << (ty.bits() - 1) }..1i128 << ty.bits();
    match *attribute.untyped() {
        Attribute::Bool(truth) if ty == Type::I1 => Ok(truth.into()),
        Attribute::Integer(number) if range.contains(&number) => {
            Ok(number as u64 & (u64::MAX >> (64 - ty.bits())))
        }
        Attribute::Float(number) if ty.is_float() => Ok(float_bits(ty, number)),
        ref other => Err(format!("`{:.40}` is no `{ty}`", other.to_string())),
    }
}

pub enum Elements {
    /// The bits of each.
    Splat(u64),
    Bytes(Vec<u8>),
}

impl Elements {
    /// `metadata` has the file's resources.
    pub fn read(attribute: &Attribute, kind: &Kind, metadata: &Dictionary) -> Res<Elements> {
        let size = kind.size() as usize;
        let bytes = match (builtin(attribute, "dense"), builtin(attribute, "dense_resource")) {
            (Some(text), _) => {
                let (mut parser, mut bytes) = (Parser::new(text), Vec::new());
                match parser.token() {
                    Token::End => {}
                    Token::String => {
                        bytes = unpacked(hex(parser.peek().trim_matches('"').as_bytes())?, kind)
                    }
                    _ => {
                        let shape = if parser.peek() == "[" { &kind.shape[..] } else { &[] };
                        literal(&mut parser, shape, kind.element, &mut bytes)
                            .map_err(|error| error.message)?;
                        parser
                            .take(Token::End, "the end of the elements")
                            .map_err(|error| error.message)?;
                    }
                }
                bytes
            }
            (_, Some(name)) => resource(name.trim().trim_matches('"'), metadata)?,
            _ => return Err("only `dense` and `dense_resource` elements are supported".into()),
        };
        if bytes.len() != size && bytes.len() as u64 != kind.bytes() {
            return Err(format!(
                "the elements have {} bytes, but a `{kind}` has {}",
                bytes.len(),
                kind.bytes()
            ));
        }
        Ok(match bytes.get(..size).filter(|first| bytes.chunks(size).all(|it| it == *first)) {
            Some(first) => Elements::Splat(little_endian(first)),
            None => Elements::Bytes(bytes),
        })
    }

    /// Zeros give none.
    pub fn into_bytes(self, kind: &Kind) -> Res<Vec<u8>> {
        match self {
            Elements::Splat(0) => Ok(Vec::new()),
            Elements::Splat(_) if kind.bytes() > 1 << 30 => {
                Err("a global of over 1 GiB with one value throughout must be zero".into())
            }
            Elements::Splat(bits) => {
                Ok(bits.to_le_bytes()[..kind.size() as usize].repeat(kind.count() as usize))
            }
            Elements::Bytes(bytes) => Ok(bytes),
        }
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn literal(
    parser: &mut Parser,
    shape: &[u64],
    ty: Type,
    bytes: &mut Vec<u8>,
) -> bisel_mlir::Result<()> {
    let Some((&extent, inner)) = shape.split_first() else {
        let bits = number(&parser.untyped_attribute()?, ty)
            .map_err(|message| parser.span().error(message))?;
        bytes.extend_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
        return Ok(());
    };
    parser.expect("[")?;
    match parser.list("]", |parser| literal(parser, inner, ty, bytes))?.len() as u64 {
        count if count == extent => Ok(()),
        count => Err(parser
            .span()
            .error(format!("a list has {count} elements where the type has {extent}"))),
    }
}

/// A string of `i1` has eight in a byte.
fn unpacked(bytes: Vec<u8>, kind: &Kind) -> Vec<u8> {
    match bytes[..] {
        _ if kind.element != Type::I1 => bytes,
        _ if bytes.len() as u64 == kind.count().div_ceil(8) => {
            (0..kind.count() as usize).map(|bit| bytes[bit / 8] >> (bit % 8) & 1).collect()
        }
        _ => bytes.into_iter().map(|byte| byte & 1).collect(),
    }
}

fn resource(name: &str, metadata: &Dictionary) -> Res<Vec<u8>> {
    let blobs = ["dialect_resources", "builtin"].into_iter().try_fold(metadata, |outer, key| {
        match outer.get(key) {
            Some(Attribute::Dictionary(inner)) => Some(inner),
            _ => None,
        }
    });
    let text = blobs.and_then(|it| it.get(name)?.as_bytes());
    let text = text.ok_or_else(|| format!("the file has no data for the resource `{name}`"))?;
    // The first four bytes give an alignment.
    text.strip_prefix(b"0x")
        .and_then(|it| digits(it.get(8..)?))
        .ok_or_else(|| format!("the resource `{name}` is not valid"))
}

fn hex(text: &[u8]) -> Res<Vec<u8>> {
    text.strip_prefix(b"0x")
        .and_then(digits)
        .ok_or_else(|| "the elements are not pairs of hexadecimal digits".into())
}

/// Without a branch for each digit, since there may be a billion.
fn digits(text: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_chunks::<2>() else { return None };
    let is_valid = text.iter().fold(true, |all, digit| all & digit.is_ascii_hexdigit());
    let value = |digit: u8| (digit & 15) + 9 * (digit >> 6);
    is_valid.then(|| pairs.iter().map(|&[high, low]| value(high) << 4 | value(low)).collect())
}
