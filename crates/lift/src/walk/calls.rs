//! Calls and returns: what goes to the callee or back to the caller, and what a call leaves.

use bisel_emit::{Class, Mem, Operand as Given, Reg, RegSet};
use bisel_ir::{AbiParam, CallInfo, Tail, Type};
use bisel_machine::{Call, Op, Operand};

use super::Walker;
use crate::Res;
use crate::signature::{List, registers, through_last, types, widen};
use crate::state::Held;
use crate::step::{Callee, Plain, STACK, TEMPORARY};

/// Arguments on the stack are taken to end where so many bytes in a row have not been stored.
const MAX_GAP: i64 = 64;

impl Walker<'_> {
    /// Where the stack pointer is at the function's entry.
    pub fn entry_depth(&self) -> i64 {
        if self.out.isa.link.is_some() { 0 } else { -8 }
    }

    fn check_exit(&self) -> Res<()> {
        let changed =
            self.convention.preserved.iter().find(|&reg| self.state.get(reg) != Held::Entry(reg));
        match changed.and_then(|reg| self.out.platform.dialect.register_name(reg)) {
            _ if self.state.depth != self.entry_depth() => {
                Err("the stack pointer is not back where it was".into())
            }
            Some(name) => Err(format!("{name} does not have the caller's value again")),
            None => Ok(()),
        }
    }

    fn read_all(&mut self, list: &List) -> Res<Vec<Operand>> {
        list.iter().map(|it| self.read(it.0)).collect()
    }

    pub(super) fn ret(&mut self) -> Res<()> {
        self.check_exit()?;
        self.findings.wide_results |= self.state.wide;
        let results = self.read_all(self.results)?;
        self.push(Op::Return, &results, &[]);
        Ok(())
    }

    pub(super) fn tail_call(&mut self, callee: Callee) -> Res<()> {
        self.check_exit()?;
        self.hand_over(callee, self.results, Tail::Required, Vec::new())?;
        self.ret()
    }

    pub(super) fn call(&mut self, callee: Callee) -> Res<()> {
        let (program, line) = (self.program, self.current());
        let place = line
            .target
            .filter(|_| callee == Callee::Target)
            .and_then(|it| program.listing.locate(it));
        let own = place.and_then(|it| program.symbols.function_at(program.listing.line_at(it)?));
        let results = own.map_or_else(
            || self.convention.results.clone(),
            |it| self.convention.results_of(program, it),
        );
        let has_value = |reg: &Reg| self.state.get(*reg) != Held::Lost && !self.is_callers(*reg);
        let kept =
            registers(&results) | self.convention.preserved | self.out.platform.dialect.steady;
        let exists = |reg: &Reg| {
            self.out.platform.dialect.register_name(*reg).is_some()
                && *reg != self.out.isa.stack_pointer
        };
        let lost: Vec<_> = (!kept).iter().chain(self.out.isa.link).filter(exists).collect();
        let stale = lost
            .iter()
            .copied()
            .filter(has_value)
            .fold(self.state.stale & !registers(&results), |set, it| set | it.set());
        self.narrow_half_saved()?;
        // The temporary may have the callee.
        let temporary = self.temporary;
        let words = self.load_stack_arguments()?;
        self.temporary = temporary;
        self.hand_over(callee, &results, Tail::No, words)?;
        lost.into_iter().try_for_each(|reg| self.undefine(reg, Held::Lost))?;
        self.state.stale = if own.is_some() { stale } else { RegSet::EMPTY };
        Ok(())
    }

    /// Only the lower halves of these outlive a call.
    fn narrow_half_saved(&mut self) -> Res<()> {
        for reg in self.out.isa.half_saved.iter() {
            if !self.is_callers(reg) {
                self.rename(reg, reg, Held::Other)?;
                self.out.values.last_mut().into_iter().for_each(|it| it.ty = Type::F64);
            }
        }
        Ok(())
    }

    /// The compiler puts its own things below the reserved frame, so what lies at the bottom of that,
    /// and could be arguments, must be passed again.
    fn load_stack_arguments(&mut self) -> Res<Vec<Operand>> {
        let depth = self.state.depth;
        let limit =
            self.state.saves.range(depth..).next().map_or(self.entry_depth(), |save| *save.0);
        let stored = self.state.stored.range(depth..limit.max(depth));
        let end =
            stored.fold(depth, |end, &word| if word - end < MAX_GAP { word + 8 } else { end });
        let load = |offset| {
            let operands =
                vec![Given::Reg(TEMPORARY), Given::Mem(Mem::at(STACK, (offset - depth) as i32))];
            self.form(
                &Plain::named(
                    self.out.platform.forms,
                    self.program.listing.knowledge.load_word,
                    operands,
                ),
                false,
            )?;
            self.read(TEMPORARY)
        };
        (depth..end).step_by(8).map(load).collect()
    }

    fn hand_over(
        &mut self,
        callee: Callee,
        results: &List,
        tail: Tail,
        words: Vec<Operand>,
    ) -> Res<()> {
        let is_passed = |reg: Reg| {
            self.state.get(reg) != Held::Lost || (reg.class() == Class::INT && !words.is_empty())
        };
        let mut params = through_last(&self.convention.params, is_passed);
        self.findings.widest.into_iter().for_each(|ty| widen(&mut params, self.state.wide, ty));
        let (symbol, mut operands) = match callee {
            Callee::Reg(reg) => (None, vec![self.check_read(reg).and_then(|()| self.read(reg))?]),
            Callee::Target => match self.target()? {
                (symbol, 0) => (Some(symbol), Vec::new()),
                _ => return Err("this goes into the middle of a function".into()),
            },
        };
        let mut types_of_params = types(&params);
        types_of_params.extend(words.iter().map(|_| AbiParam::new(Type::I64)));
        let is_counted = |reg: Reg| {
            callee != Callee::Reg(reg)
                && !matches!(self.state.get(reg), Held::Lost | Held::Entry(_))
        };
        let is_variadic = self.program.listing.knowledge.vector_count.is_some_and(is_counted);
        let named_params = is_variadic.then_some(types_of_params.len() as u32);
        operands.extend(self.read_all(&params)?.into_iter().chain(words));
        for &(reg, _) in results {
            operands.push(self.write(reg, Held::Other)?);
        }
        let info = CallInfo { named_params, tail, ..CallInfo::default() };
        self.out.calls.push(Call {
            symbol,
            params: types_of_params.into(),
            results: types(results).into(),
            info,
            landing: None,
        });
        self.push(Op::Call(self.out.calls.len() as u32 - 1), &operands, &[]);
        Ok(())
    }
}
