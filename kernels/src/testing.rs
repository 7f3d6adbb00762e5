//! What the unit tests share.

use crate::random::Philox;
use crate::{Float, Isa};

/// Lengths on both sides of every vector width and unrolling factor.
pub(crate) const LENGTHS: [usize; 17] = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 64, 67, 131, 600];

/// Values at which functions change their behaviour.
pub(crate) const SPECIAL_VALUES: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    2.5,
    -3.5,
    1e-42,
    -1e-42,
    3e38,
    -3e38,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
    -f64::NAN,
];

/// Every instruction set that the processor has, or only the one that `DIMWISE_ISA` names, for a slow emulator.
///
/// It panics if the processor lacks that one, since tests that passed on a lesser one would prove nothing of it.
pub(crate) fn tested_isas() -> impl Iterator<Item = Isa> {
    let named = std::env::var("DIMWISE_ISA").ok().filter(|name| !name.is_empty()).map(|name| {
        let used = format!("{:?}", Isa::current());
        let is_used = |part: &str| used.split('+').any(|own| own.eq_ignore_ascii_case(part));
        assert!(name.split_terminator('+').all(is_used), "DIMWISE_ISA is {name}, but this processor gives {used}");
        Isa::current()
    });
    named.into_iter().chain(Isa::available().filter(move |_| named.is_none()))
}

/// Runs `test` on each instruction set. A failure's output ends with the one at fault.
pub(crate) fn on_every_isa(mut test: impl FnMut()) {
    for isa in tested_isas() {
        println!("on {isa:?}");
        isa.scope(&mut test);
    }
}

pub(crate) fn random_words(seed: u64, count: usize) -> Vec<u64> {
    let mut words = vec![0; count];
    Philox { key: seed, stream: count as u64 }.fill_words(0, &mut words);
    words
}

/// Numbers in `-4..4`.
pub(crate) fn random_floats<T: Float>(seed: u64, count: usize) -> Vec<T> {
    random_words(seed, count).into_iter().map(|word| T::from_f64(word.cast_signed() as f64 / 2_f64.powi(61))).collect()
}

/// Whether both are NaN, or they have the same bits.
pub(crate) fn identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// Checks that each element is within `tolerance` times the larger of one and its expected magnitude.
#[track_caller]
pub(crate) fn assert_close<T: Float>(what: &str, actual: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    for (index, (actual, &expected)) in actual.iter().map(|value| value.as_()).zip(expected).enumerate() {
        let near = expected.is_finite() && (actual - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(near || identical(actual, expected), "{what}: element {index} is {actual:e}, not {expected:e}");
    }
}
