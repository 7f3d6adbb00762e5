#![doc = include_str!("../README.md")]

mod activation;
pub mod axes;
mod bert;
#[cfg(feature = "text")]
mod chat;
mod clip;
mod config;
mod decoding;
mod dinov2;
mod encoder;
mod error;
mod generation;
mod gguf;
pub mod guide;
#[cfg(feature = "hub")]
mod hub;
#[cfg(feature = "images")]
mod images;
mod language;
mod peft;
mod pretrained;
mod progress;
mod quantization;
mod repository;
mod resnet;
mod seq2seq;
#[cfg(feature = "audio")]
mod speech;
mod t5;
#[cfg(feature = "text")]
mod text_generator;
#[cfg(feature = "text")]
mod texts;
#[cfg(feature = "text")]
mod tokenizer;
pub mod training;
mod vision;
mod vit;
mod whisper;

pub use bert::{Bert, BertClassifier, BertInput, BertTagger};
#[cfg(feature = "text")]
pub use chat::{Chat, ChatTemplate};
pub use clip::{Clip, ClipVision};
pub use config::Config;
pub use decoding::Decoding;
pub use dinov2::Dinov2;
pub use encoder::{Labels, Prediction};
pub use generation::{EarlyStopping, Finish, Generated, Generation, Sampling};
#[cfg(all(feature = "images", feature = "text"))]
pub use images::ZeroShotClassifier;
#[cfg(feature = "images")]
pub use images::{ImageClassifier, ImageEmbedder, ImageProcessor, Picture};
pub use language::{Continuation, LanguageModel};
pub use peft::Adaptable;
pub use pretrained::Pretrained;
pub use quantization::Mix;
pub use repository::Repository;
pub use resnet::ResNet;
#[cfg(feature = "audio")]
pub use speech::{Audio, LogMel, Segment, Task, Transcriber, Transcript};
pub use t5::T5;
#[cfg(feature = "text")]
pub use t5::TextToText;
#[cfg(feature = "text")]
pub use text_generator::{Completion, Prompt, TextGenerator, TextStream};
#[cfg(feature = "text")]
pub use texts::{Embedder, Tag, Tagger, TextClassifier};
#[cfg(feature = "text")]
pub use tokenizer::{Encoding, Side, Text, TextBatch, Tokenizer};
pub use vision::{VisionClassifier, VisionEncoder};
pub use vit::Vit;
pub use whisper::Whisper;
