//! Encodes one instruction: a form by its table entry, any other by the target's Rust code.

use bisel_emit::{
    self as emit, Class, Form, Handler, Mem, Operand as Encoded, OperandKind, OperandRole, Reg,
};
use bisel_ir::{AsmInput, CallInfo, IntPredicate, Signature, Type};
use bisel_machine::{Base, Immediate, Inst, Label, Memory, Op, Operand, Place, Role};
use bisel_target::{Assignment, Callee, InlineSite, Refusal};

use super::Emission;
use super::branches::Operands;

fn register(operand: &Operand) -> Reg {
    operand.place.reg().expect("the operand is in a register")
}

impl Emission<'_> {
    /// An author's flags may be needed in any later block.
    pub(super) fn kept_instruction(&mut self, inst: &Inst) -> Result<(), Refusal> {
        /// The size of one instruction, on the targets that go through a temporary for far addresses.
        const ONE: u32 = 4;
        let (function, start) = (self.function, self.code.offset());
        let at = Some(inst.origin).filter(|&it| it != bisel_ir::Value::NONE);
        self.instruction(inst, true).map_err(|refusal| Refusal { at, ..refusal })?;
        let has_address =
            function.immediates(inst).iter().any(|it| matches!(it, Immediate::Memory(_)))
                || function.operands(inst).iter().any(|it| it.place.reg().is_none());
        match self.borrowed.first().filter(|_| has_address && self.code.offset() - start > ONE) {
            Some(reg) => {
                let name = function.platform.dialect.register_name(reg).unwrap_or_default();
                let message = format!("an address is out of reach without {name}, which is pinned");
                Err(Refusal { at, message })
            }
            None => Ok(()),
        }
    }

    pub(super) fn instruction(&mut self, inst: &Inst, needs_flags: bool) -> Result<(), Refusal> {
        let (function, isa, shape) = (self.function, self.function.isa, self.shape);
        let operands = function.operands(inst);
        let reg = |index: usize| register(&operands[index]);
        match inst.op {
            Op::Form(index) => self.form(&function.platform.forms[usize::from(index)], inst)?,
            Op::Copy(ty) => match (operands[0].place, operands[1].place) {
                (Place::Slot(slot), _) => (isa.store)(self.code, shape.slot(slot), reg(1), ty),
                (_, Place::Slot(slot)) => (isa.load)(self.code, reg(0), shape.slot(slot), ty),
                _ => (isa.copy)(self.code, reg(0), reg(1), ty),
            },
            Op::Constant(_) | Op::Address | Op::Load(_) => self.define(inst, needs_flags),
            Op::Store(ty) => (isa.store)(self.code, self.in_frame(inst), reg(0), ty),
            Op::Extend(ty, extension) => (isa.extend)(self.code, reg(1), ty, extension),
            Op::CopyArgument(size) => {
                let spare = (operands.len() > 1).then(|| [reg(2), reg(3)]);
                (isa.copy_to_stack)(self.code, self.in_frame(inst).offset, reg(0), size, spare);
            }
            Op::Receive | Op::Bind(_) | Op::Unreachable | Op::Move | Op::Undefined => {}
            Op::Call(index) | Op::Invoke(index) | Op::TailCall(index) => self.call(inst, index),
            Op::Asm(index) => return self.asm(index, operands),
            Op::TlsAddress(symbol) => {
                (isa.tls_address)(self.code, symbol, self.linking.tls_model(symbol))
            }
            Op::Alloca(align_log2) => {
                (isa.allocate_dynamic)(&shape.shared, self.code, reg(1), align_log2)
            }
            Op::StackSave => (isa.add_offset)(self.code, reg(0), isa.stack_pointer, 0),
            Op::StackRestore => (isa.add_offset)(self.code, isa.stack_pointer, reg(0), 0),
            Op::FrameAddress(depth) | Op::ReturnAddress(depth) => {
                (isa.add_offset)(self.code, reg(0), isa.frame_pointer, 0);
                let callers = (0..depth).map(|_| isa.return_address_offset - 8);
                let last =
                    matches!(inst.op, Op::ReturnAddress(_)).then_some(isa.return_address_offset);
                callers
                    .chain(last)
                    .for_each(|at| (isa.load)(self.code, reg(0), Mem::at(reg(0), at), Type::I64));
            }
            Op::VaStart => (isa.va_start)(self.code, reg(0), &shape.varargs),
            Op::VaArg(ty) => {
                (isa.va_next)(self.code, reg(1), reg(0), reg(2).class());
                (isa.load)(self.code, reg(2), Mem::at(reg(1), 0), ty);
            }
            Op::StoreGuard => {
                (isa.stack_guard)(self.code);
                (isa.store)(self.code, self.in_frame(inst), isa.scratch[0], Type::I64);
            }
            Op::CheckGuard => self.check_guard(reg(0), self.in_frame(inst)),
            Op::Prologue => self.prologue(),
            Op::Epilogue => self.epilogue(),
            Op::Jump => self.go_to(0),
            Op::Table(index) => {
                let successors = &function.block(self.block).successors;
                let entries = function.tables[index as usize].iter();
                let entries = entries.map(|&it| {
                    emit::Label(self.destinations[successors[it as usize].target.index()].0)
                });
                let table = self.code.jump_table(entries);
                (isa.jump_through)(self.code, table, reg(1));
            }
            Op::IndirectJump => (isa.jump_indirect)(self.code, reg(0)),
            Op::Return => {
                (isa.before_return)(self.code, function.generic.signature(), &shape.own);
                (isa.ret)(self.code);
            }
        }
        Ok(())
    }

    fn in_frame(&self, inst: &Inst) -> Mem {
        let [Immediate::Memory(memory)] = self.function.immediates(inst) else {
            unreachable!("it has a place")
        };
        let start = self.shape.start_of(memory.base);
        Mem { offset: start.offset + memory.offset, ..start }
    }

    fn successor(&self, index: usize) -> emit::Label {
        self.label(self.function.block(self.block).successors[index].target)
    }

    fn go_to(&mut self, successor: usize) {
        let target = self.successor(successor);
        if target.0 != self.next.0 {
            self.branches.jump(self.code, target);
        }
    }

    /// For the instructions that have one def and no use. To fill a slot, it borrows a register.
    fn define(&mut self, inst: &Inst, needs_flags: bool) {
        let (isa, generic, result) =
            (self.function.isa, &self.function.generic, self.function.operands(inst)[0]);
        let reg = result.place.reg().unwrap_or(isa.order[Class::INT.index()][0]);
        let parked = isa.transfer[Class::INT.index()];
        if result.place != Place::Reg(reg) {
            (isa.copy)(self.code, parked, reg, Type::I64);
        }
        match inst.op {
            Op::Constant(constant) => {
                let is_zero = generic.as_const(constant) == Some(0);
                if !(is_zero && !needs_flags && (isa.clear)(self.code, reg)) {
                    (isa.load_constant)(
                        self.code,
                        reg,
                        constant,
                        generic,
                        &self.shape.shared,
                        self.linking,
                    );
                }
            }
            Op::Load(ty) => (isa.load)(self.code, reg, self.in_frame(inst), ty),
            _ => {
                let place = self.in_frame(inst);
                (isa.add_offset)(self.code, reg, place.base_reg(), place.offset.into());
            }
        }
        if let Place::Slot(slot) = result.place {
            (isa.store)(self.code, self.shape.slot(slot), reg, Type::I64);
            (isa.copy)(self.code, reg, parked, Type::I64);
        }
    }

    fn code_label(&mut self, label: Label) -> emit::Label {
        match label {
            Label::Taken => self.successor(0),
            Label::Block(block) => emit::Label(block.0),
            Label::Pool(index) => self.code.constant(&self.function.pool[index as usize]),
        }
    }

    fn memory(&mut self, memory: Memory, next: &mut dyn FnMut() -> Reg) -> Mem {
        let start = match memory.base {
            Base::Reg => Mem::at(next(), 0),
            Base::Symbol(symbol) => {
                Mem { base: emit::Base::Symbol(symbol), ..Mem::at(Reg::NONE, 0) }
            }
            Base::Label(label) => Mem::label(self.code_label(label)),
            base => self.shape.start_of(base),
        };
        let (index, shift) = memory.shift.map_or((Reg::NONE, 0), |shift| (next(), shift));
        Mem { index, shift, offset: start.offset + memory.offset, ..start }
    }

    fn explicit_operands(&mut self, form: &Form, inst: &Inst) -> Operands {
        let (mut registers, mut immediates) =
            (self.function.operands(inst).iter(), self.function.immediates(inst).iter());
        let mut operands = Operands::new();
        for spec in form.operands {
            if spec.role != OperandRole::In && registers.as_slice()[0].is_use() {
                registers.next();
            }
            let mut next = || register(registers.next().expect("the operands fit the form"));
            operands.push(match spec.kind {
                OperandKind::Reg(..) => Encoded::Reg(next()),
                OperandKind::Fixed(_) => {
                    next();
                    continue;
                }
                _ => match *immediates.next().expect("the immediates fit the form") {
                    Immediate::Int(number) => Encoded::Int(number),
                    Immediate::Memory(memory) => Encoded::Mem(self.memory(memory, &mut next)),
                    Immediate::Label(label) => Encoded::Label(self.code_label(label)),
                    Immediate::Symbol(symbol) => Encoded::Symbol(symbol),
                },
            });
        }
        operands
    }

    fn form(&mut self, mut form: &'static Form, inst: &Inst) -> Result<(), Refusal> {
        let mut operands = self.explicit_operands(form, inst);
        if !self.function.is_conditional(inst) {
            // What was written by hand may break a form's conditions.
            let unfit = || Refusal::new(format!("`{}` cannot take these registers", form.name));
            return (form.encode)(self.code, &operands).then_some(()).ok_or_else(unfit);
        }
        let successors = &self.function.block(self.block).successors;
        let [first, second] = [0, 1].map(|index| self.successor(index));
        // If neither follows, the branch itself takes the likelier way.
        let is_better = first.0 == self.next.0
            || (second.0 != self.next.0 && successors[1].probability > successors[0].probability);
        let is_negated = is_better && (inst.is_selected || !self.function.is_kept);
        if is_negated {
            form = self.branches.negate(form, &mut operands);
        }
        if first != second || self.function.is_kept {
            self.branches.branch(
                self.code,
                form,
                operands,
                if is_negated { second } else { first },
            );
        }
        self.go_to(usize::from(!is_negated));
        Ok(())
    }

    /// Encodes a copy and the instruction that overwrites it as one, if the target can.
    pub(super) fn fuse_copy(&mut self, copy: &Inst, inst: &Inst) -> bool {
        let function = self.function;
        let (Some(form), [to, from], [_, tied, ..]) =
            (function.form(inst), function.operands(copy), function.operands(inst))
        else {
            return false;
        };
        let Some(source) =
            from.place.reg().filter(|_| tied.role == Role::Tied && tied.place == to.place)
        else {
            return false;
        };
        let operands = self.explicit_operands(form, inst);
        source.class() == register(tied).class()
            && (function.isa.without_copy)(self.code, form, source, &operands)
    }

    fn call(&mut self, inst: &Inst, index: u32) {
        let (function, isa) = (self.function, self.function.isa);
        let call = &function.calls[index as usize];
        self.callee.clear();
        (isa.assign)(call.signature(), function.features, self.callee);
        let callee = match call.symbol {
            Some(symbol) if self.linking.avoids_plt(symbol, call.info.conv) => Callee::Got(symbol),
            Some(symbol) => Callee::Symbol(symbol.into()),
            None => Callee::Reg(register(&function.operands(inst)[0])),
        };
        if let Op::TailCall(_) = inst.op {
            return (isa.tail_call)(self.code, callee, call.signature(), self.callee);
        } else if !function.generic.landings.is_empty() {
            let handler = call.landing.map(|landing| Handler { pad: self.successor(1), landing });
            self.code.begin_call(handler);
        }
        (isa.call)(self.code, callee, call.signature(), self.callee);
        if let Op::Invoke(_) = inst.op {
            self.go_to(0);
        }
    }

    fn check_guard(&mut self, copy: Reg, place: Mem) {
        let (isa, code) = (self.function.isa, &mut *self.code);
        let (intact, report) =
            (code.new_label(), Callee::Symbol(code.import("__stack_chk_fail").into()));
        (isa.load)(code, copy, place, Type::I64);
        (isa.stack_guard)(code);
        (isa.branch)(code, IntPredicate::Eq, copy, isa.scratch[0], intact);
        let signature = Signature { params: &[], results: &[], info: CallInfo::default() };
        (isa.call)(code, report, signature, &Assignment::default());
        code.bind(intact);
    }

    fn asm(&mut self, index: u32, operands: &[Operand]) -> Result<(), Refusal> {
        let (isa, generic) = (self.function.isa, &self.function.generic);
        let plan =
            generic.asms[index as usize].plan.as_deref().expect("the legalizer has resolved it");
        let outputs: Vec<_> = operands.iter().filter(|it| !it.is_use()).map(register).collect();
        let mut untied = operands
            [operands.iter().rposition(|it| !it.is_use()).map_or(0, |last| last + 1)..]
            .iter();
        let input = |input: &AsmInput| match *input {
            AsmInput::Tied(output) => outputs[output as usize],
            AsmInput::Anywhere => Reg::NONE,
            _ => register(untied.next().expect("each input has its operand")),
        };
        let site = InlineSite {
            function: generic,
            linking: self.linking,
            index,
            inputs: &plan.inputs.iter().map(input).collect::<Vec<_>>(),
            outputs: &outputs,
            args: &[],
            frame: &self.shape.shared,
            frame_pointer: isa.frame_pointer,
            jump: isa.jump,
            load_number: isa.load_number,
        };
        site.expand(self.code).map_err(|cause| Refusal::new(format!("in inline assembly: {cause}")))
    }
}
