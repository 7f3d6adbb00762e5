//! The keys and values of a source that every step of decoding attends to.

use super::KeysAndValues;
use super::kv_cache::{Heads, Held};
use crate::shape::{Cached, Seal};
use crate::{Axes, Cpu, Device, Dim, Float, Positions, Result, Tensor, bounds::PointsInto};

/// The keys and values of cross-attention, made once from its source. Each is `(Batch, KvHead, Key, HeadDim)`.
///
/// [`Attention::cache_source`](super::Attention::cache_source) makes one. Each head's rows lie together in memory, which
/// is how one query reads them fastest. `Batch` is all the batch axes as one, as in a [`KvCache`](super::KvCache).
///
/// ```
/// # use dimwise::{nn::CrossCache, prelude::*};
/// dims! { Batch, Frame: Positions, Head, HeadDim }
/// let projected = Float::ones((Batch(1), Frame(50), Prod(Head(2), HeadDim(4))), &Cpu).split_kv_heads();
/// let mut source: CrossCache<Batch, Head, Frame, HeadDim> = CrossCache::new(&projected, &projected);
/// source.select_rows(&Int::zeros((Batch(3),), &Cpu))?;
/// assert_eq!(source.contents().keys.dims(), (Batch(3), Head(2), Prime(Frame(50)), HeadDim(4)));
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "EncoderDecoderCache")]
pub struct CrossCache<Batch: Dim, KvHead: Dim, Key: Dim, HeadDim: Dim, Dev: Device = Cpu> {
    held: Held<Batch, KvHead, Key, HeadDim, Dev, HeadDim>,
}

impl<Batch: Dim, KvHead: Dim, Key: Dim, HeadDim: Dim, Dev: Device> CrossCache<Batch, KvHead, Key, HeadDim, Dev> {
    /// A cache of keys and values of your own, each `(.., KvHead, Key, HeadDim)`, where a twin may stand for `Key`.
    ///
    /// # Panics
    /// If their sizes differ.
    #[track_caller]
    pub fn new<D: Cached<Batch, KvHead, HeadDim> + Axes<Lead: Axes<Last: Dim<Base = Key>>>>(
        keys: &Tensor<Float, D, Dev>,
        values: &Tensor<Float, D, Dev>,
    ) -> Self {
        let (dims, value_dims) = (keys.dims(), values.dims());
        assert!(dims == value_dims, "CrossCache: the keys are {dims:?}, but the values are {value_dims:?}");
        let (batch, heads, _, features) = dims.split();
        let merged = (batch, heads, dims.lead().last().base(), features);
        CrossCache::holding(&keys.retyped(merged), &values.retyped(merged))
    }

    #[track_caller]
    pub(super) fn holding(
        keys: &Heads<Batch, KvHead, Key, HeadDim, Dev>,
        values: &Heads<Batch, KvHead, Key, HeadDim, Dev>,
    ) -> Self {
        CrossCache { held: KeysAndValues { keys: keys.contiguous(), values: values.contiguous() } }
    }

    /// The keys and values, as the op takes them. Nothing is copied.
    pub fn contents(&self) -> Held<Batch, KvHead, Key::Twin, HeadDim, Dev, HeadDim> {
        self.held.primed()
    }

    /// Goes on with these rows of the batch, in this order. A row may be dropped or repeated.
    ///
    /// It copies them. The beams of one item share their source, so reordering those needs no call.
    ///
    /// # Errors
    /// If a row is outside the batch. The cache is then as it was.
    #[track_caller]
    pub fn select_rows(&mut self, rows: &Tensor<impl PointsInto<Batch>, (Batch,), Dev>) -> Result<()> {
        self.held = self.held.rows(rows)?;
        Ok(())
    }
}

/// A [`CrossCache`] of these axes.
#[diagnostic::on_unimplemented(
    message = "this layer reads a source of `{Batch}`, `{KvHead}`, positions and `{HeadDim}`, but it is given `{Self}`",
    label = "expected a `CrossCache` of those axes, on this device, as `cache_source` gives"
)]
pub trait CrossCacheOf<Batch: Dim, KvHead: Dim, HeadDim: Dim, Dev: Device> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The source's positions.
    type Key: Positions;

    #[doc(hidden)]
    fn cache(&self) -> &CrossCache<Batch, KvHead, Self::Key, HeadDim, Dev>;
}

#[diagnostic::do_not_recommend]
impl<Batch: Dim, KvHead: Dim, Key: Positions, HeadDim: Dim, Dev: Device> CrossCacheOf<Batch, KvHead, HeadDim, Dev>
    for CrossCache<Batch, KvHead, Key, HeadDim, Dev>
{
    const SEALED: Seal = Seal;
    type Key = Key;

    fn cache(&self) -> &Self {
        self
    }
}
