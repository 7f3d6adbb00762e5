//! Attention on what a cache holds, where that lies.

use super::kv_cache::Pending;
use super::{CachePrecision, KvCache, mixing::require_mixable};
use crate::shape::{After, Attends, Cached};
use crate::{Device, Dim, Dims, DynTensor, Float, Resizable, Result, Tensor};
use crate::{bounds::AttentionMask, options::AttentionOptions};

impl<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device, ValueDim: Dim>
    KvCache<Batch, KvHead, Key, HeadDim, Dev, ValueDim>
{
    /// Adds the keys and values of new positions, and attends from `queries` to all the positions so far.
    ///
    /// This is [`KvCache::append`] and then [`scaled_dot_product_attention`](crate::scaled_dot_product_attention), but
    /// on the CPU it makes no wider copy of the cache in any [precision](CachePrecision). Unless that is `Native`, the
    /// result has the precision of the queries.
    ///
    /// ```
    /// # use dimwise::{nn::{CachePrecision, KvCache}, prelude::*};
    /// dims! { Head, Seq: Causal, HeadDim }
    /// let mut cache: KvCache<One, Head, Seq, HeadDim> = KvCache::with_precision(CachePrecision::Int8);
    /// let (q, k, v) = Float::ones((Seq(3), Prod(Const::<3>, Prod(Head(2), HeadDim(4)))), &Cpu).split_qkv();
    /// assert_close!(cache.attend(&q, &k, &v, AttentionOptions::new().causal()), q);
    /// assert_eq!(cache.len(), 3);
    /// ```
    ///
    /// # Panics
    /// As those two do. The cache is then as it was.
    #[track_caller]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn attend<Q: Attends<K::Along<Key::Twin>, All>, K: Cached<Batch, KvHead, HeadDim>, V: Dims, All: Dims, M: AttentionMask<Q::Scores, Dev>>(
        &mut self, queries: &Tensor<Float, Q, Dev>, keys: &Tensor<Float, K, Dev>, values: &Tensor<Float, V, Dev>, options: AttentionOptions<M>,
    ) -> Tensor<Float, Q::Mixed, Dev>
    where After<K::Along<Key>, V>: Cached<Batch, KvHead, ValueDim, Along<Key::Twin> = All>,
    {
        let (dims, value_dims) = (keys.dims(), values.dims());
        let mut step = Pending { len: self.len(), cache: self };
        let all = step.cache.extend_by(keys, values, value_dims.split()).keys.dims().2.twin();
        let mixed = step.cache.attend_to_held(queries, (dims.along(all), value_dims.along(all)), options);
        step.len = step.cache.len();
        mixed
    }

    /// `keys` and `values` are the axes of what is held, with the batch as the queries have it.
    #[track_caller]
    pub(super) fn attend_to_held<Q: Attends<K, V>, K: Dims, V: Dims>(
        &self,
        queries: &Tensor<Float, Q, Dev>,
        (keys, values): (K, V),
        options: AttentionOptions<impl AttentionMask<Q::Scores, Dev>>,
    ) -> Tensor<Float, Q::Mixed, Dev> {
        let held = self.held.as_ref().expect("there has been a step");
        require_mixable("KvCache", ("each query", queries.dtype()), ("each key", held.keys.dtype()));
        let (mask, mixed) = queries.checked_attention((keys, held.keys.elements().describe()), values, &options);
        let (options, sizes) = (options.map_mask(|_| mask.as_ref()), keys.sizes());
        let split = |part| with_batch(part, &sizes.as_ref()[..sizes.as_ref().len() - 3]);
        let attend = || {
            let (queries, keys, values) =
                (queries.as_dyn(), split(held.keys.elements())?, split(held.values.elements())?);
            match held.keys.scales().zip(held.values.scales()) {
                Some((of_keys, of_values)) => {
                    queries.attention_on_scaled_bytes([&keys, &split(of_keys)?], [&values, &split(of_values)?], options)
                }
                None => queries.scaled_dot_product_attention(&keys, &values, options),
            }
        };
        let mixed = Tensor::<Float, _, Dev>::wrap(attend(), mixed);
        let keeps_its_own = self.precision == CachePrecision::Native || mixed.dtype() == queries.dtype();
        if keeps_its_own { mixed } else { mixed.to_dtype(queries.dtype()) }
    }
}

/// `part` with these axes in place of its first.
fn with_batch(part: &DynTensor, batch: &[usize]) -> Result<DynTensor> {
    let (merged, rest) = part.shape().split_at(1);
    if merged == batch {
        return Ok(part.clone());
    }
    part.reshape(&Vec::from_iter(batch.iter().chain(rest).map(|&size| size as isize)))
}
