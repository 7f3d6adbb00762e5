//! Trains a small byte-level GPT on a text, reports its validation loss, and prints a sample.
//!
//! ```sh
//! cargo run --release --example gpt -- --text FILE --steps 300
//! ```

mod model;
mod text;

use clap::Parser;
use dimwise::{
    Result,
    optim::{AdamW, Group, Schedule},
    prelude::*,
};
use indicatif::{ProgressBar, ProgressStyle};
use model::{CONTEXT, Gpt};
use std::{error::Error, path::PathBuf, process::ExitCode, time::Instant};
use text::{Text, batch};

const BATCH: usize = 16;
const PEAK_LR: f64 = 3e-3;
const SAMPLE_BYTES: usize = 300;
const TEMPERATURE: f64 = 0.7;

/// Trains a small byte-level GPT.
#[derive(Parser)]
struct Options {
    /// The file to learn from [default: some of dimwise's own docs and source]
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
    /// How many batches to train on
    #[arg(long, value_name = "N", default_value_t = 300)]
    steps: u64,
    /// Decides the initial weights, the batches and the sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn main() -> ExitCode {
    match run(&Options::parse(), &Cpu) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run<Dev: Device>(options: &Options, device: &Dev) -> Result<(), Box<dyn Error>> {
    let text = Text::load(options.text.as_deref())?;
    let mut rng = Rng::new(options.seed);
    let mut model = Gpt::new(&mut rng, device);
    eprintln!("training {} parameters on {} bytes", model.parameter_count(), text.training.len());
    train(&mut model, &text, options.steps, &mut rng, device)?;

    model.freeze();
    println!("validation loss: {:.4}", validation_loss(&model, &text, device)?);
    let sample = String::from_utf8_lossy(&sample(&model, &mut rng, device)?).into_owned();
    println!("\n{}", sample.replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), "\u{fffd}"));
    Ok(())
}

fn train<Dev: Device>(model: &mut Gpt<Dev>, text: &Text, steps: u64, rng: &mut Rng, device: &Dev) -> Result<()> {
    let gains_and_biases = Group::matching(|_, value| value.rank() < 2).weight_decay(0.0);
    let mut optimizer = AdamW::new(PEAK_LR).betas(0.9, 0.99).weight_decay(0.1).group(gains_and_biases);
    let schedule = Schedule::cosine(PEAK_LR, PEAK_LR / 10.0, steps).warm_up(steps / 20);

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}  {eta} left").expect("the template is valid");
    let (progress, start) = (ProgressBar::new(steps).with_style(style), Instant::now());
    for step in 0..steps {
        let loss = model.loss(&batch(&text.training_windows(BATCH, rng)?, device)?)?;
        optimizer.set_lr(schedule.lr(step));
        optimizer.step(model, &loss.backward()?)?;

        let done = step + 1;
        let rate = done as f64 * (BATCH * CONTEXT) as f64 / start.elapsed().as_secs_f64();
        progress.set_message(format!("loss {:.3}  {rate:.0} tokens/s", loss.item::<f32>()?));
        progress.inc(1);
        // The bar draws only on a terminal, and a log should show progress too.
        if progress.is_hidden() && (done % steps.div_ceil(10) == 0 || done == steps) {
            eprintln!("{done}/{steps}  {}", progress.message());
        }
    }
    progress.finish();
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
