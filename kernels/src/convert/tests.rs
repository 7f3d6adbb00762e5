use super::*;
use crate::testing::{LENGTHS, SPECIAL_VALUES, identical, on_every_isa, random_words};

fn converted<From: Convert<To>, To: Clone + Default>(source: &[From]) -> Vec<To> {
    let mut target = vec![To::default(); source.len()];
    convert(source, &mut target);
    target
}

/// Checks `$source` against `as` for each target type, where `$value` is one element as a primitive.
macro_rules! check_against_as {
    ($source:expr, |$element:ident| $value:expr) => {
        check_against_as!($source, |$element| $value, f64, f32, i64, i32, u32, u8)
    };
    ($source:expr, |$element:ident| $value:expr, $($to:ty),*) => {$(
        for (&$element, actual) in $source.iter().zip(converted::<_, $to>($source)) {
            let expected = $value as $to;
            let both_nan = actual.partial_cmp(&actual).is_none() && expected.partial_cmp(&expected).is_none();
            assert!(actual == expected || both_nan, "{:?} became the {} {actual:?}", $element, stringify!($to));
        }
    )*};
}

#[test]
fn conversions_follow_as() {
    on_every_isa(|| {
        for length in LENGTHS {
            let integers: Vec<i64> =
                random_words(1, length).iter().map(|word| word.cast_signed() >> (word % 64)).collect();
            let doubles: Vec<f64> = integers.iter().map(|&value| value as f64 * 1.75).chain(SPECIAL_VALUES).collect();
            check_against_as!(&integers, |x| x);
            check_against_as!(&converted::<_, i32>(&integers), |x| x);
            check_against_as!(&converted::<_, u32>(&integers), |x| x);
            check_against_as!(&converted::<_, u8>(&integers), |x| x);
            check_against_as!(&doubles, |x| x);
            check_against_as!(&converted::<_, f32>(&doubles), |x| x);
            check_against_as!(&converted::<_, f16>(&doubles), |x| x.to_f64());
            check_against_as!(&converted::<_, bf16>(&doubles), |x| x.to_f64());
        }
    });
}

macro_rules! half_tests {
    ($module:ident, $half:ident) => {
        mod $module {
            use super::*;

            #[test]
            fn every_value_survives_a_round_trip() {
                let halves: Vec<$half> = (0..=u16::MAX).chain(1..4).map($half::from_bits).collect();
                on_every_isa(|| {
                    let singles: Vec<f32> = converted(&halves);
                    for ((half, &single), back) in halves.iter().zip(&singles).zip(converted::<_, $half>(&singles)) {
                        assert!(identical(half.to_f64(), single.into()) && identical(half.to_f64(), back.to_f64()));
                    }
                    assert!(converted::<_, $half>(&[f32::from_bits(0x7f80_0001); 19]).iter().all(|x| x.is_nan()));
                });
            }

            /// Just beside a tie, rounding through the nearest `f32` would go the wrong way.
            #[test]
            fn rounding_is_to_nearest_even_and_happens_once() {
                let (mut singles, mut doubles, mut expected) = (vec![], vec![], vec![]);
                for bits in 0..$half::MAX.to_bits() {
                    let [below, even, above] = [bits, bits.next_multiple_of(2), bits + 1].map($half::from_bits);
                    let tie = below.to_f64().midpoint(above.to_f64());
                    singles.extend([(tie as f32).next_down(), tie as f32, -(tie as f32).next_up()]);
                    doubles.extend([tie.next_down(), tie, -tie.next_up()]);
                    expected.extend([below, even, -above]);
                }
                singles.push(f32::MAX);
                doubles.push(f64::MAX);
                expected.push($half::INFINITY);
                on_every_isa(|| {
                    assert!(converted::<_, $half>(&singles) == expected);
                    assert!(converted::<_, $half>(&doubles) == expected);
                });
            }
        }
    };
}
half_tests!(half_precision, f16);
half_tests!(brain_float, bf16);

#[test]
fn integers_round_once_to_half_precision() {
    let tie = (1_i64 << 60) + (1 << 52);
    let rounded: Vec<bf16> = converted(&[tie, -tie - 1, i64::MIN, 0]);
    assert_eq!(converted::<_, i64>(&rounded), [1 << 60, -(1 << 60) - (1 << 53), i64::MIN, 0]);
    assert_eq!(converted::<_, f16>(&[2049_u32, 2051, 70_000]), [2048.0, 2052.0, f32::INFINITY].map(f16::from_f32));
}

#[test]
#[should_panic(expected = "cannot convert 2 elements into 3")]
fn unequal_lengths_are_refused() {
    convert(&[1_u8, 2], &mut [0.0_f32; 3]);
}
