//! Elementwise ops on the parts of a float: its sign, its exponent, its neighbours, and the values that are no numbers.

use super::{binary::binary_methods, unary::elementwise_methods, wrap_pair};
use crate::backend::Device;
use crate::base::{Bool, Int, Kind};
use crate::shape::{Broadcast, Broadcasted, Dims, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Inexact, IsFloat, Numeric, TensorOrNumber};

/// Signs, exponents and neighbours, and the values that are no numbers.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    elementwise_methods! {
        /// Whether the sign of each element is minus, as that of -0 is.
        #[doc(alias = "is_sign_negative")]
        fn signbit() for Numeric -> Bool,
        "assert_close!(tensor![-0.0, 0.0].signbit(), tensor![true, false]);";

        /// Whether each element is plus infinity.
        fn isposinf() for IsFloat -> Bool,
        "assert_close!(tensor![f32::INFINITY, -f32::INFINITY].isposinf(), tensor![true, false]);";

        /// Whether each element is minus infinity.
        fn isneginf() for IsFloat -> Bool,
        "assert_close!(tensor![f32::INFINITY, -f32::INFINITY].isneginf(), tensor![false, true]);";
    }

    binary_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (Broadcast<R::Shape>);

        /// The magnitude of each element, with the sign of `sign`.
        fn copysign(sign) for IsFloat -> K,
        "assert_close!(tensor![1.0, -2.0].copysign(tensor![-0.0, 3.0]), tensor![-1.0, 2.0]);";

        /// [`maximum`](Tensor::maximum), except that where just one operand is NaN it gives the other.
        fn fmax(other) for Numeric -> K,
        "assert_close!(tensor![f32::NAN, 5.0].fmax(2.0), tensor![2.0, 5.0]);";

        /// [`minimum`](Tensor::minimum), except that where just one operand is NaN it gives the other.
        fn fmin(other) for Numeric -> K,
        "assert_close!(tensor![f32::NAN, 1.0].fmin(2.0), tensor![2.0, 1.0]);";

        /// The next value of this precision after each element, on the way to `toward`.
        #[doc(alias = "next_up", alias = "next_down")]
        fn nextafter(toward) for IsFloat -> K,
        "assert_close!((tensor![1.0].nextafter(2.0) - 1.0) / f32::EPSILON, tensor![1.0]);";
    }

    /// Replaces NaN and the infinities, which get no gradient. `None` stands for the nearest finite value.
    #[doc = example!(
        "let x = tensor![f32::NAN, f32::INFINITY, -f32::INFINITY, 2.0];",
        "assert_close!(x.nan_to_num(0.0, Some(9.0), None), tensor![0.0, 9.0, f32::MIN, 2.0]);",
    )]
    #[track_caller]
    pub fn nan_to_num(&self, nan: f64, posinf: Option<f64>, neginf: Option<f64>) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.nan_to_num(nan, posinf, neginf), self.dims)
    }

    /// [`round`](Tensor::round) to `decimals` places after the point, or before it if that is negative.
    #[doc = example!(
        "assert_close!(tensor![1.234, 1250.0].round_decimals(2), tensor![1.23, 1250.0]);",
        "assert_close!(tensor![1.234, 1250.0].round_decimals(-2), tensor![0.0, 1200.0]);",
    )]
    #[track_caller]
    pub fn round_decimals(&self, decimals: i32) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.round_decimals(decimals), self.dims)
    }

    /// Each element as a mantissa, of a magnitude in `0.5..1`, and an i32 power of two. Both have this shape.
    ///
    /// Zero, NaN and the infinities are their own mantissas, with an exponent of 0.
    #[doc = example!(
        "let (mantissa, exponent) = tensor![-6.0, 0.125].frexp();",
        "assert_close!(mantissa, tensor![-0.75, 0.5]);",
        "assert_close!(exponent, tensor![3, -2]);",
    )]
    #[track_caller]
    pub fn frexp(&self) -> (Self, Tensor<Int, D, Dev>)
    where
        K: IsFloat,
    {
        wrap_pair(self.raw.frexp(), self.dims)
    }

    /// Each element times 2 to the power of `exponent`, which is `Int` or `Float`. It undoes [`frexp`](Tensor::frexp).
    ///
    /// The two broadcast together. The power itself may be too large or too small for the precision.
    #[doc = example!("assert_close!(tensor![-0.75, 0.5].ldexp(&tensor![3, -2]), tensor![-6.0, 0.125]);")]
    /// # Panics
    /// If two axes that [broadcasting](Broadcast) matches differ in size.
    #[track_caller]
    #[doc(alias = "scalbn")]
    pub fn ldexp<E: Dims>(&self, exponent: &Tensor<impl Numeric, E, Dev>) -> Tensor<K, Broadcasted<D, E>, Dev>
    where
        K: Inexact,
        D: Broadcast<E>,
    {
        let dims = matching::broadcast("ldexp", self.dims, exponent.dims);
        Tensor::wrap(self.raw.ldexp(self.meet("ldexp", exponent)), dims)
    }

    /// Whether each element is within `atol + rtol * |other|` of `other`. PyTorch's defaults are 1e-5 and 1e-8.
    ///
    /// The two broadcast together. An infinity is close only to itself, and NaN to nothing.
    #[doc = example!("assert_close!(tensor![100.5, 102.0].isclose(100.0, 0.01, 0.0), tensor![true, false]);")]
    /// # Panics
    /// If two axes that [broadcasting](Broadcast) matches differ in size, or a tolerance is negative.
    #[track_caller]
    pub fn isclose<R>(&self, other: R, rtol: f64, atol: f64) -> Tensor<Bool, Broadcasted<D, R::Shape>, Dev>
    where
        R: TensorOrNumber<K, Dev>,
        K: Inexact,
        D: Broadcast<R::Shape>,
    {
        let dims = matching::broadcast("isclose", self.dims, other.operand_dims());
        Tensor::wrap(self.raw.isclose(self.meet_value("isclose", other), rtol, atol), dims)
    }

    /// As [`isclose`](Tensor::isclose), but NaN is close to NaN.
    #[doc = example!("assert_close!(tensor![f32::NAN, 1.0].isclose_equal_nan(f32::NAN, 0.0, 0.0), tensor![true, false]);")]
    /// # Panics
    /// If two axes that [broadcasting](Broadcast) matches differ in size, or a tolerance is negative.
    #[track_caller]
    pub fn isclose_equal_nan<R>(&self, other: R, rtol: f64, atol: f64) -> Tensor<Bool, Broadcasted<D, R::Shape>, Dev>
    where
        R: TensorOrNumber<K, Dev>,
        K: Inexact,
        D: Broadcast<R::Shape>,
    {
        let dims = matching::broadcast("isclose_equal_nan", self.dims, other.operand_dims());
        Tensor::wrap(self.raw.isclose_equal_nan(self.meet_value("isclose_equal_nan", other), rtol, atol), dims)
    }
}
