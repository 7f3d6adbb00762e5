//! How complex matrices pass through primitives, which see only `Float` tensors.

use crate::{
    backend::{Factorisation, Job},
    base::Result,
    raw::DynTensor,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Real,
    /// `(.., m, n)` is stored as `(.., m, 2n)`, each real part before its imaginary one. Rows and batches are
    /// unchanged.
    Complex,
}

impl Field {
    pub fn of(x: &DynTensor) -> Field {
        if x.is_complex() { Field::Complex } else { Field::Real }
    }

    pub(super) fn job(self, job: Job) -> Factorisation {
        if self == Field::Real { Factorisation::Real(job) } else { Factorisation::Complex(job) }
    }

    /// `x`, which may be real, as numbers of this field.
    pub fn holding(self, x: DynTensor) -> Result<DynTensor> {
        if self == Field::Complex && Field::of(&x) == Field::Real { x.to_complex() } else { Ok(x) }
    }

    pub(super) fn stored(self, numbers: &DynTensor) -> Result<DynTensor> {
        if self == Field::Real {
            return Ok(numbers.clone());
        }
        self.holding(numbers.clone())?.interleaved()?.flatten(-2, -1)
    }

    pub(super) fn numbers(self, stored: &DynTensor) -> Result<DynTensor> {
        Ok(if self == Field::Real { stored.clone() } else { Field::pairs(stored)?.deinterleaved() })
    }

    /// For each number, whether this `Bool` holds for any part that is stored.
    pub(super) fn any_part(self, mask: DynTensor) -> Result<DynTensor> {
        if self == Field::Real { Ok(mask) } else { Field::pairs(&mask)?.any(&[-1]) }
    }

    fn pairs(stored: &DynTensor) -> Result<DynTensor> {
        stored.unflatten(-1, &[stored.size(-1)? as isize / 2, 2])
    }
}
