//! Fused kernels over contiguous rows, forward and backward: softmax, the norms and cross-entropy.
//!
//! Each takes any number of whole rows, and makes its passes over one row while that is in cache.
//!
//! ```
//! use dimwise_kernels::rows::{RowKernels, Softmax};
//!
//! let mut probabilities = [0.0; 4];
//! f32::softmax(Softmax { width: 2, log: false }, &[5.0, 5.0, f32::NEG_INFINITY, 0.0], &mut probabilities);
//! assert_eq!(probabilities, [0.5, 0.5, 0.0, 1.0]);
//! ```

mod cross_entropy;
mod norm;
mod pass;
mod softmax;
#[cfg(test)]
mod tests;

pub use cross_entropy::{CrossEntropy, LogSumExp};
pub use norm::{Norm, NormGradients, NormStatistics};
pub use softmax::Softmax;

use crate::simd::{Float, Isa, with_simd};

/// The row kernels of `f32` and `f64`. A `gradient` is that of the forward kernel's output.
///
/// # Panics
/// Each panics if the width is zero, if the input is not whole rows, or if another slice's length does not match.
pub trait RowKernels: Float {
    /// Softmax or its logarithm. A row that is all `-∞`, or has `+∞` or NaN, gives NaN.
    fn softmax(form: Softmax, input: &[Self], output: &mut [Self]);

    /// The gradient of [`softmax`](Self::softmax)'s input, from its output.
    fn softmax_backward(form: Softmax, output: &[Self], gradient: &[Self], input_gradient: &mut [Self]);

    /// Layer norm or RMS norm. `saved` takes what the backward pass needs of each row.
    fn norm(form: Norm<Self>, input: &[Self], output: &mut [Self], saved: Option<&mut [NormStatistics<Self>]>);

    /// The gradients of [`norm`](Self::norm)'s operands.
    fn norm_backward(
        form: Norm<Self>,
        input: &[Self],
        saved: &[NormStatistics<Self>],
        gradient: &[Self],
        results: NormGradients<Self>,
    );

    /// Each row's loss. `saved` takes what the backward pass needs of each row.
    ///
    /// It panics on a label that [`CrossEntropy::first_bad_label`] would find.
    fn cross_entropy(form: CrossEntropy, logits: &[Self], losses: &mut [Self], saved: &mut [LogSumExp<Self>]);

    /// The gradient of [`cross_entropy`](Self::cross_entropy)'s logits. It panics on the same labels.
    fn cross_entropy_backward(
        form: CrossEntropy,
        logits: &[Self],
        saved: &[LogSumExp<Self>],
        gradient: &[Self],
        logits_gradient: &mut [Self],
    );
}

// The impls are not generic, so that the kernels are compiled once, in this crate and at its optimisation level.
macro_rules! row_kernels {
    ($($type:ty),*) => {$(
        impl RowKernels for $type {
            fn softmax(form: Softmax, input: &[Self], output: &mut [Self]) {
                with_simd!(Isa::current(), |simd| form.forward(simd, input, output));
            }

            fn softmax_backward(form: Softmax, output: &[Self], gradient: &[Self], input_gradient: &mut [Self]) {
                with_simd!(Isa::current(), |simd| form.backward(simd, output, gradient, input_gradient));
            }

            fn norm(form: Norm<Self>, input: &[Self], output: &mut [Self], saved: Option<&mut [NormStatistics<Self>]>) {
                with_simd!(Isa::current(), |simd| form.forward(simd, input, output, saved));
            }

            fn norm_backward(
                form: Norm<Self>,
                input: &[Self],
                saved: &[NormStatistics<Self>],
                gradient: &[Self],
                results: NormGradients<Self>,
            ) {
                with_simd!(Isa::current(), |simd| form.backward(simd, input, saved, gradient, results));
            }

            fn cross_entropy(form: CrossEntropy, logits: &[Self], losses: &mut [Self], saved: &mut [LogSumExp<Self>]) {
                with_simd!(Isa::current(), |simd| form.forward(simd, logits, losses, saved));
            }

            fn cross_entropy_backward(
                form: CrossEntropy,
                logits: &[Self],
                saved: &[LogSumExp<Self>],
                gradient: &[Self],
                logits_gradient: &mut [Self],
            ) {
                with_simd!(Isa::current(), |simd| form.backward(simd, logits, saved, gradient, logits_gradient));
            }
        }
    )*};
}
row_kernels!(f32, f64);

/// How many rows of `width` there are in `len` elements.
#[track_caller]
fn row_count(len: usize, width: usize) -> usize {
    assert!(width > 0 && len.is_multiple_of(width), "{len} elements are not whole rows of {width}");
    len / width
}

#[track_caller]
fn check_length<'a, T: 'a>(name: &str, slice: impl Into<Option<&'a [T]>>, expected: usize) {
    if let Some(slice) = slice.into() {
        assert!(slice.len() == expected, "`{name}` has {} elements, but must have {expected}", slice.len());
    }
}
