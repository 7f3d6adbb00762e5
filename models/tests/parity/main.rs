//! Each architecture against transformers, on tiny random models that it writes, over the variations of the config.

mod chat;
mod generation;
mod language;
#[path = "../support/mod.rs"]
mod support;
mod tokenizer;
