//! Published language models, in the precision of their files.

use crate::support::reference;
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::axes::{Batch, Padding, Seq, Tokens, Vocab};
use dimwise_models::{Decoding, LanguageModel, Pretrained};

const TOLERANCE: f64 = 1e-3;

fn greedy(model: &LanguageModel, prompts: &Tokens, padding: Option<&Padding<Seq>>, steps: usize) -> Result<Tokens> {
    let (mut decoding, mut written) = (model.decoding(padding)?, Vec::new());
    for _ in 0..steps {
        let next = decoding.next_logits(written.last().unwrap_or(prompts))?.argmax(Vocab);
        written.push(next.unsqueeze(Last).with_axis(Last, Seq));
    }
    Ok(cat(&written, Seq))
}

fn assert_matches(id: &str, script: &str) -> Result<()> {
    let answers = Weights::open(reference(script).join("answers"))?;
    let model = LanguageModel::open(id, &Cpu)?;
    let prompts: Tokens = answers.get("tokens", (Batch, Seq), &Cpu)?;
    let padding: Padding<Seq> = Hide(answers.get("padding", (Batch, Seq), &Cpu)?);
    let logits = model.logits(&prompts, Some(&padding))?.masked_fill(&padding.0.unsqueeze(Last), 0.0);
    let theirs: Tensor<Float, _> = answers.get("logits", (Batch, Seq, Vocab), &Cpu)?;
    assert_close!(logits, theirs, atol = TOLERANCE, rtol = 0.0);

    let theirs: Tokens = answers.get("greedy", (Batch, Seq), &Cpu)?;
    let ours = greedy(&model, &prompts, Some(&padding), theirs.size(Seq))?;
    assert_eq!(ours.to_vec::<i64>()?, theirs.to_vec::<i64>()?);

    let whole = cat([&prompts, &ours], Seq).narrow(Batch, 0, 1);
    let without_cache = model.logits(&whole, None)?.narrow(Seq, prompts.size(Seq) - 1, ours.size(Seq)).argmax(Vocab);
    assert_eq!(without_cache.to_vec::<i64>()?, theirs.slice(s![0]).to_vec::<i64>()?);
    Ok(())
}

#[test]
fn smollm2_matches() -> Result<()> {
    assert_matches("HuggingFaceTB/SmolLM2-135M-Instruct", "published_smollm2")
}

#[test]
fn small_distilgpt2_matches() -> Result<()> {
    assert_matches("distilbert/distilgpt2", "published_distilgpt2")
}
