//! The examples' models against PyTorch, in f32. These tests download the published models.
//!
//! `DIMWISE_PYTHON` names a Python that has torch, transformers, safetensors, numpy and pillow.
//!
//! ```sh
//! DIMWISE_PYTHON=python3 cargo test --release -p dimwise-pretrained --test parity
//! ```

#![allow(dead_code, reason = "the examples' modules also hold what only their command lines use")]

#[path = "../../llama"]
mod llama {
    pub mod chat;
    pub mod config;
    pub mod generate;
    pub mod model;
    pub mod precision;
}
#[path = "../common/mod.rs"]
mod common;
mod quantized;
#[path = "../common/tokenizer.rs"]
mod tokenizer;

use anyhow::{Context, Error, Result, ensure};
use common::Repository;
use dimwise::{io::Weights, prelude::*};
use serde_json::{Value, json};
use std::{env, fs, path::PathBuf, process::Command};
use tempfile::TempDir;

const TOLERANCE: f32 = 1e-3;
const GREEDY_STEPS: usize = 64;

/// Runs one case of `reference.py`, and gives the folder that it wrote to.
fn ask_pytorch(case: &str, request: Value) -> Result<TempDir> {
    let python =
        env::var("DIMWISE_PYTHON").context("set DIMWISE_PYTHON to a Python that has torch and transformers")?;
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("request.json"), request.to_string())?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/parity/reference.py");
    let run = Command::new(&python).args([script, case]).arg(folder.path()).output();
    let output = run.with_context(|| format!("cannot run {python}"))?;
    ensure!(output.status.success(), "reference.py failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(folder)
}

/// Downloads a model, and gives its folder too, so that PyTorch reads the very same files.
fn download(id: &str, files: &[&str]) -> Result<(Repository, PathBuf)> {
    let repository = Repository::open(id)?;
    let folder = repository.file("config.json")?.with_file_name("");
    for name in files.iter().chain(&["model.safetensors"]) {
        repository.file(name)?;
    }
    Ok((repository, folder))
}

#[track_caller]
fn assert_within<D: Dims>(tolerance: f32, ours: &Tensor<Float, D>, answers: &Weights, name: &str) -> Result<()> {
    let theirs = answers.get_dyn(name)?;
    assert_eq!(ours.shape(), theirs.shape(), "the shape of the {name}");
    let difference = ours.as_dyn().sub(&theirs)?.abs()?.amax_all()?.item::<f32>()?;
    println!("{name} of shape {:?}: the largest difference is {difference:.1e}", ours.shape());
    assert!(difference <= tolerance, "the {name} differ from PyTorch's by {difference}");
    Ok(())
}

fn assert_same_language_model(repository: &Repository, answers: &Weights) -> Result<()> {
    use llama::{config::Config, generate::Generator, model::*};

    let model = Config::read(repository)?.load(&repository.weights()?, &Cpu)?;
    let prompts: Tokens<Cpu> = answers.get("prompts", (Batch, Seq), &Cpu)?;
    assert_within(TOLERANCE, &model.logits(&model.forward(&prompts, &mut model.new_cache())?), answers, "logits")?;

    let cache = &mut model.new_cache();
    let parts =
        [model.forward(&prompts.slice(s![.., ..3]), cache)?, model.forward(&prompts.slice(s![.., 3..]), cache)?];
    assert_within(TOLERANCE, &model.logits(&cat(&parts, Seq)), answers, "logits")?;

    let (prompt, greedy) = (prompts.slice(s![0]).to_vec::<u32>()?, answers.get_dyn("greedy")?.to_vec::<u32>()?);
    let start = || Generator::new(&model, prompt.clone(), &Cpu);
    for (mut generator, way) in [(start(), "with"), (start().without_cache(), "without")] {
        let tokens = (0..GREEDY_STEPS).map(|_| generator.next_token()).collect::<Result<Vec<_>, _>>()?;
        assert_eq!(tokens, greedy, "the greedy tokens {way} the cache");
    }
    Ok(())
}

#[test]
fn smollm2_matches() -> Result<()> {
    let prompt = "In 1905, a clerk in Zürich wrote";
    let (repository, folder) =
        download("HuggingFaceTB/SmolLM2-135M-Instruct", &["tokenizer.json", "tokenizer_config.json"])?;
    let out = ask_pytorch("llama", json!({ "model": folder, "prompt": prompt }))?;
    let answers = Weights::open(&out)?;

    let (tokenizer, chat) = (tokenizer::load(&repository)?, llama::chat::Chat::read(&repository)?.prompt(prompt)?);
    for (name, text, add_special_tokens) in [("prompts", prompt, true), ("chat", &chat, false)] {
        let tokens = tokenizer.encode(text, add_special_tokens).map_err(Error::from_boxed)?;
        assert_eq!(tokens.get_ids(), answers.get_dyn(name)?.to_vec::<u32>()?, "the tokens of the {name}");
    }
    assert_same_language_model(&repository, &answers)
}

#[test]
fn tiny_random_llamas_match() -> Result<()> {
    let out = ask_pytorch("tiny_llamas", json!({}))?;
    for variant in ["grouped", "linear", "llama3"] {
        let folder = out.path().join(variant);
        let repository = Repository::open(&folder.join("model").to_string_lossy())?;
        assert!(repository.find("model.safetensors.index.json")?.is_some(), "{variant} is not in shards");
        assert_same_language_model(&repository, &Weights::open(&folder)?)?;
    }
    Ok(())
}
