//! The matrix factorisations behind dimwise's `linalg` feature. They work on slices and know nothing of tensors.
//!
//! The orthogonal decompositions and eigenvalues are faer's. That is slow to compile, so it is instantiated in this
//! crate alone, and for f64 and its complex numbers alone. LU, Cholesky and triangular solves are mostly matrix
//! products, so they run on dimwise's own products and threads, and give the same bits on any number of those.

mod balance;
mod cholesky;
mod decompose;
mod ldl;
mod lu;
mod matrix;
mod number;
mod reflect;
mod triangular;

use bytemuck::{cast_slice, cast_slice_mut};
use dimwise_kernels::memory::OutOfMemory;
use dimwise_kernels::parallel::{chunks, items_per_task, try_for_each_chunk};
use faer::c64;

pub use decompose::Decomposition;
pub use lu::order_of;
use matrix::Matrix;
use number::Number;

type Outcome<T = ()> = Result<T, OutOfMemory>;

/// What is done with each matrix of a batch, which is `m` by `n`. A second operand has the shape of the result.
///
/// Pivots are LAPACK's, and count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// Packs `L` and `U` into `m` by `n`, with `min(m, n)` pivots. Row `i` of `L · U` is row `order[i]` of the matrix.
    ///
    /// A singular matrix is no error: it leaves a zero on the diagonal.
    Lu,
    /// `triangle⁻¹ · values`.
    SolveTriangular {
        /// Whether the triangle lies above the diagonal.
        upper: bool,
        /// Whether its diagonal is taken to be ones, whatever is stored there.
        unit: bool,
    },
    /// The lower `L` for which `L · Lᴴ` has the matrix's lower triangle.
    ///
    /// Where a leading block is not positive definite, the diagonal is NaN.
    Cholesky,
    /// From `L` and its gradient, the Hermitian gradient of `L · Lᴴ`.
    CholeskyGradient,
    /// For `m >= n`, the three parts, one below another: `m + 1 + n` by `n`.
    ///
    /// They are NaN if the matrix is not finite, or the iteration does not converge.
    Decompose(Decomposition),
    /// Eigenvectors of unit length as columns, above a row of their values: `n + 1` by `n`, and always complex.
    ///
    /// They are NaN as for [`Job::Decompose`].
    Eigen,
    /// `R` on and above the diagonal, Householder vectors below it, and a last row of their scales: `m + 1` by `n`.
    Reflect,
    /// Bunch and Kaufman's `L · D · Lᵀ` of the lower triangle, packed as in LAPACK, with `n` pivots.
    Ldl {
        /// Whether the matrix is Hermitian, and so has `Lᴴ` for `Lᵀ`.
        hermitian: bool,
    },
    /// From such factors, values and pivots, `matrix⁻¹ · values`. It is NaN if no factorisation gives those pivots.
    SolveLdl {
        /// As for [`Job::Ldl`].
        hermitian: bool,
    },
}

/// Matrices of one shape, one after another. A complex number is its real part and then its imaginary one.
#[derive(Clone, Copy, Default)]
pub struct Matrices<'a> {
    /// The elements.
    pub data: &'a [f64],
    /// The rows and the columns of each.
    pub shape: [usize; 2],
    /// Whether the elements of a column are neighbours, and not those of a row.
    pub is_column_major: bool,
}

/// The operands of a job. Those that it does not take are empty.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    /// Whether the matrices are complex.
    pub is_complex: bool,
    /// The matrix, and the second operand.
    pub matrices: [Matrices<'a>; 2],
    /// One for each row of each matrix.
    pub pivots: &'a [i64],
}

/// Runs `job` on each of `count` matrices, which are not empty. It writes row-major results, then pivots and orders.
///
/// # Errors
/// If there is no memory to work in.
///
/// # Panics
/// If an operand or an output has another size than the job needs.
pub fn run(job: Job, count: usize, operands: Operands, results: &mut [f64], rows: [&mut [i64]; 2]) -> Outcome {
    let [height, width] = operands.matrices[0].shape;
    let (each, each_rows) = (results.len() / count, rows.each_ref().map(|rows| rows.len() / count));
    let per_task = items_per_task(count, each.saturating_mul(height.min(width)));
    let [pivots, order] = rows;
    let rows = [chunks(pivots, per_task * each_rows[0]), chunks(order, per_task * each_rows[1])];
    let run_one = if operands.is_complex { run_one::<c64> } else { run_one::<f64> };
    try_for_each_chunk((chunks(results, per_task * each), rows), |task, (results, [pivots, order])| {
        results.chunks_mut(each).enumerate().try_for_each(|(at, result)| {
            let own = |each: usize| at * each..(at + 1) * each;
            let rows = [&mut pivots[own(each_rows[0])], &mut order[own(each_rows[1])]];
            run_one(job, &operands, task * per_task + at, result, rows)
        })
    })
}

fn run_one<T: Number>(
    job: Job,
    operands: &Operands,
    index: usize,
    floats: &mut [f64],
    [pivots, order]: [&mut [i64]; 2],
) -> Outcome {
    let [matrix, second] = operands.matrices.map(|Matrices { data, shape: [rows, columns], is_column_major }| {
        let data = &cast_slice::<_, T>(data)[index * rows * columns..][..rows * columns];
        if is_column_major {
            Matrix::new(data, [columns, rows]).transposed()
        } else {
            Matrix::new(data, [rows, columns])
        }
    });
    let result: &mut [T] = cast_slice_mut(floats);
    match job {
        Job::Lu => {
            matrix.copy_to(result);
            lu::factor(result, matrix.columns(), pivots)?;
            order_of(pivots, order);
        }
        Job::SolveTriangular { upper, unit } => triangular::Triangle { matrix, upper, unit }.solve(second, result)?,
        Job::Cholesky => cholesky::factor(matrix, result)?,
        Job::CholeskyGradient => cholesky::gradient(matrix, second, result)?,
        Job::Decompose(decomposition) => decompose::decompose(decomposition, matrix, result)?,
        Job::Eigen => decompose::eigen(matrix, cast_slice_mut(result))?,
        Job::Reflect => reflect::factor(matrix, result),
        Job::Ldl { hermitian } => ldl::factor(matrix, hermitian, result, pivots),
        Job::SolveLdl { hermitian } => {
            second.copy_to(result);
            ldl::solve(matrix, hermitian, &operands.pivots[index * matrix.rows()..][..matrix.rows()], result);
        }
    }
    Ok(())
}
