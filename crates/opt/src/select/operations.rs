//! The operations that have no rules: terminators, calls, and those on the stack.

use bisel_ir::{self as ir, Op as Generic, Type};
use bisel_machine::{Block, Call, Op, Operand, Role, Value};

use super::{Operands, Selection};
use crate::Stop;

impl Selection<'_> {
    pub(super) fn without_rule(
        &mut self,
        block: ir::Block,
        value: ir::Value,
        inst: &ir::Inst,
    ) -> Result<(), Stop> {
        let nullary = match inst.op {
            Generic::Param | Generic::Result | Generic::LandingPad => return Ok(()),
            Generic::Call if self.generic.def(inst.arg(0)).op == Generic::Asm => {
                return self.asm(value, inst);
            }
            Generic::Call => return self.call(block, value, inst),
            Generic::SetJump | Generic::LongJump | Generic::SaveRegisters => {
                return Err(Stop::Declined("it saves or restores all registers"));
            }
            Generic::TlsAddress => {
                let result = Operand::write(self.define(value)).fixed(self.out.isa.tls_result);
                self.push(Op::TlsAddress(inst.symbol()), &[result], &[]);
                return Ok(());
            }
            Generic::StackSave => Op::StackSave,
            Generic::FrameAddress => Op::FrameAddress(inst.immediate()),
            Generic::ReturnAddress => Op::ReturnAddress(inst.immediate()),
            _ => {
                self.unary(value, inst);
                return Ok(());
            }
        };
        let result = Operand::write(self.define(value));
        self.push(nullary, &[result], &[]);
        Ok(())
    }

    fn unary(&mut self, value: ir::Value, inst: &ir::Inst) {
        let input = Operand::read(self.copied(inst.arg(0)));
        let with_role = |value: Value, role| Operand { role, ..Operand::write(value) };
        match inst.op {
            // An `undef` could differ each time that it is loaded again, but a copy of it cannot.
            Generic::Freeze if self.generic.def(inst.arg(0)).op == Generic::Undef => {
                let result = Operand::write(self.define(value));
                self.push(Op::Copy(inst.ty()), &[result, input], &[]);
            }
            Generic::Freeze => self.values[value.index()] = input.value,
            Generic::Alloca => {
                let result = with_role(self.define(value), Role::Tied);
                self.push(Op::Alloca(inst.immediate() as u8), &[input, result], &[]);
            }
            Generic::StackRestore => self.push(Op::StackRestore, &[input], &[]),
            Generic::VaStart => self.push(Op::VaStart, &[input], &[]),
            Generic::VaArg => {
                let [address, result] = [self.out.new_value(Type::I64), self.define(value)];
                let operands =
                    [input, with_role(address, Role::Early), with_role(result, Role::Early)];
                self.push(Op::VaArg(inst.ty()), &operands, &[]);
            }
            op => unreachable!("`{}` is selected elsewhere", op.name()),
        }
    }

    fn call(&mut self, block: ir::Block, value: ir::Value, inst: &ir::Inst) -> Result<(), Stop> {
        let (generic, signature) = (self.generic, self.generic.call_signature(inst));
        if signature.info.returns_twice {
            return Err(Stop::Declined("it calls a function that returns twice"));
        }
        let callee = generic.def(inst.arg(0));
        let symbol =
            (callee.op == Generic::SymbolAddr && callee.bits() == 0).then(|| callee.symbol());
        let inputs = symbol
            .is_none()
            .then_some(inst.arg(0))
            .into_iter()
            .chain(generic.list_of(inst).iter().copied());
        let mut operands: Operands =
            inputs.map(|input| Operand::read(self.copied(input))).collect();
        let results: Operands = (1..=signature.results.len())
            .map(|index| Operand::write(self.define(value.plus(index))))
            .collect();
        let unwinds = generic.def(value.plus(1 + results.len())).op == Generic::Invoked;
        let pad = unwinds.then(|| generic.landing_pad(generic.edges(block)[1].target)).flatten();
        let index = self.out.calls.len() as u32;
        self.out.calls.push(Call {
            symbol,
            params: signature.params.into(),
            results: signature.results.into(),
            info: signature.info,
            landing: pad.map(ir::Inst::immediate),
        });
        if unwinds {
            self.push(Op::Invoke(index), &operands, &[]);
            let receive = self.new_inst(Op::Receive, &results, &[]);
            let normal = self.out.block(self.block).successors[0].target;
            self.out.block_mut(normal).insts.push(receive);
        } else {
            operands.extend(results);
            self.push(Op::Call(index), &operands, &[]);
        }
        self.constants.forget_local();
        Ok(())
    }

    pub(super) fn terminator(&mut self, block: ir::Block, inst: &ir::Inst) -> Result<(), Stop> {
        let (from, count) = (self.block, self.out.block(self.block).successors.len());
        match inst.op {
            Generic::Branch if count == 2 => self.apply_rule(self.root),
            Generic::Jump | Generic::Branch => {
                self.jump(self.skeleton.edge(block, 0), Operands::new());
                return Ok(());
            }
            Generic::Switch => self.table(block, inst),
            Generic::IndirectJump => {
                let address = Operand::read(self.copied(inst.arg(0)));
                self.push(Op::IndirectJump, &[address], &[]);
            }
            Generic::Invoked if !self.is_ended() => {
                return Err(Stop::Declined("assembly may unwind"));
            }
            Generic::Invoked => {}
            Generic::Return => {
                let results = self.generic.list_of(inst).iter();
                let results: Operands = results.map(|&it| Operand::read(self.copied(it))).collect();
                self.push(Op::Return, &results, &[]);
            }
            _ => self.push(Op::Unreachable, &[], &[]),
        }
        for index in 0..count {
            let (edge, stub) =
                (self.skeleton.edge(block, index), self.out.block(from).successors[index].target);
            if stub != self.skeleton.body(edge.target) {
                self.fill_stub(stub, edge);
            }
        }
        Ok(())
    }

    fn fill_stub(&mut self, stub: Block, edge: ir::Edge) {
        self.enter(stub);
        let mut caught = Operands::new();
        if self.generic.landing_pad(edge.target).is_some() {
            for (ty, reg) in [Type::I64, Type::I32].into_iter().zip(self.out.isa.exception) {
                caught.push(Operand::write(self.out.new_value(ty)).fixed(reg));
            }
            self.push(Op::Receive, &caught, &[]);
            self.rule_start += 1;
        }
        self.jump(edge, caught);
    }

    fn jump(&mut self, edge: ir::Edge, caught: Operands) {
        let args = self.generic.edge_args(edge).iter().map(|&arg| self.copied(arg));
        let args = args.chain(caught.iter().map(|operand| operand.value));
        let args: Operands = args.map(|value| Operand::read(value).anywhere()).collect();
        self.push(Op::Jump, &args, &[]);
    }

    /// The cases count up from 0, and the value is among them.
    fn table(&mut self, block: ir::Block, inst: &ir::Inst) {
        let count = self.out.block(self.block).successors.len();
        let successors: rustc_hash::FxHashMap<_, _> = (0..count)
            .map(|index| (self.skeleton.edge(block, index).target, index as u32))
            .collect();
        let entries = self.generic.edges(block)[1..].iter().map(|edge| successors[&edge.target]);
        self.out.tables.push(entries.collect());
        let entry = Operand::read(self.copied(inst.arg(0)));
        let spent = Operand { role: Role::Tied, ..Operand::write(self.out.new_value(Type::I64)) };
        self.push(Op::Table(self.out.tables.len() as u32 - 1), &[entry, spent], &[]);
    }
}
