//! Expands `table` and `for`, the language's only means of repetition, on tokens.
//!
//! `LINE for X in …` and `for X in … { LINES }` repeat their text with each row's cells in place of
//! the variables, in strings too (`{X}`). Copies keep the spans of the original, and remember
//! their row, so that errors can name it.

use std::collections::HashMap;

use crate::diagnostic::{Result, Span};
use crate::lex::{Kind, Token};

/// A cell is one token, or a name with dots.
type Row = Vec<Vec<Token>>;

#[derive(Default)]
pub struct Expander {
    tables: HashMap<String, Vec<Row>>,
    contexts: Vec<String>,
}

/// The position of the first token outside brackets that `wanted` accepts.
fn find(tokens: &[Token], wanted: impl Fn(&Token) -> bool) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        let found = depth == 0 && wanted(token);
        depth += token.nesting();
        found
    })
}

fn split(mut tokens: &[Token], separator: impl Fn(&Token) -> bool) -> Vec<&[Token]> {
    let mut parts = Vec::new();
    while let Some(at) = find(tokens, &separator) {
        parts.push(&tokens[..at]);
        tokens = &tokens[at + 1..];
    }
    parts.push(tokens);
    parts
}

/// The length of the bracketed group that `tokens` starts with.
fn group_length(tokens: &[Token]) -> usize {
    1 + find(&tokens[1..], |token| token.nesting() < 0).expect("the lexer has paired the brackets")
        + 1
}

/// The cells of `a` or of `(a, b, …)`.
fn cells(tokens: &[Token], near: Span) -> Result<Vec<&[Token]>> {
    let parts = match tokens {
        [open, inner @ .., close] if open.is("(") && close.is(")") => {
            split(inner, |token| token.is(","))
        }
        _ => vec![tokens],
    };
    let cell = |part: &&[Token]| match part {
        [Token { kind: Kind::Name(_) | Kind::Int(..) | Kind::Text(_), .. }] => Ok(()),
        [_, _, _, ..] if is_dotted(part) => Ok(()),
        _ => part
            .first()
            .map_or(near, |token| token.span)
            .fail("expected one name, number or string"),
    };
    parts.iter().try_for_each(cell)?;
    Ok(parts)
}

fn is_dotted(tokens: &[Token]) -> bool {
    tokens
        .split(|token| token.is("."))
        .all(|part| matches!(part, [Token { kind: Kind::Name(_), .. }]))
}

fn spelling(cell: &[Token]) -> String {
    let spell = |token: &Token| match &token.kind {
        Kind::Name(text) | Kind::Text(text) => text.clone(),
        Kind::Int(value, _) => value.to_string(),
        Kind::Punct(text) => text.to_string(),
        Kind::Newline => String::new(),
    };
    cell.iter().map(spell).collect()
}

impl Expander {
    /// For each context from 1 up, the values of its variables.
    pub fn contexts(&self) -> &[String] {
        &self.contexts
    }

    pub fn expand(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        let mut out = Vec::new();
        self.lines(tokens, &mut out)?;
        Ok(out)
    }

    fn lines(&mut self, tokens: &[Token], out: &mut Vec<Token>) -> Result<()> {
        split(tokens, |token| token.kind == Kind::Newline)
            .into_iter()
            .try_for_each(|line| self.line(line, out))
    }

    fn line(&mut self, line: &[Token], out: &mut Vec<Token>) -> Result<()> {
        let Some(last) = line.last() else { return Ok(()) };
        if line[0].is("table") {
            return self.define_table(line);
        }
        match find(line, |token| token.is("for")) {
            Some(0) => {
                let clause_end =
                    1 + find(&line[1..], |token| token.is("{") || token.is("for")).unwrap_or(0);
                match &line[clause_end..] {
                    body @ [first, ..] if first.is("for") => {
                        self.repeat(&line[..clause_end], body, out)
                    }
                    [open, body @ .., _]
                        if open.is("{") && group_length(&line[clause_end..]) == body.len() + 2 =>
                    {
                        self.repeat(&line[..clause_end], body, out)
                    }
                    _ => line[0].span.fail("a `for` at the start of a line needs a block"),
                }
            }
            Some(at) => {
                let end = find(&line[at + 1..], |token| token.is("for"))
                    .map_or(line.len(), |next| at + 1 + next);
                self.repeat(&line[at..end], &[&line[..at], &line[end..]].concat(), out)
            }
            None => {
                let mut rest = line;
                while let Some(open) = find(rest, |token| token.is("{")) {
                    let close = open + group_length(&rest[open..]) - 1;
                    out.extend_from_slice(&rest[..=open]);
                    self.lines(&rest[open + 1..close], out)?;
                    out.push(rest[close].clone());
                    rest = &rest[close + 1..];
                }
                out.extend_from_slice(rest);
                out.push(Token {
                    kind: Kind::Newline,
                    span: Span { start: last.span.end, ..last.span },
                });
                Ok(())
            }
        }
    }

    fn define_table(&mut self, line: &[Token]) -> Result<()> {
        let [_, Token { kind: Kind::Name(name), span }, equals, rows @ ..] = line else {
            return line[0].span.fail("expected `table NAME = ROW, …`");
        };
        if !equals.is("=") {
            return equals.span.fail("expected `=`");
        }
        let rows = self.rows(rows, equals.span)?;
        match self.tables.insert(name.clone(), rows) {
            Some(_) => span.fail(format!("the table `{name}` is defined twice")),
            None => Ok(()),
        }
    }

    /// Rows with commas between them; a table's name stands for all of its rows.
    fn rows(&self, tokens: &[Token], near: Span) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for item in split(tokens, |token| token.is(",")) {
            match item {
                [Token { kind: Kind::Name(name), .. }] if self.tables.contains_key(name) => {
                    rows.extend_from_slice(&self.tables[name]);
                }
                _ => rows.push(cells(item, near)?.into_iter().map(Vec::from).collect()),
            }
        }
        Ok(rows)
    }

    fn repeat(&mut self, clause: &[Token], body: &[Token], out: &mut Vec<Token>) -> Result<()> {
        let keyword = clause[0].span;
        let Some(middle) = find(clause, |token| token.is("in")) else {
            return keyword.fail("expected `for VARIABLES in ROW, …`");
        };
        let variables = cells(&clause[1..middle], keyword)?;
        if let Some(other) = variables
            .iter()
            .find(|variable| !matches!(variable, [Token { kind: Kind::Name(_), .. }]))
        {
            return other[0].span.fail("expected the name of a variable");
        }
        let names: Vec<String> = variables.iter().map(|variable| spelling(variable)).collect();
        for row in self.rows(&clause[middle + 1..], keyword)? {
            if row.len() < names.len() {
                return keyword.fail(format!(
                    "a row has {} cells for {} variables",
                    row.len(),
                    names.len()
                ));
            }
            let bindings: Vec<_> =
                names.iter().zip(&row).filter(|(name, _)| *name != "_").collect();
            let outer = keyword.context.checked_sub(1).map(|outer| self.contexts[outer].clone());
            let own = bindings.first().map(|(name, cell)| format!("{name} = {}", spelling(cell)));
            self.contexts.push(outer.into_iter().chain(own).collect::<Vec<_>>().join(", "));
            let substitute = |token: &Token| {
                let kinds = match &token.kind {
                    Kind::Name(name)
                        if let Some((_, cell)) = bindings.iter().find(|each| each.0 == name) =>
                    {
                        cell.iter().map(|part| part.kind.clone()).collect()
                    }
                    Kind::Text(text) => {
                        vec![Kind::Text(bindings.iter().fold(
                            text.clone(),
                            |text, (name, cell)| {
                                text.replace(&format!("{{{name}}}"), &spelling(cell))
                            },
                        ))]
                    }
                    other => vec![other.clone()],
                };
                let span = Span { context: self.contexts.len(), ..token.span };
                kinds.into_iter().map(move |kind| Token { kind, span })
            };
            let copy: Vec<Token> = body.iter().flat_map(substitute).collect();
            self.lines(&copy, out)?;
        }
        Ok(())
    }
}
