//! L-BFGS, which needs the loss itself at points of its own choosing, and so is no [`Optimizer`](super::Optimizer).

mod line_search;
mod problem;

use crate::{Device, DynTensor, Error, ErrorKind, Float, Result, Tensor, nn::Module};
use problem::{Objective, Point, Problem, dot, largest};
use std::collections::VecDeque;

/// Limited-memory BFGS with a strong-Wolfe line search, for a smooth loss that is the same at each evaluation.
///
/// It suits small fits on all the data at once, best in f64. It keeps `2 * history` copies of the parameters.
///
/// ```
/// # use dimwise::{nn::Param, optim::{Lbfgs, Stopped}, prelude::*};
/// let mut point = [-1.2, 1.0].map(|start| Param::new(F64.full((), start, &Cpu)));
/// let fit = Lbfgs::new(100).minimize(&mut point, |[x, y]| Ok((x - 1.0).square() + 100.0 * (y - x * x).square()))?;
/// assert!(fit.stopped != Stopped::IterationLimit && fit.loss < 1e-9);
/// assert!((point[1].item::<f64>()? - 1.0).abs() < 1e-4);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "LBFGS")]
#[must_use]
pub struct Lbfgs {
    max_iterations: usize,
    history: usize,
    gradient_tolerance: f64,
    change_tolerance: f64,
}

/// Where [`Lbfgs::minimize`] ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// The loss of the model as it now is.
    pub loss: f64,
    /// How many steps were taken.
    pub iterations: usize,
    /// How many times the loss and its gradient were computed.
    pub evaluations: usize,
    /// Why no more were.
    pub stopped: Stopped,
}

/// Why [`Lbfgs::minimize`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stopped {
    /// No element of the gradient exceeds its tolerance.
    SmallGradient,
    /// The last step changed the loss, or every parameter, by no more than the tolerance.
    SmallChange,
    /// No step against the gradient lowers the loss. Mostly the minimum is as near as rounding allows.
    NoDescent,
    /// It took as many steps as it was allowed.
    IterationLimit,
}

/// One step, and what it did to the gradient.
struct Secant {
    step: DynTensor,
    change: DynTensor,
    /// Their product, which is positive.
    curvature: f64,
}

impl Lbfgs {
    /// Takes at most this many steps in each call of [`Lbfgs::minimize`].
    #[doc(alias = "max_iter")]
    pub fn new(max_iterations: usize) -> Lbfgs {
        Lbfgs { max_iterations, history: 100, gradient_tolerance: 1e-7, change_tolerance: 1e-9 }
    }

    /// Sets how many of the latest steps estimate the curvature. The default is 100.
    #[doc(alias = "history_size")]
    pub fn history(self, history: usize) -> Lbfgs {
        Lbfgs { history, ..self }
    }

    /// Sets the tolerance of [`Stopped::SmallGradient`]. The default is 1e-7.
    #[doc(alias = "tolerance_grad")]
    pub fn gradient_tolerance(self, gradient_tolerance: f64) -> Lbfgs {
        Lbfgs { gradient_tolerance, ..self }
    }

    /// Sets the tolerance of [`Stopped::SmallChange`]. The default is 1e-9.
    #[doc(alias = "tolerance_change")]
    pub fn change_tolerance(self, change_tolerance: f64) -> Lbfgs {
        Lbfgs { change_tolerance, ..self }
    }

    /// Moves the parameters of `model` that are not frozen towards a minimum of `loss`. Each call starts afresh.
    ///
    /// Where the loss or its gradient is not finite, the step is shortened. So to keep the search out of a region, give
    /// an infinite loss there.
    ///
    /// # Errors
    /// If a tolerance is negative or NaN, `loss` gives an `Err` or fails, no parameter has a gradient, or the loss or its
    /// gradient is not finite at the start. Then the parameters are as they were before the call, as after a panic.
    pub fn minimize<M: Module, Dev: Device>(
        &self,
        model: &mut M,
        mut loss: impl FnMut(&M) -> Result<Tensor<Float, (), Dev>>,
    ) -> Result<Fit> {
        self.solve(&mut (model, |model: &M| loss(model).map(Tensor::into_dyn)))
            .map_err(|error| Error::new(error.kind(), format!("minimize: {error}")))
    }

    fn solve(&self, objective: &mut dyn Objective) -> Result<Fit> {
        for (name, value) in [("gradient", self.gradient_tolerance), ("change", self.change_tolerance)] {
            if value.is_nan() || value < 0.0 {
                return Err(Error::new(ErrorKind::Value, format!("`{name}_tolerance` is {value}, outside [0, inf]")));
            }
        }
        let (mut problem, mut at) = Problem::new(objective)?;
        let (mut secants, mut iterations) = (VecDeque::new(), 0);
        let stopped = loop {
            if largest(&at.gradient)? <= self.gradient_tolerance {
                break Stopped::SmallGradient;
            } else if iterations == self.max_iterations {
                break Stopped::IterationLimit;
            }
            let Some(next) = descend(&mut problem, &at, &secants)? else {
                if secants.is_empty() {
                    break Stopped::NoDescent;
                }
                // The estimate of the curvature may be to blame.
                secants.clear();
                continue;
            };
            let (step, change) = (next.position.sub(&at.position)?, next.gradient.sub(&at.gradient)?);
            let (progress, curvature) = ((at.loss - next.loss).min(largest(&step)?), dot(&step, &change)?);
            (at, iterations) = (next, iterations + 1);
            if progress <= self.change_tolerance {
                break Stopped::SmallChange;
            }
            if curvature.is_normal() && curvature > 0.0 {
                secants.push_front(Secant { step, change, curvature });
                secants.truncate(self.history);
            }
        };
        Ok(Fit { loss: at.loss, iterations, evaluations: problem.settle(&at)?, stopped })
    }
}

/// A lower point, if there is one in the direction that the secants suggest.
fn descend(problem: &mut Problem, from: &Point, secants: &VecDeque<Secant>) -> Result<Option<Point>> {
    let direction = direction(&from.gradient, secants)?;
    // A bare gradient has no scale, so the first try moves no parameter by more than 1.
    let first_step = if secants.is_empty() { largest(&direction)?.recip().min(1.0) } else { 1.0 };
    line_search::search(problem, from, &direction, first_step)
}

/// The estimate of the inverse Hessian times minus the gradient, by the two-loop recursion. The newest secant is first.
fn direction(gradient: &DynTensor, secants: &VecDeque<Secant>) -> Result<DynTensor> {
    let (mut direction, mut shares) = (gradient.neg()?, Vec::with_capacity(secants.len()));
    for secant in secants {
        let share = dot(&secant.step, &direction)? / secant.curvature;
        direction.sub_scaled_(&secant.change, share)?;
        shares.push(share);
    }
    if let Some(newest) = secants.front() {
        direction = direction.mul(newest.curvature / dot(&newest.change, &newest.change)?)?;
    }
    for (secant, share) in secants.iter().zip(shares).rev() {
        let excess = dot(&secant.change, &direction)? / secant.curvature;
        direction.add_scaled_(&secant.step, share - excess)?;
    }
    Ok(direction)
}
