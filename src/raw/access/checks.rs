//! Checks of the data, and the element that an error is about.

use crate::{
    backend::{Device, Meta},
    base::{Class, Result, Scalar, ensure, error},
    ir::composite,
    raw::{DynTensor, Site, map},
};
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
        // Within a `vmap`, the index starts with the item's.
        let (values, mask) = (self.of_all_items()?, mask.stored());
        let Some(mut position) = mask.to_vec::<bool>()?.iter().position(|&holds| holds) else { return Ok(None) };
        let element = values.detach().reshaped(&[values.numel()])?.narrowed(0, position, 1);
        let value = match self.class() {
            Class::Float => Scalar::Float(element.item()?),
            Class::Complex => Scalar::Complex(element.item()?),
            Class::Int => Scalar::Int(element.item()?),
            Class::Bool => Scalar::Bool(element.item()?),
        };
        let mut index = values.shape().to_vec();
        for size in index.iter_mut().rev() {
            (position, *size) = (position / *size, position % *size);
        }
        Ok(Some(Offender { value, index }))
    }

    /// Refuses to take a result's size from this tensor if each item of a `vmap` has its own.
    pub(crate) fn require_one_size(&self) -> Result<()> {
        ensure!(
            !self.is_mapped(),
            Shape,
            "the size of the result depends on the data, so the items of a `vmap` could each have another. Keep the \
             size, and choose with `if_else` or `masked_fill`."
        );
        Ok(())
    }

    /// How many elements of this `Bool` tensor are true. This waits for the device.
    pub(crate) fn count_true(&self) -> Result<usize> {
        self.require("the mask", &[Class::Bool])?;
        self.require_one_size()?;
        match self.fault() {
            Some(fault) => Err(fault.clone()),
            None if self.numel() == 0 => Ok(0),
            None => self.device().backend().count(self.array()),
        }
    }

    /// Whether any element of this `Bool` tensor is true, in any item, for checks of the data. They all pass on `Meta`.
    pub(crate) fn is_known_to_hold_anywhere(&self) -> Result<bool> {
        Ok(Meta::from_any(self.device()).is_none() && self.stored().count_true()? > 0)
    }

    /// This tensor, for an op that has `problem` if a new `mask`, which broadcasts to it, holds anywhere.
    ///
    /// A device that can fails each read of what is computed from the result, so that nothing waits. Any other gives
    /// `None`, and the caller looks now.
    pub(crate) fn guarded(&self, mask: &DynTensor, problem: &dyn Fn() -> String) -> Result<Option<DynTensor>> {
        let mask = mask.row_major()?;
        if mask.fault().is_some() || mask.is_mapped() || mask.numel() == 0 {
            return Ok(None);
        }
        let error = || error!(Value, "an earlier {} failed when it ran: {}", Site::current().op, problem());
        let Some(queued) = self.device().backend().refuse_late(mask.array(), &error) else { return Ok(None) };
        queued?;
        let harmless = composite!(Float Int Complex, |x, mask: Bool| mask.select(x.constant(1.0), x));
        map(harmless, [self.into(), mask.into()]).map(Some)
    }

    /// The first of this `Int` tensor's values that lies outside `low..=high`. This waits for the device.
    pub(crate) fn first_outside(&self, low: i64, high: i64) -> Result<Option<i64>> {
        let outside = composite!(Int, |x, low, high| x.lt(low) | x.gt(high));
        let outside = map(outside, [self.into(), low.into(), high.into()])?;
        if !outside.is_known_to_hold_anywhere()? {
            return Ok(None);
        }
        Ok(self.stored().to_vec::<i64>()?.into_iter().find(|value| !(low..=high).contains(value)))
    }
}
