//! Convolutions and their transposes.

use super::{Module, Param};
use crate::shape::{Convolution, Convolve, ConvolveTransposed, IntoDim, Length, PerSide, Planes, Signals};
use crate::{
    Cpu, Device, Dim, Dims, Float, Rng, Tensor,
    options::{ConvOptions, RunTimeConvOptions},
};

pub(super) type Channels<Options, A> = <Options as Convolution>::Channels<A>;
type Rows<Kernel> = <<Kernel as PerSide>::Height as Length>::Axis;
type Columns<Kernel> = <<Kernel as PerSide>::Width as Length>::Axis;
type Weight1d<All, PerGroup, Kernel, Options> = (All, Channels<Options, PerGroup>, <Kernel as Length>::Axis);
type Weight2d<All, PerGroup, Kernel, Options> = (All, Channels<Options, PerGroup>, Rows<Kernel>, Columns<Kernel>);

/// Learned filters that slide along a sequence: `(.., In, Time)` gives `(.., Out, Time)`, with `Time` resized.
///
/// The type parameters are as for [`Conv2d`].
///
/// ```
/// # use dimwise::{nn::Conv1d, prelude::*};
/// dims! { Batch, Mel = 80, Hidden, Time }
/// let conv = Conv1d::new(Mel, Hidden(8), 3, ConvOptions::new().stride(2).padding(1), &mut Rng::new(0), &Cpu);
/// assert_eq!(conv.forward(&Float::ones((Batch(2), Mel, Time(10)), &Cpu)).dims(), (Batch(2), Hidden(8), Time(5)));
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct Conv1d<
    In: Dim,
    Out: Dim,
    Dev: Device = Cpu,
    Kernel: Length = usize,
    Options: Convolution = RunTimeConvOptions,
> {
    /// `(Out, In, Kernel)`. With groups, the second axis is one group's inputs.
    pub weight: Param<Weight1d<Out, In, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, dilation and groups.
    pub options: Options,
}

/// Learned filters that slide over images: `(.., In, Height, Width)` gives `(.., Out, Height, Width)`, resized.
///
/// In `Conv2d<In, Out>`, the kernel and the [options](ConvOptions) are values, so one type serves every stride.
/// A height or a width that is sized at run time keeps its name, and a fixed one becomes `Dyn`.
///
/// ```
/// # use dimwise::{nn::Conv2d, prelude::*};
/// dims! { Batch, Rgb = 3, Channel, Height, Width }
/// let halving = ConvOptions::new().stride(2).padding(1);
/// let conv: Conv2d<Rgb, Channel> = Conv2d::new(Rgb, Channel(8), 3, halving, &mut Rng::new(0), &Cpu);
/// let images = Float::ones((Batch(2), Rgb, Height(28), Width(20)), &Cpu);
/// assert_eq!(conv.forward(&images).dims(), (Batch(2), Channel(8), Height(14), Width(10)));
/// ```
///
/// For a fixed size to stay fixed, give `Const` lengths to [`Conv2d::new_fixed`], which keeps them in the layer's type.
///
/// ```
/// # use dimwise::{nn::Conv2d, prelude::*};
/// # dims! { Batch, Rgb = 3, Channel }
/// type Halving = Conv2d<Rgb, Channel, Cpu, Const<3>, ConvOptions<Const<2>, Const<1>>>;
/// let options = ConvOptions::new().stride(Const).padding(Const);
/// let conv: Halving = Conv2d::new_fixed(Rgb, Channel(8), Const, options, &mut Rng::new(0), &Cpu);
/// let images = Float::ones((Batch(2), Rgb, Const::<28>, Const::<28>), &Cpu);
/// assert_eq!(conv.forward(&images).dims(), (Batch(2), Channel(8), Const::<14>, Const::<14>));
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct Conv2d<
    In: Dim,
    Out: Dim,
    Dev: Device = Cpu,
    Kernel: PerSide = (usize, usize),
    Options: Convolution = RunTimeConvOptions,
> {
    /// `(Out, In, Rows, Columns)`. With groups, the second axis is one group's inputs.
    pub weight: Param<Weight2d<Out, In, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, dilation and groups.
    pub options: Options,
}

/// The transpose of [`Conv1d`]: `(.., In, Time)` gives `(.., Out, Time)`, which a stride lengthens.
///
/// The type parameters are as for [`Conv2d`].
///
/// ```
/// # use dimwise::{nn::ConvTranspose1d, prelude::*};
/// dims! { Batch, Hidden, Time }
/// let up = ConvTranspose1d::new(Hidden(8), One, 4, ConvOptions::new().stride(4), &mut Rng::new(0), &Cpu);
/// assert_eq!(up.forward(&Float::ones((Batch(2), Hidden(8), Time(5)), &Cpu)).dims(), (Batch(2), One, Time(20)));
/// ```
#[derive(Clone, Debug, Module)]
pub struct ConvTranspose1d<
    In: Dim,
    Out: Dim,
    Dev: Device = Cpu,
    Kernel: Length = usize,
    Options: Convolution = RunTimeConvOptions<(usize, usize)>,
> {
    /// `(In, Out, Kernel)`. With groups, the second axis is one group's outputs.
    pub weight: Param<Weight1d<In, Out, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, output padding, dilation and groups.
    pub options: Options,
    outputs: Out,
}

/// The transpose of [`Conv2d`]: `(.., In, Height, Width)` gives `(.., Out, Height, Width)`, which a stride enlarges.
///
/// The type parameters are as for [`Conv2d`].
///
/// ```
/// # use dimwise::{nn::ConvTranspose2d, prelude::*};
/// dims! { Batch, Channel, Rgb = 3 }
/// let doubling = ConvOptions::new().stride(Const::<2>);
/// let up = ConvTranspose2d::new_fixed(Channel(8), Rgb, Const::<2>, doubling, &mut Rng::new(0), &Cpu);
/// let features = Float::ones((Batch(1), Channel(8), Const::<7>, Const::<7>), &Cpu);
/// assert_eq!(up.forward(&features).dims(), (Batch(1), Rgb, Const::<14>, Const::<14>));
/// ```
#[derive(Clone, Debug, Module)]
pub struct ConvTranspose2d<
    In: Dim,
    Out: Dim,
    Dev: Device = Cpu,
    Kernel: PerSide = (usize, usize),
    Options: Convolution = RunTimeConvOptions<(usize, usize)>,
> {
    /// `(In, Out, Rows, Columns)`. With groups, the second axis is one group's outputs.
    pub weight: Param<Weight2d<In, Out, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, output padding, dilation and groups.
    pub options: Options,
    outputs: Out,
}

impl<In: Dim, Out: Dim, Dev: Device> Conv1d<In, Out, Dev> {
    /// A layer with a bias, as for [`Conv2d::new`].
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        outputs: impl IntoDim<Out>,
        kernel: impl Length,
        options: ConvOptions<impl PerSide, impl PerSide, impl PerSide, impl Into<usize>>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::new_fixed(inputs, outputs, kernel.length(), options.at_run_time(), rng, device)
    }
}

impl<In: Dim, Out: Dim, Dev: Device> Conv2d<In, Out, Dev> {
    /// A layer with a bias. As in PyTorch, all its values are uniform within `1 / √fan_in` of zero, where `fan_in` is
    /// the product of the weight's sizes after the first.
    ///
    /// # Panics
    /// If the groups do not divide the inputs and the outputs.
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        outputs: impl IntoDim<Out>,
        kernel: impl PerSide,
        options: ConvOptions<impl PerSide, impl PerSide, impl PerSide, impl Into<usize>>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::new_fixed(inputs, outputs, kernel.sides().into(), options.at_run_time(), rng, device)
    }
}

impl<In: Dim, Out: Dim, Dev: Device> ConvTranspose1d<In, Out, Dev> {
    /// A layer with a bias, as for [`Conv2d::new`].
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        outputs: impl IntoDim<Out>,
        kernel: impl Length,
        options: ConvOptions<impl PerSide, impl PerSide, impl PerSide, impl Into<usize>, impl PerSide>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::new_fixed(inputs, outputs, kernel.length(), options.transposed_at_run_time(), rng, device)
    }
}

impl<In: Dim, Out: Dim, Dev: Device> ConvTranspose2d<In, Out, Dev> {
    /// A layer with a bias, as for [`Conv2d::new`].
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        outputs: impl IntoDim<Out>,
        kernel: impl PerSide,
        options: ConvOptions<impl PerSide, impl PerSide, impl PerSide, impl Into<usize>, impl PerSide>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::new_fixed(inputs, outputs, kernel.sides().into(), options.transposed_at_run_time(), rng, device)
    }
}

/// What the layers have in common. `$shape` gives the shapes of the weight and the bias.
macro_rules! constructors {
    ($($Layer:ident<$Kernel:ident> { $($kept:ident)? } = |$inputs:ident, $outputs:ident, $kernel:ident, $per_group:pat_param| $shape:expr;)*) => {$(
        impl<In: Dim, Out: Dim, Kernel: $Kernel, Options: Convolution, Dev: Device> $Layer<In, Out, Dev, Kernel, Options> {
            /// As [`new`](Self::new), with the types of `kernel` and `options` kept, so that fixed sizes stay fixed.
            ///
            /// # Panics
            /// If the groups do not divide the inputs and the outputs.
            #[track_caller]
            pub fn new_fixed(
                $inputs: impl IntoDim<In>,
                $outputs: impl IntoDim<Out>,
                $kernel: Kernel,
                options: Options,
                rng: &mut Rng,
                device: &Dev,
            ) -> Self {
                let ($inputs, $outputs) = ($inputs.into_dim(), $outputs.into_dim());
                let (layer, groups) = (stringify!($Layer), options.group_count());
                let $per_group = (
                    Options::channels($inputs, per_group(layer, $inputs, groups)),
                    Options::channels($outputs, per_group(layer, $outputs, groups)),
                );
                let (weight, bias) = $shape;
                let fan_in = weight.sizes()[1..].iter().product();
                let weight = Param::for_fan_in(weight, fan_in, rng, device);
                $Layer { weight, bias: Some(Param::for_fan_in((bias,), fan_in, rng, device)), options, $($kept)? }
            }

            /// The same layer, less its bias, as before a batch norm.
            pub fn without_bias(self) -> Self {
                $Layer { bias: None, ..self }
            }
        }
    )*};
}

pub(super) use constructors;

constructors! {
    Conv1d<Length> {} = |inputs, outputs, kernel, (read, _)| ((outputs, read, kernel.to_axis()), outputs);
    Conv2d<PerSide> {} = |inputs, outputs, kernel, (read, _)| {
        let (rows, columns) = kernel.to_axes();
        ((outputs, read, rows, columns), outputs)
    };
    ConvTranspose1d<Length> { outputs } = |inputs, outputs, kernel, (_, written)| {
        ((inputs, written, kernel.to_axis()), outputs)
    };
    ConvTranspose2d<PerSide> { outputs } = |inputs, outputs, kernel, (_, written)| {
        let (rows, columns) = kernel.to_axes();
        ((inputs, written, rows, columns), outputs)
    };
}

/// The body of a transposed layer's `forward`. With groups the op knows only one group's outputs, so a fixed name for all
/// of them is taken off the bias, and put on the result.
macro_rules! spread_by {
    ($layer:ident, $x:ident, $op:ident) => {{
        let x = $x.retyped($x.dims().checked());
        let bias = $layer.bias.as_ref().map(|bias| bias.retyped((Dim::nearest($layer.outputs.size()),)));
        let spread = x.$op(&$layer.weight, bias.as_ref(), $layer.options);
        spread.retyped(x.dims().spread_as($layer.outputs, spread.as_dyn().shape()))
    }};
}

pub(super) use spread_by;

/// The number of channels in each of `groups` equal groups.
#[track_caller]
pub(super) fn per_group(layer: &str, channels: impl Dim, groups: usize) -> usize {
    let size = channels.size();
    assert!(groups > 0 && size.is_multiple_of(groups), "{layer}: {size} channels do not form {groups} equal groups");
    size / groups
}

impl<In: Dim, Out: Dim, Kernel: Length, Options: Convolution, Dev: Device> Conv1d<In, Out, Dev, Kernel, Options> {
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv1d`].
    #[track_caller]
    pub fn forward<D: Signals<In>, Convolved: Dims>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, Convolved, Dev>
    where
        D::Checked: Convolve<Weight1d<Out, In, Kernel, Options>, Options, Convolved = Convolved>,
    {
        x.retyped(x.dims().checked()).conv1d(&self.weight, self.bias.as_deref(), self.options)
    }
}

impl<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution, Dev: Device> Conv2d<In, Out, Dev, Kernel, Options> {
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv2d`].
    #[track_caller]
    pub fn forward<D: Planes<In>, Convolved: Dims>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, Convolved, Dev>
    where
        D::Checked: Convolve<Weight2d<Out, In, Kernel, Options>, Options, Convolved = Convolved>,
    {
        x.retyped(x.dims().checked()).conv2d(&self.weight, self.bias.as_deref(), self.options)
    }
}

impl<In: Dim, Out: Dim, Kernel: Length, Options: Convolution, Dev: Device>
    ConvTranspose1d<In, Out, Dev, Kernel, Options>
{
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose1d`].
    #[track_caller]
    pub fn forward<D: Signals<In>, Spread: Dims>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, Spread, Dev>
    where
        D::Checked: ConvolveTransposed<Weight1d<In, Out, Kernel, Options>, Options, SpreadAs<Out> = Spread>,
    {
        spread_by!(self, x, conv_transpose1d)
    }
}

impl<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution, Dev: Device>
    ConvTranspose2d<In, Out, Dev, Kernel, Options>
{
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose2d`].
    #[track_caller]
    pub fn forward<D: Planes<In>, Spread: Dims>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, Spread, Dev>
    where
        D::Checked: ConvolveTransposed<Weight2d<In, Out, Kernel, Options>, Options, SpreadAs<Out> = Spread>,
    {
        spread_by!(self, x, conv_transpose2d)
    }
}
