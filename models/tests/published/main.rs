//! Published models against transformers. These tests download them. `.ci/run` runs those named `small_`.

mod language;
mod loading;
#[path = "../support/mod.rs"]
mod support;
