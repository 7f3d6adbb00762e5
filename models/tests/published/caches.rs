//! What a smaller KV cache costs SmolLM2's predictions.

use dimwise::{Result, nn::CachePrecision, prelude::*};
use dimwise_models::axes::{Seq, Vocab};
use dimwise_models::{Decoding, Pretrained, TextGenerator};

/// The tokens in a step. The prediction after each step counts.
const STEP: usize = 2;

#[test]
fn a_narrow_cache_stays_near_the_predictions_of_f32() -> Result<()> {
    let mut generator = TextGenerator::open("HuggingFaceTB/SmolLM2-135M-Instruct", &Cpu)?;
    let tokens = generator.tokenizer.batch([include_str!("text.txt")], Seq, &Cpu)?.ids;
    let steps = tokens.size(Seq) / STEP;
    let exact = no_grad(|| generator.model.logits(&tokens, None))?;
    for (precision, most) in [(CachePrecision::F16, 2e-6), (CachePrecision::BF16, 1e-4), (CachePrecision::Int8, 2e-3)] {
        generator.model.cache_precision = Some(precision);
        let (mut decoding, mut total) = (generator.model.decoding(None)?, 0.0);
        for first in (0..steps).map(|step| step * STEP) {
            let ours = decoding.next_logits(&tokens.narrow(Seq, first, STEP))?;
            let [ours, exact] =
                [ours, exact.select(Seq, first + STEP - 1)].map(|logits| logits.to_dtype(F64).log_softmax(Vocab));
            total += (exact.exp() * (&exact - ours)).sum_all().item::<f64>()?;
        }
        let divergence = total / steps as f64;
        println!("{precision:?}: a KL of {divergence:.1e} over {} tokens", steps * STEP);
        assert!(0.0 < divergence && divergence < most, "{precision:?}: {divergence}");
    }
    Ok(())
}
