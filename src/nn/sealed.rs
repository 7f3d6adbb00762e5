//! What seals the traits of this module, with the methods that only this crate calls.

use super::identity::Identity;
use crate::{DType, DynTensor, FloatType, Result};

pub trait Sealed {}

pub trait SealedParam {
    /// Makes this parameter's tensor that very one, of which it is a clone.
    fn tie_to(&mut self, original: &DynTensor) -> Result<()>;

    /// Converts the values to `precision`.
    fn convert_in_place(&mut self, precision: FloatType);

    /// As [`AnyParam::update`](super::AnyParam::update), with no copy to go back to. `change` must keep the type.
    fn overwrite(&mut self, change: &mut dyn FnMut(&mut DynTensor) -> Result<()>) -> Result<()>;

    /// Makes the tensor [empty](crate::Tensor::to_empty).
    fn clear(&mut self);

    fn identity(&self) -> &Identity;

    /// Makes this clone of `original` what `to` would have given.
    fn follow(&mut self, original: &dyn SealedParam);

    /// What a copy made by `to` starts with.
    fn inheritance(&self) -> super::param::Inheritance;
}

pub trait SealedBuffer {
    /// Converts the values to `precision`, if they are `Float`.
    fn convert_in_place(&self, precision: FloatType);

    /// The precision that values in `dtype` take when they are stored here.
    fn kept_as(&self, dtype: DType) -> DType;

    /// Makes the tensor [empty](crate::Tensor::to_empty).
    fn clear(&self);
}
