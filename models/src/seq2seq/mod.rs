//! What the models with an encoder and a decoder share.

mod config;

pub(crate) use config::{read_settings, size_or_alias};

use crate::Decoding;
use crate::axes::{Batch, Head, HeadDim, Hidden, NextLogits, Padding, Rows, Seq, Tokens, Vocab};
use crate::error::ensure;
use dimwise::nn::{CrossCache, Embedding, KvCache, Linear};
use dimwise::{Result, prelude::*};

/// A vector for each position along `P`.
pub(crate) type Features<P, Dev> = Tensor<Float, (Batch, P, Hidden), Dev>;

/// One decoder layer's keys and values.
#[derive(Clone)]
pub(crate) struct LayerMemory<Source: Positions, Dev: Device> {
    pub written: KvCache<Batch, Head, Seq, HeadDim, Dev>,
    pub source: CrossCache<Batch, Head, Source, HeadDim, Dev>,
}

/// All that a decoder keeps from step to step.
#[derive(Clone)]
pub(crate) struct Memory<Source: Positions, Dev: Device> {
    pub layers: Vec<LayerMemory<Source, Dev>>,
    pub padding: Option<Padding<Source, Dev>>,
    /// The number of tokens that each row has read.
    read: usize,
    /// For each row, which of the encoder's rows is its source.
    origins: Vec<usize>,
}

impl<Source: Positions, Dev: Device> Memory<Source, Dev> {
    pub fn new(
        Batch(rows): Batch,
        sources: impl Iterator<Item = CrossCache<Batch, Head, Source, HeadDim, Dev>>,
        padding: Option<&Padding<Source, Dev>>,
    ) -> Self {
        let layers = sources.map(|source| LayerMemory { written: KvCache::new(), source }).collect();
        Memory { layers, padding: padding.cloned(), read: 0, origins: (0..rows).collect() }
    }

    /// The position of the first of `tokens`, if they fit the batch.
    pub fn start_of(&self, tokens: &Tokens<Dev>) -> Result<usize> {
        let (dims @ (Batch(rows), Seq(length)), sources) = (tokens.dims(), self.origins.len());
        ensure!(
            rows == sources,
            Shape,
            "the decoder's tokens are {dims:?}, but the encoder's batch has {sources} rows"
        );
        ensure!(length > 0, Shape, "the decoder is given no tokens");
        Ok(self.read)
    }

    fn select_rows(&mut self, rows: &Rows<Dev>) -> Result<()> {
        let origins =
            Int::from_vec(self.origins.iter().map(|&row| row as i64).collect(), (Batch(self.origins.len()),), &Cpu)?;
        let origins = origins.index_select(Batch, &rows.to(&Cpu))?.to_vec::<i64>()?;
        let origins = Vec::from_iter(origins.into_iter().map(|row| row as usize));
        // The beams of one source mostly change places only with each other, and then its keys need no copy.
        if origins != self.origins {
            self.layers.iter_mut().try_for_each(|layer| layer.source.select_rows(rows))?;
            if let Some(Hide(padding)) = &mut self.padding {
                *padding = padding.index_select(Batch, rows)?;
            }
            self.origins = origins;
        }
        self.layers.iter_mut().try_for_each(|layer| layer.written.select_rows(rows))
    }
}

/// A [`Decoding`] whose `step` reads tokens into the memory, and scores what could follow the last.
#[derive(Clone)]
pub(crate) struct Stepwise<Step, Source: Positions, Dev: Device> {
    pub step: Step,
    pub memory: Memory<Source, Dev>,
}

impl<Step, Source: Positions, Dev: Device> Decoding<Dev> for Stepwise<Step, Source, Dev>
where
    Step: Fn(&Tokens<Dev>, &mut Memory<Source, Dev>) -> Result<NextLogits<Dev>>,
{
    fn next_logits(&mut self, tokens: &Tokens<Dev>) -> Result<NextLogits<Dev>> {
        let logits = no_grad(|| (self.step)(tokens, &mut self.memory))?;
        self.memory.read += tokens.size(Seq);
        Ok(logits)
    }

    fn select_rows(&mut self, rows: &Rows<Dev>) -> Result<()> {
        self.memory.select_rows(rows)
    }
}

/// A score for each token, from `head` if the model has one, and otherwise from the table that it is tied to.
#[checked]
pub(crate) fn scored<D: Axes<Last = Hidden>, Dev: Device>(
    head: &Option<Linear<Hidden, Vocab, Dev>>,
    table: &Embedding<Vocab, Hidden, Dev>,
    x: &Tensor<Float, D, Dev>,
) -> Tensor<Float, With<D, Vocab>, Dev> {
    match head {
        Some(head) => head.forward(x),
        None => table.logits(x),
    }
}

/// The mean cross-entropy of the `labels` that are not padding, where the decoder reads `start` and then the labels.
pub(crate) fn teacher_forced_loss<Dev: Device>(
    start: u32,
    labels: &Tokens<Dev>,
    padding: Option<&Padding<Seq, Dev>>,
    logits: impl FnOnce(&Tokens<Dev>) -> Result<Tensor<Float, (Batch, Seq, Vocab), Dev>>,
) -> Result<Tensor<Float, (), Dev>> {
    const IGNORED: i64 = -100;
    let dims @ (batch, Seq(length)) = labels.dims();
    ensure!(length > 0, Shape, "there are no labels");
    let (mut read, mut predicted) = (labels.to_int().to_dtype(I64), labels.to_int().to_dtype(I64));
    if let Some(Hide(padding)) = padding {
        ensure!(padding.dims() == dims, Shape, "the labels are {dims:?}, but their padding is {:?}", padding.dims());
        let is_inside = (padding.slice(s![.., ..-1]) & !padding.slice(s![.., 1..])).any_all();
        ensure!(!is_inside.item::<bool>()?, Value, "the labels must be padded on the right only");
        (read, predicted) = (read.masked_fill(padding, i64::from(start)), predicted.masked_fill(padding, IGNORED));
    }
    let first = Int::full((batch, Seq(1)), i64::from(start), &labels.device());
    let read = cat([first, read.slice(s![.., ..-1])], Seq).pointing_into(Vocab);
    cross_entropy_with(&logits(&read)?, &predicted, Vocab, ClassLossOptions::new().ignore_index(IGNORED))
}
