//! Broadcasting several tensors together, and undoing it.

use crate::{
    base::{Result, Shape, ShapeText, broadcast_shapes, ensure},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// The shape that all of `shapes` broadcast to. See [`Broadcast`](crate::shape::Broadcast).
    ///
    /// ```
    /// assert_eq!(dimwise::DynTensor::broadcast_shapes(&[&[3, 1], &[4]])?, [3, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If they do not broadcast together.
    #[track_caller]
    pub fn broadcast_shapes(shapes: &[&[usize]]) -> Result<Vec<usize>> {
        op("broadcast_shapes", || {
            let mut common = Shape::new();
            for shape in shapes {
                let earlier = common.clone();
                let (left, right) = (ShapeText::unnamed(&earlier), ShapeText::unnamed(shape));
                ensure!(broadcast_shapes(&mut common, shape).is_ok(), Shape, "{left} does not broadcast with {right}");
            }
            Ok(common.to_vec())
        })
    }

    /// Views of `tensors`, of any kinds, stretched to one shape. See
    /// [`Tensor::broadcast_tensors`](crate::Tensor::broadcast_tensors).
    ///
    /// # Errors
    /// If they do not broadcast together.
    #[track_caller]
    #[doc(alias = "broadcast_arrays")]
    pub fn broadcast_tensors(tensors: &[&DynTensor]) -> Result<Vec<DynTensor>> {
        op("broadcast_tensors", || {
            let shape = DynTensor::broadcast_shapes(&Vec::from_iter(tensors.iter().map(|tensor| tensor.shape())))?;
            tensors.iter().map(|tensor| Ok(tensor.expanded(&shape)?.apart_from(tensor))).collect()
        })
    }

    /// Sums over the axes on which `shape` stretches to this one. See [`Tensor::sum_to_size`](crate::Tensor::sum_to_size).
    ///
    /// # Errors
    /// If the tensor is `Bool`, or `shape` does not broadcast to its shape.
    #[track_caller]
    pub fn sum_to_size(&self, shape: &[usize]) -> Result<DynTensor> {
        op("sum_to_size", || {
            let fits = DynTensor::broadcast_shapes(&[shape, self.shape()]).is_ok_and(|both| both == self.shape());
            ensure!(fits, Shape, "{} does not stretch to {}", ShapeText::unnamed(shape), self.describe());
            let axes = DynTensor::stretched_axes(shape, self.shape());
            self.sum_keep(&Vec::from_iter(axes.iter().map(|&axis| axis as isize)))?.reshaped(shape)
        })
    }
}
