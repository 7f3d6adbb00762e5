//! Reads and writes a table at positions that are data.
//!
//! ```
//! use dimwise_kernels::index::{Lookup, Movable, Offsets};
//!
//! let axes = [(3, Offsets { elements: 1, index: 1, table: 0 })];
//! let lookup = Lookup { axes: &axes, start: Offsets::default(), indices: &[1, -1, 0], size: 3, stride: 1 };
//! let mut elements = [0; 3];
//! u32::gather(lookup, &[10, 20, 30], &mut elements);
//! assert_eq!(elements, [20, 30, 10]);
//! ```

use crate::Isa;
use crate::arithmetic::Arithmetic;
use crate::simd::with_simd;

/// A position or a stride in each of the three arrays, in elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    /// In the elements that are read from the table or written to it.
    pub elements: isize,
    /// In the indices.
    pub index: isize,
    /// In the table, before an index is applied.
    pub table: isize,
}

impl Offsets {
    #[inline(always)]
    fn after(self, steps: usize, strides: Offsets) -> Offsets {
        let steps = steps as isize;
        Offsets {
            elements: self.elements + steps * strides.elements,
            index: self.index + steps * strides.index,
            table: self.table + steps * strides.table,
        }
    }
}

/// Which place in a table belongs to each element.
///
/// Every routine panics if this leads outside one of its slices.
#[derive(Clone, Copy, Debug)]
pub struct Lookup<'a> {
    /// The length and strides of each axis, innermost first.
    pub axes: &'a [(usize, Offsets)],
    /// Where the first element is.
    pub start: Offsets,
    /// The indices. A negative one counts from the end.
    pub indices: &'a [i64],
    /// The size of the table's indexed axis.
    pub size: usize,
    /// The stride of the table's indexed axis.
    pub stride: isize,
}

/// A part of a lookup.
enum Span {
    /// One element, and its place in the table.
    One(usize, usize),
    /// Consecutive elements, their consecutive places in the table, and how many there are.
    Row(usize, usize, usize),
}

impl Lookup<'_> {
    /// Visits every element in order, a whole row at once where its index is the same.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(Span)) {
        let axis = |axis: usize| self.axes.get(axis).copied().unwrap_or((1, Offsets::default()));
        let ((len, inner), (rows, row_strides), outer) = (axis(0), axis(1), self.axes.get(2..).unwrap_or_default());
        let place = |at: Offsets| {
            let index = self.indices[at.index as usize] as isize;
            (at.table + self.stride * if index < 0 { index + self.size as isize } else { index }) as usize
        };
        for plane in 0..outer.iter().map(|&(len, _)| len).product() {
            let (mut start, mut rest): (_, usize) = (self.start, plane);
            for &(len, strides) in outer {
                (start, rest) = (start.after(rest % len, strides), rest / len);
            }
            for row in 0..rows {
                let start = start.after(row, row_strides);
                if inner == (Offsets { elements: 1, index: 0, table: 1 }) {
                    visit(Span::Row(start.elements as usize, place(start), len));
                    continue;
                }
                for column in 0..len {
                    let at = start.after(column, inner);
                    visit(Span::One(at.elements as usize, place(at)));
                }
            }
        }
    }
}

/// The first of `indices` that is not in `lowest..size`.
///
/// ```
/// assert_eq!(dimwise_kernels::index::first_outside(&[0, -2, 3, 9], -3, 3), Some(3));
/// ```
pub fn first_outside(indices: &[i64], lowest: i64, size: i64) -> Option<i64> {
    let is_outside = |index: i64| (index < lowest) | (index >= size);
    // A search that cannot stop early is vectorised, and it seldom finds anything.
    let any = with_simd!(Isa::current(), |simd| indices.iter().fold(false, |any, &index| any | is_outside(index)));
    any.then(|| indices.iter().copied().find(|&index| is_outside(index)))?
}

/// The unsigned integers, which stand for any element of their size.
pub trait Movable: bytemuck::Pod + Send + Sync {
    /// Copies each element from its place in `table`.
    fn gather(lookup: Lookup, table: &[Self], elements: &mut [Self]);
    /// Copies each element to its place in `table`. Of those with the same place, the last stays.
    fn scatter(lookup: Lookup, elements: &[Self], table: &mut [Self]);
}

macro_rules! movable {
    ($($type:ident),*) => {$(
        impl Movable for $type {
            fn gather(lookup: Lookup, table: &[$type], elements: &mut [$type]) {
                lookup.for_each(|span| match span {
                    Span::One(element, place) => elements[element] = table[place],
                    Span::Row(element, place, len) => elements[element..][..len].copy_from_slice(&table[place..][..len]),
                });
            }

            fn scatter(lookup: Lookup, elements: &[$type], table: &mut [$type]) {
                scatter(lookup, elements, table, |_, new| new);
            }
        }
    )*};
}
movable!(u8, u16, u32, u64);

/// How a scattered element meets the one that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The sum, which for masks is "or".
    Add,
    /// The product.
    Mul,
    /// The greater, or NaN if either is.
    Max,
    /// The lesser, or NaN if either is.
    Min,
}

/// The types whose elements can be merged: `f32`, `f64`, wrapping `i64`, and `u8` for masks.
pub trait Mergeable: bytemuck::Pod {
    /// Merges each element, in order, into its place in `table`.
    fn merge(merge: Merge, lookup: Lookup, elements: &[Self], table: &mut [Self]);
}

macro_rules! mergeable {
    ($($type:ident),*) => {$(
        impl Mergeable for $type {
            fn merge(merge: Merge, lookup: Lookup, elements: &[$type], table: &mut [$type]) {
                let isa = Isa::current();
                match merge {
                    Merge::Add => with_simd!(isa, |simd| scatter(lookup, elements, table, Arithmetic::plus)),
                    Merge::Mul => with_simd!(isa, |simd| scatter(lookup, elements, table, Arithmetic::times)),
                    Merge::Max => with_simd!(isa, |simd| scatter(lookup, elements, table, Arithmetic::greater)),
                    Merge::Min => with_simd!(isa, |simd| scatter(lookup, elements, table, Arithmetic::lesser)),
                }
            }
        }
    )*};
}
mergeable!(f32, f64, i64, u8);

#[inline(always)]
fn scatter<T: Copy>(lookup: Lookup, elements: &[T], table: &mut [T], combine: impl Fn(T, T) -> T) {
    lookup.for_each(
        #[inline(always)]
        |span| match span {
            Span::One(element, place) => table[place] = combine(table[place], elements[element]),
            Span::Row(element, place, len) => {
                for (old, &new) in table[place..][..len].iter_mut().zip(&elements[element..][..len]) {
                    *old = combine(*old, new);
                }
            }
        },
    );
}
