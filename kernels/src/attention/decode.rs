//! The forward pass for very few queries, as in decoding. It is bound by reading the keys and values.
//!
//! So all the queries that share a key head are multiplied together, and threads take spans of keys, whose partial
//! results are merged at the end.

use std::ops::Range;

use super::Sizes;
use super::scores::{Heads, Inputs, normalize, shift_for, weight};
use crate::matmul::{Matrix, MatrixMut, Plus, Real, Term, even_step, padded_stride};
use crate::memory::OutOfMemory;
use crate::parallel::{SharedSlice, chunks, for_each_range, items_per_task, try_for_each_chunk};
use crate::scratch::Scratch;
use crate::simd::{MAX_LANES, Simd, Vector, with_simd};

/// The most keys in a span.
const SPAN_KEYS: usize = 256;

pub(super) fn forward<T: Real>(
    inputs: &Inputs<T>,
    output: Heads<T>,
    normalizers: SharedSlice<[T; 2]>,
) -> Result<(), OutOfMemory> {
    let Sizes { batch, heads, kv_heads, queries, keys, value_width, .. } = inputs.sizes;
    let (group, step) = (inputs.sizes.group(), even_step(keys, SPAN_KEYS, MAX_LANES));
    let spans = keys.div_ceil(step);
    // For each span and query: the weighted sum of values, then the greatest score and the total weight.
    let record_len = value_width + 2;
    let span_len = group * queries * record_len;
    let mut records = Scratch::new(batch * kv_heads * spans * span_len)?;

    let per_task = items_per_task(batch * kv_heads * spans, inputs.sizes.work(group * queries, step));
    try_for_each_chunk(chunks(&mut records, per_task * span_len), |task, part| {
        for (span, records) in (task * per_task..).zip(part.chunks_mut(span_len)) {
            let start = span % spans * step;
            attend_to_span(inputs, span / spans, start..keys.min(start + step), records)?;
        }
        Ok(())
    })?;

    let records = &*records;
    for_each_range(batch * heads, items_per_task(batch * heads, queries * spans * record_len), |task| {
        for head in task {
            // SAFETY: each head is in one task.
            let (mut output, normalizers) =
                unsafe { (output.claim(head, 0..queries), normalizers.range(head * queries..(head + 1) * queries)) };
            for (query, normalizer) in normalizers.iter_mut().enumerate() {
                let first = head / group * spans * span_len + (head % group * queries + query) * record_len;
                *normalizer = merge(records[first..].chunks(span_len).take(spans), output.row(query));
            }
        }
    });
    Ok(())
}

/// Writes a record for each query of each head that reads `kv_head`.
// `.ci/valgrind.supp` finds it by name.
#[inline(never)]
fn attend_to_span<T: Real>(
    inputs: &Inputs<T>,
    kv_head: usize,
    keys: Range<usize>,
    records: &mut [T],
) -> Result<(), OutOfMemory> {
    let Sizes { queries, key_width, value_width, .. } = inputs.sizes;
    let (isa, group) = (inputs.isa, inputs.sizes.group());
    let (rows, record_len) = (group * queries, value_width + 2);
    let (query_stride, score_stride) = (padded_stride(key_width), padded_stride(keys.len()));
    let (mut stacked, mut scores) = (Scratch::new(rows * query_stride)?, Scratch::new(rows * score_stride)?);
    for (member, head) in (kv_head * group..(kv_head + 1) * group).enumerate() {
        inputs.query.get(head).to_rows(isa, &mut stacked[member * queries * query_stride..], query_stride);
        if let Some(mask) = &inputs.mask {
            let mask = mask.get(head).block(0..queries, keys.clone());
            mask.to_rows(isa, &mut scores[member * queries * score_stride..], score_stride);
        }
    }
    let left = Matrix::new(&stacked, [rows, key_width], query_stride);
    let right = inputs.key.get(kv_head).row_block(keys.clone()).transposed();
    let plus = if inputs.mask.is_some() { Plus::Output(T::ONE) } else { Plus::Nothing };
    let term = Term { alpha: inputs.scale, left, right, plus };
    term.write(isa, &mut MatrixMut::new(&mut scores, [rows, keys.len()], score_stride))?;

    for (row, (scores, record)) in scores.chunks_mut(score_stride).zip(records.chunks_mut(record_len)).enumerate() {
        let visible = inputs.visible_keys(row % queries).clamp(keys.start, keys.end) - keys.start;
        scores[visible..].fill(-T::infinity());
        record[value_width..].copy_from_slice(&with_simd!(isa, |simd| to_weights(simd, scores)));
    }
    let weights = Matrix::new(&scores, [rows, keys.len()], score_stride);
    let term = Term::new(weights, inputs.value.get(kv_head).row_block(keys), Plus::Nothing);
    term.write(isa, &mut MatrixMut::new(records, [rows, value_width], record_len))
}

/// Turns whole vectors of scores into weights, and gives the greatest score and the total weight.
#[inline(always)]
fn to_weights<T: Real, S: Simd>(simd: S, scores: &mut [T]) -> [T; 2] {
    let lanes = T::Vector::<S>::LANES;
    let mut greatest = T::Vector::<S>::splat(simd, -T::infinity());
    for scores in scores.chunks_exact(lanes) {
        greatest = T::Vector::<S>::load(simd, scores).max(greatest);
    }
    let greatest = greatest.reduce_max();
    let shift = shift_for(T::Vector::<S>::splat(simd, greatest));
    let mut total = T::Vector::<S>::zero(simd);
    for scores in scores.chunks_exact_mut(lanes) {
        let weight = weight(Vector::load(simd, scores), shift);
        weight.store(scores);
        total = total + weight;
    }
    [greatest, total.reduce_sum()]
}

/// Merges one query's records, each at the start of a slice, and gives its normalizer.
fn merge<'a, T: Real>(records: impl Iterator<Item = &'a [T]> + Clone, sums: &mut [T]) -> [T; 2] {
    let width = sums.len();
    let greatest = records.clone().map(|record| record[width].as_()).fold(f64::NEG_INFINITY, f64::max);
    let mut total = T::ZERO;
    sums.fill(T::ZERO);
    for record in records {
        let own = record[width].as_();
        let factor = if own == greatest { T::ONE } else { T::from_f64((own - greatest).exp()) };
        total += factor * record[width + 1];
        sums.iter_mut().zip(record).for_each(|(sum, &part)| *sum += factor * part);
    }
    normalize(sums, T::from_f64(greatest), total)
}
