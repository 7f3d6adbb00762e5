//! Products of all the factors but one. None divides by an operand, so zeros are exact at every order of derivative.
//!
//! A stretch of factors may overflow or vanish where the whole does not. So the factors are first scaled by powers of
//! two, which round nothing, and the result is scaled back.

use super::map;
use crate::{
    backend::{Combine, Scan},
    base::{DType, PerAxis, Result, Shape},
    ir::composite,
    raw::DynTensor,
};

/// For each element, the product of the others over `axes`.
pub(super) fn product_of_others(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    let order: PerAxis<usize> = (0..x.rank()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let moved = x.in_precision(x.dtype().accumulator())?.permuted(&order);
    let (kept, reduced) = moved.shape().split_at(x.rank() - axes.len());
    let rows = moved.reshaped(&[kept.iter().product(), reduced.iter().product()])?;

    let running = running_exponents(&rows, 1)?.round()?;
    let exponents = running.sub(shifted(&running, 1, 1, 0.0)?)?;
    let scaled = others_in_rows(&times_power_of_two(&rows.detach(), exponents.neg()?)?)?;
    let mut others = times_power_of_two(&scaled, exponents.sum_keep(&[1])?.sub(&exponents)?)?;
    if rows.is_differentiated() {
        // A further derivative leaves out more factors, so it may be in range where this scale is not.
        let value = composite!(Float, |value, unscaled| value.with_derivative(&[unscaled], &[|at| at.g]));
        others = map(value, [others.into(), others_in_rows(&rows.in_precision(DType::F64)?)?.into()])?;
    }
    Ok(others.reshaped(moved.shape())?.unpermuted(&order))
}

fn others_in_rows(rows: &DynTensor) -> Result<DynTensor> {
    let before = shifted(&rows.scanned(Scan::Prod, 1)?, 1, 1, 1.0)?;
    before.mul(shifted(&rows.flipped(1).scanned(Scan::Prod, 1)?, 1, 1, 1.0)?.flipped(1))
}

/// For each element, in f64, the product of the others along `axis` that have the same place. No place is negative.
pub(super) fn product_of_partners(x: &DynTensor, places: &DynTensor, axis: usize) -> Result<DynTensor> {
    let order = places.sort_order(axis, false)?;
    let (x, places) =
        (x.in_precision(DType::F64)?.gathered(axis, &order, false)?, places.gathered(axis, &order, false)?);
    let product_before = |x: &DynTensor, places: &DynTensor| -> Result<DynTensor> {
        let partner =
            |x: &DynTensor, by| places.eq(shifted(places, axis, by, -1.0)?)?.if_else(shifted(x, axis, by, 1.0)?, 1.0);
        let mut reaches = (0..).map(|doublings| 1 << doublings).take_while(|&reach| reach < x.shape()[axis]);
        reaches.try_fold(partner(x, 1)?, |product, reach| product.mul(partner(&product, reach)?))
    };
    let after = product_before(&x.flipped(axis), &places.flipped(axis))?.flipped(axis);
    x.zeros_like()?.scattered(Combine::Replace, axis, &order, false, &product_before(&x, &places)?.mul(after)?)
}

/// The logarithm to base 2 of each running product of the magnitudes that have one. It is not tracked.
pub(super) fn running_exponents(x: &DynTensor, axis: usize) -> Result<DynTensor> {
    let exponent = composite!(Float, |x| (x.ne(0.0) & x.abs().lt(f64::INFINITY)).select(x.abs(), 1.0).log2());
    map(exponent, [x.detach().into()])?.scanned(Scan::Sum, axis)
}

/// The power may be out of range where the result is not, so it comes in two halves.
fn times_power_of_two(x: &DynTensor, exponents: DynTensor) -> Result<DynTensor> {
    let scaled = composite!(Float, |x, exponent, limit| {
        let exponent = exponent.max(limit * -2.0).min(limit * 2.0);
        let half = (exponent * 0.5).floor();
        x * half.exp2() * (exponent - half).exp2()
    });
    map(scaled, [x.into(), exponents.into(), largest_exponent(x.dtype()).into()])
}

/// The largest exponent whose power of two is a normal number, and has one as its reciprocal.
pub(super) fn largest_exponent(dtype: DType) -> f64 {
    f64::from(1 - if dtype == DType::F64 { f64::MIN_EXP } else { f32::MIN_EXP })
}

/// `x` moved `by` places towards the end of `axis`, with `fill` coming in at the front.
pub(super) fn shifted(x: &DynTensor, axis: usize, by: usize, fill: f64) -> Result<DynTensor> {
    let size = x.shape()[axis];
    let mut front = Shape::from_slice(x.shape());
    front[axis] = by.min(size);
    DynTensor::joined(&[&x.constant(&front, fill)?, &x.narrowed(axis, 0, size - front[axis])], axis)
}
