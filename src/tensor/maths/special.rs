//! The special functions.

use super::{binary::binary_methods, unary::elementwise_methods};
use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Broadcast, Broadcasted, Dims, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{IsFloat, TensorOrNumber};

/// The error and gamma functions, and their relatives.
///
/// In f64 each is within a few roundings of the true value at a neighbouring input. Outside its domain it is NaN.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    elementwise_methods! {
        /// `1 - erf(x)`, accurate in the tail.
        fn erfc() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1.0].erfc(), tensor![1.0, 0.157299]);";

        /// `exp(x²) * erfc(x)`, without overflow.
        fn erfcx() for IsFloat -> K,
        "assert_close!(tensor![0.0, 100.0].erfcx(), tensor![1.0, 0.005642]);";

        /// The inverse of the error function, from -1 to 1.
        fn erfinv() for IsFloat -> K,
        "assert_close!(tensor![0.0, 0.5].erfinv(), tensor![0.0, 0.476936]);";

        /// The standard normal distribution function.
        #[doc(alias = "normal_cdf")]
        fn ndtr() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1.0].ndtr(), tensor![0.5, 0.841345]);";

        /// The logarithm of [`ndtr`](Tensor::ndtr), without underflow.
        fn log_ndtr() for IsFloat -> K,
        "assert_close!(tensor![-40.0, 1.0].log_ndtr(), tensor![-804.6084, -0.172754]);";

        /// The inverse of [`ndtr`](Tensor::ndtr), from 0 to 1.
        #[doc(alias = "probit")]
        fn ndtri() for IsFloat -> K,
        "assert_close!(tensor![0.5, 0.875].ndtri(), tensor![0.0, 1.150349]);";

        /// The logarithm of the magnitude of the gamma function.
        #[doc(alias = "gammaln", alias = "ln_gamma")]
        fn lgamma() for IsFloat -> K,
        "assert_close!(tensor![1.0, 5.0].lgamma(), tensor![0.0, 3.178054]);";

        /// The derivative of [`lgamma`](Tensor::lgamma).
        #[doc(alias = "psi")]
        fn digamma() for IsFloat -> K,
        "assert_close!(tensor![1.0, 5.0].digamma(), tensor![-0.577216, 1.506118]);";
    }

    binary_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (Broadcast<R::Shape>);

        /// The regularised lower incomplete gamma function: the share below `x` of the gamma distribution of shape `self`.
        ///
        /// The gradient of the shape has no closed form, and is NaN.
        #[doc(alias = "gammainc")]
        fn igamma(x) for IsFloat -> K,
        "assert_close!(tensor![1.0, 3.0].igamma(2.0), tensor![0.864665, 0.323324]);";

        /// One minus [`igamma`](Tensor::igamma), accurate in the tail. The gradient of the shape is NaN.
        #[doc(alias = "gammaincc")]
        fn igammac(x) for IsFloat -> K,
        "assert_close!(tensor![1.0, 3.0].igammac(2.0), tensor![0.135335, 0.676676]);";

        /// Hurwitz's zeta function: the sum of `(q + k).pow(-self)` over `k` from 0. It is Riemann's where `q` is 1.
        ///
        /// The exponent must be above 1. Its gradient has no closed form, and is NaN.
        fn zeta(q) for IsFloat -> K,
        "assert_close!(tensor![2.0, 4.0].zeta(1.0), tensor![1.644934, 1.082323]);";
    }

    /// The derivative of [`digamma`](Tensor::digamma) of this `order`, which may be 0.
    #[doc = example!("assert_close!(tensor![1.0, 2.0].polygamma(1), tensor![1.644934, 0.644934]);")]
    #[track_caller]
    #[doc(alias = "trigamma")]
    pub fn polygamma(&self, order: u32) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.polygamma(order), self.dims)
    }

    /// The logarithm of the multivariate gamma function, for elements above `(dimension - 1) / 2`.
    #[doc = example!("assert_close!(tensor![1.0, 3.0].mvlgamma(2), tensor![1.14473, 1.550195]);")]
    /// # Panics
    /// If `dimension` is 0.
    #[track_caller]
    #[doc(alias = "multigammaln")]
    pub fn mvlgamma(&self, dimension: usize) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.mvlgamma(dimension), self.dims)
    }
}

/// The Bessel and Airy functions. Those of the second kind are NaN below zero.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    elementwise_methods! {
        /// The Bessel function of the first kind, of order 0.
        #[doc(alias = "j0")]
        fn bessel_j0() for IsFloat -> K,
        "assert_close!(tensor![1.0, 5.0].bessel_j0(), tensor![0.765198, -0.177597]);";

        /// The Bessel function of the first kind, of order 1.
        #[doc(alias = "j1")]
        fn bessel_j1() for IsFloat -> K,
        "assert_close!(tensor![1.0, 5.0].bessel_j1(), tensor![0.440051, -0.327579]);";

        /// The Bessel function of the second kind, of order 0.
        #[doc(alias = "y0")]
        fn bessel_y0() for IsFloat -> K,
        "assert_close!(tensor![1.0, 5.0].bessel_y0(), tensor![0.088257, -0.308518]);";

        /// The Bessel function of the second kind, of order 1.
        #[doc(alias = "y1")]
        fn bessel_y1() for IsFloat -> K,
        "assert_close!(tensor![1.0, 5.0].bessel_y1(), tensor![-0.781213, 0.147863]);";

        /// `sin(x) / x`, which is 1 at zero.
        fn spherical_bessel_j0() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1.0].spherical_bessel_j0(), tensor![1.0, 0.841471]);";

        /// The modified Bessel function of the first kind, of order 0.
        #[doc(alias = "modified_bessel_i0")]
        fn i0() for IsFloat -> K,
        "assert_close!(tensor![0.0, 2.0].i0(), tensor![1.0, 2.279585]);";

        /// The modified Bessel function of the first kind, of order 1.
        #[doc(alias = "modified_bessel_i1")]
        fn i1() for IsFloat -> K,
        "assert_close!(tensor![0.0, 2.0].i1(), tensor![0.0, 1.590637]);";

        /// `exp(-|x|) * i0(x)`, without overflow.
        fn i0e() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1000.0].i0e(), tensor![1.0, 0.012617]);";

        /// `exp(-|x|) * i1(x)`, without overflow.
        fn i1e() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1000.0].i1e(), tensor![0.0, 0.012611]);";

        /// The modified Bessel function of the second kind, of order 0.
        #[doc(alias = "k0")]
        fn modified_bessel_k0() for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].modified_bessel_k0(), tensor![0.924419, 0.113894]);";

        /// The modified Bessel function of the second kind, of order 1.
        #[doc(alias = "k1")]
        fn modified_bessel_k1() for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].modified_bessel_k1(), tensor![1.656441, 0.139866]);";

        /// `exp(x) * modified_bessel_k0(x)`, without underflow.
        #[doc(alias = "k0e")]
        fn scaled_modified_bessel_k0() for IsFloat -> K,
        "assert_close!(tensor![0.5, 1000.0].scaled_modified_bessel_k0(), tensor![1.524109, 0.039628]);";

        /// `exp(x) * modified_bessel_k1(x)`, without underflow.
        #[doc(alias = "k1e")]
        fn scaled_modified_bessel_k1() for IsFloat -> K,
        "assert_close!(tensor![0.5, 1000.0].scaled_modified_bessel_k1(), tensor![2.73101, 0.039648]);";

        /// The Airy function of the first kind.
        fn airy_ai() for IsFloat -> K,
        "assert_close!(tensor![-2.0, 1.0].airy_ai(), tensor![0.227407, 0.135292]);";
    }
}
