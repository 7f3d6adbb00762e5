//! Reductions, a block at a time, into running totals of `f64` or `i64`.
//!
//! A few dozen values are combined in their own type, in SIMD lanes, before they join a total, and sums of `f64` carry
//! their rounding error along. So the error does not grow with the count. The order of operations depends on the
//! blocks' shapes alone, and not on the instruction set.
//!
//! ```
//! use dimwise_kernels::reduce::{Block, Fold, Reducible, Totals};
//!
//! let mut totals = Totals { values: &mut [0.0; 2], errors: &mut [0.0; 2], positions: &mut [0; 2] };
//! f32::start(Fold::Sum, &mut totals);
//! let block = Block { values: &[1.0, 10.0, 2.0, 20.0], rows: 2, columns: 2, first_row: 0 };
//! f32::accumulate(Fold::Sum, block, &mut totals)?;
//! f32::finish(Fold::Sum, &mut totals);
//! assert_eq!(totals.values, [3.0, 30.0]);
//! # Ok::<(), dimwise_kernels::memory::OutOfMemory>(())
//! ```

mod extreme;
mod total;

use crate::arithmetic::Arithmetic;
use crate::memory::OutOfMemory;

/// How many values become one. A NaN wins every comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// The sum. Masks have none.
    Sum,
    /// The product.
    Prod,
    /// The greatest.
    Max,
    /// The least.
    Min,
    /// The greatest, and the first row that has it.
    ArgMax,
    /// The least, and the first row that has it.
    ArgMin,
}

/// Matrices that follow one another. Each column of each has a total of its own.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a, T> {
    /// The matrices, row by row.
    pub values: &'a [T],
    /// How many rows a matrix has. It is not zero.
    pub rows: usize,
    /// How many columns a matrix has. It is not zero.
    pub columns: usize,
    /// How many rows came before these, for [`Totals::positions`].
    pub first_row: usize,
}

/// The state of several reductions. The slices have one length.
#[derive(Debug)]
pub struct Totals<'a, T> {
    /// The results.
    pub values: &'a mut [T],
    /// What rounding has dropped from sums so far.
    pub errors: &'a mut [T],
    /// The results of [`Fold::ArgMax`] and [`Fold::ArgMin`].
    pub positions: &'a mut [i64],
}

/// The types that can be reduced: `f32`, `f64`, wrapping `i64`, and `u8` for masks.
pub trait Reducible: bytemuck::Pod + Send + Sync {
    /// `f64` or `i64`.
    type Total: Reducible<Total = Self::Total>;

    /// Sets the totals to the reduction of nothing.
    fn start(fold: Fold, totals: &mut Totals<Self::Total>);

    /// Adds a block to the totals.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// Unless there is one total for each column of each matrix, or if masks are summed.
    fn accumulate(fold: Fold, block: Block<Self>, totals: &mut Totals<Self::Total>) -> Result<(), OutOfMemory>;

    /// Completes the totals, after the last block.
    fn finish(fold: Fold, totals: &mut Totals<Self::Total>);
}

macro_rules! reducible {
    ($type:ident in $total:ident, $add:expr, $settle:expr) => {
        impl Reducible for $type {
            type Total = $total;

            fn start(fold: Fold, totals: &mut Totals<$total>) {
                start::<$type>(fold, totals);
            }

            fn accumulate(fold: Fold, block: Block<$type>, totals: &mut Totals<$total>) -> Result<(), OutOfMemory> {
                assert_eq!(block.values.len(), totals.values.len() * block.rows, "a total is needed for each column");
                accumulate(fold, block, totals, $add)
            }

            fn finish(fold: Fold, totals: &mut Totals<$total>) {
                if fold == Fold::Sum {
                    totals.values.iter_mut().zip(&*totals.errors).for_each($settle);
                }
            }
        }
    };
}

reducible!(f32 in f64, add_plainly, |_| ());
reducible!(f64 in f64, add_with_error, |(total, error)| *total += if error.is_finite() { *error } else { 0.0 });
reducible!(i64 in i64, add_plainly, |_| ());
reducible!(u8 in i64, |_, _, _| panic!("masks have no sum"), |_| ());

fn start<T: Arithmetic>(fold: Fold, totals: &mut Totals<T::Wide>) {
    let identity = match fold {
        Fold::Sum => T::ZERO,
        Fold::Prod => T::ONE,
        Fold::Max | Fold::ArgMax => T::LOWEST,
        Fold::Min | Fold::ArgMin => T::HIGHEST,
    };
    totals.values.fill(identity.widen());
    match fold {
        Fold::Sum => totals.errors.fill(num_traits::ConstZero::ZERO),
        Fold::ArgMax | Fold::ArgMin => totals.positions.fill(0),
        Fold::Prod | Fold::Max | Fold::Min => {}
    }
}

fn accumulate<T: Arithmetic>(
    fold: Fold,
    block: Block<T>,
    totals: &mut Totals<T::Wide>,
    add: impl Fn(&mut T::Wide, &mut T::Wide, T::Wide),
) -> Result<(), OutOfMemory> {
    match fold {
        Fold::Sum => total::accumulate(block, totals, T::plus, add)?,
        Fold::Prod => total::accumulate(block, totals, T::times, |total, _, value| *total = total.times(value))?,
        Fold::Max => total::accumulate(block, totals, T::greater, |total, _, value| *total = total.greater(value))?,
        Fold::Min => total::accumulate(block, totals, T::lesser, |total, _, value| *total = total.lesser(value))?,
        Fold::ArgMax => extreme::accumulate(block, totals, T::greater, |value, best| value > best),
        Fold::ArgMin => extreme::accumulate(block, totals, T::lesser, |value, best| value < best),
    }
    Ok(())
}

#[inline(always)]
fn add_plainly<T: Arithmetic>(total: &mut T, _error: &mut T, value: T) {
    *total = total.plus(value);
}

/// Knuth's two-sum, which finds the rounding error of an addition exactly.
#[inline(always)]
fn add_with_error(total: &mut f64, error: &mut f64, value: f64) {
    let sum = *total + value;
    let taken = sum - *total;
    *error += (*total - (sum - taken)) + (value - taken);
    *total = sum;
}
