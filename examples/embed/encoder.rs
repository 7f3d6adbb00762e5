//! From sentences to vectors: the settings, the tokenizer and the model together.

use super::model::{Batch, Bert, Hidden, Seq, Sizes, Vocab};
use crate::{common::Repository, tokenizer};
use anyhow::{Error, Result, ensure};
use dimwise::{io::LoadOptions, prelude::*};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

pub struct Encoder<Dev: Device> {
    tokenizer: Tokenizer,
    model: Bert<Dev>,
    device: Dev,
}

#[derive(Default, Deserialize)]
struct SentenceSettings {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

impl<Dev: Device> Encoder<Dev> {
    pub fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        refuse_other_models(repository)?;
        let sizes: Sizes = repository.json("config.json")?;
        let (hidden, heads) = (sizes.hidden_size, sizes.num_attention_heads);
        ensure!(
            heads > 0 && hidden.is_multiple_of(heads),
            "a hidden_size of {hidden} does not split into {heads} heads"
        );

        let settings: SentenceSettings = repository.optional_json("sentence_bert_config.json")?.unwrap_or_default();
        ensure!(!settings.do_lower_case, "sentence_bert_config.json sets do_lower_case, which is not implemented");
        let max_length = settings.max_seq_length.unwrap_or(usize::MAX).min(sizes.max_position_embeddings);
        ensure!(max_length > 2, "a limit of {max_length} tokens leaves no room for a sentence");
        let mut tokenizer = tokenizer::load(repository)?;
        let truncation = TruncationParams { max_length, ..Default::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(Error::from_boxed)?;
        tokenizer.with_padding(Some(PaddingParams::default()));

        let mut model = Bert::new(&sizes, &mut Rng::new(0), device);
        let options = LoadOptions::new().ignore_unexpected("pooler.*").ignore_unexpected("embeddings.position_ids");
        repository.weights()?.load_into_with(&mut model, options.free_first())?;
        model.freeze();
        Ok(Encoder { tokenizer, model, device: device.clone() })
    }

    /// A vector of length 1 for each sentence. A sentence past the model's limit is cut short.
    pub fn embed(&self, sentences: &[String]) -> Result<Tensor<Float, (Batch, Hidden), Dev>> {
        let padded = self.tokenizer.encode_batch(sentences.to_vec(), true).map_err(Error::from_boxed)?;
        let dims = (Batch(padded.len()), Seq(padded.first().map_or(0, Encoding::len)));
        let gather = |field: fn(&Encoding) -> &[u32]| -> dimwise::Result<Tensor<Int, _, _>> {
            Tensor::from_vec(padded.iter().flat_map(field).copied().collect::<Vec<u32>>(), dims, &self.device)
        };
        let ids = gather(Encoding::get_ids)?.pointing_into(Vocab);
        Ok(self.model.embed(&ids, &Keep(gather(Encoding::get_attention_mask)?.to_bool()))?)
    }
}

/// Such a model might load, and then give wrong vectors.
fn refuse_other_models(repository: &Repository) -> Result<()> {
    let config: Map<String, Value> = repository.json("config.json")?;
    for (key, known) in [("model_type", "bert"), ("hidden_act", "gelu"), ("position_embedding_type", "absolute")] {
        if let Some(value) = config.get(key) {
            ensure!(value == known, "config.json sets {key} to {value}, but only \"{known}\" is implemented");
        }
    }
    let pooling: Map<String, Value> = repository.optional_json("1_Pooling/config.json")?.unwrap_or_default();
    for (key, value) in pooling.iter().filter(|(key, _)| key.starts_with("pooling_mode")) {
        let is_fine = key == "pooling_mode_mean_tokens" || value == false || value == "mean";
        ensure!(is_fine, "1_Pooling/config.json sets {key} to {value}, but only mean pooling is implemented");
    }
    for module in repository.optional_json::<Vec<Value>>("modules.json")?.unwrap_or_default() {
        let name = module["type"].as_str().and_then(|path| path.rsplit('.').next()).unwrap_or_default();
        let is_known = ["Transformer", "Pooling", "Normalize"].contains(&name);
        ensure!(is_known, "modules.json has the module {}, which is not implemented", module["type"]);
    }
    Ok(())
}
