//! Real and complex numbers alike.

use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
use faer::{c64, traits::ComplexField};

/// `f64`, or a complex number of two.
pub(crate) trait Number:
    Pod + ComplexField<Real = f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// How many `f64`s it is.
    const PARTS: usize = size_of::<Self>() / size_of::<f64>();

    /// A real number drops `im`.
    fn new(re: f64, im: f64) -> Self;
    fn re(self) -> f64;
    fn im(self) -> f64;
    /// The quotient. No square is formed that could overflow.
    fn over(self, divisor: Self) -> Self;

    fn of(re: f64) -> Self {
        Self::new(re, 0.0)
    }

    fn conjugate(self) -> Self {
        Self::new(self.re(), -self.im())
    }

    fn conjugate_if(self, condition: bool) -> Self {
        if condition { self.conjugate() } else { self }
    }

    fn times(self, factor: f64) -> Self {
        Self::new(self.re() * factor, self.im() * factor)
    }

    fn shrunk(self, divisor: f64) -> Self {
        Self::new(self.re() / divisor, self.im() / divisor)
    }

    fn modulus(self) -> f64 {
        self.re().hypot(self.im())
    }

    /// The size by which LAPACK chooses pivots.
    fn size(self) -> f64 {
        self.re().abs() + self.im().abs()
    }
}

impl Number for f64 {
    fn new(re: f64, _: f64) -> f64 {
        re
    }

    fn re(self) -> f64 {
        self
    }

    fn im(self) -> f64 {
        0.0
    }

    fn over(self, divisor: f64) -> f64 {
        self / divisor
    }
}

impl Number for c64 {
    fn new(re: f64, im: f64) -> c64 {
        c64 { re, im }
    }

    fn re(self) -> f64 {
        self.re
    }

    fn im(self) -> f64 {
        self.im
    }

    fn over(self, divisor: c64) -> c64 {
        let scale = divisor.re.abs().max(divisor.im.abs());
        let near_one = divisor.shrunk(scale);
        (self.shrunk(scale) * near_one.conjugate()).shrunk(near_one.norm_sqr())
    }
}

/// Takes `factor` times `source` from `target`.
#[inline]
pub(crate) fn subtract_multiple<T: Number>(target: &mut [T], factor: T, source: &[T]) {
    target.iter_mut().zip(source).for_each(|(target, &source)| *target -= factor * source);
}
