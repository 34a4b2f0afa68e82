//! The types of WebAssembly, and how the IR's and C's become them, exactly as in LLVM and clang.

use std::fmt;

use bisel_emit::Features;
use bisel_ir::{AbiParam, Extension, Role, Signature, Type};
use bisel_target::VectorPassing;
use bisel_target::c::{Convention, Layout, Passing};
use smallvec::SmallVec;

use crate::description::feature;

/// Each is its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ValType {
    V128 = 0x7b,
    F64,
    F32,
    I64,
    I32,
}

impl ValType {
    pub const ALL: [ValType; 5] = [Self::V128, Self::F64, Self::F32, Self::I64, Self::I32];

    /// Of a legal type.
    #[inline]
    pub fn of(ty: Type) -> ValType {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 => ValType::I32,
            Type::I64 => ValType::I64,
            Type::F32 => ValType::F32,
            Type::F64 => ValType::F64,
            _ => ValType::V128,
        }
    }

    #[inline]
    pub fn index(self) -> usize {
        self as usize - ValType::V128 as usize
    }

    pub fn ir(self) -> Type {
        [Type::I64.filling(16), Type::F64, Type::F32, Type::I64, Type::I32][self.index()]
    }

    pub fn name(self) -> &'static str {
        ["v128", "f64", "f32", "i64", "i32"][self.index()]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub params: SmallVec<[ValType; 16]>,
    pub result: Option<ValType>,
}

impl FunctionType {
    /// Of a legal signature. The unnamed arguments go in a buffer, whose address comes last.
    #[inline]
    pub fn of(signature: Signature) -> FunctionType {
        let mut params: SmallVec<_> =
            named(signature).iter().map(|it| ValType::of(it.ty)).collect();
        params.extend(signature.info.named_params.map(|_| ValType::I32));
        FunctionType { params, result: signature.results.first().map(|it| ValType::of(it.ty)) }
    }
}

impl fmt::Display for FunctionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(|ty| ty.name()).collect();
        write!(f, "({}) -> ({})", params.join(", "), self.result.map_or("", ValType::name))
    }
}

#[inline]
pub fn named(signature: Signature<'_>) -> &[AbiParam] {
    signature
        .info
        .named_params
        .map_or(signature.params, |count| &signature.params[..count as usize])
}

/// Where each unnamed argument starts and ends in the buffer.
pub fn unnamed_places(signature: Signature<'_>) -> impl Iterator<Item = [u64; 2]> {
    signature.params[named(signature).len()..].iter().scan(0u64, |end, param| {
        let size = u64::from(ValType::of(param.ty).ir().bytes());
        let whole = u64::from(param.original.bytes().next_power_of_two().min(16));
        let start = end.next_multiple_of(if param.part == 0 { size.max(whole) } else { size });
        *end = start + size;
        Some([start, *end])
    })
}

pub fn select(features: Features, abi: Option<&str>) -> Result<Features, String> {
    match abi {
        None | Some("" | "mvp") => Ok(features),
        Some(other) => Err(format!("the ABI `{other}` is not supported; wasm32 has `mvp`")),
    }
}

pub fn vector_passing(ty: Type, features: Features) -> VectorPassing {
    let (lane, count) = (ty.element(), ty.lanes());
    let is_usual =
        matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64);
    let fills_one = count.next_power_of_two() * lane.bytes() == 16;
    match count {
        _ if !features.has(feature::SIMD) => VectorPassing::Lanes(lane),
        _ if is_usual && (count.is_power_of_two() || fills_one) => {
            VectorPassing::Vectors(lane.filling(16))
        }
        2 | 4 | 8 | 16 if lane.is_int() && lane.bits() < 128 / count => {
            VectorPassing::Vectors(ty.with_element(Type::int(128 / count)))
        }
        _ => VectorPassing::Lanes(lane),
    }
}

pub const CONVENTION: Convention =
    Convention { long_double: Type::F128, word_extension: Extension::None, classify };

/// An aggregate goes through memory, unless it is empty or just one scalar.
fn classify(result: Option<&Layout>, params: &[&Layout], _: Features) -> Vec<Passing> {
    let pass = |layout: &Layout, role| match (layout.scalar, &layout.fields[..]) {
        (Some(scalar), _) => Passing::Scalar(scalar),
        _ if layout.size == 0 => Passing::Pieces(Vec::new()),
        (_, [only]) if u64::from(only.ty.bytes()) == layout.size && !layout.has_alternatives => {
            Passing::Pieces(vec![(0, AbiParam::new(only.ty))])
        }
        _ => Passing::Memory(AbiParam {
            role,
            size_or_offset: if role == Role::ByVal { layout.size as u32 } else { 0 },
            align_log2: if role == Role::ByVal { layout.align_log2 } else { 0 },
            ..AbiParam::new(Type::I32)
        }),
    };
    let result = result.map(|layout| pass(layout, Role::StructReturn));
    result.into_iter().chain(params.iter().map(|layout| pass(layout, Role::ByVal))).collect()
}
