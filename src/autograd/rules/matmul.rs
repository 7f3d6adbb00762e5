//! The gradient of the matrix product.

use super::Step;
use crate::{
    base::{Result, Scalar},
    raw::DynTensor,
};

pub(super) fn matmul(
    step: &mut Step,
    [left, right]: [Option<DynTensor>; 2],
    column_major: [bool; 2],
    alpha: f64,
    beta: f64,
) -> Result<()> {
    let gradient = step.gradient();
    // Each gradient is laid out as its factor is. That of a transposed weight is then contiguous, like the weight.
    let product = |first: &DynTensor, second: &DynTensor, column_major: bool| {
        if column_major {
            Ok(second.transposed().scaled_product(&first.transposed(), Scalar::Float(alpha), None)?.transposed())
        } else {
            first.scaled_product(second, Scalar::Float(alpha), None)
        }
    };
    let saved = |factor: Option<DynTensor>| factor.expect("a factor is saved if the other is tracked").transposed();
    step.give(0, |_| product(&gradient, &saved(right), column_major[0]))?;
    step.give(1, |_| product(&saved(left), &gradient, column_major[1]))?;
    step.give(2, |_| if beta == 1.0 { Ok(gradient) } else { gradient.mul(beta) })
}
