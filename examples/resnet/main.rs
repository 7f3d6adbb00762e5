//! Says what a picture shows, with one of timm's ResNets.
//!
//! ```sh
//! cargo run --release --example resnet -- photo.jpg
//! ```

#[path = "../pretrained/common/mod.rs"]
mod common;
mod config;
mod model;
mod picture;

use anyhow::{Result, ensure};
use clap::Parser;
use common::Repository;
use config::Config;
use dimwise::prelude::*;
use model::Class;
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

const SHOWN: usize = 5;

/// timm's models do not name ImageNet's classes. This one's `config.json` does, in the same order.
const NAMES_IMAGENET_CLASSES: &str = "microsoft/resnet-50";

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
    let options = Options::parse();
    common::exit_code(run(&options, &options.device))
}

fn run<Dev: Device>(options: &Options, device: &Dev) -> Result<()> {
    let picture = picture::read(&options.image)?;
    let repository = Repository::open(&options.model)?;
    let config: Config = repository.json("config.json")?;
    let names = class_names(options, &config)?;
    let input = config.pretrained_cfg.apply(&picture, device)?;

    let chances = config.load(&repository, device)?.forward(&input).softmax(Class);
    let (chances, classes) = chances.topk(SHOWN.min(config.num_classes), Class);
    for (chance, class) in chances.to_vec::<f32>()?.into_iter().zip(classes.to_vec::<i64>()?) {
        let name = names.get(class as usize).map(|name| format!("  {name}")).unwrap_or_default();
        writeln!(io::stdout(), "{:6.2}%  {class:4}{name}", 100.0 * chance)?;
    }
    Ok(())
}

/// A name for each class, or none at all.
fn class_names(options: &Options, config: &Config) -> Result<Vec<String>> {
    if let Some(path) = &options.labels {
        let names: Vec<_> = common::read_text(path)?.trim_end().lines().map(str::to_owned).collect();
        let (found, classes) = (names.len(), config.num_classes);
        ensure!(found == classes, "{} has {found} lines, but the model has {classes} classes", path.display());
        return Ok(names);
    }
    if let Some(names) = &config.label_names {
        return Ok(names.clone());
    }
    // Whoever gives a folder expects no use of the network.
    if !config.is_for_imagenet() || Path::new(&options.model).is_dir() {
        return Ok(Vec::new());
    }
    Ok(imagenet_names().unwrap_or_else(|error| {
        eprintln!("warning: the classes have no names: {error:#}");
        Vec::new()
    }))
}

fn imagenet_names() -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Named {
        id2label: BTreeMap<usize, String>,
    }
    let named: Named = Repository::open(NAMES_IMAGENET_CLASSES)?.json("config.json")?;
    Ok(named.id2label.into_values().collect())
}
