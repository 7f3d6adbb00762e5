//! Settings for some of a model's parameters.

use crate::DynTensor;
use std::{fmt, sync::Arc};

type Filter = dyn Fn(&str, &DynTensor) -> bool + Send + Sync;

/// Parameters that get their own learning rate or weight decay. A parameter is in the first group that matches it.
///
/// ```
/// # use dimwise::{nn::Linear, optim::{Group, Sgd}, prelude::*};
/// let mut layer = Linear::new(Dyn(1), Dyn(1), &mut Rng::new(0), &Cpu);
/// let mut optimizer = Sgd::new(0.1).group(Group::matching(|name, _| name == "bias").lr_scale(10.0));
/// let before = layer.clone();
/// let gradients = layer.forward(&Float::ones((Dyn(1),), &Cpu)).sum_all().backward()?;
/// optimizer.step(&mut layer, &gradients)?;
/// assert_close!(layer.weight, &before.weight - 0.1);
/// assert_close!(layer.bias.unwrap(), &before.bias.unwrap() - 1.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "param_groups")]
#[must_use]
pub struct Group {
    pub(super) filter: Arc<Filter>,
    pub(super) lr_scale: f64,
    pub(super) weight_decay: Option<f64>,
}

impl Group {
    /// The parameters for whose name and value `filter` is true. `|_, value| value.rank() < 2` picks biases and gains.
    pub fn matching(filter: impl Fn(&str, &DynTensor) -> bool + Send + Sync + 'static) -> Group {
        Group { filter: Arc::new(filter), lr_scale: 1.0, weight_decay: None }
    }

    /// Multiplies the optimiser's learning rate, so that one schedule serves every group.
    pub fn lr_scale(self, lr_scale: f64) -> Group {
        Group { lr_scale, ..self }
    }

    /// Replaces the optimiser's weight decay.
    pub fn weight_decay(self, weight_decay: f64) -> Group {
        Group { weight_decay: Some(weight_decay), ..self }
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Group");
        fields.field("lr_scale", &self.lr_scale).field("weight_decay", &self.weight_decay).finish_non_exhaustive()
    }
}
