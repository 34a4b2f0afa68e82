//! Follows the steps of a block: changes the state, and appends what they become.
//!
//! A use names the variable of its register, and each def is a new value of that variable.

mod calls;
mod form;

use bisel_emit::{Base, Class, Operand as Given, Reg, RegSet};
use bisel_ir::{self as ir, Type};
use bisel_machine::{
    self as machine, Block, Function, Immediate, Memory, Op, Operand, Role, Value,
};

use crate::listing::Line;
use crate::signature::{Convention, List, registers};
use crate::state::{Held, State};
use crate::step::{Plain, STACK, Step, TEMPORARY};
use crate::{Program, Res};

/// What the walks over a function have found out about it.
#[derive(Clone, Copy, Default)]
pub struct Findings {
    /// The lowest offsets that the stack pointer has had, and that anything has been accessed at.
    pub deepest: i64,
    pub lowest_access: i64,
    /// Whether any part of the frame may be reached through an address.
    pub is_exposed: bool,
    /// The results that are wide at some return, and the widest type that an instruction has written.
    pub wide_results: RegSet,
    pub widest: Option<Type>,
}

pub struct Walker<'a> {
    pub program: &'a Program<'a>,
    pub convention: &'a Convention,
    /// The function's number in the file, and its results.
    pub index: usize,
    pub results: &'a List,
    pub out: Function,
    /// By value: the one that declares its variable. Value `n` declares register `n`.
    pub variables: Vec<Value>,
    /// The instructions that cannot be encoded with other registers, by their origins.
    pub rigid: Vec<ir::Value>,
    pub findings: Findings,
    pub block: Block,
    /// The number of the line at hand.
    pub line: usize,
    pub state: State,
    temporary: Value,
}

impl<'a> Walker<'a> {
    pub fn new(
        program: &'a Program,
        convention: &'a Convention,
        index: usize,
        results: &'a List,
        out: Function,
    ) -> Walker<'a> {
        let (variables, rigid, findings, line) = Default::default();
        let (block, state, temporary) = (Function::ENTRY, State::at_entry(0), Value::NONE);
        let mut walker = Walker {
            program,
            convention,
            index,
            results,
            out,
            variables,
            rigid,
            findings,
            block,
            line,
            state,
            temporary,
        };
        (0..Reg::COUNT as u8).for_each(|number| _ = walker.define(Reg(number)));
        walker
    }

    fn current(&self) -> &'a Line<'a> {
        &self.program.listing.lines[self.line]
    }

    /// A value that no register of the file has.
    pub fn fresh(&mut self) -> Value {
        let value = self.out.new_value(Type::I64);
        self.variables.push(value);
        value
    }

    fn define(&mut self, reg: Reg) -> Value {
        let value = self.fresh();
        if reg == TEMPORARY {
            self.temporary = value;
        } else {
            let ty = (self.out.isa.widest)(reg.class(), Default::default());
            self.out.values[value.index()] = machine::ValueData { ty, pin: Some(reg) };
            self.variables[value.index()] = Value(reg.0.into());
        }
        value
    }

    pub fn write(&mut self, reg: Reg, held: Held) -> Res<Operand> {
        if reg == STACK {
            return Err("this leaves the stack pointer at a depth that is not known".into());
        }
        self.state.set(reg, held);
        Ok(Operand::write(self.define(reg)))
    }

    pub fn read(&mut self, reg: Reg) -> Res<Operand> {
        Ok(Operand::read(match reg {
            TEMPORARY => self.temporary,
            STACK => {
                self.address(TEMPORARY, self.state.depth)?;
                self.temporary
            }
            _ => Value(reg.0.into()),
        }))
    }

    pub fn push(&mut self, op: Op, operands: &[Operand], immediates: &[Immediate]) {
        let mut inst = self.out.new_inst(op, operands, immediates);
        inst.origin = ir::Value(self.line as u32);
        self.out.block_mut(self.block).insts.push(inst);
    }

    fn undefine(&mut self, reg: Reg, held: Held) -> Res<()> {
        self.write(reg, held).map(|def| self.push(Op::Undefined, &[def], &[]))
    }

    fn in_frame(&mut self, offset: i64) -> Res<Memory> {
        self.findings.lowest_access = self.findings.lowest_access.min(offset);
        let offset = offset.try_into().map_err(|_| "the frame is too large")?;
        Ok(Memory::new(machine::Base::Incoming, offset))
    }

    fn address(&mut self, to: Reg, offset: i64) -> Res<()> {
        let (memory, def) = (self.in_frame(offset)?, self.write(to, Held::Stack(offset))?);
        self.findings.is_exposed = true;
        self.push(Op::Address, &[def], &[Immediate::Memory(memory)]);
        Ok(())
    }

    fn constant(&mut self, to: Reg, constant: ir::Inst, held: Held) -> Res<()> {
        let (constant, def) = (
            ir::Builder::resume(&mut self.out.generic).push_constant(constant),
            self.write(to, held)?,
        );
        self.push(Op::Constant(constant), &[def], &[]);
        Ok(())
    }

    fn target(&self) -> Res<(ir::Symbol, i64)> {
        let target = self.current().target.ok_or("this needs a symbol")?;
        self.program.symbols.resolve(target, &self.program.listing)
    }

    fn load_target(&mut self, to: Reg, held: Held) -> Res<()> {
        let (symbol, addend) = self.target()?;
        // No target adds more than this to what it loads from the GOT.
        let addend = Some(addend)
            .filter(|it| it.unsigned_abs() < 1 << 19)
            .ok_or("this is too far from its symbol")?;
        self.constant(
            to,
            ir::Inst::with_bits(ir::Op::SymbolAddr, Type::I64, symbol.0, addend),
            held,
        )
    }

    pub fn rename(&mut self, to: Reg, from: Reg, held: Held) -> Res<()> {
        let is_wide = from != TEMPORARY && self.state.wide.contains(from);
        let (used, def) = (self.read(from)?, self.write(to, held)?);
        self.state.wide |= if is_wide { to.set() } else { RegSet::EMPTY };
        self.push(Op::Move, &[used, Operand { role: Role::Tied, ..def }], &[]);
        Ok(())
    }

    /// The offset in the frame that a base has, if it is the stack pointer or the frame pointer.
    fn frame_offset(&self, base: Reg) -> Option<i64> {
        match [STACK, self.out.isa.frame_pointer].contains(&base).then(|| self.state.get(base))? {
            Held::Stack(offset) => Some(offset),
            _ => None,
        }
    }

    /// Whether a register has what it had at the start, and that was no argument.
    fn is_callers(&self, reg: Reg) -> bool {
        let given = registers(&self.convention.params) | self.out.platform.dialect.steady;
        matches!(self.state.get(reg), Held::Entry(first) if !given.contains(first))
    }

    /// A branch, a return or a jump out of the function ends the block. Other jumps are left out.
    pub fn step(&mut self, step: &Step, leaves: bool) -> Res<()> {
        match *step {
            Step::Plain(ref plain) | Step::Trap(ref plain) | Step::Branch(ref plain) => {
                self.form(plain, false)
            }
            Step::Merge(ref plain) => self.form(plain, true),
            Step::Cancel(ref plain) => {
                let reg = plain
                    .operands
                    .iter()
                    .find_map(|it| if let Given::Reg(reg) = it { Some(*reg) } else { None });
                reg.into_iter().try_for_each(|reg| self.undefine(reg, Held::Other))?;
                self.form(plain, false)
            }
            Step::Sum { to, from, offset, ref plain } => self.sum(to, from, offset, plain.as_ref()),
            Step::Combine { to, a, b, is_subtracted, ref plain } => {
                match (self.state.get(a), self.state.get(b)) {
                    (Held::Stack(_), Held::Number(number)) => self.sum(
                        to,
                        a,
                        if is_subtracted { number.wrapping_neg() } else { number },
                        Some(plain),
                    ),
                    (Held::Number(number), Held::Stack(_)) if !is_subtracted => {
                        self.sum(to, b, number, Some(plain))
                    }
                    _ => self.form(plain, false),
                }
            }
            Step::Number { to, number, ref plain } => {
                self.form(plain, false).map(|()| self.state.set(to, Held::Number(number)))
            }
            Step::Access { reg, is_load, ref plain } => self.access(reg, is_load, plain),
            Step::Compound { base, ref steps, ref plain } => match self.frame_offset(base) {
                Some(_) => steps.iter().try_for_each(|step| self.step(step, false)),
                None => self.form(plain, false),
            },
            Step::High { to, is_got: true } => self.load_target(to, Held::Got),
            Step::High { to, .. } => self.load_target(to, Held::High(self.target()?.1)),
            Step::Address { to } => self.load_target(to, Held::Other),
            Step::Low { base, is_absolute, ref plain } => self.low(base, is_absolute, plain),
            Step::Anchor { to } => self.anchor(to),
            Step::Call(callee) => self.call(callee),
            Step::Jump(callee) if leaves => self.tail_call(callee),
            Step::Jump(_) => Ok(()),
            Step::Return => self.ret(),
        }
    }

    fn sum(&mut self, to: Reg, from: Reg, offset: i64, plain: Option<&Plain>) -> Res<()> {
        let held = match self.state.get(from) {
            Held::Stack(start) => Held::Stack(start.wrapping_add(offset)),
            Held::Number(number) => Held::Number(number.wrapping_add(offset)),
            held @ (Held::High(_) | Held::Got) if offset == 0 => held,
            _ => Held::Other,
        };
        match (held, plain) {
            (Held::Stack(depth), _) if to == STACK => {
                (self.state.depth, self.findings.deepest) =
                    (depth, self.findings.deepest.min(depth));
                self.state.stored.retain(|&word| word >= depth);
                Ok(())
            }
            (Held::Stack(offset), _) if from == STACK => self.address(to, offset),
            (_, Some(plain)) if offset != 0 || !self.program.options.frees_registers => {
                self.form(plain, false).map(|()| self.state.set(to, held))
            }
            _ => self.check_read(from).and_then(|()| self.rename(to, from, held)),
        }
    }

    /// Drops the saving and restoring of the caller's registers.
    fn access(&mut self, reg: Reg, is_load: bool, plain: &Plain) -> Res<()> {
        let offset = plain.operands.iter().find_map(|operand| match operand {
            Given::Mem(mem @ bisel_emit::Mem { base: Base::Reg(base), .. })
                if !mem.is_indexed() =>
            {
                Some(self.frame_offset(*base)? + i64::from(mem.offset))
            }
            _ => None,
        });
        match (offset, self.state.get(reg)) {
            (Some(offset), Held::Entry(first)) if !is_load && self.is_callers(reg) => {
                self.state.saves.insert(offset, first);
                Ok(())
            }
            (Some(offset), _) if is_load && self.state.saves.contains_key(&offset) => {
                self.undefine(reg, Held::Entry(self.state.saves[&offset]))
            }
            _ => self.form(plain, false),
        }
    }

    fn low(&mut self, base: Reg, is_absolute: bool, plain: &Plain) -> Res<()> {
        let rest = match (self.state.get(base), plain.operands[0]) {
            (Held::Got, Given::Reg(to)) if to.class() == Class::INT && plain.writes(to) => {
                return self.rename(to, base, Held::Other);
            }
            (Held::High(loaded), _) if is_absolute => self.target()?.1.wrapping_sub(loaded),
            (Held::High(_), _) => 0,
            _ => return Err("the high part of this address cannot be followed to here".into()),
        };
        let mut plain = plain.clone();
        match plain.operands[..] {
            [Given::Reg(to), _, Given::Int(_)] if rest == 0 => {
                return self.rename(to, base, Held::Other);
            }
            [.., Given::Int(ref mut number)] => *number = rest,
            [.., Given::Mem(ref mut mem)] => mem.offset = rest as i32,
            _ => {}
        }
        self.form(&plain, false)
    }

    /// Places in the code are counted from the first that a table has, so a jump can look them up.
    fn anchor(&mut self, to: Reg) -> Res<()> {
        let (listing, graph) = (&self.program.listing, &self.program.graphs[self.index]);
        let inner =
            self.current().target.and_then(|it| self.program.symbols.inner_line(it, listing));
        let Some((_, line)) = inner else { return self.load_target(to, Held::Other) };
        let first = graph
            .labels
            .first()
            .filter(|_| self.program.symbols.functions[self.index].labels.is_empty());
        let first = first.ok_or("this takes the address of a label that no table has")?;
        let distance = listing.lines[line].place.1.wrapping_sub(listing.lines[*first].place.1);
        self.constant(
            to,
            ir::Inst::with_bits(ir::Op::Const, Type::I64, 0, distance as i64),
            Held::Other,
        )
    }
}
