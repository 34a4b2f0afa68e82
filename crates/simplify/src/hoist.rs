//! Moves what a loop computes the same way each time to before it, while registers last.

use bisel_ir::{Block, Inst, Op, Slot, Value};

use crate::Environment;
use crate::flow::Flow;
use crate::graph::{Graph, is_removable};
use crate::loops::{Loops, NO_LOOP};
use crate::pressure::{Demands, Pressure, bank};

/// Out of how many loops an instruction may move.
const MAX_LEVELS: usize = 4;
/// The registers that a loop's short-lived values and constants need.
pub const SPARE_REGISTERS: u32 = 5;

pub fn run(
    graph: &mut Graph,
    flow: &mut Flow,
    loops: &mut Loops,
    pressure: &mut Pressure,
    env: &Environment,
) {
    loops.add_preheaders(graph, flow);
    if loops.all.is_empty() {
        return;
    }
    pressure.measure(graph, flow, loops);
    let mut hoister = Hoister { graph, flow, loops, pressure, env };
    for &block in flow.order.iter().filter(|&&block| loops.of(block) != NO_LOOP) {
        let mut next = hoister.graph.first(block);
        while next != Value::NONE {
            let value = next;
            next = hoister.graph.next(value);
            for _ in 0..MAX_LEVELS {
                if !hoister.lift(value) {
                    break;
                }
            }
        }
    }
}

struct Hoister<'a> {
    graph: &'a mut Graph,
    flow: &'a Flow,
    loops: &'a Loops,
    pressure: &'a mut Pressure,
    env: &'a Environment<'a>,
}

impl Hoister<'_> {
    /// Out of one loop.
    fn lift(&mut self, value: Value) -> bool {
        let (graph, block) = (&*self.graph, self.graph.block_of(value));
        let (id, mut is_invariant, mut frees) = (self.loops.of(block), true, false);
        if id == NO_LOOP || !is_removable(graph.raw(value)) {
            return false;
        }
        let own_bank = bank(graph.ty(value));
        graph.for_operands(value, |operand| {
            is_invariant &= self.loops.is_invariant(graph, id, operand);
            frees |= !operand.is_constant()
                && graph.uses(operand) == 1
                && bank(graph.ty(operand)) == own_bank;
        });
        if !is_invariant {
            return false;
        }
        let (inst, demands) = (graph.inst(value), self.pressure.of[id as usize]);
        let always_runs = self.loops.always_runs(graph, self.flow, id, block);
        let Some(jump) = self.loops.entering_jump(graph, id) else { return false };
        if !self.is_safe(&inst, id, block, demands)
            || !self.pays(&inst, demands, frees, always_runs)
        {
            return false;
        }
        self.pressure.of[id as usize].held[own_bank] += u32::from(!frees);
        self.graph.move_before(value, jump);
        self.graph.forget_line(value);
        self.env.note(format_args!("hoist: `{}` leaves {block}", inst.op.name()));
        true
    }

    /// Whether it may run even where the loop would not have reached it.
    fn is_safe(&self, inst: &Inst, id: u32, block: Block, demands: Demands) -> bool {
        let runs_first = block == self.loops.all[id as usize].header && !demands.has_calls;
        match inst.op {
            _ if self.graph.is_tied_to_its_place(inst) => false,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => runs_first,
            Op::Load if demands.has_stores || demands.has_calls => false,
            Op::Load => {
                let is_inside = |address: Inst| {
                    let size = self.graph.function.slot(Slot(address.words[0])).size;
                    u64::try_from(address.bits())
                        .is_ok_and(|it| it + u64::from(inst.ty().bytes()) <= size)
                };
                runs_first || self.graph.matching(inst.arg(0), Op::SlotAddr).is_some_and(is_inside)
            }
            Op::FrameAddress | Op::ReturnAddress => false,
            _ => true,
        }
    }

    fn pays(&self, inst: &Inst, demands: Demands, frees: bool, always_runs: bool) -> bool {
        let (addressing, pointer) = (&self.env.addressing, self.graph.function.pointer);
        let number = (inst.op.arity() == 2).then(|| self.graph.number(inst.arg(1))).flatten();
        let registers = u32::from(addressing.registers);
        let room = match (demands.has_calls, always_runs) {
            (false, true) => registers.saturating_sub(SPARE_REGISTERS),
            (false, false) => registers / 2,
            (true, true) => registers / 3,
            (true, false) => 0,
        };
        match (inst.op, number) {
            (Op::UDiv | Op::SDiv | Op::FDiv | Op::Sqrt | Op::TlsAddress, _) => always_runs,
            // An address absorbs these, and a branch its comparison.
            (Op::Add, Some(offset)) if inst.ty() == pointer && addressing.has_offset(offset) => {
                false
            }
            (Op::Shl, Some(shift)) if inst.ty() == pointer && addressing.has_shift(shift) => frees,
            (Op::ICmp, _) => frees && !demands.has_calls,
            _ if frees => always_runs || !demands.has_calls,
            _ => demands.held[bank(inst.result_type())] < room,
        }
    }
}
