//! The shapes that convolution, pooling and interpolation give, and the options whose types decide them.

mod options;
mod resampling;
mod rules;

pub use options::{ConvOptions, Convolution, PerSide, PoolOptions, Pooling, RunTimeConvOptions, Ungrouped};
pub use resampling::{Factors, NewSize, Resample, Samples};
pub use rules::{Convolve, ConvolveTransposed, FeedsChannels, Patches, Pool1d, Pool2d, Pool3d};
