//! Slopes and integrals of a function from its samples along an axis. Half precision is computed in f32.

use crate::{
    backend::{Reduction, Scan},
    base::{Class, DType, Result, bail, ensure},
    raw::{DynTensor, Operand, op},
};

impl DynTensor {
    /// The integral along `axis` by the trapezoid rule. See [`Tensor::trapezoid`](crate::Tensor::trapezoid).
    ///
    /// `spacing` is the step between samples, as a number or a tensor of rank 0. Otherwise it gives their coordinates:
    /// a vector along `axis`, or a tensor that broadcasts to this one and is as long on that axis.
    ///
    /// # Errors
    /// If an operand is neither `Float` nor `Complex`, or is on another device, there is no such axis, or the
    /// coordinates do not fit.
    #[track_caller]
    #[doc(alias = "trapz")]
    pub fn trapezoid<'a>(&self, axis: isize, spacing: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let spacing = spacing.into();
        op("trapezoid", || {
            let samples = Samples::new(self, axis, &spacing)?;
            let total = samples.areas()?.reduced(Reduction::Sum, &[samples.axis])?;
            total.in_precision(samples.dtype)?.squeezed(&[samples.axis])
        })
    }

    /// The running integral, which is one shorter along `axis`.
    /// See [`Tensor::cumulative_trapezoid`](crate::Tensor::cumulative_trapezoid).
    ///
    /// # Errors
    /// As for [`DynTensor::trapezoid`].
    #[track_caller]
    pub fn cumulative_trapezoid<'a>(&self, axis: isize, spacing: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let spacing = spacing.into();
        op("cumulative_trapezoid", || {
            let samples = Samples::new(self, axis, &spacing)?;
            samples.areas()?.scanned(Scan::Sum, samples.axis)?.in_precision(samples.dtype)
        })
    }

    /// The slope at each sample along `axis`, by finite differences. See [`Tensor::gradient`](crate::Tensor::gradient).
    ///
    /// # Errors
    /// As for [`DynTensor::trapezoid`], and if `edge_order` is not 1 or 2, or the axis is not longer than that.
    #[track_caller]
    pub fn gradient<'a>(&self, axis: isize, spacing: impl Into<Operand<'a>>, edge_order: usize) -> Result<DynTensor> {
        let spacing = spacing.into();
        op("gradient", || {
            let samples = Samples::new(self, axis, &spacing)?;
            ensure!(matches!(edge_order, 1 | 2), Value, "the order at the edges must be 1 or 2, not {edge_order}");
            ensure!(
                self.shape()[samples.axis] > edge_order,
                Shape,
                "an order of {edge_order} needs {} samples, which axis {} of {} lacks",
                edge_order + 1,
                self.axis_name(samples.axis),
                self.describe()
            );
            samples.slopes(edge_order)
        })
    }
}

struct Samples {
    values: DynTensor,
    /// The distance from each sample to the next, with the values' rank.
    steps: DynTensor,
    axis: usize,
    /// The result's precision.
    dtype: DType,
}

/// `x` without its last slice along `axis`, and without its first.
fn neighbours(x: &DynTensor, axis: usize) -> (DynTensor, DynTensor) {
    let size = x.shape()[axis];
    let pairs = size.saturating_sub(1);
    (x.narrowed(axis, 0, pairs), x.narrowed(axis, size - pairs, pairs))
}

fn differences(x: &DynTensor, axis: usize) -> Result<DynTensor> {
    let (earlier, later) = neighbours(x, axis);
    later.sub(earlier)
}

impl Samples {
    fn new(values: &DynTensor, axis: isize, spacing: &Operand) -> Result<Samples> {
        values.require("the tensor", &[Class::Float, Class::Complex])?;
        let (axis, rank) = (values.axis(axis)?, values.rank());
        let (size, mut dtype) = (values.shape()[axis], values.dtype());
        let spacing = match spacing.tensor() {
            Some(spacing) => {
                dtype = values.common_dtype(spacing)?;
                spacing.in_accumulator()?
            }
            None => DynTensor::ones(&[], dtype.real().accumulator(), values.device())?.mul(spacing.borrowed())?,
        };
        let (given, dtype) = (spacing.describe(), if spacing.is_complex() { dtype.complex() } else { dtype });
        let steps = match spacing.rank() {
            0 => spacing.expanded(&[size.saturating_sub(1)])?.along_axis(axis, rank)?,
            own => {
                let coordinates = if own == 1 { spacing.along_axis(axis, rank)? } else { spacing.clone() };
                let place = (axis + coordinates.rank()).checked_sub(rank);
                let Some(place) = place.filter(|&place| coordinates.shape()[place] == size) else {
                    let name = values.axis_name(axis);
                    bail!(Shape, "the coordinates {given} do not fit axis {name} of {}", values.describe())
                };
                coordinates.require_broadcast_to(values.describe())?;
                differences(&coordinates, place)?
            }
        };
        let steps = (steps.rank()..rank).try_fold(steps, |steps, _| steps.unsqueezed(0))?;
        Ok(Samples { values: values.in_accumulator()?, steps, axis, dtype })
    }

    fn areas(&self) -> Result<DynTensor> {
        let (earlier, later) = neighbours(&self.values, self.axis);
        earlier.add(later)?.mul(self.steps.mul(0.5)?)
    }

    /// Those of the parabola through each sample and its neighbours, from divided differences.
    fn slopes(&self, edge_order: usize) -> Result<DynTensor> {
        let (axis, chords) = (self.axis, differences(&self.values, self.axis)?.div(&self.steps)?);
        let (before, after) = neighbours(&self.steps, axis);
        let bends = differences(&chords, axis)?.div(before.add(after)?)?;
        let inner = neighbours(&chords, axis).0.add(bends.mul(before)?)?;

        let start = |x: &DynTensor| x.narrowed(axis, 0, 1);
        let end = |x: &DynTensor| x.narrowed(axis, x.shape()[axis] - 1, 1);
        let (mut first, mut last) = (start(&chords), end(&chords));
        if edge_order == 2 {
            first = first.sub(start(&bends).mul(start(&self.steps))?)?;
            last = last.add(end(&bends).mul(end(&self.steps))?)?;
        }
        DynTensor::joined(&[&first, &inner, &last], axis)?.in_precision(self.dtype)
    }
}
