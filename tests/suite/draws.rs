//! How random tensors are distributed. Every generator is seeded, so these never fail by chance.

use dimwise::{ErrorKind, FloatType, Result, prelude::*};
use std::f64::consts::{PI, SQRT_2};

pub const COUNT: usize = 20_000;

/// Kolmogorov's and Smirnov's test, at a level of about 0.001. `below` holds the distribution function at each draw.
#[track_caller]
pub fn assert_uniform(name: &str, mut below: Vec<f64>) {
    assert!(below.iter().all(|share| (0.0..=1.0).contains(share)), "{name} is outside its range");
    below.sort_by(f64::total_cmp);
    let count = below.len() as f64;
    let gap = below.iter().zip(0..).map(|(share, rank)| (share - f64::from(rank) / count).abs()).fold(0.0, f64::max);
    assert!(gap * count.sqrt() < 1.95, "{name} is {gap} from its distribution function");
}

fn draws_follow_their_distribution_functions(precision: FloatType) -> Result<()> {
    let (dims, rng) = ((Dyn(COUNT),), &mut Rng::new(1));
    let normal_cdf = |x: Tensor<Float, Rank1>| ((x / SQRT_2).erf() + 1.0) / 2.0;
    let shares = [
        ("rand", precision.rand(dims, rng, &Cpu)),
        ("uniform", (precision.uniform(dims, -3.0..5.0, rng, &Cpu) + 3.0) / 8.0),
        ("randn", normal_cdf(precision.randn(dims, rng, &Cpu))),
        ("normal", normal_cdf((precision.normal(dims, 2.0, 0.5, rng, &Cpu) - 2.0) / 0.5)),
        ("log_normal", normal_cdf((precision.log_normal(dims, 2.0, 0.5, rng, &Cpu).log() - 2.0) / 0.5)),
        ("cauchy", ((precision.cauchy(dims, -1.0, 3.0, rng, &Cpu) + 1.0) / 3.0).atan() / PI + 0.5),
        ("exponential", -(precision.exponential(dims, 4.0, rng, &Cpu) * -4.0).expm1()),
    ];
    shares.into_iter().try_for_each(|(name, shares)| shares.to_vec().map(|shares| assert_uniform(name, shares)))
}

#[test]
fn continuous_draws_follow_their_distribution_functions() -> Result<()> {
    [F32, F64].into_iter().try_for_each(draws_follow_their_distribution_functions)
}

/// Each value's count is within 4.5 standard deviations of what its chance gives, or nearly if that is tiny.
#[track_caller]
pub fn assert_frequencies(name: &str, drawn: &[i64], chances: impl IntoIterator<Item = (i64, f64)>) {
    for (value, chance) in chances {
        let (found, expected) = (drawn.iter().filter(|&&x| x == value).count() as f64, chance * drawn.len() as f64);
        let allowed = if chance == 0.0 { 0.0 } else { 4.5 * (expected * (1.0 - chance)).sqrt() + 2.0 };
        assert!((found - expected).abs() <= allowed, "{name} gave {value} {found} times, not about {expected}");
    }
}

#[test]
fn discrete_draws_have_their_frequencies() -> Result<()> {
    let (dims, rng) = ((Dyn(COUNT),), &mut Rng::new(2));
    let trials = Int::geometric(dims, 0.3, rng, &Cpu).to_vec()?;
    assert_frequencies("geometric", &trials, (1..20).map(|k| (k, 0.3 * 0.7_f64.powi(k as i32 - 1))).chain([(0, 0.0)]));
    assert_eq!(Int::geometric((Dyn(3),), 1.0, rng, &Cpu).to_vec::<i64>()?, [1; 3]);
    assert_frequencies("randint", &Int::randint(dims, -2..5, rng, &Cpu).to_vec()?, (-2..5).map(|k| (k, 1.0 / 7.0)));
    assert_frequencies("bernoulli", &Float::full(dims, 0.2, &Cpu).bernoulli(rng)?.to_int().to_vec()?, [(1, 0.2)]);
    Ok(())
}

#[test]
fn a_parameter_outside_its_range_is_refused() {
    let rng = &mut Rng::new(0);
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let results = [
            DynTensor::cauchy(&[2], 0.0, bad, F32, rng, &Cpu),
            DynTensor::exponential(&[2], bad, F32, rng, &Cpu),
            DynTensor::log_normal(&[2], 0.0, bad, F32, rng, &Cpu),
            DynTensor::geometric(&[2], bad, rng, &Cpu),
        ];
        assert!(results.into_iter().all(|result| result.unwrap_err().kind() == ErrorKind::Value), "{bad}");
    }
    let error = DynTensor::geometric(&[2], 1.5, rng, &Cpu).unwrap_err();
    assert_eq!(error.to_string(), "geometric: the probability must be at most 1, but it is 1.5");
}
