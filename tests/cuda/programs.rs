//! Elementwise programs and reductions, on each kind of kernel: general, vectorised, tiled and split into parts.

use crate::compare::*;
use dimwise::{DType, Result, prelude::*};

type View = fn(&DynTensor) -> Result<DynTensor>;

/// Each gives `(3, 70, 44)`, from a tensor of the shape beside it.
const VIEWS: [(&str, &[usize], View); 8] = [
    ("contiguous", &[3, 70, 44], |x| Ok(x.clone())),
    ("rows of a wider buffer", &[3, 70, 48], |x| x.narrow(2, 0, 44)),
    ("misaligned", &[3, 70, 48], |x| x.narrow(2, 1, 44)),
    ("flipped", &[3, 70, 44], |x| x.flip(&[0, 2])),
    ("transposed", &[3, 44, 70], |x| x.transpose(1, 2)),
    ("reversed axes", &[44, 70, 3], |x| x.permute(&[2, 1, 0])),
    ("one row", &[44], |x| x.expand(&[3, 70, 44])),
    ("one column", &[70, 1], |x| x.expand(&[3, 70, 44])),
];

#[test]
fn a_large_program_reads_every_layout() {
    for dtype in [DType::F32, DType::BF16, DType::I64, DType::U8] {
        for (name, shape, view) in VIEWS {
            let inputs = [sample(&[3, 70, 44], dtype, 1), sample(shape, dtype, 2)];
            same_on_both(&format!("{dtype}, {name}"), &inputs, |x| x[0].mul(&view(&x[1])?));
        }
    }
}

#[test]
fn a_write_leaves_the_rest_of_its_buffer() {
    for (start, end) in [(0, 43), (8, 48), (3, 46)] {
        let inputs = [sample(&[300, 48], DType::F16, 1), sample(&[(end - start) as usize], DType::F32, 2)];
        same_on_both(&format!("columns {start}..{end}"), &inputs, |x| {
            let mut target = x[0].clone();
            target.slice_assign(&[(..).into(), (start..end).into()], &x[1])?;
            Ok(target)
        });
    }
}

#[test]
fn a_tail_is_computed_at_every_length() {
    for extra in 0..9 {
        let inputs = [sample(&[8192 + extra], DType::BF16, 1)];
        same_on_both("a comparison", &inputs, |x| x[0].gt(0.5));
        same_on_both("a sum", &inputs, |x| x[0].gt(0.5)?.count_nonzero_all());
    }
}

#[test]
fn a_high_rank_is_permuted() {
    let order: Vec<isize> = (0..14).map(|axis| axis * 5 % 14).collect();
    same_on_both("rank 14", &[sample(&[2; 14], DType::I32, 1)], |x| x[0].permute(&order)?.contiguous());
}

#[test]
fn casts_round_wrap_and_saturate_as_on_the_cpu() {
    // Just above a tie of bf16 and of f16, by less than f32 can hold.
    let near_ties = [1.0 + 2f64.powi(-8) + 2f64.powi(-40), 1.0 + 2f64.powi(-11) + 2f64.powi(-40)];
    let extremes = [f64::NAN, f64::INFINITY, -1e30, -0.9, 255.9, 256.0, 65520.0, 3e9, -3e9, 1e19, 1e-7, 1e-40];
    let floats = DynTensor::from_slice(&[&near_ties[..], &extremes].concat(), &[14], &Cpu).unwrap();
    let integers = [i64::MIN, i64::MAX, -1, 256, 1 << 31, (1 << 40) + (1 << 32) + 1];
    let integers = DynTensor::from_slice(&integers, &[6], &Cpu).unwrap();
    for dtype in FLOATS.into_iter().chain(INTS) {
        for values in [&floats, &integers] {
            let [found, expected] = [gpu().to_any(), Cpu.to_any()].map(|device| -> Result<String> {
                let x = values.to(&device)?;
                let x = if dtype.is_float() == x.dtype().is_float() { x } else { other_kind(&x)? }.to_dtype(dtype)?;
                Ok(if dtype.is_float() {
                    format!("{:?}", x.to_vec::<f64>()?)
                } else {
                    format!("{:?}", x.to_vec::<i64>()?)
                })
            });
            assert_eq!(found.unwrap(), expected.unwrap(), "{} to {dtype}", values.dtype());
        }
    }
}

fn other_kind(x: &DynTensor) -> Result<DynTensor> {
    if x.dtype().is_float() { x.to_int() } else { x.to_float() }
}

#[test]
fn a_large_sum_reads_every_layout_over_any_axes() {
    for (name, shape, view) in VIEWS {
        for axes in [&[0][..], &[1], &[2], &[0, 2], &[0, 1, 2]] {
            same_on_both(&format!("{name}, {axes:?}"), &[sample(shape, DType::F32, 1)], |x| view(&x[0])?.sum(axes));
        }
    }
}

#[test]
fn long_and_short_axes_are_reduced_in_every_precision() {
    for (shape, dtype) in
        [([2, 20_003], DType::BF16), ([9_001, 8], DType::F16), ([4_100, 3], DType::F64), ([40, 512], DType::U8)]
    {
        for axis in [0, 1] {
            let (what, inputs) = (format!("{shape:?} of {dtype} over {axis}"), [sample(&shape, dtype, 1)]);
            same_on_both(&what, &inputs, |x| x[0].sum(&[axis]));
            same_on_both(&what, &inputs, |x| x[0].amin(&[axis]));
            // These precisions have many ties, of which the first must win.
            same_on_both(&what, &inputs, |x| x[0].argmax(&[axis]));
        }
    }
}

#[test]
fn the_first_nan_is_the_extreme_whichever_part_holds_it() {
    let mut values = vec![1.0f32; 50_000];
    (values[7], values[31_111], values[44_000]) = (9.0, f32::NAN, f32::NAN);
    let x = DynTensor::from_slice(&values, &[50_000], &gpu()).unwrap();
    assert_eq!(x.argmin_all().unwrap().item::<i64>().unwrap(), 31_111);
    assert!(x.amax_all().unwrap().item::<f32>().unwrap().is_nan());
}

#[test]
fn a_long_sum_keeps_its_precision() {
    let count = if is_real() { 1 << 28 } else { 1 << 18 };
    let total = Float::full((Dyn(count),), 0.1, &gpu()).sum_all().item::<f64>().unwrap();
    assert!((total / count as f64 / f64::from(0.1f32) - 1.0).abs() < 3e-7, "{total}");
}

#[test]
fn gelu_is_accurate_far_into_its_tail() {
    let x = Float::linspace(-12.0, 6.0, Dyn(2001), &Cpu);
    let [found, exact] = [x.to(&gpu()).gelu().to_vec::<f64>(), x.to_dtype(F64).gelu().to_vec()].map(Result::unwrap);
    for (found, exact) in found.into_iter().zip(exact) {
        assert!((found - exact).abs() <= 2e-6 * exact.abs(), "{found} is not {exact}");
    }
}
