//! BERT, with mean pooling.

use dimwise::{
    Result,
    nn::{Embedding, LayerNorm, Linear},
    prelude::*,
};
use serde::Deserialize;

dims! { pub Batch: Items, pub Seq: Positions, pub Hidden, pub Vocab, Segment, Inner, Head: Items, HeadDim }

type Heads = Prod<Head, HeadDim>;
type Activations<Dev> = Tensor<Float, (Batch, Seq, Hidden), Dev>;
/// Keeps a sentence's own tokens, and not its padding.
type Mask<Dev> = Keep<Tensor<Bool, (Batch, Seq), Dev>>;

/// The sizes, as `config.json` names them.
#[derive(Deserialize)]
pub struct Sizes {
    pub vocab_size: usize,
    pub type_vocab_size: usize,
    pub max_position_embeddings: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: f64,
}

#[derive(Module)]
pub struct Bert<Dev: Device> {
    #[module(name = "embeddings.word_embeddings")]
    words: Embedding<Vocab, Hidden, Dev>,
    #[module(name = "embeddings.position_embeddings")]
    positions: Embedding<Seq, Hidden, Dev>,
    #[module(name = "embeddings.token_type_embeddings")]
    segments: Embedding<Segment, Hidden, Dev>,
    #[module(name = "embeddings.LayerNorm")]
    norm: LayerNorm<Hidden, Dev>,
    #[module(name = "encoder.layer")]
    layers: Vec<Layer<Dev>>,
}

#[checked]
impl<Dev: Device> Bert<Dev> {
    pub fn new(sizes: &Sizes, rng: &mut Rng, device: &Dev) -> Self {
        let hidden = Hidden(sizes.hidden_size);
        Bert {
            words: Embedding::new(Vocab(sizes.vocab_size), hidden, rng, device),
            positions: Embedding::new(Seq(sizes.max_position_embeddings), hidden, rng, device),
            segments: Embedding::new(Segment(sizes.type_vocab_size), hidden, rng, device),
            norm: LayerNorm::new(hidden, device).eps(sizes.layer_norm_eps),
            layers: (0..sizes.num_hidden_layers).map(|_| Layer::new(sizes, rng, device)).collect(),
        }
    }

    /// For each sentence, the mean of its tokens' vectors, scaled to length 1.
    pub fn embed(
        &self,
        ids: &Tensor<Idx<Vocab>, (Batch, Seq), Dev>,
        mask: &Mask<Dev>,
    ) -> Result<Tensor<Float, (Batch, Hidden), Dev>> {
        let positions = self.positions.forward(&Idx::arange(ids.axis(Seq), &ids.device()))?;
        let x = self.norm.forward(&(self.words.forward(ids)? + self.segments.weight.slice(s![0]) + positions));
        let x = self.layers.iter().fold(x, |x, layer| layer.forward(x, mask));

        let weights = mask.kept().to_float();
        let mean = einsum!("b t h, b t -> b h", x, weights) / weights.sum_keep(Seq);
        Ok(&mean / mean.vector_norm_keep(Hidden, 2.0).clamp_min(1e-12))
    }
}

#[derive(Module)]
struct Layer<Dev: Device> {
    #[module(name = "attention.self.query")]
    query: Linear<Hidden, Heads, Dev>,
    #[module(name = "attention.self.key")]
    key: Linear<Hidden, Heads, Dev>,
    #[module(name = "attention.self.value")]
    value: Linear<Hidden, Heads, Dev>,
    #[module(name = "attention.output.dense")]
    merge: Linear<Heads, Hidden, Dev>,
    #[module(name = "attention.output.LayerNorm")]
    attention_norm: LayerNorm<Hidden, Dev>,
    #[module(name = "intermediate.dense")]
    up: Linear<Hidden, Inner, Dev>,
    #[module(name = "output.dense")]
    down: Linear<Inner, Hidden, Dev>,
    #[module(name = "output.LayerNorm")]
    feed_norm: LayerNorm<Hidden, Dev>,
}

#[checked]
impl<Dev: Device> Layer<Dev> {
    fn new(sizes: &Sizes, rng: &mut Rng, device: &Dev) -> Self {
        let (hidden, inner) = (Hidden(sizes.hidden_size), Inner(sizes.intermediate_size));
        let heads = Prod(Head(sizes.num_attention_heads), HeadDim(sizes.hidden_size / sizes.num_attention_heads));
        Layer {
            query: Linear::new(hidden, heads, rng, device),
            key: Linear::new(hidden, heads, rng, device),
            value: Linear::new(hidden, heads, rng, device),
            merge: Linear::new(heads, hidden, rng, device),
            attention_norm: LayerNorm::new(hidden, device).eps(sizes.layer_norm_eps),
            up: Linear::new(hidden, inner, rng, device),
            down: Linear::new(inner, hidden, rng, device),
            feed_norm: LayerNorm::new(hidden, device).eps(sizes.layer_norm_eps),
        }
    }

    fn forward(&self, x: Activations<Dev>, mask: &Mask<Dev>) -> Activations<Dev> {
        let x = self.attention_norm.forward(&(self.attend(&x, mask) + x));
        self.feed_norm.forward(&(self.down.forward(&self.up.forward(&x).gelu()) + x))
    }

    fn attend(&self, x: &Activations<Dev>, mask: &Mask<Dev>) -> Activations<Dev> {
        let q = self.query.forward(x).split_heads();
        let (k, v) = (self.key.forward(x).split_kv_heads(), self.value.forward(x).split_kv_heads());
        let mixed = scaled_dot_product_attention(&q, &k, &v, AttentionOptions::new().key_mask(mask));
        self.merge.forward(&mixed.merge_heads())
    }
}
