//! Says how alike sentences are in meaning, with a BERT that was trained for it.
//!
//! ```sh
//! cargo run --release --example embed -- "A cat sleeps." "The kitten is napping." "Prices rose."
//! ```

#[path = "../pretrained/exit.rs"]
mod exit;

use clap::Parser;
use dimwise::prelude::*;
use dimwise_models::{Embedder, Pretrained, axes::Feature};
use std::io::{self, Write};
use std::{error::Error, num::NonZeroUsize, process::ExitCode};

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
    exit::code(run(Options::parse()))
}

fn run(Options { sentences, model, batch, device }: Options) -> Result<(), Box<dyn Error>> {
    let mut embedder = Embedder::open(model, &device)?;
    embedder.batch_size = batch;
    let embeddings = embedder.embed(&sentences)?.normalize(Feature, 2.0, 1e-12);
    let similarities = einsum!("a f, b f -> a b", embeddings, embeddings).to_vec::<f32>()?;

    let mut stdout = io::stdout().lock();
    for (row, sentence) in similarities.chunks(sentences.len()).zip(&sentences) {
        row.iter().try_for_each(|similarity| write!(stdout, "{similarity:7.4} "))?;
        writeln!(stdout, " {}", sentence.replace(char::is_control, " "))?;
    }
    Ok(())
}
