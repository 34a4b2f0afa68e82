//! What an instruction does besides reading its uses and writing its defs.

use bisel_emit::{Class, Effects, OperandKind, OperandRole, Piece, RegSet};

use crate::{Function, Inst, Op};

impl Function {
    pub fn effects(&self, inst: &Inst) -> Effects {
        match inst.op {
            Op::Form(index) => {
                let effects = self.platform.forms[usize::from(index)].effects;
                if inst.is_volatile { effects.with(Effects::BARRIER) } else { effects }
            }
            Op::Copy(_) | Op::Constant(_) | Op::Address | Op::Bind(_) | Op::Jump => Effects(0),
            Op::Move | Op::Undefined => Effects(0),
            Op::Load(_) => Effects::LOADS,
            Op::Store(_) => Effects::STORES,
            Op::Extend(..) | Op::TlsAddress(_) => Effects::SETS_FLAGS,
            _ => Effects::SETS_FLAGS
                .with(Effects::LOADS)
                .with(Effects::STORES)
                .with(Effects::BARRIER),
        }
    }

    /// The registers that it may change once it has read its uses, besides those of its defs.
    pub fn clobbers(&self, inst: &Inst) -> RegSet {
        let by_call = || {
            // Only an author puts values in the others.
            let used =
                if self.is_kept { !self.platform.dialect.steady } else { self.isa.allocatable() };
            used & !(self.isa.preserved)(self.features)
        };
        match inst.op {
            Op::Call(_) | Op::Invoke(_) | Op::TlsAddress(_) => by_call(),
            _ => self.destroyed(inst),
        }
    }

    /// Those of its clobbers that it may change at any time, so that no operand can be in them unless
    /// it is fixed there.
    pub fn destroyed(&self, inst: &Inst) -> RegSet {
        use Op::*;
        let temporaries = if self.is_kept { self.temporaries(inst) } else { RegSet::EMPTY };
        temporaries
            | match inst.op {
                // As in `imul %rdx`, an author may read a register that the instruction then writes.
                Form(index)
                    if self.is_kept && self.platform.forms[usize::from(index)].is_single() =>
                {
                    self.platform.forms[usize::from(index)].clobbers
                }
                Form(index) => {
                    let form = &self.platform.forms[usize::from(index)];
                    let is_output = |role| role != OperandRole::In;
                    form.operands.iter().fold(form.clobbers, |set, spec| match spec.kind {
                        OperandKind::Fixed(reg) if is_output(spec.role) => set | reg.set(),
                        _ => set,
                    })
                }
                Asm(index) => {
                    let plan = self.generic.asms[index as usize].plan.as_deref();
                    RegSet(plan.map_or(0, |plan| plan.clobbers))
                }
                CopyArgument(_) | Alloca(_) | VaStart | VaArg(_) | StoreGuard | CheckGuard
                | Table(_) => self.isa.scratch[0].set(),
                _ => RegSet::EMPTY,
            }
    }

    /// Those that it goes through, however near its addresses and labels are.
    fn temporaries(&self, inst: &Inst) -> RegSet {
        use Op::*;
        let all = self.platform.dialect.temporaries;
        let is_used = match inst.op {
            Form(index) => {
                let syntax = self.platform.forms[usize::from(index)].syntax.iter();
                let texts =
                    syntax.filter_map(|it| if let Piece::Text(it) = it { Some(it) } else { None });
                let words =
                    texts.flat_map(|it| it.split(|char: char| !char.is_ascii_alphanumeric()));
                let named = words.filter_map(self.platform.dialect.other_name);
                return all & named.fold(RegSet::EMPTY, |set, reg| set | reg.set());
            }
            Constant(constant) => {
                let def = self.generic.def(constant);
                let is_far =
                    def.op == bisel_ir::Op::SymbolAddr && def.bits().unsigned_abs() >= 2048;
                is_far || (self.isa.class_of)(def.ty()) != Class::INT
            }
            CopyArgument(_) | Alloca(_) | VaStart | VaArg(_) | StoreGuard | CheckGuard => true,
            Table(_) | Asm(_) => true,
            _ => false,
        };
        if is_used { all & Class::INT.regs() } else { RegSet::EMPTY }
    }
}
