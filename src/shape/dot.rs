//! The shape rule of `dot_general`.

use super::gate::{After, Unlocks};
use super::several::Distinct;
use super::{Axes, Concat, Dims, HasAxes, Identical, Seal, Selection, matching::same_axes};

/// Axes of one factor of `dot_general`, and the axes of the other that they pair with: two [`Selection`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not choose axes of both factors",
    label = "expected a pair, such as `(Hidden, Hidden)`, `((Head, Seq), (Head, Seq))` or `((), ())`"
)]
pub trait AxisPairs {
    #[doc(hidden)]
    const SEALED: Seal;
    /// What to look for in each factor's shape.
    type Keys;
}

#[diagnostic::do_not_recommend]
impl<L: Selection<Keys = Left>, R: Selection<Keys = Right>, Left, Right> AxisPairs for (L, R) {
    const SEALED: Seal = Seal;
    type Keys = (Left, Right);
}

/// The shape of the right factor of `dot_general`, whose axes pair up with those of `Left`.
///
/// `Contract` and `Batch` are the keys of [`AxisPairs`]. The compiler infers `At`.
#[diagnostic::on_unimplemented(
    message = "cannot find the chosen axes in the factors `{Left}` and `{Self}`",
    label = "each axis must be in its factor, and be chosen once"
)]
pub trait Dot<Left, Contract, Batch, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Where the contracted axes are, in the left factor and in the right.
    #[doc(hidden)]
    const CONTRACTED: (&'static [isize], &'static [isize]);
    #[doc(hidden)]
    const BATCHED: (&'static [isize], &'static [isize]);
    /// The batch axes, then the left factor's other axes, then the right's.
    type Dotted: Dims;

    /// The result's axes, or a panic if two paired axes differ in size.
    #[doc(hidden)]
    #[track_caller]
    fn dotted(self, left: Left) -> Self::Dotted;
}

impl<L, R, LC, RC, LB, RB, LAt, RAt, Summed, Kept, Out: Dims> Dot<L, (LC, RC), (LB, RB), (LAt, RAt)> for R
where
    L: DotFactor<LC, LB, LAt>,
    R: DotFactor<RC, RB, RAt>,
    L::Contracted: PairsWith<R::Contracted, Paired = Summed>,
    L::Batched: PairsWith<R::Batched, Paired = Kept> + Concat<L::Free, Joined: Concat<R::Free, Joined = Out>>,
{
    const SEALED: Seal = Seal;
    const CONTRACTED: (&'static [isize], &'static [isize]) = (L::POSITIONS.0, R::POSITIONS.0);
    const BATCHED: (&'static [isize], &'static [isize]) = (L::POSITIONS.1, R::POSITIONS.1);
    type Dotted = After<Summed, After<Kept, Out>>;

    fn dotted(self, left: L) -> Out {
        let ((contracted, batch, free), right) = (left.roles(), self.roles());
        same_axes("dot_general", (contracted, <L::Contracted as PairsWith<_>>::partner(right.0)), (left, self));
        same_axes("dot_general", (batch, <L::Batched as PairsWith<_>>::partner(right.1)), (left, self));
        batch.concat(free).concat(right.2)
    }
}

/// A factor of `dot_general`, of which the keys `Contract` and `Batch` choose different axes.
#[diagnostic::on_unimplemented(
    message = "shape `{Self}` does not have all of the axes that are chosen of it",
    label = "`{Contract}` and the batch axes must be in this factor, and each be chosen once"
)]
pub trait DotFactor<Contract, Batch, At>: Dims {
    /// Where the contracted axes and the batch axes are.
    const POSITIONS: (&'static [isize], &'static [isize]);
    /// The axes that are summed over, in the order in which they were chosen.
    type Contracted: Dims;
    /// The batch axes, in the order in which they were chosen.
    type Batched: Dims;
    /// The other axes.
    type Free: Dims;

    /// The contracted axes, the batch axes and the others.
    fn roles(self) -> (Self::Contracted, Self::Batched, Self::Free);
}

// The bounds on `Chosen` start the search for the axes first, so that a name held twice is the first error.
#[diagnostic::do_not_recommend]
impl<D, C, B, CAt, BAt> DotFactor<C, B, (CAt, BAt)> for D
where
    D: HasAxes<C, CAt, Chosen: Dims> + HasAxes<B, BAt, Chosen: Dims> + Distinct<C::Both, CAt::Both>,
    C: Chain<B>,
    CAt: Chain<BAt>,
{
    const POSITIONS: (&'static [isize], &'static [isize]) =
        (<D as HasAxes<C, CAt>>::POSITIONS, <D as HasAxes<B, BAt>>::POSITIONS);
    type Contracted = <D as HasAxes<C, CAt>>::Chosen;
    type Batched = <D as HasAxes<B, BAt>>::Chosen;
    type Free = D::Removed;

    fn roles(self) -> (Self::Contracted, Self::Batched, Self::Free) {
        (HasAxes::<C, CAt>::chosen(self), HasAxes::<B, BAt>::chosen(self), self.removed())
    }
}

#[diagnostic::on_unimplemented(
    message = "cannot pair the axes `{Self}` with the axes `{Other}`",
    label = "axes that are paired must be the same, in the same order"
)]
pub trait PairsWith<Other>: Dims {
    /// Known only if they do pair.
    type Paired;
    fn partner(other: Other) -> Self;
}

#[diagnostic::do_not_recommend]
impl PairsWith<()> for () {
    type Paired = ();
    fn partner((): ()) {}
}

#[diagnostic::do_not_recommend]
impl<D: Axes, Other: Axes, Earlier, Paired> PairsWith<Other> for D
where
    D::Last: Partner<Other::Last>,
    D::Lead: PairsWith<Other::Lead, Paired = Earlier>,
    After<D::Last, Other::Last>: Unlocks<D::Last, Earlier, Unlocked = Paired>,
{
    type Paired = Paired;
    fn partner(other: Other) -> D {
        <D::Lead as PairsWith<_>>::partner(other.lead()).push(<D::Last as Partner<_>>::partner(other.last()))
    }
}

/// Holds between an axis or a shape and itself. Each takes a turn as `Self`, which makes the compiler wait until it has
/// found both: otherwise it infers one from the other, and then reports that a position holds the wrong axis.
pub trait Partner<Other> {
    fn partner(other: Other) -> Self;
}

impl<A, Other: Identical<A>> Partner<Other> for A {
    fn partner(other: Other) -> A {
        other.identity()
    }
}

/// Joins two tuples of keys or of positions.
pub trait Chain<Tail> {
    type Both;
}

pub trait Prepend<First> {
    type Longer;
}

impl<Tail> Chain<Tail> for () {
    type Both = Tail;
}

macro_rules! chain_tuples {
    () => {};
    ($First:ident $($Rest:ident)*) => {
        impl<$First, $($Rest),*> Prepend<$First> for ($($Rest,)*) {
            type Longer = ($First, $($Rest,)*);
        }

        impl<$First, $($Rest,)* Tail> Chain<Tail> for ($First, $($Rest,)*)
        where
            ($($Rest,)*): Chain<Tail, Both: Prepend<$First>>,
        {
            type Both = <<($($Rest,)*) as Chain<Tail>>::Both as Prepend<$First>>::Longer;
        }

        chain_tuples!($($Rest)*);
    };
}
chain_tuples!(A B C D E F G H);
