//! Convolutions and their transposes.

use super::{Module, Param};
use crate::shape::{Convolution, Convolve, ConvolveTransposed, Length, PerSide};
use crate::{ConvOptions, Cpu, Device, Dim, Dims, Float, Rng, Tensor};

type Channels<Options, A> = <Options as Convolution>::Channels<A>;
type Rows<Kernel> = <<Kernel as PerSide>::Height as Length>::Axis;
type Columns<Kernel> = <<Kernel as PerSide>::Width as Length>::Axis;
type Weight1d<All, PerGroup, Kernel, Options> = (All, Channels<Options, PerGroup>, <Kernel as Length>::Axis);
type Weight2d<All, PerGroup, Kernel, Options> = (All, Channels<Options, PerGroup>, Rows<Kernel>, Columns<Kernel>);

/// Learned filters that slide along a sequence: `(Batch, In, Time)` gives `(Batch, Out, Time)`, with `Time` resized.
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
pub struct Conv1d<In: Dim, Out: Dim, Kernel: Length, Options: Convolution = ConvOptions, Dev: Device = Cpu> {
    /// `(Out, In, Kernel)`. With groups, the second axis is one group's inputs.
    pub weight: Param<Weight1d<Out, In, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, dilation and groups.
    pub options: Options,
    inputs: In,
}

/// Learned filters that slide over images: `(Batch, In, Height, Width)` gives `(Batch, Out, Height, Width)`, resized.
///
/// `Kernel` is `usize`, a `Const` or a pair of these, and `Options` is a [`ConvOptions`]. A fixed height or width stays
/// fixed if those are `Const`, and one that is sized at run time keeps its name.
///
/// ```
/// # use dimwise::{nn::Conv2d, prelude::*};
/// dims! { Batch, Rgb = 3, Channel }
/// type Halving = ConvOptions<Const<2>, Const<1>>;
/// let options = ConvOptions::new().stride(Const::<2>).padding(Const::<1>);
/// let conv: Conv2d<Rgb, Channel, Const<3>, Halving> = Conv2d::new(Rgb, Channel(8), Const, options, &mut Rng::new(0), &Cpu);
/// let images = Float::ones((Batch(2), Rgb, Const::<28>, Const::<28>), &Cpu);
/// assert_eq!(conv.forward(&images).dims(), (Batch(2), Channel(8), Const::<14>, Const::<14>));
/// ```
#[derive(Clone, Debug, Module)]
pub struct Conv2d<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution = ConvOptions, Dev: Device = Cpu> {
    /// `(Out, In, Rows, Columns)`. With groups, the second axis is one group's inputs.
    pub weight: Param<Weight2d<Out, In, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Out,), Dev>>,
    /// The stride, padding, dilation and groups.
    pub options: Options,
    inputs: In,
}

/// The transpose of [`Conv1d`]: `(Batch, In, Time)` gives `(Batch, Out, Time)`, which a stride lengthens.
///
/// With groups, a fixed `Out` becomes `Dyn`.
///
/// ```
/// # use dimwise::{nn::ConvTranspose1d, prelude::*};
/// dims! { Batch, Hidden, Time }
/// let up = ConvTranspose1d::new(Hidden(8), One, 4, ConvOptions::new().stride(4), &mut Rng::new(0), &Cpu);
/// assert_eq!(up.forward(&Float::ones((Batch(2), Hidden(8), Time(5)), &Cpu)).dims(), (Batch(2), One, Time(20)));
/// ```
#[derive(Clone, Debug, Module)]
pub struct ConvTranspose1d<In: Dim, Out: Dim, Kernel: Length, Options: Convolution = ConvOptions, Dev: Device = Cpu> {
    /// `(In, Out, Kernel)`. With groups, the second axis is one group's outputs.
    pub weight: Param<Weight1d<In, Out, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Channels<Options, Out>,), Dev>>,
    /// The stride, padding, output padding, dilation and groups.
    pub options: Options,
}

/// The transpose of [`Conv2d`]: `(Batch, In, Height, Width)` gives `(Batch, Out, Height, Width)`, which a stride enlarges.
///
/// With groups, a fixed `Out` becomes `Dyn`.
///
/// ```
/// # use dimwise::{nn::ConvTranspose2d, prelude::*};
/// dims! { Batch, Channel, Rgb = 3 }
/// let doubling = ConvOptions::new().stride(Const::<2>);
/// let up = ConvTranspose2d::new(Channel(8), Rgb, Const::<2>, doubling, &mut Rng::new(0), &Cpu);
/// let features = Float::ones((Batch(1), Channel(8), Const::<7>, Const::<7>), &Cpu);
/// assert_eq!(up.forward(&features).dims(), (Batch(1), Rgb, Const::<14>, Const::<14>));
/// ```
#[derive(Clone, Debug, Module)]
pub struct ConvTranspose2d<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution = ConvOptions, Dev: Device = Cpu> {
    /// `(In, Out, Rows, Columns)`. With groups, the second axis is one group's outputs.
    pub weight: Param<Weight2d<In, Out, Kernel, Options>, Dev>,
    /// Added to each output channel.
    pub bias: Option<Param<(Channels<Options, Out>,), Dev>>,
    /// The stride, padding, output padding, dilation and groups.
    pub options: Options,
}

/// What the four layers have in common. `$shape` gives the shapes of the weight and the bias.
macro_rules! constructors {
    ($($Layer:ident<$Kernel:ident> { $($kept:ident)? } = |$inputs:ident, $outputs:ident, $kernel:ident, $per_group:pat_param| $shape:expr;)*) => {$(
        impl<In: Dim, Out: Dim, Kernel: $Kernel, Options: Convolution, Dev: Device> $Layer<In, Out, Kernel, Options, Dev> {
            /// A layer with a bias. As in PyTorch, all its values are uniform within `1 / √fan_in` of zero, where
            /// `fan_in` is the product of the weight's sizes after the first.
            ///
            /// # Panics
            /// If the groups do not divide the inputs and the outputs.
            #[track_caller]
            pub fn new($inputs: In, $outputs: Out, $kernel: Kernel, options: Options, rng: &mut Rng, device: &Dev) -> Self {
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

constructors! {
    Conv1d<Length> { inputs } = |inputs, outputs, kernel, (read, _)| ((outputs, read, kernel.to_axis()), outputs);
    Conv2d<PerSide> { inputs } = |inputs, outputs, kernel, (read, _)| {
        let (rows, columns) = kernel.to_axes();
        ((outputs, read, rows, columns), outputs)
    };
    ConvTranspose1d<Length> {} = |inputs, outputs, kernel, (_, written)| {
        ((inputs, written, kernel.to_axis()), Options::channels(outputs, outputs.size()))
    };
    ConvTranspose2d<PerSide> {} = |inputs, outputs, kernel, (_, written)| {
        let (rows, columns) = kernel.to_axes();
        ((inputs, written, rows, columns), Options::channels(outputs, outputs.size()))
    };
}

/// The number of channels in each of `groups` equal groups.
#[track_caller]
pub(super) fn per_group(layer: &str, channels: impl Dim, groups: usize) -> usize {
    let size = channels.size();
    assert!(groups > 0 && size.is_multiple_of(groups), "{layer}: {size} channels do not form {groups} equal groups");
    size / groups
}

impl<In: Dim, Out: Dim, Kernel: Length, Options: Convolution, Dev: Device> Conv1d<In, Out, Kernel, Options, Dev> {
    /// The axis of the channels that the layer reads.
    pub fn inputs(&self) -> In {
        self.inputs
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv1d`].
    #[track_caller]
    pub fn forward<Batch: Dim, Time: Dim, Convolved: Dims>(
        &self,
        x: &Tensor<Float, (Batch, In, Time), Dev>,
    ) -> Tensor<Float, Convolved, Dev>
    where
        (Batch, In, Time): Convolve<Weight1d<Out, In, Kernel, Options>, Options, Convolved = Convolved>,
    {
        x.conv1d(&self.weight, self.bias.as_deref(), self.options)
    }
}

impl<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution, Dev: Device> Conv2d<In, Out, Kernel, Options, Dev> {
    /// The axis of the channels that the layer reads.
    pub fn inputs(&self) -> In {
        self.inputs
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv2d`].
    #[track_caller]
    pub fn forward<Batch: Dim, Height: Dim, Width: Dim, Convolved: Dims>(
        &self,
        x: &Tensor<Float, (Batch, In, Height, Width), Dev>,
    ) -> Tensor<Float, Convolved, Dev>
    where
        (Batch, In, Height, Width): Convolve<Weight2d<Out, In, Kernel, Options>, Options, Convolved = Convolved>,
    {
        x.conv2d(&self.weight, self.bias.as_deref(), self.options)
    }
}

impl<In: Dim, Out: Dim, Kernel: Length, Options: Convolution, Dev: Device>
    ConvTranspose1d<In, Out, Kernel, Options, Dev>
{
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose1d`].
    #[track_caller]
    pub fn forward<Batch: Dim, Time: Dim, Spread: Dims>(
        &self,
        x: &Tensor<Float, (Batch, In, Time), Dev>,
    ) -> Tensor<Float, Spread, Dev>
    where
        (Batch, In, Time): ConvolveTransposed<
                Weight1d<In, Out, Kernel, Options>,
                Options,
                Channel = Channels<Options, Out>,
                Spread = Spread,
            >,
    {
        x.conv_transpose1d(&self.weight, self.bias.as_deref(), self.options)
    }
}

impl<In: Dim, Out: Dim, Kernel: PerSide, Options: Convolution, Dev: Device>
    ConvTranspose2d<In, Out, Kernel, Options, Dev>
{
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::conv_transpose2d`].
    #[track_caller]
    pub fn forward<Batch: Dim, Height: Dim, Width: Dim, Spread: Dims>(
        &self,
        x: &Tensor<Float, (Batch, In, Height, Width), Dev>,
    ) -> Tensor<Float, Spread, Dev>
    where
        (Batch, In, Height, Width): ConvolveTransposed<
                Weight2d<In, Out, Kernel, Options>,
                Options,
                Channel = Channels<Options, Out>,
                Spread = Spread,
            >,
    {
        x.conv_transpose2d(&self.weight, self.bias.as_deref(), self.options)
    }
}
