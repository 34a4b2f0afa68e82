//! Calls of inline assembly, whose operands follow their constraints and no calling convention.
//!
//! `choose` settles what kind of place each operand has. `pass` turns that into an [`AsmPlan`] and
//! a call that has only legal values, so that a tier has just the registers left to pick. Assembly
//! without instructions needs none of this: it only has to keep its inputs alive.

mod choose;
mod pass;

use bisel_asm::inline::{Direction, Item, is_blank, parse_constraints};
use bisel_emit::{Class, Constraint, RegSet, Syntax, to_text};
use bisel_ir::{
    AbiParam, AsmArgument, AsmInput, AsmPlan, CallInfo, Edge, InlineAsm, Inst, MemFlags, Op,
    Signature, Type, Value,
};

use super::Rewriter;
use super::values::{Pieces, bits_type};

/// An output, an input or a label.
struct Operand<'a> {
    item: Item<'a>,
    /// The values that the call passes for it: usually one, the operand or its address.
    args: &'a [Value],
    /// The call's result, for an output that is not indirect.
    result: Option<Value>,
    /// That of the operand itself; `void` if no one type covers it.
    ty: Type,
}

impl Operand<'_> {
    fn is_output(&self) -> bool {
        self.item.direction == Direction::Output
    }

    fn is_same_memory(&self, other: &Operand) -> bool {
        self.item.is_indirect && other.item.is_indirect && self.args == other.args
    }

    /// The number of the output that this input must share its place with.
    fn tie(&self, alternative: usize) -> Option<usize> {
        let codes = self.item.codes(alternative).iter().filter(|_| !self.is_output());
        codes.copied().find_map(|code| code.parse().ok())
    }
}

impl<'a> Rewriter<'a> {
    /// Copies a call of the input, and maps its results.
    pub(super) fn asm_call(&mut self, call: Value, inst: Inst, unwind: Option<Edge>) {
        if let Err(cause) = self.try_asm_call(call, inst, unwind) {
            self.refusal.get_or_insert(format!("in inline assembly: {cause}"));
        }
    }

    fn syntax(&self) -> &'static Syntax {
        self.table.architecture.syntax.expect("other targets get no further than blank assembly")
    }

    fn try_asm_call(
        &mut self,
        call: Value,
        inst: Inst,
        unwind: Option<Edge>,
    ) -> Result<(), String> {
        let input = self.input;
        let asm = &input.asms[input.def(inst.arg(0)).words[0] as usize];
        let (clobbers, items): (Vec<_>, Vec<_>) = parse_constraints(&asm.constraints)?
            .into_iter()
            .partition(|item| item.direction == Direction::Clobber);
        let operands = self.operands_of(asm, items, call, &inst)?;
        let mut plan = AsmPlan { unwinds: unwind.is_some(), ..AsmPlan::default() };
        if self.table.architecture.syntax.is_none() {
            return match asm.text.trim_ascii().is_empty() && passes_values_through(&operands) {
                true => self.blank_asm(&operands, plan, unwind),
                false => Err("this target supports no instructions or labels there".into()),
            };
        }
        let clobbers: Vec<_> = clobbers
            .iter()
            .filter_map(|item| (self.syntax().constraint)(item.codes(0).first()?))
            .collect();
        plan.clobbers = clobbers.iter().fold(0, |set, clobber| match clobber {
            Constraint::Registers(regs) => set | (*regs & self.existing_registers()).0,
            Constraint::Within(reg) => set | reg.set().0,
            _ => set,
        });
        if is_blank(&to_text(&asm.text), self.syntax()) && passes_values_through(&operands) {
            return self.blank_asm(&operands, plan, unwind);
        }
        let places = self.choose_places(&operands)?;
        let exit = self.pass_operands(asm, &operands, &places, &clobbers, plan, unwind)?;
        if let Some(exit) = exit {
            self.buffers.map[call.index() + input.call_signature(&inst).results.len()] = exit;
        }
        Ok(())
    }

    fn existing_registers(&self) -> RegSet {
        if self.table.holds(Type::F64) { !RegSet::EMPTY } else { Class::INT.regs() }
    }

    fn operands_of(
        &self,
        asm: &InlineAsm,
        items: Vec<Item<'a>>,
        call: Value,
        inst: &Inst,
    ) -> Result<Vec<Operand<'a>>, String> {
        let mismatch = || "the constraints do not match the arguments and results".to_string();
        let input = self.input;
        let (mut args, mut shapes) = (input.list_of(inst), asm.arguments.iter());
        let mut results = (0..input.call_signature(inst).results.len()).map(|at| call.plus(1 + at));
        let mut operands = Vec::with_capacity(items.len());
        for item in items {
            let mut operand = Operand { item, args: &[], result: None, ty: Type::VOID };
            if operand.is_output() && !operand.item.is_indirect {
                operand.result = Some(results.next().ok_or_else(mismatch)?);
                operand.ty = operand.result.map_or(Type::VOID, |result| input.type_of(result));
            } else if operand.item.direction != Direction::Label {
                let plain = AsmArgument { leaves: 1, pointee: Type::VOID };
                let shape = shapes.next().unwrap_or(&plain);
                operand.args = args.split_off(..shape.leaves as usize).ok_or_else(mismatch)?;
                operand.ty = match (operand.item.is_indirect, operand.args) {
                    (true, &[address]) if input.type_of(address) == input.pointer => shape.pointee,
                    (true, _) => return Err("an indirect operand must be a pointer".into()),
                    (false, &[value]) => input.type_of(value),
                    (false, _) => Type::VOID,
                };
            }
            operands.push(operand);
        }
        let has_exits = operands.iter().any(|operand| operand.item.direction == Direction::Label);
        if !args.is_empty() || results.count() != usize::from(has_exits) {
            return Err(mismatch());
        }
        Ok(operands)
    }

    /// Each output is its tied input, through a `freeze`, which no rule looks into.
    fn blank_asm(
        &mut self,
        operands: &[Operand],
        mut plan: AsmPlan,
        unwind: Option<Edge>,
    ) -> Result<(), String> {
        let mut parts = Pieces::new();
        for &arg in operands.iter().flat_map(|each| each.args).filter(|arg| !arg.is_constant()) {
            let value = self.mapped(arg);
            self.disassemble(self.input.type_of(arg), value, &mut parts);
        }
        plan.inputs = vec![AsmInput::Anywhere; parts.len()];
        self.emit_asm(InlineAsm::default(), plan, &parts, &[], unwind);
        for (number, output) in operands.iter().enumerate().filter(|(_, each)| each.is_output()) {
            let tied = operands.iter().find(|input| input.tie(0) == Some(number));
            match (tied.filter(|input| !input.item.is_indirect), output.result) {
                (Some(input), _) => {
                    let ty = if output.ty == Type::VOID { input.ty } else { output.ty };
                    let value = self.mapped(input.args[0]);
                    let value = self.recast(ty, input.ty, value, false)?;
                    let value = self.unary(Op::Freeze, ty, value);
                    self.deliver(output, ty, value);
                }
                (None, Some(result)) => {
                    self.buffers.map[result.index()] = self.undefined(output.ty)
                }
                (None, None) => {}
            }
        }
        Ok(())
    }

    /// Gives the first result.
    fn emit_asm(
        &mut self,
        asm: InlineAsm,
        plan: AsmPlan,
        args: &[Value],
        results: &[Type],
        unwind: Option<Edge>,
    ) -> Value {
        let callee = self.out.inline_asm(InlineAsm { plan: Some(plan.into()), ..asm });
        let params: Vec<_> = args.iter().map(|&arg| AbiParam::new(self.out.type_of(arg))).collect();
        let results: Vec<_> = results.iter().map(|&ty| AbiParam::new(ty)).collect();
        let signature = Signature { params: &params, results: &results, info: CallInfo::default() };
        self.emit_call(callee, args, signature, unwind)
    }

    /// Makes `value` the output's result, or stores it at its address.
    fn deliver(&mut self, output: &Operand, ty: Type, value: Value) {
        match output.result {
            Some(result) => self.buffers.map[result.index()] = value,
            None => {
                let address = self.mapped(output.args[0]);
                self.store(ty, value, address, 0, MemFlags(0));
            }
        }
    }

    /// The value's bits as another type, cut or extended.
    fn recast(
        &mut self,
        to: Type,
        from: Type,
        value: Value,
        signed: bool,
    ) -> Result<Value, String> {
        if to.bits() == from.bits() {
            return Ok(self.convert(Op::Bitcast, to, from, value));
        }
        let (Some(to_bits), Some(from_bits)) = (bits_type(to), bits_type(from)) else {
            return Err(format!("`{from}` and `{to}` cannot share a place"));
        };
        let bits = self.convert(Op::Bitcast, from_bits, from, value);
        let bits = self.resize(to_bits, from_bits, bits, signed);
        Ok(self.convert(Op::Bitcast, to, to_bits, bits))
    }
}

/// Whether, without any instruction, each output is just its tied input or undefined.
fn passes_values_through(operands: &[Operand]) -> bool {
    operands.iter().all(|operand| match (operand.item.direction, operand.tie(0)) {
        (Direction::Label, _) => false,
        (Direction::Output, _) => !operand.item.text.contains('{'),
        (_, None) => true,
        (_, Some(number)) => operands.get(number).is_some_and(|output| {
            let is_one_value = !operand.item.is_indirect && operand.ty != Type::VOID;
            output.is_output() && (is_one_value || operand.is_same_memory(output))
        }),
    })
}
