//! A parameter with its shape and its device forgotten.

use super::param::{Held, Inheritance};
use super::sealed::{Sealed, SealedParam};
use super::values::{QuantizedValues, Values};
use super::{AnyWeight, Param, ParamId, WeightForm, identity::Identity};
use crate::autograd::Gradients;
use crate::{
    Device, Dims, DynTensor, Error, ErrorKind, Float, FloatType, Quantized, Result, Tensor, quantized::DynQuantized,
};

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

    /// This parameter's gradient, on its device. It is `None` if the parameter is frozen, or the loss did not use it.
    ///
    /// A parameter that has been moved since the backward pass finds the gradient that it had.
    ///
    /// # Errors
    /// If it has been set to another shape since then.
    fn gradient_in(&self, gradients: &Gradients) -> Result<Option<DynTensor>>;

    /// Changes the values, as [`DynTensor::update_leaf_`] does, and with its errors.
    fn update(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()>;

    /// Replaces the values with these, which keep their precision and move to this parameter's device.
    ///
    /// # Errors
    /// If they have another shape or kind, or could not be computed or moved. Then nothing has changed.
    fn load(&mut self, values: DynTensor) -> Result<()>;

    /// Unfreezes or freezes this one parameter.
    fn set_trainable(&mut self, trainable: bool);
}

impl<D: Dims, Dev: Device> SealedParam for Param<D, Dev> {
    fn tie_to(&mut self, original: &DynTensor) -> Result<()> {
        let tied = Tensor::from_dyn(original.clone(), self.dims(), &self.device())?;
        self.floats_mut()?.write(|tensor| {
            *tensor = tied;
            Ok(())
        })
    }

    fn convert_in_place(&mut self, precision: FloatType) {
        if let Held::Float(values) = &self.held
            && let Some(converted) = values.to_dtype(precision.into())
        {
            self.hold(converted, self.is_tracked());
        }
    }

    fn overwrite(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()> {
        self.floats_mut()?.write(|tensor| tensor.overwrite_leaf(change))
    }

    fn clear(&mut self) {
        if self.quantized().is_none() {
            self.hold(Values::new(&self.to_empty(&self.device())), self.is_tracked());
        }
    }

    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn follow(&mut self, original: &dyn SealedParam) {
        Inheritance { leaf: self.leaf, identity: self.identity } = original.inheritance();
        self.track(self.is_tracked());
    }

    fn inheritance(&self) -> Inheritance {
        Inheritance { leaf: self.leaf.for_copy(), identity: self.identity.for_copy() }
    }
}

impl<D: Dims, Dev: Device> Param<D, Dev> {
    fn floats_mut(&mut self) -> Result<&mut Values<Float, D, Dev>> {
        match &mut self.held {
            Held::Float(values) => Ok(values),
            Held::Quantized(QuantizedValues { weights, .. }) => {
                let cause =
                    format!("update: this weight is {weights:?}, which cannot change in place. Use `Param::set`");
                Err(Error::new(ErrorKind::Value, cause))
            }
        }
    }
}

impl<D: Dims, Dev: Device> AnyParam for Param<D, Dev> {
    fn param_id(&self) -> ParamId {
        self.identity.id()
    }

    fn value(&self) -> &DynTensor {
        self.as_dyn()
    }

    fn gradient_in(&self, gradients: &Gradients) -> Result<Option<DynTensor>> {
        let found = self.is_tracked().then(|| gradients.as_computed(self.as_dyn()));
        let Some(gradient) = found.flatten() else { return Ok(None) };
        if gradient.shape() != self.as_dyn().shape() {
            let (now, then) = (self.as_dyn().shape_text(), gradient.shape_text());
            return Err(Error::new(ErrorKind::Shape, format!("it is now {now}, but its gradient is {then}")));
        }
        gradient.to(&self.device()).map(Some)
    }

    fn update(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()> {
        self.floats_mut()?.write(|tensor| tensor.update_leaf_(change))
    }

    fn load(&mut self, values: DynTensor) -> Result<()> {
        let values = Tensor::from_dyn(values, self.dims(), &self.device())?;
        values.eval()?;
        self.require_shared(&values)?;
        self.hold(Values::new(&values), self.is_tracked());
        Ok(())
    }

    fn set_trainable(&mut self, trainable: bool) {
        self.track(trainable);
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
        let weights = Quantized::from_dyn(weights.clone(), self.dims(), &self.device())?;
        weights.as_dyn().eval()?;
        self.held = Held::Quantized(QuantizedValues::new(weights));
        Ok(())
    }

    fn load_floats(&mut self, values: DynTensor) -> Result<()> {
        self.load(values)
    }
}
