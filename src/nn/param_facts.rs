//! What can be asked of a parameter without its values, so that quantized weights are not expanded for it.

use super::Param;
use crate::shape::{HasAxis, Selector};
use crate::{Device, Dims, FloatType, Quantized, Tensor};

/// These are the tensor's methods of the same names.
///
/// ```
/// # use dimwise::{nn::Linear, prelude::*};
/// let mut layer = Linear::new(Dyn(64), Dyn(3), &mut Rng::new(0), &Cpu);
/// layer.quantize(Scheme::Q8_0)?;
/// let weight = &layer.weight;
/// assert_eq!((weight.shape(), weight.rank(), weight.numel(), weight.size(Last)), (&[3, 64][..], 2, 192, 64));
/// assert_eq!((weight.dims(), weight.axis(Last), weight.device(), weight.dtype()), ((Dyn(3), Dyn(64)), Dyn(64), Cpu, F32));
/// assert!(!weight.is_tracked());
/// # Ok::<(), dimwise::Error>(())
/// ```
impl<D: Dims, Dev: Device> Param<D, Dev> {
    /// The axes, with their sizes.
    pub fn dims(&self) -> D {
        self.quantized().map_or_else(|| Tensor::dims(self), Quantized::dims)
    }

    /// One axis, with its size.
    pub fn axis<S: Selector, At>(&self, _axis: S) -> D::Axis
    where
        D: HasAxis<S::Key, At>,
    {
        self.dims().axis()
    }

    /// The size of one axis.
    pub fn size<S: Selector, At>(&self, axis: S) -> usize
    where
        D: HasAxis<S::Key, At>,
    {
        crate::Dim::size(self.axis(axis))
    }

    /// The sizes of the axes.
    pub fn shape(&self) -> &[usize] {
        self.quantized().map_or_else(|| Tensor::shape(self), |weights| weights.as_dyn().shape())
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.shape().iter().product()
    }

    /// The precision. Quantized weights stand for f32.
    pub fn dtype(&self) -> FloatType {
        if self.quantized().is_some() { FloatType::F32 } else { Tensor::dtype(self) }
    }

    /// Where it is.
    pub fn device(&self) -> Dev {
        self.quantized().map_or_else(|| Tensor::device(self), Quantized::device)
    }

    /// Whether it is trained. Frozen and quantized weights are not.
    pub fn is_tracked(&self) -> bool {
        self.quantized().is_none() && Tensor::is_tracked(self)
    }
}
