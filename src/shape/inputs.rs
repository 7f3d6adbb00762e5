//! The shapes that layers take: any batch axes, and then those that the layer works on.

use super::gate::{After, Equals, InOrder};
use super::{Axes, Dim, Dims, HasAxis, Positions, Seal};

/// The shape `Batch`, and then `A` and `B`.
pub(crate) type Then2<Batch, A, B> = <<Batch as Dims>::Push<A> as Dims>::Push<B>;
/// The shape `Batch`, and then `A`, `B` and `C`.
pub(crate) type Then3<Batch, A, B, C> = <Then2<Batch, A, B> as Dims>::Push<C>;

/// Any batch axes, then [`Positions`], then `Feature`: what attention and recurrent layers take.
///
/// Generic code meets it with `D: EndsWith2<Seq, Feature>`.
#[diagnostic::on_unimplemented(
    message = "this layer takes positions and then `{Feature}` as the last two axes, but the shape is `{Self}`",
    label = "expected `(.., Seq, {Feature})`, with an axis declared as in `Seq: Positions`"
)]
pub trait Sequences<Feature>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The axes before the positions.
    type Batch: Dims;
    /// Those as one axis, as a state or a cache has them: [`Dims::Merged`].
    type Items: Dim;
    /// The positions.
    type Seq: Positions;
    /// This shape with the features `X`.
    type With<X: Dim>: Dims;

    #[doc(hidden)]
    fn batch(self) -> Self::Batch;
    #[doc(hidden)]
    fn merged_batch(self) -> (Self::Items, Self::Seq, Feature);
    #[doc(hidden)]
    fn with<X: Dim>(self, features: X) -> Self::With<X>;
}

#[diagnostic::do_not_recommend]
impl<D, Feature, Batch: Dims, Seq: Positions, Last, Ordered, Proof> Sequences<Feature> for D
where
    D: Axes<Last = Last, Lead: Axes<Last = Seq, Lead = Batch>>,
    Seq: InOrder<Proof = Ordered>,
    After<Ordered, Feature>: Equals<Last, Proof = Proof>,
{
    const SEALED: Seal = Seal;
    type Batch = After<Proof, Batch>;
    type Items = After<Proof, Batch::Merged>;
    type Seq = After<Proof, Seq>;
    type With<X: Dim> = After<Proof, Then2<Batch, Seq, X>>;

    fn batch(self) -> Batch {
        self.lead().lead()
    }
    fn merged_batch(self) -> (Batch::Merged, Seq, Feature) {
        (self.lead().lead().merged(), self.lead().last(), Feature::equal(self.last()))
    }
    fn with<X: Dim>(self, features: X) -> Then2<Batch, Seq, X> {
        self.lead().lead().push(self.lead().last()).push(features)
    }
}

/// [`Sequences`] whose batch axes are `Batch`: the source of cross-attention.
#[diagnostic::on_unimplemented(
    message = "the source is `{Self}`, but it must have the batch axes `{Batch}`, then positions, then `{Feature}`",
    label = "the keys and values are made from this"
)]
pub trait Sources<Batch, Feature>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The positions.
    type Seq: Positions;

    #[doc(hidden)]
    fn split(self) -> (Batch, Self::Seq, Feature);
}

#[diagnostic::do_not_recommend]
impl<D, Batch, Feature, Own, Seq: Positions, Last, Same, Ordered, Proof> Sources<Batch, Feature> for D
where
    D: Axes<Last = Last, Lead: Axes<Last = Seq, Lead = Own>>,
    Batch: Equals<Own, Proof = Same>,
    After<Same, Seq>: InOrder<Proof = Ordered>,
    After<Ordered, Feature>: Equals<Last, Proof = Proof>,
{
    const SEALED: Seal = Seal;
    type Seq = After<Proof, Seq>;

    fn split(self) -> (Batch, Seq, Feature) {
        (Batch::equal(self.lead().lead()), self.lead().last(), Feature::equal(self.last()))
    }
}

/// Declares a rule that a shape has `Channel` where `$bound` names the axis `Own`.
macro_rules! channels_first {
    ($($(#[$attribute:meta])* $Rule:ident: $bound:path;)*) => {$(
        $(#[$attribute])*
        pub trait $Rule<Channel>: Dims {
            #[doc(hidden)]
            const SEALED: Seal;
            /// The same shape.
            type Checked: Dims;
            #[doc(hidden)]
            fn checked(self) -> Self::Checked;
        }

        #[diagnostic::do_not_recommend]
        impl<D: $bound, Channel: Equals<Own, Proof = Proof>, Own, Proof> $Rule<Channel> for D {
            const SEALED: Seal = Seal;
            type Checked = After<Proof, D>;
            fn checked(self) -> D {
                self
            }
        }
    )*};
}

channels_first! {
    /// Any batch axes, then `Channel`, then one more axis: what `Conv1d` and its transpose take.
    #[diagnostic::on_unimplemented(
        message = "this layer takes `{Channel}` as the second to last axis, but the shape is `{Self}`",
        label = "expected `(.., {Channel}, Time)`"
    )]
    Signals: Axes<Lead: Axes<Last = Own>>;

    /// Any batch axes, then `Channel`, then two more axes: what `Conv2d` and its transpose take.
    #[diagnostic::on_unimplemented(
        message = "this layer takes `{Channel}` as the third to last axis, but the shape is `{Self}`",
        label = "expected `(.., {Channel}, Height, Width)`"
    )]
    Planes: Axes<Lead: Axes<Lead: Axes<Last = Own>>>;

    /// Any batch axes, then `Channel`, then three more axes: what `Conv3d` and its transpose take.
    #[diagnostic::on_unimplemented(
        message = "this layer takes `{Channel}` as the fourth to last axis, but the shape is `{Self}`",
        label = "expected `(.., {Channel}, Depth, Height, Width)`"
    )]
    Volumes: Axes<Lead: Axes<Lead: Axes<Lead: Axes<Last = Own>>>>;
}

/// A shape in which `Key` chooses the axis `Feature`, as a norm's `forward_along` needs. The compiler infers `At`.
#[diagnostic::on_unimplemented(
    message = "this layer works on `{Feature}`, and `{Key}` does not choose that axis of `{Self}`",
    label = "the chosen axis must be `{Feature}`"
)]
pub trait HasFeatures<Feature, Key, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;

    /// The axis, and its position.
    #[doc(hidden)]
    fn features(self) -> (Feature, usize);
}

#[diagnostic::do_not_recommend]
impl<D: HasAxis<Key, At, Axis = Own>, Feature: Equals<Own>, Key, At, Own> HasFeatures<Feature, Key, At> for D {
    const SEALED: Seal = Seal;

    fn features(self) -> (Feature, usize) {
        (Feature::equal(self.axis()), D::POSITION)
    }
}

/// A shape in which `Key` chooses an axis of [`Positions`]. The compiler infers `At`.
#[diagnostic::on_unimplemented(
    message = "this runs along positions, and `{Key}` does not choose such an axis of `{Self}`",
    label = "expected an axis of this shape that is declared as in `Seq: Positions`"
)]
pub trait HasPositions<Key, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    #[doc(hidden)]
    const INDEX: usize;
}

#[diagnostic::do_not_recommend]
impl<D: HasAxis<Key, At, Axis = Own>, Own: Positions, Key, At> HasPositions<Key, At> for D {
    const SEALED: Seal = Seal;
    const INDEX: usize = D::POSITION;
}
