//! Seeded random graphs of ops give the eager values and gradients.

use super::generator::{Choices, OPS, SIDE, run};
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

/// Makes a matrix of any kind and precision from two, by steps that can all be merged.
fn random_mixed_op(choices: &mut Choices, mut a: DynTensor, b: &DynTensor) -> Result<DynTensor> {
    let float = [F64, F32, F16, BF16][choices.below(4)];
    let int = [I64, I32, U32, U8][choices.below(4)];
    match choices.below(12) {
        0 => a.to_dtype(float),
        1 => a.to_float()?.mul(100.3)?.to_dtype(int),
        2 => a.to_float()?.add(b.to_float()?.t()?),
        3 => a.to_float()?.mul(b.to_float()?)?.sub(0.1)?.sin(),
        4 => a.to_int()?.mul(b.to_dtype(int)?)?.add(77),
        5 => a.to_dtype(int)?.sub(b.to_dtype(int)?)?.to_dtype(float),
        6 => a.to_float()?.gt(b.to_float()?.flip(&[0])?),
        7 => a.to_dtype(float)?.masked_fill(&b.to_bool()?, 0.3),
        8 => DynTensor::full(&[SIDE, SIDE], 0.1, float, b.device())?.add(a.to_float()?),
        9 => a.to_int()?.sub(b.to_dtype(int)?.amax_keep(&[1])?),
        10 => {
            a = a.to_dtype(float)?;
            a.add_(b.to_float()?).map(|()| a)
        }
        _ => {
            a = a.to_dtype(float)?;
            a.slice_assign(&s![1], b.to_float()?.slice(&s![.., 2])?).map(|()| a)
        }
    }
}

fn run_mixed(seed: u64, device: &impl Device) -> Result<Vec<String>> {
    let (mut choices, mut rng) = (Choices::new(seed)?, Rng::new(seed));
    let leaves = [F64, F32, F16].map(|dtype| DynTensor::randn(&[SIDE, SIDE], dtype, &mut rng, device));
    let mut live = leaves.into_iter().collect::<Result<Vec<_>>>()?;
    for _ in 0..OPS / 3 {
        let (first, b) = (choices.below(live.len()), live[choices.below(live.len())].clone());
        let a = if choices.below(4) == 0 { live[first].clone() } else { live.swap_remove(first) };
        live.push(random_mixed_op(&mut choices, a, &b)?);
    }
    // As text, NaN equals itself and the two zeros differ.
    let text = |x: &DynTensor| Ok(format!("{} {:?}", x.dtype(), x.to(&Cpu)?.to_dtype(F64)?.to_vec::<f64>()?));
    live.iter().rev().map(text).collect()
}

#[test]
fn random_graphs_round_and_wrap_as_eager_ones_do_across_kinds_and_precisions() -> Result<()> {
    let device = Lazy::new(Cpu);
    for seed in 0..300 {
        assert_eq!(run_mixed(seed, &device)?, run_mixed(seed, &Cpu)?, "seed {seed}");
    }
    Ok(())
}
