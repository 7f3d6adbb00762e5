//! Asking for gradients.

use super::Gradients;
use crate::{
    base::{Class, Result, ensure},
    raw::{
        DynTensor, op,
        tape::{GradOptions, Targets, gradients_of, walk},
    },
};

impl DynTensor {
    /// The gradient of this rank-0 tensor with respect to every leaf that it depends on.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[3.0f32], &[], &Cpu)?.requires_grad()?;
    /// let gradients = x.mul(&x)?.backward()?;
    /// assert_eq!(gradients.get_dyn(&x).unwrap().item::<f32>()?, 6.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the rank is not 0, the tensor is not tracked, an earlier pass has freed the graph, or memory runs out.
    #[track_caller]
    pub fn backward(&self) -> Result<Gradients> {
        op("backward", || self.backward_with(&self.unit_seed()?))
    }

    /// As [`DynTensor::backward`], but it frees nothing. See
    /// [`Tensor::backward_retaining`](crate::Tensor::backward_retaining).
    ///
    /// # Errors
    /// As for [`DynTensor::backward`].
    #[track_caller]
    pub fn backward_retaining(&self) -> Result<Gradients> {
        op("backward_retaining", || self.leaf_gradients(&self.unit_seed()?, GradOptions::new().retain_graph()))
    }

    /// As [`DynTensor::backward`] at any rank: the gradients of the sum of `self * seed`.
    /// See [`Tensor::backward_with`](crate::Tensor::backward_with).
    ///
    /// # Errors
    /// As for [`DynTensor::backward`], and if `seed` has another shape.
    #[track_caller]
    pub fn backward_with(&self, seed: &DynTensor) -> Result<Gradients> {
        op("backward_with", || self.leaf_gradients(seed, GradOptions::new()))
    }

    /// The gradient of this rank-0 tensor with respect to each of `inputs`, which need not be leaves.
    /// See [`grad`](crate::autograd::grad).
    ///
    /// That of an input on which it does not depend is zero.
    ///
    /// # Errors
    /// As for [`DynTensor::backward`], and if an input is not tracked.
    #[track_caller]
    pub fn grad(&self, inputs: &[&DynTensor], options: GradOptions) -> Result<Vec<DynTensor>> {
        op("grad", || gradients_of(&[(self, &self.unit_seed()?)], inputs, options))
    }

    fn leaf_gradients(&self, seed: &DynTensor, options: GradOptions) -> Result<Gradients> {
        let found = walk(self.roots(seed)?, Targets::Leaves, options)?;
        if let Some(fault) = found.iter().find_map(|(_, gradient)| gradient.fault()) {
            return Err(fault.clone());
        }
        Gradients::of_leaves(found.into_iter().filter_map(|(edge, gradient)| Some((edge.node.leaf.clone()?, gradient))))
    }

    fn unit_seed(&self) -> Result<DynTensor> {
        let shape = self.describe();
        ensure!(self.rank() == 0, Shape, "the output must have rank 0, but it is {shape}. Reduce it, or give a seed.");
        self.require("the output", &[Class::Float])?;
        self.constant(&[], 1.0)
    }
}
