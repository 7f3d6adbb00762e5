//! Reading a model's weights.

use super::LanguageModel;
use super::config::{self, Architecture};
use crate::axes::{Hidden, Vocab};
use crate::{Pretrained, Repository, pretrained::filled};
use dimwise::{Result, io::Weights, prelude::*};

const HEAD: &str = "lm_head.weight";

impl<Dev: Device> Pretrained<Dev> for LanguageModel<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let config = repository.config("config.json")?;
        let (mut settings, architecture) = config::read(&config)?;
        let weights = repository.weights()?;
        let (mut options, table) = match &architecture {
            Architecture::Llama(own) => (own.load_options(&config, &weights)?, "model.embed_tokens.weight"),
            Architecture::Gpt2(own) => (own.load_options(&config, &weights)?, "transformer.wte.weight"),
        };

        // A tied model's file may hold either name or both. As in transformers, two tensors that differ are not tied.
        let holds = |key: &&str| weights.contains(key) || weights.is_quantized(key);
        if settings.is_tied && holds(&HEAD) {
            let unprefixed = table.split_once('.').map_or(table, |(_, rest)| rest);
            match [table, unprefixed].into_iter().find(holds) {
                None => options = options.rename(HEAD, table),
                Some(table) if are_equal(&weights, table, HEAD)? => options = options.ignore_unexpected(HEAD),
                Some(_) => settings.is_tied = false,
            }
        }
        filled(&LanguageModel::build(settings, &architecture, &mut Rng::new(0), &Meta), &weights, options, device)
    }
}

fn are_equal(weights: &Weights, first: &str, second: &str) -> Result<bool> {
    if weights.is_quantized(first) || weights.is_quantized(second) || weights.dtype(first)? != weights.dtype(second)? {
        return Ok(false);
    }
    let read = |key| weights.get::<Float, _, _>(key, (Vocab, Hidden), &Cpu);
    read(first)?.equal(&read(second)?).item()
}
