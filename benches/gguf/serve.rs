//! The protocol that `compare_gguf.py` speaks. llama.cpp's side uses this file too.
//!
//! A side is started with a model's path and the longest context. Each line on stdin gets one line of seconds:
//!
//! | request | what is timed |
//! |---|---|
//! | `prefill N` | reading a prompt of so many tokens into an empty cache, and choosing the next |
//! | `decode N` | the median of so many more tokens, each read and followed by a choice |

use std::{env, error::Error, io, process::ExitCode, time::Instant};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// Every vocabulary has these.
const ORDINARY_TOKENS: std::ops::Range<usize> = 1000..30_000;

pub trait Side {
    fn forget(&mut self) -> Outcome<()>;

    /// Reads more tokens, and finds the likeliest to follow.
    fn read(&mut self, tokens: &[i32]) -> Outcome<()>;
}

/// Gives `run` the model's path and the longest context.
pub fn main(run: fn(&str, u32) -> Outcome<()>) -> ExitCode {
    let outcome = match &Vec::from_iter(env::args().skip(1))[..] {
        [model, context, ..] => context.parse().map_err(Into::into).and_then(|context| run(model, context)),
        _ => Err("give a model and the longest context, or run compare_gguf.py".into()),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Answers requests until stdin ends.
pub fn serve(side: &mut dyn Side) -> Outcome<()> {
    for line in io::stdin().lines() {
        let line = line?;
        let (request, count) = line.split_once(' ').unwrap_or_default();
        let tokens = Vec::from_iter(ORDINARY_TOKENS.cycle().step_by(997).take(count.parse()?).map(|id| id as i32));
        let at_once = match request {
            "prefill" => side.forget().map(|()| tokens.len())?,
            "decode" => 1,
            _ => return Err(format!("`{line}` is not prefill N or decode N").into()),
        };
        let mut samples = Vec::new();
        for tokens in tokens.chunks(at_once.max(1)) {
            let start = Instant::now();
            side.read(tokens)?;
            samples.push(start.elapsed().as_secs_f64());
        }
        samples.sort_by(f64::total_cmp);
        println!("{}", samples.get(samples.len() / 2).ok_or("there must be at least one token")?);
    }
    Ok(())
}
