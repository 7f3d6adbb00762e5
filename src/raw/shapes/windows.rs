//! Windows that slide along one axis, and the differences between neighbours.

use crate::{
    base::{Class, Result, Shape, SliceRange, element_count, ensure},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// A view of a window of `size` at every `step`th position of `axis`, along a new last axis. See
    /// [`Tensor::unfold`](crate::Tensor::unfold).
    ///
    /// # Errors
    /// If there is no such axis, it is shorter than `size`, or `step` is 0.
    #[track_caller]
    #[doc(alias = "sliding_window_view")]
    pub fn unfold(&self, axis: isize, size: usize, step: usize) -> Result<DynTensor> {
        op("unfold", || {
            ensure!(step > 0, Value, "the step must be above 0");
            if self.is_scalar_axis(axis) {
                return self.unsqueezed(0)?.unfold(0, size, step)?.select(0, 0);
            }
            let axis = self.axis(axis)?;
            let (len, shape) = (self.shape()[axis], self.describe());
            ensure!(size <= len, Shape, "a window of {size} does not fit axis {} of {shape}", self.axis_name(axis));
            let starts = SliceRange { start: 0, len: (len - size) / step + 1, step: step as isize };
            let mut windows = Shape::from_slice(self.shape());
            windows[axis] = starts.len;
            windows.push(size);
            element_count(&windows)?;
            Ok(self.viewed(move |layout| {
                layout.push_axis(size, layout.strides[axis]);
                layout.narrow(axis, starts);
            }))
        })
    }

    /// Each position of `axis` less the one before it, `order` times over. See [`Tensor::diff`](crate::Tensor::diff).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn diff(&self, order: usize, axis: isize) -> Result<DynTensor> {
        self.shape_op("diff", || {
            let axis = self.axis(axis)?;
            // Half precision is rounded once, at the end.
            let widens = order > 1 && self.class() == Class::Float;
            let mut x = if widens { self.in_precision(self.dtype().accumulator())? } else { self.unchanged() };
            for len in (0..self.shape()[axis]).rev().take(order) {
                let (later, earlier) = (x.narrowed(axis, 1, len), x.narrowed(axis, 0, len));
                x = if self.class() == Class::Bool { later.ne(earlier) } else { later.sub(earlier) }?;
            }
            if widens { x.in_precision(self.dtype()) } else { Ok(x) }
        })
    }
}
