//! From texts to labels.

use super::{in_batches, in_order, limit, tokenizer};
use crate::axes::{Label, LabelScores};
use crate::encoder::{BATCH_SIZE, config::absent};
use crate::{BertClassifier, Labels, Prediction, Pretrained, Repository, Text, Tokenizer};
use dimwise::{Result, prelude::*};
use std::num::NonZeroUsize;

/// Scores labels for texts, or for pairs of texts as a cross-encoder does.
#[derive(Clone, Debug)]
#[doc(alias = "CrossEncoder")]
pub struct TextClassifier<Dev: Device = Cpu> {
    /// The model, with its labels.
    pub model: BertClassifier<Dev>,
    /// What prepares its input. It cuts a text at the model's limit.
    pub tokenizer: Tokenizer,
    /// How many texts the model gets at once. It starts at 32.
    pub batch_size: NonZeroUsize,
}

impl<Dev: Device> TextClassifier<Dev> {
    /// As [`BertClassifier::with_new_head`], with the repository's tokenizer.
    ///
    /// # Errors
    /// As for that and [`Tokenizer::load`].
    pub fn with_new_head(repository: &Repository, labels: Labels, rng: &mut Rng, device: &Dev) -> Result<Self> {
        TextClassifier::around(BertClassifier::with_new_head(repository, labels, rng, device)?, repository)
    }

    /// Every label with its score, the best first. `text` may be a pair.
    ///
    /// # Errors
    /// As for [`TextClassifier::scores`].
    pub fn classify(&self, text: impl Text) -> Result<Vec<Prediction>> {
        self.model.labels.ranked(&self.scores([text])?.slice(s![0]))
    }

    /// The score of each label for each text or pair.
    ///
    /// # Errors
    /// If the tokenizer does not fit the model.
    pub fn scores(&self, texts: impl IntoIterator<Item: Text>) -> Result<LabelScores<Dev>> {
        let (labels, device) = (&self.model.labels, self.model.encoder().device());
        let batching = (&self.tokenizer, self.batch_size, &device);
        let rows = texts.into_iter().map(|text| self.tokenizer.encode(text)).collect::<Result<_>>()?;
        let scores = in_batches(rows, batching, |batch| Ok(labels.scores(&self.model.logits(batch)?)))?;
        in_order(scores, Label(labels.names().len()), &device)
    }

    fn around(model: BertClassifier<Dev>, repository: &Repository) -> Result<Self> {
        let tokenizer = tokenizer(repository)?;
        let limit = limit(&tokenizer, model.encoder());
        let tokenizer = tokenizer.truncated(limit)?;
        Ok(TextClassifier { model, tokenizer, batch_size: BATCH_SIZE })
    }
}

impl<Dev: Device> Pretrained<Dev> for TextClassifier<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let mut model = BertClassifier::load(repository, device)?;
        model.labels = as_cross_encoder(model.labels, repository)?;
        TextClassifier::around(model, repository)
    }
}

/// Scores the labels as sentence-transformers was told to, in any of the places where it has kept that.
fn as_cross_encoder(labels: Labels, repository: &Repository) -> Result<Labels> {
    let (model, own) = (repository.config("config.json")?, repository.optional_config(super::embedder::OWN_CONFIG)?);
    absent(&own, "default_prompt_name")?;
    let nested = model.section("sentence_transformers")?;
    for (config, key) in
        [(&own, "activation_fn"), (&nested, "activation_fn"), (&model, "sbert_ce_default_activation_function")]
    {
        let Some(class) = config.optional::<String>(key)? else { continue };
        return match super::embedder::torch_class(&class) {
            Some("Identity") => Ok(Labels::values(labels.names())),
            Some("Sigmoid") => Ok(Labels::any_of(labels.names())),
            _ => Err(config.fault(key, format_args!("is {class:?}, but only Identity and Sigmoid are implemented"))),
        };
    }
    Ok(labels)
}
