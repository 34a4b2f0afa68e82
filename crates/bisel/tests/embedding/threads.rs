//! A module that is large enough for other threads to compile it.

use bisel::{BinaryOp, Compiler, Conversion, Linkage, Module, OptLevel, Type};

use crate::{LEVELS, assert_fails, call, declare, define, load, options_at};

const COUNT: i64 = 1500;

fn module_with(jobs: usize, level: OptLevel) -> Module {
    let mut options = options_at(level);
    options.jobs = jobs.try_into().ok();
    Compiler::new(&options).unwrap().module("test")
}

/// `fN` adds `N` to what the one before gives. Symbols keep coming, some functions need the
/// legalizer, and one late in the module calls a runtime routine that only merged IR defines.
fn chain(jobs: usize, level: OptLevel) -> Module {
    let mut module = module_with(jobs, level);
    module.merge(b"define double @fmod(double %a, double %b) { ret double %a }".as_slice());
    let file = module.source_file("/", "test").unwrap();
    define(&mut module, "f0", |_, x| x);
    for number in 1..=COUNT {
        let before = declare(&mut module, &format!("f{}", number - 1), Linkage::Export);
        define(&mut module, &format!("f{number}"), |f, x| {
            f.set_location(file, number as u32, 1);
            let data = f.module().constant(&number.to_le_bytes(), 8).unwrap();
            let (address, mut sum) = (f.address(data), f.call(before, &[x]).get(0));
            if number % 3 == 0 {
                let wide = f.convert(Conversion::SExt, Type::I128, sum);
                sum = f.convert(Conversion::Trunc, Type::I64, wide);
            }
            if number == 400 {
                let (float, one) =
                    (f.convert(Conversion::SiToFp, Type::F64, sum), f.float(Type::F64, 1.0));
                let same = f.binary(BinaryOp::FRem, float, one);
                sum = f.convert(Conversion::FpToSi, Type::I64, same);
            }
            let own = f.load(Type::I64, address, 0);
            f.add(sum, own)
        });
    }
    module
}

#[test]
fn the_bytes_are_the_same_for_any_number_of_threads() {
    for level in LEVELS {
        let [alone, objects @ ..] = [1, 2, 3, 16].map(|jobs| {
            let mut object = Vec::new();
            chain(jobs, level).write(&mut object).unwrap();
            object
        });
        assert!(objects.iter().all(|object| *object == alone));
        assert_eq!(
            call(&load(chain(4, level)), &format!("f{COUNT}"), 5),
            5 + COUNT * (COUNT + 1) / 2
        );
    }
}

#[test]
fn finish_still_reports_a_limit_and_the_module_can_be_dropped() {
    for level in LEVELS {
        let mut module = chain(16, level);
        let function = declare(&mut module, "huge", Linkage::Export);
        let mut f = module.build(function).unwrap();
        let slot = f.stack_slot(1 << 31, 8);
        f.ret(&[slot]);
        assert_fails(f.finish(), "the stack frame is larger");
    }
}
