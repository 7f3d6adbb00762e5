//! Cutting an axis into pieces, and matching the shapes of tensors that meet along one.

use super::dim::Declared;
use super::formula::{Literal, Plus, Times};
use super::pattern::{Front, Take};
use super::resize::{Fixed, RunTime};
use super::select::AxisAt;
use super::slice::entry::Position;
use super::{Concat, Const, Dim, Dims, Identical, Length, Resized, Seal, matching};

/// A position along an axis, or an offset: any integer, or a [`Const`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a position along an axis",
    label = "expected an integer, or a constant such as `Const::<2>`"
)]
pub trait Start: Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The type of its distance from 0.
    type Distance: Length;

    /// The position as a number.
    #[doc(hidden)]
    fn start(self) -> isize;
}

#[diagnostic::do_not_recommend]
impl<P: Position> Start for P {
    const SEALED: Seal = Seal;
    type Distance = usize;

    fn start(self) -> isize {
        self.position()
    }
}

#[diagnostic::do_not_recommend]
impl<const N: usize> Start for Const<N> {
    const SEALED: Seal = Seal;
    type Distance = Self;

    fn start(self) -> isize {
        N.position()
    }
}

/// How much to take of the axis `A`: a `usize`, which gives [`Resized`], or an axis, which gives itself.
///
/// ```
/// # use dimwise::{prelude::*, shape::Portion};
/// dims! { Position, Seq }
/// assert_eq!(Portion::<Position>::portion(5_usize), Position(5));
/// assert_eq!(Portion::<Position>::portion(Seq(5)), Seq(5));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how much of axis `{A}` to take",
    label = "expected a `usize`, or an axis with its size, such as `Seq(5)` or `Const::<5>`"
)]
pub trait Portion<A>: Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The axis of what is taken.
    type Taken: Dim;

    /// The axis of what is taken.
    #[doc(hidden)]
    fn portion(self) -> Self::Taken;
}

#[diagnostic::do_not_recommend]
impl<A: Dim> Portion<A> for usize {
    const SEALED: Seal = Seal;
    type Taken = Resized<A, usize>;

    fn portion(self) -> Self::Taken {
        Dim::nearest(self)
    }
}

#[diagnostic::do_not_recommend]
impl<A, X: Declared<Itself = Taken> + Copy, Taken: Dim> Portion<A> for X {
    const SEALED: Seal = Seal;
    type Taken = Taken;

    fn portion(self) -> Taken {
        X::itself(self)
    }
}

/// An axis whose positions can be listed: in an array if its size is a constant, and otherwise in a `Vec`.
#[diagnostic::on_unimplemented(
    message = "cannot tell whether axis `{Self}` gives an array or a `Vec`",
    note = "a generic axis needs the bound `Resizable`"
)]
pub trait Listed: Dim {
    #[doc(hidden)]
    const SEALED: Seal;
    /// `[T; N]` or `Vec<T>`.
    type List<T>: TryFrom<Vec<T>> + IntoIterator<Item = T> + AsRef<[T]>;
}

#[diagnostic::do_not_recommend]
impl<A: Dim<Sizing: Lists>> Listed for A {
    const SEALED: Seal = Seal;
    type List<T> = <A::Sizing as Lists>::List<T>;
}

pub trait Lists {
    type List<T>: TryFrom<Vec<T>> + IntoIterator<Item = T> + AsRef<[T]>;
}

impl<A> Lists for RunTime<A> {
    type List<T> = Vec<T>;
}
impl<A, B> Lists for Fixed<Times<A, B>> {
    type List<T> = Vec<T>;
}
impl<A, B> Lists for Fixed<Plus<A, B>> {
    type List<T> = Vec<T>;
}
impl<const N: usize> Lists for Fixed<Literal<N>> {
    type List<T> = [T; N];
}

/// A shape with the same axes as `Other`, apart from the one at `At`, which [`HasAxis`](super::HasAxis) inferred.
#[diagnostic::on_unimplemented(
    message = "shapes `{Self}` and `{Other}` differ in more than the chosen axis",
    label = "every other axis must be the same in both"
)]
pub trait AgreesBesides<Other, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;

    /// Panics in the name of `op` unless the other axes have the same sizes too.
    #[doc(hidden)]
    #[track_caller]
    fn require_agreement(self, op: &'static str, other: Other);
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At>, Other: AxisAt<At, Rest: Identical<D::Rest>>, At> AgreesBesides<Other, At> for D {
    const SEALED: Seal = Seal;

    fn require_agreement(self, op: &'static str, other: Other) {
        matching::same_axes(op, (self.rest(), other.rest().identity()), (self, other));
    }
}

/// A shape whose leading axes, one for each kind in the tuple `At`, give way to the axes `Picked` of the tensors that index them.
#[diagnostic::on_unimplemented(
    message = "shape `{Self}` does not take indices of `{At}`",
    label = "each index tensor picks along one leading axis, and must point into it"
)]
pub trait Indexed<At, Picked>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// `Picked`, and then the axes that were not indexed.
    type Selected: Dims;

    /// Replaces the leading axes.
    #[doc(hidden)]
    fn selected(self, picked: Picked) -> Self::Selected;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, Picked: Concat<D, Joined = Selected>, Selected: Dims> Indexed<(), Picked> for D {
    const SEALED: Seal = Seal;
    type Selected = Selected;

    fn selected(self, picked: Picked) -> Selected {
        picked.concat(self)
    }
}

/// As [`Indexed`], for the axes from the one at `At`, which [`HasAxis`](super::HasAxis) inferred.
#[diagnostic::on_unimplemented(
    message = "shape `{Self}` does not take indices of `{Kinds}` from the chosen axis on",
    label = "each index tensor picks along one axis, and must point into it"
)]
pub trait IndexedFrom<At, Kinds, Picked>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The shape with `Picked` in place of the axes that were indexed.
    type Selected: Dims;

    /// Replaces the axes.
    #[doc(hidden)]
    fn selected_from(self, picked: Picked) -> Self::Selected;
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At>, At, Kinds, Picked, Tail, Selected: Dims> IndexedFrom<At, Kinds, Picked> for D
where
    (D::Found,): Concat<D::Behind, Joined: Indexed<Kinds, Picked, Selected = Tail>>,
    D::Before: Concat<Tail, Joined = Selected>,
{
    const SEALED: Seal = Seal;
    type Selected = Selected;

    fn selected_from(self, picked: Picked) -> Selected {
        let (before, found, behind) = self.split();
        before.concat(<(D::Found,) as Concat<D::Behind>>::concat((found,), behind).selected(picked))
    }
}

/// A kind of indices that may pick along the axis `A`.
pub trait Picks<A> {}

macro_rules! indexed {
    () => {};
    ($First:ident $($Other:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<D: Dims + Take<Front>, $First, $($Other,)* Picked, Selected: Dims> Indexed<($First, $($Other,)*), Picked> for D
        where
            $First: Picks<D::Axis>,
            D::Rest: Indexed<($($Other,)*), Picked, Selected = Selected>,
        {
            const SEALED: Seal = Seal;
            type Selected = Selected;

            fn selected(self, picked: Picked) -> Selected {
                self.take().1.selected(picked)
            }
        }

        indexed!($($Other)*);
    };
}
indexed!(I J K);
