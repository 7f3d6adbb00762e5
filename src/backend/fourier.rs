//! The Fourier transforms that a device may offer.

use super::{InputOutline, Outline, Outlines};
pub(crate) use dimwise_fft::{Form, Transform};

/// How the planes of the result lie.
pub(super) fn outputs(transform: &Transform, inputs: &[InputOutline]) -> Option<Outlines> {
    let (input, axis) = (inputs[0]?, transform.last_axis());
    let mut shape = input.layout.shape.clone();
    shape[axis] = transform.output_len(shape[axis]);
    Some(std::iter::repeat_n(Outline::contiguous(&shape, input.dtype)?, transform.output_planes()).collect())
}
