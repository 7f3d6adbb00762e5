//! Every way to choose one element from each of several vectors, or several from one.

use crate::{
    backend::{Device, out_of_memory},
    base::{Result, Shape, element_count, ensure, error},
    raw::{DynTensor, Replacement, op},
};
use dimwise_kernels::memory;

impl DynTensor {
    /// Views of `vectors`, each along its own axis of the grid that they span. See [`meshgrid`](crate::meshgrid).
    ///
    /// # Errors
    /// If there are none, one has several axes, or they differ in kind or device.
    #[track_caller]
    pub fn meshgrid(vectors: &[&DynTensor]) -> Result<Vec<DynTensor>> {
        op("meshgrid", || {
            ensure!(!vectors.is_empty(), Value, "there must be at least one vector");
            let grid: Shape = vectors.iter().map(|vector| vector.numel()).collect();
            let stretched = |(axis, vector): (usize, &&DynTensor)| {
                let (number, shape) = (axis + 1, vector.describe());
                ensure!(vector.rank() <= 1, Shape, "tensor {number} must be a vector, but its shape is {shape}");
                vectors[0].common_dtype(vector)?;
                Ok(vector.stretched_along(axis, &grid)?.apart_from(vector))
            };
            vectors.iter().enumerate().map(stretched).collect()
        })
    }

    /// A row for each way to take one element from each of `vectors`. See [`cartesian_prod`](crate::cartesian_prod).
    ///
    /// As in PyTorch, one vector gives that vector, and not a column.
    ///
    /// # Errors
    /// As for [`DynTensor::meshgrid`].
    #[track_caller]
    pub fn cartesian_prod(vectors: &[&DynTensor]) -> Result<DynTensor> {
        op("cartesian_prod", || {
            let grids = DynTensor::meshgrid(vectors)?;
            let rows = grids[0].numel();
            match &grids[..] {
                [only] => Ok(only.clone()),
                _ => DynTensor::stack(&Vec::from_iter(&grids), -1)?.reshaped(&[rows, vectors.len()]),
            }
        })
    }

    /// A row for each way to choose `members` of this vector. See [`Tensor::combinations`](crate::Tensor::combinations).
    ///
    /// # Errors
    /// If this is not a vector, or the result is too large.
    #[track_caller]
    pub fn combinations(&self, members: usize, replacement: Replacement) -> Result<DynTensor> {
        op("combinations", || {
            ensure!(self.rank() == 1, Shape, "this needs a vector, but the shape is {}", self.describe());
            let (positions, rows) = choices(self.numel(), members, replacement)?;
            self.take(&DynTensor::from_slice(&positions, &[rows, members], self.device())?)
        })
    }

    /// The i64 rows, and under them the columns, of what [`DynTensor::tril`] keeps of a matrix of these sizes. See
    /// [`Int::tril_indices`](crate::Int::tril_indices).
    ///
    /// # Errors
    /// If the result is too large.
    #[track_caller]
    pub fn tril_indices(rows: usize, columns: usize, offset: isize, device: &impl Device) -> Result<DynTensor> {
        op("tril_indices", || {
            let coordinates = band(rows, columns, [i64::MIN, offset as i64])?;
            DynTensor::from_slice(&coordinates, &[2, coordinates.len() / 2], device)
        })
    }

    /// As [`DynTensor::tril_indices`], for [`DynTensor::triu`]. See [`Int::triu_indices`](crate::Int::triu_indices).
    ///
    /// # Errors
    /// If the result is too large.
    #[track_caller]
    pub fn triu_indices(rows: usize, columns: usize, offset: isize, device: &impl Device) -> Result<DynTensor> {
        op("triu_indices", || {
            let coordinates = band(rows, columns, [offset as i64, i64::MAX])?;
            DynTensor::from_slice(&coordinates, &[2, coordinates.len() / 2], device)
        })
    }

    /// This tensor's elements along `axis` of `shape`, and stretched over the other axes.
    pub(crate) fn stretched_along(&self, axis: usize, shape: &[usize]) -> Result<DynTensor> {
        let mut upright = Shape::from_elem(1, shape.len());
        upright[axis] = self.numel();
        self.reshaped(&upright)?.expanded(shape)
    }
}

/// The positions in each choice of `members` out of `len`, in lexicographic order, and how many choices there are.
fn choices(len: usize, members: usize, replacement: Replacement) -> Result<(Vec<i64>, usize)> {
    // A member is at least `gap` past the one before it, so each can be in one of `places` places.
    let gap = usize::from(replacement == Replacement::Without);
    let places = len.saturating_sub(gap * members.saturating_sub(1));
    if members == 0 || places == 0 {
        return Ok((Vec::new(), usize::from(members == 0)));
    }
    let (fewer, more) = (members.min(places - 1) as u128, members.max(places - 1) as u128);
    let binomial =
        (1..=fewer).try_fold(1, |ways: usize, i| usize::try_from((ways as u128).checked_mul(more + i)? / i).ok());
    let rows = binomial.ok_or_else(|| error!(Shape, "there are too many ways to choose {members} of {len}"))?;
    let mut positions = memory::with_capacity(element_count(&[rows, members])?).map_err(out_of_memory)?;
    positions.extend((0..members).map(|member| (gap * member) as i64));
    for row in 1..rows {
        positions.extend_from_within((row - 1) * members..);
        let choice = &mut positions[row * members..];
        let can_move = |&member: &usize| choice[member] < (gap * member + places - 1) as i64;
        let moved = (0..members).rfind(can_move).expect("the choices were counted");
        choice[moved] += 1;
        for member in moved + 1..members {
            choice[member] = choice[member - 1] + gap as i64;
        }
    }
    Ok((positions, rows))
}

/// The rows, and then the columns, of the elements on the diagonals from `first` to `last`, in row-major order.
fn band(rows: usize, columns: usize, [first, last]: [i64; 2]) -> Result<Vec<i64>> {
    if element_count(&[rows, columns])? == 0 {
        return Ok(Vec::new());
    }
    let (rows, columns) = (rows as i64, columns as i64);
    let crossed = last.saturating_neg().max(0)..columns.saturating_sub(first).min(rows);
    let kept = |row: i64| row.saturating_add(first).max(0)..row.saturating_add(last).min(columns - 1) + 1;
    let width = |row: i64| kept(row).size_hint().0;
    // Each row that is crossed keeps an element, so a vast matrix is refused before its rows are walked.
    drop(memory::with_capacity::<i64>(crossed.size_hint().0).map_err(out_of_memory)?);
    let count: usize = crossed.clone().map(width).sum();
    let mut coordinates = memory::with_capacity(2 * count).map_err(out_of_memory)?;
    for row in crossed.clone() {
        coordinates.resize(coordinates.len() + width(row), row);
    }
    for row in crossed {
        coordinates.extend(kept(row));
    }
    Ok(coordinates)
}
