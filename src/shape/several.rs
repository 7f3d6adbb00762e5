//! Choosing several axes at once, and dropping or collapsing them.

use super::gate::After;
use super::logic::{No, Or};
use super::role::{Role, Unstated};
use super::select::{AxisAt, Before, NameMustBeUniqueIn};
use super::{Axis, Dim, Dims, HasAxis, Last, One, Seal, Selection, Selector};

/// A shape that holds each of the axes `Keys`, all different. The compiler infers `At`, their positions.
///
/// ```
/// # use dimwise::{prelude::*, shape::{HasAxes, Selection}};
/// fn kept<D: HasAxes<S::Keys, At>, S: Selection, At>(dims: D, _axes: S) -> D::Kept {
///     dims.kept()
/// }
/// dims! { Batch, Seq, Hidden }
/// assert_eq!(kept((Batch(2), Seq(5), Hidden(8)), (Last, Batch)), (One, Seq(5), One));
/// ```
#[diagnostic::on_unimplemented(
    message = "shape `{Self}` does not have the axes `{Keys}`",
    label = "one is missing, or is chosen twice"
)]
pub trait HasAxes<Keys, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Where the axes are, in the order in which they were chosen.
    #[doc(hidden)]
    const POSITIONS: &'static [isize];
    /// The axes, in the order in which they were chosen.
    type Chosen: Dims;
    /// The shape without the axes.
    type Dropped: Dims;
    /// The shape with [`One`] in place of each of the axes.
    type Kept: Dims;

    /// The axes, in the order in which they were chosen.
    fn chosen(self) -> Self::Chosen;
    /// The other axes.
    fn dropped(self) -> Self::Dropped;
    /// Replaces each of the axes with [`One`].
    fn kept(self) -> Self::Kept;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Keys: NamesMustBeUniqueIn<D, At>, At> HasAxes<Keys, At> for D {
    const SEALED: Seal = Seal;
    const POSITIONS: &'static [isize] = Keys::POSITIONS;
    type Chosen = Keys::Chosen;
    type Dropped = Keys::Dropped;
    type Kept = Keys::Kept;

    fn chosen(self) -> Keys::Chosen {
        Keys::chosen(self)
    }
    fn dropped(self) -> Keys::Dropped {
        Keys::dropped(self)
    }
    fn kept(self) -> Keys::Kept {
        Keys::kept(self)
    }
}

/// [`HasAxes`], from the side of the keys.
///
/// Of the bounds that stay ambiguous, the compiler reports the oldest. It takes this one up before it knows the keys,
/// and a decoy impl keeps it open if the name is there twice. Otherwise the first error would name no axis.
#[diagnostic::on_unimplemented(message = "shape `{D}` does not have the axes `{Self}`", label = "no such axes")]
pub trait NamesMustBeUniqueIn<D, At> {
    const POSITIONS: &'static [isize];
    type Chosen: Dims;
    type Dropped: Dims;
    type Kept: Dims;

    fn chosen(dims: D) -> Self::Chosen;
    fn dropped(dims: D) -> Self::Dropped;
    fn kept(dims: D) -> Self::Kept;
}

/// The position that a decoy offers. The error shows it, with the two places that hold the name.
pub enum ChooseByPosition<const FIRST: usize, const SECOND: usize> {}

impl<D: Dims> NamesMustBeUniqueIn<D, ()> for () {
    const POSITIONS: &'static [isize] = &[];
    type Chosen = ();
    type Dropped = D;
    type Kept = D;

    fn chosen(_: D) {}
    fn dropped(dims: D) -> D {
        dims
    }
    fn kept(dims: D) -> D {
        dims
    }
}

impl<D: HasAxis<Key, At>, Key, At> NamesMustBeUniqueIn<D, (At,)> for (Key,) {
    const POSITIONS: &'static [isize] = &[D::POSITION as isize];
    type Chosen = (D::Axis,);
    type Dropped = D::Without;
    type Kept = D::Put<One>;

    fn chosen(dims: D) -> Self::Chosen {
        (dims.axis(),)
    }
    fn dropped(dims: D) -> D::Without {
        dims.without()
    }
    fn kept(dims: D) -> D::Put<One> {
        dims.put(One)
    }
}

/// Drops or collapses the axes at several positions. `Keys` is here for the message.
///
/// While a position is ambiguous, the supertrait keeps the compiler from first reporting that the result is not `Dims`.
#[diagnostic::on_unimplemented(message = "`{Keys}` chooses one axis of shape `{Self}` twice")]
pub trait Distinct<Keys, At>: Dims {
    type Removed: Dims;
    type Collapsed: Dims;
    fn removed(self) -> Self::Removed;
    fn collapsed(self) -> Self::Collapsed;
}

#[diagnostic::do_not_recommend]
impl<D, Keys, At, Removed: Dims, Collapsed: Dims> Distinct<Keys, At> for D
where
    D: Remove<At, Removed = Removed> + Collapse<At, Collapsed = Collapsed>,
{
    type Removed = Removed;
    type Collapsed = Collapsed;

    fn removed(self) -> Removed {
        self.remove()
    }
    fn collapsed(self) -> Collapsed {
        self.collapse()
    }
}

/// Drops the axes at the positions `At`, one at a time.
pub trait Remove<At>: Dims {
    type Removed: Dims;
    fn remove(self) -> Self::Removed;
}

impl<D: Dims> Remove<()> for D {
    type Removed = D;
    fn remove(self) -> D {
        self
    }
}

/// Puts [`One`] at the positions `At`.
pub trait Collapse<At>: Dims {
    type Collapsed: Dims;
    fn collapse(self) -> Self::Collapsed;
}

impl<D: Dims> Collapse<()> for D {
    type Collapsed = D;
    fn collapse(self) -> D {
        self
    }
}

/// Where this position is once the axis at another one, `Gone`, is dropped.
pub trait Shift<Gone> {
    type Shifted;
}

impl<At> Shift<Last> for Before<At> {
    type Shifted = At;
}

impl<At: Shift<Gone>, Gone> Shift<Before<Gone>> for Before<At> {
    type Shifted = Before<At::Shifted>;
}

impl<Gone: NotLast> Shift<Gone> for Last {
    type Shifted = Self;
}

/// Naming `Before<_>` in the impl above would let it guess a position that is not yet found.
pub trait NotLast {}
impl<At> NotLast for Before<At> {}

dimwise_macros::impl_for_tuples!(select);
