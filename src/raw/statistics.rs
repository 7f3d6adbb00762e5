//! Reductions of real numbers that take more than one step. Between steps, half precision is held in f32.

use super::{
    AxisSet, DynTensor, Elementwise, Operand, op,
    reduction::{Reduced, count_over, reduction_methods},
};
use crate::{
    backend::Reduction,
    base::{Class, DType, Result, ensure},
    ir::{Composite, Sym, composite},
};

impl DynTensor {
    reduction_methods! {
        /// The mean.
        #[errors = "the tensor is not `Float`"]
        mean mean_keep mean_all() -> DynTensor = |x: &DynTensor, axes| mean(x, axes, x.dtype());

        /// The variance: the squared deviations' sum, over their count less `correction`.
        #[errors = "the tensor is not `Float`"]
        var var_keep var_all(correction: usize) -> DynTensor = variance;

        /// The standard deviation, which is the square root of the variance.
        #[errors = "the tensor is not `Float`"]
        std std_keep std_all(correction: usize) -> DynTensor = standard_deviation;

        /// The logarithm of the sum of exponentials, without overflow.
        #[errors = "the tensor is not `Float`"]
        logsumexp logsumexp_keep logsumexp_all() -> DynTensor = log_sum_exp;

        /// The norm of the given `order`: 2 for the Euclidean length.
        #[errors = "the tensor is not `Float`, `order` is NaN or is infinite over an empty axis"]
        vector_norm vector_norm_keep vector_norm_all(order: f64) -> DynTensor = vector_norm;
    }

    /// The sum of `function` over `axes`, which stay with size 1. Its operands are this tensor and `other`.
    pub(super) fn wide_sum(&self, function: &'static Composite, other: Operand, axes: &[usize]) -> Result<DynTensor> {
        let operands = &mut [self.into(), other];
        Elementwise::new(function, operands)?.storing(self.dtype().accumulator()).reduce(Reduction::Sum, axes)
    }
}

/// The last step, which rounds to the result's precision.
pub(super) fn finish<const N: usize>(
    function: &'static Composite,
    mut operands: [Operand; N],
    dtype: DType,
) -> Result<DynTensor> {
    Elementwise::new(function, &mut operands)?.storing(dtype).run()
}

fn quotient() -> &'static Composite {
    composite!(Float, |total, count| total / count)
}

fn mean(x: &DynTensor, axes: &[usize], dtype: DType) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float])?;
    let total = x.reduced_as(Reduction::Sum, axes, x.dtype().accumulator())?;
    finish(quotient(), [total.into(), (count_over(x, axes) as f64).into()], dtype)
}

/// The sum of squared deviations from the mean, and what to divide it by. Two passes keep a large mean from cancelling.
fn spread(x: &DynTensor, axes: &[usize], correction: usize) -> Result<[Operand<'static>; 2]> {
    let mean = mean(x, axes, x.dtype().accumulator())?;
    let total = x.wide_sum(composite!(Float, |x, mean| (x - mean) * (x - mean)), mean.into(), axes)?;
    Ok([total.into(), (count_over(x, axes).saturating_sub(correction) as f64).into()])
}

fn variance(x: &DynTensor, axes: &[usize], correction: usize) -> Result<DynTensor> {
    finish(quotient(), spread(x, axes, correction)?, x.dtype())
}

fn standard_deviation(x: &DynTensor, axes: &[usize], correction: usize) -> Result<DynTensor> {
    finish(composite!(Float, |total, count| root(total / count)), spread(x, axes, correction)?, x.dtype())
}

fn log_sum_exp(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float])?;
    // The result does not depend on the shift, so no gradient need flow through it. Infinities cannot be subtracted.
    let shift: Operand = if count_over(x, axes) == 0 {
        0.0.into()
    } else {
        let largest = x.detach().reduced(Reduction::Max, axes)?;
        finish(composite!(Float, |x| x.abs().eq(f64::INFINITY).select(0.0, x)), [largest.into()], x.dtype())?.into()
    };
    let total = x.wide_sum(composite!(Float, |x, shift| (x - shift).exp()), shift.borrowed(), axes)?;
    finish(composite!(Float, |total, shift| total.log() + shift), [total.into(), shift], x.dtype())
}

fn vector_norm(x: &DynTensor, axes: &[usize], order: f64) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float])?;
    ensure!(!order.is_nan(), Value, "the order of a norm cannot be NaN");
    let over = |function, reduction, dtype| {
        Elementwise::new(function, &mut [x.into()])?.storing(dtype).reduce(reduction, axes)
    };
    let magnitude = composite!(Float, |x| x.abs());
    match order {
        0.0 => over(composite!(Float, |x| x.ne(0.0).select(1.0, 0.0)), Reduction::Sum, x.dtype()),
        1.0 => over(magnitude, Reduction::Sum, x.dtype()),
        2.0 => {
            let total = over(composite!(Float, |x| x * x), Reduction::Sum, x.dtype().accumulator())?;
            finish(composite!(Float, |total| root(total)), [total.into()], x.dtype())
        }
        f64::INFINITY => over(magnitude, Reduction::Max, x.dtype()),
        f64::NEG_INFINITY => over(magnitude, Reduction::Min, x.dtype()),
        _ => {
            let power = composite!(Float, |x, exponent| power_of_magnitude(x, exponent));
            finish(power, [x.wide_sum(power, order.into(), axes)?.into(), order.recip().into()], x.dtype())
        }
    }
}

/// The square root, with a derivative of zero at zero, where a length has a corner.
fn root(x: Sym) -> Sym {
    x.sqrt().with_derivative(&[x], &[|at| over_unless_zero(at.g * 0.5, at.y)])
}

fn power_of_magnitude<'g>(x: Sym<'g>, exponent: Sym<'g>) -> Sym<'g> {
    x.abs().pow(exponent).with_derivative(&[x, exponent], &[|at| over_unless_zero(at.g * at.b * at.y, at.a)])
}

fn over_unless_zero<'g>(numerator: Sym<'g>, denominator: Sym<'g>) -> Sym<'g> {
    let is_zero = denominator.eq(0.0);
    is_zero.select(0.0, numerator / is_zero.select(1.0, denominator))
}
