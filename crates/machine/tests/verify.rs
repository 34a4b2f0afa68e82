//! The verifier accepts small functions that are right, and finds each fault that is planted in them.

use bisel_emit::{OperandKind, Reg};
use bisel_ir::Type;
use bisel_machine::{
    Base, Block, Call, Edge, FrameKind, Function, Immediate, Label, Memory, Op, Operand, Place,
    Role, Slot, SlotKind, Stage, Value, verify,
};
use bisel_target::Backend;

const RAX: Place = Place::Reg(Reg(0));
const RCX: Place = Place::Reg(Reg(1));
const RDX: Place = Place::Reg(Reg(2));
const RBX: Place = Place::Reg(Reg(3));
const RSP: Place = Place::Reg(Reg(4));
const RBP: Place = Place::Reg(Reg(5));
const XMM0: Place = Place::Reg(Reg(32));
const XMM15: Place = Place::Reg(Reg(47));

/// Appends to one block at a time.
struct Sketch {
    function: Function,
    block: Block,
}

fn read(value: Value, place: Place) -> Operand {
    Operand::read(value).at(place)
}

fn write(value: Value, place: Place) -> Operand {
    Operand::write(value).at(place)
}

fn tied(value: Value, place: Place) -> Operand {
    Operand { role: Role::Tied, ..write(value, place) }
}

fn fixed(operand: Operand) -> Operand {
    operand.fixed(operand.place.reg().unwrap())
}

impl Sketch {
    fn on(backend: &Backend, stage: Stage) -> Sketch {
        let mut function = Function::new(backend.isa, backend.platform);
        function.stage = stage;
        let mut sketch = Sketch { function, block: Function::ENTRY };
        sketch.new_block();
        sketch
    }

    fn new(stage: Stage) -> Sketch {
        Sketch::on(&bisel_x86_64::BACKEND, stage)
    }

    fn new_block(&mut self) -> Block {
        let block = self.function.new_block();
        self.function.order.push(block);
        block
    }

    fn value(&mut self) -> Value {
        self.function.new_value(Type::I64)
    }

    fn slot(&mut self) -> Place {
        Place::Slot(self.function.new_slot(8, 3, SlotKind::Spill))
    }

    fn param(&mut self, block: Block, place: Place) -> Value {
        let value = self.value();
        self.function.block_mut(block).params.push(write(value, place).anywhere());
        value
    }

    fn push(&mut self, op: Op, operands: &[Operand], immediates: &[Immediate]) {
        let inst = self.function.new_inst(op, operands, immediates);
        self.function.block_mut(self.block).insts.push(inst);
    }

    /// The form of that name whose last operand is of the kind of the last immediate.
    fn form(&mut self, name: &str, operands: &[Operand], immediates: &[Immediate]) {
        let mut forms = self.function.platform.forms.iter().filter(|form| form.name == name);
        let form = forms.find(|form| {
            matches!(
                (form.operands.last().unwrap().kind, immediates.last()),
                (OperandKind::Reg(..) | OperandKind::Fixed(_), None)
                    | (OperandKind::Int(..), Some(Immediate::Int(_)))
                    | (OperandKind::Mem, Some(Immediate::Memory(_)))
                    | (OperandKind::Label, Some(Immediate::Label(_)))
            )
        });
        self.push(Op::Form(form.unwrap().index), operands, immediates);
    }

    fn define_as(&mut self, value: Value, place: Place) -> Value {
        self.push(Op::StackSave, &[write(value, place)], &[]);
        value
    }

    fn define(&mut self, place: Place) -> Value {
        let value = self.value();
        self.define_as(value, place)
    }

    fn consume(&mut self, value: Value, place: Place) {
        self.push(Op::StackRestore, &[read(value, place)], &[]);
    }

    fn copy(&mut self, value: Value, to: Place, from: Place) {
        let operands = [write(value, to).anywhere(), read(value, from).anywhere()];
        self.push(Op::Copy(self.function.type_of(value)), &operands, &[]);
    }

    fn call(&mut self) {
        self.function.calls.push(Call { symbol: Some(bisel_ir::Symbol(0)), ..Call::default() });
        self.push(Op::Call(0), &[], &[]);
    }

    fn lead_to(&mut self, targets: &[Block]) {
        let edges = targets.iter().map(|&target| Edge { target, probability: 0.5 });
        self.function.block_mut(self.block).successors.extend(edges);
        self.block = targets[0];
    }

    fn jump(&mut self, target: Block, args: &[(Value, Place)]) {
        let args: Vec<_> = args.iter().map(|&(value, at)| read(value, at).anywhere()).collect();
        self.push(Op::Jump, &args, &[]);
        self.lead_to(&[target]);
    }

    /// Goes on in the first of two new blocks, and gives the second.
    fn branch_on_flags(&mut self) -> Block {
        let targets = [self.new_block(), self.new_block()];
        self.form("jcc", &[], &[Immediate::Int(4), Immediate::Label(Label::Taken)]);
        self.lead_to(&targets);
        targets[1]
    }

    fn compare(&mut self) {
        let value = self.value();
        self.form("clear_rdx", &[fixed(write(value, RDX))], &[]);
    }

    fn branch(&mut self) -> Block {
        self.compare();
        self.branch_on_flags()
    }

    fn verdict(mut self) -> String {
        self.push(Op::Return, &[], &[]);
        verify(&self.function).err().map_or("sound".into(), |flaw| flaw.message)
    }
}

/// The code must be sound as it is, and have this flaw once the fault is planted.
#[track_caller]
fn plant(stage: Stage, expected: &str, code: impl Fn(&mut Sketch, bool)) {
    for (is_planted, expected) in [(false, "sound"), (true, expected)] {
        let mut sketch = Sketch::new(stage);
        code(&mut sketch, is_planted);
        let verdict = sketch.verdict();
        assert!(verdict.contains(expected), "expected `{expected}`, but found: {verdict}");
    }
}

#[test]
fn structure() {
    let check = |expected, code: fn(&mut Sketch, bool)| plant(Stage::Selected, expected, code);
    check("does not end its block", |s, bad| {
        if bad {
            s.push(Op::Return, &[], &[]);
        }
    });
    check("has 0 arguments for 1 parameters", |s, bad| {
        let (next, value) = (s.new_block(), s.define(Place::None));
        s.param(next, Place::None);
        s.jump(next, &[(value, Place::None)][usize::from(bad)..]);
    });
    check("which is not in the order", |s, bad| {
        let next = if bad { s.function.new_block() } else { s.new_block() };
        s.jump(next, &[]);
    });
    check("critical edge", |s, bad| {
        let other = s.branch();
        if bad {
            s.jump(other, &[])
        } else {
            s.push(Op::Unreachable, &[], &[])
        }
        s.block = other;
    });
    check("flags that have been destroyed", |s, bad| {
        s.compare();
        if bad {
            s.call()
        }
        let other = s.branch_on_flags();
        s.push(Op::Unreachable, &[], &[]);
        s.block = other;
    });
    check("is not first", |s, bad| {
        if bad {
            s.call()
        }
        s.push(Op::Receive, &[], &[]);
    });
}

#[test]
fn operands() {
    let add = |s: &mut Sketch, ty, role, number| {
        let (a, sum) = (s.function.new_value(ty), s.value());
        s.define_as(a, Place::None);
        let operands = [Operand::read(a), Operand { role, ..Operand::write(sum) }];
        s.form("add.i64", &operands, &[Immediate::Int(number)]);
    };
    plant(Stage::Selected, "which is not in", |s, bad| {
        add(s, Type::I64, Role::Tied, i64::from(i32::MAX) + i64::from(bad));
    });
    plant(Stage::Selected, "as Def where its form has Tied", |s, bad| {
        add(s, Type::I64, if bad { Role::Def } else { Role::Tied }, 1);
    });
    plant(Stage::Selected, "of another class", |s, bad| {
        add(s, if bad { Type::F64 } else { Type::I64 }, Role::Tied, 1);
    });
    plant(Stage::Selected, "fixed in rdx", |s, bad| {
        let value = s.value();
        s.form("clear_rdx", &[fixed(write(value, if bad { RAX } else { RDX }))], &[]);
    });
    plant(Stage::Selected, "names no value", |s, bad| {
        let value = s.define(Place::None);
        s.consume(if bad { Value(7) } else { value }, Place::None);
    });
}

#[test]
fn defs_dominate() {
    plant(Stage::Selected, "defines %0 again", |s, bad| {
        let (first, second) = (s.define(Place::None), s.value());
        s.define_as(if bad { first } else { second }, Place::None);
    });
    plant(Stage::Selected, "does not dominate", |s, bad| {
        let (before, join) = (s.define(Place::None), s.new_block());
        let other = s.branch();
        let within = s.define(Place::None);
        s.jump(join, &[]);
        s.block = other;
        s.jump(join, &[]);
        s.consume(if bad { within } else { before }, Place::None);
    });
}

#[test]
fn constraints() {
    let check = |expected, code: fn(&mut Sketch, bool)| plant(Stage::Allocated, expected, code);
    check("in rsp, which is reserved", |s, bad| _ = s.define(if bad { RSP } else { RAX }));
    check("of another class", |s, bad| _ = s.define(if bad { XMM0 } else { RAX }));
    check("needs a register", |s, bad| _ = s.define(if bad { Place::None } else { RAX }));
    check("in rbp, which is reserved", |s, bad| {
        s.function.frame.kind = if bad { FrameKind::Linked } else { FrameKind::Bare };
        s.define(RBP);
    });
    check("pinned to rcx", |s, bad| {
        let value = s.define(if bad { RAX } else { RCX });
        s.function.values[value.index()].pin = RCX.reg();
    });
    check("away from the use", |s, bad| {
        let (a, b) = (s.define(RAX), s.value());
        s.form("not.i64", &[read(a, RAX), tied(b, if bad { RCX } else { RAX })], &[]);
    });
    check("early, over one of its uses", |s, bad| {
        let (list, a, b) = (s.define(RAX), s.value(), s.value());
        let early = |value, place| Operand { role: Role::Early, ..write(value, place) };
        let operands = [read(list, RAX), early(a, RDX), early(b, if bad { RAX } else { RCX })];
        s.push(Op::VaArg(Type::I64), &operands, &[]);
    });
    check("in rdx, which it destroys", |s, bad| {
        let place = if bad { RDX } else { RCX };
        let (a, b, low, high) = (s.define(RAX), s.define(place), s.value(), s.value());
        let operands = [read(a, RAX), tied(low, RAX), write(high, RDX)].map(fixed);
        s.form("mul_wide.i64", &[&operands[..], &[read(b, place)]].concat(), &[]);
    });
    check("copies only i32", |s, bad| {
        let value = s.define(RAX);
        let operands = [write(value, RCX), read(value, RAX)];
        s.push(Op::Copy(if bad { Type::I32 } else { Type::I64 }), &operands, &[]);
    });
    check("as something else", |s, bad| {
        let value = s.value();
        for index in [0, usize::from(bad)] {
            s.push(Op::Constant(bisel_ir::Value::constant(index)), &[write(value, RAX)], &[]);
        }
    });
}

#[test]
fn a_stale_read_names_the_def_and_the_overwrite() {
    let expected = "`StackRestore` (instruction 0 of ^bb1) reads %0 from rax, which may not hold it; \
                    it is defined by `StackSave` (instruction 0 of ^bb0); \
                    it is overwritten by `StackSave` (instruction 0 of ^bb2)";
    plant(Stage::Allocated, expected, |s, bad| {
        let (value, header) = (s.define(RAX), s.new_block());
        s.jump(header, &[]);
        s.consume(value, RAX);
        let exit = s.branch();
        s.define(if bad { RAX } else { RCX });
        s.jump(header, &[]);
        s.block = exit;
    });
}

#[test]
fn contents() {
    let check = |expected, code: fn(&mut Sketch, bool)| plant(Stage::Allocated, expected, code);
    check("overwritten by `Call(0)`", |s, bad| {
        let place = if bad { RAX } else { RBX };
        let value = s.define(place);
        s.call();
        s.consume(value, place);
    });
    check("never puts it there", |s, bad| {
        let (value, slot, join) = (s.define(RAX), s.slot(), s.new_block());
        let other = s.branch();
        s.copy(value, slot, RAX);
        s.jump(join, &[]);
        s.block = other;
        s.copy(value, if bad { RCX } else { slot }, RAX);
        s.jump(join, &[]);
        s.copy(value, RCX, slot);
    });
    check("from slot 0", |s, bad| {
        let (a, b, slots) = (s.define(RAX), s.define(RCX), [s.slot(), s.slot()]);
        s.copy(a, slots[0], RAX);
        s.copy(b, slots[usize::from(!bad)], RCX);
        let (sum, memory) = (s.value(), Memory::new(Base::Slot(Slot(0)), 0));
        let operands = [read(b, RCX), tied(sum, RCX), read(a, slots[0]).anywhere()];
        s.form("add.i64", &operands, &[Immediate::Memory(memory)]);
    });
    check("from slot 0", |s, bad| {
        let (value, slot) = (s.define(RAX), s.slot());
        s.copy(value, slot, RAX);
        if bad {
            _ = s.define_as(value, RCX)
        }
        s.copy(value, RAX, slot);
    });
    check("mm15", |s, bad| {
        let value = s.define(RAX);
        s.copy(value, XMM15, RAX);
        if bad {
            _ = s.define(RCX)
        }
        s.copy(value, RCX, XMM15);
    });
}

#[test]
fn a_parameter_is_wherever_its_argument_was() {
    plant(Stage::Allocated, "from slot 0", |s, bad| {
        let (first, slot, header) = (s.define(RAX), s.slot(), s.new_block());
        let param = s.param(header, RAX);
        s.copy(first, slot, RAX);
        s.jump(header, &[(first, RAX)]);
        s.copy(param, RCX, slot);
        let exit = s.branch();
        let next = s.define(RAX);
        s.copy(next, if bad { RCX } else { slot }, RAX);
        s.jump(header, &[(next, RAX)]);
        s.block = exit;
    });
}

#[test]
fn a_call_keeps_half_of_some_registers() {
    for (ty, expected) in [(Type::F64, "sound"), (Type::F128, "overwritten by `Call(0)`")] {
        let mut s = Sketch::on(&bisel_aarch64::BACKEND, Stage::Allocated);
        let place = Place::Reg(s.function.isa.half_saved.first().unwrap());
        let value = s.function.new_value(ty);
        s.define_as(value, place);
        s.call();
        s.consume(value, place);
        assert!(s.verdict().contains(expected));
    }
}

#[test]
fn frames() {
    let check = |expected, code: fn(&mut Sketch, bool)| plant(Stage::Framed, expected, code);
    fn framed(s: &mut Sketch, body: impl FnOnce(&mut Sketch)) {
        s.push(Op::Prologue, &[], &[]);
        body(s);
        s.push(Op::Epilogue, &[], &[]);
    }
    check("writes rbx, which is not saved", |s, bad| {
        s.function.frame.saved = if bad { RBP } else { RBX }.reg().unwrap().set();
        framed(s, |s| _ = s.define(RBX));
    });
    check("needs the frame", |s, bad| if bad { s.call() } else { framed(s, Sketch::call) });
    check("is the second", |s, bad| (0..=u8::from(bad)).for_each(|_| framed(s, Sketch::call)));
    check("with and without the frame", |s, bad| {
        let (join, other) = (s.new_block(), s.branch());
        if bad {
            s.push(Op::Prologue, &[], &[])
        } else {
            framed(s, Sketch::call)
        }
        s.jump(join, &[]);
        s.block = other;
        s.jump(join, &[]);
    });
    check("overwritten by `Epilogue`", |s, bad| {
        let (value, place) = (s.value(), if bad { RBX } else { RCX });
        s.function.frame.saved = Reg(3).set();
        framed(s, |s| _ = s.define_as(value, place));
        s.copy(value, RAX, place);
    });
}

#[test]
fn many_blocks_with_many_live_values() {
    const COUNT: usize = 20_000;
    plant(Stage::Allocated, "overwritten by `Copy", |s, bad| {
        let mut spilled = Vec::new();
        for _ in 0..COUNT {
            let (value, slot, header) = (s.define(RAX), s.slot(), s.new_block());
            s.jump(header, &[]);
            s.copy(value, slot, RAX);
            let exit = s.branch();
            s.jump(header, &[]);
            s.block = exit;
            spilled.push((value, slot));
        }
        if bad {
            s.copy(spilled[COUNT - 1].0, spilled[7].1, RAX)
        }
        spilled.into_iter().for_each(|(value, slot)| s.copy(value, RAX, slot));
    });
}
