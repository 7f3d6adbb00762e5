//! The same elements in the same order, under another shape.

use crate::backend::Device;
use crate::base::{AxisSpec, Kind, Result, ShapeText, element_count, ensure};
use crate::raw::{DynTensor, op};
use crate::shape::proof::check_reshape;
use crate::shape::reshaping::{bare_sizes, check_one_open_size, check_squeeze};
use crate::shape::{Dim, Dims, Flatten, HasAxes, HasAxis, Insert, IsProd, Labels, One, Selection, Selector, Splice};
use crate::shape::{FlattenLead, PartsMustKeepTheirOrder, Reshapes, UnflattenLead};
use crate::tensor::{Tensor, or_panic};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The same elements in row-major order under another shape: a view where strides allow, and otherwise a copy.
    ///
    /// A bare name that this tensor has keeps its size, and one other bare name takes the size that is left over.
    /// One that [may mix up named axes](Reshapes) does not compile, and one that changes a fixed element count does not
    /// build.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Seq, Hidden, Head, HeadDim = 64 }
    /// let x = Float::zeros((Batch(2), Seq(5), Hidden(576)), &Cpu);
    /// assert_eq!(x.reshape((Batch, Seq, Head, HeadDim)).dims(), (Batch(2), Seq(5), Head(9), HeadDim));
    /// assert_eq!(x.reshape((Dyn,)).dims(), (Dyn(5760),));
    /// ```
    ///
    /// # Panics
    /// If the element counts differ.
    #[track_caller]
    #[doc(alias = "view", alias = "ravel", alias = "reshape_as", alias = "view_as")]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn reshape<L: Labels, Verdict>(&self, shape: L) -> Tensor<K, L::Dims, Dev>
    where D: Reshapes<L::Dims> + PartsMustKeepTheirOrder<L::Dims, Verdict>,
    {
        const {
            check_reshape(D::SPECS, L::Dims::SPECS);
            check_one_open_size(D::SPECS, L::Dims::SPECS, L::BARE_PARTS);
        };
        let parts = if L::BARE_PARTS.iter().any(|&bare| bare > 0) { self.dims.parts() } else { Vec::new() };
        let from = ShapeText { sizes: self.shape(), labels: D::SPECS };
        let bare = op("reshape", || bare_sizes(from, &parts, L::Dims::SPECS, shape.given_sizes().as_ref()));
        self.regrouped("reshape", shape.fill_shape(&or_panic(bare)))
    }

    /// Merges neighbouring axes into a [`Prod`](crate::Prod), which keeps their sizes.
    ///
    /// `(Batch, Head, HeadDim)` flattened over `(Head, HeadDim)` is `(Batch, Prod<Head, HeadDim>)`, and three axes
    /// nest as `Prod<Prod<A, B>, C>`. Each axis is chosen, in order.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Head, HeadDim = 64 }
    /// let x = Float::zeros((Batch(2), Head(9), HeadDim), &Cpu).flatten((Head, HeadDim));
    /// assert_eq!((x.dims(), x.shape()), ((Batch(2), Prod(Head(9), HeadDim)), &[2, 576][..]));
    /// ```
    #[track_caller]
    #[rustfmt::skip] // Errors quote the signature down to the bound, and one more line would make them too long.
    pub fn flatten<S: Selection, At>(&self, _axes: S) -> Tensor<K, D::Flat, Dev>
    where D: HasAxes<S::Keys, At> + Flatten<S::Keys, At>,
    {
        self.regrouped("flatten", self.dims.flattened())
    }

    /// A view with a [`Prod`](crate::Prod) split into its two parts.
    ///
    /// `(Batch, Prod<Head, HeadDim>)` becomes `(Batch, Head, HeadDim)`. [`Tensor::with_axis`] gives any axis parts.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Hidden, Head, HeadDim = 64 }
    /// let x = Float::zeros((Batch(2), Hidden(576)), &Cpu).with_axis(Hidden, Prod(Head, HeadDim));
    /// assert_eq!(x.unflatten(Last).dims(), (Batch(2), Head(9), HeadDim));
    /// ```
    #[track_caller]
    pub fn unflatten<S: Selector, At>(&self, _axis: S) -> Tensor<K, D::Spliced, Dev>
    where
        D: HasAxis<S::Key, At, Axis: IsProd> + Splice<At, <D::Axis as IsProd>::Factors>,
    {
        self.regrouped("unflatten", self.dims.splice(self.dims.axis().factors()))
    }

    /// Merges all the axes before `axis` into one [`Flat`](crate::shape::Flat) axis, however many they are.
    ///
    /// So a shape of generic rank becomes a tuple, on which any op works. [`Tensor::unflatten_lead`] is the way back.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// fn doubled_rows<D: Axes>(x: &Tensor<Float, D>) -> Tensor<Float, D> {
    ///     let rows = x.flatten_lead(Last);
    ///     einsum!("row i -> row i", rows * 2.0).unflatten_lead()
    /// }
    /// assert_close!(doubled_rows(&tensor![[[1.0], [2.0]]]), tensor![[[2.0], [4.0]]]);
    /// assert_close!(doubled_rows(&tensor![1.0]), tensor![2.0]);
    /// ```
    #[track_caller]
    pub fn flatten_lead<S: Selector, At>(&self, _axis: S) -> Tensor<K, D::Flattened, Dev>
    where
        D: HasAxis<S::Key, At> + FlattenLead<At>,
    {
        self.regrouped("flatten_lead", self.dims.with_flat_lead())
    }

    /// Splits the first axis, which [`Tensor::flatten_lead`] made, back into the axes that it was. See there for an example.
    #[track_caller]
    pub fn unflatten_lead<Restored: Dims>(&self) -> Tensor<K, Restored, Dev>
    where
        D: UnflattenLead<Restored = Restored>,
    {
        self.regrouped("unflatten_lead", self.dims.restored())
    }

    /// A view without an axis of size 1.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Seq }
    /// assert_eq!(Float::zeros((Batch(1), Seq(5)), &Cpu).squeeze(Batch).dims(), (Seq(5),));
    /// ```
    ///
    /// # Panics
    /// If the axis has another size. Where that is fixed, the call does not build.
    #[track_caller]
    pub fn squeeze<S: Selector, At>(&self, _axis: S) -> Tensor<K, D::Without, Dev>
    where
        D: HasAxis<S::Key, At>,
    {
        const { check_squeeze(&D::Axis::SPEC) };
        Tensor::wrap(squeezed("squeeze", &self.raw, &[D::POSITION as isize]), self.dims.without())
    }

    /// A view without several axes of size 1.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Seq }
    /// assert_eq!(Float::zeros((Batch(1), Seq(5), One), &Cpu).squeeze_axes((Batch, Last)).dims(), (Seq(5),));
    /// ```
    ///
    /// # Panics
    /// If one has another size. Where that is fixed, the call does not build.
    #[track_caller]
    pub fn squeeze_axes<S: Selection, At>(&self, _axes: S) -> Tensor<K, D::Dropped, Dev>
    where
        D: HasAxes<S::Keys, At>,
    {
        const {
            let mut axis = 0;
            while axis < D::Chosen::RANK {
                check_squeeze(&D::Chosen::SPECS[axis]);
                axis += 1;
            }
        };
        Tensor::wrap(squeezed("squeeze_axes", &self.raw, D::POSITIONS), self.dims.dropped())
    }

    /// A view with a new axis [`One`].
    ///
    /// `place` is the new axis's position in the result, or the name of the axis that it goes before.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Seq }
    /// let x = Float::zeros((Batch(2), Seq(5)), &Cpu);
    /// assert_eq!(x.unsqueeze(Seq).dims(), (Batch(2), One, Seq(5)));
    /// assert_eq!(x.unsqueeze(Axis::<0>).dims(), (One, Batch(2), Seq(5)));
    /// assert_eq!(x.unsqueeze(Last).dims(), (Batch(2), Seq(5), One));
    /// ```
    #[track_caller]
    #[doc(alias = "expand_dims", alias = "atleast_1d", alias = "atleast_2d", alias = "atleast_3d")]
    pub fn unsqueeze<S: Selector, At>(&self, _place: S) -> Tensor<K, D::Inserted, Dev>
    where
        D: Insert<S::Key, At, One>,
    {
        self.regrouped("unsqueeze", self.dims.inserted(One))
    }

    #[track_caller]
    fn regrouped<To: Dims>(&self, name: &'static str, dims: To) -> Tensor<K, To, Dev> {
        Tensor::wrap(reshaped(name, &self.raw, dims.sizes().as_ref(), To::SPECS), dims)
    }
}

#[track_caller]
fn reshaped(name: &'static str, x: &DynTensor, sizes: &[usize], labels: &[AxisSpec]) -> Result<DynTensor> {
    x.shape_op(name, || {
        let (from, to) = (x.describe(), ShapeText { sizes, labels });
        let (have, want) = (x.numel(), element_count(sizes)?);
        ensure!(have == want, Shape, "{from} has {have} elements, but {to} has {want}");
        x.reshaped(sizes)
    })
}

#[track_caller]
fn squeezed(name: &'static str, x: &DynTensor, axes: &[isize]) -> Result<DynTensor> {
    op(name, || {
        for axis in x.axes(axes)? {
            ensure!(x.shape()[axis] == 1, Shape, "the size of axis {} of {} is not 1", x.axis_name(axis), x.describe());
        }
        x.squeeze_axes(axes)
    })
}
