//! BERT, RoBERTa and DistilBERT.

mod config;
mod heads;

pub use heads::{BertClassifier, BertTagger};

use crate::axes::{Batch, Encoded, Hidden, Padding, Token, Vocab};
use crate::encoder::{Block, Named, config::has, widened};
use crate::error::{ensure, error};
use crate::{Adaptable, Pretrained, Repository, pretrained::filled};
use config::{Family, Settings};
use dimwise::nn::{Dropout, Embedding, LayerNorm, Linear};
use dimwise::{Result, prelude::*};

dims! { Segment }

/// What a [`Bert`] reads. A reference to the ids alone converts to one, as does one to a tokenizer's batch.
#[derive(Debug)]
pub struct BertInput<'a, Dev: Device = Cpu> {
    /// The tokens.
    pub ids: &'a Tensor<Idx<Vocab>, (Batch, Token), Dev>,
    /// Which text of a pair each token is from. `None` means the first.
    #[doc(alias = "token_type_ids")]
    pub segments: Option<&'a Tensor<Int, (Batch, Token), Dev>>,
    /// The tokens that no other sees.
    #[doc(alias = "attention_mask")]
    pub padding: Option<&'a Padding<Token, Dev>>,
}

impl<'a, Dev: Device> From<&'a Tensor<Idx<Vocab>, (Batch, Token), Dev>> for BertInput<'a, Dev> {
    fn from(ids: &'a Tensor<Idx<Vocab>, (Batch, Token), Dev>) -> Self {
        BertInput { ids, segments: None, padding: None }
    }
}

#[cfg(feature = "text")]
impl<'a, Dev: Device> From<&'a crate::TextBatch<Token, Dev>> for BertInput<'a, Dev> {
    fn from(batch: &'a crate::TextBatch<Token, Dev>) -> Self {
        BertInput { ids: &batch.ids, segments: Some(&batch.type_ids), padding: batch.padding_if_any() }
    }
}

/// BERT, RoBERTa, XLM-RoBERTa or DistilBERT, without a head.
#[derive(Clone, Debug, Module)]
#[doc(alias = "BertModel", alias = "RobertaModel", alias = "DistilBertModel")]
pub struct Bert<Dev: Device = Cpu> {
    #[module(name = "embeddings.word_embeddings")]
    words: Embedding<Vocab, Hidden, Dev>,
    #[module(name = "embeddings.position_embeddings")]
    positions: Embedding<Token, Hidden, Dev>,
    #[module(name = "embeddings.token_type_embeddings")]
    segments: Option<Embedding<Segment, Hidden, Dev>>,
    #[module(name = "embeddings.LayerNorm")]
    norm: LayerNorm<Hidden, Dev>,
    dropout: Dropout,
    #[module(name = "")]
    layers: Named<Vec<Block<Dev>>>,
    #[module(name = "pooler.dense")]
    pooler: Option<Linear<Hidden, Hidden, Dev>>,
    family: Family,
}

impl Bert<Meta> {
    fn blank(settings: &Settings, has_pooler: bool, rng: &mut Rng) -> Self {
        let (family, hidden, plain) = (settings.family, settings.stack.hidden, EmbeddingOptions::new());
        let padded = settings.padding.map_or(plain, |id| plain.padding_idx(id));
        let for_positions = if let Family::Roberta { .. } = family { padded } else { plain };
        let mut layers = Named("encoder.layer", settings.stack.blocks(rng));
        if family == Family::DistilBert {
            layers.0 = "transformer.layer";
            layers.iter_mut().for_each(|layer| layer.attention_residual.dropout = None);
        }
        Bert {
            words: Embedding::new_with(settings.vocab, hidden, padded, rng, &Meta),
            positions: Embedding::new_with(settings.positions, hidden, for_positions, rng, &Meta),
            segments: settings.segments.map(|count| Embedding::new(Segment(count), hidden, rng, &Meta)),
            norm: LayerNorm::new(hidden, &Meta).eps(settings.eps),
            dropout: Dropout::new(settings.dropout, rng),
            layers,
            pooler: has_pooler.then(|| Linear::new(hidden, hidden, rng, &Meta)),
            family,
        }
    }
}

#[checked]
impl<Dev: Device> Bert<Dev> {
    /// A vector for each token.
    ///
    /// # Errors
    /// If the rows are empty or longer than [`Bert::longest_text`], or an id or a segment is outside its table.
    #[doc(alias = "last_hidden_state")]
    pub fn features<'a>(&self, input: impl Into<BertInput<'a, Dev>>) -> Result<Encoded<Dev>> {
        let BertInput { ids, segments, padding } = input.into();
        let (length, longest) = (ids.size(Token), self.longest_text());
        ensure!(
            (1..=longest).contains(&length),
            Value,
            "a row has {length} tokens, but the model reads 1 to {longest}"
        );

        let mut x = widened(&self.words.forward(ids)?);
        if let Some(table) = &self.segments {
            x += table.forward(&segments.map_or_else(|| Int::zeros(ids.dims(), &ids.device()), Tensor::clone))?;
        }
        x = if let Family::Roberta { padding } = self.family {
            let is_word = ids.ne(padding as i64).to_int();
            x + self.positions.forward(&(is_word.cumsum(Token) * is_word + padding as i64))?
        } else {
            x + self.positions.forward(&Idx::arange(Token(length), &ids.device()))?
        };
        let x = self.dropout.forward(&self.norm.forward(&x));
        Ok(self.layers.iter().fold(x, |x, layer| layer.forward(&x, None, AttentionOptions::new().key_mask(padding))))
    }

    /// The first token of [`Bert::features`], through the checkpoint's pooler.
    ///
    /// # Errors
    /// If the checkpoint has none.
    #[doc(alias = "pooler_output")]
    pub fn pool(&self, features: &Encoded<Dev>) -> Result<Tensor<Float, (Batch, Hidden), Dev>> {
        let pooler = self.pooler.as_ref().ok_or_else(|| error!(Value, "this checkpoint has no pooler"))?;
        Ok(pooler.forward(&features.select(Token, 0)).tanh())
    }

    /// The most tokens that a row can have.
    pub fn longest_text(&self) -> usize {
        let unused = if let Family::Roberta { padding } = self.family { padding + 1 } else { 0 };
        self.positions.weight.dims().0.size() - unused
    }

    /// The size of a token's vector.
    pub fn hidden(&self) -> Hidden {
        self.norm.weight.dims().0
    }

    /// Where the weights are.
    pub fn device(&self) -> Dev {
        self.norm.weight.device()
    }
}

impl<Dev: Device> Pretrained<Dev> for Bert<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let settings = Settings::read(&config, &weights)?;
        let blank = Bert::blank(&settings, has(&weights, "pooler."), &mut Rng::new(0));
        filled(&blank, &weights, settings.load_options(), repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for Bert<Dev> {
    fn task_type(&self) -> Option<&'static str> {
        Some("FEATURE_EXTRACTION")
    }
}
