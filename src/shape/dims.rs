//! A shape is a tuple of axes. The supertraits here are what spares generic code its `where` clauses.

use super::broadcast::BroadcastAfter;
use super::operands::{Never, Undecided};
use super::{Broadcast, Dim, Dyn, Identical, Labels, One, Seal};
use crate::base::{AxisSpec, sealed::Sealed};
use std::{fmt::Debug, hash::Hash};

/// A shape: a tuple of 0 to 8 axes.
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
{
    /// The number of axes.
    const RANK: usize = Self::SPECS.len();
    #[doc(hidden)]
    const SPECS: &'static [AxisSpec];
    /// `[usize; RANK]`.
    type Sizes: Copy + Eq + Debug + AsRef<[usize]> + AsMut<[usize]>;

    /// The size of each axis.
    fn sizes(self) -> Self::Sizes;

    /// The sizes of all the axes' parts, in order.
    #[doc(hidden)]
    fn parts(self) -> Vec<usize>;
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

/// A shape with room for one more axis.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!((Dyn(2),).push(One), (Dyn(2), One));
/// ```
#[diagnostic::on_unimplemented(
    message = "shape `{Self}` may have no room for another axis",
    label = "a typed tensor has at most 8 axes",
    note = "a generic shape needs the bound `D: Lead`; for more than 8 axes, use `DynTensor`"
)]
pub trait Lead: Dims {
    /// This shape with `X` after its last axis.
    type Push<X: Dim>: Axes<Lead = Self, Last = X>;

    /// Appends an axis.
    fn push<X: Dim>(self, last: X) -> Self::Push<X>;
}

/// The shape `D` with `X` in place of its last axis.
// Going through `Lead` makes any chain of these collapse to one.
pub type With<D, X> = <<D as Axes>::Lead as Lead>::Push<X>;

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
pub trait Axes:
    Dims
    + Broadcast<(<Self as Axes>::Last,), Out = Self>
    + BroadcastAfter<<Self as Axes>::Last, After = Self>
    + Broadcast<With<Self, One>, Out = Self>
{
    /// The last axis.
    type Last: Dim;
    /// The axes before the last.
    type Lead: Lead<Push<Self::Last> = Self, Push<One>: Broadcast<Self, Out = Self>>;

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
    label = "the last axis must be `{A}`",
    note = "a generic shape needs the bound `D: Axes<Last = {A}>`"
)]
pub trait EndsWith<A>: Axes {
    #[doc(hidden)]
    const SEALED: Seal;

    /// The last axis.
    fn end(self) -> A;
}

#[diagnostic::do_not_recommend]
impl<D: Axes<Last: Identical<A>>, A> EndsWith<A> for D {
    const SEALED: Seal = Seal;

    fn end(self) -> A {
        self.last().identity()
    }
}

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
