//! Appends one of the target's own instructions.

use bisel_emit::{
    self as emit, Class, Code, Effects, Mem, Operand as Given, OperandKind, OperandRole, Reg,
    RegSet,
};
use bisel_machine::authored::require_features;
use bisel_machine::{Base, Constraint, Immediate, Label, Memory, Op, Operand, Role};

use super::Walker;
use crate::Res;
use crate::state::Held;
use crate::step::{Plain, STACK, TEMPORARY};

/// A vector's store fills at most so many words.
const MAX_STORED_WORDS: i64 = 8;

impl Walker<'_> {
    /// Refuses an integer that the convention does not define. Compilers do read vectors for no reason.
    pub(super) fn check_read(&self, reg: Reg) -> Res<()> {
        let name = || self.out.platform.dialect.register_name(reg).unwrap_or_default();
        if reg == STACK || reg == TEMPORARY {
            Ok(())
        } else if self.state.stale.contains(reg) {
            Err(format!(
                "this expects a call to have kept {}; for GCC, -fno-ipa-ra prevents that",
                name()
            ))
        } else if reg.class() == Class::INT && self.is_callers(reg) {
            Err(format!("this reads {}, which has no argument", name()))
        } else {
            Ok(())
        }
    }

    /// A variadic function tests whether it was given any vectors. It may as well save them all.
    fn count_vectors(&mut self, plain: &Plain) -> Res<()> {
        match self.program.listing.knowledge.vector_count {
            Some(reg)
                if self.is_callers(reg)
                    && plain.form.name == "test.i8"
                    && plain.operands == [Given::Reg(reg); 2] =>
            {
                let count =
                    bisel_ir::Inst::with_bits(bisel_ir::Op::Const, bisel_ir::Type::I64, 0, 8);
                self.constant(reg, count, Held::Other)
            }
            _ => Ok(()),
        }
    }

    /// With `merges`, its first output keeps part of its register.
    pub(super) fn form(&mut self, plain: &Plain, mut merges: bool) -> Res<()> {
        self.count_vectors(plain)?;
        let (mut operands, mut immediates, mut defs) = (Vec::new(), Vec::new(), Vec::new());
        for (role, kind, given) in plain.all() {
            let reg = match given {
                Given::Reg(reg) => reg,
                other => {
                    immediates.push(self.immediate(other, plain, &mut operands)?);
                    continue;
                }
            };
            let constraint = if let OperandKind::Fixed(_) = kind {
                Constraint::Fixed(reg)
            } else {
                Constraint::Reg
            };
            let is_junk = self.is_callers(reg) || self.state.get(reg) == Held::Lost;
            let keeps = role == OperandRole::Out && std::mem::take(&mut merges) && !is_junk;
            let is_read = keeps || matches!(role, OperandRole::In | OperandRole::InOut);
            if is_read {
                if !plain.writes(reg) || !self.is_callers(reg) {
                    self.check_read(reg)?;
                }
                operands.push(Operand { constraint, ..self.read(reg)? });
            }
            if role != OperandRole::In {
                let role = match role {
                    _ if is_read => Role::Tied,
                    OperandRole::Early => Role::Early,
                    _ => Role::Def,
                };
                defs.push((operands.len(), reg, kind));
                operands.push(Operand::new(bisel_machine::Value::NONE, role, constraint));
            }
        }
        let dialect = &self.out.platform.dialect;
        for (at, reg, kind) in defs {
            operands[at].value = self.write(reg, Held::Other)?.value;
            if let Some(wide) =
                if let OperandKind::Reg(_, names) = kind { dialect.wide_named(names) } else { None }
            {
                self.state.wide |= reg.set();
                self.findings.widest = self
                    .findings
                    .widest
                    .filter(|it| it.bits() > wide.holds.bits())
                    .or(Some(wide.holds));
            }
        }
        if Some(plain.form.name) == dialect.narrowing {
            self.state.wide = RegSet::EMPTY;
        }
        self.rigid.extend(is_rigid(plain).then_some(bisel_ir::Value(self.line as u32)));
        require_features(&mut self.out, plain.form.features);
        self.push(Op::Form(plain.form.index), &operands, &immediates);
        Ok(())
    }

    fn immediate(
        &mut self,
        given: Given,
        plain: &Plain,
        operands: &mut Vec<Operand>,
    ) -> Res<Immediate> {
        let is_branch = self.out.isa.branches.iter().any(|it| it.name == plain.form.name);
        match given {
            Given::Int(number) => Ok(Immediate::Int(number)),
            Given::Mem(mem) => self.memory(mem, plain, operands).map(Immediate::Memory),
            Given::Label(_) if is_branch => Ok(Immediate::Label(Label::Taken)),
            _ => Err("this cannot have a label or a symbol".into()),
        }
    }

    fn memory(&mut self, mem: Mem, plain: &Plain, operands: &mut Vec<Operand>) -> Res<Memory> {
        let memory = match mem.base {
            emit::Base::Reg(base) => {
                match self.frame_offset(base).map(|start| start + i64::from(mem.offset)) {
                    Some(offset) => {
                        self.note_access(offset, mem, plain);
                        self.in_frame(offset)?
                    }
                    None => {
                        self.check_read(base)?;
                        operands.push(self.read(base)?);
                        Memory::new(Base::Reg, mem.offset)
                    }
                }
            }
            _ => {
                let (symbol, addend) = self.target()?;
                Memory::new(
                    Base::Symbol(symbol),
                    addend.try_into().map_err(|_| "this is too far from its symbol")?,
                )
            }
        };
        if mem.is_indexed() {
            self.check_read(mem.index)?;
            operands.push(self.read(mem.index)?);
        }
        Ok(Memory { shift: mem.is_indexed().then_some(mem.shift), ..memory })
    }

    fn note_access(&mut self, offset: i64, mem: Mem, plain: &Plain) {
        let effects = plain.form.effects;
        self.findings.is_exposed |=
            mem.is_indexed() || !effects.has(Effects::LOADS.with(Effects::STORES));
        if effects.has(Effects::STORES.with(Effects::BARRIER)) && !mem.is_indexed() {
            let has_vector = plain
                .operands
                .iter()
                .any(|it| matches!(it, Given::Reg(reg) if reg.class() == Class(1)));
            let count =
                if has_vector || effects.has(Effects::BARRIER) { MAX_STORED_WORDS } else { 1 };
            self.state.saves.remove(&(offset & !7));
            self.state.stored.extend((0..count).map(|word| (offset & !7) + 8 * word));
        }
    }
}

/// Whether its encoding has conditions on which registers it takes: on their numbers, or their order.
fn is_rigid(plain: &Plain) -> bool {
    let mut numbers = [14, 12, 10, 8, 13, 11, 9].into_iter().cycle();
    let mut other =
        |class: Class| Reg(class.0 * Class::MAX_REGS as u8 + numbers.next().unwrap_or_default());
    let operand = |(spec, &given): (&emit::OperandSpec, &Given)| match (spec.kind, given) {
        (OperandKind::Reg(class, _), _) => Given::Reg(other(class)),
        (_, Given::Mem(_)) => Given::Mem(Mem::at(other(Class::INT), 0)),
        _ => given,
    };
    let operands: Vec<_> =
        plain.form.explicit_operands().zip(&plain.operands).map(operand).collect();
    Code::default().try_form(plain.form, &operands, plain.form.features).is_none()
}
