//! Changing precision, kind and device.

use super::{Tensor, bounds::Ordered};
use crate::backend::Device;
use crate::base::{Bool, Float, FloatType, Int, Kind};
use crate::shape::Dims;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The values in another precision of the same kind. Floats round and integers wrap, as under `as`.
    ///
    /// Widening brings back no digits, so make an f64 tensor [in f64 from the start](crate::guide::precision).
    ///
    /// Arithmetic on a narrow `Int` wraps too. But an op that stores a number as it is, such as `fill_`, `masked_fill`
    /// or `clamp`, panics if that does not fit.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![2049.0].to_dtype(F16).item::<f32>()?, 2048.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "type", alias = "type_as", alias = "astype", alias = "half", alias = "double")]
    pub fn to_dtype(&self, dtype: K::DType) -> Self {
        Tensor::wrap(self.raw.to_dtype(dtype.into()), self.dims)
    }

    /// The values as f32. A `Float` tensor keeps its precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!((tensor![1, 2].to_float() / 4).to_vec::<f32>()?, [0.25, 0.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "float")]
    pub fn to_float(&self) -> Tensor<Float, D, Dev>
    where
        K: Ordered,
    {
        Tensor::wrap(self.raw.to_float(), self.dims)
    }

    /// The values in a `Float` precision. Through [`Tensor::to_float`], integers would be rounded to f32 first.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![16_777_217].to_float_in(F64).item::<f64>()?, 16_777_217.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "bfloat16")]
    pub fn to_float_in(&self, precision: FloatType) -> Tensor<Float, D, Dev>
    where
        K: Ordered,
    {
        Tensor::wrap(self.raw.to_dtype(precision), self.dims)
    }

    /// The values as i64, truncated and saturated as under `as`. Integers keep their precision, and indices forget their axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![-1.9, f32::NAN, 1e30].to_int().to_vec::<i64>()?, [-1, 0, i64::MAX]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "long", alias = "int", alias = "byte")]
    pub fn to_int(&self) -> Tensor<Int, D, Dev>
    where
        K: Ordered,
    {
        Tensor::wrap(self.raw.to_int(), self.dims)
    }

    /// Whether each value is not zero.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![0.0, 0.5].to_bool().to_vec::<bool>()?, [false, true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "bool")]
    pub fn to_bool(&self) -> Tensor<Bool, D, Dev> {
        Tensor::wrap(self.raw.to_bool(), self.dims)
    }

    /// This tensor on `device`. Gradients flow back across the move.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let shape_only: Tensor<Float, _, Meta> = tensor![1.0, 2.0].to(&Meta);
    /// assert!(shape_only.to_vec::<f32>().is_err());
    /// ```
    ///
    /// # Panics
    /// If the tensor is on `Meta`, and `device` is one that holds values.
    #[track_caller]
    #[doc(alias = "to_device", alias = "cuda", alias = "cpu")]
    pub fn to<To: Device>(&self, device: &To) -> Tensor<K, D, To> {
        Tensor::wrap(self.raw.to(device), self.dims)
    }

    /// A stand-in for this tensor on `device`, untracked, with its shape and precision but no values and no memory.
    ///
    /// Reading it, or anything computed from it, is an `Err`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let empty = Float::ones((Dyn(1 << 40),), &Meta).to_empty(&Cpu);
    /// assert!(empty.sum_all().item::<f32>().unwrap_err().to_string().contains("has no values"));
    /// ```
    pub fn to_empty<To: Device>(&self, device: &To) -> Tensor<K, D, To> {
        Tensor::typed(self.raw.to_empty(device), self.dims)
    }
}
