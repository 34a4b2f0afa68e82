//! Parses the declaration of a native operation.

use super::Parser;
use crate::ast::{Native, NativeParam, TypeName};
use crate::diagnostic::Result;

impl Parser<'_> {
    pub(super) fn native(&mut self) -> Result<Native> {
        let (name, params) = (self.text()?, self.parenthesised(Self::native_param)?);
        let results = match (self.eat("->"), self.peek().is("(")) {
            (false, _) => Vec::new(),
            (true, false) => vec![self.word()?],
            (true, true) => self.parenthesised(Self::word)?,
        };
        let features = self.names_after("needs")?;
        self.expect("=>")?;
        Ok(Native { name, params, results, features, body: self.expr()? })
    }

    fn native_param(&mut self) -> Result<NativeParam> {
        let (mut name, mut ty, mut range) = (None, self.word()?, None);
        if self.eat(":") {
            name = Some(std::mem::replace(&mut ty, self.word()?));
        }
        if ty.text == "const" {
            ty = self.word()?;
            range = Some(if self.eat("in") {
                self.type_name()?
            } else {
                TypeName::Range(0, 255, ty.span)
            });
        }
        Ok(NativeParam { name, ty, range })
    }
}
