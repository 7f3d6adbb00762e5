//! What seals the traits of this module, with the methods that only this crate calls.

use crate::{DynTensor, FloatType, Result};

pub trait Sealed {}

pub trait SealedParam {
    /// Makes this parameter's tensor that very one, of which it is a clone.
    fn tie_to(&mut self, original: &DynTensor) -> Result<()>;

    /// Converts the values to `precision`.
    fn convert_in_place(&mut self, precision: FloatType);
}

pub trait SealedBuffer {
    /// Converts the values to `precision`, if they are `Float`.
    fn convert_in_place(&self, precision: FloatType);
}
