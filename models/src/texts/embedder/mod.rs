//! Sentence embeddings, as the files of sentence-transformers describe them.

mod config;
mod modules;

pub(super) use config::{OWN_CONFIG, torch_class};

use super::{in_batches, in_order, limit, tokenizer};
use crate::axes::{Batch, Embeddings, Feature, Token};
use crate::{Bert, Pretrained, Repository, TextBatch, Tokenizer};
use crate::{encoder::BATCH_SIZE, error::error};
use config::{Layout, Settings, Similarity};
use dimwise::{Result, prelude::*};
use modules::{Pooling, Step};
use std::num::NonZeroUsize;

/// Gives each text a vector, which is near those of texts with a like meaning.
#[derive(Clone, Debug, Module)]
#[doc(alias = "SentenceTransformer")]
pub struct Embedder<Dev: Device = Cpu> {
    /// The encoder.
    #[module(name = "")]
    pub model: Bert<Dev>,
    /// What prepares its input. It cuts a text at the model's limit.
    #[module(skip)]
    pub tokenizer: Tokenizer,
    /// How many texts the model gets at once. It starts at 32.
    pub batch_size: NonZeroUsize,
    #[module(skip)]
    pooling: Pooling,
    steps: Vec<Step<Dev>>,
    #[module(skip)]
    settings: Settings,
    width: Feature,
}

impl<Dev: Device> Embedder<Dev> {
    /// A vector for each text, after the model's default prompt if it has one.
    ///
    /// # Errors
    /// If the tokenizer does not fit the model.
    #[doc(alias = "encode")]
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Embeddings<Dev>> {
        self.embed_after(&self.settings.default_prompt, texts)
    }

    /// As [`Embedder::embed`], after the model's prompt of this name. `query` and `document` are empty by default.
    ///
    /// # Errors
    /// If the model has no such prompt, or the tokenizer does not fit it.
    #[doc(alias = "encode_query", alias = "encode_document", alias = "prompt_name")]
    pub fn embed_as(&self, name: &str, texts: &[impl AsRef<str>]) -> Result<Embeddings<Dev>> {
        let prompts = &self.settings.prompts;
        let unknown = || error!(Value, "the model has no prompt {name:?}, but only {:?}", prompts.keys());
        self.embed_after(prompts.get(name).ok_or_else(unknown)?, texts)
    }

    /// As [`Embedder::embed`], after a prompt of your own.
    ///
    /// # Errors
    /// If the tokenizer does not fit the model.
    pub fn embed_after(&self, prompt: &str, texts: &[impl AsRef<str>]) -> Result<Embeddings<Dev>> {
        let mut skipped = 0;
        if !self.pooling.includes_prompt && !prompt.is_empty() {
            let words = self.tokenizer.encode(prompt)?.words;
            // The token that ends the prompt here will come after the text.
            skipped = words.len() - usize::from(words.last() == Some(&None));
        }
        let rows = texts.iter().map(|text| self.tokenizer.encode([prompt, text.as_ref()].concat()));
        let (rows, device) = (rows.collect::<Result<_>>()?, self.model.device());
        let parts = in_batches(rows, (&self.tokenizer, self.batch_size, &device), |batch| self.pooled(batch, skipped))?;
        in_order(parts, self.width, &device)
    }

    /// The vectors of one batch, with their gradients recorded, for training. It adds no prompt.
    ///
    /// # Errors
    /// As for [`Bert::features`].
    pub fn forward(&self, batch: &TextBatch<Token, Dev>) -> Result<Embeddings<Dev>> {
        self.pooled(batch, 0)
    }

    /// How alike each of `these` is to each of `those`, by the model's own measure, which is mostly the cosine.
    pub fn similarities(
        &self,
        these: &Embeddings<Dev>,
        those: &Embeddings<Dev>,
    ) -> Tensor<Float, (Batch, Prime<Batch>), Dev> {
        let (those, unit) = (those.prime(Batch), 1e-12);
        match self.settings.similarity {
            Similarity::Cosine => these.normalize(Feature, 2.0, unit).matmul(&those.normalize(Feature, 2.0, unit).t()),
            Similarity::Dot => these.matmul(&those.t()),
            Similarity::Euclidean => -these.cdist(&those, 2.0),
            Similarity::Manhattan => -these.cdist(&those, 1.0),
        }
    }

    /// The size of an embedding.
    pub fn width(&self) -> Feature {
        self.width
    }

    fn pooled(&self, batch: &TextBatch<Token, Dev>, skipped: usize) -> Result<Embeddings<Dev>> {
        let pooled = self.pooling.forward(&self.model.features(batch)?, &batch.padding, skipped);
        Ok(self.steps.iter().fold(pooled, |x, step| step.forward(&x)).slice(s![.., ..self.width.0]))
    }
}

impl<Dev: Device> Pretrained<Dev> for Embedder<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let Layout { encoder, longest, lowers_case, pooling, steps: listed, settings } = Layout::read(repository)?;
        let (model, tokenizer) = (Bert::load(&encoder, device)?, tokenizer(&encoder)?);
        let longest = longest.map_or(limit(&tokenizer, &model), |longest| longest.min(model.longest_text()));
        let tokenizer = if lowers_case { tokenizer.lowercased()? } else { tokenizer }.truncated(longest)?;

        let (mut width, mut steps) = (Feature(pooling.modes.len() * model.hidden().0), Vec::new());
        for module in &listed {
            steps.push(Step::load(module, &mut width, repository, device)?);
        }
        steps.eval();
        let width = Feature(width.0.min(settings.widest));
        Ok(Embedder { model, tokenizer, batch_size: BATCH_SIZE, pooling, steps, settings, width })
    }
}
