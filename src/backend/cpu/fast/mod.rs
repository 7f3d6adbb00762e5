//! The fast forms that the CPU has kernels for. It declines the others.

mod attention;
mod conv;
pub(super) mod outline;
mod quantized;
mod rope;
mod rows;

use crate::{
    backend::{Array, FastBackward, FastForm, Input, fast::operands},
    base::{DType, Result},
};
use quantized::Pass;

/// Calls a function with the type that the first operand is computed in.
macro_rules! in_compute_type {
    ($module:ident::$function:ident($first:expr $(, $rest:expr)*)) => {
        match $first.dtype {
            DType::F64 => $module::$function::<f64>($first $(, $rest)*),
            _ => $module::$function::<f32>($first $(, $rest)*),
        }
    };
}

pub(super) fn forward(form: &FastForm, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    let (output, saved) = outputs.split_first_mut().expect("a form has a result");
    let x = inputs[0].expect_array();
    match *form {
        FastForm::Softmax { log } => in_compute_type!(rows::softmax(x, log, output)),
        FastForm::Norm { centred, eps } => in_compute_type!(rows::norm(x, inputs, centred, eps, output, saved)),
        FastForm::CrossEntropy { ignored_label } => {
            in_compute_type!(rows::cross_entropy(x, inputs[1].expect_array(), ignored_label, output, saved))
        }
        FastForm::Attention { scale, causal } | FastForm::NarrowAttention { scale, causal } => {
            attention::Call { scale, causal, inputs }.forward(output, saved)
        }
        FastForm::Conv(geometry) => conv::forward(geometry, inputs, output),
        FastForm::QuantizedLinear(packing) => quantized::Call { packing, inputs }.product(x, Pass::Forward, output),
        FastForm::PackedRows { format, shape } => quantized::rows(format, shape, operands(inputs), output),
        FastForm::Rope(rotation) => {
            in_compute_type!(rope::forward(x, operands(&inputs[1..]), rotation, output));
            Ok(())
        }
        FastForm::MaxPool(_) => unreachable!("{form:?} was declined"),
    }
}

pub(super) fn backward(form: &FastForm, wanted: &[bool], inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    let (pass, gradients) = FastBackward::of(wanted, inputs, outputs.iter_mut().map(|output| &mut **output));
    match (*form, gradients) {
        (FastForm::Softmax { log }, [Some(of_x), ..]) => {
            in_compute_type!(rows::softmax_backward(pass.gradient, pass.saved[0].expect_array(), log, of_x))
        }
        (FastForm::Norm { centred, eps }, gradients) => {
            in_compute_type!(rows::norm_backward(pass.inputs[0].expect_array(), pass, centred, eps, gradients))
        }
        (FastForm::CrossEntropy { ignored_label }, [Some(of_logits), ..]) => {
            let [logits, labels] = operands(pass.inputs);
            in_compute_type!(rows::cross_entropy_backward(logits, labels, pass, ignored_label, of_logits))
        }
        (FastForm::Attention { scale, causal }, gradients) => {
            attention::Call { scale, causal, inputs: pass.inputs }.backward(pass, gradients)
        }
        (FastForm::Conv(geometry), gradients) => conv::backward(geometry, pass, gradients),
        (FastForm::QuantizedLinear(packing), [Some(of_x), ..]) => {
            quantized::Call { packing, inputs: pass.inputs }.product(pass.gradient, Pass::Backward, of_x)
        }
        _ => unreachable!("these gradients of {form:?} were declined"),
    }
}
