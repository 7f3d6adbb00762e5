//! A KV cache in 16 and 8 bits.

use super::{Batch, Head, HeadDim, Hidden, KvHead, Seq};
use dimwise::nn::{Attention, CachePrecision, KvCache};
use dimwise::{Result, autograd::vmap, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};

type Cache<Dev = Cpu> = KvCache<Batch, KvHead, Seq, HeadDim, Dev>;
type Heads<H, S> = Tensor<Float, (Batch, H, S, HeadDim)>;

/// Each with the most that it moves a value, as a share of the largest in its row.
const NARROW: [(CachePrecision, f64); 3] =
    [(CachePrecision::F16, 1.0 / 2048.0), (CachePrecision::BF16, 1.0 / 256.0), (CachePrecision::Int8, 1.001 / 254.0)];

type Step = (Heads<Head, Seq>, Heads<KvHead, Prime<Seq>>, Heads<KvHead, Prime<Seq>>);

fn step(positions: usize, width: usize, rng: &mut Rng) -> Step {
    let queries = Float::randn((Batch(2), Head(6), Seq(positions), HeadDim(width)), rng, &Cpu);
    let [keys, values] =
        [(); 2].map(|()| Float::randn((Batch(2), KvHead(2), Prime(Seq(positions)), HeadDim(width)), rng, &Cpu));
    (queries, keys, values)
}

fn panic_message<T>(body: impl FnOnce() -> T) -> String {
    *catch_unwind(AssertUnwindSafe(body)).err().expect("it panics").downcast::<String>().unwrap()
}

#[test]
fn each_precision_rounds_to_the_nearest_that_it_holds() -> Result<()> {
    for (precision, share) in NARROW {
        let (_, keys, values) = step(9, 20, &mut Rng::new(0));
        // Rows of very different sizes, and one of zeros.
        let sizes = Float::arange(Prime(Seq(9)), &Cpu).pow(4.0).unsqueeze(Last);
        let (keys, mut cache) = (keys * sizes, Cache::with_precision(precision));
        cache.append(&keys.slice(s![.., .., ..4]), &values.slice(s![.., .., ..4]));
        let held = cache.append(&keys.slice(s![.., .., 4..]), &values.slice(s![.., .., 4..]));
        for (held, given) in [(held.keys, keys), (held.values, values)] {
            let (error, largest) = ((held - &given).abs().amax(Last), given.abs().amax(Last));
            assert!(error.le(largest * share).all_all().item::<bool>()?, "{precision:?}");
            assert!(error.sum_all().item::<f32>()? > 0.0, "{precision:?} did not round");
        }
    }
    Ok(())
}

#[test]
fn attention_in_place_is_attention_on_the_widened_contents() -> Result<()> {
    let rng = &mut Rng::new(1);
    for (precision, _) in NARROW {
        for (width, window, is_padded) in
            [(16, None, false), (5, Some(7), true), (32, None, true), (32, Some(50), false)]
        {
            let mut cache = Cache::with_precision(precision);
            for positions in [70, 1, 3, 1, 9] {
                let (queries, keys, values) = step(positions, width, rng);
                let columns = Int::arange(Prime(Seq(cache.len() + positions)), &Cpu).unsqueeze(Axis::<0>);
                let starts = Int::from_vec(vec![0, 40], (Batch(2), One), &Cpu)?;
                let padding = is_padded.then(|| Keep(columns.ge(starts)));
                let options = AttentionOptions::new().causal().window(window).key_mask(&padding);
                let mixed = cache.attend(&queries, &keys, &values, options);
                let held = cache.contents().unwrap();
                let [keys, values] = [held.keys, held.values].map(|held| held.to_dtype(F32));
                assert_close!(
                    mixed,
                    scaled_dot_product_attention(&queries, &keys, &values, options),
                    atol = 1e-5,
                    rtol = 1e-5
                );
            }
        }
    }
    Ok(())
}

#[test]
fn clones_rows_truncation_and_reserving_work_in_each_precision() -> Result<()> {
    let rng = &mut Rng::new(2);
    let ((_, keys, values), (_, wrong, _), (_, next, _)) = (step(5, 8, rng), step(4, 8, rng), step(1, 8, rng));
    let rows = Int::from_vec(vec![1, 0], (Batch(2),), &Cpu)?;
    for precision in NARROW.map(|(precision, _)| precision).into_iter().chain([CachePrecision::Native]) {
        let (mut cache, mut expected) = (Cache::with_precision(precision), Cache::with_precision(precision));
        cache.reserve(20);
        cache.append(&keys, &values);
        let (clone, before) = (cache.clone(), cache.contents().unwrap().keys.to_vec::<f32>()?);
        cache.truncate(3);
        cache.append(&wrong, &wrong);
        cache.truncate(3);
        cache.select_rows(&rows)?;
        let held = cache.append(&next, &next);

        let kept = |all: &Heads<KvHead, Prime<Seq>>| all.slice(s![.., .., ..3]).index_select(Batch, &rows);
        expected.append(&kept(&keys)?, &kept(&values)?);
        let expected = expected.append(&next, &next);
        assert_close!(held.keys, expected.keys, atol = 0.0, rtol = 0.0);
        assert_close!(held.values, expected.values, atol = 0.0, rtol = 0.0);
        assert_eq!(clone.contents().unwrap().keys.to_vec::<f32>()?, before);
    }
    Ok(())
}

#[test]
fn what_a_precision_cannot_hold_is_never_passed_over() -> Result<()> {
    let one = |value: f32| Float::full((Batch(1), KvHead(1), Prime(Seq(1)), HeadDim(1)), value, &Cpu);
    let query = Float::full((Batch(1), Head(1), Seq(1), HeadDim(1)), 1e-6, &Cpu);
    let mixed = |precision, key: f32, value: f32| {
        let mut cache = Cache::with_precision(precision);
        cache.append(&one(0.0), &one(0.0));
        cache.attend(&query, &one(key), &one(value), AttentionOptions::new()).to_vec::<f32>().map(|mixed| mixed[0])
    };
    for (key, value) in [(-7e4, 1.0), (7e4, 1.0), (1.0, 7e4), (1.0, -7e4)] {
        assert!(!mixed(CachePrecision::F16, key, value)?.is_finite());
        let exact = mixed(CachePrecision::Native, key, value)?;
        for precision in [CachePrecision::BF16, CachePrecision::Int8] {
            assert!((mixed(precision, key, value)? / exact - 1.0).abs() < 0.01);
        }
    }
    assert!(mixed(CachePrecision::F16, -65_519.0, 65_519.0)?.is_finite());
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert!(mixed(CachePrecision::Int8, bad, 1.0)?.is_nan() && mixed(CachePrecision::Int8, 1.0, bad)?.is_nan());
    }
    Ok(())
}

#[test]
fn gradients_pass_through_16_bits_and_reach_the_queries_of_8() -> Result<()> {
    let (queries, keys, values) = step(4, 8, &mut Rng::new(3));
    let gradients = |precision, tracks_all: bool| {
        let queries = queries.clone().requires_grad();
        let keys = if tracks_all { keys.clone().requires_grad() } else { keys.clone() };
        let mixed = Cache::with_precision(precision).attend(&queries, &keys, &values, AttentionOptions::new().causal());
        let all = mixed.square().sum_all().backward().unwrap();
        (all.get(&queries).unwrap().clone(), all.get(&keys).map(|gradient| gradient.to_dtype(F32)))
    };
    let (of_queries, of_keys) = gradients(CachePrecision::Native, true);
    assert_close!(gradients(CachePrecision::F16, true).1.unwrap(), of_keys.unwrap(), atol = 0.02, rtol = 0.0);
    assert_close!(gradients(CachePrecision::F16, false).0, of_queries, atol = 0.02, rtol = 0.0);
    assert_close!(gradients(CachePrecision::Int8, false).0, of_queries, atol = 0.1, rtol = 0.0);
    assert!(panic_message(|| gradients(CachePrecision::Int8, true)).contains("rounding to 8 bits has no gradient"));
    Ok(())
}

#[test]
fn a_step_that_is_refused_leaves_the_cache_as_it_was() {
    let (queries, keys, values) = step(2, 4, &mut Rng::new(4));
    for (precision, _) in NARROW {
        let mut cache = Cache::with_precision(precision);
        let message = panic_message(|| cache.append(&keys.to_dtype(F64), &values.to_dtype(F64)));
        assert!(message.contains(&format!("each key is f64 but the cache is {precision:?}")), "{message}");
        cache.append(&keys, &values);
        let message = panic_message(|| cache.attend(&queries, &keys, &values, AttentionOptions::new().window(0)));
        assert!(message.contains("a window of 0") && cache.len() == 2, "{message}");
    }
}

#[test]
fn the_layer_takes_each_precision_with_any_batch_axes() {
    let (rng, causal) = (&mut Rng::new(5), AttentionOptions::new().causal());
    let attention = Attention::new(Hidden(16), Head(4), KvHead(2), HeadDim(8), rng, &Cpu);
    let x = Float::randn((Batch(2), Dyn(3), Seq(5), Hidden(16)), rng, &Cpu);
    for (precision, share) in NARROW {
        let mut cache: KvCache<Prod<Batch, Dyn>, KvHead, Seq, HeadDim> = KvCache::with_precision(precision);
        let steps = [(0, 4), (4, 1)].map(|(first, count)| {
            no_grad(|| attention.forward_cached(&x.narrow(Seq, first, count), None, &mut cache, causal))
        });
        assert_close!(cat(steps, Seq), attention.forward(&x, None, causal), atol = 4.0 * share, rtol = 0.0);
    }
}

#[test]
fn other_devices_and_vmap_give_the_same() -> Result<()> {
    let ((queries, keys, values), causal) = (step(3, 16, &mut Rng::new(6)), AttentionOptions::new().causal());
    for (precision, _) in NARROW {
        let expected = Cache::with_precision(precision).attend(&queries, &keys, &values, causal);
        let lazy = &Lazy::new(Cpu);
        let mixed =
            Cache::with_precision(precision).attend(&queries.to(lazy), &keys.to(lazy), &values.to(lazy), causal);
        assert_close!(mixed.to(&Cpu), expected);
        let mixed =
            Cache::with_precision(precision).attend(&queries.to(&Meta), &keys.to(&Meta), &values.to(&Meta), causal);
        assert_eq!((mixed.dims(), mixed.dtype()), (expected.dims(), F32));
        let both = stack([&queries, &queries], Axis::<0>);
        let mixed =
            vmap(Axis::<0>, &both, |queries| Cache::with_precision(precision).attend(queries, &keys, &values, causal));
        assert_close!(mixed?.select(Axis::<0>, 1), expected);
    }
    Ok(())
}

#[test]
fn bytes_and_scales_that_do_not_fit_are_refused() -> Result<()> {
    let x = DynTensor::ones(&[3, 4], F32, &Cpu)?;
    let [bytes, scales] = x.to_scaled_bytes()?;
    let says = |outcome: Result<DynTensor>, expected: &str| {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    says(DynTensor::from_scaled_bytes([&x, &scales]), "must be u8 and f32, not f32 and f32");
    says(
        x.attention_on_scaled_bytes([&bytes, &scales], [&bytes, &x], AttentionOptions::new()),
        "one scale for each row",
    );
    says(x.narrow(1, 0, 0)?.to_scaled_bytes().map(|[bytes, _]| bytes), "are empty");
    Ok(())
}
