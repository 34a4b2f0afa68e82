//! Graphs that have no structure, and those that exhaust a budget. Each is also followed here.

use std::fmt::Write;

use bisel_tools::Random;

use crate::Folder;

const STEPS: u32 = 3000;

/// By block: where it may go.
type Graph = Vec<Vec<usize>>;

/// Each block mixes its number into a state, which then picks its edge. Two values go round in turns.
fn as_ir(name: &str, graph: &Graph) -> String {
    let mut incoming = vec![[const { String::new() }; 3]; graph.len()];
    incoming[0] = ["1", "2", "0"].map(|first| format!(", [{first}, %start]"));
    for (block, targets) in graph.iter().enumerate() {
        for &target in targets {
            for (list, value) in incoming[target].iter_mut().zip(["y", "mixed", "next"]) {
                write!(list, ", [%{value}{block}, %go{block}]").unwrap();
            }
        }
    }
    let (mut text, mut results) =
        (format!("define i32 @{name}() {{\nstart:\nbr label %b0\n"), String::new());
    for (n, targets) in graph.iter().enumerate() {
        writeln!(text, "b{n}:").unwrap();
        for (value, list) in ["x", "y", "count"].iter().zip(&incoming[n]) {
            writeln!(text, "%{value}{n} = phi i32 {}", &list[2..]).unwrap();
        }
        let cases: String =
            (1..targets.len()).map(|at| format!(" i32 {at}, label %b{}", targets[at])).collect();
        writeln!(
            text,
            "%sum{n} = add i32 %x{n}, {n}\n%product{n} = mul i32 %sum{n}, 1103515245
            %mixed{n} = xor i32 %product{n}, %count{n}\n%next{n} = add i32 %count{n}, 1
            %done{n} = icmp eq i32 %next{n}, {STEPS}\nbr i1 %done{n}, label %end, label %go{n}
            go{n}:\n%high{n} = lshr i32 %mixed{n}, 16\n%pick{n} = urem i32 %high{n}, {}
            switch i32 %pick{n}, label %b{} [{cases}]",
            targets.len(),
            targets[0]
        )
        .unwrap();
        write!(results, ", [%mixed{n}, %b{n}]").unwrap();
    }
    text + &format!("end:\n%result = phi i32 {}\nret i32 %result\n}}\n", &results[2..])
}

fn follow(graph: &Graph) -> u32 {
    let (mut block, mut x, mut y) = (0, 1u32, 2);
    for count in 0..STEPS {
        let mixed = x.wrapping_add(block as u32).wrapping_mul(1103515245) ^ count;
        (x, y, block) = (y, mixed, graph[block][(mixed >> 16) as usize % graph[block].len()]);
    }
    y
}

/// `expected` has what each function `f0`, `f1`, … returns.
fn check(ir: &str, expected: &[u32]) {
    let mut driver = String::from("#include <stdio.h>\nint main(void) {\n");
    (0..expected.len())
        .for_each(|n| writeln!(driver, "unsigned f{n}(void); printf(\"%u \", f{n}());").unwrap());
    let (folder, expected) =
        (Folder::new(), expected.iter().map(|it| format!("{it} ")).collect::<String>());
    let driver = folder.write("driver.c", &(driver + "}"));
    for level in ["-O0", "-O2"] {
        let object = folder.compile("graphs.ll", ir, &[level], "graphs.o");
        assert_eq!(folder.link_and_run(&[object, driver.clone()]), expected, "{level}");
    }
}

#[test]
fn random_graphs_and_deep_irreducible_nests() {
    let random = &mut Random(1);
    let any = |_| {
        let (size, reach) = (2 + random.below(40), random.pick(&[2, 5, 40]));
        let block = |n: u32| {
            let count = random.pick(&[0, 1, 1, 1, 2, 6]);
            let others =
                (0..count).map(|_| (n + size * reach + random.below(2 * reach) - reach) % size);
            others.chain([(n + 1) % size]).map(|it| it as usize).collect()
        };
        (0..size).map(block).collect()
    };
    let mut graphs: Vec<Graph> = (0..150).map(any).collect();
    // Without its first two blocks, each cycle leaves another with two entries.
    let rung = |n: usize| {
        [(n & !1) + 2, (n & !1) + 3, n.saturating_sub(2), n ^ 1].map(|it| it.min(399)).to_vec()
    };
    graphs.push([vec![2, 3, 1], vec![2]].into_iter().chain((2..400).map(rung)).collect());
    let ir: String =
        graphs.iter().enumerate().map(|(n, graph)| as_ir(&format!("f{n}"), graph)).collect();
    check(&ir, &graphs.iter().map(follow).collect::<Vec<_>>());
}

/// Each value is loaded in a block of its own, and added up `distance` blocks later.
fn long_lives(name: &str, count: u32, distance: u32) -> String {
    let mut text = format!("define i32 @{name}() {{\n%s0 = add i32 0, 0\n");
    for n in 0..count + distance {
        let old = if n >= distance { format!("%v{}", n - distance) } else { "0".into() };
        writeln!(
            text,
            "%l{n} = load volatile i32, ptr @one\n%v{n} = mul i32 %l{n}, {n}\n%s{} = add i32 %s{n}, {old}
            %c{n} = icmp eq i32 %l{n}, 0\nbr i1 %c{n}, label %out, label %b{n}\nb{n}:",
            n + 1
        )
        .unwrap();
    }
    text + &format!("ret i32 %s{}\nout:\nret i32 0\n}}\n", count + distance)
}

#[test]
fn more_values_than_an_engine_has_locals_and_more_lives_than_are_followed() {
    let ir =
        ["@one = global i32 1\n".into(), long_lives("f0", 26_000, 1), long_lives("f1", 2000, 2000)]
            .concat();
    check(&ir, &[(0..26_000).sum(), (0..2000).sum()]);
}
