//! The syntax of calls and of exception handling.

use std::borrow::Cow;

use bisel_ir::{InlineAsm, Landing, Tail};

use super::Body;
use crate::constants::ConstId;
use crate::error::{Res, excerpt, fail, unsupported};
use crate::intrinsics::Intrinsic;
use crate::lower::{Call, Callee, Val};
use crate::text::GLOBAL;
use crate::text::lexer::Name;
use crate::text::parser::Parser;
use crate::types::{Kind, TypeId};

/// A callee, before the arguments have shown the type of the call.
enum Written<'a> {
    Constant(ConstId),
    Local(Val),
    Asm(InlineAsm),
    /// Since LLVM 21 an intrinsic needs no declaration.
    Intrinsic(Cow<'a, [u8]>),
}

impl<'a> Parser<'a, Body<'_, 'a>> {
    /// What follows `call` or, without `tail`, `invoke`, up to the labels.
    pub(super) fn call(&mut self, tail: Option<Tail>) -> Res<Val> {
        self.skip_flags();
        let convention = self.convention()?;
        let result_attributes = self.attributes()?;
        self.address_space()?;
        let (mut ty, written) = (self.ty()?, self.callee()?);

        self.scope.reader.attributes.clear();
        self.scope.reader.attributes.push(0, result_attributes);
        self.scope.reader.operands.clear();
        if self.parameters(Self::argument)? && tail != Some(Tail::Required) {
            fail!("only a `musttail` call can pass on `...`");
        }
        self.scope.reader.attributes.function = self.attributes()?;

        let Body { lower, reader, .. } = &mut self.scope;
        if !matches!(lower.types()[ty].kind, Kind::Function { .. }) {
            reader.param_types.clear();
            reader.param_types.extend(reader.operands.iter().map(|arg| arg.ty));
            ty = lower.scratch.types.function(ty, &reader.param_types, false)?;
        }
        let callee = match &written {
            Written::Constant(id) => lower.constant_callee(*id, ty)?,
            Written::Local(address) => lower.indirect_callee(*address)?,
            Written::Asm(asm) => lower.asm_callee(asm.clone())?,
            Written::Intrinsic(name) => {
                let intrinsic = Intrinsic::resolve(name, ty, lower.types());
                Callee::Intrinsic(intrinsic.unwrap_or(Intrinsic::Other), name)
            }
        };
        if self.lexer.peek() == b'[' && callee.is_ignored() {
            self.lexer.skip_group()?;
        } else if self.lexer.eat(b'[') {
            let tag = excerpt(&self.lexer.string()?);
            return unsupported(format_args!("the operand bundle `{tag}`"));
        }
        if let Some(relation) = callee.relation() {
            self.binding_call(relation);
        }
        let Body { lower, reader, .. } = &mut self.scope;
        lower.call(&Call {
            callee,
            ty,
            args: &reader.operands,
            attributes: &reader.attributes,
            convention,
            tail: tail.unwrap_or_default(),
            is_invoke: tail.is_none(),
        })
    }

    fn callee(&mut self) -> Res<Written<'a>> {
        let start = self.lexer.position;
        match self.lexer.peek() {
            b'%' => self.value(TypeId::PTR).map(Written::Local),
            b'@' => {
                let name = self.lexer.name(b'@')?;
                match (self.scope.text.globals.get(GLOBAL, &name, self.lexer.since(start)), name) {
                    (Err(_), Name::Text(name)) if name.starts_with(b"llvm.") => {
                        Ok(Written::Intrinsic(name))
                    }
                    (id, _) => id.map(Written::Constant),
                }
            }
            _ if self.lexer.eat_word(b"asm") => {
                self.lexer.eat_word(b"sideeffect");
                self.lexer.eat_word(b"alignstack");
                let intel_syntax = self.lexer.eat_word(b"inteldialect");
                self.lexer.eat_word(b"unwind");
                let text = self.lexer.string()?.into_owned();
                self.lexer.expect(b',')?;
                let constraints = String::from_utf8_lossy(&self.lexer.string()?).into_owned();
                Ok(Written::Asm(InlineAsm {
                    text,
                    constraints,
                    intel_syntax,
                    ..InlineAsm::default()
                }))
            }
            _ => self.constant(TypeId::PTR, 0).map(Written::Constant),
        }
    }

    fn argument(&mut self) -> Res<()> {
        let ty = self.ty()?;
        let value = if ty == TypeId::METADATA {
            self.metadata_argument()?
        } else {
            let (attributes, reader) = (self.attributes()?, &mut *self.scope.reader);
            reader.attributes.push(reader.operands.len() as u32 + 1, attributes);
            self.value(ty)?
        };
        self.scope.reader.operands.push(value);
        Ok(())
    }

    pub(super) fn invoke(&mut self) -> Res<Val> {
        let result = self.call(None)?;
        self.lexer.expect_word(b"to")?;
        let normal = self.label()?;
        self.lexer.expect_word(b"unwind")?;
        let unwind = self.label()?;
        self.scope.lower.invoked(normal, unwind).map(|()| result)
    }

    pub(super) fn call_branch(&mut self) -> Res<Val> {
        let result = self.call(None)?;
        self.lexer.expect_word(b"to")?;
        let mut labels = vec![self.label()?];
        self.lexer.expect(b'[')?;
        while !self.lexer.eat(b']') {
            if labels.len() > 1 {
                self.lexer.expect(b',')?;
            }
            labels.push(self.label()?);
        }
        self.scope.lower.asm_branch(&labels).map(|()| result)
    }

    pub(super) fn landing_pad(&mut self) -> Res<Val> {
        let ty = self.ty()?;
        let mut landing = Landing { cleanup: self.lexer.eat_word(b"cleanup"), clauses: Vec::new() };
        while let kind @ (b"catch" | b"filter") = self.lexer.peek_word() {
            self.lexer.take(kind);
            let id = self.typed_constant(0)?;
            landing.clauses.push(self.scope.lower.clause(kind == b"filter", id)?);
        }
        self.scope.lower.landing_pad(ty, landing)
    }
}
