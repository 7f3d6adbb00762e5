//! The norms and rope.

use super::{assert_both_backward_passes_agree, assert_refused, reader, tabulate};
use crate::panics::panic_message;
use crate::support::{assert_gradients, normal};
use dimwise::{Result, prelude::*};

dims! { Batch, Hidden }

#[test]
fn a_large_mean_does_not_cancel_the_variance() {
    let (x, expected) = (tensor![30000.0, 30001.0, 30002.0], tensor![-1.2247, 0.0, 1.2247]);
    assert_close!(x.layer_norm(None, None, 1e-5), expected, atol = 1e-4);
    let column = x.slice(s![.., None]);
    assert_close!(column.batch_norm_train(Last, None, None, 1e-5).0.slice(s![.., 0]), expected, atol = 1e-4);
    assert_close!(x.slice(s![None]).group_norm(1, None, None, 1e-5).slice(s![0]), expected, atol = 1e-4);
}

#[test]
fn rms_norm_has_a_gradient() -> Result<()> {
    let x = tensor![3.0, 4.0].requires_grad();
    let first = x.rms_norm(None, 0.0).slice(s![0]);
    assert_close!(first, tensor![0.8485281].slice(s![0]));
    assert_close!(first.backward()?.get(&x).unwrap(), tensor![0.1810193, -0.1357645]);
    Ok(())
}

#[test]
fn long_rows_match_the_definition_and_the_composite() -> Result<()> {
    let inputs = [normal(&[131, 517], 1), normal(&[517], 2), normal(&[517], 3)];
    let [x, weight, bias] = &inputs;
    let centred = x.sub(x.mean_keep(&[1])?)?;
    let unit = |x: &DynTensor| x.div(x.square()?.mean_keep(&[1])?.add(1e-3)?.sqrt()?)?.mul(weight);
    assert_close!(x.layer_norm(Some(weight), Some(bias), 1e-3)?, unit(&centred)?.add(bias)?);
    assert_close!(x.rms_norm(Some(weight), 1e-3)?, unit(x)?);
    assert_both_backward_passes_agree(&inputs, |x| x[0].layer_norm(Some(&x[1]), Some(&x[2]), 1e-3));
    assert_both_backward_passes_agree(&inputs[..2], |x| x[0].rms_norm(Some(&x[1]), 1e-3));
    Ok(())
}

#[test]
fn batch_norm_gives_back_the_statistics_that_it_used() -> Result<()> {
    let (x, weight, bias) = (normal(&[4, 5, 3], 1).add(2.0)?.requires_grad()?, normal(&[3], 2), normal(&[3], 3));
    let (output, statistics) = x.batch_norm_train(-1, Some(&weight), Some(&bias), 1e-5)?;
    assert_close!(statistics.mean, x.mean(&[0, 1])?);
    assert_close!(statistics.variance, x.var(&[0, 1], 1)?);
    assert!(statistics.mean.sum_all()?.backward().is_err() && statistics.variance.sum_all()?.backward().is_err());
    let biased = x.var(&[0, 1], 0)?;
    assert_close!(x.batch_norm(2, &statistics.mean, &biased, Some(&weight), Some(&bias), 1e-5)?, output);
    assert_gradients(&[x, statistics.mean, biased, weight, bias], |x| {
        x[0].batch_norm(2, &x[1], &x[2], Some(&x[3]), Some(&x[4]), 1e-5)
    });
    Ok(())
}

#[test]
fn precisions_promote_but_statistics_and_tables_do_not() -> Result<()> {
    let (x, single) = (normal(&[2, 4], 1).to_dtype(BF16)?, normal(&[4], 2).abs()?.to_dtype(F32)?);
    assert_close!(x.rms_norm(Some(&single), 1e-5)?, x.to_dtype(F32)?.rms_norm(Some(&single), 1e-5)?);
    assert_eq!(x.rms_norm(Some(&single), 1e-5)?.dtype(), F32);
    assert_eq!(x.batch_norm(1, &single, &single, None, None, 1e-5)?.dtype(), BF16);
    let (cos, sin) = DynTensor::rope_tables([2, 2], 0, 100.0, F32, &Cpu)?;
    assert_eq!(x.rope_with(0, &cos, &sin, Pairing::Halves)?.dtype(), BF16);
    Ok(())
}

#[test]
fn rope_is_accurate_far_out_and_on_any_axis() -> Result<()> {
    const OFFSET: usize = 100_000_000;
    let x = normal(&[5, 3, 8], 1).to_dtype(F32)?;
    let at = reader(&x);
    let expected = tabulate([5, 3, 8], |[position, head, feature]| {
        let angle = (OFFSET + position) as f64 * 1e4_f64.powf(-((feature % 4) as f64) / 4.0);
        let partner = at([position, head, feature ^ 4]) * if feature < 4 { -1.0 } else { 1.0 };
        at([position, head, feature]) * angle.cos() + partner * angle.sin()
    });
    assert_close!(x.rope(0, RopeOptions::new().offset(OFFSET))?, expected.to_dtype(F32)?);
    assert_gradients(&[normal(&[3, 2, 5], 1), normal(&[3, 2], 2), normal(&[3, 2], 3)], |x| {
        x[0].rope_with(0, &x[1], &x[2], Pairing::Interleaved)
    });
    Ok(())
}

#[test]
fn empty_tensors_keep_their_shapes() -> Result<()> {
    for shape in [[0, 2, 4], [3, 2, 0]] {
        let x = normal(&shape, 1);
        assert_eq!(x.layer_norm(None, None, 1e-5)?.shape(), shape);
        assert_eq!(x.group_norm(2, None, None, 1e-5)?.shape(), shape);
        assert_eq!(x.rope(0, RopeOptions::new())?.shape(), shape);
    }
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    let x = normal(&[1, 6], 1);
    assert_refused(x.layer_norm(Some(&normal(&[1], 2)), None, 1e-5), "the weight must have one value for each");
    assert_refused(x.rms_norm(None, f64::NAN), "rms_norm: eps must be 0 or more, but it is NaN");
    assert_refused(normal(&[], 1).rms_norm(None, 0.0), "has no axis");
    assert_refused(x.to_int().unwrap().rms_norm(None, 0.0), "must be Float");
    assert_refused(x.group_norm(4, None, None, 1e-5), "does not split into 4 equal groups");
    assert_refused(x.group_norm(0, None, None, 1e-5), "does not split into 0 equal groups");
    assert_refused(x.batch_norm_train(1, None, None, 1e-5), "a variance needs at least 2 values");
    assert_refused(x.rope(-1, RopeOptions::new()), "holds the features");
    assert_refused(x.rope(0, RopeOptions::new().rotary_dim(3)), "do not form pairs");
    assert_refused(x.rope(0, RopeOptions::new().rotary_dim(8)), "too short for 4 pairs");
    assert_refused(x.rope(0, RopeOptions::new().theta(0.0)), "theta must be above 0");

    let (x, weight) = (Float::ones((Batch(2), Hidden(4)), &Cpu), Float::ones((Hidden(3),), &Cpu));
    assert_eq!(
        panic_message(|| x.layer_norm(Some(&weight), None, 1e-5)),
        "layer_norm: axis Hidden is 4 on the left but 3 on the right: (Batch=2, Hidden=4) and (Hidden=3,)."
    );
}

#[test]
fn a_norm_along_any_axis_is_the_norm_with_that_axis_last() -> dimwise::Result<()> {
    use dimwise::nn::{LayerNorm, RmsNorm};
    let (rng, features) = (&mut Rng::new(0), Const::<5>);
    let x = Float::randn((Dyn(2), features, Dyn(3)), rng, &Cpu).requires_grad();
    let (mut layer, mut rms) = (LayerNorm::new(features, &Cpu), RmsNorm::new(features, &Cpu));
    layer.weight.set(Float::randn((features,), rng, &Cpu));
    rms.weight.set(Float::randn((features,), rng, &Cpu));
    let along = layer.forward_along(&x, features).exp() + rms.forward_along(&x, Axis::<1>).exp();
    let moved = (layer.forward(&x.t()).exp() + rms.forward(&x.t()).exp()).t();
    assert_close!(along, moved);
    let (along, moved) = (along.sum_all().backward()?, moved.sum_all().backward()?);
    assert_close!(along.get(&layer.weight).unwrap(), moved.get(&layer.weight).unwrap());
    assert_close!(along.get(&x).unwrap(), moved.get(&x).unwrap(), atol = 1e-4);
    Ok(())
}
