//! The values that a member of a module holds.

use crate::{DType, Device, Dims, DynTensor, Kind, Meta, Quantized, Result, Tensor};
use crate::{Float, quantized::DynQuantized};
use std::sync::OnceLock;

/// A tensor that is computed when it is stored, so that no later failure can take it away.
///
/// A move or a conversion has no `Err` to give. If it fails, reads give the error, and the next one starts from the
/// values as they were.
#[derive(Clone)]
pub(super) struct Values<K: Kind, D: Dims, Dev: Device> {
    pub tensor: Tensor<K, D, Dev>,
    last_good: Option<DynTensor>,
}

impl<K: Kind, D: Dims, Dev: Device> Values<K, D, Dev> {
    /// Whatever made `tensor` is cut off.
    pub fn new(tensor: &Tensor<K, D, Dev>) -> Self {
        Values::made_from(None, tensor.as_dyn().detach(), tensor.dims(), &tensor.device())
    }

    /// From `Meta`, the result is empty.
    #[track_caller]
    pub fn to<To: Device>(&self, device: &To) -> Values<K, D, To> {
        let source = self.source();
        let converted = source.to_dtype(self.tensor.as_dyn().dtype());
        let has_values = Meta::from_any(source.device()).is_none();
        let moved =
            converted.and_then(|values| if has_values { values.to(device) } else { Ok(values.to_empty(device)) });
        Values::made_from(has_values.then_some(source), moved.expect("values can be moved"), self.tensor.dims(), device)
    }

    /// `dtype` is of the tensor's kind. It gives `None` if there is nothing to do.
    pub fn to_dtype(&self, dtype: DType) -> Option<Self> {
        (self.last_good.is_some() || self.tensor.as_dyn().dtype() != dtype).then(|| {
            let converted = self.source().to_dtype(dtype).expect("values can be converted");
            Values::made_from(Some(self.source()), converted, self.tensor.dims(), &self.tensor.device())
        })
    }

    /// Once a change has worked, the values from before a failure are out of date.
    pub fn write(&mut self, change: impl FnOnce(&mut Tensor<K, D, Dev>) -> Result<()>) -> Result<()> {
        change(&mut self.tensor)?;
        self.last_good.take_if(|_| self.tensor.eval().is_ok());
        Ok(())
    }

    fn source(&self) -> DynTensor {
        self.last_good.clone().unwrap_or_else(|| self.tensor.as_dyn().detach())
    }

    fn made_from(source: Option<DynTensor>, values: DynTensor, dims: D, device: &Dev) -> Self {
        let tensor = Tensor::from_dyn(values, dims, device).expect("values keep their kind and shape");
        let has_failed = tensor.eval().is_err();
        let last_good = source.filter(|source| has_failed && source.eval().is_ok());
        Values { tensor, last_good }
    }
}

/// As [`Values`], for quantized weights.
pub(super) struct QuantizedValues<D: Dims, Dev: Device> {
    pub weights: Quantized<D, Dev>,
    /// Made when the weights are first used as a tensor.
    expanded: OnceLock<Tensor<Float, D, Dev>>,
    last_good: Option<Box<DynQuantized>>,
}

impl<D: Dims, Dev: Device> QuantizedValues<D, Dev> {
    pub fn new(weights: Quantized<D, Dev>) -> Self {
        QuantizedValues { weights, expanded: OnceLock::new(), last_good: None }
    }

    #[track_caller]
    pub fn to<To: Device>(&self, device: &To) -> QuantizedValues<D, To> {
        let source = self.last_good.as_deref().unwrap_or(self.weights.as_dyn());
        let weights = match Quantized::from_dyn(source.clone(), self.weights.dims(), device) {
            Ok(weights) => weights,
            Err(error) => panic!("{error}"),
        };
        let last_good = (weights.as_dyn().eval().is_err() && source.eval().is_ok()).then(|| Box::new(source.clone()));
        QuantizedValues { last_good, ..QuantizedValues::new(weights) }
    }

    #[track_caller]
    pub fn expanded(&self) -> &Tensor<Float, D, Dev> {
        self.expanded.get_or_init(|| self.weights.dequantize())
    }
}

/// It leaves the expansion behind.
impl<D: Dims, Dev: Device> Clone for QuantizedValues<D, Dev> {
    fn clone(&self) -> Self {
        QuantizedValues { last_good: self.last_good.clone(), ..QuantizedValues::new(self.weights.clone()) }
    }
}
