//! Trains a convolutional net on Fashion-MNIST, reports its test accuracy, and draws its loss curve.
//!
//! ```sh
//! sudo apt-get install dataset-fashion-mnist
//! cargo run --release --example fashion -- --plot loss.svg
//! ```

mod data;
mod model;
mod plot;

use clap::Parser;
use data::{Class, Example, Examples};
use dimwise::{
    Result,
    optim::{AdamW, Batches, Group, Schedule},
    prelude::*,
};
use indicatif::{ProgressBar, ProgressStyle};
use model::{Batch, Net};
use std::{error::Error, fs, path::PathBuf, process::ExitCode};

const BATCH: Batch = Batch(64);
const PEAK_LR: f64 = 6e-3;

/// Trains a convolutional net on Fashion-MNIST.
#[derive(Parser)]
struct Options {
    /// The folder with the four IDX files, gzipped or plain
    #[arg(long, value_name = "DIR", default_value = "/usr/share/datasets/fashion-mnist")]
    data: PathBuf,
    /// Where to write the loss curve, as SVG
    #[arg(long, value_name = "FILE", default_value = "fashion-loss.svg")]
    plot: PathBuf,
    /// How many times to go through the training images
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    epochs: u16,
    /// Decides the initial weights and the batches
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

fn main() -> ExitCode {
    let options = Options::parse();
    match run(&options, &options.device) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run<Dev: Device>(options: &Options, device: &Dev) -> Result<(), Box<dyn Error>> {
    let training = Examples::load(&options.data, "train", device)?;
    let test = Examples::load(&options.data, "t10k", device)?;
    let cannot_plot = |error: Box<dyn Error>| format!("cannot write {}: {error}", options.plot.display());
    // A bad path should show before the training, not after it.
    fs::File::options().create(true).append(true).open(&options.plot).map_err(|error| cannot_plot(error.into()))?;

    let mut rng = Rng::new(options.seed);
    let mut model = Net::new(&mut rng, device);
    eprintln!("training {} parameters on {} images", model.parameter_count(), training.count());
    let losses = train(&mut model, &training, options.epochs.into(), &mut rng)?;

    model.eval();
    model.freeze();
    let result = format!("test accuracy: {:.2}%", 100.0 * accuracy(&model, &test)?);
    println!("{result}");
    plot::loss_curve(&options.plot, &losses, &format!("Fashion-MNIST, {result}")).map_err(cannot_plot)?;
    eprintln!("the loss curve is in {}", options.plot.display());
    Ok(())
}

/// Gives the loss at each step.
fn train<Dev: Device>(model: &mut Net<Dev>, data: &Examples<Dev>, epochs: u64, rng: &mut Rng) -> Result<Vec<f64>> {
    let batches = Batches::new(data.count(), BATCH).shuffled(rng);
    let steps = epochs * batches.len() as u64;
    let gains_and_biases = Group::matching(|_, value| value.rank() < 2).weight_decay(0.0);
    let mut optimizer = AdamW::new(PEAK_LR).betas(0.9, 0.99).weight_decay(0.1).group(gains_and_biases);
    let schedule = Schedule::cosine(PEAK_LR, 0.0, steps).warm_up(steps / 5);

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}  {eta} left").expect("the template is valid");
    let (progress, mut losses) = (ProgressBar::new(steps).with_style(style), Vec::new());
    for epoch in 0..epochs {
        for (images, labels) in batches.of(&data.images, Example, epoch).zip(batches.of(&data.labels, Example, epoch)) {
            let loss = cross_entropy(&model.forward(&images), &labels, Class)?;
            optimizer.set_lr(schedule.lr(losses.len() as u64));
            optimizer.step(model, &loss.backward()?)?;
            losses.push(loss.item::<f64>()?);

            let recent = &losses[losses.len().saturating_sub(100)..];
            let mean = recent.iter().sum::<f64>() / recent.len() as f64;
            progress.set_message(format!("epoch {}/{epochs}  loss {mean:.3}", epoch + 1));
            progress.inc(1);
        }
        // The bar draws only on a terminal, and a log should show progress too.
        if progress.is_hidden() {
            eprintln!("{}", progress.message());
        }
    }
    progress.finish();
    Ok(losses)
}

fn accuracy<Dev: Device>(model: &Net<Dev>, data: &Examples<Dev>) -> Result<f64> {
    let batches = Batches::new(data.count(), BATCH);
    let mut correct = 0.0;
    for (images, labels) in batches.of(&data.images, Example, 0).zip(batches.of(&data.labels, Example, 0)) {
        correct += model.forward(&images).argmax(Class).eq(&labels).to_float().sum_all().item::<f64>()?;
    }
    Ok(correct / data.count() as f64)
}
