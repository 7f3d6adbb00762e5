//! The part of a layer that works on each token alone.

use super::config::{ExpertsPlan, LlamaConfig};
use super::{Family, experts::Mixture};
use crate::axes::{Hidden, Inner};
use crate::language::{Features, fresh::Fresh, step::Step};
use dimwise::nn::{Activation, Linear};
use dimwise::{Result, prelude::*};

#[derive(Clone, Debug, Module)]
pub(super) enum FeedForward<Dev: Device> {
    Dense(#[module(name = "mlp")] Box<Mlp<Dev>>),
    Sparse(#[module(name = "mlp")] Box<Mixture<Dev>>),
    Mixtral(#[module(name = "block_sparse_moe")] Box<Mixture<Dev>>),
}

#[checked]
impl<Dev: Device> FeedForward<Dev> {
    pub fn new(config: &LlamaConfig, experts: Option<ExpertsPlan>, fresh: &mut Fresh<'_, Dev>) -> Self {
        match experts.map(|plan| Box::new(Mixture::new(config, plan, fresh))) {
            Some(mixture) if config.family == Family::Mixtral => FeedForward::Mixtral(mixture),
            Some(mixture) => FeedForward::Sparse(mixture),
            None => FeedForward::Dense(Box::new(Mlp::new(config, config.inner, fresh))),
        }
    }

    pub fn forward(&self, x: &Features<Dev>, step: &mut Step<Dev>) -> Result<Features<Dev>> {
        match self {
            FeedForward::Dense(mlp) => Ok(mlp.forward(x)),
            FeedForward::Sparse(mixture) | FeedForward::Mixtral(mixture) => mixture.forward(x, step),
        }
    }
}

/// A gated perceptron, under either set of names that checkpoints give it.
#[derive(Clone, Debug, Module)]
pub(super) enum Mlp<Dev: Device> {
    Named {
        gate_proj: Linear<Hidden, Inner, Dev>,
        up_proj: Linear<Hidden, Inner, Dev>,
        down_proj: Linear<Inner, Hidden, Dev>,
        activation: Activation,
    },
    Numbered {
        w1: Linear<Hidden, Inner, Dev>,
        w3: Linear<Hidden, Inner, Dev>,
        w2: Linear<Inner, Hidden, Dev>,
        activation: Activation,
    },
}

#[checked]
impl<Dev: Device> Mlp<Dev> {
    pub fn new(config: &LlamaConfig, inner: Inner, fresh: &mut Fresh<'_, Dev>) -> Self {
        let &LlamaConfig { hidden, mlp_bias, activation, .. } = config;
        let [gate, up] = [(); 2].map(|()| fresh.linear(hidden, inner, mlp_bias));
        let down = fresh.linear(inner, hidden, mlp_bias);
        match config.family {
            Family::Mixtral => Mlp::Numbered { w1: gate, w3: up, w2: down, activation },
            _ => Mlp::Named { gate_proj: gate, up_proj: up, down_proj: down, activation },
        }
    }

    pub fn forward<D: Axes<Last = Hidden>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        let (Mlp::Named { gate_proj: gate, up_proj: up, down_proj: down, activation }
        | Mlp::Numbered { w1: gate, w3: up, w2: down, activation }) = self;
        // The gate's input is dropped here, so only two tensors this wide are alive at once.
        let opening = activation.forward(&gate.forward(x));
        down.forward(&(opening * up.forward(x)))
    }
}
