//! Transforms against the sums that define them, at sizes that reach the threads, the blocks and their edges.

use dimwise_fft::{Form, Real, Transform};
use std::f64::consts::TAU;

type Planes = Vec<Vec<f64>>;

fn noise(planes: usize, len: usize) -> Planes {
    let value = |i: usize| ((i * i * 31 + i * 7) % 257) as f64 / 128.0 - 1.0;
    (0..planes).map(|plane| (plane * len..(plane + 1) * len).map(value).collect()).collect()
}

fn computed<T: Real + Into<f64>>(transform: &Transform, shape: &[usize], input: &Planes, cast: fn(f64) -> T) -> Planes {
    let along = shape[transform.last_axis()];
    let len = input[0].len() / along * transform.output_len(along);
    let input: Vec<Vec<T>> = input.iter().map(|plane| plane.iter().copied().map(cast).collect()).collect();
    let mut output = vec![vec![cast(f64::NAN); len]; transform.output_planes()];
    let sources = Vec::from_iter(input.iter().map(Vec::as_slice));
    T::transform(transform, shape, &sources, &mut Vec::from_iter(output.iter_mut().map(Vec::as_mut_slice))).unwrap();
    output.into_iter().map(|plane| plane.into_iter().map(Into::into).collect()).collect()
}

fn defined(transform: &Transform, shape: &[usize], input: &Planes) -> Planes {
    let (mut shape, mut planes) = (shape.to_vec(), input.clone());
    planes.resize(2, vec![0.0; input[0].len()]);
    for &axis in &transform.axes {
        let form = if axis == transform.last_axis() { transform.form } else { Form::Complex };
        let (from, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let to = Transform { form, ..transform.clone() }.output_len(from);
        let (points, sign) = (from.max(to), if transform.is_inverse { 1.0 } else { -1.0 });
        let turns = Vec::from_iter((0..points).map(|i| (sign * TAU * i as f64 / points as f64).sin_cos()));
        let mut next = vec![vec![0.0; planes[0].len() / from * to]; 2];
        for place in 0..next[0].len() {
            let (matrix, k, column) = (place / inner / to, place / inner % to, place % inner);
            for j in 0..from {
                let weight = match form {
                    Form::FromReal { weight } if 2 * k % points != 0 => weight,
                    Form::ToReal { weight, .. } if 2 * j % points != 0 => weight,
                    _ => 1.0,
                };
                let ((sin, cos), at) = (turns[j * k % points], (matrix * from + j) * inner + column);
                next[0][place] += weight * (planes[0][at] * cos - planes[1][at] * sin);
                next[1][place] += weight * (planes[0][at] * sin + planes[1][at] * cos);
            }
        }
        (shape[axis], planes) = (to, next);
    }
    planes.truncate(transform.output_planes());
    planes.iter().map(|plane| plane.iter().map(|value| value * transform.scale).collect()).collect()
}

fn check(transform: &Transform, shape: &[usize]) {
    let planes = if matches!(transform.form, Form::FromReal { .. }) { 1 } else { 2 };
    let input = noise(planes, shape.iter().product());
    let expected = defined(transform, shape, &input).concat();
    let largest = expected.iter().fold(1.0_f64, |largest, value| largest.max(value.abs()));
    let (single, double) =
        (computed(transform, shape, &input, |x| x as f32), computed(transform, shape, &input, |x| x));
    for (found, tolerance) in [(single.concat(), 2e-6), (double.concat(), 1e-13)] {
        assert_eq!(found.len(), expected.len());
        let is_close = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance * largest);
        assert!(is_close, "{transform:?} of {shape:?} is not within {tolerance}");
    }
}

/// Checks the complex and the real transform of a signal, and the real one's adjoint, in both directions.
fn check_all(shape: &[usize], axes: &[usize]) {
    for (is_inverse, scale, weight) in [(false, 1.0, 1.0), (true, 0.25, 2.0)] {
        let complex = Transform { form: Form::Complex, axes: axes.to_vec(), is_inverse, scale };
        let real = Transform { form: Form::FromReal { weight }, ..complex.clone() };
        let (last, mut half) = (real.last_axis(), shape.to_vec());
        half[last] = real.output_len(shape[last]);
        check(&complex, shape);
        check(&real, shape);
        check(&real.adjoint(shape[last]), &half);
    }
}

#[test]
fn any_length_is_right_even_once_its_plan_was_dropped() {
    (1..70).chain([127, 359, 512, 1, 2]).for_each(|len| check_all(&[2, len], &[1]));
}

#[test]
fn any_axes_are_right_in_any_order() {
    for axes in [&[0][..], &[1], &[0, 1], &[2, 0], &[0, 1, 2], &[2, 1, 0]] {
        check_all(&[5, 18, 7], axes);
        check_all(&[1, 4, 1], axes);
    }
}

#[test]
fn columns_are_right_across_blocks_and_threads() {
    check_all(&[2, 100, 171], &[1]);
    check_all(&[3, 17, 1030], &[1]);
    check_all(&[130, 134], &[0, 1]);
}

#[test]
fn columns_side_by_side_are_right_with_each_instruction_set() {
    for isa in dimwise_kernels::Isa::available() {
        isa.scope(|| (1..=10).for_each(|bits| check_all(&[1 << bits, if bits < 9 { 37 } else { 4 }], &[0])));
        isa.scope(|| check_all(&[3, 32, 70], &[1, 2]));
    }
}

#[test]
fn a_nan_stays_in_its_own_line() {
    let mut input = noise(1, 3 * 8);
    input[0][9] = f64::NAN;
    let transform = Transform { form: Form::FromReal { weight: 1.0 }, axes: vec![1], is_inverse: false, scale: 1.0 };
    let real = &computed(&transform, &[3, 8], &input, |x| x)[0];
    assert_eq!(Vec::from_iter(real.chunks(5).map(|row| row.iter().any(|x| x.is_nan()))), [false, true, false]);
}
