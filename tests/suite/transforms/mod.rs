//! `vmap`, `scan` and forward mode, beyond what the conformance cases show of each op.

mod forward;
mod jacobians;
mod mapping;
mod nesting;
mod scans;

use dimwise::{Result, prelude::*};

fn random<D: Dims>(dims: D, seed: u64) -> Tensor<Float, D> {
    Float::randn(dims, &mut Rng::new(seed), &Cpu)
}

#[test]
fn random_nestings_agree_with_loops_and_differences() -> Result<()> {
    (0..60).try_for_each(|seed| nesting::check(seed, 4, &Cpu))
}

#[test]
fn random_nestings_agree_on_the_lazy_device() -> Result<()> {
    (60..80).try_for_each(|seed| nesting::check(seed, 3, &Lazy::new(Cpu)))
}
