//! The tiny models of `tests/reference/gguf_models.py`.

use crate::support::{assert_near, reference};
use dimwise::{Cpu, Result, io::Weights};
use dimwise_models::axes::{Batch, Seq, Tokens};
use dimwise_models::{LanguageModel, Pretrained};
use std::fs;
use std::path::{Path, PathBuf};

/// A text, its ids and their text.
pub type Sample = (String, Vec<u32>, String);

pub fn cases() -> Vec<PathBuf> {
    let folders = fs::read_dir(reference("gguf_models").join("cases")).unwrap();
    Vec::from_iter(folders.map(|folder| folder.unwrap().path()))
}

pub fn samples(case: &Path) -> Vec<Sample> {
    serde_json::from_str(&fs::read_to_string(case.join("answers/texts.json")).unwrap()).unwrap()
}

pub fn assert_gives_transformers_logits(case: &Path, file: &Path) -> Result<()> {
    let answers = Weights::open(case.join("answers/tensors.safetensors"))?;
    let tokens: Tokens = answers.get("tokens", (Batch, Seq), &Cpu)?;
    let logits = LanguageModel::open(file, &Cpu)?.logits(&tokens, None)?;
    assert_near(
        &format!("{} of {}", file.display(), case.display()),
        logits.as_dyn(),
        &answers.get_dyn("logits")?,
        1e-4,
    );
    Ok(())
}
