//! A shape is a tuple of axes. The supertraits here are what spares generic code its `where` clauses.

use super::attention::{Fewer, SameBatch};
use super::broadcast::LinesUp;
use super::contrast::{Alike, Contrast};
use super::gate::Unlocks;
use super::logic::{Answer, No, Or, Yes};
use super::matmul::Rows;
use super::operands::{Never, Undecided};
use super::pattern::Back;
use super::regrouping::ComesFrom;
use super::spelling::Same;
use super::{Broadcast, Dim, Dyn, Identical, Labels, Longer, One, Prod, Seal};
use crate::base::{AxisSpec, sealed::Sealed};
use std::{fmt::Debug, hash::Hash};

/// A shape: a tuple of 0 to 8 axes, or a [`Longer`] one.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Rgb = 3 }
/// assert_eq!((Batch(32), Rgb).sizes(), [32, 3]);
/// assert_eq!(<(Batch, Rgb)>::RANK, 2);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    label = "expected a tuple of up to 8 axes, such as `(Batch(2), Dyn(3), Const::<4>)`",
    note = "each axis needs its size here, and a shape with one axis has a comma: `(Batch(2),)`"
)]
pub trait Dims:
    Sealed
    + Copy
    + Eq
    + Hash
    + Debug
    + Send
    + Sync
    + 'static
    + Labels<Dims = Self>
    + Broadcast<Self, Out = Self>
    + Broadcast<(), Out = Self>
    + LinesUp<Self, Lined = Self, IsLonger = No, IsShorter = No, InDoubt = No>
    + LinesUp<(), Lined = Self, IsShorter = No, InDoubt = No>
    + Contrast<Self, Odd = Alike>
    + Rows<(), Rows = Self>
    + SameBatch<Self, Proof = ()>
    + Fewer<Self, Answer = No>
    + Fewer<(), Answer = No>
    + ComesFrom<(Dyn,), Back, Safely = Yes>
{
    /// The number of axes.
    const RANK: usize = Self::SPECS.len();
    #[doc(hidden)]
    const SPECS: &'static [AxisSpec];
    /// `[usize; RANK]`.
    type Sizes: Copy + Eq + Debug + AsRef<[usize]> + AsMut<[usize]>;
    /// This shape with `X` after its last axis.
    type Push<X: Dim>: Axes<Lead = Self, Last = X>;
    /// All the axes as one, nested as `Prod<Prod<A, B>, C>`. With none, it is [`One`].
    type Merged: Dim;
    #[doc(hidden)]
    type HasAxes: Answer;
    /// Whether an axis has the name of `X`.
    #[doc(hidden)]
    type Holds<X: Dim>: Answer;

    /// The size of each axis.
    fn sizes(self) -> Self::Sizes;

    /// Appends an axis.
    fn push<X: Dim>(self, last: X) -> Self::Push<X>;

    /// All the axes as one.
    fn merged(self) -> Self::Merged;

    #[doc(hidden)]
    fn unmerged(merged: Self::Merged) -> Self;

    /// The sizes of all the axes' parts, in order.
    #[doc(hidden)]
    fn parts(self) -> Vec<usize> {
        let mut parts = Vec::new();
        if Self::RANK > 0 {
            self.merged().push_parts(&mut parts);
        }
        parts
    }
}

/// The shape `D`, as a constructor takes it. Every [`Dims`] is one, and anything else is a single error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    label = "expected a tuple of up to 8 axes, such as `(Batch(2), Dyn(3), Const::<4>)`",
    note = "each axis needs its size here, and a shape with one axis has a comma: `(Batch(2),)`"
)]
pub trait IntoDims<D>: Copy {
    #[doc(hidden)]
    const SEALED: Seal;

    /// The shape itself.
    fn into_dims(self) -> D;
}

#[diagnostic::do_not_recommend]
impl<D: Dims> IntoDims<D> for D {
    const SEALED: Seal = Seal;

    fn into_dims(self) -> D {
        self
    }
}

// With two impls to weigh, the compiler checks the argument before it takes that for the result's shape.
#[diagnostic::do_not_recommend]
impl<D: Never + Copy> IntoDims<Undecided> for D {
    const SEALED: Seal = Seal;

    fn into_dims(self) -> Undecided {
        unreachable!("no type is `Never`")
    }
}

/// The shape `D` with `X` in place of its last axis.
// Going through `Lead` makes any chain of these collapse to one.
pub type With<D, X> = <<D as Axes>::Lead as Dims>::Push<X>;

/// The shape `D` with `X` and `Y` in place of its last two axes.
pub type With2<D, X, Y> = <With<<D as Axes>::Lead, X> as Dims>::Push<Y>;

/// A shape with a last axis, for code that works on that axis at any rank.
///
/// With no other bound, `D: Axes` broadcasts with itself, with `(D::Last,)` and with [`With<D, One>`](With).
///
/// ```
/// # use dimwise::prelude::*;
/// fn with_last<D: Axes, X: Dim>(dims: D, last: X) -> With<D, X> {
///     dims.lead().push(last)
/// }
/// assert_eq!(with_last((Dyn(2), Dyn(3)), One), (Dyn(2), One));
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs a last axis, and shape `{Self}` may have none",
    label = "needs at least one axis",
    note = "a generic shape needs the bound `D: Axes`"
)]
pub trait Axes: Dims {
    /// The last axis.
    type Last: Dim;
    /// The axes before the last.
    type Lead: Dims<Push<Self::Last> = Self>;

    /// The axes before the last.
    fn lead(self) -> Self::Lead;
    /// The last axis.
    fn last(self) -> Self::Last;
}

/// A shape whose last axis is `A`, as the input of a layer such as `Linear` must be.
///
/// ```
/// # use dimwise::{prelude::*, shape::EndsWith};
/// dims! { Batch, Hidden }
/// fn width(dims: impl EndsWith<Hidden>) -> Hidden {
///     dims.end()
/// }
/// assert_eq!(width((Batch(2), Hidden(8))), Hidden(8));
/// ```
#[diagnostic::on_unimplemented(
    message = "this works on a last axis of `{A}`, but the shape is `{Self}`",
    label = "the last axis must be `{A}`; a generic shape needs the bound `Axes<Last = {A}>`"
)]
pub trait EndsWith<A>: Axes {
    #[doc(hidden)]
    const SEALED: Seal;

    #[doc(hidden)]
    type Checked;

    /// The last axis.
    fn end(self) -> A;
}

// Not `Equals`, which would keep `A` from being inferred, as it is for a norm with no weight.
#[diagnostic::do_not_recommend]
impl<D: Axes<Last: Identical<A> + Unlocks<A, (), Unlocked = Proof>>, A, Proof> EndsWith<A> for D {
    const SEALED: Seal = Seal;
    type Checked = Proof;

    fn end(self) -> A {
        self.last().identity()
    }
}

/// Any batch axes, and then `A` and `B`. Generic code needs no other bound to work on those two by name.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Seq, Hidden }
/// fn centred<D: EndsWith2<Seq, Hidden>>(x: &Tensor<Float, D>) -> Tensor<Float, With2<D, Hidden, Seq>> {
///     (x - x.mean_keep(Across(Seq))).t()
/// }
/// assert_eq!(centred(&Float::ones((Batch(2), Seq(3), Hidden(4)), &Cpu)).shape(), [2, 4, 3]);
/// assert_eq!(centred(&Float::ones((Seq(3), Hidden(4)), &Cpu)).shape(), [4, 3]);
/// ```
#[diagnostic::on_unimplemented(
    message = "this works on last axes of `{A}` and `{B}`, but the shape is `{Self}`",
    label = "needs at least two axes"
)]
pub trait EndsWith2<A, B>: Axes<Last = B, Lead: Axes<Last = A>> {}

#[diagnostic::do_not_recommend]
impl<D: Axes<Last = B, Lead: Axes<Last = A>>, A, B> EndsWith2<A, B> for D {}

/// As [`EndsWith2`], for three axes.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Channel, Height, Width }
/// fn pooled<D: EndsWith3<Channel, Height, Width>>(x: &Tensor<Float, D>) -> Tensor<Float, <D::Lead as Axes>::Lead> {
///     x.mean((Height, Width))
/// }
/// assert_eq!(pooled(&Float::ones((Channel(2), Height(3), Width(4)), &Cpu)).dims(), (Channel(2),));
/// ```
#[diagnostic::on_unimplemented(
    message = "this works on last axes of `{A}`, `{B}` and `{C}`, but the shape is `{Self}`",
    label = "needs at least three axes"
)]
pub trait EndsWith3<A, B, C>: Axes<Last = C, Lead: EndsWith2<A, B>> {}

#[diagnostic::do_not_recommend]
impl<D: Axes<Last = C, Lead: EndsWith2<A, B>>, A, B, C> EndsWith3<A, B, C> for D {}

/// Shapes with the same number of axes.
#[diagnostic::on_unimplemented(
    message = "shapes `{Self}` and `{Other}` have different numbers of axes",
    label = "the ranks must be equal"
)]
pub trait SameRank<Other>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Other: Dims> SameRank<Other> for D
where
    D::Sizes: Identical<Other::Sizes>,
{
    const SEALED: Seal = Seal;
}

dimwise_macros::impl_for_tuples!(dims);
