//! The Airy function.

use super::horner;
use crate::{
    base::Result,
    ir::{Sym, composite},
    raw::maths::unary::elementwise_methods,
    raw::{DynTensor, map, op},
};
use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_4};

/// The function and its slope at the integers from -9 to 9.
const AT_INTEGERS: [[f64; 2]; 19] = [
    [-0.022133721547341403, -0.9756639809263316],
    [-0.0527050503563862, 0.9355609381983065],
    [0.18428083525050565, -0.7710081684101265],
    [-0.3291451736298231, 0.3459354872813429],
    [0.35076100902411433, 0.32719281855444315],
    [-0.07026553294928951, -0.7906285753685813],
    [-0.37881429367765806, 0.3145837692165988],
    [0.22740742820168558, 0.618259020741691],
    [0.5355608832923521, -0.01016056711664521],
    [0.3550280538878172, -0.2588194037928068],
    [0.13529241631288141, -0.1591474412967932],
    [0.03492413042327438, -0.05309038443365363],
    [0.006591139357460719, -0.011912976705951319],
    [0.0009515638512048018, -0.001958640950204179],
    [0.00010834442813607442, -0.0002474138908684625],
    [9.947694360252889e-06, -2.4765200397034955e-05],
    [7.492128863997167e-07, -2.008150894738792e-06],
    [4.6922076160992316e-08, -1.3414392979067865e-07],
    [2.47116843087249e-09, -7.480641389658946e-09],
];

/// Of either series.
const TERMS: usize = 24;

impl DynTensor {
    elementwise_methods! {
        /// The Airy function of the first kind.
        airy_ai() for Float: |x| value(x);
    }
}

fn value(x: Sym) -> Sym {
    value_and_slope(x)[0].with_derivative(&[x], &[|at| at.g * slope(at.a)])
}

fn slope(x: Sym) -> Sym {
    value_and_slope(x)[1].with_derivative(&[x], &[|at| at.g * at.a * value(at.a)])
}

fn value_and_slope(x: Sym) -> [Sym; 2] {
    let (near, far) = (from_nearest_integer(x), asymptotic(x));
    [0, 1].map(|order| x.abs().lt(9.5).select(near[order], far[order]))
}

/// Taylor's series, whose coefficients follow from `y'' = x y`.
fn from_nearest_integer(x: Sym) -> [Sym; 2] {
    let centre = x.round();
    let mut coefficients = vec![x.constant(0.0); 2];
    for (integer, known) in (-9..).zip(AT_INTEGERS) {
        for order in 0..2 {
            coefficients[order] = centre.eq(f64::from(integer)).select(known[order], coefficients[order]);
        }
    }
    for k in 2..TERMS {
        let product = centre * coefficients[k - 2];
        let sum = if k == 2 { product } else { product + coefficients[k - 3] };
        coefficients.push(sum * (1.0 / (k * (k - 1)) as f64));
    }
    let step = x - centre;
    let start = [x.constant(0.0); 2];
    coefficients.iter().rev().fold(start, |[value, slope], &term| [value * step + term, slope * step + value])
}

/// The series in `1 / ζ`, where `ζ` is the exponent of the decay for positive `x`, and the phase for negative.
fn asymptotic(x: Sym) -> [Sym; 2] {
    // For the value and the slope, the coefficients of the even powers and of the odd ones.
    let mut coefficients = [[[0.0; TERMS / 2]; 2]; 2];
    let mut term = 1.0;
    for power in 0..TERMS {
        let k = power as f64;
        coefficients[0][power % 2][power / 2] = term;
        coefficients[1][power % 2][power / 2] = term * (1.0 + 6.0 * k) / (1.0 - 6.0 * k);
        term *= (6.0 * k + 1.0) * (6.0 * k + 5.0) / (72.0 * (k + 1.0));
    }
    let root = x.abs().sqrt();
    let zeta = 2.0 / 3.0 * x.abs() * root;
    let square = x.sign() / (zeta * zeta);
    let [[even, odd], [even_of_slope, odd_of_slope]] =
        coefficients.map(|[even, odd]| [horner(square, &even), horner(square, &odd) / zeta]);

    let (decay, phase) = (0.5 * (-zeta).exp(), zeta - FRAC_PI_4);
    let value = x.gt(0.0).select(decay * (even - odd), phase.cos() * even + phase.sin() * odd);
    let slope = x
        .gt(0.0)
        .select(decay * (odd_of_slope - even_of_slope), phase.sin() * even_of_slope - phase.cos() * odd_of_slope);
    [value * (0.5 * FRAC_2_SQRT_PI) / root.sqrt(), slope * (0.5 * FRAC_2_SQRT_PI) * root.sqrt()]
}
