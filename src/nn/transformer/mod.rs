//! The blocks that transformers are stacks of.

mod branches;
mod options;

pub use branches::{FeedForward, Residual};
pub use options::{BlockNames, BlockOptions};

use super::attention::spelt_out;
use super::{Attention, CacheOf, CrossCache, CrossCacheOf, RopeOf, Scores};
use super::{Member, MemberMut, Members, Module, ToDevice};
use crate::shape::{After, IntoDim, Sequences, Sources};
use crate::{Cpu, Device, Dim, Float, Rng, Tensor, bounds::AttentionMask, options::AttentionOptions};

/// Self-attention and then a feed-forward layer, each with a norm and a residual connection. `(.., Seq, Hidden)` stays.
///
/// It is an encoder's block, or with `causal()` that of a model such as GPT-2. Its calls take what those of
/// [`Attention`] do.
///
/// ```
/// # use dimwise::{nn::{BlockOptions, KvCache, TransformerBlock}, prelude::*};
/// dims! { Batch, Seq: Causal, Hidden, Head, HeadDim, Inner }
/// let (rng, causal) = (&mut Rng::new(0), AttentionOptions::new().causal());
/// let block = TransformerBlock::new(Hidden(8), Head(2), HeadDim(4), Inner(32), BlockOptions::new(), rng, &Cpu);
/// let x = Float::randn((Batch(2), Seq(5), Hidden(8)), rng, &Cpu);
/// let whole = block.forward(&x, None, causal);
///
/// let mut cache: KvCache<Batch, Head, Seq, HeadDim> = KvCache::new();
/// let _ = block.forward_cached(&x.narrow(Seq, 0, 4), None, &mut cache, causal);
/// assert_close!(block.forward_cached(&x.narrow(Seq, 4, 1), None, &mut cache, causal), whole.narrow(Seq, 4, 1));
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "TransformerEncoderLayer")]
pub struct TransformerBlock<Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device = Cpu> {
    /// The first branch.
    pub attention: Attention<Hidden, Head, Head, HeadDim, Dev>,
    /// The connection around it.
    pub attention_residual: Residual<Hidden, Dev>,
    /// The second branch.
    pub feed_forward: FeedForward<Hidden, Inner, Dev>,
    /// The connection around that.
    pub feed_forward_residual: Residual<Hidden, Dev>,
    names: BlockNames,
}

impl<Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device>
    TransformerBlock<Hidden, Head, HeadDim, Inner, Dev>
{
    /// A block whose layers all have biases, and start as PyTorch's do.
    ///
    /// # Panics
    /// If a probability is not between 0 and 1.
    #[track_caller]
    pub fn new(
        hidden: impl IntoDim<Hidden>,
        heads: impl IntoDim<Head>,
        head_dim: impl IntoDim<HeadDim>,
        inner: impl IntoDim<Inner>,
        options: BlockOptions,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        let attention = Attention::new(hidden, heads, heads, head_dim, rng, device);
        TransformerBlock {
            attention: attention.with_dropout(options.attention_dropout, rng),
            attention_residual: Residual::new(hidden.into_dim(), options, rng, device),
            feed_forward: FeedForward::new(hidden.into_dim(), inner.into_dim(), options, rng, device),
            feed_forward_residual: Residual::new(hidden.into_dim(), options, rng, device),
            names: options.names,
        }
    }

    /// Applies the block.
    ///
    /// # Panics
    /// As for [`Attention::forward`].
    #[track_caller]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn forward<D: Sequences<Hidden>, R: RopeOf<D::Seq, HeadDim, Dev>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, D::Seq>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: R,
        options: AttentionOptions<M>,
    ) -> Tensor<Float, After<M::Proof, D>, Dev> {
        self.fed_forward(&around(&self.attention_residual, x, |x| self.attention.forward(x, rope, options)))
    }

    /// Applies the block to positions that follow those in `cache`, to which they are added.
    ///
    /// # Panics
    /// As for [`Attention::forward_cached`].
    #[track_caller]
    #[rustfmt::skip]
    pub fn forward_cached<D: Sequences<Hidden>, R: RopeOf<D::Seq, HeadDim, Dev>, C: CacheOf<D::Items, Head, HeadDim, Dev>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, C::Key>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: R,
        cache: &mut C,
        options: AttentionOptions<M>,
    ) -> Tensor<Float, After<M::Proof, D>, Dev> {
        let x = around(&self.attention_residual, x, |x| self.attention.forward_cached(x, rope, cache, options));
        self.fed_forward(&x)
    }

    fn fed_forward<D: Sequences<Hidden>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        self.feed_forward_residual.forward(&spelt_out(x), |x| self.feed_forward.forward(x)).retyped(x.dims())
    }
}

/// A [`TransformerBlock`] with cross-attention to a source between its two branches. `(.., Seq, Hidden)` stays.
///
/// Each call takes the options of self-attention, and then those of cross-attention.
///
/// ```
/// # use dimwise::{nn::{BlockOptions, DecoderBlock, KvCache}, prelude::*};
/// dims! { Batch, Seq: Causal, Frame: Positions, Hidden, Head, HeadDim, Inner }
/// let (rng, all) = (&mut Rng::new(0), AttentionOptions::new());
/// let block = DecoderBlock::new(Hidden(8), Head(2), HeadDim(4), Inner(32), BlockOptions::new(), rng, &Cpu);
/// let sound = Float::randn((Batch(1), Frame(50), Hidden(8)), rng, &Cpu);
/// let words = Float::randn((Batch(1), Seq(3), Hidden(8)), rng, &Cpu);
/// let whole = block.forward(&words, None, &sound, all.causal(), all);
///
/// let (mut cache, heard): (KvCache<Batch, Head, Seq, HeadDim>, _) = (KvCache::new(), block.cache_source(&sound));
/// for position in 0..3 {
///     let step = block.forward_cached(&words.narrow(Seq, position, 1), None, &mut cache, &heard, all.causal(), all);
///     assert_close!(step, whole.narrow(Seq, position, 1));
/// }
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "TransformerDecoderLayer")]
#[non_exhaustive]
pub struct DecoderBlock<Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device = Cpu> {
    /// The first and the last branch.
    pub block: TransformerBlock<Hidden, Head, HeadDim, Inner, Dev>,
    /// The branch between them.
    pub cross_attention: Attention<Hidden, Head, Head, HeadDim, Dev>,
    /// The connection around it.
    pub cross_residual: Residual<Hidden, Dev>,
}

impl<Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device> DecoderBlock<Hidden, Head, HeadDim, Inner, Dev> {
    /// As [`TransformerBlock::new`].
    #[track_caller]
    pub fn new(
        hidden: impl IntoDim<Hidden>,
        heads: impl IntoDim<Head>,
        head_dim: impl IntoDim<HeadDim>,
        inner: impl IntoDim<Inner>,
        options: BlockOptions,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        let block = TransformerBlock::new(hidden, heads, head_dim, inner, options, rng, device);
        let attention = Attention::new(hidden, heads, heads, head_dim, rng, device);
        let cross_attention = attention.with_dropout(options.attention_dropout, rng);
        DecoderBlock { block, cross_attention, cross_residual: Residual::new(hidden.into_dim(), options, rng, device) }
    }

    /// Applies the block.
    ///
    /// # Panics
    /// As for [`Attention::forward`] and [`Attention::forward_cross`].
    #[track_caller]
    #[rustfmt::skip]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    pub fn forward<D: Sequences<Hidden>, R: RopeOf<D::Seq, HeadDim, Dev>, S: Sources<D::Batch, Hidden>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, D::Seq>, Dev>, Cross: AttentionMask<Scores<D::Batch, Head, D::Seq, S::Seq>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: R,
        source: &Tensor<Float, S, Dev>,
        options: AttentionOptions<M>,
        cross_options: AttentionOptions<Cross>,
    ) -> Tensor<Float, After<M::Proof, After<Cross::Proof, D>>, Dev> {
        let x = around(&self.block.attention_residual, x, |x| self.block.attention.forward(x, rope, options));
        let x = around(&self.cross_residual, &x, |x| self.cross_attention.forward_cross(x, source, cross_options));
        self.block.fed_forward(&x)
    }

    /// The keys and values of `source`, for all the steps of [`DecoderBlock::forward_cached`].
    ///
    /// # Panics
    /// If the features of `source` do not fit.
    #[track_caller]
    pub fn cache_source<S: Sequences<Hidden>>(
        &self,
        source: &Tensor<Float, S, Dev>,
    ) -> CrossCache<S::Items, Head, S::Seq, HeadDim, Dev> {
        self.cross_attention.cache_source(source)
    }

    /// Applies the block to positions that follow those in `cache`, to which they are added.
    ///
    /// # Panics
    /// As for [`Attention::forward_cached`] and [`Attention::forward_cross_cached`].
    #[track_caller]
    #[rustfmt::skip]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    pub fn forward_cached<D: Sequences<Hidden>, R: RopeOf<D::Seq, HeadDim, Dev>, C: CacheOf<D::Items, Head, HeadDim, Dev>, S: CrossCacheOf<D::Items, Head, HeadDim, Dev>, M: AttentionMask<Scores<D::Batch, Head, D::Seq, C::Key>, Dev>, Cross: AttentionMask<Scores<D::Batch, Head, D::Seq, S::Key>, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        rope: R,
        cache: &mut C,
        source: &S,
        options: AttentionOptions<M>,
        cross_options: AttentionOptions<Cross>,
    ) -> Tensor<Float, After<M::Proof, After<Cross::Proof, D>>, Dev> {
        let DecoderBlock { block, cross_attention, cross_residual } = self;
        let x = around(&block.attention_residual, x, |x| block.attention.forward_cached(x, rope, cache, options));
        block.fed_forward(&around(cross_residual, &x, |x| cross_attention.forward_cross_cached(x, source, cross_options)))
    }
}

/// [`Residual::forward`] for attention, whose shapes are those of the caller.
fn around<D: Sequences<Hidden>, Hidden: Dim, Dev: Device>(
    residual: &Residual<Hidden, Dev>,
    x: &Tensor<Float, D, Dev>,
    attend: impl FnOnce(&Tensor<Float, D, Dev>) -> Tensor<Float, D::With<Hidden>, Dev>,
) -> Tensor<Float, D, Dev> {
    let dims = x.dims();
    residual.forward(&spelt_out(x), |x| attend(&x.retyped(dims)).retyped(x.dims())).retyped(dims)
}

/// The names are chosen at run time, which the derive cannot do.
macro_rules! listing {
    ($list:ident, $Member:ident $(, $mutable:tt)?) => {
        mod $list {
            use super::*;

            pub fn attention<'a, Hidden: Dim, Head: Dim, HeadDim: Dim, Dev: Device>(
                layer: &'a $($mutable)? Attention<Hidden, Head, Head, HeadDim, Dev>,
                (name, [queries, keys, values, output]): (&str, [&str; 4]),
                members: &mut Members<$Member<'a>>,
            ) {
                members.under(name, |members| {
                    members.under(queries, |members| layer.q_proj.$list(members));
                    members.under(keys, |members| layer.k_proj.$list(members));
                    members.under(values, |members| layer.v_proj.$list(members));
                    members.under(output, |members| layer.o_proj.$list(members));
                    members.under("dropout", |members| layer.dropout.$list(members));
                });
            }

            pub fn residual<'a, Hidden: Dim, Dev: Device>(
                layer: &'a $($mutable)? Residual<Hidden, Dev>,
                name: &str,
                members: &mut Members<$Member<'a>>,
            ) {
                members.under(name, |members| {
                    layer.norm.$list(members);
                    members.under("dropout", |members| layer.dropout.$list(members));
                });
            }

            pub fn block<'a, Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device>(
                block: &'a $($mutable)? TransformerBlock<Hidden, Head, HeadDim, Inner, Dev>,
                members: &mut Members<$Member<'a>>,
            ) {
                let (names, FeedForward { up, down, dropout, .. }) = (block.names, &$($mutable)? block.feed_forward);
                attention(&$($mutable)? block.attention, (names.attention, names.projections), members);
                residual(&$($mutable)? block.attention_residual, names.attention_norm, members);
                members.under(names.up, |members| up.$list(members));
                members.under("activation_dropout", |members| dropout.$list(members));
                members.under(names.down, |members| down.$list(members));
                residual(&$($mutable)? block.feed_forward_residual, names.feed_forward_norm, members);
            }

            pub fn decoder<'a, Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device>(
                decoder: &'a $($mutable)? DecoderBlock<Hidden, Head, HeadDim, Inner, Dev>,
                members: &mut Members<$Member<'a>>,
            ) {
                let names = decoder.block.names;
                block(&$($mutable)? decoder.block, members);
                attention(&$($mutable)? decoder.cross_attention, (names.cross_attention, names.projections), members);
                residual(&$($mutable)? decoder.cross_residual, names.cross_norm, members);
            }
        }
    };
}

listing!(list, Member);
listing!(list_mut, MemberMut, mut);

macro_rules! modules {
    ($($Block:ident: $listing:ident, moving { $($moved:ident),* } $(, keeping $kept:ident)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device> Module
            for $Block<Hidden, Head, HeadDim, Inner, Dev>
        {
            fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
                list::$listing(self, members);
            }

            fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
                list_mut::$listing(self, members);
            }
        }

        impl<Hidden: Dim, Head: Dim, HeadDim: Dim, Inner: Dim, Dev: Device> ToDevice
            for $Block<Hidden, Head, HeadDim, Inner, Dev>
        {
            type On<To: Device> = $Block<Hidden, Head, HeadDim, Inner, To>;

            fn to<To: Device>(&self, device: &To) -> Self::On<To> {
                $Block { $($moved: self.$moved.to(device),)* $($kept: self.$kept)? }
            }
        }
    )*};
}

modules! {
    TransformerBlock: block, moving { attention, attention_residual, feed_forward, feed_forward_residual }, keeping names;
    DecoderBlock: decoder, moving { block, cross_attention, cross_residual };
}
