//! Elementwise maths on one tensor.

use crate::{
    base::Result,
    ir::{Sym, composite},
    raw::{DynTensor, map, op},
};
use std::f64::consts::PI;

/// Declares methods that apply a scalar function of the tensor's elements, and of some numbers, to the given kinds.
macro_rules! elementwise_methods {
    ($(
        $(#[$attribute:meta])*
        $name:ident($($number:ident),*) for $kind:ident $($other_kind:ident)*: |$x:ident| $result:expr;
    )*) => {$(
        $(#[$attribute])*
        #[doc = concat!("See [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        ///
        /// # Errors
        #[doc = concat!("If the tensor is not `", stringify!($kind), $("` or `", stringify!($other_kind),)* "`.")]
        #[track_caller]
        pub fn $name(&self $(, $number: f64)*) -> Result<DynTensor> {
            let function = composite!($kind $($other_kind)*, |$x $(, $number)*| $result);
            op(stringify!($name), || map(function, [self.into() $(, $number.into())*]))
        }
    )*};
}

pub(super) use elementwise_methods;

impl DynTensor {
    elementwise_methods! {
        /// The magnitude of each element.
        abs() for Float Int Complex: |x| x.abs();
        /// -1, 0 or 1, as each element is negative, zero or positive. Of a complex number, its direction.
        sign() for Float Int Complex: |x| x.sign();
        /// Each element times itself.
        square() for Float Int Complex: |x| x * x;
        /// The square root of each element.
        sqrt() for Float Complex: |x| x.sqrt();
        /// One over the square root of each element.
        rsqrt() for Float Complex: |x| x.rsqrt();
        /// One over each element.
        reciprocal() for Float Complex: |x| x.reciprocal();

        /// Rounds down.
        floor() for Float: |x| x.floor();
        /// Rounds up.
        ceil() for Float: |x| x.ceil();
        /// Rounds to the nearest whole number, and halves to the even one.
        round() for Float: |x| x.round();
        /// Rounds towards zero.
        trunc() for Float: |x| x.trunc();
        /// The fractional part of each element, with its sign.
        frac() for Float: |x| x - x.trunc();

        /// `e` to the power of each element.
        exp() for Float Complex: |x| x.exp();
        /// 2 to the power of each element.
        exp2() for Float Complex: |x| x.exp2();
        /// `exp(x) - 1`, accurate near zero.
        expm1() for Float Complex: |x| x.expm1();
        /// The natural logarithm of each element.
        log() for Float Complex: |x| x.log();
        /// The logarithm to base 2.
        log2() for Float Complex: |x| x.log2();
        /// The logarithm to base 10.
        log10() for Float Complex: |x| x.log10();
        /// `log(1 + x)`, accurate near zero.
        log1p() for Float Complex: |x| x.log1p();

        /// The sine of each element, in radians.
        sin() for Float Complex: |x| x.sin();
        /// The cosine of each element, in radians.
        cos() for Float Complex: |x| x.cos();
        /// The tangent of each element, in radians.
        tan() for Float Complex: |x| x.tan();
        /// The inverse sine, in radians.
        asin() for Float Complex: |x| x.asin();
        /// The inverse cosine, in radians.
        acos() for Float Complex: |x| x.acos();
        /// The inverse tangent, in radians.
        atan() for Float Complex: |x| x.atan();
        /// The hyperbolic sine.
        sinh() for Float Complex: |x| x.sinh();
        /// The hyperbolic cosine.
        cosh() for Float Complex: |x| x.cosh();
        /// The hyperbolic tangent.
        tanh() for Float Complex: |x| x.tanh();
        /// The inverse hyperbolic sine.
        asinh() for Float Complex: |x| x.asinh();
        /// The inverse hyperbolic cosine.
        acosh() for Float Complex: |x| x.acosh();
        /// The inverse hyperbolic tangent.
        atanh() for Float Complex: |x| x.atanh();

        /// The error function.
        erf() for Float: |x| x.erf();
        /// `sin(πx) / πx`, which is 1 at zero.
        sinc() for Float Complex: |x| sine_over_angle(x * PI);

        /// Whether each element is NaN.
        isnan() for Float Complex: |x| x.ne(x);
        /// Whether each element is infinite.
        isinf() for Float Complex: |x| x.any_plane(|x| x.abs().eq(f64::INFINITY));
        /// Whether each element is neither infinite nor NaN.
        isfinite() for Float Complex: |x| !x.any_plane(|x| !x.abs().lt(f64::INFINITY));
    }
}

/// Near zero the quotient's derivatives cancel to noise, so its series stands in. Each branch is given a harmless
/// argument where it is not taken, or its gradient of zero could become NaN.
pub(super) fn sine_over_angle(angle: Sym) -> Sym {
    let is_small = angle.abs().lt(0.25);
    let (small, large) = (is_small.select(angle, 0.0), is_small.select(1.0, angle));
    let squared = small * small;
    let ratios_of_terms = [10.0 * 11.0, 8.0 * 9.0, 6.0 * 7.0, 4.0 * 5.0, 2.0 * 3.0];
    let series = ratios_of_terms.iter().fold(angle.constant(1.0), |rest, ratio| 1.0 - squared * (1.0 / ratio) * rest);
    is_small.select(series, large.sin() / large)
}
