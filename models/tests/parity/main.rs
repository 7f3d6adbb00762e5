//! Each architecture against transformers, on tiny random models that it writes, over the variations of the config.

mod chat;
mod generation;
mod bert;
mod encoding;
mod language;
mod sentences;
#[path = "../support/mod.rs"]
mod support;
mod tokenizer;
mod vision;
