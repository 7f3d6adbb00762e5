#![doc = include_str!("../README.md")]

mod activation;
pub mod axes;
#[cfg(feature = "text")]
mod chat;
mod config;
mod decoding;
mod error;
mod generation;
#[cfg(feature = "hub")]
mod hub;
mod language;
mod peft;
mod pretrained;
mod progress;
mod repository;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "text")]
mod tokenizer;
pub mod training;

#[cfg(feature = "text")]
pub use chat::{Chat, ChatTemplate};
pub use config::Config;
pub use decoding::Decoding;
pub use generation::{EarlyStopping, Finish, Generated, Generation, Sampling};
pub use language::{Continuation, LanguageModel};
pub use peft::Adaptable;
pub use pretrained::Pretrained;
pub use repository::Repository;
#[cfg(feature = "text")]
pub use text::{Completion, Prompt, TextGenerator, TextStream};
#[cfg(feature = "text")]
pub use tokenizer::{Encoding, Side, Text, TextBatch, Tokenizer};
