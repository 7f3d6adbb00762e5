//! Splitting, moving, merging, reducing and repeating axes by pattern.

use super::{Labelled, parse, resolve, shape_of};
use crate::{
    base::{PerAxis, Result, error},
    raw::{DynTensor, op},
};
use dimwise_pattern::{Label, Operation, Pattern, Reduction};

impl DynTensor {
    /// Splits, reorders and merges axes. The result is a view where strides allow.
    ///
    /// The pattern is that of [`rearrange!`](crate::rearrange). `sizes` gives all but one part of each group on the
    /// left.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[0i64, 1, 2, 3, 4, 5], &[6], &Cpu)?;
    /// assert_eq!(x.rearrange("(h w) -> (w h)", &[("h", 2)])?.to_vec::<i64>()?, [0, 3, 1, 4, 2, 5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pattern is malformed, or does not fit the shape and the sizes.
    #[track_caller]
    pub fn rearrange(&self, pattern: &str, sizes: &[(&str, usize)]) -> Result<DynTensor> {
        op("rearrange", || self.parse_and_arrange(Operation::Rearrange, pattern, sizes, None))
    }

    /// As [`rearrange`](Self::rearrange), reducing the labels that are on the left only.
    ///
    /// `reduction` is `"sum"`, `"mean"`, `"max"`, `"min"`, `"prod"`, `"any"` or `"all"`, and works as the method of that
    /// name does; the largest and the smallest are those of `amax` and `amin`.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[1i64, 7, 5, 2], &[4], &Cpu)?;
    /// assert_eq!(x.reduce("(h p) -> h", "max", &[("p", 2)])?.to_vec::<i64>()?, [7, 5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`rearrange`](Self::rearrange), and if the reduction is unknown, is not for this kind, or is the
    /// largest or smallest of nothing.
    #[track_caller]
    pub fn reduce(&self, pattern: &str, reduction: &str, sizes: &[(&str, usize)]) -> Result<DynTensor> {
        op("reduce", || {
            let reduction = reduction.parse().map_err(|problem| error!(Value, "{problem}"))?;
            self.parse_and_arrange(Operation::Reduce, pattern, sizes, Some(reduction))
        })
    }

    /// As [`rearrange`](Self::rearrange), repeating the values along the labels that are on the right only.
    ///
    /// This is einops's `repeat`, and [`repeat!`](crate::repeat) at run time. Nothing is copied unless a new axis is
    /// merged with an old one.
    ///
    /// ```
    /// use dimwise::{Cpu, DynTensor};
    /// let x = DynTensor::from_slice(&[1i64, 2], &[2], &Cpu)?;
    /// assert_eq!(x.repeat_axes("h -> (h r)", &[("r", 2)])?.to_vec::<i64>()?, [1, 1, 2, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`rearrange`](Self::rearrange), and if a new label has no size.
    #[track_caller]
    pub fn repeat_axes(&self, pattern: &str, sizes: &[(&str, usize)]) -> Result<DynTensor> {
        op("repeat_axes", || self.parse_and_arrange(Operation::Repeat, pattern, sizes, None))
    }

    fn parse_and_arrange(
        &self,
        operation: Operation,
        text: &str,
        sizes: &[(&str, usize)],
        reduction: Option<Reduction>,
    ) -> Result<DynTensor> {
        let (pattern, given) = parse(operation, text, sizes)?;
        self.arranged(&pattern, given, reduction)
    }

    /// Runs any einops pattern: it splits, reduces, reorders, repeats and merges, in that order.
    pub(crate) fn arranged(
        &self,
        pattern: &Pattern,
        given: impl IntoIterator<Item = (Label, usize)>,
        reduction: Option<Reduction>,
    ) -> Result<DynTensor> {
        let resolved = resolve(pattern, &[self], given)?;
        let (output, sizes) = (&resolved.output, &resolved.sizes);
        let mut parts = Labelled::split(self, resolved.inputs[0][..].into(), sizes)?;
        if let Some(reduction) = reduction {
            parts.reduce_to(output, reduction)?;
        }
        Ok(parts
            .aligned(output)?
            .expanded(&shape_of(output, sizes))?
            .reshaped(&resolved.output_shape)?
            .apart_from(self))
    }
}

impl Labelled {
    fn reduce_to(&mut self, kept: &[Label], reduction: Reduction) -> Result<()> {
        let dropped = (0..).zip(&self.labels).filter(|(_, label)| !kept.contains(label));
        let axes: PerAxis<isize> = dropped.map(|(axis, _)| axis).collect();
        self.labels.retain(|label| kept.contains(label));
        self.tensor = match reduction {
            Reduction::Sum => self.tensor.sum(&axes),
            Reduction::Mean => self.tensor.mean(&axes),
            Reduction::Max => self.tensor.amax(&axes),
            Reduction::Min => self.tensor.amin(&axes),
            Reduction::Prod => self.tensor.prod(&axes),
            Reduction::Any => self.tensor.any(&axes),
            Reduction::All => self.tensor.all(&axes),
        }?;
        Ok(())
    }
}
