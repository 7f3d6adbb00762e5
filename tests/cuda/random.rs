//! A seed gives the CPU's numbers.

use crate::compare::*;
use dimwise::{FloatType, Result, prelude::*};

const PRECISIONS: [FloatType; 4] = [F64, F32, F16, BF16];

/// The values on the GPU and on the CPU, from the second draw of one seed.
fn on_both(draw: impl Fn(&mut Rng, &AnyDevice) -> Result<DynTensor>) -> [DynTensor; 2] {
    [gpu().to_any(), Cpu.to_any()].map(|device| {
        let mut rng = Rng::new(0x1234_5678_9abc_def0);
        draw(&mut rng, &device).and_then(|_| draw(&mut rng, &device)).unwrap()
    })
}

#[track_caller]
fn assert_same_bits(what: &str, both: [DynTensor; 2]) {
    let [found, expected] = both.map(|values| values.to_vec::<f64>().unwrap());
    let wrong = found.iter().zip(&expected).enumerate().find(|(_, (a, b))| a.to_bits() != b.to_bits());
    assert_eq!(wrong, None, "{what}: (position, (found, expected))");
}

fn lengths() -> [usize; 4] {
    [1, 6, 7, if is_real() { 5_000_001 } else { 10_001 }]
}

#[test]
fn uniform_numbers_are_the_same() {
    for (dtype, length) in PRECISIONS.into_iter().flat_map(|dtype| lengths().map(|length| (dtype, length))) {
        assert_same_bits(&format!("{dtype:?}"), on_both(|rng, device| DynTensor::rand(&[length], dtype, rng, device)));
    }
}

#[test]
fn normal_numbers_are_the_same() {
    #[cfg(target_arch = "x86_64")]
    let fuses = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    let fuses = cfg!(target_arch = "aarch64");
    for (dtype, length) in PRECISIONS.into_iter().flat_map(|dtype| lengths().map(|length| (dtype, length))) {
        let both = on_both(|rng, device| DynTensor::randn(&[length], dtype, rng, device));
        // In f64 each device has its own library's logarithm and sine.
        if fuses && dtype != F64 {
            assert_same_bits(&format!("{dtype:?}"), both);
        } else {
            assert_agrees(&format!("{dtype:?}"), &both[0], &both[1]);
        }
    }
}

#[test]
fn integers_and_permutations_are_the_same() {
    let [found, expected] = on_both(|rng, device| DynTensor::randint(&[1001], -5..i64::MAX, rng, device));
    assert_agrees("randint", &found, &expected);
    let [found, expected] = on_both(|rng, device| DynTensor::randperm(300, rng, device));
    assert_agrees("randperm", &found, &expected);
}
