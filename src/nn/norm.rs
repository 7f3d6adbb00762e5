//! Layers that normalise each example on its own.

use super::{Module, Param, ToDevice, mixing::require_mixable};
use crate::shape::{Along, EndsWith, HasChannels, HasFeatures, IntoDim, Selector};
use crate::{Axis, Cpu, Device, Dim, Dims, DynTensor, Float, FloatType, Result, Tensor};

/// Gives the last axis mean 0 and variance 1, then a learned scale and shift. The shape stays.
///
/// ```
/// # use dimwise::{nn::LayerNorm, prelude::*};
/// let norm = LayerNorm::new(Const::<2>, &Cpu);
/// assert_close!(norm.forward(&tensor![[10.0, 30.0]]), tensor![[-1.0, 1.0]]);
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct LayerNorm<Feature: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Feature,), Dev>,
    /// The shift.
    pub bias: Option<Param<(Feature,), Dev>>,
    /// Added to the variance.
    pub eps: f64,
}

impl<Feature: Dim, Dev: Device> LayerNorm<Feature, Dev> {
    /// A layer that scales by 1 and shifts by 0, with an `eps` of 1e-5.
    pub fn new(features: impl IntoDim<Feature>, device: &Dev) -> Self {
        let features = features.into_dim();
        let (weight, bias) = (Float::ones((features,), device), Float::zeros((features,), device));
        LayerNorm { weight: Param::new(weight), bias: Some(Param::new(bias)), eps: 1e-5 }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        LayerNorm { eps, ..self }
    }

    /// The same layer, less its shift.
    ///
    /// ```
    /// # use dimwise::{nn::LayerNorm, prelude::*};
    /// assert_eq!(LayerNorm::new(Dyn(4), &Cpu).without_bias().parameter_count(), 4);
    /// ```
    pub fn without_bias(self) -> Self {
        LayerNorm { bias: None, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's.
    #[track_caller]
    pub fn forward<D: EndsWith<Feature>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        x.layer_norm(Some(&self.weight), self.bias.as_deref(), self.eps)
    }

    /// Applies the layer to `axis`, wherever that is, as to the channels of images.
    ///
    /// ```
    /// # use dimwise::{nn::LayerNorm, prelude::*};
    /// let norm = LayerNorm::new(Const::<2>, &Cpu);
    /// assert_close!(norm.forward_along(&tensor![[10.0], [30.0]], Axis::<0>), tensor![[-1.0], [1.0]]);
    /// ```
    ///
    /// # Panics
    /// If that axis has another size than the layer's.
    #[track_caller]
    pub fn forward_along<D: HasFeatures<Feature, S::Key, At>, S: Selector + Along, At>(
        &self,
        x: &Tensor<Float, D, Dev>,
        _axis: S,
    ) -> Tensor<Float, D, Dev> {
        let (weight, bias) = (self.weight.as_dyn(), self.bias.as_ref().map(|bias| bias.as_dyn()));
        let (found, position) = x.dims().features();
        let axes = (found, self.weight.dims().0);
        for param in [&self.weight].into_iter().chain(&self.bias) {
            require_mixable("LayerNorm", ("the layer", param.dtype()), ("the input", x.dtype()));
        }
        along("LayerNorm", x, position, axes, |rows| rows.layer_norm(Some(weight), bias, self.eps))
    }
}

/// Divides the last axis by its root mean square, then applies a learned scale. The shape stays.
///
/// ```
/// # use dimwise::{nn::RmsNorm, prelude::*};
/// let norm = RmsNorm::new(Const::<2>, &Cpu).eps(1e-6);
/// assert_close!(norm.forward(&tensor![[5.0, -5.0]]), tensor![[1.0, -1.0]]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "RMSNorm")]
#[non_exhaustive]
pub struct RmsNorm<Feature: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Feature,), Dev>,
    /// Added to the mean square. `None` stands for [`f64::EPSILON`] in f64, and for [`f32::EPSILON`] otherwise.
    pub eps: Option<f64>,
}

impl<Feature: Dim, Dev: Device> RmsNorm<Feature, Dev> {
    /// A layer that scales by 1, with the `eps` of whichever precision it computes in.
    pub fn new(features: impl IntoDim<Feature>, device: &Dev) -> Self {
        let features = features.into_dim();
        RmsNorm { weight: Param::new(Float::ones((features,), device)), eps: None }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        RmsNorm { eps: Some(eps), ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's.
    #[track_caller]
    pub fn forward<D: EndsWith<Feature>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        x.rms_norm(Some(&self.weight), self.eps_in_use())
    }

    /// Applies the layer to `axis`, wherever that is, as to the channels of images.
    ///
    /// ```
    /// # use dimwise::{nn::RmsNorm, prelude::*};
    /// let norm = RmsNorm::new(Const::<2>, &Cpu);
    /// assert_close!(norm.forward_along(&tensor![[-5.0], [5.0]], Axis::<0>), tensor![[-1.0], [1.0]]);
    /// ```
    ///
    /// # Panics
    /// If that axis has another size than the layer's.
    #[track_caller]
    pub fn forward_along<D: HasFeatures<Feature, S::Key, At>, S: Selector + Along, At>(
        &self,
        x: &Tensor<Float, D, Dev>,
        _axis: S,
    ) -> Tensor<Float, D, Dev> {
        let (found, position) = x.dims().features();
        let axes = (found, self.weight.dims().0);
        require_mixable("RmsNorm", ("the layer", self.weight.dtype()), ("the input", x.dtype()));
        along("RmsNorm", x, position, axes, |rows| rows.rms_norm(Some(self.weight.as_dyn()), self.eps_in_use()))
    }

    fn eps_in_use(&self) -> f64 {
        self.eps.unwrap_or(if self.weight.dtype() == FloatType::F64 { f64::EPSILON } else { f32::EPSILON.into() })
    }
}

/// Runs `norm` with the axis at `position` moved to the end, which has no type at a generic rank.
#[track_caller]
fn along<D: Dims, Dev: Device, Feature: Dim>(
    layer: &str,
    x: &Tensor<Float, D, Dev>,
    position: usize,
    (found, own): (Feature, Feature),
    norm: impl FnOnce(&DynTensor) -> Result<DynTensor>,
) -> Tensor<Float, D, Dev> {
    assert!(found == own, "{layer}: the layer takes {own:?}, but the input is {:?}", x.dims());
    let swapped = |x: &DynTensor| x.transpose(position as isize, -1);
    let normalised = swapped(x.as_dyn()).and_then(|rows| swapped(&norm(&rows)?));
    match normalised.and_then(|values| Tensor::from_dyn(values, x.dims(), &x.device())) {
        Ok(normalised) => normalised,
        Err(error) => panic!("{error}"),
    }
}

/// Normalises each example's channels in equal groups, then applies a learned scale and shift to each channel.
///
/// The shape is `(Batch, Channel, ..)`, and stays. With one channel a group, this is instance norm. For any number
/// of batch axes, apply it to [`x.flatten_lead(Channel)`](Tensor::flatten_lead).
///
/// ```
/// # use dimwise::{nn::GroupNorm, prelude::*};
/// let norm = GroupNorm::new(2, Const::<4>, &Cpu);
/// assert_close!(norm.forward(&tensor![[10.0, 30.0, 90.0, 20.0]]), tensor![[-1.0, 1.0, 1.0, -1.0]]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "InstanceNorm", alias = "InstanceNorm1d", alias = "InstanceNorm2d", alias = "InstanceNorm3d")]
#[non_exhaustive]
pub struct GroupNorm<Channel: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Channel,), Dev>,
    /// The shift.
    pub bias: Option<Param<(Channel,), Dev>>,
    /// How many groups the channels form.
    pub groups: usize,
    /// Added to the variance.
    pub eps: f64,
}

impl<Channel: Dim, Dev: Device> GroupNorm<Channel, Dev> {
    /// A layer that scales by 1 and shifts by 0, with an `eps` of 1e-5.
    ///
    /// # Panics
    /// If `groups` does not divide the channels.
    #[track_caller]
    pub fn new(groups: usize, channels: impl IntoDim<Channel>, device: &Dev) -> Self {
        let channels = channels.into_dim();
        super::conv::per_group("GroupNorm", channels, groups);
        let (weight, bias) = (Float::ones((channels,), device), Float::zeros((channels,), device));
        GroupNorm { weight: Param::new(weight), bias: Some(Param::new(bias)), groups, eps: 1e-5 }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        GroupNorm { eps, ..self }
    }

    /// The same layer, less its shift.
    ///
    /// ```
    /// # use dimwise::{nn::GroupNorm, prelude::*};
    /// assert_eq!(GroupNorm::new(2, Dyn(4), &Cpu).without_bias().parameter_count(), 4);
    /// ```
    pub fn without_bias(self) -> Self {
        GroupNorm { bias: None, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If `x` has another number of channels than the layer.
    #[track_caller]
    pub fn forward<D: HasChannels<Channel>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        x.group_norm::<D::At>(self.groups, Some(&self.weight), self.bias.as_deref(), self.eps)
    }
}

/// Damps each channel of `(Batch, Channel, ..)` by the size of its neighbours. See [`Tensor::local_response_norm`].
///
/// ```
/// # use dimwise::{nn::LocalResponseNorm, prelude::*};
/// let norm = LocalResponseNorm { alpha: 2.0, beta: 1.0, k: 0.0, ..LocalResponseNorm::new(2) };
/// assert_close!(norm.forward(&tensor![[1.0, 2.0]]), tensor![[1.0, 0.4]]);
/// ```
#[derive(Clone, Copy, Debug, Module)]
pub struct LocalResponseNorm {
    /// How many neighbouring channels count.
    pub size: usize,
    /// What their mean square is multiplied by.
    pub alpha: f64,
    /// The power of the divisor.
    pub beta: f64,
    /// What is added before that power is taken.
    pub k: f64,
}

impl LocalResponseNorm {
    /// A layer with PyTorch's `alpha` of 1e-4, `beta` of 0.75 and `k` of 1.
    pub fn new(size: usize) -> Self {
        LocalResponseNorm { size, alpha: 1e-4, beta: 0.75, k: 1.0 }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the size is 0.
    #[track_caller]
    pub fn forward<Channel, D: HasChannels<Channel>, Dev: Device>(
        &self,
        x: &Tensor<Float, D, Dev>,
    ) -> Tensor<Float, D, Dev> {
        x.local_response_norm::<_, D::At>(Axis::<1>, self.size, self.alpha, self.beta, self.k)
    }
}

impl ToDevice for LocalResponseNorm {
    type On<To: Device> = Self;

    fn to<To: Device>(&self, _: &To) -> Self {
        *self
    }
}
