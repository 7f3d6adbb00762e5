//! Trains a small byte-level GPT on a text, reports its validation loss, and prints a sample.
//!
//! ```sh
//! cargo run --release --example gpt -- --text FILE --steps 300
//! ```
//!
//! A run can stop and go on. `--steps 100 --save FILE` and then `--steps 300 --resume FILE` give the weights of
//! `--steps 300`, bit for bit.

mod model;
mod text;
mod training;

use clap::{Parser, ValueEnum};
use dimwise::{Result, prelude::*};
use model::{CONTEXT, Gpt};
use std::{error::Error, path::PathBuf, process::ExitCode};
use text::{Text, batch};
use training::{BATCH, Training};

const SAMPLE_BYTES: usize = 300;
const TEMPERATURE: f64 = 0.7;

/// Trains a small byte-level GPT.
#[derive(Parser)]
struct Options {
    /// The file to learn from [default: some of dimwise's own docs and source]
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
    /// How many batches to train on in all, counting those of a resumed run
    #[arg(long, value_name = "N", default_value_t = 300)]
    steps: u64,
    /// Decides the initial weights, the batches and the sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The step at which the learning rate reaches its floor [default: 300, or that of the resumed run]
    #[arg(long, value_name = "N")]
    decay_steps: Option<u64>,
    /// Write a checkpoint here every 100 steps, and at the end
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Go on from this checkpoint, whose random state replaces the seed
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// Where to run
    #[arg(long, value_enum, default_value_t = DeviceName::Cpu)]
    device: DeviceName,
}

#[derive(Clone, Copy, ValueEnum)]
enum DeviceName {
    /// The CPU, op by op
    Cpu,
    /// The CPU, with each step recorded and fused first
    Lazy,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let device = match options.device {
        DeviceName::Cpu => Cpu.to_any(),
        DeviceName::Lazy => Lazy::new(Cpu).to_any(),
    };
    match run(&options, &device) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run<Dev: Device>(options: &Options, device: &Dev) -> Result<(), Box<dyn Error>> {
    let text = Text::load(options.text.as_deref())?;
    let mut training = Training::new(options.seed, device);
    if let Some(path) = &options.resume {
        training.resume(path)?;
        let (path, done, total) = (path.display(), training.step, options.steps);
        if done > total {
            return Err(format!("{path} is at step {done} already, past --steps {total}, which is the total").into());
        }
        eprintln!("resuming {path} at step {done}");
    }
    training.decay_steps = options.decay_steps.unwrap_or(training.decay_steps);
    eprintln!("training {} parameters on {} bytes", training.model.parameter_count(), text.training.len());
    training.run_until(options.steps, &text, options.save.as_deref(), device)?;

    let Training { mut model, mut rng, .. } = training;
    model.freeze();
    println!("validation loss: {:.4}", validation_loss(&model, &text, device)?);
    let sample = String::from_utf8_lossy(&sample(&model, &mut rng, device)?).into_owned();
    println!("\n{}", sample.replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), "\u{fffd}"));
    Ok(())
}

/// In nats a byte.
fn validation_loss<Dev: Device>(model: &Gpt<Dev>, text: &Text, device: &Dev) -> Result<f64> {
    let (mut total, mut predictions) = (0.0, 0.0);
    for alike in text.validation_windows().chunk_by(|a, b| a.len() == b.len()) {
        for windows in alike.chunks(BATCH) {
            let count = (windows.len() * (windows[0].len() - 1)) as f64;
            total += count * model.loss(&batch(windows, device)?)?.item::<f64>()?;
            predictions += count;
        }
    }
    Ok(total / predictions)
}

fn sample<Dev: Device>(model: &Gpt<Dev>, rng: &mut Rng, device: &Dev) -> Result<Vec<u8>> {
    let mut bytes = vec![b'\n'];
    for _ in 0..SAMPLE_BYTES {
        let context = batch(&[&bytes[bytes.len().saturating_sub(CONTEXT)..]], device)?;
        let chances = (model.forward(&context)?.slice(s![0, -1]) / TEMPERATURE).softmax(Last);
        bytes.push(chances.multinomial(One, Replacement::With, rng)?.item()?);
    }
    Ok(bytes.split_off(1))
}
