//! The axes of a spectrum, and the rule by which Fourier transforms make and undo them.

use super::broadcast::Rigid;
use super::dim::Declared;
use super::formula::{Literal, Over, Plus};
use super::resize::{Fixed, Sizing};
use super::select::AxisAt;
use super::spelling::{Riffled, Scrambled};
use super::{Dim, Dims, Label, One, Prime, Resizable, Seal, logic::No, role::Unstated};
use crate::base::AxisSpec;

/// The frequencies of a signal along the axis `A`: one bin for each point, from 0 up and then the negative ones.
///
/// `fft` makes one, `ifft` gives `A` back, and `Freq(Time)` chooses it. It meets no tensor of `A`.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Time }
/// assert_eq!(Float::fftfreq(Time(8), 1.0, &Cpu).size(Freq(Time)), 8);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Freq<A>(pub A);

/// The `n / 2 + 1` frequencies from 0 up, of a real signal with `n` points along the axis `A`.
///
/// `rfft` makes one, and `HalfFreq(Time)` chooses it. It holds the signal's axis, so `irfft` need not be told whether `n`
/// was odd. Where the bare `HalfFreq(Time)` names bins that are already there, it takes `n` to be even.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Time }
/// assert_eq!([HalfFreq(Time(8)).size(), HalfFreq(Time(9)).size()], [5, 5]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HalfFreq<A>(pub A);

/// The number of points that has this many bins: the even one, unless that is 0.
fn points_for(bins: usize) -> usize {
    bins.saturating_sub(1).saturating_mul(2).max(1)
}

macro_rules! frequencies {
    ($($Axis:ident: $Spelling:ident, $Sizing:ty, $bins:expr, $points:expr;)*) => {$(
        impl<A> Rigid for $Axis<A> {}

        impl<A: Declared<Itself = Inner>, Inner> Declared for $Axis<A> {
            type Itself = $Axis<Inner>;

            fn itself(axis: Self) -> Self::Itself {
                $Axis(A::itself(axis.0))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<A: Dim> Dim for $Axis<A> {
            const SPEC: AxisSpec = AxisSpec::$Axis(&A::SPEC);
            type Sizing = $Sizing;
            type Or<Other: Dim> = Self;
            type IsOne = No;
            type Spelling = $Spelling<A>;
            type Role = Unstated;
            type Base = Self;
            type Twin = Prime<Self>;

            fn size(self) -> usize {
                $bins(self.0.size())
            }
            fn base(self) -> Self {
                self
            }
            fn twin(self) -> Prime<Self> {
                Prime(self)
            }
            fn nearest(size: usize) -> Self {
                $Axis(A::nearest($points(size)))
            }
        }
    )*};
}

frequencies! {
    Freq: Riffled, <A::Sizing as Sizing>::Of<Self>, usize::from, usize::from;
    HalfFreq: Scrambled, Fixed<Plus<Over<A, Literal<2>>, Literal<1>>>, |points: usize| points / 2 + 1, points_for;
}

#[diagnostic::do_not_recommend]
impl<A: Resizable> Resizable for Freq<A> {}

#[diagnostic::do_not_recommend]
impl<L: Label> Label for Freq<L> {
    type Dim = Freq<L::Dim>;
    type Heeded = Unstated;
    const BARE_PARTS: usize = L::BARE_PARTS;

    fn given_size(self) -> usize {
        self.0.given_size()
    }
    fn fill(self, size: usize) -> Self::Dim {
        Freq(self.0.fill(size))
    }
}

/// With a bare part no factor is given, so `fill` is handed the number of bins.
#[diagnostic::do_not_recommend]
impl<L: Label> Label for HalfFreq<L> {
    type Dim = HalfFreq<L::Dim>;
    type Heeded = Unstated;
    const BARE_PARTS: usize = L::BARE_PARTS;

    fn given_size(self) -> usize {
        if Self::BARE_PARTS > 0 { 1 } else { self.0.given_size() / 2 + 1 }
    }
    fn fill(self, size: usize) -> Self::Dim {
        HalfFreq(self.0.fill(points_for(size).checked_div(self.0.given_size()).unwrap_or(0)))
    }
}

/// For [`Transforms`]: each chosen axis `A` becomes [`Freq<A>`].
pub enum Fft {}
/// For [`Transforms`]: each chosen axis is a [`Freq<A>`], and becomes `A`.
pub enum Ifft {}
/// For [`Transforms`]: as [`Fft`], but the axis that is chosen last becomes [`HalfFreq<A>`].
pub enum Rfft {}
/// For [`Transforms`]: as [`Ifft`], but the axis that is chosen last is a [`HalfFreq<A>`].
pub enum Irfft {}

/// A shape that the Fourier transform `How` can take, along the axes at the positions `At` that
/// [`HasAxes`](super::HasAxes) found.
///
/// ```
/// # use dimwise::{prelude::*, shape::{HasAxes, Rfft, Selection, Transforms}};
/// fn halved<D: HasAxes<S::Keys, At> + Transforms<Rfft, At>, S: Selection, At>(dims: D, _axes: S) -> D::Transformed {
///     dims.transformed()
/// }
/// dims! { Height, Width }
/// assert_eq!(halved((Height(4), Width(6)), (Height, Width)), (Freq(Height(4)), HalfFreq(Width(6))));
/// ```
#[diagnostic::on_unimplemented(
    message = "the chosen axes of `{Self}` are not the frequencies that this transform undoes",
    label = "`ifft` takes `Freq` axes; `irfft` takes any of those, and then one `HalfFreq`"
)]
pub trait Transforms<How, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Transformed: Dims;

    /// The result's axes.
    fn transformed(self) -> Self::Transformed;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, How, At: Places<How, D, Out = Out>, Out: Dims> Transforms<How, At> for D {
    const SEALED: Seal = Seal;
    type Transformed = Out;

    fn transformed(self) -> Out {
        At::transformed(self)
    }
}

/// What a transform does to the axis that is chosen last.
pub trait Turns<A> {
    type Out: Dim;
    fn turned(axis: A) -> Self::Out;
}

macro_rules! turns {
    ($($Forward:ident, $Inverse:ident: $Axis:ident;)*) => {$(
        impl<A: Dim> Turns<A> for $Forward {
            type Out = $Axis<A>;
            fn turned(axis: A) -> $Axis<A> {
                $Axis(axis)
            }
        }
        impl<A: Dim> Turns<$Axis<A>> for $Inverse {
            type Out = A;
            fn turned(axis: $Axis<A>) -> A {
                axis.0
            }
        }
        /// One point is its own spectrum. A name that is missing finds `One` too, and so makes no second error.
        impl Turns<One> for $Inverse {
            type Out = One;
            fn turned(_: One) -> One {
                One
            }
        }
        impl Leads for $Forward {
            type Complex = Fft;
        }
        impl Leads for $Inverse {
            type Complex = Ifft;
        }
    )*};
}

/// The transform along the axes that are chosen before the last.
pub trait Leads {
    type Complex;
}

turns! {
    Fft, Ifft: Freq;
    Rfft, Irfft: HalfFreq;
}

/// A tuple of positions in the shape `D`, which are transformed one at a time.
pub trait Places<How, D> {
    type Out: Dims;
    fn transformed(dims: D) -> Self::Out;
}

impl<How: Turns<D::Found, Out = New>, New: Dim, D: AxisAt<At>, At> Places<How, D> for (At,) {
    type Out = D::Replaced<New>;
    fn transformed(dims: D) -> Self::Out {
        dims.replace(How::turned(dims.split().1))
    }
}

macro_rules! places {
    ($Only:ident) => {};
    ($First:ident $($Rest:ident)+) => {
        impl<How: Leads, D, Next, Out: Dims, $First, $($Rest),+> Places<How, D> for ($First, $($Rest),+)
        where
            ($First,): Places<How::Complex, D, Out = Next>,
            ($($Rest,)+): Places<How, Next, Out = Out>,
        {
            type Out = Out;
            fn transformed(dims: D) -> Out {
                <($($Rest,)+)>::transformed(<($First,)>::transformed(dims))
            }
        }
        places!($($Rest)+);
    };
}

places!(P0 P1 P2 P3 P4 P5 P6 P7);
