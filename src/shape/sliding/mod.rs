//! The shapes that convolution, pooling and interpolation give, and the options whose types decide them.

mod options;
mod rules;

pub use options::{ConvOptions, Convolution, PerSide, PoolOptions, Pooling, RunTimeConvOptions, Ungrouped};
pub use rules::{Convolve, ConvolveTransposed, FeedsChannels, NewSize, Pool1d, Pool2d, Resample};
pub use rules::{Factors, Patches, Pool3d, Samples};
