//! Finding values in a sorted sequence, and the distinct values of a tensor.

use crate::{
    backend::{Combine, Reduction, Scan},
    base::{DType, Result, Shape, ensure},
    ir::composite,
    raw::{AxisSet, DynTensor, Elementwise, map, op},
};

/// Where a value goes among the equal ones of a sorted sequence.
///
/// ```
/// # use dimwise::prelude::*;
/// let (sorted, value) = (tensor![1, 2, 2, 3], tensor![2]);
/// assert_close!(sorted.searchsorted(&value, Ties::Before), tensor![1]);
/// assert_close!(sorted.searchsorted(&value, Ties::After), tensor![3]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ties {
    /// Before them all, as with PyTorch's `side="left"`.
    #[default]
    Before,
    /// After them all, as with `side="right"` or `right=True`.
    After,
}

/// The distinct values, the place among those of each original, and how many originals each stands for.
type Distinct = (DynTensor, DynTensor, DynTensor);

impl DynTensor {
    /// Where each of `values` would go in these rising rows. See [`Tensor::searchsorted`](crate::Tensor::searchsorted).
    ///
    /// A vector is searched for values of any shape. Otherwise the shapes differ only on the last axis.
    ///
    /// # Errors
    /// If this tensor has no axis, the shapes do not fit, or the kinds or devices differ.
    #[track_caller]
    pub fn searchsorted(&self, values: &DynTensor, ties: Ties) -> Result<DynTensor> {
        op("searchsorted", || {
            let last = self.axis(-1)?;
            ensure!(
                last == 0 || (values.rank() == self.rank() && values.shape()[..last] == self.shape()[..last]),
                Shape,
                "the sorted rows {} and the values {} may differ only on the last axis",
                self.describe(),
                values.describe()
            );
            places(self, values, ties)
        })
    }

    /// The bucket of each element, between rising `boundaries`. See [`Tensor::bucketize`](crate::Tensor::bucketize).
    ///
    /// # Errors
    /// If the boundaries are not a vector, or the kinds or devices differ.
    #[track_caller]
    pub fn bucketize(&self, boundaries: &DynTensor, ties: Ties) -> Result<DynTensor> {
        op("bucketize", || {
            ensure!(boundaries.rank() == 1, Shape, "the boundaries must be a vector, not {}", boundaries.describe());
            places(boundaries, self, ties)
        })
    }

    /// Whether each element equals any of `members`. See [`Tensor::isin`](crate::Tensor::isin).
    ///
    /// # Errors
    /// If the kinds or devices differ.
    #[track_caller]
    pub fn isin(&self, members: &DynTensor) -> Result<DynTensor> {
        op("isin", || {
            self.common_dtype(members)?;
            let Some(last) = members.numel().checked_sub(1) else {
                return DynTensor::zeros(self.shape(), DType::Bool, self.device());
            };
            let members = members.detach().reshaped(&[members.numel()])?;
            let sorted = members.gathered(0, &members.sort_order(0, false)?, false)?;
            sorted.take(&places(&sorted.narrowed(0, 0, last), self, Ties::Before)?)?.eq(self)
        })
    }

    /// The distinct values in order, each element's place among them, and their counts.
    /// See [`Tensor::unique`](crate::Tensor::unique).
    ///
    /// # Errors
    /// Within a `vmap` or on `Meta`, since the size of the result depends on the data.
    #[track_caller]
    pub fn unique(&self) -> Result<Distinct> {
        op("unique", || distinct_elements(self, true))
    }

    /// As [`DynTensor::unique`], for the slices along `axis`. See [`Tensor::unique_along`](crate::Tensor::unique_along).
    ///
    /// # Errors
    /// As for [`DynTensor::unique`], and if there is no such axis.
    #[track_caller]
    pub fn unique_along(&self, axis: isize) -> Result<Distinct> {
        op("unique_along", || distinct(self, self.axis(axis)?, true))
    }

    /// One value for each run of equal elements, each element's run, and the runs' lengths.
    /// See [`Tensor::unique_consecutive`](crate::Tensor::unique_consecutive).
    ///
    /// # Errors
    /// As for [`DynTensor::unique`].
    #[track_caller]
    pub fn unique_consecutive(&self) -> Result<Distinct> {
        op("unique_consecutive", || distinct_elements(self, false))
    }

    /// As [`DynTensor::unique_consecutive`], for the slices along `axis`.
    /// See [`Tensor::unique_consecutive_along`](crate::Tensor::unique_consecutive_along).
    ///
    /// # Errors
    /// As for [`DynTensor::unique_along`].
    #[track_caller]
    pub fn unique_consecutive_along(&self, axis: isize) -> Result<Distinct> {
        op("unique_consecutive_along", || distinct(self, self.axis(axis)?, false))
    }
}

/// How many elements of its row of `sorted` each value goes after, by bisection. NaN goes after them all.
fn places(sorted: &DynTensor, values: &DynTensor, ties: Ties) -> Result<DynTensor> {
    sorted.common_dtype(values)?;
    let (sorted, last) = (sorted.detach(), sorted.rank() - 1);
    let rows = if last == 0 { values.detach().reshaped(&[values.numel()])? } else { values.detach() };
    let size = sorted.shape()[last];
    let everywhere = |place: usize| DynTensor::full(&[], place, DType::I64, sorted.device())?.expanded(rows.shape());
    let (mut low, mut high, mut middle) = (everywhere(0)?, everywhere(size)?, everywhere(size / 2)?);
    let halve = composite!(Float Int Bool, |value, met, after: Bool, low: Int, high: Int, middle: Int, size: Int| => {
        let goes_later = met.lt(value) | (after & met.eq(value)) | value.ne(value);
        let is_open = low.lt(high);
        let low = (is_open & goes_later).select(middle + 1.0, low);
        let high = (is_open & !goes_later).select(middle, high);
        [low, high, ((low + high) / 2.0).min(size - 1.0)]
    });
    for _ in 0..usize::BITS - size.leading_zeros() {
        let (met, after) = (sorted.gathered(last, &middle, false)?, ties == Ties::After);
        let operands =
            &mut [(&rows).into(), met.into(), after.into(), low.into(), high.into(), middle.into(), size.into()];
        let bounds = Elementwise::new(halve, operands)?.run_all()?;
        [low, high, middle] = [0, 1, 2].map(|i| bounds[i].clone());
    }
    low.row_major()?.reshaped(values.shape())
}

/// For each slice along `axis`, which is not empty, how many runs of equal slices end before it.
///
/// Slices are compared over `others`, which stay with size 1.
pub(super) fn run_numbers(x: &DynTensor, axis: usize, others: &[usize]) -> Result<DynTensor> {
    let pairs = x.shape()[axis] - 1;
    let operands = &mut [x.narrowed(axis, 0, pairs).into(), x.narrowed(axis, 1, pairs).into()];
    let differs = Elementwise::new(composite!(Float Int Bool, |a, b| a.ne(b)), operands)?;
    let changes = differs.reduce(Reduction::Max, others)?.cast(DType::U8)?;
    let mut first = Shape::from_slice(changes.shape());
    first[axis] = 1;
    DynTensor::joined(&[&changes.constant(&first, 0.0)?, &changes], axis)?.scanned(Scan::Sum, axis)
}

fn distinct_elements(x: &DynTensor, sorts: bool) -> Result<Distinct> {
    let (values, places, counts) = distinct(&x.reshaped(&[x.numel()])?, 0, sorts)?;
    Ok((values, places.reshaped(x.shape())?, counts))
}

fn distinct(x: &DynTensor, axis: usize, sorts: bool) -> Result<Distinct> {
    let size = x.shape()[axis];
    let mut order = DynTensor::arange(size, DType::I64, x.device())?;
    if size == 0 {
        return Ok((x.alias(), order.clone(), order));
    }
    let mut slices = x.detach();
    if sorts {
        // Stable sorts from the last column to the first leave the rows in the order of a dictionary.
        let rows = slices.axis_moved(axis, 0).reshaped(&[size, x.numel() / size])?;
        for column in (0..rows.shape()[1]).rev() {
            let keys = rows.narrowed(1, column, 1).squeezed(&[1])?.gathered(0, &order, false)?;
            order = order.gathered(0, &keys.sort_order(0, false)?, false)?;
        }
        slices = slices.index_select(axis as isize, &order)?;
    }
    let others: AxisSet = (0..x.rank()).filter(|&other| other != axis).collect();
    let runs = run_numbers(&slices, axis, &others)?.reshaped(&[size])?;
    let changes = [runs.narrowed(0, 0, size - 1).into(), runs.narrowed(0, 1, size - 1).into()];
    let count = map(composite!(Int, |run, next| run.ne(next)), changes)?.count_true()? + 1;

    let counts = runs.constant(&[count], 0.0)?.scattered(Combine::Add, 0, &runs, false, &runs.constant(&[], 1.0)?)?;
    let firsts = order.gathered(0, &counts.scanned(Scan::Sum, 0)?.sub(&counts)?, false)?;
    let places = runs.zeros_like()?.scattered(Combine::Replace, 0, &order, false, &runs)?;
    Ok((x.index_select(axis as isize, &firsts)?, places, counts))
}
