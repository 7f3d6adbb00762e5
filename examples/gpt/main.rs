//! Trains a small byte-level GPT on a text, reports its validation loss, and prints a sample.
//!
//! ```sh
//! cargo run --release --example gpt -- --text FILE --steps 300
//! ```
//!
//! A run can stop and go on. `--steps 100 --save FILE` and then `--steps 300 --resume FILE` give the weights of
//! `--steps 300`, bit for bit.
//!
//! With the `mpi` feature, the ranks of a job divide each batch among them:
//!
//! ```sh
//! cargo build --release --example gpt --features mpi
//! mpirun -n 2 --bind-to none target/release/examples/gpt --batch 32
//! ```

mod model;
mod text;
mod training;

use clap::Parser;
use dimwise::{Result, distributed::World, prelude::*};
use model::{CONTEXT, Gpt};
use std::{error::Error, num::NonZero, path::PathBuf, process::ExitCode};
use text::{Text, batch};
use training::Training;

const VALIDATION_BATCH: usize = 16;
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
    /// How many windows of text a step trains on, over all ranks [default: 16, or that of the resumed run]
    #[arg(long, value_name = "N")]
    batch: Option<NonZero<usize>>,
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
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

fn main() -> ExitCode {
    let options = Options::parse();
    match World::run(|world| run(&options, world, &options.device)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // In one write, so that the lines of several ranks do not mix.
            let line = format!("error: {error}\n");
            eprint!("{line}");
            ExitCode::FAILURE
        }
    }
}

fn run<Dev: Device>(options: &Options, world: &World, device: &Dev) -> Result<(), Box<dyn Error>> {
    let log = |line: String| {
        if world.rank() == 0 {
            eprintln!("{line}");
        }
    };
    let text = Text::load(options.text.as_deref())?;
    let mut training = Training::new(options.seed, device);
    if let Some(path) = &options.resume {
        training.resume(path)?;
        let (path, done, total) = (path.display(), training.step, options.steps);
        if done > total {
            return Err(format!("{path} is at step {done} already, past --steps {total}, which is the total").into());
        }
        log(format!("resuming {path} at step {done}"));
    }
    training.decay_steps = options.decay_steps.unwrap_or(training.decay_steps);
    training.batch = options.batch.unwrap_or(training.batch);
    log(format!("training {} parameters on {} bytes", training.model.parameter_count(), text.training.len()));
    if world.size() > 1 {
        log(format!("ranks: {}, threads of rank 0: {}", world.size(), Cpu::thread_count()));
    }
    training.run_until(options.steps, &text, options.save.as_deref(), world, device)?;

    let Training { mut model, mut rng, .. } = training;
    model.freeze();
    let loss = validation_loss(&model, &text, world, device)?;
    if world.rank() == 0 {
        println!("validation loss: {loss:.4}");
        let sample = String::from_utf8_lossy(&sample(&model, &mut rng, device)?).into_owned();
        println!("\n{}", sample.replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), "\u{fffd}"));
    }
    Ok(())
}

/// In nats a byte.
fn validation_loss<Dev: Device>(model: &Gpt<Dev>, text: &Text, world: &World, device: &Dev) -> Result<f64> {
    let (all, mut total, mut predictions) = (text.validation_windows(), 0.0, 0);
    for alike in all[world.share_of(all.len())].chunk_by(|a, b| a.len() == b.len()) {
        for windows in alike.chunks(VALIDATION_BATCH) {
            let count = windows.len() * (windows[0].len() - 1);
            total += count as f64 * model.loss(&batch(windows, device)?)?.item::<f64>()?;
            predictions += count;
        }
    }
    world.average(total / predictions as f64, predictions)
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
