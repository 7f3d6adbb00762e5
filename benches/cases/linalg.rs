//! Factorisations.

use crate::serve::{Job, Work};
use dimwise::{Result, prelude::*};
use std::hint::black_box;

dims! { Point }

pub fn prepare(job: &Job, device: &AnyDevice) -> Option<Work> {
    let ("gaussian_process", &[count]) = (job.workload, &job.sizes[..]) else { return None };
    let x = F64.linspace(0.0, 10.0, Point(count), device);
    let (y, identity) = (x.sin(), F64.eye(Point(count), device));
    let squares = (x.unsqueeze(Last) - x.prime(Point).unsqueeze(Axis::<0>)).square();
    let logs = [0.0, 0.0, -2.0].map(|value| F64.full((), value, device).requires_grad());

    // The log marginal likelihood, less its constant, and its gradient by three hyperparameters.
    let work = move || -> Result<_> {
        let [length, signal, noise] = logs.each_ref().map(|log| log.exp());
        let lower = ((&squares * (-0.5 / length.square())).exp() * signal + &identity * noise).cholesky()?;
        let weights = lower.cholesky_solve(&y)?.unprime(Last);
        let likelihood = y.matmul(&weights) * -0.5 - lower.diag().log().sum_all();
        Ok((likelihood.backward()?, likelihood))
    };
    Some(Box::new(move || drop(black_box(work().expect("the matrix is positive definite")))))
}
