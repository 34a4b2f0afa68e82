//! Refuses what no compute shader can be or do, while the instruction to blame is still known.

use bisel_ir::{Function, Inst, Op, Role, Type};
use bisel_target::Refusal;

use crate::Kernel;

/// They fill the 128 bytes of push constants that every device has.
const MAX_PARAMS: usize = 16;
const MAX_THREADS: u32 = 1024;
/// The name must fit in one instruction.
const MAX_NAME: usize = 4096;

pub fn kernel(&Kernel { name, function, threads, .. }: &Kernel) -> Result<(), Refusal> {
    let signature = function.signature();
    let params = signature.params;
    let fault = match () {
        _ if name.is_empty() || name.len() > MAX_NAME || name.contains('\0') => {
            format!("a name has 1 to {MAX_NAME} bytes, none of them zero")
        }
        _ if !(1..=MAX_THREADS).contains(&threads) => {
            format!("a block has 1 to {MAX_THREADS} threads, not {threads}")
        }
        _ if function.pointer != Type::I64 => "addresses must have 64 bits".into(),
        _ if !signature.results.is_empty() => "a kernel has no results".into(),
        _ if params.len() > MAX_PARAMS
            || params.iter().any(|it| it.ty != Type::I64 || it.role != Role::Plain) =>
        {
            format!("a kernel has at most {MAX_PARAMS} parameters, each a plain `i64`")
        }
        _ if function.has_strict_floats => "strict floating point is not supported".into(),
        _ => return instructions(function),
    };
    Err(Refusal::new(fault))
}

fn instructions(function: &Function) -> Result<(), Refusal> {
    for value in function.layout().iter().flat_map(|&block| function.block(block).values()) {
        if let Some(what) = unsupported(function, function.def(value)) {
            return Err(Refusal { at: Some(value), message: format!("{what} is not supported") });
        }
    }
    Ok(())
}

fn unsupported(function: &Function, inst: &Inst) -> Option<String> {
    Some(match inst.op {
        Op::Call if function.def(inst.arg(0)).op == Op::Intrinsic => return None,
        Op::Call => "a call".into(),
        Op::Load | Op::Store if inst.mem_flags().is_volatile() => "a volatile access".into(),
        op if (Op::AtomicLoad..=Op::CompareSwap).contains(&op) => "an atomic access".into(),
        Op::Param | Op::Result | Op::Freeze | Op::Jump | Op::Return => return None,
        op if op.is_handled_by_tiers() => format!("the operation `{}`", op.name()),
        _ => return None,
    })
}
