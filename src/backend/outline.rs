//! How the results of the fast forms usually lie in memory. A device that keeps to this can give it as its outlines.

use super::{FastForm, Outline};
use crate::base::{DType, Layout};

impl FastForm {
    /// The result's shape and precision. It is contiguous, except that attention's has its heads together.
    pub fn usual_result(&self, inputs: &[Option<Outline>]) -> Option<Outline> {
        let shape = |position: usize| Some(&inputs.get(position)?.as_ref()?.layout.shape[..]);
        let dtype = inputs.first()?.as_ref()?.dtype;
        Some(match (self, shape(0)?) {
            (FastForm::Softmax { .. } | FastForm::Norm { .. }, sizes) => Outline::contiguous(sizes, dtype),
            (FastForm::CrossEntropy { .. }, &[rows, _]) => Outline::contiguous(&[rows], dtype.accumulator()),
            (FastForm::Attention { .. }, &[batch, heads, queries, _]) => {
                Outline::heads_together(&[batch, heads, queries, shape(2)?[3]], dtype)
            }
            (FastForm::Conv(geometry), input) => {
                let weight = shape(1)?;
                let [height, width] = [0, 1].map(|axis| {
                    let window = (weight[2 + axis] - 1) * geometry.dilation[axis] + 1;
                    (input[2 + axis] + 2 * geometry.padding[axis] - window) / geometry.stride[axis] + 1
                });
                Outline::contiguous(&[input[0], weight[0], height, width], dtype)
            }
            (FastForm::MaxPool(geometry), input) => Outline::contiguous(&geometry.output_shape(input), dtype),
            (FastForm::QuantizedLinear { .. }, &[count, _]) => Outline::contiguous(&[count, shape(1)?[0]], dtype),
            _ => return None,
        })
    }

    /// Each wanted gradient, in `dtype`. They are contiguous, except that attention's have their heads together and
    /// its mask has none.
    pub fn usual_gradients(
        &self,
        inputs: &[Option<Outline>],
        gradient: &Outline,
        wanted: &[bool],
        dtype: DType,
    ) -> Option<Vec<Outline>> {
        let of_input = |position: usize| match (self, inputs.get(position).and_then(Option::as_ref)) {
            (FastForm::Softmax { .. }, _) => Some(Outline::contiguous(&gradient.layout.shape, dtype)),
            (FastForm::Attention { .. }, input) => {
                input.filter(|_| position < 3).map(|input| Outline::heads_together(&input.layout.shape, dtype))
            }
            (_, input) => input.map(|input| Outline::contiguous(&input.layout.shape, dtype)),
        };
        (0..wanted.len()).filter(|&position| wanted[position]).map(of_input).collect()
    }
}

impl Outline {
    pub fn contiguous(shape: &[usize], dtype: DType) -> Outline {
        Outline { layout: Layout::contiguous(shape), dtype }
    }

    /// `(batch, head, position, feature)`, lying as `(batch, position, head, feature)` so that its heads merge freely.
    pub fn heads_together(shape: &[usize], dtype: DType) -> Outline {
        Outline { layout: Layout::dense(shape, [3, 1, 2, 0].into_iter()), dtype }
    }
}
