//! Real and complex numbers alike.

use std::ops::{Div, Mul};

use bytemuck::Pod;
use faer::{c64, traits::ComplexField};
use num_complex::ComplexFloat;

/// `f64`, or a complex number of two. Its own methods are the ones that num-complex and num-traits lack.
pub(crate) trait Number:
    Pod + ComplexField<Real = f64> + ComplexFloat<Real = f64> + Mul<f64, Output = Self> + Div<f64, Output = Self>
{
    /// How many `f64`s it is.
    const PARTS: usize = size_of::<Self>() / size_of::<f64>();

    /// A real number drops `im`.
    fn new(re: f64, im: f64) -> Self;

    /// The quotient. Unlike `/`, it forms no square that could overflow.
    fn over(self, divisor: Self) -> Self;

    fn conj_if(self, condition: bool) -> Self {
        if condition { self.conj() } else { self }
    }
}

impl Number for f64 {
    fn new(re: f64, _: f64) -> f64 {
        re
    }

    fn over(self, divisor: f64) -> f64 {
        self / divisor
    }
}

impl Number for c64 {
    fn new(re: f64, im: f64) -> c64 {
        c64 { re, im }
    }

    fn over(self, divisor: c64) -> c64 {
        let scale = divisor.re.abs().max(divisor.im.abs());
        let near_one = divisor / scale;
        self / scale * near_one.conj() / near_one.norm_sqr()
    }
}

/// Takes `factor` times `source` from `target`.
#[inline]
pub(crate) fn subtract_multiple<T: Number>(target: &mut [T], factor: T, source: &[T]) {
    target.iter_mut().zip(source).for_each(|(target, &source)| *target -= factor * source);
}
