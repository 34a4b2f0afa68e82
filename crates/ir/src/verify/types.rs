//! Checks each instruction's types against its shape, and each edge's against its target.

use super::Error;
use crate::{AbiParam, Block, Domain, Function, Inst, Op, Shape, Type, Value};

pub fn check(function: &Function) -> Result<(), Error> {
    for &block in function.layout() {
        let data = function.block(block);
        for at in data.values() {
            let inst = function.def(at);
            let fault = |what: &str| {
                Err(Error { at, message: format!("{}.{} {what}", inst.op.name(), inst.ty()) })
            };
            if !in_domain(inst.op.domain(), inst.ty()) {
                return fault("does not exist for this type");
            } else if !is_in_place(function, block, at) {
                return fault("cannot stand here");
            } else if !operands_fit(function, inst) {
                return fault("has an operand of the wrong type");
            }
        }
        for &edge in function.edges(block) {
            let params = function.block(edge.target).param_values();
            let mut pairs = params.zip(function.edge_args(edge));
            if pairs.any(|(param, &arg)| function.type_of(param) != function.type_of(arg)) {
                let message = format!("an argument for {} has the wrong type", edge.target);
                return Err(Error { at: data.terminator(), message });
            }
        }
    }
    Ok(())
}

#[inline]
pub fn in_domain(domain: Domain, ty: Type) -> bool {
    match domain {
        Domain::Int => ty.element().is_int(),
        Domain::Float => ty.element().is_float(),
        Domain::Any => ty != Type::VOID,
        Domain::None => ty == Type::VOID,
        Domain::Described => true,
    }
}

fn is_in_place(function: &Function, block: Block, at: Value) -> bool {
    let (data, inst) = (function.block(block), function.def(at));
    let edges = function.edges(block).len();
    let own_rule = match inst.op {
        Op::Result => at.0.checked_sub(inst.words[0] + 1).is_some_and(|source| {
            matches!(function.def(Value(source)).op, Op::Call | Op::LandingPad | Op::NativeEffect)
        }),
        Op::Jump => edges == 1,
        Op::Branch | Op::Invoked => edges == 2,
        Op::Return | Op::Unreachable => edges == 0,
        op => op.shape() != Shape::Constant,
    };
    own_rule
        && inst.op.is_terminator() == (at == data.terminator())
        && (inst.op == Op::Param) == (at.0 - data.start < data.params)
}

fn operands_fit(function: &Function, inst: &Inst) -> bool {
    let (ty, pointer) = (inst.ty(), function.pointer);
    let type_of = |index: usize| function.type_of(inst.arg(index));
    let are = |types: &[Type]| types.iter().enumerate().all(|(index, &ty)| type_of(index) == ty);
    let list_is = |params: &[AbiParam]| {
        let types = function.list_of(inst).iter().map(|&value| function.type_of(value));
        types.eq(params.iter().map(|param| param.ty))
    };
    match inst.op.shape() {
        Shape::Constant | Shape::Projection | Shape::Nullary | Shape::Native | Shape::Exit => true,
        Shape::Unary | Shape::Classify => are(&[ty]),
        Shape::Binary | Shape::Overflow | Shape::Compare => are(&[ty, ty]),
        Shape::Ternary => are(&[ty, ty, ty]),
        Shape::Scale => are(&[ty]) && type_of(1).element() == Type::I32,
        Shape::Select => are(&[Type::I1, ty, ty]) || are(&[ty.as_bool(), ty, ty]),
        Shape::Convert => are(&[inst.source_type()]) && converts(inst.op, inst.source_type(), ty),
        Shape::Load | Shape::Effect | Shape::Allocate => are(&[pointer]),
        Shape::Store | Shape::Update => are(&[ty, pointer]),
        Shape::CompareSwap => are(&[pointer, ty, ty]),
        Shape::Bulk if inst.op == Op::MemSet => are(&[pointer, Type::I8, pointer]),
        Shape::Bulk => are(&[pointer; 3]),
        Shape::ExtractLane => ty.is_vector() && are(&[ty, pointer]),
        Shape::InsertLane => ty.is_vector() && are(&[ty, ty.element(), pointer]),
        Shape::Reduce => ty.is_vector() && are(&[ty]),
        Shape::Shuffle => {
            type_of(0) == type_of(1)
                && type_of(0).element() == ty.element()
                && function.def(inst.arg(2)).op == Op::Bytes
                && Type::vector(Type::I32, ty.lanes()) == Some(type_of(2))
        }
        Shape::Call => are(&[pointer]) && list_is(function.call_signature(inst).params),
        Shape::Return => list_is(function.signature().results),
        Shape::Choose => {
            let is_case = |&case: &Value| case.is_constant() && function.type_of(case) == ty;
            are(&[ty]) && function.list_of(inst).iter().all(is_case)
        }
    }
}

/// Whether the conversion exists between these types. The domain of its result is checked apart.
pub fn converts(op: Op, from: Type, to: Type) -> bool {
    if op == Op::Bitcast {
        return from.bits() == to.bits();
    }
    let same_shape = from.as_bool() == to.as_bool();
    let (from, to) = (from.element(), to.element());
    same_shape
        && match op {
            Op::Trunc => from.is_int() && from.bits() > to.bits(),
            Op::ZExt | Op::SExt => from.is_int() && from.bits() < to.bits(),
            Op::FpTrunc => from.is_float() && from.bits() > to.bits(),
            Op::FpExt => from.is_float() && from.bits() < to.bits(),
            Op::SiToFp | Op::UiToFp => from.is_int(),
            _ => from.is_float(),
        }
}
