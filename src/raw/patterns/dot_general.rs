//! The product of two tensors over axes that are chosen in pairs.

use super::{contract::Contraction, shape_of};
use crate::{
    base::{PerAxis, Result, Shape, ensure},
    raw::{DynTensor, op},
};
use dimwise_pattern::{Label, List};

impl DynTensor {
    /// Multiplies two tensors, summing over the `contract` axes and keeping the `batch` axes in step.
    ///
    /// Each argument lists axes of this tensor, and then the axes of `other` that they pair with. The result has the
    /// batch axes, then this tensor's remaining axes, then `other`'s, as in StableHLO.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2], &Cpu)?;
    /// // Row `i` times column `i`.
    /// assert_eq!(x.dot_general(&x, (&[1], &[0]), (&[0], &[1]))?.to_vec::<f32>()?, [7.0, 22.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an axis is missing, is chosen twice, has no partner or differs from it in size; if the tensors differ in
    /// kind or device; or if they are `Bool`.
    #[track_caller]
    #[doc(alias = "tensordot")]
    pub fn dot_general(
        &self,
        other: &DynTensor,
        contract: (&[isize], &[isize]),
        batch: (&[isize], &[isize]),
    ) -> Result<DynTensor> {
        op("dot_general", || {
            for (role, (left, right)) in [("contracted", contract), ("batch", batch)] {
                ensure!(left.len() == right.len(), Shape, "the {role} axes {left:?} and {right:?} do not pair up");
            }
            let own_axes = self.axes(&batch.0.iter().chain(contract.0).copied().collect::<PerAxis<isize>>())?;
            let other_axes = other.axes(&batch.1.iter().chain(contract.1).copied().collect::<PerAxis<isize>>())?;

            // Each axis is its own label, until one of `other`'s takes its partner's.
            let sizes: Shape = self.shape().iter().chain(other.shape()).copied().collect();
            let own_labels: List<Label> = (0..self.rank()).collect();
            let mut other_labels: List<Label> = (self.rank()..sizes.len()).collect();
            for (&own, &partner) in own_axes.iter().zip(&other_axes) {
                let (left, right) = (self.shape()[own], other.shape()[partner]);
                ensure!(
                    left == right,
                    Shape,
                    "axis {} is {left} on the left but axis {} is {right} on the right: {} and {}",
                    self.axis_name(own),
                    other.axis_name(partner),
                    self.describe(),
                    other.describe()
                );
                other_labels[partner] = own;
            }
            let free = own_labels.iter().chain(&other_labels).filter(|label| !own_axes.contains(label));
            let output: List<Label> = own_axes[..batch.0.len()].iter().chain(free).copied().collect();
            Contraction { sizes: &sizes, output: &output, output_shape: &shape_of(&output, &sizes) }
                .run(&[self, other], &[own_labels, other_labels])
        })
    }
}
