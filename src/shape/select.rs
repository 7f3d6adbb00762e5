//! Choosing axes: by name (`Seq`), by position (`Axis::<1>`), as `Last`, or several in a tuple.
//!
//! A selector's type gives a key, and the compiler infers the position at which the shape holds that key. A
//! position counts from the end, as `Last` or `Before<Last>`, which is what lets generic code choose at any rank.

use super::gate::Unlocks;
use super::logic::{Answer, No, Refuted};
use super::role::{Role, Unstated};
use super::{Axes, Dim, Dims, Identical, Label, One, Seal, With};
use std::marker::PhantomData;

/// Chooses the axis at position `I`, counting from 0: `x.sum(Axis::<1>)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axis<const I: usize>;

/// Chooses the last axis: `x.softmax(Last)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Last;

/// The position before `At`.
pub struct Before<At>(PhantomData<At>);

/// What chooses one axis: its name, its value, [`Axis`] or [`Last`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not choose an axis",
    label = "expected a name such as `Seq`, a position such as `Axis::<1>`, or `Last`"
)]
pub trait Selector: Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// What to look for in the shape.
    type Key;
    #[doc(hidden)]
    type Heeded: Role;
    #[doc(hidden)]
    const IS_POSITION: bool = false;
}

#[diagnostic::do_not_recommend]
impl<L: Label<Dim = A, Heeded = Heeded>, A, Heeded: Role> Selector for L {
    const SEALED: Seal = Seal;
    type Key = A;
    type Heeded = Heeded;
}
#[diagnostic::do_not_recommend]
impl<const I: usize> Selector for Axis<I> {
    const SEALED: Seal = Seal;
    type Key = Self;
    type Heeded = Unstated;
    const IS_POSITION: bool = true;
}
#[diagnostic::do_not_recommend]
impl Selector for Last {
    const SEALED: Seal = Seal;
    type Key = Self;
    type Heeded = Unstated;
    const IS_POSITION: bool = true;
}

/// What chooses one axis or several: a [`Selector`], or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not choose an axis",
    label = "expected a name such as `Seq`, a position such as `Axis::<1>`, `Last`, or a tuple of these"
)]
pub trait Selection: Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// A tuple of what to look for in the shape.
    type Keys;
    #[doc(hidden)]
    type HasItems: Answer;
    /// The role that is heeded, if one axis is chosen alone.
    #[doc(hidden)]
    type Sole: Role;
}

#[diagnostic::do_not_recommend]
impl<S: Selector<Key = Key, Heeded = Heeded>, Key, Heeded: Role> Selection for S {
    const SEALED: Seal = Seal;
    type Keys = (Key,);
    type HasItems = Heeded::IsItems;
    type Sole = Heeded;
}

#[diagnostic::do_not_recommend]
impl Selection for () {
    const SEALED: Seal = Seal;
    type Keys = ();
    type HasItems = No;
    type Sole = Unstated;
}

/// A shape that holds the axis `Key` once. The compiler infers `At`, its position.
///
/// ```
/// # use dimwise::{prelude::*, shape::{HasAxis, Selector}};
/// fn without<D: HasAxis<S::Key, At>, S: Selector, At>(dims: D, _axis: S) -> D::Without {
///     dims.without()
/// }
/// dims! { Batch, Seq }
/// assert_eq!(without((Batch(2), Seq(5)), Batch), (Seq(5),));
/// ```
#[diagnostic::on_unimplemented(
    message = "shape `{Self}` has no axis `{Key}`",
    label = "no such axis, or none that a bound such as `EndsWith2` names"
)]
pub trait HasAxis<Key, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Where the axis is, counting from 0.
    const POSITION: usize;
    /// The axis.
    type Axis: Dim;
    /// The shape without the axis.
    type Without: Dims;
    /// The shape with `X` in place of the axis.
    type Put<X: Dim>: Dims;

    /// The axis.
    fn axis(self) -> Self::Axis;
    /// The other axes.
    fn without(self) -> Self::Without;
    /// Replaces the axis.
    fn put<X: Dim>(self, axis: X) -> Self::Put<X>;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Key: Keyed, At> HasAxis<Key, At> for D
where
    Key::Wanted: NameMustBeUniqueIn<D, At>,
    At: Reaches<Searched<D, Key, At>, At, D, Key>,
{
    const SEALED: Seal = Seal;
    const POSITION: usize = At::Shape::INDEX;
    type Axis = <At::Shape as AxisAt<At>>::Found;
    type Without = <At::Shape as AxisAt<At>>::Rest;
    type Put<X: Dim> = <At::Shape as AxisAt<At>>::Replaced<X>;

    fn axis(self) -> Self::Axis {
        At::reached(Key::Wanted::shape(self)).split().1
    }
    fn without(self) -> Self::Without {
        At::reached(Key::Wanted::shape(self)).rest()
    }
    fn put<X: Dim>(self, axis: X) -> Self::Put<X> {
        At::reached(Key::Wanted::shape(self)).replace(axis)
    }
}

/// Sets the three sorts of key apart, so that each has impls of its own.
pub trait Keyed {
    type Wanted;
}

/// The key that is an axis.
pub struct Name<A>(PhantomData<A>);

impl<A: Dim> Keyed for A {
    type Wanted = Name<A>;
}
impl Keyed for Last {
    type Wanted = Self;
}
impl<const I: usize> Keyed for Axis<I> {
    type Wanted = Self;
}

/// Finds a key's position. The key is `Self`, so that the search waits until the key is known.
///
/// No bound can refuse a name that is there twice: code that sums `(B, Seq)` over `Seq` may be given `Seq` for `B`.
/// The compiler finds `At` ambiguous and says so in its own words, so this trait's name has to be the message.
pub trait NameMustBeUniqueIn<D, At> {
    /// `D` again, which can be taken apart at `At`.
    type Shape: AxisAt<At>;
    fn shape(dims: D) -> Self::Shape;
}

type Searched<D, Key, At> = <<Key as Keyed>::Wanted as NameMustBeUniqueIn<D, At>>::Shape;

impl<D: Axes<Lead = Lead>, Lead: Dims> NameMustBeUniqueIn<D, Last> for Last {
    type Shape = Lead::Push<D::Last>;
    fn shape(dims: D) -> Self::Shape {
        dims.lead().push(dims.last())
    }
}

impl<D: Search<A, Last>, A> NameMustBeUniqueIn<D, Last> for Name<A> {
    type Shape = D::Shape;
    fn shape(dims: D) -> D::Shape {
        dims.searched()
    }
}

impl<D: Search<A, Before<At>>, A, At> NameMustBeUniqueIn<D, Before<At>> for Name<A> {
    type Shape = D::Shape;
    fn shape(dims: D) -> D::Shape {
        dims.searched()
    }
}

/// A name that is surely missing has a position too, which [`Reaches`] refuses. Refused here, it would be one error for
/// the bound and another for the result.
impl<D: Dims<Holds<A>: Refuted>, A: Dim> NameMustBeUniqueIn<D, Nowhere<0>> for Name<A> {
    type Shape = (One,);
    fn shape(_: D) -> (One,) {
        (One,)
    }
}

/// A shape with the axis `A` at `At`. The search goes on in the leading axes once they are known.
pub trait Search<A, At> {
    type Shape: AxisAt<At>;
    fn searched(self) -> Self::Shape;
}

impl<D: Axes<Last: Identical<A>>, A> Search<A, Last> for D {
    type Shape = D;
    fn searched(self) -> D {
        self
    }
}

impl<D: Axes<Lead: Search<A, At>>, A, At> Search<A, Before<At>> for D {
    type Shape = <<D::Lead as Search<A, At>>::Shape as Dims>::Push<D::Last>;
    fn searched(self) -> Self::Shape {
        self.lead().searched().push(self.last())
    }
}

/// Gives `Shape` if this position, which is `At`, is a real one. Otherwise what follows the mistake has no type.
#[diagnostic::on_unimplemented(message = "shape `{D}` has no axis `{Key}`", label = "no such axis")]
pub trait Reaches<Shape, At, D, Key> {
    type Shape: AxisAt<At>;
    fn reached(shape: Shape) -> Self::Shape;
}

#[diagnostic::do_not_recommend]
impl<At: Somewhere<Itself: Unlocks<At, Shape, Unlocked = Reached>>, Shape, Reached: AxisAt<At>, D, Key>
    Reaches<Shape, At, D, Key> for At
{
    type Shape = Reached;
    fn reached(shape: Shape) -> Reached {
        At::Itself::unlock(shape)
    }
}

pub trait Somewhere {
    type Itself;
}
impl Somewhere for Last {
    type Itself = Self;
}
impl<At> Somewhere for Before<At> {
    type Itself = Self;
}

/// A shape taken apart at a position.
pub trait AxisAt<At>: Dims {
    const INDEX: usize;
    type Before: Dims;
    type Found: Dim;
    type Behind: Dims;
    type Rest: Dims;
    type Replaced<X: Dim>: Dims;

    fn split(self) -> (Self::Before, Self::Found, Self::Behind);
    fn rest(self) -> Self::Rest;
    fn replace<X: Dim>(self, axis: X) -> Self::Replaced<X>;
}

impl<D: Axes> AxisAt<Last> for D {
    const INDEX: usize = D::RANK - 1;
    type Before = D::Lead;
    type Found = D::Last;
    type Behind = ();
    type Rest = D::Lead;
    type Replaced<X: Dim> = With<D, X>;

    fn split(self) -> (D::Lead, D::Last, ()) {
        (self.lead(), self.last(), ())
    }
    fn rest(self) -> D::Lead {
        self.lead()
    }
    fn replace<X: Dim>(self, axis: X) -> With<D, X> {
        self.lead().push(axis)
    }
}

impl<D: Axes<Lead: AxisAt<At>>, At> AxisAt<Before<At>> for D {
    const INDEX: usize = D::Lead::INDEX;
    type Before = <D::Lead as AxisAt<At>>::Before;
    type Found = <D::Lead as AxisAt<At>>::Found;
    type Behind = <<D::Lead as AxisAt<At>>::Behind as Dims>::Push<D::Last>;
    type Rest = <<D::Lead as AxisAt<At>>::Rest as Dims>::Push<D::Last>;
    type Replaced<X: Dim> = <<D::Lead as AxisAt<At>>::Replaced<X> as Dims>::Push<D::Last>;

    fn split(self) -> (Self::Before, Self::Found, Self::Behind) {
        let (before, found, behind) = AxisAt::<At>::split(self.lead());
        (before, found, behind.push(self.last()))
    }
    fn rest(self) -> Self::Rest {
        AxisAt::<At>::rest(self.lead()).push(self.last())
    }
    fn replace<X: Dim>(self, axis: X) -> Self::Replaced<X> {
        AxisAt::<At>::replace(self.lead(), axis).push(self.last())
    }
}

/// A position that is never inferred. The compiler makes a second error of an ambiguous bound only if at most five
/// impls fit it, so these keep [`AxisAt`] quiet about a name that is there twice.
pub enum Nowhere<const N: usize> {}

macro_rules! nowhere {
    ($($n:literal)*) => {$(
        impl<D: Axes> AxisAt<Nowhere<$n>> for D {
            const INDEX: usize = 0;
            type Before = ();
            type Found = One;
            type Behind = ();
            type Rest = ();
            type Replaced<X: Dim> = D;

            fn split(self) -> ((), One, ()) {
                ((), One, ())
            }
            fn rest(self) {}
            fn replace<X: Dim>(self, _: X) -> D {
                self
            }
        }
    )*};
}
nowhere!(0 1 2 3);
