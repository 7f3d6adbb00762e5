//! Elementwise ops that write over the tensor. Each keeps its shape and precision, and after an error its values too.

use super::binary;
use crate::{
    base::{Result, Scalar},
    ir::{Composite, composite},
    raw::{DynTensor, Operand, op, update},
};

impl DynTensor {
    #[track_caller]
    fn apply_in_place(&mut self, name: &'static str, function: &'static Composite, rest: &[Operand]) -> Result<()> {
        op(name, || update(function, self, rest))
    }

    #[track_caller]
    fn overwrite(&mut self, name: &'static str, source: Operand) -> Result<()> {
        op(name, || {
            source.require_within(self.dtype())?;
            let fits = |value: &Scalar| value.coerce(self.class()).is_some();
            let source = source.scalar().filter(fits).map_or(source, |value| value.bound_for(self.dtype()).into());
            update(composite!(Float Int Bool Complex, |_old, new| new), self, &[source])
        })
    }

    /// Sets every element to `value`. See [`Tensor::fill_`](crate::Tensor::fill_).
    ///
    /// # Errors
    /// If `value` is of another kind or does not fit. An integer serves for `Float` too.
    #[track_caller]
    pub fn fill_(&mut self, value: impl Into<Scalar>) -> Result<()> {
        self.overwrite("fill_", value.into().into())
    }

    /// Sets every element to zero, or to `false`. See [`Tensor::zero_`](crate::Tensor::zero_).
    #[track_caller]
    pub fn zero_(&mut self) -> Result<()> {
        self.overwrite("zero_", Scalar::Int(0).cast(self.class()).into())
    }

    /// Copies `source` into this tensor. See [`Tensor::assign`](crate::Tensor::assign).
    ///
    /// # Errors
    /// If the kinds or devices differ, or `source` does not broadcast to this shape.
    #[track_caller]
    #[doc(alias = "copy_")]
    pub fn assign<'a>(&mut self, source: impl Into<Operand<'a>>) -> Result<()> {
        self.overwrite("assign", source.into())
    }

    /// `self += alpha * other`. See [`Tensor::add_scaled_`](crate::Tensor::add_scaled_).
    ///
    /// # Errors
    /// As for [`DynTensor::add_`].
    #[track_caller]
    pub fn add_scaled_<'a>(&mut self, other: impl Into<Operand<'a>>, alpha: impl Into<Scalar>) -> Result<()> {
        self.apply_in_place("add_scaled_", binary::plus_scaled(), &[other.into(), alpha.into().into()])
    }

    /// `self -= alpha * other`. See [`Tensor::sub_scaled_`](crate::Tensor::sub_scaled_).
    ///
    /// # Errors
    /// As for [`DynTensor::sub_`].
    #[track_caller]
    pub fn sub_scaled_<'a>(&mut self, other: impl Into<Operand<'a>>, alpha: impl Into<Scalar>) -> Result<()> {
        self.apply_in_place("sub_scaled_", binary::minus_scaled(), &[other.into(), alpha.into().into()])
    }
}
