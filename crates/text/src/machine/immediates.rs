//! The parts of a form that are no registers, before it is known which form they belong to.
//!
//! | what | written |
//! | --- | --- |
//! | a number, or one that has a name | `8`, `"ne"` |
//! | a symbol | `@f`, `#machine.symbol<@f + 8>` |
//! | a label | `#machine.label<b3>`, `#machine.label<pool0>` |
//! | memory | `#machine.mem<base + index * 4 - 8>`, where a `base` may be a symbol, a label, `slot2`, `incoming` or `outgoing` |

use std::fmt::Write;

use bisel_emit::SymbolRef;
use bisel_ir::Symbol;
use bisel_machine::{Base, Block, Immediate, Label, Memory, Slot};
use bisel_mlir::{Attribute, Opaque, Parser, Token};

use crate::field::{Field, Names, Read, Scope, Written, require, wanted};

const MEMORY: &str = "machine.mem";
const LABEL: &str = "machine.label";
const SYMBOL: &str = "machine.symbol";

#[derive(Clone, PartialEq)]
pub enum Item {
    Known(Immediate),
    Name(String),
}

fn write_label(label: Label) -> String {
    match label {
        Label::Taken => "taken".into(),
        Label::Block(block) => format!("b{}", block.0),
        Label::Pool(index) => format!("pool{index}"),
    }
}

fn with_offset(mut text: String, offset: i32) -> String {
    if offset != 0 {
        let sign = if offset < 0 { '-' } else { '+' };
        _ = write!(text, " {sign} {}", offset.unsigned_abs());
    }
    text
}

impl Field for Item {
    fn write(&self, names: &Names) -> Written {
        let (name, body) = match *self {
            Item::Name(ref name) => return name.write(names),
            Item::Known(Immediate::Int(number)) => return number.write(names),
            Item::Known(Immediate::Symbol(SymbolRef { symbol, offset: 0 })) => {
                return symbol.write(names);
            }
            Item::Known(Immediate::Symbol(SymbolRef { symbol, offset })) => {
                (SYMBOL, with_offset(symbol.write(names).to_string(), offset))
            }
            Item::Known(Immediate::Label(label)) => (LABEL, write_label(label)),
            Item::Known(Immediate::Memory(Memory { base, shift, offset })) => {
                let mut text = match base {
                    Base::Reg => "base".into(),
                    Base::Symbol(symbol) => symbol.write(names).to_string(),
                    Base::Label(label) => write_label(label),
                    Base::Slot(slot) => format!("slot{}", slot.0),
                    Base::Incoming => "incoming".into(),
                    Base::Outgoing => "outgoing".into(),
                };
                text.extend(shift.map(|shift| format!(" + index * {}", 1u64 << shift)));
                (MEMORY, with_offset(text, offset))
            }
        };
        Attribute::Dialect(Opaque { name: name.into(), body: Some(body.into()) })
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Item> {
        Ok(Item::Known(match attribute.untyped() {
            Attribute::String(_) => return String::read(attribute, scope).map(Item::Name),
            // The upper half of 64 bits may also be written without a sign.
            &Attribute::Integer(1..) => Immediate::Int(u64::read(attribute, scope)? as i64),
            Attribute::Integer(_) => Immediate::Int(i64::read(attribute, scope)?),
            Attribute::Symbol(_) => Immediate::Symbol(Symbol::read(attribute, scope)?.into()),
            Attribute::Dialect(Opaque { name, body: Some(body) }) => {
                let sum = read_sum(&mut Parser::new(body), scope)?;
                match (&**name, sum.base, sum.shift, sum.offset) {
                    (MEMORY, ..) => Immediate::Memory(sum),
                    (LABEL, Base::Label(label), None, 0) => Immediate::Label(label),
                    (SYMBOL, Base::Symbol(symbol), None, offset) => {
                        Immediate::Symbol(SymbolRef { symbol, offset })
                    }
                    _ => return Err(wanted("memory, a label or a symbol", attribute)),
                }
            }
            _ => return Err(wanted("an immediate", attribute)),
        }))
    }
}

fn read_base(parser: &mut Parser, scope: &Scope) -> Read<Base> {
    if parser.token() == Token::Symbol {
        let symbol = parser.untyped_attribute().map_err(|error| error.message)?;
        return Symbol::read(&symbol, scope).map(Base::Symbol);
    }
    let word = parser.take(Token::Word, "a base").map_err(|error| error.message)?;
    let numbered = |prefix| word.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
    Ok(match (word, numbered("slot"), numbered("pool")) {
        ("base", ..) => Base::Reg,
        ("incoming", ..) => Base::Incoming,
        ("outgoing", ..) => Base::Outgoing,
        ("taken", ..) => Base::Label(Label::Taken),
        (_, Some(slot), _) => Base::Slot(Slot(slot)),
        (.., Some(index)) => Base::Label(Label::Pool(index)),
        _ => Base::Label(Label::Block(Block(scope.block(word)?.0))),
    })
}

fn read_sum(parser: &mut Parser, scope: &Scope) -> Read<Memory> {
    let (mut memory, message) =
        (Memory::new(read_base(parser, scope)?, 0), |it: bisel_mlir::Error| it.message);
    let mut has_plus = parser.eat("+");
    if has_plus && parser.eat("index") {
        let scale: u8 = if parser.eat("*") { parser.integer().map_err(message)? } else { 1 };
        require!(scale.is_power_of_two() && scale <= 16, "an index cannot be scaled by {scale}");
        (memory.shift, has_plus) = (Some(scale.ilog2() as u8), parser.eat("+"));
    }
    if has_plus || parser.token() != Token::End {
        memory.offset = parser.integer().map_err(message)?;
    }
    parser.take(Token::End, "the end of the address").map_err(message)?;
    Ok(memory)
}
