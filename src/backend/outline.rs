//! Arrays without their memory, and how the outputs of the optional kernels usually lie.

use super::{FastForm, Packing};
use crate::base::{DType, Layout, PerAxis, element_count, per_axis};
use smallvec::SmallVec;

/// An array without its memory.
#[derive(Clone, Copy)]
pub(crate) struct Outline<L = Layout> {
    pub layout: L,
    pub dtype: DType,
}

/// `None` stands for an input that is not an array.
pub(crate) type InputOutline<'a> = Option<Outline<&'a Layout>>;

/// One for each output of a kernel.
pub(crate) type Outlines = SmallVec<[Outline; 3]>;

/// These give `None` for more elements than can be addressed.
impl Outline {
    #[inline(always)]
    pub(super) fn contiguous(shape: &[usize], dtype: DType) -> Option<Outline> {
        element_count(shape).ok()?;
        Some(Outline { layout: Layout::contiguous(shape), dtype })
    }

    /// `(batch, head, position, feature)`, lying as `(batch, position, head, feature)` so that its heads merge freely.
    pub(super) fn heads_together(shape: &[usize], dtype: DType) -> Option<Outline> {
        element_count(shape).ok()?;
        Some(Outline { layout: Layout::dense(shape, [3, 1, 2, 0].into_iter()), dtype })
    }

    /// `count` numbers for each row of `x`, in the precision that it is summed in.
    pub(super) fn for_each_row(x: Outline<&Layout>, count: usize) -> Option<Outline> {
        let mut shape = per_axis(&x.layout.shape);
        *shape.last_mut()? = count;
        Outline::contiguous(&shape, x.dtype.accumulator())
    }
}

/// All the axes but the last, innermost first.
pub(super) fn outer_axes(x: &Layout) -> PerAxis<usize> {
    let mut outer: PerAxis<usize> = (0..x.rank() - 1).rev().collect();
    outer.sort_by_key(|&axis| x.strides[axis].unsigned_abs().wrapping_sub(1));
    outer
}

impl FastForm {
    /// The result's shape and precision. It is contiguous, except that attention's has its heads together.
    #[inline]
    pub(super) fn usual_result(&self, inputs: &[InputOutline]) -> Option<Outline> {
        let shape = |position: usize| Some(&inputs[position]?.layout.shape[..]);
        let (dtype, first) = (inputs[0]?.dtype, shape(0)?);
        match self {
            FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::Rope(_) => Outline::contiguous(first, dtype),
            FastForm::CrossEntropy { .. } => Outline::contiguous(&first[..1], dtype.accumulator()),
            FastForm::Attention { .. } | FastForm::NarrowAttention { .. } => {
                Outline::heads_together(&[first[0], first[1], first[2], shape(2)?[3]], dtype)
            }
            FastForm::Conv(geometry) => {
                let weight = shape(1)?;
                let [height, width] = [0, 1].map(|axis| {
                    let window = (weight[2 + axis] - 1) * geometry.dilation[axis] + 1;
                    (first[2 + axis] + 2 * geometry.padding[axis] - window) / geometry.stride[axis] + 1
                });
                Outline::contiguous(&[first[0], weight[0], height, width], dtype)
            }
            FastForm::MaxPool(geometry) => Outline::contiguous(&geometry.output_shape(first), dtype),
            FastForm::QuantizedLinear(packing) => {
                let mut sizes = per_axis(first);
                *sizes.last_mut()? =
                    if let Packing::Packed { outputs, .. } = packing { *outputs } else { shape(1)?[0] };
                Outline::contiguous(&sizes, dtype)
            }
            FastForm::PackedRows { shape: [_, columns], .. } => Outline::contiguous(&[first[0], *columns], DType::F32),
        }
    }

    /// Each wanted gradient, in the precision that `dtype` gives for its position and for the first operand's precision.
    ///
    /// They are contiguous, except that attention's have their heads together. That of its mask would be the whole score
    /// matrix, and is left to the composite.
    pub(super) fn usual_gradients(
        &self,
        inputs: &[InputOutline],
        wanted: &[bool],
        dtype: impl Fn(usize, DType) -> DType,
    ) -> Option<Outlines> {
        // Softmax is not given its operand, which is like the gradient.
        let first = inputs[0].or(inputs[wanted.len()])?;
        let mut gradients = Outlines::new();
        for position in (0..wanted.len()).filter(|&position| wanted[position]) {
            let operand = if position == 0 { first } else { inputs[position]? };
            let (shape, dtype) = (&operand.layout.shape, dtype(position, first.dtype));
            gradients.push(match (self, position) {
                (FastForm::NarrowAttention { .. }, _)
                | (FastForm::Attention { .. }, 3)
                | (FastForm::QuantizedLinear(_), 1..) => return None,
                (FastForm::Attention { .. }, _) => Outline::heads_together(shape, dtype)?,
                _ => Outline::contiguous(shape, dtype)?,
            });
        }
        Some(gradients)
    }
}
