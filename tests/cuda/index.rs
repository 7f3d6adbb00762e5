//! Gathers, each way of scattering, and bad indices.

use crate::compare::*;
use dimwise::{DType, ErrorKind, Result, prelude::*};

/// Indices in `-size..size`, or from zero for a type with no sign. Low ones are the most common, as tokens are.
fn indices(shape: &[usize], size: usize, dtype: DType) -> DynTensor {
    let is_signed = matches!(dtype, DType::I64 | DType::I32);
    let index = |(number, value): (usize, f64)| {
        let place = (((value + 2.0) / 4.0).powi(4) * size as f64) as i64;
        if is_signed && number % 3 == 0 { place - size as i64 } else { place }
    };
    let values = sample(shape, DType::F64, 7).to_vec::<f64>().unwrap();
    let values: Vec<i64> = values.into_iter().enumerate().map(index).collect();
    DynTensor::from_slice(&values, shape, &Cpu).unwrap().to_dtype(dtype).unwrap()
}

/// Compares a scatter of each kind along `axis`, into a table that has `size` there.
#[track_caller]
fn check_scatters(shape: &[usize], axis: usize, size: usize, dtype: DType) {
    let mut table_shape = shape.to_vec();
    table_shape[axis] = size;
    let inputs = [sample(&table_shape, dtype, 1), indices(shape, size, DType::I64), sample(shape, dtype, 2)];
    let (what, axis) = (format!("{dtype} {shape:?} into {size} on axis {axis}"), axis as isize);
    same_on_both(&format!("replacing, {what}"), &inputs, |x| x[0].scatter(axis, &x[1], &x[2]));
    for how in [ScatterReduce::Sum, ScatterReduce::Product, ScatterReduce::Max, ScatterReduce::Min] {
        // A long product stays in range only if its factors are near one, or odd.
        let mut inputs = inputs.clone();
        if how == ScatterReduce::Product {
            let factors =
                if dtype.is_float() { inputs[2].mul(0.01).unwrap().add(1.0) } else { inputs[2].bitwise_or(1) };
            inputs[2] = factors.unwrap();
        }
        same_on_both(&format!("{how:?}, {what}"), &inputs, |x| x[0].scatter_reduce(axis, &x[1], &x[2], how, true));
    }
}

#[test]
fn rows_are_gathered_at_every_width_and_alignment() {
    for dtype in [DType::F64, DType::F32, DType::BF16, DType::U8, DType::Bool] {
        for (start, width) in [(0, 32), (0, 24), (4, 20), (2, 6), (1, 16), (0, 7)] {
            let inputs = [sample(&[50, 32], dtype, 1), indices(&[37], 50, DType::I64)];
            same_on_both(&format!("{dtype}, {width} from {start}"), &inputs, |x| {
                x[0].narrow(1, start, width)?.flip(&[0])?.index_select(0, &x[1])
            });
        }
    }
}

#[test]
fn a_gather_takes_any_axis_strides_and_index_type() {
    for (axis, dtype) in [0, 1, 2, 1].into_iter().zip(INTS) {
        let inputs = [sample(&[21, 21, 21], DType::F32, 1), indices(&[21, 21, 21], 21, dtype)];
        same_on_both(&format!("axis {axis}"), &inputs, |x| x[0].gather(axis, &x[1]));
        same_with_gradients(&format!("axis {axis} of views"), &inputs, |x| {
            x[0].permute(&[2, 0, 1])?.narrow(0, 0, 21)?.gather(axis, &x[1].transpose(0, 2)?.flip(&[1])?)
        });
    }
    let inputs = [sample(&[2, 3, 2, 3, 2, 20], DType::F32, 1), indices(&[20, 2, 3, 2, 3, 2], 20, DType::I64)];
    same_with_gradients("six axes", &inputs, |x| x[0].gather(5, &x[1].permute(&[5, 4, 3, 2, 1, 0])?));
}

#[test]
fn a_short_axis_is_scattered_in_order() {
    for dtype in [DType::F32, DType::BF16, DType::I64, DType::U8] {
        check_scatters(&[3, 9, 5], 1, 4, dtype);
    }
}

#[test]
fn a_longer_axis_is_sorted_and_folded() {
    for dtype in [DType::F64, DType::F16, DType::I32, DType::U8] {
        check_scatters(&[2, 70, 3], 1, 9, dtype);
    }
    for length in [17, 32, 33, 1025, 4500] {
        check_scatters(&[length], 0, 3, DType::I64);
    }
}

#[test]
fn many_indices_use_claims_and_atomics() {
    let lengths: &[usize] = if is_real() { &[17_000, 1_000_001] } else { &[17_000] };
    for &length in lengths {
        for dtype in [DType::F64, DType::I64, DType::I32] {
            let inputs = [sample(&[5000], dtype, 1), indices(&[length], 5000, DType::I64), sample(&[length], dtype, 2)];
            same_on_both("replacing", &inputs, |x| x[0].scatter(0, &x[1], &x[2]));
            same_on_both("adding", &inputs, |x| x[0].scatter_add(0, &x[1], &x[2]));
        }
    }
    // These sums differ with the order of their terms.
    dimwise::set_deterministic(true);
    let inputs = [sample(&[9], DType::F32, 1), indices(&[17_000], 9, DType::I64), sample(&[17_000], DType::F32, 2)];
    let [table, index, values] = inputs.map(|input| input.to(&gpu()).unwrap());
    let [first, second] = [(); 2].map(|()| table.scatter_add(0, &index, &values).unwrap().to_vec::<f32>().unwrap());
    dimwise::set_deterministic(false);
    assert_eq!(first, second);
    if is_real() {
        check_scatters(&[100_000, 3], 0, 1000, DType::I64);
        check_scatters(&[20, 150_000], 0, 10, DType::F32);
        check_scatters(&[100_000], 0, 1_000_000, DType::F32);
    }
}

#[test]
fn rows_are_scattered_with_and_without_packs() {
    for (dtype, width) in [(DType::F32, 8), (DType::F32, 6), (DType::BF16, 4), (DType::I32, 4)] {
        let inputs =
            [sample(&[2, 11, width], dtype, 1), indices(&[150], 11, DType::I32), sample(&[2, 150, width], dtype, 2)];
        same_on_both(&format!("adding {dtype} rows of {width}"), &inputs, |x| x[0].index_add(1, &x[1], &x[2]));
        same_on_both(&format!("copying {dtype} rows of {width}"), &inputs, |x| x[0].index_copy(1, &x[1], &x[2]));
    }
}

#[test]
fn an_embedding_has_the_same_gradient_every_time() -> Result<()> {
    let (tokens, rows, width) = if is_real() { (40_000, 50_000, 384) } else { (1300, 40, 8) };
    let inputs = [indices(&[tokens], rows, DType::U32), sample(&[rows, width], DType::F32, 1)];
    same_with_gradients("an embedding", &inputs, |x| x[0].embedding(&x[1]));

    let [ids, table] = inputs.map(|input| input.to(&gpu()).unwrap());
    let rows = sample(&[tokens, width], DType::F32, 2).to(&gpu())?;
    assert_eq!(table.index_add(0, &ids, &rows)?.to_vec::<f32>()?, table.index_add(0, &ids, &rows)?.to_vec::<f32>()?);
    Ok(())
}

#[test]
fn a_mask_selects_on_the_gpu() {
    let inputs = [sample(&[130, 131], DType::F32, 1), sample(&[130, 131], DType::Bool, 2)];
    same_on_both("masked_select", &inputs, |x| x[0].masked_select(&x[1]));
}

#[test]
fn a_bad_index_fails_each_read_that_depends_on_it() -> Result<()> {
    type Use = fn(&DynTensor, &DynTensor) -> Result<DynTensor>;
    let uses: [(&str, Use); 3] = [
        ("gather", |table, index| table.gather(0, index)),
        ("scatter", |table, index| table.scatter(0, index, 2)),
        ("scatter", |table, index| table.scatter_add(0, index, 2)),
    ];
    let table = sample(&[9], DType::I64, 1).to(&gpu())?;
    for (length, bad) in [(3, 9), (3, i64::MIN), (100, -10), (100, 1 << 32), (17_000, i64::MAX)] {
        let mut values: Vec<i64> = (0..length).map(|number| number as i64 % 9).collect();
        let good = DynTensor::from_slice(&values, &[length], &gpu())?;
        values[length / 2] = bad;
        let index = DynTensor::from_slice(&values, &[length], &gpu())?;
        for (task, function) in uses {
            let (failed, fine) = (function(&table, &index)?, function(&table, &good)?);
            for dependent in [failed.add(1)?.sum_all()?, failed] {
                let error = dependent.to_vec::<i64>().unwrap_err();
                let cause = format!("{task} failed when it ran: index {bad} is out of range for an axis of size 9");
                assert!(error.kind() == ErrorKind::Index && error.to_string().contains(&cause), "{error}");
            }
            assert_agrees("a later op", &fine, &function(&table.to(&Cpu)?, &good.to(&Cpu)?)?);
            assert_eq!(index.to_vec::<i64>()?, values);
        }
    }
    Ok(())
}

#[test]
fn an_embedding_refuses_a_negative_id() -> Result<()> {
    let ids = DynTensor::from_slice(&[0i64, -1], &[2], &gpu())?;
    let rows = ids.embedding(&sample(&[5, 8], DType::F32, 1).to(&gpu())?)?;
    assert!(rows.to_vec::<f32>().unwrap_err().to_string().contains("index -1 is out of range for an axis of size 5"));
    Ok(())
}

#[test]
#[ignore = "it needs a real GPU with 24 GB"]
fn indices_reach_past_two_to_the_32_elements() -> Result<()> {
    let (gpu, rows, columns) = (gpu(), 65_544, 65_552);
    let on_gpu = |values: Vec<i64>| DynTensor::from_slice(&values, &[values.len()], &gpu);
    for (shape, count) in [(&[rows, columns][..], 3), (&[rows, columns], 40), (&[rows * columns], 40)] {
        let ends = on_gpu((0..count).map(|number| -1 - number % 2).collect())?;
        let ones = DynTensor::ones(&[&[count as usize], &shape[1..]].concat(), DType::U8, &gpu)?;
        let table = DynTensor::zeros(shape, DType::U8, &gpu)?.index_add(0, &ends, &ones)?;
        let totals =
            table.index_select(0, &on_gpu(vec![-1, -2, -3])?)?.reshape(&[3, -1])?.slice(&[(..).into(), (-1).into()])?;
        assert_eq!(totals.to_vec::<i64>()?, [(count + 1) / 2, count / 2, 0]);
        if shape.len() == 2 {
            let order = table.narrow(1, 0, 2)?.argsort(0, Order::Descending)?.narrow(0, 2, 1)?;
            assert_eq!(order.to_vec::<i64>()?, [0, 0]);
        }
    }
    Ok(())
}
