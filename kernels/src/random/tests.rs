use super::*;
use crate::testing::{LENGTHS, assert_close, on_every_isa};

const SEQUENCE: Philox = Philox { key: 0x0123_4567_89ab_cdef, stream: 0xfedc_ba98_7654_3210 };
/// Odd and even places, and one where the counter's low word is about to carry.
const STARTS: [u64; 6] = [0, 1, 2, 3, 255, (1 << 34) - 7];

fn word_32(index: u64) -> u32 {
    philox(SEQUENCE.key, SEQUENCE.stream, index / 4)[(index % 4) as usize]
}

fn word_64(index: u64) -> u64 {
    u64::from(word_32(2 * index)) | u64::from(word_32(2 * index + 1)) << 32
}

fn filled<T: Clone + Default>(length: usize, fill: impl FnOnce(&mut [T])) -> Vec<T> {
    let mut values = vec![T::default(); length];
    fill(&mut values);
    values
}

fn for_each_part(mut test: impl FnMut(u64, usize)) {
    on_every_isa(|| STARTS.into_iter().for_each(|start| LENGTHS.into_iter().for_each(|length| test(start, length))));
}

#[test]
fn philox_gives_the_published_answers() {
    assert_eq!(philox(0, 0, 0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    assert_eq!(philox(u64::MAX, u64::MAX, u64::MAX), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    assert_eq!(
        philox(0x299f31d0_a4093822, 0x03707344_13198a2e, 0x85a308d3_243f6a88),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

#[test]
fn words_and_uniform_numbers_depend_on_their_index_alone() {
    for_each_part(|start, length| {
        let indices = || start..start + length as u64;
        assert_eq!(filled(length, |part| SEQUENCE.fill_words(start, part)), Vec::from_iter(indices().map(word_64)));
        for bits in [8, 11, 24] {
            let expected = Vec::from_iter(indices().map(|i| (word_32(i) >> (32 - bits)) as f32 / (1 << bits) as f32));
            assert_eq!(filled::<f32>(length, |part| SEQUENCE.fill_uniform(start, bits, part)), expected);
        }
        let expected = Vec::from_iter(indices().map(|i| (word_64(i) >> 11) as f64 / 2_f64.powi(53)));
        assert_eq!(filled::<f64>(length, |part| SEQUENCE.fill_uniform(start, 53, part)), expected);
    });
}

#[test]
fn normal_numbers_follow_the_documented_formula() {
    fn normal(index: u64, uniform: fn(u64) -> f64) -> f64 {
        let (radius, angle) = ((-2.0 * uniform(index & !1).ln()).sqrt(), TAU * uniform(index | 1));
        radius * if index.is_multiple_of(2) { angle.cos() } else { angle.sin() }
    }
    for_each_part(|start, length| {
        let expected = |uniform| Vec::from_iter((start..start + length as u64).map(|index| normal(index, uniform)));
        let singles = filled::<f32>(length, |part| SEQUENCE.fill_normal(start, part));
        assert_close("f32", &singles, &expected(|i| f64::from(word_32(i) as f32 + 0.5) / 2_f64.powi(32)), 3e-6);
        let doubles = filled::<f64>(length, |part| SEQUENCE.fill_normal(start, part));
        assert_close("f64", &doubles, &expected(|i| (word_64(i) as f64 + 0.5) / 2_f64.powi(64)), 1e-14);

        let shifted = filled::<f32>(length.saturating_sub(1), |part| SEQUENCE.fill_normal(start + 1, part));
        assert!(singles.ends_with(&shifted));
    });
}

#[test]
fn normal_numbers_have_the_right_moments() {
    let values = filled::<f32>(400_000, |part| SEQUENCE.fill_normal(0, part));
    let moment = |power| values.iter().map(|&x| f64::from(x).powi(power)).sum::<f64>() / values.len() as f64;
    assert_close("moments", &[1, 2, 3, 4].map(moment), &[0.0, 1.0, 0.0, 3.0], 0.02);
}

#[test]
fn eight_bit_numbers_stay_below_one_in_bf16() {
    let values = filled::<f32>(100_000, |part| SEQUENCE.fill_uniform(0, 8, part));
    assert!(values.iter().all(|&x| x < 1.0 && half::bf16::from_f32(x).to_f32() == x));
}

#[test]
#[should_panic(expected = "a uniform f32 has 1 to 24 bits, not 25")]
fn too_many_bits_are_refused() {
    SEQUENCE.fill_uniform(0, 25, &mut [0.0_f32]);
}
