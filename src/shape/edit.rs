//! Shapes with axes added or moved.

use super::gate::Deferred;
use super::select::AxisAt;
use super::{Axes, Dims, HasAxes, Identical, Seal};

/// A shape that the axes `Tail` can be put after. Any shape can take a `Tail` of known rank.
///
/// ```
/// # use dimwise::{prelude::*, shape::Concat};
/// assert_eq!((Dyn(2),).concat((One, Dyn(3))), (Dyn(2), One, Dyn(3)));
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot put the axes `{Tail}` after `{Self}`, for their number is not known",
    label = "generic code needs the bound `{Self}: Concat<{Tail}>`"
)]
pub trait Concat<Tail>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The axes of both shapes.
    type Joined: Dims;

    /// Appends the axes.
    fn concat(self, tail: Tail) -> Self::Joined;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Tail: Follow<D, Joined = Joined>, Joined: Dims> Concat<Tail> for D {
    const SEALED: Seal = Seal;
    type Joined = Joined;
    fn concat(self, tail: Tail) -> Joined {
        tail.follow(self)
    }
}

/// The work of [`Concat`]. The tail is `Self`, so that the compiler does not take it apart before it is known.
pub trait Follow<Front> {
    type Joined: Dims;
    fn follow(self, front: Front) -> Self::Joined;
}

impl<Front: Dims> Follow<Front> for () {
    type Joined = Front;
    fn follow(self, front: Front) -> Front {
        front
    }
}

impl<Tail: Axes<Lead: Follow<Front, Joined = Joined>>, Front, Joined: Dims> Follow<Front> for Tail {
    type Joined = Joined::Push<Tail::Last>;
    fn follow(self, front: Front) -> Self::Joined {
        self.lead().follow(front).push(self.last())
    }
}

/// A shape whose axis at `At`, a position that [`HasAxis`](super::HasAxis) inferred, can give way to the axes `New`.
///
/// This splits an axis, and with the old axis among the new it inserts before or after it.
#[diagnostic::on_unimplemented(message = "cannot put the axes `{New}` in place of one of shape `{Self}`")]
pub trait Splice<At, New>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The shape with the new axes.
    type Spliced: Dims;

    /// Replaces the axis.
    #[doc(hidden)]
    fn splice(self, new: New) -> Self::Spliced;
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At>, At, New, Spliced: Dims> Splice<At, New> for D
where
    D::Before: Concat<New, Joined: Concat<D::Behind, Joined = Spliced>>,
{
    const SEALED: Seal = Seal;
    type Spliced = Spliced;

    fn splice(self, new: New) -> Self::Spliced {
        let (before, _, behind) = self.split();
        before.concat(new).concat(behind)
    }
}

/// A shape whose axes at two positions, which [`HasAxis`](super::HasAxis) inferred, can change places.
#[diagnostic::on_unimplemented(message = "cannot swap these axes of shape `{Self}`")]
pub trait Swap<First, Second>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The shape with the two axes exchanged.
    type Swapped: Dims;

    /// Exchanges the axes.
    fn swapped(self) -> Self::Swapped;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, First, Second> Swap<First, Second> for D
where
    Deferred<D>: Exchange<First, Second>,
{
    const SEALED: Seal = Seal;
    type Swapped = <Deferred<D> as Exchange<First, Second>>::Exchanged;

    fn swapped(self) -> Self::Swapped {
        self.exchanged()
    }
}

/// The work of [`Swap`], which waits for the shape to be [`Deferred`].
pub trait Exchange<First, Second> {
    type Exchanged: Dims;
    fn exchanged(self) -> Self::Exchanged;
}

type Found<D, At> = <D as AxisAt<At>>::Found;
type Replaced<D, At, X> = <D as AxisAt<At>>::Replaced<X>;

impl<D: AxisAt<First> + AxisAt<Second>, First, Second> Exchange<First, Second> for D
where
    Replaced<D, First, Found<D, Second>>: AxisAt<Second>,
{
    type Exchanged = Replaced<Replaced<D, First, Found<D, Second>>, Second, Found<D, First>>;

    fn exchanged(self) -> Self::Exchanged {
        let (first, second) = (AxisAt::<First>::split(self).1, AxisAt::<Second>::split(self).1);
        AxisAt::<First>::replace(self, second).replace(first)
    }
}

/// A shape of which `Keys` chooses every axis. The new order is [`HasAxes::Chosen`].
#[diagnostic::on_unimplemented(
    message = "`{Keys}` is not an order of all the axes of shape `{Self}`",
    label = "each axis must be chosen once"
)]
pub trait Permute<Keys, At>: HasAxes<Keys, At> {
    #[doc(hidden)]
    const SEALED: Seal;
}

#[diagnostic::do_not_recommend]
impl<D: HasAxes<Keys, At>, Keys: Exhaust<D, At>, At> Permute<Keys, At> for D {
    const SEALED: Seal = Seal;
}

/// Keys that leave no axis of `D` over. They are `Self`, so that this is asked only after the search for them.
pub trait Exhaust<D, At> {}

impl<D: HasAxes<Keys, At, Dropped: Identical<()>>, Keys, At> Exhaust<D, At> for Keys {}
