//! The lookup table.

use super::{Module, Param};
use crate::{Cpu, Device, Dim, Float, Int, Lead, Result, Rng, Tensor};

/// One learned vector for each id: ids of shape `(..)` give `(.., Feature)`.
///
/// ```
/// # use dimwise::{nn::Embedding, prelude::*};
/// dims! { Seq, Vocab, Hidden }
/// let tokens = Embedding::new(Vocab(100), Hidden(8), &mut Rng::new(0), &Cpu);
/// assert_eq!(tokens.forward(&Int::arange(Seq(5), &Cpu))?.dims(), (Seq(5), Hidden(8)));
/// assert!(tokens.forward(&tensor![100]).is_err());
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, Module)]
pub struct Embedding<Id: Dim, Feature: Dim, Dev: Device = Cpu> {
    /// One row for each id. To tie an output layer to it, use `x.linear(&embedding.weight, None)`.
    pub weight: Param<(Id, Feature), Dev>,
}

impl<Id: Dim, Feature: Dim, Dev: Device> Embedding<Id, Feature, Dev> {
    /// A table of standard normal values, as in PyTorch.
    pub fn new(ids: Id, features: Feature, rng: &mut Rng, device: &Dev) -> Self {
        Embedding { weight: Param::new(Float::randn((ids, features), rng, device)) }
    }

    /// Looks up each id.
    ///
    /// # Errors
    /// If an id is negative or past the end of the table.
    #[track_caller]
    pub fn forward<D: Lead>(&self, ids: &Tensor<Int, D, Dev>) -> Result<Tensor<Float, D::Push<Feature>, Dev>> {
        ids.embedding(&self.weight)
    }
}
