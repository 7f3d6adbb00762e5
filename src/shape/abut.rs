//! The shapes of tensors that are put end to end along an axis.
//!
//! Each step that can fail has its own message, and holds the next one back.

use super::contrast::{Contrast, Oddity};
use super::gate::{After, Deferred, Unlocks};
use super::select::{AxisAt, Before, Keyed, NameMustBeUniqueIn, Nowhere};
use super::{AgreesBesides, Const, Dim, Dims, HasAxis, Join, Last, Plus, Resized, Scale, Seal, matching};

/// The shapes of tensors, in an array, a `Vec` or a tuple, that [`cat`](crate::cat) can join along the axis `Key`.
///
/// The compiler infers `At`, its position.
#[diagnostic::on_unimplemented(
    message = "cannot work out the size of the axis along which `{Self}` are joined",
    label = "a generic axis needs the bound `Resizable`; fixed axes that add up to over 1024 join from a slice"
)]
pub trait Abut<Key, At> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Where the axis is, counting from 0.
    const JOINED_AT: usize;
    /// The joined shape.
    type Whole: Dims;

    /// The joined shape, or a panic in the name of `cat`. There is at least one shape.
    #[doc(hidden)]
    #[track_caller]
    fn abutted(self) -> Self::Whole;
}

impl<List: Shapes, Key: Keyed, InFirst, At> Abut<Key, (InFirst, At)> for List
where
    Key::Wanted: NameMustBeUniqueIn<List::First, InFirst>,
    Deferred<List>: Finds<Key, InFirst, At> + EndToEnd<At>,
{
    const SEALED: Seal = Seal;
    const JOINED_AT: usize = <List as Finds<Key, InFirst, At>>::POSITION;
    type Whole = <Deferred<List> as EndToEnd<At>>::Whole;

    fn abutted(self) -> Self::Whole {
        self.end_to_end()
    }
}

/// A shape that [`Tensor::join`](crate::Tensor::join) can put after the shape `D`, along its axis `Key` at `At`.
#[diagnostic::on_unimplemented(
    message = "cannot join `{D}` and `{Self}` along `{Key}`",
    label = "the first must have that axis, and every other axis must be the same in both"
)]
pub trait Adjoin<D, Key, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Where the axis is, counting from 0.
    const JOINED_AT: usize;
    /// The shape with a [`Plus`] of both axes.
    type Whole: Dims;

    /// The joined shape, or a panic in the name of `join`.
    #[doc(hidden)]
    #[track_caller]
    fn after(self, front: D) -> Self::Whole;
}

impl<D, Other: Dims, Key, At, First, Own, Theirs, Checked, Second> Adjoin<D, Key, At> for Other
where
    D: HasAxis<Key, At, Axis = First>,
    After<First, D>: Compared<Other, At, Own = Own, Theirs = Theirs>,
    After<Own, D>: OthersAgree<First, Own, Theirs, Other, Checked = Checked>,
    After<Checked, D>: AgreesBesides<Checked, At>,
    Checked: AxisAt<At, Found = Second>,
    First: Dim,
    Second: Dim,
{
    const SEALED: Seal = Seal;
    const JOINED_AT: usize = D::POSITION;
    type Whole = After<Second, D::Put<Plus<First, Second>>>;

    fn after(self, front: D) -> Self::Whole {
        let other = D::checked(self);
        front.require_agreement("join", other);
        front.put(Plus(front.axis(), other.split().1))
    }
}

pub trait Shapes {
    type First;
    type Second;
}

/// Looks for the axis in the first shape, or in the second if the first lacks the name, as a start token does.
pub trait Finds<Key, InFirst, At> {
    const POSITION: usize;
}

impl<List: Shapes, Key, InFirst: OrElse<Shape<List> = Named>, Named: HasAxis<Key, At>, At> Finds<Key, InFirst, At>
    for List
{
    const POSITION: usize = Named::POSITION;
}

/// `Self` is where the first shape has the name.
pub trait OrElse {
    type Shape<List: Shapes>;
}

macro_rules! or_else {
    ($([$($At:ident)?] $Position:ty: $Shape:ident;)*) => {$(
        impl<$($At)?> OrElse for $Position {
            type Shape<List: Shapes> = List::$Shape;
        }
    )*};
}

// As for `AxisAt`, the positions that are never inferred keep this quiet about a name that is there twice.
or_else! {
    [] Last: First;
    [At] Before<At>: First;
    [] Nowhere<0>: Second;
    [] Nowhere<1>: Second;
    [] Nowhere<2>: Second;
    [] Nowhere<3>: Second;
}

/// The work of [`Abut`], once the position is known. The compiler shows the message of either.
#[diagnostic::on_unimplemented(
    message = "cannot work out the size of the axis along which `{Self}` are joined",
    label = "a generic axis needs the bound `Resizable`; fixed axes that add up to over 1024 join from a slice"
)]
pub trait EndToEnd<At> {
    type Whole: Dims;
    #[track_caller]
    fn end_to_end(self) -> Self::Whole;
}

impl<D, const N: usize> Shapes for [D; N] {
    type First = D;
    type Second = D;
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At, Found: Scale<Const<N>, Out = Long>>, At, Long: Dim, const N: usize> EndToEnd<At> for [D; N] {
    type Whole = After<Long, D::Replaced<Long>>;

    fn end_to_end(self) -> Self::Whole {
        summed(&self)
    }
}

impl<D> Shapes for Vec<D> {
    type First = D;
    type Second = D;
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At>, At> EndToEnd<At> for Vec<D> {
    type Whole = D::Replaced<Resized<D::Found, usize>>;

    fn end_to_end(self) -> Self::Whole {
        summed(&self)
    }
}

#[track_caller]
fn summed<D: AxisAt<At>, At, Long: Dim>(shapes: &[D]) -> D::Replaced<Long> {
    let (first, mut size) = (shapes[0], 0_usize);
    for &shape in shapes {
        matching::same_axes("cat", (first.rest(), shape.rest()), (first, shape));
        size = size.saturating_add(shape.split().1.size());
    }
    first.replace(Long::nearest(size))
}

/// Each later shape is compared with the first, and its axis is joined to those before it.
///
/// The steps are those of [`Adjoin`]. A trait for them would add a line to every error.
macro_rules! tuples {
    ($([$Shape:ident $shape:ident $Own:ident $Theirs:ident $Checked:ident $Axis:ident $Before:ident $Joined:ident])+ => $Long:ident) => {
        impl<A, $($Shape),+> Shapes for (A, $($Shape),+) {
            type First = A;
            type Second = B;
        }

        impl<A, At, Start, $($Shape, $Own, $Theirs, $Checked, $Axis: Dim, $Joined: Dim),+> EndToEnd<At> for (A, $($Shape),+)
        where
            A: AxisAt<At, Found = Start>,
            $(
                After<$Before, A>: Compared<$Shape, At, Own = $Own, Theirs = $Theirs>,
                After<$Own, A>: OthersAgree<Start, $Own, $Theirs, $Shape, Checked = $Checked>,
                After<$Checked, A>: AgreesBesides<$Checked, At>,
                $Checked: AxisAt<At, Found = $Axis>,
                After<$Axis, A>: OneName<$Before, $Axis, Joined = $Joined>,
            )+
        {
            type Whole = After<$Long, A::Replaced<$Long>>;

            fn end_to_end(self) -> Self::Whole {
                let (first, $($shape),+) = self;
                let mut size = first.sizes().as_ref()[A::INDEX];
                $(
                    let other = <A as OthersAgree<Start, $Own, $Theirs, $Shape>>::checked($shape);
                    AgreesBesides::<$Checked, At>::require_agreement(first, "cat", other);
                    size = size.saturating_add(other.split().1.size());
                )+
                first.replace($Long::nearest(size))
            }
        }
    };
}

tuples!([B b B0 B1 B2 B3 Start Two] => Two);
tuples!([B b B0 B1 B2 B3 Start Two] [C c C0 C1 C2 C3 Two Three] => Three);
tuples!([B b B0 B1 B2 B3 Start Two] [C c C0 C1 C2 C3 Two Three] [D d D0 D1 D2 D3 Three Four] => Four);

/// [`Join`], in the words of `cat`. It is asked of a shape, so that an error does not go on to quote `dims!`.
#[diagnostic::on_unimplemented(
    message = "`cat` cannot join axis `{A}` with axis `{B}`",
    label = "it keeps one name, which must be `Resizable` if generic; `a.join(&b, axis)` makes a `Plus` of any two"
)]
pub trait OneName<A, B> {
    type Joined;
}

#[diagnostic::do_not_recommend]
impl<D, A: Join<B, Out = Joined>, B, Joined> OneName<A, B> for D {
    type Joined = Joined;
}

/// What to show of two shapes without the axis at `At`: an axis in which they differ, or else all of them.
#[diagnostic::on_unimplemented(
    message = "cannot join `{Self}` with `{Other}`, which differ in more than the chosen axis",
    label = "every other axis must be the same in both"
)]
pub trait Compared<Other, At> {
    type Own;
    type Theirs;
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At>, Other: AxisAt<At, Rest = Rest>, At, Rest, Odd: Oddity> Compared<Other, At> for D
where
    D::Rest: Contrast<Rest, Odd = Odd>,
{
    type Own = Odd::Own<D::Rest>;
    type Theirs = Odd::Other<Rest>;
}

#[diagnostic::on_unimplemented(
    message = "cannot join along `{Along}`: one tensor has `{Own}` where another has `{Theirs}`",
    label = "the other axes of `{Self}` and `{Shape}` must be the same"
)]
pub trait OthersAgree<Along, Own, Theirs, Shape> {
    type Checked;
    fn checked(shape: Shape) -> Self::Checked;
}

#[diagnostic::do_not_recommend]
impl<D, Along, Own: Unlocks<Theirs, Shape, Unlocked = Checked>, Theirs, Shape, Checked>
    OthersAgree<Along, Own, Theirs, Shape> for D
{
    type Checked = Checked;

    fn checked(shape: Shape) -> Checked {
        Own::unlock(shape)
    }
}
