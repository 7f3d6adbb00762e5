//! Normalisation over the last axis, over groups of channels, and over a batch.

use super::optional_in_precision;
use crate::{
    backend::{FastForm, Reduction},
    base::{Class, DType, Layout, Result, Shape, SliceRange, ensure},
    ir::composite,
    raw::{AxisSet, BatchNormOp, DynTensor, Elementwise, Operand, Write, fast, map, op},
};

/// What batch normalisation measured, for updating running averages. No gradient flows through these.
///
/// Each has one value a channel, in f32 or f64. See [`crate::Tensor::batch_norm_train`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchStatistics<T> {
    /// The mean of each channel.
    pub mean: T,
    /// The unbiased variance of each channel, which is what PyTorch's running variance averages.
    pub variance: T,
}

impl DynTensor {
    /// Gives the last axis mean 0 and variance 1, then scales and shifts it. See [`crate::Tensor::layer_norm`].
    ///
    /// # Errors
    /// If an operand is not `Float`, there is no last axis, or the weight or the bias is not a vector as long as it.
    #[track_caller]
    pub fn layer_norm(&self, weight: Option<&DynTensor>, bias: Option<&DynTensor>, eps: f64) -> Result<DynTensor> {
        op("layer_norm", || self.normalised_rows(true, weight, bias, eps))
    }

    /// Divides the last axis by its root mean square, then scales it. See [`crate::Tensor::rms_norm`].
    ///
    /// # Errors
    /// As for [`DynTensor::layer_norm`], but the operands may be `Complex`.
    #[track_caller]
    pub fn rms_norm(&self, weight: Option<&DynTensor>, eps: f64) -> Result<DynTensor> {
        op("rms_norm", || self.normalised_rows(false, weight, None, eps))
    }

    /// As [`DynTensor::layer_norm`], over `axes` together. The weight and the bias have those axes, in that order.
    /// See [`crate::Tensor::layer_norm_over`].
    ///
    /// # Errors
    /// If an operand is not `Float`, an axis is missing or named twice, or the weight or the bias has another shape.
    #[track_caller]
    pub fn layer_norm_over(
        &self,
        axes: &[isize],
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<DynTensor> {
        op("layer_norm_over", || self.normalised_over(axes, true, weight, bias, eps))
    }

    /// As [`DynTensor::rms_norm`], over `axes` together. See [`crate::Tensor::rms_norm_over`].
    ///
    /// # Errors
    /// As for [`DynTensor::layer_norm_over`].
    #[track_caller]
    pub fn rms_norm_over(&self, axes: &[isize], weight: Option<&DynTensor>, eps: f64) -> Result<DynTensor> {
        op("rms_norm_over", || self.normalised_over(axes, false, weight, None, eps))
    }

    /// Divides by `(k + alpha * m) ^ beta`, where `m` is the mean square of `size` neighbours along `channel`.
    /// See [`crate::Tensor::local_response_norm`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, there is no such axis, or `size` is 0.
    #[track_caller]
    pub fn local_response_norm(&self, channel: isize, size: usize, alpha: f64, beta: f64, k: f64) -> Result<DynTensor> {
        op("local_response_norm", || {
            self.require("the tensor", &[Class::Float])?;
            ensure!(size > 0, Value, "the size must be above 0");
            let channel = self.axis(channel)?;
            let (squares, len) = (self.in_accumulator()?.square()?, self.shape()[channel]);
            let mut total = squares.clone();
            for distance in 1..len.min(size / 2 + 1) {
                // An even window reaches one further back than forward.
                let moves = [(0, distance), (distance, 0)];
                for &(from, to) in &moves[..if 2 * distance < size { 2 } else { 1 }] {
                    let place = move |layout: &mut Layout| layout.narrow(channel, SliceRange::span(to, len - distance));
                    total.write(place, Write::Add, squares.narrowed(channel, from, len - distance).into())?;
                }
            }
            let damped = composite!(Float, |x, total, share, power, k| x * (total * share + k).pow(power));
            let operands = &mut [self.into(), total.into(), (alpha / size as f64).into(), (-beta).into(), k.into()];
            Elementwise::new(damped, operands)?.storing(self.dtype()).run()
        })
    }

    /// Normalises each group of channels of `(batch, channel, ..)`. See [`crate::Tensor::group_norm`].
    ///
    /// # Errors
    /// If an operand is not `Float`, `groups` does not divide the channels, or the weight or the bias does not have one
    /// value a channel.
    #[track_caller]
    #[doc(alias = "instance_norm")]
    pub fn group_norm(
        &self,
        groups: usize,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<DynTensor> {
        op("group_norm", || {
            let shape = self.describe();
            ensure!(self.rank() >= 2, Shape, "the tensor must be (batch, channel, ..), but it is {shape}");
            let dtype = self.check_affine(1, weight, bias, eps)?;
            ensure!(
                groups > 0 && self.shape()[1].is_multiple_of(groups),
                Shape,
                "axis {} of {shape} does not split into {groups} equal groups",
                self.axis_name(1)
            );
            let width = self.shape()[1..].iter().product::<usize>() / groups;
            let rows = self.in_precision(dtype.accumulator())?.reshaped(&[self.shape()[0], groups, width])?;
            let normal = rows.normalised_rows(true, None, None, eps)?.reshaped(self.shape())?;
            let (weight, bias) = (self.per_channel(1, weight, 1.0)?, self.per_channel(1, bias, 0.0)?);
            scale_and_shift(normal.into(), 0.0.into(), weight, bias, dtype)
        })
    }

    /// Normalises each position of `channel` by the statistics given. See [`crate::Tensor::batch_norm`].
    ///
    /// # Errors
    /// If an operand is not `Float`, there is no such axis, or an operand does not have one value a channel.
    #[track_caller]
    pub fn batch_norm(
        &self,
        channel: isize,
        mean: &DynTensor,
        variance: &DynTensor,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<DynTensor> {
        op("batch_norm", || {
            let channel = self.axis(channel)?;
            let dtype = self.check_affine(channel, weight, bias, eps)?;
            self.require_one_for_each(channel, "the mean", Some(mean))?;
            self.require_one_for_each(channel, "the variance", Some(variance))?;
            let wide = self.float_dtype_with(&[Some(mean), Some(variance), weight, bias])?.accumulator();
            let variance = variance.in_precision(wide)?.along_axis(channel, self.rank())?;
            let scale = inverse_deviation(&variance, self.per_channel(channel, weight, 1.0)?, eps)?;
            let (mean, bias) = (mean.along_axis(channel, self.rank())?, self.per_channel(channel, bias, 0.0)?);
            scale_and_shift(self.into(), mean.into(), scale.into(), bias, dtype)
        })
    }

    /// Normalises each position of `channel` by its own statistics. See [`crate::Tensor::batch_norm_train`].
    ///
    /// # Errors
    /// As for [`DynTensor::batch_norm`], and if a channel has fewer than two values.
    #[track_caller]
    pub fn batch_norm_train(
        &self,
        channel: isize,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<(DynTensor, BatchStatistics<DynTensor>)> {
        op("batch_norm_train", || {
            let channel = self.axis(channel)?;
            let dtype = self.check_affine(channel, weight, bias, eps)?;
            let others: AxisSet = (0..self.rank()).filter(|&axis| axis != channel).collect();
            let count: usize = others.iter().map(|&axis| self.shape()[axis]).product();
            ensure!(
                count > 1 || self.shape()[channel] == 0,
                Shape,
                "a variance needs at least 2 values, but {} has {count} for each position on axis {}",
                self.describe(),
                self.axis_name(channel)
            );

            let spread = |values: Option<&DynTensor>| values.map(|values| values.along_axis(channel, self.rank()));
            let (weight, bias) = (spread(weight).transpose()?, spread(bias).transpose()?);
            let norm = BatchNormOp { axes: others.clone(), eps, dtype };
            let (output, moments) = norm.apply(self, weight.as_ref(), bias.as_ref())?;
            let (mean, variance) = (moments.mean.squeezed(&others)?, moments.variance.squeezed(&others)?);
            Ok((output, BatchStatistics { mean, variance }))
        })
    }

    fn normalised_over(
        &self,
        axes: &[isize],
        centred: bool,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<DynTensor> {
        let axes = self.axes(axes)?;
        let order: Shape = (0..self.rank()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
        let (moved, first) = (self.permuted(&order), self.rank() - axes.len());
        let as_vector = |role: &str, values: Option<&DynTensor>| {
            let Some(values) = values else { return Ok(None) };
            let (wanted, shape, found) = (&moved.shape()[first..], self.describe(), values.describe());
            ensure!(
                values.shape() == wanted,
                Shape,
                "{role} must be {wanted:?}, as those axes of {shape} are, not {found}"
            );
            values.merged_from(0).map(Some)
        };
        let (weight, bias) = (as_vector("the weight", weight)?, as_vector("the bias", bias)?);
        let rows = moved.merged_from(first)?.normalised_rows(centred, weight.as_ref(), bias.as_ref(), eps)?;
        Ok(rows.reshaped(moved.shape())?.unpermuted(&order))
    }

    fn normalised_rows(
        &self,
        centred: bool,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<DynTensor> {
        if self.is_complex() && !centred {
            self.real()?.check_affine(self.axis(-1)?, weight.map(DynTensor::real).transpose()?.as_ref(), None, eps)?;
            let normal = self.div(self.square()?.mean_keep(&[-1])?.add(eps)?.sqrt()?)?;
            return weight.map_or(Ok(normal.clone()), |weight| normal.mul(weight));
        }
        let dtype = self.check_affine(self.axis(-1)?, weight, bias, eps)?;
        let (weight, bias) = (optional_in_precision(weight, dtype)?, optional_in_precision(bias, dtype)?);
        let inputs = [Some(&self.in_precision(dtype)?), weight.as_ref(), bias.as_ref()];
        fast(FastForm::Norm { centred, eps }, &inputs, norm_composite)
    }

    /// Checks what every norm takes, and gives the result's precision.
    fn check_affine(
        &self,
        axis: usize,
        weight: Option<&DynTensor>,
        bias: Option<&DynTensor>,
        eps: f64,
    ) -> Result<DType> {
        ensure!(eps >= 0.0, Value, "eps must be 0 or more, but it is {eps}");
        self.require_one_for_each(axis, "the weight", weight)?;
        self.require_one_for_each(axis, "the bias", bias)?;
        self.float_dtype_with(&[weight, bias])
    }

    /// `values` spread along `axis` of this tensor, or else `default`.
    fn per_channel(&self, axis: usize, values: Option<&DynTensor>, default: f64) -> Result<Operand<'static>> {
        values.map_or(Ok(default.into()), |values| Ok(values.along_axis(axis, self.rank())?.into()))
    }
}

fn norm_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::Norm { centred, eps }, &[Some(input), weight, bias]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    let (x, last) = (input.in_accumulator()?, input.rank() - 1);
    let width = x.shape()[last] as f64;
    let centre: Operand = if centred { x.reduced(Reduction::Sum, &[last])?.div(width)?.into() } else { 0.0.into() };
    let scale = inverse_deviation(&sum_of_squares(&x, centre.borrowed(), &[last])?.div(width)?, 1.0.into(), eps)?;
    let (weight, bias) = (x.per_channel(last, weight, 1.0)?, x.per_channel(last, bias, 0.0)?);
    let normalise = composite!(Float, |x, centre, scale, weight, bias| (x - centre) * scale * weight + bias);
    Elementwise::new(normalise, &mut [x.into(), centre, scale.into(), weight, bias])?.storing(input.dtype()).run()
}

fn sum_of_squares(x: &DynTensor, centre: Operand, axes: &[usize]) -> Result<DynTensor> {
    let square = composite!(Float, |x, centre| (x - centre) * (x - centre));
    Elementwise::new(square, &mut [x.into(), centre])?.reduce(Reduction::Sum, axes)
}

/// `weight / sqrt(variance + eps)`.
fn inverse_deviation(variance: &DynTensor, weight: Operand, eps: f64) -> Result<DynTensor> {
    let scale = composite!(Float, |variance, weight, eps| weight * (variance + eps).rsqrt());
    map(scale, [variance.into(), weight, eps.into()])
}

fn scale_and_shift(x: Operand, centre: Operand, scale: Operand, shift: Operand, dtype: DType) -> Result<DynTensor> {
    let affine = composite!(Float, |x, centre, scale, shift| (x - centre) * scale + shift);
    Elementwise::new(affine, &mut [x, centre, scale, shift])?.storing(dtype).run()
}
