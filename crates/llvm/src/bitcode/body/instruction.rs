//! The records of instructions.
//!
//! Fetching an operand can append instructions, so operands are fetched in the order in which text
//! lists them, where that differs from the record's.

use bisel_ir::{FloatPredicate, Landing, Op, Ordering, Tail};

use super::{Body, Flow, Reference};
use crate::attributes::Convention;
use crate::bitcode::constants::id;
use crate::bitcode::metadata::required_id;
use crate::bitcode::stream::{Operands, alignment, signed};
use crate::error::{Res, excerpt, fail, unsupported};
use crate::lower::{Access, Call, Callee, Steps, Val};
use crate::opcodes::{Cast, FLOAT_BINARY, INT_BINARY, INT_PREDICATES, ORDERINGS};
use crate::types::{Class, TypeId};

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const INVOKE: u64 = 13;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const VA_ARG: u64 = 23;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const INDIRECT_BRANCH: u64 = 31;
const CALL: u64 = 34;
const FENCE: u64 = 36;
const RESUME: u64 = 39;
const ATOMIC_LOAD: u64 = 41;
const GEP: u64 = 43;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const COMPARE_SWAP: u64 = 46;
const LANDING_PAD: u64 = 47;
const CLEANUP_RETURN: u64 = 48;
const CATCH_SWITCH: u64 = 52;
const BUNDLE: u64 = 55;
const UNARY: u64 = 56;
const CALL_BRANCH: u64 = 57;
const FREEZE: u64 = 58;
const ATOMIC_UPDATE: u64 = 59;

/// The flag of an `or` or a division.
const DISJOINT_OR_EXACT: u64 = 1;
/// One of the fast-math flags.
const CONTRACT: u64 = 1 << 5;

#[inline(always)]
fn access(align: u64, volatile: u64) -> Res<Access> {
    Ok(Access { align: alignment(align)?, volatile: volatile != 0 })
}

fn ordering(code: u64) -> Res<Ordering> {
    match ORDERINGS.get((code as usize).wrapping_sub(1)) {
        Some(entry) => Ok(entry.1),
        None => fail!("unknown atomic ordering {code}"),
    }
}

impl<'a> Body<'a> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, code: u64, mut operands: Operands) -> Res<Flow> {
        let operands = &mut operands;
        let result = match code {
            LOAD => {
                let (address, ty) = (self.operand(operands)?, self.ty(operands)?);
                let [align, volatile] = operands.array()?;
                self.lower.load(ty, address, access(align, volatile)?)?
            }
            STORE => {
                let (address, value) = (self.reference(operands)?, self.operand(operands)?);
                let (address, [align, volatile]) = (self.fetch(address)?, operands.array()?);
                self.lower.store(value, address, access(align, volatile)?)?;
                return Ok(Flow::Continues);
            }
            GEP => {
                let [flags, source] = operands.array()?;
                let steps = Steps { are_in_bounds: flags & 1 != 0, are_unsigned: flags & 4 != 0 };
                self.lists.operands.clear();
                while !operands.0.is_empty() {
                    let operand = self.operand(operands)?;
                    self.lists.operands.push(operand);
                }
                self.lower.gep(self.bitcode.types.get(source)?, &self.lists.operands, steps)?
            }
            BRANCH => {
                match *operands.0 {
                    [if_true, if_false, condition] => {
                        let condition = Reference { id: self.relative(condition), ty: TypeId::I1 };
                        let condition = self.fetch(condition)?;
                        self.lower.branch(condition, id(if_true), id(if_false))?;
                    }
                    _ => self.lower.jump(id(operands.next()?))?,
                }
                return Ok(Flow::Ends);
            }
            BINARY => self.binary(operands)?,
            COMPARE => self.compare(operands)?,
            CAST => {
                let (operand, to) = (self.operand(operands)?, self.ty(operands)?);
                self.lower.cast(Cast::from_code(operands.next()?)?, operand, to)?
            }
            ALLOCA => self.alloca(*operands)?,
            CALL => match self.call(*operands)? {
                Val { ty: TypeId::VOID, .. } => return Ok(Flow::Continues),
                result => result,
            },
            PHI => self.phi(*operands)?,
            _ => return self.rare_instruction(code, *operands),
        };
        Ok(self.define(result))
    }

    #[inline(always)]
    fn binary(&mut self, operands: &mut Operands) -> Res<Val> {
        let a = self.operand(operands)?;
        let (b, code) = (self.operand_of(operands, a.ty)?, operands.next()? as usize);
        let op = match self.lower.types()[a.ty].class {
            Class::Float => FLOAT_BINARY.get(code).copied().flatten(),
            _ => None,
        };
        match op.or(INT_BINARY.get(code).copied()) {
            Some(op @ (Op::Or | Op::SDiv | Op::UDiv))
                if operands.0.first().is_some_and(|flags| flags & DISJOINT_OR_EXACT != 0) =>
            {
                self.lower.flagged_binary(op, a, b)
            }
            Some(op @ (Op::FAdd | Op::FSub | Op::FMul))
                if self.lower.types().is_for_gpu
                    && operands.0.first().is_some_and(|flags| flags & CONTRACT != 0) =>
            {
                self.lower.fusable(op, a, b)
            }
            Some(op) => self.lower.binary(op, a, b),
            None => fail!("unknown operator {code}"),
        }
    }

    #[inline(always)]
    fn compare(&mut self, operands: &mut Operands) -> Res<Val> {
        let a = self.operand(operands)?;
        let b = self.operand_of(operands, a.ty)?;
        match operands.next()? as usize {
            code @ 0..16 => self.lower.fcmp(FloatPredicate::ALL[code], a, b),
            code @ 32..42 => self.lower.icmp(INT_PREDICATES[code - 32], a, b),
            code => fail!("unknown predicate {code}"),
        }
    }

    #[inline(never)]
    fn alloca(&mut self, mut operands: Operands) -> Res<Val> {
        let (ty, count_type) = (self.ty(&mut operands)?, self.ty(&mut operands)?);
        let [count, flags] = operands.array()?;
        if let Some(space @ 1..) = operands.0.first() {
            return unsupported(format_args!("`addrspace({space})`"));
        } else if flags & 1 << 5 != 0 {
            return unsupported("`inalloca`");
        } else if flags & 1 << 7 != 0 {
            return unsupported("`swifterror`");
        }
        let count = self.fetch(Reference { id: id(count), ty: count_type })?;
        self.lower.alloca(ty, Some(count), alignment(flags & 31 | (flags >> 8 & 7) << 5)?)
    }

    #[inline(never)]
    fn phi(&mut self, mut operands: Operands) -> Res<Val> {
        let ty = self.ty(&mut operands)?;
        let phi = self.lower.phi(ty)?;
        // An odd operand at the end holds fast-math flags.
        for &[distance, label] in operands.0.as_chunks().0 {
            let value = self.relative(signed(distance) as u64);
            if (value as usize) < self.lists.values.len() {
                let (value, from) = (self.defined_by_now(value)?, self.lower.block(id(label))?);
                self.lower.incoming(phi, from, value)?;
            } else {
                self.lists.late_incoming.push((value, phi, self.lower.block(id(label))?));
            }
        }
        Ok(phi.result)
    }

    #[inline(never)]
    fn call(&mut self, mut operands: Operands) -> Res<Val> {
        const TAIL: u64 = 1;
        const MUST_TAIL: u64 = 1 << 14;
        const HAS_FAST_MATH_FLAGS: u64 = 1 << 17;
        let [attributes, flags] = operands.array()?;
        if flags & HAS_FAST_MATH_FLAGS != 0 {
            operands.next()?;
        }
        let tail = match flags & (TAIL | MUST_TAIL) {
            0 => Tail::No,
            TAIL => Tail::Allowed,
            _ => Tail::Required,
        };
        self.any_call(attributes, flags >> 1, Some(tail), operands)
    }

    /// `operands` start at the function type. Only an `invoke` has no `tail`.
    #[inline(always)]
    fn any_call(
        &mut self,
        attributes: u64,
        convention: u64,
        tail: Option<Tail>,
        mut operands: Operands,
    ) -> Res<Val> {
        let (operands, tables) = (&mut operands, self.lower.tables);
        let Some(attributes) = tables.attributes.get(attributes as usize) else {
            fail!("attribute list {attributes} is not defined");
        };
        let (ty, callee) = (self.ty(operands)?, self.reference(operands)?);
        self.lists.operands.clear();
        for param in tables.types.members(ty) {
            let arg = match param.ty {
                TypeId::METADATA => {
                    Val::metadata(required_id(self.relative(operands.next()?).into()))
                }
                ty => self.operand_of(operands, ty)?,
            };
            self.lists.operands.push(arg);
        }
        while !operands.0.is_empty() {
            let arg = self.operand(operands)?;
            self.lists.operands.push(arg);
        }
        let callee = self.callee(callee, ty)?;
        if let Some(tag) = self.bundle.take().filter(|_| !callee.is_ignored()) {
            let tag = self.bitcode.bundle_tags.get(tag as usize).map_or(&[][..], Vec::as_slice);
            return unsupported(format_args!("the operand bundle `{}`", excerpt(tag)));
        }
        if let Some(relation) = callee.relation() {
            self.binding_call(relation);
        }
        self.lower.call(&Call {
            callee,
            ty,
            args: &self.lists.operands,
            attributes,
            convention: Convention(convention as u32 & 0x3ff),
            tail: tail.unwrap_or_default(),
            is_invoke: tail.is_none(),
        })
    }

    #[inline(always)]
    fn callee(&mut self, callee: Reference, ty: TypeId) -> Res<Callee<'a>> {
        let pool = &self.lower.scratch.constants;
        let is_constant = match callee.id.checked_sub(pool.first) {
            Some(index) => matches!(pool.items.get(index as usize), Some(it) if !it.is_gap()),
            None => true,
        };
        if is_constant {
            return self.lower.constant_callee(callee.id, ty);
        }
        let address = self.fetch(callee)?;
        self.lower.indirect_callee(address)
    }

    #[inline(never)]
    fn rare_instruction(&mut self, code: u64, mut operands: Operands) -> Res<Flow> {
        let operands = &mut operands;
        let result = match code {
            RETURN | SWITCH | INDIRECT_BRANCH | INVOKE | CALL_BRANCH | RESUME | UNREACHABLE => {
                return self.terminator(code, operands).map(|()| Flow::Ends);
            }
            ATOMIC_LOAD | ATOMIC_STORE | ATOMIC_UPDATE | COMPARE_SWAP | FENCE => {
                return self.atomic(code, operands);
            }
            SELECT => {
                let (a, b) = (self.reference(operands)?, self.relative(operands.next()?));
                let (condition, a) = (self.operand(operands)?, self.fetch(a)?);
                let b = self.fetch(Reference { id: b, ty: a.ty })?;
                self.lower.select(condition, a, b)?
            }
            UNARY => match (self.operand(operands)?, operands.next()?) {
                (operand, 0) => self.lower.negate(operand)?,
                (_, code) => fail!("unknown operator {code}"),
            },
            FREEZE => {
                let operand = self.operand(operands)?;
                self.lower.freeze(operand)?
            }
            EXTRACT_VALUE => {
                let aggregate = self.operand(operands)?;
                self.lower.extract_value(aggregate, operands.0)?
            }
            INSERT_VALUE => {
                let (aggregate, member) = (self.operand(operands)?, self.operand(operands)?);
                self.lower.insert_value(aggregate, member, operands.0)?
            }
            EXTRACT_ELEMENT => {
                let (vector, index) = (self.operand(operands)?, self.operand(operands)?);
                self.lower.extract_element(vector, index)?
            }
            INSERT_ELEMENT => {
                let vector = self.operand(operands)?;
                let lane = self.operand_of(operands, self.lower.types().element(vector.ty))?;
                let index = self.operand(operands)?;
                self.lower.insert_element(vector, lane, index)?
            }
            SHUFFLE => {
                let a = self.operand(operands)?;
                let (b, mask) = (self.operand_of(operands, a.ty)?, self.reference(operands)?);
                self.lower.shuffle(a, b, mask.id)?
            }
            VA_ARG => {
                let list_type = self.ty(operands)?;
                let (list, ty) = (self.operand_of(operands, list_type)?, self.ty(operands)?);
                self.lower.va_arg(list, ty)?
            }
            LANDING_PAD => {
                let (ty, [cleanup, count]) = (self.ty(operands)?, operands.array()?);
                let mut landing = Landing { cleanup: cleanup != 0, clauses: Vec::new() };
                for _ in 0..count {
                    let (is_filter, value) = (operands.next()? != 0, self.reference(operands)?);
                    landing.clauses.push(self.lower.clause(is_filter, value.id)?);
                }
                self.lower.landing_pad(ty, landing)?
            }
            BUNDLE => {
                // It is part of the call that follows.
                (self.bundle, self.count) = (Some(operands.next()?), self.count - 1);
                return Ok(Flow::Continues);
            }
            CLEANUP_RETURN..=CATCH_SWITCH => {
                let names = ["cleanupret", "catchret", "catchpad", "cleanuppad", "catchswitch"];
                return unsupported(format_args!("`{}`", names[(code - CLEANUP_RETURN) as usize]));
            }
            _ => fail!("unknown instruction with code {code}"),
        };
        Ok(self.define(result))
    }

    fn terminator(&mut self, code: u64, operands: &mut Operands) -> Res<()> {
        match code {
            RETURN => {
                let value = if operands.0.is_empty() { Val::VOID } else { self.operand(operands)? };
                self.lower.ret(value)
            }
            SWITCH => {
                let ty = self.ty(operands)?;
                let subject = self.operand_of(operands, ty)?;
                self.lists.operands.clear();
                self.lists.labels.clear();
                self.lists.labels.push(id(operands.next()?));
                for &[case, label] in operands.0.as_chunks().0 {
                    let case = self.fetch(Reference { id: id(case), ty })?;
                    self.lists.operands.push(case);
                    self.lists.labels.push(id(label));
                }
                self.lower.switch(subject, &self.lists.operands, &self.lists.labels)
            }
            INDIRECT_BRANCH => {
                let ty = self.ty(operands)?;
                let address = self.operand_of(operands, ty)?;
                self.lists.labels.clear();
                self.lists.labels.extend(operands.0.iter().copied().map(id));
                self.lower.indirect_branch(address, &self.lists.labels)
            }
            INVOKE => {
                let [attributes, convention, normal, unwind] = operands.array()?;
                let result = self.any_call(attributes, convention, None, *operands)?;
                self.lists.values.extend((result.ty != TypeId::VOID).then_some(result));
                self.lower.invoked(id(normal), id(unwind))
            }
            CALL_BRANCH => {
                let [attributes, flags, next, count] = operands.array()?;
                let mut labels = vec![id(next)];
                for _ in 0..count {
                    labels.push(id(operands.next()?));
                }
                let result = self.any_call(attributes, flags >> 1, None, *operands)?;
                self.lists.values.extend((result.ty != TypeId::VOID).then_some(result));
                self.lower.asm_branch(&labels)
            }
            RESUME => {
                let exception = self.operand(operands)?;
                self.lower.resume(exception)
            }
            _ => {
                self.lower.unreachable();
                Ok(())
            }
        }
    }

    fn atomic(&mut self, code: u64, operands: &mut Operands) -> Res<Flow> {
        let scopes = &self.bitcode.scopes;
        let how = |order, scope: u64| {
            ordering(order).map(|it| (it, scopes.get(scope as usize).copied().unwrap_or_default()))
        };
        let result = match code {
            ATOMIC_LOAD => {
                let (address, ty) = (self.operand(operands)?, self.ty(operands)?);
                let [align, volatile, order, scope] = operands.array()?;
                self.lower.atomic_load(ty, address, access(align, volatile)?, how(order, scope)?)?
            }
            ATOMIC_STORE => {
                let (address, value) = (self.reference(operands)?, self.operand(operands)?);
                let (address, [align, volatile, order, scope]) =
                    (self.fetch(address)?, operands.array()?);
                self.lower.atomic_store(
                    value,
                    address,
                    access(align, volatile)?,
                    how(order, scope)?,
                )?;
                return Ok(Flow::Continues);
            }
            ATOMIC_UPDATE => {
                let values = [self.operand(operands)?, self.operand(operands)?];
                let [op, volatile, order, scope] = operands.array()?;
                let access = access(operands.0.first().copied().unwrap_or(0), volatile)?;
                self.lower.atomic_update(op as usize, values, access, how(order, scope)?)?
            }
            COMPARE_SWAP => {
                let (address, expected) = (self.operand(operands)?, self.operand(operands)?);
                let new = self.operand_of(operands, expected.ty)?;
                let [volatile, success, scope, failure, _weak] = operands.array()?;
                let access = access(operands.0.first().copied().unwrap_or(0), volatile)?;
                self.lower.compare_swap(
                    [address, expected, new],
                    access,
                    how(success, scope)?,
                    ordering(failure)?,
                )?
            }
            _ => {
                let [order, scope] = operands.array()?;
                self.lower.fence(how(order, scope)?, scope == 0)?;
                return Ok(Flow::Continues);
            }
        };
        Ok(self.define(result))
    }
}
