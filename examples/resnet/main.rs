//! Says what a picture shows, with a ResNet, or with a ViT or DINOv2 that has a classifier.
//!
//! ```sh
//! cargo run --release --example resnet -- photo.jpg
//! ```

#[path = "../pretrained/exit.rs"]
mod exit;

use clap::Parser;
use dimwise::AnyDevice;
use dimwise_models::{ImageClassifier, Picture, Prediction, Pretrained};
use std::io::{self, Write};
use std::{error::Error, path::PathBuf, process::ExitCode};

/// Prints the five likeliest classes of a picture, each with its chance, index and name.
#[derive(Parser)]
struct Options {
    /// A JPEG or PNG file
    image: PathBuf,
    /// A Hugging Face id, or a folder
    #[arg(long, value_name = "ID|FOLDER", default_value = "timm/resnet18.a1_in1k")]
    model: String,
    /// The classes' names, one on each line [default: the model's own, or ImageNet's from Hugging Face]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Where to compute: cpu, lazy, cuda, cuda:N, lazy-cuda or best
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: AnyDevice,
}

fn main() -> ExitCode {
    exit::code(run(Options::parse()))
}

fn run(Options { image, model, labels, device }: Options) -> Result<(), Box<dyn Error>> {
    let (picture, mut classifier) = (Picture::open(image)?, ImageClassifier::open(model, &device)?);
    if let Some(file) = labels {
        classifier.model.labels.rename_from(file)?;
    }
    for Prediction { index, label, score, .. } in classifier.classify(&picture)?.iter().take(5) {
        writeln!(io::stdout(), "{:6.2}%  {index:4}  {label}", 100.0 * score)?;
    }
    Ok(())
}
