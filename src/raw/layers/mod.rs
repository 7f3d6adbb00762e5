//! The ops that neural networks are built from.

mod attention;
mod class_loss;
mod conv;
mod ctc;
mod dropout;
mod embedding;
mod gating;
mod grid;
mod likelihood;
mod loss;
mod margin_loss;
mod maxima;
mod norm;
mod patches;
mod pool;
mod resample;
mod rope;
mod scaled_bytes;
mod window;

pub use attention::{AttentionOptions, NoMask, WithDropout};
pub use class_loss::ClassLossOptions;
pub use conv::ConvSettings;
pub use ctc::CtcOptions;
pub use embedding::{BagMode, EmbeddingOptions};
pub use grid::GridOptions;
pub use likelihood::{LikelihoodOptions, LossDomain};
pub use loss::{LossReduction, Unreduced};
pub use margin_loss::TripletOptions;
pub use norm::BatchStatistics;
pub use pool::PoolSettings;
pub use resample::Interpolation;
pub use rope::{Pairing, RopeOptions};
pub(crate) use window::Lengths;

use super::DynTensor;
use crate::base::{Class, DType, Result, Shape, element_count, ensure};

impl DynTensor {
    /// Refuses `values`, where given, unless they are a vector as long as `axis`. `role` is their name in the message.
    pub(super) fn require_one_for_each(&self, axis: usize, role: &str, values: Option<&DynTensor>) -> Result<()> {
        let Some(values) = values else { return Ok(()) };
        ensure!(
            values.shape() == [self.shape()[axis]],
            Shape,
            "{role} must have one value for each position on axis {} of {}, but it is {}",
            self.axis_name(axis),
            self.describe(),
            values.describe()
        );
        Ok(())
    }

    /// The precision that holds this `Float` tensor and those of `others` that are given, which must be on its device.
    pub(super) fn float_dtype_with(&self, others: &[Option<&DynTensor>]) -> Result<DType> {
        self.require("the tensor", &[Class::Float])?;
        let widen = |dtype: DType, other: &&DynTensor| Ok(dtype.promote(self.common_dtype(other)?).unwrap_or(dtype));
        others.iter().flatten().try_fold(self.dtype(), widen)
    }

    /// This `Float` tensor in the precision that arithmetic on it runs in.
    pub(super) fn in_accumulator(&self) -> Result<DynTensor> {
        self.in_precision(self.dtype().accumulator())
    }

    /// With the axes from `first` on as one.
    fn merged_from(&self, first: usize) -> Result<DynTensor> {
        let (lead, rest) = self.shape().split_at(first);
        self.reshaped(&[lead, &[element_count(rest)?]].concat())
    }

    /// This vector, shaped to broadcast along `axis` of a tensor of `rank` axes.
    pub(super) fn along_axis(&self, axis: usize, rank: usize) -> Result<DynTensor> {
        let mut shape = Shape::from_elem(1, rank - axis);
        shape[0] = self.numel();
        self.reshaped(&shape)
    }
}

fn optional_in_precision(tensor: Option<&DynTensor>, dtype: DType) -> Result<Option<DynTensor>> {
    tensor.map(|tensor| tensor.in_precision(dtype)).transpose()
}
