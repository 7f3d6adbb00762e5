//! The checked operands, and the tiles of masked scores that both passes are made of.
//!
//! A tile has a row for each key and a lane for each query. So keys are read where they lie, and a softmax runs down
//! the rows with no sum across lanes.

use num_traits::float::FloatCore;
use std::ops::Range;

use super::{Attention, Sizes};
use crate::matmul::{
    Batch, Matrix, MatrixMut, Panels, Plus, Real, TileShape, assert_len, multiply_block, padded_stride, product_work,
};
use crate::memory::OutOfMemory;
use crate::scratch::Scratch;
use crate::simd::{Float, Isa, Simd, Vector, with_simd};

/// The queries in a tile: a whole number of vectors, and of the micro-kernel's rows.
pub(super) const TILE_QUERIES: usize = 48;
/// The keys in a tile.
pub(super) const TILE_KEYS: usize = 96;

/// An [`Attention`] that has been checked. Its heads are counted through the whole batch.
pub(super) struct Inputs<'a, T: 'static> {
    pub isa: Isa,
    pub sizes: Sizes,
    pub scale: T,
    pub causal: bool,
    pub query: Batch<'a, T>,
    pub key: Batch<'a, T>,
    pub value: Batch<'a, T>,
    pub mask: Option<Batch<'a, T>>,
    /// Those of the keys, and those of the values.
    pub scales: Option<[Batch<'a, T>; 2]>,
}

impl Sizes {
    /// The leading axes of the query, and those of the key and the value.
    pub(super) fn batch_axes(&self) -> [[usize; 2]; 2] {
        [[self.batch, self.heads], [self.batch, self.kv_heads]]
    }

    /// How many query heads share a key head.
    pub(super) fn group(&self) -> usize {
        self.heads / self.kv_heads
    }

    /// About how long it takes for `queries` to attend to `keys`.
    pub(super) fn work(&self, queries: usize, keys: usize) -> usize {
        product_work(queries, self.key_width + self.value_width, keys)
    }
}

impl<'a, T: Real> Inputs<'a, T> {
    pub fn new(attention: &Attention<'a, T>, [query_axes, key_axes]: &'a [[usize; 2]; 2]) -> Self {
        let Attention { sizes, scale, causal, query, key, value, mask, scales } = *attention;
        let Sizes { batch, heads, kv_heads, queries, keys, key_width, value_width } = sizes;
        assert!(![batch, heads, queries, keys, key_width, value_width].contains(&0), "{sizes:?} has a size of zero");
        assert!(heads.is_multiple_of(kv_heads), "{kv_heads} key heads cannot be shared among {heads} query heads");
        Self {
            isa: Isa::current(),
            sizes,
            scale,
            causal,
            query: Batch::new("query", query, query_axes, [queries, key_width]),
            key: Batch::new("key", key, key_axes, [keys, key_width]),
            value: Batch::new("value", value, key_axes, [keys, value_width]),
            mask: mask.map(|mask| Batch::new("mask", mask, query_axes, [queries, keys])),
            scales: scales.map(|both| both.map(|scales| Batch::new("scales", scales, key_axes, [keys, 1]))),
        }
    }

    /// How many keys the causal mask leaves to a query.
    pub fn visible_keys(&self, query: usize) -> usize {
        let hidden = if self.causal { self.sizes.queries - 1 - query } else { 0 };
        self.sizes.keys.saturating_sub(hidden)
    }

    /// Writes the tile of scores of `queries` against `keys`. If the mask hides all of it, this returns false instead.
    pub fn write_scores(&self, queries: &Queries<T>, keys: Range<usize>, tile: &mut [T], buffer: &mut [T]) -> bool {
        let Queries { head, ref rows, ref columns } = *queries;
        let tile = &mut tile[..keys.len() * TILE_QUERIES];
        let mut plus = Plus::Nothing;
        if let Some(mask) = &self.mask {
            mask.get(head).block(rows.clone(), keys.clone()).transposed().to_rows(self.isa, tile, TILE_QUERIES);
            if tile.chunks(TILE_QUERIES).all(|row| row[..rows.len()].iter().all(|&value| value == -T::infinity())) {
                return false;
            }
            plus = Plus::Output(T::ONE);
        }
        multiply_into_tile(self.scale, self.keys(head / self.sizes.group(), keys.clone(), buffer), columns, plus, tile);

        // Each key past those that the first query sees is hidden from one more query.
        for key in self.visible_keys(rows.start).max(keys.start)..keys.end {
            let blind_queries = key + self.sizes.queries - self.sizes.keys - rows.start;
            tile[(key - keys.start) * TILE_QUERIES..][..blind_queries].fill(-T::infinity());
        }
        true
    }

    /// Some keys of a head, as the micro-kernel's left operand.
    fn keys<'b>(&'b self, kv_head: usize, keys: Range<usize>, buffer: &'b mut [T]) -> Matrix<'b, T> {
        let rows = self.key.get(kv_head).row_block(keys.clone());
        let Some([scales, _]) = &self.scales else { return rows.as_left(self.isa, buffer) };
        let stride = self.write_scaled(rows, scales.get(kv_head).row_block(keys), buffer);
        Matrix::new(buffer, rows.shape(), stride)
    }

    /// Some values of a head, as the micro-kernel's right operand.
    pub fn values<'b>(&'b self, kv_head: usize, keys: Range<usize>, buffer: &'b mut [T]) -> Panels<'b, T> {
        let rows = self.value.get(kv_head).row_block(keys.clone());
        let Some([_, scales]) = &self.scales else { return rows.as_right(self.isa, buffer) };
        let stride = self.write_scaled(rows, scales.get(kv_head).row_block(keys), buffer);
        Panels::padded(self.isa, buffer, rows.shape(), stride)
    }

    /// Copies each row to `buffer`, times its scale, and gives how far apart they start.
    fn write_scaled(&self, rows: Matrix<T>, scales: Matrix<T>, buffer: &mut [T]) -> usize {
        let stride = padded_stride(rows.columns());
        rows.to_rows(self.isa, buffer, stride);
        with_simd!(self.isa, |simd| {
            for (index, row) in buffer.chunks_mut(stride).take(rows.rows()).enumerate() {
                scale_row(simd, row, rows.columns(), scales.get(index, 0));
            }
        });
        stride
    }

    /// Room for a tile's keys or values, or for as many queries, as either operand of the micro-kernel.
    pub fn operand_buffer(&self, rows: usize) -> Result<Scratch<T>, OutOfMemory> {
        let width = self.sizes.key_width.max(self.sizes.value_width);
        Scratch::new(rows * padded_stride(width).max(width.next_multiple_of(TileShape::of::<T>(self.isa).columns)))
    }
}

/// The queries of a tile.
pub(super) struct Queries<'a, T> {
    pub head: usize,
    pub rows: Range<usize>,
    /// From [`to_columns`].
    pub columns: Panels<'a, T>,
}

/// Transposes one row for each query of a tile into `buffer`, with zeros up to a whole vector of queries.
pub(super) fn to_columns<'b, T: Real>(isa: Isa, rows: Matrix<T>, buffer: &'b mut [T]) -> Panels<'b, T> {
    rows.transposed().to_rows(isa, buffer, TILE_QUERIES);
    let shape = [rows.columns(), rows.rows().next_multiple_of(TileShape::of::<T>(isa).lanes)];
    Panels::in_place(isa, Matrix::new(buffer, shape, TILE_QUERIES)).expect("the rows are whole vectors")
}

pub(super) fn multiply_into_tile<T: Real>(
    alpha: T,
    rows: Matrix<T>,
    columns: &Panels<T>,
    plus: Plus<T>,
    tile: &mut [T],
) {
    let shape = [rows.rows(), columns.columns()];
    multiply_block(alpha, &rows, columns, &plus, &mut MatrixMut::new(tile, shape, TILE_QUERIES));
}

/// Multiplies the vectors that hold the first `len` elements of `row`.
#[inline(always)]
pub(super) fn scale_row<T: Real, S: Simd>(simd: S, row: &mut [T], len: usize, factor: T) {
    let lanes = T::Vector::<S>::LANES;
    for part in row[..len.next_multiple_of(lanes)].chunks_exact_mut(lanes) {
        (T::Vector::<S>::load(simd, part) * Vector::splat(simd, factor)).store(part);
    }
}

/// `exp(score - shift)`, where the shift is the greatest score.
///
/// A weight that would be subnormal is zero, since multiplying subnormals is very slow on some processors.
#[inline(always)]
pub(super) fn weight<V: Vector>(score: V, shift: V) -> V {
    let simd = score.simd();
    let cutoff = V::splat(simd, V::Element::from_f64(if size_of::<V::Element>() == 4 { -80.0 } else { -700.0 }));
    let exponent = score - shift;
    V::select(exponent.less(cutoff), V::zero(simd), crate::math::exp_non_positive(cutoff.max(exponent)))
}

/// The shift for scores whose greatest is `greatest`. It is zero where all are masked, so that their weights are too.
#[inline(always)]
pub(super) fn shift_for<V: Vector>(greatest: V) -> V {
    let simd = greatest.simd();
    V::select(greatest.equal(V::splat(simd, -V::Element::infinity())), V::zero(simd), greatest)
}

/// Divides a query's weighted sum of values by the `total` of its weights, and gives its normalizer.
pub(super) fn normalize<T: Real>(sums: &mut [T], greatest: T, total: T) -> [T; 2] {
    if total == T::ZERO {
        sums.fill(T::ZERO);
        return [T::ZERO; 2];
    }
    let factor = T::ONE / total;
    sums.iter_mut().for_each(|sum| *sum *= factor);
    [greatest, factor]
}

/// A result laid out as `(batch, positions, heads, width)`, which tasks write a block at a time.
pub(super) struct Heads<'a, T> {
    matrix: MatrixMut<'a, T>,
    shape: [usize; 4],
}

impl<'a, T: Real> Heads<'a, T> {
    pub fn new(name: &str, data: &'a mut [T], shape: [usize; 4]) -> Self {
        assert_len(name, data.len(), &shape);
        let [batch, positions, heads, width] = shape;
        Self { matrix: MatrixMut::new(data, [batch * positions, heads * width], heads * width), shape }
    }

    /// Some positions of a head that is counted through the whole batch.
    ///
    /// # Safety
    /// Nothing else may use those positions of that head while the result lives.
    pub unsafe fn claim(&self, head: usize, rows: Range<usize>) -> MatrixMut<'_, T> {
        let [_, positions, heads, width] = self.shape;
        let (row, column) = (head / heads * positions, head % heads * width);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.matrix.claim(row + rows.start..row + rows.end, column..column + width) }
    }
}
