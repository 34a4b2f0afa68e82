//! Cuts a text into statements, without its comments.

use crate::Res;
use crate::scan::{quoted_length, trim};

/// A statement ends with its line or at `;`. Besides the target's own `comment`, there are C's
/// comments and lines that start with `#`. Empty statements are left out.
pub(crate) fn split(text: &str, comment: &str) -> Res<Vec<String>> {
    let (mut statements, mut current, mut rest) = (Vec::new(), String::new(), text);
    let mut end = |current: &mut String| {
        if !current.is_empty() {
            statements.push(trim(current).to_string());
            current.clear();
        }
    };
    while let Some(first) = rest.chars().next() {
        let length = if let Some(inner) = rest.strip_prefix("/*") {
            current.extend((!current.is_empty()).then_some(' '));
            inner.find("*/").ok_or("a comment is not closed")? + 4
        } else if rest.starts_with(comment)
            || rest.starts_with("//")
            || (first == '#' && current.is_empty())
        {
            rest.find('\n').unwrap_or(rest.len())
        } else if matches!(first, '\n' | '\r' | ';') {
            end(&mut current);
            1
        } else if first.is_ascii_whitespace() && current.is_empty() {
            1
        } else {
            let length = quoted_length(rest).max(first.len_utf8());
            current.push_str(&rest[..length]);
            length
        };
        rest = &rest[length..];
    }
    end(&mut current);
    Ok(statements)
}
