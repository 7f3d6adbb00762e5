//! Regression with a Gaussian process in f64: the posterior's mean and variance, and the marginal likelihood.

use dimwise::{Result, prelude::*};

dims! { Train, Test, Feature }

const NOISE: f64 = 0.1;

type Points<Row> = Tensor<Float, (Row, Feature)>;
type Values<Row> = Tensor<Float, (Row,)>;

/// The squared exponential, with a length scale for each feature.
#[checked]
fn kernel<A: Dim, B: Dim>(a: &Points<A>, b: &Points<B>, scales: &Values<Feature>) -> Tensor<Float, (A, B)> {
    let (a, b) = (a / scales, b / scales);
    let (a_squared, b_squared) = (a.square().sum_keep(Last), b.square().sum_keep(Last));
    let distances = a_squared - 2.0 * a.matmul(&b.t()) + b_squared.t();
    (-0.5 * distances).exp()
}

struct Process {
    points: Points<Train>,
    targets: Values<Train>,
    scales: Values<Feature>,
}

#[checked]
impl Process {
    fn covariance(&self) -> Tensor<Float, (Train, Prime<Train>)> {
        let others = self.points.prime(Train);
        kernel(&self.points, &others, &self.scales) + F64.eye(self.points.axis(Train), &Cpu) * NOISE
    }

    fn predict(&self, queries: &Points<Test>) -> Result<(Values<Test>, Values<Test>)> {
        let cross = kernel(&self.points, queries, &self.scales);
        let mean = cross.t().matmul(&self.covariance().solve(&self.targets)?.unprime(Last));
        let explained = (&cross * self.covariance().solve(&cross)?.unprime(Prime(Train))).sum(Train);
        let prior = kernel(queries, &queries.prime(Test), &self.scales).diag();
        Ok((mean, prior - explained))
    }

    /// Less its constant term.
    fn log_likelihood(&self) -> Result<Tensor<Float, ()>> {
        let fit = self.targets.matmul(&self.covariance().solve(&self.targets)?.unprime(Last));
        Ok(-0.5 * (fit + self.covariance().det().log()))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let points = F64.randn((Train(4), Feature(4)), rng, &Cpu);
    let queries = F64.randn((Test(4), Feature(4)), rng, &Cpu);
    let (targets, truth) = (points.sin().sum(Feature), queries.sin().sum(Feature));
    let centre = points.mean(Train);
    let process = Process { points: points - &centre, targets, scales: F64.linspace(1.0, 3.0, Feature(4), &Cpu) };
    let (mean, variance) = process.predict(&(queries - centre))?;
    let error = (mean - truth).square().mean_all();
    let likelihood = process.log_likelihood()?;
    println!("{:.4} {:.4} {:.4?}", error.item::<f64>()?, likelihood.item::<f64>()?, variance.to_vec::<f64>()?);
    Ok(())
}
