//! Reductions, scans and sorting.

use super::{Elementwise, allocate, elementwise::with_map, launch, view::identity};
use crate::{
    backend::{Device, Input, Kernel, Meta, Reduction, Scan},
    base::{Class, DType, Layout, PerAxis, Result, Shape, ShapeText, bail, error, per_axis},
    ir::composite,
    raw::{DynTensor, Operand, Site, no_grad, tape::Op},
};

/// Different axes, as positions from the front.
pub(crate) type AxisSet = PerAxis<usize>;

impl Elementwise<'_, '_> {
    /// Reduces the program's one result over `axes`, which stay with size 1. Untracked, that is a single pass.
    ///
    /// Sums and products of integers are i64, unless [`Elementwise::storing`] gives a `Float` result another precision.
    pub fn reduce(self, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
        let is_position = matches!(reduction, Reduction::ArgMax | Reduction::ArgMin);
        if !is_position && self.recording().is_some() {
            let (dtype, precision) = (self.result_dtype(0), self.precision());
            return self.storing(precision).run()?.reduced_as(reduction, axes, dtype);
        }
        self.reduce_unrecorded(reduction, axes)
    }

    fn reduce_unrecorded(self, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
        let value = self.result_dtype(0);
        let dtype = match reduction {
            Reduction::Sum | Reduction::Prod if value.is_int() => DType::I64,
            Reduction::Sum | Reduction::Prod | Reduction::Max | Reduction::Min => value,
            Reduction::ArgMax | Reduction::ArgMin => DType::I64,
        };
        let has_identity = matches!(reduction, Reduction::Sum | Reduction::Prod) || dtype == DType::Bool;
        let mut kept = self.shape.clone();
        for &axis in axes {
            if kept[axis] == 0 && !has_identity {
                let whole = self.operands.iter().filter_map(Operand::tensor).find(|x| *x.shape() == *self.shape);
                let shape = whole.map_or(ShapeText::unnamed(&self.shape), DynTensor::describe);
                let name = whole.map_or(axis.to_string(), |whole| whole.axis_name(axis));
                bail!(Shape, "axis {name} of {shape} is empty, so it has no largest or smallest value");
            }
            kept[axis] = 1;
        }
        let mut output = allocate(&self.device, Layout::contiguous(&kept), dtype);
        with_map(self.program, self.operands, self.precision(), |first| {
            let kernel = Kernel::Reduce { reduction, first: first.code(), shape: per_axis(&self.shape) };
            launch(&self.device, &kernel, first.inputs, &mut [&mut output])
        })?;
        Ok(DynTensor::new(output, self.device.clone()))
    }
}

impl DynTensor {
    /// Reduces over `axes`, which stay with size 1. Sums and products take `Float` and `Int` only.
    pub(crate) fn reduced(&self, reduction: Reduction, axes: &[usize]) -> Result<DynTensor> {
        self.reduced_as(reduction, axes, self.dtype())
    }

    /// As [`DynTensor::reduced`], with a `Float` result stored in `dtype`.
    pub(crate) fn reduced_as(&self, reduction: Reduction, axes: &[usize], dtype: DType) -> Result<DynTensor> {
        if matches!(reduction, Reduction::Sum | Reduction::Prod) {
            self.require("the tensor", &[Class::Float, Class::Int])?;
        }
        let result =
            Elementwise::new(identity(), &mut [self.into()])?.storing(dtype).reduce_unrecorded(reduction, axes)?;
        Ok(result.recorded(&[self], |result| match reduction {
            Reduction::Sum => Op::Sum,
            _ => Op::Reduce { reduction, input: self.clone(), result: result.clone() },
        }))
    }

    /// Undoes broadcasting: sums over the axes that `shape` was stretched on, and stores that in `dtype`.
    pub(crate) fn summed_to(&self, shape: &[usize], dtype: DType) -> Result<DynTensor> {
        let axes = DynTensor::stretched_axes(shape, self.shape());
        let summed =
            if axes.is_empty() { self.in_precision(dtype) } else { self.reduced_as(Reduction::Sum, &axes, dtype) };
        summed?.reshaped(shape)
    }

    /// The axes of `to` on which broadcasting changed the size of `from`.
    pub(crate) fn stretched_axes(from: &[usize], to: &[usize]) -> AxisSet {
        let mut padded = Shape::from_elem(1, to.len() - from.len());
        padded.extend_from_slice(from);
        (0..to.len()).filter(|&axis| padded[axis] != to[axis]).collect()
    }

    /// Running totals along `axis`. Those of integers are i64.
    pub(crate) fn scanned(&self, scan: Scan, axis: usize) -> Result<DynTensor> {
        self.require(
            "the tensor",
            if scan == Scan::LogSumExp { &[Class::Float] } else { &[Class::Float, Class::Int] },
        )?;
        let dtype = if self.dtype().is_int() { DType::I64 } else { self.dtype() };
        let mut output = allocate(self.device(), Layout::contiguous(self.shape()), dtype);
        launch(self.device(), &Kernel::Scan { scan, axis }, &[Input::Array(self.array())], &mut [&mut output])?;
        Ok(DynTensor::new(output, self.device().clone()).recorded(&[self], |result| match scan {
            Scan::Sum => Op::RunningSum { axis },
            _ => Op::Scan { scan, axis, input: self.clone(), result: result.clone() },
        }))
    }

    /// The i64 positions that would sort `axis`. The sort is stable, and NaN is largest.
    pub(crate) fn sort_order(&self, axis: usize, descending: bool) -> Result<DynTensor> {
        self.start_of_order(axis, self.shape()[axis], descending)
    }

    /// The first `count` positions of [`DynTensor::sort_order`].
    pub(crate) fn start_of_order(&self, axis: usize, count: usize, descending: bool) -> Result<DynTensor> {
        if count < self.shape()[axis] && !self.device().backend().sorts_partly() {
            return self.sort_order(axis, descending)?.narrowed(axis, 0, count).row_major();
        }
        let mut shape = self.layout().shape.clone();
        shape[axis] = count;
        let mut output = allocate(self.device(), Layout::contiguous(&shape), DType::I64);
        launch(self.device(), &Kernel::Sort { axis, descending }, &[Input::Array(self.array())], &mut [&mut output])?;
        Ok(DynTensor::new(output, self.device().clone()))
    }

    /// How many elements of this `Bool` tensor are true. This waits for the device.
    pub(crate) fn count_true(&self) -> Result<usize> {
        self.require("the mask", &[Class::Bool])?;
        match self.fault() {
            Some(fault) => Err(fault.clone()),
            None if self.numel() == 0 => Ok(0),
            None => self.device().backend().count(self.array()),
        }
    }

    /// Whether any element of this `Bool` tensor is true, for checks of the data. They all pass on `Meta`.
    pub(crate) fn is_known_to_hold_anywhere(&self) -> Result<bool> {
        Ok(Meta::from_any(self.device()).is_none() && self.count_true()? > 0)
    }

    /// This tensor, for an op that has `problem` if a new `mask`, which broadcasts to it, holds anywhere.
    ///
    /// A device that can fails each read of what is computed from the result, so that nothing waits. Any other gives
    /// `None`, and the caller looks now.
    pub(crate) fn guarded(&self, mask: &DynTensor, problem: &dyn Fn() -> String) -> Result<Option<DynTensor>> {
        let mask = mask.row_major()?;
        if mask.fault().is_some() || mask.numel() == 0 {
            return Ok(None);
        }
        let error = || error!(Value, "an earlier {} failed when it ran: {}", Site::current().op, problem());
        let Some(queued) = self.device().backend().refuse_late(mask.array(), &error) else { return Ok(None) };
        queued?;
        let harmless = composite!(Float Int, |x, mask: Bool| mask.select(x.constant(1.0), x));
        super::map(harmless, [self.into(), mask.into()]).map(Some)
    }

    /// The first of this `Int` tensor's values that lies outside `low..=high`. This waits for the device.
    pub(crate) fn first_outside(&self, low: i64, high: i64) -> Result<Option<i64>> {
        let outside = composite!(Int, |x, low, high| x.lt(low) | x.gt(high));
        let outside = super::map(outside, [self.into(), low.into(), high.into()])?;
        if !outside.is_known_to_hold_anywhere()? {
            return Ok(None);
        }
        Ok(no_grad(|| self.to_vec::<i64>())?.into_iter().find(|value| !(low..=high).contains(value)))
    }
}
