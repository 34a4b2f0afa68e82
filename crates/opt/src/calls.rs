//! Puts arguments and results where the calling convention wants them.
//!
//! What goes in a register becomes a fixed operand, so the allocator makes the moves. A call that
//! is followed only by the return of its results becomes a jump, if the frame is not needed for it.

use bisel_emit::Reg;
use bisel_ir::{self as ir, AbiParam, Extension, Role as Passing, Tail, Type};
use bisel_machine::{
    Base, Block, Function, Immediate, Inst, Memory, Op, Operand, Role, Slot, SlotKind, Stage, Value,
};
use bisel_target::{Assignment, Frame, Location, MAX_UNROLLED_COPY};
use smallvec::SmallVec;

use crate::Stop;

type Operands = SmallVec<[Operand; 8]>;

const STAND_INS: Stop = Stop::Declined("`fastcc` passes arguments in scratch registers");

#[derive(Default)]
pub struct CallLowering {
    own: Assignment,
    callee: Assignment,
    old: Vec<Inst>,
    /// By value: the number that it is, if that is an integer constant. `undef` extends to 0.
    numbers: Vec<Option<i64>>,
}

struct Lowering<'a> {
    function: &'a mut Function,
    buffers: &'a mut CallLowering,
    block: Block,
    origin: ir::Value,
    guard: Option<Immediate>,
    struct_return: Option<Operand>,
}

impl CallLowering {
    pub fn run(&mut self, function: &mut Function) -> Result<(), Stop> {
        self.own.clear();
        (function.isa.assign)(function.generic.signature(), function.features, &mut self.own);
        Frame::check_arguments(&self.own)?;
        if self.own.has_stand_ins {
            return Err(STAND_INS);
        }
        self.numbers.clear();
        self.numbers.resize(function.values.len(), None);
        let guard = function.slots.iter().position(|slot| slot.kind == SlotKind::Guard);
        let guard = guard.map(|slot| in_frame(Base::Slot(Slot(slot as u32)), 0));
        let mut lowering = Lowering {
            function,
            buffers: self,
            block: Function::ENTRY,
            origin: ir::Value::NONE,
            guard,
            struct_return: None,
        };
        for index in 0..lowering.function.order.len() {
            lowering.lower_block(lowering.function.order[index])?;
        }
        function.stage = Stage::CallsLowered;
        Ok(())
    }
}

fn in_frame(base: Base, offset: u32) -> Immediate {
    Immediate::Memory(Memory::new(base, offset as i32))
}

fn register(location: Location) -> Reg {
    let Location::Reg(reg) = location else { unreachable!("legal results are in registers") };
    reg
}

impl Lowering<'_> {
    fn lower_block(&mut self, block: Block) -> Result<(), Stop> {
        self.block = block;
        let mut old = std::mem::take(&mut self.buffers.old);
        old.clear();
        std::mem::swap(&mut old, &mut self.function.block_mut(block).insts);
        for (index, inst) in old.iter().enumerate() {
            self.origin = inst.origin;
            match inst.op {
                Op::Receive if block == Function::ENTRY => self.receive_arguments(inst),
                Op::Call(call) | Op::Invoke(call) => {
                    if self.call(inst, call, &old[index + 1..])? {
                        break;
                    }
                }
                Op::Return => self.ret(inst),
                op => {
                    if let Op::Constant(constant) = op {
                        let value = self.function.operands(inst)[0].value;
                        let generic = &self.function.generic;
                        let is_undefined = generic.def(constant).op == ir::Op::Undef;
                        self.buffers.numbers[value.index()] =
                            generic.as_const(constant).or(is_undefined.then_some(0));
                    }
                    self.function.block_mut(block).insts.push(*inst);
                }
            }
        }
        self.buffers.old = old;
        Ok(())
    }

    fn push(&mut self, op: Op, operands: &[Operand], immediates: &[Immediate]) {
        let mut inst = self.function.new_inst(op, operands, immediates);
        inst.origin = self.origin;
        self.function.block_mut(self.block).insts.push(inst);
    }

    fn temporary(&mut self, role: Role) -> Operand {
        Operand { role, ..Operand::write(self.function.new_value(Type::I64)) }
    }

    fn receive_arguments(&mut self, receive: &Inst) {
        let (signature, values) =
            (self.function.generic.signature(), self.function.operands(receive));
        let all = values.iter().zip(signature.params).zip(&self.buffers.own.params);
        let all: SmallVec<[_; 8]> = all.map(|((&def, &param), &at)| (def, param, at)).collect();
        let returned = all
            .iter()
            .find(|it| it.1.role == Passing::StructReturn && signature.results.is_empty());
        self.struct_return = returned
            .zip(self.function.isa.struct_return)
            .map(|(it, reg)| Operand::read(it.0.value).fixed(reg));
        let fixed = all.iter().filter(|it| matches!(it.2, Location::Reg(_)));
        self.push(
            Op::Receive,
            &fixed.map(|it| it.0.fixed(register(it.2))).collect::<Operands>(),
            &[],
        );
        for (def, param, at) in all {
            if let Location::Stack(offset) = at {
                let op =
                    if param.role == Passing::ByVal { Op::Address } else { Op::Load(param.ty) };
                self.push(op, &[def], &[in_frame(Base::Incoming, offset)]);
            }
        }
        self.guard.into_iter().for_each(|guard| self.push(Op::StoreGuard, &[], &[guard]));
    }

    fn check_guard(&mut self) {
        if let Some(guard) = self.guard {
            let copy = self.temporary(Role::Early);
            self.push(Op::CheckGuard, &[copy], &[guard]);
        }
    }

    fn extension(&self, param: &AbiParam) -> Extension {
        match param.extension {
            _ if !param.ty.is_int() || param.ty == Type::I64 => Extension::None,
            Extension::None if param.ty == Type::I1 => self.function.isa.bool_extension,
            asked => asked,
        }
    }

    /// The value as it is handed over.
    fn extended(&mut self, value: Value, param: &AbiParam) -> Value {
        let extension = self.extension(param);
        if extension == Extension::None {
            return value;
        }
        let Some(number) = self.buffers.numbers[value.index()] else {
            let result = self.temporary(Role::Tied);
            self.push(Op::Extend(param.ty, extension), &[Operand::read(value), result], &[]);
            return result.value;
        };
        let spare = 64 - param.ty.bits();
        let number = match extension {
            Extension::Sign => number << spare >> spare,
            _ => ((number << spare) as u64 >> spare) as i64,
        };
        let constant = ir::Builder::resume(&mut self.function.generic).int(Type::I64, number);
        let result = self.temporary(Role::Def);
        self.push(Op::Constant(constant), &[result], &[]);
        result.value
    }

    /// Gives whether the call has become the block's terminator, in place of `rest`.
    fn call(&mut self, inst: &Inst, index: u32, rest: &[Inst]) -> Result<bool, Stop> {
        let call = std::mem::take(&mut self.function.calls[index as usize]);
        let mut assignment = std::mem::take(&mut self.buffers.callee);
        assignment.clear();
        (self.function.isa.assign)(call.signature(), self.function.features, &mut assignment);
        Frame::check_arguments(&assignment)?;
        let given = Operands::from_slice(self.function.operands(inst));
        let (callee, given) = given.split_at(usize::from(call.symbol.is_none()));
        let (args, results) = given.split_at(call.params.len());
        let is_tail = call.info.tail != Tail::No
            && self.returns_just(results, &call.results, &assignment, rest);
        let forwards = self.function.generic.signature().info.named_params.is_some();
        if assignment.has_stand_ins {
            return Err(STAND_INS);
        } else if call.info.tail == Tail::Required && (!is_tail || forwards) {
            return Err(Stop::Declined(
                "`musttail` passes arguments on the stack, or unnamed ones",
            ));
        }

        let mut operands = Operands::from_slice(callee);
        for ((arg, param), &at) in args.iter().zip(&call.params).zip(&assignment.params) {
            let value = self.extended(arg.value, param);
            match at {
                Location::Reg(reg) => operands.push(Operand::read(value).fixed(reg)),
                Location::Stack(offset) => self.pass_on_stack(value, param, offset),
            }
        }
        let placed = results.iter().zip(&assignment.results);
        operands
            .extend(placed.filter(|_| !is_tail).map(|(result, &at)| result.fixed(register(at))));
        if is_tail {
            // The epilogue restores every register that a call keeps.
            let reg = self.function.isa.callee;
            operands[..callee.len()].iter_mut().for_each(|callee| *callee = callee.fixed(reg));
            self.check_guard();
        } else if let Op::Invoke(_) = inst.op {
            let normal = self.function.block(self.block).successors[0].target;
            let receive = self.function.block(normal).insts[0];
            for (result, &at) in
                self.function.operands_mut(&receive).iter_mut().zip(&assignment.results)
            {
                *result = result.fixed(register(at));
            }
        }
        self.push(if is_tail { Op::TailCall(index) } else { inst.op }, &operands, &[]);
        (self.function.calls[index as usize], self.buffers.callee) = (call, assignment);
        Ok(is_tail)
    }

    /// Whether all that follows a call is to return what it has left where it is.
    fn returns_just(
        &self,
        results: &[Operand],
        types: &[AbiParam],
        callee: &Assignment,
        rest: &[Inst],
    ) -> bool {
        let Some(ret) = rest.iter().find(|inst| !matches!(inst.op, Op::Bind(_))) else {
            return false;
        };
        let (own, returned) =
            (self.function.generic.signature().results, self.function.operands(ret));
        let is_same = |index: usize| {
            let wanted = self.extension(&own[index]);
            returned[index].value == results[index].value
                && own[index].ty == types[index].ty
                && (wanted == Extension::None || wanted == self.extension(&types[index]))
        };
        // A result that nobody takes must not be left on a stack of registers.
        let is_dropped = own.is_empty() && types.iter().all(|result| result.ty.is_int());
        ret.op == Op::Return
            && callee.stack_size == 0
            && (self.struct_return.is_none())
            && (is_dropped
                || (self.buffers.own.results == callee.results && (0..own.len()).all(is_same)))
    }

    fn pass_on_stack(&mut self, value: Value, param: &AbiParam, offset: u32) {
        let (from, to) = (Operand::read(value), in_frame(Base::Outgoing, offset));
        let size = param.size_or_offset;
        if param.role != Passing::ByVal {
            let ty = if self.extension(param) == Extension::None { param.ty } else { Type::I64 };
            self.push(Op::Store(ty), &[from], &[to]);
        } else if size <= MAX_UNROLLED_COPY {
            self.push(Op::CopyArgument(size), &[from], &[to]);
        } else {
            let [spent, cursor, end] =
                [Role::Tied, Role::Early, Role::Early].map(|role| self.temporary(role));
            self.push(Op::CopyArgument(size), &[from, spent, cursor, end], &[to]);
        }
    }

    fn ret(&mut self, inst: &Inst) {
        self.check_guard();
        let mut operands = Operands::from_slice(self.function.operands(inst));
        for (index, operand) in operands.iter_mut().enumerate() {
            let result = self.function.generic.signature().results[index];
            let reg = register(self.buffers.own.results[index]);
            *operand = Operand::read(self.extended(operand.value, &result)).fixed(reg);
        }
        operands.extend(self.struct_return);
        self.push(Op::Return, &operands, &[]);
    }
}
