//! Errors, with the places in the source that they are about.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Source;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
    /// Which round of which `for` produced this text; 0 if none did.
    pub context: usize,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }

    /// The file, the line, and the row of any `for`.
    pub fn place(self, sources: &[Source], contexts: &[String]) -> String {
        let Source { name, text } = &sources[self.file];
        let line = 1 + text.as_bytes()[..self.start].iter().filter(|&&it| it == b'\n').count();
        match self.context.checked_sub(1) {
            Some(row) => format!("{name}:{line} with {}", contexts[row]),
            None => format!("{name}:{line}"),
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { message: message.into(), span: self, related: None }
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.error(message))
    }
}

#[derive(Debug)]
pub struct Error {
    message: String,
    span: Span,
    related: Option<Box<(Span, String)>>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Points at a second place.
    pub fn see(self, span: Span, label: impl Into<String>) -> Error {
        Error { related: Some(Box::new((span, label.into()))), ..self }
    }

    pub fn render(&self, sources: &[Source], contexts: &[String]) -> String {
        let excerpt = |span: Span, kind: AnnotationKind, label: &str| {
            let label = match (label, span.context) {
                (label, 0) => label.to_string(),
                ("", context) => format!("with {}", contexts[context - 1]),
                (label, context) => format!("{label}, with {}", contexts[context - 1]),
            };
            let source = &sources[span.file];
            let mark = kind
                .span(span.start..span.end)
                .label(Some(label).filter(|label| !label.is_empty()));
            Snippet::source(&source.text).path(&source.name).annotation(mark)
        };
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if !sources.is_empty() {
            group = group.element(excerpt(self.span, AnnotationKind::Primary, ""));
        }
        if let Some((span, label)) = self.related.as_deref() {
            group = group.element(excerpt(*span, AnnotationKind::Context, label));
        }
        Renderer::plain().render(&[group])
    }
}
