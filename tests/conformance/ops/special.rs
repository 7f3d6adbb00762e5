//! The special functions, and the elementwise ops that need no typed call.

use super::unary::one;
use crate::call::{Call, Outcome, Stop};
use dimwise::{Operand, Result, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let (x, other) = (|| call.tensor(0), || call.get::<Operand>(1, "other"));
    let number = |position, name, default| call.optional(position, name).unwrap_or(default);
    let op = call.op.strip_prefix("special.").unwrap_or(&call.op);
    one(match op {
        "modified_bessel_i0" => x().i0(),
        "modified_bessel_i1" => x().i1(),
        "polygamma" => x().polygamma(call.get::<usize>(1, "n") as u32),
        "mvlgamma" => x().mvlgamma(call.get(1, "p")),
        "logit" => match call.optional(1, "eps") {
            Some(eps) => x().logit_clamped(eps),
            None => x().logit(),
        },
        "nan_to_num" => x().nan_to_num(number(1, "nan", 0.0), call.optional(2, "posinf"), call.optional(3, "neginf")),
        "frexp" => return Ok(<[DynTensor; 2]>::from(x().frexp()?).into()),
        "ldexp" => x().ldexp(&call.tensor(1)),
        "lerp" => x().lerp(other(), call.get::<Operand>(2, "weight")),
        "isclose" => {
            let (rtol, atol) = (number(2, "rtol", 1e-5), number(3, "atol", 1e-8));
            match call.optional(4, "equal_nan") {
                Some(true) => x().isclose_equal_nan(other(), rtol, atol),
                _ => x().isclose(other(), rtol, atol),
            }
        }
        "positive" => Ok(x()),
        "hardtanh" => {
            x().clamp(call.optional(1, "min_val").unwrap_or(-1.0), call.optional(2, "max_val").unwrap_or(1.0))
        }
        "relu6" => x().clamp(0, 6),
        "hardshrink" => x().hardshrink(number(1, "lambd", 0.5)),
        "softshrink" => x().softshrink(number(1, "lambd", 0.5)),
        _ => by_name(op, x, other).ok_or(Stop::Unknown)?,
    })
}

/// Applies an op that takes no settings, through the method of its name.
pub fn by_name(op: &str, x: impl Fn() -> DynTensor, other: impl Fn() -> Operand<'static>) -> Option<Result<DynTensor>> {
    macro_rules! call {
        ($($of_one:ident)*; $($of_two:ident)*) => {
            match op {
                $(stringify!($of_one) => Some(x().$of_one()),)*
                $(stringify!($of_two) => Some(x().$of_two(other())),)*
                _ => None,
            }
        };
    }
    call! {
        deg2rad rad2deg signbit isposinf isneginf selu tanhshrink entr erfc erfcx erfinv ndtr log_ndtr ndtri lgamma
        digamma bessel_j0 bessel_j1 bessel_y0 bessel_y1 spherical_bessel_j0 i0 i1 i0e i1e modified_bessel_k0
        modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1 airy_ai;

        bitwise_left_shift bitwise_right_shift gcd lcm copysign fmax fmin nextafter hypot logaddexp logaddexp2 xlogy
        xlog1py heaviside float_power igamma igammac zeta chebyshev_polynomial_t chebyshev_polynomial_u
        chebyshev_polynomial_v chebyshev_polynomial_w shifted_chebyshev_polynomial_t shifted_chebyshev_polynomial_u
        shifted_chebyshev_polynomial_v shifted_chebyshev_polynomial_w hermite_polynomial_h hermite_polynomial_he
        laguerre_polynomial_l legendre_polynomial_p
    }
}
