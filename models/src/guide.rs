//! The manual. Start with [`loading`].

#[doc = include_str!("../docs/loading.md")]
pub mod loading {}

#[doc = include_str!("../docs/generation.md")]
pub mod generation {}

#[doc = include_str!("../docs/language-models.md")]
pub mod language_models {}

#[doc = include_str!("../docs/gguf.md")]
pub mod gguf {}

#[doc = include_str!("../docs/quantizing.md")]
pub mod quantizing {}

#[doc = include_str!("../docs/encoders.md")]
pub mod encoders {}

#[doc = include_str!("../docs/text-to-text.md")]
pub mod text_to_text {}

#[doc = include_str!("../docs/speech.md")]
pub mod speech {}

#[doc = include_str!("../docs/vision.md")]
pub mod vision {}

#[doc = include_str!("../docs/finetuning.md")]
pub mod finetuning {}
