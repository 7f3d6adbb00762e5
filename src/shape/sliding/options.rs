//! Strides and paddings are values. Their types say whether a fixed size stays fixed.

use super::rules::Grouping;
use crate::raw::{ConvSettings, Lengths, PadMode, PoolSettings};
use crate::shape::gate::Inferred;
use crate::shape::{Const, Dim, Length};
use std::marker::PhantomData;

mod sealed {
    use super::{ConvOptions, Length, PoolOptions};

    pub trait Sealed {}

    impl<L: Length> Sealed for L {}
    impl<Height, Width> Sealed for (Height, Width) {}
    impl<Depth, Height, Width> Sealed for (Depth, Height, Width) {}
    impl<S, P, D, G, E> Sealed for ConvOptions<S, P, D, G, E> {}
    impl<K, S, P> Sealed for PoolOptions<K, S, P> {}
}

/// A [`Length`] for the height and one for the width: a pair, or one length for both. For volumes it is a triple, which
/// starts with the depth.
///
/// ```
/// # use dimwise::{prelude::*, shape::PerSide};
/// assert_eq!(Const::<3>.sides(), [3, 3]);
/// assert_eq!((2, Const::<1>).sides(), [2, 1]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a length or a pair of lengths",
    label = "expected a `usize`, a constant such as `Const::<2>`, or a pair of these"
)]
pub trait PerSide: sealed::Sealed + Copy + std::fmt::Debug + Send + Sync + 'static {
    /// The length along the depth of a volume.
    type Depth: Length;
    /// The length along the height.
    type Height: Length;
    /// The length along the width, or along the only axis.
    type Width: Length;

    /// The lengths as numbers.
    #[doc(hidden)]
    fn lengths(self) -> Lengths;

    /// The two lengths as numbers.
    ///
    /// # Panics
    /// If this is a triple of different lengths.
    #[track_caller]
    fn sides(self) -> [usize; 2] {
        let [height, width, _] = lengths_along(self.lengths(), 2);
        [height, width]
    }

    /// The three lengths as numbers, starting with the depth.
    ///
    /// # Panics
    /// If this is a pair of different lengths.
    #[track_caller]
    fn sides3d(self) -> [usize; 3] {
        lengths_along(self.lengths(), 3)
    }

    /// The two lengths as unnamed axes.
    #[doc(hidden)]
    fn to_axes(self) -> (<Self::Height as Length>::Axis, <Self::Width as Length>::Axis) {
        let [height, width] = self.sides();
        (Dim::nearest(height), Dim::nearest(width))
    }
}

#[track_caller]
fn lengths_along(lengths: Lengths, axes: usize) -> [usize; 3] {
    match lengths.along(axes, "slide along", "length") {
        Ok(lengths) => lengths,
        Err(error) => panic!("{error}"),
    }
}

// `Side` is `L` once that is known to be a length, so that no rule goes on to try a window of anything else.
#[diagnostic::do_not_recommend]
impl<L: Length<Axis: Inferred<Then<L> = Side>>, Side: Length> PerSide for L {
    type Depth = Side;
    type Height = Side;
    type Width = Side;

    fn lengths(self) -> Lengths {
        Lengths::all(self.length())
    }
}

#[diagnostic::do_not_recommend]
impl<Height: Length, Width: Length> PerSide for (Height, Width) {
    type Depth = Height;
    type Height = Height;
    type Width = Width;

    fn lengths(self) -> Lengths {
        Lengths::of(&[self.0.length(), self.1.length()])
    }
}

#[diagnostic::do_not_recommend]
impl<Depth: Length, Height: Length, Width: Length> PerSide for (Depth, Height, Width) {
    type Depth = Depth;
    type Height = Height;
    type Width = Width;

    fn lengths(self) -> Lengths {
        Lengths::of(&[self.0.length(), self.1.length(), self.2.length()])
    }
}

/// The grouping of a convolution in which every output channel reads every input channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ungrouped;

impl From<Ungrouped> for usize {
    fn from(_: Ungrouped) -> usize {
        1
    }
}

/// The settings of a convolution. Each length is a [`PerSide`]: a `usize`, a [`Const`], a pair or a triple.
///
/// A fixed axis stays fixed if all the lengths along it are `Const`, as the defaults are.
///
/// ```
/// # use dimwise::prelude::*;
/// let image = Float::ones((One, One, Const::<8>, Const::<8>), &Cpu);
/// let weight = Float::ones((One, One, Const::<3>, Const::<3>), &Cpu);
/// let options = ConvOptions::new().stride((Const::<2>, 4)).padding(Const::<1>);
/// assert_eq!(image.conv2d(&weight, None, options).dims(), (One, One, Const::<4>, Dyn(2)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ConvOptions<Stride = Const<1>, Padding = Const<0>, Dilation = Const<1>, Groups = Ungrouped, Extra = Const<0>>
{
    settings: ConvSettings,
    types: PhantomData<(Stride, Padding, Dilation, Groups, Extra)>,
}

impl ConvOptions {
    /// A stride and a dilation of 1, no padding, and one group.
    pub const fn new() -> Self {
        let (zero, one) = (Lengths::all(0), Lengths::all(1));
        ConvOptions::of(ConvSettings {
            stride: one,
            padding: zero,
            dilation: one,
            output_padding: zero,
            groups: 1,
            keeps_size: false,
            padding_mode: PadMode::Zeros,
        })
    }
}

impl Default for ConvOptions {
    fn default() -> Self {
        ConvOptions::new()
    }
}

impl<S, P, D, G, E> ConvOptions<S, P, D, G, E> {
    const fn of(settings: ConvSettings) -> Self {
        ConvOptions { settings, types: PhantomData }
    }

    /// How far the kernel moves at a step.
    pub fn stride<New: PerSide>(self, stride: New) -> ConvOptions<New, P, D, G, E> {
        ConvOptions::of(ConvSettings { stride: stride.lengths(), ..self.settings })
    }

    /// The zeros on each side of the input. A transposed convolution cuts this much off each side of its output.
    pub fn padding<New: PerSide>(self, padding: New) -> ConvOptions<S, New, D, G, E> {
        ConvOptions::of(ConvSettings { padding: padding.lengths(), keeps_size: false, ..self.settings })
    }

    /// Pads so that each axis keeps its size, with any odd element at the far end. The stride must be 1.
    ///
    /// The padding is then found at run time, so a fixed axis becomes `Dyn`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (signal, sum) = (tensor![[1.0, 2.0, 4.0]], tensor![[[1.0, 1.0]]]);
    /// let same = ConvOptions::new().same_padding();
    /// assert_eq!(signal.conv1d(&sum, None, same).to_vec::<f32>()?, [3.0, 6.0, 4.0]);
    /// assert_eq!(signal.conv1d(&sum, None, same.padding_mode(PadMode::Circular)).to_vec::<f32>()?, [3.0, 6.0, 5.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[doc(alias = "same")]
    pub fn same_padding(self) -> ConvOptions<S, usize, D, G, E> {
        ConvOptions::of(ConvSettings { padding: Lengths::all(0), keeps_size: true, ..self.settings })
    }

    /// What the padding holds in place of zeros. A transposed convolution takes no other mode.
    pub fn padding_mode(self, padding_mode: PadMode) -> Self {
        ConvOptions::of(ConvSettings { padding_mode, ..self.settings })
    }

    /// The distance between the elements that the kernel reads.
    pub fn dilation<New: PerSide>(self, dilation: New) -> ConvOptions<S, P, New, G, E> {
        ConvOptions::of(ConvSettings { dilation: dilation.lengths(), ..self.settings })
    }

    /// Splits the channels into this many equal groups, each convolved on its own.
    ///
    /// The weight's second axis is then one group's channels, so it may have any name.
    pub fn groups(self, groups: usize) -> ConvOptions<S, P, D, usize, E> {
        ConvOptions::of(ConvSettings { groups, ..self.settings })
    }

    /// Lengthens the far side of a transposed convolution's output, since with a stride several sizes would fit.
    pub fn output_padding<New: PerSide>(self, output_padding: New) -> ConvOptions<S, P, D, G, New> {
        ConvOptions::of(ConvSettings { output_padding: output_padding.lengths(), ..self.settings })
    }

    pub(crate) fn at_run_time(self) -> RunTimeConvOptions<E> {
        ConvOptions::of(self.settings)
    }

    pub(crate) fn transposed_at_run_time(self) -> RunTimeConvOptions<Sides> {
        ConvOptions::of(self.settings)
    }
}

impl<S: PerSide, P: PerSide, D: PerSide, G: Into<usize>, E: PerSide> From<ConvOptions<S, P, D, G, E>> for ConvSettings {
    fn from(options: ConvOptions<S, P, D, G, E>) -> ConvSettings {
        options.settings
    }
}

/// [`ConvOptions`] whose lengths are all values, as a layer such as `Conv2d<In, Out>` holds them.
pub type RunTimeConvOptions<Extra = Const<0>> = ConvOptions<Sides, Sides, Sides, usize, Extra>;

/// Lengths that are known only at run time, along any number of axes.
type Sides = (usize, usize);

/// Any [`ConvOptions`], as a layer that holds them sees them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the settings of a convolution",
    label = "expected `ConvOptions`, such as `ConvOptions<Const<2>, Const<1>>` for a stride of 2 and a padding of 1"
)]
pub trait Convolution: sealed::Sealed + Copy + std::fmt::Debug + Into<ConvSettings> {
    /// An axis for some of the channels `A`: `A` itself, or with groups `A` [`Resized`](crate::shape::Resized).
    type Channels<A: Dim>: Dim;

    /// The number of groups.
    #[doc(hidden)]
    fn group_count(self) -> usize;

    /// An axis for `size` of the channels `all`. Without groups it is all of them.
    #[doc(hidden)]
    fn channels<A: Dim>(all: A, size: usize) -> Self::Channels<A>;
}

#[diagnostic::do_not_recommend]
impl<S: PerSide, P: PerSide, D: PerSide, G, E: PerSide> Convolution for ConvOptions<S, P, D, G, E>
where
    G: Grouping + Into<usize> + Copy + std::fmt::Debug,
{
    type Channels<A: Dim> = G::All<A>;

    fn group_count(self) -> usize {
        self.settings.groups
    }

    fn channels<A: Dim>(all: A, size: usize) -> G::All<A> {
        G::all(all, size)
    }
}

/// The window of a pooling. Each length is a [`PerSide`]: a `usize`, a [`Const`], a pair or a triple.
///
/// A kernel size alone serves in its place.
///
/// ```
/// # use dimwise::prelude::*;
/// let image = Float::ones((Const::<8>, Const::<8>), &Cpu);
/// let window = PoolOptions::new(Const::<3>).stride(Const::<2>).padding(Const::<1>);
/// assert_eq!(image.max_pool2d(window).dims(), (Const::<4>, Const::<4>));
/// assert_eq!(image.max_pool2d(PoolOptions::new(3).ceil_mode()).dims(), (Dyn(3), Dyn(3)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct PoolOptions<Kernel, Stride = Kernel, Padding = Const<0>> {
    settings: PoolSettings,
    types: PhantomData<(Kernel, Stride, Padding)>,
}

impl<K: PerSide> PoolOptions<K> {
    /// Windows of this size that lie side by side, with no padding.
    pub fn new(kernel: K) -> Self {
        PoolOptions::of(PoolSettings {
            kernel: kernel.lengths(),
            stride: kernel.lengths(),
            padding: Lengths::all(0),
            dilation: Lengths::all(1),
            divisor: None,
            ceil_mode: false,
            counts_padding: true,
        })
    }
}

impl<K: PerSide, S, P> PoolOptions<K, S, P> {
    fn of(settings: PoolSettings) -> Self {
        PoolOptions { settings, types: PhantomData }
    }

    /// How far the window moves at a step.
    pub fn stride<New: PerSide>(self, stride: New) -> PoolOptions<K, New, P> {
        PoolOptions::of(PoolSettings { stride: stride.lengths(), ..self.settings })
    }

    /// How far the window may pass each edge, up to half its size. There it never finds a maximum, and averages zeros.
    pub fn padding<New: PerSide>(self, padding: New) -> PoolOptions<K, S, New> {
        PoolOptions::of(PoolSettings { padding: padding.lengths(), ..self.settings })
    }

    /// The distance between the elements that a maximum is taken over. The result's sizes are then found at run time.
    pub fn dilation(self, dilation: impl PerSide) -> PoolOptions<Sides, S, P> {
        PoolOptions::of(PoolSettings { dilation: dilation.lengths(), ..self.settings })
    }

    /// Keeps a last window that is cut short by the far edge. The result's sizes are then found at run time.
    pub fn ceil_mode(self) -> PoolOptions<Sides, S, P> {
        PoolOptions::of(PoolSettings { ceil_mode: true, ..self.settings })
    }

    /// Whether the zeros of the padding count towards an average. At first they do.
    pub fn count_include_pad(self, counts_padding: bool) -> Self {
        PoolOptions::of(PoolSettings { counts_padding, ..self.settings })
    }

    /// What an average divides each window's sum by, in place of its number of elements. With 1 it gives the sum.
    pub fn divisor_override(self, divisor: i64) -> Self {
        PoolOptions::of(PoolSettings { divisor: Some(divisor), ..self.settings })
    }
}

impl<K: PerSide, S: PerSide, P: PerSide> From<PoolOptions<K, S, P>> for PoolSettings {
    fn from(options: PoolOptions<K, S, P>) -> PoolSettings {
        options.settings
    }
}

impl<Kernel: PerSide> From<Kernel> for PoolSettings {
    fn from(kernel: Kernel) -> PoolSettings {
        PoolOptions::new(kernel).into()
    }
}

/// The window of a pooling: [`PoolOptions`], or a kernel size alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pooling window",
    label = "expected a kernel size such as `2` or `Const::<2>`, a pair of these, or `PoolOptions`"
)]
pub trait Pooling: sealed::Sealed + Copy + Into<PoolSettings> {
    /// The size of the window.
    type Kernel: PerSide;
    /// How far it moves at a step.
    type Stride: PerSide;
    /// How far it may pass each edge.
    type Padding: PerSide;
}

#[diagnostic::do_not_recommend]
impl<Kernel: PerSide> Pooling for Kernel {
    type Kernel = Kernel;
    type Stride = Kernel;
    type Padding = Const<0>;
}

#[diagnostic::do_not_recommend]
impl<K: PerSide, S: PerSide, P: PerSide> Pooling for PoolOptions<K, S, P> {
    type Kernel = K;
    type Stride = S;
    type Padding = P;
}
