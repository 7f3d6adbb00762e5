//! The precisions that a cache can hold its keys and values in.

use super::{KeysAndValues, KvCache, stored::Stored};
use crate::{Device, Dim, Dims, Float, FloatType, Resizable, Tensor, fused::Fused};
use std::sync::LazyLock;

/// How a [`KvCache`] holds its keys and values. Queries and scores keep their own precision.
///
/// ```
/// # use dimwise::{nn::{CachePrecision, KvCache}, prelude::*};
/// let step = Float::ones((One, One, Dyn(5), One), &Cpu);
/// let mut cache: KvCache<One, One, Dyn, One> = KvCache::with_precision(CachePrecision::F16);
/// assert_eq!(cache.append(&step, &step).keys.dtype(), F16);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CachePrecision {
    /// That of the first step.
    #[default]
    Native,
    /// IEEE half precision. After a key or a value beyond ±65,504, each query that sees it gives NaN or an infinity.
    F16,
    /// bfloat16, which has the range of f32 and 3 bits fewer than f16.
    BF16,
    /// Signed bytes, with an f32 scale for each position of each head. It refuses keys and values that are tracked.
    #[doc(alias = "Q8")]
    Int8,
}

/// An infinite key could give a score of -∞, and so be passed over in silence. NaN cannot.
static NAN_BEYOND_F16: LazyLock<Fused> = LazyLock::new(|| {
    const ROUNDS_TO_INFINITY: f64 = 65_520.0;
    Fused::new(1, |x| vec![x[0].abs().lt(ROUNDS_TO_INFINITY).if_else(x[0], f64::NAN)])
});

impl CachePrecision {
    #[track_caller]
    pub(super) fn require_fit(self, steps: FloatType) {
        assert!(
            self == CachePrecision::Native || steps != FloatType::F64,
            "KvCache: f64 does not mix with a narrower precision, and each key is f64 but the cache is {self:?}. Use \
             `CachePrecision::Native`, or convert the keys and values with `to_dtype`."
        );
    }

    /// Keys, ready to be stored in this precision.
    #[track_caller]
    pub(super) fn guarded<D: Dims, Dev: Device>(self, keys: Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        if self != CachePrecision::F16 || keys.dtype() == FloatType::F16 {
            return keys;
        }
        Tensor::wrap(NAN_BEYOND_F16.apply(&[keys.as_dyn().into()]).map(|mut results| results.remove(0)), keys.dims())
    }
}

impl<Batch: Dim, KvHead: Dim, Key: Resizable, HeadDim: Dim, Dev: Device, ValueDim: Dim>
    KvCache<Batch, KvHead, Key, HeadDim, Dev, ValueDim>
{
    /// An empty cache that rounds each step to `precision`. See [`CachePrecision`] for an example.
    ///
    /// Steps in f64 panic unless that is `Native`, since f64 does not mix with a narrower precision.
    pub fn with_precision(precision: CachePrecision) -> Self {
        KvCache { held: None, precision, reserved: 0 }
    }

    /// How it holds its keys and values.
    pub fn precision(&self) -> CachePrecision {
        self.precision
    }

    /// Converts what it holds, and rounds later steps likewise. What goes back to `Native` becomes f32.
    ///
    /// ```
    /// # use dimwise::{nn::{CachePrecision, KvCache}, prelude::*};
    /// let step = Float::ones((One, One, Dyn(5), One), &Cpu);
    /// let mut cache: KvCache<One, One, Dyn, One> = KvCache::with_precision(CachePrecision::F16);
    /// cache.append(&step, &step);
    /// cache.set_precision(CachePrecision::Native);
    /// assert_eq!((cache.precision(), cache.contents().unwrap().keys.dtype()), (CachePrecision::Native, F32));
    /// ```
    ///
    /// # Panics
    /// If it holds f64, or tracked tensors that are to become `Int8`. It is then as it was.
    #[track_caller]
    pub fn set_precision(&mut self, precision: CachePrecision) {
        if let Some(held) = self.held.as_mut().filter(|_| precision != self.precision) {
            let (keys, values) = (held.keys.floats(), held.values.floats());
            precision.require_fit(keys.dtype());
            *held = KeysAndValues {
                keys: Stored::step(precision.guarded(keys.to_dtype(FloatType::F32)), precision).rounded(precision),
                values: Stored::step(values.to_dtype(FloatType::F32), precision).rounded(precision),
            };
        }
        self.precision = precision;
    }
}
