//! Choosing between two operands by a mask.

use crate::backend::Device;
use crate::base::{Bool, Complex, Float, FloatType, Int, Kind, Number};
use crate::shape::{Broadcast3, Dims, Seal};
use crate::tensor::bounds::{IsBool, Mixes, SameDevice, Value};
use crate::tensor::{Tensor, mixing::meet_values};

/// Two operands that can fill one tensor. Each is named by its kind if it is a tensor, and by its type if a number.
#[diagnostic::on_unimplemented(
    message = "cannot choose between `{Self}` and `{Other}`",
    label = "tensors must be of one kind, and two numbers of one type; `.to_float()`, `.to_int()` and `.to_bool()` convert"
)]
pub trait CommonKind<Other> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The kind of that tensor.
    type Kind: Kind;
}

#[diagnostic::do_not_recommend]
impl<K: Kind + Mixes<Other>, Other> CommonKind<Other> for K {
    const SEALED: Seal = Seal;
    type Kind = K;
}

macro_rules! host_values {
    ($($kind:ident: $($host:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<K: Kind + Mixes<$host>> CommonKind<K> for $host {
            const SEALED: Seal = Seal;
            type Kind = K;
        }

        #[diagnostic::do_not_recommend]
        impl CommonKind<$host> for $host {
            const SEALED: Seal = Seal;
            type Kind = $kind;
        }
    )*)*};
}

host_values! {
    Float: f64, f32, half::f16, half::bf16;
    Int: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize;
    Complex: num_complex::Complex32, num_complex::Complex64;
    Bool: bool;
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// `then` where this mask holds, and `otherwise` elsewhere. This is PyTorch's `where`.
    ///
    /// Each is a tensor or a number, and all three broadcast together. Two numbers give f32 or i64, and
    /// [`FloatType::if_else`] gives another precision. What is not chosen gets a gradient of zero, and its values do
    /// not reach the result even if they are NaN.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![-4.0, 9.0];
    /// assert_eq!(x.gt(0.0).if_else(x.sqrt(), -1.0).to_vec::<f32>()?, [-1.0, 3.0]);
    /// assert_eq!(x.gt(0.0).if_else(1, -1).to_vec::<i64>()?, [-1, 1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two axes that [broadcasting](crate::shape::Broadcast) matches differ in size.
    #[track_caller]
    #[doc(alias = "where", alias = "where_cond")]
    pub fn if_else<A: Value, B: Value, Out: Kind>(&self, then: A, otherwise: B) -> Tensor<Out, D::Common, Dev>
    where
        K: IsBool,
        A::Kind: CommonKind<B::Kind, Kind = Out>,
        Dev: SameDevice<A::Device> + SameDevice<B::Device>,
        D: Broadcast3<A::Dims, B::Dims>,
    {
        let dims = self.dims.broadcast3("if_else", then.operand_dims(), otherwise.operand_dims());
        let [then, otherwise] = meet_values("if_else", then, otherwise);
        Tensor::wrap(self.raw.if_else(then, otherwise), dims)
    }
}

impl FloatType {
    /// [`Tensor::if_else`] of two numbers, in this precision. The result has the shape of `mask`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.if_else(&tensor![true, false], 0.1, 0.2).to_vec::<f64>()?, [0.1, 0.2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn if_else<D: Dims, Dev: Device>(
        self,
        mask: &Tensor<Bool, D, Dev>,
        then: impl Number,
        otherwise: impl Number,
    ) -> Tensor<Float, D, Dev> {
        let then = self.full((), then, &mask.device());
        Tensor::wrap(mask.raw.if_else(then.into_dyn(), otherwise), mask.dims)
    }
}
