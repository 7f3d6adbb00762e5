//! A Llama-like decoder with rotary positions, which reads a prompt and then decodes greedily from its caches.

use dimwise::nn::{Embedding, KvCache, Linear, RmsNorm, Rope};
use dimwise::{Result, prelude::*};

dims! { Batch: Items, Seq: Causal, Vocab, Hidden, Inner, Head: Items, KvHead: Items, HeadDim, ValueDim }

const HIDDEN: Hidden = Hidden(16);
const HEAD_DIM: HeadDim = HeadDim(4);

type Activations<Dev> = Tensor<Float, (Batch, Seq, Hidden), Dev>;
type Cache<Dev> = KvCache<Batch, KvHead, Seq, HeadDim, Dev, ValueDim>;

#[derive(Module)]
struct Block<Dev: Device> {
    attention_norm: RmsNorm<Hidden, Dev>,
    query: Linear<Hidden, Prod<Head, HeadDim>, Dev>,
    key_value: Linear<Hidden, Prod<KvHead, Plus<HeadDim, ValueDim>>, Dev>,
    merge: Linear<Prod<Head, ValueDim>, Hidden, Dev>,
    feed_norm: RmsNorm<Hidden, Dev>,
    gate: Linear<Hidden, Inner, Dev>,
    up: Linear<Hidden, Inner, Dev>,
    down: Linear<Inner, Hidden, Dev>,
}

#[checked]
impl<Dev: Device> Block<Dev> {
    fn new(rng: &mut Rng, device: &Dev) -> Self {
        Block {
            attention_norm: RmsNorm::new(HIDDEN, device),
            query: Linear::new(HIDDEN, Prod(Head(4), HEAD_DIM), rng, device),
            key_value: Linear::new(HIDDEN, Prod(KvHead(4), Plus(HEAD_DIM, ValueDim(4))), rng, device),
            merge: Linear::new(Prod(Head(4), ValueDim(4)), HIDDEN, rng, device),
            feed_norm: RmsNorm::new(HIDDEN, device),
            gate: Linear::new(HIDDEN, Inner(16), rng, device),
            up: Linear::new(HIDDEN, Inner(16), rng, device),
            down: Linear::new(Inner(16), HIDDEN, rng, device),
        }
    }

    fn forward(&self, x: Activations<Dev>, rope: &Rope<Seq, HeadDim, Dev>, cache: &mut Cache<Dev>) -> Activations<Dev> {
        let normed = self.attention_norm.forward(&x);
        let q = rope.forward(&self.query.forward(&normed).split_heads());
        let (k, v) = self.key_value.forward(&normed).split_kv_heads().unjoin(Last);
        let all = cache.append_turned(rope, &k, &v);
        let mixed = scaled_dot_product_attention(&q, &all.keys, &all.values, AttentionOptions::new().causal());
        let x = x + self.merge.forward(&mixed.merge_heads());
        let normed = self.feed_norm.forward(&x);
        x + self.down.forward(&(self.gate.forward(&normed).silu() * self.up.forward(&normed)))
    }
}

#[derive(Module)]
struct Decoder<Dev: Device> {
    words: Embedding<Vocab, Hidden, Dev>,
    blocks: Vec<Block<Dev>>,
}

#[checked]
impl<Dev: Device> Decoder<Dev> {
    fn forward(
        &self,
        ids: &Tensor<Idx<Vocab>, (Batch, Seq), Dev>,
        caches: &mut [Cache<Dev>],
    ) -> Result<Tensor<Float, (Batch, Seq, Vocab), Dev>> {
        let rope = Rope::new(ids.axis(Seq), caches[0].len(), HEAD_DIM, 100.0, &ids.device());
        let x = self.words.forward(ids)?;
        let x = self.blocks.iter().zip(caches).fold(x, |x, (block, cache)| block.forward(x, &rope, cache));
        Ok(self.words.logits(&x))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let blocks = vec![Block::new(rng, &Cpu), Block::new(rng, &Cpu)];
    let model = Decoder { words: Embedding::new(Vocab(16), HIDDEN, rng, &Cpu), blocks };
    let mut text = Idx::randint((Batch(4), Seq(4)), Vocab(16), rng, &Cpu);
    let mut caches = vec![Cache::new(); 2];
    let mut logits = model.forward(&text, &mut caches)?;
    let loss = cross_entropy(&logits.slice(s![.., ..-1]), &text.slice(s![.., 1..]), Vocab)?;
    for _ in 0..2 {
        let next = logits.slice(s![.., -1..]).argmax(Vocab);
        text = cat([&text, &next], Seq);
        logits = model.forward(&next, &mut caches)?;
    }
    println!("{:.4} {:?} {:.4}", loss.item::<f32>()?, text.to_vec::<i64>()?, logits.amax_all().item::<f32>()?);
    Ok(())
}
