//! Every way to choose one element from each of several vectors, or several from one.

use crate::backend::Device;
use crate::base::{Int, Kind, Result};
use crate::raw::{DynTensor, Replacement};
use crate::shape::{Const, Dim, Dims, IntoDim, Label, Labels, Listed, Seal};
use crate::tensor::{Idx, Tensor, mixing::meet_all, or_panic};

/// Views of two to four vectors, each stretched over the grid that they span: `(X,)` and `(Y,)` give two of `(X, Y)`.
///
/// The axes are in the vectors' order, which PyTorch calls `"ij"`. For its `"xy"`, give `y` first.
///
/// ```
/// # use dimwise::{meshgrid, prelude::*};
/// dims! { X, Y }
/// let [x, y] = meshgrid((&Int::arange(X(2), &Cpu), &Int::arange(Y(3), &Cpu)));
/// assert_eq!((x.dims(), x.to_vec::<i64>()?), ((X(2), Y(3)), vec![0, 0, 0, 1, 1, 1]));
/// assert_eq!(y.to_vec::<i64>()?, [0, 1, 2, 0, 1, 2]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the grid has more elements than can be addressed.
#[track_caller]
#[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
pub fn meshgrid<V: Vectors>(vectors: V) -> <V::Count as Listed>::List<Tensor<V::Kind, V::Grid, V::Device>> {
    let grids = or_panic(DynTensor::meshgrid(meet_all("meshgrid", &vectors.untyped())));
    let grids: Vec<_> = grids.into_iter().map(|grid| Tensor::typed(grid, vectors.grid())).collect();
    grids.try_into().ok().expect("there is a grid for each vector")
}

/// A row for each way to take one element from each of two to four vectors, with the last changing fastest.
///
/// `(X,)` and `(Y,)` give `(Prod<X, Y>, Const<2>)`. Half precision beside f32 gives f32.
///
/// ```
/// # use dimwise::{cartesian_prod, prelude::*};
/// let pairs = cartesian_prod((&tensor![1, 2], &tensor![8, 9]));
/// assert_eq!((pairs.shape(), pairs.to_vec::<i64>()?), (&[4, 2][..], vec![1, 8, 1, 9, 2, 8, 2, 9]));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the result has more elements than can be addressed.
#[track_caller]
#[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
pub fn cartesian_prod<V: Vectors>(vectors: V) -> Tensor<V::Kind, (<V::Grid as Dims>::Merged, V::Count), V::Device> {
    let rows = DynTensor::cartesian_prod(meet_all("cartesian_prod", &vectors.untyped()));
    Tensor::wrap(rows, (vectors.grid().merged(), Dim::nearest(V::Grid::RANK)))
}

impl<K: Kind, A: Dim, Dev: Device> Tensor<K, (A,), Dev> {
    /// Each way to choose as many elements as `members` is long, in the order of their positions.
    ///
    /// The result has a new axis with the name `choices`, and then `members`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Pair }
    /// let pairs = tensor![1, 2, 3].combinations(Pair, Const::<2>, Replacement::Without);
    /// assert_eq!((pairs.dims(), pairs.to_vec::<i64>()?), ((Pair(3), Const::<2>), vec![1, 2, 1, 3, 2, 3]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result is too large, or `choices` has a size and there are another number.
    #[track_caller]
    pub fn combinations<L: Label, Members: Dim>(
        &self,
        choices: L,
        members: impl IntoDim<Members>,
        replacement: Replacement,
    ) -> Tensor<K, (L::Dim, Members), Dev> {
        let members = members.into_dim();
        let chosen = or_panic(self.raw.combinations(members.size(), replacement));
        let dims = (named("combinations", choices, chosen.shape()[0]), members);
        Tensor::typed(chosen, dims)
    }
}

/// Positions along `Row` and along `Column`, listed along `Entry`.
type Coordinates<Row, Column, Entry, Dev> = (Tensor<Idx<Row>, (Entry,), Dev>, Tensor<Idx<Column>, (Entry,), Dev>);

impl Int {
    /// The i64 rows and columns of what [`Tensor::tril`] keeps of a matrix of the shape `dims`, in row-major order.
    ///
    /// They are listed along a new axis with the name `entries`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Entry }
    /// let x = tensor![[1, 2], [3, 4]];
    /// let (rows, columns) = Int::tril_indices(x.dims(), 0, Entry, &Cpu);
    /// assert_eq!(x.index((&rows, &columns))?.to_vec::<i64>()?, [1, 3, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result is too large, or `entries` has a size and there are another number.
    #[track_caller]
    pub fn tril_indices<Row: Dim, Column: Dim, L: Label, Dev: Device>(
        dims: (Row, Column),
        offset: isize,
        entries: L,
        device: &Dev,
    ) -> Coordinates<Row, Column, L::Dim, Dev> {
        coordinates("tril_indices", DynTensor::tril_indices(dims.0.size(), dims.1.size(), offset, device), entries)
    }

    /// As [`Int::tril_indices`], for [`Tensor::triu`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Atom, Pair }
    /// let (first, second) = Int::triu_indices((Atom(3), Atom(3)), 1, Pair, &Cpu);
    /// assert_eq!((first.to_vec::<i64>()?, second.to_vec::<i64>()?), (vec![0, 0, 1], vec![1, 2, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Int::tril_indices`].
    #[track_caller]
    pub fn triu_indices<Row: Dim, Column: Dim, L: Label, Dev: Device>(
        dims: (Row, Column),
        offset: isize,
        entries: L,
        device: &Dev,
    ) -> Coordinates<Row, Column, L::Dim, Dev> {
        coordinates("triu_indices", DynTensor::triu_indices(dims.0.size(), dims.1.size(), offset, device), entries)
    }
}

#[track_caller]
fn coordinates<Row: Dim, Column: Dim, L: Label, Dev: Device>(
    op: &'static str,
    both: Result<DynTensor>,
    entries: L,
) -> Coordinates<Row, Column, L::Dim, Dev> {
    let both = or_panic(both);
    let dims = (named(op, entries, both.shape()[1]),);
    (Tensor::wrap(both.select(0, 0), dims), Tensor::wrap(both.select(0, 1), dims))
}

#[track_caller]
fn named<L: Label>(op: &'static str, label: L, size: usize) -> L::Dim {
    or_panic((label,).fit_shape(&[size]).map_err(|error| error.in_op(op))).0
}

/// A tuple of references to two to four vectors of one kind and on one device.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of vectors of one kind and on one device",
    label = "expected `(&x, &y)`, `(&x, &y, &z)` or `(&x, &y, &z, &t)`, each with one axis"
)]
pub trait Vectors {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The vectors' kind.
    type Kind: Kind;
    /// The vectors' axes, in order.
    type Grid: Dims;
    /// The vectors' device.
    type Device: Device;
    /// An axis that counts them.
    type Count: Listed;

    #[doc(hidden)]
    fn grid(&self) -> Self::Grid;

    #[doc(hidden)]
    fn untyped(&self) -> Vec<&DynTensor>;
}

macro_rules! tuples {
    ($($count:literal: $($A:ident $position:tt)+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Kind, Dev: Device, $($A: Dim),+> Vectors for ($(&Tensor<K, ($A,), Dev>),+) {
            const SEALED: Seal = Seal;
            type Kind = K;
            type Grid = ($($A),+);
            type Device = Dev;
            type Count = Const<$count>;

            fn grid(&self) -> Self::Grid {
                ($(self.$position.dims.0),+)
            }

            fn untyped(&self) -> Vec<&DynTensor> {
                vec![$(self.$position.as_dyn()),+]
            }
        }
    )*};
}
tuples! { 2: A 0 B 1; 3: A 0 B 1 C 2; 4: A 0 B 1 C 2 D 3; }
