//! Fits a Gaussian process to noisy samples of a known curve, by L-BFGS on the marginal likelihood.

use dimwise::{
    Result,
    nn::Param,
    optim::{Lbfgs, Stopped},
    prelude::*,
};
use std::f64::consts::TAU;

dims! { Train, Test }

const NOISE: f64 = 0.1;

type Values<A> = Tensor<Float, (A,)>;

fn curve<A: Dim>(x: &Values<A>) -> Values<A> {
    x.map(|x| (2.0 * x).sin() + 0.3 * x)
}

/// Logarithms are fitted, which keeps each setting positive.
#[derive(Module)]
struct Process {
    log_length: Param<()>,
    log_height: Param<()>,
    log_noise: Param<()>,
}

#[checked]
impl Process {
    /// The squared exponential.
    fn kernel<A: Dim, B: Dim>(&self, a: &Values<A>, b: &Values<B>) -> Tensor<Float, (A, B)> {
        let gaps = (a.unsqueeze(Last) - b.unsqueeze(Axis::<0>)) / self.log_length.exp();
        (gaps.square() * -0.5 + &self.log_height * 2.0).exp()
    }

    /// The Cholesky factor of the covariance of the samples at `x`.
    fn factor(&self, x: &Values<Train>) -> Result<Tensor<Float, (Train, Prime<Train>)>> {
        let noise = F64.eye(x.axis(Train), &Cpu) * (&self.log_noise * 2.0).exp();
        (self.kernel(x, &x.prime(Train)) + noise).cholesky()
    }

    /// Minus the log of the marginal likelihood, for each sample.
    fn loss(&self, x: &Values<Train>, y: &Values<Train>) -> Result<Tensor<Float, ()>> {
        let factor = self.factor(x)?;
        let misfit = y * factor.cholesky_solve(y)?.unprime(Last);
        Ok((misfit * 0.5 + factor.diag().log()).mean_all() + 0.5 * TAU.ln())
    }

    /// The mean of the posterior.
    fn predict(&self, x: &Values<Train>, y: &Values<Train>, queries: &Values<Test>) -> Result<Values<Test>> {
        Ok(self.kernel(queries, x).matmul(&self.factor(x)?.cholesky_solve(y)?.unprime(Last)))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let x = F64.rand((Train(500),), rng, &Cpu) * 10.0;
    let y = curve(&x) + F64.randn(x.dims(), rng, &Cpu) * NOISE;

    let zero = || Param::new(F64.zeros((), &Cpu));
    let mut process = Process { log_length: zero(), log_height: zero(), log_noise: zero() };
    let fit = Lbfgs::new(100).minimize(&mut process, |process| process.loss(&x, &y))?;
    println!("loss: {:.4} after {} evaluations", fit.loss, fit.evaluations);

    let queries = F64.linspace(0.0, 10.0, Test(200), &Cpu);
    let error: f64 = (process.predict(&x, &y, &queries)? - curve(&queries)).square().mean_all().sqrt().item()?;
    let noise: f64 = process.log_noise.exp().item()?;
    println!("length scale: {:.3}", process.log_length.exp().item::<f64>()?);
    println!("noise: {noise:.3}, and truly {NOISE}");
    println!("root mean square error against the curve: {error:.3}");

    assert!(fit.stopped != Stopped::IterationLimit && (noise / NOISE - 1.0).abs() < 0.1 && error < NOISE / 3.0);
    Ok(())
}
