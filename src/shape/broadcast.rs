//! Broadcasting: axes are matched from the right, and only `One`, or `Dyn` against `Dyn`, stretches.

use super::gate::{After, Unlocks};
use super::logic::{And, Answer, No, Not, Or, Yes};
use super::outer::Meant;
use super::{Axes, Const, Dim, Dims, Dyn, Identical, One, Prod, Seal};

/// An axis that never stretches.
pub trait Rigid {}
impl<const N: usize> Rigid for Const<N> {}
impl<A, B> Rigid for Prod<A, B> {}

/// One axis broadcast with another. The value is `None` where their sizes clash.
pub trait Meet<Other> {
    type Met: Dim;
    /// Whether this is `One` and the other is not.
    type Stretches: Answer;
    type StretchesOther: Answer;
    fn meet(self, other: Other) -> Option<Self::Met>;
}

impl<A: Rigid + Dim> Meet<A> for A {
    type Met = A;
    type Stretches = No;
    type StretchesOther = No;
    fn meet(self, other: A) -> Option<A> {
        (self == other).then_some(self)
    }
}

impl<A: Rigid + Dim> Meet<One> for A {
    type Met = A;
    type Stretches = No;
    type StretchesOther = Yes;
    fn meet(self, _: One) -> Option<A> {
        Some(self)
    }
}

impl<Other: Dim> Meet<Other> for One {
    type Met = Other;
    type Stretches = Not<Other::IsOne>;
    type StretchesOther = No;
    fn meet(self, other: Other) -> Option<Other> {
        Some(other)
    }
}

impl Meet<Dyn> for Dyn {
    type Met = Dyn;
    type Stretches = No;
    type StretchesOther = No;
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
    type Stretches = No;
    type StretchesOther = Yes;
    #[inline]
    fn meet(self, _: One) -> Option<Dyn> {
        Some(self)
    }
}

/// The compiler reports either of two traits, so both have this message.
macro_rules! cannot_broadcast {
    ($($rule:item)*) => {$(
        #[diagnostic::on_unimplemented(
            message = "cannot broadcast `{Self}` with `{Rhs}`",
            label = "axes are matched from the right, and only `One` stretches; `align_to` matches them by name"
        )]
        $rule
    )*};
}

cannot_broadcast! {
    /// Two shapes that broadcast together.
    ///
    /// Axes are matched from the right and must be the same type, except that [`One`] stretches to any axis. Shapes of
    /// unequal rank do not make an outer product: a `One` of the longer stretches only if they share another axis, and the
    /// result repeats no name.
    ///
    /// ```
    /// # use dimwise::{prelude::*, shape::Broadcast};
    /// dims! { Batch, Hidden }
    /// assert_eq!((Batch(2), One).broadcast((One, Hidden(3))), Some((Batch(2), Hidden(3))));
    /// assert_eq!((Batch(2),).broadcast((Batch(1),)), None);
    /// ```
    #[doc(alias = "broadcast_shapes")]
    pub trait Broadcast<Rhs> {
        #[doc(hidden)]
        const SEALED: Seal;
        /// The result's shape.
        type Out: Dims;

        /// The result's axes, or `None` if two matched axes differ in size.
        fn broadcast(self, rhs: Rhs) -> Option<Self::Out>;
    }

    /// Carries the message for [`LinesUp`], whose impls the compiler would list.
    pub trait Matches<Rhs> {
        type Out: Dims;
        type InDoubt;

        fn matched(self, rhs: Rhs) -> Option<Self::Out>;
    }
}

/// The shape of `A` broadcast with `B`.
pub type Broadcasted<A, B> = <A as Broadcast<B>>::Out;

impl<D, Rhs, Out: Dims, InDoubt: Meant<D, Rhs>> Broadcast<Rhs> for D
where
    D: Matches<Rhs, Out = Out, InDoubt = InDoubt>,
{
    const SEALED: Seal = Seal;
    type Out = Out;

    #[inline]
    fn broadcast(self, rhs: Rhs) -> Option<Out> {
        self.matched(rhs)
    }
}

#[diagnostic::do_not_recommend]
impl<D: LinesUp<Rhs, Lined = Out, InDoubt = InDoubt>, Rhs, Out: Dims, InDoubt> Matches<Rhs> for D {
    type Out = Out;
    type InDoubt = InDoubt;

    #[inline]
    fn matched(self, rhs: Rhs) -> Option<Out> {
        self.line_up(rhs)
    }
}

/// The work of [`Broadcast`], one axis at a time from the right, so that the leading axes may be generic.
pub trait LinesUp<Rhs> {
    type Lined: Dims;
    type IsLonger: Answer;
    type IsShorter: Answer;
    /// Whether a `One` of the longer shape stretches.
    type InDoubt: Answer;

    fn line_up(self, rhs: Rhs) -> Option<Self::Lined>;
}

#[diagnostic::do_not_recommend]
impl<Rhs: Dims> LinesUp<Rhs> for () {
    type Lined = Rhs;
    type IsLonger = No;
    type IsShorter = Rhs::HasAxes;
    type InDoubt = No;

    #[inline]
    fn line_up(self, rhs: Rhs) -> Option<Rhs> {
        Some(rhs)
    }
}

#[diagnostic::do_not_recommend]
impl<D: Axes> LinesUp<()> for D {
    type Lined = D;
    type IsLonger = Yes;
    type IsShorter = No;
    type InDoubt = No;

    #[inline]
    fn line_up(self, (): ()) -> Option<D> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<D, Rhs: Axes, Lead: Dims, Met: Dim, Longer: Answer, Shorter: Answer, Doubt: Answer, Own: Answer, Other: Answer>
    LinesUp<Rhs> for D
where
    D: Axes,
    D::Last: Meet<Rhs::Last, Met = Met, Stretches = Own, StretchesOther = Other>,
    D::Lead: LinesUp<Rhs::Lead, Lined = Lead, IsLonger = Longer, IsShorter = Shorter, InDoubt = Doubt>,
{
    // With no type at all, and not a hole for the axis at fault, what follows a mistake makes no more errors.
    type Lined = After<Met, Lead::Push<Met>>;
    type IsLonger = Longer;
    type IsShorter = Shorter;
    type InDoubt = Or<Doubt, Or<And<Longer, Own>, And<Shorter, Other>>>;

    #[inline]
    fn line_up(self, rhs: Rhs) -> Option<Self::Lined> {
        let lead = LinesUp::<Rhs::Lead>::line_up(self.lead(), rhs.lead())?;
        Some(lead.push(Meet::<Rhs::Last>::meet(self.last(), rhs.last())?))
    }
}

/// Three shapes that broadcast together.
#[diagnostic::on_unimplemented(
    message = "cannot broadcast `{Self}`, `{Second}` and `{Third}` together",
    label = "axes are matched from the right, only `One` stretches, and an outer product needs equal ranks",
    note = "to line the axes up, use `align_to`, or add a `One` axis with `s![.., None]`"
)]
pub trait Broadcast3<Second, Third>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Common: Dims;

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
    label = "axes are matched from the right, and only a `One` stretches; `align_to` matches them by name"
)]
pub trait BroadcastsTo<Target>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;

    /// A type that exists only if the rule holds.
    #[doc(hidden)]
    type Stretched;
    /// Whether the sizes allow it too.
    #[doc(hidden)]
    fn broadcasts_to(self, target: Target) -> bool;
}

#[diagnostic::do_not_recommend]
impl<Source: Dims, Target: Dims + Broadcast<Source>, Proof> BroadcastsTo<Target> for Source
where
    Broadcasted<Target, Source>: Identical<Target> + Unlocks<Target, (), Unlocked = Proof>,
{
    const SEALED: Seal = Seal;
    type Stretched = Proof;

    fn broadcasts_to(self, target: Target) -> bool {
        Broadcast::<Source>::broadcast(target, self).is_some_and(|out| out.identity() == target)
    }
}
