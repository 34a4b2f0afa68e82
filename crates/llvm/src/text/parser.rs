//! The syntax that the top level and bodies share: types and attributes.
//!
//! Recursion is bounded by [`MAX_NESTING`].

use std::ops::Range;

use super::lexer::{Lexer, Name};
use crate::attributes::{Attributes, Convention, Keyword};
use crate::constants::{ConstId, Constants};
use crate::error::{Res, error, excerpt, unsupported};
use crate::limits::MAX_NESTING;
use crate::types::{TypeId, Types};

/// What names mean where the parser is. Each span is that of the name.
pub trait Scope<'a> {
    fn types(&mut self) -> &mut Types;
    fn pool(&mut self) -> &mut Constants;
    fn named_type(&mut self, name: Name<'a>, span: Range<usize>) -> Res<TypeId>;
    fn global(&mut self, name: Name<'a>, span: Range<usize>) -> Res<ConstId>;
    /// The number of a block, for `blockaddress`.
    fn block(&mut self, name: Name<'a>, span: Range<usize>) -> Res<u32>;
    /// What `#id` adds now; the top level adds it once all groups are known.
    fn attribute_group(&mut self, id: u64) -> Attributes;
    fn attribute_strings(&mut self) -> Option<&mut Vec<String>>;
}

pub struct Parser<'a, S> {
    pub lexer: Lexer<'a>,
    pub scope: S,
}

impl<'a, S: Scope<'a>> Parser<'a, S> {
    #[inline]
    pub fn check_depth(&self, depth: u32) -> Res<()> {
        if depth > MAX_NESTING {
            let error = error!("types or constants nest more than {MAX_NESTING} deep");
            return Err(error.at(self.lexer.token()));
        }
        Ok(())
    }

    /// Parses items with commas between them, and then the closing bracket.
    #[inline]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Res<()>) -> Res<()> {
        if self.lexer.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.lexer.eat(b',') {
                return self.lexer.expect(close);
            }
        }
    }

    #[inline(always)]
    pub fn ty(&mut self) -> Res<TypeId> {
        // Most types are one of these, with a space and then a name or a number after it.
        let at = self.lexer.position;
        let ty = match self.lexer.input.get(at..).and_then(<[u8]>::first_chunk) {
            Some([b'p', b't', b'r', b' ', b'%' | b'@'] | [b'p', b't', b'r', b',', _]) => {
                TypeId::PTR
            }
            Some([b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9'] | [b'i', b'3', b'2', b',', _]) => {
                TypeId::I32
            }
            _ => return self.nested_type(0),
        };
        self.lexer.advance_to(at + 3);
        Ok(ty)
    }

    pub fn nested_type(&mut self, depth: u32) -> Res<TypeId> {
        self.check_depth(depth)?;
        let start = self.lexer.position;
        let mut ty = self.base_type(depth);
        while let Ok(base) = ty {
            ty = match self.lexer.peek() {
                b'(' => self.function_type(base, depth),
                // LLVM still reads the pointers of old as `ptr`.
                b'*' => self.lexer.expect(b'*').map(|()| TypeId::PTR),
                b'a' if base == TypeId::PTR => return self.pointer_type(),
                b'a' => return self.address_space().map(|()| base),
                _ => break,
            };
        }
        ty.map_err(|error| error.at(self.lexer.since(start)))
    }

    fn base_type(&mut self, depth: u32) -> Res<TypeId> {
        let start = self.lexer.position;
        match self.lexer.peek() {
            b'i' => {
                if let Some((bits, end)) = self.lexer.digits(start + 1) {
                    self.lexer.advance_to(end);
                    return self.scope.types().int(bits);
                }
            }
            b'%' => {
                let name = self.lexer.name(b'%')?;
                return self.scope.named_type(name, self.lexer.since(start));
            }
            b'[' => {
                self.lexer.expect(b'[')?;
                let (len, element) = self.repetition(b']', depth)?;
                return self.scope.types().array(element, len);
            }
            b'{' | b'<' => {
                if let Some((fields, packed)) = self.fields(depth)? {
                    return self.scope.types().structure(&fields, packed);
                }
                self.lexer.expect(b'<')?;
                let (lanes, element) = self.repetition(b'>', depth)?;
                return self.scope.types().vector(element, lanes);
            }
            _ => {}
        }
        self.keyword_type()
    }

    fn keyword_type(&mut self) -> Res<TypeId> {
        let word = self.lexer.peek_word();
        let ty = match word {
            b"ptr" => Ok(TypeId::PTR),
            b"void" => Ok(TypeId::VOID),
            b"half" => Ok(TypeId::HALF),
            b"bfloat" => Ok(TypeId::BFLOAT),
            b"float" => Ok(TypeId::FLOAT),
            b"double" => Ok(TypeId::DOUBLE),
            b"x86_fp80" => Ok(TypeId::X86_FP80),
            b"fp128" => Ok(TypeId::FP128),
            b"label" => Ok(TypeId::LABEL),
            b"metadata" => Ok(TypeId::METADATA),
            b"target" => unsupported("a `target` extension type"),
            b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"token" => {
                unsupported(format_args!("the type `{}`", excerpt(word)))
            }
            _ => return Err(self.lexer.expected("a type")),
        };
        self.lexer.take(word);
        ty
    }

    /// `4 x i32`, and the closing bracket.
    fn repetition(&mut self, close: u8, depth: u32) -> Res<(u64, TypeId)> {
        if self.lexer.eat_word(b"vscale") {
            return unsupported("a scalable vector");
        }
        let count = self.lexer.unsigned()?;
        self.lexer.expect_word(b"x")?;
        let element = self.nested_type(depth + 1)?;
        self.lexer.expect(close).map(|()| (count, element))
    }

    /// Takes `{` or `<{`, and says whether it was the latter.
    pub fn open_struct(&mut self) -> Option<bool> {
        let mut ahead = self.lexer.clone();
        let packed = ahead.eat(b'<');
        ahead.eat(b'{').then(|| self.lexer = ahead).map(|()| packed)
    }

    /// The fields of a struct and whether it is packed, if one comes next.
    pub fn fields(&mut self, depth: u32) -> Res<Option<(Vec<TypeId>, bool)>> {
        let Some(packed) = self.open_struct() else { return Ok(None) };
        let mut fields = Vec::new();
        self.list(b'}', |parser| parser.nested_type(depth + 1).map(|ty| fields.push(ty)))?;
        if packed {
            self.lexer.expect(b'>')?;
        }
        Ok(Some((fields, packed)))
    }

    fn function_type(&mut self, result: TypeId, depth: u32) -> Res<TypeId> {
        let mut params = Vec::new();
        let variadic = self.parameters(|it| it.nested_type(depth + 1).map(|ty| params.push(ty)))?;
        self.scope.types().function(result, &params, variadic)
    }

    /// A list in parentheses. Says whether it ends in `...`.
    #[inline]
    pub fn parameters(&mut self, mut item: impl FnMut(&mut Self) -> Res<()>) -> Res<bool> {
        let mut variadic = false;
        self.lexer.expect(b'(')?;
        self.list(b')', |parser| match (variadic, parser.lexer.eat_dots()) {
            (false, false) => item(parser),
            (false, true) => {
                variadic = true;
                Ok(())
            }
            (true, _) => Err(parser.lexer.expected("nothing after `...`")),
        })?;
        Ok(variadic)
    }

    /// Takes an `addrspace(0)`, and refuses any other.
    #[inline]
    pub fn address_space(&mut self) -> Res<()> {
        let (start, ty) = (self.lexer.position, self.pointer_type()?);
        match self.scope.types().space(ty) {
            None => Ok(()),
            Some((space, _)) => unsupported(format_args!("`addrspace({space})` here"))
                .map_err(|error| error.at(self.lexer.since(start))),
        }
    }

    /// Takes an `addrspace`, if one comes next, and gives the pointer into it.
    pub fn pointer_type(&mut self) -> Res<TypeId> {
        let start = self.lexer.position;
        if !self.lexer.eat_word(b"addrspace") {
            return Ok(TypeId::PTR);
        }
        self.lexer.expect(b'(')?;
        let space = self.lexer.unsigned()?;
        self.lexer.expect(b')')?;
        self.scope.types().pointer(space).map_err(|error| error.at(self.lexer.since(start)))
    }

    #[inline]
    pub fn convention(&mut self) -> Res<Convention> {
        let word = self.lexer.peek_word();
        if word.starts_with(b"cc") && word != b"ccc" {
            self.lexer.take(b"cc");
            return Ok(Convention(self.lexer.unsigned()?.try_into().unwrap_or(u32::MAX)));
        } else if !word.contains(&b'_') && !word.ends_with(b"cc") {
            return Ok(Convention::default());
        }
        Ok(self.lexer.keyword(Convention::from_name).unwrap_or_default())
    }

    /// As many attributes and groups of them as come next.
    #[inline]
    pub fn attributes(&mut self) -> Res<Attributes> {
        let mut attributes = Attributes::default();
        while matches!(self.lexer.peek(), b'a'..=b'z' | b'"' | b'#') {
            if !self.lexer.eat_word(b"noundef") && !self.attribute(&mut attributes)? {
                break;
            }
        }
        Ok(attributes)
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Res<bool> {
        let start = self.lexer.position;
        if self.lexer.peek() == b'#' {
            let Some((id, end)) = self.lexer.digits(start + 1) else { return Ok(false) };
            self.lexer.advance_to(end);
            *attributes = attributes.or(self.scope.attribute_group(id));
        } else if self.lexer.peek() == b'"' {
            let key = self.lexer.string()?;
            let value = if self.lexer.eat(b'=') { self.lexer.string()? } else { b"".into() };
            attributes.add_string(&key, &value, self.scope.attribute_strings());
        } else {
            let Some(keyword) = self.lexer.keyword(Keyword::from_name) else { return Ok(false) };
            let (number, ty) = self.attribute_argument(keyword)?;
            attributes.add(keyword, number, ty).map_err(|it| it.at(self.lexer.since(start)))?;
        }
        Ok(true)
    }

    fn attribute_argument(&mut self, keyword: Keyword) -> Res<(u64, TypeId)> {
        match keyword {
            Keyword::Align | Keyword::AlignStack => {
                let enclosed = !self.lexer.eat(b'=') && self.lexer.eat(b'(');
                let number = self.lexer.unsigned()?;
                if enclosed {
                    self.lexer.expect(b')')?;
                }
                Ok((number, TypeId::VOID))
            }
            Keyword::ByVal | Keyword::ElementType => {
                self.lexer.expect(b'(')?;
                let ty = self.ty()?;
                self.lexer.expect(b')').map(|()| (0, ty))
            }
            _ if self.lexer.peek() == b'(' => self.lexer.skip_group().map(|()| (0, TypeId::VOID)),
            _ => Ok((0, TypeId::VOID)),
        }
    }

    /// Steps over words such as `nsw`, `inbounds` and `fast`, which only allow more.
    #[inline(always)]
    #[rustfmt::skip]
    pub fn skip_flags(&mut self) {
        let is_flag = |word: &[u8]| matches!(
            word,
            b"nsw" | b"nuw" | b"exact" | b"disjoint" | b"nneg" | b"samesign" | b"inbounds" | b"nusw"
            | b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc"
        ).then_some(());
        // No flag has a digit second, as most types do.
        while self.lexer.byte(self.lexer.position + 1) >= b'a'
            && self.lexer.keyword(is_flag).is_some()
        {}
    }
}
