//! The factorisations that a device may offer.

use super::{InputOutline, Outline, Outlines};
use crate::base::DType;
pub(crate) use dimwise_kernels::{decompose::Decomposition, factor::Triangle};

/// A job on batches of matrices. Its inputs may have any strides, and its outputs are contiguous. All have the
/// same leading axes, and every `Float` is f64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Factorisation {
    /// From `[matrix (.., n, n)]`, `[packed (.., n, n), pivots (.., n), order (.., n)]`, the last two in i64.
    ///
    /// Row `i` of `L · U` is row `order[i]` of the matrix, and the pivots are LAPACK's. A singular matrix is no error:
    /// it leaves a zero on the diagonal.
    Lu,
    /// From `[packed (.., n, n), values (.., n, k)]`, `[triangle⁻¹ · values]`.
    SolveTriangular(Triangle),
    /// From `[matrix (.., m, n)]` with `m >= n`, `[stacked (.., m + 1 + n, n)]`: the three parts, one below another.
    /// They are NaN for a matrix that could not be decomposed.
    Decompose(Decomposition),
}

impl Factorisation {
    pub(super) fn outputs(&self, inputs: &[InputOutline]) -> Option<Outlines> {
        let mut shape = inputs.last().copied()??.layout.shape.clone();
        let down = shape.len() - 2;
        if let Factorisation::Decompose(_) = self {
            shape[down] += 1 + shape[down + 1];
        }
        let mut outputs = Outlines::from_iter([Outline::contiguous(&shape, DType::F64)?]);
        if *self == Factorisation::Lu {
            let rows = Outline::contiguous(&shape[..=down], DType::I64)?;
            outputs.extend([rows.clone(), rows]);
        }
        Some(outputs)
    }
}
