//! A window that slides along one axis: what convolution and pooling share.

use crate::{
    base::{Layout, PerAxis, Result, Scalar, Shape, SliceRange, ensure, error},
    raw::{DynTensor, Write},
};
use smallvec::SmallVec;

/// A setting's length along each axis: one for all of them, or two or three that differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lengths {
    values: [usize; 3],
    given: usize,
}

impl Lengths {
    pub(crate) const fn all(length: usize) -> Lengths {
        Lengths { values: [length; 3], given: 1 }
    }

    /// From one to three lengths.
    pub(crate) fn of(lengths: &[usize]) -> Lengths {
        let mut all = Lengths::all(lengths[0]);
        if lengths.iter().any(|&length| length != lengths[0]) {
            all.values[..lengths.len()].copy_from_slice(lengths);
            all.given = lengths.len();
        }
        all
    }

    /// The lengths, of which the first `axes` count. `verb` and `name` are for the message.
    pub(crate) fn along(self, axes: usize, verb: &str, name: &str) -> Result<[usize; 3]> {
        ensure!(
            self.given == 1 || self.given == axes,
            Value,
            "there {} to {verb}, but the {name} is ({})",
            ["is one axis", "are two axes", "are three axes"][axes - 1],
            Vec::from_iter(self.values[..self.given].iter().map(usize::to_string)).join(", ")
        );
        Ok(self.values)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub kernel: usize,
    pub stride: usize,
    pub padding: usize,
    pub dilation: usize,
}

/// One for each axis that is slid along.
pub(super) type Windows = SmallVec<[Window; 3]>;

impl Window {
    /// The distance from the first tap to just past the last. It also checks the settings.
    pub fn reach(self) -> Result<usize> {
        let Window { kernel, stride, dilation, .. } = self;
        ensure!(
            kernel > 0 && stride > 0 && dilation > 0,
            Value,
            "the kernel size, stride and dilation must be above 0, but they are {kernel}, {stride} and {dilation}"
        );
        Ok(self.addressable((kernel - 1).checked_mul(dilation))? + 1)
    }

    /// The length that `count` positions of the window cover.
    pub fn span(self, count: usize) -> Result<usize> {
        let start = count.saturating_sub(1).checked_mul(self.stride);
        self.addressable(self.addressable(start)?.checked_add(self.reach()?))
    }

    /// How many positions the window has on `axis` of `x`. With `overhang`, the last may pass the end of the padding.
    pub fn count(self, x: &DynTensor, axis: usize, overhang: bool) -> Result<usize> {
        let (size, reach) = (x.shape()[axis], self.reach()?);
        let padded = self.addressable(self.padding.checked_mul(2).and_then(|both| both.checked_add(size)))?;
        let slack = if overhang { self.addressable(Some(self.stride))? - 1 } else { 0 };
        ensure!(
            size > 0 && padded + slack >= reach,
            Shape,
            "a window that spans {reach} does not fit axis {} of {}, padded by {} on each side",
            x.axis_name(axis),
            x.describe(),
            self.padding
        );
        let count = (padded + slack - reach) / self.stride + 1;
        // A window that overhangs must still start inside the data.
        Ok(if overhang { count.min((size + self.padding).div_ceil(self.stride)) } else { count })
    }

    /// Narrows `axis` of a padded layout to what one element of the kernel meets at the window's `count` positions.
    pub fn select_tap(self, layout: &mut Layout, axis: usize, tap: usize, count: usize) {
        layout.narrow(axis, SliceRange { start: tap * self.dilation, len: count, step: self.stride as isize });
    }

    /// A length, unless it overflowed or could on the way to a position.
    pub fn addressable(self, length: Option<usize>) -> Result<usize> {
        let Window { kernel, stride, padding, dilation } = self;
        length.filter(|&length| length < isize::MAX as usize).ok_or_else(|| {
            error!(Shape, "kernel size {kernel}, stride {stride}, padding {padding} and dilation {dilation} overflow")
        })
    }
}

impl DynTensor {
    /// With `fill` before and after the last axes, by the amounts given for each.
    pub(super) fn surrounded(&self, margins: &[(usize, usize)], fill: f64) -> Result<DynTensor> {
        if margins.iter().all(|&margins| margins == (0, 0)) {
            return Ok(self.clone());
        }
        let (first, mut shape) = (self.rank() - margins.len(), Shape::from_slice(self.shape()));
        for (size, &(before, after)) in shape[first..].iter_mut().zip(margins) {
            *size = size.saturating_add(before).saturating_add(after);
        }
        let (sizes, margins) = (self.layout().shape.clone(), PerAxis::from_slice(margins));
        let interior = move |layout: &mut Layout| {
            for (axis, &(before, _)) in (first..).zip(&margins) {
                layout.narrow(axis, SliceRange::span(before, sizes[axis]));
            }
        };
        let mut padded =
            DynTensor::filled(&shape, Scalar::Float(fill).cast(self.class()), self.dtype(), self.device())?;
        padded.write(interior, Write::Replace, self.into())?;
        Ok(padded)
    }
}
