//! Distributions whose parameters lie along a last axis.

use super::{Case, Draw, Expected};
use crate::draws::{COUNT, assert_frequencies};
use dimwise::{Result, distributions::*, prelude::*};

dims! { Part }

const ROWS: (Case, Part) = (Case(2), Part(3));
const MANY: (Draw, Case) = (Draw(COUNT), Case(2));

#[test]
fn categorical_gives_pytorchs_numbers_and_its_own_frequencies() -> Result<()> {
    let expected = Expected::of("Categorical", F64);
    let weights = expected.tensor("parameter0", ROWS).requires_grad();
    for law in [Categorical::new(&weights)?, Categorical::from_logits(&(weights.log() + 7.0))?] {
        let log_prob = law.log_prob(&expected.row("value").to_int())?;
        expected.check("log_prob", &log_prob);
        expected.check("entropy", &law.entropy());
        expected.check("gradient0", &log_prob.sum_all().backward()?.get(&weights).unwrap());

        let drawn: Tensor<Idx<Part>, (Draw, Case)> = law.expand(MANY).sample(&mut Rng::new(0));
        assert_frequencies(
            "Categorical",
            &drawn.select(Case, 1).to_vec()?,
            (0..).zip([2.0 / 8.5, 0.5 / 8.5, 6.0 / 8.5]),
        );
        assert_close!(-law.log_prob(&drawn)?.mean(Draw), law.entropy(), atol = 0.02);
        assert!([-1, 3].iter().all(|&label| law.log_prob(&Int::full((), label, &Cpu)).is_err()));
    }
    Ok(())
}

#[test]
fn a_position_that_is_ruled_out_spoils_no_gradient() -> Result<()> {
    let weights = tensor![0.0, 1.0, 1.0].requires_grad();
    let law = Categorical::new(&weights)?;
    let gradient = |loss: Tensor<Float, ()>| Result::Ok(loss.backward()?.get(&weights).unwrap());
    assert_close!(gradient(law.log_prob(&Int::full((), 1, &Cpu))?)?, tensor![-0.5, 0.5, -0.5]);
    // The entropy's true slope there is infinite.
    assert!(gradient(Categorical::new(&weights)?.entropy())?.isfinite().all_all().item::<bool>()?);
    assert_close!(Categorical::new(&tensor![3e38, 3e38])?.log_probs().exp(), tensor![0.5, 0.5]);
    Ok(())
}

#[test]
fn dirichlet_gives_pytorchs_numbers_and_its_own_moments() -> Result<()> {
    let expected = Expected::of("Dirichlet", F64);
    let concentrations = expected.tensor("parameter0", ROWS).requires_grad();
    let law = Dirichlet::new(&concentrations)?;
    let log_prob = law.log_prob(&expected.tensor("value", ROWS));
    expected.check("log_prob", &log_prob);
    expected.check("mean", &law.mean());
    expected.check("variance", &law.variance());
    expected.check("entropy", &law.entropy());
    expected.check("gradient0", &log_prob.sum_all().backward()?.get(&concentrations).unwrap());

    let drawn = law.expand(MANY).rsample(&mut Rng::new(1));
    assert_close!(drawn.mean(Draw), law.mean(), atol = 0.005);
    assert_close!((&drawn - law.mean()).square().mean(Draw), law.variance(), atol = 0.002);
    let slope = |mean: Tensor<Float, (Case, Part)>| {
        mean.select(Part, 0).sum_all().backward().unwrap().get(&concentrations).unwrap()
    };
    assert_close!(slope(drawn.mean(Draw)), slope(law.mean()), atol = 0.01);
    Ok(())
}

#[test]
fn the_multivariate_normal_gives_pytorchs_numbers_and_its_own_moments() -> Result<()> {
    let expected = Expected::of("MultivariateNormal", F64);
    let (mean, value) = (expected.tensor("parameter0", ROWS).requires_grad(), expected.tensor("value", ROWS));
    let covariance = expected.tensor("parameter1", (Part(3), Prime(Part(3)))).requires_grad();
    let one_each = covariance.expand((Case(2), Part(3), Prime(Part(3))));
    let laws = [
        MultivariateNormal::new(&mean, &covariance)?,
        MultivariateNormal::new(&mean, &one_each)?,
        MultivariateNormal::from_factor(&mean, &covariance.cholesky()?)?,
    ];
    for law in laws {
        let log_prob = law.log_prob(&value);
        expected.check("log_prob", &log_prob);
        expected.check("mean", &law.mean());
        expected.check("variance", &law.variance());
        expected.check("entropy", &law.entropy());
        let gradients = log_prob.sum_all().backward()?;
        expected.check("gradient0", &gradients.get(&mean).unwrap());
        expected.check("gradient1", &gradients.get(&covariance).unwrap());

        let drawn = law.expand(MANY).sample(&mut Rng::new(2));
        let offsets = &drawn - &mean;
        assert_close!(einsum!("d c p, d c p' -> c p p'", offsets, offsets) / COUNT, one_each, atol = 0.12);
        assert_close!(-law.log_prob(&drawn).mean(Draw), law.entropy(), atol = 0.04);
    }
    assert!(MultivariateNormal::new(&mean, &-&covariance).is_err());
    assert!(MultivariateNormal::from_factor(&mean, &covariance.zeros_like()).is_err());
    Ok(())
}
