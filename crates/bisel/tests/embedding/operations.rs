//! Each operation against Rust's own, and the parts of a module.

use bisel::{
    BinaryOp, CScalar, Condition, Contents, Conversion, DataKind, FileType, FunctionBuilder,
};
use bisel::{Linkage, Type, UnaryOp, Value};

use crate::support::TARGETS;
use crate::{LEVELS, call, declare, define, host_module, host_module_at, load, module_at, save};

const INTS: [i64; 7] = [0, 1, -1, 5, -40, i64::MAX, i64::MIN];
const FLOATS: [f64; 7] = [0.0, 1.0, -2.5, 3.5, 0.75, -1e300, f64::NAN];

/// The operands and the result are words, as bits. `expected` gives `None` where it is undefined.
fn check(
    name: impl std::fmt::Debug,
    ty: Type,
    build: impl Fn(&mut FunctionBuilder, Value, Value) -> Value,
    expected: impl Fn(i64, i64) -> Option<i64>,
) {
    let samples = if ty.is_float() { FLOATS.map(|it| it.to_bits() as i64) } else { INTS };
    for (b, level) in samples.into_iter().flat_map(|b| LEVELS.map(|level| (b, level))) {
        let mut module = host_module_at(level);
        define(&mut module, "f", |f, a| {
            let b = f.int(Type::I64, b);
            let [a, b] = [a, b].map(|word| f.convert(Conversion::Bitcast, ty, word));
            let result = build(f, a, b);
            let is_narrow = f.type_of(result).unwrap().bits() < 64;
            f.convert(
                if is_narrow { Conversion::ZExt } else { Conversion::Bitcast },
                Type::I64,
                result,
            )
        });
        let code = load(module);
        for (a, expected) in samples.into_iter().filter_map(|a| Some((a, expected(a, b)?))) {
            let found = call(&code, "f", a);
            let are_nans = ty.is_float() && [found, expected].iter().all(|&it| float(it).is_nan());
            assert!(
                found == expected || are_nans,
                "{name:?} of {a:#x} and {b:#x} gives {found:#x} at {level:?}"
            );
        }
    }
}

fn float(bits: i64) -> f64 {
    f64::from_bits(bits as u64)
}

fn type_for(op: impl std::fmt::Debug) -> Type {
    if format!("{op:?}").starts_with('F') { Type::F64 } else { Type::I64 }
}

#[test]
fn binary_operations() {
    use BinaryOp::*;
    for &op in BinaryOp::ALL {
        let expected = |a: i64, b: i64| {
            let (x, y, p, q) = (a as u64, b as u64, float(a), float(b));
            let bits = |value: f64| value.to_bits() as i64;
            Some(match op {
                Add => a.wrapping_add(b),
                Sub => a.wrapping_sub(b),
                Mul => a.wrapping_mul(b),
                SDiv => a.checked_div(b)?,
                UDiv => x.checked_div(y)? as i64,
                SRem => a.checked_rem(b)?,
                URem => x.checked_rem(y)? as i64,
                And => a & b,
                Or => a | b,
                Xor => a ^ b,
                Shl => a.checked_shl(y.try_into().ok()?)?,
                LShr => x.checked_shr(y.try_into().ok()?)? as i64,
                AShr => a.checked_shr(y.try_into().ok()?)?,
                RotL => a.rotate_left(b as u32),
                RotR => a.rotate_right(b as u32),
                SMin => a.min(b),
                SMax => a.max(b),
                UMin => x.min(y) as i64,
                UMax => x.max(y) as i64,
                SAddSat => a.saturating_add(b),
                UAddSat => x.saturating_add(y) as i64,
                SSubSat => a.saturating_sub(b),
                USubSat => x.saturating_sub(y) as i64,
                SAddOverflows => a.overflowing_add(b).1.into(),
                UAddOverflows => x.overflowing_add(y).1.into(),
                SSubOverflows => a.overflowing_sub(b).1.into(),
                USubOverflows => x.overflowing_sub(y).1.into(),
                SMulOverflows => a.overflowing_mul(b).1.into(),
                UMulOverflows => x.overflowing_mul(y).1.into(),
                FAdd => bits(p + q),
                FSub => bits(p - q),
                FMul => bits(p * q),
                FDiv => bits(p / q),
                FRem => bits(p % q),
                FMin => bits(p.min(q)),
                FMax => bits(p.max(q)),
                FCopySign => bits(p.copysign(q)),
                _ => panic!("{op:?} has no test"),
            })
        };
        check(op, type_for(op), |f, a, b| f.binary(op, a, b), expected);
    }
}

#[test]
fn unary_operations() {
    use UnaryOp::*;
    for &op in UnaryOp::ALL {
        let expected = |a: i64, _| {
            let of = |apply: fn(f64) -> f64| apply(float(a)).to_bits() as i64;
            Some(match op {
                Neg => a.wrapping_neg(),
                Not => !a,
                Abs => a.wrapping_abs(),
                LeadingZeros => a.leading_zeros().into(),
                TrailingZeros => a.trailing_zeros().into(),
                CountOnes => a.count_ones().into(),
                SwapBytes => a.swap_bytes(),
                ReverseBits => a.reverse_bits(),
                FNeg => of(|x| -x),
                FAbs => of(f64::abs),
                FSqrt => of(f64::sqrt),
                FFloor => of(f64::floor),
                FCeil => of(f64::ceil),
                FTrunc => of(f64::trunc),
                FRound => of(f64::round),
                FRoundEven => of(f64::round_ties_even),
                _ => panic!("{op:?} has no test"),
            })
        };
        check(op, type_for(op), |f, a, _| f.unary(op, a), expected);
    }
}

#[test]
fn comparisons() {
    use Condition::*;
    for &condition in Condition::ALL {
        let expected = |a: i64, b: i64| {
            let (x, y, p, q) = (a as u64, b as u64, float(a), float(b));
            let holds = match condition {
                Eq => a == b,
                Ne => a != b,
                SLt => a < b,
                SLe => a <= b,
                SGt => a > b,
                SGe => a >= b,
                ULt => x < y,
                ULe => x <= y,
                UGt => x > y,
                UGe => x >= y,
                FEq => p == q,
                FNe => p != q,
                FLt => p < q,
                FLe => p <= q,
                FGt => p > q,
                FGe => p >= q,
                FUnordered => p.is_nan() || q.is_nan(),
                _ => panic!("{condition:?} has no test"),
            };
            Some(holds.into())
        };
        check(condition, type_for(condition), |f, a, b| f.compare(condition, a, b), expected);
    }
}

#[test]
fn conversions() {
    use Conversion::*;
    let chain = |from, steps: &[(Conversion, Type)], expected: fn(i64) -> i64| {
        let build = |f: &mut FunctionBuilder, a, _| {
            steps.iter().fold(a, |a, step| f.convert(step.0, step.1, a))
        };
        check(steps, from, build, |a, _| Some(expected(a)));
    };
    chain(Type::I64, &[(Trunc, Type::I8), (SExt, Type::I64)], |a| (a as i8).into());
    chain(Type::I64, &[(SiToFp, Type::F64)], |a| (a as f64).to_bits() as i64);
    chain(Type::I64, &[(UiToFp, Type::F64)], |a| (a as u64 as f64).to_bits() as i64);
    chain(Type::F64, &[(FpToSiSat, Type::I64)], |a| float(a) as i64);
    chain(Type::F64, &[(FpToUiSat, Type::I16)], |a| (float(a) as u16).into());
    chain(Type::F64, &[(FpTrunc, Type::F32), (FpExt, Type::F64)], |a| {
        f64::from(float(a) as f32).to_bits() as i64
    });
}

#[test]
fn a_local_name_does_not_catch_the_runtime_s_calls() {
    let mut module = host_module();
    let impostor = declare(&mut module, "fmod", Linkage::Local);
    let mut f = module.build(impostor).unwrap();
    f.trap();
    f.finish().unwrap();
    define(&mut module, "f", |f, x| {
        let (x, five) = (f.convert(Conversion::SiToFp, Type::F64, x), f.float(Type::F64, 5.0));
        let rest = f.binary(BinaryOp::FRem, x, five);
        f.convert(Conversion::FpToSi, Type::I64, rest)
    });
    assert_eq!(call(&load(module), "f", 17), 2);
}

/// Data of every kind, many results, a variadic call and a tail call, as an object and as assembly.
#[test]
fn a_whole_program_on_each_target() {
    let folder = tempfile::tempdir().unwrap();
    let outputs = [(FileType::Object, "a.o"), (FileType::Assembly, "a.s")];
    let cases = TARGETS.iter().flat_map(|target| outputs.map(|output| (target, output)));
    for ((target, (file_type, name)), level) in cases.flat_map(|it| LEVELS.map(|level| (it, level)))
    {
        let mut module = module_at(level, target, file_type);
        let types = [Type::I8, Type::F64, Type::I64, Type::I32, Type::I64, Type::I64];
        let signatures = [&[][..], &[Type::I64]].map(|params| module.signature(params, &types));
        let relay = module.declare_function("", signatures[0], Linkage::Local).unwrap();
        let many = module.declare_function("many results", signatures[1], Linkage::Hidden).unwrap();
        let own = module.declare_data("own", DataKind::ThreadLocal, Linkage::Export).unwrap();
        let table = module.declare_data("table", DataKind::Variable, Linkage::Weak).unwrap();
        let format = module.constant(b"--%g %ld %d %ld\n\0", 1).unwrap();
        module.define_data(own, Contents::new(8).bytes(&41i64.to_le_bytes())).unwrap();
        module
            .define_data(table, Contents::new(8).zeros(8).address(format, 2).address(relay, 0))
            .unwrap();
        let files = ["a.x", "b.x"].map(|path| module.source_file("/src", path).unwrap());

        let mut f = module.build(many).unwrap();
        let [small, negative] = [Type::I8, Type::I32].map(|ty| f.int(ty, -3));
        let (half, x) = (f.float(Type::F64, 0.5), f.param(0));
        let twice = f.add(x, x);
        f.ret(&[small, half, x, negative, x, twice]);
        f.finish().unwrap();

        let mut f = module.build(relay).unwrap();
        f.set_location(files[0], 1, 1);
        let own = f.address(own);
        f.set_location(files[1], 7, 1);
        let x = f.load(Type::I64, own, 0);
        f.tail_call(many, &[x]);
        f.finish().unwrap();

        let [pointer, int] = [CScalar::Pointer, CScalar::I32].map(|it| module.c_scalar(it));
        let printf = module.c_variadic_signature(&[pointer], Some(int)).unwrap();
        let printf = module.declare_function("printf", printf, Linkage::Import).unwrap();
        define(&mut module, "main", |f, _| {
            let table = f.address(table);
            let [zero, format, relay] = [0, 8, 16].map(|offset| f.load(Type::I64, table, offset));
            let all = f.call_indirect(signatures[0], relay, &[]);
            f.call(printf, &[format, all.get(1), all.get(2), all.get(3), all.get(5)]);
            zero
        });
        let (output, program) = (folder.path().join(name), folder.path().join("program"));
        save(module, &output);
        target.link(&[output], &program);
        assert_eq!(target.execute(&program), "0.5 41 -3 82\n", "{} {name}", target.name);
        let lines = crate::support::run(
            crate::support::llvm("llvm-objdump")
                .arg("-dl")
                .arg(&program)
                .stderr(std::process::Stdio::null()),
        );
        assert!(
            lines.contains("/src/a.x:1") && lines.contains("/src/b.x:7"),
            "{} {name}",
            target.name
        );
    }
}
