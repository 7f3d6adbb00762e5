//! Pooling, one axis at a time: a window of `k` by `k` then costs `2k` taps, and the second axis has less to read.

use super::window::{Lengths, Window};
use crate::{
    backend::{FastForm, PoolGeometry, Reduction},
    base::{Class, DType, Layout, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, Operand, fast, map, op},
};
use smallvec::SmallVec;

/// The numbers in a [`PoolOptions`](crate::options::PoolOptions), which converts into this. A kernel size alone does too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolSettings {
    pub(crate) kernel: Lengths,
    pub(crate) stride: Lengths,
    pub(crate) padding: Lengths,
    pub(crate) dilation: Lengths,
    pub(crate) divisor: Option<i64>,
    pub(crate) ceil_mode: bool,
    pub(crate) counts_padding: bool,
}

/// An axis with the window that slides along it.
#[derive(Clone, Copy)]
pub(super) struct Slide {
    pub axis: usize,
    pub size: usize,
    pub window: Window,
    pub count: usize,
}

/// What one element of the kernel meets in each window, or several of those combined.
type Tap = Operand<'static>;

impl DynTensor {
    /// The largest value in each window along the last axis. See [`crate::Tensor::max_pool1d`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool1d(&self, window: impl Into<PoolSettings>) -> Result<DynTensor> {
        op("max_pool1d", || self.window_maxima(&self.slides_for_maxima(1, window.into())?))
    }

    /// The largest value in each window over the last two axes. See [`crate::Tensor::max_pool2d`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or has too few axes, the window does not fit, a kernel size or a stride is 0, or
    /// the padding is more than half the kernel. Also if a maximum is given a divisor, or a mean a dilation.
    #[track_caller]
    pub fn max_pool2d(&self, window: impl Into<PoolSettings>) -> Result<DynTensor> {
        op("max_pool2d", || self.image_maxima(window.into()))
    }

    /// The largest value in each window through the last three axes. See [`crate::Tensor::max_pool3d`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool3d(&self, window: impl Into<PoolSettings>) -> Result<DynTensor> {
        op("max_pool3d", || self.window_maxima(&self.slides_for_maxima(3, window.into())?))
    }

    /// The mean of each window along the last axis. See [`crate::Tensor::avg_pool1d`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn avg_pool1d(&self, window: impl Into<PoolSettings>) -> Result<DynTensor> {
        op("avg_pool1d", || self.window_means(1, window.into()))
    }

    /// The mean of each window over the last two axes. See [`crate::Tensor::avg_pool2d`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn avg_pool2d(&self, window: impl Into<PoolSettings>) -> Result<DynTensor> {
        op("avg_pool2d", || self.window_means(2, window.into()))
    }

    /// The mean of each window through the last three axes. See [`crate::Tensor::avg_pool3d`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn avg_pool3d(&self, window: impl Into<PoolSettings>) -> Result<DynTensor> {
        op("avg_pool3d", || self.window_means(3, window.into()))
    }

    fn image_maxima(&self, settings: PoolSettings) -> Result<DynTensor> {
        let slides = self.slides_for_maxima(2, settings)?;
        if settings.dilation != Lengths::all(1) {
            return self.window_maxima(&slides);
        }
        let each = |length: fn(&Slide) -> usize| [length(&slides[0]), length(&slides[1])];
        let geometry = PoolGeometry {
            kernel: each(|slide| slide.window.kernel),
            stride: each(|slide| slide.window.stride),
            padding: each(|slide| slide.window.padding),
            counts: each(|slide| slide.count),
        };
        fast(FastForm::MaxPool(geometry), &[Some(self)], max_pool_composite)
    }

    /// The width goes first, so that of equal values the first in row-major order gets the gradient, as in PyTorch.
    fn window_maxima(&self, slides: &[Slide]) -> Result<DynTensor> {
        let padded = self.padded_for(slides, f64::NEG_INFINITY)?;
        slides.iter().rev().try_fold(padded, |x, slide| slide.maxima(&x))
    }

    pub(super) fn window_means(&self, axes: usize, settings: PoolSettings) -> Result<DynTensor> {
        ensure!(settings.dilation == Lengths::all(1), Value, "only max pooling takes a dilation");
        ensure!(settings.divisor != Some(0), Value, "the divisor must not be 0");
        let slides = self.slides(axes, settings)?;
        let padded = self.in_accumulator()?.padded_for(&slides, 0.0)?;
        let add = |_, a: Tap, b: Tap, c: Option<Tap>| match c {
            Some(c) => map(composite!(Float, |a, b, c| a + b + c), [a, b, c]),
            None => map(composite!(Float, |a, b| a + b), [a, b]),
        };
        let totals = slides.iter().try_fold(padded, |x, slide| match slide.tiled(&x) {
            Some(tiles) => tiles.reduced(Reduction::Sum, &[x.rank()])?.squeezed(&[x.rank()]),
            None => slide.fold_taps(&x, add),
        })?;
        let mut counts = totals.constant(&[], settings.divisor.unwrap_or(1) as f64)?;
        for slide in slides.iter().filter(|_| settings.divisor.is_none()) {
            counts = counts.mul(slide.divisors(&totals, settings.counts_padding)?)?;
        }
        let mean = composite!(Float, |total, count| total / count);
        Elementwise::new(mean, &mut [totals.into(), counts.into()])?.storing(self.dtype()).run()
    }

    pub(super) fn slides_for_maxima(&self, axes: usize, settings: PoolSettings) -> Result<SmallVec<[Slide; 3]>> {
        ensure!(settings.divisor.is_none(), Value, "only average pooling takes a divisor");
        self.slides(axes, settings)
    }

    /// The checked windows of the last `axes` axes.
    fn slides(&self, axes: usize, settings: PoolSettings) -> Result<SmallVec<[Slide; 3]>> {
        self.require("the tensor", &[Class::Float])?;
        ensure!(self.rank() >= axes, Shape, "{} has too few axes to pool over {axes}", self.describe());
        let along = |lengths: Lengths, name| lengths.along(axes, "pool", name);
        let (kernel, stride) = (along(settings.kernel, "kernel size")?, along(settings.stride, "stride")?);
        let (padding, dilation) = (along(settings.padding, "padding")?, along(settings.dilation, "dilation")?);
        let mut slides = SmallVec::new();
        for (side, axis) in (self.rank() - axes..self.rank()).enumerate() {
            let (kernel, padding) = (kernel[side], padding[side]);
            ensure!(
                padding <= kernel / 2,
                Value,
                "the padding, {padding}, is more than half the kernel size, {kernel}"
            );
            let window = Window { kernel, stride: stride[side], padding, dilation: dilation[side] };
            let count = window.count(self, axis, settings.ceil_mode)?;
            window.span(count)?;
            slides.push(Slide { axis, size: self.shape()[axis], window, count });
        }
        Ok(slides)
    }

    /// Padded just as far as the windows reach.
    fn padded_for(&self, slides: &[Slide], fill: f64) -> Result<DynTensor> {
        let mut margins = SmallVec::<[_; 3]>::new();
        for &Slide { size, window, count, .. } in slides {
            margins.push((window.padding, window.span(count)?.saturating_sub(window.padding + size)));
        }
        self.surrounded(&margins, fill)
    }
}

fn max_pool_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::MaxPool(PoolGeometry { kernel, stride, padding, counts }), &[Some(x)]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    x.window_maxima(&[0, 1].map(|side| {
        let window = Window { kernel: kernel[side], stride: stride[side], padding: padding[side], dilation: 1 };
        let axis = x.rank() - 2 + side;
        Slide { axis, size: x.shape()[axis], window, count: counts[side] }
    }))
}

/// Unlike `max`, this gives a tie's whole gradient to `earlier`. NaN wins.
fn first_largest<'g>(earlier: Sym<'g>, later: Sym<'g>) -> Sym<'g> {
    (later.gt(earlier) | later.ne(later)).select(later, earlier)
}

/// As [`first_largest`], but padding loses even its tie with -inf, since a gradient that it took would be lost.
fn first_inside<'g>(earlier: Sym<'g>, later: Sym<'g>, earlier_is_padding: Sym<'g>) -> Sym<'g> {
    (later.gt(earlier) | later.ne(later) | earlier_is_padding).select(later, earlier)
}

impl Slide {
    /// Up to this many taps, strided passes are quicker than a reduction over so short an axis.
    const FEW_TAPS: usize = 5;

    fn maxima(self, x: &DynTensor) -> Result<DynTensor> {
        let of_two = composite!(Float, |a, b| first_largest(a, b));
        let of_three = composite!(Float, |a, b, c| first_largest(first_largest(a, b), c));
        let of_two_padded = composite!(Float, |a, b, a_pads: Bool| first_inside(a, b, a_pads));
        let of_three_padded = composite!(Float, |a, b, c, a_pads: Bool, b_pads: Bool| {
            first_inside(first_inside(a, b, a_pads), c, b_pads)
        });
        let pads = |tap| self.in_leading_padding(tap, x).map(Operand::from);
        self.fold_taps(x, |next, a, b, c| match (c, next <= self.window.padding) {
            (None, false) => map(of_two, [a, b]),
            (Some(c), false) => map(of_three, [a, b, c]),
            (None, true) => map(of_two_padded, [a, b, pads(next - 1)?]),
            (Some(c), true) => map(of_three_padded, [a, b, c, pads(next - 1)?, pads(next)?]),
        })
    }

    /// For each window, whether `tap` lies before the data, shaped to broadcast with `x`.
    fn in_leading_padding(self, tap: usize, x: &DynTensor) -> Result<DynTensor> {
        let Window { stride, padding, dilation, .. } = self.window;
        let is_before = composite!(Int, |position, stride, margin| (position * stride).lt(margin));
        let positions = Layout::contiguous(&[self.count]);
        let operands = &mut [Operand::iota(&positions), stride.into(), padding.saturating_sub(tap * dilation).into()];
        Elementwise::over(&[self.count], x.device(), is_before, operands)?.run()?.along_axis(self.axis, x.rank())
    }

    /// Combines the taps in order. A `pass` gets the next tap's number, the result so far, that tap and any after it.
    fn fold_taps(
        self,
        x: &DynTensor,
        pass: impl Fn(usize, Tap, Tap, Option<Tap>) -> Result<DynTensor>,
    ) -> Result<DynTensor> {
        let tap = |tap| x.viewed(move |layout| self.window.select_tap(layout, self.axis, tap, self.count));
        // Padding too large for memory has faulted. The result need only carry that, and its taps could take forever.
        if x.fault().is_some() {
            return Ok(tap(0));
        }
        (1..self.window.kernel).step_by(2).try_fold(tap(0), |so_far, next| {
            let after = (next + 1 < self.window.kernel).then(|| tap(next + 1).into());
            pass(next, so_far.into(), tap(next).into(), after)
        })
    }

    /// A view with each window's elements along a new last axis, if the windows are long and do not overlap.
    fn tiled(self, x: &DynTensor) -> Option<DynTensor> {
        let Window { kernel, stride, .. } = self.window;
        let tile = move |layout: &mut Layout| {
            let step = layout.strides[self.axis];
            self.window.select_tap(layout, self.axis, 0, self.count);
            layout.insert_axis(layout.rank(), kernel, step);
        };
        (kernel > Slide::FEW_TAPS && (kernel <= stride || self.count == 1)).then(|| x.viewed(tile))
    }

    /// How many elements of each window count towards its mean, shaped to broadcast with `totals`.
    fn divisors(self, totals: &DynTensor, counts_padding: bool) -> Result<DynTensor> {
        let Window { kernel, stride, padding, .. } = self.window;
        let (low, high) = if counts_padding { (0, self.size + 2 * padding) } else { (padding, self.size + padding) };
        let inside = composite!(Int, |position, stride, kernel, low, high| {
            ((position * stride + kernel).min(high) - (position * stride).max(low)).cast(DType::F64)
        });
        let positions = Layout::contiguous(&[self.count]);
        let operands = &mut [Operand::iota(&positions), stride.into(), kernel.into(), low.into(), high.into()];
        let divisors = Elementwise::over(&[self.count], totals.device(), inside, operands)?;
        divisors.storing(totals.dtype()).run()?.along_axis(self.axis, totals.rank())
    }
}
