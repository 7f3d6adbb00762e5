//! The lookup table.

use super::{Member, MemberMut, Members, Module, Param, ToDevice};
use crate::bounds::PointsInto;
use crate::shape::{After, EndsWith, IntoDim};
use crate::{Cpu, Device, Dim, Dims, Float, Result, Rng, Tensor, With, options::EmbeddingOptions};

/// One learned vector for each id: ids of shape `(..)` give `(.., Feature)`.
///
/// ```
/// # use dimwise::{nn::Embedding, prelude::*};
/// dims! { Seq, Vocab, Hidden }
/// let tokens = Embedding::new(Vocab(100), Hidden(8), &mut Rng::new(0), &Cpu);
/// let ids = Idx::<Vocab>::from_vec(vec![7, 0, 99], (Seq(3),), &Cpu)?;
/// assert_eq!(tokens.forward(&ids)?.dims(), (Seq(3), Hidden(8)));
/// assert!(tokens.forward(&tensor![100]).is_err());
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Embedding<Id: Dim, Feature: Dim, Dev: Device = Cpu> {
    /// One row for each id. [`Module::quantize_with`] can quantize it.
    pub weight: Param<(Id, Feature), Dev>,
    /// The padding id and the largest norm, if any.
    pub options: EmbeddingOptions,
}

impl<Id: Dim, Feature: Dim, Dev: Device> Embedding<Id, Feature, Dev> {
    /// A table of standard normal values, as in PyTorch.
    pub fn new(ids: impl IntoDim<Id>, features: impl IntoDim<Feature>, rng: &mut Rng, device: &Dev) -> Self {
        let (ids, features) = (ids.into_dim(), features.into_dim());
        Embedding::from_parts(Param::new(Float::randn((ids, features), rng, device)))
    }

    /// As [`Embedding::new`], with settings. The row of a padding id starts as zeros.
    ///
    /// ```
    /// # use dimwise::{nn::Embedding, prelude::*};
    /// let padded = EmbeddingOptions::new().padding_idx(0);
    /// let tokens = Embedding::new_with(Dyn(5), Dyn(2), padded, &mut Rng::new(0), &Cpu);
    /// assert_eq!(tokens.forward(&tensor![0])?.to_vec::<f32>()?, [0.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the padding id is not in the table.
    #[track_caller]
    pub fn new_with(
        ids: impl IntoDim<Id>,
        features: impl IntoDim<Feature>,
        options: EmbeddingOptions,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Embedding { weight: initial_table((ids.into_dim(), features.into_dim()), options, rng, device), options }
    }

    /// A layer with this table. See [`Embedding::logits`] for an example.
    #[doc(alias = "from_pretrained")]
    pub fn from_parts(weight: Param<(Id, Feature), Dev>) -> Self {
        Embedding { weight, options: EmbeddingOptions::new() }
    }

    /// Looks up each id. Ids of [`Idx`](crate::Idx) must point into `Id`.
    ///
    /// # Errors
    /// If an id is negative or past the end of the table.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn forward<I: PointsInto<Id>, D: Dims>(
        &self,
        ids: &Tensor<I, D, Dev>,
    ) -> Result<Tensor<Float, After<I::Checked, D::Push<Feature>>, Dev>> {
        match self.weight.quantized() {
            Some(table) => ids.embedding_quantized(table)?.adjusted(ids.as_dyn(), table.dims().0.size(), self.options),
            None => ids.embedding_with(&self.weight, self.options),
        }
    }

    /// Uses the table as a tied output layer: `x · weightᵀ`, so `(.., Feature)` gives `(.., Id)`.
    ///
    /// ```
    /// # use dimwise::{nn::{Embedding, Param}, prelude::*};
    /// let mut tokens = Embedding::from_parts(Param::new(tensor![[15.0, 0.0], [1.0, 15.0]]));
    /// assert_eq!(tokens.logits(&tensor![2.0, 1.0]).to_vec::<f32>()?, [30.0, 17.0]);
    /// tokens.quantize_with(&|_| Some(Scheme::Q4))?;
    /// assert_eq!(tokens.logits(&tensor![2.0, 1.0]).to_vec::<f32>()?, [30.0, 17.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the table's rows.
    #[track_caller]
    pub fn logits<D: EndsWith<Feature>>(
        &self,
        x: &Tensor<Float, D, Dev>,
    ) -> Tensor<Float, After<D::Checked, With<D, Id>>, Dev> {
        self.weight.applied_to(x, None)
    }
}

/// Standard normal values, with zeros in the row of the padding id.
#[track_caller]
pub(super) fn initial_table<Id: Dim, Feature: Dim, Dev: Device>(
    dims: (Id, Feature),
    options: EmbeddingOptions,
    rng: &mut Rng,
    device: &Dev,
) -> Param<(Id, Feature), Dev> {
    let table = Float::randn(dims, rng, device);
    let Some(id) = options.padding_id else { return Param::new(table) };
    assert!(id < dims.0.size(), "the padding id is {id}, but the table has {} rows", dims.0.size());
    let mut values = table.into_dyn();
    Param::new(Tensor::wrap(values.slice_assign(&[(id as isize).into()], 0.0).map(|()| values), dims))
}

// Not derived, since the weight is listed as one that can be quantized.
#[diagnostic::do_not_recommend]
impl<Id: Dim, Feature: Dim, Dev: Device> Module for Embedding<Id, Feature, Dev> {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        members.under("weight", |members| members.push(Member::Table(&self.weight)));
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        members.under("weight", |members| members.push(MemberMut::Table(&mut self.weight)));
    }
}

impl<Id: Dim, Feature: Dim, Dev: Device> ToDevice for Embedding<Id, Feature, Dev> {
    type On<To: Device> = Embedding<Id, Feature, To>;

    fn to<To: Device>(&self, device: &To) -> Self::On<To> {
        Embedding { weight: ToDevice::to(&self.weight, device), options: self.options }
    }
}
