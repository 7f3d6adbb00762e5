//! A small GPT over bytes.

use dimwise::{
    Result,
    nn::{Embedding, LayerNorm, Linear, Param},
    prelude::*,
};

dims! { pub Batch: Items, pub Seq: Causal, pub Byte = 256, Hidden, Inner, Head: Items, HeadDim = 32 }

/// Every head's features side by side. A `Prod` keeps both sizes, so it splits into heads unaided.
type Heads = Prod<Head, HeadDim>;
pub type Bytes<Dev> = Tensor<Idx<Byte>, (Batch, Seq), Dev>;
type Activations<Dev> = Tensor<Float, (Batch, Seq, Hidden), Dev>;

/// The most bytes that the model looks at.
pub const CONTEXT: usize = 128;
const BLOCKS: usize = 4;
const HIDDEN: Hidden = Hidden(128);
const INNER: Inner = Inner(512);
const HEADS: Heads = Prod(Head(4), HeadDim);

#[derive(Module)]
pub struct Gpt<Dev: Device> {
    bytes: Embedding<Byte, Hidden, Dev>,
    positions: Param<(Seq, Hidden), Dev>,
    blocks: Vec<Block<Dev>>,
    norm: LayerNorm<Hidden, Dev>,
    readout: Param<(Byte, Hidden), Dev>,
}

#[checked]
impl<Dev: Device> Gpt<Dev> {
    pub fn new(rng: &mut Rng, device: &Dev) -> Self {
        Gpt {
            bytes: Embedding::from_parts(Param::new(Float::normal((Byte, HIDDEN), 0.0, 0.1, rng, device))),
            positions: Param::new(Float::normal((Seq(CONTEXT), HIDDEN), 0.0, 0.1, rng, device)),
            blocks: (0..BLOCKS).map(|_| Block::new(rng, device)).collect(),
            norm: LayerNorm::new(HIDDEN, device),
            readout: Param::new(Float::normal((Byte, HIDDEN), 0.0, 0.02, rng, device)),
        }
    }

    /// At each position, a score for each byte that could come next.
    pub fn forward(&self, text: &Bytes<Dev>) -> Result<Tensor<Float, (Batch, Seq, Byte), Dev>> {
        let x = self.bytes.forward(text)? + self.positions.slice(s![..text.size(Seq)]);
        let x = self.blocks.iter().fold(x, |x, block| block.forward(x));
        Ok(einsum!("b t h, byte h -> b t byte", self.norm.forward(&x), self.readout))
    }

    /// The mean surprise, in nats, at each byte of `text` but the first.
    pub fn loss(&self, text: &Bytes<Dev>) -> Result<Tensor<Float, (), Dev>> {
        let (seen, next) = (text.slice(s![.., ..-1]), text.slice(s![.., 1..]));
        cross_entropy(&self.forward(&seen)?, &next, Byte)
    }
}

#[derive(Module)]
struct Block<Dev: Device> {
    attention_norm: LayerNorm<Hidden, Dev>,
    qkv: Linear<Hidden, Prod<Const<3>, Heads>, Dev>,
    merge: Linear<Heads, Hidden, Dev>,
    feed_norm: LayerNorm<Hidden, Dev>,
    up: Linear<Hidden, Inner, Dev>,
    down: Linear<Inner, Hidden, Dev>,
}

#[checked]
impl<Dev: Device> Block<Dev> {
    fn new(rng: &mut Rng, device: &Dev) -> Self {
        Block {
            attention_norm: LayerNorm::new(HIDDEN, device),
            qkv: Linear::new(HIDDEN, Prod(Const, HEADS), rng, device),
            merge: Linear::new(HEADS, HIDDEN, rng, device),
            feed_norm: LayerNorm::new(HIDDEN, device),
            up: Linear::new(HIDDEN, INNER, rng, device),
            down: Linear::new(INNER, HIDDEN, rng, device),
        }
    }

    fn forward(&self, x: Activations<Dev>) -> Activations<Dev> {
        let x = self.attend(&self.attention_norm.forward(&x)) + x;
        self.down.forward(&self.up.forward(&self.feed_norm.forward(&x)).gelu()) + x
    }

    fn attend(&self, x: &Activations<Dev>) -> Activations<Dev> {
        let (q, k, v) = self.qkv.forward(x).split_qkv();
        let mixed = scaled_dot_product_attention(&q, &k, &v, AttentionOptions::new().causal());
        self.merge.forward(&mixed.merge_heads())
    }
}
