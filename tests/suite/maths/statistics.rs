//! Order statistics, counting and calculus on samples, where PyTorch's samples do not reach: ties, NaN, size and misuse.

use dimwise::{Result, autograd::GradOptions, prelude::*};

const NAN: f32 = f32::NAN;

/// Many ties, in no order.
fn scattered(len: usize) -> Result<(Vec<i64>, DynTensor)> {
    let values = Vec::from_iter((0..len as i64).map(|i| (i * 7919 + i * i / 13) % (len as i64 / 3 + 1) + i / 5));
    let tensor = DynTensor::from_slice(&values, &[len], &Cpu)?;
    Ok((values, tensor))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn running_records_match_a_loop_at_every_length() -> Result<()> {
    for len in (0..20).chain([1023, 5000]) {
        let (values, x) = scattered(len)?;
        let expected = (0..len).scan(0, |best, i| {
            *best = if values[i] >= values[*best] { i } else { *best };
            Some(*best as i64)
        });
        let positions = x.cummax(0)?.1;
        assert_eq!(positions.to_vec::<i64>()?, Vec::from_iter(expected));
        assert_close!(x.neg()?.cummin(0)?.1, positions);
    }
    assert_close!(tensor![1.0, NAN, 5.0, NAN].cummax(Last).1, tensor![0, 1, 1, 3]);
    Ok(())
}

#[test]
fn searching_matches_the_standard_library_at_every_length() -> Result<()> {
    for len in (0..20).chain([1024, 5000]) {
        let (mut values, x) = scattered(len)?;
        values.sort();
        let (sorted, sought) = (x.sort(0, Order::Ascending)?.0, DynTensor::arange(len + 2, I64, &Cpu)?.sub(1)?);
        for (ties, step) in [(Ties::Before, 0), (Ties::After, 1)] {
            let expected = (-1..=len as i64).map(|value| values.partition_point(|&met| met < value + step) as i64);
            assert_eq!(sorted.searchsorted(&sought, ties)?.to_vec::<i64>()?, Vec::from_iter(expected));
        }
        let expected = (-1..=len as i64).map(|value| values.binary_search(&value).is_ok());
        assert_eq!(sought.isin(&x)?.to_vec::<bool>()?, Vec::from_iter(expected));
        values.dedup();
        assert_eq!(x.unique()?.0.to_vec::<i64>()?, values);
    }
    Ok(())
}

#[test]
fn nan_is_largest_and_equals_nothing() -> Result<()> {
    let x = tensor![2.0, NAN, 1.0, NAN, 2.0];
    assert_close!(x.median(Last).1, tensor![1].sum_all());
    assert_close!(x.isin(&tensor![NAN, 2.0, NAN]), tensor![true, false, false, false, true]);
    assert_close!(x.unique(Dyn)?.2, tensor![1, 2, 1, 1]);
    assert_close!(x.histc(Dyn(2), Some((1.0, 2.0)))?, tensor![1.0, 2.0]);
    assert!(x.quantile_all(0.0, QuantileMethod::Linear).item::<f32>()?.is_nan());
    assert_eq!(x.nanquantile_all(0.25, QuantileMethod::Linear).item::<f32>()?, 1.5);
    assert!(tensor![NAN, NAN].nanquantile_all(0.5, QuantileMethod::Linear).item::<f32>()?.is_nan());
    assert!(tensor![NAN, NAN].nanmedian_all().0.item::<f32>()?.is_nan());
    assert_eq!(tensor![0.0, f32::INFINITY].quantile_all(1.0, QuantileMethod::Linear).item::<f32>()?, f32::INFINITY);
    Ok(())
}

#[test]
fn the_median_of_everything_shares_its_gradient() -> Result<()> {
    let x = tensor![2.0, 2.0, 9.0].into_dyn().requires_grad()?;
    let gradient = |median: DynTensor| median.grad(&[&x], GradOptions::new())?[0].to_vec::<f32>();
    assert_eq!(gradient(x.median_all()?.0)?, [0.5, 0.5, 0.0]);
    assert_eq!(gradient(x.median(&[0])?.0)?, [0.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn half_precision_is_totalled_more_widely() -> Result<()> {
    let ones = Float::ones((Dyn(6000),), &Cpu).to_dtype(F16);
    assert_close!(ones.histc(Dyn(1), None)?, tensor![6000.0].to_dtype(F16));
    assert_close!(ones.cumulative_trapezoid(Last, 2.0).slice(s![2999]), ones.sum_all());
    assert_close!((&ones * 100.0).nanmean_all(), ones.mean_all() * 100.0);
    assert_close!((&ones * 1000.0).cosine_similarity(&ones, Last, 1e-8), ones.mean_all());
    assert_close!((&ones * 1000.0).normalize(Last, 1.0, 1e-12), &ones / 6000.0);
    Ok(())
}

#[test]
fn coordinates_broadcast_from_the_right() -> Result<()> {
    let (y, x) = (DynTensor::ones(&[3, 2, 2], F32, &Cpu)?, tensor![[0.0, 1.0], [2.0, 5.0]].into_dyn());
    assert_close!(y.trapezoid(1, &x)?, tensor![2.0, 4.0].into_dyn().expand(&[3, 2])?);
    assert_refused(y.trapezoid(0, &x), "do not fit axis 0");
    assert_eq!(DynTensor::ones(&[2, 0], F32, &Cpu)?.trapezoid(1, 1.0)?.to_vec::<f32>()?, [0.0; 2]);
    Ok(())
}

#[test]
fn mistakes_name_their_cause() -> Result<()> {
    let (x, ids) = (tensor![1.0, 2.0].into_dyn(), tensor![0, -1].into_dyn());
    assert_refused(x.narrow(0, 0, 0)?.median_all(), "is empty");
    assert_refused(x.kthvalue_all(0), "k is 0");
    assert_refused(x.quantile_all(1.5, QuantileMethod::Linear), "the level is 1.5");
    assert_refused(x.quantiles(&[0], &x, QuantileMethod::Linear), "a level is not from 0 to 1");
    assert_refused(ids.bincount(0, None), "index -1 is out of range");
    assert_refused(x.histc(0, None), "at least one bin");
    assert!(x.histc(usize::MAX, None).is_err() && x.histogram_edges(usize::MAX, None).is_err());
    assert_refused(x.div(0.0)?.histogram_edges(2, None), "a value is not finite");
    assert_refused(x.histogram(&x.sum_all()?, None, Tally::Count), "a vector of at least two");
    assert_refused(x.searchsorted(&ids, Ties::Before), "kinds do not mix");
    assert_refused(x.weighted_cov(0, 1, Some(&ids), None), "has a negative value");
    assert_refused(x.gradient(0, 1.0, 2), "needs 3 samples");
    assert_refused(x.renorm(0, 0.0, 1.0), "the order must be above 0");
    Ok(())
}

#[test]
fn a_spread_is_real_and_keeps_a_generic_float_kind() {
    fn spread<K: dimwise::bounds::IsFloat, D: Dims>(x: &Tensor<K, D>) -> Tensor<K, ()> {
        x.std_all(0)
    }
    let x = tensor![3.0, -3.0];
    let of_complex: Tensor<Float, ()> = x.to_complex().std_all(0);
    assert_close!(of_complex, spread(&x));
}

#[test]
fn histc_meets_its_edges_in_the_precision_of_the_values() -> Result<()> {
    for precision in [BF16, F16, F32, F64] {
        let ends = tensor![0.7_f64, 1.1].to_dtype(precision);
        assert_close!(ends.histc(Dyn(2), Some((0.7, 1.1)))?, tensor![1.0, 1.0].to_dtype(precision));
    }
    let tenths = Float::arange(Dyn(10), &Cpu) / 10.0;
    assert_close!(tenths.histc(Dyn(10), Some((0.0, 1.0)))?, tenths.ones_like());
    assert_close!(tensor![-3e38, 1e38, 3e38].histc(Dyn(4), None)?.to_int(), tensor![1, 0, 1, 1].with_axis(Last, Dyn));
    Ok(())
}
