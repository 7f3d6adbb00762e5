//! Comparing tensors in tests.

use crate::{
    base::{Class, DType, Result, ensure, error},
    raw::{DynTensor, no_grad},
};
use num_complex::Complex64;

/// What [`assert_close!`](crate::assert_close) was told. Anything unset follows the precision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// The error allowed in proportion to the expected value.
    pub rtol: Option<f64>,
    /// The error allowed on top of that.
    pub atol: Option<f64>,
}

/// PyTorch's defaults for `torch.testing.assert_close`, as `(rtol, atol)`.
fn default_tolerance(dtype: DType) -> (f64, f64) {
    match dtype.real() {
        DType::F64 => (1e-7, 1e-7),
        DType::F32 => (1.3e-6, 1e-5),
        DType::F16 => (1e-3, 1e-5),
        DType::BF16 => (1.6e-2, 1e-5),
        _ => (0.0, 0.0),
    }
}

/// Panics with the worst element unless the tensors are close.
#[track_caller]
pub fn assert_close(found: &DynTensor, expected: &DynTensor, tolerance: Tolerance) {
    if let Err(error) = no_grad(|| compare(found, expected, tolerance)) {
        panic!("assert_close: {error}\n   found: {found}\nexpected: {expected}");
    }
}

fn compare(found: &DynTensor, expected: &DynTensor, tolerance: Tolerance) -> Result<()> {
    ensure!(found.class() == expected.class(), Kind, "the kinds differ: {} and {}", found.class(), expected.class());
    ensure!(
        found.shape() == expected.shape(),
        Shape,
        "the shapes differ: {} and {}",
        found.describe(),
        expected.describe()
    );
    let defaults = [found, expected].map(|tensor| default_tolerance(tensor.dtype()));
    let rtol = tolerance.rtol.unwrap_or(defaults[0].0.max(defaults[1].0));
    let atol = tolerance.atol.unwrap_or(defaults[0].1.max(defaults[1].1));

    let excess = |difference: f64, expected: f64| difference - (atol + rtol * expected.abs());
    let (count, worst) = if found.class() == Class::Float {
        worst_element(&found.to_vec::<f64>()?, &expected.to_vec()?, |a, b| match (a, b) {
            _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
            _ if a.is_finite() && b.is_finite() => excess((a - b).abs(), b),
            _ => f64::INFINITY,
        })
    } else if found.is_complex() {
        worst_element(&found.to_vec::<Complex64>()?, &expected.to_vec()?, |a, b| match (a, b) {
            _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
            _ if a.is_finite() && b.is_finite() => excess((a.re - b.re).hypot(a.im - b.im), b.re.hypot(b.im)),
            _ => f64::INFINITY,
        })
    } else {
        let (found, expected) = (found.to_int()?.to_vec::<i64>()?, expected.to_int()?.to_vec()?);
        worst_element(&found, &expected, |a, b| excess(a.abs_diff(b) as f64, b as f64))
    };
    let Some((position, values)) = worst else { return Ok(()) };
    let index = found.coordinates(position);
    let total = found.numel();
    Err(error!(
        Value,
        "{count} of {total} elements differ by more than atol {atol:e} + rtol {rtol:e}. The worst is at {index:?}: {values}"
    ))
}

/// How many elements have a positive excess, and the position and values of the one with the most.
fn worst_element<T: Copy + std::fmt::Debug>(
    found: &[T],
    expected: &[T],
    excess: impl Fn(T, T) -> f64,
) -> (usize, Option<(usize, String)>) {
    let failures = (0..found.len()).map(|i| (i, excess(found[i], expected[i]))).filter(|(_, excess)| *excess > 0.0);
    let worst = failures.clone().max_by(|a, b| a.1.total_cmp(&b.1));
    (failures.count(), worst.map(|(i, _)| (i, format!("found {:?}, expected {:?}", found[i], expected[i]))))
}
