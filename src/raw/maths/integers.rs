//! Elementwise ops that only integers have.

use super::binary::binary_methods;
use crate::{
    base::Result,
    ir::composite,
    raw::{DynTensor, Operand, map, op},
};

impl DynTensor {
    binary_methods! {
        /// The bits of each element moved up by `count` places, for `Int`.
        bitwise_left_shift(count) = composite!(Int, |x, count| x.shift_left(count));
        /// The bits of each element moved down by `count` places, keeping the sign, for `Int`.
        bitwise_right_shift(count) = composite!(Int, |x, count| x.shift_right(count));
        /// The greatest common divisor of each element and `other`, for `Int`.
        gcd(other) = composite!(Int, |a, b| a.gcd(b));
        /// The least common multiple of each element and `other`, for `Int`.
        lcm(other) = composite!(Int, |a, b| (a / a.gcd(b) * b).abs());
    }
}
