//! Positions that are worked out from counts and sizes.

use crate::{
    backend::{Combine, Scan},
    base::{Class, DType, Result, ShapeText, element_count, ensure, error},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// Repeats each position of `axis` as often as `counts` says. See [`Tensor::repeat_each`](crate::Tensor::repeat_each).
    ///
    /// `counts` has one for each position, or one for all. Unless their `total` is given, this waits for the device.
    ///
    /// # Errors
    /// If there is no such axis, `counts` is not such a list of `Int`s, one is negative, or `total` is wrong.
    #[track_caller]
    #[doc(alias = "repeat_interleave")]
    pub fn repeat_each(&self, counts: &DynTensor, axis: isize, total: Option<usize>) -> Result<DynTensor> {
        op("repeat_each", || {
            let len = self.shape()[self.axis(axis)?];
            self.require_index("the counts", counts)?;
            counts.require_broadcast_to(ShapeText::unnamed(&[len]))?;
            let counts = counts.unless(&counts.lt(0)?, &|| "a count is negative".into())?.expanded(&[len])?;
            let sum = counts.sum_all()?;
            let (total, counts) = match total {
                Some(total) => {
                    element_count(&[total])?;
                    (total, counts.unless(&sum.ne(total)?, &|| format!("the counts do not add up to {total}"))?)
                }
                None => {
                    sum.require_one_size()?;
                    let total = usize::try_from(sum.item::<i64>()?);
                    (total.map_err(|_| error!(Shape, "the counts add up to more than can be addressed"))?, counts)
                }
            };
            // An element of the result comes from the position that is the number of runs that end by it.
            let (ends, none) = (counts.scanned(Scan::Sum, 0)?, sum.constant(&[total + 1], 0.0)?);
            let ended = none.scattered(Combine::Add, 0, &ends, false, &sum.constant(&[], 1.0)?)?;
            self.index_select(axis, &ended.narrowed(0, 0, total).scanned(Scan::Sum, 0)?)
        })
    }

    /// The i64 coordinates along each axis of `shape` of these row-major positions, which wrap round. See
    /// [`Tensor::unravel`](crate::Tensor::unravel).
    ///
    /// # Errors
    /// If this is not `Int`, or `shape` has no elements or more than can be addressed.
    #[track_caller]
    pub fn unravel_index(&self, shape: &[usize]) -> Result<Vec<DynTensor>> {
        op("unravel_index", || {
            self.require("the positions", &[Class::Int])?;
            let (mut stride, positions) = (element_count(shape)?, self.in_precision(DType::I64)?);
            ensure!(stride > 0, Shape, "no position lies within {}", ShapeText::unnamed(shape));
            let coordinate = |&size: &usize| {
                stride /= size;
                positions.floor_divide(stride)?.remainder(size)
            };
            shape.iter().map(coordinate).collect()
        })
    }
}
