//! The ops that neural networks are built from.

mod attention;
mod conv;
mod dropout;
mod embedding;
mod gating;
mod heads;
pub(crate) mod likelihood;
mod loss;
pub(crate) mod margin_loss;
mod mask;
mod maxima;
mod norm;
mod pool;
mod resample;
mod rope;
mod usual_masks;
pub(crate) mod weighted_loss;

pub use attention::scaled_dot_product_attention;
pub use loss::*;
pub use mask::{AttentionMask, Bias, Hide, Keep, KeyMask, KeyMasked, ScoreMask};
pub use rope::rope_tables;

use super::Tensor;
use crate::backend::Device;
use crate::base::Kind;
use crate::raw::DynTensor;
use crate::shape::{Dim, Dims, matching};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// An optional operand for the core, after checking it against `axis` of the shape `whole`, and this precision.
    #[track_caller]
    pub(super) fn vector_along<'a, A: Dim>(
        &self,
        op: &'static str,
        vector: Option<&'a Tensor<K, (A,), Dev>>,
        axis: A,
        whole: impl Dims,
    ) -> Option<&'a DynTensor> {
        let vector = vector?;
        matching::same_axis(op, (axis, vector.dims.0), (whole, vector.dims));
        Some(self.meet(op, vector))
    }
}
