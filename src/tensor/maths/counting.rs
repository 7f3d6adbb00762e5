//! Searching sorted values, finding distinct ones, and counting them into bins.

use crate::backend::Device;
use crate::base::{Bool, Int, Kind, Result};
use crate::raw::{DynTensor, Tally, Ties, op};
use crate::shape::{
    AgreesBesides, Along, Axes, Dim, Dims, Dyn, HasAxis, Label, Labels, Last, Rank1, Selector, matching,
};
use crate::tensor::bounds::{IsFloat, Numeric, Ordered, PointsInto};
use crate::tensor::{Idx, Tensor};

/// Declares methods that find distinct elements, each with its form for slices.
macro_rules! distinct_methods {
    ($(
        $(#[$attribute:meta])* fn $name:tt, $($example:literal),+;
        $(#[$along_attribute:meta])* fn $along:tt, $($along_example:literal),+;
    )*) => {$(
        $(#[$attribute])*
        ///
        /// `found` names the axis of the values and of their counts. The places have this tensor's shape, and point
        /// into that axis. No two NaNs are equal.
        #[doc = example!($($example),+)]
        /// # Errors
        /// If `found` has a size, and not the one found. Also within a `vmap` or on `Meta`, as the size depends
        /// on the data.
        #[track_caller]
        #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
        pub fn $name<L: Label>(
            &self,
            found: L,
        ) -> Result<(Tensor<K, (L::Dim,), Dev>, Tensor<Idx<L::Dim>, D, Dev>, Tensor<Int, (L::Dim,), Dev>)>
        where
            K: Ordered,
        {
            let (values, places, counts) = self.raw.$name()?;
            let dims = fitted(stringify!($name), (found,), &counts)?;
            Ok((Tensor::typed(values, dims), Tensor::typed(places, self.dims), Tensor::typed(counts, dims)))
        }

        $(#[$along_attribute])*
        ///
        /// `found` takes the chosen axis's place. There is a place for each slice, and a count for each one found.
        #[doc = example!($($along_example),+)]
        /// # Errors
        #[doc = concat!("As for [`Tensor::", stringify!($name), "`].")]
        #[track_caller]
        #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
        pub fn $along<S: Selector + Along, At, L: Label>(
            &self,
            _axis: S,
            found: L,
        ) -> Result<(Tensor<K, D::Put<L::Dim>, Dev>, Tensor<Idx<L::Dim>, (D::Axis,), Dev>, Tensor<Int, (L::Dim,), Dev>)>
        where
            K: Ordered,
            D: HasAxis<S::Key, At>,
        {
            let (slices, places, counts) = self.raw.$along(D::POSITION as isize)?;
            let dims = fitted(stringify!($along), (found,), &counts)?;
            let slices = Tensor::typed(slices, self.dims.put(dims.0));
            Ok((slices, Tensor::typed(places, (self.dims.axis(),)), Tensor::typed(counts, dims)))
        }
    )*};
}

#[track_caller]
fn fitted<L: Labels>(name: &'static str, labels: L, result: &DynTensor) -> Result<L::Dims> {
    op(name, || labels.fit_shape(result.shape()))
}

/// Searching and counting.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Where each of `values` would go in these rows, which must rise along the last axis.
    ///
    /// The shapes differ only on that axis, and the result has the values'. A place may be one past the end, as it is
    /// for NaN. To search one vector for values of any shape, use [`bucketize`](Tensor::bucketize). For PyTorch's
    /// `sorter`, [`gather`](Tensor::gather) the rows first.
    #[doc = example!(
        "let sorted = tensor![[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]];",
        "assert_close!(sorted.searchsorted(&tensor![[3.0], [9.0]], Ties::Before), tensor![[1], [3]]);"
    )]
    /// # Panics
    /// If another axis differs in size.
    #[track_caller]
    pub fn searchsorted<V: Dims>(&self, values: &Tensor<K, V, Dev>, ties: Ties) -> Tensor<Int, V, Dev>
    where
        K: Ordered,
        D: AgreesBesides<V, Last>,
    {
        self.dims.require_agreement("searchsorted", values.dims);
        Tensor::wrap(self.raw.searchsorted(self.meet("searchsorted", values), ties), values.dims)
    }

    /// The bucket of each element: how many of the rising `boundaries` it goes after. The shape stays.
    #[doc = example!(
        "assert_close!(tensor![[0.5, 1.0], [2.5, 9.0]].bucketize(&tensor![1.0, 2.0], Ties::After), tensor![[0, 1], [2, 2]]);"
    )]
    #[track_caller]
    #[doc(alias = "digitize")]
    pub fn bucketize<A: Dim>(&self, boundaries: &Tensor<K, (A,), Dev>, ties: Ties) -> Tensor<Int, D, Dev>
    where
        K: Ordered,
    {
        Tensor::wrap(self.raw.bucketize(self.meet("bucketize", boundaries), ties), self.dims)
    }

    /// Whether each element equals any of `members`, which may have any shape. This one's shape stays.
    #[doc = example!("assert_close!(tensor![1, 2, 3].isin(&tensor![3, 1]), tensor![true, false, true]);")]
    #[track_caller]
    pub fn isin<M: Dims>(&self, members: &Tensor<K, M, Dev>) -> Tensor<Bool, D, Dev>
    where
        K: Ordered,
    {
        Tensor::wrap(self.raw.isin(self.meet("isin", members)), self.dims)
    }

    distinct_methods! {
        /// The distinct values in rising order, the place of each element among them, and how often each occurs.
        fn unique,
        "dims! { Word }",
        "let x = tensor![7, 3, 7];",
        "let (values, places, counts) = x.unique(Word)?;",
        "assert_close!(values, tensor![3, 7]);",
        "assert_close!(counts, tensor![1, 2]);",
        "assert_close!(values.index_select(Word, &places)?, x);";

        /// As [`unique`](Tensor::unique), for the slices along an axis, in the order of a dictionary.
        fn unique_along,
        "let (rows, places, _) = tensor![[2, 0], [1, 5], [2, 0]].unique_along(Axis::<0>, Dyn)?;",
        "assert_close!(rows, tensor![[1, 5], [2, 0]]);",
        "assert_close!(places, tensor![1, 0, 1]);";

        /// One value for each run of equal elements in row-major order, each element's run, and the runs' lengths.
        fn unique_consecutive,
        "let (values, _, lengths) = tensor![7, 7, 3, 7].unique_consecutive(Dyn)?;",
        "assert_close!(values, tensor![7, 3, 7]);",
        "assert_close!(lengths, tensor![2, 1, 1]);";

        /// As [`unique_consecutive`](Tensor::unique_consecutive), for the slices along an axis.
        fn unique_consecutive_along,
        "let (rows, _, lengths) = tensor![[2, 0], [2, 0], [1, 5]].unique_consecutive_along(Axis::<0>, Dyn)?;",
        "assert_close!(rows, tensor![[2, 0], [1, 5]]);",
        "assert_close!(lengths, tensor![2, 1]);";
    }

    /// How often each position of the axis `bins` occurs among these indices.
    ///
    /// A bare name gets as many bins as the largest index needs. With a size, nothing is read, so that works in `vmap`.
    #[doc = example!(
        "dims! { Class }",
        "assert_close!(tensor![2, 0, 2].bincount(Class)?, tensor![1, 0, 2]);",
        "assert_close!(tensor![2, 0, 2].bincount(Class(4))?, tensor![1, 0, 2, 0]);"
    )]
    /// # Errors
    /// If an index is negative, or past the size that is given. With a bare name, also within a `vmap` or on `Meta`.
    #[track_caller]
    pub fn bincount<L: Label>(&self, bins: L) -> Result<Tensor<Int, (L::Dim,), Dev>>
    where
        K: PointsInto<L::Dim>,
    {
        self.counted(bins, None)
    }

    /// As [`bincount`](Tensor::bincount), where each index adds its weight. The weights have this tensor's shape.
    #[doc = example!(
        "assert_close!(tensor![2, 0, 2].weighted_bincount(Dyn, &tensor![0.5, 1.0, 2.0])?, tensor![1.0, 0.0, 2.5]);"
    )]
    /// # Errors
    /// As for [`bincount`](Tensor::bincount).
    ///
    /// # Panics
    /// If the shapes differ in size.
    #[track_caller]
    pub fn weighted_bincount<L: Label, W: Numeric>(
        &self,
        bins: L,
        weights: &Tensor<W, D, Dev>,
    ) -> Result<Tensor<W, (L::Dim,), Dev>>
    where
        K: PointsInto<L::Dim>,
    {
        matching::same_dims("bincount", self.dims, weights.dims);
        self.counted(bins, Some(&weights.raw))
    }

    #[track_caller]
    fn counted<W: Kind, L: Label>(&self, bins: L, weights: Option<&DynTensor>) -> Result<Tensor<W, (L::Dim,), Dev>> {
        let counts = match L::BARE_PARTS {
            0 => self.raw.counted_into(bins.given_size(), weights)?,
            _ => self.raw.bincount(0, weights)?,
        };
        let dims = fitted("bincount", (bins,), &counts)?;
        Ok(Tensor::typed(counts, dims))
    }

    /// How many elements fall in each of the equal parts of `range` that the axis `bins` stands for.
    ///
    /// The last part includes its end. Without a range, it is from the smallest element to the largest.
    #[doc = example!(
        "dims! { Bin }",
        "assert_close!(tensor![0.0, 0.5, 4.0, 9.0].histc(Bin(2), Some((0.0, 4.0)))?, tensor![2.0, 1.0]);"
    )]
    /// # Errors
    /// If there are no bins, or the range is not finite or runs backwards.
    #[track_caller]
    pub fn histc<B: Dim>(&self, bins: B, range: Option<(f64, f64)>) -> Result<Tensor<K, (B,), Dev>>
    where
        K: IsFloat,
    {
        Tensor::try_wrap(self.raw.histc(bins.size(), range), (bins,))
    }

    /// The `bins + 1` edges of equal parts of `range`, or else of the span from the smallest element to the largest.
    #[doc = example!("assert_close!(tensor![1.0, 5.0, 2.0].histogram_edges(2, None)?, tensor![1.0, 3.0, 5.0]);")]
    /// # Errors
    /// As for [`histc`](Tensor::histc).
    #[track_caller]
    #[doc(alias = "histogram_bin_edges")]
    pub fn histogram_edges(&self, bins: usize, range: Option<(f64, f64)>) -> Result<Tensor<K, Rank1, Dev>>
    where
        K: IsFloat,
    {
        Tensor::try_wrap(self.raw.histogram_edges(bins, range), (Dyn(bins.saturating_add(1)),))
    }

    /// The tally of the elements between each two of the rising `edges`, along an axis that `bins` names.
    ///
    /// A bin includes its lower edge, and the last one both. The weights have this tensor's shape.
    #[doc = example!(
        "dims! { Bin }",
        "let x = tensor![1.0, 5.0, 2.0];",
        "assert_close!(x.histogram(Bin, &x.histogram_edges(2, None)?, None, Tally::Count)?, tensor![2.0, 1.0]);"
    )]
    /// # Errors
    /// If there are fewer than two edges, `bins` has a size that is not one less, or the weights differ in size.
    #[track_caller]
    pub fn histogram<L: Label, E: Dim>(
        &self,
        bins: L,
        edges: &Tensor<K, (E,), Dev>,
        weights: Option<&Self>,
        tally: Tally,
    ) -> Result<Tensor<K, (L::Dim,), Dev>>
    where
        K: IsFloat,
    {
        let weights = weights.map(|weights| self.try_meet("histogram", weights)).transpose()?;
        let totals = self.raw.histogram(self.try_meet("histogram", edges)?, weights, tally)?;
        let dims = fitted("histogram", (bins,), &totals)?;
        Ok(Tensor::typed(totals, dims))
    }

    /// The [`histogram`](Tensor::histogram) of points whose coordinates lie along the last axis.
    ///
    /// Each coordinate has its `edges`, and an axis of the result, which `bins` names. The weights lack the last axis.
    #[doc = example!(
        "dims! { X, Y }",
        "let (points, edges) = (tensor![[0.5, 1.5], [0.5, 1.0], [1.5, 0.0]], tensor![0.0, 1.0, 2.0]);",
        "assert_close!(points.histogramdd((X, Y), &[&edges, &edges], None, Tally::Count)?, tensor![[0.0, 2.0], [1.0, 0.0]]);"
    )]
    /// # Errors
    /// As for [`histogram`](Tensor::histogram), and unless there are as many names and edges as coordinates.
    #[track_caller]
    #[doc(alias = "histogram2d")]
    pub fn histogramdd<L: Labels, E: Dim>(
        &self,
        bins: L,
        edges: &[&Tensor<K, (E,), Dev>],
        weights: Option<&Tensor<K, D::Lead, Dev>>,
        tally: Tally,
    ) -> Result<Tensor<K, L::Dims, Dev>>
    where
        K: IsFloat,
        D: Axes,
    {
        let weights = weights.map(|weights| self.try_meet("histogramdd", weights)).transpose()?;
        let edges = edges.iter().map(|edges| self.try_meet("histogramdd", edges)).collect::<Result<Vec<_>>>()?;
        let totals = self.raw.histogramdd(&edges, weights, tally)?;
        let dims = fitted("histogramdd", bins, &totals)?;
        Ok(Tensor::typed(totals, dims))
    }
}
