//! Seeded control flow of any shape over mutable variables, against a direct interpretation.

use bisel::{BinaryOp, Condition, FunctionBuilder, Type, Value, Variable};

use crate::{LEVELS, call, define, host_module_at, load};
use bisel_tools::Random;

#[derive(Clone, Copy)]
enum Assignment {
    Copy(usize, usize),
    Constant(usize, i64),
    Mix(usize, usize, usize),
}

/// It goes to the target that its variable picks, until the fuel runs out.
struct Block {
    assignments: Vec<Assignment>,
    chooser: usize,
    targets: Vec<usize>,
}

fn generate(random: &mut Random, variables: u32) -> Vec<Block> {
    let count = 1 + random.below(24);
    let block = |_| {
        let [length, ways] = [random.below(4), 1 + random.below(3)];
        let assignment = |_| {
            let [to, a, b] = [(); 3].map(|()| random.below(variables) as usize);
            let constant = Assignment::Constant(to, random.word() as i64);
            random.pick(&[
                Assignment::Copy(to, a),
                constant,
                Assignment::Mix(to, a, b),
                Assignment::Mix(to, to, b),
            ])
        };
        let assignments = (0..length).map(assignment).collect();
        let targets = (0..ways).map(|_| random.below(count) as usize).collect();
        Block { assignments, chooser: random.below(variables) as usize, targets }
    };
    (0..count).map(block).collect()
}

const FUEL: i64 = 60;

fn interpret(blocks: &[Block], variables: usize, argument: i64) -> i64 {
    let (mut values, mut at) = (vec![0i64; variables], 0);
    values[0] = argument;
    for fuel in (0..FUEL).rev() {
        let Block { assignments, chooser, targets } = &blocks[at];
        for &assignment in assignments {
            match assignment {
                Assignment::Copy(to, a) => values[to] = values[a],
                Assignment::Constant(to, number) => values[to] = number,
                Assignment::Mix(to, a, b) => values[to] = values[a].wrapping_mul(33) ^ values[b],
            }
        }
        at = targets[((values[*chooser] ^ fuel) as u64 % targets.len() as u64) as usize];
    }
    values.iter().step_by(2).fold(0, |digest, value| digest.wrapping_mul(33) ^ value)
}

fn mix(f: &mut FunctionBuilder, a: Value, b: Variable) -> Value {
    let (factor, b) = (f.int(Type::I64, 33), f.get(b));
    let scaled = f.mul(a, factor);
    f.binary(BinaryOp::Xor, scaled, b)
}

fn build(
    f: &mut FunctionBuilder,
    argument: Value,
    blocks: &[Block],
    count: usize,
    random: &mut Random,
) -> Value {
    let variables: Vec<_> = (0..count).map(|_| f.variable(Type::I64)).collect();
    let labels: Vec<_> = blocks.iter().map(|_| f.new_block()).collect();
    let (fuel, exit) = (f.variable(Type::I64), f.new_block());
    let [zero, one, full] = [0, 1, FUEL].map(|number| f.int(Type::I64, number));
    let file = random.one_in(2).then(|| f.module().source_file("/", "test").unwrap());
    f.set(variables[0], argument);
    f.set(fuel, full);
    f.jump(labels[0]);
    let mut order: Vec<_> = (0..blocks.len()).collect();
    order.sort_by_cached_key(|_| random.word());
    for index in order {
        let Block { assignments, chooser, targets } = &blocks[index];
        f.start_block(labels[index]);
        file.inspect(|&file| f.set_location(file, 1 + index as u32, 1));
        for &assignment in assignments {
            let (to, value) = match assignment {
                Assignment::Copy(to, a) => (to, f.get(variables[a])),
                Assignment::Constant(to, number) => (to, f.int(Type::I64, number)),
                Assignment::Mix(to, a, b) => {
                    let a = f.get(variables[a]);
                    (to, mix(f, a, variables[b]))
                }
            };
            f.set(variables[to], value);
        }
        let (before, chooser, onward) = (f.get(fuel), f.get(variables[*chooser]), f.new_block());
        let left = f.sub(before, one);
        f.set(fuel, left);
        let is_spent = f.compare(Condition::Eq, left, zero);
        f.branch(is_spent, exit, onward);
        f.start_block(onward);
        let (key, ways) =
            (f.binary(BinaryOp::Xor, chooser, left), f.int(Type::I64, targets.len() as i64));
        let way = f.binary(BinaryOp::URem, key, ways);
        let cases: Vec<_> =
            (0..).zip(targets).map(|(way, &target)| (way, labels[target])).collect();
        f.switch(way, &cases[1..], cases[0].1);
    }
    f.start_block(exit);
    variables.iter().step_by(2).fold(zero, |digest, &variable| mix(f, digest, variable))
}

#[test]
fn any_graph_in_any_order() {
    for (seed, level) in (0..1500).flat_map(|seed| LEVELS.map(|level| (seed, level))) {
        let (mut random, mut module) = (Random(seed), host_module_at(level));
        let count = 1 + random.below(20);
        let (blocks, count) = (generate(&mut random, count), count as usize);
        define(&mut module, "f", |f, x| build(f, x, &blocks, count, &mut random));
        let code = load(module);
        for argument in [0, 1, -77] {
            assert_eq!(
                call(&code, "f", argument),
                interpret(&blocks, count, argument),
                "seed {seed} at {level:?}"
            );
        }
    }
}

#[test]
fn many_variables_across_many_blocks() {
    LEVELS.map(host_module_at).into_iter().for_each(many_variables);
}

fn many_variables(mut module: bisel::Module) {
    const COUNT: i64 = 20_000;
    define(&mut module, "f", |f, x| {
        let diamond = |number| {
            let (variable, number) = (f.variable(Type::I64), f.int(Type::I64, number));
            let ([taken, join], is_less) =
                ([(); 2].map(|()| f.new_block()), f.compare(Condition::SLt, number, x));
            f.branch(is_less, taken, join);
            f.start_block(taken);
            f.set(variable, number);
            f.jump(join);
            f.start_block(join);
            variable
        };
        let variables: Vec<_> = (0..COUNT).map(diamond).collect();
        variables.iter().fold(x, |sum, &variable| {
            let value = f.get(variable);
            f.add(sum, value)
        })
    });
    assert_eq!(call(&load(module), "f", 1000), (0..=1000).sum());
}
