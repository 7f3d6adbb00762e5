//! Forward and backward passes, and whole training steps with AdamW.

use crate::serve::{Job, Work};
use dimwise::{
    Result,
    nn::{Embedding, LayerNorm, Linear, Param},
    optim::AdamW,
    prelude::*,
};

dims! { Batch, Seq, Pixel, Digit, Vocab, Hidden, Inner, Head, HeadDim }

pub fn prepare(job: &Job) -> Option<Work> {
    Some(match (job.workload, &job.sizes[..]) {
        ("mlp_step", &[batch, pixels, hidden]) => mlp_step(Batch(batch), Pixel(pixels), Hidden(hidden)),
        ("gpt_step", &[batch, length]) => gpt_step(Batch(batch), Seq(length)),
        ("attention_backward", &[batch, heads, length, width]) => {
            attention_backward((Batch(batch), Head(heads), Seq(length), HeadDim(width)))
        }
        ("slices", &[count]) => slices(count),
        _ => return None,
    })
}

fn train_step<M: Module + 'static>(mut model: M, loss: impl Fn(&M) -> Result<Tensor<Float, ()>> + 'static) -> Work {
    // A memorised batch drives gradients into denormals, which would time something else: hence the tiny rate.
    let mut optimizer = AdamW::new(1e-6);
    Box::new(move || {
        let gradients = loss(&model).and_then(|loss| loss.backward()).expect("the labels are in range");
        optimizer.step(&mut model, &gradients).expect("the model has gradients");
    })
}

fn mlp_step(batch: Batch, pixels: Pixel, hidden: Hidden) -> Work {
    let rng = &mut Rng::new(0);
    let model = (Linear::new(pixels, hidden, rng, &Cpu), Linear::new(hidden, Digit(10), rng, &Cpu));
    let (x, labels) = (Float::randn((batch, pixels), rng, &Cpu), Int::randint((batch,), 0..10, rng, &Cpu));
    train_step(model, move |(up, down)| cross_entropy(&down.forward(&up.forward(&x).relu()), &labels, Digit))
}

type Heads = Prod<Head, HeadDim>;

#[derive(Module)]
struct Block {
    norms: [LayerNorm<Hidden>; 2],
    qkv: Linear<Hidden, Prod<Const<3>, Heads>>,
    out: Linear<Heads, Hidden>,
    up: Linear<Hidden, Inner>,
    down: Linear<Inner, Hidden>,
}

impl Block {
    fn forward(&self, x: Tensor<Float, (Batch, Seq, Hidden)>) -> Tensor<Float, (Batch, Seq, Hidden)> {
        let qkv = self.qkv.forward(&self.norms[0].forward(&x));
        let [q, k, v] = rearrange!("b t (n (h d)) -> n b h t d", qkv).unbind(Axis::<0>);
        let mixed = scaled_dot_product_attention(&q, &k, &v, AttentionOptions::new().causal());
        let x = self.out.forward(&rearrange!("b h t d -> b t (h d)", mixed)) + x;
        self.down.forward(&self.up.forward(&self.norms[1].forward(&x)).gelu()) + x
    }
}

#[derive(Module)]
struct Gpt {
    tokens: Embedding<Vocab, Hidden>,
    positions: Param<(Seq, Hidden)>,
    blocks: [Block; 4],
    norm: LayerNorm<Hidden>,
    head: Linear<Hidden, Vocab>,
}

fn gpt_step(batch: Batch, seq: Seq) -> Work {
    let (hidden, inner, heads, vocab) = (Hidden(128), Inner(512), Prod(Head(4), HeadDim(32)), Vocab(256));
    let rng = &mut Rng::new(0);
    let model = Gpt {
        tokens: Embedding::new(vocab, hidden, rng, &Cpu),
        positions: Param::new(Float::normal((seq, hidden), 0.0, 0.02, rng, &Cpu)),
        blocks: std::array::from_fn(|_| Block {
            norms: std::array::from_fn(|_| LayerNorm::new(hidden, &Cpu)),
            qkv: Linear::new(hidden, Prod(Const, heads), rng, &Cpu),
            out: Linear::new(heads, hidden, rng, &Cpu),
            up: Linear::new(hidden, inner, rng, &Cpu),
            down: Linear::new(inner, hidden, rng, &Cpu),
        }),
        norm: LayerNorm::new(hidden, &Cpu),
        head: Linear::new(hidden, vocab, rng, &Cpu),
    };
    let [ids, labels] = std::array::from_fn(|_| Int::randint((batch, seq), 0..256, rng, &Cpu));
    train_step(model, move |model| {
        let x = model.blocks.iter().fold(model.tokens.forward(&ids)? + &model.positions, |x, block| block.forward(x));
        cross_entropy(&model.head.forward(&model.norm.forward(&x)), &labels, Vocab)
    })
}

fn attention_backward(dims: (Batch, Head, Seq, HeadDim)) -> Work {
    let rng = &mut Rng::new(0);
    let [q, k, v] = std::array::from_fn(|_| Float::randn(dims, rng, &Cpu).requires_grad());
    Box::new(move || {
        let mixed = scaled_dot_product_attention(&q, &k, &v, AttentionOptions::new().causal());
        mixed.sum_all().backward().expect("the operands are tracked");
    })
}

/// Ten times the slices should take ten times as long, not a hundred.
fn slices(count: usize) -> Work {
    let x = Float::randn((Seq(count), Hidden(64)), &mut Rng::new(0), &Cpu).requires_grad();
    Box::new(move || {
        let total = (0..count).map(|row| x.slice(s![row])).reduce(|total, row| total + row).expect("there are rows");
        total.sum_all().backward().expect("the rows are tracked");
    })
}
