//! The product of two tensors over axes that are chosen in pairs.

use super::Tensor;
use super::bounds::{Arithmetic, Mixes, SameDevice};
use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{AxisPairs, Dims, Dot};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Multiplies two tensors, summing over the `contract` axes and keeping the `batch` axes in step.
    ///
    /// Each argument chooses axes of this tensor, and then the axes of `other` that they pair with: one, a tuple, or
    /// `()`. Paired axes are the same type. The result has the batch axes, then this tensor's remaining axes, then
    /// `other`'s, as in StableHLO. [`einsum!`](crate::einsum) says the same with labels.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Seq, Key, Hidden }
    /// let q = Float::ones((Seq(3), Batch(1), Hidden(4)), &Cpu);
    /// let k = Float::ones((Batch(1), Key(2), Hidden(4)), &Cpu);
    /// let scores: Tensor<Float, (Batch, Seq, Key)> = q.dot_general(&k, (Hidden, Hidden), (Batch, Batch));
    /// assert_eq!(scores.to_vec::<f32>()?, [4.0; 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two paired axes differ in size.
    #[track_caller]
    #[doc(alias = "tensordot", alias = "inner", alias = "outer")]
    pub fn dot_general<Other: Dot<D, C::Keys, B::Keys, At, Dotted = Out>, C: AxisPairs, B: AxisPairs, At, Out: Dims>(
        &self,
        other: &Tensor<impl Kind + Mixes<K, Mixed: Arithmetic>, Other, impl Device + SameDevice<Dev>>,
        _contract: C,
        _batch: B,
    ) -> Tensor<K, Out, Dev> {
        let dims = other.dims.dotted(self.dims);
        let (contract, batch) = (Other::CONTRACTED, Other::BATCHED);
        Tensor::wrap(self.raw.dot_general(self.meet("dot_general", other), contract, batch), dims)
    }
}
