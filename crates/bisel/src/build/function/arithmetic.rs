//! Constants, and the instructions that only compute.

use bisel_ir::verify::{converts, in_domain};
use bisel_ir::{self as ir, Domain, Op};

use super::{Draft, FunctionBuilder};
use crate::build::operations::Predicate;
use crate::{BinaryOp, Condition, Conversion, Error, Type, UnaryOp, Value};

#[inline]
fn check_domain(domain: Domain, ty: ir::Type, what: impl std::fmt::Debug) -> Result<(), Error> {
    if in_domain(domain, ty) { Ok(()) } else { fail!("`{what:?}` does not take `{ty}`") }
}

/// Constants belong to no block, so they may be used anywhere in the function.
impl FunctionBuilder<'_> {
    /// An integer constant: `value`, truncated or sign-extended to the type.
    #[inline]
    #[track_caller]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.attempt("int", |f| {
            if !ty.is_int() {
                fail!("`{ty}` is no integer");
            }
            let value = f.draft.ir().int(ty.0, value);
            Ok(f.draft.handle(value))
        })
    }

    /// An `F32` or `F64` constant: the one nearest to `value`. For other floats,
    /// [`convert`](Self::convert) one, or use [`constant`](Self::constant).
    #[track_caller]
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.attempt("float", |f| {
            let value = match ty {
                Type::F32 => f.draft.ir().constant(ty.0, &(value as f32).to_le_bytes()),
                Type::F64 => f.draft.ir().constant(ty.0, &value.to_le_bytes()),
                _ => fail!("`{ty}` is neither `f32` nor `f64`"),
            };
            Ok(f.draft.handle(value))
        })
    }

    /// A constant of any type, from all the little-endian bytes that a store of it would write.
    #[track_caller]
    pub fn constant(&mut self, ty: Type, bytes: &[u8]) -> Value {
        self.attempt("constant", |f| {
            if bytes.len() != ty.0.bytes() as usize {
                fail!("`{ty}` has {} bytes, not {}", ty.0.bytes(), bytes.len());
            }
            let value = f.draft.ir().constant(ty.0, bytes);
            Ok(f.draft.handle(value))
        })
    }
}

/// Arithmetic. What nothing uses is left out.
impl FunctionBuilder<'_> {
    /// Applies an operation to two values of one type.
    #[inline]
    #[track_caller]
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.value("binary", |draft| {
            let (a, b, ty) = draft.operands(a, b)?;
            check_domain(op.lower().domain(), ty, op)?;
            Ok(draft.ir().binary(op.lower(), ty, a, b))
        })
    }

    /// Short for [`BinaryOp::Add`].
    #[inline]
    #[track_caller]
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Add, a, b)
    }

    /// Short for [`BinaryOp::Sub`].
    #[inline]
    #[track_caller]
    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Sub, a, b)
    }

    /// Short for [`BinaryOp::Mul`].
    #[inline]
    #[track_caller]
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Mul, a, b)
    }

    /// Applies an operation to one value.
    #[track_caller]
    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.value("unary", |draft| {
            let (value, ty) = draft.operand(value)?;
            check_domain(op.lower().domain(), ty, op)?;
            let mut ir = draft.ir();
            Ok(match op {
                UnaryOp::Neg => {
                    let zero = ir.zero(ty);
                    ir.binary(Op::Sub, ty, zero, value)
                }
                UnaryOp::Not => {
                    let ones = ir.constant(ty, &vec![0xff; ty.bytes() as usize]);
                    ir.binary(Op::Xor, ty, value, ones)
                }
                UnaryOp::SwapBytes if ty.element().bits() % 16 != 0 => {
                    fail!("`{op:?}` does not take `{ty}`")
                }
                _ => ir.unary(op.lower(), ty, value),
            })
        })
    }

    /// `a * b + c` for floats, rounded once.
    #[track_caller]
    pub fn fused_multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.value("fused_multiply_add", |draft| {
            let (a, b, ty) = draft.operands(a, b)?;
            let c = draft.operand_of(c, ty)?;
            check_domain(Domain::Float, ty, Op::Fma)?;
            Ok(draft.ir().ternary(Op::Fma, ty, a, b, c))
        })
    }

    /// Compares two values of one type, giving an `I1`, or a vector of those.
    #[inline]
    #[track_caller]
    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.value("compare", |draft| {
            let (a, b, ty) = draft.operands(a, b)?;
            match condition.lower() {
                Predicate::Int(predicate) => check_domain(Domain::Int, ty, condition)
                    .map(|()| draft.ir().icmp(predicate, ty, a, b)),
                Predicate::Float(predicate) => check_domain(Domain::Float, ty, condition)
                    .map(|()| draft.ir().fcmp(predicate, ty, a, b)),
            }
        })
    }

    /// Picks one of two values by an `I1`, or each lane by a vector of those.
    #[inline]
    #[track_caller]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value("select", |draft| {
            let (a, b, ty) = draft.operands(if_true, if_false)?;
            match draft.operand(condition)? {
                (condition, found) if found == ir::Type::I1 || found == ty.as_bool() => {
                    Ok(draft.ir().select(ty, condition, a, b))
                }
                (_, found) => Err(super::wrong_type(found, ty.as_bool())),
            }
        })
    }

    /// Gives a value another type.
    #[inline]
    #[track_caller]
    pub fn convert(&mut self, conversion: Conversion, to: Type, value: Value) -> Value {
        self.value("convert", |draft| {
            let ((value, from), op) = (draft.operand(value)?, conversion.lower());
            if from != to.0 && !(in_domain(op.domain(), to.0) && converts(op, from, to.0)) {
                fail!("`{conversion:?}` does not lead from `{from}` to `{to}`");
            }
            Ok(draft.ir().convert(op, to.0, from, value))
        })
    }
}

/// The lanes of vectors.
impl FunctionBuilder<'_> {
    /// A vector with the scalar in each lane.
    #[track_caller]
    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        self.value("splat", |draft| {
            let (scalar, element) = draft.operand(scalar)?;
            let (ty, mut ir) = (vector(element, lanes as usize)?, draft.ir());
            let (undefined, first) = (ir.undef(ty), ir.int(ir.pointer(), 0));
            let seeded = ir.ternary(Op::InsertLane, ty, undefined, scalar, first);
            let mask = ir.zero(ty.with_element(ir::Type::I32));
            Ok(ir.ternary(Op::Shuffle, ty, seeded, undefined, mask))
        })
    }

    /// One lane of a vector.
    #[track_caller]
    pub fn extract_lane(&mut self, vector: Value, lane: u32) -> Value {
        self.value("extract_lane", |draft| {
            let (vector, ty) = draft.operand(vector)?;
            let lane = draft.lane(ty, lane)?;
            Ok(draft.ir().binary(Op::ExtractLane, ty, vector, lane))
        })
    }

    /// The vector with one lane replaced.
    #[track_caller]
    pub fn insert_lane(&mut self, vector: Value, lane: u32, scalar: Value) -> Value {
        self.value("insert_lane", |draft| {
            let (vector, ty) = draft.operand(vector)?;
            let (lane, scalar) = (draft.lane(ty, lane)?, draft.operand_of(scalar, ty.element())?);
            Ok(draft.ir().ternary(Op::InsertLane, ty, vector, scalar, lane))
        })
    }

    /// A vector of these lanes, which count through `a` and then through `b`.
    #[track_caller]
    pub fn shuffle(&mut self, a: Value, b: Value, lanes: &[u32]) -> Value {
        self.value("shuffle", |draft| {
            let (a, b, from) = draft.operands(a, b)?;
            if let Some(lane) =
                lanes.iter().find(|&&it| !from.is_vector() || it >= 2 * from.lanes())
            {
                fail!("two of `{from}` have no lane {lane}");
            }
            let ty = vector(from.element(), lanes.len())?;
            let bytes: Vec<_> = lanes.iter().flat_map(|lane| lane.to_le_bytes()).collect();
            let mask = draft.ir().constant(ty.with_element(ir::Type::I32), &bytes);
            Ok(draft.ir().ternary(Op::Shuffle, ty, a, b, mask))
        })
    }
}

fn vector(element: ir::Type, lanes: usize) -> Result<ir::Type, Error> {
    match u32::try_from(lanes).ok().and_then(|lanes| Type::vector(Type(element), lanes)) {
        Some(ty) => Ok(ty.0),
        None => fail!("there is no vector of {lanes} `{element}`"),
    }
}

impl Draft {
    #[inline]
    pub(super) fn operands(
        &mut self,
        a: Value,
        b: Value,
    ) -> Result<(ir::Value, ir::Value, ir::Type), Error> {
        let (a, ty) = self.operand(a)?;
        Ok((a, self.operand_of(b, ty)?, ty))
    }

    fn lane(&mut self, ty: ir::Type, lane: u32) -> Result<ir::Value, Error> {
        if !ty.is_vector() || lane >= ty.lanes() {
            fail!("`{ty}` has no lane {lane}");
        }
        let mut ir = self.ir();
        Ok(ir.int(ir.pointer(), lane.into()))
    }
}
