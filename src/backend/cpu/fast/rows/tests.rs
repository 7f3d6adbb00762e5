//! The kernels have tests of their own. These check that splitting into tasks, widening and strides change nothing:
//! each form is held against one kernel call in f64 over all the rows.

use super::*;
use crate::{
    backend::{Backend, FastForm, Kernel, Outline, cpu::CpuBackend},
    base::ErrorKind,
};
use dimwise_kernels::random::Philox;

const ROWS: usize = 1003;
const WIDTH: usize = 67;
const PRECISIONS: [(DType, f64); 4] =
    [(DType::F64, 1e-12), (DType::F32, 1e-5), (DType::F16, 2e-3), (DType::BF16, 2e-2)];

/// Values that every precision holds exactly, and an array of them whose axes are reversed in memory.
fn random(key: u64, shape: &[usize], dtype: DType) -> (Vec<f64>, Array) {
    let reversed = Vec::from_iter(shape.iter().copied().rev());
    let mut doubles = new_array(&reversed, DType::F64).unwrap();
    Philox { key, stream: 0 }.fill_uniform::<f64>(0, 6, doubles.as_mut_slice());
    doubles.as_mut_slice::<f64>().iter_mut().for_each(|value| *value = 4.0 * *value - 2.0);
    let stored = contiguous_as(&doubles, dtype).unwrap();
    let array = stored.view(stored.layout.permuted(&Vec::from_iter((0..shape.len()).rev())));
    (values(&array), array)
}

fn values(array: &Array) -> Vec<f64> {
    contiguous_as(array, DType::F64).unwrap().as_slice().to_vec()
}

fn label_array(labels: &[i64]) -> Array {
    let mut array = new_array(&[labels.len()], DType::I64).unwrap();
    array.as_mut_slice().copy_from_slice(labels);
    array
}

fn compute(kernel: Kernel, inputs: &[Input]) -> Result<Vec<Array>> {
    let outlines = CpuBackend.outline(&kernel, &Vec::from_iter(inputs.iter().map(Input::outline))).unwrap();
    let new = |Outline { layout, dtype }: Outline| new_array(&layout.shape, dtype).unwrap().view(layout);
    let mut outputs = Vec::from_iter(outlines.into_iter().map(new));
    CpuBackend.run(&kernel, inputs, &mut Vec::from_iter(&mut outputs))?;
    Ok(outputs)
}

/// The result, and what is saved.
fn forward(form: FastForm, inputs: &[Input]) -> (Array, Vec<Array>) {
    let mut outputs = compute(Kernel::Fast { form, saves: true }, inputs).unwrap();
    (outputs.remove(0), outputs)
}

fn backward(form: FastForm, wanted: &[bool], inputs: &[Input], gradient: &Array, saved: &[Array]) -> Vec<Array> {
    let inputs = Vec::from_iter(inputs.iter().copied().chain([gradient].into_iter().chain(saved).map(Input::Array)));
    compute(Kernel::FastBackward { form, wanted: wanted.into() }, &inputs).unwrap()
}

#[track_caller]
fn assert_close(actual: &Array, expected: &[f64], tolerance: f64) {
    let scale = expected.iter().fold(0.0, |scale: f64, value| scale.max(value.abs()));
    assert_eq!(actual.layout.numel(), expected.len());
    for (index, (value, expected)) in values(actual).into_iter().zip(expected).enumerate() {
        assert!((value - expected).abs() <= tolerance * scale, "element {index} is {value}, not {expected}");
    }
}

fn on_every_isa_and_precision(test: impl Fn(DType, f64)) {
    assert!(items_per_task(ROWS, WIDTH * WORK_PER_ELEMENT) < ROWS / 4, "the rows must make several tasks");
    for isa in Isa::available() {
        for (dtype, tolerance) in PRECISIONS {
            isa.scope(|| test(dtype, tolerance));
        }
    }
}

#[test]
fn softmax_is_the_same_however_it_is_split() {
    on_every_isa_and_precision(|dtype, tolerance| {
        let ((x, x_array), (gradient, gradient_array)) =
            (random(1, &[ROWS, WIDTH], dtype), random(2, &[ROWS, WIDTH], dtype));
        for log in [false, true] {
            let (form, kernel) = (FastForm::Softmax { log }, Softmax { width: WIDTH, log });
            let mut expected = vec![0.0; x.len()];
            let (output, _) = forward(form, &[Input::Array(&x_array)]);
            f64::softmax(kernel, &x, &mut expected);
            assert_eq!(output.dtype, dtype);
            assert_close(&output, &expected, tolerance);

            f64::softmax_backward(kernel, &values(&output), &gradient, &mut expected);
            assert_close(
                &backward(form, &[true], &[Input::Absent], &gradient_array, &[output])[0],
                &expected,
                tolerance,
            );
        }
    });
}

#[test]
fn norms_are_the_same_however_they_are_split() {
    on_every_isa_and_precision(|dtype, tolerance| {
        let ((x, x_array), (gradient, gradient_array)) =
            (random(1, &[ROWS, WIDTH], dtype), random(2, &[ROWS, WIDTH], dtype));
        let ((weight, weight_array), (bias, bias_array)) = (random(3, &[WIDTH], dtype), random(4, &[WIDTH], dtype));
        let inputs = &[&x_array, &weight_array, &bias_array].map(Input::Array);
        for (centred, wanted) in [(true, &[true; 3]), (false, &[false, true, false])] {
            let form = FastForm::Norm { centred, eps: 1e-5 };
            let kernel = Norm { width: WIDTH, centred, eps: 1e-5, weight: Some(&weight), bias: Some(&bias) };
            let (mut expected, mut statistics) = (vec![0.0; x.len()], vec![[0.0; 3]; ROWS]);
            let (output, saved) = forward(form, inputs);
            f64::norm(kernel, &x, &mut expected, Some(&mut statistics));
            assert_eq!(output.dtype, dtype);
            assert_close(&output, &expected, tolerance);

            let mut expected = [x.len(), WIDTH, WIDTH].map(|len| vec![0.0; len]);
            let [input, weight, bias] = expected.each_mut().map(|values| Some(values.as_mut_slice()));
            f64::norm_backward(kernel, &x, &statistics, &gradient, NormGradients { input, weight, bias });
            let actual = backward(form, wanted, inputs, &gradient_array, &saved);
            let expected = Vec::from_iter(expected.iter().zip(wanted).filter(|(_, wanted)| **wanted));
            assert_eq!(actual.len(), expected.len());
            for (actual, (expected, _)) in actual.iter().zip(expected) {
                assert_close(actual, expected, tolerance);
            }
        }
    });
}

#[test]
fn cross_entropy_is_the_same_however_it_is_split() {
    on_every_isa_and_precision(|dtype, tolerance| {
        let (logits, logits_array) = random(1, &[ROWS, WIDTH], dtype);
        let (gradient, gradient_array) = random(2, &[ROWS], dtype.accumulator());
        let labels = Vec::from_iter((0..ROWS).map(|row| (row % (WIDTH + 1)) as i64 - 1));
        let labels_array = label_array(&labels);
        let inputs = &[&logits_array, &labels_array].map(Input::Array);
        let form = FastForm::CrossEntropy { ignored_label: Some(-1) };
        let kernel = CrossEntropy { classes: WIDTH, labels: &labels, ignored_label: Some(-1) };
        let (mut losses, mut sums) = (vec![0.0; ROWS], vec![[0.0; 2]; ROWS]);
        let (output, saved) = forward(form, inputs);
        f64::cross_entropy(kernel, &logits, &mut losses, &mut sums);
        assert_eq!(output.dtype, dtype.accumulator());
        assert_close(&output, &losses, tolerance);

        let mut expected = vec![0.0; logits.len()];
        f64::cross_entropy_backward(kernel, &logits, &sums, &gradient, &mut expected);
        assert_close(&backward(form, &[true, false], inputs, &gradient_array, &saved)[0], &expected, tolerance);
    });
}

#[test]
fn a_bad_label_is_an_error() {
    let (logits, labels) = (random(1, &[2, 5], DType::F32).1, label_array(&[1, 5]));
    let kernel = Kernel::Fast { form: FastForm::CrossEntropy { ignored_label: None }, saves: false };
    let error = compute(kernel, &[&logits, &labels].map(Input::Array)).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Index);
    assert!(error.to_string().contains("index 5 is out of range for an axis of size 5"));
}
