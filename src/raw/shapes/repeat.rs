//! Stretching and repeating.

use crate::{
    base::{Result, Shape, element_count, error},
    raw::DynTensor,
};

impl DynTensor {
    /// A view stretched to `shape`, in which -1 keeps a size. See [`Tensor::expand`](crate::Tensor::expand).
    ///
    /// # Errors
    /// If this shape does not broadcast to that one.
    #[track_caller]
    #[doc(alias = "broadcast_to")]
    pub fn expand(&self, shape: &[isize]) -> Result<DynTensor> {
        self.shape_op("expand", || {
            let size_at = |(axis, &size): (usize, &isize)| match size {
                -1 => (axis + self.rank()).checked_sub(shape.len()).map(|own| self.shape()[own]),
                _ => usize::try_from(size).ok(),
            };
            let sizes: Option<Shape> = shape.iter().enumerate().map(size_at).collect();
            let negative =
                || error!(Shape, "{shape:?} holds a negative size that is not -1 on an axis of {}", self.describe());
            self.expanded(&sizes.ok_or_else(negative)?)
        })
    }

    /// A view stretched to the shape of `other`. See [`Tensor::expand_as`](crate::Tensor::expand_as).
    ///
    /// # Errors
    /// If this shape does not broadcast to that one.
    #[track_caller]
    pub fn expand_as(&self, other: &DynTensor) -> Result<DynTensor> {
        self.shape_op("expand_as", || {
            self.require_broadcast_to(other.describe())?;
            self.expanded(other.shape())
        })
    }

    /// Repeats the whole of each axis by its count. See [`Tensor::repeat`](crate::Tensor::repeat).
    ///
    /// Counts and axes are matched from the right, and whichever are fewer are filled out with ones.
    ///
    /// # Errors
    /// If the result has more elements than can be addressed.
    #[track_caller]
    #[doc(alias = "tile")]
    pub fn repeat(&self, counts: &[usize]) -> Result<DynTensor> {
        self.shape_op("repeat", || {
            let rank = self.rank().max(counts.len());
            let filled_out = |sizes: &[usize]| -> Shape {
                std::iter::repeat_n(1, rank - sizes.len()).chain(sizes.iter().copied()).collect()
            };
            self.repeated(&filled_out(self.shape()), &filled_out(counts), Copies::OfTheAxis)
        })
    }

    /// Repeats each position of `axis` in turn. See [`Tensor::repeat_interleave`](crate::Tensor::repeat_interleave).
    ///
    /// # Errors
    /// If there is no such axis, or the result has more elements than can be addressed.
    #[track_caller]
    pub fn repeat_interleave(&self, count: usize, axis: isize) -> Result<DynTensor> {
        self.shape_op("repeat_interleave", || {
            let mut counts = Shape::from_elem(1, self.rank());
            counts[self.axis(axis)?] = count;
            self.repeated(self.shape(), &counts, Copies::OfEachElement)
        })
    }

    /// Gives each repeated axis a neighbour, stretches that, and merges the two.
    fn repeated(&self, sizes: &[usize], counts: &[usize], copies: Copies) -> Result<DynTensor> {
        let (mut paired, mut stretched) = (Shape::new(), Shape::new());
        for (&size, &count) in sizes.iter().zip(counts) {
            let (before, after): (&[usize], &[usize]) = match copies {
                _ if count == 1 => (&[size], &[size]),
                Copies::OfTheAxis => (&[1, size], &[count, size]),
                Copies::OfEachElement => (&[size, 1], &[size, count]),
            };
            paired.extend_from_slice(before);
            stretched.extend_from_slice(after);
        }
        let merged: Shape = sizes.iter().zip(counts).map(|(size, &count)| size.saturating_mul(count)).collect();
        element_count(&merged)?;
        self.reshaped(&paired)?.expanded(&stretched)?.reshaped(&merged)
    }
}

#[derive(Clone, Copy)]
enum Copies {
    OfTheAxis,
    OfEachElement,
}
