//! The members that a load fills.

use super::{LoadOptions, key_of};
use crate::io::writer::saved_members;
use crate::nn::{Module, WeightForm};
use crate::{DynTensor, quantized::DynQuantized};
use std::collections::BTreeMap;

/// A part of a module that a file is to fill.
pub(super) struct Target<'m> {
    pub name: String,
    /// Its name under the options' prefix.
    pub key: String,
    pub held: Held<'m>,
}

pub(super) enum Held<'m> {
    Weight(WeightForm<'m>),
    Other(DynTensor),
}

impl Target<'_> {
    pub fn all_in<'m>(module: &'m dyn Module, options: &LoadOptions) -> Vec<Target<'m>> {
        let target = |name: String, held| Target { key: key_of(&options.prefix, &name), name, held };
        let (mut floats, mut targets) = (BTreeMap::new(), Vec::new());
        for (name, weight) in module.layer_weights() {
            match weight.form() {
                form @ WeightForm::Quantized(_) => targets.push(target(name, Held::Weight(form))),
                form => drop(floats.insert(name, form)),
            }
        }
        for (name, current) in saved_members(module) {
            let held = floats.remove(&name).map_or(Held::Other(current), Held::Weight);
            targets.push(target(name, held));
        }
        targets
    }

    /// Its values now, or its weights if it is quantized.
    pub fn current(&self) -> Result<&DynTensor, &DynQuantized> {
        match &self.held {
            Held::Weight(WeightForm::Quantized(weights)) => Err(weights),
            Held::Weight(WeightForm::Float(param)) => Ok(param.value()),
            Held::Other(values) => Ok(values),
        }
    }

    /// Batch norm's count of batches, which many published files lack. It affects no result.
    pub fn is_batch_counter(&self) -> bool {
        let is_count = self.current().is_ok_and(|current| current.dtype().is_int() && current.rank() == 0);
        is_count && self.name.rsplit('.').next() == Some("num_batches_tracked")
    }
}
