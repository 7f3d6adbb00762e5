use proptest::prelude::*;

use super::*;
use crate::matmul::testing::{Arrangement, Sample, Storage, arrangement, assert_close, seeded, storage};
use crate::parallel;

#[derive(Clone, Copy, Debug)]
enum Mask {
    Absent,
    /// Values below this become negative infinity.
    HideBelow(f64),
}

#[derive(Clone, Debug)]
struct Case {
    sizes: Sizes,
    causal: bool,
    mask: Mask,
    storage: Storage,
    arrangements: [Arrangement; 5],
}

fn case(lengths: impl Strategy<Value = [usize; 2]>) -> impl Strategy<Value = Case> {
    let width = || prop_oneof![1..24usize, Just(16), Just(32), Just(70)];
    let sizes = ([1..3usize, 1..3usize, 1..4usize], lengths, [width(), width()]).prop_map(
        |([batch, kv_heads, group], [queries, keys], [key_width, value_width])| Sizes {
            batch,
            heads: kv_heads * group,
            kv_heads,
            queries,
            keys,
            key_width,
            value_width,
        },
    );
    let mask =
        prop_oneof![Just(Mask::Absent), prop_oneof![Just(-1.0), Just(0.0), Just(0.95)].prop_map(Mask::HideBelow)];
    (sizes, any::<bool>(), mask, storage(), prop::array::uniform5(arrangement()))
        .prop_map(|(sizes, causal, mask, storage, arrangements)| Case { sizes, causal, mask, storage, arrangements })
}

const SCALE: f64 = 0.75;

/// The query, the key, the value, the output's gradient and the mask.
type Operands<T> = ([T; 4], Option<T>);

/// The output, and the gradients of the query, the key and the value.
fn naive(sizes: Sizes, causal: bool, ([query, key, value, gradient], mask): Operands<Vec<f64>>) -> [Vec<f64>; 4] {
    let Sizes { batch, heads, kv_heads, queries, keys, key_width, value_width } = sizes;
    let mut results = [&gradient, &query, &key, &value].map(|like| vec![0.0; like.len()]);
    let [output, query_gradient, key_gradient, value_gradient] = &mut results;
    let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f64>();
    let add =
        |sums: &mut [f64], factor: f64, row: &[f64]| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += factor * x);
    for row in 0..batch * heads * queries {
        let (head, position) = (row / queries, row % queries);
        let kv_head = head / (heads / kv_heads);
        let (query, gradient) = (&query[row * key_width..][..key_width], &gradient[row * value_width..][..value_width]);
        let key = |index: usize| &key[(kv_head * keys + index) * key_width..][..key_width];
        let value = |index: usize| &value[(kv_head * keys + index) * value_width..][..value_width];
        let exponential = |index: usize| {
            let hidden = causal && index + queries > position + keys;
            let bias = mask.as_ref().map_or(0.0, |mask| mask[row * keys + index]);
            if hidden { 0.0 } else { (SCALE * dot(query, key(index)) + bias).exp() }
        };
        let total = (0..keys).map(exponential).sum::<f64>().max(f64::MIN_POSITIVE);
        let weights: Vec<_> = (0..keys).map(|index| exponential(index) / total).collect();
        let mean: f64 = (0..keys).map(|index| weights[index] * dot(gradient, value(index))).sum();
        let target = (head / heads * queries + position) * heads + head % heads;
        for (index, &weight) in weights.iter().enumerate() {
            let key_target = (head / heads * keys + index) * kv_heads + kv_head % kv_heads;
            let slope = SCALE * weight * (dot(gradient, value(index)) - mean);
            add(&mut output[target * value_width..], weight, value(index));
            add(&mut query_gradient[target * key_width..], slope, key(index));
            add(&mut key_gradient[key_target * key_width..], slope, query);
            add(&mut value_gradient[key_target * value_width..], weight, gradient);
        }
    }
    results
}

fn run<T: Attend>(sizes: Sizes, causal: bool, operands: Operands<Operand<T>>) -> [Vec<T>; 4] {
    let ([query, key, value, gradient], mask) = operands;
    let attention = Attention { sizes, scale: T::from_f64(SCALE), causal, query, key, value, mask, scales: None };
    let (rows, key_rows) = (sizes.batch * sizes.heads * sizes.queries, sizes.batch * sizes.kv_heads * sizes.keys);
    let lengths =
        [rows * sizes.value_width, rows * sizes.key_width, key_rows * sizes.key_width, key_rows * sizes.value_width];
    let mut results = lengths.map(|len| vec![T::from_f64(f64::NAN); len]);
    let [output, query, key, value] = &mut results;
    let normalizers = &mut vec![[T::from_f64(f64::NAN); 2]; rows];
    T::attend(&attention, output, normalizers).unwrap();
    T::attend_backward(&attention, &Saved { output, normalizers, gradient }, Gradients { query, key, value }).unwrap();
    results
}

fn samples(sizes: Sizes, arrangements: &[Arrangement; 5]) -> [Sample; 4] {
    let Sizes { batch, heads, kv_heads, queries, keys, key_width, value_width } = sizes;
    let shapes = [
        [batch, heads, queries, key_width],
        [batch, kv_heads, keys, key_width],
        [batch, kv_heads, keys, value_width],
        [batch, heads, queries, value_width],
    ];
    std::array::from_fn(|index| Sample::new(&shapes[index], &arrangements[index]))
}

fn check(Case { sizes, causal, mask, storage, arrangements }: Case) {
    let samples = samples(sizes, &arrangements);
    let mask = if let Mask::HideBelow(limit) = mask {
        let hide = |value| if value < limit { f64::NEG_INFINITY } else { value };
        Some(Sample::mapped(&[sizes.batch, sizes.heads, sizes.queries, sizes.keys], &arrangements[4], hide))
    } else {
        None
    };
    let (samples, mask) = (samples.each_ref(), mask.as_ref());
    let expected = naive(sizes, causal, (samples.map(Sample::dense), mask.map(Sample::dense)));
    for isa in crate::testing::tested_isas() {
        let doubles = isa.scope(|| run(sizes, causal, (samples.map(Sample::f64), mask.map(Sample::f64))));
        let operands = (samples.map(|sample| sample.f32(storage)), mask.map(|mask| mask.f32(storage)));
        let singles = isa.scope(|| run(sizes, causal, operands));
        for (index, name) in ["output", "query gradient", "key gradient", "value gradient"].into_iter().enumerate() {
            assert_close(&format!("f64 {name} on {isa:?}"), &doubles[index], &expected[index], 1e-11);
            assert_close(&format!("f32 {name} on {isa:?}"), &singles[index], &expected[index], 1e-4);
        }
    }
}

fn check_scaled_bytes(Case { sizes, causal, storage, arrangements, .. }: Case) {
    let Sizes { batch, heads, kv_heads, queries, keys, value_width, .. } = sizes;
    let samples = samples(sizes, &arrangements);
    let scales = [3, 4].map(|index| Sample::mapped(&[batch, kv_heads, keys, 1], &arrangements[index], |x| x / 128.0));
    let to_byte = |value: f64| (value * 128.0) as i8;
    let mut dense = samples.each_ref().map(Sample::dense);
    for (rows, scales) in dense[1..].iter_mut().zip(scales.each_ref().map(Sample::dense)) {
        let width = rows.len() / scales.len();
        rows.iter_mut().enumerate().for_each(|(index, x)| *x = f64::from(to_byte(*x)) * scales[index / width]);
    }
    let [expected, ..] = naive(sizes, causal, (dense, None));

    let bytes = [1, 2].map(|index| Vec::from_iter(samples[index].doubles.iter().copied().map(to_byte)));
    let [key, value] = [0, 1].map(|index| Operand { data: bytes[index][..].into(), ..samples[index + 1].f32(storage) });
    let (query, scales) = (samples[0].f32(storage), Some(scales.each_ref().map(|scales| scales.f32(Storage::F32))));
    let attention = Attention { sizes, scale: SCALE as f32, causal, query, key, value, mask: None, scales };
    for isa in crate::testing::tested_isas() {
        let rows = batch * heads * queries;
        let mut output = vec![f32::NAN; rows * value_width];
        isa.scope(|| f32::attend(&attention, &mut output, &mut vec![[0.0; 2]; rows])).unwrap();
        assert_close(&format!("output on {isa:?}"), &output, &expected, 1e-4);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn tiles_match_a_naive_loop(case in case(prop_oneof![[1..30usize, 1..30usize], [40..110usize, 40..210usize]])) {
        check(case);
    }

    #[test]
    fn decoding_matches_a_naive_loop(case in case([1..7usize, 1..700usize])) {
        check(case);
    }

    #[test]
    fn scaled_bytes_match_a_naive_loop(case in case(prop_oneof![[1..7usize, 1..700usize], [6..60usize, 1..210usize]])) {
        check_scaled_bytes(case);
    }
}

fn plain() -> [Arrangement; 5] {
    [1, 2, 3, 4, 5].map(|seed| Arrangement { transposed: false, steps: [1; 4], gap: 0, seed })
}

fn one_key_head(queries: usize, keys: usize) -> Sizes {
    Sizes { batch: 1, heads: 2, kv_heads: 1, queries, keys, key_width: 16, value_width: 8 }
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    for sizes in [one_key_head(200, 300), one_key_head(1, 3000)] {
        let samples = samples(sizes, &plain());
        let [alone, shared, _] = [1, 3, 0].map(|threads| {
            parallel::set_thread_count(threads);
            run(sizes, true, (samples.each_ref().map(|sample| sample.f32(Storage::F32)), None))
        });
        assert!(alone == shared);
    }
}

#[test]
fn a_huge_finite_mask_over_a_whole_row_gives_equal_weights_in_both_passes() {
    for sizes in [one_key_head(1, 300), one_key_head(20, 100)] {
        let samples = samples(sizes, &plain());
        let mask = Operand { data: [f32::MIN][..].into(), offset: 0, strides: &[0; 4] };
        let actual = run(sizes, false, (samples.each_ref().map(|sample| sample.f32(Storage::F32)), Some(mask)));
        let mut dense = samples.each_ref().map(Sample::dense);
        dense[0].fill(0.0);
        let expected = naive(sizes, false, (dense, None));
        assert_close("output", &actual[0], &expected[0], 1e-5);
        assert_close("value gradient", &actual[3], &expected[3], 1e-5);
    }
}

#[test]
fn a_nan_score_reaches_only_the_queries_that_see_it() {
    for sizes in [one_key_head(3, 300), one_key_head(60, 100)] {
        let mut samples = samples(sizes, &plain());
        *samples[1].doubles.last_mut().unwrap() = f64::NAN;
        let [output, ..] = run(sizes, true, (samples.each_ref().map(Sample::f64), None));
        let (earlier, last) = output.split_at(output.len() - sizes.heads * sizes.value_width);
        assert!(earlier.iter().all(|value| value.is_finite()) && last.iter().all(|value| value.is_nan()));
    }
}
