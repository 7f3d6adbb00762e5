//! The factorisations that a device may offer.

use super::{InputOutline, Outline, Outlines};
use crate::base::DType;
pub(crate) use dimwise_linalg::{Decomposition, Job};

/// A job on batches of matrices. Its inputs may have any strides, and its outputs are contiguous. All have the
/// same leading axes, every `Float` is f64, and every `Int` is i64.
///
/// The inputs are the matrices, and then any second operand and pivots. The outputs are the results, and then any
/// pivots and order. [`Job`] says which there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Factorisation {
    Real(Job),
    /// Each number takes two columns: its real part, and then its imaginary part.
    Complex(Job),
    /// From `[pivots (.., k)]`, `[order (.., rows)]`, as [`Job::Lu`] relates them.
    Order {
        rows: usize,
    },
}

impl Factorisation {
    /// The job on matrices, and how many columns a number takes.
    pub(super) fn job(self) -> Option<(Job, usize)> {
        match self {
            Factorisation::Real(job) => Some((job, 1)),
            Factorisation::Complex(job) => Some((job, 2)),
            Factorisation::Order { .. } => None,
        }
    }

    pub(super) fn outputs(&self, inputs: &[InputOutline]) -> Option<Outlines> {
        let shape = &inputs[0]?.layout.shape;
        let output = |own: &[usize], sizes: &[usize], dtype| {
            Outline::contiguous(&[&shape[..shape.len() - own.len()], sizes].concat(), dtype)
        };
        if let Factorisation::Order { rows } = *self {
            return Some(Outlines::from_iter([output(shape.last_chunk::<1>()?, &[rows], DType::I64)?]));
        }
        let ((job, parts), own) = (self.job()?, shape.last_chunk::<2>()?);
        let [rows, floats] = *own;
        let columns = floats / parts;
        let (result, lists): ([usize; 2], &[usize]) = match job {
            Job::Lu => (*own, &[rows.min(columns), rows]),
            Job::Ldl { .. } => (*own, &[rows]),
            Job::Cholesky | Job::CholeskyGradient => (*own, &[]),
            Job::SolveTriangular { .. } | Job::SolveLdl { .. } => (*inputs[1]?.layout.shape.last_chunk()?, &[]),
            Job::Decompose(_) => ([rows.checked_add(1 + columns)?, floats], &[]),
            Job::Eigen => ([rows + 1, 2 * columns], &[]),
            Job::Reflect => ([rows + 1, floats], &[]),
        };
        let lists = lists.iter().map(|&len| output(own, &[len], DType::I64));
        std::iter::once(output(own, &result, DType::F64)).chain(lists).collect()
    }
}
