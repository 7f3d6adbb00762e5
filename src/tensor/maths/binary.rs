//! Elementwise ops on several operands.

use crate::backend::Device;
use crate::base::{Bool, Complex, Float, Kind, Number};
use crate::shape::{Broadcast, Broadcast3, Broadcasted, BroadcastsTo, Dims, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Arithmetic, Inexact, IsFloat, IsInt, Mixes, Numeric, Ordered, TensorOrNumber};

/// Declares methods whose second operand broadcasts with the tensor. `$K` is the tensor's kind.
macro_rules! binary_methods {
    (kind $K:ident, operand $Operand:tt, shape $Shape:tt; $(
        $(#[$attribute:meta])*
        fn $name:tt($other:ident $(, $factor:ident: $Factor:ident)?) $(for $Kinds:tt)? -> $Out:ident, $example:literal;
    )*) => {$(
        $(#[$attribute])*
        #[doc = example!($example)]
        /// # Panics
        /// If two axes that [broadcasting](Broadcast) matches differ in size.
        #[track_caller]
        pub fn $name<R: $Operand $(, $Factor: Number)?>(
            &self,
            $other: R,
            $($factor: $Factor,)?
        ) -> Tensor<$Out, Broadcasted<D, R::Shape>, Dev>
        where
            D: $Shape,
            $($K: $Kinds,)?
            $($K: Mixes<$Factor>,)?
        {
            let dims = matching::broadcast(stringify!($name), self.dims, $other.operand_dims());
            Tensor::wrap(self.raw.$name(self.meet_value(stringify!($name), $other) $(, $factor)?), dims)
        }
    )*};
}

pub(super) use binary_methods;

/// Declares methods whose bounds stretch to the tensor's shape.
macro_rules! clamp_methods {
    (kinds $Kinds:tt, operand $Operand:tt, shape $Shape:tt; $(
        $(#[$attribute:meta])* fn $name:tt($($bound:ident: $Bound:ident),*), $example:literal;
    )*) => {$(
        $(#[$attribute])*
        ///
        /// A bound is a number, or a tensor that broadcasts to this shape. NaN stays NaN. An element that is exactly on
        /// a bound gets no gradient if the bounds are numbers, and half of it otherwise, or all if it is on both.
        #[doc = example!($example)]
        /// # Panics
        /// If two axes that [broadcasting](BroadcastsTo) matches differ in size.
        #[track_caller]
        pub fn $name<$($Bound: $Operand),*>(&self $(, $bound: $Bound)*) -> Self
        where
            K: $Kinds,
            $($Bound::Dims: $Shape,)*
        {
            $(matching::broadcast_to(stringify!($name), self.dims, $bound.operand_dims());)*
            Tensor::wrap(self.raw.$name($(self.meet_value(stringify!($name), $bound)),*), self.dims)
        }
    )*};
}

/// Elementwise ops on several operands. As with the operators, each is a tensor, borrowed or owned, or a number.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    binary_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (Broadcast<R::Shape>);

        /// Whether each element equals `other`. NaN equals nothing.
        fn eq(other) -> Bool, "assert_close!(tensor![1, 2, 3].eq(2), tensor![false, true, false]);";

        /// Whether each element differs from `other`. NaN differs from everything.
        #[doc(alias = "not_equal")]
        fn ne(other) -> Bool, "assert_close!(tensor![1, 2, 3].ne(2), tensor![true, false, true]);";

        /// Whether each element is less than `other`.
        #[doc(alias = "less")]
        fn lt(other) for Ordered -> Bool, "assert_close!(tensor![1, 2, 3].lt(2), tensor![true, false, false]);";

        /// Whether each element is at most `other`.
        #[doc(alias = "less_equal")]
        fn le(other) for Ordered -> Bool, "assert_close!(tensor![1, 2, 3].le(2), tensor![true, true, false]);";

        /// Whether each element is greater than `other`.
        #[doc(alias = "greater")]
        fn gt(other) for Ordered -> Bool, "assert_close!(tensor![1.0, 5.0].gt(tensor![2.0, 4.0]), tensor![false, true]);";

        /// Whether each element is at least `other`.
        #[doc(alias = "greater_equal")]
        fn ge(other) for Ordered -> Bool, "assert_close!(tensor![1, 2, 3].ge(2), tensor![false, true, true]);";

        /// The larger of each element and `other`, or NaN if either is. On a tie, the two share the gradient.
        fn maximum(other) for Numeric -> K, "assert_close!(tensor![1, 5].maximum(tensor![2, 4]), tensor![2, 5]);";

        /// The smaller of each element and `other`, or NaN if either is. On a tie, the two share the gradient.
        fn minimum(other) for Numeric -> K, "assert_close!(tensor![1, 5].minimum(tensor![2, 4]), tensor![1, 4]);";

        /// The angle of the point `(x, self)`, from -π to π.
        #[doc(alias = "arctan2")]
        fn atan2(x) for IsFloat -> K, "assert_close!(tensor![1.0, -1.0].atan2(-1.0), tensor![2.356194, -2.356194]);";

        /// `self + alpha * other`, in one pass.
        #[doc(alias = "axpy")]
        fn add_scaled(other, alpha: N) for Arithmetic -> K,
        "assert_close!(tensor![1.0, 2.0].add_scaled(tensor![4.0, 8.0], 0.5), tensor![3.0, 6.0]);";

        /// `self - alpha * other`, in one pass.
        #[doc(alias = "rsub")]
        fn sub_scaled(other, alpha: N) for Arithmetic -> K,
        "assert_close!(tensor![1.0, 2.0].sub_scaled(tensor![4.0, 8.0], 0.5), tensor![-1.0, -2.0]);";
    }

    /// `self + value * left * right`, in one pass.
    #[doc = example!("assert_close!(tensor![1, 1].addcmul(tensor![2, 3], tensor![4, 5], 10), tensor![81, 151]);")]
    /// # Panics
    /// If two axes that [broadcasting](Broadcast) matches differ in size.
    #[track_caller]
    pub fn addcmul<L, R, N>(&self, left: L, right: R, value: N) -> Tensor<K, D::Common, Dev>
    where
        L: TensorOrNumber<K, Dev>,
        R: TensorOrNumber<K, Dev>,
        N: Number,
        K: Arithmetic + Mixes<N>,
        D: Broadcast3<L::Dims, R::Dims>,
    {
        let dims = self.dims.broadcast3("addcmul", left.operand_dims(), right.operand_dims());
        let (left, right) = (self.meet_value("addcmul", left), self.meet_value("addcmul", right));
        Tensor::wrap(self.raw.addcmul(left, right, value), dims)
    }

    /// `self + value * left / right`, in one pass.
    #[doc = example!("assert_close!(tensor![1.0, 1.0].addcdiv(tensor![2.0, 3.0], 4.0, 10.0), tensor![6.0, 8.5]);")]
    /// # Panics
    /// If two axes that [broadcasting](Broadcast) matches differ in size.
    #[track_caller]
    pub fn addcdiv<L, R, N>(&self, left: L, right: R, value: N) -> Tensor<K, D::Common, Dev>
    where
        L: TensorOrNumber<K, Dev>,
        R: TensorOrNumber<K, Dev>,
        N: Number,
        K: Inexact + Mixes<N>,
        D: Broadcast3<L::Dims, R::Dims>,
    {
        let dims = self.dims.broadcast3("addcdiv", left.operand_dims(), right.operand_dims());
        let (left, right) = (self.meet_value("addcdiv", left), self.meet_value("addcdiv", right));
        Tensor::wrap(self.raw.addcdiv(left, right, value), dims)
    }

    clamp_methods! {
        kinds Numeric, operand (TensorOrNumber<K, Dev>), shape (BroadcastsTo<D>);

        /// Holds each element within `min..=max`. Where `min` is above `max`, the result is `max`.
        #[doc(alias = "clip", alias = "hardtanh", alias = "relu6")]
        fn clamp(min: Min, max: Max), "assert_close!(tensor![-5, 1, 5].clamp(0, tensor![2, 2, 3]), tensor![0, 1, 3]);";

        /// Raises the elements that are below `min` to it.
        fn clamp_min(min: Min), "assert_close!(tensor![-5.0, 5.0].clamp_min(1.0), tensor![1.0, 5.0]);";

        /// Lowers the elements that are above `max` to it.
        fn clamp_max(max: Max), "assert_close!(tensor![-5.0, 5.0].clamp_max(1.0), tensor![-5.0, 1.0]);";
    }
}

impl<D: Dims, Dev: Device> Tensor<Float, D, Dev> {
    binary_methods! {
        kind Float, operand (TensorOrNumber<Float, Dev>), shape (Broadcast<R::Shape>);

        /// Each element to the power of `exponent`, which is a tensor or a number.
        #[doc(alias = "powf", alias = "powi")]
        fn pow(exponent) -> Float, "assert_close!(tensor![2.0, 9.0].pow(tensor![3.0, 0.5]), tensor![8.0, 3.0]);";
    }
}

impl<D: Dims, Dev: Device> Tensor<Complex, D, Dev> {
    binary_methods! {
        kind Complex, operand (TensorOrNumber<Complex, Dev>), shape (Broadcast<R::Shape>);

        /// Each element to a real or complex power, on the principal branch.
        fn pow(exponent) -> Complex, "assert_close!(tensor![Complex32::I].pow(2).real(), tensor![-1.0]);";
    }
}

impl<K: IsInt, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Each element to the power of `exponent`. It wraps on overflow.
    #[doc = example!("assert_close!(tensor![-2, 3].pow(5), tensor![-32, 243]);")]
    #[track_caller]
    pub fn pow(&self, exponent: u32) -> Self {
        Tensor::wrap(self.raw.pow(exponent), self.dims)
    }
}
