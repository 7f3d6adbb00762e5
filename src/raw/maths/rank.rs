//! Reductions that choose values by their place in sorted order.

use super::reduction::{Reduced, kept_shape, merge, reduction_methods};
use super::search::run_numbers;
use crate::{
    backend::{Combine, Reduction, Scan},
    base::{Class, DType, Result, Shape, ensure},
    ir::composite,
    raw::{AxisSet, DynTensor, Elementwise, map, op},
};

/// What a quantile is where it falls between two values.
///
/// ```
/// # use dimwise::prelude::*;
/// let x = tensor![0.0, 8.0];
/// assert_eq!(x.quantile_all(0.25, QuantileMethod::Linear).item::<f32>()?, 2.0);
/// assert_eq!(x.quantile_all(0.25, QuantileMethod::Higher).item::<f32>()?, 8.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QuantileMethod {
    /// The point on the straight line between them.
    #[default]
    Linear,
    /// The smaller one.
    Lower,
    /// The larger one.
    Higher,
    /// Their mean.
    Midpoint,
    /// The nearer one, or from halfway the one at an even place.
    Nearest,
}

#[derive(Clone, Copy, PartialEq)]
enum Nans {
    /// One NaN makes the result NaN.
    Spread,
    Skipped,
}

type Chosen = (DynTensor, DynTensor);

impl DynTensor {
    reduction_methods! {
        /// The middle value, or the lower of the two, and its position.
        #[errors = "a reduced axis is empty"]
        median median_keep median_all() -> Chosen = |x, axes| median(x, axes, Nans::Spread), then shared_by_ties;

        /// The median of the values that are not NaN, and its position.
        #[errors = "a reduced axis is empty"]
        nanmedian nanmedian_keep nanmedian_all() -> Chosen = |x, axes| median(x, axes, Nans::Skipped), then shared_by_ties;

        /// The `k`th smallest value, counting from 1, and its position.
        #[errors = "`k` is 0 or more than there are values"]
        kthvalue kthvalue_keep kthvalue_all(k: usize) -> Chosen = kth_value;

        /// The smallest of the most frequent values, and its last position.
        #[errors = "a reduced axis is empty"]
        mode mode_keep mode_all() -> Chosen = mode;

        /// The value below which the share `level` of the values lies.
        #[errors = "the tensor is not `Float`, `level` is outside `0..=1`, a reduced axis is empty"]
        quantile quantile_keep quantile_all(level: f64, method: QuantileMethod) -> DynTensor =
            |x, axes, level, method| quantile(x, axes, level, method, Nans::Spread);

        /// The quantile of the values that are not NaN.
        #[errors = "the tensor is not `Float`, `level` is outside `0..=1`, a reduced axis is empty"]
        nanquantile nanquantile_keep nanquantile_all(level: f64, method: QuantileMethod) -> DynTensor =
            |x, axes, level, method| quantile(x, axes, level, method, Nans::Skipped);
    }

    /// A quantile for each of `levels`, whose axes come first. See [`Tensor::quantiles`](crate::Tensor::quantiles).
    ///
    /// # Errors
    /// As for [`DynTensor::quantile`], and if the levels are not `Float` or are on another device.
    #[track_caller]
    pub fn quantiles(&self, axes: &[isize], levels: &DynTensor, method: QuantileMethod) -> Result<DynTensor> {
        op("quantiles", || quantiles(self, axes, levels, method, Nans::Spread))
    }

    /// The quantiles of the values that are not NaN. See [`Tensor::nanquantiles`](crate::Tensor::nanquantiles).
    ///
    /// # Errors
    /// As for [`DynTensor::quantiles`].
    #[track_caller]
    pub fn nanquantiles(&self, axes: &[isize], levels: &DynTensor, method: QuantileMethod) -> Result<DynTensor> {
        op("nanquantiles", || quantiles(self, axes, levels, method, Nans::Skipped))
    }
}

/// `x` with `axes` merged into its last axis, which must not be empty.
fn rows(x: &DynTensor, axes: &[usize]) -> Result<(DynTensor, usize)> {
    for &axis in axes {
        let name = x.axis_name(axis);
        ensure!(x.shape()[axis] > 0, Shape, "axis {name} of {} is empty, so it has no value to choose", x.describe());
    }
    let (merged, axis) = merge(x, axes)?;
    let last = merged.rank() - 1;
    Ok((merged.axis_moved(axis, last), last))
}

/// The value in each of `rows` at `positions`, and those, as a reduction of `x` that keeps `axes`.
fn chosen(x: &DynTensor, axes: &[usize], rows: &DynTensor, positions: &DynTensor) -> Result<Chosen> {
    let kept = kept_shape(x, axes);
    Ok((rows.gathered(rows.rank() - 1, positions, false)?.reshaped(&kept)?, positions.reshaped(&kept)?))
}

/// How many values along `axis` are not NaN. In sorted order they come first.
fn count_of_numbers(rows: &DynTensor, axis: usize) -> Result<DynTensor> {
    let one_if_number = composite!(Float Int Bool, |x| x.eq(x).cast(DType::I64));
    Elementwise::new(one_if_number, &mut [rows.into()])?.reduce(Reduction::Sum, &[axis])
}

fn median(x: &DynTensor, axes: &[usize], nans: Nans) -> Result<Chosen> {
    let (rows, last) = rows(x, axes)?;
    let middle = composite!(Int, |numbers, size, spread: Bool| {
        (spread & numbers.lt(size)).select(numbers, (numbers - 1.0).max(0.0) / 2.0)
    });
    let operands = [count_of_numbers(&rows, last)?.into(), rows.shape()[last].into(), (nans == Nans::Spread).into()];
    chosen(x, axes, &rows, &rows.sort_order(last, false)?.gathered(last, &map(middle, operands)?, false)?)
}

/// The same median of all of `x`, whose gradient is shared evenly by the elements that equal it.
fn shared_by_ties(x: &DynTensor, (value, position): Chosen) -> Result<Chosen> {
    if !x.is_differentiated() {
        return Ok((value, position));
    }
    let is_tie = composite!(Float, |x, median| x.eq(median) | (x.ne(x) & median.ne(median)));
    let (ties, wide) = (map(is_tie, [x.into(), (&value).into()])?, x.in_precision(x.dtype().accumulator())?);
    let mean = ties.if_else(&wide, 0.0)?.sum_all()?.div(ties.count_nonzero_all()?.cast(wide.dtype())?)?;
    let rerouted = composite!(Float, |value, mean| value.with_derivative(&[mean], &[|at| at.g]));
    Ok((Elementwise::new(rerouted, &mut [value.detach().into(), mean.into()])?.storing(x.dtype()).run()?, position))
}

fn kth_value(x: &DynTensor, axes: &[usize], k: usize) -> Result<Chosen> {
    let (rows, last) = rows(x, axes)?;
    let size = rows.shape()[last];
    ensure!((1..=size).contains(&k), Shape, "k is {k}, but the values of {} count from 1 to {size}", x.describe());
    chosen(x, axes, &rows, &rows.start_of_order(last, k, false)?.narrowed(last, k - 1, 1).row_major()?)
}

fn mode(x: &DynTensor, axes: &[usize]) -> Result<Chosen> {
    let (rows, last) = rows(x, axes)?;
    let order = rows.sort_order(last, false)?;
    let runs = run_numbers(&rows.detach().gathered(last, &order, false)?, last, &[])?;
    let lengths = runs.zeros_like()?.scattered(Combine::Add, last, &runs, false, &runs.constant(&[], 1.0)?)?;
    let longest = lengths.reduced(Reduction::ArgMax, &[last])?;
    let its_end = lengths.scanned(Scan::Sum, last)?.gathered(last, &longest, false)?.sub(1)?;
    chosen(x, axes, &rows, &order.gathered(last, &its_end, false)?)
}

fn quantile(x: &DynTensor, axes: &[usize], level: f64, method: QuantileMethod, nans: Nans) -> Result<DynTensor> {
    ensure!((0.0..=1.0).contains(&level), Value, "the level is {level}, not from 0 to 1");
    let level = DynTensor::filled(&[1], level.into(), DType::F64, x.device())?;
    at_levels(x, axes, &level, method, nans)?.reshaped(&kept_shape(x, axes))
}

fn quantiles(
    x: &DynTensor,
    axes: &[isize],
    levels: &DynTensor,
    method: QuantileMethod,
    nans: Nans,
) -> Result<DynTensor> {
    levels.require("the tensor of levels", &[Class::Float])?;
    let outside = map(composite!(Float, |level| !(level.ge(0.0) & level.le(1.0))), [levels.into()])?;
    let flat = levels.unless(&outside, &|| "a level is not from 0 to 1".into())?.reshaped(&[levels.numel()])?;
    let found = at_levels(x, &x.axes_or_none(axes)?, &flat, method, nans)?;
    let last = found.rank() - 1;
    found.axis_moved(last, 0).reshaped(&levels.shape().iter().chain(&found.shape()[..last]).copied().collect::<Shape>())
}

/// `x` without `axes`, and with a last axis for the vector `levels`.
fn at_levels(
    x: &DynTensor,
    axes: &[usize],
    levels: &DynTensor,
    method: QuantileMethod,
    nans: Nans,
) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float])?;
    let (rows, last) = rows(x, axes)?;
    let (size, order) = (rows.shape()[last], rows.sort_order(last, false)?);

    // In the level's own precision, 0.7 of 10 is 7. That must hold every place, though.
    let exact = if size > 1 << f32::MANTISSA_DIGITS { DType::F64 } else { levels.dtype().accumulator() };
    let place = composite!(Float, |level, numbers: Int, size: Int, spread: Bool| {
        let among_numbers = level * (numbers - 1.0).max(0.0).cast(DType::F64);
        (spread & numbers.lt(size)).select(numbers.cast(DType::F64), among_numbers)
    });
    let (numbers, spread) = (count_of_numbers(&rows, last)?, nans == Nans::Spread);
    let places = map(place, [levels.in_precision(exact)?.into(), numbers.into(), size.into(), spread.into()])?;

    let at = |places: DynTensor| rows.gathered(last, &order.gathered(last, &places.cast(DType::I64)?, false)?, false);
    let share = match method {
        QuantileMethod::Lower => return at(places.floor()?),
        QuantileMethod::Higher => return at(places.ceil()?),
        QuantileMethod::Nearest => return at(places.round()?),
        QuantileMethod::Midpoint => places.constant(&[], 0.5)?,
        QuantileMethod::Linear => places.sub(places.detach().floor()?)?,
    };
    // Each half counts from its own end, so both ends are exact. Equal infinities have no difference.
    let between = composite!(Float, |low, high, share| {
        let gap = (low.eq(high) & low.abs().eq(f64::INFINITY)).select(0.0, high - low);
        share.lt(0.5).select(low + share * gap, high - (1.0 - share) * gap)
    });
    let operands = &mut [at(places.floor()?)?.into(), at(places.ceil()?)?.into(), share.into()];
    Elementwise::new(between, operands)?.storing(x.dtype()).run()
}
