//! The keys and values that decoding keeps from step to step.

use super::{CachePrecision, Rope, mixing::require_mixable, stored::Stored};
use crate::shape::{After, Cached, Seal, Turns};
use crate::{Axis, Cpu, Device, Dim, Dims, Float, Positions, Resizable, Result, Tensor, bounds::PointsInto};

pub(super) type Heads<Batch, Head, Seq, HeadDim, Dev> = Tensor<Float, (Batch, Head, Seq, HeadDim), Dev>;
pub(super) type Held<Batch, Head, Seq, HeadDim, Dev, ValueDim> =
    KeysAndValues<Heads<Batch, Head, Seq, HeadDim, Dev>, Heads<Batch, Head, Seq, ValueDim, Dev>>;
pub(super) type Both<Batch, Head, Seq, HeadDim, Dev, ValueDim> =
    KeysAndValues<Stored<Batch, Head, Seq, HeadDim, Dev>, Stored<Batch, Head, Seq, ValueDim, Dev>>;

/// One attention layer's keys and values so far, each `(Batch, KvHead, Key, HeadDim)`.
///
/// `Batch` is all the batch axes as one: [`One`](crate::One) for none, and a [`Prod`](crate::Prod) for several. Give
/// the values' features an axis of their own as `ValueDim`, and they cannot change places with the keys.
///
/// It grows in place along `Key`, in amortised constant time for each position, as long as nothing is tracked: decode
/// under `no_grad`, or with a frozen model. A clone is an independent continuation. Once a step has failed, as when memory
/// runs out, every later one gives its error: `truncate(0)`, and run the text again.
///
/// ```
/// # use dimwise::{nn::KvCache, prelude::*};
/// dims! { KvHead, Seq: Positions, HeadDim }
/// let step = Float::ones((KvHead(2), Seq(3), HeadDim(4)), &Cpu);
/// let mut cache: KvCache<One, KvHead, Seq, HeadDim> = KvCache::new();
/// cache.append(&step, &step);
/// let all = cache.append(&step, &step);
/// assert_eq!(all.keys.dims(), (KvHead(2), Prime(Seq(6)), HeadDim(4)));
/// assert_eq!(cache.len(), 6);
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "past_key_values")]
pub struct KvCache<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device = Cpu, ValueDim: Dim = HeadDim> {
    /// The first step decides the sizes and the device.
    pub(super) held: Option<Both<Batch, KvHead, Key, HeadDim, Dev, ValueDim>>,
    pub(super) precision: CachePrecision,
    /// The length that the next step makes room for.
    pub(super) reserved: usize,
}

/// What a cache holds.
#[derive(Clone, Debug)]
pub struct KeysAndValues<Keys, Values = Keys> {
    /// The keys of all the positions so far.
    pub keys: Keys,
    /// Their values.
    pub values: Values,
}

impl<Batch: Dim, KvHead: Dim, Key: Dim, HeadDim: Dim, Dev: Device, ValueDim: Dim>
    Held<Batch, KvHead, Key, HeadDim, Dev, ValueDim>
{
    /// Along the twin of the positions, as attention takes them.
    pub(super) fn primed(&self) -> Held<Batch, KvHead, Key::Twin, HeadDim, Dev, ValueDim> {
        KeysAndValues { keys: self.keys.prime(Axis::<2>), values: self.values.prime(Axis::<2>) }
    }

    #[track_caller]
    pub(super) fn rows(&self, rows: &Tensor<impl PointsInto<Batch>, (Batch,), Dev>) -> Result<Self> {
        let keys = self.keys.index_select(Axis::<0>, rows)?;
        Ok(KeysAndValues { keys, values: self.values.index_select(Axis::<0>, rows)? })
    }
}

impl<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device, ValueDim: Dim>
    KvCache<Batch, KvHead, Key, HeadDim, Dev, ValueDim>
{
    /// An empty cache, which keeps the precision of its first step.
    pub fn new() -> Self {
        KvCache::with_precision(CachePrecision::Native)
    }

    /// The number of positions held, which is the position of the next one.
    pub fn len(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.keys.dims().2.size())
    }

    /// Whether no position is held.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys and values of all the positions so far, if there has been a step. Only 8 bits are copied, to f32.
    ///
    /// Drop them before the next step, or that step copies the cache.
    ///
    /// ```
    /// # use dimwise::{nn::KvCache, prelude::*};
    /// let step = Float::ones((One, One, Dyn(5), One), &Cpu);
    /// let mut cache: KvCache<One, One, Dyn, One> = KvCache::new();
    /// assert!(cache.contents().is_none());
    /// cache.append(&step, &-&step);
    /// assert_close!(cache.contents().unwrap().values, -step);
    /// ```
    pub fn contents(&self) -> Option<Held<Batch, KvHead, Key::Twin, HeadDim, Dev, ValueDim>> {
        self.held.as_ref().map(|held| KeysAndValues { keys: held.keys.floats(), values: held.values.floats() }.primed())
    }

    /// Goes on with these rows of the batch, in this order, as beam search does. A row may be dropped or repeated.
    ///
    /// ```
    /// # use dimwise::{nn::KvCache, prelude::*};
    /// dims! { Batch }
    /// let step = Float::from_vec(vec![10.0, 20.0], (Batch(2), One, Dyn(1), One), &Cpu)?;
    /// let mut cache: KvCache<Batch, One, Dyn, One> = KvCache::new();
    /// cache.append(&step, &step);
    /// cache.select_rows(&Int::from_vec(vec![1, 1, 0], (Batch(3),), &Cpu)?)?;
    /// assert_eq!(cache.contents().unwrap().keys.to_vec::<f32>()?, [20.0, 20.0, 10.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a row is outside the batch. The cache is then as it was. Before the first step, any rows will do.
    #[track_caller]
    #[doc(alias = "reorder_cache", alias = "batch_select_indices")]
    pub fn select_rows(&mut self, rows: &Tensor<impl PointsInto<Batch>, (Batch,), Dev>) -> Result<()> {
        if let Some(held) = &mut self.held {
            *held = KeysAndValues { keys: held.keys.rows(rows)?, values: held.values.rows(rows)? };
        }
        Ok(())
    }

    /// Forgets the positions from `len` on, as when drafted tokens are rejected. A shorter cache stays as it is.
    ///
    /// ```
    /// # use dimwise::{nn::KvCache, prelude::*};
    /// let steps = Float::ones((One, One, Dyn(5), One), &Cpu);
    /// let mut cache: KvCache<One, One, Dyn, One> = KvCache::new();
    /// cache.append(&steps, &steps);
    /// cache.truncate(2);
    /// assert_eq!(cache.len(), 2);
    /// ```
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            let (held, kept) = (self.held.take().filter(|_| len > 0), Key::sized(len));
            self.held = held.map(|held| KeysAndValues { keys: held.keys.first(kept), values: held.values.first(kept) });
        }
    }

    /// Has the next step make room for `len` positions in all, so that the steps up to there copy nothing.
    ///
    /// ```
    /// # use dimwise::{nn::KvCache, prelude::*};
    /// let step = Float::ones((One, One, Dyn(5), One), &Cpu);
    /// let mut cache: KvCache<One, One, Dyn, One> = KvCache::new();
    /// cache.reserve(1000);
    /// assert_eq!(cache.append(&step, &step).keys.shape(), [1, 1, 5, 1]);
    /// ```
    pub fn reserve(&mut self, len: usize) {
        self.reserved = len;
    }

    /// Adds the keys and values of new positions, and gives those of all the positions so far.
    ///
    /// It takes `(.., KvHead, Seq, HeadDim)`, and gives the [twin](crate::Prime) of `Key` in place of `Seq`. Drop the
    /// results before the next step, or that step copies the cache. In 8 bits they are copies in f32, which
    /// [`KvCache::attend`] does without.
    ///
    /// # Panics
    /// If the keys and the values differ other than in their features, they differ from the earlier ones other than in
    /// length, only some are f64, or they do not suit the [precision](CachePrecision).
    #[track_caller]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    pub fn append<K: Cached<Batch, KvHead, HeadDim>, V: Dims, All: Dims>(
        &mut self, keys: &Tensor<Float, K, Dev>, values: &Tensor<Float, V, Dev>,
    ) -> KeysAndValues<Tensor<Float, K::Along<Key::Twin>, Dev>, Tensor<Float, All, Dev>>
    where After<K::Along<Key>, V>: Cached<Batch, KvHead, ValueDim, Along<Key::Twin> = All>,
    {
        let (dims, value_dims) = (keys.dims(), values.dims());
        let held = self.extend_by(keys, values, value_dims.split());
        let all = held.keys.dims().2.twin();
        KeysAndValues { keys: held.keys.floats().retyped(dims.along(all)), values: held.values.floats().retyped(value_dims.along(all)) }
    }

    /// As [`KvCache::append`], for keys that `rope` has yet to turn.
    ///
    /// ```
    /// # use dimwise::{nn::{KvCache, Rope}, prelude::*};
    /// dims! { KvHead, Seq: Causal, HeadDim }
    /// let step = Float::ones((KvHead(2), Seq(1), HeadDim(4)), &Cpu);
    /// let mut cache: KvCache<One, KvHead, Seq, HeadDim> = KvCache::new();
    /// cache.append(&step, &step);
    /// let rope = Rope::new(Seq(1), cache.len(), HeadDim(4), 100.0, &Cpu);
    /// assert_close!(cache.append_turned(&rope, &step, &step).keys.slice(s![.., 1..]), rope.forward(&step));
    /// ```
    ///
    /// # Panics
    /// As for [`KvCache::append`] and [`Rope::forward`], and if the offset of `rope` is not the length of the cache.
    #[track_caller]
    #[rustfmt::skip]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    pub fn append_turned<Seq: Dim, K: Turns<Seq, HeadDim, Turned = T>, T: Cached<Batch, KvHead, HeadDim>, V: Dims, All: Dims>(
        &mut self, rope: &Rope<Seq, HeadDim, Dev>, keys: &Tensor<Float, K, Dev>, values: &Tensor<Float, V, Dev>,
    ) -> KeysAndValues<Tensor<Float, T::Along<Key::Twin>, Dev>, Tensor<Float, All, Dev>>
    where After<T::Along<Key>, V>: Cached<Batch, KvHead, ValueDim, Along<Key::Twin> = All>,
    {
        self.require_next("KvCache", rope.offset);
        self.append(&rope.forward(keys), values)
    }

    /// Panics in the name of `layer` unless a rope that starts at `offset` follows the positions held.
    #[track_caller]
    pub(super) fn require_next(&self, layer: &str, offset: usize) {
        let held = self.len();
        assert!(
            offset == held,
            "{layer}: the cache holds {held} positions, but the rope starts at {offset}. Give it the offset `cache.len()`."
        );
    }

    /// As [`KvCache::extend`], for any batch axes. `theirs` are the values' axes, with those merged.
    #[track_caller]
    pub(super) fn extend_by<K: Cached<Batch, KvHead, HeadDim>>(
        &mut self,
        keys: &Tensor<Float, K, Dev>,
        values: &Tensor<Float, impl Dims, Dev>,
        theirs: (Batch, KvHead, usize, ValueDim),
    ) -> &Both<Batch, KvHead, Key, HeadDim, Dev, ValueDim> {
        let (batch, heads, added, features) = keys.dims().split();
        let fits = (batch, heads, added) == (theirs.0, theirs.1, theirs.2);
        let fits = fits && (HeadDim::SPEC != ValueDim::SPEC || features.size() == theirs.3.size());
        assert!(fits, "KvCache: the keys are {:?}, but the values are {:?}", keys.dims(), values.dims());
        let step = (batch, heads, Key::sized(added));
        self.extend(keys.retyped(step.push(features)), values.retyped(step.push(theirs.3)))
    }

    #[track_caller]
    pub(super) fn extend(
        &mut self,
        keys: Heads<Batch, KvHead, Key, HeadDim, Dev>,
        values: Heads<Batch, KvHead, Key, ValueDim, Dev>,
    ) -> &Both<Batch, KvHead, Key, HeadDim, Dev, ValueDim> {
        require_mixable("KvCache", ("each key", keys.dtype()), ("each value", values.dtype()));
        let precision = self.precision;
        precision.require_fit(keys.dtype());
        let (keys, values) = (Stored::step(precision.guarded(keys), precision), Stored::step(values, precision));
        let held = match &mut self.held {
            Some(held) => {
                held.keys.append(&keys);
                held.values.append(&values);
                held
            }
            empty => empty.insert(KeysAndValues { keys: keys.rounded(precision), values: values.rounded(precision) }),
        };
        let more = std::mem::take(&mut self.reserved).saturating_sub(held.keys.dims().2.size());
        if more > 0 {
            held.keys.reserve(more);
            held.values.reserve(more);
        }
        held
    }
}

/// A [`KvCache`] of these axes.
#[diagnostic::on_unimplemented(
    message = "this layer caches `{Batch}`, `{KvHead}`, positions and `{HeadDim}`, but its cache is `{Self}`",
    label = "expected a `KvCache` of those axes, on this device"
)]
pub trait CacheOf<Batch: Dim, KvHead: Dim, HeadDim: Dim, Dev: Device> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The positions that it holds.
    type Key: Resizable + Positions;

    #[doc(hidden)]
    fn cache(&mut self) -> &mut KvCache<Batch, KvHead, Self::Key, HeadDim, Dev>;
}

#[diagnostic::do_not_recommend]
impl<C, Batch: Dim, KvHead: Dim, Key: Resizable + Positions, HeadDim: Dim, Dev: Device>
    CacheOf<Batch, KvHead, HeadDim, Dev> for C
where
    C: IsCache<Batch, KvHead, HeadDim, Dev, Held = Key>,
{
    const SEALED: Seal = Seal;
    type Key = Key;

    fn cache(&mut self) -> &mut KvCache<Batch, KvHead, Key, HeadDim, Dev> {
        self.itself()
    }
}

/// The work of [`CacheOf`], whose errors are shorter for having a blanket impl.
pub trait IsCache<Batch: Dim, KvHead: Dim, HeadDim: Dim, Dev: Device> {
    type Held: Resizable;
    fn itself(&mut self) -> &mut KvCache<Batch, KvHead, Self::Held, HeadDim, Dev>;
}

impl<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device> IsCache<Batch, KvHead, HeadDim, Dev>
    for KvCache<Batch, KvHead, Key, HeadDim, Dev>
{
    type Held = Key;
    fn itself(&mut self) -> &mut Self {
        self
    }
}

/// Cuts a cache back to `len` when it is dropped, so that a step which panics leaves no positions behind.
pub(super) struct Pending<'a, Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device, ValueDim: Dim> {
    pub cache: &'a mut KvCache<Batch, KvHead, Key, HeadDim, Dev, ValueDim>,
    pub len: usize,
}

impl<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device, ValueDim: Dim> Drop
    for Pending<'_, Batch, KvHead, Key, HeadDim, Dev, ValueDim>
{
    fn drop(&mut self) {
        self.cache.truncate(self.len);
    }
}

impl<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device, ValueDim: Dim> Default
    for KvCache<Batch, KvHead, Key, HeadDim, Dev, ValueDim>
{
    fn default() -> Self {
        KvCache::new()
    }
}
