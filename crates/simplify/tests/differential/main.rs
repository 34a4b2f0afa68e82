//! Runs seeded programs in the interpreter, before and after each pass. `BISEL_SEEDS=1-5000` tries more.

#[path = "../common/mod.rs"]
mod common;
mod expressions;
mod statements;

use bisel_interp::{Choices, Machine};
use bisel_ir::{Program, verify};
use bisel_simplify::{Environment, Simplifier};
use bisel_tools::{Generated, Repertoire};

fn seeds(count: u64) -> std::ops::RangeInclusive<u64> {
    let Ok(text) = std::env::var("BISEL_SEEDS") else { return 1..=count };
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    first.parse().unwrap()..=last.parse().unwrap()
}

fn outcome(generated: &Generated, program: &Program) -> Result<Vec<[u8; 2]>, String> {
    let streams = [(); 2].map(|()| Box::new(std::io::sink()) as Box<dyn std::io::Write>);
    let mut machine = Machine::new(program, Choices::Mark, streams).map_err(|it| it.to_string())?;
    machine.steps = 10_000_000;
    machine.run_on(generated.entry, &generated.memory).map_err(|stop| stop.to_string())
}

fn text(program: &Program) -> String {
    program.functions.iter().map(|it| it.display(&program.module).to_string()).collect()
}

fn check(seed: u64, generated: &Generated) {
    let expected =
        outcome(generated, &generated.program).unwrap_or_else(|stop| panic!("seed {seed}: {stop}"));
    let mut environment =
        common::environment(common::TARGETS[seed as usize % 3], &generated.program.module);
    environment.for_size = seed.is_multiple_of(7);
    let mut simplifier = Simplifier::default();
    let mut step = |name: &str, passes: &[_], before: &Program, environment: &Environment| {
        let mut after = before.clone();
        let fail = |after: &Program, why: String| -> ! {
            panic!("{}\nbecomes\n{}\nseed {seed}, {name}: {why}", text(before), text(after))
        };
        for function in &mut after.functions {
            simplifier.run_all(passes.iter().copied(), function, environment);
        }
        if let Err(error) = after.functions.iter().try_for_each(verify::all) {
            fail(&after, format!("v{}: {error}", error.at.0));
        }
        let found = outcome(generated, &after).unwrap_or_else(|stop| fail(&after, stop));
        // A bit that was poison may become anything.
        let differs = |(a, b): (&[u8; 2], &[u8; 2])| ((a[0] ^ b[0]) | b[1]) & !a[1] != 0;
        if let Some(offset) = expected.iter().zip(&found).position(differs) {
            fail(&after, format!("byte {offset} differs"));
        }
        after
    };
    let mut program = generated.program.clone();
    for (name, pass) in common::passes() {
        program = step(name, &[pass], &program, &environment);
    }
    let all: Vec<_> = common::passes().map(|pass| pass.1).collect();
    step("all at once", &all, &generated.program, &environment);
    step("only the later ones", &all[2..], &generated.program, &environment);
}

#[test]
fn any_operations() {
    seeds(150).for_each(|seed| check(seed, &bisel_tools::generate(seed, Repertoire::Everything)));
}

#[test]
fn idioms_of_c() {
    seeds(600).for_each(|seed| check(seed, &statements::generate(seed)));
}
