//! From one text to another.

use super::T5;
use crate::axes::{Seq, Token};
use crate::error::ensure;
use crate::{Completion, Generated, Generation, Pretrained, Repository, Tokenizer};
use dimwise::{Result, prelude::*};

/// [`T5`] with all that it needs to translate, summarise or answer. Its parts are yours to change.
#[derive(Clone, Debug)]
#[doc(alias = "text2text-generation", alias = "translation", alias = "summarization")]
pub struct TextToText<Dev: Device = Cpu> {
    /// The model, to quantize or to give an adapter.
    pub model: T5<Dev>,
    /// Its tokenizer. No text is cut unless you make that [`truncated`](Tokenizer::truncated).
    pub tokenizer: Tokenizer,
    /// How tokens are chosen. At first these are the model's own settings.
    pub settings: Generation,
    device: Dev,
}

impl<Dev: Device> Pretrained<Dev> for TextToText<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (model, tokenizer) = (T5::load(repository, device)?, Tokenizer::load(repository)?);
        let mut settings = Generation::load(repository)?;
        if settings.eos_token_ids.is_empty() {
            settings.eos_token_ids.extend(tokenizer.special_id("eos_token"));
        }
        Ok(TextToText { model, tokenizer, settings, device: device.clone() })
    }
}

impl<Dev: Device> TextToText<Dev> {
    /// What the model writes for `text`.
    ///
    /// # Errors
    /// As for [`TextToText::generate_batch`], and if `num_return_sequences` is not 1.
    pub fn generate(&self, text: &str) -> Result<Completion> {
        let results = self.settings.num_return_sequences;
        ensure!(results == 1, Value, "num_return_sequences is {results}, so use generate_batch, which gives them all");
        Ok(self.generate_batch([text])?.remove(0))
    }

    /// Reads the texts together, and gives `num_return_sequences` results for each in turn.
    ///
    /// # Errors
    /// As for [`T5::decoding`] and [`Generation::search`].
    pub fn generate_batch(&self, texts: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Completion>> {
        let rows: Vec<_> = texts.into_iter().map(|text| self.tokenizer.encode(text.as_ref())).collect::<Result<_>>()?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let source = self.tokenizer.pad(rows, Token, &self.device)?;
        let start = self.settings.decoder_start_token_id.unwrap_or(self.model.start_token());
        let starts = Idx::full((source.ids.dims().0, Seq(1)), start.into(), &self.device);
        let mut decoding = self.model.decoding(&source.ids, source.padding_if_any())?;
        let complete = |Generated { tokens, finish, score }| {
            Ok(Completion { text: self.tokenizer.decode(&tokens)?, tokens, finish, score })
        };
        self.settings.search(&mut decoding, &starts, None)?.into_iter().map(complete).collect()
    }
}
