//! The orthogonal decompositions and eigenvalues, by faer.

use bytemuck::{cast_slice, cast_slice_mut};
use dimwise_kernels::memory::{Reservation, allocate, zeroed};
use faer::{
    Conj, MatMut, MatRef, Par, c64,
    diag::DiagMut,
    dyn_stack::{MemBuffer, MemStack, StackReq},
    linalg::{evd, householder, qr::no_pivoting::factor as qr, svd},
};

use crate::{Outcome, balance::balance, lu, matrix::Matrix, number::Number, triangular::Triangle};

/// What a matrix of `m` by `n` is taken apart into: `left`, of `m` by `n` with orthonormal columns; `n` real values;
/// and `right`, of `n` by `n`. A part that is not mentioned is zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decomposition {
    /// `left · right`, where `right` is upper triangular with a real diagonal.
    Qr,
    /// `left · diag(values) · rightᴴ`, with the values descending.
    Singular,
    /// `left · diag(values) · leftᴴ`, with the values ascending, of the Hermitian matrix that has this lower triangle.
    Symmetric,
}

/// Writes the rows of `left`, the values and the rows of `right` to `stacked`, in that order.
pub(crate) fn decompose<T: Number>(decomposition: Decomposition, matrix: Matrix<T>, stacked: &mut [T]) -> Outcome {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    assert!(rows >= columns && stacked.len() == (rows + 1 + columns) * columns);
    stacked.fill(T::new(f64::NAN, f64::NAN));
    let mut memory = zeroed::<T>(rows * columns + stacked.len())?;
    let (scaled, rest) = memory.split_at_mut(rows * columns);
    let (left, rest) = rest.split_at_mut(rows * columns);
    let (values, right) = rest.split_at_mut(columns);

    // faer's vector code wants columns to be contiguous.
    matrix.transposed().copy_to(scaled);
    if decomposition == Decomposition::Symmetric {
        for (index, column) in scaled.chunks_exact_mut(rows).enumerate() {
            column[..index].fill(T::zero());
            column[index] = T::new(column[index].re(), 0.0);
        }
    }
    let Some(scale) = normalise(cast_slice_mut(scaled)) else { return Ok(()) };
    let parts = Parts {
        left: MatMut::from_column_major_slice_mut(left, rows, columns),
        values: DiagMut::from_slice_mut(values),
        right: MatMut::from_column_major_slice_mut(right, columns, columns),
    };
    let scaled = MatMut::from_column_major_slice_mut(scaled, rows, columns);
    let converged = match decomposition {
        Decomposition::Qr => parts.qr(scaled, scale).map(|()| true)?,
        Decomposition::Singular => parts.singular(scaled.as_ref())?,
        Decomposition::Symmetric => parts.symmetric(scaled.as_ref())?,
    };
    if converged {
        values.iter_mut().for_each(|value| *value = *value * scale);
        Matrix::new(left, [columns, rows]).transposed().copy_to(stacked);
        stacked[rows * columns..][..columns].copy_from_slice(values);
        Matrix::new(right, [columns, columns]).transposed().copy_to(&mut stacked[(rows + 1) * columns..]);
    }
    Ok(())
}

/// Divides by the largest magnitude, so that squares neither overflow nor vanish, and gives that if all are finite.
fn normalise(floats: &mut [f64]) -> Option<f64> {
    let larger = |largest: f64, value: &f64| value.is_finite().then(|| largest.max(value.abs()));
    let scale = floats.iter().try_fold(f64::MIN_POSITIVE, larger)?;
    floats.iter_mut().for_each(|value| *value /= scale);
    Some(scale)
}

struct Parts<'a, T> {
    left: MatMut<'a, T>,
    values: DiagMut<'a, T>,
    right: MatMut<'a, T>,
}

impl<T: Number> Parts<'_, T> {
    fn qr(mut self, mut matrix: MatMut<T>, scale: f64) -> Outcome {
        let (rows, columns) = matrix.shape();
        let block = qr::recommended_block_size::<T>(rows, columns);
        let mut coefficients = zeroed::<T>(block * columns)?;
        let mut coefficients = MatMut::from_column_major_slice_mut(&mut coefficients, block, columns);
        let factoring = qr::qr_in_place_scratch::<T>(rows, columns, block, Par::Seq, Default::default());
        let applying =
            householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<T>(rows, block, columns);
        let mut scratch = stack_memory(factoring.or(applying))?;
        let (stack, _room) = (MemStack::new(&mut scratch), room_for_products::<T>(columns, rows)?);
        qr::qr_in_place(matrix.as_mut(), coefficients.as_mut(), Par::Seq, stack, Default::default());
        for row in 0..columns {
            // The phase of the diagonal moves to the column of `left`.
            let diagonal = matrix[(row, row)];
            let real = diagonal.abs().copysign(diagonal.re());
            let phase = if real == 0.0 { T::one() } else { diagonal / real };
            (self.left[(row, row)], self.right[(row, row)]) = (phase, T::new(real * scale, 0.0));
            for column in row + 1..columns {
                self.right[(row, column)] = phase.conj() * matrix[(row, column)] * scale;
            }
        }
        householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
            matrix.as_ref(),
            coefficients.as_ref(),
            Conj::No,
            self.left,
            Par::Seq,
            stack,
        );
        Ok(())
    }

    fn singular(self, matrix: MatRef<T>) -> Outcome<bool> {
        let ((rows, columns), thin) = (matrix.shape(), svd::ComputeSvdVectors::Thin);
        let mut scratch = stack_memory(svd::svd_scratch::<T>(rows, columns, thin, thin, Par::Seq, Default::default()))?;
        let (stack, _room) = (MemStack::new(&mut scratch), room_for_products::<T>(columns, rows)?);
        Ok(svd::svd(matrix, self.values, Some(self.left), Some(self.right), Par::Seq, stack, Default::default())
            .is_ok())
    }

    fn symmetric(self, matrix: MatRef<T>) -> Outcome<bool> {
        let (size, vectors) = (matrix.nrows(), evd::ComputeEigenvectors::Yes);
        let mut scratch =
            stack_memory(evd::self_adjoint_evd_scratch::<T>(size, vectors, Par::Seq, Default::default()))?;
        let (stack, _room) = (MemStack::new(&mut scratch), room_for_products::<T>(size, size)?);
        Ok(evd::self_adjoint_evd(matrix, self.values, Some(self.left), Par::Seq, stack, Default::default()).is_ok())
    }
}

/// Writes the rows of the eigenvectors, and then the values. As in LAPACK, a vector's largest element is real.
pub(crate) fn eigen<T: Number>(matrix: Matrix<T>, stacked: &mut [c64]) -> Outcome {
    let size = matrix.rows();
    stacked.fill(c64::new(f64::NAN, f64::NAN));
    let mut scaled = matrix.transposed().copied()?;
    let Some(scale) = normalise(cast_slice_mut(&mut scaled)) else { return Ok(()) };
    let units = balance(&mut scaled, size)?;
    let scale = scale * normalise(cast_slice_mut(&mut scaled)).expect("balancing makes no sum larger");
    let mut memory = zeroed::<c64>(stacked.len())?;
    let (vectors, values) = memory.split_at_mut(size * size);
    let (no, yes) = (evd::ComputeEigenvectors::No, evd::ComputeEigenvectors::Yes);
    let mut scratch = stack_memory(evd::evd_scratch::<T>(size, no, yes, Par::Seq, Default::default()))?;
    let (stack, _room) = (MemStack::new(&mut scratch), room_for_products::<T>(size, size)?);
    let converged = if scaled.iter().all(|value| value.l1_norm() == 0.0) {
        vectors.iter_mut().step_by(size + 1).for_each(|value| value.re = 1.0);
        true
    } else if T::PARTS == 1 {
        real_eigen(cast_slice(&scaled), vectors, values, stack)?
    } else {
        let matrix = MatRef::from_column_major_slice(cast_slice::<_, c64>(&scaled), size, size);
        let vectors = Some(MatMut::from_column_major_slice_mut(vectors, size, size));
        evd::evd_cplx(matrix, DiagMut::from_slice_mut(values), None, vectors, Par::Seq, stack, Default::default())
            .is_ok()
    };
    if converged {
        for (vector, &value) in vectors.chunks_exact_mut(size).zip(&*values) {
            if !vector.iter().all(|element| element.is_finite()) {
                by_inverse_iteration(Matrix::new(&scaled, [size, size]).transposed(), value, vector)?;
            }
            vector.iter_mut().zip(&*units).for_each(|(element, unit)| *element *= unit);
            let peak = (0..size).fold(0, |at, other| if vector[other].norm() > vector[at].norm() { other } else { at });
            let largest = vector[peak];
            vector.iter_mut().for_each(|value| *value = value.over(largest));
            vector[peak] = c64::new(1.0, 0.0);
            let length = vector.iter().map(c64::norm_sqr).sum::<f64>().sqrt();
            vector.iter_mut().for_each(|value| *value /= length);
        }
        values.iter_mut().for_each(|value| *value *= scale);
        Matrix::new(vectors, [size, size]).transposed().copy_to(stacked);
        stacked[size * size..].copy_from_slice(values);
    }
    Ok(())
}

/// The vector of a value that is repeated so often that faer's substitution overflows.
///
/// It solves `matrix - value` for an arbitrary vector. A disturbance the size of rounding keeps the solution in range.
fn by_inverse_iteration<T: Number>(matrix: Matrix<T>, value: c64, vector: &mut [c64]) -> Outcome {
    let size = vector.len();
    let arbitrary = |at: usize| c64::new((at as f64 + 1.0).powi(2).sin(), 0.0);
    let (mut packed, mut pivots) = (zeroed::<c64>(size * size)?, zeroed(size)?);
    for (at, element) in packed.iter_mut().enumerate() {
        let (given, shift) = (matrix.get(at / size, at % size), value * f64::from(at / size == at % size));
        *element = c64::new(given.re(), given.im()) - shift + arbitrary(at) * f64::EPSILON;
    }
    lu::factor(&mut packed, size, &mut pivots)?;
    // The pivoting only reorders what is arbitrary anyway.
    vector.iter_mut().enumerate().for_each(|(at, element)| *element = arbitrary(size * size + at));
    let matrix = Matrix::new(&packed, [size, size]);
    Triangle { matrix, upper: false, unit: true }.solve_in_place(vector)?;
    Triangle { matrix, upper: true, unit: false }.solve_in_place(vector)
}

/// In real arithmetic, so that a real value is exactly real, and the others come in exactly conjugate pairs.
fn real_eigen(matrix: &[f64], vectors: &mut [c64], values: &mut [c64], stack: &mut MemStack) -> Outcome<bool> {
    let size = values.len();
    let mut memory = zeroed::<f64>((size + 2) * size)?;
    let (columns, rest) = memory.split_at_mut(size * size);
    let (re, im) = rest.split_at_mut(size);
    let outcome = evd::evd_real(
        MatRef::from_column_major_slice(matrix, size, size),
        DiagMut::from_slice_mut(re),
        DiagMut::from_slice_mut(im),
        None,
        Some(MatMut::from_column_major_slice_mut(columns, size, size)),
        Par::Seq,
        stack,
        Default::default(),
    );
    // A pair shares two columns, which hold the parts of its first vector.
    let mut first = 0;
    while first < size && outcome.is_ok() {
        let is_pair = im[first] != 0.0 && first + 1 < size;
        for (at, sign) in [(first, 1.0), (first + 1, -1.0)].into_iter().take(1 + usize::from(is_pair)) {
            values[at] = c64::new(re[first], sign * im[first]);
            for row in 0..size {
                let imaginary = if is_pair { sign * columns[(first + 1) * size + row] } else { 0.0 };
                vectors[at * size + row] = c64::new(columns[first * size + row], imaginary);
            }
        }
        first += 1 + usize::from(is_pair);
    }
    Ok(outcome.is_ok())
}

/// The working memory that one of faer's routines asks for.
fn stack_memory(needed: StackReq) -> Outcome<MemBuffer> {
    allocate(needed.size_bytes(), || MemBuffer::try_new(needed).ok())
}

/// Room for the products inside faer, on matrices whose sides are at most `short` and `long`.
///
/// Beyond a small size they pack their operands, in memory that they allocate themselves with no way to fail.
fn room_for_products<T>(short: usize, long: usize) -> Outcome<Option<Reservation>> {
    const UNPACKED_TERMS: usize = 16 * 16 * 16;
    // Bounds on the depth of a panel of the right operand, and on the blocks of the left one, which fit a second cache.
    const PANEL_DEPTH: usize = 2048;
    const BLOCK_BYTES: usize = 8 << 20;
    let packs = (short * short).saturating_mul(long) > UNPACKED_TERMS;
    packs.then(|| Reservation::new(short.min(PANEL_DEPTH) * long * size_of::<T>() + BLOCK_BYTES)).transpose()
}
