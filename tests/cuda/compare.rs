//! Running one computation on both devices.

use dimwise::{DType, Result, prelude::*};

pub const FLOATS: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::BF16];
pub const INTS: [DType; 4] = [DType::I64, DType::I32, DType::U32, DType::U8];

pub fn gpu() -> Cuda {
    Cuda::new(0).unwrap()
}

/// The stand-in takes about a thousand times as long, so cases that fill a GPU are left to a real one. So does a
/// sanitizer, which sets the second variable.
pub fn is_real() -> bool {
    ["DIMWISE_STAND_IN", "DIMWISE_SMALL_TESTS"].into_iter().all(|name| std::env::var_os(name).is_none())
}

/// Values on the CPU that depend on `seed` alone: floats in -2..2, integers in 0..100, or truth values.
pub fn sample(shape: &[usize], dtype: DType, seed: u64) -> DynTensor {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let value = |unit: f64| match dtype {
        DType::Bool => unit.round(),
        _ if dtype.is_int() => (unit * 100.0).floor(),
        _ => unit * 4.0 - 2.0,
    };
    let values: Vec<f64> = (0..shape.iter().product()).map(|_| value(next())).collect();
    let values = DynTensor::from_slice(&values, shape, &Cpu).unwrap();
    if dtype.is_float() { values.to_dtype(dtype) } else { values.convert(dtype) }.unwrap()
}

/// The conformance suite's, as a share of the largest magnitude or of 1.
fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-9,
        DType::F32 => 2e-5,
        DType::F16 => 5e-3,
        _ => 4e-2,
    }
}

/// Shapes, precisions, integers, NaNs and infinities must be equal, and other floats close.
#[track_caller]
pub fn assert_agrees(what: &str, found: &DynTensor, expected: &DynTensor) {
    assert_eq!((found.shape(), found.dtype()), (expected.shape(), expected.dtype()), "{what}");
    let read = "the result can be read";
    if !expected.dtype().is_float() {
        let [found, expected] =
            [found, expected].map(|x| x.to(&Cpu)?.to_int()?.to_vec::<i64>()).map(|x| x.expect(read));
        let wrong = found.iter().zip(&expected).enumerate().find(|(_, (found, expected))| found != expected);
        return assert_eq!(wrong, None, "{what}: (position, (found, expected))");
    }
    let tolerance = tolerance(expected.dtype());
    let [found, expected] = [found, expected].map(|x| x.to_vec::<f64>().expect(read));
    let bound = tolerance * expected.iter().filter(|x| x.is_finite()).fold(1.0, |largest, x| x.abs().max(largest));
    for (position, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let agrees = found == expected || (found.is_nan() && expected.is_nan()) || (found - expected).abs() <= bound;
        assert!(agrees, "{what}: element {position} is {found}, not {expected}");
    }
}

/// Runs `function` on the inputs, and on copies of them on the GPU. A view must be made inside it.
#[track_caller]
pub fn same_on_both(what: &str, inputs: &[DynTensor], function: impl Fn(&[DynTensor]) -> Result<DynTensor>) {
    let copies: Vec<_> = inputs.iter().map(|input| input.to(&gpu()).unwrap()).collect();
    assert_agrees(what, &function(&copies).expect(what), &function(inputs).expect(what));
}

/// As [`same_on_both`], and also for the gradient of each `Float` input.
#[track_caller]
pub fn same_with_gradients(what: &str, inputs: &[DynTensor], function: impl Fn(&[DynTensor]) -> Result<DynTensor>) {
    let run = |device: AnyDevice| -> Result<Vec<DynTensor>> {
        let leaf = |input: &DynTensor| {
            let copy = input.detach().to(&device)?;
            if copy.dtype().is_float() { copy.requires_grad() } else { Ok(copy) }
        };
        let leaves = inputs.iter().map(leaf).collect::<Result<Vec<_>>>()?;
        let result = function(&leaves)?;
        let gradients = result.backward_with(&sample(result.shape(), result.dtype(), 99).to(&device)?)?;
        Ok([result].into_iter().chain(leaves.iter().filter_map(|leaf| gradients.get_dyn(leaf))).collect())
    };
    let [found, expected] = [gpu().to_any(), Cpu.to_any()].map(|device| run(device).expect(what));
    assert_eq!(found.len(), expected.len(), "{what}: the number of gradients");
    for (position, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let part = if position == 0 { "the result".to_owned() } else { format!("gradient {position}") };
        assert_agrees(&format!("{what}, {part}"), found, expected);
    }
}
