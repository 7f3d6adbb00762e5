//! A Llama with SmolLM2-135M's sizes and random weights.

use crate::serve::{Job, Work};
use dimwise::prelude::*;
use dimwise_models::axes::{Batch, Seq, Tokens, Vocab};
use dimwise_models::{Config, Continuation, Decoding, LanguageModel};
use std::{hint::black_box, rc::Rc};

const SMOLLM2: &str = r#"{
    "model_type": "llama",
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": true,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100000
}"#;

const READABLE: &str = "the tokens are in the vocabulary, and fit the context";

/// Decoding goes back to the prompt after so many tokens, so that a faster side does not face a longer context.
const TOKENS_BETWEEN_RESTARTS: usize = 16;

pub fn prepare(job: &Job, device: &AnyDevice) -> Option<Work> {
    Some(match (job.workload, &job.sizes[..]) {
        ("prefill", &[batch, length]) => prefill(smollm2(device), prompt(batch, length, device)),
        ("decode", &[context]) => decode(smollm2(device), context, device),
        ("decode_bf16", &[context]) => decode(smollm2(device).with_dtype(BF16), context, device),
        ("decode_q8", &[context]) => decode(quantized(smollm2(device), Scheme::Q8), context, device),
        ("decode_q4", &[context]) => decode(quantized(smollm2(device), Scheme::Q4), context, device),
        _ => return None,
    })
}

/// It is frozen and in eval mode, as a published model is.
pub fn smollm2(device: &AnyDevice) -> LanguageModel<AnyDevice> {
    let config = Config::parse("SmolLM2's config", SMOLLM2).expect("the config is JSON");
    let mut model = LanguageModel::new(&config, &mut Rng::new(0), device).expect("the config is a Llama's");
    model.freeze();
    model.eval();
    model
}

fn quantized(mut model: LanguageModel<AnyDevice>, scheme: Scheme) -> LanguageModel<AnyDevice> {
    model.quantize_with(&|_| Some(scheme)).expect("the weights are finite");
    model
}

pub fn prompt(batch: usize, length: usize, device: &AnyDevice) -> Tokens<AnyDevice> {
    Int::randint((Batch(batch), Seq(length)), 100..40_000, &mut Rng::new(0), device).pointing_into(Vocab)
}

/// Reads the prompt into a new cache, and scores the token after it.
fn prefill(model: LanguageModel<AnyDevice>, prompt: Tokens<AnyDevice>) -> Work {
    Box::new(move || {
        drop(black_box(model.decoding(None).and_then(|mut new| new.next_logits(&prompt)).expect(READABLE)))
    })
}

/// One greedy token, after a prompt of `context` tokens.
fn decode(model: LanguageModel<AnyDevice>, context: usize, device: &AnyDevice) -> Work {
    // The f32 weights of a converted model are still in the pool.
    Cpu::empty_pool();
    let mut after_prompt = Continuation::new(Rc::new(model), None).expect("nothing is padded");
    drop(after_prompt.next_logits(&prompt(1, context, device)).expect(READABLE));
    let (mut decoding, token) = (after_prompt.clone(), prompt(1, 1, device));
    Box::new(move || {
        if decoding.tokens_read() == context + TOKENS_BETWEEN_RESTARTS {
            decoding = after_prompt.clone();
        }
        drop(black_box(decoding.next_logits(&token).expect(READABLE).argmax(Vocab)));
    })
}
