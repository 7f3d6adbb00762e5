//! Reading a model's weights.

use super::LanguageModel;
use super::config::{self, Architecture};
use crate::pretrained::{filled, shared_table};
use crate::{Pretrained, Repository};
use dimwise::{Result, prelude::*};

impl<Dev: Device> Pretrained<Dev> for LanguageModel<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        if let Some(file) = repository.gguf_unless(&[])? {
            return LanguageModel::from_gguf(&file, repository.mix(), device);
        }
        let config = repository.config("config.json")?;
        let (mut settings, architecture) = config::read(&config)?;
        let weights = repository.weights()?;
        let (options, table) = match &architecture {
            Architecture::Llama(own) => (own.load_options(&config, &weights)?, "model.embed_tokens.weight"),
            Architecture::Gpt2(own) => (own.load_options(&config, &weights)?, "transformer.wte.weight"),
        };
        let table = table.split_once('.').map(|(_, bare)| bare).filter(|bare| weights.contains(bare)).unwrap_or(table);
        let (options, has_head) = shared_table(&weights, options, &[table], "lm_head.weight", settings.is_tied)?;
        settings.is_tied = !has_head;
        let blank = LanguageModel::build(settings, architecture, &mut Rng::new(0), &Meta);
        let mix = repository.mix().map(|mix| blank.informed_by_file(mix, &weights, &options)).transpose()?;
        filled(&blank, &weights, options, mix.as_ref(), device)
    }
}
