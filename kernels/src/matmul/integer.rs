//! The product of integers, which wraps.

use super::Sizes;
use super::operand::{Strided, assert_len, product_of};
use crate::parallel::{chunks, for_each_chunk, items_per_task};

/// Writes `left · right` to the row-major `output`, wrapping on overflow.
///
/// ```
/// use dimwise_kernels::matmul::{Sizes, Strided, matmul_i64};
///
/// let left = Strided { data: &[i64::MAX, 1][..], offset: 0, strides: &[2, 1] };
/// let ones = Strided { data: &[1][..], offset: 0, strides: &[0, 0] };
/// let mut output = [0];
/// matmul_i64(Sizes { batch: &[], rows: 1, depth: 2, columns: 1 }, left, ones, &mut output);
/// assert_eq!(output, [i64::MIN]);
/// ```
///
/// # Panics
/// If an operand reaches outside its data, or `output` has the wrong length.
#[track_caller]
pub fn matmul_i64(sizes: Sizes, left: Strided<&[i64]>, right: Strided<&[i64]>, output: &mut [i64]) {
    let Sizes { batch, rows, depth, columns } = sizes;
    left.assert_fits("left", left.data.len(), batch, [rows, depth]);
    right.assert_fits("right", right.data.len(), batch, [depth, columns]);
    assert_len("output", output.len(), &[product_of(batch), rows, columns]);
    if output.is_empty() || depth == 0 {
        return output.fill(0);
    }
    let (left_strides, right_strides) = (left.matrix_strides(), right.matrix_strides());
    let rows_per_task = items_per_task(output.len() / columns, depth.saturating_mul(columns));
    for_each_chunk(chunks(output, rows_per_task * columns), |task, part| {
        for (position, sums) in (task * rows_per_task..).zip(part.chunks_mut(columns)) {
            let left_row = left.start_of(batch, position / rows) + (position % rows) as isize * left_strides[0];
            let right_start = right.start_of(batch, position / rows);
            sums.fill(0);
            for term in 0..depth as isize {
                let weight = left.data[(left_row + term * left_strides[1]) as usize];
                let right_row = right_start + term * right_strides[0];
                for (column, sum) in (0..).zip(&mut *sums) {
                    let value = right.data[(right_row + column * right_strides[1]) as usize];
                    *sum = sum.wrapping_add(weight.wrapping_mul(value));
                }
            }
        }
    });
}
