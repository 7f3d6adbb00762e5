//! The classical orthogonal polynomials.

use crate::{
    base::Result,
    ir::composite,
    raw::maths::binary::binary_methods,
    raw::{DynTensor, Operand, map, op},
};

impl DynTensor {
    binary_methods! {
        /// The Chebyshev polynomial of the first kind, for `Float`.
        chebyshev_polynomial_t(degree) = composite!(Float, |x, n| x.chebyshev(n.trunc(), 1.0));
        /// The Chebyshev polynomial of the second kind, for `Float`.
        chebyshev_polynomial_u(degree) = composite!(Float, |x, n| x.chebyshev(n.trunc(), 2.0));
        /// The Chebyshev polynomial of the third kind, for `Float`.
        chebyshev_polynomial_v(degree) = composite!(Float, |x, n| x.chebyshev(n.trunc(), 3.0));
        /// The Chebyshev polynomial of the fourth kind, for `Float`.
        chebyshev_polynomial_w(degree) = composite!(Float, |x, n| x.chebyshev(n.trunc(), 4.0));
        /// `chebyshev_polynomial_t` at `2x - 1`, for `Float`.
        shifted_chebyshev_polynomial_t(degree) = composite!(Float, |x, n| (2.0 * x - 1.0).chebyshev(n.trunc(), 1.0));
        /// `chebyshev_polynomial_u` at `2x - 1`, for `Float`.
        shifted_chebyshev_polynomial_u(degree) = composite!(Float, |x, n| (2.0 * x - 1.0).chebyshev(n.trunc(), 2.0));
        /// `chebyshev_polynomial_v` at `2x - 1`, for `Float`.
        shifted_chebyshev_polynomial_v(degree) = composite!(Float, |x, n| (2.0 * x - 1.0).chebyshev(n.trunc(), 3.0));
        /// `chebyshev_polynomial_w` at `2x - 1`, for `Float`.
        shifted_chebyshev_polynomial_w(degree) = composite!(Float, |x, n| (2.0 * x - 1.0).chebyshev(n.trunc(), 4.0));
        /// The physicists' Hermite polynomial, for `Float`.
        hermite_polynomial_h(degree) = composite!(Float, |x, n| x.hermite(n.trunc(), 2.0));
        /// The probabilists' Hermite polynomial, for `Float`.
        hermite_polynomial_he(degree) = composite!(Float, |x, n| x.hermite(n.trunc(), 1.0));
        /// The Laguerre polynomial, for `Float`.
        laguerre_polynomial_l(degree) = composite!(Float, |x, n| x.laguerre(n.trunc(), 0.0));
        /// The Legendre polynomial, for `Float`.
        legendre_polynomial_p(degree) = composite!(Float, |x, n| x.gegenbauer(n.trunc(), 0.5));
    }
}
