//! QR factorisation, left as the Householder reflections that make it up.

use crate::matrix::Matrix;
use crate::number::{Number, subtract_multiple};

/// Writes what [`Job::Reflect`](crate::Job::Reflect) gives. As in LAPACK, the diagonal of `R` is real.
pub(crate) fn factor<T: Number>(matrix: Matrix<T>, result: &mut [T]) {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    let (packed, scales) = result.split_at_mut(rows * columns);
    matrix.copy_to(packed);
    for step in 0..rows.min(columns) {
        let (top, below) = packed[step * columns..].split_at_mut(columns);
        let head = top[step];
        let tail = below.chunks_exact(columns).fold(0.0, |length: f64, row| length.hypot(row[step].abs()));
        if tail == 0.0 && head.im() == 0.0 {
            scales[step] = T::zero();
            continue;
        }
        let image = -head.abs().hypot(tail).copysign(head.re());
        let scale = (T::new(image, 0.0) - head) / image;
        (top[step], scales[step]) = (T::new(image, 0.0), scale);

        // The scales that are yet to come lend their room to the vector's products with the later columns.
        let overlaps = &mut scales[step + 1..];
        overlaps.copy_from_slice(&top[step + 1..]);
        for row in below.chunks_exact_mut(columns) {
            row[step] = row[step].over(head - T::new(image, 0.0));
            subtract_multiple(overlaps, -row[step].conj(), &row[step + 1..]);
        }
        subtract_multiple(&mut top[step + 1..], scale.conj(), overlaps);
        for row in below.chunks_exact_mut(columns) {
            let factor = scale.conj() * row[step];
            subtract_multiple(&mut row[step + 1..], factor, overlaps);
        }
    }
    scales[rows.min(columns)..].fill(T::zero());
}
