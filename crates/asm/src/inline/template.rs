//! Expands a template into assembly text.

use bisel_emit::{Features, Mention, Platform, Syntax};

use crate::{Res, statements};

#[derive(Clone, Copy, Debug)]
pub struct Template<'a> {
    pub text: &'a str,
    pub syntax: &'a Syntax,
    /// Chooses the second of each `$(…$|…$)`.
    pub is_alternative: bool,
    /// For `${:uid}`.
    pub unique: u64,
}

impl Template<'_> {
    /// `operand` gives the text for an operand's number and modifier.
    pub fn expand(
        &self,
        operand: &mut dyn FnMut(usize, Option<char>) -> Res<String>,
    ) -> Res<String> {
        if self.text.contains(Mention::MARK) {
            return Err("the text holds the control character 0x01".into());
        }
        let (mut out, mut rest, mut variant) = (String::new(), self.text, None);
        loop {
            let is_shown = variant.is_none_or(|number| number == u32::from(self.is_alternative));
            let (plain, after) = rest.split_once('$').unzip();
            out.push_str(if is_shown { plain.unwrap_or(rest) } else { "" });
            let Some(after) = after else { return Ok(out) };
            let digits = after.find(|char: char| !char.is_ascii_digit()).unwrap_or(after.len());
            let length = match after.chars().next() {
                Some('{') => after.find('}').ok_or("`${` is not closed")? + 1,
                Some('$' | '(' | '|' | ')') => 1,
                _ => digits,
            };
            let reference;
            (reference, rest) = after.split_at(length);
            match (reference, variant) {
                ("(", None) => variant = Some(0),
                ("|", Some(number)) => variant = Some(number + 1),
                (")", Some(_)) => variant = None,
                _ if !is_shown => {}
                // LLVM drops it in Intel syntax, where a number needs no mark.
                ("$", _) if self.is_alternative => {}
                ("$" | "|", _) => out.push_str(reference),
                (")", _) => out.push('}'),
                ("{:uid}", _) => out.push_str(&self.unique.to_string()),
                ("{:comment}", _) => out.push_str(self.syntax.comment),
                ("{:private}", _) => out.push_str(".L"),
                _ => {
                    let (number, modifier) = parse_reference(reference)
                        .ok_or_else(|| format!("`${reference:.20}` does not name an operand"))?;
                    out.push_str(&operand(number, modifier)?);
                }
            }
        }
    }
}

/// `N`, `{N}` or `{N:m}`.
fn parse_reference(reference: &str) -> Option<(usize, Option<char>)> {
    let inner = reference.trim_matches(['{', '}']);
    match inner.split_once(':') {
        Some((number, modifier)) => Some((number.parse().ok()?, Some(modifier.parse().ok()?))),
        None => Some((inner.parse().ok()?, None)),
    }
}

/// Whether a template is only comments and white space, whatever its operands are.
pub fn is_blank(template: &str, syntax: &Syntax) -> bool {
    statements::split(template, syntax.comment).is_ok_and(|statements| statements.is_empty())
}

/// Whether a symbol's name is one word to every assembler. Others need a [`Mention`].
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|char| char.is_ascii_alphanumeric() || matches!(char, '_' | '.'))
}

/// The text as another assembler should see it, which is then left in its usual state.
pub fn listing(
    text: &str,
    platform: &Platform,
    is_alternative: bool,
    features: Features,
) -> String {
    let syntax = platform.syntax;
    let [enter, leave] = syntax.alternative.unwrap_or_default();
    let switch = enter.split(' ').next().filter(|word| !word.is_empty());
    let switches = switch.is_some_and(|word| text.contains(word));
    // A name could end a comment early, and GNU as knows fewer kinds of comment.
    let is_delicate = switches || text.contains(Mention::MARK) || text.contains("//");
    let statements = is_delicate.then(|| statements::split(text, syntax.comment).ok()).flatten();
    let mut lines: Vec<&str> = match &statements {
        // Alone, that directive means something else to GNU as.
        Some(all) => {
            all.iter().map(|each| if Some(&**each) == switch { enter } else { each }).collect()
        }
        None => text.lines().map(str::trim_ascii_start).collect(),
    };
    if is_alternative {
        lines.insert(0, enter);
    }
    lines.extend((is_alternative || switches).then_some(leave));
    let changes_features = text.contains(".arch") || text.contains(".option");
    let restoration = changes_features.then(|| (platform.feature_directives)(features));
    lines.iter().flat_map(|line| ["\t", line, "\n"]).chain(restoration.as_deref()).collect()
}
