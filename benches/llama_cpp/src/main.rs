//! llama.cpp's side of the benchmark, with its default settings. `compare_gguf.py` builds and runs it.

#[path = "../../gguf/serve.rs"]
mod serve;

use llama_cpp_2::context::{LlamaContext, params::LlamaContextParams};
use llama_cpp_2::model::{LlamaModel, params::LlamaModelParams};
use llama_cpp_2::{llama_backend::LlamaBackend, llama_batch::LlamaBatch, token::LlamaToken};
use serve::{Outcome, Side};
use std::{hint::black_box, num::NonZero, process::ExitCode, thread};

struct LlamaCpp<'a> {
    context: LlamaContext<'a>,
    position: i32,
}

impl Side for LlamaCpp<'_> {
    fn forget(&mut self) -> Outcome<()> {
        self.context.clear_kv_cache();
        self.position = 0;
        Ok(())
    }

    fn read(&mut self, tokens: &[i32]) -> Outcome<()> {
        let mut batch = LlamaBatch::new(tokens.len(), 1);
        for (index, &token) in tokens.iter().enumerate() {
            batch.add(LlamaToken(token), self.position, &[0], index + 1 == tokens.len())?;
            self.position += 1;
        }
        self.context.decode(&mut batch)?;
        let logits = self.context.get_logits_ith(batch.n_tokens() - 1);
        black_box(logits.iter().copied().fold(f32::MIN, f32::max));
        Ok(())
    }
}

fn run(model: &str, longest: u32) -> Outcome<()> {
    let mut backend = LlamaBackend::init()?;
    backend.void_logs();
    let model = LlamaModel::load_from_file(&backend, model, &LlamaModelParams::default())?;
    let threads = i32::try_from(thread::available_parallelism()?.get())?;
    let settings = LlamaContextParams::default().with_n_ctx(NonZero::new(longest)).with_n_batch(longest);
    let context = model.new_context(&backend, settings.with_n_threads(threads).with_n_threads_batch(threads))?;
    serve::serve(&mut LlamaCpp { context, position: 0 })
}

fn main() -> ExitCode {
    serve::main(run)
}
