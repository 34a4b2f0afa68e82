//! The errors of the vectorised functions, against the C library's, and the rounding of halves.

use crate::machines::{self, AVX2, NEON, RV64, RVV, SSE2};
use crate::numbers::{Element, F32, F64, Random, bits};
use crate::program::call_all;
use crate::seeds;
use crate::suite::{Suite, compile};

const COUNT: usize = 20_003;

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
}

struct Approximated {
    name: &'static str,
    exact: fn(f64) -> f64,
    /// Where it is neither constant nor infinite, for `f32` and `f64`.
    reach: [f64; 2],
    /// In units in the last place, as `docs/mlir.md` has them. The reference for `f64` has up to one of its own.
    bounds: [f64; 2],
}

const FUNCTIONS: [Approximated; 5] = [
    Approximated { name: "exp", exact: f64::exp, reach: [105.0, 750.0], bounds: [2.0, 2.0] },
    Approximated { name: "log", exact: f64::ln, reach: [4.0, 4.0], bounds: [2.0, 2.0] },
    Approximated { name: "erf", exact: |x| erf(x), reach: [4.2, 6.2], bounds: [8.0, 12.0] },
    Approximated { name: "tanh", exact: f64::tanh, reach: [9.5, 20.0], bounds: [8.0, 12.0] },
    Approximated {
        name: "rsqrt",
        exact: |x| 1.0 / x.sqrt(),
        reach: [4.0, 4.0],
        bounds: [2.0, 2.0],
    },
];

fn function(name: &str, operation: &str, [from, to]: [&str; 2], count: usize) -> String {
    let [from, to] = [from, to].map(|it| format!("tensor<{count}x{it}>"));
    let types = if from == to { from.clone() } else { format!("{from} to {to}") };
    format!(
        "func.func @{name}(%x: {from}) -> {to} {{\n  %y = {operation} %x : {types}\n  return %y : {to}\n}}\n"
    )
}

/// Gives each function its numbers, and `judge` the machine, the function's place, and what it returned.
fn run(
    module: &str,
    machines: &[&machines::Machine],
    inputs: &[Vec<u64>],
    mut judge: impl FnMut(&str, usize, Vec<u64>),
) {
    let mut suite = Suite::without_oracle("accuracy", module);
    for (function, numbers) in suite.functions.iter_mut().zip(inputs) {
        function.arguments[0] = function.params[0].element.bytes(numbers.iter().copied());
    }
    for machine in machines {
        let object = compile(machine, &suite.module, &[]).unwrap();
        for (index, calls) in
            call_all(machine, &suite.functions, &[object], true).into_iter().enumerate()
        {
            let ([output, _], size) =
                (calls.unwrap(), suite.functions[index].results[0].element.size());
            judge(
                machine.name,
                index,
                output[8..output.len() - 1].chunks(size).map(bits).collect(),
            );
        }
    }
}

fn ulps(element: Element, own: f64, exact: f64) -> f64 {
    let nearest = element.encode(exact.abs());
    match element.decode(nearest).copysign(exact) {
        rounded if rounded.to_bits() == own.to_bits() || (rounded.is_nan() && own.is_nan()) => 0.0,
        rounded
            if !rounded.is_finite()
                || own.is_nan()
                || own.is_sign_negative() != exact.is_sign_negative() =>
        {
            f64::INFINITY
        }
        rounded => (own - exact).abs() / (element.decode(nearest ^ 1) - rounded.abs()).abs(),
    }
}

#[test]
fn functions_stay_within_their_bounds() {
    let all: Vec<_> =
        FUNCTIONS.iter().flat_map(|it| [(it, 0, F32, "f32"), (it, 1, F64, "f64")]).collect();
    let text = |&(it, _, _, ty): &(&Approximated, _, _, _)| {
        function(&format!("{}_{ty}", it.name), &format!("math.{}", it.name), [ty; 2], COUNT)
    };
    let (module, mut worst) =
        (all.iter().map(text).collect::<String>(), vec![(0.0, String::new()); all.len()]);
    for seed in seeds(1..=1) {
        let mut random = Random(seed);
        let numbers = |&(it, width, element, _): &(&Approximated, usize, Element, _)| {
            let recipes =
                ["edges".into(), "-1.0..1.0".into(), format!("-{0:?}..{0:?}", it.reach[width])];
            (0..COUNT).map(|at| element.draw(&recipes[(at % 4).min(2)], &mut random)).collect()
        };
        let inputs: Vec<Vec<u64>> = all.iter().map(numbers).collect();
        run(&module, &machines::all(), &inputs, |machine, index, results| {
            let (it, _, element, _) = all[index];
            for (x, y) in inputs[index]
                .iter()
                .zip(results)
                .map(|(&x, y)| (element.decode(x), element.decode(y)))
            {
                let error = ulps(element, y, (it.exact)(x));
                if error > worst[index].0 {
                    worst[index] = (error, format!("{}({x:e}) is {y:e} on {machine}", it.name));
                }
            }
        });
    }
    all.iter()
        .zip(&worst)
        .for_each(|(it, (error, at))| println!("{}: {error:.2} ulps, where {at}", it.3));
    assert!(all.iter().zip(&worst).all(|(it, worst)| worst.0 <= it.0.bounds[it.1]));
}

/// Every half is widened. Narrowing gets every tie, with its two neighbours.
#[test]
fn halves_round_to_even() {
    let (mut module, mut inputs, mut kinds) = (String::new(), Vec::new(), Vec::new());
    for (half, wide) in [("f16", "f32"), ("bf16", "f32"), ("f16", "f64"), ("bf16", "f64")] {
        let [narrow, whole] = [half, wide].map(Element::named);
        let tie = |low: u64| whole.encode((narrow.decode(low) + narrow.decode(low + 1)) / 2.0);
        let near_ties: Vec<u64> =
            (0..0xffff).map(tie).flat_map(|it| [it.saturating_sub(1), it, it + 1]).collect();
        module += &function(&format!("{half}_to_{wide}"), "arith.extf", [half, wide], 1 << 16);
        module +=
            &function(&format!("{wide}_to_{half}"), "arith.truncf", [wide, half], near_ties.len());
        inputs.extend([(0..1 << 16).collect(), near_ties]);
        kinds.extend([(narrow, whole), (whole, narrow)]);
    }
    run(&module, &[&SSE2, &AVX2, &NEON, &RV64, &RVV], &inputs, |machine, index, results| {
        let (from, to) = kinds[index];
        for (x, y) in inputs[index].iter().map(|&it| from.decode(it)).zip(results) {
            let is_right = if x.is_nan() { to.decode(y).is_nan() } else { y == to.encode(x) };
            assert!(is_right, "on {machine}, {x:e} from {from:?} to {to:?} gives {y:#x}");
        }
    });
}
