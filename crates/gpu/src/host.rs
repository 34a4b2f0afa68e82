//! The host's side of a kernel that runs on the device: it hands its arguments to whoever runs the plan.

use bisel_graph::Kernel;
use bisel_graph::lower::{self, POINTER};
use bisel_ir::{Function, Op, Type, Value};

/// The function that a stub calls, with its kernel's number, the address of its arguments in 64 bits each, and their count.
pub const STEP: &str = "bisel_step";

pub fn stub(kernel: &Kernel, number: usize) -> Function {
    lower::function(kernel.symbol, &kernel.params, &[], |out| {
        let words = out.stack_slot(8 * kernel.params.len() as u64, 3);
        for (index, &ty) in (0..).zip(&kernel.params) {
            let bits = out.convert(Op::Bitcast, Type::int(ty.bits()), ty, Value(index));
            let (word, address) = (
                out.convert(Op::ZExt, POINTER, out.type_of(bits), bits),
                out.offset(words, 8 * i64::from(index)),
            );
            out.store(POINTER, word, address, lower::flags_for(POINTER));
        }
        let [number, count] = [number, kernel.params.len()].map(|it| out.int(POINTER, it as i64));
        lower::call_library(out, STEP, &[number, words, count], None);
    })
}
