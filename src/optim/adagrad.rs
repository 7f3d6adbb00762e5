//! Adagrad.

use super::optimizer::{Algorithm, Shared, Update, shared_settings};
use crate::fused::Expr;

/// Divides each gradient by the root of the sum of all its squares so far. Its weight decay is added to the gradient.
///
/// ```
/// # use dimwise::{nn::Param, optim::Adagrad, prelude::*};
/// let mut w = Param::new(tensor![1.0]);
/// let gradients = (&w * 3.0).sum_all().backward()?;
/// Adagrad::new(0.5).initial_sum(16.0).step(&mut w, &gradients)?;
/// assert_close!(w, tensor![0.7]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Adagrad {
    shared: Shared,
    lr_decay: f64,
    initial_sum: f64,
    eps: f64,
}

impl Adagrad {
    /// With an `eps` of 1e-10, a sum that starts at 0, and no decay of either kind.
    pub fn new(lr: f64) -> Self {
        Adagrad { shared: Shared { lr, ..Shared::default() }, lr_decay: 0.0, initial_sum: 0.0, eps: 1e-10 }
    }

    /// Divides the learning rate by `1 + lr_decay * n` once a parameter has taken `n` steps.
    pub fn lr_decay(self, lr_decay: f64) -> Self {
        Adagrad { lr_decay, ..self }
    }

    /// Sets where the sum of squares starts.
    #[doc(alias = "initial_accumulator_value")]
    pub fn initial_sum(self, initial_sum: f64) -> Self {
        Adagrad { initial_sum, ..self }
    }

    /// Sets what is added to the denominator.
    pub fn eps(self, eps: f64) -> Self {
        Adagrad { eps, ..self }
    }

    shared_settings!(builders);
}

impl Algorithm for Adagrad {
    shared_settings!(accessors);

    fn slots(&self) -> Vec<&'static str> {
        vec!["sum"]
    }

    fn numbers(&self) -> Vec<(&'static str, f64, f64)> {
        let numbers = [("lr_decay", self.lr_decay), ("initial_sum", self.initial_sum), ("eps", self.eps)];
        numbers.map(|(name, value)| (name, value, f64::INFINITY)).to_vec()
    }

    fn rule<'t>(&self, at: Update, weight: Expr<'t>, gradient: Expr<'t>, slots: &mut [Expr<'t>]) -> Expr<'t> {
        let gradient = at.with_decay(gradient, weight);
        slots[0] += gradient.square() + if at.number == 1 { self.initial_sum } else { 0.0 };
        let lr = at.lr / (1.0 + self.lr_decay * (at.number - 1) as f64);
        weight - lr * gradient / (slots[0].sqrt() + self.eps)
    }
}
