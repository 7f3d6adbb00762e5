//! Convolution of volumes, and its transpose.

use super::conv::{Channels, constructors, per_group, spread_by};
use super::{Module, Param};
use crate::shape::{Convolution, Convolve, ConvolveTransposed, IntoDim, Length, PerSide, Volumes};
use crate::{
    Cpu, Device, Dim, Dims, Float, Rng, Tensor,
    options::{ConvOptions, RunTimeConvOptions},
};

type AxisOf<L> = <L as Length>::Axis;
type Weight<All, PerGroup, Kernel, Options> = (
    All,
    Channels<Options, PerGroup>,
    AxisOf<<Kernel as PerSide>::Depth>,
    AxisOf<<Kernel as PerSide>::Height>,
    AxisOf<<Kernel as PerSide>::Width>,
);

/// Learned filters that slide through volumes: `(.., In, Depth, Height, Width)` gives
/// `(.., Out, Depth, Height, Width)`, resized.
///
/// The type parameters are as for [`Conv2d`](super::Conv2d).
///
/// ```
/// # use dimwise::{nn::Conv3d, prelude::*};
/// dims! { Batch, Rgb = 3, Channel, Frame, Height, Width }
/// let options = ConvOptions::new().stride((1, 2, 2)).padding(1);
/// let conv = Conv3d::new(Rgb, Channel(8), 3, options, &mut Rng::new(0), &Cpu);
/// let clips = Float::ones((Batch(2), Rgb, Frame(4), Height(8), Width(6)), &Cpu);
/// assert_eq!(conv.forward(&clips).dims(), (Batch(2), Channel(8), Frame(4), Height(4), Width(3)));
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct Conv3d<
    In: Dim,
    Out: Dim,
    Dev: Device = Cpu,
    Kernel: PerSide = (usize, usize, usize),
    Options: Convolution = RunTimeConvOptions,
> {
    /// `(Out, In, Planes, Rows, Columns)`. With groups, the second axis is one group's inputs.
    pub weight: Param<Weight<Out, In, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, dilation and groups.
    pub options: Options,
}

/// The transpose of [`Conv3d`], whose last three axes a stride enlarges.
///
/// ```
/// # use dimwise::{nn::ConvTranspose3d, prelude::*};
/// dims! { Channel, Depth, Height, Width }
/// let up = ConvTranspose3d::new(Channel(8), One, 2, ConvOptions::new().stride(2), &mut Rng::new(0), &Cpu);
/// let features = Float::ones((Channel(8), Depth(1), Height(2), Width(3)), &Cpu);
/// assert_eq!(up.forward(&features).dims(), (One, Depth(2), Height(4), Width(6)));
/// ```
#[derive(Clone, Debug, Module)]
pub struct ConvTranspose3d<
    In: Dim,
    Out: Dim,
    Dev: Device = Cpu,
    Kernel: PerSide = (usize, usize, usize),
    Options: Convolution = RunTimeConvOptions<(usize, usize)>,
> {
    /// `(In, Out, Planes, Rows, Columns)`. With groups, the second axis is one group's outputs.
    pub weight: Param<Weight<In, Out, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, output padding, dilation and groups.
    pub options: Options,
    outputs: Out,
}

impl<In: Dim, Out: Dim, Dev: Device> Conv3d<In, Out, Dev> {
    /// A layer with a bias, as for [`Conv2d::new`](super::Conv2d::new).
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        outputs: impl IntoDim<Out>,
        kernel: impl PerSide,
        options: ConvOptions<impl PerSide, impl PerSide, impl PerSide, impl Into<usize>>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::new_fixed(inputs, outputs, kernel.sides3d().into(), options.at_run_time(), rng, device)
    }
}

impl<In: Dim, Out: Dim, Dev: Device> ConvTranspose3d<In, Out, Dev> {
    /// A layer with a bias, as for [`Conv2d::new`](super::Conv2d::new).
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        outputs: impl IntoDim<Out>,
        kernel: impl PerSide,
        options: ConvOptions<impl PerSide, impl PerSide, impl PerSide, impl Into<usize>, impl PerSide>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::new_fixed(inputs, outputs, kernel.sides3d().into(), options.transposed_at_run_time(), rng, device)
    }
}

constructors! {
    Conv3d<PerSide> {} = |inputs, outputs, kernel, (read, _)| {
        (weight_dims::<_, In, _, Options>(outputs, read, kernel), outputs)
    };
    ConvTranspose3d<PerSide> { outputs } = |inputs, outputs, kernel, (_, written)| {
        (weight_dims::<_, Out, _, Options>(inputs, written, kernel), outputs)
    };
}

#[track_caller]
fn weight_dims<All, PerGroup: Dim, Kernel: PerSide, Options: Convolution>(
    all: All,
    per_group: Channels<Options, PerGroup>,
    kernel: Kernel,
) -> Weight<All, PerGroup, Kernel, Options> {
    let [planes, rows, columns] = kernel.sides3d();
    (all, per_group, Dim::nearest(planes), Dim::nearest(rows), Dim::nearest(columns))
}

impl<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution, Dev: Device> Conv3d<In, Out, Dev, Kernel, Options> {
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv3d`].
    #[track_caller]
    pub fn forward<D: Volumes<In>, Convolved: Dims>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, Convolved, Dev>
    where
        D::Checked: Convolve<Weight<Out, In, Kernel, Options>, Options, Convolved = Convolved>,
    {
        x.retyped(x.dims().checked()).conv3d(&self.weight, self.bias.as_deref(), self.options)
    }
}

impl<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution, Dev: Device>
    ConvTranspose3d<In, Out, Dev, Kernel, Options>
{
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose3d`].
    #[track_caller]
    pub fn forward<D: Volumes<In>, Spread: Dims>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, Spread, Dev>
    where
        D::Checked: ConvolveTransposed<Weight<In, Out, Kernel, Options>, Options, SpreadAs<Out> = Spread>,
    {
        spread_by!(self, x, conv_transpose3d)
    }
}
