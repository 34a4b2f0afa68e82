//! The functions that the language itself provides.

use super::{Body, Mode, Typed};
use crate::ast::{Expr, ExprKind, Name, Tier};
use crate::diagnostic::{Result, Span};
use crate::model::Model;
use crate::rust::{self, put};
use crate::types::{Interval, Ty};

const ANY: Ty = Ty::Int(Interval::ANY);

/// `m.base` and the like, in an encoding.
pub fn part_of_mem(model: &Model, mem: &str, part: &str, span: Span) -> Result<Typed> {
    let (ty, count) = (model.address_type(span)?, model.classes[0].registers.len());
    let register = |code| Typed {
        width: Some(Interval::below(count).width()),
        ..Typed::new(code, ty.clone())
    };
    Ok(match part {
        "base" => register(format!("{mem}.base_reg()")),
        "index" => register(format!("{mem}.index")),
        "shift" => Typed::int(format!("i64::from({mem}.shift)"), Interval::unsigned(3)),
        "offset" => Typed::int(format!("i64::from({mem}.offset)"), Interval::signed(32)),
        "indexed" => Typed::bool(format!("{mem}.is_indexed()"), None),
        "relative" => Typed::bool(format!("({mem}.base_reg() == Reg::NONE)"), None),
        _ => return span.fail(
            "a mem has a `base`, `index`, `shift` and `offset`, and may be `indexed` or `relative`",
        ),
    })
}

impl Body<'_> {
    pub(super) fn builtin(&mut self, name: &Name, args: &[Expr], span: Span) -> Result<Typed> {
        let count = |max| Ty::Int(Interval { low: 0, high: max });
        Ok(match (name.text.as_str(), self.mode) {
            ("bits", Mode::Encoding | Mode::Patch) => self.bits(args, span)?,
            ("bytes", Mode::Encoding) => {
                let args = self.arguments(args, &[ANY, count(8)], span)?;
                self.statement(
                    format!("code.put({} as u64, {} as usize)", args[0], args[1]),
                    Ty::Unit,
                )
            }
            ("signed" | "fits", _) => self.narrow(&name.text, args, span)?,
            ("pick", _) => self.pick(args, span)?,
            ("trailing_zeros", _) => {
                let args = self.arguments(args, &[ANY], span)?;
                Typed::new(format!("i64::from({}.trailing_zeros())", args[0]), count(64))
            }
            ("direct", Mode::Guard | Mode::Sequence) => {
                let context = if self.mode == Mode::Guard { "matcher" } else { "emit" };
                let args = self.arguments(args, &[Ty::Symbol], span)?;
                Typed::bool(format!("{context}.is_direct({}.symbol)", args[0]), None)
            }
            ("is_unused", Mode::Guard) if self.model.tier == Tier::Optimizing => {
                self.arguments(args, &[], span)?;
                Typed::bool("matcher.is_unused".into(), None)
            }
            ("is_aligned", Mode::Guard) if self.model.tier == Tier::Optimizing => {
                let args = self.arguments(args, &[Ty::Symbol, count(12)], span)?;
                Typed::bool(format!("matcher.is_aligned({}, {} as u8)", args[0], args[1]), None)
            }
            ("is_filled", Mode::Guard) => {
                self.arguments(args, &[Ty::Label, count(255)], span)?;
                let (byte, _) = self.int(&args[1])?;
                let bytes = "matcher.function().bytes_of(inst).iter()";
                Typed::bool(format!("{bytes}.all(|&byte_| i64::from(byte_) == {byte})"), None)
            }
            ("word_of", Mode::Sequence) => {
                self.arguments(args, &[Ty::Label, count(1)], span)?;
                let (index, _) = self.int(&args[1])?;
                let word =
                    format!("emit.function().bytes_of(inst).as_chunks().0[{index} as usize]");
                self.statement(format!("i64::from_le_bytes({word})"), ANY)
            }
            ("number_of", Mode::Sequence) => {
                let args = self.arguments(args, &[Ty::Label], span)?;
                Typed::int(format!("i64::from({}.0)", args[0]), Interval::unsigned(31))
            }
            ("offset_of", _) => {
                let args = self.arguments(args, &[Ty::Symbol], span)?;
                // The legalizer keeps it within this.
                Typed::int(format!("i64::from({}.offset)", args[0]), Interval::signed(21))
            }
            ("start_of", _) => {
                let args = self.arguments(args, &[Ty::Symbol], span)?;
                Typed::new(format!("SymbolRef::from({}.symbol)", args[0]), Ty::Symbol)
            }
            ("results", Mode::Sequence) => {
                let values = args.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>>>()?;
                let (codes, types): (Vec<_>, _) =
                    values.into_iter().map(|value| (value.code, value.ty)).unzip();
                Typed::new(format!("({})", rust::list(codes)), Ty::of_results(types))
            }
            ("at", Mode::Sequence) => self.address(args, span)?,
            ("scratch", Mode::Sequence) => {
                let args = self.arguments(args, &[count(15)], span)?;
                self.statement(format!("emit.scratch().plus({} as i32)", args[0]), Ty::Mem)
            }
            ("pool", Mode::Sequence) => {
                let args = self.arguments(args, &[ANY, count(16)], span)?;
                let bytes = format!(
                    "&u128::from({} as u64).to_le_bytes()[..{} as usize]",
                    args[0], args[1]
                );
                self.statement(format!("emit.pool({bytes})"), Ty::Label)
            }
            ("bits" | "bytes" | "direct" | "results" | "at" | "scratch" | "pool", _)
            | ("is_unused" | "is_aligned" | "is_filled" | "word_of" | "number_of", _) => {
                return name.span.fail(format!("`{}` cannot be used here", name.text));
            }
            (text, _) => return name.span.fail(format!("`{text}` is not defined")),
        })
    }

    /// Fields from the most significant down, written as one little-endian number.
    fn bits(&mut self, fields: &[Expr], span: Span) -> Result<Typed> {
        let (mut total, mut fixed, mut parts) = (0, 0u64, Vec::new());
        for field in fields.iter().rev() {
            let (expr, stated) = match &field.kind {
                ExprKind::Field(expr, width) => (&**expr, Some(*width)),
                _ => (field, None),
            };
            let value = self.expr(expr)?;
            let Some(width) =
                stated.or(value.width).or(matches!(value.ty, Ty::Bool(_)).then_some(1))
            else {
                return field.span.fail("say how wide this field is, as in `value:5`");
            };
            let (code, range) = self.as_int(value, expr.span)?;
            if range.width() > width {
                return field.span.fail(format!(
                    "this overflows its field: it is {range}, and the field has {width} bits"
                ));
            } else if total + width > 64 {
                return span.fail("these fields are more than 64 bits wide");
            }
            let mask = u64::MAX >> (64 - width);
            match range.constant() {
                Some(value) => fixed |= (value as u64 & mask) << total,
                None => parts.push(format!(" | ({code} as u64 & {mask:#x}) << {total}")),
            }
            total += width;
        }
        if total % 8 != 0 {
            return span.fail(format!(
                "these fields make {total} bits, which is not a whole number of bytes"
            ));
        }
        let (value, count) = (format!("{fixed:#x}{}", parts.concat()), total / 8);
        match self.mode {
            Mode::Patch => put!(self.lines, "bisel_emit::or_into(&mut code[..{count}], {value});"),
            _ => put!(self.lines, "code.put({value}, {count});"),
        }
        Ok(Typed::unit())
    }

    /// `signed(value, bits)` sign-extends the low bits; `fits(value, TYPE)` tests a range.
    fn narrow(&mut self, name: &str, args: &[Expr], span: Span) -> Result<Typed> {
        let [value, limit] = args else { return span.fail("this takes 2 arguments") };
        let (code, _) = self.int(value)?;
        if name == "signed" {
            let Some(bits @ 1..=64) = self.int(limit)?.1.constant() else {
                return limit.span.fail("expected a width from 1 to 64");
            };
            let spare = 64 - bits;
            return Ok(Typed::int(
                format!("({code} << {spare} >> {spare})"),
                Interval::signed(bits as u32),
            ));
        }
        let ExprKind::Name(text) = &limit.kind else {
            return limit.span.fail("expected a type such as `s12`");
        };
        let name = crate::ast::TypeName::Named(Name { text: text.clone(), span: limit.span });
        let Ty::Int(range) = self.model.resolve_type(&name)? else {
            return limit.span.fail("expected a type of numbers");
        };
        Ok(Typed::bool(
            format!("({}..={}).contains(&{code})", rust::int(range.low), rust::int(range.high)),
            None,
        ))
    }

    /// `pick(index, a, b, …)`
    fn pick(&mut self, args: &[Expr], span: Span) -> Result<Typed> {
        let [index, first, rest @ ..] = args else {
            return span.fail("`pick` takes an index and its choices");
        };
        let index = self.expect(index, &Ty::Int(Interval::below(1 + rest.len())))?;
        let (code, mut range) = self.int(first)?;
        let mut codes = vec![code];
        for choice in rest {
            let (code, own) = self.int(choice)?;
            codes.push(code);
            range = range.union(own);
        }
        Ok(Typed::int(format!("[{}][{index} as usize]", rust::list(codes)), range))
    }

    /// `at(base, offset)` or `at(base, index, shift, offset)`
    fn address(&mut self, args: &[Expr], span: Span) -> Result<Typed> {
        let ([base, middle @ .., offset], 2 | 4) = (args, args.len()) else {
            return span.fail("`at` takes a base and an offset, with or without an index and a shift between them");
        };
        let value = self.expr(base)?;
        let mut code = match value.ty {
            Ty::Reg(0) => format!("Address::value({})", value.code),
            Ty::Symbol => format!("Address::symbol({})", value.code),
            Ty::Label => format!("Address::label({})", value.code),
            Ty::Mem if middle.is_empty() => {
                let offset = self.expect(offset, &Ty::Int(Interval::unsigned(6)))?;
                return Ok(self.statement(format!("{}.plus({offset} as i32)", value.code), Ty::Mem));
            }
            _ => return base.span.fail("a base is an integer value, a symbol or a label"),
        };
        if !middle.is_empty() {
            let types = [self.model.address_type(span)?, Ty::Int(Interval::unsigned(3))];
            let args = self.arguments(middle, &types, span)?;
            code += &format!(".indexed({}, {} as u8)", args[0], args[1]);
        }
        // The base may be a stack slot, whose own offset needs room too.
        let offset = self.expect(offset, &Ty::Int(Interval::signed(30)))?;
        Ok(self.statement(format!("{code}.plus({offset} as i32)"), Ty::Mem))
    }
}
