//! Lion.

use super::optimizer::{Algorithm, Shared, Update, shared_settings};
use crate::fused::Expr;

/// Moves each weight by the learning rate, against the sign of a mean of its gradients. Its weight decay is decoupled.
///
/// It keeps half the state of [`AdamW`](super::AdamW). Its steps are larger, so it needs a smaller learning rate.
///
/// ```
/// # use dimwise::{nn::Param, optim::Lion, prelude::*};
/// let mut w = Param::new(tensor![1.0, 1.0]);
/// let gradients = (&w * tensor![30.0, -0.2]).sum_all().backward()?;
/// Lion::new(0.1).step(&mut w, &gradients)?;
/// assert_close!(w, tensor![0.9, 1.1]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Lion {
    shared: Shared,
    betas: [f64; 2],
}

impl Lion {
    /// With betas of 0.9 and 0.99, and no weight decay.
    pub fn new(lr: f64) -> Self {
        Lion { shared: Shared { lr, ..Shared::default() }, betas: [0.9, 0.99] }
    }

    /// Sets the running mean's share in what the sign is taken of, and how much of that mean each step keeps.
    pub fn betas(self, first: f64, second: f64) -> Self {
        Lion { betas: [first, second], ..self }
    }

    shared_settings!(builders);
}

impl Algorithm for Lion {
    shared_settings!(accessors);

    fn slots(&self) -> Vec<&'static str> {
        vec!["exp_avg"]
    }

    fn numbers(&self) -> Vec<(&'static str, f64, f64)> {
        vec![("beta1", self.betas[0], 1.0), ("beta2", self.betas[1], 1.0)]
    }

    fn rule<'t>(&self, at: Update, weight: Expr<'t>, gradient: Expr<'t>, slots: &mut [Expr<'t>]) -> Expr<'t> {
        let [blend, mean] = self.betas.map(|beta| beta * slots[0] + (1.0 - beta) * gradient);
        slots[0] = mean;
        weight * (1.0 - at.lr * at.weight_decay) - at.lr * blend.sign()
    }
}
