//! Solves a differential equation with a small network, trained on its own first and second derivatives.
//!
//! The equation is a damped spring: `u'' + 2 u' + 37 u = 0` for `t` from 0 to 1, with `u(0) = 1` and `u'(0) = 0`.

use clap::Parser;
use dimwise::{
    Result,
    autograd::{GradOptions, grad},
    nn::Linear,
    optim::{Adam, Schedule},
    prelude::*,
};

// The moments are sampled one by one, so they are independent items and no sequence.
dims! { Time: Items, Hidden }

const DAMPING: f64 = 1.0;
const FREQUENCY: f64 = 6.0;
const STIFFNESS: f64 = DAMPING * DAMPING + FREQUENCY * FREQUENCY;
const STEPS: u64 = 4000;

/// One value for each of some moments.
type Series = Tensor<Float, (Time,), AnyDevice>;

#[derive(Module)]
struct Spring {
    input: Linear<One, Hidden, AnyDevice>,
    middle: Linear<Hidden, Hidden, AnyDevice>,
    output: Linear<Hidden, One, AnyDevice>,
}

#[checked]
impl Spring {
    fn new(hidden: Hidden, rng: &mut Rng, device: &AnyDevice) -> Spring {
        Spring {
            input: Linear::new(One, hidden, rng, device),
            middle: Linear::new(hidden, hidden, rng, device),
            output: Linear::new(hidden, One, rng, device),
        }
    }

    /// `1 + t² * network(t)`, which meets both initial conditions whatever the weights are.
    fn position(&self, t: &Series) -> Series {
        let features = self.input.forward(&(4.0 * t - 2.0).slice(s![.., None])).tanh();
        let free = self.output.forward(&self.middle.forward(&features).tanh()).slice(s![.., 0]);
        1.0 + t.square() * free * FREQUENCY
    }

    /// How far the network is from satisfying the equation at each moment.
    fn residual(&self, t: Series) -> Result<Series> {
        let t = t.requires_grad();
        // Each value depends on its own moment only, so the gradient of their sum is the derivative of each.
        let by_time = |series: &Series| grad(&series.sum_all(), &t, GradOptions::new().create_graph());
        let position = self.position(&t);
        let velocity = by_time(&position)?;
        Ok(by_time(&velocity)? + 2.0 * DAMPING * velocity + STIFFNESS * position)
    }
}

fn exact(t: &Series) -> Series {
    t.map(|t| (-DAMPING * t).exp() * ((FREQUENCY * t).cos() + DAMPING / FREQUENCY * (FREQUENCY * t).sin()))
}

/// Fits a network to the equation of a damped spring.
#[derive(Parser)]
struct Options {
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

fn main() -> Result<()> {
    let (rng, device) = (&mut Rng::new(0), &Options::parse().device);
    let mut spring = Spring::new(Hidden(32), rng, device);
    let (mut optimizer, schedule) = (Adam::new(0.0), Schedule::cosine(5e-3, 1e-5, STEPS));
    for step in 0..STEPS {
        let loss = spring.residual(Float::rand((Time(128),), rng, device))?.square().mean_all();
        optimizer.set_lr(schedule.lr(step));
        optimizer.step(&mut spring, &loss.backward()?)?;
        if step % 500 == 0 {
            println!("step {step:>4}: mean squared residual {:.2e}", loss.item::<f32>()?);
        }
    }

    let t = Float::linspace(0.0, 1.0, Time(1001), device);
    let error = (spring.position(&t) - exact(&t)).abs().amax(Time);
    println!("largest error against the exact solution: {:.2e}", error.item::<f32>()?);
    Ok(())
}
