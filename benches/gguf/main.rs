//! dimwise's side of the benchmark of GGUF files. `compare_gguf.py` runs it beside llama.cpp.

mod serve;

use dimwise::prelude::*;
use dimwise_models::axes::{Batch, Seq, Vocab};
use dimwise_models::{Continuation, Decoding, LanguageModel, Pretrained};
use serve::{Outcome, Side};
use std::{hint::black_box, process::ExitCode};

struct Dimwise<'a> {
    model: &'a LanguageModel,
    decoding: Continuation<&'a LanguageModel>,
}

impl Side for Dimwise<'_> {
    fn forget(&mut self) -> Outcome<()> {
        self.decoding = self.model.decoding(None)?;
        Ok(())
    }

    fn read(&mut self, tokens: &[i32]) -> Outcome<()> {
        let ids = Vec::from_iter(tokens.iter().map(|&id| i64::from(id)));
        let tokens = Idx::from_vec(ids, (Batch(1), Seq(tokens.len())), &Cpu)?;
        black_box(self.decoding.next_logits(&tokens)?.argmax(Vocab).item::<i64>()?);
        Ok(())
    }
}

fn run(path: &str, _longest: u32) -> Outcome<()> {
    // llama.cpp holds a file's vocabulary, so the peak of memory must count ours. The random models have none.
    #[cfg(feature = "text")]
    let _tokenizer = dimwise_models::Tokenizer::open(path).ok();
    let model = &LanguageModel::open(path, &Cpu)?;
    serve::serve(&mut Dimwise { model, decoding: model.decoding(None)? })
}

fn main() -> ExitCode {
    serve::main(run)
}
