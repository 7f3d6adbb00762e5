//! Forward mode.

use super::random;
use crate::support::normal;
use dimwise::{
    Result,
    autograd::{CustomOp, hvp, jacobian, jvp, value_and_grad, vjp},
    distributed::{Sum, World},
    nn::Linear,
    prelude::*,
};

dims! { Hidden }

type Vector = Tensor<Float, (Const<1>,)>;

#[test]
fn what_is_detached_or_under_no_grad_is_a_constant_but_an_outer_no_grad_stops_nothing() -> Result<()> {
    let (x, one) = (tensor![3.0], tensor![1.0]);
    let slope = |function: &dyn Fn(&Vector) -> Vector| jvp(function, &x, &one)?.1.item::<f32>();
    assert_eq!(slope(&|x| x * x.detach())?, 3.0);
    assert_eq!(slope(&|x| x * no_grad(|| x.square()))?, 9.0);
    assert_eq!(slope(&|x| x * no_grad(|| x.contiguous()))?, 3.0);
    assert_eq!(no_grad(|| slope(&|x| x.square()))?, 6.0);
    assert_eq!(no_grad(|| hvp(|x| x.pow(3.0).sum_all(), &x, &one))?.item::<f32>()?, 18.0);
    Ok(())
}

#[test]
fn the_function_may_read_its_values_and_branch_on_them() -> Result<()> {
    let function = |x: &Vector| Ok(if x.item::<f32>()? > 0.0 { x.square() } else { -x });
    assert_eq!(jvp(function, &tensor![3.0], &tensor![2.0])?.1.item::<f32>()?, 12.0);
    let written = jvp(|x| x.clone().into_dyn().as_mut_slice::<f32>().map(|_| x.clone()), &tensor![3.0], &tensor![2.0]);
    assert!(written.unwrap_err().to_string().contains("`detach` it first"));
    Ok(())
}

#[test]
fn a_tensor_that_outlasts_the_call_is_a_plain_value() -> Result<()> {
    let mut kept = None;
    drop(jvp(|x| kept.insert(x.square()).clone(), &tensor![3.0], &tensor![1.0])?);
    let mut kept = kept.unwrap();
    assert_eq!(jvp(|x| x * &kept, &tensor![1.0], &tensor![1.0])?.1.item::<f32>()?, 9.0);
    kept.as_mut_slice::<f32>()?[0] += 1.0;
    assert_eq!(kept.item::<f32>()?, 10.0);
    Ok(())
}

#[test]
fn a_backward_pass_within_it_gives_gradients_with_tangents() -> Result<()> {
    let layer = Linear::new(Hidden(3), Hidden(3), &mut Rng::new(0), &Cpu);
    let (x, v) = (random((Hidden(3),), 1), random((Hidden(3),), 2));
    let gradient =
        |x: &Tensor<Float, (Hidden,)>| Ok(layer.forward(x).sum_all().backward()?.get(&layer.weight).unwrap());
    assert_close!(jvp(gradient, &x, &v)?.1, Float::ones(layer.weight.dims(), &Cpu) * &v);
    Ok(())
}

#[test]
fn tangents_keep_half_precision() -> Result<()> {
    let function = |x: &Tensor<Float, (Hidden,)>| (x.softmax(Hidden) * x.cumsum(Hidden)).layer_norm(None, None, 1e-5);
    let (x, v) = (random((Hidden(8),), 1).to_dtype(F16), random((Hidden(8),), 2).to_dtype(F16));
    let (narrow, wide) = (jvp(function, &x, &v)?.1, jvp(function, &x.to_dtype(F32), &v.to_dtype(F32))?.1);
    assert_eq!(narrow.dtype(), F16);
    assert!((narrow - &wide).abs().amax_all().item::<f32>()? < 5e-3 * wide.abs().amax_all().item::<f32>()?);
    Ok(())
}

/// Squares on the host.
struct OnHost;

fn on_host(x: &Vector, y: &Vector, each: fn(f32, f32) -> f32) -> Result<Vector> {
    let values = Vec::from_iter(x.to_vec()?.into_iter().zip(y.to_vec()?).map(|(x, y)| each(x, y)));
    Float::from_vec(values, x.dims(), &Cpu)
}

impl CustomOp<Vector> for OnHost {
    type Output = Vector;
    const NAME: &str = "on_host";

    fn forward(&self, x: &Vector) -> Result<Vector> {
        on_host(x, x, |x, _| x * x)
    }

    fn backward(&self, x: &Vector, _: &Vector, gradient: &Vector) -> Result<Vector> {
        on_host(x, gradient, |x, gradient| 2.0 * x * gradient)
    }

    fn tangent(&self, x: &Vector, _: &Vector, tangent: &Vector) -> Result<Vector> {
        on_host(x, tangent, |x, tangent| 2.0 * x * tangent)
    }
}

#[test]
fn a_custom_tangent_on_the_host_serves_once_and_never_passes_for_a_constant() -> Result<()> {
    let (x, one) = (tensor![3.0], tensor![1.0]);
    let slope = |x: &Vector| Ok(jvp(|x| OnHost.apply(x), x, &one)?.1);
    assert_eq!(slope(&x)?.item::<f32>()?, 6.0);
    let second = [
        jvp(slope, &x, &one).map(drop),
        value_and_grad(|x| Ok(slope(x)?.sum_all()), &x).map(drop),
        hvp(|x| Ok(OnHost.apply(x)?.sum_all()), &x, &one).map(drop),
    ];
    for error in second.map(|outcome| outcome.unwrap_err().to_string()) {
        assert!(error.contains("`on_host` has no second derivative"), "{error}");
    }
    Ok(())
}

#[test]
fn attention_over_several_blocks_of_queries_agrees_with_reverse_mode() -> Result<()> {
    for (queries, keys, is_causal) in [(130, 130, true), (70, 3, true), (65, 90, true), (70, 5, false)] {
        let shapes: [&[usize]; 4] = [&[2, 4, queries, 3], &[2, 2, keys, 3], &[2, 2, keys, 2], &[2, 1, queries, keys]];
        let random = |seed| Vec::from_iter((seed..).zip(shapes).map(|(seed, shape)| normal(shape, seed)));
        let (mut inputs, tangents, seed) = (random(0), random(4), normal(&[2, 4, queries, 2], 8));
        // Some queries then see no key.
        inputs[3] = inputs[3].masked_fill(&inputs[3].gt(0.0)?, f64::NEG_INFINITY)?;
        let attend = |x: &Vec<DynTensor>| {
            let options = AttentionOptions::new().mask(&x[3]);
            x[0].scaled_dot_product_attention(&x[1], &x[2], if is_causal { options.causal() } else { options })
        };
        let forward = jvp(attend, &inputs, &tangents)?.1.mul(&seed)?.sum_all()?.item::<f64>()?;
        let terms = vjp(attend, &inputs, &seed)?.1.into_iter().zip(&tangents);
        let reverse =
            terms.map(|(gradient, tangent)| gradient.mul(tangent)?.sum_all()?.item::<f64>()).sum::<Result<f64>>()?;
        assert!((forward - reverse).abs() < 1e-10, "{queries} queries, {keys} keys: {forward} is not {reverse}");
    }
    Ok(())
}

#[test]
fn what_a_clamp_holds_at_a_pole_has_no_slope_in_either_mode() -> Result<()> {
    let x = tensor![0.25, -1.5];
    let guarded = |x: &Tensor<Float, (Const<2>,)>| x.clamp(-1.0, 1.0).acos() + x.relu().sqrt() + x.relu().pow(0.5);
    let [by_rows, by_columns] = [1, 2].map(|copies| jacobian(|x| guarded(x).expand((Hidden(copies), Const::<2>)), &x));
    let (by_rows, by_columns) = (by_rows?.slice(s![0]), by_columns?.slice(s![0]));
    assert_eq!(by_columns.to_vec::<f32>()?[1..], [0.0; 3]);
    assert_close!(by_columns, by_rows);
    assert_eq!(jvp(|x| x.sqrt(), &tensor![0.0], &tensor![1.0])?.1.item::<f32>()?, f32::INFINITY);
    Ok(())
}

#[test]
fn a_missing_rule_matters_only_if_its_tangent_is_used() -> Result<()> {
    struct Opaque;
    impl CustomOp<Vector> for Opaque {
        type Output = Vector;
        const NAME: &str = "opaque";
        fn forward(&self, x: &Vector) -> Result<Vector> {
            Ok(x.round())
        }
        fn backward(&self, _: &Vector, _: &Vector, gradient: &Vector) -> Result<Vector> {
            Ok(gradient.clone())
        }
    }
    let (x, one) = (tensor![2.75], tensor![1.0]);
    assert_eq!(jvp(|x| Ok(x * Opaque.apply(x)?.detach()), &x, &one)?.1.item::<f32>()?, 3.0);
    let error = jvp(|x| Ok((x * Opaque.apply(x)?).softmax(Last).sum_all()), &x, &one).unwrap_err().to_string();
    assert!(error.contains("`opaque` has no rule for forward mode"), "{error}");
    Ok(())
}

#[test]
fn no_grad_on_another_thread_makes_a_constant() -> Result<()> {
    let constant = |x: &Vector| std::thread::scope(|scope| scope.spawn(|| no_grad(|| x.square())).join().unwrap());
    assert_eq!(no_grad(|| jvp(|x| x * constant(x), &tensor![3.0], &tensor![1.0]))?.1.item::<f32>()?, 9.0);
    Ok(())
}

#[test]
fn no_tangent_is_lost_between_ranks() -> Result<()> {
    World::run(|world| {
        let error = jvp(|x| world.all_reduce(x, Sum), &tensor![1.0], &tensor![1.0]).unwrap_err();
        assert!(error.to_string().contains("no gradient flows between ranks"), "{error}");
        Ok(())
    })
}
