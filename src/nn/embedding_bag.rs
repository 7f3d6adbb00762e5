//! The lookup table that reduces bags of ids.

use super::{Module, Param, embedding::initial_table};
use crate::options::{BagMode, EmbeddingOptions};
use crate::{Axes, Cpu, Device, Dim, Float, Result, Rng, Tensor, With, bounds::PointsInto, shape::IntoDim};

/// One learned vector for each id, reduced over each bag of ids: `(.., Word)` gives `(.., Feature)`.
///
/// To weigh the ids, give the table to [`Tensor::embedding_bag`].
///
/// ```
/// # use dimwise::{nn::EmbeddingBag, prelude::*};
/// dims! { Vocab, Hidden }
/// let bags = EmbeddingBag::new(Vocab(100), Hidden(8), BagMode::Mean, EmbeddingOptions::new(), &mut Rng::new(0), &Cpu);
/// let means = bags.forward(&tensor![[7, 0], [99, 7]])?;
/// assert_eq!(means.dims(), (Const::<2>, Hidden(8)));
/// assert_close!(bags.forward_at(&tensor![7, 0, 99, 7], &tensor![0, 2])?, means);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct EmbeddingBag<Id: Dim, Feature: Dim, Dev: Device = Cpu> {
    /// One row for each id.
    pub weight: Param<(Id, Feature), Dev>,
    /// How a bag's rows become one.
    pub mode: BagMode,
    /// The padding id and the largest norm, if any.
    pub options: EmbeddingOptions,
}

impl<Id: Dim, Feature: Dim, Dev: Device> EmbeddingBag<Id, Feature, Dev> {
    /// A table of standard normal values, with zeros in the row of a padding id.
    ///
    /// # Panics
    /// If the padding id is not in the table.
    #[track_caller]
    pub fn new(
        ids: impl IntoDim<Id>,
        features: impl IntoDim<Feature>,
        mode: BagMode,
        options: EmbeddingOptions,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        EmbeddingBag {
            weight: initial_table((ids.into_dim(), features.into_dim()), options, rng, device),
            mode,
            options,
        }
    }

    /// Reduces the bags along the last axis.
    ///
    /// # Errors
    /// As for [`Tensor::embedding_bag`].
    #[track_caller]
    pub fn forward<I: PointsInto<Id>, D: Axes>(
        &self,
        ids: &Tensor<I, D, Dev>,
    ) -> Result<Tensor<Float, With<D, Feature>, Dev>> {
        ids.embedding_bag(&self.weight, None, self.mode, self.options)
    }

    /// Reduces bags that lie end to end, each from its one of `offsets`.
    ///
    /// # Errors
    /// As for [`Tensor::embedding_bag_at`].
    #[track_caller]
    pub fn forward_at<I: PointsInto<Id>, Word: Dim, O: PointsInto<Word>, Bag: Dim>(
        &self,
        ids: &Tensor<I, (Word,), Dev>,
        offsets: &Tensor<O, (Bag,), Dev>,
    ) -> Result<Tensor<Float, (Bag, Feature), Dev>> {
        ids.embedding_bag_at(&self.weight, offsets, None, self.mode, self.options)
    }
}
