//! One tensor on its way from a file into a module.

use crate::io::error::{Cause, require};
use crate::io::stored::{self, StoredTensor};
use crate::{AnyDevice, Cpu, DType, Device, DynTensor, Meta, Result};

/// A stored tensor of a member's shape and kind.
pub(super) struct Source<'a> {
    pub key: String,
    pub wanted: DType,
    stored: &'a StoredTensor,
    found: DType,
    device: AnyDevice,
}

impl<'a> Source<'a> {
    pub fn new(key: &str, stored: &'a StoredTensor, current: &DynTensor, keep_dtype: bool) -> Result<Self, Cause> {
        let (found, own) = (stored.encoding.element.dtype()?, current.dtype());
        let is_same_kind =
            (found.is_float(), found.is_complex(), found.is_int()) == (own.is_float(), own.is_complex(), own.is_int());
        if !is_same_kind || stored.encoding.shape != current.shape() {
            let (shape, own_shape) = (stored::shape_text(&stored.encoding.shape), current.shape_text());
            return Err(format!("the file has {found} {shape}, and the module {own} {own_shape}").into());
        }
        let wanted = if keep_dtype { found } else { own };
        Ok(Source { key: key.to_owned(), stored, found, wanted, device: current.device().clone() })
    }

    /// The values as the module is to have them. No failure is left for a later read to find.
    pub fn read(&self) -> Result<DynTensor, Cause> {
        let values = if self.is_for_meta() { self.stored.read(&self.device)? } else { self.read_checked()? };
        let values = values.to(&self.device)?.to_dtype(self.wanted)?;
        values.eval()?;
        Ok(values)
    }

    /// Floats round, but one that became infinite, or an integer that wrapped, would be a wrong number.
    fn read_checked(&self) -> Result<DynTensor, Cause> {
        let values = self.stored.read(&Cpu.to_any())?;
        if self.may_overflow() && values.numel() > 0 {
            let parts = if self.found.is_complex() { values.view_as_real()? } else { values.clone() };
            require_within(&parts, self.wanted.real())?;
        }
        Ok(if self.wanted.real().is_float() { values } else { values.convert(self.wanted)? })
    }

    fn may_overflow(&self) -> bool {
        let narrows = self.wanted.size_in_bytes() < self.found.size_in_bytes();
        self.found.real().is_float() && (narrows || (self.found, self.wanted) == (DType::BF16, DType::F16))
    }

    fn is_for_meta(&self) -> bool {
        Meta::from_any(&self.device).is_some()
    }
}

/// Refuses a finite value that rounds to infinity in `precision`.
fn require_within(values: &DynTensor, precision: DType) -> Result<(), Cause> {
    for extreme in [DynTensor::amax_all, DynTensor::amin_all] {
        let mut end = extreme(values)?;
        if !end.isfinite()?.item::<bool>()? {
            end = extreme(&values.isfinite()?.if_else(values, 0.0)?)?;
        }
        require!(
            end.to_dtype(precision)?.isfinite()?.item::<bool>()?,
            "the file has {:e}, which is too large for {precision}. Give the module a wider precision, or load with \
             `LoadOptions::keep_dtype`",
            end.item::<f64>()?
        );
    }
    Ok(())
}
