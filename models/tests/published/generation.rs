#[path = "../support/generation_answers.rs"]
mod answers;

use crate::support::reference;
use dimwise::{Cpu, Result};
use dimwise_models::{Pretrained, TextGenerator};

fn assert_same_tokens(model: &str) -> Result<()> {
    let folder = reference("published_generation").join(model);
    answers::assert_all_match(&mut TextGenerator::open(model, &Cpu)?, &folder, true)
}

#[test]
fn distilgpt2_gives_the_tokens_of_transformers() -> Result<()> {
    assert_same_tokens("distilbert/distilgpt2")
}

#[test]
fn smollm2_gives_the_tokens_of_transformers() -> Result<()> {
    assert_same_tokens("HuggingFaceTB/SmolLM2-135M-Instruct")
}
