//! The frozen weights that a checkpoint leaves out, and how it knows them again.

use super::error::{explained, quoted};
use super::stored::{little_endian_bytes, shape_text};
use crate::nn::{Module, WeightForm};
use crate::quantized::DynQuantized;
use crate::{DynTensor, Result};
use flate2::Crc;

/// Every parameter and quantized weight, by name.
pub(super) fn weights_of(module: &dyn Module) -> impl Iterator<Item = (String, WeightForm<'_>)> {
    let parameters = module.parameters().into_iter().map(|(name, param)| (name, WeightForm::Float(param)));
    let weights = module.layer_weights().into_iter().map(|(name, weight)| (name, weight.form()));
    parameters.chain(weights.filter(|(_, form)| matches!(form, WeightForm::Quantized(_))))
}

/// What training leaves alone: the frozen parameters and the quantized weights.
pub(super) fn frozen_in(module: &dyn Module) -> impl Iterator<Item = (String, WeightForm<'_>)> {
    weights_of(module).filter(|(_, form)| !matches!(form, WeightForm::Float(param) if param.value().is_tracked()))
}

pub(super) const ALL_FROZEN: &str =
    "no parameter is trainable, as after `freeze` or `merge_lora`, so `trainable` would save none";

pub(super) fn is_all_frozen(module: &dyn Module) -> bool {
    !module.parameters().iter().any(|(_, param)| param.value().is_tracked())
}

/// One weight as it is now. It shares the module's memory.
#[derive(Clone, Debug)]
pub(super) struct Snapshot {
    /// Its precision or scheme, and its shape.
    form: String,
    values: Result<DynTensor, DynQuantized>,
}

impl Snapshot {
    pub fn of(weight: WeightForm) -> Snapshot {
        let (held_as, values) = match weight {
            WeightForm::Float(param) => (param.value().dtype().to_string(), Ok(param.value().detach())),
            WeightForm::Quantized(weights) => (weights.scheme().to_string(), Err(weights.clone())),
        };
        Snapshot { form: format!("{held_as} {}", shape_text(weight.shape())), values }
    }

    /// Text that differs for other weights, as `docs/files.md` lays it out.
    pub fn fingerprint(&self, name: &str) -> Result<String> {
        let unreadable = |cause| explained(format_args!("cannot read the frozen weight {}", quoted(name)), cause);
        let parts = self.values.as_ref().map_or_else(DynQuantized::stored_parts, |floats| Ok(vec![floats.clone()]));
        let mut checksum = Crc::new();
        for part in parts.map_err(unreadable)? {
            checksum.update(&little_endian_bytes(&part).map_err(unreadable)?);
        }
        Ok(format!("{}, CRC-32 {:08x}", self.form, checksum.sum()))
    }
}
