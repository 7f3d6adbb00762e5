//! Each architecture against transformers, on tiny random models that it writes, over the variations of the config.

mod language;
#[path = "../support/mod.rs"]
mod support;
