//! A parameter with its shape and its device forgotten.

use super::param::{Held, leaf};
use super::sealed::{Sealed, SealedParam};
use super::{AnyWeight, Param, ParamId, WeightForm};
use crate::{Device, Dims, DynTensor, Error, ErrorKind, FloatType, Quantized, Result, Tensor, quantized::DynQuantized};
use std::sync::OnceLock;

/// A [`Param`] of any shape on any device, as optimisers and loaders see it.
///
/// ```
/// # use dimwise::{nn::Linear, prelude::*};
/// let mut layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu);
/// for (_, param) in layer.parameters_mut() {
///     param.update(&mut |values| values.fill_(0.5))?;
/// }
/// assert_eq!(layer.weight.sum_all().item::<f32>()?, 3.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
pub trait AnyParam: SealedParam + std::fmt::Debug + Send + Sync {
    /// What an optimiser knows this parameter by.
    fn param_id(&self) -> ParamId;

    /// The tensor. It is tracked unless the parameter is frozen.
    fn value(&self) -> &DynTensor;

    /// Changes the values in place, as [`DynTensor::update_leaf_`] does, and with its errors.
    fn update(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()>;

    /// Replaces the values with these, which keep their precision and move to this parameter's device.
    ///
    /// # Errors
    /// If they have another shape or kind.
    fn load(&mut self, values: DynTensor) -> Result<()>;

    /// Unfreezes or freezes this one parameter.
    fn set_trainable(&mut self, trainable: bool);
}

impl<D: Dims, Dev: Device> SealedParam for Param<D, Dev> {
    fn tie_to(&mut self, original: &DynTensor) -> Result<()> {
        self.held = Held::Float(Tensor::from_dyn(original.clone(), self.dims(), &self.device())?);
        Ok(())
    }

    fn convert_in_place(&mut self, precision: FloatType) {
        if self.quantized().is_none() && precision != self.dtype() {
            self.set(self.detach().to_dtype(precision));
        }
    }
}

impl<D: Dims, Dev: Device> AnyParam for Param<D, Dev> {
    fn param_id(&self) -> ParamId {
        self.id
    }

    fn value(&self) -> &DynTensor {
        self.as_dyn()
    }

    fn update(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()> {
        match &mut self.held {
            Held::Float(tensor) => tensor.update_leaf_(change),
            Held::Quantized(weights, _) => {
                let cause =
                    format!("update: this weight is {weights:?}, which cannot change in place. Use `Param::set`");
                Err(Error::new(ErrorKind::Value, cause))
            }
        }
    }

    fn load(&mut self, values: DynTensor) -> Result<()> {
        self.set(Tensor::from_dyn(values, self.dims(), &self.device())?);
        Ok(())
    }

    fn set_trainable(&mut self, trainable: bool) {
        if self.quantized().is_none() && trainable != self.is_tracked() {
            self.held = Held::Float(leaf(self, trainable));
        }
    }
}

impl<D: Dims, Dev: Device> Sealed for Param<D, Dev> {}

impl<D: Dims, Dev: Device> AnyWeight for Param<D, Dev> {
    fn form(&self) -> WeightForm<'_> {
        self.quantized().map_or(WeightForm::Float(self), |weights| WeightForm::Quantized(weights.as_dyn()))
    }

    fn as_param_mut(&mut self) -> Option<&mut dyn AnyParam> {
        if self.quantized().is_none() { Some(self) } else { None }
    }

    fn load_quantized(&mut self, weights: &DynQuantized) -> Result<()> {
        self.held =
            Held::Quantized(Quantized::from_dyn(weights.clone(), self.dims(), &self.device())?, OnceLock::new());
        Ok(())
    }
}
