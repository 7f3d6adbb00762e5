//! One tensor on its way from a file into a module.

use super::recipe::{Maker, Recipe};
use crate::io::error::{Cause, require};
use crate::io::stored;
use crate::{AnyDevice, Cpu, DType, Device, DynTensor, Meta, Result};
use std::rc::Rc;

/// Stored tensors that make values of a member's shape and kind.
pub(super) struct Source {
    recipe: Rc<Recipe>,
    pub wanted: DType,
    found: DType,
    shape: Vec<usize>,
    device: AnyDevice,
}

impl Source {
    /// `blank` is what the recipe makes. The values are to have the precision of `current`.
    pub fn new(recipe: Rc<Recipe>, blank: &DynTensor, current: &DynTensor, may_reshape: bool) -> Result<Source, Cause> {
        let (found, own) = (blank.dtype(), current.dtype());
        let is_same_kind =
            (found.is_float(), found.is_complex(), found.is_int()) == (own.is_float(), own.is_complex(), own.is_int());
        let fits = if may_reshape { blank.numel() == current.numel() } else { blank.shape() == current.shape() };
        if !is_same_kind || !fits {
            let (shape, own_shape) = (stored::shape_text(blank.shape()), current.shape_text());
            return Err(format!("the file has {found} {shape}, and the module {own} {own_shape}").into());
        }
        let (shape, device) = (current.shape().to_vec(), current.device().clone());
        Ok(Source { recipe, wanted: own, found, shape, device })
    }

    pub fn keeping_dtype(self, keep: bool) -> Source {
        Source { wanted: if keep { self.found } else { self.wanted }, ..self }
    }

    pub fn byte_len(&self) -> u64 {
        (self.shape.iter().product::<usize>() as u64).saturating_mul(self.found.size_in_bytes() as u64)
    }

    /// The values as the module is to have them. No failure is left for a later read to find.
    pub fn read(&self, maker: &mut Maker) -> Result<DynTensor, Cause> {
        if Meta::from_any(&self.device).is_some() {
            return Ok(DynTensor::zeros(&self.shape, self.wanted, &self.device)?);
        }
        let values = self.checked(self.made(maker)?)?.to(&self.device)?.to_dtype(self.wanted)?;
        values.eval()?;
        Ok(values)
    }

    /// The values in the file's precision, contiguous and in memory of their own.
    fn made(&self, maker: &mut Maker) -> Result<DynTensor, Cause> {
        let mut values = maker.make(&self.recipe)?;
        if self.recipe.is_cut_out() {
            let mut own = DynTensor::zeros(values.shape(), self.found, &Cpu)?;
            own.assign(&values)?;
            values = own;
        }
        Ok(in_shape(&values.contiguous()?, &self.shape)?)
    }

    /// Floats round, but one that became infinite, or an integer that wrapped, would be a wrong number.
    fn checked(&self, values: DynTensor) -> Result<DynTensor, Cause> {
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
}

pub(super) fn in_shape(values: &DynTensor, shape: &[usize]) -> Result<DynTensor> {
    values.reshape(&shape.iter().map(|size| size.cast_signed()).collect::<Vec<_>>())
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
