//! Solves Burgers' equation by a spectral method, and recovers its viscosity by differentiating through the steps.
//!
//! The equation is `u_t + u u_x = ν u_xx` on a circle. The Cole–Hopf transform gives a solution to check against.

use dimwise::{Result, nn::Param, optim::Lbfgs, prelude::*};
use std::f64::consts::TAU;

dims! { X: Space }

const POINTS: X = X(64);
const SPACING: f64 = TAU / POINTS.0 as f64;
const VISCOSITY: f64 = 0.3;
const DURATION: f64 = 1.0;
const STEPS: usize = 50;

type Field = Tensor<Float, (X,)>;
type Spectrum = Tensor<Complex, (HalfFreq<X>,)>;

/// `-2ν φ_x / φ`, where `φ = 1.5 + exp(-νt) cos x` solves the heat equation.
fn exact(time: f64) -> Field {
    let (x, height) = (F64.arange(POINTS, &Cpu) * SPACING, (-VISCOSITY * time).exp());
    2.0 * VISCOSITY * height * x.sin() / (1.5 + height * x.cos())
}

/// The field after `DURATION`. Diffusion is exact in each step, and the rest follows by fourth-order Runge–Kutta.
#[checked]
fn solve(start: &Field, viscosity: &Tensor<Float, ()>) -> Field {
    let (dt, wavenumbers) = (DURATION / STEPS as f64, F64.rfftfreq(POINTS, SPACING, &Cpu) * TAU);
    let half_decay = (wavenumbers.square() * viscosity * (-dt / 2.0)).exp();
    let decay = half_decay.square();
    // `-(u² / 2)_x` over a step: the product is taken in space, and the derivative in frequency.
    let slope = wavenumbers * Complex64::new(0.0, -dt / 2.0);
    let advection = |spectrum: &Spectrum| spectrum.irfft(HalfFreq(X)).square().rfft(X) * &slope;

    let mut spectrum = start.rfft(X);
    for _ in 0..STEPS {
        let a = advection(&spectrum);
        let b = advection(&((&spectrum + &a / 2.0) * &half_decay));
        let c = advection(&(&spectrum * &half_decay + &b / 2.0));
        let d = advection(&(&spectrum * &decay + &c * &half_decay));
        spectrum = (spectrum + a / 6.0) * &decay + (b + c) * &half_decay / 3.0 + d / 6.0;
    }
    spectrum.irfft(HalfFreq(X))
}

fn main() -> Result<()> {
    let (start, end) = (exact(0.0), exact(DURATION));
    let error: f64 = (solve(&start, &F64.full((), VISCOSITY, &Cpu)) - &end).abs().amax_all().item()?;
    println!("largest error against the exact solution: {error:.2e}");

    // Its logarithm is fitted, which keeps it positive.
    let mut log_viscosity = Param::new(F64.zeros((), &Cpu));
    let fit = Lbfgs::new(30).change_tolerance(0.0).minimize(&mut log_viscosity, |log_viscosity| {
        Ok((solve(&start, &log_viscosity.exp()) - &end).square().sum_all())
    })?;
    let viscosity: f64 = log_viscosity.exp().item()?;
    println!("viscosity, from a guess of 1: {viscosity:.7} after {} solves", fit.evaluations);

    assert!(error < 1e-6 && (viscosity - VISCOSITY).abs() < 1e-6, "the viscosity is {VISCOSITY}");
    Ok(())
}
