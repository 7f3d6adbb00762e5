//! A BERT-like encoder of padded sentences, with a classifier on the first token and a mean-pooled embedding.

use dimwise::nn::{Attention, Embedding, LayerNorm, Linear};
use dimwise::{Result, prelude::*};

dims! { Batch: Items, Seq: Positions, Vocab, Segment, Hidden, Inner, Head: Items, HeadDim, Class }

const HIDDEN: Hidden = Hidden(4);

type Ids<A> = Tensor<Idx<A>, (Batch, Seq)>;
type Real = Keep<Tensor<Bool, (Batch, Seq)>>;
type Activations = Tensor<Float, (Batch, Seq, Hidden)>;

#[derive(Module)]
struct Encoder {
    words: Embedding<Vocab, Hidden>,
    positions: Embedding<Seq, Hidden>,
    segments: Embedding<Segment, Hidden>,
    attention: Attention<Hidden, Head, Head, HeadDim>,
    attention_norm: LayerNorm<Hidden>,
    up: Linear<Hidden, Inner>,
    down: Linear<Inner, Hidden>,
    feed_norm: LayerNorm<Hidden>,
    classifier: Linear<Hidden, Class>,
}

#[checked]
impl Encoder {
    fn new(rng: &mut Rng) -> Self {
        Encoder {
            words: Embedding::new(Vocab(4), HIDDEN, rng, &Cpu),
            positions: Embedding::new(Seq(4), HIDDEN, rng, &Cpu),
            segments: Embedding::new(Segment(4), HIDDEN, rng, &Cpu),
            attention: Attention::new(HIDDEN, Head(4), Head(4), HeadDim(4), rng, &Cpu),
            attention_norm: LayerNorm::new(HIDDEN, &Cpu),
            up: Linear::new(HIDDEN, Inner(4), rng, &Cpu),
            down: Linear::new(Inner(4), HIDDEN, rng, &Cpu),
            feed_norm: LayerNorm::new(HIDDEN, &Cpu),
            classifier: Linear::new(HIDDEN, Class(4), rng, &Cpu),
        }
    }

    fn forward(&self, ids: &Ids<Vocab>, segments: &Ids<Segment>, real: &Real) -> Result<Activations> {
        let positions = Idx::arange(ids.axis(Seq), &Cpu);
        let x = self.words.forward(ids)? + self.positions.forward(&positions)? + self.segments.forward(segments)?;
        let mixed = self.attention.forward(&x, None, AttentionOptions::new().key_mask(real));
        let x = self.attention_norm.forward(&(x + mixed));
        let change = self.down.forward(&self.up.forward(&x).gelu());
        Ok(self.feed_norm.forward(&(x + change)))
    }
}

/// The mean of each sentence's real tokens, with a length of 1.
#[checked]
fn pool(x: &Activations, real: &Real) -> Tensor<Float, (Batch, Hidden)> {
    let weights = real.kept().to_float().unsqueeze(Last);
    let mean = (x * &weights).sum(Seq) / weights.sum(Seq);
    &mean / mean.square().sum_keep(Hidden).sqrt()
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let model = Encoder::new(rng);
    let ids = Idx::randint((Batch(4), Seq(4)), Vocab(4), rng, &Cpu);
    let segments = Idx::randint((Batch(4), Seq(4)), Segment(2), rng, &Cpu);
    let lengths = Int::from_vec(vec![4, 2, 3, 3], (Batch(4),), &Cpu)?;
    let labels = Idx::<Class>::from_vec(vec![2, 0, 3, 1], (Batch(4),), &Cpu)?;
    let real = Keep::first(&lengths, Seq(4))?;
    let x = model.forward(&ids, &segments, &real)?;
    let loss = cross_entropy(&model.classifier.forward(&x.select(Seq, 0)), &labels, Class)?;
    println!("{:.4} {:.4?}", loss.item::<f32>()?, pool(&x, &real).select(Batch, 1).to_vec::<f32>()?);
    Ok(())
}
