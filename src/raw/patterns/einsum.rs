//! Einstein summation.

use super::{contract::Contraction, parse, resolve};
use crate::{
    base::Result,
    raw::{DynTensor, op},
};
use dimwise_pattern::{Label, Operation, Pattern};

impl DynTensor {
    /// Multiplies the operands, and sums over the labels that the output lacks.
    ///
    /// The pattern is that of [`einsum!`](crate::einsum), and may be made at run time. A group splits if the other
    /// labels give the sizes of all its parts but one; otherwise use [`einsum_with_sizes`](Self::einsum_with_sizes).
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let matrix = DynTensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2], &Cpu)?;
    /// assert_eq!(DynTensor::einsum("ij,jk->ik", &[&matrix, &matrix])?.to_vec::<f32>()?, [7.0, 10.0, 15.0, 22.0]);
    /// assert_eq!(DynTensor::einsum("ii", &[&matrix])?.item::<f32>()?, 5.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pattern is malformed or does not fit the shapes, if the operands differ in kind or device, or if they
    /// are `Bool`. A label's axes must have one size: only those under `...` stretch.
    #[track_caller]
    #[doc(alias = "tensordot")]
    pub fn einsum(pattern: &str, operands: &[&DynTensor]) -> Result<DynTensor> {
        DynTensor::einsum_with_sizes(pattern, operands, &[])
    }

    /// As [`einsum`](Self::einsum), with sizes for labels in groups.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[4], &Cpu)?;
    /// let per_head = DynTensor::einsum_with_sizes("(h d), (h d) -> h", &[&x, &x], &[("h", 2)])?;
    /// assert_eq!(per_head.to_vec::<f32>()?, [5.0, 25.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`einsum`](Self::einsum), and if a size is given for no label, or disagrees with a shape.
    #[track_caller]
    pub fn einsum_with_sizes(pattern: &str, operands: &[&DynTensor], sizes: &[(&str, usize)]) -> Result<DynTensor> {
        op("einsum", || {
            let (pattern, given) = parse(Operation::Einsum, pattern, sizes)?;
            DynTensor::contracted(&pattern, operands, given)
        })
    }

    pub(crate) fn contracted(
        pattern: &Pattern,
        operands: &[&DynTensor],
        given: impl IntoIterator<Item = (Label, usize)>,
    ) -> Result<DynTensor> {
        let resolved = resolve(pattern, operands, given)?;
        let result =
            Contraction { sizes: &resolved.sizes, output: &resolved.output, output_shape: &resolved.output_shape }
                .run(operands, &resolved.inputs)?;
        Ok(operands.iter().copied().fold(result, DynTensor::apart_from))
    }
}
