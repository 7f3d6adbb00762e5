//! Quantized weights: by themselves, in modules and in files.

mod calibration;
mod files;
mod modules;
mod packed;
mod tensors;
