//! Whole training steps with AdamW. candle's fused softmax and layer norm have no gradient, so they cannot be used.

use crate::{
    ops::{causal_mask, randn, scores},
    serve::{Job, Work},
    work,
};
use candle_core::{D, DType, Device, Module, Result, Tensor};
use candle_nn::{AdamW, Init, Linear, Optimizer, VarBuilder, VarMap, embedding, linear, loss, ops};

const WIDTH: usize = 128;
const HEADS: usize = 4;
const VOCAB: usize = 256;

pub fn prepare(job: &Job) -> Result<Option<Work>> {
    match (job.workload, &job.sizes[..]) {
        ("mlp_step", &[batch, pixels, hidden]) => mlp_step(batch, pixels, hidden).map(Some),
        ("gpt_step", &[batch, length]) => gpt_step(batch, length).map(Some),
        _ => Ok(None),
    }
}

fn random_ids(count: usize, classes: usize) -> Result<Tensor> {
    Tensor::rand(0f32, classes as f32 - 0.5, count, &Device::Cpu)?.to_dtype(DType::U32)
}

fn train_step(variables: &VarMap, labels: Tensor, logits: impl Fn() -> Result<Tensor> + 'static) -> Result<Work> {
    // A memorised batch drives gradients into denormals, which would time something else: hence the tiny rate.
    let mut optimizer = AdamW::new_lr(variables.all_vars(), 1e-6)?;
    Ok(work(move || optimizer.backward_step(&loss::cross_entropy(&logits()?, &labels)?)))
}

fn mlp_step(batch: usize, pixels: usize, hidden: usize) -> Result<Work> {
    let variables = VarMap::new();
    let builder = VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu);
    let (up, down) = (linear(pixels, hidden, builder.pp("up"))?, linear(hidden, 10, builder.pp("down"))?);
    let x = randn(&[batch, pixels])?;
    train_step(&variables, random_ids(batch, 10)?, move || down.forward(&up.forward(&x)?.relu()?))
}

struct Norm {
    weight: Tensor,
    bias: Tensor,
}

impl Norm {
    fn new(builder: VarBuilder) -> Result<Self> {
        Ok(Norm {
            weight: builder.get_with_hints(WIDTH, "weight", Init::Const(1.0))?,
            bias: builder.get_with_hints(WIDTH, "bias", Init::Const(0.0))?,
        })
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        ops::layer_norm_slow(x, &self.weight, &self.bias, 1e-5)
    }
}

struct Block {
    norms: [Norm; 2],
    qkv: Linear,
    out: Linear,
    up: Linear,
    down: Linear,
}

impl Block {
    fn new(builder: VarBuilder) -> Result<Self> {
        Ok(Block {
            norms: [Norm::new(builder.pp("norm1"))?, Norm::new(builder.pp("norm2"))?],
            qkv: linear(WIDTH, 3 * WIDTH, builder.pp("qkv"))?,
            out: linear(WIDTH, WIDTH, builder.pp("out"))?,
            up: linear(WIDTH, 4 * WIDTH, builder.pp("up"))?,
            down: linear(4 * WIDTH, WIDTH, builder.pp("down"))?,
        })
    }

    fn forward(&self, x: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let (batch, length, _) = x.dims3()?;
        let qkv = self.qkv.forward(&self.norms[0].forward(x)?)?.reshape((batch, length, 3 * HEADS, WIDTH / HEADS))?;
        let part = |index: usize| qkv.narrow(2, index * HEADS, HEADS)?.transpose(1, 2)?.contiguous();
        let mixed = ops::softmax(&scores(&part(0)?, &part(1)?, mask)?, D::Minus1)?.matmul(&part(2)?)?;
        let x = self.out.forward(&mixed.transpose(1, 2)?.reshape((batch, length, WIDTH))?)?.add(x)?;
        self.down.forward(&self.up.forward(&self.norms[1].forward(&x)?)?.gelu_erf()?)?.add(&x)
    }
}

fn gpt_step(batch: usize, length: usize) -> Result<Work> {
    let variables = VarMap::new();
    let builder = VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu);
    let tokens = embedding(VOCAB, WIDTH, builder.pp("tokens"))?;
    let positions = builder.get_with_hints((length, WIDTH), "positions", Init::Randn { mean: 0.0, stdev: 0.02 })?;
    let blocks = (0..4).map(|index: usize| Block::new(builder.pp(index))).collect::<Result<Vec<_>>>()?;
    let (norm, head) = (Norm::new(builder.pp("norm"))?, linear(WIDTH, VOCAB, builder.pp("head"))?);
    let (ids, mask) = (random_ids(batch * length, VOCAB)?.reshape((batch, length))?, causal_mask(length)?);
    train_step(&variables, random_ids(batch * length, VOCAB)?, move || {
        let embedded = tokens.forward(&ids)?.broadcast_add(&positions)?;
        let x = blocks.iter().try_fold(embedded, |x, block| block.forward(&x, &mask))?;
        head.forward(&norm.forward(&x)?)?.flatten_to(1)
    })
}
