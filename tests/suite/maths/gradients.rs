//! Derivatives of the options and corners that the conformance cases leave out.

use super::Vector;
use crate::support::{assert_gradients, normal};
use dimwise::{Result, autograd::GradOptions, prelude::*};

fn gradient(at: &[f32], function: impl Fn(&Vector) -> Vector) -> Result<Vec<f32>> {
    let x = Float::from_vec(at.to_vec(), (Dyn(at.len()),), &Cpu)?.requires_grad();
    function(&x).sum_all().backward()?.get(&x).unwrap().to_vec()
}

/// The gradient of the sum of `y`, which can be differentiated again.
fn slope(y: DynTensor, x: &DynTensor) -> Result<DynTensor> {
    Ok(y.sum_all()?.grad(&[x], GradOptions::new().create_graph())?.remove(0))
}

#[test]
fn norms_of_every_order_match_differences() {
    for order in [1.0, 2.0, 3.0, 0.5, -1.5, f64::INFINITY, f64::NEG_INFINITY] {
        let norm = |x: &DynTensor| x.vector_norm(&[0, 2], order);
        assert_gradients(&[normal(&[2, 3, 2], 1)], |x| norm(&x[0]));
        assert_gradients(&[normal(&[2, 3, 2], 1)], |x| slope(norm(&x[0])?.square()?, &x[0]));
    }
}

#[test]
fn options_match_differences() {
    let inputs = [normal(&[2, 3, 4], 2), normal(&[4], 3)];
    assert_gradients(&inputs, |x| x[0].max(&[2, 0])?.0.sum_all()?.mul(&x[1]));
    assert_gradients(&inputs, |x| x[0].topk(1, 1)?.0.add_scaled(x[1].elu(0.3)?, 0.5));
    assert_gradients(&inputs, |x| x[0].clamp_min(&x[1])?.add(x[0].clamp_max(&x[1])?.square()?));
    assert_gradients(&inputs, |x| x[0].transpose(1, 2)?.softmax(1)?.transpose(1, 2)?.mul(&x[1]));
    for exponent in [3.0, 0.5, -0.5, -1.0, -2.0] {
        assert_gradients(&inputs[1..], |x| x[0].exp()?.pow(exponent));
    }
}

#[test]
fn in_place_ops_are_recorded() {
    assert_gradients(&[normal(&[2, 3], 4), normal(&[3], 5)], |x| {
        let mut y = x[0].square()?;
        y.sub_scaled_(&x[1], 0.5)?;
        y.clamp_(-0.5, &x[1])?;
        let mut copy = x[0].exp()?;
        copy.assign(&x[1])?;
        y.mul(copy)
    });
}

#[test]
fn smooth_functions_have_their_curvature_at_zero() -> Result<()> {
    let curvature = |function: fn(&DynTensor) -> Result<DynTensor>| {
        let x = tensor![0.0_f64].requires_grad().into_dyn();
        slope(slope(function(&x)?, &x)?, &x)?.item::<f64>()
    };
    assert_eq!((curvature(DynTensor::softplus)?, curvature(DynTensor::logsigmoid)?), (0.25, -0.25));
    assert!((curvature(DynTensor::sinc)? + std::f64::consts::PI.powi(2) / 3.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn sinc_is_smooth_where_its_series_takes_over() -> Result<()> {
    let points = [1e-9, 0.01, 0.0795, 0.0796, -0.0795, 0.3];
    let x = Tensor::from(points);
    let expected = points.map(|x: f64| (x * std::f64::consts::PI).sin() / (x * std::f64::consts::PI));
    assert_close!(x.sinc(), Tensor::from(expected), rtol = 1e-15, atol = 0.0);
    assert_gradients(&[x.into_dyn()], |x| x[0].sinc());
    Ok(())
}

#[test]
fn far_tails_have_finite_gradients() -> Result<()> {
    let functions: [fn(&Vector) -> Vector; 7] = [
        Tensor::mish,
        Tensor::gelu,
        Tensor::gelu_tanh,
        Tensor::silu,
        Tensor::softplus,
        |x| x.elu(1.0),
        |x| x.celu(0.5),
    ];
    for function in functions {
        assert_eq!(gradient(&[-1e15, -1e3, 1e3, 1e15], function)?, [0.0, 0.0, 1.0, 1.0]);
    }
    Ok(())
}

#[test]
fn corners_have_pytorchs_gradients() -> Result<()> {
    let at = [-1.0, 0.0, 0.5, 1.0];
    assert_eq!(gradient(&at, |x| x.clamp(0.0, 1.0))?, [0.0, 0.0, 1.0, 0.0]);
    assert_eq!(gradient(&at, |x| x.clamp(x.zeros_like(), x.ones_like()))?, [0.0, 0.5, 1.0, 0.5]);
    assert_eq!(gradient(&at, |x| x.floor_divide(0.3))?, [0.0; 4]);
    for order in [0.5, 1.0, 3.0] {
        assert_eq!(gradient(&[0.0, 0.0], |x| x.vector_norm_keep(Last, order) * x.ones_like())?, [0.0, 0.0]);
        assert_eq!(gradient(&[0.0, -1.0], |x| x.vector_norm_keep(Last, order) * x.ones_like())?, [0.0, -2.0]);
    }
    Ok(())
}

#[test]
fn a_quantization_scale_can_be_learnt() -> Result<()> {
    let (x, scales) = (tensor![[0.3, 9.0], [-9.0, 0.6]], tensor![0.25, 0.5].requires_grad());
    let snapped = x.fake_quantize_per_channel_affine(&scales, &tensor![0, 3], Axis::<0>, -8..=7)?;
    // In range, the gradient is the rounding error in steps. Out of range, it is the last level's step count.
    assert_close!(snapped.sum_all().backward()?.get(&scales).unwrap(), tensor![-0.2 + 7.0, -11.0 - 0.2]);
    Ok(())
}
