use super::*;
use crate::testing::{LENGTHS, assert_close, on_every_isa, random_floats};

const ROWS: usize = 3;

/// Runs a generic check in both precisions, on every instruction set, at widths that reach tails and blocks.
macro_rules! at_every_width {
    ($check:ident) => {
        on_every_isa(|| {
            for width in LENGTHS.into_iter().skip(1).chain([4096, 8203]) {
                $check::<f32>(width, 1e-5);
                $check::<f64>(width, 1e-12);
            }
        })
    };
}

fn widen<T: Float>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.as_()).collect()
}

/// An output that holds rubbish, so that an element left unwritten shows.
fn blank<T: Float>(length: usize) -> Vec<T> {
    vec![T::from_f64(f64::NAN); length]
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn naive_softmax(rows: &[f64], form: Softmax) -> Vec<f64> {
    let of_row = |row: &[f64]| {
        let sum: f64 = row.iter().map(|x| x.exp()).sum();
        Vec::from_iter(row.iter().map(|x| if form.log { x - sum.ln() } else { x.exp() / sum }))
    };
    rows.chunks(form.width).flat_map(of_row).collect()
}

fn naive_norm(rows: &[f64], weight: &[f64], bias: &[f64], centred: bool, eps: f64) -> Vec<f64> {
    let width = weight.len() as f64;
    let of_row = |row: &[f64]| {
        let mean = if centred { row.iter().sum::<f64>() / width } else { 0.0 };
        let deviation = (row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / width + eps).sqrt();
        Vec::from_iter(
            row.iter().zip(weight).zip(bias).map(|((x, weight), bias)| (x - mean) / deviation * weight + bias),
        )
    };
    rows.chunks(weight.len()).flat_map(of_row).collect()
}

/// Checks `actual` against finite differences of `function · upstream` at `point`, in a sample of its elements.
#[track_caller]
fn assert_gradient<T: Float>(actual: &[T], point: &[f64], upstream: &[T], function: impl Fn(&[f64]) -> Vec<f64>) {
    const STEP: f64 = 1e-4;
    assert!(actual.iter().all(|value| value.as_().is_finite()));
    let upstream = widen(upstream);
    for index in (0..point.len()).rev().step_by(point.len() / 7 + 1) {
        let moved = |step: f64| {
            let mut point = point.to_vec();
            point[index] += step;
            function(&point)
        };
        let slopes = Vec::from_iter(moved(STEP).iter().zip(moved(-STEP)).map(|(up, down)| (up - down) / (2.0 * STEP)));
        assert_close(
            &format!("element {index} of {}", point.len()),
            &[actual[index]],
            &[dot(&slopes, &upstream)],
            1e-5,
        );
    }
}

fn check_softmax<T: RowKernels>(width: usize, tolerance: f64) {
    let (input, gradient) = (random_floats::<T>(1, ROWS * width), random_floats::<T>(2, ROWS * width));
    for log in [false, true] {
        let form = Softmax { width, log };
        let (mut output, mut input_gradient) = (blank(input.len()), blank(input.len()));
        T::softmax(form, &input, &mut output);
        // Logarithms are compared, so that small probabilities are held to relative accuracy.
        let logs = Vec::from_iter(widen(&output).into_iter().map(|y| if log { y } else { y.ln() }));
        assert_close("softmax", &logs, &naive_softmax(&widen(&input), Softmax { width, log: true }), tolerance);

        T::softmax_backward(form, &output, &gradient, &mut input_gradient);
        assert_gradient(&input_gradient, &widen(&input), &gradient, |x| naive_softmax(x, form));
    }
}

#[test]
fn softmax_matches_a_naive_loop_and_its_finite_differences() {
    at_every_width!(check_softmax);
}

#[test]
fn softmax_handles_extreme_rows() {
    let (infinity, nan) = (f32::INFINITY, f32::NAN);
    let rows = [[-infinity, -infinity], [infinity, 0.0], [nan, 0.0], [0.0, nan], [-infinity, 3.0], [-1e30, -1e30]];
    let probabilities = [[f64::NAN; 8].as_slice(), &[0.0, 1.0, 0.5, 0.5]].concat();
    on_every_isa(|| {
        let mut output = [7.0; 12];
        f32::softmax(Softmax { width: 2, log: false }, rows.as_flattened(), &mut output);
        assert_close("softmax", &output, &probabilities, 0.0);
        f32::softmax(Softmax { width: 2, log: true }, rows.as_flattened(), &mut output);
        assert_close("log_softmax", &output, &Vec::from_iter(probabilities.iter().map(|p| p.ln())), 1e-7);
    });
}

fn check_norm<T: RowKernels>(width: usize, tolerance: f64) {
    let (input, gradient) = (random_floats::<T>(1, ROWS * width), random_floats::<T>(2, ROWS * width));
    let (weight, bias) = (random_floats::<T>(3, width), random_floats::<T>(4, width));
    for (centred, weighted, biased) in
        [(true, true, true), (true, false, true), (false, true, false), (false, false, false)]
    {
        let (weight, bias, eps) = (weighted.then_some(&weight[..]), biased.then_some(&bias[..]), 0.1);
        let form = Norm { width, centred, eps, weight, bias };
        let (x, w, b) = (widen(&input), weight.map_or(vec![1.0; width], widen), bias.map_or(vec![0.0; width], widen));
        let (mut output, mut saved) = (blank(input.len()), [[T::ZERO; 3]; ROWS]);
        T::norm(form, &input, &mut output, Some(&mut saved));
        assert_close("norm", &output, &naive_norm(&x, &w, &b, centred, eps), tolerance);

        let (mut of_input, mut of_weight, mut of_bias) = (blank(input.len()), blank(width), blank(width));
        let results =
            NormGradients { input: Some(&mut of_input), weight: Some(&mut of_weight), bias: Some(&mut of_bias) };
        T::norm_backward(form, &input, &saved, &gradient, results);
        assert_gradient(&of_input, &x, &gradient, |x| naive_norm(x, &w, &b, centred, eps));
        assert_gradient(&of_weight, &w, &gradient, |w| naive_norm(&x, w, &b, centred, eps));
        assert_gradient(&of_bias, &b, &gradient, |b| naive_norm(&x, &w, b, centred, eps));
    }
}

#[test]
fn norms_match_a_naive_loop_and_its_finite_differences() {
    at_every_width!(check_norm);
}

#[test]
fn layer_norm_does_not_cancel_far_from_zero() {
    let long_row = Vec::from_iter(random_floats::<f32>(1, 300_001).iter().map(|x| x + 1e6));
    on_every_isa(|| {
        for row in [&[30000.0, 30001.0, 30002.0], &[30000.0, 30001.0, 30003.0], &[0.1; 37][..], &long_row] {
            let (width, eps) = (row.len(), 1e-5);
            let mut output = blank(width);
            f32::norm(Norm { width, centred: true, eps, weight: None, bias: None }, row, &mut output, None);
            let expected = naive_norm(&widen(row), &vec![1.0; width], &vec![0.0; width], true, eps);
            assert_close("layer norm", &output, &expected, 1e-6);
        }
    });
}

fn check_cross_entropy<T: RowKernels>(classes: usize, tolerance: f64) {
    let (logits, gradient) = (random_floats::<T>(1, ROWS * classes), random_floats::<T>(2, ROWS));
    let form = CrossEntropy { classes, labels: &[classes as i64 - 1, -100, 0], ignored_label: Some(-100) };
    let naive = |logits: &[f64]| {
        let logs = naive_softmax(logits, Softmax { width: classes, log: true });
        vec![-logs[classes - 1], 0.0, -logs[2 * classes]]
    };
    let (mut losses, mut saved, mut logits_gradient) = (blank(ROWS), [[T::ZERO; 2]; ROWS], blank(logits.len()));
    T::cross_entropy(form, &logits, &mut losses, &mut saved);
    assert_close("losses", &losses, &naive(&widen(&logits)), tolerance);
    T::cross_entropy_backward(form, &logits, &saved, &gradient, &mut logits_gradient);
    assert_gradient(&logits_gradient, &widen(&logits), &gradient, naive);
}

#[test]
fn cross_entropy_matches_a_naive_loop_and_its_finite_differences() {
    at_every_width!(check_cross_entropy);
}

#[test]
fn cross_entropy_is_accurate_on_huge_logits() {
    let (form, logits) = (CrossEntropy { classes: 2, labels: &[1], ignored_label: None }, [1e8, 1e8]);
    let (mut loss, mut saved, mut gradient) = ([0.0], [[0.0; 2]], [0.0; 2]);
    f32::cross_entropy(form, &logits, &mut loss, &mut saved);
    f32::cross_entropy_backward(form, &logits, &saved, &[1.0], &mut gradient);
    assert_eq!((loss, gradient), ([std::f32::consts::LN_2], [0.5, -0.5]));
}

#[test]
#[should_panic(expected = "the label -1 is not one of 2 classes")]
fn a_bad_label_is_refused() {
    let form = CrossEntropy { classes: 2, labels: &[-1], ignored_label: Some(-100) };
    f32::cross_entropy(form, &[0.0; 2], &mut [0.0], &mut [[0.0; 2]]);
}

#[test]
#[should_panic(expected = "5 elements are not whole rows of 2")]
fn a_ragged_input_is_refused() {
    f32::softmax(Softmax { width: 2, log: false }, &[0.0; 5], &mut [0.0; 5]);
}

#[test]
#[should_panic(expected = "`weight` has 1 elements, but must have 2")]
fn a_short_weight_is_refused() {
    f32::norm(
        Norm { width: 2, centred: true, eps: 0.0, weight: Some(&[1.0]), bias: None },
        &[0.0; 2],
        &mut [0.0; 2],
        None,
    );
}
