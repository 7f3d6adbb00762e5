//! Reductions, each in three forms.

use super::wrap_pair;
use crate::backend::Device;
use crate::base::{Int, Kind, Number};
use crate::shape::{After, Dims, HasAxes, Normalises, Selection};
use crate::tensor::bounds::{ArithmeticIn, BoolIn, InexactIn, NumericIn, OrderedIn};
use crate::tensor::{Idx, Tensor};

/// The kind of a result. Positions point into the reduced axes, and over all of a tensor they are plain integers.
/// `Same` is the tensor's own, if the op takes that, and `Real` is that of its magnitudes.
macro_rules! kind {
    (Idx, $Reduced:ty) => { Idx<$Reduced> };
    (Idx) => { Int };
    (Same $(, $Reduced:ty)?) => { After<Proof, K> };
    (Real $(, $Reduced:ty)?) => { After<Proof, K::Real> };
    ($Kind:ident $(, $Reduced:ty)?) => { $Kind };
}

/// Declares the three forms of reductions, given the kinds of their results and the function that types those.
///
/// The three examples start from the same tensor `x`.
macro_rules! reduction_methods {
    (shape $Shape:tt; $(
        $(#[doc = $doc:literal])*
        $(#[doc(alias = $alias:literal)])?
        fn $name:tt $keep:tt $Kept:tt $all:tt($($option:ident: $Option:ty),*) $(for<$Proof:ident> $Kinds:tt)?
            -> $($Out:ident),+ by $wrap:path $(, panics $panics:literal)?;
        $x:literal, $example:literal, $keep_example:literal, $all_example:literal;
    )*) => {$(
        $(#[doc = $doc])*
        #[doc = example!(concat!("let x = ", $x, ";"), $example)]
        $(#[doc = concat!("# Panics\n", $panics)])?
        $(#[doc(alias = $alias)])?
        #[track_caller]
        #[allow(unused_parens, clippy::type_complexity, reason = "there may be one result or two")]
        pub fn $name<S: Selection, At $(, $Proof)?>(&self, _axes: S $(, $option: $Option)*) -> ($(Tensor<kind!($Out, <D::Chosen as Dims>::Merged), D::Dropped, Dev>),+)
        where
            $(K: $Kinds,)?
            D: $Shape,
        {
            $wrap(self.raw.$name(D::POSITIONS $(, $option)*), self.dims.dropped())
        }

        #[doc = concat!("As [`Tensor::", stringify!($name), "`], but each reduced axis stays, as [`One`](crate::One).")]
        #[doc = example!(concat!("let x = ", $x, ";"), $keep_example)]
        $(#[doc = concat!("# Panics\n", $panics)])?
        #[track_caller]
        #[allow(unused_parens, clippy::type_complexity, reason = "there may be one result or two")]
        pub fn $keep<S: $Kept, At $(, $Proof)?>(&self, _axes: S $(, $option: $Option)*) -> ($(Tensor<kind!($Out, <D::Chosen as Dims>::Merged), D::Kept, Dev>),+)
        where
            $(K: $Kinds,)?
            D: $Shape,
        {
            $wrap(self.raw.$keep(D::POSITIONS $(, $option)*), self.dims.kept())
        }

        #[doc = concat!("As [`Tensor::", stringify!($name), "`], over every axis. The result has rank 0.")]
        #[doc = example!(concat!("let x = ", $x, ";"), $all_example)]
        $(#[doc = concat!("# Panics\n", $panics)])?
        #[track_caller]
        #[allow(unused_parens, reason = "there may be one result or two")]
        pub fn $all<$($Proof)?>(&self $(, $option: $Option)*) -> ($(Tensor<kind!($Out), (), Dev>),+)
        where
            $(K: $Kinds,)?
        {
            $wrap(self.raw.$all($($option),*), ())
        }
    )*};
}

pub(super) use {kind, reduction_methods};

/// Reductions. Each takes one axis or a tuple of them, chosen by name, as `Axis::<1>` or as `Last`.
///
/// Over `Seq`, `(Batch, Seq, Hidden)` becomes `(Batch, Hidden)` by `sum`, and `(Batch, One, Hidden)` by `sum_keep`.
/// `sum_all` takes no axes and gives `()`. So it is for every reduction. Half precision accumulates in f32.
///
/// A `_keep` form feeds its result back to every position, so it [heeds the axis's role](Normalises).
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    reduction_methods! {
        shape (HasAxes<S::Keys, At>);

        /// Sums over the axes, and drops them.
        ///
        /// `(Batch, Seq, Hidden)` summed over `Seq` is `(Batch, Hidden)`, and over `(Batch, Seq)` is `(Hidden,)`.
        /// Half precision accumulates in f32. The sum of integers is i64.
        fn sum sum_keep(Normalises<D>) sum_all() for<Proof> (ArithmeticIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[1.0, 3.0], [2.0, 8.0]]",
        "assert_eq!(x.sum(Last).to_vec::<f32>()?, [4.0, 10.0]);",
        "assert_close!(&x / x.sum_keep(Last), tensor![[0.25, 0.75], [0.2, 0.8]]);",
        "assert_eq!(x.sum_all().item::<f32>()?, 14.0);";

        /// Multiplies over the axes, and drops them. The product of integers is i64.
        fn prod prod_keep(Normalises<D>) prod_all() for<Proof> (ArithmeticIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[1, 2], [3, 4]]",
        "assert_eq!(x.prod(Last).to_vec::<i64>()?, [2, 12]);",
        "assert_close!(&x * x.prod_keep(Last), tensor![[2, 4], [36, 48]]);",
        "assert_eq!(x.prod_all().item::<i64>()?, 24);";

        /// Averages over the axes, and drops them. The mean of nothing is NaN.
        fn mean mean_keep(Normalises<D>) mean_all() for<Proof> (InexactIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[1.0, 3.0], [2.0, 8.0]]",
        "assert_eq!(x.mean(Last).to_vec::<f32>()?, [2.0, 5.0]);",
        "assert_close!(&x - x.mean_keep(Last), tensor![[-1.0, 1.0], [-3.0, 3.0]]);",
        "assert_eq!(x.mean_all().item::<f32>()?, 3.5);";

        /// The variance over the axes, which are dropped.
        ///
        /// The squared deviations' sum is divided by their count less `correction`. With 1, which is PyTorch's default,
        /// that is the unbiased estimate from a sample. With 0 it is the variance of the values themselves.
        fn var var_keep(Normalises<D>) var_all(correction: impl Number) for<Proof> (InexactIn<D, Proof = Proof>) -> Real by Tensor::wrap;
        "tensor![[1.0, 3.0], [2.0, 8.0]]",
        "assert_eq!(x.var(Last, 1).to_vec::<f32>()?, [2.0, 18.0]);",
        "assert_close!((&x - x.mean_keep(Last)) * x.var_keep(Last, 0).rsqrt(), tensor![[-1.0, 1.0], [-1.0, 1.0]]);",
        "assert_eq!(x.var_all(0).item::<f32>()?, 7.25);";

        /// The standard deviation over the axes, which are dropped: the square root of [`var`](Tensor::var).
        ///
        /// Where it is zero, so is its gradient.
        fn std std_keep(Normalises<D>) std_all(correction: impl Number) for<Proof> (InexactIn<D, Proof = Proof>) -> Real by Tensor::wrap;
        "tensor![[0.0, 2.0], [-4.0, 10.0]]",
        "assert_eq!(x.std(Last, 0).to_vec::<f32>()?, [1.0, 7.0]);",
        "assert_close!((&x - x.mean_keep(Last)) / x.std_keep(Last, 0), tensor![[-1.0, 1.0], [-1.0, 1.0]]);",
        "assert_eq!(x.std_all(0).item::<f32>()?, 26_f32.sqrt());";

        /// The logarithm of the sum of exponentials over the axes, which are dropped. Large values do not overflow.
        fn logsumexp logsumexp_keep(Normalises<D>) logsumexp_all() for<Proof> (InexactIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[0.0, 0.0], [0.0, 200.0]]",
        "assert_close!(x.logsumexp(Last), tensor![0.693147, 200.0]);",
        "assert_close!(&x - x.logsumexp_keep(Last), x.log_softmax(Last));",
        "assert_eq!(x.logsumexp_all().item::<f32>()?, 200.0);";

        /// The norm of the given `order` over the axes, which are dropped: `sum(|x|^order)^(1 / order)`.
        ///
        /// An order of 2 gives the Euclidean length, 0 counts what is not zero, and the infinities give the largest and
        /// the smallest magnitude. Where the norm is zero, so is its gradient.
        #[doc(alias = "norm")]
        fn vector_norm vector_norm_keep(Normalises<D>) vector_norm_all(order: f64) for<Proof> (InexactIn<D, Proof = Proof>) -> Real by Tensor::wrap,
            panics "If `order` is NaN, or is infinite and a reduced axis is empty.";
        "tensor![[3.0, -4.0], [0.0, 12.0]]",
        "assert_eq!(x.vector_norm(Last, 1.0).to_vec::<f32>()?, [7.0, 12.0]);",
        "assert_close!(&x / x.vector_norm_keep(Last, 2.0), tensor![[0.6, -0.8], [0.0, 1.0]]);",
        "assert_eq!(x.vector_norm_all(2.0).item::<f32>()?, 13.0);";

        /// The largest value over the axes, which are dropped.
        ///
        /// It is NaN if any is. Equal largest values share the gradient evenly.
        fn amax amax_keep(Normalises<D>) amax_all() for<Proof> (NumericIn<D, Proof = Proof>) -> Same by Tensor::wrap,
            panics "If a reduced axis is empty.";
        "tensor![[1, 5], [7, 3]]",
        "assert_eq!(x.amax(Last).to_vec::<i64>()?, [5, 7]);",
        "assert_close!(&x - x.amax_keep(Last), tensor![[-4, 0], [0, -4]]);",
        "assert_eq!(x.amax_all().item::<i64>()?, 7);";

        /// The smallest value over the axes, which are dropped.
        ///
        /// It is NaN if any is. Equal smallest values share the gradient evenly.
        fn amin amin_keep(Normalises<D>) amin_all() for<Proof> (NumericIn<D, Proof = Proof>) -> Same by Tensor::wrap,
            panics "If a reduced axis is empty.";
        "tensor![[1, 5], [7, 3]]",
        "assert_eq!(x.amin(Last).to_vec::<i64>()?, [1, 3]);",
        "assert_close!(&x - x.amin_keep(Last), tensor![[0, 4], [4, 0]]);",
        "assert_eq!(x.amin_all().item::<i64>()?, 1);";

        /// The position of the first largest value, or of the first NaN, over the axes, which are dropped.
        ///
        /// It is an [`Idx`] of the axis. Over several axes it points into their `Prod`, in the order given, and
        /// [`unravel`](Tensor::unravel) splits it.
        fn argmax argmax_keep(Normalises<D>) argmax_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> Idx by Tensor::wrap, panics "If a reduced axis is empty.";
        "tensor![[1.0, 5.0], [7.0, 3.0]]",
        "assert_eq!(x.argmax(Last).to_vec::<i64>()?, [1, 0]);",
        "assert_close!(x.argmax_keep(Last).eq(tensor![[0, 1], [0, 1]]), tensor![[false, true], [true, false]]);",
        "assert_eq!(x.argmax_all().item::<i64>()?, 2);";

        /// The position of the first smallest value, or of the first NaN, over the axes, which are dropped.
        ///
        /// It is an [`Idx`] of the axis. Over several axes it points into their `Prod`, in the order given, and
        /// [`unravel`](Tensor::unravel) splits it.
        fn argmin argmin_keep(Normalises<D>) argmin_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> Idx by Tensor::wrap, panics "If a reduced axis is empty.";
        "tensor![[5.0, 2.0], [3.0, 7.0]]",
        "assert_eq!(x.argmin(Last).to_vec::<i64>()?, [1, 0]);",
        "assert_close!(x.argmin_keep(Last).eq(tensor![[0, 1], [0, 1]]), tensor![[false, true], [true, false]]);",
        "assert_eq!(x.argmin_all().item::<i64>()?, 1);";

        /// The largest value over the axes, which are dropped, and its position as in [`Tensor::argmax`].
        ///
        /// All of the gradient goes to that position. For the value alone, use [`amax`](Tensor::amax).
        fn max max_keep(Normalises<D>) max_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> K, Idx by wrap_pair, panics "If a reduced axis is empty.";
        "tensor![[1, 5], [7, 3]]",
        "let (values, positions) = x.max(Last);\n\
         assert_eq!((values.to_vec::<i64>()?, positions.to_vec::<i64>()?), (vec![5, 7], vec![1, 0]));",
        "let (values, _) = x.max_keep(Last);\nassert_close!(values - x, tensor![[4, 0], [0, 4]]);",
        "let (value, position) = x.max_all();\nassert_eq!((value.item::<i64>()?, position.item::<i64>()?), (7, 2));";

        /// The smallest value over the axes, which are dropped, and its position as in [`Tensor::argmin`].
        ///
        /// All of the gradient goes to that position. For the value alone, use [`amin`](Tensor::amin).
        fn min min_keep(Normalises<D>) min_all() for<Proof> (OrderedIn<D, Proof = Proof>) -> K, Idx by wrap_pair, panics "If a reduced axis is empty.";
        "tensor![[1, 5], [7, 3]]",
        "let (values, positions) = x.min(Last);\n\
         assert_eq!((values.to_vec::<i64>()?, positions.to_vec::<i64>()?), (vec![1, 3], vec![0, 1]));",
        "let (values, _) = x.min_keep(Last);\nassert_close!(x - values, tensor![[0, 4], [4, 0]]);",
        "let (value, position) = x.min_all();\nassert_eq!((value.item::<i64>()?, position.item::<i64>()?), (1, 0));";

        /// Whether any element is true over the axes, which are dropped. Of nothing, it is false.
        fn any any_keep(Normalises<D>) any_all() for<Proof> (BoolIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[true, false], [false, false]]",
        "assert_eq!(x.any(Last).to_vec::<bool>()?, [true, false]);",
        "assert_close!(&x | !x.any_keep(Last), tensor![[true, false], [true, true]]);",
        "assert!(x.any_all().item::<bool>()?);";

        /// Whether every element is true over the axes, which are dropped. Of nothing, it is true.
        fn all all_keep(Normalises<D>) all_all() for<Proof> (BoolIn<D, Proof = Proof>) -> Same by Tensor::wrap;
        "tensor![[true, false], [true, true]]",
        "assert_eq!(x.all(Last).to_vec::<bool>()?, [false, true]);",
        "assert_close!(&x & x.all_keep(Last), tensor![[false, false], [true, true]]);",
        "assert!(!x.all_all().item::<bool>()?);";

        /// How many elements are neither zero nor `false` over the axes, which are dropped.
        fn count_nonzero count_nonzero_keep(Normalises<D>) count_nonzero_all() -> Int by Tensor::wrap;
        "tensor![[true, false], [true, true]]",
        "assert_eq!(x.count_nonzero(Last).to_vec::<i64>()?, [1, 2]);",
        "assert_close!(x.to_float() / x.count_nonzero_keep(Last).to_float(), tensor![[1.0, 0.0], [0.5, 0.5]]);",
        "assert_eq!(x.count_nonzero_all().item::<i64>()?, 3);";
    }
}
