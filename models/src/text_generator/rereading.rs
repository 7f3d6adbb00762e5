//! Decoding with no cache, against which the cache can be checked and timed.

use crate::axes::{Batch, NextLogits, Padding, Rows, Seq, Tokens};
use crate::{Decoding, LanguageModel, TextBatch};
use dimwise::{Result, prelude::*};

pub(super) struct Rereading<'a, Dev: Device> {
    model: &'a LanguageModel<Dev>,
    read: Option<Tokens<Dev>>,
    /// It lies along the tokens that were read, or at first along the prompts.
    padding: Padding<Seq, Dev>,
}

impl<'a, Dev: Device> Rereading<'a, Dev> {
    pub(super) fn new(model: &'a LanguageModel<Dev>, prompts: &TextBatch<Seq, Dev>) -> Self {
        Rereading { model, read: None, padding: prompts.padding.clone() }
    }
}

impl<Dev: Device> Decoding<Dev> for Rereading<'_, Dev> {
    fn next_logits(&mut self, tokens: &Tokens<Dev>) -> Result<NextLogits<Dev>> {
        let mut all = tokens.clone();
        if let Some(read) = &self.read {
            all = cat([read, tokens], Seq);
            self.padding = Hide(cat([&self.padding.0, &Bool::zeros(tokens.dims(), &tokens.device())], Seq));
        }
        self.model.decoding(Some(&self.padding))?.next_logits(self.read.insert(all))
    }

    fn select_rows(&mut self, rows: &Rows<Dev>) -> Result<()> {
        self.padding = Hide(self.padding.0.index_select(Batch, rows)?);
        self.read = self.read.as_ref().map(|read| read.index_select(Batch, rows)).transpose()?;
        Ok(())
    }
}
