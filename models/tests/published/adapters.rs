//! Fine-tuning a published model, for PEFT.

use crate::support::{assert_near, python};
use dimwise::io::{Weights, Writer};
use dimwise::{Result, nn::LoraOptions, optim::AdamW, prelude::*};
use dimwise_models::{Adaptable, LanguageModel, Pretrained, Tokenizer, axes::Batch, training::Loader};

#[test]
fn peft_gives_the_logits_of_a_fine_tuned_distilgpt2() -> Result<()> {
    let (base, rng, folder) = ("distilbert/distilgpt2", &mut Rng::new(0), tempfile::tempdir().unwrap());
    let texts = ["Axes have names.", "Yes<|endoftext|>", "This one is too long to end"].map(str::to_owned).to_vec();
    let loader = Loader::texts(texts, Batch(3), &Tokenizer::open(base)?.truncated(6)?, &Cpu)?.epochs(2);
    let (mut model, mut optimizer) = (LanguageModel::open(base, &Cpu)?, AdamW::new(3e-3));
    model.add_adapter(&["c_attn"], LoraOptions::new(8).alpha(16.0), rng)?;
    let mut losses = Vec::new();
    for (_, batch) in loader.iter() {
        let batch = batch?;
        let rows = batch.rows.iter().map(|row| (row.ids.len(), row.ids.ends_with(&[50256])));
        assert_eq!(Vec::from_iter(rows), [(6, true), (2, true), (6, false)]);
        let loss = model.loss(&batch.ids, batch.padding_if_any())?;
        optimizer.step(&mut model, &loss.backward()?)?;
        losses.push(loss.item::<f32>()?);
    }
    assert!(losses[1] < losses[0] - 0.05, "{losses:?}");

    let (adapter, ids) = (folder.path().join("adapter"), loader.iter().next().unwrap().1?.ids.narrow(Batch, 0, 1));
    model.save_adapter(&adapter, base)?;
    Writer::new().tensor("input_ids", &ids).save_safetensors(adapter.join("inputs.safetensors"))?;
    python("peft_reads", folder.path());
    let theirs = Weights::open(adapter.join("answers"))?.get_dyn("logits")?;
    assert_near("logits", model.logits(&ids, None)?.as_dyn(), &theirs, 1e-5);
    Ok(())
}
