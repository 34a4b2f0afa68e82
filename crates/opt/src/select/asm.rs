//! Turns the constraints of inline assembly into those of operands.
//!
//! An operand that may be in only some registers is fixed in one of them.

use bisel_emit::{Reg, RegSet};
use bisel_ir::{self as ir, AsmInput, AsmPlan};
use bisel_machine::{Constraint, Op, Operand, Role};

use super::{Operands, Selection};
use crate::Stop;

const RESERVED: Stop = Stop::Declined("assembly needs a register that is not allocatable");

/// Every register that the assembly asks for by name.
fn named(plan: &AsmPlan) -> RegSet {
    let inputs = plan.inputs.iter().filter_map(|input| match input {
        AsmInput::In(registers) | AsmInput::Address(registers) => Some(*registers),
        _ => None,
    });
    let all = inputs.chain(plan.outputs.iter().map(|output| output.registers));
    RegSet(all.filter(|set| set.is_power_of_two()).fold(plan.clobbers, |all, set| all | set))
}

impl Selection<'_> {
    pub(super) fn asm(&mut self, call: ir::Value, inst: &ir::Inst) -> Result<(), Stop> {
        let (isa, args) = (self.out.isa, self.generic.list_of(inst));
        let index = self.generic.def(inst.arg(0)).words[0];
        let plan = self.generic.asms[index as usize]
            .plan
            .as_deref()
            .expect("the legalizer has resolved it");
        let (allocatable, mut taken) = (isa.allocatable(), named(plan));
        if plan.unwinds || taken.contains(isa.frame_pointer) {
            return Err(RESERVED);
        }
        let mut constraint = |registers: u64| -> Result<Constraint, Stop> {
            let class = RegSet(registers).first().ok_or(RESERVED)?.class().regs() & allocatable;
            let allowed = RegSet(registers) & class;
            if allowed == class {
                return Ok(Constraint::Reg);
            }
            let others = taken | isa.frame_pointer.set();
            let free = if registers.is_power_of_two() { allowed } else { allowed & !others };
            let reg: Reg = free.first().ok_or(RESERVED)?;
            taken |= reg.set();
            Ok(Constraint::Fixed(reg))
        };
        let mut operands = Operands::new();
        for (number, output) in (0..).zip(&plan.outputs) {
            let (constraint, tied) = (constraint(output.registers)?, AsmInput::Tied(number));
            let mut role = if output.is_early { Role::Early } else { Role::Def };
            if let Some(input) = plan.inputs.iter().position(|&input| input == tied) {
                operands.push(Operand::new(self.copied(args[input]), Role::Use, constraint));
                role = Role::Tied;
            }
            operands.push(Operand::new(
                self.define(call.plus(1 + number as usize)),
                role,
                constraint,
            ));
        }
        for (&input, &arg) in plan.inputs.iter().zip(args) {
            if let AsmInput::In(registers) | AsmInput::Address(registers) = input {
                operands.push(Operand::new(self.copied(arg), Role::Use, constraint(registers)?));
            }
        }
        let clash = |(index, a): (usize, &Operand)| {
            let rivals = |b: &Operand| a.constraint == b.constraint && (a.is_use() == b.is_use());
            a.constraint != Constraint::Reg && operands[..index].iter().any(rivals)
        };
        if operands.iter().enumerate().any(clash) {
            return Err(Stop::Declined("two operands of assembly are fixed in one register"));
        }
        self.push(Op::Asm(index), &operands, &[]);
        Ok(())
    }
}
