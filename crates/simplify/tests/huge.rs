//! Functions of shapes on which a quadratic pass would take hours, or a recursive one overflow.

mod common;

use bisel_ir::verify;
use bisel_simplify::Simplifier;

const SIZE: usize = 40_000;

fn lines(line: impl Fn(usize) -> String) -> String {
    (0..SIZE).map(|index| line(index) + "\n").collect()
}

fn simplify(body: &str) {
    let source = format!("define i64 @f(i64 %v0, ptr %p) {{\nentry:\n{body}\n}}\n");
    let mut program = bisel_llvm::read_program(source.as_bytes()).unwrap();
    let environment = common::environment(common::TARGETS[0], &program.module);
    let function = &mut program.functions[0];
    Simplifier::default().run_all(common::passes().map(|pass| pass.1), function, &environment);
    verify::all(function).unwrap();
}

#[test]
fn early_exits_that_read_a_variable() {
    let steps = lines(|i| {
        format!(
            "%l{i} = load volatile i64, ptr %p\nstore i64 %l{i}, ptr %x\n%c{i} = icmp eq i64 %l{i}, 0\n\
             br i1 %c{i}, label %b{i}, label %e{i}\ne{i}:\n%r{i} = load i64, ptr %x\nret i64 %r{i}\nb{i}:"
        )
    });
    simplify(&format!("%x = alloca i64\n{steps}ret i64 0"));
}

#[test]
fn variables_that_each_copy_the_next() {
    let slots = lines(|i| format!("%x{i} = alloca i64"));
    let copies = lines(|i| {
        let (to, from) = (SIZE - 1 - i, (SIZE - i) % SIZE);
        format!(
            "br label %b{i}\nb{i}:\n%l{i} = load i64, ptr %x{from}\nstore i64 %l{i}, ptr %x{to}"
        )
    });
    simplify(&format!("{slots}store i64 %v0, ptr %x0\n{copies}ret i64 %l{}", SIZE - 1));
}

#[test]
fn nested_loops_with_a_variable_each() {
    let slots = lines(|i| format!("%x{i} = alloca i64"));
    let heads = lines(|i| format!("store i64 0, ptr %x{i}\nbr label %h{i}\nh{i}:"));
    let tails = lines(|i| {
        let i = SIZE - 1 - i;
        format!(
            "%a{i} = load i64, ptr %x{i}\n%n{i} = add i64 %a{i}, 1\nstore i64 %n{i}, ptr %x{i}\n\
             %c{i} = icmp eq i64 %n{i}, %v0\nbr i1 %c{i}, label %t{i}, label %h{i}\nt{i}:"
        )
    });
    simplify(&format!("{slots}{heads}{tails}ret i64 0"));
}

#[test]
fn a_loop_with_many_counters() {
    let params = lines(|i| format!("%i{i} = phi i64 [ {i}, %entry ], [ %n{i}, %loop ]"));
    let steps = lines(|i| format!("%n{i} = add i64 %i{i}, 3\nstore volatile i64 %i{i}, ptr %p"));
    simplify(&format!("br label %loop\nloop:\n{params}{steps}br label %loop"));
}

#[test]
fn a_switch_into_a_chain_of_empty_blocks() {
    let cases = lines(|i| format!("i64 {}, label %b{i}", i * i));
    let chain = lines(|i| format!("b{i}:\nbr label %b{}", i + 1));
    let end = format!("b{SIZE}:\nret i64 1\nother:\nret i64 0");
    simplify(&format!("switch i64 %v0, label %other [\n{cases}]\n{chain}{end}"));
}

#[test]
fn a_block_of_float_selects() {
    let selects = lines(|i| {
        format!(
            "%c{i} = load volatile i1, ptr %p\n%f{} = select i1 %c{i}, double %f{i}, double 1.0",
            i + 1
        )
    });
    simplify(&format!(
        "%f0 = load double, ptr %p\n{selects}store double %f{SIZE}, ptr %p\nret i64 0"
    ));
}
