//! Layers, and the parameters that they are made of.
//!
//! A model is a struct with `#[derive(Module)]` and a `forward(&self, ..)` of its own.
//!
//! ```
//! use dimwise::{nn::Linear, prelude::*};
//!
//! dims! { Batch, Pixel, Hidden, Digit = 10 }
//!
//! #[derive(Module)]
//! struct Classifier<Dev: Device = Cpu> {
//!     up: Linear<Pixel, Hidden, Dev>,
//!     down: Linear<Hidden, Digit, Dev>,
//! }
//!
//! impl<Dev: Device> Classifier<Dev> {
//!     fn forward(&self, x: &Tensor<Float, (Batch, Pixel), Dev>) -> Tensor<Float, (Batch, Digit), Dev> {
//!         self.down.forward(&self.up.forward(x).relu())
//!     }
//! }
//!
//! let rng = &mut Rng::new(0);
//! let model = Classifier {
//!     up: Linear::new(Pixel(784), Hidden(32), rng, &Cpu),
//!     down: Linear::new(Hidden(32), Digit, rng, &Cpu),
//! };
//! assert_eq!(model.forward(&Float::zeros((Batch(4), Pixel(784)), &Cpu)).shape(), [4, 10]);
//! assert_eq!(model.parameters()[0].0, "up.weight");
//! ```

mod activation;
mod any_param;
mod attention;
mod batch_norm;
mod bilinear;
mod buffer;
mod cache_precision;
mod cached_attention;
mod calibration;
pub(crate) mod checked;
mod checkpoint;
mod containers;
mod conv;
mod conv3d;
mod cross_cache;
pub(crate) mod derive;
mod dropout;
mod embedding;
mod embedding_bag;
mod functional;
mod generator;
mod identity;
pub mod init;
mod kv_cache;
mod lent;
mod linear;
mod lora;
mod members;
mod mixing;
mod module;
mod norm;
mod param;
mod param_facts;
mod pool;
mod prelu;
mod quantize;
pub mod recurrent;
mod rope;
mod sealed;
mod shuffle;
mod stored;
mod summary;
mod transformer;
mod values;

pub use activation::Activation;
pub use any_param::AnyParam;
pub use attention::{Attention, Scores};
pub use batch_norm::BatchNorm;
pub use bilinear::Bilinear;
pub use buffer::{AnyBuffer, Buffer};
pub use cache_precision::CachePrecision;
pub use calibration::mean_square_inputs;
pub use checkpoint::{checkpoint, checkpoint_scan};
pub use conv::{Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d};
pub use conv3d::{Conv3d, ConvTranspose3d};
pub use cross_cache::{CrossCache, CrossCacheOf};
pub use dimwise_macros::Module;
pub use dropout::{AlphaDropout, Dropout, Dropout1d, Dropout2d, Dropout3d, FeatureAlphaDropout};
pub use embedding::Embedding;
pub use embedding_bag::EmbeddingBag;
pub use functional::with_parameters;
pub use generator::Generator;
pub use identity::{ParamId, ParamMap};
pub use kv_cache::{CacheOf, KeysAndValues, KvCache};
pub use linear::Linear;
pub use lora::{Lora, LoraOptions};
pub use members::{Member, MemberMut, Members};
pub use module::{Mode, Module, ToDevice};
pub use norm::{GroupNorm, LayerNorm, LocalResponseNorm, RmsNorm};
pub use param::Param;
pub use pool::{AdaptiveAvgPool, AdaptiveMaxPool, AvgPool3d, FractionalMaxPool, MaxPool3d};
pub use pool::{AdaptiveAvgPool2d, AvgPool1d, AvgPool2d, MaxPool1d, MaxPool2d};
pub use prelu::PRelu;
pub use quantize::{AnyWeight, WeightForm};
pub use recurrent::{Gru, Lstm, LstmState};
pub use rope::{Rope, RopeOf};
pub use shuffle::{ChannelShuffle, PixelShuffle, PixelUnshuffle};
pub use transformer::{BlockNames, BlockOptions, DecoderBlock, FeedForward, Residual, TransformerBlock};
