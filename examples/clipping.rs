//! Trains a classifier with each sample's gradient clipped and noise added, as differentially private SGD does.
//!
//! The data are three interlocking spirals. It does not account for the privacy that is spent.

use clap::Parser;
use dimwise::{
    Result,
    autograd::{Gradients, vmap},
    nn::Linear,
    optim::Adam,
    prelude::*,
};
use std::f64::consts::TAU;

dims! { Batch: Items, Xy = 2, Hidden, Spiral = 3 }

const BATCH: Batch = Batch(256);
const STEPS: usize = 600;

type Points = Tensor<Float, (Batch, Xy), AnyDevice>;
type Labels = Tensor<Int, (Batch,), AnyDevice>;

#[derive(Module)]
struct Classifier {
    input: Linear<Xy, Hidden, AnyDevice>,
    middle: Linear<Hidden, Hidden, AnyDevice>,
    output: Linear<Hidden, Spiral, AnyDevice>,
}

impl Classifier {
    fn new(hidden: Hidden, rng: &mut Rng, device: &AnyDevice) -> Classifier {
        Classifier {
            input: Linear::new(Xy, hidden, rng, device),
            middle: Linear::new(hidden, hidden, rng, device),
            output: Linear::new(hidden, Spiral, rng, device),
        }
    }

    /// It is written for one point. `vmap` gives it a batch.
    fn forward(&self, point: &Tensor<Float, (Xy,), AnyDevice>) -> Tensor<Float, (Spiral,), AnyDevice> {
        self.output.forward(&self.middle.forward(&self.input.forward(point).tanh()).tanh())
    }
}

fn sample(rng: &mut Rng, device: &AnyDevice) -> Result<(Points, Labels)> {
    let labels = Int::randint((BATCH,), 0..3, rng, device);
    let points = vmap(Batch, &labels, |label| {
        let radius = Float::uniform((), 0.5..3.0, rng, device);
        let angle = label.to_float() * (TAU / 3.0) + &radius * 1.5;
        stack([angle.cos(), angle.sin()], Last).with_axis(Last, Xy) * radius
    })?;
    Ok((points, labels))
}

/// No sample moves the sum by more than `max_norm`, and the noise is measured against that.
fn private_gradients(model: &Classifier, options: &Options, rng: &mut Rng) -> Result<Gradients> {
    let (points, labels) = sample(rng, &options.device)?;
    let clipped = vmap(Batch, (&points, &labels), |(point, label)| {
        let mut gradients = cross_entropy(&model.forward(point), label, Spiral)?.backward()?;
        gradients.clip_norm(options.max_norm)?;
        Ok(gradients)
    })?;
    let mut gradients = clipped.mean()?;
    let deviation = options.noise * options.max_norm / BATCH.size() as f64;
    for (_, parameter) in model.parameters() {
        if let Some(gradient) = parameter.gradient_in(&gradients)? {
            gradients.insert_dyn(parameter.value(), gradient.add_scaled(gradient.randn_like(rng)?, deviation)?)?;
        }
    }
    Ok(gradients)
}

/// Trains a classifier with per-sample gradient clipping.
#[derive(Parser)]
struct Options {
    /// The largest norm that one sample's gradient may have
    #[arg(long, default_value_t = 1.0)]
    max_norm: f64,
    /// The standard deviation of the noise on the summed gradient, as a multiple of that norm
    #[arg(long, default_value_t = 1.0)]
    noise: f64,
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

fn main() -> Result<()> {
    let (options, rng) = (Options::parse(), &mut Rng::new(0));
    let (mut model, mut optimizer) = (Classifier::new(Hidden(32), rng, &options.device), Adam::new(1e-2));
    for _ in 0..STEPS {
        let gradients = private_gradients(&model, &options, rng)?;
        optimizer.step(&mut model, &gradients)?;
    }

    let (points, labels) = sample(rng, &options.device)?;
    let guesses = vmap(Batch, &points, |point| model.forward(point).argmax(Spiral))?;
    println!(
        "share of new points misclassified: {:.3}",
        guesses.to_int().ne(&labels).to_float().mean(Batch).item::<f32>()?
    );
    Ok(())
}
