//! Asking a device that works late to compute tensors now.

use crate::{
    base::Result,
    raw::{DynTensor, op},
};

impl DynTensor {
    /// Computes this tensor now, if it is on a [`Lazy`](crate::Lazy) device, and on any device says whether it failed.
    ///
    /// On a GPU it waits only if the tensor depends on indices that have yet to be checked.
    ///
    /// # Errors
    /// If the device failed on the way to this tensor, or met a bad index.
    #[track_caller]
    pub fn eval(&self) -> Result<()> {
        DynTensor::eval_all(&[self])
    }

    /// As [`DynTensor::eval`], with one plan for all the tensors that share a device. See also [`eval!`](crate::eval).
    ///
    /// # Errors
    /// The first that any of them would give. The others are computed all the same.
    #[track_caller]
    pub fn eval_all(tensors: &[&DynTensor]) -> Result<()> {
        op("eval", || {
            let tensors =
                Vec::from_iter(tensors.iter().flat_map(|tensor| tensor.parts()).filter(|part| part.layer().is_none()));
            let mut outcome = tensors.iter().find_map(|tensor| tensor.fault().cloned()).map_or(Ok(()), Err);
            let mut left: Vec<&DynTensor> = tensors.into_iter().filter(|tensor| tensor.fault().is_none()).collect();
            while let Some(&first) = left.first() {
                let together = left.extract_if(.., |tensor| tensor.device() == first.device());
                let arrays: Vec<_> = together.map(DynTensor::array).collect();
                outcome = outcome.and(first.device().backend().evaluate(&arrays));
            }
            outcome
        })
    }
}
