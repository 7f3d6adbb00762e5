//! Strides and paddings are values. Their types say whether a fixed size stays fixed.

use super::rules::Grouping;
use crate::backend::ConvGeometry;
use crate::raw::{ConvSettings, PoolSettings};
use crate::shape::gate::Inferred;
use crate::shape::{Const, Dim, Length};

mod sealed {
    use super::{ConvOptions, Length, PoolOptions};

    pub trait Sealed {}

    impl<L: Length> Sealed for L {}
    impl<Height, Width> Sealed for (Height, Width) {}
    impl<S, P, D, G, E> Sealed for ConvOptions<S, P, D, G, E> {}
    impl<K, S, P> Sealed for PoolOptions<K, S, P> {}
}

/// A [`Length`] for the height and one for the width: a pair, or one length for both.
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
    /// The length along the height.
    type Height: Length;
    /// The length along the width, or along the only axis.
    type Width: Length;

    /// The two lengths as numbers.
    fn sides(self) -> [usize; 2];

    /// The two lengths as unnamed axes.
    #[doc(hidden)]
    fn to_axes(self) -> (<Self::Height as Length>::Axis, <Self::Width as Length>::Axis) {
        let [height, width] = self.sides();
        (Dim::nearest(height), Dim::nearest(width))
    }
}

// `Side` is `L` once that is known to be a length, so that no rule goes on to try a window of anything else.
#[diagnostic::do_not_recommend]
impl<L: Length<Axis: Inferred<Then<L> = Side>>, Side: Length> PerSide for L {
    type Height = Side;
    type Width = Side;

    fn sides(self) -> [usize; 2] {
        [self.length(); 2]
    }
}

#[diagnostic::do_not_recommend]
impl<Height: Length, Width: Length> PerSide for (Height, Width) {
    type Height = Height;
    type Width = Width;

    fn sides(self) -> [usize; 2] {
        [self.0.length(), self.1.length()]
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

/// The settings of a convolution. Each length is a [`PerSide`]: a `usize`, a [`Const`] or a pair.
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
    stride: Stride,
    padding: Padding,
    dilation: Dilation,
    groups: Groups,
    output_padding: Extra,
}

impl ConvOptions {
    /// A stride and a dilation of 1, no padding, and one group.
    pub const fn new() -> Self {
        ConvOptions { stride: Const, padding: Const, dilation: Const, groups: Ungrouped, output_padding: Const }
    }
}

impl Default for ConvOptions {
    fn default() -> Self {
        ConvOptions::new()
    }
}

impl<S, P, D, G, E> ConvOptions<S, P, D, G, E> {
    /// How far the kernel moves at a step.
    pub fn stride<New: PerSide>(self, stride: New) -> ConvOptions<New, P, D, G, E> {
        let ConvOptions { padding, dilation, groups, output_padding, .. } = self;
        ConvOptions { stride, padding, dilation, groups, output_padding }
    }

    /// The zeros on each side of the input. A transposed convolution cuts this much off each side of its output.
    pub fn padding<New: PerSide>(self, padding: New) -> ConvOptions<S, New, D, G, E> {
        let ConvOptions { stride, dilation, groups, output_padding, .. } = self;
        ConvOptions { stride, padding, dilation, groups, output_padding }
    }

    /// The distance between the elements that the kernel reads.
    pub fn dilation<New: PerSide>(self, dilation: New) -> ConvOptions<S, P, New, G, E> {
        let ConvOptions { stride, padding, groups, output_padding, .. } = self;
        ConvOptions { stride, padding, dilation, groups, output_padding }
    }

    /// Splits the channels into this many equal groups, each convolved on its own.
    ///
    /// The weight's second axis is then one group's channels, so it may have any name.
    pub fn groups(self, groups: usize) -> ConvOptions<S, P, D, usize, E> {
        let ConvOptions { stride, padding, dilation, output_padding, .. } = self;
        ConvOptions { stride, padding, dilation, groups, output_padding }
    }

    /// Lengthens the far side of a transposed convolution's output, since with a stride several sizes would fit.
    pub fn output_padding<New: PerSide>(self, output_padding: New) -> ConvOptions<S, P, D, G, New> {
        let ConvOptions { stride, padding, dilation, groups, .. } = self;
        ConvOptions { stride, padding, dilation, groups, output_padding }
    }
}

impl<S: PerSide, P: PerSide, D: PerSide, G: Into<usize>, E: PerSide> From<ConvOptions<S, P, D, G, E>> for ConvSettings {
    fn from(options: ConvOptions<S, P, D, G, E>) -> ConvSettings {
        let geometry = ConvGeometry {
            stride: options.stride.sides(),
            padding: options.padding.sides(),
            dilation: options.dilation.sides(),
            groups: options.groups.into(),
        };
        ConvSettings { geometry, output_padding: options.output_padding.sides() }
    }
}

/// [`ConvOptions`] whose lengths are all values, as a layer such as `Conv2d<In, Out>` holds them.
pub type RunTimeConvOptions<Extra = Const<0>> = ConvOptions<Sides, Sides, Sides, usize, Extra>;

type Sides = (usize, usize);

impl<S: PerSide, P: PerSide, D: PerSide, G: Into<usize>, E: PerSide> ConvOptions<S, P, D, G, E> {
    pub(crate) fn at_run_time(self) -> RunTimeConvOptions<E> {
        let [stride, padding, dilation] =
            [self.stride.sides(), self.padding.sides(), self.dilation.sides()].map(Sides::from);
        ConvOptions { stride, padding, dilation, groups: self.groups.into(), output_padding: self.output_padding }
    }

    pub(crate) fn transposed_at_run_time(self) -> RunTimeConvOptions<Sides> {
        let extra = Sides::from(self.output_padding.sides());
        self.at_run_time().output_padding(extra)
    }
}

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
        self.groups.into()
    }

    fn channels<A: Dim>(all: A, size: usize) -> G::All<A> {
        G::all(all, size)
    }
}

/// The window of a pooling. Each length is a [`PerSide`]: a `usize`, a [`Const`] or a pair.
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
    kernel: Kernel,
    stride: Stride,
    padding: Padding,
    ceil_mode: bool,
    counts_padding: bool,
}

impl<K: PerSide> PoolOptions<K> {
    /// Windows of this size that lie side by side, with no padding.
    pub fn new(kernel: K) -> Self {
        PoolOptions { kernel, stride: kernel, padding: Const, ceil_mode: false, counts_padding: true }
    }
}

impl<K: PerSide, S, P> PoolOptions<K, S, P> {
    /// How far the window moves at a step.
    pub fn stride<New: PerSide>(self, stride: New) -> PoolOptions<K, New, P> {
        let PoolOptions { kernel, padding, ceil_mode, counts_padding, .. } = self;
        PoolOptions { kernel, stride, padding, ceil_mode, counts_padding }
    }

    /// How far the window may pass each edge, up to half its size. There it never finds a maximum, and averages zeros.
    pub fn padding<New: PerSide>(self, padding: New) -> PoolOptions<K, S, New> {
        let PoolOptions { kernel, stride, ceil_mode, counts_padding, .. } = self;
        PoolOptions { kernel, stride, padding, ceil_mode, counts_padding }
    }

    /// Keeps a last window that is cut short by the far edge. The result's sizes are then found at run time.
    pub fn ceil_mode(self) -> PoolOptions<(usize, usize), S, P> {
        let PoolOptions { kernel, stride, padding, counts_padding, .. } = self;
        PoolOptions { kernel: kernel.sides().into(), stride, padding, ceil_mode: true, counts_padding }
    }

    /// Whether the zeros of the padding count towards an average. At first they do.
    pub fn count_include_pad(self, counts_padding: bool) -> Self {
        PoolOptions { counts_padding, ..self }
    }
}

impl<K: PerSide, S: PerSide, P: PerSide> From<PoolOptions<K, S, P>> for PoolSettings {
    fn from(options: PoolOptions<K, S, P>) -> PoolSettings {
        let PoolOptions { kernel, stride, padding, ceil_mode, counts_padding } = options;
        let (kernel, stride, padding) = (kernel.sides(), stride.sides(), padding.sides());
        PoolSettings { kernel, stride, padding, ceil_mode, counts_padding }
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
