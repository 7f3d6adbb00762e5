//! Joining tensors, and growing one.

use crate::{
    base::{Result, Shape, bail, error},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// Joins tensors end to end along `axis`, in the precision that holds them all. See [`cat`](crate::cat).
    ///
    /// An empty vector goes with any shape, so a loop can start from one.
    ///
    /// # Errors
    /// If there are none, or they differ in kind, device, rank or the size of another axis.
    #[track_caller]
    #[doc(alias = "concat", alias = "concatenate", alias = "hstack", alias = "vstack", alias = "dstack")]
    #[doc(alias = "column_stack")]
    pub fn cat(parts: &[&DynTensor], axis: isize) -> Result<DynTensor> {
        op("cat", || {
            let is_blank = |part: &DynTensor| part.shape() == [0];
            let model = parts.iter().copied().find(|part| !is_blank(part)).map_or_else(|| first_of(parts), Ok)?;
            let axis = model.axis(axis)?;
            if model.rank() == 1 || !parts.iter().any(|part| is_blank(part)) {
                return DynTensor::joined(parts, axis);
            }
            let mut nothing = Shape::from_slice(model.shape());
            nothing[axis] = 0;
            let fitted = parts.iter().map(|part| part.reshaped(if is_blank(part) { &nothing } else { part.shape() }));
            DynTensor::joined(&Vec::from_iter(&fitted.collect::<Result<Vec<_>>>()?), axis)
        })
    }

    /// Joins tensors of one shape along a new axis, which is at `axis` in the result. See [`stack`](crate::stack).
    ///
    /// # Errors
    /// If there are none, or they differ in kind, device or shape.
    #[track_caller]
    pub fn stack(parts: &[&DynTensor], axis: isize) -> Result<DynTensor> {
        op("stack", || {
            let first = first_of(parts)?;
            let axis = first.new_axis(axis)?;
            if let Some(other) = parts.iter().position(|part| part.shape() != first.shape()) {
                let (left, right) = (first.describe(), parts[other].describe());
                bail!(Shape, "tensors 1 and {} differ in shape: {left} and {right}", other + 1);
            }
            let layers = parts.iter().map(|part| part.unsqueezed(axis)).collect::<Result<Vec<_>>>()?;
            DynTensor::joined(&layers.iter().collect::<Vec<_>>(), axis)
        })
    }

    /// Grows `axis` by `rows`, in amortised constant time a row. See [`Tensor::append_`](crate::Tensor::append_).
    ///
    /// # Errors
    /// If `rows` differs in kind, device, rank or the size of another axis. Then nothing has changed.
    #[track_caller]
    pub fn append_(&mut self, rows: &DynTensor, axis: isize) -> Result<()> {
        op("append_", || self.extend(self.axis(axis)?, rows))
    }
}

fn first_of<'a>(parts: &[&'a DynTensor]) -> Result<&'a DynTensor> {
    parts.first().copied().ok_or_else(|| error!(Value, "there must be at least one tensor to join"))
}
