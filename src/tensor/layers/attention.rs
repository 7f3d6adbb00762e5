//! Scaled dot-product attention.

use super::AttentionMask;
use crate::backend::Device;
use crate::base::{Float, ShapeText};
use crate::raw::{AttentionOptions, DynTensor};
use crate::shape::{Attends, Dims};
use crate::tensor::{Tensor, mixing::meet_all};

const OP: &str = "scaled_dot_product_attention";

/// `softmax(queries · keysᵀ * scale + mask) · values`, for each head.
///
/// `(.., Head, Query, Feature)`, `(.., KvHead, Key, Feature)` and `(.., KvHead, Key, Out)` give
/// `(.., Head, Query, Out)`, where `Query` and `Key` are [`Positions`](crate::Positions). There may be any batch axes,
/// and no heads. The keys and values may have fewer heads than the queries, on an axis with another name: each then
/// serves a run of neighbouring query heads. A query that sees no key gives zeros. See [the
/// guide](crate::guide::attention).
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Head, KvHead, Seq: Positions, Key: Twin<Seq>, Feature }
/// let queries = Float::zeros((Batch(1), Head(2), Seq(2), Feature(1)), &Cpu);
/// let values = Float::from_vec(vec![2.0, 4.0, 9.0], (Batch(1), KvHead(1), Key(3), Feature(1)), &Cpu)?;
/// let mixed = scaled_dot_product_attention(&queries, &values, &values, AttentionOptions::new().causal());
/// assert_eq!(mixed.dims(), queries.dims());
/// assert_eq!(mixed.round().to_vec::<f32>()?, [3.0, 5.0, 3.0, 5.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If two axes that it matches differ in size, the KV heads do not divide the heads, or the window is 0. Also if this
/// is self-attention along an axis that is declared as `Causal`, with neither `causal()` nor a `mask`.
#[track_caller]
#[doc(alias = "attention", alias = "sdpa")]
#[rustfmt::skip] // Errors quote the signature down to the bound.
pub fn scaled_dot_product_attention<Q: Attends<K, V>, K: Dims, V: Dims, M: AttentionMask<Q::Scores, Dev>, Dev: Device>(
    queries: &Tensor<Float, Q, Dev>,
    keys: &Tensor<Float, K, Dev>,
    values: &Tensor<Float, V, Dev>,
    options: AttentionOptions<M>,
) -> Tensor<Float, Q::Mixed, Dev> {
    let (mask, mixed) = queries.checked_attention((keys.dims, keys.raw.describe()), values.dims, &options);
    let (keys, values) = (queries.meet(OP, keys), queries.meet(OP, values));
    Tensor::wrap(queries.raw.scaled_dot_product_attention(keys, values, options.map_mask(|_| mask.as_ref())), mixed)
}

impl<Q: Dims, Dev: Device> Tensor<Float, Q, Dev> {
    /// Checks these queries against keys and values of the given axes. Gives the mask, and the result's axes.
    #[track_caller]
    pub(crate) fn checked_attention<K, V, M: AttentionMask<Q::Scores, Dev>>(
        &self,
        (keys, held): (K, ShapeText),
        values: V,
        options: &AttentionOptions<M>,
    ) -> (Option<DynTensor>, Q::Mixed)
    where
        Q: Attends<K, V>,
    {
        let (scores, mixed) = self.dims.attend(OP, keys, values);
        assert!(
            options.causal || options.mask.sees_queries() || !self.dims.must_not_look_ahead(),
            "{OP}: the positions of {} are declared as Causal, but each would see the later ones. Add `.causal()` or a \
             mask to the options, or declare them as Positions.",
            self.raw.describe()
        );
        let mask = options.mask.checked(OP, scores);
        if let Some(mask) = &mask {
            meet_all(OP, &[self.as_dyn(), mask]);
        }
        // The core would stretch a single query head, and the result's type has no room for that.
        if let ([.., heads, _, _], [.., kv_heads, _, _]) = (self.raw.shape(), held.sizes) {
            assert!(
                heads.is_multiple_of(*kv_heads),
                "{OP}: {heads} query heads cannot be shared evenly among {kv_heads} KV heads: {} and {held}",
                self.raw.describe()
            );
        }
        (mask, mixed)
    }
}
