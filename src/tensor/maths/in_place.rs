//! Elementwise ops that write over the tensor.

use crate::backend::Device;
use crate::base::{Kind, Number, Scalar};
use crate::shape::{BroadcastsTo, Dims, matching};
use crate::tensor::bounds::{Arithmetic, Mixes, Numeric, TensorOrNumber};
use crate::tensor::{Tensor, or_panic};

/// Declares methods that write over a tensor of the kind `$K`, and whose operands stretch to its shape.
macro_rules! in_place_methods {
    (kind $K:ident, operand $IsOperand:tt, shape $Shape:tt; $(
        $(#[$attribute:meta])*
        fn $name:tt($($operand:ident: $Operand:ident),* $(; $factor:ident: $Factor:ident)?) $(for $Kinds:tt)?,
        $before:literal, $call:literal, $after:literal;
    )*) => {$(
        $(#[$attribute])*
        #[doc = example!(concat!("let mut x = ", $before, ";"), $call, concat!("assert_close!(x, ", $after, ");"))]
        /// # Panics
        /// If two axes that [broadcasting](BroadcastsTo) matches differ in size.
        #[track_caller]
        pub fn $name<$($Operand: $IsOperand),* $(, $Factor: Number)?>(
            &mut self,
            $($operand: $Operand,)*
            $($factor: $Factor,)?
        ) where
            $($Operand::Dims: $Shape,)*
            $($K: $Kinds,)?
            $($K: Mixes<$Factor>,)?
        {
            $(matching::broadcast_to(stringify!($name), self.dims, $operand.operand_dims());)*
            or_panic(self.raw.$name($(self.meet_value(stringify!($name), $operand)),* $(, $factor)?));
        }
    )*};
}

pub(super) use in_place_methods;

/// In-place ops. Each keeps the shape and the precision, and no other tensor sees the change.
///
/// An f64 operand is refused by a narrower tensor, and the reverse, as in every op.
///
/// They take a new buffer only if theirs is shared or overlaps itself, or the op is recorded for a gradient.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Sets every element to `value`.
    #[doc = example!("let mut x = tensor![1.0, 2.0];", "x.fill_(7.0);", "assert_close!(x, tensor![7.0, 7.0]);")]
    #[track_caller]
    pub fn fill_<V: Into<Scalar>>(&mut self, value: V)
    where
        K: Mixes<V>,
    {
        or_panic(self.raw.fill_(value));
    }

    /// Sets every element to zero, or to `false`.
    #[doc = example!("let mut x = tensor![1, 2];", "x.zero_();", "assert_close!(x, tensor![0, 0]);")]
    #[track_caller]
    pub fn zero_(&mut self) {
        or_panic(self.raw.zero_());
    }

    in_place_methods! {
        kind K, operand (TensorOrNumber<K, Dev>), shape (BroadcastsTo<D>);

        /// Copies `source` into this tensor, stretched to its shape and converted to its precision.
        #[doc(alias = "copy_", alias = "copy_from")]
        fn assign(source: R),
        "tensor![[1, 2], [3, 4]]", "x.assign(tensor![5, 6]);", "tensor![[5, 6], [5, 6]]";

        /// [`clamp`](Tensor::clamp) in place.
        #[doc(alias = "clip_")]
        fn clamp_(min: Min, max: Max) for Numeric,
        "tensor![-5.0, 0.5, 5.0]", "x.clamp_(-1.0, 1.0);", "tensor![-1.0, 0.5, 1.0]";

        /// [`clamp_min`](Tensor::clamp_min) in place.
        fn clamp_min_(min: Min) for Numeric,
        "tensor![-5, 5]", "x.clamp_min_(0);", "tensor![0, 5]";

        /// [`clamp_max`](Tensor::clamp_max) in place.
        fn clamp_max_(max: Max) for Numeric,
        "tensor![-5, 5]", "x.clamp_max_(tensor![0, 1]);", "tensor![-5, 1]";

        /// `self += alpha * other`, in one pass.
        fn add_scaled_(other: R; alpha: N) for Arithmetic,
        "tensor![1.0, 2.0]", "x.add_scaled_(tensor![4.0, 8.0], 0.5);", "tensor![3.0, 6.0]";

        /// `self -= alpha * other`, in one pass.
        fn sub_scaled_(other: R; alpha: N) for Arithmetic,
        "tensor![1.0, 2.0]", "x.sub_scaled_(tensor![4.0, 8.0], 0.25);", "tensor![0.0, 0.0]";
    }
}
