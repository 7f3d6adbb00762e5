//! How the results of the fast forms will lie in memory, worked out without running them.

use super::{
    attention::{MASK, SWAPPED},
    conv,
};
use crate::{
    backend::{FastForm, Outline},
    base::{DType, Layout},
};

pub(in super::super) fn result(form: &FastForm, inputs: &[Option<Outline>]) -> Option<Outline> {
    let shape = |position: usize| Some(&inputs.get(position)?.as_ref()?.layout.shape[..]);
    let dtype = inputs.first()?.as_ref()?.dtype;
    Some(match (form, shape(0)?) {
        (FastForm::Softmax { .. } | FastForm::Norm { .. }, sizes) => contiguous(sizes, dtype),
        (FastForm::CrossEntropy { .. }, &[rows, _]) => contiguous(&[rows], dtype.accumulator()),
        (FastForm::Attention { .. }, &[batch, heads, queries, _]) => {
            heads_together(&[batch, heads, queries, shape(2)?[3]], dtype)
        }
        (&FastForm::Conv(geometry), input) => {
            let [height, width] = conv::sizes(geometry, input, shape(1)?).output();
            contiguous(&[input[0], shape(1)?[0], height, width], dtype)
        }
        (FastForm::QuantizedLinear { .. }, &[count, _]) if dtype != DType::F64 => {
            contiguous(&[count, shape(1)?[0]], dtype)
        }
        _ => return None,
    })
}

pub(in super::super) fn gradients(
    form: &FastForm,
    inputs: &[Option<Outline>],
    gradient: &Outline,
    wanted: &[bool],
) -> Option<Vec<Outline>> {
    let wide = gradient.dtype.accumulator();
    let of_input = |position: usize| match (form, inputs.get(position).and_then(Option::as_ref)) {
        (FastForm::Softmax { .. }, _) => Some(contiguous(&gradient.layout.shape, wide)),
        (FastForm::Norm { .. } | FastForm::Conv(_), Some(input)) => Some(contiguous(&input.layout.shape, wide)),
        (FastForm::CrossEntropy { .. }, Some(logits)) => Some(contiguous(&logits.layout.shape, logits.dtype)),
        (FastForm::Attention { .. }, Some(input)) if position != MASK => {
            Some(heads_together(&input.layout.shape, wide))
        }
        (FastForm::QuantizedLinear { .. }, Some(x)) if x.dtype != DType::F64 => {
            Some(contiguous(&x.layout.shape, gradient.dtype))
        }
        _ => None,
    };
    (0..wanted.len()).filter(|&position| wanted[position]).map(of_input).collect()
}

fn contiguous(shape: &[usize], dtype: DType) -> Outline {
    Outline { layout: Layout::contiguous(shape), dtype }
}

fn heads_together(shape: &[usize], dtype: DType) -> Outline {
    Outline { layout: Layout::contiguous(&SWAPPED.map(|axis| shape[axis])).permuted(&SWAPPED), dtype }
}
