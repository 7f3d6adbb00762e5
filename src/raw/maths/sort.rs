//! Sorting, and taking the largest or smallest few. Equal values keep their order, and NaN is largest.

use crate::{
    backend::Reduction,
    base::{Result, ensure},
    raw::{DynTensor, op},
};

/// Which way to sort.
///
/// ```
/// # use dimwise::prelude::*;
/// let order = tensor![10, 30, 20].argsort(Last, Order::Descending);
/// assert_eq!(order.to_vec::<i64>()?, [1, 2, 0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// The smallest value first.
    #[default]
    Ascending,
    /// The largest value first.
    Descending,
}

impl DynTensor {
    /// The values in order along `axis`, and the positions that they came from.
    /// See [`Tensor::sort`](crate::Tensor::sort).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn sort(&self, axis: isize, order: Order) -> Result<(DynTensor, DynTensor)> {
        op("sort", || self.along_both(axis, |x, axis| x.first_in_order(x.shape()[axis], axis, order)))
    }

    /// The positions that would sort `axis`. See [`Tensor::argsort`](crate::Tensor::argsort).
    ///
    /// # Errors
    /// If there is no such axis.
    #[track_caller]
    pub fn argsort(&self, axis: isize, order: Order) -> Result<DynTensor> {
        op("argsort", || self.along(axis, |x, axis| x.sort_order(axis, order == Order::Descending)))
    }

    /// The `k` largest values along `axis`, largest first, and their positions.
    /// See [`Tensor::topk`](crate::Tensor::topk).
    ///
    /// # Errors
    /// If there is no such axis, or it is shorter than `k`.
    #[track_caller]
    pub fn topk(&self, k: usize, axis: isize) -> Result<(DynTensor, DynTensor)> {
        op("topk", || self.along_both(axis, |x, axis| x.first_in_order(k, axis, Order::Descending)))
    }

    /// The `k` smallest values along `axis`, smallest first, and their positions.
    /// See [`Tensor::bottomk`](crate::Tensor::bottomk).
    ///
    /// # Errors
    /// As for [`DynTensor::topk`].
    #[track_caller]
    pub fn bottomk(&self, k: usize, axis: isize) -> Result<(DynTensor, DynTensor)> {
        op("bottomk", || self.along_both(axis, |x, axis| x.first_in_order(k, axis, Order::Ascending)))
    }

    fn first_in_order(&self, k: usize, axis: usize, order: Order) -> Result<(DynTensor, DynTensor)> {
        ensure!(
            k <= self.shape()[axis],
            Shape,
            "cannot take {k} values from axis {} of {}",
            self.axis_name(axis),
            self.describe()
        );
        let positions = match (k, order) {
            (1, Order::Descending) => self.reduced(Reduction::ArgMax, &[axis])?,
            _ => self.start_of_order(axis, k, order == Order::Descending)?,
        };
        Ok((self.gathered(axis, &positions, false)?, positions))
    }
}
