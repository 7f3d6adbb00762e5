//! Causal attention written by hand, with a norm, a learned bias for each distance and a padding mask.

use dimwise::nn::Param;
use dimwise::{Result, prelude::*};

dims! { Batch: Items, Seq: Positions, Key: Twin<Seq>, Hidden, Head: Items, HeadDim, ValueDim, Distance }

type Activations = Tensor<Float, (Batch, Seq, Hidden)>;

#[derive(Module)]
struct SelfAttention {
    gain: Param<(Hidden,)>,
    query: Param<(Hidden, Head, HeadDim)>,
    key: Param<(Hidden, Head, HeadDim)>,
    value: Param<(Hidden, Head, ValueDim)>,
    output: Param<(Head, ValueDim, Hidden)>,
    distance_bias: Param<(Distance, Head)>,
    head_gate: Param<(Head,)>,
}

#[checked]
impl SelfAttention {
    fn new(rng: &mut Rng) -> Self {
        let (hidden, heads, head_dim) = (Hidden(4), Head(4), HeadDim(4));
        SelfAttention {
            gain: Param::new(Float::rand((hidden,), rng, &Cpu)),
            query: Param::new(Float::randn((hidden, heads, head_dim), rng, &Cpu)),
            key: Param::new(Float::randn((hidden, heads, head_dim), rng, &Cpu)),
            value: Param::new(Float::randn((hidden, heads, ValueDim(4)), rng, &Cpu)),
            output: Param::new(Float::randn((heads, ValueDim(4), hidden), rng, &Cpu)),
            distance_bias: Param::new(Float::randn((Distance(4), heads), rng, &Cpu)),
            head_gate: Param::new(Float::rand((heads,), rng, &Cpu)),
        }
    }

    fn norm(&self, x: &Activations) -> Activations {
        let centred = x - x.mean_keep(Hidden);
        &centred * (centred.square().mean_keep(Hidden) + 1e-5).rsqrt() * &self.gain
    }

    fn forward(&self, x: &Activations, padding: &Hide<Tensor<Bool, (Batch, Seq)>>) -> Result<Activations> {
        let normed = self.norm(x);
        let context = normed.with_axis(Seq, Key);
        let q = einsum!("b q c, c h d -> b h q d", normed, self.query);
        let k = einsum!("b k c, c h d -> b h k d", context, self.key);
        let v = einsum!("b k c, c h d -> b h k d", context, self.value);
        let scores = q.matmul(&k.t()) / (q.size(HeadDim) as f64).sqrt();

        let rows = Idx::arange(normed.axis(Seq), &Cpu).unsqueeze(Last);
        let columns = Idx::arange(context.axis(Key), &Cpu).unsqueeze(Axis::<0>);
        let bias = (&rows - &columns).abs().pointing_into(Distance).embedding(&self.distance_bias)?;
        let scores = scores + bias.permute((Head, Seq, Key));
        let scores = scores.masked(Hide::future(q.axis(Seq), k.axis(Key), &Cpu), -1e9);
        let scores = scores.key_masked(padding, -1e9);

        let weights = scores.softmax(Key);
        let mixed = einsum!("b h q k, b h k d -> b h q d", weights, v);
        let gated = &mixed * self.head_gate.align_to(mixed.dims());
        Ok(x + einsum!("b h q d, h d c -> b q c", gated, self.output))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let layer = SelfAttention::new(rng);
    let x = Float::randn((Batch(4), Seq(4), Hidden(4)), rng, &Cpu);
    let ids = Int::from_vec(vec![1, 2, 3, 1, 2, 1, 0, 0, 3, 3, 1, 0, 1, 0, 0, 0], (Batch(4), Seq(4)), &Cpu)?;
    let y = layer.forward(&x, &Hide::padding(&ids, 0))?;
    println!("{:.4} {:.4?}", y.square().mean_all().item::<f32>()?, y.slice(s![1, 2]).to_vec::<f32>()?);
    Ok(())
}
