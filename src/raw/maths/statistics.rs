//! Reductions that take more than one step. Between steps, half precision is held in f32, and
//! sums of squares in f64.

use super::reduction::{Reduced, count_over, reduction_methods};
use crate::{
    backend::Reduction,
    base::{Class, DType, Number, Result, Scalar, ensure},
    ir::{Composite, Sym, composite},
    raw::{AxisSet, DynTensor, Elementwise, Operand, op},
};

impl DynTensor {
    reduction_methods! {
        /// The mean.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        mean mean_keep mean_all() -> DynTensor = |x: &DynTensor, axes| mean(x, axes);

        /// The variance: the squared deviations' sum, over their count less `correction`.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        var var_keep var_all(correction: impl Number) -> DynTensor = |x, axes, by| variance(x, axes, Into::into(by));

        /// The standard deviation, which is the square root of the variance.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        std std_keep std_all(correction: impl Number) -> DynTensor = |x, axes, by| deviation(x, axes, Into::into(by));

        /// The variance and the mean.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        var_mean var_mean_keep var_mean_all(correction: impl Number) -> (DynTensor, DynTensor) =
            |x, axes, by| with_mean(x, axes, variance(x, axes, Into::into(by)));

        /// The standard deviation and the mean.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        std_mean std_mean_keep std_mean_all(correction: impl Number) -> (DynTensor, DynTensor) =
            |x, axes, by| with_mean(x, axes, deviation(x, axes, Into::into(by)));

        /// The sum of the values that are not NaN.
        #[errors = "the tensor is `Bool`"]
        nansum nansum_keep nansum_all() -> DynTensor = |x, axes| sum_of_numbers(x, axes, DynTensor::dtype(x));

        /// The mean of the values that are not NaN.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        nanmean nanmean_keep nanmean_all() -> DynTensor = mean_of_numbers;

        /// The logarithm of the sum of exponentials, without overflow.
        #[errors = "the tensor is neither `Float` nor `Complex`"]
        logsumexp logsumexp_keep logsumexp_all() -> DynTensor = log_sum_exp;

        /// The norm of the given `order`: 2 for the Euclidean length.
        #[errors = "the tensor is neither `Float` nor `Complex`, `order` is NaN or is infinite over an empty axis"]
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
    composite!(Float Complex, |total, count| total / count)
}

fn mean(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Complex])?;
    let total = x.reduced_as(Reduction::Sum, axes, x.dtype().accumulator())?;
    finish(quotient(), [total.into(), (count_over(x, axes) as f64).into()], x.dtype())
}

fn with_mean(x: &DynTensor, axes: &[usize], spread: Result<DynTensor>) -> Result<(DynTensor, DynTensor)> {
    Ok((spread?, mean(x, axes)?))
}

fn sum_of_numbers(x: &DynTensor, axes: &[usize], dtype: DType) -> Result<DynTensor> {
    let number = composite!(Float Int Complex, |x| x.eq(x).select(x, 0.0));
    Elementwise::new(number, &mut [x.into()])?.storing(dtype).reduce(Reduction::Sum, axes)
}

fn mean_of_numbers(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Complex])?;
    let (wide, count) = (x.dtype().accumulator(), x.eq(x)?.cast(DType::U8)?.reduced(Reduction::Sum, axes)?);
    finish(quotient(), [sum_of_numbers(x, axes, wide)?.into(), count.cast(wide.real())?.into()], x.dtype())
}

fn sum_in_f64<const N: usize>(
    function: &'static Composite,
    mut operands: [Operand; N],
    axes: &[usize],
) -> Result<DynTensor> {
    Elementwise::new(function, &mut operands)?.storing(DType::F64).reduce(Reduction::Sum, axes)
}

/// A power of two to multiply `x` by, so that its squares are well within the range of f64.
fn scale_for_squares(x: &DynTensor, axes: &[usize]) -> Result<Operand<'static>> {
    if x.dtype().real() != DType::F64 || count_over(x, axes) == 0 {
        return Ok(1.0.into());
    }
    let scale =
        composite!(Float, |size| size.gt(1e100).select(2_f64.powi(-600), size.lt(1e-100).select(2_f64.powi(600), 1.0)));
    Ok(finish(scale, [extreme_magnitude(&x.detach(), Reduction::Max, axes)?.into()], DType::F64)?.into())
}

fn extreme_magnitude(x: &DynTensor, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
    Elementwise::new(composite!(Float Complex, |x| x.abs()), &mut [x.into()])?.reduce(reduction, axes)
}

/// The sum of the squared deviations of `x * scale` from its mean. Two passes keep a large mean from cancelling.
fn spread(x: &DynTensor, scale: Operand, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Complex])?;
    if x.is_complex() {
        return spread(&x.real()?, scale.borrowed(), axes)?.add(spread(&x.imag()?, scale.borrowed(), axes)?);
    }
    let total = match scale.tensor() {
        Some(scale) => sum_in_f64(composite!(Float, |x, scale| x * scale), [x.into(), scale.into()], axes)?,
        None => x.reduced_as(Reduction::Sum, axes, DType::F64)?,
    };
    let mean = finish(quotient(), [total.into(), count_over(x, axes).into()], DType::F64)?;
    let squares = composite!(Float, |x, scale, mean| (x * scale - mean) * (x * scale - mean));
    sum_in_f64(squares, [x.into(), scale.borrowed(), mean.into()], axes)
}

fn degrees_of_freedom(x: &DynTensor, axes: &[usize], correction: Scalar) -> f64 {
    (count_over(x, axes) as f64 - correction.to_f64()).max(0.0)
}

fn variance(x: &DynTensor, axes: &[usize], correction: Scalar) -> Result<DynTensor> {
    let count = degrees_of_freedom(x, axes, correction);
    finish(quotient(), [spread(x, 1.0.into(), axes)?.into(), count.into()], x.dtype().real())
}

fn deviation(x: &DynTensor, axes: &[usize], correction: Scalar) -> Result<DynTensor> {
    let (count, scale) = (degrees_of_freedom(x, axes, correction), scale_for_squares(x, axes)?);
    let operands = [spread(x, scale.borrowed(), axes)?.into(), count.into(), scale];
    finish(composite!(Float, |total, count, scale| root(total / count) / scale), operands, x.dtype().real())
}

fn log_sum_exp(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Complex])?;
    // The result does not depend on the shift, so no gradient need flow through it. Infinities cannot be subtracted.
    let shift: Operand = if count_over(x, axes) == 0 {
        0.0.into()
    } else {
        let largest = x.detach().real()?.reduced(Reduction::Max, axes)?;
        finish(composite!(Float, |x| x.abs().eq(f64::INFINITY).select(0.0, x)), [largest.into()], x.dtype().real())?
            .into()
    };
    let total = x.wide_sum(composite!(Float Complex, |x, shift| (x - shift).exp()), shift.borrowed(), axes)?;
    finish(composite!(Float Complex, |total, shift| total.log() + shift), [total.into(), shift], x.dtype())
}

fn vector_norm(x: &DynTensor, axes: &[usize], order: f64) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Complex])?;
    if x.is_complex() {
        return vector_norm(&x.abs()?, axes, order);
    }
    ensure!(!order.is_nan(), Value, "the order of a norm cannot be NaN");
    let sum = |function| Elementwise::new(function, &mut [x.into()])?.reduce(Reduction::Sum, axes);
    match order {
        0.0 => sum(composite!(Float, |x| x.ne(0.0).select(1.0, 0.0))),
        1.0 => sum(composite!(Float, |x| x.abs())),
        2.0 => {
            let (squares, scale) =
                (composite!(Float, |x, scale| (x * scale) * (x * scale)), scale_for_squares(x, axes)?);
            let total = sum_in_f64(squares, [x.into(), scale.borrowed()], axes)?;
            finish(composite!(Float, |total, scale| root(total) / scale), [total.into(), scale], x.dtype())
        }
        f64::INFINITY => extreme_magnitude(x, Reduction::Max, axes),
        f64::NEG_INFINITY => extreme_magnitude(x, Reduction::Min, axes),
        _ => norm_by_powers(x, axes, order),
    }
}

/// A high power leaves the range of any precision, so the element that counts for most is the unit.
fn norm_by_powers(x: &DynTensor, axes: &[usize], order: f64) -> Result<DynTensor> {
    let unit: Operand = if order.abs() <= 1.0 || count_over(x, axes) == 0 {
        1.0.into()
    } else {
        let size = extreme_magnitude(&x.detach(), if order > 0.0 { Reduction::Max } else { Reduction::Min }, axes)?;
        let usable = composite!(Float, |size| (size.gt(0.0) & size.lt(f64::INFINITY)).select(size, 1.0));
        finish(usable, [size.into()], x.dtype())?.into()
    };
    let power = composite!(Float, |x, unit, order| power_of_magnitude(x / unit, order));
    let total = Elementwise::new(power, &mut [x.into(), unit.borrowed(), order.into()])?
        .storing(x.dtype().accumulator())
        .reduce(Reduction::Sum, axes)?;
    let root = composite!(Float, |total, exponent, unit| power_of_magnitude(total, exponent) * unit);
    finish(root, [total.into(), order.recip().into(), unit], x.dtype())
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
