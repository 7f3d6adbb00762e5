//! A seed gives the CPU's numbers, and sampling checks its data without waiting.

use crate::{compare::*, stand_in};
use dimwise::{ErrorKind, FloatType, Result, prelude::*};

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
    [1, 6, 7, if is_real() { 1_000_001 } else { 10_001 }]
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

type Checked = fn(&DynTensor) -> Result<DynTensor>;

/// Ops that check a matrix of two rows, a row that they refuse, and what they then say.
const CHECKED: [(Checked, [f32; 2], &str); 6] = [
    (|x| x.bernoulli(&mut Rng::new(1)), [0.5, 1.5], "bernoulli failed when it ran: a probability in (2, 2) is outside"),
    (|x| x.multinomial(1, Replacement::With, &mut Rng::new(1)), [1.0, f32::NAN], "is negative, infinite or NaN"),
    (|x| x.multinomial(9, Replacement::With, &mut Rng::new(1)), [0.0, 0.0], "at least 1 positive weights"),
    (|x| x.multinomial(2, Replacement::Without, &mut Rng::new(1)), [1.0, 0.0], "at least 2 positive weights"),
    (|x| fake_quantized(x, 0.0), [0.5, 0.0], "each scale must be positive and finite"),
    (|x| fake_quantized(x, 8.0), [0.5, 2.0], "a zero point is not in 0..=8"),
];

/// The second row gives the scales, and a multiple of it the zero points.
fn fake_quantized(x: &DynTensor, factor: f64) -> Result<DynTensor> {
    let scales = x.narrow(0, 1, 1)?.flatten(0, 1)?;
    x.fake_quantize_per_channel_affine(&scales, &scales.mul(factor)?.to_int()?, 1, 0..=8)
}

#[test]
fn bad_data_fails_the_read_and_nothing_waits() -> Result<()> {
    for device in [gpu().to_any(), Lazy::new(gpu()).to_any()] {
        for (function, [first, second], problem) in CHECKED {
            let good = DynTensor::from_slice(&[0.9f32, 0.3, 0.25, 0.5], &[2, 2], &device)?;
            let bad = DynTensor::from_slice(&[0.9, 0.3, first, second], &[2, 2], &device)?;
            let waits = stand_in::is_present().then(stand_in::waits);
            let (failed, fine) = (function(&bad)?, function(&good)?);
            assert_eq!(stand_in::is_present().then(stand_in::waits), waits, "{problem}");
            for dependent in [failed.to(&Cpu)?, failed.to_float()?.sum_all()?, failed] {
                let error = dependent.to_bytes().unwrap_err();
                assert!(error.kind() == ErrorKind::Value && error.to_string().contains(problem), "{error}");
            }
            assert_agrees(problem, &fine, &function(&good.to(&Cpu)?)?);
            assert_eq!(bad.to_vec::<f32>()?[2], first);
        }
    }
    Ok(())
}

#[test]
fn scales_that_are_checked_late_keep_their_gradient() {
    let inputs = [sample(&[2, 5], dimwise::DType::F32, 1)];
    same_with_gradients("fake quantizing", &inputs, |x| fake_quantized(&x[0].abs()?.add(0.1)?, 1.0));
}
