//! Seeded random graphs of ops give the eager values and gradients.

use super::generator::run;
use dimwise::{Result, prelude::*};

#[test]
fn random_graphs_give_the_eager_values_and_gradients() -> Result<()> {
    let device = Lazy::new(Cpu);
    for seed in 0..200 {
        let tracked = seed % 2 == 0;
        for (lazy, eager) in run(seed, F64, tracked, &device)?.iter().zip(run(seed, F64, tracked, &Cpu)?) {
            let (lazy, eager) = (lazy.to_vec::<f64>()?, eager.to_vec::<f64>()?);
            let agree =
                lazy.iter().zip(&eager).all(|(lazy, eager)| (lazy - eager).abs() <= 1e-10 * eager.abs().max(1.0));
            assert!(agree, "seed {seed}: {lazy:?} and {eager:?}");
        }
    }
    Ok(())
}

#[test]
fn random_graphs_round_as_eager_ones_do_in_half_precision() -> Result<()> {
    let device = Lazy::new(Cpu);
    for seed in 200..250 {
        for (lazy, eager) in run(seed, BF16, false, &device)?.iter().zip(run(seed, BF16, false, &Cpu)?) {
            assert_eq!(lazy.to_vec::<f32>()?, eager.to_vec::<f32>()?, "seed {seed}");
        }
    }
    Ok(())
}
