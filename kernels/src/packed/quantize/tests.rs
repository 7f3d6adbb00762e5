use crate::packed::tests::dequantized;
use crate::packed::{Coding, Format};
use crate::testing::{on_every_isa, random_floats};

const COLUMNS: usize = 512;

fn formats() -> impl Iterator<Item = (Format, Coding)> {
    Format::ALL.into_iter().filter_map(|format| Some((format, format.coding()?)))
}

fn blocks(format: Format, weights: &[f32], importance: Option<&[f32]>) -> Vec<u8> {
    let mut blocks = vec![0xa5; weights.len() / format.block_len() * format.block_bytes()];
    format.quantize(weights, importance, &mut blocks);
    blocks
}

fn restored(format: Format, weights: &[f32], importance: Option<&[f32]>) -> Vec<f32> {
    dequantized(format, &blocks(format, weights, importance))
}

/// Nearly normal, with a deviation of 0.1.
fn normal(seed: u64, count: usize) -> Vec<f32> {
    random_floats::<f32>(seed, 12 * count).chunks(12).map(|terms| terms.iter().sum::<f32>() / 80.0).collect()
}

/// Normal numbers, each with a log-normal deviation of its own.
fn heavy_tailed(count: usize) -> Vec<f32> {
    normal(1, count).iter().zip(normal(2, count)).map(|(weight, spread)| weight * (6.0 * spread).exp()).collect()
}

fn uneven_importance() -> Vec<f32> {
    normal(3, COLUMNS).iter().map(|log| (15.0 * log).exp()).collect()
}

/// The root of the squared error over the squared weights.
fn relative_error(weights: &[f32], restored: &[f32], importance: &[f32]) -> f64 {
    let (mut error, mut total) = (0.0, 0.0);
    for ((&weight, &restored), &importance) in weights.iter().zip(restored).zip(importance.iter().cycle()) {
        error += f64::from(importance) * (f64::from(weight) - f64::from(restored)).powi(2);
        total += f64::from(importance) * f64::from(weight).powi(2);
    }
    (error / total).sqrt()
}

fn error(format: Format, weights: &[f32]) -> f64 {
    relative_error(weights, &restored(format, weights, None), &[1.0])
}

/// The nearest values at a scale that just spans each group, and is stored exactly.
fn plainly_rounded(coding: Coding, weights: &[f32]) -> Vec<f32> {
    let values = Vec::from_iter((0..=u8::MAX >> (8 - coding.bits)).map(|code| coding.value(code) as f32));
    let mut rounded = Vec::new();
    for group in weights.chunks(32 / coding.groups) {
        let [low, high] = [f32::min, f32::max].map(|pick| group.iter().copied().fold(0.0, pick));
        let (range, least) = if coding.has_min { (high - low, low) } else { (high.max(-low), 0.0) };
        let choices = values.iter().map(|value| value * range / values[values.len() - 1] + least);
        let nearest = |weight: &f32| choices.clone().min_by(|a, b| (a - weight).abs().total_cmp(&(b - weight).abs()));
        rounded.extend(group.iter().filter_map(nearest));
    }
    rounded
}

#[test]
fn errors_are_below_those_of_plain_rounding_and_their_bounds() {
    // In the order of the formats, for normal and for heavy-tailed weights.
    let bounds = [
        [0.081, 0.120],
        [0.070, 0.090],
        [0.040, 0.060],
        [0.034, 0.044],
        [0.0048, 0.0071],
        [0.265, 0.305],
        [0.145, 0.187],
        [0.070, 0.091],
        [0.035, 0.045],
        [0.0167, 0.0233],
        [0.074, 0.095],
        [0.075, 0.096],
    ];
    let samples = [normal(0, 32 * COLUMNS), heavy_tailed(32 * COLUMNS)];
    for ((format, coding), bounds) in formats().zip(bounds) {
        for (weights, bound) in samples.iter().zip(bounds) {
            let (own, plain) =
                (error(format, weights), relative_error(weights, &plainly_rounded(coding, weights), &[1.0]));
            assert!(own < 0.97 * plain && own < bound, "{format:?} has {own}, and plain rounding {plain}");
        }
    }
}

#[test]
fn importance_lowers_the_weighted_error() {
    let (weights, importance) = (normal(0, 16 * COLUMNS), uneven_importance());
    for (format, _) in formats() {
        let [with, without] = [Some(&importance[..]), None]
            .map(|given| relative_error(&weights, &restored(format, &weights, given), &importance));
        assert!(with < 0.9 * without, "{format:?} has {with} with it, and {without} without");
    }
}

#[test]
fn only_the_ratios_of_importance_count() {
    let (weights, importance) = (normal(0, 2 * COLUMNS), uneven_importance());
    for (format, _) in formats() {
        for same in [0.0, 1e-42, f32::MAX] {
            assert!(blocks(format, &weights, Some(&[same; COLUMNS])) == blocks(format, &weights, None), "{format:?}");
        }
        let scaled = Vec::from_iter(importance.iter().map(|own| own * 2_f32.powi(100)));
        assert!(blocks(format, &weights, Some(&scaled)) == blocks(format, &weights, Some(&importance)), "{format:?}");
    }
}

#[test]
fn columns_of_no_importance_are_not_given_up() {
    let weights = normal(0, 8 * COLUMNS);
    let importance = Vec::from_iter((0..COLUMNS).map(|column| f32::from(column % 100 == 0)));
    for (format, _) in formats() {
        let own = relative_error(&weights, &restored(format, &weights, Some(&importance)), &[1.0]);
        assert!(own < 2.0 * error(format, &weights), "{format:?} has {own}");
    }
}

#[test]
fn bytes_depend_on_neither_the_instruction_set_nor_the_other_rows() {
    // So many rows make several tasks, and one row of 768 does not fill the lanes.
    let (weights, importance) =
        (heavy_tailed(41 * 768), Vec::from_iter(uneven_importance().into_iter().cycle().take(768)));
    for (format, _) in formats() {
        let apart = Vec::from_iter(weights.chunks(768).flat_map(|row| blocks(format, row, Some(&importance))));
        on_every_isa(|| assert!(blocks(format, &weights, Some(&importance)) == apart, "{format:?}"));
    }
}

#[test]
fn zeros_stay_zero() {
    let mut weights = normal(0, COLUMNS);
    weights[32..64].fill(0.0);
    weights[256..].fill(0.0);
    weights[100] = 0.0;
    for (format, coding) in formats() {
        let restored = restored(format, &weights, None);
        assert!(restored[32..64].iter().chain(&restored[256..]).all(|&weight| weight == 0.0), "{format:?}");
        assert!(restored[100] == 0.0 || coding.has_min || coding.is_uneven, "{format:?}");
    }
}

#[test]
fn a_constant_block_is_as_exact_as_f16() {
    for (format, _) in formats() {
        for weight in [1.0, -0.3, 127.0, 65504.0, -65504.0] {
            let error = error(format, &[weight; 256]);
            assert!(error < 1e-3, "{format:?} has {error} at {weight}");
        }
    }
    assert_eq!(restored(Format::Q8_0, &[127.0; 32], None), [127.0; 32]);
}

#[test]
fn the_largest_weights_lose_no_more_than_others() {
    let weights = random_floats::<f32>(4, 4 * COLUMNS);
    for (format, _) in formats() {
        let large = Vec::from_iter(weights.iter().map(|weight| weight / 4.0 * format.largest_weight()));
        assert!(error(format, &large) < 1.05 * error(format, &weights), "{format:?}");
    }
}

#[test]
fn tiny_weights_lose_only_what_f16_must() {
    let (weights, least_half) = (normal(0, 4 * COLUMNS), 2_f64.powi(-24));
    for (format, coding) in formats() {
        let (usual, finest_step) = (error(format, &weights), least_half * if coding.is_uneven { 16.0 } else { 1.0 });
        for factor in [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-20, 1e-40] {
            let error = error(format, &Vec::from_iter(weights.iter().map(|weight| weight * factor)));
            let bound = 1.25 * usual + 0.5 * finest_step / (0.1 * f64::from(factor));
            assert!(error <= bound.min(1.0), "{format:?} has {error} at {factor}, and usually {usual}");
        }
    }
}

#[test]
fn floats_are_rounded_to_the_nearest() {
    let weights = [1.0 + 3.0 / 4096.0, -65504.0];
    assert_eq!(restored(Format::F32, &weights, None), weights);
    assert_eq!(restored(Format::F16, &weights, Some(&[1.0, 0.0])), [1.0 + 1.0 / 1024.0, -65504.0]);
    assert_eq!(restored(Format::BF16, &weights, None), [1.0, -65536.0]);
}
