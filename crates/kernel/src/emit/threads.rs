//! A kernel that runs on several threads.
//!
//! It starts them and waits for them, so it keeps no state and may itself be called from any thread.
//! Each gets the address of a *task*: its number within its part, and the address of the arguments.
//! If a thread cannot be started, the caller does that task too.

use bisel_graph::lower::{self, POINTER, function};
use bisel_graph::{Kernel, Program};
use bisel_ir::{Builder, Function, IntPredicate, MemFlags, Symbol, Tail, Type, Value};

use super::plan;
use crate::Machine;
use crate::schedule::Schedule;

/// The words of a task. The last two are the caller's: the thread, and whether it was started.
const NUMBER: i64 = 0;
const ARGUMENTS: i64 = 1;
const THREAD: i64 = 2;
const STATUS: i64 = 3;
const TASK_WORDS: i64 = 4;

fn load(out: &mut Builder, ty: Type, from: Value, word: i64) -> Value {
    let address = out.offset(from, 8 * word);
    out.load(ty, address, MemFlags::aligned(3))
}

fn store(out: &mut Builder, value: Value, to: Value, word: i64) {
    let address = out.offset(to, 8 * word);
    out.store(out.type_of(value), value, address, MemFlags::aligned(3));
}

pub fn functions(
    program: &mut Program,
    kernel: &Kernel,
    schedule: &Schedule,
    machine: &Machine,
) -> Vec<Function> {
    let (mut functions, mut tasks) = (Vec::new(), Vec::new());
    for (index, part) in schedule.parts.iter().enumerate() {
        let module = &mut program.module;
        let mut data = module.symbol(kernel.symbol).clone();
        data.name =
            module.add_name(&[module.name(data.name), format!(".part{index}").as_bytes()].concat());
        let symbol = module.add_symbol(data);
        tasks.extend((0..part.tasks as i64).map(|number| (symbol, number)));
        functions.push(function(symbol, &[POINTER], &[POINTER], |out| {
            let [number, all] = [NUMBER, ARGUMENTS].map(|word| load(out, POINTER, Value(0), word));
            let arguments =
                (0..).zip(&kernel.params).map(|(word, &ty)| load(out, ty, all, word)).collect();
            plan(
                out,
                program,
                (kernel, machine),
                &part.candidates[part.chosen],
                arguments,
                Some(number),
            );
        }));
    }
    functions.push(function(kernel.symbol, &kernel.params, &[], |out| {
        share_out(out, kernel.params.len(), &tasks)
    }));
    functions
}

fn share_out(out: &mut Builder, params: usize, tasks: &[(Symbol, i64)]) {
    let (arguments, null) = (out.stack_slot(8 * params as u64, 3), out.zero(POINTER));
    (0..params as u32).for_each(|index| store(out, Value(index), arguments, index.into()));
    let prepare = |&(symbol, number): &(Symbol, i64)| {
        let (task, number) = (out.stack_slot(8 * TASK_WORDS as u64, 3), out.int(POINTER, number));
        [(number, NUMBER), (arguments, ARGUMENTS)]
            .into_iter()
            .for_each(|(value, word)| store(out, value, task, word));
        (out.symbol_addr(symbol, 0), task)
    };
    let tasks: Vec<(Value, Value)> = tasks.iter().map(prepare).collect();
    for &(routine, task) in &tasks[1..] {
        let thread = out.offset(task, 8 * THREAD);
        let status = lower::call_library(
            out,
            "pthread_create",
            &[thread, null, routine, task],
            Some(Type::I32),
        );
        store(out, status, task, STATUS);
    }
    lower::call(out, tasks[0].0, &[tasks[0].1], Some(POINTER), Tail::No);
    for &(routine, task) in &tasks[1..] {
        let (status, zero, [waiting, working, next]) = (
            load(out, Type::I32, task, STATUS),
            out.zero(Type::I32),
            [(); 3].map(|()| out.create_block()),
        );
        let has_started = out.icmp(IntPredicate::Eq, Type::I32, status, zero);
        out.branch(has_started, waiting, working);
        out.start_block(waiting);
        let thread = load(out, POINTER, task, THREAD);
        lower::call_library(out, "pthread_join", &[thread, null], Some(Type::I32));
        out.jump(next);
        out.start_block(working);
        lower::call(out, routine, &[task], Some(POINTER), Tail::No);
        out.jump(next);
        out.start_block(next);
    }
}
