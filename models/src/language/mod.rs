//! Decoder-only language models.

mod attend;
mod config;
mod continuation;
mod fresh;
mod gguf;
mod gpt2;
mod llama;
mod load;
mod loss;
mod step;

pub use continuation::Continuation;

use crate::axes::{Batch, Hidden, Padding, Seq, Tokens, Vocab};
use crate::{Adaptable, Config};
use attend::LayerCache;
use config::{Architecture, Settings};
use dimwise::nn::{CachePrecision, Linear};
use dimwise::{Result, prelude::*};
use fresh::Fresh;
use gpt2::Gpt2;
use llama::Llama;
use std::sync::Arc;
use step::{Layout, Step};

type Features<Dev> = Tensor<Float, (Batch, Seq, Hidden), Dev>;

/// A model that predicts the next token: Llama, Mistral, Mixtral, Qwen, Gemma or GPT-2, as its config says.
///
/// [`Pretrained::open`](crate::Pretrained::open) reads a published one. Its parameters have the names that they have in
/// the published files.
#[derive(Clone, Debug, Module)]
#[doc(alias = "AutoModelForCausalLM")]
pub struct LanguageModel<Dev: Device = Cpu> {
    #[module(name = "")]
    body: Body<Dev>,
    /// Without one, the embedding is also the output layer.
    lm_head: Option<Linear<Hidden, Vocab, Dev>>,
    settings: Settings,
    /// How decoding holds keys and values. With `None` that is f16 beside GGUF's quantized types on `Cpu`, and
    /// otherwise `Native`.
    ///
    /// A decoding in f16 goes over to f32 by itself if a key or a value is too large for f16.
    #[module(skip)]
    pub cache_precision: Option<CachePrecision>,
    /// What the layers were built from, which a GGUF file has to say again.
    #[module(skip)]
    architecture: Arc<Architecture>,
}

#[derive(Clone, Debug, Module)]
enum Body<Dev: Device> {
    Llama(#[module(name = "model")] Box<Llama<Dev>>),
    Gpt2(#[module(name = "transformer")] Box<Gpt2<Dev>>),
}

#[checked]
impl<Dev: Device> LanguageModel<Dev> {
    /// A model to train from scratch, whose weights start as they do in transformers.
    ///
    /// # Errors
    /// If a setting is wrong or not implemented.
    #[doc(alias = "from_config")]
    pub fn new(config: &Config, rng: &mut Rng, device: &Dev) -> Result<Self> {
        let (settings, architecture) = config::read(config)?;
        Ok(Self::build(settings, architecture, rng, device))
    }

    fn build(settings: Settings, architecture: Architecture, rng: &mut Rng, device: &Dev) -> Self {
        let fresh = &mut Fresh { deviation: settings.initial_deviation, rng, device };
        let body = match &architecture {
            Architecture::Llama(config) => Body::Llama(Box::new(Llama::new(config, fresh))),
            Architecture::Gpt2(config) => Body::Gpt2(Box::new(Gpt2::new(config, fresh))),
        };
        let lm_head = (!settings.is_tied).then(|| fresh.linear(settings.hidden, settings.vocab, false));
        LanguageModel { body, lm_head, settings, cache_precision: None, architecture: Arc::new(architecture) }
    }

    /// The config's `model_type`.
    pub fn model_type(&self) -> &'static str {
        self.settings.model_type
    }

    /// The tokens that it knows.
    pub fn vocab(&self) -> Vocab {
        self.settings.vocab
    }

    /// The most tokens that a row may have, not counting its padding.
    #[doc(alias = "max_position_embeddings")]
    pub fn longest_context(&self) -> usize {
        self.settings.longest_context
    }

    /// The last layer's features at each token, after the final norm. Those at padding mean nothing.
    ///
    /// Rows may be padded at either end. A token's position is the number of real tokens before it.
    ///
    /// # Errors
    /// If there are no tokens, one is outside the vocabulary, a row is longer than [`Self::longest_context`], or the
    /// padding has another shape than the tokens.
    #[doc(alias = "last_hidden_state")]
    pub fn features(
        &self,
        tokens: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Tensor<Float, (Batch, Seq, Hidden), Dev>> {
        let step = &mut Layout::of(tokens, padding)?.step(0, tokens, self.longest_context())?;
        self.forward(tokens, step, &mut [])
    }

    /// At each token, a score for each that could come next.
    ///
    /// # Errors
    /// As for [`Self::features`].
    pub fn logits(
        &self,
        tokens: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Tensor<Float, (Batch, Seq, Vocab), Dev>> {
        Ok(self.scores(&self.features(tokens, padding)?))
    }

    /// Starts to write a batch of sequences, whose prompts have this padding on their left.
    ///
    /// # Errors
    /// As for [`Continuation::new`].
    pub fn decoding(&self, padding: Option<&Padding<Seq, Dev>>) -> Result<Continuation<&Self, Dev>> {
        Continuation::new(self, padding)
    }

    /// There is a cache for each layer, or none at all.
    fn forward(
        &self,
        tokens: &Tokens<Dev>,
        step: &mut Step<Dev>,
        caches: &mut [LayerCache<Dev>],
    ) -> Result<Features<Dev>> {
        match &self.body {
            Body::Llama(body) => body.forward(tokens, step, caches),
            Body::Gpt2(body) => body.forward(tokens, step, caches),
        }
    }

    fn scores<D: Axes<Last = Hidden>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, With<D, Vocab>, Dev> {
        let logits = match (&self.lm_head, &self.body) {
            (Some(head), _) => head.forward(x),
            (None, Body::Llama(body)) => body.embed_tokens.logits(x),
            (None, Body::Gpt2(body)) => body.wte.logits(x),
        };
        soft_capped(logits, self.settings.logit_cap)
    }
}

impl<Dev: Device> Adaptable for LanguageModel<Dev> {
    fn task_type(&self) -> Option<&'static str> {
        Some("CAUSAL_LM")
    }

    fn is_transposed(&self, name: &str) -> bool {
        name.starts_with("transformer.h.")
    }
}

/// Bends the values smoothly, so that they stay within `cap` of zero.
fn soft_capped<D: Dims, Dev: Device>(x: Tensor<Float, D, Dev>, cap: Option<f64>) -> Tensor<Float, D, Dev> {
    match cap {
        Some(cap) => (x / cap).tanh() * cap,
        None => x,
    }
}
