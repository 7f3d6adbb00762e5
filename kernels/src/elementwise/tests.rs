use std::fmt::Debug;

use super::Operand::{Output, Slice, Uniform};
use super::*;
use crate::testing::{LENGTHS, SPECIAL_VALUES, assert_close, on_every_isa, random_floats, random_words};

const SPECIAL_INTEGERS: [i64; 7] = [0, 1, -1, 7, -2, i64::MAX, i64::MIN];

/// Pairs of operands: random ones of every length, and each special value against each other.
fn operand_pairs<T: Copy>(special: &[T], random: impl Fn(u64, usize) -> Vec<T>) -> Vec<(Vec<T>, Vec<T>)> {
    let crossed = special.iter().flat_map(|&a| special.iter().map(move |&b| (a, b))).unzip();
    LENGTHS.into_iter().map(|length| (random(1, length), random(2, length))).chain([crossed]).collect()
}

fn float_pairs<T: FloatCompute>() -> Vec<(Vec<T>, Vec<T>)> {
    operand_pairs(&SPECIAL_VALUES.map(T::from_f64), random_floats)
}

fn integer_pairs() -> Vec<(Vec<i64>, Vec<i64>)> {
    operand_pairs(&SPECIAL_INTEGERS, |seed, count| {
        random_words(seed, count).into_iter().map(|word| word.cast_signed() >> (word % 64)).collect()
    })
}

fn random_mask(seed: u64, count: usize) -> Vec<u8> {
    random_words(seed, count).into_iter().map(|word| (word % 2) as u8).collect()
}

fn zip_with<T: Copy, O>(left: &[T], right: &[T], function: impl Fn(T, T) -> O) -> Vec<O> {
    left.iter().zip(right).map(|(&a, &b)| function(a, b)).collect()
}

fn run_unary<T: Compute>(routine: Unary<T>, x: &[T]) -> Vec<T> {
    let mut results = vec![T::zeroed(); x.len()];
    routine.call(Slice(x), &mut results);
    results
}

fn run_binary<T: Compute, O: Compute>(routine: Binary<T, O>, left: &[T], right: &[T]) -> Vec<O> {
    let mut results = vec![O::zeroed(); left.len()];
    routine.call(Slice(left), Slice(right), &mut results);
    results
}

fn check_float_arithmetic<T: FloatCompute>(tolerance: f64) {
    type OfOne = (FloatUnary, fn(f64) -> f64);
    type OfTwo = (FloatBinary, fn(f64, f64) -> f64);
    // The tests of `math` cover the other functions of one float.
    let unary: [OfOne; 19] = [
        (FloatUnary::Neg, |x| -x),
        (FloatUnary::Abs, f64::abs),
        (FloatUnary::Sign, |x| if x == 0.0 { 0.0 } else { x.signum() }),
        (FloatUnary::Sqrt, f64::sqrt),
        (FloatUnary::Rsqrt, |x| x.sqrt().recip()),
        (FloatUnary::Reciprocal, f64::recip),
        (FloatUnary::Floor, f64::floor),
        (FloatUnary::Ceil, f64::ceil),
        (FloatUnary::Round, f64::round_ties_even),
        (FloatUnary::Trunc, f64::trunc),
        (FloatUnary::Tan, f64::tan),
        (FloatUnary::Asin, f64::asin),
        (FloatUnary::Acos, f64::acos),
        (FloatUnary::Atan, f64::atan),
        (FloatUnary::Sinh, f64::sinh),
        (FloatUnary::Cosh, f64::cosh),
        (FloatUnary::Asinh, f64::asinh),
        (FloatUnary::Acosh, f64::acosh),
        (FloatUnary::Atanh, |x| 0.5 * (x.ln_1p() - (-x).ln_1p())),
    ];
    let binary: [OfTwo; 9] = [
        (FloatBinary::Add, |a, b| a + b),
        (FloatBinary::Sub, |a, b| a - b),
        (FloatBinary::Mul, |a, b| a * b),
        (FloatBinary::Div, |a, b| a / b),
        (FloatBinary::Max, |a, b| if a.is_nan() || b.is_nan() { f64::NAN } else { a.max(b) }),
        (FloatBinary::Min, |a, b| if a.is_nan() || b.is_nan() { f64::NAN } else { a.min(b) }),
        (FloatBinary::Pow, f64::powf),
        (FloatBinary::Atan2, f64::atan2),
        (FloatBinary::Fmod, |a, b| a % b),
    ];
    let rounded = |value: f64| T::from_f64(value).as_();
    for (left, right) in float_pairs::<T>() {
        for (op, reference) in unary {
            let expected: Vec<f64> = left.iter().map(|x| rounded(reference(x.as_()))).collect();
            assert_close(&format!("{op:?}"), &run_unary(T::unary(op), &left), &expected, tolerance);
        }
        for (op, reference) in binary {
            let expected = zip_with(&left, &right, |a, b| rounded(reference(a.as_(), b.as_())));
            assert_close(&format!("{op:?}"), &run_binary(T::binary(op), &left, &right), &expected, tolerance);
        }
        let factor = T::from_f64(0.3);
        for (op, [of_product, of_third]) in
            [(WithProduct::Plus, [1.0, 1.0]), (WithProduct::Minus, [1.0, -1.0]), (WithProduct::TakenFrom, [-1.0, 1.0])]
        {
            let mut results = right.clone();
            T::with_product(op).call(Slice(&left), Uniform(factor), Output, &mut results);
            let expected =
                zip_with(&left, &right, |a, c| rounded(of_product * (a * factor).as_() + of_third * c.as_()));
            assert_close(&format!("{op:?}"), &results, &expected, 0.0);
        }
    }
}

#[test]
fn float_arithmetic_matches_scalar_code() {
    on_every_isa(|| check_float_arithmetic::<f32>(3e-7));
    on_every_isa(|| check_float_arithmetic::<f64>(1e-14));
}

#[test]
fn integer_arithmetic_wraps() {
    type OfOne = (IntUnary, fn(i128) -> i128);
    type OfTwo = (IntBinary, fn(i128, i128) -> i128);
    let unary: [OfOne; 4] =
        [(IntUnary::Neg, |x| -x), (IntUnary::Abs, i128::abs), (IntUnary::Sign, i128::signum), (IntUnary::Not, |x| !x)];
    let binary: [OfTwo; 10] = [
        (IntBinary::Add, |a, b| a + b),
        (IntBinary::Sub, |a, b| a - b),
        (IntBinary::Mul, |a, b| a * b),
        (IntBinary::Div, |a, b| a.checked_div(b).unwrap_or(0)),
        (IntBinary::Rem, |a, b| a.checked_rem(b).unwrap_or(0)),
        (IntBinary::Max, i128::max),
        (IntBinary::Min, i128::min),
        (IntBinary::And, |a, b| a & b),
        (IntBinary::Or, |a, b| a | b),
        (IntBinary::Xor, |a, b| a ^ b),
    ];
    on_every_isa(|| {
        for (left, right) in integer_pairs() {
            for (op, reference) in unary {
                let expected: Vec<i64> = left.iter().map(|&x| reference(x.into()) as i64).collect();
                assert_eq!(run_unary(op.routine(), &left), expected, "{op:?}");
            }
            for (op, reference) in binary {
                let expected = zip_with(&left, &right, |a, b| reference(a.into(), b.into()) as i64);
                assert_eq!(run_binary(op.routine(), &left, &right), expected, "{op:?}");
            }
        }
    });
}

#[test]
fn masks_follow_boolean_logic() {
    on_every_isa(|| {
        for (left, right) in operand_pairs(&[0, 1], random_mask) {
            let set_count = zip_with(&left, &right, |a, b| a + b);
            for (op, truth) in [(MaskBinary::And, [0, 0, 1]), (MaskBinary::Or, [0, 1, 1]), (MaskBinary::Xor, [0, 1, 0])]
            {
                let expected: Vec<u8> = set_count.iter().map(|&count| truth[usize::from(count)]).collect();
                assert_eq!(run_binary(op.routine(), &left, &right), expected, "{op:?}");
            }
            assert_eq!(run_unary(mask_not(), &left), left.iter().map(|x| 1 - x).collect::<Vec<_>>());
        }
    });
}

fn check_compare_and_select<T: Compute + PartialOrd>(pairs: Vec<(Vec<T>, Vec<T>)>) {
    for (left, right) in pairs {
        let check = |op, reference: fn(&T, &T) -> bool| {
            let expected = zip_with(&left, &right, |a, b| u8::from(reference(&a, &b)));
            assert_eq!(run_binary(T::comparison(op), &left, &right), expected, "{op:?}");
        };
        check(Comparison::Eq, T::eq);
        check(Comparison::Ne, T::ne);
        check(Comparison::Lt, T::lt);
        check(Comparison::Le, T::le);

        let mask = random_mask(3, left.len());
        let expected: Vec<T> = (0..mask.len()).map(|i| if mask[i] == 1 { left[i] } else { right[i] }).collect();
        let mut results = right.clone();
        T::select().call(Slice(&mask), Slice(&left), Output, &mut results);
        assert_eq!(bytemuck::cast_slice::<T, u8>(&results), bytemuck::cast_slice::<T, u8>(&expected));
    }
}

#[test]
fn comparisons_and_selection_match_scalar_code() {
    on_every_isa(|| {
        check_compare_and_select(float_pairs::<f32>());
        check_compare_and_select(float_pairs::<f64>());
        check_compare_and_select(integer_pairs());
        check_compare_and_select(operand_pairs(&[0, 1], random_mask));
    });
}

/// Every mix of operands must give what slices give, and leave the element after the output alone.
fn check_operand_forms<T: Compute + PartialEq + Debug + From<u8>>(routine: Binary<T>) {
    for length in LENGTHS {
        let values =
            |seed| random_words(seed, length).into_iter().map(|word| T::from(word as u8 | 1)).collect::<Vec<T>>();
        let (slice, before, uniform, guard) = (values(1), values(2), T::from(5), T::from(99));
        let forms =
            [(Slice(&slice), slice.clone()), (Uniform(uniform), vec![uniform; length]), (Output, before.clone())];
        for (left, left_values) in &forms {
            for (right, right_values) in &forms {
                let mut buffer = [&before[..], &[guard]].concat();
                routine.call(*left, *right, &mut buffer[..length]);
                assert_eq!(buffer, [run_binary(routine, left_values, right_values), vec![guard]].concat());
            }
        }
    }
}

#[test]
fn operands_may_be_slices_uniform_or_the_output() {
    on_every_isa(|| {
        check_operand_forms(f32::binary(FloatBinary::Sub));
        check_operand_forms(f64::binary(FloatBinary::Div));
        check_operand_forms(IntBinary::Sub.routine());
        check_operand_forms(IntBinary::Rem.routine());
    });
}

#[test]
#[should_panic(expected = "an operand has 2 elements, but the output has 3")]
fn a_short_operand_is_refused() {
    f32::unary(FloatUnary::Neg).call(Slice(&[1.0, 2.0]), &mut [0.0; 3]);
}

#[test]
#[should_panic(expected = "an output of u8 cannot be an operand of f64")]
fn an_output_of_another_type_is_refused_as_an_operand() {
    f64::comparison(Comparison::Eq).call(Output, Uniform(0.0), &mut [0; 3]);
}

fn check_streaming<T: FloatCompute>() {
    let routine = T::with_product(WithProduct::Plus);
    for (length, offset) in LENGTHS.into_iter().flat_map(|length| [0, 1, 7, 15].map(|offset| (length, offset))) {
        let (x, y, factor) = (random_floats::<T>(1, length), random_floats::<T>(2, length), T::from_f64(0.3));
        let (mut plain, mut streamed) = (vec![T::ONE; offset + length + 20], vec![T::ONE; offset + length + 20]);
        routine.call(Slice(&x), Uniform(factor), Slice(&y), &mut plain[offset..][..length]);
        // SAFETY: the fence follows.
        unsafe {
            routine.call_streaming(Slice(&x), Uniform(factor), Slice(&y), &mut streamed[offset..][..length], None)
        };
        crate::streaming::fence();
        assert_eq!(plain, streamed, "{length} elements from {offset}");
    }
}

#[test]
fn streaming_writes_the_same_elements_at_any_alignment() {
    on_every_isa(|| {
        check_streaming::<f32>();
        check_streaming::<f64>();
    });
}
