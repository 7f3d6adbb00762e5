//! The rules give each axis its type. Its size is the one that the core arrived at.

use super::{ConvOptions, PerSide, Pooling, Ungrouped};
use crate::shape::operands::Undecided;
use crate::shape::{Axes, Const, Dim, Dims, Length, Prod, Resized, Seal, TransposedWindow, Window, With};

/// An input's channel axis that a weight which takes the axis `Taken` can read: the same axis.
pub trait FeedsChannels<Taken> {
    #[doc(hidden)]
    const SEALED: Seal;
}
impl<Channel: Dim> FeedsChannels<Channel> for Channel {
    const SEALED: Seal = Seal;
}
impl<Channel: Dim> FeedsChannels<Undecided> for Channel {
    const SEALED: Seal = Seal;
}

/// A shape that can be convolved with a `Weight`, under the [`ConvOptions`] `Options`.
///
/// After any batch axes, `(In, ..)` and `(Out, In, ..)` give `(Out, ..)`, with each further axis as [`Window`] says.
#[diagnostic::on_unimplemented(
    message = "cannot convolve `{Self}` with a weight of `{Weight}`",
    label = "the input must end in `In` and the axes to slide along, and a weight of `(Out, In, ..)` must fit them"
)]
pub trait Convolve<Weight, Options>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Convolved: Dims;

    #[doc(hidden)]
    fn convolved(self, weight: Weight, sizes: &[usize]) -> Self::Convolved;
}

/// A shape that a transposed convolution can spread out.
///
/// After any batch axes, `(In, ..)` and `(In, Out, ..)` give `(Out, ..)`, with each further axis as
/// [`TransposedWindow`] says.
/// With groups, `Out` is [`Resized`] to hold them all.
#[diagnostic::on_unimplemented(
    message = "cannot spread `{Self}` with a weight of `{Weight}`",
    label = "the input must end in `In` and the axes to slide along, and the weight be `(In, Out, ..)`"
)]
pub trait ConvolveTransposed<Weight, Options>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's channels, which are the bias's axis.
    type Channel: Dim;
    /// The result's shape.
    type Spread: Dims;
    /// The result's shape, with `C` for its channels.
    type SpreadAs<C: Dim>: Dims;

    #[doc(hidden)]
    fn spread(self, weight: Weight, sizes: &[usize]) -> Self::Spread;
    #[doc(hidden)]
    fn spread_as<C: Dim>(self, channels: C, sizes: &[usize]) -> Self::SpreadAs<C>;
}

/// How many groups a convolution has.
pub trait Grouping {
    /// The channels that a weight takes, whose second axis is `Taken`. With groups, that is whichever are `Offered`.
    type Takes<Offered, Taken>;
    /// The channels of all the groups, where one group's are `PerGroup`.
    type All<PerGroup: Dim>: Dim;
    fn all<PerGroup: Dim>(per_group: PerGroup, size: usize) -> Self::All<PerGroup>;
}

impl Grouping for Ungrouped {
    type Takes<Offered, Taken> = Taken;
    type All<PerGroup: Dim> = PerGroup;
    fn all<PerGroup: Dim>(per_group: PerGroup, _: usize) -> PerGroup {
        per_group
    }
}

impl Grouping for usize {
    type Takes<Offered, Taken> = Offered;
    type All<PerGroup: Dim> = Resized<PerGroup, usize>;
    fn all<PerGroup: Dim>(_: PerGroup, size: usize) -> Self::All<PerGroup> {
        Dim::nearest(size)
    }
}

/// `$shape` is the bound that names the input's axes, and `$batch` takes the axes before the channels from it.
macro_rules! convolutions {
    ([$($shape:tt)*], |$dims:ident| $batch:expr, $($from_end:literal: $Axis:ident by $Kernel:ident along $Side:ident),*) => {
        #[diagnostic::do_not_recommend]
        impl<X, Batch: Dims, In: Dim, Out: Dim, Taken, $($Axis, $Kernel,)* S: PerSide, P: PerSide, D: PerSide, G>
            Convolve<(Out, Taken, $($Kernel),*), ConvOptions<S, P, D, G>> for X
        where
            X: $($shape)*,
            G: Grouping,
            In: FeedsChannels<G::Takes<In, Taken>>,
            $($Axis: Window<$Kernel, S::$Side, P::$Side, D::$Side>,)*
        {
            const SEALED: Seal = Seal;
            type Convolved = then!(Batch, Out $(, $Axis::Out)*);

            fn convolved(self, weight: (Out, Taken, $($Kernel),*), sizes: &[usize]) -> Self::Convolved {
                let $dims = self;
                $batch.push(weight.0)$(.push($Axis::Out::nearest(sizes[X::RANK - $from_end])))*
            }
        }

        #[diagnostic::do_not_recommend]
        impl<X, Batch: Dims, In: Dim, Out: Dim, Taken, $($Axis, $Kernel,)* S, P, D, G: Grouping, E>
            ConvolveTransposed<(Taken, Out, $($Kernel),*), ConvOptions<S, P, D, G, E>> for X
        where
            X: $($shape)*,
            S: PerSide,
            P: PerSide,
            D: PerSide,
            E: PerSide,
            In: FeedsChannels<Taken>,
            $($Axis: TransposedWindow<$Kernel, S::$Side, P::$Side, D::$Side, E::$Side>,)*
        {
            const SEALED: Seal = Seal;
            type Channel = G::All<Out>;
            type Spread = then!(Batch, G::All<Out> $(, $Axis::Out)*);
            type SpreadAs<C: Dim> = then!(Batch, C $(, $Axis::Out)*);

            fn spread(self, weight: (Taken, Out, $($Kernel),*), sizes: &[usize]) -> Self::Spread {
                let channels = G::all(weight.1, sizes[Batch::RANK]);
                ConvolveTransposed::<(Taken, Out, $($Kernel),*), ConvOptions<S, P, D, G, E>>::spread_as(self, channels, sizes)
            }

            fn spread_as<C: Dim>(self, channels: C, sizes: &[usize]) -> Self::SpreadAs<C> {
                let $dims = self;
                $batch.push(channels)$(.push($Axis::Out::nearest(sizes[X::RANK - $from_end])))*
            }
        }
    };
}

/// A shape, and then some axes.
macro_rules! then {
    ($Shape:ty) => { $Shape };
    ($Shape:ty, $Next:ty $(, $Later:ty)*) => { then!(<$Shape as Dims>::Push<$Next> $(, $Later)*) };
}

convolutions!(
    [Axes<Last = Time, Lead: Axes<Last = In, Lead = Batch>>],
    |dims| dims.lead().lead(),
    1: Time by Kernel along Width
);
convolutions!(
    [Axes<Last = Width, Lead: Axes<Last = Height, Lead: Axes<Last = In, Lead = Batch>>>],
    |dims| dims.lead().lead().lead(),
    2: Height by Rows along Height,
    1: Width by Columns along Width
);
convolutions!(
    [Axes<Last = Width, Lead: Axes<Last = Height, Lead: Axes<Last = Depth, Lead: Axes<Last = In, Lead = Batch>>>>],
    |dims| dims.lead().lead().lead().lead(),
    3: Depth by Planes along Depth,
    2: Height by Rows along Height,
    1: Width by Columns along Width
);

type Through<Sides> = <Sides as PerSide>::Depth;
type Down<Sides> = <Sides as PerSide>::Height;
type Across<Sides> = <Sides as PerSide>::Width;

/// A shape whose last axis the [`Pooling`] `P` can slide along, as [`Window`] says.
#[diagnostic::on_unimplemented(message = "cannot pool the last axis of `{Self}`")]
pub trait Pool1d<P>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Pooled: Dims;
    /// The axis that the position of a maximum points into: the last.
    type Source: Dim;

    #[doc(hidden)]
    fn pooled(self, sizes: &[usize]) -> Self::Pooled;
}

impl<D: Axes<Last = Time>, Time, P: Pooling> Pool1d<P> for D
where
    Time: Window<Across<P::Kernel>, Across<P::Stride>, Across<P::Padding>, Const<1>>,
{
    const SEALED: Seal = Seal;
    type Pooled = With<D, Time::Out>;
    type Source = Time;

    fn pooled(self, sizes: &[usize]) -> Self::Pooled {
        self.lead().push(Time::Out::nearest(sizes[D::RANK - 1]))
    }
}

/// A shape whose last two axes the [`Pooling`] `P` can slide over, as [`Window`] says.
#[diagnostic::on_unimplemented(
    message = "cannot pool the last two axes of `{Self}` with a window of `{P}`",
    label = "this needs two axes, and a window that fits them, such as `2`, `Const::<2>`, `(2, 3)` or `PoolOptions`"
)]
pub trait Pool2d<P>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Pooled: Dims;
    /// The axis that the position of a maximum points into: the last two as one.
    type Source: Dim;

    #[doc(hidden)]
    fn pooled(self, sizes: &[usize]) -> Self::Pooled;
}

#[diagnostic::do_not_recommend]
impl<D, Lead: Dims, Height, Width, P: Pooling> Pool2d<P> for D
where
    D: Axes<Last = Width, Lead: Axes<Last = Height, Lead = Lead>>,
    Height: Window<Down<P::Kernel>, Down<P::Stride>, Down<P::Padding>, Const<1>>,
    Width: Window<Across<P::Kernel>, Across<P::Stride>, Across<P::Padding>, Const<1>>,
{
    const SEALED: Seal = Seal;
    type Pooled = then!(Lead, Height::Out, Width::Out);
    type Source = Prod<Height, Width>;

    fn pooled(self, sizes: &[usize]) -> Self::Pooled {
        self.lead().lead().push(Height::Out::nearest(sizes[D::RANK - 2])).push(Width::Out::nearest(sizes[D::RANK - 1]))
    }
}

/// A shape whose last three axes the [`Pooling`] `P` can slide through, as [`Window`] says.
#[diagnostic::on_unimplemented(
    message = "cannot pool the last three axes of `{Self}` with a window of `{P}`",
    label = "this needs three axes, and a window that fits them, such as `2`, `Const::<2>`, `(1, 2, 2)` or `PoolOptions`"
)]
pub trait Pool3d<P>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Pooled: Dims;
    /// The axis that the position of a maximum points into: the last three as one.
    type Source: Dim;

    #[doc(hidden)]
    fn pooled(self, sizes: &[usize]) -> Self::Pooled;
}

#[diagnostic::do_not_recommend]
impl<D, Lead: Dims, Depth, Height, Width, P: Pooling> Pool3d<P> for D
where
    D: Axes<Last = Width, Lead: Axes<Last = Height, Lead: Axes<Last = Depth, Lead = Lead>>>,
    Depth: Window<Through<P::Kernel>, Through<P::Stride>, Through<P::Padding>, Const<1>>,
    Height: Window<Down<P::Kernel>, Down<P::Stride>, Down<P::Padding>, Const<1>>,
    Width: Window<Across<P::Kernel>, Across<P::Stride>, Across<P::Padding>, Const<1>>,
{
    const SEALED: Seal = Seal;
    type Pooled = then!(Lead, Depth::Out, Height::Out, Width::Out);
    type Source = Prod<Prod<Depth, Height>, Width>;

    fn pooled(self, sizes: &[usize]) -> Self::Pooled {
        let (lead, sizes) = (self.lead().lead().lead(), &sizes[Lead::RANK..]);
        lead.push(Depth::Out::nearest(sizes[0]))
            .push(Height::Out::nearest(sizes[1]))
            .push(Width::Out::nearest(sizes[2]))
    }
}

/// Images that can be cut into the patches that a `Kernel` meets under the [`ConvOptions`] `Options`.
#[diagnostic::on_unimplemented(
    message = "cannot cut `{Self}` into patches of `{Kernel}`",
    label = "the input must end in channels, a height and a width, and the kernel must fit those two"
)]
pub trait Patches<Kernel, Options>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Patched: Dims;

    /// `sizes` ends in the number of positions down and across.
    #[doc(hidden)]
    fn patched(self, kernel: Kernel, sizes: &[usize]) -> Self::Patched;
}

type AxisOf<L> = <L as Length>::Axis;

#[diagnostic::do_not_recommend]
impl<X, Batch: Dims, Channel: Dim, Height, Width, K: PerSide, S: PerSide, P: PerSide, D: PerSide>
    Patches<K, ConvOptions<S, P, D>> for X
where
    X: Axes<Last = Width, Lead: Axes<Last = Height, Lead: Axes<Last = Channel, Lead = Batch>>>,
    Height: Window<K::Height, S::Height, P::Height, D::Height>,
    Width: Window<K::Width, S::Width, P::Width, D::Width>,
{
    const SEALED: Seal = Seal;
    type Patched =
        then!(Batch, Prod<Prod<Channel, AxisOf<K::Height>>, AxisOf<K::Width>>, Prod<Height::Out, Width::Out>);

    fn patched(self, kernel: K, sizes: &[usize]) -> Self::Patched {
        let (images, (rows, columns)) = (self.lead().lead(), kernel.to_axes());
        let positions = Prod(Height::Out::nearest(sizes[X::RANK - 1]), Width::Out::nearest(sizes[X::RANK]));
        images.lead().push(Prod(Prod(images.last(), rows), columns)).push(positions)
    }
}
