//! Published models against transformers. These tests download them. `.ci/run` runs those named `small_`.

mod adapters;
mod bert;
mod caches;
mod divergence;
mod generation;
mod gguf;
#[path = "../support/gguf_cases.rs"]
mod gguf_cases;
mod language;
mod loading;
mod quantized;
mod seq2seq;
#[path = "../support/mod.rs"]
mod support;
mod tokenizer;
mod vision;
