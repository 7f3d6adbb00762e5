//! Batched matrix products over strided operands.
//!
//! Operands are checked once (`operand`) and become views (`matrix`). `schedule` cuts the result into tasks, `serial`
//! cuts a task into blocks that fit the caches, and `tile` or `skinny` does the arithmetic. Only `pack`, `skinny`, `narrow`
//! and `pairs` read stored elements, through the table in `format`. Attention and convolution are built from the same parts.
//!
//! A result depends neither on the number of threads nor on the `blocking`, and a steady loop of products allocates
//! nothing.

mod blocking;
mod format;
mod integer;
mod matrix;
mod narrow;
mod operand;
mod pack;
#[cfg(any(test, target_arch = "x86_64"))]
mod pairs;
mod schedule;
mod serial;
mod skinny;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod tile;

pub(crate) use format::Real;
pub use integer::matmul_i64;
pub(crate) use matrix::{Matrix, MatrixMut, even_step, ranges};
pub(crate) use narrow::whole_tiles;
pub(crate) use operand::{Batch, assert_len, product_of};
pub use operand::{Elements, Operand, Strided};
pub(crate) use pack::padded_stride;
pub(crate) use schedule::{add_up, product_work};
pub(crate) use serial::Term;
pub(crate) use skinny::dot;
pub(crate) use tile::{Panels, Plus, TileShape, multiply_block};

use crate::Float;
use crate::memory::OutOfMemory;
use blocking::Blocking;

/// The sizes of `(batch.., rows, depth) · (batch.., depth, columns)`.
#[derive(Clone, Copy, Debug)]
pub struct Sizes<'a> {
    /// The leading axes of every operand. A stride of zero broadcasts an operand along one.
    pub batch: &'a [usize],
    /// The rows of the left operand and of the result.
    pub rows: usize,
    /// The terms in each sum.
    pub depth: usize,
    /// The columns of the right operand and of the result.
    pub columns: usize,
}

/// What is added to a product.
#[derive(Clone, Copy)]
pub enum Addend<'a, T: 'static> {
    /// What the output held before.
    Output,
    /// Matrices of the result's shape. A bias row has a row stride of zero.
    Operand(Operand<'a, T>),
}

/// `alpha * left · right + beta * addend`.
#[derive(Clone, Copy)]
pub struct Product<'a, T: 'static> {
    /// The sizes of the operands.
    pub sizes: Sizes<'a>,
    /// The factor of the product.
    pub alpha: T,
    /// The left matrices.
    pub left: Operand<'a, T>,
    /// The right matrices.
    pub right: Operand<'a, T>,
    /// The addend and `beta`. With a `beta` of zero it is not read.
    pub addend: Option<(Addend<'a, T>, T)>,
}

/// A type that products are summed in.
pub trait Multiply: Float {
    /// Writes `product` to the row-major `output`.
    ///
    /// ```
    /// use dimwise_kernels::matmul::{Addend, Multiply, Operand, Product, Sizes};
    ///
    /// let weights = [1.0, 2.0, 3.0, 4.0].map(half::bf16::from_f32);
    /// let product = Product {
    ///     sizes: Sizes { batch: &[], rows: 1, depth: 2, columns: 2 },
    ///     alpha: 1.0,
    ///     left: Operand { data: [10.0, 1.0][..].into(), offset: 0, strides: &[2, 1] },
    ///     right: Operand { data: weights[..].into(), offset: 0, strides: &[1, 2] },
    ///     addend: Some((Addend::Output, 1.0)),
    /// };
    /// let mut output = [0.5, 0.25];
    /// f32::matmul(&product, &mut output)?;
    /// assert_eq!(output, [12.5, 34.25]);
    /// # Ok::<(), dimwise_kernels::memory::OutOfMemory>(())
    /// ```
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If an operand reaches outside its data, or `output` has the wrong length.
    fn matmul(product: &Product<Self>, output: &mut [Self]) -> Result<(), OutOfMemory>;

    /// Gives the same bits as [`Multiply::matmul`]. Large products that recur are timed in several blockings, and go
    /// on in the fastest.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// As for [`Multiply::matmul`].
    fn tuned_matmul(product: &Product<Self>, output: &mut [Self]) -> Result<(), OutOfMemory>;
}

// These are not generic, so that they are compiled in this crate, with its optimisation, whoever calls them.
macro_rules! multiply {
    ($($type:ty),*) => {$(
        impl Multiply for $type {
            #[inline(never)]
            fn matmul(product: &Product<Self>, output: &mut [Self]) -> Result<(), OutOfMemory> {
                matmul(product, output, Choice::Fixed(Blocking::USUAL))
            }

            #[inline(never)]
            fn tuned_matmul(product: &Product<Self>, output: &mut [Self]) -> Result<(), OutOfMemory> {
                matmul(product, output, Choice::Tuned)
            }
        }
    )*};
}
multiply!(f32, f64);

#[derive(Clone, Copy)]
enum Choice {
    Fixed(Blocking),
    Tuned,
}

fn matmul<T: Real>(product: &Product<T>, output: &mut [T], choice: Choice) -> Result<(), OutOfMemory> {
    let Sizes { batch, rows, depth, columns } = product.sizes;
    let mut left = Batch::new("left", product.left, batch, [rows, depth]);
    let mut right = Batch::new("right", product.right, batch, [depth, columns]);
    let (mut addend, beta) = match product.addend {
        Some((Addend::Operand(addend), beta)) => (Some(Batch::new("addend", addend, batch, [rows, columns])), beta),
        Some((Addend::Output, beta)) => (None, beta),
        None => (None, T::ZERO),
    };
    assert_len("output", output.len(), &[left.count(), rows, columns]);
    if output.is_empty() {
        return Ok(());
    }
    // Left matrices that share a right one are one taller matrix, for which it is packed once.
    while let (Some(shared), Some(taller)) = (right.unrepeated(), left.stacked()) {
        match addend.as_ref().map(Batch::stacked) {
            Some(None) => break,
            stacked => (left, right, addend) = (taller, shared, stacked.flatten()),
        }
    }
    let term = |index| {
        let plus = match &addend {
            _ if beta == T::ZERO => Plus::Nothing,
            Some(addend) => Plus::Matrix(beta, addend.get(index)),
            None => Plus::Output(beta),
        };
        Term { alpha: product.alpha, left: left.get(index), right: right.get(index), plus }
    };
    match choice {
        Choice::Fixed(blocking) => schedule::write_all(blocking, left.count(), &term, output),
        Choice::Tuned => blocking::write_tuned(left.count(), &term, output),
    }
}
