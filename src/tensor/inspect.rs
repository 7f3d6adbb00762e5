//! Printing tensors, and comparing them in tests.

use super::Tensor;
use crate::backend::Device;
use crate::base::Kind;
use crate::raw::DynTensor;
use crate::shape::Dims;
use std::fmt;

/// One line, which never reads the values.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch }
/// assert_eq!(format!("{:?}", Int::zeros((Batch(2), Dyn(3)), &Cpu)), "Int i64 (Batch=2, 3) on cpu");
/// ```
impl<K: Kind, D: Dims, Dev: Device> fmt::Debug for Tensor<K, D, Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.raw, f)
    }
}

/// The line that `Debug` gives, then the values, aligned. Past 1,000 elements, long axes show only their edges.
///
/// Floats get up to four decimals, or as many as the format asks for: `{:.2}`.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(tensor![[1.0, -2.5], [10.0, 0.0]].to_string(), "\
/// Float f32 (2, 2) on cpu
/// [[ 1.0, -2.5],
///  [10.0,  0.0]]");
/// ```
impl<K: Kind, D: Dims, Dev: Device> fmt::Display for Tensor<K, D, Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.raw, f)
    }
}

/// Gives `DynTensor` the method that `Tensor` has, so that a macro can take either, behind any references.
pub trait AsDyn {
    /// The tensor itself.
    fn as_dyn(&self) -> &DynTensor;
}

impl AsDyn for DynTensor {
    fn as_dyn(&self) -> &DynTensor {
        self
    }
}

/// Asserts that two tensors, typed or not, have the same kind and sizes and nearly the same values.
///
/// An element passes if `|found - expected| <= atol + rtol * |expected|`, or if both are NaN or the same infinity.
/// `rtol = ..` and `atol = ..` may follow. By default they are PyTorch's for the narrower precision, and zero for `Int`
/// and `Bool`. A failure shows the worst element and how many differ.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_close!(tensor![1.0, 2.0] / 3.0 * 3.0, tensor![1.0, 2.0]);
/// assert_close!(tensor![1.0, 2.0], tensor![1.01, 2.0], atol = 0.02, rtol = 0.0);
/// ```
#[macro_export]
#[doc(alias = "allclose")]
macro_rules! assert_close {
    ($found:expr, $expected:expr $(, $setting:ident = $value:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::__private::AsDyn as _;
        #[allow(clippy::needless_update)]
        let tolerance = $crate::__private::Tolerance {
            $($setting: ::core::option::Option::Some($value),)*
            ..::core::default::Default::default()
        };
        $crate::__private::assert_close($found.as_dyn(), $expected.as_dyn(), tolerance);
    }};
}
