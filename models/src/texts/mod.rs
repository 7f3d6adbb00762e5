//! From texts to an encoder's answers.

mod classifier;
mod embedder;
mod tagger;

pub use classifier::TextClassifier;
pub use embedder::Embedder;
pub use tagger::{Tag, Tagger};

use crate::axes::{Batch, Token};
use crate::{Bert, Encoding, Repository, Side, TextBatch, Tokenizer};
use dimwise::{Result, prelude::*};
use std::{cmp::Reverse, num::NonZeroUsize};

/// Padding on the left would move BERT's positions, so that a text's answer depended on its batch.
fn tokenizer(repository: &Repository) -> Result<Tokenizer> {
    Ok(Tokenizer::load(repository)?.padded_on(Side::Right))
}

/// The most tokens that both the tokenizer and the model allow.
fn limit<Dev: Device>(tokenizer: &Tokenizer, model: &Bert<Dev>) -> usize {
    tokenizer.max_length().unwrap_or(usize::MAX).min(model.longest_text())
}

/// A result for each batch, and the place that each row took among the sorted ones.
type Sorted<T> = (Vec<T>, Vec<usize>);

/// What `model` gives for each batch of rows of like length, with nothing recorded.
fn in_batches<T, Dev: Device>(
    rows: Vec<Encoding>,
    (tokenizer, batch_size, device): (&Tokenizer, NonZeroUsize, &Dev),
    model: impl Fn(&TextBatch<Token, Dev>) -> Result<T>,
) -> Result<Sorted<T>> {
    let mut rows = Vec::from_iter(rows.into_iter().enumerate());
    // The longest come first, so that a lack of memory shows at once.
    rows.sort_by_key(|(_, row)| Reverse(row.ids.len()));
    let mut places = vec![0; rows.len()];
    rows.iter().enumerate().for_each(|(place, &(number, _))| places[number] = place);

    let (mut rows, mut results) = (rows.into_iter().map(|(_, row)| row), Vec::new());
    while rows.len() > 0 {
        let batch = tokenizer.pad(rows.by_ref().take(batch_size.get()).collect(), Token, device)?;
        results.push(no_grad(|| model(&batch))?);
    }
    Ok((results, places))
}

/// The results of [`in_batches`] as one tensor, in the rows' first order.
fn in_order<Out: Dim, Dev: Device>(
    (parts, places): Sorted<Tensor<Float, (Batch, Out), Dev>>,
    outputs: Out,
    device: &Dev,
) -> Result<Tensor<Float, (Batch, Out), Dev>> {
    let rows = Batch(places.len());
    if parts.is_empty() {
        return Ok(Float::zeros((rows, outputs), device));
    }
    let places = Idx::<Batch>::from_vec(places.into_iter().map(|place| place as i64).collect(), (rows,), device)?;
    cat(&parts, Axis::<0>).index_select(Axis::<0>, &places)
}
