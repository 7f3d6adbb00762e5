//! Activation functions.

use super::unary::elementwise_methods;
use crate::backend::Device;
use crate::base::Kind;
use crate::raw::Rng;
use crate::shape::Dims;
use crate::tensor::Tensor;
use crate::tensor::bounds::{Inexact, IsFloat, Numeric};

/// Activation functions. Each keeps the shape and the precision.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    elementwise_methods! {
        /// `max(x, 0)`. NaN stays NaN, and the gradient at zero is zero.
        fn relu() for Numeric -> K,
        "assert_close!(tensor![-1.0, 2.0].relu(), tensor![0.0, 2.0]);";

        /// `x` where it is positive, and `negative_slope * x` elsewhere. PyTorch's default slope is 0.01.
        fn leaky_relu(negative_slope) for IsFloat -> K,
        "assert_close!(tensor![-1.0, 2.0].leaky_relu(0.1), tensor![-0.1, 2.0]);";

        /// `x` where it is above `threshold`, and `value` elsewhere.
        fn threshold(threshold, value) for IsFloat -> K,
        "assert_close!(tensor![1.0, 2.0].threshold(1.0, 9.0), tensor![9.0, 2.0]);";

        /// `1.0507 * elu(1.6733)`, with the constants that keep a mean of 0 and a variance of 1 from layer to layer.
        fn selu() for IsFloat -> K,
        "assert_close!(tensor![-1.0, 2.0].selu(), tensor![-1.111331, 2.101402]);";

        /// `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere. PyTorch's default `alpha` is 1.
        fn elu(alpha) for IsFloat -> K,
        "assert_close!(tensor![-1.0, 2.0].elu(1.0), tensor![-0.632121, 2.0]);";

        /// `1 / (1 + exp(-x))`.
        #[doc(alias = "expit", alias = "logistic")]
        fn sigmoid() for Inexact -> K,
        "assert_close!(tensor![0.0, 2.0].sigmoid(), tensor![0.5, 0.880797]);";

        /// The logarithm of the sigmoid, without underflow.
        #[doc(alias = "log_sigmoid")]
        fn logsigmoid() for IsFloat -> K,
        "assert_close!(tensor![-200.0, 0.0].logsigmoid(), tensor![-200.0, -0.693147]);";

        /// `log(1 + exp(x))`, without overflow. [`softplus_with`](Tensor::softplus_with) takes PyTorch's `beta`.
        fn softplus() for IsFloat -> K,
        "assert_close!(tensor![0.0, 200.0].softplus(), tensor![0.693147, 200.0]);";

        /// `x * sigmoid(x)`.
        #[doc(alias = "swish")]
        fn silu() for Inexact -> K,
        "assert_close!(tensor![-1.0, 2.0].silu(), tensor![-0.268941, 1.761594]);";

        /// `x` times the standard normal distribution function of `x`. This is the exact form.
        #[doc(alias = "gelu_erf")]
        fn gelu() for IsFloat -> K,
        "assert_close!(tensor![-1.0, 2.0].gelu(), tensor![-0.158655, 1.9545]);";

        /// The approximation of [`gelu`](Tensor::gelu) by `tanh`, which GPT-2 was trained with.
        #[doc(alias = "gelu_new", alias = "approximate")]
        fn gelu_tanh() for IsFloat -> K,
        "assert_close!(tensor![-1.0, 2.0].gelu_tanh(), tensor![-0.158808, 1.954598]);";

        /// `x / 6 + 1 / 2`, clamped to `0..=1`.
        fn hardsigmoid() for IsFloat -> K,
        "assert_close!(tensor![-4.0, 1.5, 4.0].hardsigmoid(), tensor![0.0, 0.75, 1.0]);";

        /// 0 where `|x|` is at most `lambda`, and `x` elsewhere. PyTorch's default is 0.5.
        fn hardshrink(lambda) for IsFloat -> K,
        "assert_close!(tensor![-2.0, 0.5].hardshrink(0.5), tensor![-2.0, 0.0]);";

        /// `x - tanh(x)`.
        fn tanhshrink() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].tanhshrink(), tensor![0.0, 0.238406]);";

        /// `softplus(beta * x) / beta`, or `x` where `beta * x` is above `threshold`. PyTorch's defaults are 1 and 20.
        fn softplus_with(beta, threshold) for IsFloat -> K,
        "assert_close!(tensor![0.0, 1.0].softplus_with(2.0, 1.5), tensor![0.346574, 1.0]);";

        /// `x * hardsigmoid(x)`, as in MobileNetV3.
        fn hardswish() for IsFloat -> K,
        "assert_close!(tensor![-4.0, 1.5, 4.0].hardswish(), tensor![0.0, 1.125, 4.0]);";

        /// `x * tanh(softplus(x))`.
        fn mish() for IsFloat -> K,
        "assert_close!(tensor![-1.0, 2.0].mish(), tensor![-0.303401, 1.943959]);";

        /// `x / (1 + |x|)`.
        fn softsign() for Inexact -> K,
        "assert_close!(tensor![-1.0, 3.0].softsign(), tensor![-0.5, 0.75]);";
    }

    /// `x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere.
    #[doc = example!("assert_close!(tensor![-1.0, 2.0].celu(0.5), tensor![-0.432332, 2.0]);")]
    /// # Panics
    /// If `alpha` is zero.
    #[track_caller]
    pub fn celu(&self, alpha: f64) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.celu(alpha), self.dims)
    }

    /// Moves each element towards zero by `lambda`, but not past it. PyTorch's default is 0.5.
    #[doc = example!("assert_close!(tensor![-2.0, 0.25].softshrink(0.5), tensor![-1.5, 0.0]);")]
    /// # Panics
    /// If `lambda` is negative or NaN.
    #[track_caller]
    #[doc(alias = "soft_threshold")]
    pub fn softshrink(&self, lambda: f64) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.softshrink(lambda), self.dims)
    }

    /// [`leaky_relu`](Tensor::leaky_relu) with a random slope, from `lower` to `upper`, for each element.
    ///
    /// Training passes a generator. With `None`, as in evaluation, every slope is the mean of the two.
    /// PyTorch's default bounds are 1/8 and 1/3.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![-8.0];
    /// assert_eq!(x.rrelu(0.25, 0.5, None).item::<f32>()?, -3.0);
    /// let drawn: f32 = x.rrelu(0.25, 0.5, Some(&mut Rng::new(0))).item()?;
    /// assert!((-4.0..=-2.0).contains(&drawn));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `lower` is above `upper`, or either is not finite.
    #[track_caller]
    pub fn rrelu(&self, lower: f64, upper: f64, rng: Option<&mut Rng>) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.rrelu(lower, upper, rng), self.dims)
    }
}
