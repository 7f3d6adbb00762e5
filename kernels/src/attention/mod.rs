//! Scaled dot-product attention, in memory that is linear in the sequence length.
//!
//! Scores are made a tile at a time and folded into a running softmax. The backward pass makes them again.
//!
//! Results are laid out `(batch, position, head, width)`, so that merging their heads copies nothing.

mod backward;
mod decode;
mod forward;
mod scores;
#[cfg(test)]
mod tests;

use crate::Float;
use crate::matmul::Operand;
use crate::memory::OutOfMemory;

/// The sizes of the operands.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The sequences.
    pub batch: usize,
    /// The query heads. Head `i` reads the keys and values of head `i / (heads / kv_heads)`.
    pub heads: usize,
    /// The key and value heads, which must divide `heads`.
    pub kv_heads: usize,
    /// The queries in each head.
    pub queries: usize,
    /// The keys, and the values, in each head.
    pub keys: usize,
    /// The length of a query or a key.
    pub key_width: usize,
    /// The length of a value.
    pub value_width: usize,
}

/// `softmax(scale * query · keyᵀ + mask) · value`. A query that sees no key gives zeros.
#[derive(Clone, Copy)]
pub struct Attention<'a, T: 'static> {
    /// The sizes of the operands, none of which may be zero.
    pub sizes: Sizes,
    /// The factor of the scores.
    pub scale: T,
    /// Whether each query sees only the keys up to its own, where the last query's own is the last key.
    pub causal: bool,
    /// `(batch, heads, queries, key_width)`.
    pub query: Operand<'a, T>,
    /// `(batch, kv_heads, keys, key_width)`.
    pub key: Operand<'a, T>,
    /// `(batch, kv_heads, keys, value_width)`.
    pub value: Operand<'a, T>,
    /// `(batch, heads, queries, keys)`. Tiles in which it is all negative infinity are skipped.
    pub mask: Option<Operand<'a, T>>,
    /// What each key and each value is multiplied by, as `(batch, kv_heads, keys, 1)`. There is then no backward pass.
    pub scales: Option<[Operand<'a, T>; 2]>,
}

/// What the backward pass reads, beside the operands.
#[derive(Clone, Copy)]
pub struct Saved<'a, T: 'static> {
    /// As the forward pass wrote it.
    pub output: &'a [T],
    /// As the forward pass wrote them.
    pub normalizers: &'a [[T; 2]],
    /// The gradient of the output, as `(batch, heads, queries, value_width)`.
    pub gradient: Operand<'a, T>,
}

/// Where the backward pass writes.
pub struct Gradients<'a, T> {
    /// `(batch, queries, heads, key_width)`.
    pub query: &'a mut [T],
    /// `(batch, keys, kv_heads, key_width)`.
    pub key: &'a mut [T],
    /// `(batch, keys, kv_heads, value_width)`.
    pub value: &'a mut [T],
}

/// A type that attention is computed in.
pub trait Attend: Float {
    /// Writes the `(batch, queries, heads, value_width)` result, and the `(batch, heads, queries)` normalizers.
    ///
    /// A normalizer `[shift, factor]` gives each weight as `exp(score - shift) * factor`. It is the row's logsumexp in two
    /// parts, since in one a large shift, as from a mask of `-1e9`, would swallow the rest.
    ///
    /// ```
    /// use dimwise_kernels::attention::{Attend, Attention, Sizes};
    /// use dimwise_kernels::matmul::Operand;
    ///
    /// let column = |data: &'static [f32]| Operand { data: data.into(), offset: 0, strides: &[0, 0, 1, 1] };
    /// let sizes = Sizes { batch: 1, heads: 1, kv_heads: 1, queries: 2, keys: 2, key_width: 1, value_width: 1 };
    /// let (query, key, value) = (column(&[0.0, 0.0]), column(&[1.0, 2.0]), column(&[10.0, 20.0]));
    /// let mut output = [0.0; 2];
    /// let attention = Attention { sizes, scale: 1.0, causal: true, query, key, value, mask: None, scales: None };
    /// f32::attend(&attention, &mut output, &mut [[0.0; 2]; 2])?;
    /// assert_eq!(output, [10.0, 15.0]);
    /// # Ok::<(), dimwise_kernels::memory::OutOfMemory>(())
    /// ```
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If the sizes break their rules, an operand reaches outside its data, or a slice has the wrong length.
    fn attend(
        attention: &Attention<Self>,
        output: &mut [Self],
        normalizers: &mut [[Self; 2]],
    ) -> Result<(), OutOfMemory>;

    /// Writes the gradients of the query, the key and the value.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// As [`Attend::attend`] does, and if there are scales.
    fn attend_backward(
        attention: &Attention<Self>,
        saved: &Saved<Self>,
        gradients: Gradients<Self>,
    ) -> Result<(), OutOfMemory>;
}

macro_rules! attend {
    ($($type:ty),*) => {$(
        impl Attend for $type {
            #[inline(never)]
            fn attend(
                attention: &Attention<Self>,
                output: &mut [Self],
                normalizers: &mut [[Self; 2]],
            ) -> Result<(), OutOfMemory> {
                forward::forward(attention, output, normalizers)
            }

            #[inline(never)]
            fn attend_backward(
                attention: &Attention<Self>,
                saved: &Saved<Self>,
                gradients: Gradients<Self>,
            ) -> Result<(), OutOfMemory> {
                assert!(attention.scales.is_none(), "scaled keys and values have no backward pass");
                backward::backward(attention, saved, gradients)
            }
        }
    )*};
}
attend!(f32, f64);
