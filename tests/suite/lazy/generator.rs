//! Seeded random graphs of ops over views, for comparing one device with another. The CUDA tests use them too.

use dimwise::{FloatType, Result, autograd::GradOptions, prelude::*};

pub const SIDE: usize = 4;
pub const OPS: usize = 30;

/// The choices that make one graph.
pub struct Choices(std::vec::IntoIter<i64>);

impl Choices {
    pub fn new(seed: u64) -> Result<Choices> {
        Ok(Choices(DynTensor::randint(&[OPS * 8], 0..1 << 30, &mut Rng::new(seed), &Cpu)?.to_vec()?.into_iter()))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next().unwrap() as usize % limit
    }
}

/// Makes a square matrix from two. It takes `a` by value, so that a write may find it unshared.
fn random_op(choices: &mut Choices, mut a: DynTensor, b: &DynTensor) -> Result<DynTensor> {
    let (side, axis, at) = (SIDE as isize, choices.below(2) as isize, choices.below(SIDE) as isize);
    let index = || DynTensor::from_slice(&[at as i64, 0, 3, 0], &[SIDE], b.device());
    match choices.below(22) {
        0 => a.add(b),
        1 => a.mul(b)?.tanh(),
        2 => a.sub(b.t()?),
        3 => a.mul(at as f64 - 1.5),
        4 => a.sin(),
        5 => a.t(),
        6 => a.flip(&[axis]),
        7 => a.reshape(&[2, 2, side])?.permute(&[1, 2, 0])?.cos()?.reshape(&[side, side]),
        8 => a.add(b.sigmoid()?.narrow(axis, at, 1)?),
        9 => a.sub(b.cos()?.mean_keep(&[axis])?),
        10 => a.matmul(b)?.tanh(),
        11 => a.softmax(axis),
        12 => a.layer_norm(None, None, 0.5),
        13 => a.cumsum(axis)?.mul(0.5),
        14 => a.index_select(axis, &index()?),
        15 => a.index_add(axis, &index()?, b),
        16 => DynTensor::cat(&[&a.sin()?.narrow(axis, 1, 3)?, &b.narrow(axis, at, 1)?], axis),
        17 => a.tril(at - 1),
        18 => a.add(b.sin()?.diagonal(0, 0, 1)?),
        19 => a.slice_assign(&s![at], b.slice(&s![.., at])?.sin()?).map(|()| a),
        20 => a.addmm_(b, b, 0.25, 0.5).and_then(|()| a.tanh()),
        _ => a.add_(b).map(|()| a),
    }
}

/// What is left at the end of one random graph, and then its gradients.
pub fn run(seed: u64, dtype: FloatType, tracked: bool, device: &impl Device) -> Result<Vec<DynTensor>> {
    let (mut choices, mut rng) = (Choices::new(seed)?, Rng::new(seed));
    let leaf = |_| {
        let x = DynTensor::randn(&[SIDE, SIDE], dtype, &mut rng, device)?;
        if tracked { x.requires_grad() } else { Ok(x) }
    };
    let leaves = (0..3).map(leaf).collect::<Result<Vec<_>>>()?;
    let mut live = leaves.iter().map(DynTensor::sin).collect::<Result<Vec<_>>>()?;
    for _ in 0..OPS {
        let (first, b) = (choices.below(live.len()), live[choices.below(live.len())].clone());
        let a = if choices.below(4) == 0 { live[first].clone() } else { live.swap_remove(first) };
        let result = random_op(&mut choices, a, &b)?;
        if choices.below(12) == 0 {
            result.eval()?;
        }
        live.push(result);
    }
    if tracked {
        let start = DynTensor::cat(&leaves.iter().collect::<Vec<_>>(), 0)?.sum_all()?;
        let loss = live.iter().try_fold(start, |total, x| total.add(x.sin()?.sum_all()?))?;
        live.extend(loss.grad(&leaves.iter().collect::<Vec<_>>(), GradOptions::new())?);
    }
    live.iter().rev().map(|x| x.detach().to(&Cpu)).collect()
}
