//! Optimisers, against PyTorch's steps as `generate.py` records them.

mod identity;
mod lbfgs;
mod muon;
mod scaling;

use dimwise::{
    FloatType, Result,
    nn::Param,
    optim::{Adagrad, Adam, AdamW, Group, Lion, RmsProp, Sgd},
    prelude::*,
};
use std::collections::HashMap;

type Weights = [Param<(Const<2>,)>; 2];

fn optimizers() -> Vec<(&'static str, Box<dyn Optimizer>)> {
    let second = Group::matching(|name, _| name == "1").lr_scale(2.0).weight_decay(0.5);
    vec![
        ("sgd", Box::new(Sgd::new(0.02))),
        ("sgd_momentum", Box::new(Sgd::new(0.02).momentum(0.9).weight_decay(0.1))),
        ("sgd_nesterov", Box::new(Sgd::new(0.02).momentum(0.8).nesterov())),
        ("adam", Box::new(Adam::new(0.05))),
        ("adam_decay", Box::new(Adam::new(0.05).betas(0.8, 0.9).eps(1e-3).weight_decay(0.3))),
        ("adamw", Box::new(AdamW::new(0.05))),
        ("adamw_groups", Box::new(AdamW::new(0.05).group(second))),
        ("rmsprop", Box::new(RmsProp::new(0.01))),
        ("rmsprop_all", Box::new(RmsProp::new(0.01).alpha(0.9).eps(1e-4).weight_decay(0.1).momentum(0.5).centered())),
        ("adagrad", Box::new(Adagrad::new(0.1))),
        ("adagrad_all", Box::new(Adagrad::new(0.1).lr_decay(0.05).weight_decay(0.1).initial_sum(2.0).eps(1e-3))),
        ("lion", Box::new(Lion::new(0.03))),
        ("lion_all", Box::new(Lion::new(0.03).betas(0.5, 0.8).weight_decay(0.3))),
    ]
}

fn start(precision: FloatType) -> Weights {
    [tensor![1.5, -0.5], tensor![0.25, 2.0]].map(|values| Param::new(values.to_dtype(precision)))
}

fn take_step(optimizer: &mut dyn Optimizer, weights: &mut Weights, step: usize) -> Result<Vec<f64>> {
    let [a, b] = &*weights;
    let loss = if step % 3 == 2 { (a * 3).sin().sum_all() } else { (a * b - 1).square().sum_all() };
    optimizer.step(weights, &loss.backward()?)?;
    Ok([weights[0].to_vec()?, weights[1].to_vec()?].concat())
}

#[test]
fn each_optimizer_follows_pytorch_for_20_steps() -> Result<()> {
    let recorded: HashMap<String, [[f64; 4]; 20]> = serde_json::from_str(include_str!("trajectories.json")).unwrap();
    assert_eq!(recorded.len(), optimizers().len());
    for (precision, tolerance) in [(F64, 1e-10), (F32, 2e-5)] {
        for (name, mut optimizer) in optimizers() {
            let mut weights = start(precision);
            for (step, expected) in recorded[name].iter().enumerate() {
                let found = take_step(&mut *optimizer, &mut weights, step)?;
                let agrees = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < tolerance);
                assert!(agrees, "{name} in {precision}, step {step}: {found:?}, not {expected:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_loaded_state_goes_on_bit_for_bit() -> Result<()> {
    for precision in [F32, BF16] {
        for ((name, mut unbroken), (_, mut resumed)) in optimizers().into_iter().zip(optimizers()) {
            let mut weights = start(precision);
            (0..7).try_for_each(|step| take_step(&mut *unbroken, &mut weights, step).map(drop))?;
            let mut copy = weights.clone();
            resumed.load_state(&copy, unbroken.state(&weights)?)?;
            for step in 7..14 {
                assert_eq!(
                    take_step(&mut *resumed, &mut copy, step)?,
                    take_step(&mut *unbroken, &mut weights, step)?,
                    "{name}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn another_algorithms_state_is_refused_with_every_fault() -> Result<()> {
    let (mut weights, mut rms) = (start(F32), RmsProp::new(0.01));
    take_step(&mut rms, &mut weights, 0)?;
    let error = Adam::new(0.1).load_state(&weights, rms.state(&weights)?).unwrap_err().to_string();
    assert!(error.contains("`0.exp_avg` is missing") && error.contains("`1.square_avg` is unexpected"), "{error}");
    Ok(())
}

#[test]
fn a_master_copy_keeps_updates_that_half_precision_would_lose() -> Result<()> {
    let (mut w, mut optimizer) = (Param::new(tensor![1.0].to_dtype(BF16)), Sgd::new(1.0 / 4096.0));
    let mut train = |w: &mut Param<_>| {
        for _ in 0..1024 {
            let gradients = w.sum_all().backward()?;
            optimizer.step(w, &gradients)?;
        }
        w.item::<f32>()
    };
    assert_eq!((train(&mut w)?, w.dtype()), (0.75, BF16));
    w.set(tensor![8.0].to_dtype(BF16));
    assert_eq!(train(&mut w)?, 7.75);
    Ok(())
}

#[test]
fn a_bad_setting_changes_nothing() -> Result<()> {
    let mut weights = start(F32);
    let error = take_step(&mut Adam::new(0.1).betas(0.9, 1.0), &mut weights, 0).unwrap_err();
    assert_eq!(error.to_string(), "step: `beta2` is 1, outside [0, 1)");
    let error = take_step(&mut Sgd::new(0.1).nesterov(), &mut weights, 0).unwrap_err();
    assert!(error.to_string().contains("`nesterov` needs a momentum"), "{error}");
    assert!(take_step(&mut Sgd::new(f64::NAN), &mut weights, 0).is_err());
    assert_close!(weights[0], tensor![1.5, -0.5]);
    Ok(())
}

#[test]
fn half_precision_gradients_accumulate_in_f32() -> dimwise::Result<()> {
    let mut weight = Param::new(tensor![0.0].to_dtype(BF16));
    let mut total = dimwise::autograd::Gradients::new();
    for _ in 0..1024 {
        total.accumulate(weight.sum_all().backward()?)?;
    }
    // In bf16, 256 + 1 is 256.
    assert_eq!(total.get(&weight).unwrap().item::<f32>()?, 1024.0);
    Sgd::new(0.5).step(&mut weight, &total)?;
    assert_eq!((weight.dtype(), weight.item::<f32>()?), (BF16, -512.0));
    Ok(())
}

#[test]
fn a_weight_of_minus_infinity_stays() -> Result<()> {
    for (name, mut optimizer) in optimizers().into_iter().filter(|(name, _)| !name.contains('_')) {
        let mut weight = Param::new(tensor![0.0, f32::NEG_INFINITY]);
        let gradients = weight.logsumexp_all().backward()?;
        optimizer.step(&mut weight, &gradients)?;
        assert_eq!(weight.to_vec::<f32>()?[1], f32::NEG_INFINITY, "{name}");
    }
    Ok(())
}

#[test]
fn a_gradient_whose_square_overflows_gives_the_steps_of_f64() -> Result<()> {
    let makers: [fn() -> Box<dyn Optimizer>; 2] = [|| Box::new(Adam::new(0.1)), || Box::new(RmsProp::new(0.1))];
    for make in makers {
        let [single, double] = [F32, F64].map(|precision| {
            let (mut weight, mut optimizer) = (Param::new(tensor![2.0]).with_dtype(precision), make());
            for slope in [1e20, 1.0, 1.0] {
                let gradients = (&weight * slope).sum_all().backward()?;
                optimizer.step(&mut weight, &gradients)?;
            }
            weight.item::<f64>()
        });
        assert!((single? - double?).abs() < 1e-5);
    }
    Ok(())
}

#[test]
fn a_step_that_would_be_an_anomaly_is_not_taken() -> Result<()> {
    let mut weights: Weights = [tensor![1.0, 2.0], tensor![3.0, 4.0]].map(Param::new);
    let mut optimizer = Sgd::new(1e10).momentum(0.5);
    let mut step = |weights: &mut Weights, slope: f64| {
        let gradients = (&weights[0] + &weights[1] * slope).sum_all().backward()?;
        dimwise::autograd::detect_anomalies(|| optimizer.step(weights, &gradients))
    };
    let values = |weights: &Weights| weights.each_ref().map(|weight| weight.to_vec::<f32>().unwrap());
    assert!(step(&mut weights, 1e30).unwrap_err().to_string().contains("an infinity first appears"));
    assert_eq!(values(&weights), [[1.0, 2.0], [3.0, 4.0]]);
    // The momentum has kept nothing of the step that was refused.
    step(&mut weights, 0.0)?;
    assert_eq!(values(&weights), [[-1e10, -1e10], [3.0, 4.0]]);
    Ok(())
}
