//! Texts of different lengths as one tensor.

use super::{Encoding, Side, Text, Tokenizer};
use crate::axes::{Batch, Padding, Vocab};
use crate::error::ensure;
use dimwise::{Result, prelude::*};

/// The tokens of several texts, padded to one length along the axis `P`.
#[derive(Clone, Debug)]
pub struct TextBatch<P: Positions, Dev: Device = Cpu> {
    /// Each token's place in the vocabulary.
    pub ids: Tensor<Idx<Vocab>, (Batch, P), Dev>,
    /// Which text of a pair each token is from, if the model is told that, and otherwise 0.
    pub type_ids: Tensor<Int, (Batch, P), Dev>,
    /// True where a row is only filled up.
    pub padding: Padding<P, Dev>,
    /// The texts' tokens, without the padding.
    pub rows: Vec<Encoding>,
}

impl<P: Positions, Dev: Device> TextBatch<P, Dev> {
    /// The padding, unless all rows are equally long. Attention is faster without a mask.
    pub fn padding_if_any(&self) -> Option<&Padding<P, Dev>> {
        self.rows.windows(2).any(|pair| pair[0].ids.len() != pair[1].ids.len()).then_some(&self.padding)
    }
}

impl Tokenizer {
    /// Encodes texts or pairs, and pads them along `axis`, such as `Token` for an encoder or `Seq` for a decoder.
    ///
    /// # Errors
    /// As for [`Tokenizer::encode`] and [`Tokenizer::pad`].
    pub fn batch<P: Positions, Dev: Device>(
        &self,
        texts: impl IntoIterator<Item: Text>,
        axis: fn(usize) -> P,
        device: &Dev,
    ) -> Result<TextBatch<P, Dev>> {
        self.pad(texts.into_iter().map(|text| self.encode(text)).collect::<Result<_>>()?, axis, device)
    }

    /// Pads rows that are already encoded to the length of the longest.
    ///
    /// # Errors
    /// If there is no row, or a row has no tokens.
    pub fn pad<P: Positions, Dev: Device>(
        &self,
        rows: Vec<Encoding>,
        axis: fn(usize) -> P,
        device: &Dev,
    ) -> Result<TextBatch<P, Dev>> {
        ensure!(!rows.is_empty(), Value, "a batch needs at least one text");
        let longest = rows.iter().map(|row| row.ids.len()).max().unwrap_or(0);
        let size = rows.len() * longest;
        let (mut ids, mut type_ids, mut padding) = (vec![self.pad_id().into(); size], vec![0; size], vec![true; size]);
        for (place, row) in rows.iter().enumerate() {
            let (length, types) = (row.ids.len(), row.type_ids.len());
            ensure!(length > 0, Value, "text {place} of the batch has no tokens");
            ensure!(types == length, Value, "text {place} of the batch has {length} ids, but {types} type_ids");
            let start = place * longest + if self.padding_side == Side::Left { longest - length } else { 0 };
            for (at, (&id, &type_id)) in (start..).zip(row.ids.iter().zip(&row.type_ids)) {
                (ids[at], type_ids[at], padding[at]) = (id.into(), type_id.into(), false);
            }
        }
        let dims = (Batch(rows.len()), axis(longest));
        Ok(TextBatch {
            ids: Int::from_vec(ids, dims, device)?.pointing_into(Vocab),
            type_ids: Int::from_vec(type_ids, dims, device)?,
            padding: Hide(Bool::from_vec(padding, dims, device)?),
            rows,
        })
    }
}
