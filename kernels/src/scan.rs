//! Running totals down the columns of matrices, kept in `f64` or `i64`.
//!
//! ```
//! use dimwise_kernels::scan::{Running, Scannable};
//!
//! let mut totals = [0; 4];
//! i64::scan(Running::Sum, &[1, 10, 2, 20], 2, 2, &mut totals);
//! assert_eq!(totals, [1, 10, 3, 30]);
//! ```

use std::f64::consts::LN_2;

use crate::Isa;
use crate::arithmetic::Arithmetic;
use crate::simd::with_simd;

/// How many columns are scanned at once.
const STRIP: usize = 512;

/// A running total, which includes the current value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Running {
    /// The sum.
    Sum,
    /// The product.
    Prod,
    /// The logarithm of the sum of exponentials. Integers have none.
    LogSumExp,
}

/// The types that can be scanned: `f32`, `f64` and wrapping `i64`.
pub trait Scannable: bytemuck::Pod + Send + Sync {
    /// Scans each column of the `rows` by `columns` matrices that follow one another in `values`.
    ///
    /// # Panics
    /// If a size is zero or the lengths differ, or for [`Running::LogSumExp`] of integers.
    fn scan(running: Running, values: &[Self], rows: usize, columns: usize, output: &mut [Self]);
}

macro_rules! scannable {
    ($($type:ident: $log_add_exp:expr),*) => {$(
        impl Scannable for $type {
            fn scan(running: Running, values: &[$type], rows: usize, columns: usize, output: &mut [$type]) {
                assert_eq!(values.len(), output.len(), "a scan gives one total for each value");
                with_simd!(Isa::current(), |simd| match running {
                    Running::Sum => scan(values, rows, columns, output, Arithmetic::plus),
                    Running::Prod => scan(values, rows, columns, output, Arithmetic::times),
                    Running::LogSumExp => scan(values, rows, columns, output, $log_add_exp),
                });
            }
        }
    )*};
}
scannable!(f32: log_add_exp, f64: log_add_exp, i64: |_, _| panic!("integers have no logarithm"));

#[inline(always)]
fn scan<T: Arithmetic>(
    values: &[T],
    rows: usize,
    columns: usize,
    output: &mut [T],
    combine: impl Fn(T::Wide, T::Wide) -> T::Wide,
) {
    let mut totals = [T::ZERO.widen(); STRIP];
    for (values, output) in values.chunks_exact(rows * columns).zip(output.chunks_exact_mut(rows * columns)) {
        output[..columns].copy_from_slice(&values[..columns]);
        if columns == 1 {
            let mut total = values[0].widen();
            for (result, value) in output[1..].iter_mut().zip(&values[1..]) {
                total = combine(total, value.widen());
                *result = T::narrow(total);
            }
            continue;
        }
        for start in (0..columns).step_by(STRIP) {
            let totals = &mut totals[..STRIP.min(columns - start)];
            for (total, value) in totals.iter_mut().zip(&values[start..]) {
                *total = value.widen();
            }
            for (values, output) in values.chunks_exact(columns).zip(output.chunks_exact_mut(columns)).skip(1) {
                for ((total, value), result) in totals.iter_mut().zip(&values[start..]).zip(&mut output[start..]) {
                    *total = combine(*total, value.widen());
                    *result = T::narrow(*total);
                }
            }
        }
    }
}

fn log_add_exp(a: f64, b: f64) -> f64 {
    // Equal infinities have no difference.
    if a == b { a + LN_2 } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}
