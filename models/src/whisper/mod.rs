//! Whisper, which writes down what it hears.

mod config;
mod noise;
mod stacks;

use crate::axes::{Batch, Frame, Hidden, Mel, Padding, Seq, Spectrograms, Time, Tokens, Vocab};
use crate::encoder::config::require_layers;
use crate::pretrained::{filled, shared_table};
use crate::seq2seq::{Memory, Stepwise, scored, teacher_forced_loss};
use crate::{Adaptable, Config, Decoding, Pretrained, Repository};
use config::WhisperConfig;
use dimwise::{Result, io::LoadOptions, nn::Linear, prelude::*};
use stacks::{Decoder, Encoder};

/// Whisper in any size, multilingual or not, distilled or fine-tuned.
///
/// It hears the spectrograms that `LogMel` makes. To go from a file to its text, use `Transcriber`.
#[derive(Clone, Debug, Module)]
#[doc(alias = "WhisperForConditionalGeneration")]
pub struct Whisper<Dev: Device = Cpu> {
    #[module(name = "model.encoder")]
    encoder: Encoder<Dev>,
    #[module(name = "model.decoder")]
    decoder: Decoder<Dev>,
    /// A tied model has none.
    proj_out: Option<Linear<Hidden, Vocab, Dev>>,
    config: WhisperConfig,
}

#[checked]
impl<Dev: Device> Whisper<Dev> {
    /// A model to train, whose layers start as the core's do.
    ///
    /// # Errors
    /// If a setting is malformed or not implemented.
    pub fn new(config: &Config, rng: &mut Rng, device: &Dev) -> Result<Self> {
        Ok(Whisper::build(WhisperConfig::read(config)?, rng, device))
    }

    fn build(config: WhisperConfig, rng: &mut Rng, device: &Dev) -> Self {
        Whisper {
            encoder: Encoder::new(config, rng, device),
            decoder: Decoder::new(config, rng, device),
            proj_out: (!config.is_tied).then(|| Linear::new(config.hidden, config.vocab, rng, device).without_bias()),
            config,
        }
    }

    /// The size of each spectrogram that it hears. In the published models, that spans 30 seconds.
    pub fn window(&self) -> (Mel, Time) {
        (self.config.mels, Time(2 * self.config.frames.size()))
    }

    /// The most tokens that the decoder can read.
    pub fn longest_context(&self) -> usize {
        self.config.positions.size()
    }

    /// The token that the decoder reads first.
    pub fn start_token(&self) -> u32 {
        self.config.start
    }

    /// The encoder's vector for each two steps of the spectrograms.
    ///
    /// # Errors
    /// If their size is not that of [`Whisper::window`].
    pub fn encode(&self, spectrograms: &Spectrograms<Dev>) -> Result<Tensor<Float, (Batch, Frame, Hidden), Dev>> {
        self.encoder.forward(spectrograms)
    }

    /// A score for what could follow each of the decoder's `tokens`, which begin with [`Whisper::start_token`].
    ///
    /// # Errors
    /// As for [`Whisper::encode`], and if the batches differ, a token is outside the vocabulary, or there are no tokens
    /// or too many.
    pub fn logits(
        &self,
        spectrograms: &Spectrograms<Dev>,
        tokens: &Tokens<Dev>,
    ) -> Result<Tensor<Float, (Batch, Seq, Vocab), Dev>> {
        let x = self.decoder.forward(tokens, &mut self.decoder.memory(&self.encode(spectrograms)?))?;
        Ok(scored(&self.proj_out, &self.decoder.embed_tokens, &x))
    }

    /// The mean cross-entropy of writing `labels`, less their padding. It puts the start token before them by itself.
    ///
    /// # Errors
    /// As for [`Whisper::logits`], and if the labels are not padded on the right.
    pub fn loss(
        &self,
        spectrograms: &Spectrograms<Dev>,
        labels: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Tensor<Float, (), Dev>> {
        teacher_forced_loss(self.config.start, labels, padding, |tokens| self.logits(spectrograms, tokens))
    }

    /// Encodes the spectrograms, and gives the decoder that writes their text. Nothing is recorded for gradients.
    ///
    /// A clone shares what was heard, and goes on by itself.
    ///
    /// # Errors
    /// As for [`Whisper::encode`].
    pub fn decoding<'a>(
        &'a self,
        spectrograms: &Spectrograms<Dev>,
    ) -> Result<impl Decoding<Dev> + Clone + use<'a, Dev>> {
        let memory = no_grad(|| self.encode(spectrograms).map(|sound| self.decoder.memory(&sound)))?;
        let step = |tokens: &Tokens<Dev>, memory: &mut Memory<Frame, Dev>| {
            let last = self.decoder.forward(tokens, memory)?.slice(s![.., -1]);
            Ok(scored(&self.proj_out, &self.decoder.embed_tokens, &last))
        };
        Ok(Stepwise { step, memory })
    }
}

impl<Dev: Device> Pretrained<Dev> for Whisper<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let file = repository.config("config.json")?;
        let (config, weights) = (WhisperConfig::read(&file)?, repository.weights()?);
        require_layers(&file, "encoder_layers", config.encoder.layers, &weights, "encoder.layers.")?;
        require_layers(&file, "decoder_layers", config.decoder.layers, &weights, "decoder.layers.")?;

        let tables = ["model.decoder.embed_tokens.weight", "decoder.embed_tokens.weight"];
        let (options, has_head) =
            shared_table(&weights, LoadOptions::new(), &tables, "proj_out.weight", config.is_tied)?;
        let options = options.rename("encoder.*", "model.encoder.*").rename("decoder.*", "model.decoder.*");
        let blank = Whisper::build(WhisperConfig { is_tied: !has_head, ..config }, &mut Rng::new(0), &Meta);
        filled(&blank, &weights, options, repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for Whisper<Dev> {}
