//! Reading a batch a few tokens at a time.

use super::{LanguageModel, attend::LayerCache, step::Layout};
use crate::Decoding;
use crate::axes::{Batch, NextLogits, Padding, Rows, Seq, Tokens};
use crate::error::error;
use dimwise::{Result, prelude::*};
use std::borrow::Borrow;

/// A [`LanguageModel`] in the middle of a batch of sequences, with the keys and values of all that it has read.
///
/// [`LanguageModel::decoding`] makes one that borrows the model. A clone goes on by itself, so one prompt can be read
/// once and continued many times. It records nothing for gradients.
#[derive(Clone, Debug)]
pub struct Continuation<Model, Dev: Device = Cpu> {
    model: Model,
    caches: Vec<LayerCache<Dev>>,
    /// With no padding, the size of the batch is not known at first.
    layout: Option<Layout>,
    /// How much longer than any that is left a dropped row was. It still counts for a rope that follows the longest
    /// row, whose queries would otherwise no longer fit the cached keys.
    dropped_lead: usize,
}

impl<Model: Borrow<LanguageModel<Dev>>, Dev: Device> Continuation<Model, Dev> {
    /// As [`LanguageModel::decoding`], for a model that is owned or shared, as in an `Arc`.
    ///
    /// # Errors
    /// If a prompt ends with padding.
    pub fn new(model: Model, padding: Option<&Padding<Seq, Dev>>) -> Result<Self> {
        let layout = padding.map(Layout::read).transpose()?;
        if let Some(row) = layout.as_ref().and_then(Layout::row_that_ends_with_padding) {
            return Err(error!(
                Value,
                "prompt {row} ends with padding, but prompts to continue are padded on the left"
            ));
        }
        Ok(Continuation {
            caches: vec![LayerCache::new(); model.borrow().settings.layers],
            model,
            layout,
            dropped_lead: 0,
        })
    }

    /// How many tokens of each row it has read, padding included.
    pub fn tokens_read(&self) -> usize {
        self.caches.first().map_or(0, LayerCache::len)
    }
}

impl<Model: Borrow<LanguageModel<Dev>>, Dev: Device> Decoding<Dev> for Continuation<Model, Dev> {
    fn next_logits(&mut self, tokens: &Tokens<Dev>) -> Result<NextLogits<Dev>> {
        let (model, read, unpadded) = (self.model.borrow(), self.tokens_read(), Layout::unpadded(tokens.axis(Batch)));
        let step = &mut self.layout.as_ref().unwrap_or(&unpadded).step(read, tokens, model.longest_context())?;
        step.longest_row += self.dropped_lead;
        no_grad(|| {
            let features = model.forward(tokens, step, &mut self.caches);
            // Only some layers may have seen the tokens of a step that fails.
            let features = features.inspect_err(|_| self.caches.iter_mut().for_each(|cache| cache.truncate(read)))?;
            self.layout.get_or_insert(unpadded);
            Ok(model.scores(&features.slice(s![.., -1])))
        })
    }

    fn select_rows(&mut self, rows: &Rows<Dev>) -> Result<()> {
        let read = self.tokens_read();
        if let Some(layout) = &mut self.layout {
            let left = layout.select(&rows.to_vec::<i64>()?)?;
            self.dropped_lead += layout.longest_row(read) - left.longest_row(read);
            *layout = left;
        }
        self.caches.iter_mut().try_for_each(|cache| cache.select_rows(rows))
    }
}
