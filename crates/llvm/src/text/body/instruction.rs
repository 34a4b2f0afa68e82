//! The syntax of instructions, other than calls and phis.

use std::borrow::Cow;

use bisel_ir::{FloatPredicate, IntPredicate, Op, Tail};

use super::Body;
use crate::error::{Res, error, excerpt, unsupported};
use crate::gpu::{self, Synchronization};
use crate::layout::align_log2;
use crate::lower::{Access, Steps, Val};
use crate::opcodes::{Cast, FLOAT_PREDICATES, ORDERINGS, UPDATES};
use crate::text::parser::Parser;
use crate::types::TypeId;

fn int_predicate(word: &[u8]) -> Option<IntPredicate> {
    Some(match word {
        b"eq" => IntPredicate::Eq,
        b"ne" => IntPredicate::Ne,
        b"ugt" => IntPredicate::Ugt,
        b"uge" => IntPredicate::Uge,
        b"ult" => IntPredicate::Ult,
        b"ule" => IntPredicate::Ule,
        b"sgt" => IntPredicate::Sgt,
        b"sge" => IntPredicate::Sge,
        b"slt" => IntPredicate::Slt,
        b"sle" => IntPredicate::Sle,
        _ => return None,
    })
}

fn float_predicate(word: &[u8]) -> Option<FloatPredicate> {
    FLOAT_PREDICATES.iter().position(|&name| name == word).map(|index| FloatPredicate::ALL[index])
}

fn binary_operator(word: &[u8]) -> Option<Op> {
    Some(match word {
        b"add" => Op::Add,
        b"sub" => Op::Sub,
        b"mul" => Op::Mul,
        b"udiv" => Op::UDiv,
        b"sdiv" => Op::SDiv,
        b"urem" => Op::URem,
        b"srem" => Op::SRem,
        b"shl" => Op::Shl,
        b"lshr" => Op::LShr,
        b"ashr" => Op::AShr,
        b"and" => Op::And,
        b"or" => Op::Or,
        b"xor" => Op::Xor,
        b"fadd" => Op::FAdd,
        b"fsub" => Op::FSub,
        b"fmul" => Op::FMul,
        b"fdiv" => Op::FDiv,
        b"frem" => Op::FRem,
        _ => return None,
    })
}

impl<'a> Parser<'a, Body<'_, 'a>> {
    /// The result, and whether the instruction is a terminator.
    #[inline(always)]
    pub(super) fn instruction(&mut self) -> Res<(Val, bool)> {
        let (start, word) = (self.lexer.position, self.lexer.peek_word());
        self.lexer.take(word);
        let result = match word {
            b"load" => self.load()?,
            b"store" => self.store().map(|()| Val::VOID)?,
            b"getelementptr" => self.gep()?,
            b"alloca" => self.alloca()?,
            b"call" => self.call(Some(Tail::No))?,
            b"phi" => self.phi()?,
            b"icmp" => {
                self.lexer.eat_word(b"samesign");
                let (predicate, (a, b)) = (self.predicate(int_predicate)?, self.pair()?);
                self.scope.lower.icmp(predicate, a, b)?
            }
            b"br" => return self.branch().map(|()| (Val::VOID, true)),
            b"invoke" => return self.invoke().map(|result| (result, true)),
            b"callbr" => return self.call_branch().map(|result| (result, true)),
            b"ret" | b"switch" | b"indirectbr" | b"resume" | b"unreachable" => {
                return self.terminator(word).map(|()| (Val::VOID, true));
            }
            _ => self.operator(word, start)?,
        };
        Ok((result, false))
    }

    fn predicate<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Res<T> {
        self.lexer.keyword(meaning).ok_or_else(|| self.lexer.expected("a predicate"))
    }

    /// `type a, b`
    #[inline]
    fn pair(&mut self) -> Res<(Val, Val)> {
        let a = self.typed_value()?;
        self.lexer.expect(b',')?;
        Ok((a, self.value(a.ty)?))
    }

    fn operator(&mut self, word: &[u8], start: usize) -> Res<Val> {
        if let Some(op) = binary_operator(word) {
            let is_flagged = match word {
                b"or" => self.lexer.eat_word(b"disjoint"),
                b"sdiv" | b"udiv" => self.lexer.eat_word(b"exact"),
                _ => false,
            };
            let flags = self.lexer.position;
            self.skip_flags();
            let flags = &self.lexer.input[flags..self.lexer.position];
            let (a, b) = self.pair()?;
            let lower = &mut self.scope.lower;
            let mut flags = flags.split(u8::is_ascii_whitespace);
            if lower.types().is_for_gpu && flags.any(|it| matches!(it, b"contract" | b"fast")) {
                lower.fusable(op, a, b)
            } else if is_flagged {
                lower.flagged_binary(op, a, b)
            } else {
                lower.binary(op, a, b)
            }
        } else if let Some(cast) = Cast::from_name(word) {
            self.skip_flags();
            let operand = self.typed_value()?;
            self.lexer.expect_word(b"to")?;
            let to = self.ty()?;
            self.scope.lower.cast(cast, operand, to)
        } else {
            self.rare_instruction(word, start)
        }
    }

    #[inline(never)]
    fn rare_instruction(&mut self, word: &[u8], start: usize) -> Res<Val> {
        self.skip_flags();
        match word {
            b"tail" | b"musttail" | b"notail" => {
                self.lexer.expect_word(b"call")?;
                self.call(Some(match word {
                    b"tail" => Tail::Allowed,
                    b"musttail" => Tail::Required,
                    _ => Tail::No,
                }))
            }
            b"fcmp" => {
                let (predicate, (a, b)) = (self.predicate(float_predicate)?, self.pair()?);
                self.scope.lower.fcmp(predicate, a, b)
            }
            b"fneg" => self.typed_value().and_then(|operand| self.scope.lower.negate(operand)),
            b"freeze" => self.typed_value().and_then(|operand| self.scope.lower.freeze(operand)),
            b"select" => {
                let (condition, a, b) =
                    (self.typed_value()?, self.next_value()?, self.next_value()?);
                self.scope.lower.select(condition, a, b)
            }
            b"extractvalue" => {
                let aggregate = self.typed_value()?;
                self.indices()?;
                self.scope.lower.extract_value(aggregate, &self.scope.reader.indices)
            }
            b"insertvalue" => {
                let (aggregate, member) = (self.typed_value()?, self.next_value()?);
                self.indices()?;
                self.scope.lower.insert_value(aggregate, member, &self.scope.reader.indices)
            }
            b"extractelement" => {
                let (vector, index) = (self.typed_value()?, self.next_value()?);
                self.scope.lower.extract_element(vector, index)
            }
            b"insertelement" => {
                let (vector, lane, index) =
                    (self.typed_value()?, self.next_value()?, self.next_value()?);
                self.scope.lower.insert_element(vector, lane, index)
            }
            b"shufflevector" => {
                let (a, b) = (self.typed_value()?, self.next_value()?);
                self.lexer.expect(b',')?;
                let mask = self.typed_constant(0)?;
                self.scope.lower.shuffle(a, b, mask)
            }
            b"va_arg" => {
                let list = self.typed_value()?;
                self.lexer.expect(b',')?;
                let ty = self.ty()?;
                self.scope.lower.va_arg(list, ty)
            }
            b"landingpad" => self.landing_pad(),
            b"atomicrmw" => self.atomic_update(),
            b"cmpxchg" => self.compare_swap(),
            b"fence" => {
                let (scope, order) = (self.sync_scope()?, self.ordering()?.0);
                self.scope
                    .lower
                    .fence((order, gpu::scope(&scope)), *scope == *b"singlethread")
                    .map(|()| Val::VOID)
            }
            b"catchpad" | b"catchret" | b"catchswitch" | b"cleanuppad" | b"cleanupret" => {
                unsupported(format_args!("`{}`", excerpt(word)))
            }
            _ => {
                self.lexer.position = start;
                if self.lexer.peek() == b'}' || self.lexer.byte(start + word.len()) == b':' {
                    return Err(error!("a block has no terminator").at(self.lexer.token()));
                }
                Err(self.lexer.expected("an instruction"))
            }
        }
    }

    fn indices(&mut self) -> Res<()> {
        self.scope.reader.indices.clear();
        while self.comma()? {
            self.scope.reader.indices.push(self.lexer.unsigned()?);
        }
        Ok(())
    }

    /// `, align N`, if it comes next.
    #[inline]
    fn access(&mut self, volatile: bool) -> Res<Access> {
        if !self.comma()? {
            return Ok(Access { align: None, volatile });
        }
        self.lexer.expect_word(b"align")?;
        Ok(Access { align: Some(align_log2(self.lexer.unsigned()?)?), volatile })
    }

    /// Whether `atomic` and `volatile` come next.
    #[inline(always)]
    fn manner(&mut self) -> (bool, bool) {
        match self.lexer.peek() {
            b'a' | b'v' => (self.lexer.eat_word(b"atomic"), self.lexer.eat_word(b"volatile")),
            _ => (false, false),
        }
    }

    fn sync_scope(&mut self) -> Res<Cow<'a, [u8]>> {
        if !self.lexer.eat_word(b"syncscope") {
            return Ok(Cow::default());
        }
        self.lexer.expect(b'(')?;
        let scope = self.lexer.string()?;
        self.lexer.expect(b')').map(|()| scope)
    }

    fn ordering(&mut self) -> Res<Synchronization> {
        let scope = gpu::scope(&self.sync_scope()?);
        let entry = self.lexer.keyword(|word| ORDERINGS.iter().find(|it| it.0.as_bytes() == word));
        Ok((entry.ok_or_else(|| self.lexer.expected("an atomic ordering"))?.1, scope))
    }

    fn load(&mut self) -> Res<Val> {
        let (atomic, volatile) = self.manner();
        let (ty, address) = (self.ty()?, self.next_value()?);
        if atomic {
            let (order, access) = (self.ordering()?, self.access(volatile)?);
            return self.scope.lower.atomic_load(ty, address, access, order);
        }
        let access = self.access(volatile)?;
        self.scope.lower.load(ty, address, access)
    }

    fn store(&mut self) -> Res<()> {
        let (atomic, volatile) = self.manner();
        let (value, address) = (self.typed_value()?, self.next_value()?);
        if atomic {
            let (order, access) = (self.ordering()?, self.access(volatile)?);
            return self.scope.lower.atomic_store(value, address, access, order);
        }
        let access = self.access(volatile)?;
        self.scope.lower.store(value, address, access)
    }

    fn atomic_update(&mut self) -> Res<Val> {
        let volatile = self.lexer.eat_word(b"volatile");
        let code = self.lexer.keyword(|word| UPDATES.iter().position(|it| it.0.as_bytes() == word));
        let code = code.ok_or_else(|| self.lexer.expected("an atomic operation"))?;
        let values = [self.typed_value()?, self.next_value()?];
        let (order, access) = (self.ordering()?, self.access(volatile)?);
        self.scope.lower.atomic_update(code, values, access, order)
    }

    fn compare_swap(&mut self) -> Res<Val> {
        self.lexer.eat_word(b"weak");
        let volatile = self.lexer.eat_word(b"volatile");
        let values = [self.typed_value()?, self.next_value()?, self.next_value()?];
        let (success, (failure, _)) = (self.ordering()?, self.ordering()?);
        let access = self.access(volatile)?;
        self.scope.lower.compare_swap(values, access, success, failure)
    }

    fn gep(&mut self) -> Res<Val> {
        let are_in_bounds = self.lexer.eat_word(b"inbounds");
        let are_unsigned = self.lexer.eat_word(b"nuw")
            || (self.lexer.eat_word(b"nusw") && self.lexer.eat_word(b"nuw"));
        self.skip_flags();
        let source = self.ty()?;
        self.scope.reader.operands.clear();
        while self.comma()? {
            let operand = self.typed_value()?;
            self.scope.reader.operands.push(operand);
        }
        self.scope.lower.gep(
            source,
            &self.scope.reader.operands,
            Steps { are_in_bounds, are_unsigned },
        )
    }

    fn alloca(&mut self) -> Res<Val> {
        if self.lexer.eat_word(b"inalloca") {
            return unsupported("`inalloca`");
        } else if self.lexer.eat_word(b"swifterror") {
            return unsupported("`swifterror`");
        }
        let (ty, mut count, mut align) = (self.ty()?, None, None);
        while self.comma()? {
            if self.lexer.eat_word(b"align") {
                align = Some(align_log2(self.lexer.unsigned()?)?);
            } else if self.lexer.peek_word() == b"addrspace" {
                self.address_space()?;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        self.scope.lower.alloca(ty, count, align)
    }

    fn branch(&mut self) -> Res<()> {
        if self.lexer.eat_word(b"label") {
            let target = self.block_name()?;
            return self.scope.lower.jump(target);
        }
        let condition = self.typed_value()?;
        self.lexer.expect(b',')?;
        let if_true = self.label()?;
        self.lexer.expect(b',')?;
        let if_false = self.label()?;
        self.scope.lower.branch(condition, if_true, if_false)
    }

    #[inline(never)]
    fn terminator(&mut self, word: &[u8]) -> Res<()> {
        if word == b"unreachable" {
            self.scope.lower.unreachable();
            return Ok(());
        }
        let ty = self.ty()?;
        let operand = if ty == TypeId::VOID { Val::VOID } else { self.value(ty)? };
        self.scope.reader.operands.clear();
        self.scope.reader.labels.clear();
        let add_label =
            |parser: &mut Self| parser.label().map(|it| parser.scope.reader.labels.push(it));
        match word {
            b"ret" => self.scope.lower.ret(operand),
            b"resume" => self.scope.lower.resume(operand),
            b"switch" => {
                self.lexer.expect(b',')?;
                add_label(self)?;
                self.lexer.expect(b'[')?;
                while !self.lexer.eat(b']') {
                    let case = self.typed_value()?;
                    self.scope.reader.operands.push(case);
                    self.lexer.expect(b',')?;
                    add_label(self)?;
                }
                let Body { lower, reader, .. } = &mut self.scope;
                lower.switch(operand, &reader.operands, &reader.labels)
            }
            _ => {
                self.lexer.expect(b',')?;
                self.lexer.expect(b'[')?;
                self.list(b']', add_label)?;
                self.scope.lower.indirect_branch(operand, &self.scope.reader.labels)
            }
        }
    }
}
