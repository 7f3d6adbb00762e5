//! Changing precision and kind without changing any value.

use crate::backend::Device;
use crate::base::{Bool, BoolType, Complex, ComplexType, DType, Float, FloatType, Int, IntType, Kind, Result};
use crate::shape::Dims;
use crate::tensor::Tensor;

/// A precision whose type says its kind: a [`FloatType`], an [`IntType`] or a [`BoolType`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a precision of a known kind",
    label = "expected one such as `F16` or `I32`"
)]
pub trait Precision: Into<DType> + crate::base::sealed::Sealed {
    /// The kind that has this precision.
    type Kind: Kind;
}

macro_rules! precisions {
    ($($precision:ident of $kind:ident),*) => {$(
        impl crate::base::sealed::Sealed for $precision {}

        #[diagnostic::do_not_recommend]
        impl Precision for $precision {
            type Kind = $kind;
        }
    )*};
}

precisions!(FloatType of Float, ComplexType of Complex, IntType of Int, BoolType of Bool);

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Exactly the same values in another precision, which may be of another kind.
    ///
    /// NaN and the infinities survive in any `Float` precision, and only 0 and 1 survive as `Bool`. To round, wrap or
    /// saturate instead, use [`to_dtype`](Tensor::to_dtype), [`to_int`](Tensor::to_int) and their like.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![0.0, 255.0].convert(U8)?.to_vec::<u8>()?, [0, 255]);
    /// let error = tensor![0.0, 256.0].convert(U8).unwrap_err();
    /// assert!(error.to_string().starts_with("convert: 256.0 at [1] is not a value of u8"));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a value would change. Looking for one waits for the device.
    #[track_caller]
    #[doc(alias = "try_cast")]
    pub fn convert<P: Precision>(&self, dtype: P) -> Result<Tensor<P::Kind, D, Dev>> {
        Tensor::try_wrap(self.raw.convert(dtype), self.dims)
    }
}
