//! What generation asks of a model.

use crate::axes::{NextLogits, Rows, Tokens};
use dimwise::{Device, Result};

/// A batch of sequences that a model is in the middle of writing, with its caches.
pub trait Decoding<Dev: Device> {
    /// Reads `tokens`, which follow those of the earlier calls, and scores what could come after the last.
    ///
    /// # Errors
    /// If a token is outside the vocabulary, or the sequences grow longer than the model can read.
    fn next_logits(&mut self, tokens: &Tokens<Dev>) -> Result<NextLogits<Dev>>;

    /// Goes on with these rows, in this order. A row may be dropped or repeated, even before the first tokens.
    ///
    /// # Errors
    /// If a row is outside the batch.
    fn select_rows(&mut self, rows: &Rows<Dev>) -> Result<()>;
}

impl<Dev: Device, D: Decoding<Dev> + ?Sized> Decoding<Dev> for Box<D> {
    fn next_logits(&mut self, tokens: &Tokens<Dev>) -> Result<NextLogits<Dev>> {
        D::next_logits(self, tokens)
    }

    fn select_rows(&mut self, rows: &Rows<Dev>) -> Result<()> {
        D::select_rows(self, rows)
    }
}
