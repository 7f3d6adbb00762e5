//! Multi-head and grouped-query attention.

use super::{
    CacheOf, CrossCache, CrossCacheOf, Dropout, KeysAndValues, Linear, Module, Param, Rope, RopeOf, kv_cache::Pending,
};
use crate::shape::inputs::{Then2, Then3};
use crate::shape::{After, IntoDim, Sequences, Sources};
use crate::{Cpu, Device, Dim, Dims, Float, Positions, Prod, Resizable, Rng, Tensor, options::AttentionOptions};
use crate::{bounds::AttentionMask, scaled_dot_product_attention};

pub(super) type Features<Batch, Seq, Feature, Dev> = Tensor<Float, Then2<Batch, Seq, Feature>, Dev>;
type Heads<Batch, Head, Seq, HeadDim, Dev> = Tensor<Float, Then3<Batch, Head, Seq, HeadDim>, Dev>;

/// The scores `(.., Head, Seq, Key)` that an [`Attention`]'s masks must fit. `Key` is turned into its twin.
pub type Scores<Batch, Head, Seq, Key> = Then3<Batch, Head, Seq, <Key as Dim>::Twin>;

/// Attention with learned projections: `(.., Seq, Hidden)` gives `(.., Seq, Hidden)`, where `Seq` is [`Positions`].
///
/// With fewer KV heads than heads it is grouped-query attention. For plain multi-head attention, give `Head` for both.
/// `Source` is the features that the keys and values are made from, which differs only in cross-attention.
///
/// Each call takes [`AttentionOptions`], whose masks fit the scores `(.., Head, Seq, Key)`. See
/// [the guide](crate::guide::attention).
///
/// ```
/// # use dimwise::{nn::{Attention, KvCache, Rope}, prelude::*};
/// dims! { Batch, Seq: Positions, Hidden, Head, KvHead, HeadDim }
/// let rng = &mut Rng::new(0);
/// let attention = Attention::new(Hidden(16), Head(4), KvHead(2), HeadDim(8), rng, &Cpu).without_bias();
/// let (x, causal) = (Float::randn((Batch(1), Seq(5), Hidden(16)), rng, &Cpu), AttentionOptions::new().causal());
/// let whole = attention.forward(&x, Some(&Rope::new(Seq(5), 0, HeadDim(8), 10_000.0, &Cpu)), causal);
///
/// let mut cache: KvCache<Batch, KvHead, Seq, HeadDim> = KvCache::new();
/// for position in 0..5 {
///     let rope = Rope::new(Seq(1), cache.len(), HeadDim(8), 10_000.0, &Cpu);
///     let step = attention.forward_cached(&x.narrow(Seq, position, 1), Some(&rope), &mut cache, causal);
///     assert_close!(step, whole.narrow(Seq, position, 1));
/// }
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "MultiheadAttention", alias = "GroupedQueryAttention", alias = "multi_head_attention_forward")]
#[non_exhaustive]
pub struct Attention<Hidden: Dim, Head: Dim, KvHead: Dim, HeadDim: Dim, Dev: Device = Cpu, Source: Dim = Hidden> {
    /// Makes the queries.
    pub q_proj: Linear<Hidden, Prod<Head, HeadDim>, Dev>,
    /// Makes the keys.
    pub k_proj: Linear<Source, Prod<KvHead, HeadDim>, Dev>,
    /// Makes the values.
    pub v_proj: Linear<Source, Prod<KvHead, HeadDim>, Dev>,
    /// Mixes the heads' results.
    pub o_proj: Linear<Prod<Head, HeadDim>, Hidden, Dev>,
    /// Drops attention weights in training, unless a call's options have a dropout of their own.
    pub dropout: Option<Dropout>,
}

impl<Hidden: Dim, Head: Dim, KvHead: Dim, HeadDim: Dim, Dev: Device> Attention<Hidden, Head, KvHead, HeadDim, Dev> {
    /// A layer of four [`Linear`]s, each with a bias.
    ///
    /// They start as in PyTorch's `MultiheadAttention`: the biases are zero, the output's weight is a [`Linear`]'s, and
    /// the other three are Xavier uniform. Those count as one matrix if they take equally many features.
    ///
    /// # Panics
    /// If the KV heads do not divide the heads.
    #[track_caller]
    pub fn new(
        hidden: impl IntoDim<Hidden>,
        heads: impl IntoDim<Head>,
        kv_heads: impl IntoDim<KvHead>,
        head_dim: impl IntoDim<HeadDim>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Attention::new_cross(hidden, hidden, heads, kv_heads, head_dim, rng, device)
    }

    /// Self-attention, in which `rope` turns the queries and the keys.
    ///
    /// # Panics
    /// If the features of `x`, the positions of `rope` or the mask do not fit.
    #[track_caller]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn forward<D: Sequences<Hidden>, R: RopeOf<D::Seq, HeadDim, Dev>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, D::Seq>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: R,
        options: AttentionOptions<M>,
    ) -> Tensor<Float, After<M::Proof, D::With<Hidden>>, Dev> {
        let (keys, values) = self.keys_and_values::<D::Batch, D::Seq>(&spelt_out(x), rope.rope());
        self.mix::<D, D::Seq>(x, rope.rope(), (&keys, &values), options)
    }

    /// Self-attention for positions that follow those in `cache`, to which they are added.
    ///
    /// The keys are all the positions so far. With `causal()`, each new position sees the cache, the new ones before
    /// it, and itself.
    ///
    /// # Panics
    /// As for [`Attention::forward`], if the batch differs from the cache's, and if the offset of `rope` is not the
    /// length of the cache. The cache is then as it was.
    #[track_caller]
    #[rustfmt::skip]
    pub fn forward_cached<D: Sequences<Hidden>, R: RopeOf<D::Seq, HeadDim, Dev>, C: CacheOf<D::Items, KvHead, HeadDim, Dev>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, C::Key>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: R,
        cache: &mut C,
        options: AttentionOptions<M>,
    ) -> Tensor<Float, After<M::Proof, D::With<Hidden>>, Dev> {
        let (rope, cache) = (rope.rope(), cache.cache());
        let held = cache.len();
        cache.require_next("Attention", rope.map_or(held, |rope| rope.offset));
        let mut step = Pending { cache, len: held };
        let (keys, values) = self.keys_and_values::<D::Batch, D::Seq>(&spelt_out(x), rope);
        let ((items, positions, _), Prod(heads, features)) = (x.dims().merged_batch(), self.k_proj.weight.dims().0);
        let added = (items, heads, C::Key::sized(positions.size()), features);
        let positions = step.cache.extend(keys.retyped(added), values.retyped(added)).keys.dims().2;
        let all = x.dims().batch().push(heads).push(positions.twin()).push(features);
        let mixed = step.cache.attend_to_held(&self.queries::<D>(x, rope), (all, all), self.with_own_dropout(options));
        let mixed = self.o_proj.forward(&mixed.merge_heads()).retyped(x.dims().with(self.o_proj.weight.dims().0));
        step.len = step.cache.len();
        mixed
    }
}

impl<Hidden: Dim, Head: Dim, KvHead: Dim, HeadDim: Dim, Dev: Device, Source: Dim>
    Attention<Hidden, Head, KvHead, HeadDim, Dev, Source>
{
    /// As [`Attention::new`], for keys and values that are made from the features `source`.
    #[track_caller]
    pub fn new_cross(
        hidden: impl IntoDim<Hidden>,
        source: impl IntoDim<Source>,
        heads: impl IntoDim<Head>,
        kv_heads: impl IntoDim<KvHead>,
        head_dim: impl IntoDim<HeadDim>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        let (heads, kv_heads, head_dim) = (heads.into_dim(), kv_heads.into_dim(), head_dim.into_dim());
        let (count, kv_count) = (heads.size(), kv_heads.size());
        assert!(
            count.is_multiple_of(kv_count),
            "Attention: {count} query heads cannot be shared evenly among {kv_count} KV heads"
        );
        let (hidden, source) = (hidden.into_dim(), source.into_dim());
        let (queries, keys) = (Prod(heads, head_dim), Prod(kv_heads, head_dim));
        let packed = (hidden.size() == source.size()).then_some(queries.size() + 2 * keys.size());
        let xavier = |inputs: usize, outputs| (6.0 / (inputs + packed.unwrap_or(outputs)).max(1) as f64).sqrt();
        Attention {
            q_proj: projection(hidden, queries, xavier(hidden.size(), queries.size()), rng, device),
            k_proj: projection(source, keys, xavier(source.size(), keys.size()), rng, device),
            v_proj: projection(source, keys, xavier(source.size(), keys.size()), rng, device),
            o_proj: projection(queries, hidden, 1.0 / (queries.size().max(1) as f64).sqrt(), rng, device),
            dropout: None,
        }
    }

    /// The same layer, which drops each attention weight with this probability in [`Mode::Train`](super::Mode).
    ///
    /// Its generator is forked from `rng`. While it drops, all the scores are held in memory at once.
    ///
    /// ```
    /// # use dimwise::{nn::Attention, prelude::*};
    /// dims! { Seq: Positions, Hidden, Head, HeadDim }
    /// let rng = &mut Rng::new(0);
    /// let mut attention = Attention::new(Hidden(8), Head(2), Head(2), HeadDim(4), rng, &Cpu).with_dropout(1.0, rng);
    /// let x = Float::ones((Seq(3), Hidden(8)), &Cpu);
    /// assert_close!(attention.forward(&x, None, AttentionOptions::new()), x.zeros_like());
    /// attention.eval();
    /// assert!(attention.forward(&x, None, AttentionOptions::new()).abs().sum_all().item::<f32>()? > 0.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `probability` is not between 0 and 1.
    #[track_caller]
    pub fn with_dropout(self, probability: f64, rng: &mut Rng) -> Self {
        Attention { dropout: Dropout::if_any(probability, rng), ..self }
    }

    /// The same layer, less all four biases. To drop only one, set that projection's `bias` to `None`.
    pub fn without_bias(self) -> Self {
        Attention {
            q_proj: self.q_proj.without_bias(),
            k_proj: self.k_proj.without_bias(),
            v_proj: self.v_proj.without_bias(),
            o_proj: self.o_proj.without_bias(),
            ..self
        }
    }

    /// Cross-attention: the queries come from `x`, and the keys and values from `source`.
    ///
    /// ```
    /// # use dimwise::{nn::Attention, prelude::*};
    /// dims! { Batch, Seq: Positions, Hidden, Patch: Positions, Vision, Head, HeadDim }
    /// let attention = Attention::new_cross(Hidden(8), Vision(6), Head(2), Head(2), HeadDim(4), &mut Rng::new(0), &Cpu);
    /// let text = Float::ones((Batch(1), Seq(3), Hidden(8)), &Cpu);
    /// let image = Float::ones((Batch(1), Patch(49), Vision(6)), &Cpu);
    /// assert_eq!(attention.forward_cross(&text, &image, AttentionOptions::new()).dims(), text.dims());
    /// ```
    ///
    /// # Panics
    /// If the batches differ, or the features or the mask do not fit.
    #[track_caller]
    #[rustfmt::skip]
    pub fn forward_cross<D: Sequences<Hidden>, S: Sources<D::Batch, Source>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, S::Seq>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        source: &Tensor<Float, S, Dev>,
        options: AttentionOptions<M>,
    ) -> Tensor<Float, After<M::Proof, D::With<Hidden>>, Dev> {
        let (batch, positions, features) = source.dims().split();
        let source = source.retyped(batch.push(positions).push(features));
        let (keys, values) = self.keys_and_values::<D::Batch, S::Seq>(&source, None);
        self.mix::<D, S::Seq>(x, None, (&keys, &values), options)
    }

    /// The keys and values of `source`, for all the steps of [`Attention::forward_cross_cached`].
    ///
    /// ```
    /// # use dimwise::{nn::Attention, prelude::*};
    /// dims! { Batch, Seq: Positions, Frame: Positions, Hidden, Head, HeadDim }
    /// let (rng, all) = (&mut Rng::new(0), AttentionOptions::new());
    /// let attention = Attention::new(Hidden(8), Head(2), Head(2), HeadDim(4), rng, &Cpu);
    /// let sound = Float::randn((Batch(1), Frame(50), Hidden(8)), rng, &Cpu);
    /// let (heard, word) = (attention.cache_source(&sound), Float::randn((Batch(1), Seq(1), Hidden(8)), rng, &Cpu));
    /// assert_close!(attention.forward_cross_cached(&word, &heard, all), attention.forward_cross(&word, &sound, all));
    /// ```
    ///
    /// # Panics
    /// If the features of `source` do not fit.
    #[track_caller]
    pub fn cache_source<S: Sequences<Source>>(
        &self,
        source: &Tensor<Float, S, Dev>,
    ) -> CrossCache<S::Items, KvHead, S::Seq, HeadDim, Dev> {
        let (keys, values) = self.keys_and_values::<S::Batch, S::Seq>(&spelt_out(source), None);
        let ((items, positions, _), Prod(heads, features)) =
            (source.dims().merged_batch(), self.k_proj.weight.dims().0);
        let dims = (items, heads, positions, features);
        CrossCache::holding(&keys.retyped(dims), &values.retyped(dims))
    }

    /// As [`Attention::forward_cross`], for a source that [`Attention::cache_source`] has read.
    ///
    /// # Panics
    /// If the batch differs from the cache's, or the features or the mask do not fit.
    #[track_caller]
    #[rustfmt::skip]
    pub fn forward_cross_cached<D: Sequences<Hidden>, C: CrossCacheOf<D::Items, KvHead, HeadDim, Dev>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, C::Key>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        source: &C,
        options: AttentionOptions<M>,
    ) -> Tensor<Float, After<M::Proof, D::With<Hidden>>, Dev> {
        let KeysAndValues { keys, values } = source.cache().contents();
        let ((items, heads, positions, features), own) = (keys.dims(), x.dims().merged_batch().0);
        assert!(items == own, "Attention: the source's batch is {items:?}, but the input is {:?}", x.dims());
        let all = x.dims().batch().push(heads).push(positions).push(features);
        self.mix::<D, C::Key>(x, None, (&keys.retyped(all), &values.retyped(all)), options)
    }

    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    fn keys_and_values<Batch: Dims, Key: Positions>(
        &self,
        source: &Features<Batch, Key, Source, Dev>,
        rope: Option<&Rope<Key, HeadDim, Dev>>,
    ) -> (Heads<Batch, KvHead, Key::Twin, HeadDim, Dev>, Heads<Batch, KvHead, Key::Twin, HeadDim, Dev>) {
        let keys = self.k_proj.forward(source).split_kv_heads();
        let keys = if let Some(rope) = rope { rope.forward(&keys) } else { keys };
        (keys, self.v_proj.forward(source).split_kv_heads())
    }

    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    fn mix<D: Sequences<Hidden>, Key: Positions>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: Option<&Rope<D::Seq, HeadDim, Dev>>,
        (keys, values): (
            &Heads<D::Batch, KvHead, Key::Twin, HeadDim, Dev>,
            &Heads<D::Batch, KvHead, Key::Twin, HeadDim, Dev>,
        ),
        options: AttentionOptions<impl AttentionMask<Scores<D::Batch, Head, D::Seq, Key>, Dev>>,
    ) -> Tensor<Float, D::With<Hidden>, Dev> {
        let mixed =
            scaled_dot_product_attention(&self.queries::<D>(x, rope), keys, values, self.with_own_dropout(options));
        self.o_proj.forward(&mixed.merge_heads()).retyped(x.dims().with(self.o_proj.weight.dims().0))
    }

    #[track_caller]
    fn queries<D: Sequences<Hidden>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: Option<&Rope<D::Seq, HeadDim, Dev>>,
    ) -> Heads<D::Batch, Head, D::Seq, HeadDim, Dev> {
        let queries = self.q_proj.forward(&spelt_out(x)).split_heads();
        if let Some(rope) = rope { rope.forward(&queries) } else { queries }
    }

    fn with_own_dropout<M>(&self, options: AttentionOptions<M>) -> AttentionOptions<M> {
        match &self.dropout {
            Some(dropout) => dropout.with(|probability, rng| options.or_dropout(probability, rng)),
            None => options,
        }
    }
}

/// `x`, with a type that shows its last two axes.
pub(super) fn spelt_out<D: Sequences<Feature>, Feature: Dim, Dev: Device>(
    x: &Tensor<Float, D, Dev>,
) -> Features<D::Batch, D::Seq, Feature, Dev> {
    let (_, positions, features) = x.dims().merged_batch();
    x.retyped(x.dims().batch().push(positions).push(features))
}

/// A layer whose weight is uniform within `bound` of zero, and whose bias is zero.
fn projection<In: Dim, Out: Dim, Dev: Device>(
    inputs: In,
    outputs: Out,
    bound: f64,
    rng: &mut Rng,
    device: &Dev,
) -> Linear<In, Out, Dev> {
    let weight = Float::uniform((outputs, inputs), -bound..bound, rng, device);
    Linear::from_parts(Param::new(weight), Some(Param::new(Float::zeros((outputs,), device))))
}
