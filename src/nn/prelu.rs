//! The rectifier with a learned slope.

use super::{Module, Param};
use crate::shape::{BroadcastsTo, HasAxis, IntoDim, Selector};
use crate::{Axis, Cpu, Device, Dim, Float, Tensor};

/// Multiplies what is not positive by a learned slope for each channel. The shape is `(Batch, Channel, ..)`, and stays.
///
/// With [`One`](crate::One) for `Channel`, all the channels share one slope.
///
/// ```
/// # use dimwise::{nn::PRelu, prelude::*};
/// assert_close!(PRelu::new(Const::<2>, &Cpu).forward(&tensor![[-4.0, 3.0]]), tensor![[-1.0, 3.0]]);
/// assert_close!(PRelu::new(One, &Cpu).forward_along(&tensor![-4.0, 3.0], Last), tensor![-1.0, 3.0]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "PReLU")]
#[non_exhaustive]
pub struct PRelu<Channel: Dim, Dev: Device = Cpu> {
    /// The slopes.
    pub weight: Param<(Channel,), Dev>,
}

impl<Channel: Dim, Dev: Device> PRelu<Channel, Dev> {
    /// A layer whose slopes are 0.25.
    pub fn new(channels: impl IntoDim<Channel>, device: &Dev) -> Self {
        PRelu { weight: Param::new(Float::ones((channels.into_dim(),), device) * 0.25) }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If `x` has another number of channels than the layer.
    #[track_caller]
    pub fn forward<D: HasAxis<Axis<1>, At>, At>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev>
    where
        (Channel,): BroadcastsTo<(D::Axis,)>,
    {
        self.forward_along::<D, Axis<1>, At>(x, Axis)
    }

    /// Applies the layer to the channels on `axis`, wherever that is.
    ///
    /// # Panics
    /// As for [`PRelu::forward`].
    #[track_caller]
    pub fn forward_along<D: HasAxis<S::Key, At>, S: Selector, At>(
        &self,
        x: &Tensor<Float, D, Dev>,
        axis: S,
    ) -> Tensor<Float, D, Dev>
    where
        (Channel,): BroadcastsTo<(D::Axis,)>,
    {
        x.prelu::<S, At, Channel>(axis, &self.weight)
    }
}
