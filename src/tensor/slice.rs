//! Slicing with `s![]`.

use super::bounds::{TensorOrNumber, Value};
use super::{Tensor, or_panic};
use crate::backend::Device;
use crate::base::{AxisSpec, Kind, ShapeText};
use crate::raw::DynTensor;
use crate::shape::{BroadcastsTo, Dims, FitsSlice, Slice, Sliced, Slices, matching, proof::check_slice};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A view of part of this tensor. [`s!`](crate::s) says what the entries mean, and what becomes of each axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]];
    /// let corner: Tensor<Int, (Const<2>,)> = x.slice(s![-1, 1..]);
    /// assert_eq!(corner.to_vec::<i64>()?, [5, 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an index is out of range, a step is 0, or a constant range runs off a `Prod`. A constant outside a fixed axis
    /// does not build.
    #[track_caller]
    #[doc(alias = "index", alias = "getitem", alias = "select")]
    pub fn slice<Rule, const AXES: usize, const LEN: usize>(
        &self,
        slice: Slice<Rule, AXES, LEN>,
    ) -> Tensor<K, Sliced<D, Rule, AXES>, Dev>
    where
        D: FitsSlice<AXES, Fitting: Slices<Rule>>,
    {
        const { check_slice(D::Fitting::OUT_OF_RANGE) };
        let view = or_panic(self.raw.slice(&slice));
        let dims = self.sliced_dims::<Rule, AXES>("slice", view.shape());
        Tensor::typed(view, dims)
    }

    /// Writes `values`, a tensor or a number, to part of this tensor. The precision stays.
    ///
    /// `values` must broadcast to the shape that [`Tensor::slice`] would give.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let mut x = tensor![[1, 2, 3], [4, 5, 6]];
    /// x.slice_assign(s![.., ..2], &tensor![8, 9]);
    /// x.slice_assign(s![-1, -1], 0);
    /// assert_eq!(x.to_vec::<i64>()?, [8, 9, 3, 8, 9, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::slice`], and if an axis of `values` has another size than the slice's.
    #[track_caller]
    #[doc(alias = "setitem", alias = "select_scatter", alias = "slice_scatter")]
    pub fn slice_assign<Rule, const AXES: usize, const LEN: usize, V: TensorOrNumber<K, Dev>>(
        &mut self,
        slice: Slice<Rule, AXES, LEN>,
        values: V,
    ) where
        D: FitsSlice<AXES, Fitting: Slices<Rule>>,
        V::Dims: BroadcastsTo<Sliced<D, Rule, AXES>>,
    {
        const { check_slice(D::Fitting::OUT_OF_RANGE) };
        let shape = or_panic(self.raw.sliced_shape(&slice).map_err(|error| error.in_op("slice_assign")));
        let target = self.sliced_dims::<Rule, AXES>("slice_assign", &shape);
        matching::broadcast_to("slice_assign", target, Value::operand_dims(&values));
        or_panic(self.raw.slice_assign(&slice, self.meet_value("slice_assign", values)));
    }

    #[track_caller]
    fn sliced_dims<Rule, const AXES: usize>(&self, op: &'static str, shape: &[usize]) -> Sliced<D, Rule, AXES>
    where
        D: FitsSlice<AXES, Fitting: Slices<Rule>>,
    {
        let dims = self.dims.fitting().left(shape);
        require_unclamped(op, &self.raw, shape, dims.sizes().as_ref(), <Sliced<D, Rule, AXES>>::SPECS);
        dims
    }
}

/// A constant range makes a `Prod` a `Const`, though its size may be known only now, so it cannot be clamped.
#[track_caller]
fn require_unclamped(op: &str, source: &DynTensor, shape: &[usize], sizes: &[usize], labels: &[AxisSpec]) {
    let (source, wanted) = (source.describe(), ShapeText { sizes, labels });
    assert!(shape == sizes, "{op}: a constant range runs off its axis: {source} has no slice of {wanted}.");
}
