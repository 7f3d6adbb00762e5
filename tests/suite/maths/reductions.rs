//! Reductions, softmax and sorting at size, in narrow precisions, and on odd shapes.

use super::message;
use crate::{panics::panic_message, support::normal};
use dimwise::{Result, prelude::*};

dims! { Batch, Seq, Hidden, Rgb = 3 }

#[test]
fn half_precision_accumulates_in_f32() -> Result<()> {
    let ones = Float::ones((Dyn(70_000),), &Cpu).to_dtype(F16);
    assert_eq!((ones.mean_all().dtype(), ones.mean_all().item::<f32>()?), (F16, 1.0));
    assert_eq!(Float::ones((Dyn(8192), Rgb), &Cpu).to_dtype(F16).sum(Axis::<0>).to_vec::<f32>()?, [8192.0; 3]);

    // Each of these has a step whose value is beyond f16.
    let large = tensor![-3000.0, 4000.0].to_dtype(F16);
    assert_eq!((large.vector_norm_all(2.0).item::<f32>()?, large.std_all(0).item::<f32>()?), (5000.0, 3500.0));
    assert_close!(ones.logsumexp_all(), Float::full((), 1.0 + 70_000_f64.ln(), &Cpu));
    let columns = Float::ones((Dyn(70_000), Const::<2>), &Cpu).to_dtype(F16);
    assert_close!(columns.softmax(Axis::<0>).slice(s![0]), tensor![1.0 / 70_000.0; 2], atol = 1e-7);
    Ok(())
}

#[test]
fn a_long_total_does_not_stall() -> Result<()> {
    let ones = Float::ones((Dyn(20_000_000), Const::<2>), &Cpu);
    assert_eq!(ones.sum(Axis::<0>).to_vec::<f32>()?, [2e7, 2e7]);
    Ok(())
}

#[test]
fn totals_of_narrow_integers_are_i64() -> Result<()> {
    let total = tensor![i32::MAX, 1].sum_all();
    assert_eq!((total.dtype(), total.item::<i64>()?), (I64, 2_147_483_648));
    let bytes = tensor![200_u8, 0, 100];
    assert_eq!(bytes.cumsum(Last).to_vec::<i64>()?, [200, 200, 300]);
    assert_eq!((bytes.amax_all().dtype(), bytes.sort(Last, Order::Ascending).0.dtype()), (U8, U8));
    assert_eq!(Int::ones((Dyn(300),), &Cpu).to_dtype(U8).count_nonzero_all().item::<i64>()?, 300);
    assert_eq!(tensor![u32::MAX, 1].argmax_all().item::<i64>()?, 0);
    Ok(())
}

/// A matrix laid out plainly, transposed, and backwards with gaps.
fn layouts(rows: usize, columns: usize) -> Result<[DynTensor; 3]> {
    let random = |shape: &[usize]| normal(shape, 6).mul(3.0)?.add(10.0)?.to_dtype(F32);
    let gapped = Float::from_dyn(random(&[rows, 2 * columns])?, (Batch, Seq), &Cpu)?.slice(s![.., ..;-2]);
    Ok([random(&[rows, columns])?, random(&[columns, rows])?.transpose(0, 1)?, gapped.into_dyn()])
}

#[test]
fn rows_match_naive_loops_at_every_size_and_layout() -> Result<()> {
    fn log_sum_exp(row: &[f64]) -> f64 {
        row.iter().map(|x| x.exp()).sum::<f64>().ln()
    }
    fn mean(row: &[f64]) -> f64 {
        row.iter().sum::<f64>() / row.len() as f64
    }
    fn less(row: &[f64], shift: f64) -> impl Iterator<Item = f64> {
        row.iter().map(move |x| x - shift)
    }
    type Pair = (fn(&DynTensor, isize) -> Result<DynTensor>, fn(&[f64]) -> Vec<f64>);
    let pairs: [Pair; 7] = [
        (|x, axis| x.softmax(axis), |row| less(row, log_sum_exp(row)).map(f64::exp).collect()),
        (|x, axis| x.log_softmax(axis), |row| less(row, log_sum_exp(row)).collect()),
        (|x, axis| x.logsumexp_keep(&[axis]), |row| vec![log_sum_exp(row)]),
        (|x, axis| x.mean_keep(&[axis]), |row| vec![mean(row)]),
        (|x, axis| x.var_keep(&[axis], 0), |row| vec![mean(&less(row, mean(row)).map(|x| x * x).collect::<Vec<_>>())]),
        (
            |x, axis| x.vector_norm_keep(&[axis], 3.0),
            |row| vec![row.iter().map(|x| x.abs().powi(3)).sum::<f64>().cbrt()],
        ),
        (|x, axis| Ok(x.topk(1, axis)?.0), |row| vec![row.iter().copied().fold(f64::MIN, f64::max)]),
    ];
    for (rows, columns) in [(1, 1), (5, 33), (131, 517), (2, 20_011)] {
        for x in layouts(rows, columns)? {
            let values = x.to_vec::<f64>()?;
            for (op, naive) in pairs {
                let expected: Vec<f64> = values.chunks(columns).flat_map(naive).collect();
                let expected = DynTensor::from_slice(&expected, &[rows, expected.len() / rows], &Cpu)?;
                assert_close!(op(&x, 1)?, expected, rtol = 1e-5, atol = 2e-6);
                assert_close!(op(&x.transpose(0, 1)?, 0)?.transpose(0, 1)?, expected, rtol = 1e-5, atol = 2e-6);
            }
        }
    }
    Ok(())
}

#[test]
fn positions_over_several_axes_count_in_the_order_given() -> Result<()> {
    let mut x = Float::zeros((Batch(2), Seq(3), Hidden(4)), &Cpu);
    x.slice_assign(s![1, 0, 2], 5.0);
    x.slice_assign(s![0, 2, 3], 7.0);
    assert_eq!(x.argmax((Batch, Hidden)).to_vec::<i64>()?, [6, 0, 3]);
    let (values, positions): (Tensor<Float, (One, Seq, One)>, _) = x.max_keep((Hidden, Batch));
    assert_eq!((values.to_vec::<f32>()?, positions.to_vec::<i64>()?), (vec![5.0, 0.0, 7.0], vec![5, 0, 6]));
    Ok(())
}

#[test]
fn rank_0_and_empty_tensors_reduce() -> Result<()> {
    let scalar = Float::full((), -3.0, &Cpu);
    for same in [scalar.sum_all(), scalar.mean_all(), scalar.amax_all(), scalar.min_all().0, scalar.logsumexp_all()] {
        assert_close!(same, scalar);
    }
    assert_eq!(scalar.argmax_all().item::<i64>()?, 0);
    assert!(scalar.var_all(1).item::<f32>()?.is_nan());

    let empty = Float::zeros((Batch(2), Seq(0)), &Cpu);
    assert_eq!(empty.logsumexp(Seq).to_vec::<f32>()?, [f32::NEG_INFINITY; 2]);
    assert_eq!(empty.vector_norm(Seq, 2.0).to_vec::<f32>()?, [0.0; 2]);
    assert!(empty.std(Seq, 0).isnan().all_all().item::<bool>()?);
    assert_eq!(empty.max(Batch).1.shape(), [0]);
    for same in [empty.softmax(Seq), empty.log_softmax(Batch), empty.cumsum(Seq), empty.topk(Seq(0), Seq).0] {
        assert_eq!(same.shape(), [2, 0]);
    }
    Ok(())
}

#[test]
fn logsumexp_passes_infinities_on() {
    let x = tensor![[f32::INFINITY, 1.0], [f32::NEG_INFINITY, 1.0]];
    assert_close!(x.logsumexp(Last), tensor![f32::INFINITY, 1.0]);
}

#[test]
fn top_k_keeps_ties_in_order_and_names_its_axis() -> Result<()> {
    let x = tensor![2.0, f32::NAN, 2.0, 1.0, f32::NAN];
    for k in 0..=5 {
        assert_eq!(x.topk(k, Last).1.to_vec::<i64>()?, [1, 4, 0, 2, 3][..k]);
        assert_eq!(x.bottomk(k, Last).1.to_vec::<i64>()?, [3, 0, 2, 1, 4][..k]);
    }
    let pixels = Float::ones((Batch(4), Rgb), &Meta);
    assert_eq!(pixels.topk(Seq(2), Batch).0.dims(), (Seq(2), Rgb));
    assert_eq!(pixels.topk(Const::<2>, Rgb).0.dims(), (Batch(4), Const::<2>));
    assert_eq!(pixels.topk(2, Batch).1.dims(), (Dyn(2), Rgb));
    Ok(())
}

#[test]
fn errors_name_the_axis() {
    let x = Float::zeros((Batch(2), Seq(0)), &Cpu);
    let empty = "axis Seq of (Batch=2, Seq=0) is empty, so it has no largest or smallest value";
    assert_eq!(panic_message(|| x.amax(Seq)), format!("amax: {empty}"));
    assert_eq!(panic_message(|| x.argmin_all()), format!("argmin_all: {empty}"));
    assert_eq!(panic_message(|| x.max_keep(Seq)), format!("max_keep: {empty}"));
    assert_eq!(panic_message(|| x.topk(3, Batch)), "topk: cannot take 3 values from axis Batch of (Batch=2, Seq=0)");
    assert_eq!(message(x.as_dyn().sum(&[0, -2])), "sum: axis Batch of (Batch=2, Seq=0) is named twice");
    assert_eq!(message(x.as_dyn().softmin(2)), "softmin: shape (Batch=2, Seq=0) has no axis 2");
    assert_eq!(message(x.sum_all().as_dyn().softmax(1)), "softmax: shape () has no axis 1");
    assert!(message(x.to_int().as_dyn().mean_all()).starts_with("mean_all: the tensor must be Float"));
}
