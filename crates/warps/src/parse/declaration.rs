//! Declarations of variables and parameters, and initial values.

use super::Symbols;
use super::lexer::{Tokens, is_name};
use super::operand::Literal;
use crate::Result;
use crate::program::{Pointer, Space, Symbol, Variable};
use crate::types::Type;

/// More than any variable may have.
const TOO_MANY_BYTES: u64 = 1 << 32;

/// What follows the state space.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub element: Type,
    pub align: u64,
    /// None for an array of no stated length.
    pub bytes: Option<u64>,
}

pub fn alignment(value: u64) -> Result<u64> {
    match value.is_power_of_two() && value <= 1 << 23 {
        true => Ok(value),
        false => Err(format!("{value} is not an alignment")),
    }
}

impl<'a> Declaration<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Result<Self> {
        let (mut element, mut align, mut is_pointer, mut count) = (None, 1, false, 1);
        while tokens.peek().starts_with('.') {
            match tokens.take()? {
                // What follows `.ptr` describes the memory that is pointed to.
                ".ptr" => is_pointer = true,
                ".global" | ".shared" | ".const" | ".local" if is_pointer => {}
                ".align" if is_pointer => _ = tokens.number()?,
                ".align" => align = alignment(tokens.number()?)?,
                ".v2" => count = 2,
                ".v4" => count = 4,
                word => {
                    let unknown = || format!("`{word}` is not supported in a declaration");
                    element = Some(Type::named(&word[1..]).ok_or_else(unknown)?);
                }
            }
        }
        let name = tokens.name()?;
        let element = element.ok_or_else(|| format!("`{name}` has no type"))?;
        let natural = element.bytes() as u64 * count;
        let mut bytes = Some(natural);
        while tokens.eat("[") {
            let length = if tokens.peek() == "]" { None } else { Some(tokens.number()?) };
            bytes = bytes.zip(length).map(|(bytes, length)| bytes.saturating_mul(length));
            tokens.expect("]")?;
        }
        if bytes >= Some(TOO_MANY_BYTES) {
            return Err(format!("`{name}` is too large"));
        }
        Ok(Declaration { name, element, align: align.max(natural), bytes })
    }

    pub fn size(&self) -> Result<u64> {
        self.bytes.ok_or_else(|| format!("`{}` has no size", self.name))
    }

    /// Reads the rest of a variable that outlives calls.
    pub fn variable(
        &self,
        tokens: &mut Tokens,
        space: Space,
        is_extern: bool,
        symbols: &Symbols,
    ) -> Result<Variable> {
        let mut variable = Variable {
            name: self.name.into(),
            space,
            align: self.align,
            bytes: 0,
            is_dynamic: is_extern && space == Space::Shared && self.bytes.is_none(),
            initial: Vec::new(),
            pointers: Vec::new(),
        };
        if space != Space::Shared && tokens.eat("=") {
            if tokens.eat("{") {
                tokens.list("}", |tokens| self.value(tokens, &mut variable, symbols))?;
            } else {
                self.value(tokens, &mut variable, symbols)?;
            }
        }
        variable.bytes = self.bytes.unwrap_or(variable.initial.len() as u64);
        if variable.bytes < variable.initial.len() as u64 {
            return Err(format!("`{}` has too many initial values", self.name));
        }
        tokens.expect(";")?;
        Ok(variable)
    }

    fn value(&self, tokens: &mut Tokens, variable: &mut Variable, symbols: &Symbols) -> Result<()> {
        let (at, size) = (variable.initial.len(), self.element.bytes());
        let mut bits = 0;
        if is_name(tokens.peek()) {
            let (symbol, addend) = address(tokens, symbols)?;
            variable.pointers.push(Pointer { at, bytes: 0..size, symbol, addend });
        } else {
            bits = Literal::parse(tokens)?.bits(self.element)?;
        }
        // `0xFF00(x)` is the second byte of the address of `x`.
        if tokens.eat("(") {
            let byte = (0..8).find(|byte| bits == 0xff << (8 * byte));
            let byte = byte.ok_or("a mask must select one byte")?;
            let (symbol, addend) = address(tokens, symbols)?;
            variable.pointers.push(Pointer { at, bytes: byte..byte + 1, symbol, addend });
            tokens.expect(")")?;
            bits = 0;
        }
        variable.initial.extend(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}

/// Global and constant addresses are generic as they stand.
fn address(tokens: &mut Tokens, symbols: &Symbols) -> Result<(Symbol, u64)> {
    let mut name = tokens.name()?;
    if name == "generic" && tokens.eat("(") {
        name = tokens.name()?;
        tokens.expect(")")?;
    }
    match symbols.get(name) {
        Some((_, Space::Shared)) => Err(format!("the shared `{name}` is no initial value")),
        Some(&(symbol, _)) => Ok((symbol, tokens.offset()?)),
        None => Err(format!("`{name}` is not declared")),
    }
}
