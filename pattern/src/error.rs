//! What is wrong with a pattern, and where.

use std::ops::Range;

/// A fault in a pattern, or in how it fits its operands. It prints as one line that quotes the pattern.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}, at column {column} of {excerpt:?}")]
pub struct Error {
    message: String,
    /// The pattern, less its far ends if it is long.
    excerpt: String,
    /// Counted in characters from 1, in the whole pattern.
    column: usize,
    /// The characters of `excerpt` that are at fault.
    fault: Range<usize>,
}

/// How many characters an excerpt keeps on each side of where the fault starts.
const CONTEXT: usize = 80;

impl Error {
    /// An error about the bytes `span` of the pattern `text`.
    #[cold]
    pub fn new(text: &str, span: &Range<usize>, message: impl Into<String>) -> Error {
        let before = text[..span.start].chars().count();
        let start = before.min(CONTEXT);
        let visible = |character: char| if character.is_whitespace() { ' ' } else { character };
        let excerpt = text.chars().skip(before - start).take(start + CONTEXT).map(visible).collect();
        let width = text[span.clone()].chars().count().clamp(1, CONTEXT);
        Error { message: message.into(), excerpt, column: before + 1, fault: start..start + width }
    }

    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The message, then the pattern, then carets under the fault: the form that suits a compiler's output.
    pub fn underlined(&self) -> String {
        let (indent, carets) = (" ".repeat(self.fault.start), "^".repeat(self.fault.len()));
        format!("{}\n  \"{}\"\n   {indent}{carets}", self.message, self.excerpt)
    }
}

/// A count with its noun, for messages: `1 axis`, `2 axes`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
