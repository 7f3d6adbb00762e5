//! The classical orthogonal polynomials.

use super::binary::binary_methods;
use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Broadcast, Broadcasted, Dims, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{IsFloat, TensorOrNumber};

/// Orthogonal polynomials, at each element.
///
/// The `degree` is a number, or a `Float` tensor that broadcasts with this one. It is rounded towards zero, and a negative
/// one gives 0. The time grows with the degree, and one above 2²⁴ gives NaN, except for Chebyshev's within `-1..1`.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    binary_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (Broadcast<R::Shape>);

        /// The Chebyshev polynomial of the first kind.
        fn chebyshev_polynomial_t(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].chebyshev_polynomial_t(2), tensor![-0.5, 7.0]);";

        /// The Chebyshev polynomial of the second kind.
        fn chebyshev_polynomial_u(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].chebyshev_polynomial_u(2), tensor![0.0, 15.0]);";

        /// The Chebyshev polynomial of the third kind.
        fn chebyshev_polynomial_v(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].chebyshev_polynomial_v(2), tensor![-1.0, 11.0]);";

        /// The Chebyshev polynomial of the fourth kind.
        fn chebyshev_polynomial_w(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].chebyshev_polynomial_w(2), tensor![1.0, 19.0]);";

        /// `chebyshev_polynomial_t` at `2x - 1`.
        fn shifted_chebyshev_polynomial_t(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].shifted_chebyshev_polynomial_t(2), tensor![-1.0, 17.0]);";

        /// `chebyshev_polynomial_u` at `2x - 1`.
        fn shifted_chebyshev_polynomial_u(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].shifted_chebyshev_polynomial_u(2), tensor![-1.0, 35.0]);";

        /// `chebyshev_polynomial_v` at `2x - 1`.
        fn shifted_chebyshev_polynomial_v(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].shifted_chebyshev_polynomial_v(2), tensor![-1.0, 29.0]);";

        /// `chebyshev_polynomial_w` at `2x - 1`.
        fn shifted_chebyshev_polynomial_w(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].shifted_chebyshev_polynomial_w(2), tensor![-1.0, 41.0]);";

        /// The physicists' Hermite polynomial.
        fn hermite_polynomial_h(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].hermite_polynomial_h(2), tensor![-1.0, 14.0]);";

        /// The probabilists' Hermite polynomial.
        fn hermite_polynomial_he(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].hermite_polynomial_he(2), tensor![-0.75, 3.0]);";

        /// The Laguerre polynomial.
        fn laguerre_polynomial_l(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].laguerre_polynomial_l(2), tensor![0.125, -1.0]);";

        /// The Legendre polynomial.
        fn legendre_polynomial_p(degree) for IsFloat -> K,
        "assert_close!(tensor![0.5, 2.0].legendre_polynomial_p(2), tensor![-0.125, 5.5]);";
    }
}
