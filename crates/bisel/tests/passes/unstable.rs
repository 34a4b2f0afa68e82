//! Passes and eviction policies from a user of the library.

use std::sync::{Arc, Mutex};

use bisel::unstable::machine::{Op, Stage};
use bisel::unstable::{Body, Candidate, Point, Policy, passes};
use bisel::{Compiler, FileType, Linkage, Options, Type};

use crate::{busy_function, options_for};

fn assembly(options: &Options) -> Result<String, String> {
    let (mut options, mut text) = (options.clone(), Vec::new());
    options.file_type = FileType::Assembly;
    bisel::compile(busy_function("f").as_bytes(), &options, &mut text)
        .map_err(|it| it.to_string())?;
    Ok(String::from_utf8(text).unwrap())
}

#[test]
fn a_pass_fits_between_any_two() {
    let (mut options, seen) = (options_for("aarch64"), Arc::new(Mutex::new(Vec::new())));
    let plain = assembly(&options);
    for pass in passes() {
        let seen = Arc::clone(&seen);
        let note = move |body: Body, _: &_| {
            let stage =
                if let Body::Machine(function) = body { Some(function.stage) } else { None };
            seen.lock().unwrap().push((pass, stage));
            Ok(())
        };
        options.insert_pass(Point::After(pass.into()), &format!("after-{pass}"), note).unwrap();
    }
    assert!(assembly(&options) == plain);
    let seen = seen.lock().unwrap();
    assert!(seen.iter().map(|it| it.0).eq(passes()));
    assert!(
        seen.contains(&("legalize", None)) && seen.contains(&("regalloc", Some(Stage::Allocated)))
    );
}

#[test]
fn a_pass_changes_the_code_of_built_functions_too() {
    let mut options = options_for("x86_64");
    options.file_type = FileType::Assembly;
    let trap = |body: Body, _: &_| {
        let Body::Machine(function) = body else { return Err("it is still generic".into()) };
        let form = function.platform.forms.iter().find(|form| form.name == "int3").unwrap();
        let trap = function.new_inst(Op::Form(form.index), &[], &[]);
        function.block_mut(function.order[0]).insts.insert(1, trap);
        Ok(())
    };
    options.insert_pass(Point::Before("regalloc".into()), "trap", trap).unwrap();
    assert!(assembly(&options).unwrap().contains("int3"));

    let (mut module, mut text) = (Compiler::new(&options).unwrap().module("built"), Vec::new());
    let signature = module.signature(&[Type::I64], &[]);
    let function = module.declare_function("f", signature, Linkage::Export).unwrap();
    let mut builder = module.build(function).unwrap();
    builder.ret(&[]);
    builder.finish().unwrap();
    module.write(&mut text).unwrap();
    assert!(String::from_utf8(text).unwrap().contains("int3"));
}

#[test]
fn a_pass_that_fails_or_breaks_the_function_is_named() {
    let with = |pass: fn(Body, &_) -> _| {
        let mut options = options_for("riscv64");
        options
            .insert_pass(Point::After("select".into()), "mine", move |it, module| pass(it, module))
            .unwrap();
        assembly(&options).unwrap_err()
    };
    assert_eq!(
        with(|_, _| Err("no luck".into())),
        "in function `f`: the pass `mine` failed: no luck"
    );
    let broken = with(|body, _| {
        if let Body::Machine(function) = body {
            function.block_mut(function.order[0]).insts.remove(0);
        }
        Ok(())
    });
    assert!(broken.contains("the pass `mine` left the function invalid"), "{broken}");
}

#[test]
fn names_must_be_known_and_new() {
    let mut options = options_for("x86_64");
    let mut insert = |point: &str, name| {
        options
            .insert_pass(Point::Before(point.into()), name, |_, _| Ok(()))
            .map_err(|it| it.to_string())
    };
    assert!(insert("nothing", "mine").unwrap_err().starts_with("there is no pass `nothing`"));
    assert_eq!(insert("select", "regalloc").unwrap_err(), "there already is a pass `regalloc`");
    assert_eq!((insert("select", "mine"), insert("mine", "another")), (Ok(()), Ok(())));
}

#[test]
fn a_policy_chooses_and_the_log_tells() {
    struct Last;
    impl Policy for Last {
        fn choose(&self, _: &[Candidate]) -> usize {
            usize::MAX
        }
    }
    let mut options = options_for("x86_64");
    options.verify_machine_code = true;
    options.set_eviction_policy(Last);
    let log = options.log_evictions();
    assembly(&options).unwrap();

    let [(name, decisions)] = &log.take()[..] else { panic!("one function has evictions") };
    assert!(name == "f" && decisions.iter().any(|it| it.candidates.len() > 1));
    assert!(decisions.iter().all(|it| it.chosen == it.candidates.len() - 1));
    assert!(log.take().is_empty());
}
