//! Giving the last axes new sizes, one axis at a time: interpolation and adaptive pooling.

use crate::{
    backend::Reduction,
    base::{Class, DType, Layout, Result, Shape, element_count, ensure},
    ir::{Composite, composite},
    raw::{DynTensor, Elementwise, Operand, map},
};

/// How [`crate::Tensor::interpolate`] finds a value between the old ones. It has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Position `i` takes the old value at `floor(i * old size / new size)`, which is worked out exactly.
    #[default]
    Nearest,
    /// A straight line along each axis, with the outer edges of the old and the new pixels lined up.
    #[doc(alias = "bilinear", alias = "trilinear")]
    Linear,
    /// A straight line along each axis, with the centres of the corner pixels lined up.
    #[doc(alias = "align_corners")]
    LinearAligned,
    /// A cubic through four neighbours along each axis, with the edges lined up as for `Linear`. It may overshoot.
    #[doc(alias = "bicubic")]
    Cubic,
}

impl DynTensor {
    /// Resamples the last axes, one for each of `sizes`. See [`crate::Tensor::interpolate`].
    ///
    /// # Errors
    /// If there are more sizes than axes, a new or an old size is 0, or the mode blends and the tensor is not `Float`.
    #[track_caller]
    #[doc(alias = "upsample", alias = "resize")]
    pub fn interpolate(&self, sizes: &[usize], mode: Interpolation) -> Result<DynTensor> {
        self.shape_op("interpolate", || {
            if mode == Interpolation::Nearest {
                return self.resized_by(sizes, self.dtype(), DynTensor::nearest_along);
            }
            self.require("the tensor", &[Class::Float])?;
            if mode == Interpolation::Cubic {
                return self.resized_by(sizes, self.dtype().accumulator(), DynTensor::cubic_along);
            }
            let aligned = mode == Interpolation::LinearAligned;
            self.resized_by(sizes, self.dtype().accumulator(), |x, axis, size| x.linear_along(axis, size, aligned))
        })
    }

    /// Averages the last two axes down to `sizes`. See [`crate::Tensor::adaptive_avg_pool2d`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or has fewer than two axes, or a new or an old size is 0.
    #[track_caller]
    pub fn adaptive_avg_pool2d(&self, sizes: [usize; 2]) -> Result<DynTensor> {
        self.shape_op("adaptive_avg_pool2d", || {
            self.require("the tensor", &[Class::Float])?;
            self.resized_by(&sizes, self.dtype().accumulator(), DynTensor::bin_means_along)
        })
    }

    /// Applies `resize`, in the precision `working`, to each of the last axes whose size changes.
    fn resized_by(
        &self,
        sizes: &[usize],
        working: DType,
        resize: impl Fn(&DynTensor, usize, usize) -> Result<DynTensor>,
    ) -> Result<DynTensor> {
        let shape = self.describe();
        ensure!(sizes.len() <= self.rank(), Shape, "{shape} has too few axes for the sizes {sizes:?}");
        let mut x = self.in_precision(working)?;
        for (axis, &size) in (self.rank() - sizes.len()..self.rank()).zip(sizes).rev() {
            let old = self.shape()[axis];
            ensure!(
                old > 0 && size > 0,
                Shape,
                "axis {} of {shape} cannot go from {old} to {size}",
                self.axis_name(axis)
            );
            // Positions are worked out from products of the two sizes.
            element_count(&[old + 1, size.saturating_add(1)])?;
            if size != old {
                x = resize(&x, axis, size)?;
            }
        }
        x.in_precision(self.dtype())
    }

    fn nearest_along(&self, axis: usize, size: usize) -> Result<DynTensor> {
        let source = composite!(Int, |position, old, new| position * old / new);
        let tables = self.position_tables(source, size, [self.shape()[axis].into(), size.into()])?;
        self.taken_along(axis, &tables[0])
    }

    fn linear_along(&self, axis: usize, size: usize, aligned: bool) -> Result<DynTensor> {
        let (old, new) = (self.shape()[axis] as f64, size as f64);
        let (step, start) =
            if aligned { ((old - 1.0) / (new - 1.0).max(1.0), 0.0) } else { (old / new, 0.5 * old / new - 0.5) };
        let neighbours = composite!(Float, |position: Int, step, start, last| => {
            let source = (position.cast(DType::F64) * step + start).max(0.0);
            let below = source.floor().min(last);
            [below.cast(DType::I64), (below + 1.0).min(last).cast(DType::I64), source - below]
        });
        let tables = self.position_tables(neighbours, size, [step.into(), start.into(), (old - 1.0).into()])?;
        let (below, above) = (self.taken_along(axis, &tables[0])?, self.taken_along(axis, &tables[1])?);
        let blend = composite!(Float, |below, above, share| below * (1.0 - share) + above * share);
        map(blend, [below.into(), above.into(), tables[2].along_axis(axis, self.rank())?.into()])
    }

    /// Keys's cubic convolution, with PyTorch's slope of -0.75 at the nearest neighbours. The edges repeat.
    fn cubic_along(&self, axis: usize, size: usize) -> Result<DynTensor> {
        let old = self.shape()[axis] as f64;
        let neighbour = composite!(Float, |position: Int, step, shift, last| => {
            let source = (position.cast(DType::F64) + 0.5) * step - 0.5;
            let place = source.floor() + shift;
            let distance = (source - place).abs();
            let near = (distance * 1.25 - 2.25) * distance * distance + 1.0;
            let far = (((distance - 5.0) * distance + 8.0) * distance - 4.0) * -0.75;
            [place.max(0.0).min(last).cast(DType::I64), distance.le(1.0).select(near, far)]
        });
        let share = |shift: f64| {
            let settings = [(old / size as f64).into(), shift.into(), (old - 1.0).into()];
            let tables = self.position_tables(neighbour, size, settings)?;
            self.taken_along(axis, &tables[0])?.mul(tables[1].along_axis(axis, self.rank())?)
        };
        [0.0, 1.0, 2.0].into_iter().try_fold(share(-1.0)?, |total, shift| total.add(share(shift)?))
    }

    /// Bin `i` runs from `floor(i * old / bins)` to `ceil((i + 1) * old / bins)`.
    fn bin_means_along(&self, axis: usize, bins: usize) -> Result<DynTensor> {
        let old = self.shape()[axis];
        let binned = |x: &DynTensor, longest: usize| {
            let mut shape = Shape::from_slice(self.shape());
            shape[axis] = longest;
            shape.insert(axis, bins);
            x.reshaped(&shape)
        };
        if old.is_multiple_of(bins) {
            let totals = binned(self, old / bins)?.reduced(Reduction::Sum, &[axis + 1])?;
            return totals.div((old / bins) as f64)?.squeezed(&[axis + 1]);
        }

        // Every bin gets as many slots as the longest could need. A spare slot has a weight of zero.
        let longest = old / bins + 2;
        let slots = composite!(Int, |slot, old, bins, longest| => {
            let bin = slot / longest;
            let (start, end) = (bin * old / bins, ((bin + 1.0) * old + bins - 1.0) / bins);
            let source = start + slot - bin * longest;
            [source.min(end - 1.0), source.lt(end).select((end - start).cast(DType::F64).reciprocal(), 0.0)]
        });
        let count = element_count(&[bins, longest])?;
        let tables = self.position_tables(slots, count, [old.into(), bins.into(), longest.into()])?;
        let weighted = composite!(Float, |x, weight| weight.eq(0.0).select(0.0, x * weight));
        let weights = tables[1].along_axis(axis, self.rank())?;
        let shares = map(weighted, [self.taken_along(axis, &tables[0])?.into(), weights.into()])?;
        binned(&shares, longest)?.reduced(Reduction::Sum, &[axis + 1])?.squeezed(&[axis + 1])
    }

    /// The results of `table` for each position below `count`. Those that are `Float` have this tensor's precision.
    fn position_tables<const N: usize>(
        &self,
        table: &'static Composite,
        count: usize,
        settings: [Operand; N],
    ) -> Result<Vec<DynTensor>> {
        let positions = Layout::contiguous(&[count]);
        let mut operands = vec![Operand::iota(&positions)];
        operands.extend(settings.iter().map(Operand::borrowed));
        let dtype = if self.dtype().is_float() { self.dtype() } else { DType::F32 };
        Ok(Elementwise::over(&[count], self.device(), table, &mut operands)?.storing(dtype).run_all()?.into_vec())
    }

    /// The positions of `axis` that the vector `index` lists.
    fn taken_along(&self, axis: usize, index: &DynTensor) -> Result<DynTensor> {
        let mut shape = Shape::from_slice(self.shape());
        shape[axis] = index.numel();
        self.gathered(axis, &index.along_axis(axis, self.rank())?.expanded(&shape)?, false)
    }
}
