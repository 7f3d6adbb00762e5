//! An encoder-decoder with cross-attention, and its loss under teacher forcing.

use dimwise::nn::{Attention, Embedding, LayerNorm, Linear};
use dimwise::{Result, prelude::*};

dims! { Batch: Items, Source: Positions, Target: Causal, Head: Items }
dims! { SourceWord, TargetWord, Memory, Hidden, HeadDim }

const PAD: i64 = 0;
const START: i64 = 1;

type Sources<Dev> = Tensor<Idx<SourceWord>, (Batch, Source), Dev>;
type Targets<Dev> = Tensor<Idx<TargetWord>, (Batch, Target), Dev>;

#[derive(Module)]
struct Translator<Dev: Device> {
    source_words: Embedding<SourceWord, Memory, Dev>,
    encoder: Attention<Memory, Head, Head, HeadDim, Dev>,
    encoder_norm: LayerNorm<Memory, Dev>,
    target_words: Embedding<TargetWord, Hidden, Dev>,
    decoder: Attention<Hidden, Head, Head, HeadDim, Dev>,
    cross: Attention<Hidden, Head, Head, HeadDim, Dev, Memory>,
    decoder_norm: LayerNorm<Hidden, Dev>,
    readout: Linear<Hidden, TargetWord, Dev>,
}

#[checked]
impl<Dev: Device> Translator<Dev> {
    fn new(rng: &mut Rng, device: &Dev) -> Self {
        let (memory, hidden, heads, head_dim) = (Memory(4), Hidden(4), Head(4), HeadDim(4));
        Translator {
            source_words: Embedding::new(SourceWord(4), memory, rng, device),
            encoder: Attention::new(memory, heads, heads, head_dim, rng, device),
            encoder_norm: LayerNorm::new(memory, device),
            target_words: Embedding::new(TargetWord(4), hidden, rng, device),
            decoder: Attention::new(hidden, heads, heads, head_dim, rng, device),
            cross: Attention::new_cross(hidden, memory, heads, heads, head_dim, rng, device),
            decoder_norm: LayerNorm::new(hidden, device),
            readout: Linear::new(hidden, TargetWord(4), rng, device),
        }
    }

    fn forward(
        &self,
        source: &Sources<Dev>,
        seen: &Targets<Dev>,
    ) -> Result<Tensor<Float, (Batch, Target, TargetWord), Dev>> {
        let mask = Hide::padding(source, PAD);
        let x = self.source_words.forward(source)?;
        let x = self.encoder.forward(&x, None, AttentionOptions::new().key_mask(&mask)) + x;
        let memory = self.encoder_norm.forward(&x);
        let y = self.target_words.forward(seen)?;
        let y = self.decoder.forward(&y, None, AttentionOptions::new().causal()) + y;
        let y = self.cross.forward_cross(&y, &memory, AttentionOptions::new().key_mask(&mask)) + y;
        Ok(self.readout.forward(&self.decoder_norm.forward(&y)))
    }

    /// The mean surprise at the target's words, less its padding.
    fn loss(&self, source: &Sources<Dev>, target: &Targets<Dev>) -> Result<Tensor<Float, (), Dev>> {
        let start = Idx::<TargetWord>::full((target.axis(Batch), One), START, &target.device());
        let seen = cat((&start, &target.slice(s![.., ..-1])), Target);
        let log_probabilities = self.forward(source, &seen)?.log_softmax(TargetWord);
        let surprise = -log_probabilities.gather(TargetWord, &target.unsqueeze(Last))?.squeeze(Last);
        let counted = target.ne(PAD).to_float();
        Ok((surprise * &counted).sum_all() / counted.sum_all())
    }
}

fn main() -> Result<()> {
    let model = Translator::new(&mut Rng::new(0), &Cpu);
    let source = Idx::from_vec(vec![1, 2, 3, 1, 2, 1, 0, 0, 3, 3, 1, 0, 2, 3, 2, 0], (Batch(4), Source(4)), &Cpu)?;
    let target = Idx::from_vec(vec![3, 2, 0, 0, 2, 3, 3, 2, 2, 2, 3, 0, 3, 1, 2, 2], (Batch(4), Target(4)), &Cpu)?;
    println!("{:.4}", model.loss(&source, &target)?.item::<f32>()?);
    Ok(())
}
