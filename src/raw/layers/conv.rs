//! Convolution and its transpose. Devices convolve images, so one axis or three are laid out as two.

use super::{
    optional_in_precision,
    patches::selecting_tap,
    window::{Lengths, Window, Windows},
};
use crate::{
    backend::{ConvGeometry, FastForm},
    base::{Class, DType, Result, Scalar, Shape, element_count, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, PadMode, Write, fast, op},
};

/// The numbers in a [`ConvOptions`](crate::options::ConvOptions), which converts into this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvSettings {
    pub(crate) stride: Lengths,
    pub(crate) padding: Lengths,
    pub(crate) dilation: Lengths,
    pub(crate) output_padding: Lengths,
    pub(crate) groups: usize,
    pub(crate) keeps_size: bool,
    pub(crate) padding_mode: PadMode,
}

impl ConvSettings {
    fn windows(&self, kernel: &[usize]) -> Result<Windows> {
        let along = |lengths: Lengths, name| lengths.along(kernel.len(), "slide along", name);
        let (stride, padding) = (along(self.stride, "stride")?, along(self.padding, "padding")?);
        let dilation = along(self.dilation, "dilation")?;
        let window = |(i, &kernel): (usize, &usize)| Window {
            kernel,
            stride: stride[i],
            padding: padding[i],
            dilation: dilation[i],
        };
        Ok(kernel.iter().enumerate().map(window).collect())
    }

    /// The windows over the last axes of `x`, and `x` with whatever padding is not equally many zeros on both sides.
    pub(super) fn padded(&self, x: &DynTensor, kernel: &[usize]) -> Result<(DynTensor, Windows)> {
        ensure!(self.output_padding == Lengths::all(0), Value, "only a transposed convolution takes an output padding");
        let (mut windows, mut widths) = (self.windows(kernel)?, Vec::new());
        for (axis, window) in (-(kernel.len() as isize)..).zip(&mut windows) {
            let mut odd = 0;
            if self.keeps_size {
                let stride = window.stride;
                ensure!(stride == 1, Value, "padding to the same size needs a stride of 1, but it is {stride}");
                let lost = window.reach()? - 1;
                (window.padding, odd) = (lost / 2, lost % 2);
            }
            let mut even = 0;
            if self.padding_mode != PadMode::Zeros {
                even = window.addressable(Some(window.padding))?;
                window.padding = 0;
            }
            if even + odd > 0 {
                widths.push((axis, even as isize, (even + odd) as isize));
            }
        }
        Ok((if widths.is_empty() { x.clone() } else { x.pad(&widths, self.padding_mode)? }, windows))
    }
}

impl DynTensor {
    /// Slides `weight`, `(out, in / groups, kernel)`, along `(batch, in, length)`. See [`crate::Tensor::conv1d`].
    ///
    /// # Errors
    /// As for [`DynTensor::conv2d`].
    #[track_caller]
    pub fn conv1d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv1d", || convolution([self, weight], bias, 1, Direction::Forward, options.into()))
    }

    /// Slides `weight`, `(out, in / groups, rows, columns)`, over `(batch, in, height, width)`.
    /// The batch may be left out. See [`crate::Tensor::conv2d`].
    ///
    /// # Errors
    /// If an operand is not `Float` or `Complex`, the shapes are not as above, the bias is not `(out,)`, the groups do
    /// not divide the channels, the kernel does not fit the padded input, or a stride or a dilation is 0.
    #[track_caller]
    pub fn conv2d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv2d", || convolution([self, weight], bias, 2, Direction::Forward, options.into()))
    }

    /// Slides `weight`, `(out, in / groups, planes, rows, columns)`, through `(batch, in, depth, height, width)`.
    /// See [`crate::Tensor::conv3d`].
    ///
    /// # Errors
    /// As for [`DynTensor::conv2d`].
    #[track_caller]
    pub fn conv3d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv3d", || convolution([self, weight], bias, 3, Direction::Forward, options.into()))
    }

    /// The transpose of [`DynTensor::conv1d`], with a weight of `(in, out / groups, kernel)`.
    /// See [`crate::Tensor::conv_transpose1d`].
    ///
    /// # Errors
    /// As for [`DynTensor::conv_transpose2d`].
    #[track_caller]
    pub fn conv_transpose1d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv_transpose1d", || convolution([self, weight], bias, 1, Direction::Transposed, options.into()))
    }

    /// The transpose of [`DynTensor::conv2d`], with a weight of `(in, out / groups, rows, columns)`.
    /// See [`crate::Tensor::conv_transpose2d`].
    ///
    /// # Errors
    /// As for [`DynTensor::conv2d`], and if the padding leaves no output, or the output padding is below neither the
    /// stride nor the dilation.
    #[track_caller]
    pub fn conv_transpose2d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv_transpose2d", || convolution([self, weight], bias, 2, Direction::Transposed, options.into()))
    }

    /// The transpose of [`DynTensor::conv3d`], with a weight of `(in, out / groups, planes, rows, columns)`.
    /// See [`crate::Tensor::conv_transpose3d`].
    ///
    /// # Errors
    /// As for [`DynTensor::conv_transpose2d`].
    #[track_caller]
    pub fn conv_transpose3d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv_transpose3d", || convolution([self, weight], bias, 3, Direction::Transposed, options.into()))
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Transposed,
}

/// Over `sliding` axes. Complex operands go part by part, so that each product of parts runs on the device's kernels.
fn convolution(
    [x, weight]: [&DynTensor; 2],
    bias: Option<&DynTensor>,
    sliding: usize,
    direction: Direction,
    settings: ConvSettings,
) -> Result<DynTensor> {
    let of_reals = |x: &DynTensor, weight: &DynTensor, bias: Option<&DynTensor>| {
        let operands = Operands::checked(x, weight, bias, sliding)?;
        match direction {
            Direction::Forward => operands.convolve(settings),
            Direction::Transposed => operands.spread(settings),
        }
    };
    if !(x.is_complex() || weight.is_complex() || bias.is_some_and(DynTensor::is_complex)) {
        return of_reals(x, weight, bias);
    }
    let parts = |operand: &DynTensor| {
        operand.require("each operand", &[Class::Float, Class::Complex])?;
        let planes = operand.to_complex()?;
        Ok([0, 1].map(|part| planes.planes()[part].clone().labelled(operand.labels())))
    };
    let ([a, b], [c, d], bias) = (parts(x)?, parts(weight)?, bias.map(parts).transpose()?);
    let shift = |part: usize| bias.as_ref().map(|parts| &parts[part]);
    let real = of_reals(&a, &c, shift(0))?.sub(of_reals(&b, &d, None)?)?;
    DynTensor::complex(&real, &of_reals(&a, &d, shift(1))?.add(of_reals(&b, &c, None)?)?)
}

/// Operands of the right kind and rank, as the user gave them.
struct Operands<'a> {
    x: &'a DynTensor,
    weight: &'a DynTensor,
    bias: Option<&'a DynTensor>,
    dtype: DType,
    /// The input's axis of channels, which is 0 if it has no batch.
    channel: usize,
}

impl<'a> Operands<'a> {
    fn checked(x: &'a DynTensor, weight: &'a DynTensor, bias: Option<&'a DynTensor>, sliding: usize) -> Result<Self> {
        ensure!(
            (sliding + 1..=sliding + 2).contains(&x.rank()) && weight.rank() == sliding + 2,
            Shape,
            "the input must be (batch, channel, {}), with or without the batch, and the weight have {} axes, but they \
             are {} and {}",
            ["length", "height, width", "depth, height, width"][sliding - 1],
            sliding + 2,
            x.describe(),
            weight.describe()
        );
        let (dtype, channel) = (x.float_dtype_with(&[Some(weight), bias])?, x.rank() - sliding - 1);
        Ok(Operands { x, weight, bias, dtype, channel })
    }

    fn convolve(self, settings: ConvSettings) -> Result<DynTensor> {
        let (x, windows) = settings.padded(self.x, &self.weight.shape()[2..])?;
        let groups = settings.groups;
        self.check_channels(groups, self.weight.shape()[1].saturating_mul(groups))?;
        self.weight.require_one_for_each(0, "the bias", self.bias)?;
        let mut shape = Shape::from_slice(x.shape());
        shape[self.channel] = self.weight.shape()[0];
        for (axis, window) in (self.channel + 1..).zip(&windows) {
            shape[axis] = window.count(&x, axis, false)?;
        }
        element_count(&shape)?;

        let (x, weight) = (self.with_batch(&x, self.dtype)?, self.weight.in_precision(self.dtype)?);
        let bias = optional_in_precision(self.bias, self.dtype)?;
        let over_images = |x: &DynTensor, weight: &DynTensor, sides: [Window; 2]| {
            let (stride, padding) = (sides.map(|side| side.stride), sides.map(|side| side.padding));
            let geometry = ConvGeometry { stride, padding, dilation: sides.map(|side| side.dilation), groups };
            fast(FastForm::Conv(geometry), &[Some(x), Some(weight), bias.as_ref()], conv_composite)
        };
        self.in_own_rank(match windows[..] {
            [along] => {
                let flat = Window { kernel: 1, stride: 1, padding: 0, dilation: 1 };
                over_images(&x.unsqueezed(2)?, &weight.unsqueezed(2)?, [flat, along])?.squeezed(&[2])?
            }
            [down, across] => over_images(&x, &weight, [down, across])?,
            // Each output plane is an image, whose channels are all the input planes that the kernel reaches there.
            _ => {
                let planes = x.swapped(1, 2).taps_of(1, &windows[..1], 3)?;
                let outer = [planes.shape()[0], planes.shape()[1]];
                let images = over_images(&planes.merged(2)?.merged(0)?, &weight.merged(1)?, [windows[1], windows[2]])?;
                images.unmerged(0, outer)?.swapped(1, 2)
            }
        })
    }

    /// One product gives what each element sends to each tap. Those are then added up, tap by tap, where they land.
    fn spread(self, settings: ConvSettings) -> Result<DynTensor> {
        ensure!(
            !settings.keeps_size && settings.padding_mode == PadMode::Zeros,
            Value,
            "a transposed convolution's padding is a length to cut off, so it takes no mode and cannot be `same`"
        );
        let (groups, wide) = (settings.groups, self.dtype.accumulator());
        let windows = settings.windows(&self.weight.shape()[2..])?;
        let extra = settings.output_padding.along(windows.len(), "slide along", "output padding")?;
        self.check_channels(groups, self.weight.shape()[0])?;
        let (x, weight) = (self.with_batch(self.x, wide)?, self.weight.in_precision(wide)?);
        let (batch, inputs, sizes) = (x.shape()[0], x.shape()[1], &x.shape()[2..]);
        let (per_group, taps) = (weight.shape()[1], element_count(&weight.shape()[2..])?);
        let outputs = element_count(&[per_group, groups])?;
        if let Some(bias) = self.bias {
            let shape = bias.describe();
            ensure!(bias.shape() == [outputs], Shape, "there are {outputs} output channels, but the bias is {shape}");
        }
        let (mut whole, mut kept) = (Shape::from_slice(&[batch, outputs]), Shape::new());
        for (side, &window) in windows.iter().enumerate() {
            let lengths = self.spread_sizes(window, sizes[side], extra[side])?;
            whole.push(lengths.0);
            kept.push(lengths.1);
        }

        let filters = weight.reshaped(&[groups, inputs / groups, per_group * taps])?.transposed();
        let sent = filters.product(&x.reshaped(&[batch, groups, inputs / groups, element_count(sizes)?])?)?;
        let sent = sent.reshaped(&[&[batch, outputs, taps], sizes].concat())?;
        let mut canvas = x.constant(&whole, 0.0)?;
        for tap in 0..taps {
            let landing = selecting_tap(&windows, 2, tap, sizes);
            canvas.write(landing, Write::Add, sent.viewed(move |layout| layout.select(2, tap)).into())?;
        }

        for (side, window) in windows.iter().enumerate() {
            canvas = canvas.narrowed(2 + side, window.padding, kept[side]);
        }
        let bias = self.bias.map(|bias| bias.along_axis(1, x.rank())).transpose()?;
        let bias: Operand = bias.map_or(0.0.into(), Into::into);
        let operands = &mut [canvas.into(), bias];
        let output = Elementwise::new(composite!(Float, |x, bias| x + bias), operands)?.storing(self.dtype).run()?;
        self.in_own_rank(output)
    }

    /// The length that `size` elements spread over, before and after the padding is cut off.
    fn spread_sizes(&self, window: Window, size: usize, extra: usize) -> Result<(usize, usize)> {
        let Window { stride, padding, dilation, .. } = window;
        let whole = window.addressable(window.span(size)?.checked_add(extra))?;
        ensure!(
            extra < stride.max(dilation),
            Value,
            "the output padding, {extra}, must be below the stride, {stride}, or the dilation, {dilation}"
        );
        let kept = whole.saturating_sub(padding.saturating_mul(2));
        let (x, weight) = (self.x.describe(), self.weight.describe());
        ensure!(
            size > 0 && kept > 0,
            Shape,
            "the input {x} and the weight {weight} leave no output at padding {padding}"
        );
        Ok((whole, kept))
    }

    fn check_channels(&self, groups: usize, expected: usize) -> Result<()> {
        let (x, weight) = (self.x.describe(), self.weight.describe());
        ensure!(
            groups > 0 && self.weight.shape()[0].is_multiple_of(groups),
            Shape,
            "axis {} of the weight {weight} does not split into {groups} equal groups",
            self.weight.axis_name(0)
        );
        ensure!(
            self.x.shape()[self.channel] == expected,
            Shape,
            "axis {} of the input {x} is {}, but the weight {weight}{} takes {expected} channels",
            self.x.axis_name(self.channel),
            self.x.shape()[self.channel],
            if groups == 1 { String::new() } else { format!(" in {groups} groups") }
        );
        Ok(())
    }

    fn with_batch(&self, x: &DynTensor, dtype: DType) -> Result<DynTensor> {
        let x = x.in_precision(dtype)?;
        if self.channel == 0 { x.unsqueezed(0) } else { Ok(x) }
    }

    fn in_own_rank(&self, batch: DynTensor) -> Result<DynTensor> {
        if self.channel == 0 { batch.squeezed(&[0]) } else { Ok(batch) }
    }
}

/// Lays out what each tap meets as the rows of a matrix, and multiplies.
fn conv_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::Conv(geometry), &[Some(x), Some(weight), bias]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    let ConvGeometry { stride, padding, dilation, groups } = geometry;
    let windows = [0, 1].map(|side| Window {
        kernel: weight.shape()[2 + side],
        stride: stride[side],
        padding: padding[side],
        dilation: dilation[side],
    });
    let patches = x.in_accumulator()?.taps_of(2, &windows, 2)?;
    let [batch, _, taps, height, width] = std::array::from_fn(|axis| patches.shape()[axis]);
    let (outputs, depth) = (weight.shape()[0], weight.shape()[1] * taps);
    let patches = patches.reshaped(&[batch, groups, depth, height * width])?;

    let (filters, one) = (weight.in_accumulator()?.reshaped(&[groups, outputs / groups, depth])?, Scalar::Int(1));
    let bias = bias.map(|bias| bias.reshaped(&[groups, outputs / groups, 1])).transpose()?;
    let output = filters.scaled_product(&patches, one, bias.as_ref().map(|bias| (bias, one)))?;
    output.in_precision(x.dtype())?.reshaped(&[batch, outputs, height, width])
}
