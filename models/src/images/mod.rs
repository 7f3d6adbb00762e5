//! From picture files to a model's input and its answers.

mod config;
mod picture;
mod pipelines;
mod processor;
mod resample;
#[cfg(feature = "text")]
mod zero_shot;

pub use picture::Picture;
pub use pipelines::{ImageClassifier, ImageEmbedder};
pub use processor::ImageProcessor;
#[cfg(feature = "text")]
pub use zero_shot::ZeroShotClassifier;
