//! Says how alike sentences are in meaning, with a BERT that was trained for it.
//!
//! ```sh
//! cargo run --release --example embed -- "A cat sleeps." "The kitten is napping." "Prices rose."
//! ```

#[path = "../pretrained/common/mod.rs"]
mod common;
mod encoder;
mod model;
#[path = "../pretrained/common/tokenizer.rs"]
mod tokenizer;

use anyhow::Result;
use clap::Parser;
use common::Repository;
use dimwise::prelude::*;
use encoder::Encoder;
use std::{
    io::{self, Write},
    num::NonZeroUsize,
    process::ExitCode,
};

const SAMPLES: [&str; 4] = [
    "A cat sleeps on the windowsill.",
    "The kitten is napping in the sun.",
    "Interest rates rose again in March.",
    "Borrowing money has become more expensive this spring.",
];

/// Prints the cosine similarity of each sentence with each other one.
#[derive(Parser)]
struct Options {
    /// The sentences to compare [default: four samples]
    #[arg(value_name = "SENTENCE", default_values = SAMPLES, hide_default_value = true)]
    sentences: Vec<String>,
    /// A Hugging Face id, or a folder
    #[arg(long, value_name = "ID|FOLDER", default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,
    /// How many sentences to embed at once
    #[arg(long, value_name = "N", default_value = "32")]
    batch: NonZeroUsize,
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

fn main() -> ExitCode {
    let options = Options::parse();
    common::exit_code(run(&options, &options.device))
}

fn run<Dev: Device>(options: &Options, device: &Dev) -> Result<()> {
    let encoder = Encoder::load(&Repository::open(&options.model)?, device)?;
    let batches = options.sentences.chunks(options.batch.get()).map(|batch| encoder.embed(batch));
    let batches = batches.collect::<Result<Vec<_>>>()?;
    let embeddings = cat(&batches, model::Batch);
    let similarities = einsum!("a h, b h -> a b", embeddings, embeddings).to_vec::<f32>()?;

    let mut stdout = io::stdout().lock();
    for (row, sentence) in similarities.chunks(options.sentences.len()).zip(&options.sentences) {
        row.iter().try_for_each(|similarity| write!(stdout, "{similarity:7.4} "))?;
        writeln!(stdout, " {}", sentence.replace(char::is_control, " "))?;
    }
    Ok(())
}
