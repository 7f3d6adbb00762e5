//! Seeded random graphs of ops give the CPU's values and gradients.

#[path = "../suite/lazy/generator.rs"]
mod generator;
#[path = "../suite/transforms/nesting.rs"]
mod nesting;

use crate::compare::{assert_agrees, gpu};
use dimwise::{FloatType, Result, prelude::*};

fn compare(seed: u64, dtype: FloatType, tracked: bool, device: &impl Device) -> Result<()> {
    let (found, expected) =
        (generator::run(seed, dtype, tracked, device)?, generator::run(seed, dtype, tracked, &Cpu)?);
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert_agrees(&format!("seed {seed} in {dtype}"), found, expected);
    }
    Ok(())
}

#[test]
fn random_graphs_agree_op_by_op() -> Result<()> {
    (0..20).try_for_each(|seed| compare(seed, F32, seed % 2 == 0, &gpu()))
}

/// Nearly every fused kernel is a new compilation, so there is one graph.
#[test]
fn a_random_graph_agrees_when_fused() -> Result<()> {
    compare(1, BF16, false, &Lazy::new(gpu()))
}

#[test]
fn random_nestings_of_transforms_agree_with_loops_and_differences() -> Result<()> {
    (0..3).try_for_each(|seed| nesting::check(seed, 3, &gpu()))
}
