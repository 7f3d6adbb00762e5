//! Products of vectors, matrices and batches of matrices.

use crate::{
    base::{Result, Scalar, ensure},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// The product of vectors, matrices or broadcast batches of matrices. See [`crate::Tensor::matmul`].
    ///
    /// # Errors
    /// If the kinds or devices differ, an operand is `Bool` or has no axes, the last axis on the left is not as long as
    /// the second to last on the right, or the leading axes do not broadcast.
    #[track_caller]
    #[doc(alias = "mm", alias = "bmm", alias = "mv")]
    pub fn matmul(&self, other: &DynTensor) -> Result<DynTensor> {
        op("matmul", || {
            self.require_inner_axis(other, other.rank().saturating_sub(2))?;
            match (self.rank(), other.rank()) {
                (1, 1) => self.unsqueezed(0)?.product(&other.unsqueezed(1)?)?.reshaped(&[]),
                (1, rank) => self.unsqueezed(0)?.product(other)?.squeezed(&[rank - 2]),
                (rank, 1) => self.product(&other.unsqueezed(1)?)?.squeezed(&[rank - 1]),
                _ => self.product(other),
            }
        })
    }

    /// `self · weightᵀ + bias`, for a weight of shape `(out, in)`. See [`crate::Tensor::linear`].
    ///
    /// # Errors
    /// If the kinds or devices differ, the last axis is not `in` long, or the bias is not of shape `(out,)`.
    #[track_caller]
    pub fn linear(&self, weight: &DynTensor, bias: Option<&DynTensor>) -> Result<DynTensor> {
        op("linear", || {
            ensure!(weight.rank() == 2, Shape, "the weight must be (out, in), but it is {}", weight.describe());
            self.require_inner_axis(weight, 1)?;
            weight.require_one_for_each(0, "the bias", bias)?;
            let (weight, one) = (weight.transposed(), Scalar::Int(1));
            let addend = bias.map(|bias| (bias, one));
            match self.rank() {
                1 => self.unsqueezed(0)?.scaled_product(&weight, one, addend)?.squeezed(&[0]),
                _ => self.scaled_product(&weight, one, addend),
            }
        })
    }

    /// Sets this tensor to `alpha * left · right + beta * self`. See [`crate::Tensor::addmm_`].
    ///
    /// # Errors
    /// As for [`DynTensor::matmul`], and if a factor is a vector, the product has another shape, or `alpha` or `beta`
    /// is of another kind.
    #[track_caller]
    #[doc(alias = "addmm", alias = "baddbmm", alias = "gemm")]
    pub fn addmm_(
        &mut self,
        left: &DynTensor,
        right: &DynTensor,
        alpha: impl Into<Scalar>,
        beta: impl Into<Scalar>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        op("addmm_", || self.add_product(left, right, alpha, beta))
    }

    /// Checks the last axis against `axis` of the right factor, while both still have the shapes that the user gave.
    pub(super) fn require_inner_axis(&self, right: &DynTensor, axis: usize) -> Result<()> {
        let (left_text, right_text) = (self.describe(), right.describe());
        ensure!(self.rank() > 0 && right.rank() > 0, Shape, "each factor needs an axis: {left_text} and {right_text}");
        let last = self.rank() - 1;
        let (left_size, right_size) = (self.shape()[last], right.shape()[axis]);
        ensure!(
            left_size == right_size,
            Shape,
            "axis {} on the left is {left_size} but axis {} on the right is {right_size}: {left_text} and {right_text}",
            self.axis_name(last),
            right.axis_name(axis)
        );
        Ok(())
    }
}
