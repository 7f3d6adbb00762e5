//! Views of parts of one axis.

use crate::backend::Device;
use crate::base::{Kind, Shape};
use crate::raw::DynTensor;
use crate::shape::proof::check_span;
use crate::shape::reshaping::{check_chunks, check_split};
use crate::shape::{Dim, Dims, Divide, HasAxis, Length, Listed, Portion, Resized, Seal, Selector, Start};
use crate::tensor::{Tensor, or_panic};

/// A tensor for each position of the axis `A`, in an array or a `Vec`.
type ListOf<A, K, D, Dev> = <A as Listed>::List<Tensor<K, D, Dev>>;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A view of `length` positions of `axis` from `start`, which counts from the end if negative. It never clamps.
    ///
    /// With a `usize` for `length`, the axis is [`Resized`]. With an axis, such as `Seq(3)` or `Const::<3>`, it
    /// becomes that axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Position, Seq, Hidden }
    /// let table = Float::zeros((Position(512), Hidden(8)), &Cpu);
    /// assert_eq!(table.narrow(Position, 0, 3).dims(), (Position(3), Hidden(8)));
    /// assert_eq!(table.narrow(Position, 0, Seq(3)).dims(), (Seq(3), Hidden(8)));
    /// ```
    ///
    /// # Panics
    /// If the positions do not all lie within the axis. Where constants show that, the call does not build.
    #[track_caller]
    pub fn narrow<S: Selector, At, From: Start, Len: Portion<D::Axis>>(
        &self,
        _axis: S,
        start: From,
        length: Len,
    ) -> Tensor<K, D::Put<Len::Taken>, Dev>
    where
        D: HasAxis<S::Key, At>,
    {
        const { check_span(&D::Axis::SPEC, From::Distance::FIXED, Len::Taken::SPEC.size()) };
        let taken = length.portion();
        Tensor::wrap(self.raw.narrow(D::POSITION as isize, start.start(), taken.size()), self.dims.put(taken))
    }

    /// A view of one position of `axis`, which counts from the end if negative. The axis is dropped.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Token }
    /// let x = tensor![[1, 2, 3], [4, 5, 6]].with_dims((Batch, Token))?.select(Token, -1);
    /// assert_eq!((x.dims(), x.to_vec::<i64>()?), ((Batch(2),), vec![3, 6]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the axis has no such position.
    #[track_caller]
    pub fn select<S: Selector, At>(&self, _axis: S, position: impl Start) -> Tensor<K, D::Without, Dev>
    where
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.select(D::POSITION as isize, position.start()), self.dims.without())
    }

    /// A view of each position of `axis`, without that axis: an array if its size is a constant, and else a `Vec`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let [x, y] = tensor![[1, 2], [3, 4], [5, 6]].unbind(Last);
    /// assert_eq!((x.to_vec::<i64>()?, y.to_vec::<i64>()?), (vec![1, 3, 5], vec![2, 4, 6]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "unstack")]
    pub fn unbind<S: Selector, At, A: Listed>(&self, _axis: S) -> ListOf<A, K, D::Without, Dev>
    where
        D: HasAxis<S::Key, At, Axis = A>,
    {
        let pieces = or_panic(self.raw.unbind(D::POSITION as isize));
        let pieces: Vec<_> = pieces.into_iter().map(|piece| Tensor::typed(piece, self.dims.without())).collect();
        pieces.try_into().ok().expect("an axis has as many positions as its type says")
    }

    /// Views of consecutive parts of `axis`.
    ///
    /// `sizes` is a tuple, an array or a slice, and the parts come back in a tuple, an array or a `Vec`. Each size is
    /// a `usize` or an axis, as for [`Tensor::narrow`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq, Fused, Head, KvHead, HeadDim = 64 }
    /// let (heads, kv_heads) = (Prod(Head(9), HeadDim), Prod(KvHead(3), HeadDim));
    /// let (q, k, v) = Float::zeros((Seq(5), Fused(960)), &Cpu).split((heads, kv_heads, kv_heads), Fused);
    /// assert_eq!((q.dims(), k.dims(), v.offset()), ((Seq(5), heads), (Seq(5), kv_heads), 768));
    /// ```
    ///
    /// # Panics
    /// If the sizes do not add up to the axis's own. Where all are fixed, the call does not build.
    #[track_caller]
    #[doc(alias = "split_with_sizes")]
    pub fn split<Sizes, S: Selector, At, Pieces>(&self, sizes: Sizes, _axis: S) -> Pieces
    where
        D: HasAxis<S::Key, At>,
        Sizes: Portions<D, S::Key, At, Pieces<K, Dev> = Pieces>,
    {
        const { check_split(&D::Axis::SPEC, Sizes::TOTAL) };
        let pieces = or_panic(self.raw.split(&sizes.lengths(), D::POSITION as isize));
        sizes.typed::<K, Dev>(self.dims, pieces)
    }

    /// Views of `count` parts of `axis`: an array for a [`Const`](crate::Const) count, and a `Vec` for a `usize`.
    ///
    /// The axis is [`Divide`]d. The parts are equal, except that the last may be shorter on an axis that is sized at
    /// run time; and a `Vec` holds fewer parts if those use the axis up.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { HeadDim }
    /// let x = tensor![1.0, 2.0, 3.0, 4.0].with_axis(Last, HeadDim);
    /// let [first, second] = x.chunk(Const::<2>, HeadDim);
    /// let turned: Tensor<Float, (HeadDim,)> = cat([&-second, &first], HeadDim);
    /// assert_eq!(turned.to_vec::<f32>()?, [-3.0, -4.0, 1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `count` is 0, or the parts do not fill the array. A constant that does not divide a fixed axis does not build.
    #[track_caller]
    pub fn chunk<Count, S: Selector, At, Part: Dim>(
        &self,
        count: Count,
        _axis: S,
    ) -> ListOf<Count::Axis, K, D::Put<Part>, Dev>
    where
        D: HasAxis<S::Key, At, Axis: Divide<Count, Out = Part>>,
        Count: Length<Axis: Listed>,
    {
        const { check_chunks(&D::Axis::SPEC, Count::FIXED) };
        match self.pieces(or_panic(self.raw.chunk(count.length(), D::POSITION as isize))).try_into() {
            Ok(pieces) => pieces,
            Err(_) => refuse_chunks(&self.raw, D::POSITION, count.length()),
        }
    }

    /// Views of the parts of `axis` between `cuts`, which are clamped as a slice's bounds are. The axis is [`Resized`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let parts = tensor![1, 2, 3, 4].tensor_split(&[1, -1], Last);
    /// assert_eq!((parts.len(), parts[1].to_vec::<i64>()?), (3, vec![2, 3]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn tensor_split<S: Selector, At>(&self, cuts: &[isize], _axis: S) -> Vec<Piece<K, D, S::Key, At, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        self.pieces(or_panic(self.raw.tensor_split(cuts, D::POSITION as isize)))
    }

    /// Views of parts of `axis` that have `size` positions, but for a shorter last one. The axis is [`Resized`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let parts = tensor![1, 2, 3, 4, 5].split_every(2, Last);
    /// assert_eq!((parts.len(), parts[2].to_vec::<i64>()?), (3, vec![5]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `size` is 0 and the axis is not empty.
    #[track_caller]
    pub fn split_every<S: Selector, At>(&self, size: usize, _axis: S) -> Vec<Piece<K, D, S::Key, At, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        self.pieces(or_panic(self.raw.split_every(size, D::POSITION as isize)))
    }

    /// Views of `count` parts of `axis`, whose sizes differ by at most 1, the longer first. The axis is [`Resized`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let parts = tensor![1, 2, 3, 4].split_evenly(3, Last);
    /// assert_eq!(Vec::from_iter(parts.iter().map(|part| part.numel())), [2, 1, 1]);
    /// ```
    ///
    /// # Panics
    /// If `count` is 0.
    #[track_caller]
    #[doc(alias = "array_split", alias = "hsplit", alias = "vsplit", alias = "dsplit")]
    pub fn split_evenly<S: Selector, At>(&self, count: usize, _axis: S) -> Vec<Piece<K, D, S::Key, At, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        self.pieces(or_panic(self.raw.split_evenly(count, D::POSITION as isize)))
    }

    fn pieces<X: Dim, Key, At>(&self, pieces: Vec<DynTensor>) -> Vec<Tensor<K, D::Put<X>, Dev>>
    where
        D: HasAxis<Key, At>,
    {
        pieces.into_iter().map(|piece| self.resized(Ok(piece))).collect()
    }
}

/// A tensor of shape `D` with one axis [`Resized`] at run time.
type Piece<K, D, Key, At, Dev> =
    Tensor<K, <D as HasAxis<Key, At>>::Put<Resized<<D as HasAxis<Key, At>>::Axis, usize>>, Dev>;

#[cold]
#[track_caller]
fn refuse_chunks(x: &DynTensor, axis: usize, count: usize) -> ! {
    let (name, shape) = (x.axis_name(axis), x.describe());
    panic!("chunk: axis {name} of {shape} does not make {count} chunks. For parts of given sizes, use `split`.")
}

/// The sizes of the parts that [`Tensor::split`] cuts the axis `Key` of `D` into.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of sizes",
    label = "expected a tuple, an array or a slice of `usize`s or of axes, such as `(Head(9), 3)`"
)]
pub trait Portions<D, Key, At>: Copy {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The parts: a tuple, an array or a `Vec` of tensors.
    type Pieces<K: Kind, Dev: Device>;

    /// The sum of the sizes, if their types fix it.
    #[doc(hidden)]
    const TOTAL: Option<usize>;

    #[doc(hidden)]
    fn lengths(self) -> Shape;

    #[doc(hidden)]
    fn typed<K: Kind, Dev: Device>(self, whole: D, pieces: Vec<DynTensor>) -> Self::Pieces<K, Dev>;
}

#[diagnostic::do_not_recommend]
impl<D: HasAxis<Key, At>, Key, At, P: Portion<D::Axis>> Portions<D, Key, At> for &[P] {
    const SEALED: Seal = Seal;
    type Pieces<K: Kind, Dev: Device> = Vec<Tensor<K, D::Put<P::Taken>, Dev>>;
    const TOTAL: Option<usize> = None;

    fn lengths(self) -> Shape {
        self.iter().map(|size| size.portion().size()).collect()
    }

    fn typed<K: Kind, Dev: Device>(self, whole: D, pieces: Vec<DynTensor>) -> Self::Pieces<K, Dev> {
        pieces.into_iter().zip(self).map(|(piece, size)| Tensor::typed(piece, whole.put(size.portion()))).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<D: HasAxis<Key, At>, Key, At, P: Portion<D::Axis>, const N: usize> Portions<D, Key, At> for [P; N] {
    const SEALED: Seal = Seal;
    type Pieces<K: Kind, Dev: Device> = [Tensor<K, D::Put<P::Taken>, Dev>; N];
    const TOTAL: Option<usize> = total(&[P::Taken::SPEC.size(); N]);

    fn lengths(self) -> Shape {
        self.iter().map(|size| size.portion().size()).collect()
    }

    fn typed<K: Kind, Dev: Device>(self, whole: D, pieces: Vec<DynTensor>) -> Self::Pieces<K, Dev> {
        let mut pieces = pieces.into_iter();
        self.map(|size| next_piece(&mut pieces, whole.put(size.portion())))
    }
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($P:ident $size:ident)*) => {
        tuples!(@impl $First $first $($P $size)*);
        tuples!($($P $size)*);
    };
    (@impl $($P:ident $size:ident)+) => {
        #[diagnostic::do_not_recommend]
        impl<D: HasAxis<Key, At>, Key, At, $($P: Portion<D::Axis>),+> Portions<D, Key, At> for ($($P,)+) {
            const SEALED: Seal = Seal;
            type Pieces<K: Kind, Dev: Device> = ($(Tensor<K, D::Put<$P::Taken>, Dev>,)+);
            const TOTAL: Option<usize> = total(&[$($P::Taken::SPEC.size()),+]);

            fn lengths(self) -> Shape {
                let ($($size,)+) = self;
                Shape::from_slice(&[$($size.portion().size()),+])
            }

            fn typed<K: Kind, Dev: Device>(self, whole: D, pieces: Vec<DynTensor>) -> Self::Pieces<K, Dev> {
                let (($($size,)+), mut pieces) = (self, pieces.into_iter());
                ($(next_piece(&mut pieces, whole.put($size.portion())),)+)
            }
        }
    };
}
tuples!(P0 p0 P1 p1 P2 p2 P3 p3 P4 p4 P5 p5 P6 p6 P7 p7);

fn next_piece<K: Kind, D: Dims, Dev: Device>(
    pieces: &mut impl Iterator<Item = DynTensor>,
    dims: D,
) -> Tensor<K, D, Dev> {
    Tensor::typed(pieces.next().expect("there is a piece for each size"), dims)
}

const fn total(sizes: &[Option<usize>]) -> Option<usize> {
    let (mut position, mut total) = (0, 0_usize);
    while position < sizes.len() {
        let Some(size) = sizes[position] else { return None };
        (position, total) = (position + 1, total.saturating_add(size));
    }
    Some(total)
}
