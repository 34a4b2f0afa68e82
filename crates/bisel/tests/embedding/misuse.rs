//! Mistakes get errors that name them, and no sequence of calls gives a panic.

use std::sync::atomic::Ordering;

use bisel::{
    AtomicOp, BinaryOp, Block, CScalar, Condition, Contents, Conversion, DataKind, FileType,
};
use bisel::{FunctionBuilder, Jit, Linkage, Type, UnaryOp, Value};

use crate::support::{AARCH64, TARGETS, X86_64};
use crate::{
    LEVELS, assert_fails, call, declare, define, host_module, load, module_at, module_for, try_load,
};
use bisel_tools::Random;

#[track_caller]
fn refused(words: &str, body: impl FnOnce(&mut FunctionBuilder, Value)) {
    let mut module = host_module();
    let function = declare(&mut module, "f", Linkage::Export);
    let mut f = module.build(function).unwrap();
    let x = f.param(0);
    body(&mut f, x);
    assert_fails(f.finish(), words);
    define(&mut module, "f", |_, x| x);
    assert_eq!(call(&load(module), "f", 3), 3, "the function can be built again");
}

#[test]
fn the_first_error_names_the_function_and_the_caller() {
    let mut module = host_module();
    let function = declare(&mut module, "f", Linkage::Export);
    let mut f = module.build(function).unwrap();
    let (x, byte) = (f.param(0), f.int(Type::I8, 1));
    let (sum, line) = (f.add(x, byte), line!());
    f.ret(&[sum]);
    let error = f.finish().unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        "in function `f`: `binary`: a value is `i8` where `i64` is needed"
    );
    assert_eq!(error.caller().map(|at| (at.file(), at.line())), Some((file!(), line)));
}

#[test]
fn faults_in_a_body() {
    refused("no parameter 1", |f, _| _ = f.param(1));
    refused("`FAdd` does not take `i64`", |f, x| _ = f.binary(BinaryOp::FAdd, x, x));
    refused("`ZExt` does not lead from `i64` to `i8`", |f, x| {
        _ = f.convert(Conversion::ZExt, Type::I8, x)
    });
    refused("not a power of two", |f, _| _ = f.stack_slot(1, 3));
    refused("a load cannot release", |f, x| _ = f.atomic_load(Type::I8, x, Ordering::Release));
    refused("has 1 result, not 0", |f, _| f.ret(&[]));
    refused("does not end with a jump or a return", |_, _| {});
    refused("the block has ended", |f, x| (0..2).for_each(|_| f.ret(&[x])));
    refused("jumped to but never started", |f, _| {
        let block = f.new_block();
        f.jump(block);
    });
    refused("started before", |f, _| {
        let block = f.new_block();
        for _ in 0..2 {
            f.jump(block);
            f.start_block(block);
        }
    });
    refused("the case 0 comes twice", |f, _| {
        let (byte, block) = (f.int(Type::I8, 0), f.new_block());
        f.switch(byte, &[(0, block), (256, block)], block);
    });
    refused("the value is not one of this function's", |f, _| {
        let mut stray = Value::default();
        define(f.module(), "inner", |_, x| {
            stray = x;
            x
        });
        f.ret(&[stray]);
    });
    refused("the function is not one of this module's", |f, x| {
        f.call(declare(&mut host_module(), "f", Linkage::Import), &[x]);
    });
    refused("few enough for the registers", |f, x| {
        let signature = f.module().signature(&[Type::I64; 12], &[Type::I64]);
        f.tail_call_indirect(signature, x, &[x; 12]);
    });
    refused("larger than the limit", |f, _| {
        let slot = f.stack_slot(1 << 35, 8);
        f.ret(&[slot]);
    });
    for is_read in [false, true] {
        refused("on a path that does not compute it", |f, x| {
            let ([side, join], variable) = ([(); 2].map(|()| f.new_block()), f.variable(Type::I64));
            let condition = f.compare(Condition::Eq, x, x);
            f.branch(condition, side, join);
            f.start_block(side);
            let value = if is_read { f.get(variable) } else { f.add(x, x) };
            f.jump(join);
            f.start_block(join);
            f.ret(&[value]);
        });
    }
}

#[test]
fn faults_in_a_module() {
    let mut module = host_module();
    let (signature, import) =
        (module.signature(&[], &[]), declare(&mut module, "f", Linkage::Import));
    assert_eq!(declare(&mut module, "f", Linkage::Import), import);
    assert_fails(module.declare_function("f", signature, Linkage::Import), "already declared");
    assert_fails(module.declare_function("a\0b", signature, Linkage::Import), "zero byte");
    assert_fails(module.declare_function("", signature, Linkage::Export), "empty name");
    assert_fails(module.build(import), "`f` is an import");
    let own = module.declare_data("own", DataKind::ThreadLocal, Linkage::Local).unwrap();
    assert_fails(module.define_data(own, Contents::new(8).address(own, 0)), "is no constant");
    assert_fails(module.define_data(own, Contents::new(8).zeros(u64::MAX).zeros(9)), "larger than");
    let long_double = module.c_scalar(CScalar::LongDouble);
    assert_fails(module.c_union(&[long_double]), "not supported");
    assert_fails(module.c_array(long_double, u64::MAX), "at most");
    let mut output = Vec::new();
    assert_fails(module.write(&mut output), "`own` is declared but never defined");
    assert!(output.is_empty());

    assert_fails(try_load(&Jit::new(), module_for(&X86_64, FileType::Assembly)), "writes assembly");
    assert_fails(try_load(&Jit::new(), module_for(&AARCH64, FileType::Object)), "is for aarch64");
}

/// With so few calls in each, many of these functions are valid, and get compiled.
#[test]
fn seeded_calls_never_panic() {
    let mut types = vec![
        Type::I1,
        Type::I8,
        Type::I64,
        Type::I128,
        Type::F16,
        Type::F32,
        Type::F80,
        Type::F128,
    ];
    types.extend([7, 200].map(|bits| Type::int(bits).unwrap()));
    types.extend(
        [(0, 5), (1, 16), (5, 3), (3, 1), (8, 2)]
            .map(|(lane, count)| Type::vector(types[lane], count).unwrap()),
    );
    let mut compiled = 0;
    for (target, level) in TARGETS.iter().flat_map(|target| LEVELS.map(|level| (target, level))) {
        let (mut module, mut random) = (module_at(level, target, FileType::Object), Random(7));
        for _ in 0..20_000 {
            let params = [random.pick(&types), Type::I64];
            let signature = module.signature(&params, &[]);
            let function = module.declare_function("", signature, Linkage::Local).unwrap();
            let mut f = module.build(function).unwrap();
            let (mut values, variable) = (vec![f.param(1), f.param(0)], f.variable(params[0]));
            let (mut blocks, bytes) =
                (vec![], vec![random.word() as u8; params[0].bits().div_ceil(8) as usize]);
            values.push(f.constant(params[0], &bytes));
            for _ in 0..1 + random.below(3) {
                let (ty, [a, b, c]) = (random.pick(&types), [(); 3].map(|()| random.pick(&values)));
                let made_up = a.to_bits() ^ u64::from(random.below(4)) << (31 * random.below(2));
                let number = random.pick(&[0, 1, -1, 1 << 31, i64::MIN, i64::MAX]);
                let value = match random.below(18) {
                    0..3 => f.binary(random.pick(BinaryOp::ALL), a, b),
                    3 => f.unary(random.pick(UnaryOp::ALL), a),
                    4 => f.compare(random.pick(Condition::ALL), a, b),
                    5 | 6 => f.convert(random.pick(Conversion::ALL), ty, a),
                    7 => f.select(a, b, c),
                    8 => f.load(ty, a, number),
                    9 => f.atomic_update(random.pick(AtomicOp::ALL), a, b, Ordering::SeqCst),
                    10 => f.splat(a, random.below(4)),
                    11 => f.shuffle(a, b, &[0, random.below(5)]),
                    12 => f.insert_lane(a, random.below(3), b),
                    13 => f.stack_slot(number as u64, 1 << random.below(32)),
                    14 => f.call(function, &[a, b]).get(0),
                    15 => Value::from_bits(made_up),
                    _ => {
                        blocks.push(f.new_block());
                        f.set(variable, b);
                        let other = if random.one_in(9) {
                            Block::from_bits(made_up)
                        } else {
                            random.pick(&blocks)
                        };
                        f.switch(a, &[(number, other)], blocks[blocks.len() - 1]);
                        f.start_block(blocks[blocks.len() - 1]);
                        f.get(variable)
                    }
                };
                f.store(value, values[0], number);
                values.push(value);
            }
            f.ret(&[]);
            compiled += usize::from(f.finish().is_ok());
        }
    }
    assert!(compiled > 5000, "only {compiled} were valid");
}
