//! Convolution, pooling and interpolation.

use super::{assert_both_backward_passes_agree, assert_refused, reader, tabulate};
use crate::support::{assert_gradients, normal};
use dimwise::{Result, autograd::GradOptions, prelude::*};

fn pairs(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)))
}

#[test]
fn a_large_convolution_matches_plain_loops_and_the_composite() -> Result<()> {
    let inputs = [normal(&[3, 10, 23, 37], 1), normal(&[14, 5, 3, 2], 2), normal(&[14], 3)];
    let options = ConvOptions::new().stride((2, 1)).padding((1, 2)).dilation((1, 3)).groups(2);
    let convolve = |x: &[DynTensor]| x[0].conv2d(&x[1], Some(&x[2]), options);
    let padded = reader(&inputs[0].pad(&[(2, 1, 1), (3, 2, 2)], PadMode::Zeros)?);
    let (weight, bias) = (reader(&inputs[1]), reader(&inputs[2]));
    let expected = tabulate([3, 14, 12, 38], |[image, out, y, x]| {
        let terms = (0..5).flat_map(|input| pairs(3, 2).map(move |(row, column)| (input, row, column)));
        terms.fold(bias([out]), |total, (input, row, column)| {
            total
                + padded([image, out / 7 * 5 + input, 2 * y + row, x + 3 * column]) * weight([out, input, row, column])
        })
    });
    assert_close!(convolve(&inputs)?, expected);
    assert_both_backward_passes_agree(&inputs, convolve);
    Ok(())
}

#[test]
fn a_transposed_convolution_is_the_gradient_of_a_plain_one() -> Result<()> {
    let options = ConvOptions::new().stride((3, 2)).padding((1, 0)).dilation((1, 2)).groups(2);
    let (image, weight) = (normal(&[2, 4, 9, 8], 1).requires_grad()?, normal(&[6, 2, 3, 2], 2));
    let output = image.conv2d(&weight, None, options)?;
    let seed = normal(output.shape(), 3);
    let gradient = output.mul(&seed)?.sum_all()?.grad(&[&image], GradOptions::new())?.remove(0);
    let options = options.output_padding((2, 1));
    assert_close!(seed.conv_transpose2d(&weight, None, options)?, gradient);
    let inputs = [normal(&[1, 2, 2, 2], 1), normal(&[2, 2, 3, 2], 2), normal(&[4], 3)];
    assert_gradients(&inputs, |x| x[0].conv_transpose2d(&x[1], Some(&x[2]), options));
    Ok(())
}

#[test]
fn pooling_matches_plain_loops() -> Result<()> {
    let x = normal(&[13, 15], 1);
    let at = reader(&x);
    for (kernel, stride, padding) in [(1, 2, 0), (2, 2, 1), (3, 2, 1), (4, 3, 2), (6, 6, 1), (7, 2, 3), (13, 20, 0)] {
        let window = PoolOptions::new(kernel).stride(stride).padding(padding).ceil_mode().count_include_pad(false);
        // The last window starts inside the data, and is the first to reach the end of the padding if any does.
        let count = |size: usize| {
            let is_last = |n: &usize| n * stride + kernel >= size + 2 * padding || (n + 1) * stride >= size + padding;
            (0..size + 2).find(is_last).unwrap() + 1
        };
        let seen = |[y, x]: [usize; 2]| -> Vec<f64> {
            let inside = |place: usize, size: usize| place.checked_sub(padding).filter(|&place| place < size);
            let element = |(row, column)| Some(at([inside(y * stride + row, 13)?, inside(x * stride + column, 15)?]));
            pairs(kernel, kernel).filter_map(element).collect()
        };
        let shape = [count(13), count(15)];
        assert_close!(x.max_pool2d(window)?, tabulate(shape, |at| seen(at).into_iter().fold(f64::MIN, f64::max)));
        assert_close!(
            x.avg_pool2d(window)?,
            tabulate(shape, |at| seen(at).iter().sum::<f64>() / seen(at).len() as f64)
        );
        assert_gradients(&[normal(&[14], 2)], |x| x[0].avg_pool1d(window)?.add(x[0].max_pool1d(window)?));
    }
    Ok(())
}

#[test]
fn the_first_of_equal_maxima_gets_the_gradient() -> Result<()> {
    let x = tensor![[0.0, 0.0, 7.0], [7.0, 7.0, 0.0], [0.0, 7.0, 0.0]].requires_grad();
    let gradients = x.max_pool2d(3).sum_all().backward()?;
    assert_eq!(gradients.get(&x).unwrap().to_vec::<f32>()?, [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn adaptive_bins_match_plain_loops() -> Result<()> {
    for (old, new) in pairs(9, 9).map(|(old, new)| (old + 1, new + 1)) {
        let x = normal(&[2, old], 1);
        let at = reader(&x);
        let expected = tabulate([1, new], |[_, bin]| {
            let (start, end) = (bin * old / new, ((bin + 1) * old).div_ceil(new));
            (start..end).map(|column| at([0, column]) + at([1, column])).sum::<f64>() / (2 * (end - start)) as f64
        });
        assert_close!(x.adaptive_avg_pool2d([1, new])?, expected);
    }
    let spoilt = tensor![[f32::INFINITY, 1.0, 1.0]].adaptive_avg_pool2d((1, 2));
    assert_eq!(spoilt.to_vec::<f32>()?, [f32::INFINITY, 1.0]);
    Ok(())
}

#[test]
fn interpolation_shrinks_and_takes_any_kind_when_nearest() -> Result<()> {
    let ramp = tensor![0.0, 1.0, 2.0, 3.0];
    assert_eq!(ramp.interpolate((2,), Interpolation::Linear).to_vec::<f32>()?, [0.5, 2.5]);
    assert_eq!(ramp.interpolate((1,), Interpolation::LinearAligned).to_vec::<f32>()?, [0.0]);
    assert_eq!(ramp.to_int().into_dyn().interpolate(&[3], Interpolation::Nearest)?.to_vec::<i64>()?, [0, 1, 2]);
    assert_gradients(&[normal(&[2, 5, 3], 1)], |x| x[0].interpolate(&[3, 2, 7], Interpolation::LinearAligned));
    Ok(())
}

#[test]
fn an_empty_batch_passes_through() -> Result<()> {
    let (x, weight) = (normal(&[0, 2, 5, 5], 1), normal(&[2, 2, 3, 3], 2));
    assert_eq!(x.conv2d(&weight, None, ConvOptions::new().padding(1))?.shape(), [0, 2, 5, 5]);
    assert_eq!(x.conv_transpose2d(&weight, None, ConvOptions::new())?.shape(), [0, 2, 7, 7]);
    assert_eq!(x.max_pool2d(2)?.avg_pool2d(2)?.shape(), [0, 2, 1, 1]);
    assert_eq!(x.adaptive_avg_pool2d([2, 1])?.interpolate(&[3, 3], Interpolation::Linear)?.shape(), [0, 2, 3, 3]);
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    let (x, weight, plain) = (normal(&[1, 4, 5, 5], 1), normal(&[4, 4, 3, 3], 2), ConvOptions::new());
    assert_refused(x.conv1d(&weight, None, plain), "the input must be (batch, channel, length)");
    assert_refused(x.conv2d(&weight, None, plain.groups(2)), "in 2 groups takes 8 channels");
    assert_refused(x.conv2d(&weight, None, plain.groups(0)), "does not split into 0 equal groups");
    assert_refused(x.conv2d(&weight, None, plain.stride(0)), "must be above 0");
    assert_refused(x.conv2d(&weight, None, plain.dilation(3)), "a window that spans 7 does not fit axis 2");
    assert_refused(x.conv2d(&weight, None, plain.output_padding(1)), "only a transposed convolution");
    assert_refused(x.conv2d(&weight, Some(&normal(&[3], 3)), plain), "the bias must have one value for each");
    assert_refused(x.conv_transpose2d(&weight, None, plain.output_padding(1)), "must be below the stride");
    assert_refused(x.conv_transpose2d(&weight, None, plain.padding(4)), "leave no output");
    assert_refused(x.max_pool2d(PoolOptions::new(3).padding(2)), "more than half the kernel");
    assert_refused(x.avg_pool2d(6), "a window that spans 6 does not fit");
    assert_refused(x.avg_pool1d((2, 3)), "one axis to pool, but the kernel size is (2, 3)");
    assert_refused(x.adaptive_avg_pool2d([0, 1]), "cannot go from 5 to 0");
    assert_refused(x.interpolate(&[1; 5], Interpolation::Nearest), "too few axes");
}

#[test]
fn huge_settings_never_panic() -> Result<()> {
    let (x, weight) = (normal(&[1, 2, 5, 5], 1).to(&Meta)?, normal(&[2, 2, 3, 3], 2).to(&Meta)?);
    let vast = PoolOptions::new(1 << 51).padding(1 << 50);
    assert_refused(normal(&[5], 1).max_pool1d(vast)?.to_vec::<f64>(), "out of memory");
    let extremes = [1, 1 << 31, 1 << 62, isize::MAX as usize, usize::MAX];
    for (first, second) in pairs(5, 5).map(|(first, second)| (extremes[first], extremes[second])) {
        let options = ConvOptions::new().stride(first);
        let window = PoolOptions::new(3).stride(first).padding(second).ceil_mode();
        let outcomes = [
            x.conv2d(&weight, None, options.padding(second)),
            x.conv2d(&weight, None, options.dilation(second).padding(second)),
            x.conv_transpose2d(&weight, None, options.dilation(second).padding(second).output_padding(first - 1)),
            x.max_pool2d(window),
            x.avg_pool2d(window),
            x.adaptive_avg_pool2d([first, second]),
            x.interpolate(&[first, second], Interpolation::Linear),
        ];
        assert!(outcomes.iter().flatten().all(|output| output.shape()[..2] == [1, 2]));
        assert!(second < usize::MAX || outcomes.iter().all(Result::is_err));
    }
    Ok(())
}
