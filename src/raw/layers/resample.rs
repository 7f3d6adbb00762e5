//! Giving the last axes new sizes, one axis at a time: interpolation and adaptive pooling.

use crate::{
    backend::Reduction,
    base::{Class, DType, Layout, Result, Shape, element_count, ensure},
    ir::{Composite, Sym, composite},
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
    /// As `Cubic`, with the centres of the corner pixels lined up.
    CubicAligned,
    /// Each position takes the old value under its centre, as in Pillow and scikit-image.
    #[doc(alias = "nearest-exact")]
    NearestExact,
    /// The mean of the old values that each position covers, as in adaptive average pooling.
    Area,
    /// As `Linear`, but where an axis shrinks the filter widens with it, so that every old value counts.
    #[doc(alias = "antialias")]
    LinearAntialiased,
    /// A cubic with a slope of -0.5, which widens as `LinearAntialiased` does. It is Pillow's bicubic.
    CubicAntialiased,
    /// A sinc with three lobes, which widens as `LinearAntialiased` does.
    Lanczos,
}

/// An axis with its new size.
#[derive(Clone, Copy)]
struct Resizing {
    axis: usize,
    size: usize,
    /// New positions for each old one, where the caller gave that and the size is rounded from it.
    factor: Option<f64>,
}

impl DynTensor {
    /// Resamples the last axes, one for each of `sizes`. See [`crate::Tensor::interpolate`].
    ///
    /// # Errors
    /// If there are more sizes than axes, a new or an old size is 0, or the mode blends and the tensor is not `Float`.
    #[track_caller]
    #[doc(alias = "upsample", alias = "resize")]
    pub fn interpolate(&self, sizes: &[usize], mode: Interpolation) -> Result<DynTensor> {
        self.shape_op("interpolate", || self.resized(sizes, None, mode))
    }

    /// Resamples the last axes, each by one of `factors`. See [`crate::Tensor::interpolate_by`].
    ///
    /// # Errors
    /// As for [`DynTensor::interpolate`], and if a factor is not positive and finite.
    #[track_caller]
    pub fn interpolate_by(&self, factors: &[f64], mode: Interpolation) -> Result<DynTensor> {
        self.shape_op("interpolate_by", || {
            let shape = self.describe();
            ensure!(factors.len() <= self.rank(), Shape, "{shape} has too few axes for the factors {factors:?}");
            let are_fine = factors.iter().all(|factor| *factor > 0.0 && factor.is_finite());
            ensure!(are_fine, Value, "the factors must be positive and finite, but they are {factors:?}");
            let old = &self.shape()[self.rank() - factors.len()..];
            let sizes: Shape = old.iter().zip(factors).map(|(&old, factor)| (old as f64 * factor) as usize).collect();
            self.resized(&sizes, Some(factors), mode)
        })
    }

    /// Averages the last axes down to `sizes`. See [`crate::Tensor::adaptive_avg_pool`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, there are more sizes than axes, or a new or an old size is 0.
    #[track_caller]
    pub fn adaptive_avg_pool(&self, sizes: &[usize]) -> Result<DynTensor> {
        self.shape_op("adaptive_avg_pool", || self.resized(sizes, None, Interpolation::Area))
    }

    /// Averages the last two axes down to `sizes`. See [`crate::Tensor::adaptive_avg_pool2d`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or has fewer than two axes, or a new or an old size is 0.
    #[track_caller]
    pub fn adaptive_avg_pool2d(&self, sizes: [usize; 2]) -> Result<DynTensor> {
        self.shape_op("adaptive_avg_pool2d", || self.resized(&sizes, None, Interpolation::Area))
    }

    /// The first of the last axes, once they are seen to be able to take `sizes`.
    pub(super) fn first_resized(&self, sizes: &[usize]) -> Result<usize> {
        let shape = self.describe();
        ensure!(sizes.len() <= self.rank(), Shape, "{shape} has too few axes for the sizes {sizes:?}");
        let first = self.rank() - sizes.len();
        for (axis, &size) in (first..self.rank()).zip(sizes).rev() {
            let old = self.shape()[axis];
            ensure!(
                old > 0 && size > 0,
                Shape,
                "axis {} of {shape} cannot go from {old} to {size}",
                self.axis_name(axis)
            );
            // Positions are worked out from products of the two sizes.
            element_count(&[old + 1, size.saturating_add(1), 2])?;
        }
        Ok(first)
    }

    /// Resamples each of the last axes whose size changes.
    fn resized(&self, sizes: &[usize], factors: Option<&[f64]>, mode: Interpolation) -> Result<DynTensor> {
        use Interpolation::*;
        let mut x = self.clone();
        if !matches!(mode, Nearest | NearestExact) {
            self.require("the tensor", &[Class::Float])?;
            x = self.in_accumulator()?;
        }
        let first = self.first_resized(sizes)?;
        for (side, &size) in sizes.iter().enumerate().rev() {
            let to = Resizing { axis: first + side, size, factor: factors.map(|factors| factors[side]) };
            x = match mode {
                _ if size == self.shape()[to.axis] => x,
                Nearest | NearestExact => x.nearest_along(to, mode == NearestExact)?,
                Linear | LinearAligned => x.linear_along(to, mode == LinearAligned)?,
                Cubic | CubicAligned => x.cubic_along(to, mode == CubicAligned)?,
                Area => x.bin_means_along(to.axis, size)?,
                LinearAntialiased | CubicAntialiased | Lanczos => x.filtered_along(to, mode)?,
            };
        }
        x.in_precision(self.dtype())
    }

    /// New position `i` lies at `i * step + start` among the old ones. This gives the step and the start.
    fn steps(&self, to: Resizing, aligned: bool) -> (f64, f64) {
        let (old, new) = (self.shape()[to.axis] as f64, to.size as f64);
        let step = to.factor.map_or(old / new, f64::recip);
        if aligned { ((old - 1.0) / (new - 1.0).max(1.0), 0.0) } else { (step, 0.5 * step - 0.5) }
    }

    fn nearest_along(&self, to: Resizing, centred: bool) -> Result<DynTensor> {
        let (old, halves) = (self.shape()[to.axis], usize::from(centred));
        let tables = if let Some(factor) = to.factor {
            let source = composite!(Float, |position: Int, shift, factor, last| {
                ((position.cast(DType::F64) + shift) / factor).min(last).cast(DType::I64)
            });
            self.position_tables(source, to.size, &[(halves as f64 / 2.0).into(), factor.into(), (old - 1).into()])?
        } else {
            let source = composite!(Int, |position, halves, old, new| (position * 2.0 + halves) * old / (new * 2.0));
            self.position_tables(source, to.size, &[halves.into(), old.into(), to.size.into()])?
        };
        self.taken_along(to.axis, &tables[0])
    }

    fn linear_along(&self, to @ Resizing { axis, size, .. }: Resizing, aligned: bool) -> Result<DynTensor> {
        let (old, (step, start)) = (self.shape()[axis] as f64, self.steps(to, aligned));
        let neighbours = composite!(Float, |position: Int, step, start, last| => {
            let source = (position.cast(DType::F64) * step + start).max(0.0);
            let below = source.floor().min(last);
            [below.cast(DType::I64), (below + 1.0).min(last).cast(DType::I64), source - below]
        });
        let tables = self.position_tables(neighbours, size, &[step.into(), start.into(), (old - 1.0).into()])?;
        let (below, above) = (self.taken_along(axis, &tables[0])?, self.taken_along(axis, &tables[1])?);
        let blend = composite!(Float, |below, above, share| below * (1.0 - share) + above * share);
        map(blend, [below.into(), above.into(), tables[2].along_axis(axis, self.rank())?.into()])
    }

    /// The edges repeat.
    fn cubic_along(&self, to @ Resizing { axis, size, .. }: Resizing, aligned: bool) -> Result<DynTensor> {
        let (old, (step, start)) = (self.shape()[axis] as f64, self.steps(to, aligned));
        let neighbour = composite!(Float, |position: Int, step, start, shift, last| => {
            let source = position.cast(DType::F64) * step + start;
            let place = source.floor() + shift;
            [place.max(0.0).min(last).cast(DType::I64), cubic_weight((source - place).abs(), CUBIC_SLOPE)]
        });
        let share = |shift: f64| {
            let settings = &[step.into(), start.into(), shift.into(), (old - 1.0).into()];
            let tables = self.position_tables(neighbour, size, settings)?;
            self.taken_along(axis, &tables[0])?.mul(tables[1].along_axis(axis, self.rank())?)
        };
        [0.0, 1.0, 2.0].into_iter().try_fold(share(-1.0)?, |total, shift| total.add(share(shift)?))
    }

    /// A filter that spans at least as many old positions as one step does. At an edge, what is left of it sums to 1.
    fn filtered_along(&self, to @ Resizing { axis, size, .. }: Resizing, mode: Interpolation) -> Result<DynTensor> {
        let (old, (step, start)) = (self.shape()[axis], self.steps(to, false));
        let radius = match mode {
            Interpolation::LinearAntialiased => 1.0,
            Interpolation::CubicAntialiased => 2.0,
            _ => 3.0,
        };
        let width = step.max(1.0);
        let taps = ((2.0 * radius * width).ceil() as usize).saturating_add(1).min(old);
        let slots = composite!(Float, |slot: Int, taps: Int, step, start, width, radius, last| => {
            let source = (slot / taps).cast(DType::F64) * step + start;
            let place = (source - radius * width).ceil().max(0.0) + slot.fmod(taps).cast(DType::F64);
            let distance = (place - source).abs() / width;
            let angle = distance * std::f64::consts::PI;
            let lobes = angle.eq(0.0).select(1.0, angle.sin() * (angle / 3.0).sin() * 3.0 / (angle * angle));
            let curved = radius.eq(2.0).select(cubic_weight(distance, -0.5), lobes);
            let weight = radius.eq(1.0).select(1.0 - distance, curved);
            [place.min(last).cast(DType::I64), (distance.lt(radius) & place.le(last)).select(weight, 0.0)]
        });
        let settings = &[taps.into(), step.into(), start.into(), width.into(), radius.into(), (old - 1).into()];
        let tables = self.position_tables(slots, element_count(&[size, taps])?, settings)?;
        let weights = tables[1].unmerged(0, [size, taps])?;
        let weights = weights.div(weights.reduced(Reduction::Sum, &[1])?)?;
        self.blended_along(axis, &tables[0], &weights, [size, taps])
    }

    /// Bin `i` runs from `floor(i * old / bins)` to `ceil((i + 1) * old / bins)`.
    fn bin_means_along(&self, axis: usize, bins: usize) -> Result<DynTensor> {
        let old = self.shape()[axis];
        if old.is_multiple_of(bins) {
            let totals = self.unmerged(axis, [bins, old / bins])?.reduced(Reduction::Sum, &[axis + 1])?;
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
        let tables = self.position_tables(slots, count, &[old.into(), bins.into(), longest.into()])?;
        self.blended_along(axis, &tables[0], &tables[1], [bins, longest])
    }

    /// The weighted sum of each run of `sources`, which are `runs[0]` runs of `runs[1]`. A weight of zero hides a NaN.
    fn blended_along(
        &self,
        axis: usize,
        sources: &DynTensor,
        weights: &DynTensor,
        runs: [usize; 2],
    ) -> Result<DynTensor> {
        let weighted = composite!(Float, |x, weight| weight.eq(0.0).select(0.0, x * weight));
        let weights = weights.along_axis(axis, self.rank())?;
        let shares = map(weighted, [self.taken_along(axis, sources)?.into(), weights.into()])?;
        shares.unmerged(axis, runs)?.reduced(Reduction::Sum, &[axis + 1])?.squeezed(&[axis + 1])
    }

    /// The results of `table` for each position below `count`. Those that are `Float` have this tensor's precision.
    fn position_tables(&self, table: &'static Composite, count: usize, settings: &[Operand]) -> Result<Vec<DynTensor>> {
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

/// PyTorch's slope at the nearest neighbours.
pub(super) const CUBIC_SLOPE: f64 = -0.75;

/// Keys's cubic convolution at a distance of at most 2. `slope` is its slope at 1.
fn cubic_weight(distance: Sym, slope: f64) -> Sym {
    distance.le(1.0).select(cubic_near(distance, slope), cubic_far(distance, slope))
}

pub(super) fn cubic_near(distance: Sym, slope: f64) -> Sym {
    (distance * (slope + 2.0) - (slope + 3.0)) * distance * distance + 1.0
}

pub(super) fn cubic_far(distance: Sym, slope: f64) -> Sym {
    (((distance - 5.0) * distance + 8.0) * distance - 4.0) * slope
}
