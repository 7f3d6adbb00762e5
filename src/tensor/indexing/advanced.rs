//! Indexing several axes at once with tensors, which NumPy calls advanced indexing.

use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::DynTensor;
use crate::shape::{After, Broadcast, Broadcast3, BroadcastsTo, Dims, Indexed, Seal, matching};
use crate::shape::{HasAxis, IndexedFrom, Selector};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Arithmetic, IsInt, TensorOrNumber};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// NumPy's `x[i, j]`: picks along the leading axes with one index tensor, or with a tuple of two or three.
    ///
    /// The indices broadcast together, and their shape takes the place of the axes that they pick along. A negative
    /// index counts from the end. Each [`Idx`](crate::Idx) must point into the axis that it picks along.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(x.index(&tensor![-1])?.to_vec::<i64>()?, [4, 5, 6]);
    /// assert_eq!(x.index((&tensor![0, 1], &tensor![2, 0]))?.to_vec::<i64>()?, [3, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range.
    ///
    /// # Panics
    /// If the indices differ in the size of an axis.
    #[track_caller]
    pub fn index<I: Indices<Dev>>(&self, indices: I) -> Result<Tensor<K, D::Selected, Dev>>
    where
        D: Indexed<I::Leading, I::Picked>,
    {
        let selected = self.dims.selected(indices.picked("index"));
        Tensor::try_wrap(self.raw.index(indices.untyped().as_ref()), selected)
    }

    /// A copy with `values` at the elements that [`Tensor::index`] would read. The last of several wins.
    ///
    /// `values` is a number, or a tensor that broadcasts to the shape of those elements.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]].index_put((&tensor![0, 1], &tensor![1, 0]), 0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [1, 0, 0, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range.
    ///
    /// # Panics
    /// If the indices differ from each other, or `values` from what they pick, in the size of an axis.
    #[track_caller]
    pub fn index_put<I: Indices<Dev>, V: TensorOrNumber<K, Dev>>(&self, indices: I, values: V) -> Result<Self>
    where
        D: Indexed<I::Leading, I::Picked>,
        V::Dims: BroadcastsTo<D::Selected>,
    {
        let selected = self.dims.selected(indices.picked("index_put"));
        matching::broadcast_to("index_put", selected, values.operand_dims());
        let values = self.try_meet_value("index_put", values)?;
        Tensor::try_wrap(self.raw.index_put(indices.untyped().as_ref(), values), self.dims)
    }

    /// As [`Tensor::index_put`], adding to what is there.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (truth, guess) = (tensor![0, 1, 1], tensor![0, 0, 0]);
    /// let confusion = tensor![[0, 0], [0, 0]].index_put_add((&truth, &guess), 1)?;
    /// assert_eq!(confusion.to_vec::<i64>()?, [1, 0, 2, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::index_put`].
    ///
    /// # Panics
    /// As for [`Tensor::index_put`].
    #[track_caller]
    pub fn index_put_add<I: Indices<Dev>, V: TensorOrNumber<K, Dev>>(&self, indices: I, values: V) -> Result<Self>
    where
        K: Arithmetic,
        D: Indexed<I::Leading, I::Picked>,
        V::Dims: BroadcastsTo<D::Selected>,
    {
        let selected = self.dims.selected(indices.picked("index_put_add"));
        matching::broadcast_to("index_put_add", selected, values.operand_dims());
        let values = self.try_meet_value("index_put_add", values)?;
        Tensor::try_wrap(self.raw.index_put_add(indices.untyped().as_ref(), values), self.dims)
    }

    /// NumPy's `x[:, i, j]`: as [`Tensor::index`], along `axis` and those after it.
    ///
    /// For ranges beside the indices, [`slice`](Tensor::slice) first, which copies nothing. For axes that are not
    /// neighbours, [`permute`](Tensor::permute) them to the front, which is where NumPy puts the result's.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Row, Column, Point }
    /// let images = tensor![[[1, 2], [3, 4]], [[5, 6], [7, 8]]].with_dims((Batch, Row, Column))?;
    /// let (rows, columns) = (tensor![1].with_axis(Last, Point), tensor![0].with_axis(Last, Point));
    /// let picked = images.index_from(Row, (&rows, &columns))?;
    /// assert_eq!((picked.dims(), picked.to_vec::<i64>()?), ((Batch(2), Point(1)), vec![3, 7]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::index`].
    ///
    /// # Panics
    /// As for [`Tensor::index`].
    #[track_caller]
    pub fn index_from<S: Selector, At, I: Indices<Dev>>(
        &self,
        _axis: S,
        indices: I,
    ) -> Result<Tensor<K, D::Selected, Dev>>
    where
        D: HasAxis<S::Key, At> + IndexedFrom<At, I::Leading, I::Picked>,
    {
        let selected = self.dims.selected_from(indices.picked("index_from"));
        Tensor::try_wrap(self.raw.index_from(D::POSITION as isize, indices.untyped().as_ref()), selected)
    }

    /// As [`Tensor::index_put`], at the elements that [`Tensor::index_from`] would read.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]].index_put_from(Last, &tensor![2, 0], tensor![8, 9])?;
    /// assert_eq!(x.to_vec::<i64>()?, [9, 2, 8, 9, 5, 8]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::index_put`].
    ///
    /// # Panics
    /// As for [`Tensor::index_put`].
    #[track_caller]
    pub fn index_put_from<S: Selector, At, I: Indices<Dev>, V: TensorOrNumber<K, Dev>>(
        &self,
        _axis: S,
        indices: I,
        values: V,
    ) -> Result<Self>
    where
        D: HasAxis<S::Key, At> + IndexedFrom<At, I::Leading, I::Picked>,
        V::Dims: BroadcastsTo<D::Selected>,
    {
        let selected = self.dims.selected_from(indices.picked("index_put_from"));
        matching::broadcast_to("index_put_from", selected, values.operand_dims());
        let values = self.try_meet_value("index_put_from", values)?;
        Tensor::try_wrap(self.raw.index_put_from(D::POSITION as isize, indices.untyped().as_ref(), values), self.dims)
    }
}

/// A reference to an `Int` or `Idx` tensor on `Dev`, or a tuple of two or three whose shapes broadcast together.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tensor of indices on `{Dev}`, or a tuple of them that broadcast together",
    label = "expected `&i`, `(&i, &j)` or `(&i, &j, &k)`",
    note = "to index with numbers and ranges, use `.slice(s![..])`"
)]
pub trait Indices<Dev> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// Their kinds, one for each axis that they pick along.
    type Leading;
    /// Their shapes, broadcast together.
    type Picked: Dims;

    /// Their shapes broadcast together, or a panic in the name of `op`.
    #[doc(hidden)]
    #[track_caller]
    fn picked(&self, op: &'static str) -> Self::Picked;

    #[doc(hidden)]
    fn untyped(&self) -> impl AsRef<[&DynTensor]>;
}

#[diagnostic::do_not_recommend]
impl<I: IsInt, A: Dims, Dev: Device> Indices<Dev> for &Tensor<I, A, Dev> {
    const SEALED: Seal = Seal;
    type Leading = (I,);
    type Picked = A;

    fn picked(&self, _: &'static str) -> A {
        self.dims
    }

    fn untyped(&self) -> impl AsRef<[&DynTensor]> {
        [&self.raw]
    }
}

#[diagnostic::do_not_recommend]
impl<I: IsInt, J: IsInt, A: Dims + Broadcast<B, Out = Both>, B: Dims, Both: Dims, Dev: Device> Indices<Dev>
    for (&Tensor<I, A, Dev>, &Tensor<J, B, Dev>)
{
    const SEALED: Seal = Seal;
    type Leading = After<Both, (I, J)>;
    type Picked = Both;

    fn picked(&self, op: &'static str) -> Self::Picked {
        matching::broadcast(op, self.0.dims, self.1.dims)
    }

    fn untyped(&self) -> impl AsRef<[&DynTensor]> {
        [&self.0.raw, &self.1.raw]
    }
}

#[diagnostic::do_not_recommend]
impl<I: IsInt, J: IsInt, K: IsInt, A: Broadcast3<B, C, Common = All>, B: Dims, C: Dims, All: Dims, Dev: Device>
    Indices<Dev> for (&Tensor<I, A, Dev>, &Tensor<J, B, Dev>, &Tensor<K, C, Dev>)
{
    const SEALED: Seal = Seal;
    type Leading = After<All, (I, J, K)>;
    type Picked = All;

    fn picked(&self, op: &'static str) -> All {
        self.0.dims.broadcast3(op, self.1.dims, self.2.dims)
    }

    fn untyped(&self) -> impl AsRef<[&DynTensor]> {
        [&self.0.raw, &self.1.raw, &self.2.raw]
    }
}
