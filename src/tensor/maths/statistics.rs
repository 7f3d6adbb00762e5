//! Reductions that skip NaN, give two results, or choose by order.

use super::reduction::{kind, reduction_methods};
use super::wrap_pair;
use crate::backend::Device;
use crate::base::{Int, Kind, Number, Result};
use crate::raw::QuantileMethod;
use crate::shape::{After, Concat, Dims, HasAxes, Normalises, Selection};
use crate::tensor::bounds::{ArithmeticIn, FloatIn, InexactIn, IsFloat, NumericIn, OrderedIn};
use crate::tensor::{Idx, Tensor};

/// Declares methods that take a tensor of levels.
macro_rules! quantiles_methods {
    ($($(#[$attribute:meta])* fn $name:tt, $($example:literal),+;)*) => {$(
        $(#[$attribute])*
        ///
        /// `(Batch, Seq)` over `Seq`, at levels of `(Level,)`, is `(Level, Batch)`. The levels get a gradient too.
        #[doc = example!($($example),+)]
        /// # Errors
        /// If a level is outside `0..=1`, or a reduced axis is empty.
        #[track_caller]
        pub fn $name<S: Selection, At, Levels: Concat<D::Dropped>>(
            &self,
            _axes: S,
            levels: &Tensor<K, Levels, Dev>,
            method: QuantileMethod,
        ) -> Result<Tensor<K, Levels::Joined, Dev>>
        where
            K: IsFloat,
            D: HasAxes<S::Keys, At>,
        {
            let found = self.raw.$name(D::POSITIONS, self.try_meet(stringify!($name), levels)?, method);
            Tensor::try_wrap(found, levels.dims.concat(self.dims.dropped()))
        }
    )*};
}

/// Statistics. As [`sum`](Tensor::sum) does, each takes one axis or a tuple of them, and has a `_keep` and an
/// `_all` form.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    reduction_methods! {
        shape (HasAxes<S::Keys, At>);

        /// Sums what is not NaN over the axes, and drops them.
        fn nansum nansum_keep(Normalises<D>) nansum_all() for<Proof> (ArithmeticIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[1.0, f32::NAN], [2.0, 8.0]]",
        "assert_close!(x.nansum(Last), tensor![1.0, 10.0]);",
        "assert_close!(x.nansum_keep(Last), tensor![[1.0], [10.0]]);",
        "assert_eq!(x.nansum_all().item::<f32>()?, 11.0);";

        /// Averages what is not NaN over the axes, and drops them. The mean of nothing is NaN.
        fn nanmean nanmean_keep(Normalises<D>) nanmean_all() for<Proof> (InexactIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[2.0, f32::NAN], [2.0, 8.0]]",
        "assert_close!(x.nanmean(Last), tensor![2.0, 5.0]);",
        "assert_close!(x.nanmean_keep(Last), tensor![[2.0], [5.0]]);",
        "assert_eq!(x.nanmean_all().item::<f32>()?, 4.0);";

        /// The [`var`](Tensor::var) and the [`mean`](Tensor::mean) over the axes, which are dropped.
        fn var_mean var_mean_keep(Normalises<D>) var_mean_all(correction: impl Number) for<Proof> (InexactIn<D, Proof = Proof>) -> Real, Same by wrap_pair;
        "tensor![[1.0, 3.0], [2.0, 8.0]]",
        "let (variance, mean) = x.var_mean(Last, 1);\nassert_close!(variance, tensor![2.0, 18.0]);\nassert_close!(mean, x.mean(Last));",
        "let (variance, mean) = x.var_mean_keep(Last, 0);\nassert_close!((x - mean) * variance.rsqrt(), tensor![[-1.0, 1.0], [-1.0, 1.0]]);",
        "let (variance, mean) = x.var_mean_all(0);\nassert_eq!((variance.item::<f32>()?, mean.item::<f32>()?), (7.25, 3.5));";

        /// The [`std`](Tensor::std) and the [`mean`](Tensor::mean) over the axes, which are dropped.
        fn std_mean std_mean_keep(Normalises<D>) std_mean_all(correction: impl Number) for<Proof> (InexactIn<D, Proof = Proof>) -> Real, Same by wrap_pair;
        "tensor![[0.0, 2.0], [-4.0, 10.0]]",
        "let (spread, mean) = x.std_mean(Last, 0);\nassert_close!(spread, tensor![1.0, 7.0]);\nassert_close!(mean, x.mean(Last));",
        "let (spread, mean) = x.std_mean_keep(Last, 0);\nassert_close!((x - mean) / spread, tensor![[-1.0, 1.0], [-1.0, 1.0]]);",
        "let (spread, mean) = x.std_mean_all(0);\nassert_eq!((spread.item::<f32>()?, mean.item::<f32>()?), (26_f32.sqrt(), 2.0));";

        /// The [`amin`](Tensor::amin) and the [`amax`](Tensor::amax) over the axes, which are dropped.
        fn aminmax aminmax_keep(Normalises<D>) aminmax_all() for<Proof> (NumericIn<D, Proof = Proof>) -> Same, Same by wrap_pair,
            panics "If a reduced axis is empty.";
        "tensor![[1.0, 5.0], [7.0, 4.0]]",
        "let (low, high) = x.aminmax(Last);\nassert_close!(high - low, tensor![4.0, 3.0]);",
        "let (low, high) = x.aminmax_keep(Last);\nassert_close!((x - &low) / (high - low), tensor![[0.0, 1.0], [1.0, 0.0]]);",
        "let (low, high) = x.aminmax_all();\nassert_eq!((low.item::<f32>()?, high.item::<f32>()?), (1.0, 7.0));";

        /// The middle value over the axes, which are dropped, and its position as in [`Tensor::argmax`].
        ///
        /// Of two middle values it is the lower: for their mean, use [`quantile`](Tensor::quantile). It is NaN if any
        /// is. The gradient goes to that position, but in the `_all` form it is shared by the equal values.
        fn median median_keep(Normalises<D>) median_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> K, Idx by wrap_pair, panics "If a reduced axis is empty.";
        "tensor![[1, 9, 4], [7, 3, 5]]",
        "let (values, positions) = x.median(Last);\nassert_close!(values, tensor![4, 5]);\nassert_close!(positions, tensor![2, 2]);",
        "assert_close!(&x - x.median_keep(Last).0, tensor![[-3, 5, 0], [2, -2, 0]]);",
        "assert_eq!(x.median_all().0.item::<i64>()?, 4);";

        /// The [`median`](Tensor::median) of what is not NaN over the axes, which are dropped, and its position.
        fn nanmedian nanmedian_keep(Normalises<D>) nanmedian_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> K, Idx by wrap_pair, panics "If a reduced axis is empty.";
        "tensor![[1.0, f32::NAN, 4.0], [7.0, 3.0, 5.0]]",
        "assert_close!(x.nanmedian(Last).0, tensor![1.0, 5.0]);",
        "assert_close!(x.nanmedian_keep(Last).1, tensor![[0], [2]]);",
        "assert_eq!(x.nanmedian_all().0.item::<f32>()?, 4.0);";

        /// The `k`th smallest value over the axes, which are dropped, and its position as in [`Tensor::argmax`].
        ///
        /// The smallest has `k` of 1. Equal values keep their order, and NaN is largest.
        fn kthvalue kthvalue_keep(Normalises<D>) kthvalue_all(k: usize) for<Proof> (OrderedIn<D, Proof = Proof>) -> K, Idx by wrap_pair,
            panics "If `k` is 0, or more than there are values.";
        "tensor![[1, 9, 4], [7, 3, 5]]",
        "let (values, positions) = x.kthvalue(Last, 3);\nassert_close!(values, tensor![9, 7]);\nassert_close!(positions, tensor![1, 0]);",
        "assert_close!(x.le(x.kthvalue_keep(Last, 2).0), tensor![[true, false, true], [false, true, true]]);",
        "assert_eq!(x.kthvalue_all(2).0.item::<i64>()?, 3);";

        /// The most frequent value over the axes, which are dropped, and its last position as in [`Tensor::argmax`].
        ///
        /// Of equally frequent values it is the smallest.
        fn mode mode_keep(Normalises<D>) mode_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> K, Idx by wrap_pair, panics "If a reduced axis is empty.";
        "tensor![[4, 4, 1], [7, 3, 5]]",
        "let (values, positions) = x.mode(Last);\nassert_close!(values, tensor![4, 3]);\nassert_close!(positions, tensor![1, 1]);",
        "assert_close!(x.mode_keep(Last).0, tensor![[4], [3]]);",
        "assert_eq!(x.mode_all().0.item::<i64>()?, 4);";

        /// The value below which the share `level` of the values lies, over the axes, which are dropped.
        ///
        /// It is NaN if any value is. For several levels at the cost of one, use [`quantiles`](Tensor::quantiles).
        #[doc(alias = "percentile")]
        fn quantile quantile_keep(Normalises<D>) quantile_all(level: f64, method: QuantileMethod) for<Proof> (FloatIn<D, Proof = Proof>) -> Same by Tensor::wrap,
            panics "If `level` is outside `0..=1`, or a reduced axis is empty.";
        "tensor![[0.0, 8.0], [4.0, 2.0]]",
        "assert_close!(x.quantile(Last, 0.25, QuantileMethod::Linear), tensor![2.0, 2.5]);",
        "assert_close!(&x - x.quantile_keep(Last, 0.5, QuantileMethod::Lower), tensor![[0.0, 8.0], [2.0, 0.0]]);",
        "assert_eq!(x.quantile_all(0.5, QuantileMethod::Midpoint).item::<f32>()?, 3.0);";

        /// The [`quantile`](Tensor::quantile) of what is not NaN over the axes, which are dropped.
        fn nanquantile nanquantile_keep(Normalises<D>) nanquantile_all(level: f64, method: QuantileMethod) for<Proof> (FloatIn<D, Proof = Proof>) -> Same by Tensor::wrap,
            panics "If `level` is outside `0..=1`, or a reduced axis is empty.";
        "tensor![[f32::NAN, 8.0], [4.0, 2.0]]",
        "assert_close!(x.nanquantile(Last, 0.25, QuantileMethod::Linear), tensor![8.0, 2.5]);",
        "assert_close!(x.nanquantile_keep(Last, 0.25, QuantileMethod::Nearest), tensor![[8.0], [2.0]]);",
        "assert_eq!(x.nanquantile_all(0.5, QuantileMethod::Linear).item::<f32>()?, 4.0);";
    }

    quantiles_methods! {
        /// The [`quantile`](Tensor::quantile) at each of `levels`, whose axes come first, over the axes, which
        /// are dropped.
        fn quantiles,
        "let quartiles = tensor![8.0, 0.0, 4.0].quantiles(Last, &tensor![0.25, 0.75], QuantileMethod::Linear)?;",
        "assert_close!(quartiles, tensor![2.0, 6.0]);";

        /// The [`quantiles`](Tensor::quantiles) of what is not NaN.
        fn nanquantiles,
        "let quartiles = tensor![8.0, 0.0, f32::NAN].nanquantiles(Last, &tensor![0.25, 0.75], QuantileMethod::Linear)?;",
        "assert_close!(quartiles, tensor![2.0, 6.0]);";
    }
}
