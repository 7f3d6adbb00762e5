//! The lazy device gives what the eager one gives, with less work.

mod fusion;
mod generator;
mod random_graphs;
mod streams;
mod training;

use dimwise::prelude::*;

/// Seeded standard normal values in f32 that exist already, so that making them counts as no work.
fn uploaded(shape: &[usize], seed: u64, device: &impl Device) -> DynTensor {
    DynTensor::randn(shape, F32, &mut Rng::new(seed), &Cpu).unwrap().to(device).unwrap()
}
