//! Attention: each kernel and engine, at sizes that end inside a tile.

use crate::compare::{FLOATS, gpu, is_real, same_on_both, same_with_gradients, sample};
use dimwise::{DType, Result, prelude::*};

/// Operands for `[batch, heads, kv_heads, queries, keys, key width, value width]`.
fn operands([batch, heads, kv_heads, queries, keys, d, e]: [usize; 7], dtype: DType) -> [DynTensor; 3] {
    let shapes = [[batch, heads, queries, d], [batch, kv_heads, keys, d], [batch, kv_heads, keys, e]];
    [0, 1, 2].map(|position| sample(&shapes[position], dtype, position as u64 + 1))
}

fn options(causal: bool) -> AttentionOptions {
    if causal { AttentionOptions::new().causal() } else { AttentionOptions::new() }
}

fn attend(causal: bool) -> impl Fn(&[DynTensor]) -> Result<DynTensor> {
    move |x| x[0].scaled_dot_product_attention(&x[1], &x[2], options(causal))
}

/// The mask is no input, since its gradient would take the composite.
fn attend_masked(causal: bool, mask: &DynTensor) -> impl Fn(&[DynTensor]) -> Result<DynTensor> {
    move |x| x[0].scaled_dot_product_attention(&x[1], &x[2], options(causal).mask(&mask.to(x[0].device())?))
}

#[track_caller]
fn check(sizes: [usize; 7], dtype: DType, causal: bool) {
    same_with_gradients(&format!("{sizes:?} of {dtype}, causal: {causal}"), &operands(sizes, dtype), attend(causal));
}

#[test]
fn several_tiles_in_each_precision() {
    for dtype in FLOATS {
        check([1, 2, 1, 70, 83, 16, 9], dtype, true);
    }
    check([2, 1, 1, 65, 130, 64, 64], DType::BF16, false);
    check([1, 1, 1, 66, 67, 32, 32], DType::F32, false);
}

#[test]
fn wide_heads() {
    check([1, 1, 1, 35, 37, 128, 72], DType::F16, true);
    check([1, 1, 1, 18, 33, 200, 256], DType::BF16, false);
    check([1, 1, 1, 17, 18, 256, 130], DType::F32, true);
    check([1, 1, 1, 3, 5, 300, 4], DType::F32, true);
}

#[test]
fn queries_that_see_no_key() {
    check([1, 1, 1, 150, 9, 8, 8], DType::F16, true);
    check([1, 2, 2, 7, 3, 8, 8], DType::F32, true);
}

#[test]
fn more_heads_than_run_together() {
    check([3, 7, 7, 17, 5, 3, 2], DType::F64, true);
}

#[test]
fn few_queries_against_many_keys() {
    for dtype in FLOATS {
        check([1, 3, 1, 2, 70, 16, 10], dtype, true);
    }
    // These keys are split among blocks.
    same_on_both("one query", &operands([1, 4, 2, 1, 1100, 64, 40], DType::BF16), attend(true));
    check([1, 2, 1, 3, 1030, 4, 5], DType::F64, true);
}

#[test]
fn masks_of_every_layout() -> Result<()> {
    for (dtype, queries) in [(DType::F16, 40), (DType::F32, 20), (DType::F32, 3)] {
        let inputs = operands([2, 2, 1, queries, 140, 8, 8], dtype);
        let added = sample(&[2, queries, 140], dtype, 4);
        same_with_gradients("a mask for each head", &inputs, attend_masked(true, &added));
        // Whole tiles are hidden from the first sequence, and everything from the second.
        let seen: Vec<bool> = (0..280).map(|key| (130..137).contains(&key)).collect();
        let padding = DynTensor::from_slice(&seen, &[2, 1, 1, 140], &Cpu)?;
        same_with_gradients("padding", &inputs, attend_masked(false, &padding));
    }
    let inputs = operands([1, 1, 1, 20, 40, 8, 8], DType::F32);
    same_with_gradients("a mask of rows", &inputs, attend_masked(false, &sample(&[20, 1], DType::Bool, 5)));
    let least = DynTensor::full(&[20, 40], f64::from(f32::MIN), F32, &Cpu)?.triu(-3)?;
    same_with_gradients("the least finite mask", &inputs, attend_masked(false, &least));
    let learned = [&inputs[..], &[sample(&[20, 40], DType::F32, 6)]].concat();
    same_with_gradients("a mask with a gradient", &learned, |x| {
        x[0].scaled_dot_product_attention(&x[1], &x[2], options(false).mask(&x[3]))
    });
    Ok(())
}

#[test]
fn any_scale() {
    for scale in [0.0, -0.7, 3.0] {
        same_with_gradients(&format!("scale {scale}"), &operands([1, 1, 1, 20, 70, 8, 8], DType::F32), |x| {
            x[0].scaled_dot_product_attention(&x[1], &x[2], options(true).scale(scale))
        });
    }
}

#[test]
fn a_nan_reaches_only_the_queries_that_see_it() -> Result<()> {
    let [query, key, value] = operands([1, 1, 1, 20, 20, 8, 8], DType::F32);
    let mut keys = key.to_vec::<f32>()?;
    keys[12 * 8] = f32::NAN;
    same_on_both("a NaN key", &[query, DynTensor::from_slice(&keys, key.shape(), &Cpu)?, value], attend(true));
    Ok(())
}

#[test]
fn infinities_and_the_largest_values_act_as_on_the_cpu() -> Result<()> {
    let with = |x: &DynTensor, row: isize, value: f64| -> Result<DynTensor> {
        let mut x = x.clone();
        x.slice_assign(&[0.into(), 0.into(), row.into(), 3.into()], value)?;
        Ok(x)
    };
    // Few queries have a kernel of their own.
    for (dtype, queries) in [(DType::F32, 20), (DType::F32, 2), (DType::BF16, 20), (DType::F64, 20)] {
        let [query, key, value] = operands([1, 1, 1, queries, 70, 8, 8], dtype);
        // With one sign throughout, an infinity of the other makes every score that it is in -inf.
        let (query, key) = (query.abs()?.add(0.1)?, key.abs()?.add(0.1)?);
        for (sign, extreme) in [(1.0, f64::INFINITY), (-1.0, f64::INFINITY), (-1.0, f64::NAN)] {
            let cases = [
                ("query", [with(&query, 1, sign * extreme)?, key.clone(), value.clone()]),
                ("key", [query.clone(), with(&key, 66, sign * extreme)?, value.clone()]),
                ("value", [query.clone(), key.clone(), with(&value, 5, sign * extreme)?]),
            ];
            for (name, inputs) in cases {
                let what = format!("{queries} queries of {dtype}, {} in a {name}", sign * extreme);
                same_with_gradients(&what, &inputs, attend(false));
            }
        }
    }

    // The third key's score is -inf, and the other two are equal.
    let rows = |values: &[f32]| DynTensor::from_slice(values, &[values.len() / 2, 2], &gpu());
    let (query, key) = (rows(&[1.0, 0.0])?, rows(&[1.0, f32::MAX, 1.0, f32::MIN, f32::NEG_INFINITY, 0.0])?);
    let value = rows(&[f32::INFINITY, f32::MAX, 1.0, 0.0, 7.0, 7.0])?;
    assert_eq!(attend(false)(&[query, key, value])?.to_vec::<f32>()?[0], f32::INFINITY);
    let [query, key, value] = operands([1, 1, 1, 20, 20, 8, 8], DType::F32);
    same_on_both("the least value", &[query, key, with(&value, 5, f32::MIN.into())?], |x| {
        attend(false)(&[x[0].mul(0.0)?, x[1].clone(), x[2].clone()])
    });
    Ok(())
}

/// PyTorch's plain definition gives these answers too.
#[test]
fn an_infinite_value_gives_nan_only_with_a_weight_of_zero() -> Result<()> {
    const INF: f32 = f32::INFINITY;
    // With few queries there is a kernel of its own, and another to merge many keys.
    for (queries, keys) in [(20, 70), (2, 70), (1, 1100)] {
        let [query, key, value] = operands([1, 2, 1, queries, keys, 16, 10], DType::F16);
        let (query, mut key, mut value) = (query.mul(0.0)?.add(1.0)?, key.mul(0.0)?, value);
        // The weights of keys 5 and 6 are e^-20 of the others', which f16 cannot hold.
        key.slice_assign(&[0.into(), 0.into(), (5..7).into()], -5.0)?;
        let extremes =
            [(5, 0, INF), (6, 3, -INF), (5, 4, INF), (6, 4, -INF), (5, 6, f32::NAN), (7, 7, INF), (6, 9, INF)];
        for (row, feature, extreme) in extremes {
            value.slice_assign(&[0.into(), 0.into(), row.into(), feature.into()], f64::from(extreme))?;
        }
        let (inputs, seen) = ([query, key, value], Vec::from_iter((0..keys).map(|key| key != 7)));
        let mask = DynTensor::from_slice(&seen, &[keys], &Cpu)?;
        same_on_both("tiny weights", &inputs, attend(true));
        same_on_both("a hidden key", &inputs, attend_masked(false, &mask));
        let last = attend_masked(false, &mask)(&inputs)?.to_vec::<f32>()?.split_off(20 * queries - 10);
        assert_eq!([last[0], last[3], last[9]], [INF, -INF, INF]);
        assert!([4, 6, 7].into_iter().all(|feature| last[feature].is_nan()));
    }
    Ok(())
}

#[test]
fn strided_operands() {
    for dtype in [DType::F32, DType::BF16] {
        same_with_gradients("a fused projection", &[sample(&[2, 19, 4, 8], dtype, 1)], |x| {
            let heads = x[0].transpose(1, 2)?;
            attend(true)(&[heads.narrow(1, 0, 2)?, heads.narrow(1, 2, 1)?, heads.narrow(1, 3, 1)?])
        });
        let inputs = [[1, 2, 8, 18], [1, 2, 30, 8], [1, 2, 30, 16]].map(|shape| sample(&shape, dtype, 2));
        same_with_gradients("transposed, reversed and unaligned", &inputs, |x| {
            let [key, value] = [&x[1], &x[2]].map(|cache| cache.narrow(2, 0, 21));
            attend(false)(&[x[0].transpose(2, 3)?, key?.flip(&[2])?, value?.narrow(3, 1, 5)?])?.sum(&[2])
        });
    }
}

#[test]
fn a_lazy_device_puts_it_off() {
    same_with_gradients("put off", &operands([2, 2, 1, 20, 21, 8, 4], DType::F32), |x| {
        let lazy = Lazy::new(x[0].device().clone());
        attend(true)(&[x[0].to(&lazy)?, x[1].to(&lazy)?, x[2].to(&lazy)?])?.to(x[0].device())
    });
}

#[test]
fn only_some_gradients() {
    let inputs = operands([1, 2, 1, 20, 21, 8, 8], DType::F32);
    for wanted in 0..3 {
        same_with_gradients(&format!("operand {wanted}"), &inputs[wanted..=wanted], |x| {
            let mut all = inputs.iter().map(|input| input.to(x[0].device())).collect::<Result<Vec<_>>>()?;
            all[wanted] = x[0].clone();
            attend(true)(&all)
        });
    }
}

/// Each width is a compilation of every kernel, so the precisions are tests of their own.
fn check_sizes_that_fill_a_gpu(dtype: DType, widths: [usize; 2]) {
    for width in widths.into_iter().filter(|_| is_real()) {
        check([5, 6, 2, 615, 777, width, width], dtype, width != 64);
        check([1, 8, 2, 2, 5003, width, width], dtype, true);
    }
}

#[test]
fn large_sizes_in_f32() {
    check_sizes_that_fill_a_gpu(DType::F32, [64, 96]);
}

#[test]
fn large_sizes_in_f16() {
    check_sizes_that_fill_a_gpu(DType::F16, [40, 128]);
}

#[test]
fn large_sizes_in_bf16() {
    check_sizes_that_fill_a_gpu(DType::BF16, [64, 256]);
}

#[test]
fn large_sizes_with_a_mask_or_few_blocks() {
    if is_real() {
        check([1, 2, 1, 100, 9001, 128, 128], DType::F16, true);
        let inputs = operands([3, 4, 4, 600, 600, 128, 128], DType::BF16);
        same_with_gradients("masked", &inputs, attend_masked(false, &sample(&[3, 1, 600, 600], DType::Bool, 4)));
    }
}

#[test]
fn gradients_are_the_same_from_run_to_run() -> Result<()> {
    let length = if is_real() { 2000 } else { 20 };
    let run = || -> Result<Vec<Vec<f32>>> {
        let inputs = operands([1, 4, 2, length, length, 32, 32], DType::F32);
        let leaves = inputs.iter().map(|input| input.to(&gpu())?.requires_grad()).collect::<Result<Vec<_>>>()?;
        let result = attend(true)(&leaves)?;
        let gradients = result.backward_with(&result.detach())?;
        leaves.iter().map(|leaf| gradients.get_dyn(leaf).unwrap().to_vec()).collect()
    };
    assert_eq!(run()?, run()?);
    Ok(())
}
