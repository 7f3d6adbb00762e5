//! Elementwise maths on one tensor.

use crate::backend::Device;
use crate::base::{Bool, Kind};
use crate::shape::Dims;
use crate::tensor::Tensor;
use crate::tensor::bounds::{Arithmetic, Inexact, IsFloat};

/// Declares methods that keep the shape, each with its numeric arguments, its kinds and its example.
macro_rules! elementwise_methods {
    ($($(#[$attribute:meta])* fn $name:tt($($number:ident),*) for $Kinds:tt -> $Out:ty, $example:literal;)*) => {$(
        $(#[$attribute])*
        #[doc = example!($example)]
        #[track_caller]
        pub fn $name(&self $(, $number: f64)*) -> Tensor<$Out, D, Dev>
        where
            K: $Kinds,
        {
            Tensor::wrap(self.raw.$name($($number),*), self.dims)
        }
    )*};
}

pub(super) use elementwise_methods;

/// Elementwise maths. Each keeps the shape and the precision. Half precision is computed in f32, and rounded once.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    elementwise_methods! {
        /// The magnitude of each element.
        #[doc(alias = "absolute")]
        fn abs() for Arithmetic -> K::Real,
        "assert_close!(tensor![-2, 3].abs(), tensor![2, 3]);";

        /// -1, 0 or 1, as each element is negative, zero or positive. NaN stays NaN. Of a complex number, its direction.
        #[doc(alias = "signum", alias = "sgn")]
        fn sign() for Arithmetic -> K,
        "assert_close!(tensor![-2.5, 0.0, 4.0].sign(), tensor![-1.0, 0.0, 1.0]);";

        /// Each element times itself.
        #[doc(alias = "sqr")]
        fn square() for Arithmetic -> K,
        "assert_close!(tensor![-2, 3].square(), tensor![4, 9]);";

        /// The square root of each element.
        fn sqrt() for Inexact -> K,
        "assert_close!(tensor![4.0, 2.25].sqrt(), tensor![2.0, 1.5]);";

        /// One over the square root of each element.
        fn rsqrt() for Inexact -> K,
        "assert_close!(tensor![4.0, 0.25].rsqrt(), tensor![0.5, 2.0]);";

        /// One over each element.
        #[doc(alias = "recip")]
        fn reciprocal() for Inexact -> K,
        "assert_close!(tensor![4.0, -0.5].reciprocal(), tensor![0.25, -2.0]);";

        /// Rounds down.
        fn floor() for IsFloat -> K,
        "assert_close!(tensor![-1.5, 1.5].floor(), tensor![-2.0, 1.0]);";

        /// Rounds up.
        fn ceil() for IsFloat -> K,
        "assert_close!(tensor![-1.5, 1.5].ceil(), tensor![-1.0, 2.0]);";

        /// Rounds to the nearest whole number, and halves to the even one.
        fn round() for IsFloat -> K,
        "assert_close!(tensor![0.5, 1.5, 1.6].round(), tensor![0.0, 2.0, 2.0]);";

        /// Rounds towards zero.
        #[doc(alias = "fix")]
        fn trunc() for IsFloat -> K,
        "assert_close!(tensor![-1.5, 1.5].trunc(), tensor![-1.0, 1.0]);";

        /// The fractional part of each element, with its sign.
        #[doc(alias = "fract")]
        fn frac() for IsFloat -> K,
        "assert_close!(tensor![-1.25, 2.5].frac(), tensor![-0.25, 0.5]);";

        /// `e` to the power of each element.
        fn exp() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].exp(), tensor![1.0, 2.718282]);";

        /// 2 to the power of each element.
        fn exp2() for Inexact -> K,
        "assert_close!(tensor![-1.0, 3.0].exp2(), tensor![0.5, 8.0]);";

        /// `exp(x) - 1`, accurate near zero.
        #[doc(alias = "exp_m1")]
        fn expm1() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].expm1(), tensor![0.0, 1.718282]);";

        /// The natural logarithm of each element.
        #[doc(alias = "ln")]
        fn log() for Inexact -> K,
        "assert_close!(tensor![1.0, 2.0].log(), tensor![0.0, 0.693147]);";

        /// The logarithm to base 2.
        fn log2() for Inexact -> K,
        "assert_close!(tensor![0.5, 8.0].log2(), tensor![-1.0, 3.0]);";

        /// The logarithm to base 10.
        fn log10() for Inexact -> K,
        "assert_close!(tensor![0.1, 100.0].log10(), tensor![-1.0, 2.0]);";

        /// `log(1 + x)`, accurate near zero.
        #[doc(alias = "ln_1p")]
        fn log1p() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].log1p(), tensor![0.0, 0.693147]);";

        /// The sine of each element, in radians.
        fn sin() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].sin(), tensor![0.0, 0.841471]);";

        /// The cosine of each element, in radians.
        fn cos() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].cos(), tensor![1.0, 0.540302]);";

        /// The tangent of each element, in radians.
        fn tan() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].tan(), tensor![0.0, 1.557408]);";

        /// The inverse sine, in radians.
        #[doc(alias = "arcsin")]
        fn asin() for Inexact -> K,
        "assert_close!(tensor![0.0, 0.5].asin(), tensor![0.0, 0.523599]);";

        /// The inverse cosine, in radians.
        #[doc(alias = "arccos")]
        fn acos() for Inexact -> K,
        "assert_close!(tensor![1.0, 0.5].acos(), tensor![0.0, 1.047198]);";

        /// The inverse tangent, in radians.
        #[doc(alias = "arctan")]
        fn atan() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].atan(), tensor![0.0, 0.785398]);";

        /// The hyperbolic sine.
        fn sinh() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].sinh(), tensor![0.0, 1.175201]);";

        /// The hyperbolic cosine.
        fn cosh() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].cosh(), tensor![1.0, 1.543081]);";

        /// The hyperbolic tangent.
        fn tanh() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].tanh(), tensor![0.0, 0.761594]);";

        /// The inverse hyperbolic sine.
        #[doc(alias = "arcsinh")]
        fn asinh() for Inexact -> K,
        "assert_close!(tensor![0.0, 1.0].asinh(), tensor![0.0, 0.881374]);";

        /// The inverse hyperbolic cosine.
        #[doc(alias = "arccosh")]
        fn acosh() for Inexact -> K,
        "assert_close!(tensor![1.0, 2.0].acosh(), tensor![0.0, 1.316958]);";

        /// The inverse hyperbolic tangent.
        #[doc(alias = "arctanh")]
        fn atanh() for Inexact -> K,
        "assert_close!(tensor![0.0, 0.5].atanh(), tensor![0.0, 0.549306]);";

        /// The error function.
        fn erf() for IsFloat -> K,
        "assert_close!(tensor![0.0, 1.0].erf(), tensor![0.0, 0.842701]);";

        /// `sin(πx) / πx`, which is 1 at zero.
        fn sinc() for Inexact -> K,
        "assert_close!(tensor![0.0, 0.5, 1.0].sinc(), tensor![1.0, 0.63662, 0.0]);";

        /// Whether each element is NaN.
        #[doc(alias = "is_nan")]
        fn isnan() for Inexact -> Bool,
        "assert_close!(tensor![1.0, f32::NAN].isnan(), tensor![false, true]);";

        /// Whether each element is infinite.
        #[doc(alias = "is_infinite")]
        fn isinf() for Inexact -> Bool,
        "assert_close!(tensor![f32::NAN, f32::INFINITY].isinf(), tensor![false, true]);";

        /// Whether each element is neither infinite nor NaN.
        #[doc(alias = "is_finite")]
        fn isfinite() for Inexact -> Bool,
        "assert_close!(tensor![1.0, f32::NAN].isfinite(), tensor![true, false]);";
    }
}
