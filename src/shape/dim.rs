//! One axis. Its type says what the axis is; its value says how long it is.

use super::broadcast::Meet;
use super::formula::{Literal, Times};
use super::logic::{Answer, No, Yes};
use super::resize::{Fixed, RunTime, Sizing};
use super::role::{AnyRole, Role, Unstated};
use super::spelling::{Blank, Mingled, Spelling};
use super::{Label, Prime, Seal};
use crate::base::AxisSpec;
use std::{fmt, hash::Hash};

/// Seals [`Dim`] against everything but [`dims!`](crate::dims).
pub trait Declared {
    /// The same type. What is no axis has none, so a result whose type goes through this makes no second error.
    type Itself;
    /// The same value.
    fn itself(axis: Self) -> Self::Itself;
}

#[doc(hidden)]
#[macro_export]
macro_rules! __declared {
    ([$($generics:tt)*] $axis:ty) => {
        impl<$($generics)*> $crate::__private::Declared for $axis {
            type Itself = Self;

            #[inline]
            fn itself(axis: Self) -> Self {
                axis
            }
        }
    };
}

/// An axis: a name from [`dims!`](crate::dims), [`Const`], [`Dyn`], [`One`], [`Prod`], [`Plus`](super::Plus), [`Prime`],
/// [`Reversed`](super::Reversed), [`Freq`](super::Freq) or [`HalfFreq`](super::HalfFreq).
///
/// Two axes match only if they are the same type. Code that is generic over `B: Dim` needs no other bound to
/// broadcast `B` with itself or with [`One`], or to choose it by its value.
///
/// The trait is not sealed only because `dims!` implements it in your crate. An impl by hand is not supported.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Rgb = 3 }
/// fn area<A: Dim, B: Dim>(a: A, b: B) -> usize {
///     a.size() * b.size()
/// }
/// assert_eq!(area(Batch(32), Rgb), 96);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis",
    label = "not an axis",
    note = "declare axes with `dims! {{ Batch, Hidden = 768 }}`, or use `Const::<N>` or `Dyn(n)`"
)]
pub trait Dim:
    Declared<Itself = Self>
    + Copy
    + Eq
    + Hash
    + fmt::Debug
    + Send
    + Sync
    + 'static
    + Label<Dim = Self, Heeded = Unstated>
    + Meet<Self, Met = Self, Stretches = No, StretchesOther = No>
    + Meet<One, Met = Self, Stretches = No>
{
    #[doc(hidden)]
    const SPEC: AxisSpec;
    #[doc(hidden)]
    type Sizing: Sizing;
    /// This axis, unless it is [`One`], which gives way to `Other`.
    #[doc(hidden)]
    type Or<Other: Dim>: Dim;
    #[doc(hidden)]
    type IsOne: Answer;
    #[doc(hidden)]
    type Spelling: Spelling;
    #[doc(hidden)]
    type Role: Role;
    /// The axis that this one is a twin of, or else itself.
    type Base: Dim<Base = Self::Base, Role = Self::Role>;
    /// [`Prime<Self>`]. An axis that is a twin already, or is `Const`, `Dyn` or `One`, is its own.
    type Twin: Dim<Base = Self::Base, Twin = Self::Twin, Role = Self::Role>;

    /// The number of elements along this axis.
    fn size(self) -> usize;

    /// The [`Base`](Dim::Base) of this size.
    fn base(self) -> Self::Base;

    /// The [`Twin`](Dim::Twin) of this size.
    fn twin(self) -> Self::Twin;

    /// The axis of this size, or the nearest that the type allows: the caller compares the sizes.
    #[doc(hidden)]
    fn nearest(size: usize) -> Self;

    /// Appends the size of each part that is not itself a [`Prod`], outermost first.
    #[doc(hidden)]
    fn push_parts(self, parts: &mut Vec<usize>) {
        parts.push(self.size());
    }
}

/// The axis `A`, as a constructor takes it. Every [`Dim`] is one, and anything else is a single error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis that this takes",
    label = "expected an axis with its size, such as `Hidden(768)`, `Dyn(n)` or `Const::<N>`",
    note = "declare axes with `dims! {{ Hidden, Rgb = 3 }}`"
)]
pub trait IntoDim<A>: Copy {
    #[doc(hidden)]
    const SEALED: Seal;

    /// The axis itself.
    fn into_dim(self) -> A;
}

#[diagnostic::do_not_recommend]
impl<X: Declared<Itself = A> + Copy, A> IntoDim<A> for X {
    const SEALED: Seal = Seal;

    fn into_dim(self) -> A {
        X::itself(self)
    }
}

/// An axis whose size is known at run time. It keeps its name when an operation changes its size.
///
/// [`dims!`](crate::dims) implements it. An impl by hand is not supported.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Seq }
/// fn longer<T: Resizable>(axis: T) -> T {
///     T::sized(axis.size() + 1)
/// }
/// assert_eq!(longer(Seq(4)), Seq(5));
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs an axis whose size can change, and `{Self}` is not known to be one",
    label = "expected `Dyn`, or a name declared without a size, as in `dims! {{ Seq }}`"
)]
pub trait Resizable: Dim<Sizing = RunTime<Self>> {
    /// The axis with this size.
    fn sized(size: usize) -> Self {
        Self::nearest(size)
    }
}

/// A nameless axis whose size is fixed at compile time. Literals and nested arrays give these.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(Const::<3>.size(), 3);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Const<const N: usize>;

/// A nameless axis whose size is known at run time only. Against another `Dyn`, it broadcasts when its size is 1.
///
/// ```
/// # use dimwise::prelude::*;
/// let matrix: Rank2 = (Dyn(2), Dyn(3));
/// assert_eq!(matrix.sizes(), [2, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dyn(pub usize);

/// The axis of size 1 that stretches when broadcast. `Const<1>` does not stretch.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(One.size(), 1);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct One;

/// Two axes merged into one, `A` outermost. It keeps both sizes, so it splits again without being told how.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Head, HeadDim = 64 }
/// assert_eq!(Prod(Head(9), HeadDim).size(), 576);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Prod<A, B>(pub A, pub B);

impl<const N: usize> fmt::Debug for Const<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Const<{N}>")
    }
}

/// The items of `Dim` that are the same for every axis with no name.
macro_rules! nameless {
    () => {
        type Spelling = Blank;
        type Role = AnyRole;
        type Base = Self;
        type Twin = Self;

        fn base(self) -> Self {
            self
        }
        fn twin(self) -> Self {
            self
        }
    };
}

__declared!([const N: usize] Const<N>);
#[diagnostic::do_not_recommend]
impl<const N: usize> Dim for Const<N> {
    const SPEC: AxisSpec = AxisSpec::Const(N);
    type Sizing = Fixed<Literal<N>>;
    type Or<Other: Dim> = Self;
    type IsOne = No;
    nameless!();

    fn size(self) -> usize {
        N
    }
    fn nearest(_: usize) -> Self {
        Const
    }
}

#[diagnostic::do_not_recommend]
impl Resizable for Dyn {}
__declared!([] Dyn);
#[diagnostic::do_not_recommend]
impl Dim for Dyn {
    const SPEC: AxisSpec = AxisSpec::Dyn;
    type Sizing = RunTime<Dyn>;
    type Or<Other: Dim> = Self;
    type IsOne = No;
    nameless!();

    #[inline]
    fn size(self) -> usize {
        self.0
    }
    #[inline]
    fn nearest(size: usize) -> Self {
        Dyn(size)
    }
}

__declared!([] One);
#[diagnostic::do_not_recommend]
impl Dim for One {
    const SPEC: AxisSpec = AxisSpec::One;
    type Sizing = Fixed<Literal<1>>;
    type Or<Other: Dim> = Other;
    type IsOne = Yes;
    nameless!();

    #[inline]
    fn size(self) -> usize {
        1
    }
    #[inline]
    fn nearest(_: usize) -> Self {
        One
    }
}

impl<A: Declared<Itself = Outer>, B: Declared<Itself = Inner>, Outer, Inner> Declared for Prod<A, B> {
    type Itself = Prod<Outer, Inner>;

    fn itself(axis: Self) -> Self::Itself {
        Prod(A::itself(axis.0), B::itself(axis.1))
    }
}

#[diagnostic::do_not_recommend]
impl<A: Dim, B: Dim> Dim for Prod<A, B> {
    const SPEC: AxisSpec = AxisSpec::Prod(&A::SPEC, &B::SPEC);
    type Sizing = Fixed<Times<A, B>>;
    type Or<Other: Dim> = Self;
    type IsOne = No;
    type Spelling = Mingled<A, B>;
    type Role = AnyRole;
    type Base = Self;
    type Twin = Prime<Self>;

    fn base(self) -> Self {
        self
    }
    fn twin(self) -> Prime<Self> {
        Prime(self)
    }
    /// Saturates, so that a product too large for `usize` is refused where a tensor is made.
    fn size(self) -> usize {
        self.0.size().saturating_mul(self.1.size())
    }
    fn nearest(size: usize) -> Self {
        let outer = A::nearest(size.checked_div(B::SPEC.size().unwrap_or(1)).unwrap_or(0));
        Prod(outer, B::nearest(size.checked_div(outer.size()).unwrap_or(0)))
    }
    fn push_parts(self, parts: &mut Vec<usize>) {
        self.0.push_parts(parts);
        self.1.push_parts(parts);
    }
}
