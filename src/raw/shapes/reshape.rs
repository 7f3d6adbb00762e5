//! The same elements in the same order, under another shape.

use crate::{
    base::{Result, Shape, bail, element_count, ensure, error, resolve_index},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// The same elements under `shape`, in which one size may be -1. See [`Tensor::reshape`](crate::Tensor::reshape).
    ///
    /// # Errors
    /// If the element counts differ, or the size for -1 cannot be worked out.
    #[track_caller]
    #[doc(alias = "view", alias = "reshape_as", alias = "view_as")]
    pub fn reshape(&self, shape: &[isize]) -> Result<DynTensor> {
        self.shape_op("reshape", || self.reshaped(&inferred(shape, self.numel(), || self.describe().to_string())?))
    }

    /// Merges the axes from `first` to `last` inclusive. See [`Tensor::flatten`](crate::Tensor::flatten).
    ///
    /// # Errors
    /// If either axis is missing, or `first` comes after `last`.
    #[track_caller]
    #[doc(alias = "ravel")]
    pub fn flatten(&self, first: isize, last: isize) -> Result<DynTensor> {
        self.shape_op("flatten", || {
            if self.rank() == 0 {
                return self.unsqueezed(0)?.flatten(first, last);
            }
            let (first, last) = (self.axis(first)?, self.axis(last)?);
            ensure!(
                first <= last,
                Shape,
                "axis {} comes after axis {} in {}",
                self.axis_name(first),
                self.axis_name(last),
                self.describe()
            );
            let mut shape = Shape::from_slice(self.shape());
            let merged = shape.drain(first..=last).product();
            shape.insert(first, merged);
            self.reshaped(&shape)
        })
    }

    /// Splits `axis` into `sizes`, of which one may be -1. See [`Tensor::unflatten`](crate::Tensor::unflatten).
    ///
    /// # Errors
    /// If there is no such axis, or the sizes do not multiply to its own.
    #[track_caller]
    pub fn unflatten(&self, axis: isize, sizes: &[isize]) -> Result<DynTensor> {
        self.shape_op("unflatten", || {
            let axis = self.axis(axis)?;
            let mut shape = Shape::from_slice(self.shape());
            let whole = || format!("axis {} of {}", self.axis_name(axis), self.describe());
            let parts = inferred(sizes, shape.remove(axis), whole)?;
            shape.insert_from_slice(axis, &parts);
            self.reshaped(&shape)
        })
    }

    /// Drops `axis` if its size is 1, and otherwise changes nothing. See [`Tensor::squeeze`](crate::Tensor::squeeze).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn squeeze(&self, axis: isize) -> Result<DynTensor> {
        op("squeeze", || self.squeeze_axes(&[axis]))
    }

    /// Drops those of `axes` whose size is 1. See [`Tensor::squeeze_axes`](crate::Tensor::squeeze_axes).
    ///
    /// # Errors
    /// If an axis is missing or is named twice.
    #[track_caller]
    pub fn squeeze_axes(&self, axes: &[isize]) -> Result<DynTensor> {
        self.shape_op("squeeze_axes", || {
            let mut axes = self.axes_or_none(axes)?;
            axes.retain(|axis| self.shape()[*axis] == 1);
            self.squeezed(&axes)
        })
    }

    /// Drops every axis whose size is 1. A typed tensor names them, with [`Tensor::squeeze_axes`](crate::Tensor::squeeze_axes).
    #[track_caller]
    pub fn squeeze_all(&self) -> Result<DynTensor> {
        op("squeeze_all", || self.squeeze_axes(&Vec::from_iter(0..self.rank() as isize)))
    }

    /// A vector of one element if the rank is 0, and otherwise this tensor. A typed tensor has a known rank, and so
    /// uses [`Tensor::unsqueeze`](crate::Tensor::unsqueeze).
    #[track_caller]
    pub fn atleast_1d(&self) -> Result<DynTensor> {
        self.shape_op("atleast_1d", || self.reshaped(if self.rank() < 1 { &[1] } else { self.shape() }))
    }

    /// As [`DynTensor::atleast_1d`], for two axes: `(n,)` becomes `(1, n)`.
    #[track_caller]
    pub fn atleast_2d(&self) -> Result<DynTensor> {
        self.shape_op("atleast_2d", || {
            if self.rank() < 2 { self.reshaped(&[1, self.numel()]) } else { Ok(self.unchanged()) }
        })
    }

    /// As [`DynTensor::atleast_1d`], for three axes: `(n,)` becomes `(1, n, 1)`, and `(m, n)` becomes `(m, n, 1)`.
    #[track_caller]
    pub fn atleast_3d(&self) -> Result<DynTensor> {
        self.shape_op("atleast_3d", || {
            if self.rank() < 3 { self.atleast_2d()?.unsqueezed(2) } else { Ok(self.unchanged()) }
        })
    }

    /// Adds an axis of size 1, which is at `axis` in the result. See [`Tensor::unsqueeze`](crate::Tensor::unsqueeze).
    ///
    /// # Errors
    /// If the result has no such axis.
    #[track_caller]
    #[doc(alias = "expand_dims")]
    pub fn unsqueeze(&self, axis: isize) -> Result<DynTensor> {
        self.shape_op("unsqueeze", || self.unsqueezed(self.new_axis(axis)?))
    }

    /// Where an axis goes that is at `axis` once it has been added.
    pub(super) fn new_axis(&self, axis: isize) -> Result<usize> {
        resolve_index(axis, self.rank() + 1)
            .ok_or_else(|| error!(Shape, "a new axis cannot go at position {axis} of {}", self.describe()))
    }
}

/// `sizes` with any -1 worked out, so that they multiply to `count`, the number of elements in `whole`.
fn inferred(sizes: &[isize], count: usize, whole: impl Fn() -> String) -> Result<Shape> {
    let open = sizes.iter().position(|&size| size == -1);
    ensure!(sizes.iter().all(|&size| size >= -1), Shape, "a size cannot be negative, but the sizes are {sizes:?}");
    ensure!(open == sizes.iter().rposition(|&size| size == -1), Shape, "only one size can be -1, not as in {sizes:?}");
    let mut shape: Shape = sizes.iter().map(|size| size.unsigned_abs()).collect();
    let known = element_count(&shape)?;
    match open {
        None if known == count => {}
        None => bail!(Shape, "{} has {count} elements, but the sizes {sizes:?} make {known}", whole()),
        Some(_) if known == 0 => bail!(Shape, "the -1 in {sizes:?} could be any size, for another size is 0"),
        Some(open) if count.is_multiple_of(known) => shape[open] = count / known,
        Some(_) => bail!(Shape, "{} has {count} elements, not a multiple of {known} as {sizes:?} needs", whole()),
    }
    Ok(shape)
}
