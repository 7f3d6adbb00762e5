//! How callers describe operands, and the one check of their bounds.

use std::marker::PhantomData;

use half::{bf16, f16};

use super::format::{BF16, F16, Format, I8, Real};
use super::matrix::Matrix;

/// A slice whose elements are read as `T`. Make one with `into`: `f32` can be read from `f16`, `bf16` and `i8` too.
#[derive(Clone, Copy)]
pub struct Elements<'a, T: 'static> {
    start: *const (),
    len: usize,
    format: &'static Format<T>,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared slice of plain numbers.
unsafe impl<T> Sync for Elements<'_, T> {}
// SAFETY: as above.
unsafe impl<T> Send for Elements<'_, T> {}

macro_rules! elements_from {
    ($($stored:ty as $read:ty: $format:expr),*) => {$(
        impl<'a> From<&'a [$stored]> for Elements<'a, $read> {
            #[inline]
            fn from(slice: &'a [$stored]) -> Self {
                Self { start: slice.as_ptr().cast(), len: slice.len(), format: $format, borrow: PhantomData }
            }
        }
    )*};
}
elements_from!(f64 as f64: f64::format(), f32 as f32: f32::format(), f16 as f32: &F16, bf16 as f32: &BF16, i8 as f32: &I8);

/// A batch of matrices: element `(.., i, j)` is at `offset` plus each index times its stride.
#[derive(Clone, Copy)]
pub struct Strided<'a, Data> {
    /// What holds the elements.
    pub data: Data,
    /// Where the first element is.
    pub offset: usize,
    /// One for each batch axis, then the rows', then the columns'. They may be negative or zero.
    pub strides: &'a [isize],
}

/// A batch of matrices of floats.
pub type Operand<'a, T> = Strided<'a, Elements<'a, T>>;

impl<Data> Strided<'_, Data> {
    /// Panics unless every element of the given shape is among the first `len`.
    #[track_caller]
    pub(super) fn assert_fits(&self, name: &str, len: usize, batch: &[usize], matrix: [usize; 2]) {
        let Self { offset, strides, .. } = *self;
        let (mut lowest, mut highest) = (offset as i128, offset as i128);
        for (&size, &stride) in batch.iter().chain(&matrix).zip(strides) {
            let reach = (size.saturating_sub(1) as i128).saturating_mul(stride as i128);
            let end = if reach < 0 { &mut lowest } else { &mut highest };
            *end = end.saturating_add(reach);
        }
        let empty = batch.contains(&0) || matrix.contains(&0);
        assert!(
            strides.len() == batch.len() + 2 && (empty || (lowest >= 0 && highest < len as i128)),
            "{name}: a batch {batch:?} of {matrix:?} with strides {strides:?} from {offset} does not fit {len} elements"
        );
    }

    /// Where the matrix at row-major position `index` of the leading axes `batch` starts.
    pub(super) fn start_of(&self, batch: &[usize], mut index: usize) -> isize {
        let mut start = self.offset as isize;
        for (&size, &stride) in batch.iter().zip(self.strides).rev() {
            start = start.wrapping_add(((index % size) as isize).wrapping_mul(stride));
            index /= size;
        }
        start
    }

    pub(super) fn matrix_strides(&self) -> [isize; 2] {
        *self.strides.last_chunk().expect("a matrix has two strides")
    }
}

/// An operand that is known to fit its data.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a, T: 'static> {
    operand: Operand<'a, T>,
    batch: &'a [usize],
    count: usize,
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<'a, T: Real> Batch<'a, T> {
    /// Panics, giving `name`, if the operand reaches outside its data.
    #[track_caller]
    pub fn new(name: &str, operand: Operand<'a, T>, batch: &'a [usize], shape: [usize; 2]) -> Self {
        operand.assert_fits(name, operand.data.len, batch, shape);
        Self { operand, batch, count: product_of(batch), shape, strides: operand.matrix_strides() }
    }

    /// The number of matrices.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The matrix at a row-major position in the batch.
    #[inline]
    pub fn get(&self, index: usize) -> Matrix<'a, T> {
        assert!(index < self.count);
        let Elements { start, format, .. } = self.operand.data;
        // SAFETY: `new` checked every element, and `format` is that of the borrowed slice.
        unsafe { Matrix::from_raw(start, format, self.operand.start_of(self.batch, index), self.shape, self.strides) }
    }

    /// The same elements with the last batch axis merged into the rows, if one stride can say that.
    pub fn stacked(&self) -> Option<Self> {
        let (&size, batch) = self.batch.split_last()?;
        let (step, rows) = (self.operand.strides[batch.len()], self.shape[0]);
        let row_stride = match (size, rows) {
            (1, _) => self.strides[0],
            (_, 1) => step,
            _ => (self.strides[0].checked_mul(rows.try_into().ok()?) == Some(step)).then_some(self.strides[0])?,
        };
        let shape = [rows.checked_mul(size)?, self.shape[1]];
        Some(Self {
            batch,
            count: self.count.checked_div(size)?,
            shape,
            strides: [row_stride, self.strides[1]],
            ..*self
        })
    }

    /// This without its last batch axis, if the matrices along that axis are all the same one.
    pub fn unrepeated(&self) -> Option<Self> {
        let (&size, batch) = self.batch.split_last()?;
        let count = self.count.checked_div(size)?;
        (size == 1 || self.operand.strides[batch.len()] == 0).then_some(Self { batch, count, ..*self })
    }
}

/// The product of `sizes`, or `usize::MAX`, which is no slice's length, where that overflows.
pub(crate) fn product_of(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

/// Panics, giving `name`, unless `len` is the number of elements in `shape`.
#[track_caller]
pub(crate) fn assert_len(name: &str, len: usize, shape: &[usize]) {
    assert!(len == product_of(shape), "{name}: {len} elements do not make the shape {shape:?}");
}
