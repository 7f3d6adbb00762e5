//! L-BFGS, on problems whose minima are known.

use dimwise::{
    Error, ErrorKind, FloatType, Result,
    nn::Param,
    optim::{Lbfgs, Stopped},
    prelude::*,
};
use std::panic::{AssertUnwindSafe, catch_unwind};

type Vector<Dev = Cpu> = Param<(Dyn,), Dev>;

fn rosenbrock<Dev: Device>(x: &Vector<Dev>) -> Result<Tensor<Float, (), Dev>> {
    let (early, late) = (x.slice(s![..-1]), x.slice(s![1..]));
    Ok(((late - early.square()).square() * 100.0 + (early - 1.0).square()).sum_all())
}

fn start<Dev: Device>(len: usize, precision: FloatType, device: &Dev) -> Vector<Dev> {
    Param::new(precision.linspace(-1.2, 1.0, Dyn(len), device))
}

#[test]
fn it_follows_rosenbrocks_valley() -> Result<()> {
    let runs = [(2, F64, 100, "cpu", 1e-6), (10, F64, 5, "cpu", 1e-6), (2, F32, 100, "lazy", 1e-3)];
    for (len, precision, history, device, tolerance) in runs {
        let mut x = start(len, precision, &device.parse::<AnyDevice>()?);
        let fit = Lbfgs::new(200).history(history).change_tolerance(0.0).minimize(&mut x, rosenbrock)?;
        assert!(fit.iterations < 100 && fit.evaluations < 2 * fit.iterations + 50, "{fit:?}");
        assert!((&x - 1.0).abs().amax_all().item::<f64>()? < tolerance, "{fit:?}");
        assert_eq!((fit.loss, x.dtype()), (rosenbrock(&x)?.item()?, precision));
    }
    Ok(())
}

/// `signals/generate.py` records what `torch.optim.LBFGS` finds.
#[test]
fn it_finds_pytorchs_minimum() -> Result<()> {
    let answers: serde_json::Value = serde_json::from_str(include_str!("../signals/answers.json")).unwrap();
    let scales = F64.from_vec(vec![1.0, 3.0, 10.0, 30.0], (Dyn(4),), &Cpu)?;
    let x = F64.arange(Dyn(120), &Cpu).square().sin().reshape((Dyn(30), Dyn(4))) * scales;
    let signs = (F64.arange(Dyn(30), &Cpu) * 2).cos().sign();
    let mut model = (Param::new(F64.zeros((Dyn(4),), &Cpu)), Param::new(F64.zeros((), &Cpu)));
    let fit = Lbfgs::new(200).change_tolerance(0.0).minimize(&mut model, |(weights, bias)| {
        let margins = &signs * ((&x * weights).sum(Last) + bias);
        Ok((-margins).exp().log1p().mean_all() + 0.01 * weights.square().sum_all())
    })?;
    assert_eq!(fit.stopped, Stopped::SmallGradient);
    for (i, found) in [vec![fit.loss], model.0.to_vec()?, model.1.to_vec()?].concat().into_iter().enumerate() {
        assert!((found - answers["logistic"][i].as_f64().unwrap()).abs() < if i == 0 { 1e-12 } else { 1e-6 });
    }
    Ok(())
}

#[test]
fn a_failed_evaluation_leaves_the_model_as_it_was() -> Result<()> {
    for (failing, panics) in [(1, false), (2, false), (9, false), (9, true)] {
        let (mut x, mut calls) = (start(3, F64, &Cpu), 0);
        let before = x.to_vec::<f64>()?;
        let loss = |x: &Vector| {
            calls += 1;
            assert!(!panics || calls < failing, "no data");
            if calls == failing { Err(Error::new(ErrorKind::Value, "no data")) } else { rosenbrock(x) }
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| Lbfgs::new(50).minimize(&mut x, loss)));
        assert!(outcome.map_or(panics, |fit| fit.is_err_and(|error| error.to_string() == "minimize: no data")));
        assert!(x.to_vec::<f64>()? == before && x.is_tracked());
    }
    Ok(())
}

#[test]
fn it_steps_back_from_where_the_loss_is_not_a_number() -> Result<()> {
    let mut x = Param::new(F64.full((), 0.5, &Cpu));
    Lbfgs::new(50).change_tolerance(0.0).minimize(&mut x, |x| Ok(x * 100.0 - x.log()))?;
    assert!((x.item::<f64>()? - 0.01).abs() < 1e-8);
    Ok(())
}

#[test]
fn frozen_and_unused_parameters_stay() -> Result<()> {
    let mut model = [0; 3].map(|_| start(2, F32, &Cpu));
    model[1].freeze();
    let fit = Lbfgs::new(1).minimize(&mut model, |[x, frozen, _]| Ok((x - frozen * 3.0).square().sum_all()))?;
    assert_eq!(fit.iterations, 1);
    let start = start(2, F32, &Cpu).to_vec::<f32>()?;
    assert_eq!(model.map(|x| x.to_vec::<f32>().unwrap() == start), [false, true, true]);
    Ok(())
}

#[test]
fn what_cannot_be_minimised_is_an_error() {
    let (mut x, other, lbfgs) = (start(2, F64, &Cpu), start(2, F64, &Cpu), Lbfgs::new(5));
    let cause = |outcome: Result<_>| outcome.map(|_: dimwise::optim::Fit| ()).unwrap_err().to_string();
    assert!(cause(lbfgs.minimize(&mut x, |_| rosenbrock(&other))).contains("has a gradient"));
    assert!(cause(lbfgs.minimize(&mut x, |x| Ok(x.log().sum_all()))).contains("the loss is NaN"));
    assert!(cause(lbfgs.change_tolerance(-1.0).minimize(&mut x, rosenbrock)).contains("`change_tolerance` is -1"));
    x.freeze();
    assert!(cause(lbfgs.minimize(&mut x, rosenbrock)).contains("frozen"));
}
