//! Short formulas that would overflow, cancel or give NaN at their edges if they were written out.

use super::{binary::binary_methods, unary::elementwise_methods};
use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Broadcast, Broadcast3, Broadcasted, Dims, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Inexact, IsFloat, Numeric, TensorOrNumber};

/// Short formulas, each in one pass and accurate at its edges.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    elementwise_methods! {
        /// Degrees as radians.
        #[doc(alias = "to_radians")]
        fn deg2rad() for IsFloat -> K,
        "assert_close!(tensor![0.0, 45.0].deg2rad(), tensor![0.0, 0.785398]);";

        /// Radians as degrees.
        #[doc(alias = "to_degrees")]
        fn rad2deg() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1.0].rad2deg(), tensor![0.0, 57.29578]);";

        /// `log(x / (1 - x))`, the inverse of the sigmoid. It is NaN outside `0..=1`.
        fn logit() for IsFloat -> K,
        "assert_close!(tensor![0.5, 0.75].logit(), tensor![0.0, 1.098612]);";

        /// [`logit`](Tensor::logit), with `x` held within `eps..=1 - eps`. An element that is moved gets no gradient.
        fn logit_clamped(eps) for IsFloat -> K,
        "assert_close!(tensor![0.0, 0.5].logit_clamped(0.25), tensor![-1.098612, 0.0]);";

        /// `-x log(x)`, which is 0 at zero and minus infinity below it.
        fn entr() for IsFloat -> K,
        "assert_close!(tensor![0.0, 0.5].entr(), tensor![0.0, 0.346574]);";
    }

    binary_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (Broadcast<R::Shape>);

        /// `sqrt(self² + other²)`, without overflow. Its gradient at the origin is NaN.
        fn hypot(other) for IsFloat -> K,
        "assert_close!(tensor![3.0, 0.0].hypot(4.0), tensor![5.0, 4.0]);";

        /// `log(exp(self) + exp(other))`, without overflow.
        fn logaddexp(other) for Inexact -> K,
        "assert_close!(tensor![0.0, 500.0].logaddexp(500.0), tensor![500.0, 500.6931]);";

        /// `log2(exp2(self) + exp2(other))`, without overflow.
        fn logaddexp2(other) for IsFloat -> K,
        "assert_close!(tensor![0.0, 500.0].logaddexp2(500.0), tensor![500.0, 501.0]);";

        /// `self * log(y)`, which is 0 where `self` is, unless `y` is NaN.
        fn xlogy(y) for IsFloat -> K,
        "assert_close!(tensor![0.0, 2.0].xlogy(tensor![0.0, 2.0]), tensor![0.0, 1.386294]);";

        /// `self * log(1 + y)`, which is 0 where `self` is, unless `y` is NaN.
        fn xlog1py(y) for IsFloat -> K,
        "assert_close!(tensor![0.0, 2.0].xlog1py(tensor![-1.0, 1.0]), tensor![0.0, 1.386294]);";

        /// The step function: 1 above zero, `at_zero` at it, and 0 elsewhere.
        fn heaviside(at_zero) for Numeric -> K,
        "assert_close!(tensor![-2.0, 0.0, 2.0].heaviside(0.5), tensor![0.0, 0.5, 1.0]);";

        /// [`pow`](Tensor::pow) computed in 64 bits, which the result has too.
        fn float_power(exponent) for Inexact -> K,
        "assert_close!(tensor![2.0, 3.0].float_power(200).log2(), tensor![200.0, 316.9925].to_dtype(F64), rtol = 1e-6);";
    }

    /// `self + weight * (end - self)`, which is exactly `end` where `weight` is 1. All three broadcast together.
    #[doc = example!("assert_close!(tensor![0.0, 4.0].lerp(8.0, tensor![0.25, 0.5]), tensor![2.0, 6.0]);")]
    /// # Panics
    /// If two axes that [broadcasting](Broadcast) matches differ in size.
    #[track_caller]
    pub fn lerp<E, W>(&self, end: E, weight: W) -> Tensor<K, D::Common, Dev>
    where
        E: TensorOrNumber<K, Dev>,
        W: TensorOrNumber<K, Dev>,
        K: Inexact,
        D: Broadcast3<E::Dims, W::Dims>,
    {
        let dims = self.dims.broadcast3("lerp", end.operand_dims(), weight.operand_dims());
        Tensor::wrap(self.raw.lerp(self.meet_value("lerp", end), self.meet_value("lerp", weight)), dims)
    }
}
