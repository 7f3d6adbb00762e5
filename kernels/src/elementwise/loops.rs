//! The loops that routines are made from.
//!
//! Inputs are raw pointers, because one may be the output. A uniform input is a small buffer that is read over and
//! over, so one loop serves every mix of slices, uniform values and work in place.

use std::marker::PhantomData;

use super::Ahead;
use crate::simd::{CACHE_LINE, Float, MAX_LANES, Simd, Vector, prefetch};

/// The most elements that a loop reads from an input at once.
pub(super) const BLOCK: usize = MAX_LANES;

/// Where a loop reads an operand.
///
/// The reading methods are safe to call for at most [`BLOCK`] elements that lie within a length that the input covers.
/// A slice or an output covers its own length, and a repeated block covers any.
#[derive(Clone, Copy)]
pub(super) struct Input<'a, T> {
    start: *const T,
    /// All ones, or zero to stay at the start.
    index_mask: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T: Copy> Input<'a, T> {
    #[inline(always)]
    pub(super) fn slice(values: &'a [T]) -> Self {
        Self { start: values.as_ptr(), index_mask: usize::MAX, borrow: PhantomData }
    }

    #[inline(always)]
    pub(super) fn repeat(block: &'a [T; BLOCK]) -> Self {
        Self { start: block.as_ptr(), index_mask: 0, borrow: PhantomData }
    }

    #[inline(always)]
    fn at(self, index: usize) -> *const T {
        self.start.wrapping_add(index & self.index_mask)
    }

    /// The same input, from `index` on.
    #[inline(always)]
    pub(super) fn skip(self, index: usize) -> Self {
        Self { start: self.at(index), ..self }
    }

    /// # Safety
    /// The input must cover `index + N` elements, and `N` be at most [`BLOCK`].
    #[inline(always)]
    pub(super) unsafe fn array<const N: usize>(self, index: usize) -> [T; N] {
        // SAFETY: the caller vouches for the range.
        unsafe { *self.at(index).cast() }
    }
}

/// Where a loop writes.
#[derive(Clone, Copy)]
pub(super) struct Output<'a, T> {
    start: *mut T,
    len: usize,
    ahead: Option<Ahead>,
    /// Whether it starts on a cache line, and vectors may be streamed to it.
    is_streamed: bool,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> Output<'a, T> {
    #[inline(always)]
    pub(super) fn new(values: &'a mut [T], ahead: Option<&Ahead>) -> Self {
        Self {
            start: values.as_mut_ptr(),
            len: values.len(),
            ahead: ahead.copied(),
            is_streamed: false,
            borrow: PhantomData,
        }
    }

    /// The whole cache lines, which are streamed, and the ends before and after them. Each comes with its first index.
    ///
    /// # Safety
    /// Once the lines are written, nothing may touch them before a [fence](crate::streaming::fence).
    #[inline(always)]
    pub(super) unsafe fn split_for_streaming(self) -> [(usize, Self); 3] {
        let per_line = CACHE_LINE / size_of::<T>();
        let first = (self.start.addr().wrapping_neg() % CACHE_LINE / size_of::<T>()).min(self.len);
        let last = first + (self.len - first) / per_line * per_line;
        let part = |start: usize, end: usize| Self {
            start: self.start.wrapping_add(start),
            len: end - start,
            ahead: None,
            ..self
        };
        if last < self.len {
            // A store that has to wait for its line holds up all that follow it.
            prefetch(self.start.wrapping_add(last));
        }
        let lines = Self { ahead: self.ahead, is_streamed: true, ..part(first, last) };
        [(0, part(0, first)), (first, lines), (last, part(last, self.len))]
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Prefetches what goes with the result at `index`.
    #[inline(always)]
    pub(super) fn look_ahead(&self, index: usize) {
        if let Some(ahead) = &self.ahead {
            ahead.prefetch(index);
        }
    }

    /// # Safety
    /// `Same` must be `T`.
    #[inline(always)]
    pub(super) unsafe fn as_input<Same>(&self) -> Input<'a, Same> {
        Input { start: self.start.cast(), index_mask: usize::MAX, borrow: PhantomData }
    }

    /// # Safety
    /// `index + N` must be at most the length.
    #[inline(always)]
    pub(super) unsafe fn write<const N: usize>(&self, index: usize, values: [T; N]) {
        // SAFETY: the caller vouches for the range.
        unsafe { *self.start.add(index).cast() = values }
    }
}

/// Computes the output a vector at a time. The last one is padded, so that it runs the same code.
///
/// # Safety
/// Each input must cover the output's length.
#[inline(always)]
pub(super) unsafe fn for_each_vector<T: Float, S: Simd, const N: usize>(
    simd: S,
    inputs: [Input<T>; N],
    output: Output<T>,
    function: impl Fn([T::Unrolled<S>; N]) -> T::Unrolled<S>,
) {
    let lanes = T::Unrolled::<S>::LANES;
    let mut vectors = [T::Unrolled::<S>::zero(simd); N];
    let mut index = 0;
    // SAFETY: every access is of at most `BLOCK` elements, and ends within the output's length. The slices of the
    // inputs are gone before the one of the output is made. A streamed output starts on a line, which no vector exceeds.
    unsafe {
        while output.len - index >= lanes {
            output.look_ahead(index);
            for (vector, input) in vectors.iter_mut().zip(&inputs) {
                *vector = Vector::read(simd, input.at(index));
            }
            let (results, target) = (function(vectors), output.start.add(index));
            if output.is_streamed {
                results.stream(target)
            } else {
                results.write(target)
            }
            index += lanes;
        }
        let rest = output.len - index;
        if rest > 0 {
            for (vector, input) in vectors.iter_mut().zip(&inputs) {
                *vector = Vector::load_partial(simd, std::slice::from_raw_parts(input.at(index), rest));
            }
            function(vectors).store_partial(std::slice::from_raw_parts_mut(output.start.add(index), rest));
        }
    }
}

/// A routine from an expression over vectors of the float `$type`.
macro_rules! vectorwise {
    ($routine:ident<$type:ty>, |$($operand:ident),+| $body:expr) => {
        $routine::<$type>::new(|isa, $($operand,)+ output| {
            // SAFETY: a routine is run only on inputs that cover its output.
            $crate::simd::with_simd!(isa, |simd| unsafe {
                $crate::elementwise::loops::for_each_vector(
                    simd,
                    [$($operand),+],
                    *output,
                    #[inline(always)]
                    |[$($operand),+]| $body,
                )
            })
        })
        .streaming()
    };
}

/// A routine from an expression over scalars, run in blocks that the compiler vectorises for each instruction set.
macro_rules! blockwise {
    ($routine:ty, |$($operand:ident),+| $body:expr) => {
        <$routine>::new(|isa, $($operand,)+ output| {
            use $crate::elementwise::loops::{BLOCK, steps};
            $crate::simd::with_simd!(isa, |simd| {
                // Copies stay in registers, whereas captured values would be read again after each write.
                let ($($operand,)+ output) = ($($operand,)+ *output);
                let mut index = 0;
                steps!(BLOCK, index, output, |$($operand),+| $body);
                steps!(1, index, output, |$($operand),+| $body);
            })
        })
    };
}

/// A routine from an expression over scalars that gains nothing from vectors, such as a library call.
macro_rules! scalarwise {
    ($routine:ty, |$($operand:ident),+| $body:expr) => {
        <$routine>::new(|_, $($operand,)+ output| {
            let mut index = 0;
            $crate::elementwise::loops::steps!(1, index, output, |$($operand),+| $body);
        })
    };
}

/// Advances `$index` through the output, `$width` elements at a time, while that many are left.
macro_rules! steps {
    ($width:expr, $index:ident, $output:ident, |$($operand:ident),+| $body:expr) => {
        while $output.len() - $index >= $width {
            if $width > 1 {
                $output.look_ahead($index);
            }
            $(
                // SAFETY: the range is within the output, and a routine is run only on inputs that cover its output.
                let $operand = unsafe { $operand.array::<{ $width }>($index) };
            )+
            let mut results = [Default::default(); $width];
            for (lane, result) in results.iter_mut().enumerate() {
                $(let $operand = $operand[lane];)+
                *result = $body;
            }
            // SAFETY: the range is within the output.
            unsafe { $output.write($index, results) };
            $index += $width;
        }
    };
}

pub(super) use {blockwise, scalarwise, steps, vectorwise};
