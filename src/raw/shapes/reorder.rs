//! Reordering axes, and the elements along them.

use crate::{
    base::{PerAxis, Result, ensure},
    raw::DynTensor,
    sorting::sort_by_number,
};

impl DynTensor {
    /// A view whose axis `i` is axis `order[i]` of this. See [`Tensor::permute`](crate::Tensor::permute).
    ///
    /// # Errors
    /// Unless `order` holds each axis once.
    #[track_caller]
    #[doc(alias = "T")]
    pub fn permute(&self, order: &[isize]) -> Result<DynTensor> {
        self.shape_op("permute", || {
            let (rank, shape) = (self.rank(), self.describe());
            ensure!(order.len() == rank, Shape, "{order:?} is not an order of all {rank} axes of {shape}");
            Ok(self.permuted(&self.axes(order)?))
        })
    }

    /// A view with two axes exchanged. See [`Tensor::transpose`](crate::Tensor::transpose).
    ///
    /// # Errors
    /// If either axis is missing.
    #[track_caller]
    #[doc(alias = "swapaxes", alias = "swapdims")]
    pub fn transpose(&self, first: isize, second: isize) -> Result<DynTensor> {
        self.shape_op("transpose", || self.along(first, |x, first| Ok(x.swapped(first, x.axis(second)?))))
    }

    /// A view with the last two axes exchanged. See [`Tensor::t`](crate::Tensor::t).
    ///
    /// To let a vector through unchanged, as PyTorch's `t` does, use `transpose(0, -1)`.
    ///
    /// # Errors
    /// If there are fewer than two axes.
    #[track_caller]
    #[doc(alias = "mT")]
    pub fn t(&self) -> Result<DynTensor> {
        self.shape_op("t", || self.require_matrices().map(|()| self.transposed()))
    }

    /// A view with each axis in `from` at its position in `to`. See [`Tensor::movedim`](crate::Tensor::movedim).
    ///
    /// # Errors
    /// If the lists differ in length, or an axis is missing or is in one of them twice.
    #[track_caller]
    #[doc(alias = "moveaxis")]
    pub fn movedim(&self, from: &[isize], to: &[isize]) -> Result<DynTensor> {
        self.shape_op("movedim", || {
            ensure!(from.len() == to.len(), Shape, "the axes {from:?} need one position each, not {to:?}");
            let (from, to) = (self.axes_or_none(from)?, self.axes_or_none(to)?);
            let mut order: PerAxis<usize> = (0..self.rank()).filter(|axis| !from.contains(axis)).collect();
            let mut moves: PerAxis<(usize, usize)> = to.into_iter().zip(from).collect();
            sort_by_number(&mut moves, |&(position, _)| position as u64);
            for (position, axis) in moves {
                order.insert(position, axis);
            }
            Ok(self.permuted(&order))
        })
    }

    /// A view with `axes` reversed. See [`Tensor::flip`](crate::Tensor::flip).
    ///
    /// # Errors
    /// If an axis is missing or is named twice.
    #[track_caller]
    #[doc(alias = "fliplr", alias = "flipud")]
    pub fn flip(&self, axes: &[isize]) -> Result<DynTensor> {
        self.shape_op("flip", || {
            Ok(self.axes_or_none(axes)?.into_iter().fold(self.unchanged(), |x, axis| x.flipped(axis)))
        })
    }

    /// A view turned by quarter turns from axis `from` towards axis `to`. See [`Tensor::rot90`](crate::Tensor::rot90).
    ///
    /// # Errors
    /// If an axis is missing, or the two are the same.
    #[track_caller]
    pub fn rot90(&self, turns: isize, from: isize, to: isize) -> Result<DynTensor> {
        self.shape_op("rot90", || {
            let plane = self.axes(&[from, to])?;
            let (from, to) = (plane[0], plane[1]);
            Ok(match turns.rem_euclid(4) {
                0 => self.unchanged(),
                1 => self.flipped(to).swapped(from, to),
                2 => self.flipped(from).flipped(to),
                _ => self.flipped(from).swapped(from, to),
            })
        })
    }

    /// Moves the elements along each axis by its shift, wrapping round. See [`Tensor::roll`](crate::Tensor::roll).
    ///
    /// # Errors
    /// If an axis is missing, or there is not one shift for each.
    #[track_caller]
    pub fn roll(&self, shifts: &[isize], axes: &[isize]) -> Result<DynTensor> {
        self.shape_op("roll", || {
            ensure!(shifts.len() == axes.len(), Shape, "the axes {axes:?} need one shift each, not {shifts:?}");
            shifts.iter().zip(axes).try_fold(self.unchanged(), |x, (shift, &axis)| {
                let axis = self.axis(axis)?;
                let size = x.shape()[axis];
                match shift.checked_rem_euclid(size as isize).map_or(0, isize::unsigned_abs) {
                    0 => Ok(x),
                    wrapped => {
                        let cut = size - wrapped;
                        DynTensor::joined(&[&x.narrowed(axis, cut, wrapped), &x.narrowed(axis, 0, cut)], axis)
                    }
                }
            })
        })
    }

    /// As [`DynTensor::roll`], along all the elements in row-major order. See [`Tensor::roll_all`](crate::Tensor::roll_all).
    #[track_caller]
    pub fn roll_all(&self, shift: isize) -> Result<DynTensor> {
        self.shape_op("roll_all", || self.reshaped(&[self.numel()])?.roll(&[shift], &[0])?.reshaped(self.shape()))
    }

    pub(crate) fn require_matrices(&self) -> Result<()> {
        ensure!(self.rank() >= 2, Shape, "this needs at least two axes, but the shape is {}", self.describe());
        Ok(())
    }
}
