//! What cannot be compiled gets an error that names the kernel and the cause.

use bisel_ir::{Builder, MemFlags, Op, Symbol, Type, Value};
use bisel_spirv::{Kernel, kernels};

use crate::support::*;

#[track_caller]
fn assert_refused(kernel: Kernel, cause: &str) {
    let message = kernels(&[kernel]).unwrap_err().message;
    assert!(message.starts_with("kernel `") && message.contains(cause), "{message}");
}

#[track_caller]
fn refuse(cause: &str, body: impl FnOnce(&mut Builder)) {
    assert_refused(kernel(&function(&[Type::I64], body)), cause);
}

#[test]
fn interfaces() {
    let empty = function(&[], |_| {});
    assert_refused(kernel(&function(&[Type::I32], |_| {})), "each a plain `i64`");
    assert_refused(kernel(&function(&[Type::I64; 17], |_| {})), "at most 16 parameters");
    assert_refused(Kernel { threads: 0, ..kernel(&empty) }, "1 to 1024 threads, not 0");
    assert_refused(Kernel { name: "a\0b", ..kernel(&empty) }, "none of them zero");
    assert!(kernels(&[kernel(&empty); 2]).unwrap_err().message.contains("the same name"));
    assert!(kernels(&[]).unwrap_err().message.contains("at least one kernel"));
}

#[test]
fn operations() {
    let (address, flags) = (Value(0), MemFlags::aligned(3));
    refuse("the library routine `sinf`", |out| {
        let x = load(out, Type::F32, address, 0);
        out.unary(Op::Sin, Type::F32, x);
    });
    refuse("a call", |out| _ = call(out, address, &[], None));
    refuse("a volatile access", |out| _ = out.load(Type::I64, address, flags.volatile(true)));
    refuse("an atomic access", |out| _ = out.push(Op::AtomicAdd, Type::I64, [0, 0, flags.0]));
    refuse("`alloca`", |out| _ = out.push(Op::Alloca, Type::I64, [0; 3]));
    refuse("`trap`", |out| _ = out.push(Op::Trap, Type::VOID, [0; 3]));
    refuse("memory on the stack", |out| {
        let slot = out.stack_slot(8, 3);
        store(out, address, slot, 0);
    });
    refuse("the address of a symbol", |out| {
        let symbol = out.symbol_addr(Symbol(0), 0);
        store(out, symbol, address, 0);
    });
}

#[test]
fn natives() {
    refuse("the intrinsic `gpu.commit_copies`", |out| _ = native(out, "commit_copies", &[], None));
    refuse("argument 1 of `gpu.block`", |out| {
        let z = out.int(Type::I32, 2);
        native(out, "block", &[z], Some(Type::I32));
    });
    refuse("uses shared memory, but has none", |out| {
        let zero = out.zero(Type::I32);
        native(out, "store_shared", &[zero; 3], None);
    });
}

#[test]
fn control_flow() {
    // By block: where it leads. One more block follows, and returns.
    let graphs: [(&str, &[&[usize]]); 7] = [
        ("does not lead to the one after it", &[&[1, 2], &[3], &[3]]),
        ("does not lead to the one after it", &[&[1], &[2, 3], &[1]]),
        ("a return is not at the end", &[&[1, 2], &[]]),
        ("two branches cross", &[&[1, 3], &[2, 4], &[3], &[4]]),
        ("two back edges", &[&[1], &[1, 2], &[1, 3]]),
        ("a second entry or exit", &[&[1], &[2, 3], &[1, 3]]),
        ("two branches cross", &[&[1, 2], &[2], &[1, 3]]),
    ];
    for (cause, graph) in graphs {
        refuse(cause, |out| {
            let condition = load(out, Type::I1, Value(0), 0);
            let blocks = Vec::from_iter(
                [Builder::ENTRY].into_iter().chain(graph.iter().map(|_| out.create_block())),
            );
            for (&targets, &next) in graph.iter().zip(&blocks[1..]) {
                match *targets {
                    [target] => out.jump(blocks[target]),
                    [if_true, if_false] => out.branch(condition, blocks[if_true], blocks[if_false]),
                    _ => out.ret(&[]),
                }
                out.start_block(next);
            }
        });
    }
}
