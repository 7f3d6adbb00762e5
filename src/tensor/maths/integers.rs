//! Elementwise ops that only integers have.

use super::binary::binary_methods;
use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Broadcast, Broadcasted, Dims, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{IsInt, TensorOrNumber};

/// Shifts and divisors. A result that does not fit in the precision wraps.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    binary_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (Broadcast<R::Shape>);

        /// Moves the bits of each element up by `count` places. A count that is negative or too large gives 0.
        #[doc(alias = "shl")]
        fn bitwise_left_shift(count) for IsInt -> K,
        "assert_close!(tensor![1, -3].bitwise_left_shift(2), tensor![4, -12]);";

        /// Moves the bits of each element down by `count` places, keeping the sign.
        ///
        /// A count that is negative or too large gives 0, or -1 for a negative element.
        #[doc(alias = "shr")]
        fn bitwise_right_shift(count) for IsInt -> K,
        "assert_close!(tensor![9, -9].bitwise_right_shift(2), tensor![2, -3]);";

        /// The greatest common divisor of the magnitudes of each element and `other`.
        fn gcd(other) for IsInt -> K,
        "assert_close!(tensor![-12, 0].gcd(18), tensor![6, 18]);";

        /// The least common multiple of the magnitudes of each element and `other`.
        fn lcm(other) for IsInt -> K,
        "assert_close!(tensor![-12, 0].lcm(18), tensor![36, 0]);";
    }
}
