//! Fine-tunes a language model with LoRA on the lines of a text file, and saves an adapter for PEFT.
//!
//! `cargo run --release -p dimwise-pretrained --example finetune -- MODEL TEXT_FILE OUTPUT_FOLDER`

use dimwise::{nn::LoraOptions, optim::AdamW, optim::Schedule, prelude::*};
use dimwise_models::training::{Loader, Progress, read_lines};
use dimwise_models::{Adaptable, LanguageModel, Pretrained, Tokenizer, axes::Batch};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, base, texts, output] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: finetune MODEL TEXT_FILE OUTPUT_FOLDER".into());
    };
    let rng = &mut Rng::new(0);
    let tokenizer = Tokenizer::open(base)?.truncated(256)?;
    let loader = Loader::texts(read_lines(texts)?, Batch(4), &tokenizer, &Cpu)?;
    let loader = loader.shuffled(rng).epochs(3);

    let mut model = LanguageModel::open(base, &Cpu)?;
    model.add_adapter(&["all-linear"], LoraOptions::new(8).alpha(16.0), rng)?;
    model.train();

    let schedule = Schedule::cosine(5e-4, 0.0, loader.steps().end);
    let mut optimizer = AdamW::new(schedule.lr(0));
    let mut progress = Progress::new(loader.steps()).logged_in(output)?;
    for (step, batch) in loader.iter() {
        let batch = batch?;
        let loss = model.loss(&batch.ids, batch.padding_if_any())?;
        let mut gradients = loss.backward()?;
        gradients.clip_norm(1.0)?;
        optimizer.set_lr(schedule.lr(step));
        optimizer.step(&mut model, &gradients)?;
        progress.update(step, &[("loss", loss.item()?)])?;
    }
    model.save_adapter(output, base)?;
    progress.println(format!("{}; saved in {output}", progress.metrics()));
    Ok(())
}
