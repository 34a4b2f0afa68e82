//! The types that are supported: numbers, and vectors, tensors and memrefs of them with static shapes.

use std::fmt;

use bisel_ir::Type;
use bisel_mlir::{self as mlir, Attribute, Extent, Parser};

use crate::attributes::Res;

/// With these, no address or count of points overflows.
const MAX_BYTES: u64 = 1 << 40;
const MAX_RANK: usize = 12;
const MAX_LANES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Scalar,
    Vector,
    Tensor,
    MemRef,
}

#[derive(Clone, Debug)]
pub struct Kind {
    pub form: Form,
    /// An `index` is an `i64`.
    pub element: Type,
    pub shape: Vec<u64>,
    /// In elements; `None` where the type leaves it open.
    pub strides: Vec<Option<i64>>,
    pub offset: Option<i64>,
}

/// The type that holds a number in a body and in generic SSA.
pub fn held(element: Type) -> Type {
    if matches!(element, Type::F16 | Type::BF16) { Type::I16 } else { element }
}

/// Those of a row-major layout.
pub fn dense_strides(shape: &[u64]) -> Vec<i64> {
    (0..shape.len()).map(|dim| shape[dim + 1..].iter().product::<u64>() as i64).collect()
}

/// Every index within a shape, in row-major order.
pub fn indices(shape: &[u64]) -> impl Iterator<Item = Vec<u64>> + '_ {
    let strides = dense_strides(shape);
    (0..shape.iter().product()).map(move |flat: u64| {
        shape.iter().zip(&strides).map(|(extent, &stride)| flat / stride as u64 % extent).collect()
    })
}

pub fn element_of(ty: &mlir::Type) -> Res<Type> {
    match ty {
        mlir::Type::Index => Some(Type::I64),
        mlir::Type::Integer { bits: bits @ 1..=64, .. } => Type::try_int(*bits),
        mlir::Type::Float(name) => Type::from_name(name).filter(|it| it.bits() <= 64),
        mlir::Type::Dialect(it) if it.name.starts_with("torch.") => {
            return Err(crate::syntax::unsupported("the type `!", &it.name));
        }
        _ => None,
    }
    .ok_or_else(|| format!("the type `{ty}` is not supported"))
}

impl Kind {
    pub fn scalar(element: Type) -> Kind {
        Kind {
            form: Form::Scalar,
            element,
            shape: Vec::new(),
            strides: Vec::new(),
            offset: Some(0),
        }
    }

    pub fn dense(form: Form, element: Type, shape: Vec<u64>) -> Res<Kind> {
        let limit =
            if form == Form::Vector { MAX_LANES } else { MAX_BYTES / u64::from(element.bytes()) };
        let count = shape.iter().try_fold(1u64, |count, &extent| count.checked_mul(extent.max(1)));
        if count.is_none_or(|count| count > limit) {
            return Err(format!("a shape of more than {limit} elements is not supported"));
        } else if shape.len() > MAX_RANK {
            return Err(format!("a shape of more than {MAX_RANK} dimensions is not supported"));
        } else if form == Form::Vector && shape.contains(&0) {
            return Err("a vector cannot be empty".into());
        } else if form != Form::Scalar && !matches!(element.bits(), 1 | 8 | 16 | 32 | 64) {
            return Err(format!("elements of the type `{element}` are not supported"));
        }
        let strides = dense_strides(&shape).into_iter().map(Some).collect();
        Ok(Kind { form, element, shape, strides, offset: Some(0) })
    }

    pub fn of(ty: &mlir::Type) -> Res<Kind> {
        let (form, shaped) = match ty {
            mlir::Type::Vector(shaped) => (Form::Vector, shaped),
            mlir::Type::Tensor(shaped) => (Form::Tensor, shaped),
            mlir::Type::MemRef(shaped) => (Form::MemRef, shaped),
            _ => return element_of(ty).map(Kind::scalar),
        };
        let fixed =
            |extent: &Extent| if let Extent::Fixed(size) = *extent { Some(size) } else { None };
        let shape = shaped.extents.as_ref().and_then(|extents| extents.iter().map(fixed).collect());
        let shape = shape
            .ok_or_else(|| format!("the type `{ty}` is not supported: shapes must be static"))?;
        let mut kind = Kind::dense(form, element_of(&shaped.element)?, shape)?;
        for attribute in &shaped.attributes {
            match attribute {
                Attribute::Builtin(it) if form == Form::MemRef && it.name == "strided" => {
                    let layout = strided(it.body.as_deref().unwrap_or_default()).ok();
                    let layout = layout.filter(|it| it.0.len() == kind.shape.len());
                    (kind.strides, kind.offset) =
                        layout.ok_or_else(|| format!("the layout of `{ty}` is not valid"))?;
                }
                space if space.as_integer() == Some(0) => {}
                _ => {
                    return Err(format!(
                        "the layout, encoding or memory space of `{ty}` is not supported"
                    ));
                }
            }
        }
        let reach = kind
            .strides
            .iter()
            .zip(&kind.shape)
            .map(|(stride, &extent)| (stride.unwrap_or(0), extent));
        check_reach(reach.chain([(kind.offset.unwrap_or(0), 1)]))?;
        Ok(kind)
    }

    pub fn count(&self) -> u64 {
        self.shape.iter().product()
    }

    /// Of one element in memory.
    pub fn size(&self) -> i64 {
        self.element.bytes().into()
    }

    pub fn bytes(&self) -> u64 {
        self.count() * self.size() as u64
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.form, Form::Tensor | Form::MemRef)
    }

    /// Layouts do not count.
    pub fn is_like(&self, other: &Kind) -> bool {
        (self.form, self.element, &self.shape) == (other.form, other.element, &other.shape)
    }

    pub fn static_strides(&self) -> Res<Vec<i64>> {
        let strides = self.strides.iter().copied().collect::<Option<_>>();
        strides.ok_or_else(|| format!("the strides of this `{self}` must be static"))
    }
}

/// Takes strides, each with its extent.
pub fn check_reach(steps: impl Iterator<Item = (i64, u64)>) -> Res<()> {
    let reach: u128 = steps
        .map(|(stride, extent)| u128::from(stride.unsigned_abs()) * u128::from(extent.max(1)))
        .sum();
    if reach > 16 * u128::from(MAX_BYTES) {
        Err("the strides or the offset are too large".into())
    } else {
        Ok(())
    }
}

/// `[strides], offset: number`
fn strided(text: &str) -> mlir::Result<(Vec<Option<i64>>, Option<i64>)> {
    let mut parser = Parser::new(text);
    let number =
        |parser: &mut Parser| if parser.eat("?") { Ok(None) } else { parser.integer().map(Some) };
    parser.expect("[")?;
    let strides = parser.list("]", number)?;
    if !parser.eat(",") {
        return Ok((strides, Some(0)));
    }
    parser.expect("offset")?;
    parser.expect(":")?;
    Ok((strides, number(&mut parser)?))
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.form {
            Form::Scalar => return self.element.fmt(f),
            Form::Vector => "vector",
            Form::Tensor => "tensor",
            Form::MemRef => "memref",
        };
        let extents: String = self.shape.iter().map(|extent| format!("{extent}x")).collect();
        write!(f, "{name}<{extents}{}>", self.element)
    }
}
