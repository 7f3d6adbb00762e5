//! Seeded functions under seeded stacks of transforms. Each transform is held against a loop or against differences of
//! the function under it, which has been held against its own.

use dimwise::{
    Device, DynTensor, FloatType, Result, Rng, SliceEntry,
    autograd::{CustomOp, jacobian, jvp, recompute, vjp},
    rand_core::Rng as _,
};
use std::sync::Arc;

const LEN: usize = 4;
const STEP: f64 = 1e-5;

type Pair = [DynTensor; 2];
/// From two vectors to one.
type Function = Arc<dyn Fn(&Pair) -> Result<DynTensor> + Send + Sync>;

/// `a * sin(b)`, whose tangent comes from its backward pass.
struct Modulate;

impl CustomOp<Pair> for Modulate {
    type Output = DynTensor;
    const NAME: &str = "modulate";
    const BACKWARD_IS_DIFFERENTIABLE: bool = true;

    fn forward(&self, [a, b]: &Pair) -> Result<DynTensor> {
        a.mul(b.sin()?)
    }

    fn backward(&self, [a, b]: &Pair, _: &DynTensor, gradient: &DynTensor) -> Result<Pair> {
        Ok([gradient.mul(b.sin()?)?, gradient.mul(a)?.mul(b.cos()?)?])
    }
}

/// Each is smooth, and keeps its values near 1.
const OPS: [fn(&DynTensor, &DynTensor) -> Result<DynTensor>; 14] = [
    |x, w| x.mul(w)?.tanh(),
    |x, w| x.add(w)?.softmax(0),
    |x, w| x.layer_norm(Some(w), None, 0.5),
    |x, w| x.outer(w)?.sin()?.matmul(x),
    |x, w| x.cos()?.cumprod(0)?.add(w.logcumsumexp(0)?),
    |x, w| DynTensor::cat(&[&x.narrow(0, 1, 3)?, &w.narrow(0, 0, 1)?], 0)?.mul(x),
    |x, w| {
        let mut y = x.sin()?;
        y.slice_assign(&[SliceEntry::Index(2)], w.prod_all()?)?;
        y.mul_(w).map(|()| y)
    },
    |x, w| x.index_select(0, &DynTensor::from_slice(&[3i64, 0, 0, 2], &[LEN], x.device())?)?.mul(w),
    |x, w| Modulate.apply(&[x.clone(), w.clone()]),
    |x, w| {
        let (kept_x, kept_w) = (x.clone(), w.clone());
        recompute(|| x.sin()?.mul(w), move || kept_x.sin()?.mul(&kept_w))
    },
    |x, w| x.outer(x)?.add(DynTensor::eye(LEN, LEN, FloatType::F64, x.device())?)?.solve(w),
    |x, w| {
        x.reshape(&[1, 1, -1])?
            .conv1d(&w.reshape(&[-1, 1, 1])?, Some(w), dimwise::options::ConvOptions::new())?
            .sin()?
            .mean(&[0, 1])
    },
    |x, w| {
        let (rows, keys) = (x.reshape(&[2, 2])?, w.reshape(&[2, 2])?);
        rows.scaled_dot_product_attention(&keys, &rows, dimwise::options::AttentionOptions::new())?.reshape(&[-1])
    },
    |x, w| x.unsqueeze(1)?.batch_norm_train(1, Some(&w.narrow(0, 0, 1)?), None, 0.5)?.0.squeeze(1),
];

fn with(pair: &Pair, varied: usize, value: &DynTensor) -> Pair {
    std::array::from_fn(|position| if position == varied { value.clone() } else { pair[position].clone() })
}

/// The change of `f` as one of its inputs moves along `tangent`.
fn difference(f: &Function, pair: &Pair, varied: usize, tangent: &DynTensor) -> Result<DynTensor> {
    let at = |step: f64| f(&with(pair, varied, &pair[varied].add(tangent.mul(step)?)?));
    at(STEP)?.sub(at(-STEP)?)?.div(2.0 * STEP)
}

/// `(output, input)`.
fn differences(f: &Function, pair: &Pair, varied: usize) -> Result<DynTensor> {
    let units = DynTensor::eye(LEN, LEN, FloatType::F64, pair[0].device())?.unbind(0)?;
    let columns = units.iter().map(|unit| difference(f, pair, varied, unit)).collect::<Result<Vec<_>>>()?;
    DynTensor::stack(&Vec::from_iter(&columns), 1)
}

/// Three items made from a vector, along `axis`.
fn items(x: &DynTensor, axis: isize) -> Result<DynTensor> {
    DynTensor::stack(&[x, &x.sin()?, &x.mul(-0.5)?], axis)
}

/// The name of a transform, `f` under it, and the same without it.
fn transformed(f: Function, rng: &mut Rng) -> (String, Function, Function) {
    let mut below = |count: u32| (rng.next_u32() % count) as usize;
    let (g, choice, varied, option) = (f.clone(), below(7), below(2), below(2));
    let other = 1 - varied;
    let (name, real, plain): (_, Function, Function) = match choice {
        0 | 1 => {
            let (maps_both, axis) = (choice == 1, option as isize);
            let real = move |pair: &Pair| {
                let (own, others) = (items(&pair[varied], axis)?, items(&pair[other], 0)?);
                let results = DynTensor::vmap(&[(&own, axis), (&others, 0)], |item| {
                    let pair = if maps_both { with(pair, other, &item[1]) } else { pair.clone() };
                    Ok(vec![f(&with(&pair, varied, &item[0]))?])
                })?;
                results[0].sin()?.cumsum(0)?.mean(&[0])
            };
            let plain = move |pair: &Pair| {
                let (own, others) = (items(&pair[varied], 0)?.unbind(0)?, items(&pair[other], 0)?.unbind(0)?);
                let result = |(own, its_other)| {
                    let pair = if maps_both { with(pair, other, its_other) } else { pair.clone() };
                    g(&with(&pair, varied, own))
                };
                let results = own.iter().zip(&others).map(result).collect::<Result<Vec<_>>>()?;
                DynTensor::stack(&Vec::from_iter(&results), 0)?.sin()?.cumsum(0)?.mean(&[0])
            };
            ("vmap", Arc::new(real), Arc::new(plain))
        }
        2 | 3 => (
            "jvp",
            Arc::new(move |pair| Ok(jvp(|x| f(&with(pair, varied, x)), &pair[varied], &pair[option].cos()?)?.1)),
            Arc::new(move |pair| difference(&g, pair, varied, &pair[option].cos()?)),
        ),
        4 | 5 => (
            "grad",
            Arc::new(move |pair| Ok(vjp(|x| f(&with(pair, varied, x)), &pair[varied], &pair[option].cos()?)?.1)),
            Arc::new(move |pair| pair[option].cos()?.matmul(&differences(&g, pair, varied)?)),
        ),
        _ => {
            // With its outputs doubled, a Jacobian is made by columns.
            let real = move |pair: &Pair| {
                let copies =
                    jacobian(|x| f(&with(pair, varied, x))?.expand(&[1 + option as isize, -1]), &pair[varied])?;
                copies.mean(&[0])?.sin()?.matmul(&pair[other])
            };
            (
                "jacobian",
                Arc::new(real),
                Arc::new(move |pair| differences(&g, pair, varied)?.sin()?.matmul(&pair[other])),
            )
        }
    };
    (format!("{name}({varied}, {option})"), real, plain)
}

pub fn check(seed: u64, depth: usize, device: &impl Device) -> Result<()> {
    let rng = &mut Rng::new(seed);
    let chosen = [(); 2].map(|()| rng.next_u32() as usize % OPS.len());
    let mut function: Function = Arc::new(move |[x, w]| OPS[chosen[1]](&OPS[chosen[0]](x, w)?, w));
    let mut vector = || DynTensor::uniform(&[LEN], -1.0..1.0, FloatType::F64, rng, device);
    let (pair, mut name) = ([vector()?, vector()?], format!("ops {chosen:?}"));
    for _ in 0..depth {
        let (outer, real, plain) = transformed(function, rng);
        name = format!("{outer} of {name}");
        let found = real(&pair).unwrap_or_else(|error| panic!("seed {seed}, {name}: {error}"));
        assert!(!found.is_tracked(), "seed {seed}, {name}: the result is tracked");
        let (found, expected) = (found.to_vec::<f64>()?, plain(&pair)?.to_vec::<f64>()?);
        let largest = expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
        let agree = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-6 * largest);
        assert!(found.len() == LEN && agree, "seed {seed}, {name}: {found:?} is not {expected:?}");
        function = real;
    }
    Ok(())
}
