//! The rule checker: a function for every selection rule and every expansion, run on each target with
//! each tier and each set of features, and compared with the interpreter.
//!
//! It ends by listing the rules that nothing triggered. `BISEL_SEED` picks other random values.

mod case;
mod code;
mod expansions;
mod inputs;
mod patterns;
mod suite;
mod tree;

use std::sync::LazyLock;

use bisel::OptLevel;
use bisel::internal::ARCHITECTURES;
use bisel_ir::Type;
use bisel_target::Architecture;
use bisel_target::catalogue::Fired;
use bisel_tools::Random;
use libtest_mimic::{Arguments, Failed, Trial};

use suite::{Checker, Suite};

/// A fault in one rule shows in many functions.
const MAX_REPORTS: usize = 12;

fn random() -> Random {
    Random(
        std::env::var("BISEL_SEED").map_or(1, |seed| seed.parse().expect("BISEL_SEED is a number")),
    )
}

static EXPANSIONS: LazyLock<Suite> =
    LazyLock::new(|| Suite::new(expansions::common(&mut random()), Type::I64, &mut random()));

fn main() {
    let trial = |&architecture: &&'static Architecture| {
        Trial::test(architecture.names[0], move || check(architecture))
    };
    libtest_mimic::run(&Arguments::from_args(), ARCHITECTURES.iter().map(trial).collect()).exit();
}

fn check(architecture: &'static Architecture) -> Result<(), Failed> {
    let description = architecture.description;
    if description.rules.is_empty() {
        return Err("the rules are only listed in a build with debug assertions".into());
    }
    let mut trees = patterns::all(description.rules, architecture.pointer, &mut random());
    if description.held_types.iter().any(|held| held.0 == Type::F80) {
        trees.extend(expansions::of_scalar(Type::F80, &mut random()));
    }
    let (own, mut checker) =
        (Suite::new(trees, architecture.pointer, &mut random()), Checker::new(architecture)?);
    let narrowed = (architecture.pointer != Type::I64)
        .then(|| EXPANSIONS.with_pointer(&expansions::common(&mut random()), architecture.pointer));
    for suite in [&own, narrowed.as_ref().unwrap_or(&EXPANSIONS)] {
        for (index, features) in architecture.variants.iter().enumerate() {
            checker.check(suite, OptLevel::None, features)?;
            // The tiers share the expansions, so the second tries them with one set of features.
            if std::ptr::eq(suite, &own) || index == 0 {
                checker.check(suite, OptLevel::Speed, features)?;
            }
        }
    }
    println!("{}", summary(architecture, &checker));
    let shown = &checker.faults[..checker.faults.len().min(MAX_REPORTS)];
    match checker.faults.len() {
        0 => Ok(()),
        count => Err(format!("{}\n{count} functions are wrong", shown.join("\n")).into()),
    }
}

fn summary(architecture: &Architecture, checker: &Checker) -> String {
    let description = architecture.description;
    let rules = description
        .rules
        .iter()
        .enumerate()
        .map(|(index, rule)| (Fired::Rule(index), rule.place.to_string()));
    // Only `llc` knows what a vendor's intrinsic means, so the differential tests cover those.
    let generic =
        description.natives.iter().enumerate().filter(|it| !it.1.name.starts_with("llvm."));
    let natives = generic.map(|(index, native)| {
        let needed = description.features.iter().filter(|it| native.features.has(it.bit));
        let newest = needed.filter_map(|it| it.name).next_back().unwrap_or("nothing");
        let types: Vec<_> =
            native.params.iter().map(|param| param.ty(architecture.pointer)).collect();
        (Fired::Native(index), format!("native `{}` of {types:?}, with {newest}", native.name))
    });
    let all: Vec<_> = rules.chain(natives).collect();
    let missed: Vec<_> = all
        .iter()
        .filter(|it| !checker.fired.contains(&it.0))
        .map(|it| format!("\n  not triggered: {}", it.1))
        .collect();
    let refused: Vec<_> = checker.refusals.iter().map(|it| format!("\n  refused: {it}")).collect();
    format!(
        "{}: {} of {} rules triggered, in {} functions on {} inputs{}{}",
        architecture.names[0],
        all.len() - missed.len(),
        all.len(),
        checker.functions,
        checker.inputs,
        missed.concat(),
        refused.concat()
    )
}
