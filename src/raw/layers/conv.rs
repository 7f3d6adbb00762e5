//! Convolution and its transpose. One axis is treated as two, of which the first has size 1.

use super::{optional_in_precision, window::Window};
use crate::{
    backend::{ConvGeometry, FastForm},
    base::{DType, Layout, Result, Scalar, element_count, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, Write, access::tensor_list, fast, op},
};

/// The numbers in a [`ConvOptions`](crate::options::ConvOptions), which converts into this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvSettings {
    pub(crate) geometry: ConvGeometry,
    pub(crate) output_padding: [usize; 2],
}

impl ConvSettings {
    /// The same steps along the width, for images of height 1.
    fn along_one_axis(self) -> Result<ConvSettings> {
        let ConvSettings { geometry: ConvGeometry { stride, padding, dilation, groups }, output_padding } = self;
        for (name, [first, second]) in
            [("stride", stride), ("padding", padding), ("dilation", dilation), ("output padding", output_padding)]
        {
            ensure!(first == second, Value, "there is one axis to slide along, but the {name} is ({first}, {second})");
        }
        let geometry =
            ConvGeometry { stride: [1, stride[1]], padding: [0, padding[1]], dilation: [1, dilation[1]], groups };
        Ok(ConvSettings { geometry, output_padding: [0, output_padding[1]] })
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
        op("conv1d", || Operands::checked(self, weight, bias, 1)?.convolve(options.into().along_one_axis()?))
    }

    /// Slides `weight`, `(out, in / groups, rows, columns)`, over `(batch, in, height, width)`.
    /// See [`crate::Tensor::conv2d`].
    ///
    /// # Errors
    /// If an operand is not `Float`, the shapes are not as above, the bias is not `(out,)`, the groups do not divide
    /// the channels, the kernel does not fit the padded input, or a stride or a dilation is 0.
    #[track_caller]
    pub fn conv2d(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        options: impl Into<ConvSettings>,
    ) -> Result<DynTensor> {
        op("conv2d", || Operands::checked(self, weight, bias, 2)?.convolve(options.into()))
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
        op("conv_transpose1d", || Operands::checked(self, weight, bias, 1)?.spread(options.into().along_one_axis()?))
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
        op("conv_transpose2d", || Operands::checked(self, weight, bias, 2)?.spread(options.into()))
    }
}

/// Operands of the right kind and rank, as the user gave them.
struct Operands<'a> {
    x: &'a DynTensor,
    weight: &'a DynTensor,
    bias: Option<&'a DynTensor>,
    dtype: DType,
}

impl<'a> Operands<'a> {
    fn checked(x: &'a DynTensor, weight: &'a DynTensor, bias: Option<&'a DynTensor>, sliding: usize) -> Result<Self> {
        ensure!(
            x.rank() == sliding + 2 && weight.rank() == sliding + 2,
            Shape,
            "the input must be (batch, channel, {}) and the weight of that rank, but they are {} and {}",
            if sliding == 1 { "length" } else { "height, width" },
            x.describe(),
            weight.describe()
        );
        Ok(Operands { x, weight, bias, dtype: x.float_dtype_with(&[Some(weight), bias])? })
    }

    fn convolve(self, settings: ConvSettings) -> Result<DynTensor> {
        let (geometry, extra) = (settings.geometry, settings.output_padding);
        ensure!(extra == [0, 0], Value, "only a transposed convolution takes an output padding");
        self.check_channels(geometry.groups, self.weight.shape()[1].saturating_mul(geometry.groups))?;
        self.weight.require_one_for_each(0, "the bias", self.bias)?;
        let (x, weight) = (as_images(self.x, self.dtype)?, as_images(self.weight, self.dtype)?);
        let mut shape = [x.shape()[0], weight.shape()[0], 1, 1];
        let (windows, missing) = (windows(geometry, &weight), 4 - self.x.rank());
        for axis in 2..self.x.rank() {
            shape[axis + missing] = windows[axis + missing - 2].count(self.x, axis, false)?;
        }
        element_count(&shape)?;
        let bias = optional_in_precision(self.bias, self.dtype)?;
        self.in_own_rank(fast(FastForm::Conv(geometry), &[Some(&x), Some(&weight), bias.as_ref()], conv_composite)?)
    }

    /// One product gives what each element sends to each tap. Those are then added up, tap by tap, where they land.
    fn spread(self, settings: ConvSettings) -> Result<DynTensor> {
        let (groups, wide) = (settings.geometry.groups, self.dtype.accumulator());
        self.check_channels(groups, self.weight.shape()[0])?;
        let (x, weight) = (as_images(self.x, wide)?, as_images(self.weight, wide)?);
        let ([batch, inputs, height, width], [_, per_group, rows, columns]) = (image_shape(&x), image_shape(&weight));
        let outputs = element_count(&[per_group, groups])?;
        if let Some(bias) = self.bias {
            let shape = bias.describe();
            ensure!(bias.shape() == [outputs], Shape, "there are {outputs} output channels, but the bias is {shape}");
        }
        let [down, across] = windows(settings.geometry, &weight);
        let (canvas_height, kept_height) = self.spread_sizes(down, height, settings.output_padding[0])?;
        let (canvas_width, kept_width) = self.spread_sizes(across, width, settings.output_padding[1])?;

        let filters = weight.reshaped(&[groups, inputs / groups, per_group * rows * columns])?.transposed();
        let sent = filters.product(&x.reshaped(&[batch, groups, inputs / groups, height * width])?)?;
        let sent = sent.reshaped(&[batch, outputs, rows * columns, height, width])?;
        let mut canvas = x.constant(&[batch, outputs, canvas_height, canvas_width], 0.0)?;
        for tap in 0..rows * columns {
            let landing = move |layout: &mut Layout| {
                down.select_tap(layout, 2, tap / columns, height);
                across.select_tap(layout, 3, tap % columns, width);
            };
            canvas.write(landing, Write::Add, sent.viewed(move |layout| layout.select(2, tap)).into())?;
        }

        let kept = canvas.narrowed(2, down.padding, kept_height).narrowed(3, across.padding, kept_width);
        let bias: Operand = self.bias.map(|bias| bias.along_axis(1, 4)).transpose()?.map_or(0.0.into(), Into::into);
        let operands = &mut [kept.into(), bias];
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
            self.x.shape()[1] == expected,
            Shape,
            "axis {} of the input {x} is {}, but the weight {weight}{} takes {expected} channels",
            self.x.axis_name(1),
            self.x.shape()[1],
            if groups == 1 { String::new() } else { format!(" in {groups} groups") }
        );
        Ok(())
    }

    fn in_own_rank(&self, images: DynTensor) -> Result<DynTensor> {
        if self.x.rank() == 3 { images.squeezed(&[2]) } else { Ok(images) }
    }
}

fn as_images(x: &DynTensor, dtype: DType) -> Result<DynTensor> {
    let x = x.in_precision(dtype)?;
    if x.rank() == 3 { x.unsqueezed(2) } else { Ok(x) }
}

fn image_shape(images: &DynTensor) -> [usize; 4] {
    std::array::from_fn(|axis| images.shape()[axis])
}

/// The windows along the height and the width.
fn windows(geometry: ConvGeometry, weight: &DynTensor) -> [Window; 2] {
    std::array::from_fn(|side| Window {
        kernel: weight.shape()[2 + side],
        stride: geometry.stride[side],
        padding: geometry.padding[side],
        dilation: geometry.dilation[side],
    })
}

/// Lays out what each tap meets as the rows of a matrix, and multiplies.
///
/// Joining the taps, where one overlapping view would do, makes the gradient a few strided additions and no scatter.
fn conv_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::Conv(geometry), &[Some(x), Some(weight), bias]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    let ([outputs, per_group, rows, columns], groups) = (image_shape(weight), geometry.groups);
    let [down, across] = windows(geometry, weight);
    let (batch, height, width) = (x.shape()[0], down.count(x, 2, false)?, across.count(x, 3, false)?);
    let padded = x.in_accumulator()?.surrounded(geometry.padding.map(|margin| (margin, margin)), 0.0)?;
    let met_by = |tap: usize| {
        padded.viewed(move |layout| {
            down.select_tap(layout, 2, tap / columns, height);
            across.select_tap(layout, 3, tap % columns, width);
            layout.insert_axis(2, 1, 1);
        })
    };
    let taps = tensor_list(rows * columns, met_by)?;
    let depth = per_group * taps.len();
    let patches = DynTensor::joined(&taps.iter().collect::<Vec<_>>(), 2)?;
    let patches = patches.reshaped(&[batch, groups, depth, height * width])?;

    let (filters, one) = (weight.in_accumulator()?.reshaped(&[groups, outputs / groups, depth])?, Scalar::Int(1));
    let bias = bias.map(|bias| bias.reshaped(&[groups, outputs / groups, 1])).transpose()?;
    let output = filters.scaled_product(&patches, one, bias.as_ref().map(|bias| (bias, one)))?;
    output.in_precision(x.dtype())?.reshaped(&[batch, outputs, height, width])
}
