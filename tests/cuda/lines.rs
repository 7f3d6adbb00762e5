//! Scans and sorts, over short lines, long lines and lines across memory.

use crate::compare::*;
use dimwise::{DType, prelude::*};

fn edge_values(dtype: DType) -> DynTensor {
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    let values = [-infinity, -infinity, 0.0, -0.0, -20.0, 0.0, 1e-40, 3.0, infinity, infinity, -nan, -1.0, nan, -0.0];
    DynTensor::from_slice(&values, &[values.len()], &Cpu).unwrap().to_dtype(dtype).unwrap()
}

#[track_caller]
fn check_scans(shape: &[usize], axis: isize, dtype: DType) {
    let (inputs, what) = ([sample(shape, dtype, 1)], format!("{dtype} {shape:?} along {axis}"));
    same_on_both(&format!("cumsum of {what}"), &inputs, |x| x[0].cumsum(axis));
    let factors = if dtype.is_float() { inputs[0].mul(1e-3).unwrap().add(1.0) } else { inputs[0].bitwise_or(1) };
    same_on_both(&format!("cumprod of {what}"), &[factors.unwrap()], |x| x[0].cumprod(axis));
    if dtype.is_float() {
        same_on_both(&format!("logcumsumexp of {what}"), &inputs, |x| x[0].logcumsumexp(axis));
    }
}

#[test]
fn a_scan_takes_other_precisions_and_views() {
    for dtype in [DType::F64, DType::BF16, DType::U8] {
        check_scans(&[3, 37], 1, dtype);
    }
    same_on_both("a view", &[sample(&[9, 20], DType::F32, 1)], |x| x[0].transpose(0, 1)?.flip(&[1])?.cumsum(1));
}

#[test]
fn a_scan_takes_lines_of_every_length_and_direction() {
    let small: &[(&[usize], isize)] =
        &[(&[1], 0), (&[300, 3], 1), (&[3, 1100], 1), (&[9001], 0), (&[2, 5, 70], 1), (&[2, 2100, 3], 1)];
    let large: &[(&[usize], isize)] =
        &[(&[3_000_003], 0), (&[9000, 300], 1), (&[9000, 300], 0), (&[3, 400_000, 2], 1), (&[7, 300_001], 1)];
    for &(shape, axis) in small.iter().chain(if is_real() { large } else { &[] }) {
        check_scans(shape, axis, DType::F32);
        same_on_both(&format!("integers {shape:?}"), &[sample(shape, DType::I32, 1)], |x| x[0].cumsum(axis));
    }
}

#[test]
fn a_scan_keeps_infinities_and_nan() {
    for start in [0, 2, 7, 10] {
        let inputs = [edge_values(DType::F32).narrow(0, start, 14 - start as usize).unwrap()];
        same_on_both("cumsum", &inputs, |x| x[0].cumsum(0));
        same_on_both("cumprod", &inputs, |x| x[0].cumprod(0));
        same_on_both("logcumsumexp", &inputs, |x| x[0].logcumsumexp(0));
    }
}

#[test]
fn a_sort_orders_every_precision_both_ways() {
    for dtype in FLOATS.into_iter().chain(INTS).chain([DType::Bool]) {
        let values = sample(&[3, 50], dtype, 1);
        let edges = if dtype.is_float() { edge_values(dtype) } else { values.clone() };
        let edges = if dtype.is_int() {
            edges.mul(0x0123_4567_89ab_cdef_i64 >> (64 - 8 * dtype.size_in_bytes())).unwrap()
        } else {
            edges
        };
        for order in [Order::Ascending, Order::Descending] {
            for input in [&values, &edges] {
                same_on_both(&format!("{dtype}, {order:?}"), std::slice::from_ref(input), |x| x[0].argsort(-1, order));
            }
        }
    }
}

#[test]
fn a_sort_is_stable_at_every_length() {
    let small: &[(&[usize], isize)] =
        &[(&[1], 0), (&[300, 3], 1), (&[5, 257], 1), (&[2, 33, 7], 1), (&[4096], 0), (&[4097, 2], 0), (&[8300], 0)];
    let large: &[(&[usize], isize)] = &[(&[1_000_003], 0), (&[70_000, 20], 1), (&[10, 50_257], 1), (&[9000, 70], 0)];
    for &(shape, axis) in small.iter().chain(if is_real() { large } else { &[] }) {
        for (dtype, order) in [(DType::BF16, Order::Descending), (DType::I64, Order::Ascending)] {
            same_on_both(&format!("{dtype} {shape:?}"), &[sample(shape, dtype, 1)], |x| x[0].argsort(axis, order));
        }
    }
    let inputs = [sample(&[3, 4, 5, 6], DType::F32, 1)];
    same_on_both("a view", &inputs, |x| x[0].permute(&[3, 1, 0, 2])?.flip(&[1])?.argsort(1, Order::Ascending));
}

#[test]
fn the_first_few_are_those_of_a_whole_sort() {
    let small = [(100, 7), (4200, 3), (4200, 1000), (8300, 1500)];
    let large = [(151_936, 50), (151_936, 1024), (151_936, 5000)];
    for &(length, k) in small.iter().chain(if is_real() { &large[..] } else { &[] }) {
        let inputs = [sample(&[2, length], DType::BF16, 1)];
        same_on_both(&format!("{k} of {length}"), &inputs, |x| Ok(x[0].topk(k, 1)?.1));
    }
    let inputs = [sample(&[2100, 2], DType::I64, 1)];
    same_on_both("columns", &inputs, |x| Ok(x[0].bottomk(30, 0)?.1));
    same_on_both("put off", &inputs, |x| Ok(x[0].to(&Lazy::new(x[0].device().clone()))?.topk(30, 0)?.1));
}

#[test]
#[ignore = "it needs a real GPU with 24 GB"]
fn a_scan_passes_two_to_the_32_elements() -> dimwise::Result<()> {
    let length = 5 << 30;
    // The total of a whole number of gibi-elements is exact in bf16.
    let totals = DynTensor::ones(&[length], DType::BF16, &gpu())?.cumsum(0)?;
    assert_eq!(totals.slice(&[(-1).into()])?.item::<f64>()?, length as f64);
    Ok(())
}
