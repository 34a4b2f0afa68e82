//! Brings the operands to the places that were chosen, and the outputs back from theirs.
//!
//! A register stack is reached through memory: instructions around the text push the inputs, store
//! the outputs, and pop what is left.

use bisel_emit::{Class, Constraint, RegSet};
use bisel_ir::{AsmInput, AsmOperand, AsmOutput, AsmPlan, Edge, InlineAsm, MemFlags, Type, Value};

use super::choose::Place;
use super::{Operand, Rewriter};
use crate::legalize::values::Pieces;

#[derive(Default)]
struct Call {
    plan: AsmPlan,
    args: Pieces,
    results: Vec<Type>,
    /// By output.
    returns: Vec<Return>,
    /// The inputs and outputs on the register stack.
    pushed: Vec<Stacked>,
    popped: Vec<Stacked>,
}

/// Where an output is afterwards.
#[derive(Clone, Copy)]
enum Return {
    /// From this result on, as this type.
    Results(u32, Type),
    Slot(Value),
    /// It is where it belongs, or is not wanted.
    Nowhere,
}

#[derive(Clone, Copy)]
struct Stacked {
    depth: Option<u8>,
    number: usize,
    ty: Type,
    slot: AsmOperand,
    /// For an input: whether the text pops it.
    is_consumed: bool,
}

impl Call {
    fn input(&mut self, how: AsmInput, value: Value) -> u32 {
        self.plan.inputs.push(how);
        self.args.push(value);
        self.args.len() as u32 - 1
    }

    fn output(&mut self, registers: RegSet, is_early: bool, ty: Type) -> u32 {
        self.plan.outputs.push(AsmOutput { registers: registers.0, is_early });
        self.results.push(ty);
        self.results.len() as u32 - 1
    }
}

/// The registers that each part of an operand may be in, and the type of the whole.
fn parts_of(place: &Place) -> (Vec<RegSet>, Type) {
    match *place {
        Place::Registers(regs, Type::I128) => (vec![regs; 2], Type::I128),
        Place::Registers(regs, carrier) => (vec![regs], carrier),
        Place::Pair(low, high) => (vec![low.set(), high.set()], Type::I128),
        _ => (Vec::new(), Type::VOID),
    }
}

impl Rewriter<'_> {
    /// Gives the result that says how control left, if there are labels.
    pub(super) fn pass_operands(
        &mut self,
        asm: &InlineAsm,
        operands: &[Operand],
        places: &[Place],
        clobbers: &[Constraint],
        plan: AsmPlan,
        unwind: Option<Edge>,
    ) -> Result<Option<Value>, String> {
        let mut call = Call { plan, ..Call::default() };
        let tied_to = |number: usize| {
            let is_tied = |place: &Place| matches!(place, Place::Tied(to) if *to == number);
            places.iter().position(is_tied).map(|input| &operands[input])
        };
        let type_of = |number: usize| match (operands[number].ty, tied_to(number)) {
            (Type::VOID, Some(input)) => input.ty,
            (ty, _) => ty,
        };
        for (number, (operand, place)) in operands.iter().zip(places).enumerate() {
            let (shown, back) = match operand.is_output() {
                true => self.asm_output(
                    &mut call,
                    operand,
                    type_of(number),
                    place,
                    tied_to(number).is_some(),
                ),
                false => (self.asm_input(&mut call, operands, places, number)?, Return::Nowhere),
            };
            call.plan.operands.push(shown);
            call.returns.push(back);
        }
        self.arrange_stack(&mut call, clobbers)?;
        let exit =
            (call.plan.exits > 0).then(|| call.output(self.integer_registers(), false, Type::I32));
        let text = InlineAsm {
            text: asm.text.clone(),
            intel_syntax: asm.intel_syntax,
            ..InlineAsm::default()
        };
        let first = self.emit_asm(text, call.plan, &call.args, &call.results, unwind);
        for (number, (output, back)) in operands.iter().zip(call.returns).enumerate() {
            let ty = type_of(number);
            let value = match back {
                Return::Results(index, carrier) => {
                    let mut next = first.plus(index as usize).0..;
                    let whole =
                        self.assemble(carrier, &mut |_, _| Value(next.next().unwrap_or_default()));
                    self.recast(ty, carrier, whole, false)?
                }
                Return::Slot(slot) => self.load(ty, slot, 0, MemFlags(0)),
                Return::Nowhere if output.result.is_some() => self.undefined(ty),
                Return::Nowhere => continue,
            };
            self.deliver(output, ty, value);
        }
        Ok(exit.map(|index| first.plus(index as usize)))
    }

    fn integer_registers(&self) -> RegSet {
        match (self.syntax().constraint)("r") {
            Some(Constraint::Registers(regs)) => regs,
            _ => Class::INT.regs(),
        }
    }

    fn memory_at(&mut self, call: &mut Call, address: Value) -> AsmOperand {
        let registers = self.integer_registers().0;
        let is_wide = self.syntax().has_wide_addresses;
        let how = if is_wide { AsmInput::Address(registers) } else { AsmInput::In(registers) };
        AsmOperand::Memory(call.input(how, address))
    }

    fn slot_for(&mut self, ty: Type) -> Value {
        self.out.stack_slot(ty.bytes().next_multiple_of(16).into(), 4)
    }

    fn asm_output(
        &mut self,
        call: &mut Call,
        output: &Operand,
        ty: Type,
        place: &Place,
        is_tied: bool,
    ) -> (AsmOperand, Return) {
        let is_unread = output.result.is_some_and(|result| self.input.use_count(result) == 0);
        let is_early = output.item.is_early;
        match place {
            Place::Registers(regs, _) if is_unread && !is_tied && regs.iter().count() == 1 => {
                call.plan.clobbers |= regs.0;
                (AsmOperand::Register(regs.0.trailing_zeros() as u8, ty), Return::Nowhere)
            }
            Place::Registers(..) | Place::Pair(..) => {
                let (first, (parts, carrier)) = (call.results.len() as u32, parts_of(place));
                for regs in parts {
                    call.output(
                        regs,
                        is_early,
                        if carrier == Type::I128 { Type::I64 } else { carrier },
                    );
                }
                (AsmOperand::Output(first, ty), Return::Results(first, carrier))
            }
            Place::Flag(template) => {
                let index = call.output(self.integer_registers(), false, Type::I32);
                call.plan.after.push((template.clone(), AsmOperand::Output(index, Type::I32)));
                (AsmOperand::Nothing, Return::Results(index, Type::I32))
            }
            Place::Memory if output.item.is_indirect => {
                let address = self.mapped(output.args[0]);
                (self.memory_at(call, address), Return::Nowhere)
            }
            Place::Memory | Place::Stack(_) => {
                let address = self.slot_for(ty);
                let (slot, number) = (self.memory_at(call, address), call.returns.len());
                if let Place::Stack(depth) = *place {
                    call.popped.push(Stacked { depth, number, ty, slot, is_consumed: false });
                }
                (slot, Return::Slot(address))
            }
            _ => (AsmOperand::Nothing, Return::Nowhere),
        }
    }

    fn asm_input(
        &mut self,
        call: &mut Call,
        operands: &[Operand],
        places: &[Place],
        number: usize,
    ) -> Result<AsmOperand, String> {
        let (input, ty) = (&operands[number], operands[number].ty);
        let (place, tied) = match places[number] {
            Place::Tied(output) => (&places[output], Some(output)),
            ref place => (place, None),
        };
        let is_address = matches!(place, Place::Address)
            || (matches!(place, Place::Memory) && input.item.is_indirect && tied.is_none());
        let mut value = match (place, input.args) {
            (Place::Constant(constant), _) => return Ok(*constant),
            (Place::Memory, _) if tied.is_some_and(|at| input.is_same_memory(&operands[at])) => {
                return Ok(call.plan.operands[tied.unwrap_or_default()]);
            }
            (Place::Exit, _) => {
                call.plan.exits += 1;
                return Ok(AsmOperand::Exit(call.plan.exits - 1));
            }
            (_, &[arg]) if is_address || ty != Type::VOID => self.mapped(arg),
            _ => return Err(format!("operand {number} is an aggregate, which no register holds")),
        };
        if is_address {
            return Ok(self.memory_at(call, value));
        } else if input.item.is_indirect {
            value = self.load(ty, value, 0, MemFlags(0));
        }
        match (place, tied) {
            (Place::Registers(..) | Place::Pair(..), _) => {
                let (parts, mut carrier) = parts_of(place);
                if ty.bits() > carrier.bits() {
                    let own = parts[0].first().and_then(|reg| self.carrier(ty, reg.class()));
                    carrier = own.filter(|&own| own != Type::I128).ok_or_else(|| {
                        format!("operand {number} does not fit in the register of its output")
                    })?;
                }
                let signed = ty == Type::I32 && self.syntax().extends_words;
                let (whole, mut pieces) = (self.recast(carrier, ty, value, signed)?, Pieces::new());
                self.disassemble(carrier, whole, &mut pieces);
                let first = call.args.len() as u32;
                for (index, (piece, regs)) in (0..).zip(pieces.into_iter().zip(parts)) {
                    let how = match tied.map(|output| call.returns[output]) {
                        Some(Return::Results(output, _)) => AsmInput::Tied(output + index),
                        _ => AsmInput::In(regs.0),
                    };
                    call.input(how, piece);
                }
                Ok(AsmOperand::Input(first, ty))
            }
            (Place::Memory, Some(output)) => {
                let shown @ AsmOperand::Memory(index) = call.plan.operands[output] else {
                    unreachable!("an output in memory is shown as that");
                };
                let own = Some(operands[output].ty).filter(|&own| own != Type::VOID).unwrap_or(ty);
                let value = self.recast(own, ty, value, false)?;
                self.store(own, value, call.args[index as usize], 0, MemFlags(0));
                Ok(shown)
            }
            (Place::Memory | Place::Stack(_), _) => {
                let address = self.slot_for(ty);
                self.store(ty, value, address, 0, MemFlags(0));
                let slot = self.memory_at(call, address);
                if let Place::Stack(depth) = *place {
                    call.pushed.push(Stacked {
                        depth,
                        number,
                        ty,
                        slot,
                        is_consumed: tied.is_some(),
                    });
                }
                Ok(slot)
            }
            _ => Err(format!(
                "operand {number} cannot be tied to `{}`",
                operands[tied.unwrap_or(number)].item.text
            )),
        }
    }

    fn arrange_stack(&mut self, call: &mut Call, clobbers: &[Constraint]) -> Result<(), String> {
        let access = |ty: Type, is_store: bool| {
            let text = (self.syntax().stack_access)(ty, is_store);
            text.map(String::from).ok_or_else(|| format!("the register stack cannot hold `{ty}`"))
        };
        for (list, is_output) in [(&mut call.pushed, false), (&mut call.popped, true)] {
            list.sort_by_key(|each| each.depth.unwrap_or(u8::MAX));
            for (depth, each) in (0..).zip(list) {
                if depth >= 8 || each.depth.map_or(is_output, |wanted| wanted != depth) {
                    return Err("operands must fill the register stack from its top".into());
                }
                call.plan.operands[each.number] = AsmOperand::Stack(depth);
                each.is_consumed |= clobbers.iter().any(|clobber| {
                    matches!(clobber, Constraint::Stack(at @ Some(_)) if *at == each.depth)
                });
            }
        }
        for each in call.pushed.iter().rev() {
            call.plan.before.push((access(each.ty, false)?, each.slot));
        }
        for each in call.popped.iter().chain(call.pushed.iter().filter(|each| !each.is_consumed)) {
            call.plan.after.push((access(each.ty, true)?, each.slot));
        }
        Ok(())
    }
}
