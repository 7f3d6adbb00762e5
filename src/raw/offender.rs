//! Finding the element that a data error is about.

use super::DynTensor;
use crate::base::{Class, Result, Scalar, ensure};
use std::fmt;

/// An element that breaks a rule. It prints as `2.5 at [0, 3]`.
pub(crate) struct Offender {
    value: Scalar,
    index: Vec<usize>,
}

impl fmt::Display for Offender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.index.is_empty() { self.value.fmt(f) } else { write!(f, "{} at {:?}", self.value, self.index) }
    }
}

impl DynTensor {
    /// This tensor, unless a new `mask` holds anywhere. That is an error now, or as [`DynTensor::guarded`] says.
    pub(crate) fn unless(&self, mask: &DynTensor, problem: &dyn Fn() -> String) -> Result<DynTensor> {
        if let Some(guarded) = self.guarded(mask, problem)? {
            return Ok(guarded);
        }
        ensure!(!mask.is_known_to_hold_anywhere()?, Value, "{}", problem());
        Ok(self.clone())
    }

    /// The first element at which `mask`, of the same shape, holds. This waits for the device.
    ///
    /// `Meta` has no values, and so none that breaks a rule.
    pub(crate) fn first_where(&self, mask: &DynTensor) -> Result<Option<Offender>> {
        if !mask.is_known_to_hold_anywhere()? {
            return Ok(None);
        }
        let Some(mut position) = mask.to_vec::<bool>()?.iter().position(|&holds| holds) else { return Ok(None) };
        let element = self.detach().reshaped(&[self.numel()])?.narrowed(0, position, 1);
        let value = match self.class() {
            Class::Float => Scalar::Float(element.item()?),
            Class::Int => Scalar::Int(element.item()?),
            Class::Bool => Scalar::Bool(element.item()?),
        };
        let mut index = self.shape().to_vec();
        for size in index.iter_mut().rev() {
            (position, *size) = (position / *size, position % *size);
        }
        Ok(Some(Offender { value, index }))
    }
}
