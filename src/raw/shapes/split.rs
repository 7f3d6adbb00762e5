//! Views of parts of one axis.

use crate::{
    base::{Result, SliceRange, ensure, error, resolve_index},
    raw::{DynTensor, access::tensor_list, op},
};

impl DynTensor {
    /// A view of `length` positions of `axis` from `start`. See [`Tensor::narrow`](crate::Tensor::narrow).
    ///
    /// # Errors
    /// If there is no such axis, or the positions do not all lie within it.
    #[track_caller]
    pub fn narrow(&self, axis: isize, start: isize, length: usize) -> Result<DynTensor> {
        op("narrow", || {
            let axis = self.axis(axis)?;
            let size = self.shape()[axis];
            match if start < 0 { size.checked_add_signed(start) } else { Some(start.unsigned_abs()) } {
                Some(first) if first.saturating_add(length) <= size => Ok(self.part(axis, first, length)),
                _ => {
                    let (name, shape) = (self.axis_name(axis), self.describe());
                    Err(error!(Index, "cannot take {length} elements from position {start} of axis {name} of {shape}"))
                }
            }
        })
    }

    /// A view of one position of `axis`, without that axis. See [`Tensor::select`](crate::Tensor::select).
    ///
    /// # Errors
    /// If there is no such axis, or no such position on it.
    #[track_caller]
    pub fn select(&self, axis: isize, position: isize) -> Result<DynTensor> {
        op("select", || {
            let axis = self.axis(axis)?;
            let Some(index) = resolve_index(position, self.shape()[axis]) else {
                let (name, shape) = (self.axis_name(axis), self.describe());
                return Err(error!(Index, "position {position} is out of range for axis {name} of {shape}"));
            };
            Ok(self.viewed(move |layout| layout.select(axis, index)))
        })
    }

    /// A view of each position of `axis`, without that axis. See [`Tensor::unbind`](crate::Tensor::unbind).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    #[doc(alias = "unstack")]
    pub fn unbind(&self, axis: isize) -> Result<Vec<DynTensor>> {
        op("unbind", || {
            let axis = self.axis(axis)?;
            tensor_list(self.shape()[axis], |index| self.viewed(move |layout| layout.select(axis, index)))
        })
    }

    /// Views of consecutive parts of `axis`, with these sizes. See [`Tensor::split`](crate::Tensor::split).
    ///
    /// # Errors
    /// If there is no such axis, or the sizes do not add up to its own.
    #[track_caller]
    #[doc(alias = "split_with_sizes")]
    pub fn split(&self, sizes: &[usize], axis: isize) -> Result<Vec<DynTensor>> {
        op("split", || {
            let axis = self.axis(axis)?;
            let total: u128 = sizes.iter().map(|&size| size as u128).sum();
            ensure!(
                total == self.shape()[axis] as u128,
                Shape,
                "the sizes {sizes:?} add up to {total}, not to the size of axis {} of {}",
                self.axis_name(axis),
                self.describe()
            );
            let mut end = 0;
            tensor_list(sizes.len(), |piece| {
                end += sizes[piece];
                self.part(axis, end - sizes[piece], sizes[piece])
            })
        })
    }

    /// Views of at most `count` parts of `axis`, all equal but the last. See [`Tensor::chunk`](crate::Tensor::chunk).
    ///
    /// # Errors
    /// If there is no such axis, or `count` is 0.
    #[track_caller]
    pub fn chunk(&self, count: usize, axis: isize) -> Result<Vec<DynTensor>> {
        op("chunk", || {
            let axis = self.axis(axis)?;
            ensure!(count > 0, Value, "cannot cut axis {} of {} into 0 chunks", self.axis_name(axis), self.describe());
            let size = self.shape()[axis];
            let each = size.div_ceil(count);
            let count = if size == 0 { count } else { size.div_ceil(each) };
            tensor_list(count, |piece| self.part(axis, piece * each, each.min(size - piece * each)))
        })
    }

    /// Views of the parts of `axis` between `cuts`. See [`Tensor::tensor_split`](crate::Tensor::tensor_split).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn tensor_split(&self, cuts: &[isize], axis: isize) -> Result<Vec<DynTensor>> {
        op("tensor_split", || {
            let axis = self.axis(axis)?;
            tensor_list(cuts.len() + 1, |piece| {
                let start = piece.checked_sub(1).map(|previous| cuts[previous]);
                let range = SliceRange::clamped(start, cuts.get(piece).copied(), 1, self.shape()[axis]);
                self.part(axis, range.start, range.len)
            })
        })
    }

    /// Views of parts of `axis` that have `size` positions, but for a shorter last one. See
    /// [`Tensor::split_every`](crate::Tensor::split_every).
    ///
    /// # Errors
    /// If there is no such axis, or `size` is 0 and the axis is not empty.
    #[track_caller]
    pub fn split_every(&self, size: usize, axis: isize) -> Result<Vec<DynTensor>> {
        op("split_every", || {
            let axis = self.axis(axis)?;
            let (len, shape) = (self.shape()[axis], self.describe());
            ensure!(size > 0 || len == 0, Value, "cannot cut axis {} of {shape} into parts of 0", self.axis_name(axis));
            let count = if len == 0 { 1 } else { len.div_ceil(size) };
            tensor_list(count, |piece| self.part(axis, piece * size, size.min(len - piece * size)))
        })
    }

    /// Views of `count` parts of `axis`, whose sizes differ by at most 1. See
    /// [`Tensor::split_evenly`](crate::Tensor::split_evenly).
    ///
    /// # Errors
    /// If there is no such axis, or `count` is 0.
    #[track_caller]
    #[doc(alias = "array_split", alias = "hsplit", alias = "vsplit", alias = "dsplit")]
    pub fn split_evenly(&self, count: usize, axis: isize) -> Result<Vec<DynTensor>> {
        op("split_evenly", || {
            let axis = self.axis(axis)?;
            ensure!(count > 0, Value, "cannot cut axis {} of {} into 0 parts", self.axis_name(axis), self.describe());
            let (each, longer) = (self.shape()[axis] / count, self.shape()[axis] % count);
            tensor_list(count, |piece| {
                self.part(axis, piece * each + piece.min(longer), each + usize::from(piece < longer))
            })
        })
    }

    fn part(&self, axis: usize, start: usize, len: usize) -> DynTensor {
        self.narrowed(axis, start, len).apart_from(self)
    }
}
