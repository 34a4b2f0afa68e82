//! Operations as calls of libgcc or compiler-rt, and of the C library's mathematics.

use bisel_ir::IntPredicate::*;
use bisel_ir::{Domain, FloatPredicate, Inst, Op, Shape, Type, Value};

use super::Rewriter;

/// The runtime library's letters for a type.
fn mode(ty: Type) -> Option<&'static str> {
    Some(match ty {
        Type::I64 => "di",
        Type::I128 => "ti",

        Type::F32 => "sf",
        Type::F64 => "df",
        Type::F80 => "xf",
        Type::F128 => "tf",
        _ => return None,
    })
}

/// Whether compiled code might call a routine of this name without being told to.
pub fn is_runtime_routine(name: &str) -> bool {
    let is_math = |stem: &str| {
        let mut ops = Op::ALL[Op::Fma as usize..=Op::Ldexp as usize].iter();
        matches!(stem, "fmod" | "trunc") || ops.any(|op| op.name() == stem)
    };
    let stems = ["", "f", "l", "f128"].map(|suffix| name.strip_suffix(suffix));
    name.starts_with("__")
        || matches!(name, "memcpy" | "memmove" | "memset" | "_Unwind_Resume")
        || stems.into_iter().flatten().any(is_math)
}

impl Rewriter<'_> {
    /// The widest integer that can be divided, or converted to and from floats, in one step.
    pub(super) fn widest_call(&self) -> Type {
        if self.table.architecture.has_libgcc { Type::I128 } else { Type::I64 }
    }

    pub(super) fn runtime(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, source) = (inst.op, inst.ty(), inst.source_type());
        let is_foreign = [ty, source].contains(&Type::F80) && !self.table.holds(Type::F80);
        let own = mode(ty).filter(|_| !is_foreign)?;
        let name = match op {
            Op::Mul | Op::FMul => format!("__mul{own}3"),
            Op::SDiv | Op::FDiv => format!("__div{own}3"),
            Op::UDiv => format!("__udiv{own}3"),
            Op::SRem => format!("__mod{own}3"),
            Op::URem => format!("__umod{own}3"),
            Op::FAdd => format!("__add{own}3"),
            Op::FSub => format!("__sub{own}3"),
            Op::Powi => format!("__powi{own}2"),
            Op::FCmp => return Some(self.compare_softly(inst, own)),
            Op::FpExt => format!("__extend{}{own}2", mode(source)?),
            Op::FpTrunc => format!("__trunc{}{own}2", mode(source)?),
            Op::FpToSi => format!("__fix{}{own}", mode(source)?),
            Op::FpToUi => format!("__fixuns{}{own}", mode(source)?),
            Op::SiToFp => format!("__float{}{own}", mode(source)?),
            Op::UiToFp => format!("__floatun{}{own}", mode(source)?),
            _ if op.domain() == Domain::Float && op.shape() != Shape::Update => {
                self.math_name(op, ty)
            }
            _ => return None,
        };
        let types = match op.shape() {
            Shape::Convert => [source; 3],
            Shape::Scale => [ty, Type::I32, ty],
            _ => [ty; 3],
        };
        let args: smallvec::SmallVec<[_; 3]> = types.into_iter().zip(inst.args()).collect();
        Some(self.call_runtime(name, ty, &args))
    }

    fn math_name(&self, op: Op, ty: Type) -> String {
        let stem = match op {
            Op::FRem => "fmod",
            Op::FTrunc => "trunc",
            _ => op.name(),
        };
        let suffix = match ty {
            Type::F32 => "f",
            Type::F64 => "",
            // `long double` is `f80` where there is one.
            Type::F128 if self.table.holds(Type::F80) => "f128",
            _ => "l",
        };
        format!("{stem}{suffix}")
    }

    /// Each routine compares as its name says with zero, and fails that test for a NaN.
    fn compare_softly(&mut self, inst: Inst, mode: &str) -> Value {
        use FloatPredicate as F;
        let args = [(inst.ty(), inst.arg(0)), (inst.ty(), inst.arg(1))];
        let mut ask = |name: &str, test| {
            let answer = self.call_runtime(format!("__{name}{mode}2"), Type::I32, &args);
            self.icmp_with(test, Type::I32, answer, 0)
        };
        let (op, first, second) = match F::ALL[inst.immediate() as usize] {
            F::Oeq => return ask("eq", Eq),
            F::Une => return ask("ne", Ne),
            F::Ogt => return ask("gt", Sgt),
            F::Ule => return ask("gt", Sle),
            F::Oge => return ask("ge", Sge),
            F::Ult => return ask("ge", Slt),
            F::Olt => return ask("lt", Slt),
            F::Uge => return ask("lt", Sge),
            F::Ole => return ask("le", Sle),
            F::Ugt => return ask("le", Sgt),
            F::Ord => return ask("unord", Eq),
            F::Uno => return ask("unord", Ne),
            F::One => (Op::And, ask("unord", Eq), ask("eq", Ne)),
            F::Ueq => (Op::Or, ask("unord", Ne), ask("eq", Eq)),
            F::False | F::True => unreachable!("the builder folds these"),
        };
        self.binary(op, Type::I1, first, second)
    }
}
