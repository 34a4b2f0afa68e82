//! What the operations of `arith` and `math` compute for one element.
//!
//! An operation on halves is done in `f32` and rounded back, which gives the same bits.

use bisel_ir::{FloatPredicate, IntPredicate, Op, Type};
use bisel_mlir::Operation;

use crate::attributes::{Attributes, Res};
use crate::kind::held;
use crate::{Body, Id, Node};

/// A node, and the type that it stands for.
pub type Number = (Id, Type);

#[rustfmt::skip]
const ON_INTEGERS: &[(&str, Op)] = &[
    ("addi", Op::Add), ("subi", Op::Sub), ("muli", Op::Mul), ("divsi", Op::SDiv), ("divui", Op::UDiv),
    ("remsi", Op::SRem), ("remui", Op::URem), ("andi", Op::And), ("ori", Op::Or), ("xori", Op::Xor),
    ("shli", Op::Shl), ("shrsi", Op::AShr), ("shrui", Op::LShr), ("maxsi", Op::SMax), ("maxui", Op::UMax),
    ("minsi", Op::SMin), ("minui", Op::UMin), ("absi", Op::Abs), ("ctlz", Op::Ctlz), ("cttz", Op::Cttz),
    ("ctpop", Op::Ctpop),
];

#[rustfmt::skip]
const ON_FLOATS: &[(&str, Op)] = &[
    ("addf", Op::FAdd), ("subf", Op::FSub), ("mulf", Op::FMul), ("divf", Op::FDiv), ("remf", Op::FRem),
    ("negf", Op::FNeg), ("maximumf", Op::Maximum), ("minimumf", Op::Minimum), ("maxnumf", Op::MaxNum),
    ("minnumf", Op::MinNum), ("absf", Op::FAbs), ("copysign", Op::CopySign), ("fma", Op::Fma), ("sqrt", Op::Sqrt),
    ("floor", Op::Floor), ("ceil", Op::Ceil), ("trunc", Op::FTrunc), ("round", Op::Round),
    ("roundeven", Op::RoundEven), ("sin", Op::Sin), ("cos", Op::Cos), ("tan", Op::Tan), ("asin", Op::Asin),
    ("acos", Op::Acos), ("atan", Op::Atan), ("atan2", Op::Atan2), ("sinh", Op::Sinh), ("cosh", Op::Cosh),
    ("exp2", Op::Exp2), ("log2", Op::Log2), ("log10", Op::Log10), ("powf", Op::Pow),
];

/// By the name for `f32`, which ends in an `f` that the one for `f64` lacks.
const FROM_LIBRARY: [&str; 7] =
    ["asinhf", "acoshf", "atanhf", "cbrtf", "erfcf", "expm1f", "log1pf"];

const INT_PREDICATES: [IntPredicate; 10] = {
    use IntPredicate::*;
    [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge]
};
const FLOAT_PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Ueq, Ugt, Uge, Ult, Ule, Une, Uno, True]
};

fn is_half(ty: Type) -> bool {
    held(ty) != ty
}

/// As an `f32` or an `f64`.
pub fn widened(body: &mut Body, (id, ty): Number) -> Id {
    if is_half(ty) { body.add(Node::Widen(ty, id), Type::F32) } else { id }
}

/// From an `f32` or an `f64`.
pub fn rounded(body: &mut Body, id: Id, to: Type) -> Id {
    match (body.ty(id), to) {
        (Type::F64, Type::F16 | Type::BF16) => {
            let odd = body.round_to_odd(id);
            rounded(body, odd, to)
        }
        (_, Type::F16 | Type::BF16) => body.add(Node::Narrow(to, id), Type::I16),
        (_, Type::F64) => body.convert(Op::FpExt, to, id),
        _ => body.convert(Op::FpTrunc, to, id),
    }
}

/// Between any two types, as linalg's named operations do it.
pub fn cast(body: &mut Body, number: Number, to: Type, is_signed: bool) -> Id {
    let ((id, from), wide) = (number, widened(body, number));
    match (from.is_float(), to.is_float()) {
        _ if from == to => id,
        (true, true) => rounded(body, wide, to),
        (true, false) => body.convert(if is_signed { Op::FpToSi } else { Op::FpToUi }, to, wide),
        (false, false) => body.resize(to, id, is_signed),
        (false, true) => {
            let between = match is_half(to) {
                true if from.bits() > 24 => Type::F64,
                true => Type::F32,
                false => to,
            };
            let float = match (from.bits(), is_signed) {
                (..32, _) => {
                    let word = body.resize(Type::I32, id, is_signed);
                    body.convert(Op::SiToFp, between, word)
                }
                (_, true) => body.convert(Op::SiToFp, between, id),
                _ => body.convert(Op::UiToFp, between, id),
            };
            rounded(body, float, to)
        }
    }
}

/// `result` is the type that the text states, which conversions need.
pub fn operation(
    body: &mut Body,
    operation: &Operation,
    args: &[Number],
    result: Option<Type>,
) -> Res<Vec<Number>> {
    let name = operation.dialect_and_name().1;
    let converts = |from: Type, to: Type| match name {
        "extf" | "truncf" => from.is_float() && to.is_float(),
        "extsi" | "extui" | "trunci" | "index_cast" | "index_castui" => {
            from.is_int() && to.is_int()
        }
        "sitofp" | "uitofp" => from.is_int() && to.is_float(),
        "fptosi" | "fptoui" => from.is_float() && to.is_int(),
        _ => false,
    };
    match (name, args, result) {
        ("truncf", ..)
            if operation.attributes.get("roundingmode").is_some()
                && operation.choice("roundingmode", "to_nearest_even").is_err() =>
        {
            Err("only rounding to the nearest is supported".into())
        }
        (_, &[arg], Some(to)) if converts(arg.1, to) => {
            Ok(vec![(cast(body, arg, to, !name.contains("ui")), to)])
        }
        ("bitcast", &[(id, from)], Some(to)) if from.bits() == to.bits() => {
            Ok(vec![(body.convert(Op::Bitcast, held(to), id), to)])
        }
        ("cmpi", &[a, b], _) if a.1 == b.1 && a.1.is_int() => {
            let predicate =
                operation.choice("predicate", "eq ne slt sle sgt sge ult ule ugt uge")?;
            Ok(vec![(body.icmp(INT_PREDICATES[predicate], a.0, b.0), Type::I1)])
        }
        ("cmpf", &[a, b], _) if a.1 == b.1 && a.1.is_float() => {
            let names = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
            let (predicate, a, b) =
                (operation.choice("predicate", names)?, widened(body, a), widened(body, b));
            Ok(vec![(body.fcmp(FLOAT_PREDICATES[predicate], a, b), Type::I1)])
        }
        _ => named(body, name, args),
    }
}

/// An operation that has no attributes, by its name without the dialect.
pub fn named(body: &mut Body, name: &str, args: &[Number]) -> Res<Vec<Number>> {
    let found = match *args {
        [(condition, Type::I1), a, b] if name == "select" && a.1 == b.1 => {
            Some(vec![(body.select(condition, a.0, b.0), a.1)])
        }
        [base, (exponent, ty)] if name == "fpowi" && base.1.is_float() && ty.is_int() => {
            let (wide, exponent) = (widened(body, base), body.resize(Type::I64, exponent, true));
            let power = float_power(body, wide, exponent);
            Some(vec![(rounded(body, power, base.1), base.1)])
        }
        [(_, ty), ..] if args.iter().all(|arg| arg.1 == ty) => {
            let ids: Vec<Id> = args.iter().map(|&arg| widened(body, arg)).collect();
            let results = if ty.is_int() {
                on_integers(body, name, &ids)
            } else {
                on_floats(body, name, &ids)
            };
            let typed = |id: Id| {
                if body.ty(id).is_float() { (rounded(body, id, ty), ty) } else { (id, body.ty(id)) }
            };
            results.map(|ids| ids.into_iter().map(typed).collect())
        }
        _ => None,
    };
    let types: Vec<_> = args.iter().map(|arg| arg.1.to_string()).collect();
    found
        .ok_or_else(|| format!("`{name}` is not supported for the operands ({})", types.join(", ")))
}

fn direct(body: &mut Body, table: &[(&str, Op)], name: &str, args: &[Id]) -> Option<Id> {
    let &(_, op) = table.iter().find(|it| it.0 == name && it.1.arity() == args.len())?;
    Some(body.apply(op, args))
}

fn on_integers(body: &mut Body, name: &str, args: &[Id]) -> Option<Vec<Id>> {
    Some(match (name, args) {
        ("ceildivsi" | "floordivsi", &[a, b]) => {
            vec![body.divide_rounding(a, b, name == "ceildivsi")]
        }
        ("ceildivui", &[a, b]) => {
            let (quotient, rest) = (body.apply(Op::UDiv, args), body.apply(Op::URem, &[a, b]));
            let more = body.with_int(Op::UMin, rest, 1);
            vec![body.apply(Op::Add, &[quotient, more])]
        }
        ("addui_extended", &[a, _]) => {
            let sum = body.apply(Op::Add, args);
            vec![sum, body.icmp(IntPredicate::Ult, sum, a)]
        }
        ("mulsi_extended", [_, _]) => {
            vec![body.apply(Op::Mul, args), body.apply(Op::SMulHigh, args)]
        }
        ("mului_extended", [_, _]) => {
            vec![body.apply(Op::Mul, args), body.apply(Op::UMulHigh, args)]
        }
        ("ipowi", &[base, exponent]) => vec![integer_power(body, base, exponent)],
        _ => vec![direct(body, ON_INTEGERS, name, args)?],
    })
}

fn on_floats(body: &mut Body, name: &str, args: &[Id]) -> Option<Vec<Id>> {
    let (x, ty) = (args[0], body.ty(args[0]));
    let (size, is_single) = (body.apply(Op::FAbs, &[x]), ty == Type::F32);
    let from_library = FROM_LIBRARY.iter().find(|it| it.strip_suffix('f') == Some(name));
    Some(vec![match (name, args.len()) {
        ("exp", 1) => body.exp(x),
        ("log", 1) => body.log(x),
        ("erf", 1) => body.erf(x),
        ("tanh", 1) => body.tanh(x),
        ("rsqrt", 1) => {
            let parts = [body.float(ty, 1.0), body.apply(Op::Sqrt, &[x])];
            body.apply(Op::FDiv, &parts)
        }
        ("sincos", 1) => return Some(vec![body.apply(Op::Sin, args), body.apply(Op::Cos, args)]),
        ("clampf", 3) => {
            let capped = body.apply(Op::Minimum, &[x, args[2]]);
            body.apply(Op::Maximum, &[capped, args[1]])
        }
        ("isnan", 1) => body.fcmp(FloatPredicate::Uno, x, x),
        ("isinf", 1) => body.fcmp_with(FloatPredicate::Oeq, size, f64::INFINITY),
        ("isfinite", 1) => body.fcmp_with(FloatPredicate::Olt, size, f64::INFINITY),
        // Frameworks square this way, and one product is the correctly rounded power.
        ("powf", 2) if args[1] == body.float(ty, 2.0) => body.apply(Op::FMul, &[x, x]),
        (_, 1) if from_library.is_some() => {
            let single = from_library?;
            body.add(Node::Call(&single[..single.len() - usize::from(!is_single)], x), ty)
        }
        _ => direct(body, ON_FLOATS, name, args)?,
    }])
}

fn float_power(body: &mut Body, base: Id, exponent: Id) -> Id {
    let ty = body.ty(base);
    let Some(known) = body.as_const(exponent).map(|bits| bits as i64) else {
        let parts = [
            body.convert(Op::FpExt, Type::F64, base),
            body.convert(Op::SiToFp, Type::F64, exponent),
        ];
        let power = body.apply(Op::Pow, &parts);
        return body.convert(Op::FpTrunc, ty, power);
    };
    let (one, mut square, mut product) = (body.float(ty, 1.0), base, None);
    for bit in 0..64 - known.unsigned_abs().leading_zeros() {
        if known.unsigned_abs() >> bit & 1 != 0 {
            product = Some(product.map_or(square, |it| body.apply(Op::FMul, &[it, square])));
        }
        square = body.apply(Op::FMul, &[square, square]);
    }
    let product = product.unwrap_or(one);
    if known < 0 { body.apply(Op::FDiv, &[one, product]) } else { product }
}

/// With a negative exponent, only 1 and -1 give anything but 0.
fn integer_power(body: &mut Body, base: Id, exponent: Id) -> Id {
    let ty = body.ty(base);
    let (zero, mut square, mut product) = (body.int(ty, 0), base, body.int(ty, 1));
    for bit in 0..ty.bits() - 1 {
        let part = body.with_int(Op::And, exponent, 1 << bit);
        let (is_set, more) =
            (body.icmp(IntPredicate::Ne, part, zero), body.apply(Op::Mul, &[square, product]));
        (product, square) =
            (body.select(is_set, more, product), body.apply(Op::Mul, &[square, square]));
    }
    let (size, is_negative) =
        (body.apply(Op::Abs, &[base]), body.icmp(IntPredicate::Slt, exponent, zero));
    let is_large = body.icmp_with(IntPredicate::Ne, size, 1);
    let vanishes = body.apply(Op::And, &[is_negative, is_large]);
    body.select(vanishes, zero, product)
}
