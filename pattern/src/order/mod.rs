//! Picks the order in which an einsum multiplies its operands, two at a time.

mod greedy;
mod optimal;

use crate::Label;

/// The most operands for which every order is weighed. The search grows as 3 to this power.
const MAX_OPTIMAL: usize = 8;

/// The pairs to multiply, in order, so that few multiplications are done.
///
/// Operands are numbered from 0, and each pair's product takes the next free number. A product keeps the labels
/// that `output` or a tensor yet to be multiplied holds. `sizes` has the size of each label.
///
/// The order is the cheapest there is for up to 8 operands, and a greedy one for more.
///
/// ```
/// // `ij,jk,k->i`: the vector goes first, so that no matrix meets a matrix.
/// let order = dimwise_pattern::contraction_order(&[&[0, 1], &[1, 2], &[2]], &[0], &[100, 100, 100]);
/// assert_eq!(order, [(1, 2), (0, 3)]);
/// ```
pub fn contraction_order(operands: &[&[Label]], output: &[Label], sizes: &[usize]) -> Vec<(usize, usize)> {
    match operands.len() {
        0 | 1 => Vec::new(),
        2 => vec![(0, 1)],
        3..=MAX_OPTIMAL => optimal::order(operands, output, sizes),
        _ => greedy::order(operands, output, sizes),
    }
}

/// The number of elements under `labels`. Costs are floats, since those of bad orders overflow any integer.
fn volume(labels: impl Iterator<Item = Label>, sizes: &[usize]) -> f64 {
    labels.map(|label| sizes[label].max(1) as f64).product()
}
