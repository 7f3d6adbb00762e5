//! A step of fine-tuning a Llama of SmolLM2-135M's sizes, with an adapter of rank 8 on every linear layer.

use crate::llama::{prompt, smollm2};
use crate::serve::{Job, Work};
use dimwise::{nn::LoraOptions, optim::AdamW, prelude::*};
use dimwise_models::Adaptable;

pub fn prepare(job: &Job, device: &AnyDevice) -> Option<Work> {
    let ("lora_step", &[batch, length]) = (job.workload, &job.sizes[..]) else { return None };
    let (mut model, tokens) = (smollm2(device), prompt(batch, length, device));
    model.add_adapter(&["all-linear"], LoraOptions::new(8).alpha(16.0), &mut Rng::new(0)).expect("it has layers");
    model.train();
    let mut optimizer = AdamW::new(1e-6);
    Some(Box::new(move || {
        let gradients = model.loss(&tokens, None).and_then(|loss| loss.backward()).expect("the tokens are in range");
        optimizer.step(&mut model, &gradients).expect("the adapters have gradients");
    }))
}
