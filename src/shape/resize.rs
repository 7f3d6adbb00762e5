//! What an axis becomes when an operation changes its size.
//!
//! An axis that is sized at run time keeps its name. A fixed axis or a `Prod` becomes the computed `Const<N>` where
//! the operands are constants, and `Dyn` otherwise.

use super::formula::{Formula, Given, Literal, Minus, Over, Plus, Solve, Times};
use super::{Const, Dim, Dyn, Identical, Seal, gate};
use std::{fmt::Debug, marker::PhantomData};

/// A length, stride or padding: a `usize`, or a [`Const`], which keeps fixed sizes fixed.
///
/// ```
/// # use dimwise::{prelude::*, shape::Length};
/// assert_eq!(Const::<2>.length(), 2_usize.length());
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a length",
    label = "expected a `usize`, or a constant such as `Const::<2>`"
)]
pub trait Length: Formula + Copy + Debug + Send + Sync + 'static {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The nameless axis of this length: [`Dyn`] or `Const<N>`.
    type Axis: Dim;
    /// The length, if the type fixes it.
    #[doc(hidden)]
    const FIXED: Option<usize>;

    /// The length as a number.
    fn length(self) -> usize;

    /// An unnamed axis of this length.
    #[doc(hidden)]
    fn to_axis(self) -> Self::Axis {
        Dim::nearest(self.length())
    }
}

impl Length for usize {
    const SEALED: Seal = Seal;
    type Axis = Dyn;
    const FIXED: Option<usize> = None;

    #[inline]
    fn length(self) -> usize {
        self
    }
}

impl<const N: usize> Length for Const<N> {
    const SEALED: Seal = Seal;
    type Axis = Self;
    const FIXED: Option<usize> = Some(N);

    fn length(self) -> usize {
        N
    }
}

/// How an axis takes a new size. It is a type of its own so that `Resizable` can promise the answer for every length.
pub trait Sizing {
    /// The axis's size, as a formula.
    type Extent: Formula;
    /// An error shows this name where the axis is generic, so it has to be the message.
    type NeedsTheBoundResizable<L: Length>: Dim;
    /// The axis whose name counts when `Own`, which has this sizing, is joined with `Other`.
    type Joined<Own: Dim, Other: Dim>: Dim;
    /// The same sizing, for another axis.
    type Of<X: Dim>: Sizing;
}

/// The sizing of the axis `A`, which keeps its name at any size.
pub struct RunTime<A>(PhantomData<A>);

impl<A: Dim> Sizing for RunTime<A> {
    type Extent = usize;
    type NeedsTheBoundResizable<L: Length> = A;
    type Joined<Own: Dim, Other: Dim> = A;
    type Of<X: Dim> = RunTime<X>;
}

/// The sizing of an axis whose type says that its size is `Extent`.
pub struct Fixed<Extent>(PhantomData<Extent>);

impl<Extent: Formula> Sizing for Fixed<Extent> {
    type Extent = Extent;
    type NeedsTheBoundResizable<L: Length> = L::Axis;
    type Joined<Own: Dim, Other: Dim> = Own::Or<Other>;
    type Of<X: Dim> = Self;
}

/// The axis `A` with the new [`Length`] `L`: `A` if it is sized at run time, and else `Const<N>` or [`Dyn`].
///
/// ```
/// # use dimwise::{prelude::*, shape::Resized};
/// dims! { Seq, Rgb = 3 }
/// let axes: (Resized<Seq, Const<2>>, Resized<Rgb, Const<2>>, Resized<Rgb, usize>) = (Seq(2), Const::<2>, Dyn(2));
/// assert_eq!(axes.sizes(), [2, 2, 2]);
/// ```
pub type Resized<A, L> = <<A as Dim>::Sizing as Sizing>::NeedsTheBoundResizable<L>;

/// Declares a rule that resizes the axis `A` to the value of a formula.
macro_rules! rule {
    ($(#[$attribute:meta])* $Rule:ident<$($Operand:ident),*> = $formula:ty) => {
        $(#[$attribute])*
        #[diagnostic::on_unimplemented(
            note = "with `Const` operands, the axis must be fixed at 1024 or less before and after, or be `Resizable`",
            note = "a `usize` operand works on any axis"
        )]
        pub trait $Rule<$($Operand),*>: Dim {
            #[doc(hidden)]
            const SEALED: Seal;
            /// The axis afterwards.
            type Out: Dim;
        }

        #[diagnostic::do_not_recommend]
        impl<A: Dim, $($Operand,)* L: Length> $Rule<$($Operand),*> for A
        where
            $formula: Solve<Length = L>,
        {
            const SEALED: Seal = Seal;
            type Out = gate::After<L, Resized<A, L>>;
        }
    };
}

rule! {
    /// An axis that can be padded by the [`Length`]s `Before` and `After`.
    #[diagnostic::on_unimplemented(message = "cannot work out the size of axis `{Self}` padded by `{Before}` and `{After}`")]
    Pad<Before, After> = Plus<Plus<Before, After>, A>
}

/// An axis that can be joined end to end with `Other`: both have the same name, both have none to keep, or one is
/// [`One`](super::One), which takes the other's.
#[diagnostic::on_unimplemented(
    message = "cannot join axis `{Self}` with axis `{Other}`",
    label = "axes that are sized at run time must have the same name"
)]
pub trait Join<Other>: Dim {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The axis afterwards.
    type Out: Dim;
}

type Joined<A, Other> = <<A as Dim>::Sizing as Sizing>::Joined<A, Other>;

#[diagnostic::do_not_recommend]
impl<A: Dim, Other: Dim, L: Length> Join<Other> for A
where
    Plus<A, Other>: Solve<Length = L>,
    Resized<Joined<A, Other>, usize>: Identical<Resized<Joined<Other, A>, usize>>,
{
    const SEALED: Seal = Seal;
    type Out = gate::After<L, Resized<Joined<A, Other>, L>>;
}

rule! {
    /// An axis that can be made longer by the [`Length`] `Factor`.
    #[diagnostic::on_unimplemented(message = "cannot work out the size of axis `{Self}` times `{Factor}`")]
    Scale<Factor> = Times<Factor, A>
}

rule! {
    /// An axis that can be made shorter by the [`Length`] `Divisor`, rounding down.
    #[diagnostic::on_unimplemented(message = "cannot work out the size of axis `{Self}` divided by `{Divisor}`")]
    Divide<Divisor> = Given<Plus<Divisor, A>, Over<A, Divisor>>
}

type Unit = Literal<1>;
type Twice<F> = Plus<F, F>;
/// The distance that a dilated kernel covers.
type Reach<Kernel, Dilation> = Plus<Times<Minus<Kernel, Unit>, Dilation>, Unit>;

rule! {
    /// An axis that a convolution's or a pooling's window can slide along.
    ///
    /// `Kernel` is a [`Length`] or a weight's axis; the others are [`Length`]s.
    ///
    /// ```
    /// # use dimwise::{prelude::*, shape::Window};
    /// let pooled: <Const<28> as Window<Const<3>, Const<2>, Const<1>, Const<1>>>::Out = Const::<14>;
    /// assert_eq!(pooled.size(), 14);
    /// ```
    #[diagnostic::on_unimplemented(
        message = "a window of `{Kernel}` does not fit axis `{Self}`",
        label = "with stride `{Stride}`, padding `{Padding}` and dilation `{Dilation}`"
    )]
    Window<Kernel, Stride, Padding, Dilation> = Given<
        Plus<Plus<Plus<Stride, Padding>, Plus<Dilation, Kernel>>, A>,
        Plus<Over<Minus<Plus<A, Twice<Padding>>, Reach<Kernel, Dilation>>, Stride>, Unit>,
    >
}

rule! {
    /// An axis that a transposed convolution can spread out. `Extra` is its output padding.
    ///
    /// ```
    /// # use dimwise::{prelude::*, shape::TransposedWindow};
    /// let spread: <Const<14> as TransposedWindow<Const<3>, Const<2>, Const<1>, Const<1>, Const<1>>>::Out = Const::<28>;
    /// assert_eq!(spread.size(), 28);
    /// ```
    #[diagnostic::on_unimplemented(
        message = "a transposed window of `{Kernel}` does not fit axis `{Self}`",
        label = "with stride `{Stride}`, padding `{Padding}`, dilation `{Dilation}` and output padding `{Extra}`"
    )]
    TransposedWindow<Kernel, Stride, Padding, Dilation, Extra> = Given<
        Plus<Plus<Plus<Plus<Stride, Padding>, Extra>, Plus<Dilation, Kernel>>, A>,
        Minus<Plus<Plus<Times<Minus<A, Unit>, Stride>, Reach<Kernel, Dilation>>, Extra>, Twice<Padding>>,
    >
}
