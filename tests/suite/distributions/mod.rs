//! Distributions, against the numbers that `generate.py` records. Every generator is seeded.

mod multivariate;

use crate::draws::{COUNT, assert_frequencies};
use crate::panics::message_of_any_panic;
use dimwise::{ErrorKind, FloatType, Result, autograd::vmap, distributions::*, prelude::*};
use std::collections::HashMap;

dims! { Draw, Case }

type Row = Tensor<Float, (Case,)>;

struct Expected {
    name: &'static str,
    precision: FloatType,
    numbers: HashMap<String, Vec<String>>,
}

impl Expected {
    fn of(name: &'static str, precision: FloatType) -> Expected {
        let mut all: HashMap<String, _> = serde_json::from_str(include_str!("expected.json")).unwrap();
        Expected { name, precision, numbers: all.remove(name).unwrap() }
    }

    fn values(&self, key: &str) -> Vec<f64> {
        self.numbers[key].iter().map(|text| text.parse().unwrap()).collect()
    }

    fn tensor<D: Dims>(&self, key: &str, dims: D) -> Tensor<Float, D> {
        self.precision.from_vec(self.values(key), dims, &Cpu).unwrap()
    }

    fn row(&self, key: &str) -> Row {
        self.tensor(key, (Case(self.numbers[key].len()),))
    }

    fn parameter(&self, number: usize) -> Row {
        self.row(&format!("parameter{number}")).requires_grad()
    }

    #[track_caller]
    fn check<D: Dims>(&self, key: &str, found: &Tensor<Float, D>) {
        assert_eq!(found.dtype(), self.precision);
        let (found, expected) = (found.to_vec::<f64>().unwrap(), self.values(key));
        let tolerance = if self.precision == F64 { 1e-10 } else { 1e-4 };
        let agrees =
            |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < tolerance * b.abs().max(1.0);
        let agrees = found.len() == expected.len() && found.iter().zip(&expected).all(agrees);
        assert!(agrees, "{key} of {} in {} is {found:?}, not {expected:?}", self.name, self.precision);
    }

    /// Checks the log-probabilities, and their gradients for the parameters with these numbers.
    fn check_log_prob(&self, log_prob: Row, parameters: &[(usize, &Row)]) -> Result<()> {
        self.check("log_prob", &log_prob);
        let gradients = log_prob.sum_all().backward()?;
        for (number, parameter) in parameters {
            self.check(&format!("gradient{number}"), &gradients.get(*parameter).unwrap());
        }
        Ok(())
    }

    fn check_deciles(&self, samples: Tensor<Float, (Draw, Case)>) -> Result<()> {
        assert!(!samples.is_tracked() && samples.dtype() == self.precision);
        let deciles = self.tensor("deciles", (Dyn(9), One, samples.dims().1));
        let tenths = samples.unsqueeze(Axis::<0>).gt(&deciles).to_int().sum(Axis::<0>);
        for column in tenths.unbind(Case) {
            assert_frequencies(self.name, &column.to_vec()?, (0..10).map(|tenth| (tenth, 0.1)));
        }
        Ok(())
    }
}

/// Runs `$body` for each continuous distribution, with its numbers, itself and its tracked parameters.
macro_rules! for_each_continuous {
    ($precision:expr, |$expected:ident, $law:ident, $parameters:ident| $body:block) => {
        for_each_continuous!($precision, |$expected, $law, $parameters| $body, Normal(0 1) LogNormal(0 1) Uniform(0 1)
            Exponential(0) Laplace(0 1) Cauchy(0 1) Gamma(0 1) Beta(0 1) StudentT(0 1 2))
    };
    ($precision:expr, |$expected:ident, $law:ident, $parameters:ident| $body:block, $($name:ident($($number:literal)+))+) => {$({
        let $expected = Expected::of(stringify!($name), $precision);
        let $parameters = [$($expected.parameter($number)),+];
        let $law = $name::new($(&$parameters[$number]),+)?;
        $body
    })+};
}

#[test]
fn continuous_distributions_give_pytorchs_numbers() -> Result<()> {
    for precision in [F64, F32] {
        for_each_continuous!(precision, |expected, law, parameters| {
            expected.check("mean", &law.mean());
            expected.check("variance", &law.variance());
            expected.check("entropy", &law.entropy());
            expected
                .check_log_prob(law.log_prob(&expected.row("value")), &Vec::from_iter(parameters.iter().enumerate()))?;
        });
    }
    Ok(())
}

#[test]
fn continuous_samples_fall_evenly_between_the_deciles() -> Result<()> {
    let rng = &mut Rng::new(0);
    for_each_continuous!(F32, |expected, law, parameters| {
        let samples = law.expand((Draw(COUNT), law.dims().0)).sample(rng);
        assert!(law.log_prob(&samples).isfinite().all_all().item::<bool>()?, "{}", expected.name);
        expected.check_deciles(samples)?;
    });
    Ok(())
}

/// For any `f`, the mean of its gradient through the samples is that of `f` times the gradient of `log_prob`.
#[test]
fn reparameterised_gradients_agree_with_the_score_function() -> Result<()> {
    let rng = &mut Rng::new(1);
    for_each_continuous!(F64, |expected, law, parameters| {
        let samples = law.expand((Draw(COUNT), law.dims().0)).rsample(rng);
        let deciles = expected.tensor("deciles", (Dyn(9), law.dims().0));
        let [low, middle, high] = [0, 4, 8].map(|place| deciles.select(Axis::<0>, place));
        let f = ((&samples - middle) / (high - low) * 4.0).tanh();
        let weights = f.detach() - f.detach().mean(Draw);
        let scored = weights * law.log_prob(&samples.detach());
        let [through, by_score] = [f, scored].map(|terms| terms.mean(Draw).sum_all().backward().unwrap());
        // The support of a uniform distribution moves, which the score function misses.
        for parameter in parameters.iter().filter(|_| expected.name != "Uniform") {
            let [through, by_score] = [&through, &by_score].map(|gradients| gradients.get(parameter).unwrap());
            assert_close!(through, by_score, rtol = 0.05, atol = 0.08);
        }
    });
    Ok(())
}

#[test]
fn a_gamma_samples_logarithm_moves_by_the_trigamma_function() -> Result<()> {
    let concentration = tensor![0.05_f64, 0.9, 1.0, 7.0, 3000.0].requires_grad();
    let samples = Gamma::new(&concentration, 1.0)?.expand((Draw(COUNT), Const::<5>)).rsample(&mut Rng::new(2));
    let gradients = samples.log().mean(Draw).sum_all().backward()?;
    assert_close!(gradients.get(&concentration).unwrap(), concentration.polygamma(1), rtol = 0.03, atol = 0.0);
    Ok(())
}

#[test]
fn discrete_distributions_give_pytorchs_numbers() -> Result<()> {
    macro_rules! check {
        ($name:literal, $precision:ident, $number:literal, $kind:ident $(, $entropy:ident)?, |$expected:ident, $parameter:ident| $law:expr) => {
            let $expected = Expected::of($name, $precision);
            let $parameter = $expected.parameter($number);
            let law = $law?;
            $expected.check("mean", &law.mean());
            $expected.check("variance", &law.variance());
            $($expected.check("entropy", &law.$entropy());)?
            $expected.check_log_prob(law.log_prob(&$expected.row("value").$kind()), &[($number, &$parameter)])?;
        };
    }
    for precision in [F64, F32] {
        check!("Bernoulli", precision, 0, to_bool, entropy, |expected, p| Bernoulli::new(&p));
        check!("BernoulliOfLogits", precision, 0, to_bool, entropy, |expected, logit| Bernoulli::from_logits(&logit));
        check!("Poisson", precision, 0, to_int, |expected, rate| Poisson::new(&rate));
        check!("Binomial", precision, 1, to_int, |expected, p| Binomial::new(expected.row("parameter0").to_int(), &p));
    }
    Ok(())
}

#[test]
fn discrete_samples_have_the_frequencies_of_log_prob() -> Result<()> {
    let (dims, rng) = ((Draw(COUNT),), &mut Rng::new(3));
    let around = |mean: f64| Int::arange(Dyn(60), &Cpu) + (mean as i64 - 30);
    let check = |name: &str, drawn: Tensor<Int, (Draw,)>, values: Tensor<Int, Rank1>, logs: Tensor<Float, Rank1>| {
        let chances = values.to_vec::<i64>()?.into_iter().zip(logs.exp().to_vec::<f64>()?);
        drawn.to_vec().map(|drawn| assert_frequencies(name, &drawn, chances))
    };
    for rate in [0.0, 0.3, 9.9, 10.0, 250.0] {
        let law = Poisson::new(&F64.full((), rate, &Cpu))?;
        check(&format!("Poisson({rate})"), law.expand(dims).sample(rng), around(rate), law.log_prob(&around(rate)))?;
    }
    for (n, p) in [(0, 0.5), (7, 0.0), (7, 1.0), (6, 0.3), (20, 0.5), (50, 0.9), (900, 0.7)] {
        let (law, values) = (Binomial::new(n, &F64.full((), p, &Cpu))?, around(f64::from(n) * p));
        check(&format!("Binomial({n}, {p})"), law.expand(dims).sample(rng), values.clone(), law.log_prob(&values))?;
    }
    for coin in
        [Bernoulli::new(&Float::full((), 0.119203, &Cpu))?, Bernoulli::from_logits(&Float::full((), -2.0, &Cpu))?]
    {
        assert_frequencies("Bernoulli", &coin.expand(dims).sample(rng).to_int().to_vec()?, [(1, 0.119203)]);
    }
    let large = Poisson::new(&Float::full((), 1e9, &Cpu))?.expand(dims).sample(rng).to_float_in(F64);
    assert_close!(((large - 1e9).square() / 1e9).mean(Draw), F64.full((), 1.0, &Cpu), atol = 0.05);
    Ok(())
}

#[test]
fn a_value_outside_the_support_has_no_density_and_spoils_no_gradient() -> Result<()> {
    let (a, x) = (Float::full((), 2.0, &Cpu).requires_grad(), tensor![-1.0, 0.5]);
    let logs = [
        Gamma::new(&a, 1.0)?.log_prob(&x),
        Beta::new(&a, 3.0)?.log_prob(&x),
        LogNormal::new(&a, 1.0)?.log_prob(&x),
        Exponential::new(&a)?.log_prob(&x),
        Poisson::new(&a)?.log_prob(&x.to_int()),
    ];
    for log in logs {
        assert_eq!(log.to_vec::<f32>()?[0], f32::NEG_INFINITY);
        assert!(log.exp().sum_all().backward()?.get(&a).unwrap().item::<f32>()?.is_finite());
    }
    let certain =
        [Bernoulli::new(&tensor![0.0, 1.0])?, Bernoulli::from_logits(&tensor![f32::NEG_INFINITY, f32::INFINITY])?];
    for coin in certain {
        assert_close!(coin.log_prob(&tensor![false, true]), tensor![0.0, 0.0]);
        assert_close!(coin.entropy(), tensor![0.0, 0.0]);
    }
    Ok(())
}

#[test]
fn tiny_concentrations_and_half_precision_stay_inside_the_support() -> Result<()> {
    for precision in [F32, F16, BF16] {
        let (a, rng) = (precision.full((Draw(500),), 1e-3, &Cpu), &mut Rng::new(4));
        let (shares, sizes) = (Beta::new(&a, &a)?.sample(rng), Gamma::new(&a, 1.0)?.sample(rng));
        let flat = Uniform::new(&a.ones_like(), 2.0)?.sample(rng);
        assert!(
            (shares.gt(0.0) & shares.lt(1.0) & sizes.gt(0.0) & flat.lt(2.0)).all_all().item::<bool>()?,
            "{precision}"
        );
    }
    Ok(())
}

#[test]
fn a_bad_parameter_is_an_error_that_names_the_rule() {
    let (one, bad) = (tensor![1.0, 1.0], tensor![1.0, -1.0]);
    let error = Normal::new(&one, &bad).unwrap_err();
    assert_eq!(error.to_string(), "Normal: it needs a finite mean and a positive, finite standard deviation");
    let errors = [
        Uniform::new(&one, 1.0).err(),
        Gamma::new(&one, f64::NAN).err(),
        StudentT::new(0.0, &one, 1.0).err(),
        Bernoulli::new(&bad).err(),
        Poisson::new(&bad).err(),
        Binomial::new(-1, &one).err(),
        Categorical::new(&bad).err(),
        Categorical::new(&one.zeros_like()).err(),
        Dirichlet::new(&bad).err(),
    ];
    assert!(errors.into_iter().all(|error| error.unwrap().kind() == ErrorKind::Value));

    let wide = tensor![1.0_f64, 1.0];
    assert_eq!(Normal::new(&one, &wide).unwrap_err().kind(), ErrorKind::Kind);
    assert_eq!(StudentT::new(&wide, &one, 1.0).unwrap_err().kind(), ErrorKind::Kind);
    assert!(
        message_of_any_panic(|| Poisson::new(&one).unwrap().log_prob(&tensor![1, 2]) + &wide).contains("does not mix")
    );
    assert!(message_of_any_panic(|| Normal::new(&one, 1.0).unwrap().log_prob(&wide)).contains("does not mix"));
}

#[test]
fn sampling_follows_vmap_and_is_the_same_on_the_lazy_device() -> Result<()> {
    let concentrations = Float::full((Case(3),), 2.5, &Cpu);
    let mapped =
        vmap(Case, &concentrations, |a| Gamma::new(a, 1.0).unwrap().sample(&mut Rng::new(5)))?.to_vec::<f32>()?;
    assert!(mapped[0] != mapped[1] && mapped[1] != mapped[2]);

    let lazy = concentrations.to(&Lazy::new(Cpu));
    let (first, second) = (&mut Rng::new(6), &mut Rng::new(6));
    assert_close!(Beta::new(&lazy, 0.5)?.sample(first).to(&Cpu), Beta::new(&concentrations, 0.5)?.sample(second));
    assert_close!(Poisson::new(&lazy)?.sample(first).to(&Cpu), Poisson::new(&concentrations)?.sample(second));
    assert_eq!(Poisson::new(&concentrations.to(&Meta))?.sample(first).dims(), (Case(3),));
    Ok(())
}

#[test]
fn large_concentrations_keep_their_digits_in_f32() -> Result<()> {
    let densities = |precision: FloatType| {
        let (large, half) = (precision.full((), 1e6, &Cpu), precision.full((), 0.5, &Cpu));
        let logs = [
            Gamma::new(&large, 2e6)?.log_prob(&half),
            Beta::new(&large, &large)?.log_prob(&half),
            StudentT::new(&large, &half, 1.0)?.log_prob(&half),
            Gamma::new(&large, 1.0)?.entropy(),
        ];
        Result::Ok(logs.map(|log| log.to_dtype(F32)))
    };
    densities(F32)?.iter().zip(densities(F64)?).for_each(|(found, expected)| assert_close!(found, expected));
    Ok(())
}
