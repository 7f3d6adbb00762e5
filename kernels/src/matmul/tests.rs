use half::bf16;
use proptest::prelude::*;

use super::testing::{Arrangement, Sample, Storage, arrangement, assert_close, seeded, storage, values};
use super::*;
use crate::parallel;

#[derive(Clone, Debug)]
enum Added {
    Nothing,
    Output,
    Operand(Arrangement),
}

#[derive(Clone, Debug)]
struct Case {
    batch: Vec<usize>,
    sizes: [usize; 3],
    arrangements: [Arrangement; 2],
    storages: [Storage; 3],
    added: Added,
    factors: [f64; 2],
}

fn case(
    batch: impl Strategy<Value = Vec<usize>>,
    sizes: impl Strategy<Value = [usize; 3]>,
) -> impl Strategy<Value = Case> {
    let added = prop_oneof![Just(Added::Nothing), Just(Added::Output), arrangement().prop_map(Added::Operand)];
    let factor = || prop_oneof![Just(1.0), Just(-0.5)];
    (batch, sizes, [arrangement(), arrangement()], [storage(), storage(), storage()], added, [factor(), factor()])
        .prop_map(|(batch, sizes, arrangements, storages, added, factors)| Case {
            batch,
            sizes,
            arrangements,
            storages,
            added,
            factors,
        })
}

fn naive([rows, depth, columns]: [usize; 3], count: usize, left: &[f64], right: &[f64]) -> Vec<f64> {
    let mut result = vec![0.0; count * rows * columns];
    for (position, sum) in result.iter_mut().enumerate() {
        let (row, column) = (position / columns, position % columns);
        for term in 0..depth {
            *sum += left[row * depth + term] * right[(row / rows * depth + term) * columns + column];
        }
    }
    result
}

/// The values have so few bits that every sum is exact, in any order.
fn check(Case { batch, sizes, arrangements, storages, added, factors: [alpha, beta] }: Case) {
    let [rows, depth, columns] = sizes;
    let sample = |matrix: [usize; 2], arrangement| Sample::new(&[&batch[..], &matrix].concat(), arrangement);
    let (left, right) = (sample([rows, depth], &arrangements[0]), sample([depth, columns], &arrangements[1]));
    let product = naive(sizes, product_of(&batch), &left.dense(), &right.dense());
    let addend =
        if let Added::Operand(arrangement) = &added { Some(sample([rows, columns], arrangement)) } else { None };
    let reads_output = matches!(added, Added::Output);
    let before = if reads_output { values(product.len(), 1) } else { vec![f64::NAN; product.len()] };
    let added_values = addend.as_ref().map(Sample::dense).or(reads_output.then(|| before.clone()));
    let added_values = added_values.unwrap_or(vec![0.0; product.len()]);
    let expected: Vec<_> = product.iter().zip(added_values).map(|(sum, added)| alpha * sum + beta * added).collect();

    let sizes = Sizes { batch: &batch, rows, depth, columns };
    for isa in crate::testing::tested_isas() {
        let mut doubles = before.clone();
        let plus =
            addend.as_ref().map(|addend| Addend::Operand(addend.f64())).or(reads_output.then_some(Addend::Output));
        let product = Product { sizes, alpha, left: left.f64(), right: right.f64(), addend: plus.zip(Some(beta)) };
        isa.scope(|| f64::matmul(&product, &mut doubles).unwrap());
        assert_close(&format!("f64 on {isa:?}"), &doubles, &expected, 0.0);

        let mut singles: Vec<_> = before.iter().map(|&value| value as f32).collect();
        let plus = addend.as_ref().map(|addend| Addend::Operand(addend.f32(storages[2])));
        let addend = plus.or(reads_output.then_some(Addend::Output)).zip(Some(beta as f32));
        let (left, right) = (left.f32(storages[0]), right.f32(storages[1]));
        isa.scope(|| f32::matmul(&Product { sizes, alpha: alpha as f32, left, right, addend }, &mut singles).unwrap());
        assert_close(&format!("f32 on {isa:?}"), &singles, &expected, 0.0);
    }

    let integers = |sample: &Sample| sample.doubles.iter().map(|value| (value * 64.0) as i64).collect::<Vec<_>>();
    let (left_data, right_data, mut output) = (integers(&left), integers(&right), vec![-1; product.len()]);
    let left = Strided { data: &left_data[..], offset: left.offset, strides: &left.strides };
    matmul_i64(sizes, left, Strided { data: &right_data, offset: right.offset, strides: &right.strides }, &mut output);
    assert!(output.iter().zip(&product).all(|(&actual, expected)| actual as f64 == expected * 4096.0));
}

fn size(limit: usize) -> impl Strategy<Value = usize> {
    prop_oneof![2 => 0..5usize, 4 => 1..limit, 2 => (1..=limit / 16).prop_map(|vectors| 16 * vectors)]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn small_batches_match_a_naive_loop(case in case(prop::collection::vec(0..4usize, 0..3), [size(30), size(50), size(90)])) {
        check(case);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn products_that_span_cache_blocks_match_a_naive_loop(case in case(Just(vec![]), prop_oneof![
        [13..20usize, 500..1100usize, 130..300usize],
        [100..220usize, 500..600usize, 13..40usize],
        [60..130usize, 5..40usize, 1000..1100usize],
    ])) {
        check(case);
    }

    #[test]
    fn thin_products_match_a_naive_loop(case in case(prop::collection::vec(1..3usize, 0..2), prop_oneof![
        [1..14usize, 100..300usize, 50..300usize],
        [50..300usize, 100..300usize, 1..14usize],
        [1..4usize, 2..40usize, 4090..4200usize],
        [4090..4200usize, 2..40usize, 1..4usize],
        [1..3usize, 4090..4200usize, 1..20usize],
        [1..2usize, 32..40usize, 16_380..16_500usize],
        [1..4usize, 1536..1600usize, 560..600usize],
        [1..10usize, 8000..9000usize, 5..20usize],
    ])) {
        check(case);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn bf16_products_match_a_naive_loop(mut case in case(prop::collection::vec(1..3usize, 0..2), prop_oneof![
        6 => [5..30usize, 1..50usize, 5..90usize],
        1 => [13..16usize, 580..620usize, 13..70usize],
        1 => [97..110usize, 2..12usize, 13..20usize],
        1 => [13..16usize, 2..12usize, 1025..1050usize],
    ])) {
        // An odd depth is widened, as other formats are.
        case.sizes[1] = case.sizes[1].next_multiple_of(2);
        case.storages[..2].fill(Storage::BF16);
        check(case);
    }
}

/// The product of operands that start at `offset`, with their terms side by side or not.
fn bf16_product(sizes: [usize; 3], data: [&[bf16]; 2], offset: usize, side_by_side: bool, choice: Choice) -> Vec<f32> {
    let ([rows, depth, columns], [height, terms, width]) = (sizes, sizes.map(|size| size as isize));
    let strides = if side_by_side { [[terms, 1], [1, terms]] } else { [[1, height], [width, 1]] };
    let [left, right] = [0, 1].map(|side| Operand { data: data[side].into(), offset, strides: &strides[side] });
    let (sizes, mut output) = (Sizes { batch: &[], rows, depth, columns }, vec![f32::NAN; rows * columns]);
    matmul(&Product { sizes, alpha: 1.0, left, right, addend: None }, &mut output, choice).unwrap();
    output
}

#[test]
fn bf16_products_depend_on_neither_alignment_nor_blocking() {
    let sizes @ [_, depth, columns] = [13, 600, 129];
    let data = Vec::from_iter(crate::testing::random_floats(1, 1 + depth * columns).into_iter().map(bf16::from_f32));
    let shifted = data[1..].to_vec();
    for side_by_side in [true, false] {
        crate::testing::on_every_isa(|| {
            let usual = bf16_product(sizes, [&shifted; 2], 0, side_by_side, Choice::Fixed(Blocking::USUAL));
            let narrow = Choice::Fixed(Blocking { cache_eighths: 1, in_bands: true });
            assert!(bf16_product(sizes, [&data; 2], 1, side_by_side, narrow) == usual);
        });
    }
}

#[test]
fn bf16_products_keep_special_values_and_only_its_extension_flushes_subnormals() {
    let (tiny, least) = (f32::MIN_POSITIVE, f32::MIN_POSITIVE / 4.0);
    // Two factors, their product, and that with the extension.
    let cases = [
        [least, 1024.0, 256.0 * tiny, 0.0],
        [tiny, 0.25, least, 0.0],
        [tiny, -1.0, -tiny, -tiny],
        [f32::INFINITY, -2.0, f32::NEG_INFINITY, f32::NEG_INFINITY],
        [f32::NAN, 1.0, f32::NAN, f32::NAN],
    ];
    for [factor, other, exact, flushed] in cases {
        for (side_by_side, place, row) in [(true, 0, 0), (true, 3, 1), (false, 17, 1)] {
            let (mut left, right) = ([bf16::ZERO; 32], [bf16::from_f32(other); 32]);
            left[place] = bf16::from_f32(factor);
            crate::testing::on_every_isa(|| {
                let sums = bf16_product([16, 2, 16], [&left, &right], 0, side_by_side, Choice::Fixed(Blocking::USUAL));
                let expected = if crate::Isa::current().has_bf16() { flushed } else { exact };
                for (index, sum) in sums.into_iter().enumerate() {
                    let expected = if index / 16 == row { expected } else { 0.0 };
                    assert!(sum == expected || (sum.is_nan() && expected.is_nan()), "{factor:e} by {other} is {sum:e}");
                }
            });
        }
    }
}

fn plain<'a>(data: &'a [f32], strides: &'a [isize]) -> Operand<'a, f32> {
    Operand { data: data.into(), offset: 0, strides }
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    for [rows, depth, columns] in
        [[150, 700, 170], [1, 900, 700], [3, 900, 700], [700, 900, 2], [2, 1600, 601], [5, 40_000, 7]]
    {
        let rounded = |len| values(len, 3).into_iter().map(|value| value as f32 / 3.0).collect::<Vec<_>>();
        let (left, right) = (rounded(rows * depth), rounded(depth * columns));
        for right_strides in [[columns as isize, 1], [1, depth as isize]] {
            let results = [1, 3, 0].map(|threads| {
                parallel::set_thread_count(threads);
                let (sizes, left_strides) = (Sizes { batch: &[], rows, depth, columns }, [depth as isize, 1]);
                let (left, right) = (plain(&left, &left_strides), plain(&right, &right_strides));
                let mut output = vec![0.0; rows * columns];
                f32::matmul(&Product { sizes, alpha: 0.3, left, right, addend: None }, &mut output).unwrap();
                output
            });
            assert!(results[0] == results[1] && results[0] == results[2]);
        }
    }
}

#[test]
fn a_last_block_of_one_column_rounds_a_strided_addend_as_the_others_do() {
    let rounded = |len| values(len, 3).into_iter().map(|value| value as f32 / 3.0).collect::<Vec<_>>();
    for columns in [33, 49, 65, 129] {
        let (rows, depth) = (12, 1000);
        let (left, right, addend) = (rounded(rows * depth), rounded(depth * columns), rounded(rows * columns));
        let strides = [[depth as isize, 1], [columns as isize, 1], [1, rows as isize]];
        let results = [1, 2, 3, 0].map(|threads| {
            parallel::set_thread_count(threads);
            let product = Product {
                sizes: Sizes { batch: &[], rows, depth, columns },
                alpha: 0.001,
                left: plain(&left, &strides[0]),
                right: plain(&right, &strides[1]),
                addend: Some((Addend::Operand(plain(&addend, &strides[2])), 0.7)),
            };
            let mut output = vec![0.0; rows * columns];
            f32::matmul(&product, &mut output).unwrap();
            output
        });
        assert!(results.iter().all(|result| *result == results[0]), "{columns} columns");
    }
}

#[test]
fn every_blocking_gives_the_same_bits_and_so_does_every_step_of_tuning() {
    for [rows, depth, columns] in [[61, 600, 290], [200, 40, 1100]] {
        let rounded = |len| values(len, 5).into_iter().map(|value| value as f32 / 3.0).collect::<Vec<_>>();
        let (left, right, bias) = (rounded(rows * depth), rounded(depth * columns), rounded(columns));
        let [height, terms, width] = [rows, depth, columns].map(|size| size as isize);
        for strides in [[[terms, 1], [width, 1]], [[1, height], [1, terms]]] {
            let product = Product {
                sizes: Sizes { batch: &[], rows, depth, columns },
                alpha: 0.3,
                left: plain(&left, &strides[0]),
                right: plain(&right, &strides[1]),
                addend: Some((Addend::Operand(plain(&bias, &[0, 1])), 0.7)),
            };
            let result = |choice| {
                let mut output = vec![f32::NAN; rows * columns];
                matmul(&product, &mut output, choice).unwrap();
                output
            };
            crate::testing::on_every_isa(|| {
                let results = Blocking::CANDIDATES.map(|blocking| result(Choice::Fixed(blocking)));
                assert!(results.iter().all(|other| *other == results[0]));
            });
            let expected = result(Choice::Fixed(Blocking::USUAL));
            assert!((0..30).all(|_| result(Choice::Tuned) == expected));
        }
    }
}

#[test]
fn tuning_adds_to_the_output_once_in_each_call() {
    let (sizes, one) = (Sizes { batch: &[], rows: 210, depth: 210, columns: 210 }, plain(&[1.0], &[0, 0]));
    let product = Product { sizes, alpha: 1.0, left: one, right: one, addend: Some((Addend::Output, 1.0)) };
    let mut output = vec![0.0; 210 * 210];
    (0..10).for_each(|_| f32::tuned_matmul(&product, &mut output).unwrap());
    assert!(output.iter().all(|&sum| sum == 2100.0));
}

#[test]
fn a_beta_of_zero_does_not_read_the_addend() {
    let (sizes, two) = (Sizes { batch: &[], rows: 9, depth: 1, columns: 9 }, plain(&[2.0], &[0, 0]));
    for addend in [Addend::Output, Addend::Operand(plain(&[f32::NAN], &[0, 0]))] {
        let mut output = [f32::NAN; 81];
        f32::matmul(&Product { sizes, alpha: 1.0, left: two, right: two, addend: Some((addend, 0.0)) }, &mut output)
            .unwrap();
        assert_eq!(output, [4.0; 81]);
    }
}

#[test]
fn a_long_sum_does_not_stall() {
    let (sizes, one) = (Sizes { batch: &[], rows: 1, depth: 20_000_000, columns: 1 }, plain(&[1.0], &[0, 0]));
    let mut output = [0.0];
    f32::matmul(&Product { sizes, alpha: 1.0, left: one, right: one, addend: None }, &mut output).unwrap();
    assert_eq!(output, [2e7]);
}

#[test]
#[should_panic(expected = "right: a batch [] of [2, 2] with strides [-2, 1] from 0 does not fit 4 elements")]
fn an_operand_outside_its_data_is_refused() {
    let (sizes, data) = (Sizes { batch: &[], rows: 2, depth: 2, columns: 2 }, [0.0; 4]);
    let (left, right) = (plain(&data, &[2, 1]), plain(&data, &[-2, 1]));
    f32::matmul(&Product { sizes, alpha: 1.0, left, right, addend: None }, &mut [0.0; 4]).unwrap();
}
