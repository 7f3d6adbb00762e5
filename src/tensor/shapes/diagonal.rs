//! Diagonals and triangles of matrices.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::DynTensor;
use crate::shape::{Axes, Const, Dim, Dims, HasAxes, HasAxis, Matrices, Pad, Resized, Selector, Square, Start};
use crate::shape::{Insert, ValuesFit, With, matching};
use crate::tensor::{
    Tensor,
    bounds::{Part, TensorList},
    mixing::meet_all,
};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The lower triangle of the last two axes, with zeros above diagonal `offset`. The shape stays.
    ///
    /// Diagonal 0 is the main one, and positive ones lie above it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq, Key }
    /// let causal = Bool::ones((Seq(2), Key(3)), &Cpu).tril(1);
    /// assert_eq!(causal.to_vec::<bool>()?, [true, true, false, true, true, true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn tril(&self, offset: isize) -> Self
    where
        D: Matrices,
    {
        Tensor::wrap(self.raw.tril(offset), self.dims)
    }

    /// The upper triangle of the last two axes, with zeros below diagonal `offset`. The shape stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].triu(0).to_vec::<i64>()?, [1, 2, 0, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn triu(&self, offset: isize) -> Self
    where
        D: Matrices,
    {
        Tensor::wrap(self.raw.triu(offset), self.dims)
    }

    /// A view of the main diagonal of each [`Square`] matrix: `(.., Row, Column)` gives `(.., Row)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Xy = 2 }
    /// let variances = tensor![[4, 1], [1, 9]].with_dims((Xy, Prime(Xy)))?.diag();
    /// assert_eq!((variances.dims(), variances.to_vec::<i64>()?), ((Xy,), vec![4, 9]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    pub fn diag<Lead: Dims>(&self) -> Tensor<K, Lead, Dev>
    where
        D: Square<Lead = Lead>,
    {
        let [rows, columns] = [D::RANK - 2, D::RANK - 1].map(|axis| self.shape()[axis]);
        assert!(rows == columns, "diag: the last two axes of {} differ in size.", matching::Described::of(self.dims));
        Tensor::wrap(self.raw.diagonal(0, -2, -1), self.dims.lead())
    }

    /// A view of diagonal `offset` of two axes.
    ///
    /// Both axes are dropped, and the diagonal becomes the last: it is `rows`, [`Resized`] at run time. For the main
    /// diagonal, [`Tensor::diag`] keeps the name of any axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Row, Column }
    /// let x = tensor![[1, 2, 3], [4, 5, 6]].with_dims((Row, Column))?.diagonal(1, Row, Column);
    /// assert_eq!((x.dims(), x.to_vec::<i64>()?), ((Row(2),), vec![2, 6]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn diagonal<R: Selector, C: Selector, AtR, AtC>(
        &self,
        offset: isize,
        _rows: R,
        _columns: C,
    ) -> Tensor<K, <D::Dropped as Dims>::Push<Resized<D::Axis, usize>>, Dev>
    where
        D: HasAxis<R::Key, AtR> + HasAxes<(R::Key, C::Key), (AtR, AtC)>,
    {
        let diagonal = self.raw.diagonal(offset, D::POSITIONS[0], D::POSITIONS[1]);
        Tensor::wrap_with(diagonal, |sizes| self.dims.dropped().push(Dim::nearest(sizes[D::Dropped::RANK])))
    }

    /// Square matrices of zeros, with the last axis on diagonal `offset`.
    ///
    /// `(.., A)` becomes `(.., B)` and then the [twin](crate::Prime) of `B`, where `B` is `A` [`Pad`]ded by the offset's
    /// distance from 0.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x: Tensor<Int, (Const<2>, Const<2>)> = tensor![1, 2].diag_embed(Const::<0>);
    /// assert_eq!(x.to_vec::<i64>()?, [1, 0, 0, 2]);
    /// assert_eq!(tensor![1, 2].diag_embed(-1).dims(), (Dyn(3), Dyn(3)));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    #[doc(alias = "diag", alias = "diagflat")]
    pub fn diag_embed<Offset: Start, Side: Dim>(
        &self,
        offset: Offset,
    ) -> Tensor<K, <With<D, Side> as Dims>::Push<Side::Twin>, Dev>
    where
        D: Axes<Last: Pad<Offset::Distance, Const<0>, Out = Side>>,
    {
        Tensor::wrap_with(self.raw.diag_embed(offset.start()), |sizes| {
            let side = Side::nearest(sizes[D::RANK]);
            self.dims.lead().push(side).push(side.twin())
        })
    }

    /// As [`Tensor::diag_embed`], with the matrices' axes elsewhere than at the end.
    ///
    /// The last axis is dropped, and then the rows and the columns are added in turn, as by [`Tensor::unsqueeze`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Node }
    /// let x = tensor![[1, 2]].with_dims((Batch, Node))?.diag_embed_at(0, Batch, Batch);
    /// assert_eq!((x.dims(), x.to_vec::<i64>()?), ((Node(2), Prime(Node(2)), Batch(1)), vec![1, 0, 0, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::diag_embed`].
    #[track_caller]
    pub fn diag_embed_at<Offset: Start, Side: Dim, R: Selector, C: Selector, AtR, AtC, WithRows>(
        &self,
        offset: Offset,
        _rows: R,
        _columns: C,
    ) -> Tensor<K, WithRows::Inserted, Dev>
    where
        D: Axes<
                Last: Pad<Offset::Distance, Const<0>, Out = Side>,
                Lead: Insert<R::Key, AtR, Side, Inserted = WithRows>,
            >,
        WithRows: Insert<C::Key, AtC, Side::Twin>,
    {
        let (rows, columns) = (D::Lead::PLACE + usize::from(WithRows::PLACE <= D::Lead::PLACE), WithRows::PLACE);
        Tensor::wrap_with(self.raw.diag_embed_at(offset.start(), rows as isize, columns as isize), |sizes| {
            let side = Side::nearest(sizes[rows]);
            self.dims.lead().inserted(side).inserted(side.twin())
        })
    }

    /// A copy with `source` at the elements that [`Tensor::diagonal`] would read. The precision stays.
    ///
    /// `source` has this tensor's other axes, and then any axis that is as long as the diagonal.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]].diagonal_scatter(&tensor![8, 9], 1, Axis::<0>, Last);
    /// assert_eq!(x.to_vec::<i64>()?, [1, 8, 3, 4, 5, 9]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an axis of `source` has another size than [`Tensor::diagonal`] would give.
    #[track_caller]
    #[doc(alias = "fill_diagonal")]
    pub fn diagonal_scatter<R: Selector, C: Selector, AtR, AtC, V: Axes<Lead: ValuesFit<D::Dropped>>>(
        &self,
        source: &Tensor<K, V, Dev>,
        offset: isize,
        _rows: R,
        _columns: C,
    ) -> Self
    where
        D: HasAxes<(R::Key, C::Key), (AtR, AtC)>,
    {
        let others = (self.dims.dropped(), source.dims.lead().fitted());
        matching::same_axes("diagonal_scatter", others, (self.dims, source.dims));
        let source = self.meet("diagonal_scatter", source);
        Tensor::wrap(self.raw.diagonal_scatter(source, offset, D::POSITIONS[0], D::POSITIONS[1]), self.dims)
    }
}

/// A matrix of zeros with `blocks` corner to corner along its diagonal. Both axes are [`Resized`] at run time.
///
/// ```
/// # use dimwise::{block_diag, prelude::*};
/// dims! { Row, Column }
/// let (a, b) = (tensor![[1, 2]].with_dims((Row, Column))?, tensor![[3]].with_dims((Row, Column))?);
/// let both = block_diag([&a, &b]);
/// assert_eq!((both.dims(), both.to_vec::<i64>()?), ((Row(2), Column(3)), vec![1, 2, 0, 0, 0, 3]));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If there are no blocks.
#[track_caller]
#[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
pub fn block_diag<K: Kind, Row: Dim, Column: Dim, Dev: Device>(
    blocks: impl TensorList<Kind = K, Dims = (Row, Column), Device = Dev>,
) -> Tensor<K, (Resized<Row, usize>, Resized<Column, usize>), Dev> {
    let untyped: Vec<_> = blocks.tensors().iter().map(|block| &block.tensor().raw).collect();
    let matrix = DynTensor::block_diag(meet_all("block_diag", &untyped));
    Tensor::wrap_with(matrix, |sizes| (Dim::nearest(sizes[0]), Dim::nearest(sizes[1])))
}
