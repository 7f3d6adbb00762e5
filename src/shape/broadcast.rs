//! Broadcasting: axes are matched from the right, and only `One`, or `Dyn` against `Dyn`, stretches.

use super::{Const, Dim, Dims, Dyn, Identical, One, Prod, Seal};

/// An axis that never stretches.
pub trait Rigid {}
impl<const N: usize> Rigid for Const<N> {}
impl<A, B> Rigid for Prod<A, B> {}

/// One axis broadcast with another. The value is `None` where their sizes clash.
pub trait Meet<Other> {
    type Met: Dim;
    fn meet(self, other: Other) -> Option<Self::Met>;
}

impl<A: Rigid + Dim> Meet<A> for A {
    type Met = A;
    fn meet(self, other: A) -> Option<A> {
        (self == other).then_some(self)
    }
}

impl<A: Rigid + Dim> Meet<One> for A {
    type Met = A;
    fn meet(self, _: One) -> Option<A> {
        Some(self)
    }
}

impl<Other: Dim> Meet<Other> for One {
    type Met = Other;
    fn meet(self, other: Other) -> Option<Other> {
        Some(other)
    }
}

impl Meet<Dyn> for Dyn {
    type Met = Dyn;
    #[inline]
    fn meet(self, other: Dyn) -> Option<Dyn> {
        match (self, other) {
            (Dyn(1), axis) | (axis, Dyn(1)) => Some(axis),
            _ => (self == other).then_some(self),
        }
    }
}

impl Meet<One> for Dyn {
    type Met = Dyn;
    #[inline]
    fn meet(self, _: One) -> Option<Dyn> {
        Some(self)
    }
}

/// Two shapes that broadcast together.
///
/// Axes are matched from the right and must be the same type, except that [`One`] stretches to any axis.
///
/// ```
/// # use dimwise::{prelude::*, shape::Broadcast};
/// dims! { Batch, Hidden }
/// assert_eq!((Batch(2), One).broadcast((One, Hidden(3))), Some((Batch(2), Hidden(3))));
/// assert_eq!((Batch(2),).broadcast((Batch(1),)), None);
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot broadcast `{Self}` with `{Rhs}`",
    label = "axes are matched from the right, and only `One` stretches",
    note = "to line the axes up, use `rearrange!`, or add a `One` axis with `s![.., None]`"
)]
pub trait Broadcast<Rhs> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Out: Dims;

    /// The result's axes, or `None` if two matched axes differ in size.
    fn broadcast(self, rhs: Rhs) -> Option<Self::Out>;
}

/// The shape of `A` broadcast with `B`.
pub type Broadcasted<A, B> = <A as Broadcast<B>>::Out;

#[diagnostic::do_not_recommend]
impl<Rhs: Dims> Broadcast<Rhs> for () {
    const SEALED: Seal = Seal;
    type Out = Rhs;
    fn broadcast(self, rhs: Rhs) -> Option<Rhs> {
        Some(rhs)
    }
}

/// `(A,)` broadcast with `Self`. A supertrait can only speak of `Self`, so `gain * x` is turned round.
pub trait BroadcastAfter<A> {
    type After: Dims;
    fn broadcast_after(self, row: (A,)) -> Option<Self::After>;
}

#[diagnostic::do_not_recommend]
impl<A, Rhs: BroadcastAfter<A, After = Out>, Out: Dims> Broadcast<Rhs> for (A,) {
    const SEALED: Seal = Seal;
    type Out = Out;
    fn broadcast(self, rhs: Rhs) -> Option<Self::Out> {
        rhs.broadcast_after(self)
    }
}

dimwise_macros::impl_for_tuples!(broadcast);

/// Three shapes that broadcast together.
#[diagnostic::on_unimplemented(
    message = "cannot broadcast `{Self}`, `{Second}` and `{Third}` together",
    label = "axes are matched from the right, and only `One` stretches",
    note = "to line the axes up, use `rearrange!`, or add a `One` axis with `s![.., None]`"
)]
pub trait Broadcast3<Second, Third>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Common: Dims;

    /// The first two shapes broadcast together.
    #[doc(hidden)]
    type Pair: Dims;

    /// The result's axes, or a panic in the name of `op`.
    #[doc(hidden)]
    #[track_caller]
    fn broadcast3(self, op: &'static str, second: Second, third: Third) -> Self::Common;
}

#[diagnostic::do_not_recommend]
impl<A: Dims, B: Dims, C: Dims, Pair: Dims, Common: Dims> Broadcast3<B, C> for A
where
    A: Broadcast<B, Out = Pair>,
    Pair: Broadcast<C, Out = Common>,
{
    const SEALED: Seal = Seal;
    type Common = Common;
    type Pair = Pair;

    fn broadcast3(self, op: &'static str, second: B, third: C) -> Self::Common {
        super::matching::broadcast(op, super::matching::broadcast(op, self, second), third)
    }
}

/// A shape that broadcasts to `Target` and leaves it as it is: a mask, or the right side of `+=`.
///
/// ```
/// # use dimwise::{prelude::*, shape::BroadcastsTo};
/// assert!((Dyn(1),).broadcasts_to((Dyn(2), Dyn(3))));
/// assert!(!(Dyn(3),).broadcasts_to((Dyn(2), Dyn(1))));
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot broadcast `{Self}` to `{Target}`",
    label = "axes are matched from the right, and only a `One` in `{Self}` stretches",
    note = "to line the axes up, use `rearrange!`, or add a `One` axis with `s![.., None]`"
)]
pub trait BroadcastsTo<Target>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;

    /// Whether the sizes allow it too.
    #[doc(hidden)]
    fn broadcasts_to(self, target: Target) -> bool;
}

#[diagnostic::do_not_recommend]
impl<Source: Dims, Target: Dims + Broadcast<Source>> BroadcastsTo<Target> for Source
where
    Broadcasted<Target, Source>: Identical<Target>,
{
    const SEALED: Seal = Seal;

    fn broadcasts_to(self, target: Target) -> bool {
        Broadcast::<Source>::broadcast(target, self).is_some_and(|out| out.identity() == target)
    }
}
