//! Reading a batch a few tokens at a time.

use super::step::{Layout, Step};
use super::{Body, LanguageModel, attend::LayerCache};
use crate::Decoding;
use crate::axes::{Batch, Hidden, NextLogits, Padding, Rows, Seq, Tokens};
use crate::error::{ensure, error};
use dimwise::nn::{CachePrecision, WeightForm};
use dimwise::{Result, prelude::*};
use std::borrow::Borrow;

/// A long prompt is read in pieces of about this many tokens over all its rows, so that the activations stay small.
const CPU_PIECE: usize = 256;
/// A GPU needs more to keep it busy.
const OTHER_PIECE: usize = 4096;
/// The fewest columns in a piece, however many the rows.
const NARROWEST_PIECE: usize = 64;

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
    /// If a prompt ends with padding, or the model is f64 and its `cache_precision` is narrower.
    pub fn new(model: Model, padding: Option<&Padding<Seq, Dev>>) -> Result<Self> {
        let layout = padding.map(Layout::read).transpose()?;
        if let Some(row) = layout.as_ref().and_then(Layout::row_that_ends_with_padding) {
            return Err(error!(
                Value,
                "prompt {row} ends with padding, but prompts to continue are padded on the left"
            ));
        }
        Ok(Continuation {
            caches: vec![LayerCache::with_precision(cache_precision(model.borrow())?); model.borrow().settings.layers],
            model,
            layout,
            dropped_lead: 0,
        })
    }

    /// How many tokens of each row it has read, padding included.
    pub fn tokens_read(&self) -> usize {
        self.caches.first().map_or(0, LayerCache::len)
    }

    /// How it holds its keys and values now. See [`LanguageModel::cache_precision`].
    pub fn cache_precision(&self) -> CachePrecision {
        self.caches.first().map_or(CachePrecision::Native, LayerCache::precision)
    }

    /// The features of each row's last token. After an error, the caches are as they were.
    fn read(&mut self, tokens: &Tokens<Dev>, step: &mut Step<Dev>) -> Result<Tensor<Float, (Batch, Hidden), Dev>> {
        let (read, added) = (self.tokens_read(), tokens.size(Seq));
        let most = if tokens.device().to_any() == Cpu.to_any() { CPU_PIECE } else { OTHER_PIECE };
        let pieces = added.div_ceil((most / tokens.size(Batch)).max(NARROWEST_PIECE));
        if added > 1 {
            self.caches.iter_mut().for_each(|cache| cache.reserve(read + added + 1));
        }
        let (model, width) = (self.model.borrow(), added.div_ceil(pieces));
        let mut read_from = |first: usize| {
            let count = width.min(added - first);
            if count == added {
                return model.forward(tokens, step, &mut self.caches);
            }
            model.forward(&tokens.narrow(Seq, first, count), &mut step.piece(first, count), &mut self.caches)
        };
        let last = (added - 1) / width * width;
        let features =
            (0..last).step_by(width).try_for_each(|first| read_from(first).map(drop)).and_then(|()| read_from(last));
        // Only some layers may have seen the tokens of a step that fails.
        let features = features.inspect_err(|_| self.caches.iter_mut().for_each(|cache| cache.truncate(read)))?;
        Ok(features.slice(s![.., -1]))
    }
}

fn cache_precision<Dev: Device>(model: &LanguageModel<Dev>) -> Result<CachePrecision> {
    let table = match &model.body {
        Body::Llama(body) => &body.embed_tokens.weight,
        Body::Gpt2(body) => &body.wte.weight,
    };
    // Floats have blocks of one, and uniform schemes none. Neither ever rounds an activation.
    let is_quantized = |form: WeightForm| match form {
        WeightForm::Quantized(own) => own.scheme().block().is_some_and(|(weights, _)| weights > 1),
        _ => false,
    };
    let is_double = table.dtype() == F64;
    let precision = model.cache_precision.unwrap_or_else(|| {
        // Other devices would copy the whole cache to f32 at each step, or wait for the check on its overflow.
        let is_cheap = !is_double && table.device().to_any() == Cpu.to_any();
        let is_narrow = is_cheap && model.layer_weights().iter().any(|(_, weight)| is_quantized(weight.form()));
        if is_narrow { CachePrecision::F16 } else { CachePrecision::Native }
    });
    ensure!(
        !is_double || precision == CachePrecision::Native,
        Kind,
        "`cache_precision` is {precision:?}, but the model is f64, which does not mix with a narrower precision"
    );
    Ok(precision)
}

impl<Model: Borrow<LanguageModel<Dev>>, Dev: Device> Decoding<Dev> for Continuation<Model, Dev> {
    fn next_logits(&mut self, tokens: &Tokens<Dev>) -> Result<NextLogits<Dev>> {
        let (read, unpadded) = (self.tokens_read(), Layout::unpadded(tokens.axis(Batch)));
        let longest_context = self.model.borrow().longest_context();
        let step = &mut self.layout.as_ref().unwrap_or(&unpadded).step(read, tokens, longest_context)?;
        step.longest_row += self.dropped_lead;
        step.wants_only_last = tokens.size(Seq) > 1;
        no_grad(|| {
            let mut features = self.read(tokens, step)?;
            // What overflows in f16 reaches the last token as NaN, unless no later token can see it either.
            let is_f16 = self.cache_precision() == CachePrecision::F16;
            if is_f16 && features.sum_all().item::<f32>().is_ok_and(|total| !total.is_finite()) {
                for cache in &mut self.caches {
                    cache.truncate(read);
                    cache.set_precision(CachePrecision::Native);
                }
                features = self.read(tokens, step)?;
            }
            self.layout.get_or_insert(unpadded);
            Ok(self.model.borrow().scores(&features))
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
