//! Language models in GGUF files.

mod names;
mod tensors;

pub(super) use names::{ExpertNames, Names};

use super::config::{Architecture, Settings};
use super::{LanguageModel, gpt2::Gpt2Config, llama::Family, llama::LlamaConfig};
use crate::axes::{Hidden, Vocab};
use crate::encoder::config::require_layers;
use crate::error::{ensure, error};
use crate::gguf::{Draft, Gguf};
use crate::{Config, Mix, pretrained::filled};
use dimwise::{Result, prelude::*};
use serde_json::Value;
use std::{fmt::Display, path::Path};

const TABLE: &str = "token_embd.weight";

/// The keys that every architecture has.
const SHARED_KEYS: [&str; 9] = [
    "attention.causal",
    "attention.head_count",
    "attention.head_count_kv",
    "attention.layer_norm_epsilon",
    "attention.layer_norm_rms_epsilon",
    "block_count",
    "context_length",
    "embedding_length",
    "feed_forward_length",
];

/// Keys that change no answer. The embedding has the size of the vocabulary.
const IDLE_KEYS: [&str; 3] = ["rope.scaling.finetuned", "tensor_data_layout", "vocab_size"];

impl<Dev: Device> LanguageModel<Dev> {
    /// Writes the config and the weights as a GGUF file, which [`Pretrained::open`](crate::Pretrained::open) reads.
    ///
    /// Matrices stay in their precision or scheme, and norms and biases become f32. The file has no tokenizer, which
    /// `TextGenerator::save_gguf` adds.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// # use dimwise_models::{Config, LanguageModel, Pretrained};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("tiny.gguf");
    /// let json = r#"{"model_type": "qwen3", "vocab_size": 50, "hidden_size": 32, "intermediate_size": 64,
    ///     "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}"#;
    /// let mut model = LanguageModel::new(&Config::parse("config.json", json)?, &mut Rng::new(0), &Cpu)?;
    /// model.quantize(Scheme::Q8_0)?;
    /// model.save_gguf(&path)?;
    /// assert_eq!(LanguageModel::open(&path, &Cpu)?.model_type(), "qwen3");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written, or GGUF has no way to say what the model does, as for an adapter that is not merged
    /// or a uniform scheme. The [guide](crate::guide::gguf) lists the cases. A file that was there is then left as it was.
    pub fn save_gguf(&self, path: impl AsRef<Path>) -> Result<()> {
        Draft::save(path.as_ref(), |draft| {
            draft.section("tokenizer.ggml").set("model", "no_vocab");
            self.write_gguf(draft)
        })
    }

    pub(crate) fn write_gguf(&self, draft: &mut Draft) -> Result<()> {
        write(self, &self.settings, &self.architecture, draft)
    }

    pub(super) fn from_gguf(file: &Gguf, mix: Option<&Mix>, device: &Dev) -> Result<Self> {
        let (settings, architecture) = read(file)?;
        let names = names(&architecture);
        let blank = LanguageModel::build(settings, architecture, &mut Rng::new(0), &Meta);
        let (weights, options) = (&file.weights, names.load_options());
        let mix = mix.map(|mix| blank.informed_by_file(mix, weights, &options)).transpose()?;
        let mut model = filled(&blank, weights, options, mix.as_ref(), device)?;
        tensors::restore_norms(&mut model, &names)?;
        Ok(model)
    }
}

fn names(architecture: &Architecture) -> Names {
    match architecture {
        Architecture::Llama(own) => own.gguf_names(),
        Architecture::Gpt2(_) => Gpt2Config::gguf_names(),
    }
}

fn read(file: &Gguf) -> Result<(Settings, Architecture)> {
    let general = file.settings("general");
    let name: String = general.required("architecture")?;
    let family = Family::ALL.into_iter().find(|family| family.gguf_architecture() == name);
    if family.is_none() && name != "gpt2" {
        let mut known = Family::ALL.map(Family::gguf_architecture).to_vec();
        known.dedup();
        let problem = format!("is {name:?}, but only {} and gpt2 are implemented", known.join(", "));
        return Err(general.fault("architecture", problem));
    }
    let config = &file.settings(&name);
    let own_keys = if family.is_some() { LlamaConfig::GGUF_KEYS } else { &[] };
    let is_known = |key: &&str| [&SHARED_KEYS[..], &IDLE_KEYS, own_keys].iter().any(|keys| keys.contains(key));
    if let Some(key) = config.keys().find(|key| !is_known(key)) {
        return Err(config.fault(&key.escape_debug().to_string(), "is set, which is not implemented"));
    }
    config.only("attention.causal", true)?;
    // Such weights have their usual names and shapes, but are meant for activations that have been rotated.
    let rotation = file.settings("prism.hadamard");
    if let Some(key) = rotation.keys().next() {
        return Err(rotation.fault(&key.escape_debug().to_string(), "is set, which is not implemented"));
    }

    let layers = config.size("block_count", None)?;
    require_layers(config, "block_count", layers, &file.weights, "blk.")?;
    let [rows, _] = file.matrix_shape(TABLE)?;
    let vocab = config.with("vocab_size", rows.into()).size("vocab_size", None)?;
    let mut settings = Settings {
        model_type: "gpt2",
        vocab: Vocab(vocab),
        hidden: Hidden(config.size("embedding_length", None)?),
        layers,
        longest_context: 0,
        is_tied: !file.weights.contains("output.weight"),
        logit_cap: None,
        initial_deviation: 0.02,
    };
    let architecture = match family {
        Some(family) => Architecture::Llama(LlamaConfig::from_gguf(file, config, family, &mut settings)?.into()),
        None => Architecture::Gpt2(Gpt2Config::from_gguf(config, &mut settings)?),
    };
    Ok((settings, architecture))
}

fn write(model: &dyn Module, settings: &Settings, architecture: &Architecture, draft: &mut Draft) -> Result<()> {
    if let Some((name, _)) = model.linear_layers().into_iter().find(|(_, adapter)| adapter.is_some()) {
        return Err(error!(
            Value,
            "{name} has a LoRA adapter, which a model's file cannot hold. Call `merge_lora` first"
        ));
    }
    let name = match architecture {
        Architecture::Llama(own) => own.family().gguf_architecture(),
        Architecture::Gpt2(_) => "gpt2",
    };
    draft.section("general").set("architecture", name).set("type", "model").set("name", settings.model_type);
    draft.section(name).size("block_count", settings.layers);
    draft.size("embedding_length", settings.hidden.size()).size("vocab_size", settings.vocab.size());
    match architecture {
        Architecture::Llama(own) => own.write_gguf(settings, draft)?,
        Architecture::Gpt2(own) => own.write_gguf(draft)?,
    }
    tensors::write(model, &names(architecture), draft)
}

/// A size that a file may list for each layer, and that must then be the same in all.
pub(super) fn shared_size(config: &Config, key: &str, default: impl Into<Option<usize>>) -> Result<usize> {
    let Some(Value::Array(sizes)) = config.raw(key) else { return config.size(key, default) };
    if sizes.iter().any(|size| *size != sizes[0]) {
        return Err(config.fault(key, "differs from layer to layer, which is not implemented"));
    }
    config.with(key, sizes.first().cloned().unwrap_or_default()).size(key, None)
}

/// Refuses to write a model unless `is_expressible`. `setting` is as its `config.json` has it.
pub(super) fn require(is_expressible: bool, setting: impl Display) -> Result<()> {
    ensure!(is_expressible, Value, "GGUF has no place for {setting} in a model of this type");
    Ok(())
}
