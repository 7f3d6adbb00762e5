//! Muon, against PyTorch's steps on a tall matrix, a wide one and a vector.

use dimwise::{
    FloatType, Result,
    nn::Param,
    optim::{AdamW, Muon},
    prelude::*,
};
use std::collections::HashMap;

#[derive(Clone, Module)]
struct Model {
    tall: Param<(Const<3>, Const<2>)>,
    wide: Param<(Const<2>, Const<3>)>,
    bias: Param<(Const<3>,)>,
}

impl Model {
    fn new(precision: FloatType) -> Model {
        let tall = Param::new(tensor![[1.5, -0.5], [0.25, 2.0], [-1.0, 0.75]]);
        let wide = Param::new(tensor![[0.5, -1.25, 1.0], [0.125, 0.5, -0.75]]);
        Model { tall, wide, bias: Param::new(tensor![0.5, -1.0, 0.25]) }.with_dtype(precision)
    }

    fn step(&mut self, optimizer: &mut dyn Optimizer) -> Result<Vec<f64>> {
        let gradients = (self.tall.matmul(&self.wide) + &self.bias).sin().sum_all().backward()?;
        optimizer.step(self, &gradients)?;
        self.values()
    }

    fn values(&self) -> Result<Vec<f64>> {
        Ok([self.tall.to_vec()?, self.wide.to_vec()?, self.bias.to_vec()?].concat())
    }
}

#[test]
fn it_follows_pytorch_for_10_steps() -> Result<()> {
    let recorded: HashMap<String, Vec<Vec<f64>>> = serde_json::from_str(include_str!("muon.json")).unwrap();
    let other = Muon::new(0.02).momentum(0.8).without_nesterov().iterations(3).match_adamw().weight_decay(0.0);
    for (name, optimizer) in [("muon", Muon::new(0.02)), ("muon_all", other)] {
        let rough = optimizer.clone().iterate_in(BF16);
        for (precision, mut optimizer, tolerance) in
            [(F64, optimizer.clone(), 1e-10), (F32, optimizer, 2e-5), (F32, rough, 0.02)]
        {
            let mut model = Model::new(precision);
            for (step, expected) in recorded[name].iter().enumerate() {
                let found = model.step(&mut optimizer)?;
                let agrees = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < tolerance);
                assert!(agrees, "{name} in {precision}, step {step}: {found:?}, not {expected:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn matrices_that_are_set_apart_follow_adamw() -> Result<()> {
    let mut muon = Muon::new(0.02).adamw_for(|_, _| true).betas(0.5, 0.75);
    let mut adamw = AdamW::new(0.02).weight_decay(0.1).betas(0.5, 0.75);
    let (mut first, mut second) = (Model::new(F32), Model::new(F32));
    for _ in 0..3 {
        assert_eq!(first.step(&mut muon)?, second.step(&mut adamw)?);
    }
    assert_eq!(muon.settings(&first)["tall.algorithm"], "AdamW");
    let error = Muon::new(0.02).load_state(&first, muon.state(&first)?).unwrap_err();
    assert!(error.to_string().contains("`tall.momentum_buffer` is missing"), "{error}");
    Ok(())
}

#[test]
fn a_loaded_state_goes_on_bit_for_bit() -> Result<()> {
    for precision in [F32, BF16] {
        let (mut model, mut unbroken, mut resumed) = (Model::new(precision), Muon::new(0.02), Muon::new(0.02));
        (0..3).try_for_each(|_| model.step(&mut unbroken).map(drop))?;
        let mut copy = model.clone();
        resumed.load_state(&copy, unbroken.state(&model)?)?;
        for _ in 0..3 {
            assert_eq!(copy.step(&mut resumed)?, model.step(&mut unbroken)?);
        }
    }
    Ok(())
}

#[test]
fn a_step_that_fails_on_the_last_parameter_changes_nothing() -> Result<()> {
    let (mut model, mut twin) = (Model::new(F32), Model::new(F32));
    let mut optimizers = [Muon::new(1e10).weight_decay(0.0), Muon::new(1e10).weight_decay(0.0)];
    let gradients = (model.tall.sum_all() + model.wide.sum_all() + (&model.bias * 1e30).sum_all()).backward()?;
    assert!(dimwise::autograd::detect_anomalies(|| optimizers[0].step(&mut model, &gradients)).is_err());
    assert_eq!(model.values()?, twin.values()?);
    assert_eq!(model.step(&mut optimizers[0])?, twin.step(&mut optimizers[1])?);
    Ok(())
}
