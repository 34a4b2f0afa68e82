//! How arguments and results lie in the `.param` variables through which PTX passes them.
//!
//! Each parameter of the source has one variable, and all results share one. The layouts are LLVM's.

use std::fmt;
use std::ops::Range;

use bisel_emit::Features;
use bisel_ir::{AbiParam, Extension, Role, Signature, Type};
use bisel_target::c::{Convention, Layout, Passing};

/// What the newest drivers allow a kernel. It also bounds the copies, which are unrolled.
const MAX_BYTES: u32 = 32764;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Of so many bits.
    Scalar(u32),
    Bytes {
        align: u32,
        size: u32,
    },
}

impl Shape {
    pub fn declare(self, name: impl fmt::Display) -> String {
        match self {
            Shape::Scalar(bits) => format!(".param .b{bits} {name}"),
            Shape::Bytes { align, size } => format!(".param .align {align} .b8 {name}[{size}]"),
        }
    }
}

/// One variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub shape: Shape,
    /// The legal parameters or results that it holds.
    pub parts: Range<usize>,
}

/// The shapes of a function's variables, on which its callers must agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    pub params: Vec<Shape>,
    pub result: Option<Shape>,
}

impl Prototype {
    /// The part of a header that follows `.func` or `.entry`.
    pub fn declare(&self, name: &str) -> String {
        self.spell(name, "$result", |index| format!("$param{index}"))
    }

    /// What follows `.callprototype`.
    pub fn unnamed(&self) -> String {
        self.spell("_ ", "_", |_| "_".into())
    }

    fn spell(&self, name: &str, result: &str, param: impl Fn(usize) -> String) -> String {
        let result = self.result.map(|it| format!("({}) ", it.declare(result)));
        let params: Vec<_> =
            self.params.iter().enumerate().map(|(index, it)| it.declare(param(index))).collect();
        format!("{}{name}({})", result.unwrap_or_default(), params.join(", "))
    }
}

pub struct Variables {
    pub params: Vec<Variable>,
    pub result: Option<Variable>,
}

impl Variables {
    /// Of a legal signature. Only a kernel's narrow integers keep their sizes.
    pub fn of(signature: Signature, is_kernel: bool) -> Result<Variables, String> {
        if signature.info.named_params.is_some() {
            return Err("a variadic function is not supported in PTX".into());
        }
        let (all, mut params, mut start) = (signature.params, Vec::new(), 0);
        while let Some(first) = all.get(start) {
            let leaves = if first.in_aggregate { first.array_leaves.max(1) } else { 1 };
            let mut leaf_starts = (start..all.len()).filter(|&index| all[index].part == 0);
            let end = leaf_starts.nth(leaves.into()).unwrap_or(all.len());
            params.push(variable(all, start..end, is_kernel)?);
            start = end;
        }
        let count = signature.results.len();
        let result = (count > 0).then(|| variable(signature.results, 0..count, false));
        Ok(Variables { params, result: result.transpose()? })
    }

    pub fn prototype(&self) -> Prototype {
        Prototype {
            params: self.params.iter().map(|it| it.shape).collect(),
            result: self.result.as_ref().map(|it| it.shape),
        }
    }
}

fn variable(all: &[AbiParam], parts: Range<usize>, is_kernel: bool) -> Result<Variable, String> {
    let own = &all[parts.clone()];
    let is_odd = |lane: Type| lane.bits() < 8 || !lane.bits().is_power_of_two();
    if let Some(it) = own.iter().find(|it| it.original.is_vector() && is_odd(it.original.element()))
    {
        return Err(format!("passing or returning `{}` is not supported in PTX", it.original));
    }
    let shape = match own {
        [only] if only.role == Role::ByVal => {
            Shape::Bytes { align: 1 << only.align_log2.min(31), size: only.size_or_offset.max(1) }
        }
        [only] if !only.in_aggregate && !only.original.is_vector() && !is_half(only.ty) => {
            Shape::Scalar(only.ty.bits().max(if is_kernel { 8 } else { 32 }))
        }
        _ => {
            let natural = |it: &AbiParam| it.original.bytes().next_power_of_two().min(128);
            let is_packed = own.iter().any(|it| it.size_or_offset % natural(it) != 0);
            let widest = own.iter().map(natural).max().filter(|_| !is_packed).unwrap_or(1);
            let end = own.iter().map(|it| offset(it) + it.ty.bytes()).max().unwrap_or(1);
            let align = widest.max(1 << own[0].align_log2.min(31));
            Shape::Bytes { align, size: end.next_multiple_of(widest) }
        }
    };
    match shape {
        Shape::Bytes { align, size } if size > MAX_BYTES || align > 128 => Err(format!(
            "an argument or result of over {MAX_BYTES} bytes, or aligned to over 128, is not supported in PTX"
        )),
        _ => Ok(Variable { shape, parts }),
    }
}

fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16)
}

/// Where a part starts in its variable.
pub fn offset(part: &AbiParam) -> u32 {
    part.size_or_offset + u32::from(part.part) * part.ty.bytes()
}

pub fn select(features: Features, abi: Option<&str>) -> Result<Features, String> {
    match abi {
        None | Some("") => Ok(features),
        Some(other) => Err(format!("the ABI `{other}` is not supported; PTX has only one")),
    }
}

pub const CONVENTION: Convention =
    Convention { long_double: Type::F64, word_extension: Extension::None, classify };

fn classify(result: Option<&Layout>, params: &[&Layout], _: Features) -> Vec<Passing> {
    let copied = |layout: &Layout| {
        Passing::Memory(AbiParam {
            role: Role::ByVal,
            size_or_offset: layout.size as u32,
            align_log2: layout.align_log2,
            ..AbiParam::new(Type::I64)
        })
    };
    let result = result.map(|it| it.scalar.map_or_else(|| it.in_words(), Passing::Scalar));
    let params = params.iter().map(|it| it.scalar.map_or_else(|| copied(it), Passing::Scalar));
    result.into_iter().chain(params).collect()
}
