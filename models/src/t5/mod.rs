//! T5, which reads one text and writes another.

mod config;
mod layers;
#[cfg(feature = "text")]
mod pipeline;
mod stacks;

#[cfg(feature = "text")]
pub use pipeline::TextToText;

use crate::axes::{Batch, Hidden, Padding, Seq, Token, Tokens, Vocab};
use crate::encoder::config::require_layers;
use crate::error::ensure;
use crate::pretrained::{filled, shared_table};
use crate::seq2seq::{Features, Memory, Stepwise, scored, teacher_forced_loss};
use crate::{Adaptable, Config, Decoding, Pretrained, Repository, encoder::widened};
use config::T5Config;
use dimwise::nn::{Embedding, Linear};
use dimwise::{Result, io::LoadOptions, prelude::*};
use stacks::{Decoder, Encoder};

type Source<Dev> = Tensor<Idx<Vocab>, (Batch, Token), Dev>;

/// T5 in its first version and in 1.1, Flan-T5 and mT5: the `model_type`s `t5` and `mt5`.
///
/// The encoder reads `source`, whose `padding` may be at either end. For text in and out, use `TextToText`.
#[derive(Clone, Debug, Module)]
#[doc(alias = "T5ForConditionalGeneration", alias = "MT5ForConditionalGeneration")]
pub struct T5<Dev: Device = Cpu> {
    shared: Embedding<Vocab, Hidden, Dev>,
    encoder: Encoder<Dev>,
    decoder: Decoder<Dev>,
    /// A tied model has none.
    lm_head: Option<Linear<Hidden, Vocab, Dev>>,
    config: T5Config,
}

#[checked]
impl<Dev: Device> T5<Dev> {
    /// A model to train, whose layers start as the core's do.
    ///
    /// # Errors
    /// If a setting is malformed or not implemented.
    pub fn new(config: &Config, rng: &mut Rng, device: &Dev) -> Result<Self> {
        Ok(T5::build(T5Config::read(config)?, rng, device))
    }

    fn build(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        T5 {
            shared: Embedding::new(config.vocab, config.hidden, rng, device),
            encoder: Encoder::new(config, rng, device),
            decoder: Decoder::new(config, rng, device),
            lm_head: (!config.is_tied).then(|| Linear::new(config.hidden, config.vocab, rng, device).without_bias()),
            config,
        }
    }

    /// The token that the decoder reads first.
    pub fn start_token(&self) -> u32 {
        self.config.start
    }

    /// The encoder's vector for each token.
    ///
    /// # Errors
    /// If there are no tokens, one is outside the vocabulary, or the padding has another shape.
    pub fn encode(
        &self,
        source: &Tensor<Idx<Vocab>, (Batch, Token), Dev>,
        padding: Option<&Padding<Token, Dev>>,
    ) -> Result<Tensor<Float, (Batch, Token, Hidden), Dev>> {
        let (dims, padded) = (source.dims(), padding.map_or(source.dims(), |padding| padding.0.dims()));
        ensure!(padded == dims, Shape, "the source is {dims:?}, but its padding is {padded:?}");
        ensure!(source.size(Token) > 0, Shape, "the source has no tokens");
        self.encoder.forward(widened(&self.shared.forward(source)?), padding)
    }

    /// A score for what could follow each of the decoder's `tokens`, which begin with [`T5::start_token`].
    ///
    /// # Errors
    /// As for [`T5::encode`], for `tokens` too, and if the two batches differ.
    pub fn logits(
        &self,
        source: &Source<Dev>,
        padding: Option<&Padding<Token, Dev>>,
        tokens: &Tokens<Dev>,
    ) -> Result<Tensor<Float, (Batch, Seq, Vocab), Dev>> {
        let mut memory = self.decoder.memory(&self.encode(source, padding)?, padding);
        Ok(scored(&self.lm_head, &self.shared, &self.decode(tokens, &mut memory)?))
    }

    /// The mean cross-entropy of writing `labels`, less their padding. It puts the start token before them by itself.
    ///
    /// # Errors
    /// As for [`T5::logits`], and if the labels are not padded on the right.
    pub fn loss(
        &self,
        source: &Source<Dev>,
        padding: Option<&Padding<Token, Dev>>,
        labels: &Tokens<Dev>,
        label_padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Tensor<Float, (), Dev>> {
        teacher_forced_loss(self.config.start, labels, label_padding, |tokens| self.logits(source, padding, tokens))
    }

    /// Encodes `source`, and gives the decoder that writes its answers. Nothing is recorded for gradients.
    ///
    /// # Errors
    /// As for [`T5::encode`].
    pub fn decoding<'a>(
        &'a self,
        source: &Source<Dev>,
        padding: Option<&Padding<Token, Dev>>,
    ) -> Result<impl Decoding<Dev> + Clone + use<'a, Dev>> {
        let memory = no_grad(|| self.encode(source, padding).map(|source| self.decoder.memory(&source, padding)))?;
        let step = |tokens: &Tokens<Dev>, memory: &mut Memory<Token, Dev>| {
            Ok(scored(&self.lm_head, &self.shared, &self.decode(tokens, memory)?.slice(s![.., -1])))
        };
        Ok(Stepwise { step, memory })
    }

    fn decode(&self, tokens: &Tokens<Dev>, memory: &mut Memory<Token, Dev>) -> Result<Features<Seq, Dev>> {
        let x = self.decoder.forward(widened(&self.shared.forward(tokens)?), memory.start_of(tokens)?, memory)?;
        Ok(if self.config.scales_output { x * (self.config.hidden.size() as f64).powf(-0.5) } else { x })
    }
}

impl<Dev: Device> Pretrained<Dev> for T5<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let file = repository.config("config.json")?;
        let (config, weights) = (T5Config::read(&file)?, repository.weights()?);
        require_layers(&file, "num_layers", config.encoder_layers, &weights, "encoder.block.")?;
        require_layers(&file, "num_decoder_layers", config.decoder_layers, &weights, "decoder.block.")?;

        // The first checkpoints have this table, which nothing ever read.
        let options = LoadOptions::new().ignore_unexpected("*.EncDecAttention.relative_attention_bias.weight");
        let tables = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"];
        // A file with no head is tied whatever its config says, as in transformers.
        let is_tied = config.is_tied || !weights.names().any(|name| name.starts_with("lm_head."));
        let (options, has_head) = shared_table(&weights, options, &tables, "lm_head.weight", is_tied)?;
        let blank = T5::build(T5Config { is_tied: !has_head, ..config }, &mut Rng::new(0), &Meta);
        filled(&blank, &weights, options, repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for T5<Dev> {
    fn task_type(&self) -> Option<&'static str> {
        Some("SEQ_2_SEQ_LM")
    }
}
