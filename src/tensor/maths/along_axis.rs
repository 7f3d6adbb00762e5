//! Ops that work along one axis and keep it: softmax, scans and sorting.

use super::wrap_pair;
use crate::backend::Device;
use crate::base::Kind;
use crate::raw::Order;
use crate::shape::{
    Along, Dim, Dims, Dyn, HasAxis, Normalises, Portion, Selector, proof::check_span, role::heed_position,
};
use crate::tensor::bounds::{Arithmetic, Inexact, IsFloat, Ordered};
use crate::tensor::{Idx, Tensor};

/// Declares methods that keep the shape.
macro_rules! same_shape_methods {
    (shape $Shape:tt; $($(#[$attribute:meta])* fn $name:tt by $Choice:tt $(and $heed:ident)? for $Kinds:tt, $example:literal;)*) => {$(
        $(#[$attribute])*
        #[doc = example!($example)]
        #[track_caller]
        pub fn $name<S: Selector + $Choice, At>(&self, _axis: S) -> Self
        where
            K: $Kinds,
            D: $Shape,
        {
            $($heed::<S, D::Axis, D>(stringify!($name), self.dims, D::POSITION);)?
            Tensor::wrap(self.raw.$name(D::POSITION as isize), self.dims)
        }
    )*};
}

/// Declares methods that take the first `k` values in some order.
macro_rules! first_few_methods {
    (length $Length:tt, shape $Shape:tt, check $check:tt; $($(#[$attribute:meta])* fn $name:tt, $($example:literal),+;)*) => {$(
        $(#[$attribute])*
        ///
        /// `k` is the axis that takes the chosen one's place, such as `Top(5)`, or a `usize`, which gives [`Dyn`]. The
        /// positions point into the chosen axis. Equal values keep their order, and NaN is largest.
        #[doc = example!($($example),+)]
        /// # Panics
        /// If the axis is shorter than `k`.
        #[track_caller]
        #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
        pub fn $name<L: $Length, S: Selector + Along, At>(
            &self,
            k: L,
            _axis: S,
        ) -> (Tensor<K, D::Put<L::Taken>, Dev>, Tensor<Idx<D::Axis>, D::Put<L::Taken>, Dev>)
        where
            K: Ordered,
            D: $Shape,
        {
            $check;
            let few = k.portion();
            wrap_pair(self.raw.$name(few.size(), D::POSITION as isize), self.dims.put(few))
        }
    )*};
}

/// Ops along one axis, which is chosen by name, as `Axis::<1>` or as `Last`.
///
/// They mix the elements along it, so they refuse the name of an axis of [independent items](Along).
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Exponentials that sum to 1 along the axis. The shape stays.
    ///
    /// Large values do not overflow. A row in which every value is minus infinity gives NaN.
    #[doc = example!(
        "assert_close!(tensor![[0.0, 0.0], [100.0, 101.0]].softmax(Last), tensor![[0.5, 0.5], [0.268941, 0.731059]]);"
    )]
    /// # Panics
    /// If a position chooses an axis whose name [would be refused](Normalises). So do `log_softmax` and `softmin`.
    #[track_caller]
    pub fn softmax<S: Selector + Normalises<D>, At>(&self, _axis: S) -> Self
    where
        K: IsFloat,
        D: HasAxis<S::Key, At>,
    {
        heed_position::<S, D::Axis, D>("softmax", self.dims, D::POSITION);
        Tensor::wrap(self.raw.softmax(D::POSITION as isize), self.dims)
    }

    same_shape_methods! {
        shape (HasAxis<S::Key, At>);

        /// The logarithm of the [`softmax`](Tensor::softmax), without underflow. The shape stays.
        fn log_softmax by (Normalises<D>) and heed_position for IsFloat,
        "assert_close!(tensor![0.0, 200.0].log_softmax(Last), tensor![-200.0, 0.0]);";

        /// The [`softmax`](Tensor::softmax) of `-self`. The shape stays.
        fn softmin by (Normalises<D>) and heed_position for IsFloat,
        "assert_close!(tensor![0.0, 1.0].softmin(Last), tensor![0.731059, 0.268941]);";

        /// Running sums along the axis. The shape stays, and those of integers are i64.
        fn cumsum by Along for Arithmetic,
        "assert_close!(tensor![1, 2, 3].cumsum(Last), tensor![1, 3, 6]);";

        /// Running products along the axis. The shape stays, and those of integers are i64.
        fn cumprod by Along for Arithmetic,
        "assert_close!(tensor![2.0, 3.0, 4.0].cumprod(Last), tensor![2.0, 6.0, 24.0]);";

        /// The running [`logsumexp`](Tensor::logsumexp) along the axis. The shape stays.
        ///
        /// The imaginary part of a `Complex` result is from -π to π.
        fn logcumsumexp by Along for Inexact,
        "assert_close!(tensor![0.0, 0.0, 200.0].logcumsumexp(Last), tensor![0.0, 0.693147, 200.0]);";
    }

    /// The largest value so far along the axis, and the last position at which it stood. The shape stays.
    ///
    /// From a NaN on, it is NaN. Each gradient goes to that position.
    #[doc = example!(
        "let (values, positions) = tensor![1, 3, 2, 3, 0].cummax(Last);",
        "assert_close!(values, tensor![1, 3, 3, 3, 3]);",
        "assert_close!(positions, tensor![0, 1, 1, 3, 3]);"
    )]
    #[track_caller]
    pub fn cummax<S: Selector + Along, At>(&self, _axis: S) -> (Self, Tensor<Idx<D::Axis>, D, Dev>)
    where
        K: Ordered,
        D: HasAxis<S::Key, At>,
    {
        wrap_pair(self.raw.cummax(D::POSITION as isize), self.dims)
    }

    /// As [`cummax`](Tensor::cummax), for the smallest value so far.
    #[doc = example!("assert_close!(tensor![3, 1, 2, 0].cummin(Last).0, tensor![3, 1, 1, 0]);")]
    #[track_caller]
    pub fn cummin<S: Selector + Along, At>(&self, _axis: S) -> (Self, Tensor<Idx<D::Axis>, D, Dev>)
    where
        K: Ordered,
        D: HasAxis<S::Key, At>,
    {
        wrap_pair(self.raw.cummin(D::POSITION as isize), self.dims)
    }

    /// The values in order along the axis, and the positions that they came from.
    ///
    /// The shape stays. Equal values keep their order, and NaN is largest.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, positions) = tensor![3.0, 1.0, 2.0].sort(Last, Order::Ascending);
    /// assert_eq!(values.to_vec::<f32>()?, [1.0, 2.0, 3.0]);
    /// assert_eq!(positions.to_vec::<i64>()?, [1, 2, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "msort")]
    pub fn sort<S: Selector + Along, At>(&self, _axis: S, order: Order) -> (Self, Tensor<Idx<D::Axis>, D, Dev>)
    where
        K: Ordered,
        D: HasAxis<S::Key, At>,
    {
        wrap_pair(self.raw.sort(D::POSITION as isize, order), self.dims)
    }

    /// The positions that [`sort`](Tensor::sort) gives, without the values.
    #[doc = example!("assert_close!(tensor![3, 1, 3].argsort(Last, Order::Descending), tensor![0, 2, 1]);")]
    #[track_caller]
    pub fn argsort<S: Selector + Along, At>(&self, _axis: S, order: Order) -> Tensor<Idx<D::Axis>, D, Dev>
    where
        K: Ordered,
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.argsort(D::POSITION as isize, order), self.dims)
    }

    first_few_methods! {
        length (Portion<Dyn>), shape (HasAxis<S::Key, At>),
        check { const { check_span(&D::Axis::SPEC, None, L::Taken::SPEC.size()) } };

        /// The `k` largest values along the axis, largest first, and their positions.
        #[doc(alias = "top_k")]
        fn topk,
        "dims! { Vocab, Top }",
        "let logits = tensor![1.0, 9.0, 4.0].with_axis(Last, Vocab);",
        "let (values, positions): (_, Tensor<Idx<Vocab>, (Top,)>) = logits.topk(Top(2), Vocab);",
        "assert_close!(values, tensor![9.0, 4.0]);",
        "assert_close!(positions, tensor![1, 2]);";

        /// The `k` smallest values along the axis, smallest first, and their positions: `topk` with `largest=False`.
        fn bottomk,
        "let (values, positions) = tensor![1.0, 9.0, 4.0].bottomk(2, Last);",
        "assert_close!(values, tensor![1.0, 4.0]);",
        "assert_close!(positions, tensor![0, 2]);";
    }
}
