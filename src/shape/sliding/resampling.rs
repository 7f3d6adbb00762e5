//! The shapes that come from new sizes, and from a grid of points.

use crate::shape::gate::Inferred;
use crate::shape::{Axes, Const, Dim, Dims, Prod, Resizable, Resized, Seal, With};

/// Images or volumes that can be read at the points of a `Grid`.
#[diagnostic::on_unimplemented(
    message = "cannot read `{Self}` at a grid of `{Grid}`",
    label = "`(Batch, Channel, Height, Width)` takes `(Batch, Rows, Columns, 2)`, and a volume one more axis in each"
)]
pub trait Samples<Grid>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Sampled: Dims;

    #[doc(hidden)]
    fn sampled(self, grid: Grid) -> Self::Sampled;
}

macro_rules! samplings {
    ($($($Old:ident $New:ident $position:tt),*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Batch: Dim, Channel: Dim, $($Old: Dim, $New: Dim,)* Coordinate: Dim> Samples<(Batch, $($New,)* Coordinate)>
            for (Batch, Channel, $($Old),*)
        {
            const SEALED: Seal = Seal;
            type Sampled = (Batch, Channel, $($New),*);

            fn sampled(self, grid: (Batch, $($New,)* Coordinate)) -> Self::Sampled {
                (self.0, self.1, $(grid.$position),*)
            }
        }
    )*};
}

samplings! {
    Height Rows 1, Width Columns 2;
    Depth Planes 1, Height Rows 2, Width Columns 3;
}

/// The new size of the axis `A`: a `usize` or a [`Const`], which gives [`Resized`], or a [`Resizable`] axis, which
/// gives itself.
pub trait NewSize<A>: Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The axis afterwards.
    type Out: Dim;

    /// The axis afterwards.
    #[doc(hidden)]
    fn resized(self) -> Self::Out;
}

impl<A: Dim> NewSize<A> for usize {
    const SEALED: Seal = Seal;
    type Out = Resized<A, usize>;
    fn resized(self) -> Self::Out {
        Dim::nearest(self)
    }
}

impl<A: Dim, const N: usize> NewSize<A> for Const<N> {
    const SEALED: Seal = Seal;
    type Out = Resized<A, Self>;
    fn resized(self) -> Self::Out {
        Dim::nearest(N)
    }
}

// `Out` is `X` once that is known to be an axis, so that anything else makes no second error.
impl<A, X: Resizable<Sizing: Inferred<Then<X> = Out>>, Out: Dim> NewSize<A> for X {
    const SEALED: Seal = Seal;
    type Out = Out;
    fn resized(self) -> Out {
        Dim::nearest(self.size())
    }
}

/// A shape whose last axes can take the new `Sizes`, a tuple of one to three [`NewSize`]s.
#[diagnostic::on_unimplemented(
    message = "cannot resize the last axes of `{Self}` to `{Sizes}`",
    label = "expected a tuple with a `usize`, a `Const` or an axis such as `Height(32)` for each of the last one, two or three axes"
)]
pub trait Resample<Sizes>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The result's shape.
    type Resampled: Dims;
    /// The axes that get a new size, as one.
    type Source: Dim;
    /// Those axes afterwards, as one.
    type Target: Dim;

    #[doc(hidden)]
    fn resampled(self, sizes: Sizes) -> Self::Resampled;

    /// How many axes get a new size.
    #[doc(hidden)]
    const COUNT: usize;
}

#[diagnostic::do_not_recommend]
impl<D: Axes, L: NewSize<D::Last>> Resample<(L,)> for D {
    const SEALED: Seal = Seal;
    type Resampled = With<D, L::Out>;
    type Source = D::Last;
    type Target = L::Out;
    const COUNT: usize = 1;

    fn resampled(self, (size,): (L,)) -> Self::Resampled {
        self.lead().push(size.resized())
    }
}

macro_rules! resamplings {
    ($(($($Before:ident $position:tt),*) $last:tt)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<D: Axes, $($Before,)* L: NewSize<D::Last>> Resample<($($Before,)* L)> for D
        where
            D::Lead: Resample<($($Before,)*)>,
        {
            const SEALED: Seal = Seal;
            type Resampled = <<D::Lead as Resample<($($Before,)*)>>::Resampled as Dims>::Push<L::Out>;
            type Source = Prod<<D::Lead as Resample<($($Before,)*)>>::Source, D::Last>;
            type Target = Prod<<D::Lead as Resample<($($Before,)*)>>::Target, L::Out>;
            const COUNT: usize = $last + 1;

            fn resampled(self, sizes: ($($Before,)* L)) -> Self::Resampled {
                self.lead().resampled(($(sizes.$position,)*)).push(sizes.$last.resized())
            }
        }
    )*};
}

resamplings! { (A 0) 1 (A 0, B 1) 2 }

/// A factor for each of the last one, two or three axes, as in `[2.0, 2.0]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of factors",
    label = "expected an array with an `f64` for each of the last one, two or three axes"
)]
pub trait Factors: AsRef<[f64]> + Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// A `usize` for each factor.
    type Sizes: Copy;

    /// The last of `sizes`.
    #[doc(hidden)]
    fn last_of(sizes: &[usize]) -> Self::Sizes;
}

macro_rules! factors {
    ($($count:literal: $Sizes:ty;)*) => {$(
        impl Factors for [f64; $count] {
            const SEALED: Seal = Seal;
            type Sizes = $Sizes;

            fn last_of(sizes: &[usize]) -> $Sizes {
                std::array::from_fn::<_, $count, _>(|side| sizes[sizes.len() - $count + side]).into()
            }
        }
    )*};
}

factors! { 1: (usize,); 2: (usize, usize); 3: (usize, usize, usize); }
