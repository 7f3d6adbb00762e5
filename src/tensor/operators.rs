//! Rust's operators.
//!
//! Each has one impl for any right operand, so that a wrong one fails a bound with a message of its own, and not the
//! search for an impl.

use super::bounds::{Arithmetic, Bitwise, Divisible, Inexact, Mixes, SameDevice, Value};
use super::bounds::{ArithmeticIn, Beside, BitwiseIn, Combines, DivisibleIn};
use super::{Tensor, mixing::meet_values, or_panic};
use crate::backend::Device;
use crate::base::{Complex, Kind};
use crate::raw::{Operator, invert, negate};
use crate::shape::{After, Broadcast, Broadcasted, BroadcastsTo, Dims, matching};
use num_complex::Complex64;
use std::{iter::Sum, ops};

macro_rules! binary {
    ($operator:ident: $Trait:ident $method:ident, $Assign:ident $assign:ident, $Kinds:ident $Shaped:ident, [$($host:ty),*]) => {
        binary!(@left [] $operator $Trait $method $Kinds $Shaped $($host)*);
        binary!(@left [&] $operator $Trait $method $Kinds $Shaped $($host)*);

        impl<K: Kind, D: Dims, Dev: Device, Rhs: Value> ops::$Assign<Rhs> for Tensor<K, D, Dev>
        where
            K: Mixes<Rhs::Kind, Mixed: $Kinds>,
            Dev: SameDevice<Rhs::Device>,
            Rhs::Dims: BroadcastsTo<D>,
        {
            #[track_caller]
            fn $assign(&mut self, rhs: Rhs) {
                matching::broadcast_to(stringify!($assign), self.dims, rhs.operand_dims());
                let rhs = self.meet_value(stringify!($assign), rhs);
                or_panic(Operator::$operator.assign(&mut self.raw, rhs));
            }
        }
    };
    (@left $borrow:tt $operator:ident $Trait:ident $method:ident $Kinds:ident $Shaped:ident $($host:ty)*) => {
        binary!(@tensor $borrow $operator $Trait $method $Shaped);
        $(binary!(@host $borrow $operator $Trait $method $Kinds $host);)*
    };
    (@tensor [$($borrow:tt)?] $operator:ident $Trait:ident $method:ident $Shaped:ident) => {
        impl<K: Kind, D: Dims, Dev: Device, Rhs: Value, HasOp, Mixed: Kind> ops::$Trait<Rhs> for $($borrow)? Tensor<K, D, Dev>
        where
            After<Rhs::Kind, K>: $Shaped<D, Proof = HasOp>,
            After<HasOp, K>: Combines<Rhs::Kind, D, Rhs::Dims, Proof = Mixed>,
            Dev: Beside<Rhs::Device, D, Rhs::Dims>,
            D: Broadcast<Rhs::Dims>,
        {
            type Output = Tensor<Mixed, Broadcasted<D, Rhs::Dims>, Dev>;

            #[track_caller]
            fn $method(self, rhs: Rhs) -> Self::Output {
                let dims = matching::broadcast(stringify!($method), self.dims, rhs.operand_dims());
                let rhs = self.meet_value(stringify!($method), rhs);
                Tensor::wrap(Operator::$operator.apply(self.into_operand(), rhs), dims)
            }
        }
    };
    (@host [$($borrow:tt)?] $operator:ident $Trait:ident $method:ident $Kinds:ident $host:ty) => {
        impl<K: Kind, D: Dims, Dev: Device> ops::$Trait<$($borrow)? Tensor<K, D, Dev>> for $host
        where
            K: Mixes<$host, Mixed: $Kinds>,
        {
            type Output = Tensor<K, D, Dev>;

            #[track_caller]
            fn $method(self, tensor: $($borrow)? Tensor<K, D, Dev>) -> Self::Output {
                let dims = tensor.dims;
                Tensor::wrap(Operator::$operator.apply(self.into(), tensor.into_operand()), dims)
            }
        }
    };
}

macro_rules! complex_on_the_left {
    ($($operator:ident $method:ident),*) => {$(
        complex_on_the_left!(@ $operator $method []);
        complex_on_the_left!(@ $operator $method [&]);
    )*};
    (@ $operator:ident $method:ident [$($borrow:tt)?]) => {
        impl<K: Inexact, D: Dims, Dev: Device> ops::$operator<$($borrow)? Tensor<K, D, Dev>> for Complex64 {
            type Output = Tensor<Complex, D, Dev>;

            #[track_caller]
            fn $method(self, tensor: $($borrow)? Tensor<K, D, Dev>) -> Self::Output {
                let dims = tensor.dims;
                Tensor::wrap(Operator::$operator.apply(self.into(), tensor.into_operand()), dims)
            }
        }
    };
}

complex_on_the_left!(Add add, Sub sub, Mul mul, Div div);

// With one real and one integer type on the left, a literal there needs no suffix.
binary!(Add: Add add, AddAssign add_assign, Arithmetic ArithmeticIn, [f64, i64]);
binary!(Sub: Sub sub, SubAssign sub_assign, Arithmetic ArithmeticIn, [f64, i64]);
binary!(Mul: Mul mul, MulAssign mul_assign, Arithmetic ArithmeticIn, [f64, i64]);
binary!(Div: Div div, DivAssign div_assign, Divisible DivisibleIn, [f64, i64]);
binary!(And: BitAnd bitand, BitAndAssign bitand_assign, Bitwise BitwiseIn, [bool, i64]);
binary!(Or: BitOr bitor, BitOrAssign bitor_assign, Bitwise BitwiseIn, [bool, i64]);
binary!(Xor: BitXor bitxor, BitXorAssign bitxor_assign, Bitwise BitwiseIn, [bool, i64]);

macro_rules! unary {
    ($($Trait:ident $method:ident, $Kinds:ident, $core:ident, [$($borrow:tt)?];)*) => {$(
        impl<K: $Kinds, D: Dims, Dev: Device> ops::$Trait for $($borrow)? Tensor<K, D, Dev> {
            type Output = Tensor<K, D, Dev>;

            #[track_caller]
            fn $method(self) -> Self::Output {
                let dims = self.dims;
                Tensor::wrap($core(self.into_operand()), dims)
            }
        }
    )*};
}

unary! {
    Neg neg, Arithmetic, negate, [];
    Neg neg, Arithmetic, negate, [&];
    Not not, Bitwise, invert, [];
    Not not, Bitwise, invert, [&];
}

/// Adds up tensors of one type, owned or borrowed.
///
/// ```
/// # use dimwise::prelude::*;
/// let total: Tensor<Int, _> = [tensor![1, 2], tensor![10, 20]].iter().sum();
/// assert_close!(total, tensor![11, 22]);
/// ```
///
/// # Panics
/// If there are none, for then the sum has no sizes and no device; or as `+` does.
impl<K: Arithmetic, D: Dims, Dev: Device> Sum for Tensor<K, D, Dev> {
    #[track_caller]
    fn sum<I: Iterator<Item = Self>>(mut terms: I) -> Self {
        let none = "sum: there are no tensors to add, so the result has no sizes and no device";
        let Some(mut total) = terms.next() else { panic!("{none}") };
        for term in terms {
            let dims = matching::broadcast::<D, D>("sum", total.dims, term.dims);
            let [sum, term] = meet_values("sum", total, term);
            total = Tensor::wrap(Operator::Add.apply(sum, term), dims);
        }
        total
    }
}

impl<'a, K: Arithmetic, D: Dims, Dev: Device> Sum<&'a Self> for Tensor<K, D, Dev> {
    #[track_caller]
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        <Self as Sum>::sum(terms.cloned())
    }
}
