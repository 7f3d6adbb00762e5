//! The forward pass for very few queries, as in decoding. It is bound by reading the keys and values.
//!
//! So those are read once, where they lie, for all the queries that share a key head. Threads take spans of keys, whose
//! partial results are merged at the end.

use std::ops::Range;

use super::Sizes;
use super::scores::{Heads, Inputs, normalize, shift_for, weight};
use crate::matmul::{Batch, Matrix, MatrixMut, Real, even_step, whole_tiles};
use crate::memory::OutOfMemory;
use crate::parallel::{SharedSlice, chunks, for_each_range, items_per_task, try_for_each_chunk};
use crate::scratch::Scratch;
use crate::simd::{Isa, MAX_LANES, Simd, Vector, with_simd};

/// The most keys in a span.
const SPAN_KEYS: usize = 256;
/// With fewer keys than this in a span, merging costs more than a second thread saves.
const LEAST_SPAN_KEYS: usize = 32;

pub(super) fn forward<T: Real>(
    inputs: &Inputs<T>,
    output: Heads<T>,
    normalizers: SharedSlice<[T; 2]>,
) -> Result<(), OutOfMemory> {
    let Sizes { batch, heads, kv_heads, queries, keys, value_width, .. } = inputs.sizes;
    let group = inputs.sizes.group();
    // An even number of spans keeps two threads busy however few the heads are.
    let step = even_step(keys.div_ceil(2).max(LEAST_SPAN_KEYS), SPAN_KEYS, MAX_LANES);
    let spans = keys.div_ceil(step);
    // For each span and query: the weighted sum of values, then the greatest score and the total weight.
    let record_len = value_width.next_multiple_of(MAX_LANES) + MAX_LANES;
    let span_len = whole_tiles(group * queries) * record_len;
    let count = batch * kv_heads * spans;
    let mut records = Scratch::new(count * span_len)?;

    let span_at = |index: usize| {
        let start = index % spans * step;
        Span { kv_head: index / spans, keys: start..keys.min(start + step) }
    };
    let per_task = items_per_task(count, inputs.sizes.work(group * queries, step).saturating_mul(2));
    try_for_each_chunk(chunks(&mut records, per_task * span_len), |task, part| {
        for (index, records) in (task * per_task..).zip(part.chunks_mut(span_len)) {
            attend_to_span(inputs, &span_at(index), &span_at((index + 1).min(count - 1)), records)?;
        }
        Ok(())
    })?;

    let records = &*records;
    for_each_range(batch * heads, items_per_task(batch * heads, queries * spans * record_len * 2), |task| {
        for head in task {
            // SAFETY: each head is in one task.
            let (mut output, normalizers) =
                unsafe { (output.claim(head, 0..queries), normalizers.range(head * queries..(head + 1) * queries)) };
            for (query, normalizer) in normalizers.iter_mut().enumerate() {
                let first = head / group * spans * span_len + (head % group * queries + query) * record_len;
                let records = records[first..].chunks(span_len).take(spans).map(|rest| &rest[..record_len]);
                *normalizer = merge(records, output.row(query));
            }
        }
    });
    Ok(())
}

/// Some keys of a head that is counted through the whole batch.
struct Span {
    kv_head: usize,
    keys: Range<usize>,
}

impl Span {
    fn of<'a, T: Real>(&self, operand: &Batch<'a, T>) -> Matrix<'a, T> {
        operand.get(self.kv_head).row_block(self.keys.clone())
    }
}

/// Writes a record for each query of each head that reads `span`. The keys of `next` are brought nearer meanwhile.
// `.ci/valgrind.supp` finds it by name.
#[inline(never)]
fn attend_to_span<T: Real>(inputs: &Inputs<T>, span: &Span, next: &Span, records: &mut [T]) -> Result<(), OutOfMemory> {
    let Sizes { queries, key_width, .. } = inputs.sizes;
    let (isa, group, len) = (inputs.isa, inputs.sizes.group(), span.keys.len());
    let (rows, first_head) = (whole_tiles(group * queries), span.kv_head * group);
    let (query_stride, stride) = (key_width.next_multiple_of(MAX_LANES), len.next_multiple_of(MAX_LANES));
    let mut scratch = Scratch::new(rows * (query_stride + stride) + 3 * stride)?;
    let (stacked, rest) = scratch.split_at_mut(rows * query_stride);
    let (scores, rest) = rest.split_at_mut(rows * stride);
    let (biases, scales) = rest.split_at_mut(stride);

    // The rows that only fill a tile are zeros, and so are their scores and weights.
    stacked.fill(T::ZERO);
    for member in 0..group {
        inputs.query.get(first_head + member).to_rows(
            isa,
            &mut stacked[member * queries * query_stride..],
            query_stride,
        );
    }
    let (keys, values, mut copy) = (span.of(&inputs.key), span.of(&inputs.value), None);
    let tall = in_vectors(isa, keys, &mut copy)?;
    let left = Matrix::new(stacked, [rows, tall.columns()], query_stride);
    left.dot_with_rows(isa, &tall, &mut MatrixMut::new(scores, [rows, stride], stride), values.ahead());

    let (key_scales, value_scales) = scales.split_at_mut(stride);
    let scales = inputs.scales.as_ref().map(|[of_keys, of_values]| {
        [(of_keys, key_scales), (of_values, value_scales)]
            .map(|(scales, buffer)| span.of(scales).transposed().to_rows(isa, buffer, stride).row(0))
    });
    let record_len = records.len() / rows;
    records.fill(T::ZERO);
    let each_query = scores.chunks_mut(stride).zip(records.chunks_mut(record_len)).take(group * queries);
    for (row, (scores, record)) in each_query.enumerate() {
        let query = row % queries;
        let biases = inputs.mask.as_ref().map(|mask| {
            let mask = mask.get(first_head + row / queries).block(query..query + 1, span.keys.clone());
            mask.to_rows(isa, biases, stride).row(0)
        });
        let visible = inputs.visible_keys(query).clamp(span.keys.start, span.keys.end) - span.keys.start;
        let summary = with_simd!(isa, |simd| {
            let (seen, hidden) = scores.split_at_mut(visible);
            hidden.fill(-T::infinity());
            adjust(seen, inputs.scale, scales.map(|[of_keys, _]| of_keys), biases);
            let summary = to_weights(simd, scores);
            if let Some([_, of_values]) = scales {
                multiply(scores, of_values);
            }
            summary
        });
        record[record_len - 2..].copy_from_slice(&summary);
    }

    let tall = in_vectors(isa, values, &mut copy)?;
    let sums = &mut MatrixMut::new(records, [rows, tall.columns()], record_len);
    Matrix::new(scores, [rows, len], stride).mix_rows(isa, &tall, sums, next.of(&inputs.key).ahead());
    Ok(())
}

/// `matrix` where it lies if its rows are whole vectors, and otherwise a `copy` that zeros fill out.
fn in_vectors<'a, T: Real>(
    isa: Isa,
    matrix: Matrix<'a, T>,
    copy: &'a mut Option<Scratch<T>>,
) -> Result<Matrix<'a, T>, OutOfMemory> {
    if matrix.has_rows_of_vectors(isa) {
        return Ok(matrix);
    }
    let width = matrix.columns().next_multiple_of(MAX_LANES);
    let buffer = copy.insert(Scratch::new(matrix.rows() * width)?);
    buffer.fill(T::ZERO);
    matrix.to_rows(isa, buffer, width);
    Ok(Matrix::new(buffer, [matrix.rows(), width], width))
}

/// Turns dot products into scores.
#[inline(always)]
fn adjust<T: Real>(dots: &mut [T], scale: T, key_scales: Option<&[T]>, biases: Option<&[T]>) {
    if let Some(key_scales) = key_scales {
        multiply(dots, key_scales);
    }
    for dot in dots.iter_mut() {
        *dot *= scale;
    }
    for (score, &bias) in dots.iter_mut().zip(biases.unwrap_or_default()) {
        *score += bias;
    }
}

#[inline(always)]
fn multiply<T: Real>(values: &mut [T], factors: &[T]) {
    for (value, &factor) in values.iter_mut().zip(factors) {
        *value *= factor;
    }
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

/// Merges one query's records, and gives its normalizer.
fn merge<'a, T: Real>(records: impl Iterator<Item = &'a [T]> + Clone, sums: &mut [T]) -> [T; 2] {
    let summary = |record: &[T]| *record.last_chunk::<2>().expect("a record ends with its summary");
    let greatest = records.clone().map(|record| summary(record)[0].as_()).fold(f64::NEG_INFINITY, f64::max);
    let mut total = T::ZERO;
    sums.fill(T::ZERO);
    for record in records {
        let [own, weight] = summary(record);
        let factor = if own.as_() == greatest { T::ONE } else { T::from_f64((own.as_() - greatest).exp()) };
        total += factor * weight;
        sums.iter_mut().zip(record).for_each(|(sum, &part)| *sum += factor * part);
    }
    normalize(sums, T::from_f64(greatest), total)
}
