//! Padding.

use crate::{
    base::{Layout, PerAxis, Result, Scalar, Shape, SliceRange, error},
    raw::{DynTensor, Operand, Write, tensor::mixed_kinds},
};

/// What padding is filled with. Each example pads `[1, 2, 3]` by two on either side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PadMode {
    /// `[0, 0, 1, 2, 3, 0, 0]`.
    #[default]
    Zeros,
    /// `[3, 2, 1, 2, 3, 2, 1]`. The padding must be shorter than the axis.
    Reflect,
    /// `[1, 1, 1, 2, 3, 3, 3]`. The axis must not be empty.
    Replicate,
    /// `[2, 3, 1, 2, 3, 1, 2]`. The padding must be no longer than the axis.
    Circular,
}

/// The padding of one axis, once it has been checked.
#[derive(Clone, Copy)]
struct Margins {
    axis: usize,
    before: usize,
    /// What is left of the axis after any cropping.
    kept: SliceRange,
    after: usize,
}

impl DynTensor {
    /// Pads by each `(axis, before, after)`. A negative width crops. See [`Tensor::pad`](crate::Tensor::pad).
    ///
    /// # Errors
    /// If an axis is missing or named twice, or is too short for the cropping or for the mode.
    #[track_caller]
    pub fn pad(&self, widths: &[(isize, isize, isize)], mode: PadMode) -> Result<DynTensor> {
        self.shape_op("pad", || {
            let margins = self.margins(widths)?;
            if mode == PadMode::Zeros {
                return self.framed(&margins, Scalar::Int(0));
            }
            margins.into_iter().try_fold(self.unchanged(), |x, margins| {
                x.bordered(margins, mode)?.ok_or_else(|| {
                    let Margins { axis, before, after, .. } = margins;
                    let (name, shape) = (self.axis_name(axis), self.describe());
                    error!(Shape, "axis {name} of {shape} is too short for {mode:?} padding of {before} and {after}")
                })
            })
        })
    }

    /// As [`DynTensor::pad`], filling with `value`. See [`Tensor::pad_constant`](crate::Tensor::pad_constant).
    ///
    /// # Errors
    /// As for [`DynTensor::pad`], and if `value` is of another kind.
    #[track_caller]
    #[doc(alias = "constant_pad_nd")]
    pub fn pad_constant(&self, widths: &[(isize, isize, isize)], value: impl Into<Scalar>) -> Result<DynTensor> {
        let value = value.into();
        self.shape_op("pad_constant", || {
            Operand::from(value).require_within(self.dtype())?;
            value.coerce(self.class()).ok_or_else(|| mixed_kinds(self.class(), value.class()))?;
            self.framed(&self.margins(widths)?, value)
        })
    }

    /// Puts zeros around and among the elements, by each `(axis, before, after, between)`, as StableHLO's `pad` does.
    /// See [`Tensor::pad_interior`](crate::Tensor::pad_interior).
    ///
    /// # Errors
    /// If an axis is missing or named twice, or the result has more elements than can be addressed.
    #[track_caller]
    pub fn pad_interior(&self, widths: &[(isize, usize, usize, usize)]) -> Result<DynTensor> {
        self.shape_op("pad_interior", || {
            let axes = self.axes(&widths.iter().map(|&(axis, ..)| axis).collect::<PerAxis<_>>())?;
            let mut shape = Shape::from_slice(self.shape());
            let mut places: PerAxis<_> = shape.iter().map(|&len| SliceRange::span(0, len)).collect();
            for (&axis, &(_, before, after, between)) in axes.iter().zip(widths) {
                let len = shape[axis];
                let gaps = len.saturating_sub(1).saturating_mul(between);
                shape[axis] = [gaps, before, after].into_iter().fold(len, usize::saturating_add);
                places[axis] = SliceRange { start: before, len, step: between.wrapping_add(1) as isize };
            }
            self.placed_in(&shape, &places, Scalar::Int(0))
        })
    }

    fn margins(&self, widths: &[(isize, isize, isize)]) -> Result<PerAxis<Margins>> {
        let axes = self.axes(&widths.iter().map(|&(axis, ..)| axis).collect::<PerAxis<_>>())?;
        let margins = |(axis, &(_, before, after)): (usize, &(isize, isize, isize))| {
            let (front, back) = (before.min(0).unsigned_abs(), after.min(0).unsigned_abs());
            let len = self.shape()[axis].checked_sub(front.saturating_add(back)).ok_or_else(|| {
                error!(
                    Shape,
                    "cannot crop {front} and {back} from axis {} of {}",
                    self.axis_name(axis),
                    self.describe()
                )
            })?;
            let (before, after) = (before.max(0).unsigned_abs(), after.max(0).unsigned_abs());
            Ok(Margins { axis, before, kept: SliceRange::span(front, len), after })
        };
        axes.into_iter().zip(widths).map(margins).collect()
    }

    /// Pads every axis with `value`, in one copy.
    fn framed(&self, margins: &[Margins], value: Scalar) -> Result<DynTensor> {
        let (mut cropped, mut shape) = (self.unchanged(), Shape::from_slice(self.shape()));
        let mut places: PerAxis<_> = shape.iter().map(|&size| SliceRange::span(0, size)).collect();
        for &Margins { axis, before, kept, after } in margins {
            cropped = cropped.narrowed(axis, kept.start, kept.len);
            shape[axis] = (before + after).saturating_add(kept.len);
            places[axis] = SliceRange::span(before, kept.len);
        }
        cropped.placed_in(&shape, &places, value)
    }

    /// `value` over `shape`, except at `places`, which hold this tensor.
    fn placed_in(&self, shape: &[usize], places: &[SliceRange], value: Scalar) -> Result<DynTensor> {
        if shape == self.shape() {
            return Ok(self.unchanged());
        }
        let mut padded = DynTensor::filled(shape, value, self.dtype(), self.device())?;
        let places = places.to_vec();
        let inside =
            move |layout: &mut Layout| places.iter().enumerate().for_each(|(axis, &at)| layout.narrow(axis, at));
        padded.write(inside, Write::Replace, self.into())?;
        Ok(padded)
    }

    /// Pads one axis with copies of its own elements, or gives `None` if it has too few.
    fn bordered(&self, margins: Margins, mode: PadMode) -> Result<Option<DynTensor>> {
        let Margins { axis, before, kept, after } = margins;
        let (size, widest) = (self.shape()[axis], before.max(after));
        let middle = self.narrowed(axis, kept.start, kept.len);
        let (front, back) = match mode {
            _ if widest == 0 => return Ok(Some(middle)),
            PadMode::Reflect if widest < size => (
                self.narrowed(axis, 1, before).flipped(axis),
                self.narrowed(axis, size - 1 - after, after).flipped(axis),
            ),
            PadMode::Replicate if size > 0 => {
                let stretched = |edge: usize, width: usize| {
                    let mut shape = Shape::from_slice(self.shape());
                    shape[axis] = width;
                    self.narrowed(axis, edge, 1).expanded(&shape)
                };
                (stretched(0, before)?, stretched(size - 1, after)?)
            }
            PadMode::Circular if widest <= kept.len => {
                (middle.narrowed(axis, kept.len - before, before), middle.narrowed(axis, 0, after))
            }
            _ => return Ok(None),
        };
        DynTensor::joined(&[&front, &middle, &back], axis).map(Some)
    }
}
