//! The rows that the model holds during a search.

use crate::Decoding;
use crate::axes::{Batch, NextLogits, Seq, Tokens, Vocab};
use crate::error::ensure;
use dimwise::{Result, prelude::*};

/// What the model is to read next.
pub(super) struct Unread<Dev: Device> {
    tokens: Tokens<Dev>,
    /// The model's row that each continues, unless those stay as they are.
    rows: Option<Vec<i64>>,
}

impl<Dev: Device> Unread<Dev> {
    pub(super) fn new(prompts: &Tokens<Dev>) -> Self {
        Unread { tokens: prompts.clone(), rows: None }
    }

    /// Has the model read them.
    pub(super) fn logits(&mut self, decoding: &mut impl Decoding<Dev>) -> Result<NextLogits<Dev>> {
        let batch = self.tokens.axis(Batch);
        let logits = no_grad(|| {
            if let Some(rows) = self.rows.take() {
                decoding.select_rows(&Idx::from_vec(rows, (batch,), &self.tokens.device())?)?;
            }
            decoding.next_logits(&self.tokens)
        })?;
        let dims @ (rows, Vocab(vocab)) = logits.dims();
        ensure!(rows == batch && vocab > 0, Shape, "the model read {batch:?}, but its logits are {dims:?}");
        Ok(logits.to_dtype(F32))
    }

    /// Goes on with a row for each of `next`: the row of the last logits that it continues, and its token.
    pub(super) fn follow(&mut self, next: impl Iterator<Item = (usize, u32)>) -> Result<()> {
        let (rows, tokens): (Vec<_>, Vec<_>) = next.map(|(row, token)| (row as i64, i64::from(token))).unzip();
        let dims = (Batch(rows.len()), Seq(1));
        let are_the_same = rows.iter().copied().eq(0..self.tokens.axis(Batch).0 as i64);
        self.rows = (!are_the_same).then_some(rows);
        self.tokens = Idx::from_vec(tokens, dims, &self.tokens.device())?;
        Ok(())
    }
}
