//! Muon.

use super::optimizer::{Algorithm, Direction, Shared, Update, shared_settings};
use super::{AdamW, Group};
use crate::{DynTensor, FloatType, Result, fused::Expr};

/// Moves each matrix along its momentum, made nearly orthogonal. Its weight decay is decoupled.
///
/// The parameters that are not matrices, and those named by [`Muon::adamw_for`], follow [`AdamW`] within the same
/// step, so one optimiser trains a whole model. A [`Group`] can give them another learning rate. A step holds a
/// further copy of every matrix until it is done.
///
/// ```
/// # use dimwise::{nn::Param, optim::Muon, prelude::*};
/// let mut w = Param::new(Float::zeros((Const::<2>, Const::<2>), &Cpu));
/// let gradients = (&w * tensor![[50.0, 0.0], [0.0, 1.0]]).sum_all().backward()?;
/// Muon::new(1.0).step(&mut w, &gradients)?;
/// // The steep direction and the gentle one move about as far.
/// assert_close!(w, tensor![[-1.0, 0.0], [0.0, -1.0]], atol = 0.35);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Muon {
    shared: Shared,
    step: Orthogonalised,
    others: AdamW,
    set_apart: Vec<Group>,
}

impl Muon {
    /// With Nesterov's momentum of 0.95, 5 Newton-Schulz iterations and a weight decay of 0.1.
    pub fn new(lr: f64) -> Self {
        let step =
            Orthogonalised { momentum: 0.95, nesterov: true, iterations: 5, match_adamw: false, precision: None };
        let shared = Shared { lr, weight_decay: 0.1, ..Shared::default() };
        Muon { shared, step, others: AdamW::new(lr), set_apart: Vec::new() }
    }

    /// Sets how much of the running mean of the gradient each step keeps.
    pub fn momentum(mut self, momentum: f64) -> Self {
        self.step.momentum = momentum;
        self
    }

    /// Follows the running mean as it is, without looking a step ahead.
    pub fn without_nesterov(mut self) -> Self {
        self.step.nesterov = false;
        self
    }

    /// Sets the count of Newton-Schulz iterations, which must be below 100.
    #[doc(alias = "ns_steps")]
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.step.iterations = iterations;
        self
    }

    /// Iterates in this precision, and not in the state's. PyTorch always uses bf16, which is faster on a GPU.
    pub fn iterate_in(mut self, precision: FloatType) -> Self {
        self.step.precision = Some(precision);
        self
    }

    /// Scales a matrix's step by `0.2 * sqrt(max(rows, columns))`, so that a learning rate that suits AdamW suits it too.
    ///
    /// Otherwise the scale is `sqrt(max(1, rows / columns))`.
    #[doc(alias = "adjust_lr_fn", alias = "match_rms_adamw")]
    pub fn match_adamw(mut self) -> Self {
        self.step.match_adamw = true;
        self
    }

    /// Gives AdamW the matrices for whose name and value `filter` is true. Embeddings and the last layer usually are.
    pub fn adamw_for(mut self, filter: impl Fn(&str, &DynTensor) -> bool + Send + Sync + 'static) -> Self {
        self.set_apart.push(Group::matching(filter));
        self
    }

    /// As [`AdamW::betas`], for the parameters that follow it.
    pub fn betas(self, first: f64, second: f64) -> Self {
        Muon { others: self.others.betas(first, second), ..self }
    }

    /// As [`AdamW::eps`], for the parameters that follow it.
    pub fn eps(self, eps: f64) -> Self {
        Muon { others: self.others.eps(eps), ..self }
    }

    shared_settings!(builders);
}

impl Algorithm for Muon {
    shared_settings!(accessors);

    fn slots(&self) -> Vec<&'static str> {
        vec!["momentum_buffer"]
    }

    fn numbers(&self) -> Vec<(&'static str, f64, f64)> {
        let own = [("momentum", self.step.momentum, 1.0), ("iterations", self.step.iterations as f64, 100.0)];
        [&own[..], &self.others.numbers()].concat()
    }

    fn switches(&self) -> Vec<(&'static str, bool)> {
        vec![("nesterov", self.step.nesterov), ("match_adamw", self.step.match_adamw)]
    }

    fn deputy(&self, name: &str, value: &DynTensor) -> Option<(&'static str, &dyn Algorithm)> {
        let is_apart = value.rank() != 2 || self.set_apart.iter().any(|group| (group.filter)(name, value));
        is_apart.then_some(("AdamW", &self.others))
    }

    fn direction(&self) -> Option<Direction> {
        let step = self.step;
        Some(Box::new(move |gradient, mean| step.direction(gradient, mean)))
    }

    fn rule<'t>(&self, at: Update, weight: Expr<'t>, gradient: Expr<'t>, slots: &mut [Expr<'t>]) -> Expr<'t> {
        let (mean, direction) = (slots[0], slots[1]);
        slots[0] = self.step.momentum * mean + (1.0 - self.step.momentum) * gradient;
        weight * (1.0 - at.lr * at.weight_decay) - at.lr * direction
    }
}

#[derive(Clone, Copy, Debug)]
struct Orthogonalised {
    momentum: f64,
    nesterov: bool,
    iterations: usize,
    match_adamw: bool,
    precision: Option<FloatType>,
}

impl Orthogonalised {
    /// Of `x`, `x³` and `x⁵` in a map that takes every singular value near to 1.
    const COEFFICIENTS: [f64; 3] = [3.4445, -4.7750, 2.0315];
    const LEAST_NORM: f64 = 1e-7;

    /// `mean` does not yet count this gradient.
    fn direction(self, gradient: &DynTensor, mean: &DynTensor) -> Result<DynTensor> {
        let kept = if self.nesterov { self.momentum * self.momentum } else { self.momentum };
        let blend = mean.mul(kept)?.add_scaled(gradient.to_dtype(mean.dtype())?, 1.0 - kept)?;
        let unit = blend.div(blend.vector_norm_all(2.0)?.clamp_min(Self::LEAST_NORM)?)?;
        let [rows, columns] = [0, 1].map(|axis| mean.shape()[axis] as f64);
        // The Gram matrix is taken on the shorter side.
        let turn = |x: DynTensor| if rows > columns { x.transpose(0, 1) } else { Ok(x) };
        let mut x = turn(unit.to_dtype(self.precision.map_or(mean.dtype(), Into::into))?)?;
        let [linear, cubic, quintic] = Self::COEFFICIENTS;
        for _ in 0..self.iterations {
            let gram = x.matmul(&x.transpose(0, 1)?)?;
            let factor = gram.matmul(&gram)?.mul(quintic)?.add_scaled(&gram, cubic)?;
            x = factor.matmul(&x)?.add_scaled(&x, linear)?;
        }
        let scale = if self.match_adamw { 0.2 * rows.max(columns).sqrt() } else { (rows / columns).max(1.0).sqrt() };
        turn(x)?.to_dtype(mean.dtype())?.mul(scale)
    }
}
