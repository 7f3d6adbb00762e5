//! The fast forms that the CPU has kernels for. It declines the others.

use crate::{
    backend::{Array, FastBackward, FastForm, FastResult},
    base::Result,
};

pub(super) fn forward(form: &FastForm, _inputs: &[Option<&Array>], _for_backward: bool) -> Option<Result<FastResult>> {
    match *form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => None,

        FastForm::Attention { .. } => None,

        FastForm::Conv(_) => None,
    }
}

pub(super) fn backward(form: &FastForm, _pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
    match *form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => None,

        FastForm::Attention { .. } => None,

        FastForm::Conv(_) => None,
    }
}
