//! The syntax of constants. What depends on types that may not be defined yet is checked later,
//! when the constant is used.

use bisel_ir::{Op, Type};

use super::number;
use super::parser::{Parser, Scope};
use crate::constants::{ConstId, Form};
use crate::error::{Error, Res, error, excerpt, fail, unsupported};
use crate::opcodes::Cast;
use crate::types::{Kind, TypeId};

impl<'a, S: Scope<'a>> Parser<'a, S> {
    pub fn typed_constant(&mut self, depth: u32) -> Res<ConstId> {
        let ty = self.ty()?;
        self.constant(ty, depth)
    }

    pub fn constant(&mut self, ty: TypeId, depth: u32) -> Res<ConstId> {
        self.check_depth(depth)?;
        let start = self.lexer.position;
        let id = match self.lexer.peek() {
            b'@' => {
                // Its space may not be known yet.
                let written = if self.scope.types().space(ty).is_some() { TypeId::PTR } else { ty };
                self.global()
                    .and_then(|id| self.scope.types().expect(TypeId::PTR, written).map(|()| id))
            }
            _ => self.form(ty, depth + 1).map(|form| self.scope.pool().push(ty, form)),
        };
        id.map_err(|error| error.at(self.lexer.since(start)))
    }

    #[inline]
    pub fn global(&mut self) -> Res<ConstId> {
        let start = self.lexer.position;
        let name = self.lexer.name(b'@')?;
        self.scope.global(name, self.lexer.since(start))
    }

    #[cold]
    fn misfit(&mut self, ty: TypeId) -> Box<Error> {
        let expected = format!("a value of type `{}`", self.scope.types().show(ty));
        self.lexer.expected(&expected)
    }

    fn form(&mut self, ty: TypeId, depth: u32) -> Res<Form> {
        let kind = self.scope.types()[ty].kind;
        match (self.lexer.peek(), kind) {
            (b'0'..=b'9' | b'-' | b'+', Kind::Number(ir)) => self.number(ty, ir),
            (b'[', Kind::Array { element, .. }) => {
                self.lexer.expect(b'[')?;
                self.elements(element, b']', depth)
            }
            (b'<', Kind::Vector { element, .. }) => {
                self.lexer.expect(b'<')?;
                self.elements(element, b'>', depth)
            }
            (b'{' | b'<', Kind::Struct { .. } | Kind::Opaque) => {
                let packed = self.open_struct().filter(|&it| kind != Kind::Struct { packed: !it });
                let packed = packed.ok_or_else(|| self.misfit(ty))?;
                let members = self.constants(b'}', depth)?;
                if packed {
                    self.lexer.expect(b'>')?;
                }
                Ok(Form::Aggregate(self.scope.pool().add_operands(members)))
            }
            _ => self.keyword_form(ty, kind, depth),
        }
    }

    fn number(&mut self, ty: TypeId, ir: Type) -> Res<Form> {
        if ir.is_int()
            && let Some(number) = self.lexer.small_integer()
        {
            return Ok(Form::Bits(number));
        }
        let (start, mut end) = (self.lexer.position, self.lexer.word_end(self.lexer.position + 1));
        if self.lexer.byte(end) == b'+' {
            end = self.lexer.word_end(end + 1);
        }
        let (text, size) = (&self.lexer.input[start..end], ir.bytes() as usize);
        let bytes = match ir.is_int() {
            true => number::integer(text, size.max(8)),
            false => number::float(text, ir).map(|bits| bits.to_le_bytes().to_vec()),
        };
        self.lexer.advance_to(end);
        match bytes.as_ref().and_then(|bytes| Some((bytes, *bytes.first_chunk()?))) {
            Some((_, low)) if size <= 8 => Ok(Form::Bits(i64::from_le_bytes(low))),
            Some((bytes, _)) => Ok(self.scope.pool().add_bytes(bytes[..size].iter().copied())),
            None => fail!("`{}` is not exactly a `{}`", excerpt(text), self.scope.types().show(ty)),
        }
    }

    fn constants(&mut self, close: u8, depth: u32) -> Res<Vec<ConstId>> {
        let mut members = Vec::new();
        self.list(close, |parser| parser.typed_constant(depth).map(|id| members.push(id)))?;
        Ok(members)
    }

    /// The rest of an array or a vector. Plain numbers are kept as bytes, since tables are long.
    fn elements(&mut self, element: TypeId, close: u8, depth: u32) -> Res<Form> {
        if let Kind::Number(ir @ (Type::I8 | Type::I16 | Type::I32 | Type::I64)) =
            self.scope.types()[element].kind
        {
            let (start, mut bytes) = (self.lexer.clone(), Vec::new());
            while self.ty().is_ok_and(|ty| ty == element)
                && let Some(number) = self.lexer.small_integer()
            {
                bytes.extend_from_slice(&number.to_le_bytes()[..ir.bytes() as usize]);
                if self.lexer.eat(close) {
                    return Ok(self.scope.pool().add_bytes(bytes));
                } else if !self.lexer.eat(b',') {
                    break;
                }
            }
            self.lexer = start;
        }
        let members = self.constants(close, depth)?;
        Ok(Form::Aggregate(self.scope.pool().add_operands(members)))
    }

    fn keyword_form(&mut self, ty: TypeId, kind: Kind, depth: u32) -> Res<Form> {
        let word = self.lexer.peek_word();
        let form = match (word, kind) {
            (b"null", Kind::Pointer) | (b"zeroinitializer", _) => Form::Zero,
            (b"undef" | b"poison", _) => Form::Undef,
            (b"true", Kind::Number(Type::I1)) => Form::Bits(-1),
            (b"false", Kind::Number(Type::I1)) => Form::Zero,
            ([b'u' | b's', b'0', b'x', ..], Kind::Number(ir)) => return self.number(ty, ir),
            (b"c", Kind::Array { element: TypeId::I8, .. }) => {
                self.lexer.take(word);
                let text = self.lexer.string()?;
                return Ok(self.scope.pool().add_bytes(text.iter().copied()));
            }
            (b"dso_local_equivalent" | b"no_cfi", Kind::Pointer) => {
                self.lexer.take(word);
                return Ok(Form::Cast(Cast::Bitcast, self.global()?));
            }
            _ => return self.expression(word, ty, depth),
        };
        self.lexer.take(word);
        Ok(form)
    }

    /// Steps over the keyword, its flags and the opening parenthesis.
    fn open_expression(&mut self, word: &[u8]) -> Res<()> {
        self.lexer.take(word);
        self.skip_flags();
        if self.lexer.eat_word(b"inrange") {
            self.lexer.skip_group()?;
        }
        self.lexer.expect(b'(')
    }

    fn expression(&mut self, word: &[u8], ty: TypeId, depth: u32) -> Res<Form> {
        let form = match word {
            b"getelementptr" => {
                self.open_expression(word)?;
                let source = self.ty()?;
                self.lexer.expect(b',')?;
                let operands = self.constants(b')', depth)?;
                return Ok(Form::Gep(source, self.scope.pool().add_operands(operands)));
            }
            b"splat" => {
                self.open_expression(word)?;
                Form::Splat(self.typed_constant(depth)?)
            }
            b"blockaddress" => {
                self.open_expression(word)?;
                let function = self.global()?;
                self.lexer.expect(b',')?;
                let start = self.lexer.position;
                let name = self.lexer.name(b'%')?;
                Form::BlockAddress {
                    function,
                    block: self.scope.block(name, self.lexer.since(start))?,
                }
            }
            b"add" | b"sub" | b"mul" | b"shl" | b"xor" => {
                let op = Op::from_name(&excerpt(word)).ok_or_else(|| error!("unknown operator"))?;
                self.open_expression(word)?;
                let left = self.typed_constant(depth)?;
                self.lexer.expect(b',')?;
                Form::Binary(op, left, self.typed_constant(depth)?)
            }
            b"extractelement" | b"insertelement" | b"shufflevector" | b"ptrauth" => {
                self.lexer.take(word);
                return unsupported(format_args!("the constant expression `{}`", excerpt(word)));
            }
            _ => {
                let cast = Cast::from_name(word).ok_or_else(|| self.misfit(ty))?;
                self.open_expression(word)?;
                let operand = self.typed_constant(depth)?;
                self.lexer.expect_word(b"to")?;
                let to = self.ty()?;
                self.scope.types().expect(to, ty)?;
                Form::Cast(cast, operand)
            }
        };
        self.lexer.expect(b')').map(|()| form)
    }
}
