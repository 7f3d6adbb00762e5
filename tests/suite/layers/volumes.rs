//! Three sliding axes, the modes of padding, the positions of maxima, and grids.

use super::{assert_both_backward_passes_agree, assert_refused, reader, tabulate};
use crate::support::normal;
use dimwise::{Result, prelude::*};

#[test]
fn a_volume_is_convolved_as_the_definition_says() -> Result<()> {
    let (x, weight) = (normal(&[2, 16, 5, 12, 12], 1), normal(&[8, 8, 2, 3, 3], 2));
    let options = ConvOptions::new().stride((2, 1, 1)).dilation((2, 1, 1)).groups(2);
    let (input, filter) = (reader(&x), reader(&weight));
    let expected = tabulate([2, 8, 2, 10, 10], |[item, out, z, y, x]| {
        let taps = (0..8 * 18).map(|tap| [tap / 18, tap / 9 % 2, tap / 3 % 3, tap % 3]);
        taps.map(|[c, i, j, k]| filter([out, c, i, j, k]) * input([item, out / 4 * 8 + c, 2 * (z + i), y + j, x + k]))
            .sum()
    });
    assert_close!(x.conv3d(&weight, None, options)?, expected);
    assert_both_backward_passes_agree(&[x, weight], |x| x[0].conv3d(&x[1], None, options.padding(1)));
    Ok(())
}

#[test]
fn a_padding_mode_is_a_pad_beforehand() -> Result<()> {
    let (x, weight, plain) = (normal(&[2, 5, 6], 1), normal(&[3, 2, 2, 3], 2), ConvOptions::new());
    for mode in [PadMode::Zeros, PadMode::Reflect, PadMode::Replicate, PadMode::Circular] {
        let after = |widths: &[_]| x.pad(widths, mode)?.conv2d(&weight, None, plain);
        assert_close!(
            x.conv2d(&weight, None, plain.padding((1, 2)).padding_mode(mode))?,
            after(&[(1, 1, 1), (2, 2, 2)])?
        );
        assert_close!(
            x.conv2d(&weight, None, plain.same_padding().padding_mode(mode))?,
            after(&[(1, 0, 1), (2, 1, 1)])?
        );
    }
    Ok(())
}

#[test]
fn of_equal_maxima_the_first_inside_is_found() -> Result<()> {
    let lowest = DynTensor::full(&[3, 3], f64::NEG_INFINITY, F64, &Cpu)?.requires_grad()?;
    let window = PoolOptions::new(2).stride(1).padding(1).dilation(2);
    let (values, positions) = lowest.max_pool2d_with_indices(window)?;
    assert_eq!(positions.to_vec::<i64>()?, [4, 3, 4, 1, 0, 1, 4, 3, 4]);
    let slopes = |pooled: DynTensor| pooled.sum_all()?.grad(&[&lowest], Default::default());
    assert_close!(slopes(values)?[0], slopes(lowest.max_pool2d(window)?)?[0]);
    Ok(())
}

#[test]
fn positions_undo_pooling_on_named_axes() -> Result<()> {
    dims! { Channel, Height, Width }
    let x = Float::randn((Channel(3), Height(5), Width(4)), &mut Rng::new(0), &Cpu).abs();
    let (values, positions) = x.max_pool2d_with_indices(PoolOptions::new(2).ceil_mode());
    let restored = values.max_unpool(&positions, (Height(5), Width(4)))?;
    assert_eq!(restored.dims(), x.dims());
    assert_close!(restored.max_pool2d(PoolOptions::new(2).ceil_mode()), values);
    Ok(())
}

#[test]
fn what_lies_outside_a_grid_is_not_read() -> Result<()> {
    let (image, far) = (tensor![[[[f32::INFINITY, f32::NAN]]]], tensor![[[[1e30, 0.0], [-5.0, 0.0]]]]);
    for mode in [Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic] {
        assert_eq!(image.grid_sample(&far, GridOptions::new().mode(mode)).to_vec::<f32>()?, [0.0, 0.0]);
    }
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    let (x, weight, plain) = (normal(&[1, 2, 4, 4, 4], 1), normal(&[2, 2, 2, 2, 2], 2), ConvOptions::new());
    let rng = &mut Rng::new(0);
    assert_refused(
        x.conv3d(&weight, None, plain.stride((1, 2))),
        "three axes to slide along, but the stride is (1, 2)",
    );
    assert_refused(x.conv3d(&weight, None, plain.stride(2).same_padding()), "needs a stride of 1");
    assert_refused(x.conv3d(&weight, None, plain.padding(usize::MAX).padding_mode(PadMode::Reflect)), "overflow");
    assert_refused(x.conv_transpose3d(&weight, None, plain.padding_mode(PadMode::Reflect)), "takes no mode");
    assert_refused(x.max_pool2d((1, 2, 2)), "two axes to pool, but the kernel size is (1, 2, 2)");
    assert_refused(x.avg_pool3d(PoolOptions::new(2).dilation(2)), "only max pooling");
    assert_refused(x.avg_pool3d(PoolOptions::new(2).divisor_override(0)), "must not be 0");
    assert_refused(x.max_pool3d(PoolOptions::new(2).divisor_override(2)), "only average pooling");
    assert_refused(normal(&[4], 1).max_pool3d_with_indices(2), "too few axes");
    assert_refused(x.adaptive_max_pool(&[]), "at least one axis");
    assert_refused(x.fractional_max_pool(&[3], &[3], rng), "3 different windows of 3 do not fit axis 4");
    assert_refused(x.max_unpool(&x.full_like(9).unwrap().to_int().unwrap(), &[8]), "out of range");
    assert_refused(x.interpolate_by(&[-1.0], Interpolation::Nearest), "positive and finite");
    assert_refused(x.interpolate_by(&[0.1], Interpolation::Nearest), "cannot go from 4 to 0");
    assert_refused(x.interpolate_by(&[1e300], Interpolation::Lanczos), "interpolate_by");
    assert_refused(x.grid_sample(&normal(&[1, 2, 2, 2, 2], 3), GridOptions::new()), "a volume one of");
    assert_refused(
        x.grid_sample(&normal(&[1, 2, 2, 2, 3], 3), GridOptions::new().mode(Interpolation::Area)),
        "not Area",
    );
    assert_refused(x.im2col([5, 1], plain), "does not fit axis 3");
}
