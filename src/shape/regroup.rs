//! Shapes with axes merged, split or inserted, and those that an op needs a certain rank of.

use super::gate::{Deferred, Inferred};
use super::select::{AxisAt, Before, Nowhere, Somewhere};
use super::several::Remove;
use super::{Axes, Axis, Dim, Dims, HasAxis, Identical, Last, Prod, Resized, Seal, Splice, With, With2};

/// A shape whose axes `Keys`, at the positions `At`, which [`HasAxes`](super::HasAxes) inferred, merge into a [`Prod`].
#[diagnostic::on_unimplemented(
    message = "cannot flatten the axes `{Keys}` of shape `{Self}`",
    label = "they must be neighbours, each named in order; `rearrange!` can move them"
)]
pub trait Flatten<Keys, At>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The shape with the merged axis.
    type Flat: Dims;

    /// Merges the axes.
    fn flattened(self) -> Self::Flat;
}

#[diagnostic::do_not_recommend]
impl<D: AxisAt<At>, Keys, At> Flatten<Keys, (At,)> for D {
    const SEALED: Seal = Seal;
    type Flat = D;

    fn flattened(self) -> D {
        self
    }
}

type Found<D, At> = <D as AxisAt<At>>::Found;
type Replaced<D, At, X> = <D as AxisAt<At>>::Replaced<X>;

/// Nests to the left, as groups in patterns do: `a, b, c` is `Prod<Prod<a, b>, c>`.
macro_rules! product {
    (type $outer:ty $(,)?) => { $outer };
    (type $outer:ty, $inner:ty $(, $rest:ty)*) => { product!(type Prod<$outer, $inner> $(, $rest)*) };
    (value $outer:expr $(,)?) => { $outer };
    (value $outer:expr, $inner:expr $(, $rest:expr)*) => { product!(value Prod($outer, $inner) $(, $rest)*) };
}

/// Positions in a row.
pub trait Neighbours {
    type First;
}

impl<At> Neighbours for (At,) {
    type First = At;
}

/// Waits until both positions are known, or the compiler would infer one from the other and blame a name.
pub trait Precedes<Next> {}
impl<At: Inferred<Then<Next>: Identical<At>>, Next: Somewhere> Precedes<Next> for Before<At> {}
// A name that is missing has its own error.
impl<At: Somewhere> Precedes<Nowhere<0>> for At {}
impl<Next> Precedes<Next> for Nowhere<0> {}

macro_rules! flatten {
    () => {};
    ($Next:ident $($Other:ident)*) => {
        flatten!(@impl product!(type Found<D, First>, Found<D, $Next> $(, Found<D, $Other>)*), $Next $($Other)*);
        flatten!($($Other)*);
    };
    (@impl $Product:ty, $($At:ident)+) => {
        impl<First, $($At),+> Neighbours for (First, $($At),+)
        where
            ($($At,)+): Neighbours,
            First: Precedes<<($($At,)+) as Neighbours>::First>,
        {
            type First = First;
        }

        #[diagnostic::do_not_recommend]
        impl<D: AxisAt<First> $(+ AxisAt<$At>)+, Keys, First, $($At),+> Flatten<Keys, (First, $($At),+)> for D
        where
            (First, $($At),+): Neighbours,
            Replaced<D, First, $Product>: Remove<($($At,)+)>,
        {
            const SEALED: Seal = Seal;
            type Flat = <Replaced<D, First, $Product> as Remove<($($At,)+)>>::Removed;

            fn flattened(self) -> Self::Flat {
                let merged = product!(value AxisAt::<First>::split(self).1 $(, AxisAt::<$At>::split(self).1)+);
                AxisAt::<First>::replace(self, merged).remove()
            }
        }
    };
}
flatten!(P1 P2 P3 P4 P5 P6 P7);

/// A [`Prod`], which splits without being told how.
#[diagnostic::on_unimplemented(
    message = "axis `{Self}` is not a `Prod`, so it has no parts to split into",
    label = "give it parts first, as with `.with_axis(Last, Prod(Head, HeadDim))`"
)]
pub trait IsProd: Dim {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The two parts, outermost first.
    type Factors: Dims;

    /// The two parts, outermost first.
    fn factors(self) -> Self::Factors;
}

#[diagnostic::do_not_recommend]
impl<A: Dim, B: Dim> IsProd for Prod<A, B> {
    const SEALED: Seal = Seal;
    type Factors = (A, B);

    fn factors(self) -> (A, B) {
        (self.0, self.1)
    }
}

/// A shape that can take the new axis `X` at the place `Key`. The compiler infers `At`.
///
/// The place is the new axis's own position ([`Axis`] or [`Last`]), or the name of the axis that it goes before.
#[diagnostic::on_unimplemented(
    message = "cannot put a new axis at `{Key}` in shape `{Self}`",
    label = "expected a position in the result, `Last`, or the axis to go before"
)]
pub trait Insert<Key, At, X>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Where the new axis is, counting from 0.
    const PLACE: usize;
    /// The shape with the new axis.
    type Inserted: Dims;

    /// Inserts the axis.
    fn inserted(self, axis: X) -> Self::Inserted;
}

/// The position after the last axis.
pub struct End;

macro_rules! insert {
    (at the end: [$($generics:tt)*] $Shape:ty, $Key:ty) => {
        #[diagnostic::do_not_recommend]
        impl<X: Dim, $($generics)*> Insert<$Key, End, X> for $Shape {
            const SEALED: Seal = Seal;
            const PLACE: usize = Self::RANK;
            type Inserted = <Self as Dims>::Push<X>;

            fn inserted(self, axis: X) -> Self::Inserted {
                self.push(axis)
            }
        }
    };
    (before: [$($generics:tt)*] $Key:ty) => {
        #[diagnostic::do_not_recommend]
        impl<D, At, X: Dim, $($generics)*> Insert<$Key, (At,), X> for D
        where
            D: HasAxis<$Key, At> + Splice<At, (X, <D as HasAxis<$Key, At>>::Axis)>,
        {
            const SEALED: Seal = Seal;
            const PLACE: usize = D::POSITION;
            type Inserted = D::Spliced;

            fn inserted(self, axis: X) -> D::Spliced {
                self.splice((axis, self.axis()))
            }
        }
    };
    ($($rank:literal ($($A:ident)*))*) => {$(
        insert!(at the end: [$($A: Dim),*] ($($A,)*), Axis<$rank>);
    )*};
}
insert!(at the end: [D: Dims] D, Last);
insert!(before: [const I: usize] Axis<I>);
insert!(before: [A: Dim] A);
insert!(0 () 1 (A) 2 (A B) 3 (A B C) 4 (A B C D) 5 (A B C D E) 6 (A B C D E F) 7 (A B C D E F G));

/// A shape with at least two axes, of which the last two are the rows and columns of matrices.
#[diagnostic::on_unimplemented(
    message = "this needs two axes or more, and shape `{Self}` may have fewer",
    label = "it works on the last two axes",
    note = "a generic shape needs a bound such as `D: EndsWith2<Row, Column>`"
)]
pub trait Matrices: Dims {
    /// The shape with its last two axes exchanged.
    type Transposed: Dims;
    /// `(.., Row, Inner)`.
    type Left<Inner: Dim>: Dims;
    /// `(.., Inner)`.
    type Middle<Inner: Dim>: Dims;
    /// `(.., Inner, Column)`.
    type Right<Inner: Dim>: Dims;

    /// The shapes of factors that meet along `inner`.
    #[doc(hidden)]
    fn factors<Inner: Dim>(self, inner: Inner) -> (Self::Left<Inner>, Self::Middle<Inner>, Self::Right<Inner>);

    /// Exchanges the last two axes.
    fn transposed(self) -> Self::Transposed;
}

#[diagnostic::do_not_recommend]
impl<D: Axes<Lead: Axes<Last = Row>>, Row: Dim> Matrices for D {
    type Transposed = With2<D, D::Last, Row>;
    type Left<Inner: Dim> = With<D, Inner>;
    type Middle<Inner: Dim> = With<D::Lead, Inner>;
    type Right<Inner: Dim> = With2<D, Inner, D::Last>;

    fn factors<Inner: Dim>(self, inner: Inner) -> (Self::Left<Inner>, Self::Middle<Inner>, Self::Right<Inner>) {
        let middle = self.lead().lead().push(inner);
        (self.lead().push(inner), middle, middle.push(self.last()))
    }

    fn transposed(self) -> Self::Transposed {
        self.lead().lead().push(self.last()).push(self.lead().last())
    }
}

/// A shape of the form `(Batch, Channel, ..)`, as the input of a layer such as `BatchNorm` must be.
#[diagnostic::on_unimplemented(
    message = "this works on `{Channel}` as the second axis, but the shape is `{Self}`",
    label = "expected a batch, then `{Channel}`, then any other axes",
    note = "move the axis there with `.movedim({Channel}, Axis::<1>)`"
)]
pub trait HasChannels<Channel>: HasAxis<Axis<1>, <Self as HasChannels<Channel>>::At, Axis = Channel> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The position that [`HasAxis`] infers for the channels.
    type At;
}

macro_rules! channels {
    (@next $At:ty; [$($Other:ident)*]) => {};
    (@next $At:ty; [$($Other:ident)*] $Next:ident $($Later:ident)*) => {
        channels!(Before<$At>; [$($Other)* $Next] $($Later)*);
    };
    ($At:ty; [$($Other:ident)*] $($Next:ident $($Later:ident)*)?) => {
        #[diagnostic::do_not_recommend]
        impl<Batch: Dim, Channel: Dim, $($Other: Dim),*> HasChannels<Channel> for (Batch, Channel, $($Other),*) {
            const SEALED: Seal = Seal;
            type At = $At;
        }
        channels!(@next $At; [$($Other)*] $($Next $($Later)*)?);
    };
}
channels!(Last; [] A B C D E F);

/// A shape with a batch, channels, and two or three spatial axes.
#[diagnostic::on_unimplemented(
    message = "this needs 4 or 5 axes, but the shape is `{Self}`",
    label = "expected a batch, channels, and two or three spatial axes"
)]
pub trait Images: Dims {}

#[diagnostic::do_not_recommend]
impl<N: Dim, C: Dim, H: Dim, W: Dim> Images for (N, C, H, W) {}
#[diagnostic::do_not_recommend]
impl<N: Dim, C: Dim, T: Dim, H: Dim, W: Dim> Images for (N, C, T, H, W) {}

/// A shape whose axes at two positions, which [`HasAxis`] inferred, may exchange their sizes.
#[diagnostic::on_unimplemented(message = "cannot turn these axes of shape `{Self}`")]
pub trait Turn<First, Second>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The shape with both axes [`Resized`] at run time.
    type Turned: Dims;

    /// Gives the two axes the sizes that they have in `sizes`.
    #[doc(hidden)]
    fn turned(self, sizes: &[usize]) -> Self::Turned;
}

#[diagnostic::do_not_recommend]
impl<D: Dims, First, Second> Turn<First, Second> for D
where
    Deferred<D>: LoosenBoth<First, Second>,
{
    const SEALED: Seal = Seal;
    type Turned = <Deferred<D> as LoosenBoth<First, Second>>::Loose;

    fn turned(self, sizes: &[usize]) -> Self::Turned {
        self.loosen_both(sizes)
    }
}

/// The work of [`Turn`], which waits for the shape to be [`Deferred`].
pub trait LoosenBoth<First, Second> {
    type Loose: Dims;
    fn loosen_both(self, sizes: &[usize]) -> Self::Loose;
}

type Loosened<D, At> = Replaced<D, At, Resized<Found<D, At>, usize>>;

impl<D: AxisAt<First>, First, Second> LoosenBoth<First, Second> for D
where
    Loosened<D, First>: AxisAt<Second>,
{
    type Loose = Loosened<Loosened<D, First>, Second>;

    fn loosen_both(self, sizes: &[usize]) -> Self::Loose {
        loosened(loosened(self, sizes), sizes)
    }
}

fn loosened<D: AxisAt<At>, At>(dims: D, sizes: &[usize]) -> Loosened<D, At> {
    dims.replace(Dim::nearest(sizes[D::INDEX]))
}
