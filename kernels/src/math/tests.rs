use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use crate::elementwise::{FloatCompute, FloatUnary, Operand};
use crate::testing::{SPECIAL_VALUES, identical, on_every_isa, random_floats};

/// A function, its name in the documentation, and its reference.
type Case = (FloatUnary, &'static str, fn(f64) -> f64);

const CASES: [Case; 13] = [
    (FloatUnary::Exp, "exp", f64::exp),
    (FloatUnary::Exp2, "exp2", f64::exp2),
    (FloatUnary::Expm1, "expm1", f64::exp_m1),
    (FloatUnary::Log, "log", f64::ln),
    (FloatUnary::Log2, "log2", f64::log2),
    (FloatUnary::Log10, "log10", f64::log10),
    (FloatUnary::Log1p, "log1p", f64::ln_1p),
    (FloatUnary::Sin, "sin", f64::sin),
    (FloatUnary::Cos, "cos", f64::cos),
    (FloatUnary::Tanh, "tanh", f64::tanh),
    (FloatUnary::Sigmoid, "sigmoid", |x| 1.0 / (1.0 + (-x).exp())),
    (FloatUnary::Erf, "erf", libm::erf),
    (FloatUnary::NormalCdf, "normal_cdf", |x| 0.5 * libm::erfc(-x * FRAC_1_SQRT_2)),
];

/// The bound is read from the table in the documentation, so that the two cannot drift apart.
fn documented_bound(name: &str) -> f64 {
    let row = format!("//! | `{name}` |");
    let cell = include_str!("mod.rs").lines().find_map(|line| line.strip_prefix(&row)).expect("a row in the table");
    cell.trim_matches([' ', '|']).parse().expect("a number")
}

fn evaluate(op: FloatUnary, inputs: &[f32]) -> Vec<f32> {
    let mut results = vec![0.0; inputs.len()];
    f32::unary(op).call(Operand::Slice(inputs), &mut results);
    results
}

/// The error in units in the last place. It is infinite for a wrong NaN, infinity or sign.
fn ulp_error(actual: f32, exact: f64) -> f64 {
    if identical(actual.into(), (exact as f32).into()) {
        return 0.0;
    }
    if !actual.is_finite() || !(exact as f32).is_finite() || actual.is_sign_negative() != exact.is_sign_negative() {
        return f64::INFINITY;
    }
    let exponent = libm::ilogb(exact).max(f32::MIN_EXP - 1);
    (f64::from(actual) - exact).abs() / libm::ldexp(f32::EPSILON.into(), exponent)
}

/// A sample of all of `f32`, denser where the functions vary, and every neighbour of the hard points.
fn sweep() -> Vec<f32> {
    let everywhere = (0..=u32::MAX).step_by(65_537).map(f32::from_bits);
    let moderate = [0.25, 1.0, 4.0, 40.0]
        .into_iter()
        .flat_map(|scale| random_floats::<f32>(1, 30_000).into_iter().map(move |x| x * scale));
    let edges =
        [1.0, 4.0, 14.0, 87.336_55, 88.722_84, 103.972_08, 126.0, 128.0, 150.0, 4096.0, 262_144.0, f32::MIN_POSITIVE];
    let zeros_of_sin_and_cos = (1..170_000).step_by(41).chain(1..2700).map(|n| (f64::from(n) * FRAC_PI_2) as f32);
    let neighbours = edges.into_iter().flat_map(|edge| (edge.to_bits() - 64..edge.to_bits() + 64).map(f32::from_bits));
    let hard = neighbours.chain(zeros_of_sin_and_cos).chain([f32::MAX]).flat_map(|x| [x, -x]);
    everywhere.chain(moderate).chain(hard).chain(SPECIAL_VALUES.map(|x| x as f32)).collect()
}

#[test]
fn errors_are_within_the_documented_bounds() {
    let inputs = sweep();
    for (op, name, reference) in CASES {
        let bound = documented_bound(name);
        let exact: Vec<f64> = inputs.iter().map(|&x| reference(x.into())).collect();
        on_every_isa(|| {
            for ((x, actual), &exact) in inputs.iter().zip(evaluate(op, &inputs)).zip(&exact) {
                let error = ulp_error(actual, exact);
                assert!(error <= bound, "{name}({x:e}) is {actual:e}, which is {error} ULP from {exact:e}");
            }
        });
    }
}

#[test]
fn a_result_does_not_depend_on_its_place_or_its_neighbours() {
    let mut inputs = random_floats::<f32>(2, 115);
    for (slot, special) in inputs.iter_mut().step_by(7).zip(SPECIAL_VALUES) {
        *slot = special as f32;
    }
    on_every_isa(|| {
        for (op, name, _) in CASES {
            for (&x, among_others) in inputs.iter().zip(evaluate(op, &inputs)) {
                assert!(identical(evaluate(op, &[x])[0].into(), among_others.into()), "{name}({x:e})");
            }
        }
    });
}

#[test]
fn round_values_are_exact() {
    let integers: Vec<f32> = (-149..128_i16).map(f32::from).collect();
    let powers: Vec<f32> = integers.iter().map(|&n| f64::from(n).exp2() as f32).collect();
    let infinities = [f32::NEG_INFINITY, 0.0, f32::INFINITY];
    on_every_isa(|| {
        assert_eq!(evaluate(FloatUnary::Exp2, &integers), powers);
        assert_eq!(evaluate(FloatUnary::Log2, &powers), integers);
        assert_eq!(evaluate(FloatUnary::Log10, &[1.0, 10.0, 100.0, 1e3, 1e6, 1e10]), [0.0, 1.0, 2.0, 3.0, 6.0, 10.0]);
        assert_eq!(evaluate(FloatUnary::Cos, &[0.0]), [1.0]);
        assert_eq!(evaluate(FloatUnary::Exp, &infinities), [0.0, 1.0, f32::INFINITY]);
        assert_eq!(evaluate(FloatUnary::Expm1, &infinities), [-1.0, 0.0, f32::INFINITY]);
        for op in [FloatUnary::Sigmoid, FloatUnary::NormalCdf] {
            assert_eq!(evaluate(op, &infinities), [0.0, 0.5, 1.0]);
        }
        for op in [FloatUnary::Tanh, FloatUnary::Erf] {
            assert_eq!(evaluate(op, &infinities), [-1.0, 0.0, 1.0]);
        }
    });
}

#[test]
fn double_precision_matches_the_references() {
    let inputs = [random_floats::<f64>(3, 200), SPECIAL_VALUES.to_vec(), vec![-30.0, -700.0]].concat();
    for (op, name, reference) in CASES {
        let mut results = inputs.clone();
        f64::unary(op).call(Operand::Output, &mut results);
        for (&x, actual) in inputs.iter().zip(results) {
            let exact = reference(x);
            assert!(identical(actual, exact) || (actual / exact - 1.0).abs() < 1e-15, "{name}({x:e}) is {actual:e}");
        }
    }
}
