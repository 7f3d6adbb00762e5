//! The Llama architecture, with the names that its Hugging Face checkpoints use.

use dimwise::{
    Result,
    nn::{Attention, Embedding, KvCache, Linear, RmsNorm, Rope},
    prelude::*,
};
use std::f64::consts::TAU;

dims! { pub Batch: Items, pub Seq: Causal, pub Vocab, pub Hidden, pub Inner }
dims! { pub Head: Items, pub KvHead: Items, pub HeadDim }

pub type Tokens<Dev> = Tensor<Idx<Vocab>, (Batch, Seq), Dev>;
type Activations<Dev> = Tensor<Float, (Batch, Seq, Hidden), Dev>;
type Rotation<Dev> = Rope<Seq, HeadDim, Dev>;

/// Each layer's keys and values for the tokens that were read so far.
pub type Cache<Dev> = Vec<LayerCache<Dev>>;
type LayerCache<Dev> = KvCache<Batch, KvHead, Seq, HeadDim, Dev>;

/// All that tells one Llama from another, but for the weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Architecture {
    pub vocab: Vocab,
    pub hidden: Hidden,
    pub inner: Inner,
    pub layers: usize,
    pub heads: Head,
    pub kv_heads: KvHead,
    pub head_dim: HeadDim,
    pub attention_bias: bool,
    pub mlp_bias: bool,
    /// Whether the embedding is also the output layer.
    pub tied: bool,
    pub norm_eps: f64,
    pub rope_theta: f64,
    pub rope_scaling: Option<RopeScaling>,
}

/// How a model slows its rotary embedding, to reach further than it was first trained to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RopeScaling {
    /// Every pair of features turns slower by `factor`.
    Linear { factor: f64 },
    /// Pairs that make under `low` turns in the first `context` are slowed in full, and those over `high` not at all.
    Llama3 { factor: f64, low: f64, high: f64, context: f64 },
}

impl Architecture {
    /// How many radians a pair of features turns from one position to the next.
    fn rope_frequency(&self, pair: usize) -> f64 {
        let plain = self.rope_theta.powf(-2.0 * pair as f64 / self.head_dim.size() as f64);
        match self.rope_scaling {
            None => plain,
            Some(RopeScaling::Linear { factor }) => plain / factor,
            Some(RopeScaling::Llama3 { factor, low, high, context }) => {
                let kept = ((plain * context / TAU - low) / (high - low)).clamp(0.0, 1.0);
                plain * (kept + (1.0 - kept) / factor)
            }
        }
    }

    fn rope<Dev: Device>(&self, positions: Seq, offset: usize, device: &Dev) -> Result<Rotation<Dev>> {
        let pairs = self.head_dim.size() / 2;
        let frequencies = (0..pairs).map(|pair| self.rope_frequency(pair) as f32).collect();
        let frequencies = Float::from_vec(frequencies, (Dyn(pairs),), device)?;
        let angles = einsum!("t, p -> t p", Float::arange(positions, device) + offset as f64, frequencies);
        Ok(Rope::from_angles(&angles, offset, self.head_dim))
    }
}

#[derive(Module)]
pub struct Llama<Dev: Device> {
    #[module(name = "model.embed_tokens")]
    embedding: Embedding<Vocab, Hidden, Dev>,
    #[module(name = "model.layers")]
    layers: Vec<Layer<Dev>>,
    #[module(name = "model.norm")]
    norm: RmsNorm<Hidden, Dev>,
    /// A tied model has none.
    lm_head: Option<Linear<Hidden, Vocab, Dev>>,
    architecture: Architecture,
}

#[checked]
impl<Dev: Device> Llama<Dev> {
    /// A model with random weights.
    pub fn new(architecture: Architecture, rng: &mut Rng, device: &Dev) -> Self {
        let Architecture { vocab, hidden, .. } = architecture;
        Llama {
            embedding: Embedding::new(vocab, hidden, rng, device),
            layers: (0..architecture.layers).map(|_| Layer::new(&architecture, rng, device)).collect(),
            norm: RmsNorm::new(hidden, device).eps(architecture.norm_eps),
            lm_head: (!architecture.tied).then(|| Linear::new(hidden, vocab, rng, device).without_bias()),
            architecture,
        }
    }

    pub fn new_cache(&self) -> Cache<Dev> {
        self.layers.iter().map(|_| KvCache::new()).collect()
    }

    /// Reads `tokens`, which follow those in `cache`, and gives the last layer's features at each of them.
    pub fn forward(&self, tokens: &Tokens<Dev>, cache: &mut Cache<Dev>) -> Result<Activations<Dev>> {
        let read = cache.first().map_or(0, KvCache::len);
        let rope = self.architecture.rope(tokens.axis(Seq), read, &tokens.device())?;
        let x = self.embedding.forward(tokens)?.to_dtype(F32);
        Ok(self.layers.iter().zip(cache).fold(x, |x, (layer, cache)| layer.forward(x, &rope, cache)))
    }

    /// A score for each token that could come next, from the features of any number of positions.
    pub fn logits<D: Axes<Last = Hidden>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, With<D, Vocab>, Dev> {
        let x = self.norm.forward(x);
        match &self.lm_head {
            Some(head) => head.forward(&x),
            None => self.embedding.logits(&x),
        }
    }

    /// Reads `tokens`, and scores only what could follow the last.
    pub fn next_logits(
        &self,
        tokens: &Tokens<Dev>,
        cache: &mut Cache<Dev>,
    ) -> Result<Tensor<Float, (Batch, Vocab), Dev>> {
        Ok(self.logits(&self.forward(tokens, cache)?.slice(s![.., -1])))
    }
}

#[derive(Module)]
struct Layer<Dev: Device> {
    #[module(name = "input_layernorm")]
    attention_norm: RmsNorm<Hidden, Dev>,
    #[module(name = "self_attn")]
    attention: Attention<Hidden, Head, KvHead, HeadDim, Dev>,
    #[module(name = "post_attention_layernorm")]
    mlp_norm: RmsNorm<Hidden, Dev>,
    mlp: Mlp<Dev>,
}

#[checked]
impl<Dev: Device> Layer<Dev> {
    fn new(architecture: &Architecture, rng: &mut Rng, device: &Dev) -> Self {
        let &Architecture { hidden, inner, heads, kv_heads, head_dim, norm_eps, .. } = architecture;
        let attention = Attention::new(hidden, heads, kv_heads, head_dim, rng, device);
        let mlp = Mlp::new(hidden, inner, rng, device);
        Layer {
            attention_norm: RmsNorm::new(hidden, device).eps(norm_eps),
            attention: if architecture.attention_bias { attention } else { attention.without_bias() },
            mlp_norm: RmsNorm::new(hidden, device).eps(norm_eps),
            mlp: if architecture.mlp_bias { mlp } else { mlp.without_bias() },
        }
    }

    fn forward(&self, x: Activations<Dev>, rope: &Rotation<Dev>, cache: &mut LayerCache<Dev>) -> Activations<Dev> {
        let causal = AttentionOptions::new().causal();
        let x = self.attention.forward_cached(&self.attention_norm.forward(&x), Some(rope), cache, causal) + x;
        self.mlp.forward(&self.mlp_norm.forward(&x)) + x
    }
}

#[derive(Module)]
struct Mlp<Dev: Device> {
    gate_proj: Linear<Hidden, Inner, Dev>,
    up_proj: Linear<Hidden, Inner, Dev>,
    down_proj: Linear<Inner, Hidden, Dev>,
}

#[checked]
impl<Dev: Device> Mlp<Dev> {
    fn new(hidden: Hidden, inner: Inner, rng: &mut Rng, device: &Dev) -> Self {
        Mlp {
            gate_proj: Linear::new(hidden, inner, rng, device),
            up_proj: Linear::new(hidden, inner, rng, device),
            down_proj: Linear::new(inner, hidden, rng, device),
        }
    }

    fn without_bias(self) -> Self {
        Mlp {
            gate_proj: self.gate_proj.without_bias(),
            up_proj: self.up_proj.without_bias(),
            down_proj: self.down_proj.without_bias(),
        }
    }

    fn forward(&self, x: &Activations<Dev>) -> Activations<Dev> {
        self.down_proj.forward(&(self.gate_proj.forward(x).silu() * self.up_proj.forward(x)))
    }
}
