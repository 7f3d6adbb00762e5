//! Each architecture against transformers, on tiny random models that it writes, over the variations of the config.

mod adapters;
mod bert;
mod chat;
mod encoding;
mod generation;
mod gguf;
#[path = "../support/gguf_cases.rs"]
mod gguf_cases;
mod language;
mod pickles;
mod sentences;
mod seq2seq;
#[path = "../support/mod.rs"]
mod support;
mod tensorboard;
mod tokenizer;
mod transcriber;
mod vision;
