#![doc = include_str!("../README.md")]

mod activation;
pub mod axes;
mod config;
mod decoding;
mod error;
#[cfg(feature = "hub")]
mod hub;
mod peft;
mod pretrained;
mod progress;
mod repository;

pub use config::Config;
pub use decoding::Decoding;
pub use peft::Adaptable;
pub use pretrained::Pretrained;
pub use repository::Repository;
