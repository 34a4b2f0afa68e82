//! Checks what the other readers ensure by how they build, and the verifier therefore leaves out.

use bisel_ir::verify::Error;
use bisel_ir::{
    AsmInput, AsmOperand, AsmPlan, Block, Function, Inst, Module, Op, Shape, Symbol, Value,
};
use rustc_hash::FxHashSet;

use crate::field::{Read, require};

pub fn check(function: &Function, module: &Module) -> Result<(), Error> {
    let fault = |at| move |message| Error { at, message };
    let mut exposed = function.labels.iter().map(|label| label.1).chain(
        function
            .constants()
            .iter()
            .filter(|it| it.op == Op::BlockAddr)
            .map(|it| Block(it.words[0])),
    );
    if let Some(block) = exposed.find(|&block| !function.block(block).address_taken) {
        let at = Value(function.block(block).start);
        return Err(fault(at)(format!("`address_taken` must list `{block}`")));
    }
    for &block in function.layout() {
        let data = function.block(block);
        for at in data.values() {
            let is_first = at.0 == data.start + data.params && block != Block(0);
            instruction(function, module, function.def(at), is_first).map_err(fault(at))?;
        }
        edges(function, module, block).map_err(fault(data.terminator()))?;
    }
    Ok(())
}

fn is_thread_local(module: &Module, symbol: Symbol) -> bool {
    symbol.as_import().is_none() && module.symbol(symbol).tls.is_some()
}

fn operand(function: &Function, module: &Module, value: Value) -> Read<()> {
    let def = function.def(value);
    require!(!matches!(def.op, Op::Asm | Op::Intrinsic), "`{}` can only be called", def.op.name());
    let is_per_thread = def.op == Op::SymbolAddr && is_thread_local(module, def.symbol());
    require!(!is_per_thread, "a thread-local's address needs `tls_address`");
    Ok(())
}

fn instruction(function: &Function, module: &Module, inst: &Inst, is_first: bool) -> Read<()> {
    let (list, ty) = (function.list_of(inst), inst.ty());
    let operands = inst.args().skip(usize::from(inst.op == Op::Call)).chain(list.iter().copied());
    { operands }.try_for_each(|value| operand(function, module, value))?;
    match (inst.op, inst.op.shape()) {
        (Op::LandingPad, _) => require!(is_first, "a landing pad starts a block after the entry"),
        (Op::TlsAddress, _) => {
            let is_right = is_thread_local(module, inst.symbol()) && ty == function.pointer;
            require!(is_right, "this gives the address of a thread-local");
        }
        (Op::Switch, _) => {
            let contents = |&case: &Value| match function.def(case) {
                def if def.op == Op::Bytes => Some((0, function.bytes_of(def))),
                def => (def.op == Op::Const).then(|| (def.bits(), &[][..])),
            };
            let distinct: FxHashSet<_> = list.iter().filter_map(contents).collect();
            require!(ty.is_int() && distinct.len() == list.len(), "cases are distinct integers");
        }
        (Op::Branch, _) => require!(ty.bits() == 1 && ty.is_int(), "the condition is an `i1`"),
        (Op::Shuffle, _) => {
            let count = 2 * function.type_of(inst.arg(0)).lanes() as i32;
            let lanes = function.bytes_of(function.def(inst.arg(2))).as_chunks().0;
            let fits = lanes.iter().all(|&lane| (-1..count).contains(&i32::from_le_bytes(lane)));
            require!(fits && function.type_of(inst.arg(0)).is_vector(), "a lane is out of range");
        }
        (Op::Call, _) => {
            let callee = function.def(inst.arg(0));
            let asm = (callee.op == Op::Asm).then(|| &function.asms[callee.words[0] as usize]);
            if let Some(plan) = asm.and_then(|asm| asm.plan.as_deref()) {
                let results = function.call_signature(inst).results.len();
                let is_counted = [plan.inputs.len(), plan.outputs.len()] == [list.len(), results];
                require!(
                    is_counted && is_closed(plan),
                    "the assembly's plan does not fit the call"
                );
            }
            let leaves = asm.iter().flat_map(|asm| &asm.arguments).map(|it| u64::from(it.leaves));
            let is_split = asm.is_some_and(|asm| asm.plan.is_none() && !asm.arguments.is_empty());
            let is_counted = !is_split || leaves.sum::<u64>() == list.len() as u64;
            require!(is_counted, "the assembly's arguments do not fit the call");
        }
        (Op::IndirectJump | Op::StackSave | Op::FrameAddress | Op::ReturnAddress, _)
        | (Op::ThreadPointer, _)
        | (_, Shape::Effect | Shape::Allocate) => {
            require!(ty == function.pointer, "this works on addresses");
        }
        (Op::AtomicLoad | Op::AtomicStore, _)
        | (_, Shape::Update | Shape::CompareSwap | Shape::Bulk) => {
            require!(ty.bits() >= 8 && ty.bits().is_power_of_two(), "the size is no power of two");
        }
        _ => {}
    }
    Ok(())
}

/// Whether the plan names only its own inputs, outputs and labels.
pub fn is_closed(plan: &AsmPlan) -> bool {
    let (inputs, outputs) = (plan.inputs.len() as u32, plan.outputs.len() as u32);
    let around = plan.before.iter().chain(&plan.after).map(|it| &it.1);
    let is_known = |operand: &AsmOperand| match *operand {
        AsmOperand::Input(index, _) | AsmOperand::Memory(index) => index < inputs,
        AsmOperand::Output(index, _) => index < outputs,
        AsmOperand::Exit(label) => label < plan.exits,
        _ => true,
    };
    let has_place = |input: &AsmInput| match *input {
        AsmInput::In(registers) | AsmInput::Address(registers) => registers != 0,
        AsmInput::Tied(output) => output < outputs,
        AsmInput::Anywhere => true,
    };
    plan.operands.iter().chain(around).all(is_known)
        && plan.inputs.iter().all(has_place)
        && plan.outputs.iter().all(|output| output.registers != 0)
}

fn edges(function: &Function, module: &Module, block: Block) -> Read<()> {
    let data = function.block(block);
    let op = function.def(data.terminator()).op;
    let mut earlier = data.values().rev().skip(1).map(|value| function.def(value).op);
    let follows_call = earlier.find(|&op| op != Op::Result) == Some(Op::Call);
    require!(op != Op::Invoked || follows_call, "`invoked` must follow a call");
    for (index, &edge) in function.edges(block).iter().enumerate() {
        function.edge_args(edge).iter().try_for_each(|&arg| operand(function, module, arg))?;
        let (unwinds, is_pad) =
            (op == Op::Invoked && index == 1, function.landing_pad(edge.target).is_some());
        require!(unwinds == is_pad, "unwinding, and nothing else, leads to a landing pad");
    }
    Ok(())
}
