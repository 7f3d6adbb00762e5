//! The forward pass: each task takes some tiles of queries through all the keys that they see.

use std::ops::Range;

use super::scores::{
    Heads, Inputs, Queries, TILE_KEYS, TILE_QUERIES, normalize, scale_row, shift_for, to_columns, weight,
};
use super::{Attention, Sizes, decode};
use crate::matmul::{Matrix, MatrixMut, Plus, Real, assert_len, multiply_block, padded_stride, ranges};
use crate::memory::OutOfMemory;
use crate::parallel::{SharedSlice, items_per_task, try_for_each_range};
use crate::scratch::Scratch;
use crate::simd::{Simd, Vector, with_simd};

/// With fewer queries than this, most of a tile's lanes would be idle.
const MIN_TILED_QUERIES: usize = 6;

pub(super) fn forward<T: Real>(
    attention: &Attention<T>,
    output: &mut [T],
    normalizers: &mut [[T; 2]],
) -> Result<(), OutOfMemory> {
    let axes = attention.sizes.batch_axes();
    let inputs = &Inputs::new(attention, &axes);
    let Sizes { batch, heads, queries, keys, key_width, value_width, .. } = inputs.sizes;
    assert_len("normalizers", normalizers.len(), &[batch, heads, queries]);
    let output = Heads::new("output", output, [batch, queries, heads, value_width]);
    let normalizers = SharedSlice::new(normalizers);
    if queries < MIN_TILED_QUERIES {
        return decode::forward(inputs, output, normalizers);
    }

    let tiles_per_head = queries.div_ceil(TILE_QUERIES);
    let tiles = batch * heads * tiles_per_head;
    try_for_each_range(tiles, items_per_task(tiles, inputs.sizes.work(queries.min(TILE_QUERIES), keys)), |task| {
        let mut buffer = Scratch::new(key_width * TILE_QUERIES)?;
        for tile in task {
            // Late queries see the most keys, so they go first and leave short tasks for the end.
            let (head, start) = (tile / tiles_per_head, (tiles_per_head - 1 - tile % tiles_per_head) * TILE_QUERIES);
            let rows = start..queries.min(start + TILE_QUERIES);
            let columns = to_columns(inputs.isa, inputs.query.get(head).row_block(rows.clone()), &mut buffer);
            // SAFETY: each tile has its own queries of its own head.
            let (output, normalizers) = unsafe {
                let first = head * queries;
                (output.claim(head, rows.clone()), normalizers.range(first + rows.start..first + rows.end))
            };
            attend(inputs, &Queries { head, rows, columns }, output, normalizers)?;
        }
        Ok(())
    })
}

fn attend<T: Real>(
    inputs: &Inputs<T>,
    queries: &Queries<T>,
    mut output: MatrixMut<T>,
    normalizers: &mut [[T; 2]],
) -> Result<(), OutOfMemory> {
    let (isa, count) = (inputs.isa, queries.rows.len());
    let (mut tile, mut buffer) = (Scratch::new(TILE_KEYS * TILE_QUERIES)?, inputs.operand_buffer(TILE_KEYS)?);
    // The output's rows are often a power of two apart, and would crowd into a few sets of the cache.
    let (kv_head, width) = (queries.head / inputs.sizes.group(), inputs.sizes.value_width);
    let stride = padded_stride(width);
    let mut sums = Scratch::new(count * stride)?;
    sums.fill(T::ZERO);
    let mut softmax = RunningSoftmax { greatest: [-T::infinity(); TILE_QUERIES], total: [T::ZERO; TILE_QUERIES] };
    for keys in ranges(inputs.visible_keys(queries.rows.end - 1), TILE_KEYS) {
        let tile = &mut tile[..keys.len() * TILE_QUERIES];
        if !inputs.write_scores(queries, keys.clone(), tile, &mut buffer) {
            continue;
        }
        with_simd!(isa, |simd| {
            let decay = softmax.absorb(simd, tile, count);
            for (row, factor) in sums.chunks_exact_mut(stride).zip(decay) {
                if factor != T::ONE {
                    scale_row(simd, row, width, factor);
                }
            }
        });
        let weights = Matrix::new(tile, [keys.len(), count], TILE_QUERIES).transposed();
        let sums = &mut MatrixMut::new(&mut sums, [count, width], stride);
        multiply_block(T::ONE, &weights, &inputs.values(kv_head, keys, &mut buffer), &Plus::Output(T::ONE), sums);
    }
    for (row, normalizer) in normalizers.iter_mut().enumerate() {
        output.row(row).copy_from_slice(&sums[row * stride..][..width]);
        *normalizer = normalize(output.row(row), softmax.greatest[row], softmax.total[row]);
    }
    Ok(())
}

/// For each query, the greatest score so far and the total of the weights measured against it.
struct RunningSoftmax<T> {
    greatest: [T; TILE_QUERIES],
    total: [T; TILE_QUERIES],
}

impl<T: Real> RunningSoftmax<T> {
    /// Turns a tile of scores into weights. Gives the factors by which the weights of earlier tiles have shrunk.
    #[inline(always)]
    fn absorb<S: Simd>(&mut self, simd: S, tile: &mut [T], queries: usize) -> [T; TILE_QUERIES] {
        let (rows, _) = tile.as_chunks_mut::<TILE_QUERIES>();
        let mut decays = [T::ONE; TILE_QUERIES];
        for Range { start: lane, .. } in ranges(queries, T::Vector::<S>::LANES) {
            let before = T::Vector::<S>::load(simd, &self.greatest[lane..]);
            let mut greatest = before;
            for row in rows.iter() {
                greatest = T::Vector::<S>::load(simd, &row[lane..]).max(greatest);
            }
            let shift = shift_for(greatest);
            let mut total = T::Vector::<S>::zero(simd);
            for row in rows.iter_mut() {
                let weight = weight(Vector::load(simd, &row[lane..]), shift);
                weight.store(&mut row[lane..]);
                total = total + weight;
            }
            let decay = weight(before, shift);
            decay.mul_add(Vector::load(simd, &self.total[lane..]), total).store(&mut self.total[lane..]);
            greatest.store(&mut self.greatest[lane..]);
            decay.store(&mut decays[lane..]);
        }
        decays
    }
}
